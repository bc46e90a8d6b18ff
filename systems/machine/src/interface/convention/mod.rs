//! The terms in which a target states its calling conventions.

mod parts;

use clew_engine::{CallingConvention, Parameter, Passing, Register, Signature, Unit, UnitSet};
pub use parts::*;
use smallvec::SmallVec;

use super::Subtarget;

/// A calling convention applied to one signature.
pub struct Convention {
    /// One for each parameter. A `byval` parameter's is that of the copy, or a register for its address.
    pub arguments: SmallVec<[ArgumentPlace; 8]>,
    /// One for each result, or `None` if they don't fit: they are then returned through a hidden `sret` pointer.
    pub results: Option<SmallVec<[Register; 2]>>,
    /// The size of the arguments on the stack.
    pub stack_bytes: u32,
    /// The allocatable units that the callee preserves.
    pub preserved: UnitSet,
    /// A register that the caller sets to a constant, such as the count of vector arguments.
    pub hidden_argument: Option<(Register, i64)>,
    /// Where the callee returns its `sret` pointer, if it must.
    pub struct_pointer_result: Option<Register>,
    /// Whether an `i1` is zero-extended without an attribute that says so.
    pub extends_booleans: bool,
}

impl Convention {
    /// One with no hidden argument, that doesn't return its `sret` pointer.
    pub fn new(
        arguments: SmallVec<[ArgumentPlace; 8]>,
        results: Option<SmallVec<[Register; 2]>>,
        stack_bytes: u64,
        preserved: UnitSet,
    ) -> Result<Self, String> {
        let stack_bytes = i32::try_from(stack_bytes).map_err(|_| "2 GiB of arguments on the stack")?.unsigned_abs();
        Ok(Self {
            arguments,
            results,
            stack_bytes,
            preserved,
            hidden_argument: None,
            struct_pointer_result: None,
            extends_booleans: false,
        })
    }

    /// Each argument in the next register of its file, with none on the stack. `holding` names it at its width.
    pub fn in_listed_registers(
        signature: &Signature,
        [general, floating]: [&[Unit]; 2],
        results: Option<SmallVec<[Register; 2]>>,
        preserved: UnitSet,
        holding: fn(Unit, clew_engine::Type) -> Register,
    ) -> Result<Self, String> {
        let (mut general, mut floating) = (general.iter(), floating.iter());
        let place = |&Parameter { ty, passing, .. }: &Parameter| {
            let unit = *if ty.is_integer() { general.next() } else { floating.next() }?;
            let is_plain = matches!(passing, Passing::Plain | Passing::ZeroExtended | Passing::SignExtended)
                && ty != clew_engine::Type::F80;
            (is_plain && !signature.is_variadic).then(|| ArgumentPlace::Register(holding(unit, ty)))
        };
        let arguments = signature.parameters.iter().map(place).collect::<Option<_>>();
        Self::new(
            arguments.ok_or_else(|| format!("the calling convention {} with these arguments", signature.convention))?,
            results,
            0,
            preserved,
        )
    }

    /// `anyregcc`: each value has a register to itself, which a stack map names, and all others are preserved.
    pub fn in_any_registers(signature: &Signature, subtarget: &Subtarget) -> Result<Self, String> {
        let registers = &subtarget.machine.registers;
        let pointers = UnitSet::of(&[registers.frame_pointer.unit, registers.base_pointer.unit]);
        let mut taken = registers.patch_scratch | pointers;
        let mut take = |value: &Parameter| {
            let class =
                subtarget.target.register_class(value.ty).filter(|_| !matches!(value.passing, Passing::ByValue(_)))?;
            let unit = class.order.iter().copied().find(|&unit| !taken.contains(unit))?;
            taken.insert(unit);
            Some(unit.view(class.bytes))
        };
        let results: Option<SmallVec<[Register; 2]>> = signature.results.iter().map(&mut take).collect();
        let arguments = signature.parameters.iter().map(|value| take(value).map(ArgumentPlace::Register)).collect();
        let (Some(results), Some(arguments)) = (results, arguments) else {
            return Err("an `anyregcc` value for which no register is left".into());
        };
        let preserved =
            results.iter().fold(!registers.patch_scratch, |units, result| units & !UnitSet::single(result.unit));
        Self::new(arguments, Some(results), 0, preserved)
    }
}

/// The registers of a signature's results, with `error` for Swift's. `place` finds those of the others.
pub fn results_with_error(
    signature: &Signature,
    error: Register,
    place: impl Fn(&[Parameter]) -> Option<SmallVec<[Register; 2]>>,
) -> Result<Option<SmallVec<[Register; 2]>>, String> {
    let [others @ .., Parameter { passing: Passing::SwiftError, .. }] = &signature.results[..] else {
        return Ok(place(&signature.results));
    };
    let mut registers = place(others).ok_or("`swifterror` with a result that doesn't fit in registers")?;
    registers.push(error);
    Ok(Some(registers))
}

