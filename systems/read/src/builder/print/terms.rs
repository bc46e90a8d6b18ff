//! Spells names, types, constants and attributes.

use std::fmt::Write;

use clew_engine::CallingConvention;
use num_bigint::BigUint;

use crate::builder::constants::Contents;
use crate::builder::recording::{Attribute, Recording};
use crate::builder::types::{Compound, Form, Scalar};
use crate::builder::{Block, Constant, Global, ParameterAttribute, Signature, Type};

/// A string or a name, in which any byte stays itself.
pub(super) fn quoted(text: impl AsRef<[u8]>) -> String {
    let mut quoted = String::from('"');
    for &byte in text.as_ref() {
        match byte {
            b' '..=b'~' if !matches!(byte, b'"' | b'\\') => quoted.push(byte.into()),
            _ => _ = write!(quoted, "\\{byte:02X}"),
        }
    }
    quoted + "\""
}

pub(super) fn joined(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

/// Each after a space.
pub(super) fn attributes(all: impl Iterator<Item = Attribute>) -> String {
    let spell = |Attribute { name, value }| match value {
        Some(value) => format!(" {}={}", quoted(&*name), quoted(&*value)),
        None => format!(" {name}"),
    };
    all.map(spell).collect()
}

impl Recording {
    pub(in crate::builder) fn show(&self, ty: Type) -> String {
        match (ty.0, self.compound(ty)) {
            (Form::Void, _) => "void".into(),
            (Form::Token, _) => "token".into(),
            (Form::Scalar(Scalar::Integer(bits)), _) => format!("i{bits}"),
            (Form::Scalar(Scalar::Float(16)), _) => "half".into(),
            (Form::Scalar(Scalar::Float(32)), _) => "float".into(),
            (Form::Scalar(Scalar::Float(64)), _) => "double".into(),
            (Form::Scalar(Scalar::Float(80)), _) => "x86_fp80".into(),
            (Form::Scalar(Scalar::Float(_)), _) => "fp128".into(),
            (Form::Scalar(Scalar::Pointer(0)), _) => "ptr".into(),
            (Form::Scalar(Scalar::Pointer(space)), _) => format!("ptr addrspace({space})"),
            (Form::Vector(_, lanes), _) => format!("<{lanes} x {}>", self.show(ty.lane())),
            (_, Some(&Compound::Array { element, length })) => format!("[{length} x {}]", self.show(element)),
            (_, Some(Compound::Struct { fields, .. })) => {
                self.bracketed(ty, fields.iter().map(|&field| self.show(field)))
            }
            (Form::Compound(..) | Form::Impossible, None) => "no type of this module".into(),
        }
    }

    pub(super) fn show_function_type(&self, Signature(signature): &Signature) -> String {
        let parameters = signature.parameters.iter().map(|&ty| self.show(ty));
        format!(
            "{} ({})",
            self.show(signature.result),
            joined(parameters.chain(signature.is_variadic.then(|| "...".to_owned())))
        )
    }

    /// What comes before the type of the result, each word followed by a space.
    pub(super) fn show_convention_and_result(&self, signature: &Signature) -> String {
        let convention = match signature.0.convention {
            CallingConvention::C => String::new(),
            CallingConvention(number) => format!(" cc {number}"),
        };
        (convention + &self.show_passing(signature, None) + " ")[1..].to_owned()
    }

    /// The attributes of the parameter at that index, or else of the result, each after a space.
    pub(super) fn show_passing(&self, signature: &Signature, owner: Option<usize>) -> String {
        let spell = |attribute| match attribute {
            ParameterAttribute::ZeroExtend => " zeroext".into(),
            ParameterAttribute::SignExtend => " signext".into(),
            ParameterAttribute::InRegister => " inreg".into(),
            ParameterAttribute::Nest => " nest".into(),
            ParameterAttribute::ByValue(ty) => format!(" byval({})", self.show(ty)),
            ParameterAttribute::StructReturn(ty) => format!(" sret({})", self.show(ty)),
            ParameterAttribute::ElementType(ty) => format!(" elementtype({})", self.show(ty)),
            ParameterAttribute::Align(bytes) => format!(" align {bytes}"),
            ParameterAttribute::AlignStack(bytes) => format!(" alignstack({bytes})"),
        };
        signature.0.attributes_of(owner).map(spell).collect()
    }

    /// Without its type.
    pub(super) fn show_constant(&self, constant: &Constant) -> String {
        let name = |global: Global| format!("@{}", quoted(&*self.globals[global.index as usize].name));
        match constant.0 {
            Contents::Bits(ty, ref words) if ty != ty.lane() => {
                format!("splat ({} {})", self.show(ty.lane()), self.show_bits(ty.lane(), words))
            }
            Contents::Bits(ty, ref words) => self.show_bits(ty, words),
            Contents::Zero(_) => "zeroinitializer".into(),
            Contents::Undefined(_) | Contents::Impossible(_) => "undef".into(),
            Contents::Bytes(ref bytes) => format!("c{}", quoted(bytes)),
            Contents::Aggregate(ty, ref members) => {
                let member_type =
                    |index| self.compound(ty).and_then(|compound| compound.member(index)).unwrap_or(ty.lane());
                let typed =
                    |(member, index)| format!("{} {}", self.show(member_type(index)), self.show_constant(member));
                self.bracketed(ty, members.iter().zip(0..).map(typed))
            }
            Contents::Address(global, 0) => name(global),
            Contents::Address(global, offset) => format!("getelementptr (i8, ptr {}, i64 {offset})", name(global)),
            Contents::BlockAddress(Block(block)) => {
                let function = &self.globals[self.bodies[block.function as usize].function];
                format!("blockaddress(@{}, %b{})", quoted(&*function.name), block.index)
            }
            Contents::Distance { ty, to, from } => {
                let number = |global| format!("{0} ptrtoint (ptr {1} to {0})", self.show(ty), name(global));
                format!("sub ({}, {})", number(to), number(from))
            }
        }
    }

    fn show_bits(&self, ty: Type, words: &[u64]) -> String {
        let digits = |words: &[u64]| words.iter().rev().map(|word| format!("{word:016X}")).collect::<String>();
        match (ty.scalar(), words) {
            (Some(Scalar::Integer(1)), &[bit]) => (bit != 0).to_string(),
            (Some(Scalar::Integer(bits)), &[word]) => clew_engine::sign_extend(word as i64, bits).to_string(),
            (Some(Scalar::Pointer(_)), &[address]) => format!("inttoptr (i64 {address} to ptr)"),
            (Some(Scalar::Float(16)), &[bits]) => format!("0xH{bits:04X}"),
            // A `float` is written as the `double` of its value, which would lose part of a NaN.
            (Some(Scalar::Float(32)), &[bits]) if f32::from_bits(bits as u32).is_nan() => {
                format!("bitcast (i32 {bits} to float)")
            }
            (Some(Scalar::Float(32)), &[bits]) => {
                format!("0x{:016X}", f64::from(f32::from_bits(bits as u32)).to_bits())
            }
            (Some(Scalar::Float(64)), _) => format!("0x{}", digits(words)),
            (Some(Scalar::Float(80)), &[low, high]) => format!("0xK{high:04X}{low:016X}"),
            (Some(Scalar::Float(_)), &[low, high]) => format!("0xL{low:016X}{high:016X}"),
            _ => BigUint::from_bytes_le(&words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())
                .to_string(),
        }
    }

    fn bracketed(&self, ty: Type, members: impl Iterator<Item = String>) -> String {
        let members = joined(members);
        match self.compound(ty) {
            Some(Compound::Struct { is_packed: false, .. }) => format!("{{ {members} }}"),
            Some(Compound::Struct { is_packed: true, .. }) => format!("<{{ {members} }}>"),
            Some(Compound::Array { .. }) => format!("[{members}]"),
            None => format!("<{members}>"),
        }
    }
}
