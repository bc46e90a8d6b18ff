//! Changing code that is in memory.

use clew_systems::jit::Value;

use super::building::module_of;
use super::frames::{look, take_seen};
use super::{add_built, assert_says, every_jit, jit, text, unary};

#[test]
fn an_invalidation_point_deoptimises_once_it_is_invalid() {
    let module = module_of(|body, number| {
        body.invalidation_point(4, &[number]);
        let sum = body.add(number, number);
        body.invalidation_point(5, &[sum]);
        sum
    });
    for jit in every_jit() {
        jit.define_symbol("__llvm_deoptimize", look as *const ());
        let code = add_built(&jit, module.as_ref().unwrap());
        assert_eq!(unary(&jit, "f")(3), 6);
        code.invalidate(5).unwrap();
        assert_eq!((unary(&jit, "f")(3), take_seen()), (-1, vec![("f".into(), 5, vec![Value::I64(6)])]));
        assert_says(code.invalidate(6).unwrap_err(), &["id 6"]);
    }
}

#[test]
fn a_patchpoint_calls_its_target_and_then_whatever_it_is_given() {
    extern "C" fn triple(number: i64) -> i64 {
        3 * number
    }
    let module = "
        declare i64 @labs(i64)
        declare i64 @llvm.experimental.patchpoint.i64(i64, i32, ptr, i32, ...)
        define i64 @f(i64 %n) {
          %result = call i64 (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.i64(i64 7, i32 16, ptr @labs, i32 1, i64 %n, i64 %n)
          %sum = add i64 %result, %n
          ret i64 %sum
        }";
    for jit in every_jit() {
        let code = jit.add(text(module)).unwrap();
        let function = unary(&jit, "f");
        assert_eq!(function(-5), 0);
        code.patch(7, Some(triple as *const ())).unwrap();
        assert_eq!(function(-5), -20);
        code.patch(7, Some(look as *const ())).unwrap();
        assert_eq!((function(8), take_seen()), (7, vec![("f".into(), 7, vec![Value::I64(8)])]));
    }
}

#[test]
fn a_stack_map_s_shadow_can_become_a_call_and_a_nop_again() {
    let module = "
        declare void @llvm.experimental.stackmap(i64, i32, ...)
        define i64 @f(i64 %n) {
          call void (i64, i32, ...) @llvm.experimental.stackmap(i64 1, i32 8, i64 %n)
          call void (i64, i32, ...) @llvm.experimental.stackmap(i64 2, i32 0, i32 9)
          ret i64 %n
        }";
    let jit = jit();
    let code = jit.add(text(module)).unwrap();
    let run = || (unary(&jit, "f")(4), take_seen());
    assert_eq!(run(), (4, vec![]));
    code.patch(1, Some(look as *const ())).unwrap();
    assert_eq!(run(), (4, vec![("f".into(), 1, vec![Value::I64(4)])]));
    code.patch(1, None).unwrap();
    assert_eq!(run(), (4, vec![]));
    assert_says(code.patch(2, None).unwrap_err(), &["id 2"]);
}
