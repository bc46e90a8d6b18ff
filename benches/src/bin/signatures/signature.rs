//! Signatures, chosen at random.

use std::fmt::{self, Display};

use crate::machine::{Architecture, Machine};
use crate::random::Random;
use crate::types::{Lane, Leaf, Type};

const POINTER: Type = Type::Leaf(Leaf::scalar(Lane::Pointer));

pub struct Signature {
    pub convention: &'static str,
    pub parameters: Vec<Parameter>,
    pub result: Option<Parameter>,
    /// How many parameters the caller's function type names, if it is variadic.
    pub named: Option<usize>,
    /// The parameter that is `returned`.
    pub returned: Option<usize>,
}

/// An argument or a result.
#[derive(Clone)]
pub struct Parameter {
    pub ty: Type,
    /// Each ends with a space.
    pub attributes: String,
    /// The size of the copy, if it is `byval`.
    pub copied_bytes: Option<usize>,
}

impl Signature {
    pub fn generate(random: &mut Random, machine: &Machine) -> Self {
        let is_variadic = random.one_in(5);
        let convention = random.pick(machine.conventions(is_variadic));
        // Under this convention llc crashes on a `byval` argument, or makes no copy.
        let has_copies = convention != "preserve_nonecc";
        let mut parameters = Vec::new();
        // Runs of one ordinary type use up each register file to any point.
        for _ in 0..1 + random.below(6) {
            if random.one_in(3) {
                let lane = random.pick(&[Lane::Integer(32), Lane::Integer(64), Lane::Float, Lane::Double]);
                parameters.extend(vec![Parameter::plain(Type::Leaf(Leaf::scalar(lane))); 1 + random.below(9)]);
            } else if has_copies && random.one_in(10) {
                parameters.push(Parameter::by_value(random, machine));
            } else {
                parameters.push(Parameter::generate(random, machine).with_placement(random, machine));
            }
        }
        let mut signature = Self {
            convention,
            named: is_variadic.then(|| 1 + random.below(parameters.len())),
            parameters,
            result: None,
            returned: None,
        };
        if machine.is_64_bit() && random.one_in(12) {
            signature.insert(random, "nest ");
        }
        signature.choose_result(random, machine);
        signature
    }

    fn choose_result(&mut self, random: &mut Random, machine: &Machine) {
        match random.below(12) {
            0 => {
                let attributes = random.pick(&["sret(i64) ", "sret(i64) ", "sret(i64) inreg "]);
                self.insert(random, attributes);
            }
            1 => {
                let index = random.below(self.named.unwrap_or(self.parameters.len()));
                let parameter = &mut self.parameters[index];
                if matches!(&*parameter.attributes, "" | "signext " | "zeroext ") {
                    (self.result, self.returned) = (Some(parameter.clone()), Some(index));
                    parameter.attributes += "returned ";
                }
            }
            2..6 => {
                let fields = (0..2 + random.below(5)).map(|_| Type::generate(random, machine, 0)).collect();
                self.result = Some(Parameter::plain(Type::Struct { fields, is_packed: false }));
            }
            _ => self.result = Some(Parameter::generate(random, machine)),
        }
    }

    /// Adds a pointer as the first or the second parameter.
    fn insert(&mut self, random: &mut Random, attributes: &str) {
        let pointer = Parameter { attributes: attributes.into(), ..Parameter::plain(POINTER) };
        self.parameters.insert(random.below(2), pointer);
        self.named = self.named.map(|named| named + 1);
    }

    /// The convention, the result's attributes and its type.
    pub fn head(&self) -> String {
        match &self.result {
            Some(result) => format!("{} {}{}", self.convention, result.attributes, result.ty),
            None => format!("{} void", self.convention),
        }
    }

    /// The first `count` parameters, as `spell` writes each, and any `...`.
    pub fn list(&self, count: usize, spell: impl Fn(usize, &Parameter) -> String) -> String {
        let mut items: Vec<String> =
            self.parameters[..count].iter().enumerate().map(|(index, parameter)| spell(index, parameter)).collect();
        items.extend(self.named.map(|_| "...".to_owned()));
        items.join(", ")
    }
}

impl Parameter {
    pub fn plain(ty: Type) -> Self {
        Self { ty, attributes: String::new(), copied_bytes: None }
    }

    fn generate(random: &mut Random, machine: &Machine) -> Self {
        let mut parameter = Self::plain(Type::generate(random, machine, 2));
        if let Some(Leaf { lane: Lane::Integer(_), lanes: None }) = parameter.ty.as_leaf() {
            parameter.attributes += random.pick(&["", "signext ", "zeroext "]);
        }
        if random.one_in(16) {
            parameter.attributes += "inreg ";
        }
        parameter
    }

    /// On ARM, llc ignores the `alignstack` that the AAPCS needs.
    fn with_placement(mut self, random: &mut Random, machine: &Machine) -> Self {
        if machine.architecture != Architecture::Arm && random.one_in(8) {
            self.attributes += &format!("alignstack({}) ", random.pick(&[4, 8, 16, 32]));
        }
        self
    }

    fn by_value(random: &mut Random, machine: &Machine) -> Self {
        let (element_bytes, longest) = (random.pick(&[1, 2, 4, 4, 8]), random.pick(&[4, 4, 12, 40]));
        let length = 1 + random.below(longest);
        let mut attributes = format!("byval([{length} x i{}]) ", 8 * element_bytes);
        if !random.one_in(4) {
            let largest = if machine.is_64_bit() { 32 } else { 16 };
            attributes += &format!("align {} ", random.pick(&[1, 4, 8, 8, 16, largest]));
        }
        Self { ty: POINTER, attributes, copied_bytes: Some(length * element_bytes) }
    }
}

impl Display for Parameter {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(format!("{} {}", self.ty, self.attributes).trim_end())
    }
}

impl Display for Signature {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut items: Vec<String> = self.parameters.iter().map(Parameter::to_string).collect();
        if let Some(named) = self.named {
            items.insert(named, "...".to_owned());
        }
        write!(formatter, "{} ({})", self.head(), items.join(", "))
    }
}
