//! Branches, switches and loops, with phis where their paths meet.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::types::{BOOLEAN, Type};
use super::writer::{Value, Writer};

impl Writer {
    pub fn branch(&mut self, condition: Option<String>) {
        let condition = condition.unwrap_or_else(|| self.condition(BOOLEAN));
        let arms = [self.fresh_name("then"), self.fresh_name("else")];
        self.line(format_args!("br i1 {condition}, label %{}, label %{}", arms[0], arms[1]));
        self.arms(&arms);
    }

    pub fn switch(&mut self) {
        let ty = self.likely_integer();
        let (value, is_dense) = (self.value(ty), self.random.bool());
        let arms: Vec<String> = (0..self.random.u32(2..6)).map(|_| self.fresh_name("case")).collect();
        let mut keys = BTreeSet::new();
        for _ in 0..self.random.u32(1..12) {
            keys.insert(ty.splat(if is_dense { self.random.i128(-4..10) } else { ty.edge_value(&mut self.random) }));
        }
        let mut cases = String::new();
        for (key, arm) in keys.iter().zip(arms.iter().cycle().skip(1)) {
            _ = write!(cases, " {ty} {key}, label %{arm}");
        }
        self.line(format_args!("switch {ty} {value}, label %{} [{cases} ]", arms[0]));
        self.arms(&arms[..arms.len().min(keys.len() + 1)]);
    }

    pub fn counted_loop(&mut self) {
        let types = self.phi_types();
        let initial: Vec<String> = types.iter().map(|&ty| self.operand(ty)).collect();
        let counter_type = Type::integer(self.choose(&[8, 32, 64]));
        let any = self.value(counter_type);
        let rounds = self.temporary(format_args!("and {counter_type} {any}, 3"));
        let (before, header) = (self.block.clone(), self.fresh_name("loop"));
        self.line(format_args!("br label %{header}"));
        self.start_block(&header);

        let (phis_at, counter) = (self.body.len(), self.fresh_name("%v"));
        let names: Vec<String> = types.iter().map(|_| self.fresh_name("%v")).collect();
        for (name, &ty) in names.iter().zip(&types) {
            self.values.push(Value { name: name.clone(), ty, is_used: false });
        }
        let carried = self.nested_scope(&types);
        let next = self.temporary(format_args!("add {counter_type} {counter}, -1"));
        let goes_on = self.temporary(format_args!("icmp sge {counter_type} {next}, 0"));
        let (latch, after) = (self.block.clone(), self.fresh_name("after"));
        self.line(format_args!("br i1 {goes_on}, label %{header}, label %{after}"));

        let mut phis = format!("  {counter} = phi {counter_type} [ {rounds}, %{before} ], [ {next}, %{latch} ]\n");
        for (index, ty) in types.iter().enumerate() {
            let (name, first, later) = (&names[index], &initial[index], &carried[index]);
            _ = writeln!(phis, "  {name} = phi {ty} [ {first}, %{before} ], [ {later}, %{latch} ]");
        }
        self.body.insert_str(phis_at, &phis);
        self.start_block(&after);
    }

    /// Writes blocks with those labels, and the block where they meet.
    fn arms(&mut self, labels: &[String]) {
        let (types, join) = (self.phi_types(), self.fresh_name("join"));
        let mut incoming = vec![Vec::new(); types.len()];
        for label in labels {
            self.start_block(label);
            for (list, operand) in incoming.iter_mut().zip(self.nested_scope(&types)) {
                list.push(format!("[ {operand}, %{} ]", self.block));
            }
            self.line(format_args!("br label %{join}"));
        }
        self.start_block(&join);
        for (ty, list) in types.into_iter().zip(incoming) {
            self.define(ty, format_args!("phi {ty} {}", list.join(", ")));
        }
    }

    fn nested_scope(&mut self, outgoing: &[Type]) -> Vec<String> {
        self.depth += 1;
        let length = self.random.u32(0..4);
        let operands = self.scope(length, outgoing);
        self.depth -= 1;
        operands
    }

    fn phi_types(&mut self) -> Vec<Type> {
        let count = self.random.u32(1..4);
        (0..count)
            .map(|_| if self.one_in(5) { Type::any_vector(&mut self.random) } else { self.likely_integer() })
            .collect()
    }

    fn start_block(&mut self, label: &str) {
        _ = writeln!(self.body, "{label}:");
        self.block = label.to_owned();
    }
}
