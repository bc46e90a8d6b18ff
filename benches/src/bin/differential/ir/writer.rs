//! Writes one function. No value in it is ever poison, and every value reaches the hash.

use std::fmt::{Display, Write};

use fastrand::Rng;

use super::memory::Object;
use super::types::Type;

/// A value that dominates the place being written.
#[derive(Clone)]
pub struct Value {
    pub name: String,
    pub ty: Type,
    pub is_used: bool,
}

pub struct Writer {
    pub random: Rng,
    pub values: Vec<Value>,
    /// The memory that may be accessed here.
    pub objects: Vec<Object>,
    /// The label of the block being written.
    pub block: String,
    /// How many branches and loops are around it.
    pub depth: u32,
    pub allocations: String,
    pub body: String,
    names: u32,
}

impl Writer {
    pub fn function(name: &str, random: Rng) -> String {
        let argument = |name: &str| Value { name: name.to_owned(), ty: Type::integer(64), is_used: true };
        let mut writer = Self {
            random,
            values: ["%a", "%b", "%c"].map(argument).to_vec(),
            objects: vec![Object::global()],
            block: "entry".to_owned(),
            depth: 0,
            allocations: String::new(),
            body: String::new(),
            names: 0,
        };
        let length = writer.random.u32(2..16);
        writer.scope(length, &[]);
        let Self { allocations, body, .. } = writer;
        format!(
            "define internal void @{name}(i64 %a, i64 %b, i64 %c) noinline {{\nentry:\n{allocations}{body}  ret void\n}}\n"
        )
    }

    /// Writes statements whose values nothing later can name, but for one operand of each of the `outgoing` types.
    pub fn scope(&mut self, length: u32, outgoing: &[Type]) -> Vec<String> {
        let (values, objects) = (self.values.len(), self.objects.len());
        for _ in 0..length {
            self.statement();
        }
        let operands = outgoing.iter().map(|&ty| self.operand(ty)).collect();
        self.end_objects(objects);
        for value in self.values.split_off(values) {
            if !value.is_used || self.one_in(8) {
                self.observe(value.ty, &value.name);
            }
        }
        operands
    }

    fn statement(&mut self) {
        let may_nest = self.depth < 3;
        match self.random.u32(0..40) {
            0..4 if may_nest => self.branch(None),
            4 if may_nest => self.counted_loop(),
            5 if may_nest => self.switch(),
            6..11 => self.overflow(),
            11..15 => self.access(),
            15..18 => self.lane_operation(),
            18..23 => {
                let ty = Type::any_vector(&mut self.random);
                self.operation(ty);
            }
            _ => {
                let ty = self.likely_integer();
                self.operation(ty);
            }
        }
    }

    /// Often the type of a recent value, so that operations form chains.
    pub fn likely_integer(&mut self) -> Type {
        match self.values.last().map(|value| value.ty) {
            Some(ty) if ty.lanes.is_none() && ty.bits > 1 && self.random.bool() => ty,
            _ => Type::any_integer(&mut self.random),
        }
    }

    pub fn one_in(&mut self, chances: u32) -> bool {
        self.random.u32(0..chances) == 0
    }

    pub fn choose<Item: Copy>(&mut self, items: &[Item]) -> Item {
        items[self.random.usize(0..items.len())]
    }

    pub fn fresh_name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn line(&mut self, text: impl Display) {
        _ = writeln!(self.body, "  {text}");
    }

    /// Writes an instruction whose result only the caller knows of.
    pub fn temporary(&mut self, instruction: impl Display) -> String {
        let name = self.fresh_name("%v");
        self.line(format_args!("{name} = {instruction}"));
        name
    }

    /// Writes an instruction whose result later statements may use.
    pub fn define(&mut self, ty: Type, instruction: impl Display) -> String {
        let name = self.temporary(instruction);
        self.values.push(Value { name: name.clone(), ty, is_used: false });
        name
    }

    pub fn constant(&mut self, ty: Type) -> String {
        let (first, is_splat) = (ty.edge_value(&mut self.random), self.random.bool());
        ty.constant(|| if is_splat { first } else { ty.edge_value(&mut self.random) })
    }

    /// A value or a constant.
    pub fn operand(&mut self, ty: Type) -> String {
        if self.one_in(4) { self.constant(ty) } else { self.value(ty) }
    }

    /// A value, likely a recent one, converted if need be.
    pub fn value(&mut self, ty: Type) -> String {
        let wants_same_type = !self.one_in(4);
        for is_exact in [wants_same_type, false] {
            let fits = |other: Type| if is_exact { other == ty } else { other.lanes == ty.lanes };
            let candidates: Vec<usize> = (0..self.values.len()).filter(|&index| fits(self.values[index].ty)).collect();
            if !candidates.is_empty() {
                let recent = self.random.usize(0..candidates.len()).max(self.random.usize(0..candidates.len()));
                self.values[candidates[recent]].is_used = true;
                let Value { name, ty: own, .. } = self.values[candidates[recent]].clone();
                return self.resize(own, ty, &name);
            }
        }
        self.new_vector(ty)
    }

    pub fn resize(&mut self, from: Type, to: Type, name: &str) -> String {
        let conversion = match from.bits.cmp(&to.bits) {
            std::cmp::Ordering::Equal => return name.to_owned(),
            std::cmp::Ordering::Less => self.choose(&["zext", "sext"]),
            std::cmp::Ordering::Greater => "trunc",
        };
        self.temporary(format_args!("{conversion} {from} {name} to {to}"))
    }

    /// Adds every bit of a value to the hash.
    pub fn observe(&mut self, ty: Type, name: &str) {
        if let Some(lanes) = ty.lanes {
            if ty.bits.is_power_of_two() && ty.bits >= 8 && !self.one_in(4) {
                let whole = Type::integer(ty.bits * lanes);
                let bits = self.temporary(format_args!("bitcast {ty} {name} to {whole}"));
                return self.observe(whole, &bits);
            }
            for index in 0..lanes {
                let lane = self.temporary(format_args!("extractelement {ty} {name}, i32 {index}"));
                self.observe(ty.lane(), &lane);
            }
            return;
        }
        for shift in (0..ty.bits).step_by(64) {
            let part =
                if shift == 0 { name.to_owned() } else { self.temporary(format_args!("lshr {ty} {name}, {shift}")) };
            let word = self.resize(ty, Type::integer(64), &part);
            if self.one_in(4) {
                // An update in memory, which a target may do in one instruction that writes the flags.
                let old = self.temporary("load i64, ptr @hash, align 8");
                let sum = self.temporary(format_args!("add i64 {old}, {word}"));
                self.line(format_args!("store i64 {sum}, ptr @hash, align 8"));
            } else {
                self.line(format_args!("call void @observe(i64 {word})"));
            }
        }
    }
}
