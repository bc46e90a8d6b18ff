//! Constants, and addresses, which come from the GOT.

use clew_engine::generic::IMPLICIT_DEF;
use clew_engine::{
    Flags, FrameObject, FrameObjectKind, Instruction, Opcode, Operand, Position, SourceLocation, Symbol, Type, UnitSet,
    Value,
};
use clew_machine::Selector;
use clew_module::TlsModel;

use super::super::address::{is_short, modifier};
use super::super::calling::HOME_BYTES;
use super::super::moves::copy_word;
use super::super::opcodes::*;
use super::super::registers::*;

pub(super) fn constant(selector: &mut Selector) {
    match selector.input(0) {
        bits @ Operand::Immediate(_) if selector.ty() == Type::F64 => selector.finish(LoadImmDoubleFGR, &[bits]),
        bits @ Operand::Immediate(_) if selector.ty() == Type::F32 => selector.finish(LoadImmSingleFGR, &[bits]),
        Operand::Immediate(constant) => match i64::from(constant as i32) {
            constant if is_short(constant) => selector.finish(ADDiu, &[ZERO.into(), constant.into()]),
            constant @ 0..=0xffff => selector.finish(ORi, &[ZERO.into(), constant.into()]),
            constant if constant & 0xffff == 0 => selector.finish(LUi, &[(constant >> 16 & 0xffff).into()]),
            constant => selector.finish(LoadImm32, &[constant.into()]),
        },
        address @ Operand::Symbol { symbol, .. } if is_local(selector, symbol) => {
            let table = global_pointer(selector);
            selector.finish(LOCAL_ADDRESS, &[table, address]);
        }
        Operand::Symbol { symbol, offset, .. } => {
            let start = from_got(selector, LOAD_GOT_ENTRY, symbol, modifier::GOT);
            selector.finish_displaced(start, offset);
        }
        frame @ Operand::Frame { .. } => selector.finish(ADDiu, &[frame, 0.into()]),
        Operand::Undefined => selector.finish(IMPLICIT_DEF, &[]),
        value => selector.finish_as(value),
    }
}

/// Whether the object file keeps the symbol to itself, so that the GOT holds only its page.
pub(super) fn is_local(selector: &Selector, symbol: Symbol) -> bool {
    match symbol {
        Symbol::Global(id) => selector.subtarget.referent(id).is_local(),
        Symbol::External(_) => false,
        _ => true,
    }
}

/// The fixed inputs of a call through the GOT. The stub that binds a symbol needs the global pointer.
pub(super) fn linked_callee(selector: &mut Selector, symbol: Symbol) -> [Operand; 2] {
    let address = from_got(selector, LOAD_GOT_ENTRY, symbol, modifier::GOT_CALL);
    [Selector::pinned(address, CALLEE), Selector::pinned(global_pointer(selector), GLOBAL_POINTER)]
}

/// The fixed input of a call to a local function.
pub(super) fn local_callee(selector: &mut Selector, symbol: Symbol) -> Operand {
    Selector::pinned(from_got(selector, LOCAL_ADDRESS, symbol, modifier::GOT_CALL), CALLEE)
}

fn from_got(selector: &mut Selector, opcode: Opcode, symbol: Symbol, modifier: u8) -> Operand {
    let table = global_pointer(selector);
    selector.emit(opcode, Type::I32, &[table, Operand::Symbol { symbol, offset: 0, modifier }])
}

/// The global pointer, which its first user has computed on entry.
fn global_pointer(selector: &mut Selector) -> Operand {
    let function = &mut *selector.function;
    let Some(live_in) = function.first(function.entry()) else { return Operand::Undefined };
    let mut arrivals = function.instruction(live_in).clone();
    let known: Option<Value> = arrivals
        .results()
        .iter()
        .find(|arrival| arrival.register() == Some(CALLEE))
        .and_then(|arrival| arrival.value());
    if let Some((user, _)) = known.and_then(|own_address| function.users(own_address).next()) {
        return function.instruction(user).result(0);
    }
    let own_address = known.unwrap_or_else(|| {
        let value = function.new_value(Type::I32);
        arrivals.push_result(Operand::Fixed(value, CALLEE));
        function.replace_equivalent(live_in, arrivals);
        value
    });
    let inputs = [own_address.into(), Operand::symbol(function.tables_mut().external("_gp_disp"))];
    // After the debug refs of the parameters, which hold from the function's first byte.
    let position = function.next(live_in).map_or(Position::After(live_in), Position::Before);
    function.builder(position, SourceLocation::default()).compute(FIND_GLOBAL_POINTER, Type::I32, &inputs)
}

pub(super) fn thread_local_address(selector: &mut Selector) {
    let Operand::Symbol { symbol, offset, .. } = selector.input(0) else { return constant(selector) };
    let distance = match selector.subtarget.thread_local_model(symbol) {
        TlsModel::LocalExec => selector.emit(THREAD_OFFSET, Type::I32, &[Operand::symbol(symbol)]),
        TlsModel::InitialExec => from_got(selector, LOAD_GOT_ENTRY, symbol, modifier::GOT_THREAD_OFFSET),
        TlsModel::LocalDynamic | TlsModel::GeneralDynamic => {
            let start = ask_loader(selector, symbol);
            return selector.finish_displaced(start, offset);
        }
    };
    let thread_pointer = selector.emit(READ_THREAD_POINTER, Type::I32, &[]);
    let start = selector.emit(ADDu, Type::I32, &[thread_pointer, distance]);
    selector.finish_displaced(start, offset);
}

fn ask_loader(selector: &mut Selector, variable: Symbol) -> Operand {
    let entry = from_got(selector, GOT_ENTRY_ADDRESS, variable, modifier::TLS_VARIABLE);
    let routine = selector.function.tables_mut().external("__tls_get_addr");
    let [callee, table] = linked_callee(selector, routine);
    let clobbers = Operand::Clobbers(!(CALLEE_SAVED | UnitSet::single(STACK_POINTER.unit)));
    let returned = selector.temporary(Type::I32);
    let address = selector.temporary(Type::I32);
    let inputs = [clobbers, callee, table, Selector::pinned(entry, FIRST_ARGUMENT)];
    let call = Instruction::new(TLS_CALL, &[Selector::pinned(returned, FIRST_RESULT)], &inputs);
    insert_with_home_area(selector, call.with_flags(Flags::VOLATILE));
    // A value that arrives in a fixed register can't take the place of the original's.
    selector.insert(copy_word(address, returned));
    address
}

/// Inserts a call that the convention never saw, so that the frame may lack room for its argument registers.
fn insert_with_home_area(selector: &mut Selector, call: Instruction) {
    let frame = &mut selector.function.frame_mut();
    let is_roomy = |object: &FrameObject| object.kind == FrameObjectKind::Outgoing && object.size >= HOME_BYTES;
    let has_room = frame.objects.iter().any(is_roomy);
    if has_room || !frame.is_dynamic {
        if !has_room {
            frame.add(FrameObjectKind::Outgoing, HOME_BYTES, 8);
        }
        return selector.insert(call);
    }
    let moving = |bytes: i64| {
        Instruction::new(ADDiu, &[STACK_POINTER.into()], &[STACK_POINTER.into(), bytes.into()])
            .with_flags(Flags::VOLATILE)
    };
    for instruction in [moving(-(HOME_BYTES as i64)), call, moving(HOME_BYTES as i64)] {
        selector.insert(instruction);
    }
}
