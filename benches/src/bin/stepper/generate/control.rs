//! Statements, and the control flow between them.

use super::{Generator, Scope};
use crate::values::{BOOLEAN, Type, Value, WORD};

/// How deep compound statements nest.
const MAX_DEPTH: u32 = 2;

/// A block that goes to a join, and what it passes to each phi there.
struct Edge {
    from: String,
    arguments: Vec<Value>,
}

impl Generator {
    pub(super) fn statements(&mut self, count: u32, depth: u32) {
        for _ in 0..count {
            match self.random.u32(..if depth < MAX_DEPTH { 32 } else { 23 }) {
                0..11 => self.assignment(),
                11..16 => self.store(),
                16..21 => self.tick(),
                21 | 22 => self.call_statement(),
                23 | 24 => self.jump(),
                25 | 26 => self.choice(2, depth),
                27 => self.choice(5, depth),
                28 => self.repetition(depth),
                29 => self.inner_scope(depth),
                30 if self.one_in(2) => self.interpreter(),
                _ => self.early_return(),
            }
        }
    }

    fn body(&mut self, depth: u32) {
        let count = self.random.u32(..6);
        self.statements(count, depth + 1);
    }

    fn call_statement(&mut self) {
        if self.calls_left > 0 && !self.callees.is_empty() {
            self.calls_left -= 1;
            let callee = self.pick(&self.callees.clone());
            let result = self.call(&callee, "call");
            self.name_value(&result);
        }
    }

    fn phi_types(&mut self) -> Vec<Type> {
        (0..self.random.u32(1..4)).map(|_| self.variable_type()).collect()
    }

    /// Ends the current block with a jump.
    fn edge_to(&mut self, label: &str, types: &[Type]) -> Edge {
        let arguments = types.iter().map(|&ty| self.operand(ty)).collect();
        self.emit(&format!("br label %{label}"));
        Edge { from: self.block.clone(), arguments }
    }

    /// Starts a block with phis, and assigns them to variables.
    fn join(&mut self, label: &str, types: &[Type], edges: &[Edge]) -> Vec<Value> {
        self.start_block(label);
        let mut phis = Vec::new();
        for (index, &ty) in types.iter().enumerate() {
            let incoming = edges.iter().map(|edge| format!("[ {}, %{} ]", edge.arguments[index].text, edge.from));
            phis.push(self.compute(ty, &format!("phi {ty} {}", incoming.collect::<Vec<_>>().join(", "))));
        }
        for phi in &phis {
            self.name_value(phi);
        }
        phis
    }

    /// A block with phis and one predecessor, which Clew joins to that.
    fn jump(&mut self) {
        let (label, types) = (self.program.name("next"), self.phi_types());
        let edge = self.edge_to(&label, &types);
        for phi in self.join(&label, &types, &[edge]) {
            if matches!(phi.ty, Type::Integer(_)) && self.one_in(2) {
                let sum = self.compute(phi.ty, &format!("add {phi}, 5"));
                self.emit(&format!("store volatile {sum}, ptr @sink, align 16"));
            }
        }
    }

    /// A branch, or with more arms a switch. The arms may end alike, so that their tails are merged.
    fn choice(&mut self, arms: usize, depth: u32) {
        let labels: Vec<String> = (0..arms).map(|_| self.program.name("arm")).collect();
        if let [first, second] = &labels[..] {
            let choice = self.operation(BOOLEAN);
            self.emit(&format!("br {choice}, label %{first}, label %{second}"));
        } else {
            let any = self.local(WORD);
            let selector = self.compute(WORD, &format!("and {any}, 7"));
            let cases: String = (1..8).map(|case| format!(" i32 {case}, label %{}", labels[case % arms])).collect();
            self.emit(&format!("switch {selector}, label %{} [{cases} ]", labels[0]));
        }
        let (end, types, outer) = (self.program.name("end"), self.phi_types(), self.values.clone());
        let tail_seed = self.one_in(3).then(|| self.random.u64(..));
        let mut edges = Vec::new();
        for label in &labels {
            self.start_block(label);
            self.body(depth);
            if let Some(seed) = tail_seed {
                self.values.clone_from(&outer);
                let random = std::mem::replace(&mut self.random, fastrand::Rng::with_seed(seed));
                for _ in 0..3 {
                    self.assignment();
                    self.store();
                }
                edges.push(self.edge_to(&end, &types));
                self.random = random;
            } else {
                edges.push(self.edge_to(&end, &types));
            }
            self.values.clone_from(&outer);
        }
        self.join(&end, &types, &edges);
    }

    /// A value for each phi of a loop, which [`Self::define_carried`] will give it.
    fn carried(&mut self, types: &[Type]) -> Vec<Value> {
        types.iter().map(|&ty| Value { ty, text: self.program.name("%carried") }).collect()
    }

