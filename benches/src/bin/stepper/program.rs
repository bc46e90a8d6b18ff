//! The two texts of a program as they grow, and the debug metadata of the subject.

use std::fmt::Write;

use crate::values::{Type, Value};

/// What `main` stores to `tick` when all else is done.
pub const LAST_TICK: u32 = 0x7fff;

const GLOBALS: &str = "@word = global i32 305419896, align 4
@table = global [8 x i64] [i64 81985529216486895, i64 -7, i64 -6148914691236517206, i64 4242424242, \
i64 -81985529216486896, i64 1311768467294899695, i64 77, i64 -3141592653589793], align 16
@private = internal global i64 -2718281828459045, align 8
@local = thread_local global i64 1618033988749894, align 8
@sink = global [16 x i8] zeroinitializer, align 16
";

const ORACLE_SUPPORT: &str = r#"@tick = global i32 0
@tick.format = constant [9 x i8] c"tick %d\0A\00"
@bits.format = constant [21 x i8] c"bits %d %llx%016llx\0A\00"
@nothing.format = constant [12 x i8] c"nothing %d\0A\00"
@anything.format = constant [13 x i8] c"anything %d\0A\00"
declare i32 @printf(ptr, ...)
"#;

/// The nodes below [`FIRST_FREE_NODE`].
const SUBJECT_SUPPORT: &str = r#"@tick = dso_local global i32 0, align 4, !dbg !4
define void @end_of_code() {
  ret void
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !7}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, isOptimized: true, emissionKind: FullDebug, globals: !{!4})
!1 = !DIFile(filename: "case.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DISubroutineType(types: !{null})
!4 = !DIGlobalVariableExpression(var: !5, expr: !DIExpression())
!5 = distinct !DIGlobalVariable(name: "tick", scope: !0, file: !1, type: !6, isDefinition: true)
!6 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
"#;
const FIRST_FREE_NODE: u32 = 8;

/// The number of a metadata node.
pub type Node = u32;

pub struct Program {
    pub subject: String,
    pub oracle: String,
    /// The type of each *cell*: a scalar variable or a member, which is called `v` and its index.
    pub cells: Vec<Type>,
    /// Whether it may have a loop of exclusive accesses.
    pub has_atomics: bool,
    /// The globals that functions ask for, which follow them in both texts.
    globals: String,
    metadata: String,
    next_node: Node,
    next_name: u32,
}

impl Program {
    pub fn new(dwarf_version: u32, has_atomics: bool) -> Self {
        Self {
            subject: GLOBALS.to_owned(),
            oracle: [GLOBALS, ORACLE_SUPPORT].concat(),
            cells: Vec::new(),
            has_atomics,
            globals: String::new(),
            metadata: format!("!7 = !{{i32 7, !\"Dwarf Version\", i32 {dwarf_version}}}\n"),
            next_node: FIRST_FREE_NODE,
            next_name: 0,
        }
    }

    pub fn finish(mut self) -> Self {
        self.oracle += &self.globals;
        self.subject += &self.globals;
        self.subject += SUBJECT_SUPPORT;
        self.subject += &self.metadata;
        self
    }

    /// A name that nothing else has.
    pub fn name(&mut self, stem: &str) -> String {
        self.next_name += 1;
        format!("{stem}{}", self.next_name)
    }

    pub fn node(&mut self, text: &str) -> Node {
        _ = writeln!(self.metadata, "!{} = {text}", self.next_node);
        self.next_node += 1;
        self.next_node - 1
    }

    pub fn global(&mut self, definition: &str) {
        _ = writeln!(self.globals, "{definition}");
    }

    /// Adds a line to both texts.
    pub fn line(&mut self, line: &str) {
        self.subject_line(line);
        self.oracle_line(line);
    }

    pub fn subject_line(&mut self, line: &str) {
        _ = writeln!(self.subject, "{line}");
    }

    pub fn oracle_line(&mut self, line: &str) {
        _ = writeln!(self.oracle, "{line}");
    }

    /// Adds a cell, and gives its index and the node of its type.
    pub fn cell(&mut self, ty: Type) -> (usize, Node) {
        let encoding = if ty.is_float() { "float" } else { "unsigned" };
        let node = self
            .node(&format!("!DIBasicType(name: \"{ty}\", size: {}, encoding: DW_ATE_{encoding})", ty.stored_bits()));
        self.cells.push(ty);
        (self.cells.len() - 1, node)
    }

    /// Has the oracle print `tick`, `nothing` or `anything`, and a number.
    pub fn print(&mut self, what: &str, number: usize) {
        self.oracle_line(&format!("  call i32 (ptr, ...) @printf(ptr @{what}.format, i32 {number})"));
    }

    /// Has the oracle print that a cell holds a value.
    pub fn print_bits(&mut self, cell: usize, value: &Value) {
        let (name, bits) = (self.name("%print"), value.ty.bits());
        self.oracle_line(&format!(
            "  {name}.bits = bitcast {value} to i{bits}
  {name}.all = zext i{bits} {name}.bits to i256
  {name}.shifted = lshr i256 {name}.all, 64
  {name}.high = trunc i256 {name}.shifted to i64
  {name}.low = trunc i256 {name}.all to i64
  call i32 (ptr, ...) @printf(ptr @bits.format, i32 {cell}, i64 {name}.high, i64 {name}.low)"
        ));
    }
}
