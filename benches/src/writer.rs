//! Writes a module of one function, giving each instruction a line and chosen values a variable.

use std::fmt::{Display, Write};

/// The metadata nodes before the first that is generated.
const FIXED_NODES: usize = 8;

#[derive(Default)]
pub(crate) struct Writer {
    body: String,
    metadata: String,
    nodes: usize,
    values: usize,
    labels: usize,
    pub instructions: usize,
}

impl Writer {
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
        let line = self.instructions;
        let location = self.node(format_args!("!DILocation(line: {line}, column: 3, scope: !4)"));
        _ = writeln!(self.body, "  {text}, !dbg !{location}");
    }

    pub fn label(&mut self) -> String {
        self.labels += 1;
        format!("b{}", self.labels)
    }

    pub fn begin(&mut self, label: &str) {
        _ = writeln!(self.body, "{label}:");
    }

    pub fn variable(&mut self) -> usize {
        let id = self.nodes;
        self.node(format_args!("!DILocalVariable(name: \"x{id}\", scope: !4, file: !1, line: 1, type: !5)"))
    }

    pub fn assign(&mut self, variable: usize, value: &str) {
        _ = writeln!(self.body, "    #dbg_value(i64 {value}, !{variable}, !DIExpression(), !7)");
    }

    /// The module. The function takes `%a`, `%b` and `%memory`, and may call `@step`.
    pub fn finish(self) -> String {
        let Self { body, metadata, .. } = self;
        format!(
            r#"declare i64 @step(i64, i64)

define i64 @generated(i64 %a, i64 %b, ptr %memory) !dbg !4 {{
entry:
{body}}}

!llvm.dbg.cu = !{{!0}}
!llvm.module.flags = !{{!2, !3}}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, isOptimized: true, emissionKind: FullDebug)
!1 = !DIFile(filename: "generated.c", directory: "/")
!2 = !{{i32 7, !"Dwarf Version", i32 5}}
!3 = !{{i32 2, !"Debug Info Version", i32 3}}
!4 = distinct !DISubprogram(name: "generated", scope: !1, file: !1, line: 1, type: !6, scopeLine: 1, flags: DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
!5 = !DIBasicType(name: "long long", size: 64, encoding: DW_ATE_signed)
!6 = !DISubroutineType(types: !{{!5}})
!7 = !DILocation(line: 0, scope: !4)
{metadata}"#
        )
    }

    fn node(&mut self, text: impl Display) -> usize {
        let id = FIXED_NODES + self.nodes;
        self.nodes += 1;
        _ = writeln!(self.metadata, "!{id} = {text}");
        id
    }
}