    /// Defines what goes round a loop. The first is its counter.
    fn define_carried(&mut self, carried: &[Value], counter: &Value) {
        self.emit(&format!("{} = add {counter}, 1", carried[0].text));
        for value in &carried[1..] {
            let next = self.operation(value.ty);
            self.name_value(&next);
            self.emit(&format!("{} = bitcast {next} to {}", value.text, value.ty));
        }
    }

    /// Jumps to a loop's header, with 0 for its counter.
    fn enter_loop(&mut self, header: &str) -> (Vec<Type>, Edge) {
        let types = [vec![WORD], self.phi_types()].concat();
        let mut entry = self.edge_to(header, &types);
        entry.arguments[0].text = "0".to_owned();
        (types, entry)
    }

    fn repetition(&mut self, depth: u32) {
        let [header, latch, end] = ["loop", "latch", "end"].map(|stem| self.program.name(stem));
        let (types, entry) = self.enter_loop(&header);
        let carried = self.carried(&types);
        let phis = self.join(&header, &types, &[entry, Edge { from: latch.clone(), arguments: carried.clone() }]);
        self.tick();
        self.body(depth);
        self.emit(&format!("br label %{latch}"));
        self.start_block(&latch);
        self.tick();
        self.define_carried(&carried, &phis[0]);
        let rounds = self.random.u32(2..4);
        let goes_on = self.compute(BOOLEAN, &format!("icmp ult {}, {rounds}", carried[0]));
        self.emit(&format!("br {goes_on}, label %{header}, label %{end}"));
        self.start_block(&end);
    }

    /// A computed goto that visits each handler in turn. Clew copies the dispatch into each of them.
    fn interpreter(&mut self) {
        let [dispatch, end, table] = ["dispatch", "end", "@handlers"].map(|stem| self.program.name(stem));
        let handlers = [(); 3].map(|()| (self.program.name("handler"), self.program.name("latch")));
        let labels: Vec<&String> = handlers.iter().map(|handler| &handler.0).chain([&end]).collect();
        let addresses: Vec<String> =
            labels.iter().map(|label| format!("ptr blockaddress(@{}, %{label})", self.name)).collect();
        self.program.global(&format!("{table} = internal constant [4 x ptr] [{}]", addresses.join(", ")));

        let (types, entry) = self.enter_loop(&dispatch);
        let mut edges = vec![entry];
        for (_, latch) in &handlers {
            edges.push(Edge { from: latch.clone(), arguments: self.carried(&types) });
        }
        let phis = self.join(&dispatch, &types, &edges);
        let targets: Vec<String> = labels.iter().map(|label| format!("label %{label}")).collect();
        self.emit(&format!("%{dispatch}.slot = getelementptr ptr, ptr {table}, {}", phis[0]));
        self.emit(&format!("%{dispatch}.target = load ptr, ptr %{dispatch}.slot"));
        self.emit(&format!("indirectbr ptr %{dispatch}.target, [{}]", targets.join(", ")));

        let outer = self.values.clone();
        for ((label, latch), edge) in handlers.iter().zip(&edges[1..]) {
            self.start_block(label);
            self.tick();
            self.body(MAX_DEPTH);
            self.emit(&format!("br label %{latch}"));
            self.start_block(latch);
            self.define_carried(&edge.arguments, &phis[0]);
            self.emit(&format!("br label %{dispatch}"));
            self.values.clone_from(&outer);
        }
        self.start_block(&end);
    }

    /// A return that is rarely taken, so that most of a function runs.
    fn early_return(&mut self) {
        let ([exit, rest], any) = (["exit", "rest"].map(|stem| self.program.name(stem)), self.local(WORD));
        let bits = self.compute(WORD, &format!("and {any}, 6"));
        let is_done = self.compute(BOOLEAN, &format!("icmp eq {bits}, 2"));
        self.emit(&format!("br {is_done}, label %{exit}, label %{rest}"));
        let outer = self.values.clone();
        self.start_block(&exit);
        self.leave();
        self.values = outer;
        self.start_block(&rest);
    }

    /// A lexical block or an inlined call, with variables of its own.
    fn inner_scope(&mut self, depth: u32) {
        let (outer, visible) = (self.scope, self.variables.len());
        self.scope = if self.one_in(2) {
            let (call, name) = (self.location(), self.program.name("inlined"));
            Scope { node: self.subprogram(&name), inlined_at: Some(call) }
        } else {
            Scope {
                node: self.program.node(&format!("distinct !DILexicalBlock(scope: !{}, file: !1)", outer.node)),
                ..outer
            }
        };
        self.declare_variables(2);
        self.statements(6, depth + 1);
        self.scope = outer;
        self.variables.truncate(visible);
    }
}