/// For a target with only the C convention, which also goes by `aliases`, and no register for a static chain.
pub fn require_plain_c(signature: &Signature, aliases: &[CallingConvention]) -> Result<(), String> {
    use CallingConvention as Known;
    if ![Known::C, Known::FAST, Known::COLD].iter().chain(aliases).any(|&known| known == signature.convention) {
        return Err(format!("the calling convention {}", signature.convention));
    }
    if signature
        .parameters
        .iter()
        .any(|parameter| matches!(parameter.passing, Passing::Nest | Passing::SwiftSelf | Passing::SwiftError))
    {
        return Err("a `nest`, `swiftself` or `swifterror` parameter".to_owned());
    }
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentPlace {
    /// The register is named at the width of the value's class. As for results, it may be of the other file, or
    /// the upper half of a unit; and a double in a 32-bit register has its high word in the next unit.
    Register(Register),
    /// Bytes from the stack pointer at the call, which is the callee's CFA.
    Stack(u32),
    /// A `byval` copy whose first `words` travel in consecutive 32-bit registers. The callee stores those, so
    /// that the whole copy is at `offset` from its CFA.
    Split { first: Unit, words: u8, offset: i32 },
}

impl ArgumentPlace {
    pub fn register(self) -> Option<Register> {
        if let Self::Register(register) = self { Some(register) } else { None }
    }
}

/// The arguments on the stack so far.
#[derive(Clone, Copy, Default)]
pub struct ArgumentStack {
    pub bytes: u64,
}

impl ArgumentStack {
    pub fn add(&mut self, bytes: u64, alignment: u64) -> ArgumentPlace {
        let offset = self.bytes.next_multiple_of(alignment);
        self.bytes = offset + bytes;
        ArgumentPlace::Stack(offset as u32)
    }
}

/// Floating-point registers that each hold two singles or a double. A later value may fill a gap.
#[derive(Clone, Copy)]
pub struct HalvedRegisters {
    first: Unit,
    /// A bit for each single that is free.
    free: u32,
}

impl HalvedRegisters {
    pub const fn new(first: Unit, doubles: u32) -> Self {
        Self { first, free: (1 << (2 * doubles)) - 1 }
    }

    /// Takes consecutive registers of 4 or 8 bytes, starting at a multiple of `alignment` bytes.
    pub fn take(&mut self, bytes: u8, count: usize, alignment: u8) -> Option<impl Iterator<Item = Register> + use<>> {
        let width = usize::from(bytes / 4);
        let mask = 1_u64.checked_shl(u32::try_from(width * count).ok()?)? - 1;
        let mut starts = (0..u32::BITS as usize).step_by(usize::from(alignment / 4));
        let start = starts.find(|start| u64::from(self.free) >> start & mask == mask)?;
        self.free &= !((mask << start) as u32);
        let first = self.first;
        let singles = (0..count).map(move |index| (start + index * width) as u8);
        Some(singles.map(move |single| Register { unit: Unit(first.0 + single / 2), bytes, offset: single % 2 * 4 }))
    }

    pub fn take_all(&mut self) {
        self.free = 0;
    }
}

/// The integer argument registers that a convention has besides the C one's, less those that are taken.
#[derive(Clone, Copy, Default)]
pub struct MoreRegisters {
    pub before: &'static [Unit],
    pub after: &'static [Unit],
}

impl MoreRegisters {
    /// The next register of all, given how many `ordinary` ones are taken. `None` leaves the argument to C's rules.
    pub fn take(&mut self, ordinary: &[Unit], taken: &mut usize) -> Option<Unit> {
        if let Some(&unit) = self.before.split_off_first() {
            return Some(unit);
        }
        if self.after.is_empty() {
            return None;
        }
        if let Some(&unit) = ordinary.get(*taken) {
            *taken += 1;
            return Some(unit);
        }
        self.after.split_off_first().copied()
    }
}

/// The fields of a `va_list`, by their offsets. The default is a plain pointer.
#[derive(Default)]
pub struct VaList {
    /// The address of the next argument on the stack.
    pub stack_field: i64,
    pub general: Option<SavedArguments>,
    pub vector: Option<SavedArguments>,
}

/// How a `va_list` finds the saved argument registers of one file.
#[derive(Clone, Copy)]
pub struct SavedArguments {
    /// A signed 32-bit offset of the next one from the base.
    pub offset_field: i64,
    pub base_field: i64,
    /// The offset past the last one.
    pub end: i64,
    /// Whether an argument in two registers starts at an even one.
    pub aligns_pairs: bool,
}

/// What a target calls one of the routines of the compiler's run-time library, and how it is called.
pub struct LibraryRoutine {
    pub name: &'static str,
    pub convention: CallingConvention,
    /// Whether the result is the second of two of the same type, as a remainder follows its quotient.
    pub is_second_result: bool,
}
