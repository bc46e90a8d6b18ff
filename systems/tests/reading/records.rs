//! What debug records become, above all `#dbg_assign`, which must never show a stale slot.

use crate::load;

/// `!1` is a 128-bit variable, `!2` a location, and `!10` on are assignment ids.
const METADATA: &str = r#"
declare void @use(ptr)
!0 = distinct !DISubprogram(name: "f", spFlags: DISPFlagDefinition)
!1 = !DILocalVariable(name: "x", scope: !0, type: !DIBasicType(name: "wide", size: 128))
!2 = !DILocation(line: 1, scope: !0)
!10 = distinct !DIAssignID()
!11 = distinct !DIAssignID()
!12 = distinct !DIAssignID()
"#;

const ALLOCA: &str = "%x = alloca i128, !DIAssignID !10
    #dbg_assign(i1 poison, !1, !DIExpression(), !10, ptr %x, !DIExpression(), !2)";
/// Volatile, so that the object stays in the frame.
const STORE: &str = "store volatile i64 1, ptr %x, !DIAssignID !11";
const ASSIGN: &str = "#dbg_assign(i64 1, !1, !DIExpression(), !11, ptr %x, !DIExpression(), !2)";
const DELETED: &str = "#dbg_assign(i64 2, !1, !DIExpression(), !12, ptr %x, !DIExpression(), !2)";
const CALL: &str = "call void @use(ptr %x)";

/// The stores, calls and debug refs that the statements load as, in a short form.
fn outline(statements: &[&str]) -> Vec<String> {
    let text = format!("define void @f(i1 %c) !dbg !0 {{\n{}\nret void\n}}{METADATA}", statements.join("\n"));
    let mir = String::from_utf8(load(text).unwrap()).unwrap();
    let shorten = |line: &str| {
        let Some((head, expression)) = line.split_once(" !1, !DIExpression(") else {
            return ["G_STORE", "G_CALL"].into_iter().find(|opcode| line.contains(opcode)).map(str::to_owned);
        };
        let head = head.trim().replace("DBG_VALUE ", "").replace(", $noreg,", "");
        Some(format!("{head} ({})", expression.split_once(')')?.0.replace("DW_OP_", "")))
    };
    mir.split_once("\nbody:").unwrap().1.lines().filter_map(shorten).collect()
}

const IN_MEMORY: &str = "%stack.0 (deref)";
const UNDEFINED: &str = "$noreg ()";

#[test]
fn a_variable_that_lost_no_store_is_declared() {
    assert_eq!(outline(&[ALLOCA, STORE, ASSIGN, CALL]), ["declare %stack.0 (deref)", "G_STORE", "G_CALL"]);
}

#[test]
fn a_deleted_store_gives_the_value_until_the_next_store() {
    assert_eq!(outline(&[ALLOCA, DELETED, STORE, ASSIGN, CALL]), [IN_MEMORY, "2 ()", "G_STORE", IN_MEMORY, "G_CALL"]);
}

/// Nor is the slot trusted afterwards: an untagged store that was deleted too would leave no trace.
#[test]
fn a_call_sees_no_stale_slot() {
    assert_eq!(outline(&[ALLOCA, DELETED, CALL]), [IN_MEMORY, "2 ()", UNDEFINED, "G_CALL"]);
}

#[test]
fn a_store_deleted_on_one_path_counts_at_the_join() {
    let branch = "br i1 %c, label %side, label %join\nside:";
    let join = "br label %join\njoin:";
    assert_eq!(outline(&[ALLOCA, branch, DELETED, join, CALL]), [IN_MEMORY, "2 ()", UNDEFINED, "G_CALL"]);
    assert_eq!(outline(&[ALLOCA, branch, CALL, join, CALL, DELETED]), [IN_MEMORY, "G_CALL", "G_CALL", "2 ()"]);
}

#[test]
fn an_early_store_hides_the_variable_until_its_assignment() {
    let refs = outline(&[ALLOCA, STORE, "call void @use(ptr null)", ASSIGN, DELETED]);
    assert_eq!(refs, [IN_MEMORY, "G_STORE", UNDEFINED, "G_CALL", IN_MEMORY, "2 ()"]);
}

#[test]
fn an_untagged_store_puts_only_its_own_bits_in_memory() {
    let refs = outline(&[ALLOCA, DELETED, "store volatile i16 3, ptr %x"]);
    assert_eq!(refs, [IN_MEMORY, "2 ()", "G_STORE", "%stack.0 (deref, LLVM_fragment, 0, 16)"]);
}

#[test]
fn constants_are_described_whole_or_not_at_all() {
    let value = |constant: &str| outline(&[&format!("#dbg_value({constant}, !1, !DIExpression(), !2)")]);
    assert_eq!(value("i128 -2"), ["-2 (LLVM_fragment, 0, 64)", "-1 (LLVM_fragment, 64, 64)"]);
    assert_eq!(value("i1 true"), ["-1 (LLVM_convert, 1, DW_ATE_unsigned, stack_value)"]);
    assert_eq!(value("float 1.0"), ["1065353216 ()"]);
    assert_eq!(value("<2 x i32> splat (i32 1)"), [UNDEFINED]);
}
