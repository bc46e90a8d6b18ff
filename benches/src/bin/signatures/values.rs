//! The values that a call passes, and the bytes that must be recorded for them.
//!
//! Each leaf has the same place in two arrays. The sender reads it from a case's input, and the receiver writes it to
//! `seen`. An integer is stored wider than it is: the sender truncates noise, and the receiver extends what it gets,
//! so a side that counts on bits that the other doesn't set is found out.

use std::fmt::Write;

use crate::machine::Machine;
use crate::random::Random;
use crate::signature::Parameter;
use crate::types::{Lane, Leaf};

/// The alignment of a leaf's place, and of the original of a `byval` copy.
pub const ALIGNMENT: usize = 32;

#[derive(Default)]
pub struct Memory {
    pub input: Vec<u8>,
    pub expected: Vec<u8>,
}

/// One leaf's value.
#[derive(Clone)]
pub struct Slot {
    pub leaf: Leaf,
    /// The indexes that lead to it in its aggregate.
    pub path: String,
    pub offset: usize,
    /// The type of a lane in memory, and how far apart lanes are.
    pub stored: Lane,
    pub stride: usize,
    pub is_signed: bool,
    /// How the IR spells the value, if the sender has it as a constant.
    pub constant: Option<String>,
}

/// The value of an argument or a result.
#[derive(Clone)]
pub enum Value {
    Leaves(Vec<Slot>),
    Copy { offset: usize, bytes: usize },
}

impl Memory {
    pub fn add(&mut self, parameter: &Parameter, random: &mut Random, machine: &Machine) -> Value {
        if let Some(bytes) = parameter.copied_bytes {
            let (offset, noise) = (self.align(), random.bytes(bytes));
            self.input.extend(&noise);
            self.expected.extend(noise);
            return Value::Copy { offset, bytes };
        }
        let mut slots = Vec::new();
        for (leaf, path) in parameter.ty.leaves() {
            let is_signed = match &parameter.attributes {
                attributes if attributes.contains("signext") => true,
                attributes if attributes.contains("zeroext") => false,
                _ => random.one_in(2),
            };
            slots.push(Slot { path, ..self.add_leaf(leaf, is_signed, random, machine) });
        }
        Value::Leaves(slots)
    }

    pub fn add_leaf(&mut self, leaf: Leaf, is_signed: bool, random: &mut Random, machine: &Machine) -> Slot {
        let stored = match (leaf.lane, leaf.lanes) {
            (Lane::Integer(bits @ ..=64), Some(_)) => Lane::Integer(bits.next_power_of_two().max(8)),
            (Lane::Integer(bits), _) => Lane::Integer(bits.next_multiple_of(64)),
            (lane, _) => lane,
        };
        let (offset, stride) = (self.align(), stored.bits(machine) as usize / 8);
        let is_constant = leaf.lane != Lane::Pointer && random.one_in(6);
        // Compilers have paths of their own for a constant whose lanes are all the same.
        let repeated = (is_constant && random.one_in(2)).then(|| lane_bytes(leaf.lane, stride, random));
        let mut constants = Vec::new();
        for _ in 0..leaf.lanes.unwrap_or(1) {
            let bytes = repeated.clone().unwrap_or_else(|| lane_bytes(leaf.lane, stride, random));
            let bits = leaf.lane.bits(machine) as usize;
            self.expected.extend(extended(&bytes, bits, is_signed));
            constants.push(spell(leaf.lane, &extended(&bytes, bits, false)));
            self.input.extend(bytes);
        }
        let constant = is_constant.then(|| match leaf.lanes {
            Some(_) => format!("<{0} {1}>", leaf.lane, constants.join(&format!(", {} ", leaf.lane))),
            None => constants.concat(),
        });
        Slot { leaf, path: String::new(), offset, stored, stride, is_signed, constant }
    }

    /// Expects a `returned` argument as the result.
    pub fn repeat(&mut self, argument: &Value, result: &mut Value) {
        let (Value::Leaves(sources), Value::Leaves(slots)) = (argument, result) else { return };
        for (source, slot) in sources.iter().zip(slots) {
            let bytes = slot.stride * slot.leaf.lanes.unwrap_or(1) as usize;
            self.expected.copy_within(source.offset..source.offset + bytes, slot.offset);
            slot.is_signed = source.is_signed;
        }
    }

    fn align(&mut self) -> usize {
        let offset = self.input.len().next_multiple_of(ALIGNMENT);
        self.input.resize(offset, 0);
        self.expected.resize(offset, 0);
        offset
    }
}

/// Noise, but for a float a normal number, since a move through the x87 stack may change others.
fn lane_bytes(lane: Lane, count: usize, random: &mut Random) -> Vec<u8> {
    let mut bytes = random.bytes(count);
    if !matches!(lane, Lane::Integer(_) | Lane::Pointer) {
        bytes[count - 1] = bytes[count - 1] & 0b1001_1111 | random.pick(&[0b0100_0000, 0b0010_0000]);
    }
    if lane == Lane::X87 {
        bytes[7] |= 0x80;
    }
    bytes
}

/// The low `bits` of a number, extended to its whole width again.
fn extended(bytes: &[u8], bits: usize, is_signed: bool) -> Vec<u8> {
    let bit = |index: usize| bytes[index / 8] >> (index % 8) & 1;
    let fill = if is_signed { bit(bits - 1) } else { 0 };
    let mut result = vec![0; bytes.len()];
    for index in 0..8 * bytes.len() {
        result[index / 8] |= if index < bits { bit(index) } else { fill } << (index % 8);
    }
    result
}

fn spell(lane: Lane, bytes: &[u8]) -> String {
    let digits = |bytes: &[u8]| {
        let mut text = String::new();
        bytes.iter().rev().for_each(|byte| _ = write!(text, "{byte:02X}"));
        text
    };
    match (lane, bytes) {
        (Lane::Half, _) => format!("0xH{}", digits(bytes)),
        (Lane::Float, &[first, second, third, fourth]) => {
            let widened = f64::from(f32::from_le_bytes([first, second, third, fourth]));
            format!("0x{:016X}", widened.to_bits())
        }
        (Lane::Double, _) => format!("0x{}", digits(bytes)),
        (Lane::X87, _) => format!("0xK{}", digits(bytes)),
        (Lane::Quad, _) => format!("0xL{}{}", digits(&bytes[..8]), digits(&bytes[8..])),
        _ => decimal(bytes),
    }
}

fn decimal(bytes: &[u8]) -> String {
    let mut digits = vec![0_u32];
    for &byte in bytes.iter().rev() {
        let mut carry = u32::from(byte);
        for digit in &mut digits {
            carry += *digit * 256;
            (*digit, carry) = (carry % 10, carry / 10);
        }
        while carry > 0 {
            digits.push(carry % 10);
            carry /= 10;
        }
    }
    digits.iter().rev().map(u32::to_string).collect()
}
