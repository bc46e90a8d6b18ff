//! Ways of writing one module that must give one object.

use crate::{CURRENT, OLD, compile, load};

fn object(text: &str) -> Vec<u8> {
    compile(text, None).unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn layout_of_the_text_makes_no_difference() {
    for text in [CURRENT, OLD] {
        let expected = object(text);
        let variants = [
            ("CRLF", text.replace('\n', "\r\n")),
            ("a byte-order mark", format!("\u{feff}{text}")),
            ("no final newline", text.trim_end().into()),
            ("tabs", text.replace(", ", ",\t").replace("\n  ", "\n\t")),
            ("indentation", text.replace('\n', "\n    ")),
            ("comments", text.replace('\n', " ; } \" { blockaddress(@x, %y) é\n")),
            ("one line", text.lines().filter(|line| !line.starts_with(';')).collect::<Vec<_>>().join(" ")),
        ];
        for (name, variant) in variants {
            assert!(object(&variant) == expected, "with {name}");
        }
    }
}

#[test]
fn equal_meanings_give_equal_objects() {
    let pairs = [
        ("@\"\\C3\\A9 x\" = global i8 1", "@\"é x\" = global i8 1"),
        ("@\"\\01g\" = global i8 -1", "@g = global i8 255"),
        ("@g = global float 0x36A0000000000000", "@g = global i32 1"),
        ("@g = global float 0xFFF4000000000000", "@g = global i32 4288675840"),
        ("@g = global half -1.5", "@g = global half 0xHBE00"),
        ("@g = global fp128 0xL00000000000000010000000000000002", "@g = global i128 36893488147419103233"),
        ("@g = global x86_fp80 0xK00020000000000000001", "@g = global i128 36893488147419103233"),
        ("@g = global i128 -18446744073709551616", "@g = global <2 x i64> <i64 0, i64 -1>"),
        ("@g = global <4 x i4> <i4 1, i4 2, i4 3, i4 -1>", "@g = global i16 -3295"),
        ("@g = global <2 x i16> splat (i16 1)", "@g = global i32 65537"),
        ("@g = global { i8, i16 } { i8 1, i16 2 }", "@g = global [4 x i8] c\"\\01\\00\\02\\00\", align 8"),
        ("@g = global <{ i8, i16 }> <{ i8 92, i16 2 }>, align 1", "@g = global [3 x i8] c\"\\\\\\02\\00\""),
        (
            "%s = type { %s*, [3 x i32] }\n@g = global i32* getelementptr (%s, %s* bitcast (i32** @g to %s*), i64 1, i32 1, i64 2)",
            "@g = global ptr getelementptr inbounds nuw (i8, ptr @g, i64 40)",
        ),
        (
            "@g = global i32 1\n@b = alias i8, getelementptr (i8, ptr @a, i32 1)\n@a = alias i8, getelementptr (i8, ptr @g, i32 2)",
            "@g = global i32 1\n@b = alias i8, getelementptr (i8, ptr @g, i32 3)\n@a = alias i8, getelementptr (i8, ptr @g, i32 2)",
        ),
        (
            "define i8 @f(i8) { add i8 %0, 1 br label %3 ret i8 %2 }",
            "define i8 @f(i8 %a) { %\"b c\" = add i8 %a, 1 br label %\"7\" \"7\": ret i8 %\"b c\" }",
        ),
        (
            "define range(i8 0, 9) i8 @f(i8 returned %a) memory(argmem: none) \"x\"=\"y\" #9 { ret i8 %a, !odd !{} }",
            "define i8 @f(i8 %a) { ret i8 %a }",
        ),
    ];
    for (first, second) in pairs {
        assert!(object(first) == object(second), "{first}\ndiffers from\n{second}");
    }
}

#[test]
fn a_huge_zero_initialiser_takes_no_room() {
    assert!(object("@g = global { i8, [1000000000000 x i32] } zeroinitializer").len() < 4096);
}

#[test]
fn metadata_may_be_sparse_and_have_line_breaks_in_strings() {
    let text = "\n!1 = oops".repeat(20);
    let nodes: String = (1..5_000).map(|index| format!("!{} = !{{!\"{text}\", !400000}}\n", index * 400_000)).collect();
    load(nodes + "define void @f() { ret void, !any !800000 }").unwrap();
}
