//! Writes a module, giving each instruction a line and chosen values a variable.

use std::fmt::{Display, Write};

/// The metadata nodes before the first that is generated.
const FIXED_NODES: usize = 7;

#[derive(Default)]
pub(super) struct Writer {
    /// The globals, and the functions that are done.
    items: String,
    /// The name of the current function.
    name: String,
    /// What follows its parameters.
    pub attributes: &'static str,
    body: String,
    /// Its subprogram, and then each call that the code is inlined from.
    scopes: Vec<Scope>,
    /// By depth: the subprogram that is inlined there, and its variable.
    callees: Vec<(usize, usize)>,
    described_globals: Vec<String>,
    metadata: String,
    nodes: usize,
    values: usize,
    labels: usize,
    pub instructions: usize,
}

struct Scope {
    subprogram: usize,
    /// The fields of a location in it.
    fields: String,
    /// The location of its debug records.
    start: usize,
}

impl Writer {
    /// Each function takes `%a`, `%b` and `%memory`, and may call `@step`.
    pub fn new() -> Self {
        let mut writer = Self::default();
        writer.global("declare i64 @step(i64, i64)");
        writer.open("generated".to_owned());
        writer
    }

    /// Ends the current function, and returns its name.
    pub fn begin_function(&mut self, name: String) -> String {
        self.close();
        let previous = std::mem::take(&mut self.name);
        self.open(name);
        previous
    }

    pub fn global(&mut self, text: impl Display) {
        _ = writeln!(self.items, "{text}");
    }

    pub fn described_global(&mut self, name: &str, contents: impl Display) {
        let variable = self.node(format_args!(
            "distinct !DIGlobalVariable(name: \"{name}\", scope: !0, type: !5, isDefinition: true)"
        ));
        let node = self.node(format_args!("!DIGlobalVariableExpression(var: !{variable}, expr: !DIExpression())"));
        self.global(format_args!("@{name} = global {contents}, !dbg !{node}"));
        self.described_globals.push(format!("!{node}"));
    }

    /// Adds an instruction with a result, and returns the result's name.
    pub fn value(&mut self, text: impl Display) -> String {
        let name = self.reserve();
        self.define(&name, text);
        name
    }

    /// A name for a value that is used before it is defined.
    pub fn reserve(&mut self) -> String {
        self.values += 1;
        format!("%v{}", self.values)
    }

    pub fn define(&mut self, name: &str, text: impl Display) {
        self.effect(format_args!("{name} = {text}"));
    }

    pub fn effect(&mut self, text: impl Display) {
        self.instructions += 1;
        let location = self.node(self.location());
        _ = writeln!(self.body, "  {text}, !dbg !{location}");
    }

    pub fn label(&mut self) -> String {
        self.labels += 1;
        format!("b{}", self.labels)
    }

    pub fn begin(&mut self, label: &str) {
        _ = writeln!(self.body, "{label}:");
    }

    /// Ends the block with a jump to a new one.
    pub fn go_on_in(&mut self, label: &str) {
        self.effect(format_args!("br label %{label}"));
        self.begin(label);
    }

    pub fn variable(&mut self) -> usize {
        self.variable_in(self.scope().subprogram)
    }

    pub fn assign(&mut self, variable: usize, value: &str) {
        let location = self.scope().start;
        _ = writeln!(self.body, "    #dbg_value(i64 {value}, !{variable}, !DIExpression(), !{location})");
    }

    /// Returns the callee's variable.
    pub fn enter_inlined_call(&mut self) -> usize {
        let depth = self.scopes.len() - 1;
        if depth == self.callees.len() {
            let subprogram = self.subprogram(&format!("inlined{depth}"));
            let variable = self.variable_in(subprogram);
            self.callees.push((subprogram, variable));
        }
        let (subprogram, variable) = self.callees[depth];
        let call = self.node(format!("distinct {}", self.location()));
        self.enter(subprogram, format!("scope: !{subprogram}, inlinedAt: !{call}"));
        variable
    }

    pub fn leave_inlined_call(&mut self) {
        self.scopes.pop();
    }

    pub fn finish(&mut self) -> String {
        self.close();
        let (items, globals, metadata) = (&self.items, self.described_globals.join(", "), &self.metadata);
        format!(
            r#"{items}
!llvm.dbg.cu = !{{!0}}
!llvm.module.flags = !{{!2, !3}}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, isOptimized: true, emissionKind: FullDebug, globals: !4)
!1 = !DIFile(filename: "generated.c", directory: "/")
!2 = !{{i32 7, !"Dwarf Version", i32 5}}
!3 = !{{i32 2, !"Debug Info Version", i32 3}}
!4 = !{{{globals}}}
!5 = !DIBasicType(name: "long long", size: 64, encoding: DW_ATE_signed)
!6 = !DISubroutineType(types: !{{!5}})
{metadata}"#
        )
    }

    fn open(&mut self, name: String) {
        let subprogram = self.subprogram(&name);
        self.name = name;
        self.scopes.clear();
        self.enter(subprogram, format!("scope: !{subprogram}"));
    }

    fn close(&mut self) {
        let (subprogram, body) = (self.scope().subprogram, std::mem::take(&mut self.body));
        let header = format!("define i64 @{}(i64 %a, i64 %b, ptr %memory) {}", self.name, self.attributes);
        self.global(format_args!("{header} !dbg !{subprogram} {{\nentry:\n{body}}}"));
    }

    fn enter(&mut self, subprogram: usize, fields: String) {
        let start = self.node(format_args!("!DILocation(line: 0, {fields})"));
        self.scopes.push(Scope { subprogram, fields, start });
    }

    fn scope(&self) -> &Scope {
        self.scopes.last().expect("a function is open")
    }

    fn location(&self) -> String {
        format!("!DILocation(line: {}, column: 3, {})", self.instructions, self.scope().fields)
    }

    fn subprogram(&mut self, name: &str) -> usize {
        self.node(format_args!(
            "distinct !DISubprogram(name: \"{name}\", scope: !1, file: !1, line: 1, type: !6, scopeLine: 1, \
             flags: DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)"
        ))
    }

    fn variable_in(&mut self, scope: usize) -> usize {
        self.node(format!("!DILocalVariable(name: \"x{}\", scope: !{scope}, file: !1, line: 1, type: !5)", self.nodes))
    }

    fn node(&mut self, text: impl Display) -> usize {
        let id = FIXED_NODES + self.nodes;
        self.nodes += 1;
        _ = writeln!(self.metadata, "!{id} = {text}");
        id
    }
}
