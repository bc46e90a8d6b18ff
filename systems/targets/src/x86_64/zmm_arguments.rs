//! 512-bit vectors in calls. Clew has such a vector in two `ymm` registers: the low half where the convention puts the
//! whole, and the high half [`HIGH_HALVES`] registers further on, where no argument ever is. The halves are joined just
//! before other code runs, and parted just after it has.

use clew_engine::{Effects, Flow, Function, Instruction, Operand, Parameter, Position, SourceLocation, Type, UnitSet};
use clew_machine::is_register_lane;

use super::opcodes::{ZMM_JOIN, ZMM_PART};
use super::registers::XMM;

pub(super) const HIGH_HALVES: usize = 8;

/// Whether a vector is passed in `zmm` registers that it fills, where there are any.
pub(super) fn fills_zmm(vector: Type) -> bool {
    is_register_lane(vector.lane()) && vector.lanes().is_power_of_two() && vector.bits() >= 512
}

pub(super) fn is_half_of_zmm(part: &Parameter) -> bool {
    part.split_from.is_some_and(fills_zmm)
}

/// Needs allocated instructions, of a function that has AVX-512.
pub(super) fn join_and_part(function: &mut Function) {
    let arriving = arriving_halves(function);
    let is_transfer = |&entity: &_| {
        function.effects(entity).intersects(Effects::CALL | Effects::RETURN) && !function.is_patch_area(entity)
    };
    let transfers: Vec<_> = function.all_instructions().filter(is_transfer).collect();
    for number in 0..HIGH_HALVES {
        let [low, high] = [number, HIGH_HALVES + number].map(|index| Operand::Implicit(XMM[index].view(32)));
        let join = Instruction::new(ZMM_JOIN, &[low], &[(number as i64).into(), low, high]);
        let part = Instruction::new(ZMM_PART, &[high], &[(number as i64).into(), low]);
        if arriving.contains(XMM[HIGH_HALVES + number]) {
            function.insert(Position::Start(function.entry()), part.clone(), SourceLocation::default());
        }
        for &transfer in &transfers {
            if function.instruction(transfer).inputs().contains(&high) {
                function.before(transfer).emit(join.clone());
            }
            if function.instruction(transfer).results().contains(&high) {
                function.after(transfer).emit(part.clone());
            }
        }
    }
}

/// The `ymm` registers that some path reads before it writes them.
fn arriving_halves(function: &Function) -> UnitSet {
    let flow = Flow::of(function);
    let mut unwritten = vec![UnitSet::EMPTY; function.block_limit()];
    unwritten[function.entry().index()] = UnitSet::of(&XMM);
    let (mut waiting, mut arriving) = (vec![function.entry()], UnitSet::EMPTY);
    while let Some(block) = waiting.pop() {
        let mut units = unwritten[block.index()];
        for instruction in function.instructions(block).map(|entity| function.instruction(entity)) {
            let read = instruction.inputs().iter().filter_map(|input| input.register());
            read.filter(|register| register.bytes == 32 && units.contains(register.unit))
                .for_each(|register| arriving.insert(register.unit));
            units = units & !instruction.written_units();
        }
        for &next in flow.successors(block) {
            if !(units & !unwritten[next.index()]).is_empty() {
                unwritten[next.index()] |= units;
                waiting.push(next);
            }
        }
    }
    arriving
}

/// `vinserti64x4` or `vextracti64x4`, between the top of a `zmm` register and the `ymm` register that goes with it.
pub(super) fn encode(is_joining: bool, number: Operand, bytes: &mut Vec<u8>) -> Option<()> {
    let number = u8::try_from(number.immediate()?).ok().filter(|&number| usize::from(number) < HIGH_HALVES)?;
    let (source, code) = if is_joining { (number, 0x3A) } else { (0, 0x3B) };
    bytes.extend([0x62, 0xD3, 0xFD - (source << 3), 0x48, code, 0xC0 | number << 3 | number, 1]);
    Some(())
}
