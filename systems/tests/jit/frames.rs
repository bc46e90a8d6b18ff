//! Reading and changing the frames of compiled code from a call that it makes.

use std::cell::RefCell;

use clew_systems::builder::{self, Call, Cast, Signature, Type};
use clew_systems::jit::{Value, with_frames};

use super::building::module_of;
use super::{add_built, every_jit, jit, text, unary};

thread_local! {
    static SEEN: RefCell<Vec<(String, u64, Vec<Value>)>> = const { RefCell::new(Vec::new()) };
}

/// Notes every frame, for [`take_seen`].
pub extern "C" fn look() -> i64 {
    let seen = |frame: &clew_systems::jit::Frame| (frame.function().to_owned(), frame.id(), frame.deopt_values());
    SEEN.set(with_frames(|frames| frames.iter().map(seen).collect()));
    -1
}

pub fn take_seen() -> Vec<(String, u64, Vec<Value>)> {
    SEEN.take()
}

#[test]
fn deopt_values_come_by_type_from_every_frame() {
    let module = r#"
        declare i64 @look()
        define internal i64 @inner(i64 %n) noinline {
          %room = alloca i8, i64 %n
          %odd = trunc i64 %n to i1
          %byte = trunc i64 %n to i8
          %short = trunc i64 %n to i16
          %word = trunc i64 %n to i32
          %single = sitofp i64 %n to float
          %wide = sext i64 %n to i128
          %pointer = inttoptr i64 %n to ptr
          %object = inttoptr i64 %n to ptr addrspace(1)
          %result = call i64 @look() "statepoint-id"="2" [ "deopt"(i1 %odd, i8 %byte, i16 %short, i32 %word, float %single,
            i128 %wide, ptr %pointer, ptr addrspace(1) %object, double 0.5, i32 -3, i64 81985529216486895, i1 true) ]
          store volatile i8 0, ptr %room
          ret i64 %result
        }
        define internal i64 @silent(i64 %n) noinline {
          %result = call i64 @inner(i64 %n)
          %sum = add i64 %result, %n
          ret i64 %sum
        }
        define i64 @outer(i64 %n) {
          %half = sitofp i64 %n to double
          %next = add i64 %n, 1
          %result = call i64 @silent(i64 %n) "statepoint-id"="1" [ "deopt"(i64 %n, i64 %next, double %half) ]
          %sum = add i64 %result, %next
          ret i64 %sum
        }"#;
    for jit in every_jit() {
        jit.define_symbol("look", look as *const ());
        jit.add(text(module)).unwrap();
        assert_eq!(unary(&jit, "outer")(385), 770);
        use Value::*;
        let computed = [I1(true), I8(-127), I16(385), I32(385), F32(385.0), Other(385_i128.to_le_bytes().into())];
        let others = [Pointer(385), Managed(385), F64(0.5), I32(-3), I64(0x0123_4567_89AB_CDEF), I1(true)];
        let outer = vec![I64(385), I64(386), F64(385.0)];
        assert_eq!(take_seen(), [("inner".into(), 2, [computed, others].concat()), ("outer".into(), 1, outer)]);
    }
}

#[test]
fn a_collector_moves_an_object_under_every_pointer_to_it_or_into_it() {
    const DISTANCE: usize = 0x1_0000;
    extern "C" fn collect() {
        with_frames(|frames| {
            assert_eq!(frames[0].pointers(), [0x100]);
            let mut asked = 0;
            frames[0].update_pointers(|address| {
                asked += 1;
                address + DISTANCE
            });
            assert_eq!((asked, frames[0].deopt_values()), (1, vec![Value::Managed(0x100 + DISTANCE)]));
        });
    }
    let module = module_of(|body, address| {
        let object = body.cast(Cast::IntegerToPointer, address, Type::MANAGED);
        let [held, null] = [(); 2].map(|()| body.variable(Type::MANAGED));
        body.set(held, object);
        let field = body.offset(object, 24);
        let collect = body.module().function("collect", &Signature::new(Type::VOID, &[]));
        body.call_with(Call::new(collect, &[]).deopt(1, &[object]));
        let pointers = [object, field, body.get(held), body.get(null)];
        let addresses = pointers.map(|pointer: builder::Value| body.cast(Cast::PointerToInteger, pointer, Type::I64));
        addresses.into_iter().reduce(|sum, address| body.add(sum, address)).unwrap()
    });
    for jit in every_jit() {
        jit.define_symbol("collect", collect as *const ());
        add_built(&jit, module.as_ref().unwrap());
        assert_eq!(unary(&jit, "f")(0x100) as usize, 3 * (0x100 + DISTANCE) + 24);
    }
}

#[test]
fn a_panic_runs_a_landing_pad_on_its_way() {
    extern "C-unwind" fn fail() {
        std::panic::resume_unwind(Box::new(7_u8));
    }
    let mut module = builder::ModuleBuilder::new("unwinding");
    let procedure = Signature::new(Type::VOID, &[]);
    let [routine, callee, look_around] =
        ["__gcc_personality_v0", "fail", "look"].map(|name| module.function(name, &procedure));
    let function = module.function("f", &Signature::new(Type::I64, &[Type::I64]));
    module.edit(function).personality(routine);
    let mut body = module.define(function);
    let (number, pad) = (body.parameter(0), body.new_block());
    body.call_with(Call::new(callee, &[]).unwind_to(pad));
    body.return_value(number);
    body.switch_to(pad);
    let exception = body.landing_pad(&[builder::Clause::Cleanup]);
    body.call_with(Call::new(look_around, &[]).deopt(3, &[number]));
    body.resume(exception);

    let jit = jit();
    jit.define_symbol("fail", fail as *const ());
    jit.define_symbol("look", look as *const ());
    add_built(&jit, &module.finish().unwrap());
    let function = unary(&jit, "f");
    assert_eq!(std::panic::catch_unwind(|| function(5)).unwrap_err().downcast_ref(), Some(&7_u8));
    assert_eq!(take_seen(), [("f".into(), 3, vec![Value::I64(5)])]);
}

#[test]
fn no_value_is_left_in_a_register_that_the_unwinder_cannot_recover() {
    let module = r#"
        declare i64 @look()
        define internal preserve_mostcc void @helper() noinline {
          call i64 @look()
          ret void
        }
        define i64 @f(i64 %n) {
          %next = add i64 %n, 1
          call preserve_mostcc void @helper() "statepoint-id"="1" [ "deopt"(i64 %n, i64 %next) ]
          ret i64 %next
        }"#;
    for jit in every_jit() {
        jit.define_symbol("look", look as *const ());
        jit.add(text(module)).unwrap();
        assert_eq!((unary(&jit, "f")(1), take_seen()), (2, vec![("f".into(), 1, vec![Value::I64(1), Value::I64(2)])]));
    }
}
