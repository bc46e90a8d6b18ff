//! Applies the calling convention to the function's entry, returns, calls and landing pads.

mod calls;
mod entry;
mod registers;
mod stack;
mod tail_calls;

use bevy_ecs::prelude::Res;
use clew_engine::generic::*;
use clew_engine::{
    Builder, CallingConvention, EditInPlace, Entity, Fault, Function, Instruction, Operand, Parameter, Passing,
    Register, Signature, Type, sign_extend, zero_extend,
};
use clew_machine::{ArgumentPlace, Convention, Definition, Subtarget};
pub(super) use tail_calls::returns_results;

/// A signature with its convention applied.
struct Applied {
    signature: Signature,
    convention: Convention,
    /// Whether the callee removes the stack arguments, so that a tail call can pass more or fewer than it got.
    is_popped: bool,
}

/// The instructions that this system rewrites, besides the entry.
#[derive(Default)]
struct Sites {
    calls: Vec<Entity>,
    returns: Vec<Entity>,
    variadic_starts: Vec<Entity>,
    /// Those that [`stack::lower_frame_access`] deals with.
    frame_accesses: Vec<Entity>,
}

/// Needs legal generic instructions, whose signatures are already in parts. Leaves lowered calls and returns that name
/// their registers, and each call knowing which register forwards which argument. Fails on a convention or a `musttail`
/// call that the target can't honour.
pub fn apply_convention(
    mut function: EditInPlace,
    subtarget: Res<Subtarget>,
    definition: Res<Definition>,
) -> Result<(), Fault> {
    let sites = Sites::of(&function);
    let own = entry::lower_entry(&mut function, &subtarget, definition.attributes(), &sites)?;
    let mut calls = calls::CallLowering::new(&function, &subtarget, definition.attributes(), &own, &sites.calls);
    for &call in &sites.calls {
        calls.lower(&mut function, call)?;
    }
    let outgoing = calls.finish(&mut function);
    for &entity in &sites.returns {
        // A tail call has taken the place of some.
        if function.contains(entity) {
            entry::lower_return(&mut function, &subtarget, &own, entity);
        }
    }
    for &entity in &sites.frame_accesses {
        stack::lower_frame_access(&mut function, &subtarget, entity, outgoing)?;
    }
    Ok(())
}

impl Sites {
    fn of(function: &Function) -> Self {
        let mut sites = Self::default();
        for entity in function.all_instructions() {
            match function.instruction(entity).opcode {
                G_CALL => sites.calls.push(entity),
                G_RETURN => sites.returns.push(entity),
                G_VASTART => sites.variadic_starts.push(entity),
                G_LANDING_PAD | G_DYN_STACKALLOC | G_FRAME_ADDRESS | G_RETURN_ADDRESS => {
                    sites.frame_accesses.push(entity)
                }
                _ => {}
            }
        }
        sites
    }
}

fn signature_of<'function>(
    function: &'function Function,
    instruction: &Instruction,
) -> Result<&'function Signature, Fault> {
    match instruction.input(0) {
        Operand::Signature(id) => Ok(&function.tables().signatures[id.index()]),
        _ => Err(Fault::internal("a call, return or entry has no signature")),
    }
}

impl Applied {
    fn new(
        mut signature: Signature,
        function: &Function,
        subtarget: &Subtarget,
        entity: Entity,
    ) -> Result<Self, Fault> {
        let refuse = |construct: String| Fault::unsupported(function, entity, construct);
        if signature.convention == CallingConvention::ANY_REGISTER
            && function.deopt_state(entity).is_none_or(|state| state.patchpoint.is_none())
        {
            return Err(refuse("the calling convention `anyregcc` outside a patchpoint".into()));
        }
        if signature.convention == CallingConvention::X86_INTERRUPT && function.is_call(entity) {
            return Err(refuse("a call of an interrupt handler".into()));
        }
        let convention = subtarget.target.convention(&signature, subtarget).map_err(refuse)?;
        if convention.results.is_none() {
            return Err(Fault::internal("results that no registers hold were left after legalisation"));
        }
        if convention.extends_booleans {
            for value in signature.parameters.iter_mut().chain(&mut signature.results) {
                if value.ty == Type::I1 && value.passing == Passing::Plain && value.split_from.is_none() {
                    value.passing = Passing::ZeroExtended;
                }
            }
        }
        let is_popped = signature.convention == CallingConvention::TAIL && !signature.is_variadic;
        Ok(Self { signature, convention, is_popped })
    }

    /// Each parameter, and where it is passed.
    fn parameters(&self) -> impl Iterator<Item = (&Parameter, ArgumentPlace)> {
        self.signature.parameters.iter().zip(self.convention.arguments.iter().copied())
    }

    fn result_registers(&self) -> &[Register] {
        self.convention.results.as_deref().unwrap_or_default()
    }

    /// Whether a `byval` argument is passed as the address of a copy in the caller's frame.
    fn passes_copy_by_address(&self) -> bool {
        self.parameters()
            .any(|(parameter, place)| matches!(parameter.passing, Passing::ByValue(_)) && place.register().is_some())
    }

    /// The position of the `sret` parameter.
    fn result_pointer(&self) -> Option<usize> {
        self.signature.parameters.iter().position(|parameter| parameter.passing == Passing::StructReturn)
    }
}

/// The type as which a value is loaded and stored: an odd integer takes the next whole size.
fn storage_type(ty: Type) -> Type {
    if ty.is_integer() { Type::integer(ty.bits().next_power_of_two().max(8)) } else { ty }
}

fn natural_alignment_log2(ty: Type) -> u8 {
    ty.bytes().next_power_of_two().ilog2() as u8
}

/// An argument or result with the extension that its attributes ask for, and the type that it then has.
fn extended(builder: &mut Builder, operand: Operand, parameter: &Parameter) -> (Operand, Type) {
    let ty = parameter.ty;
    let bits = parameter.ty.bits();
    let is_signed = parameter.passing == Passing::SignExtended;
    let wide = if bits <= 32 { Type::I32 } else { Type::I64 };
    if !ty.is_integer() || ty == wide || !(is_signed || parameter.passing == Passing::ZeroExtended) {
        return (operand, ty);
    }
    let operand = match operand {
        Operand::Undefined => Operand::Immediate(0),
        Operand::Immediate(value) if is_signed => sign_extend(value, bits).into(),
        Operand::Immediate(value) => zero_extend(value, bits).into(),
        _ if matches!(bits, 8 | 16) => builder.convert(if is_signed { G_SEXT } else { G_ZEXT }, ty, wide, &[operand]),
        _ if is_signed => {
            let distance = i64::from(wide.bits() - bits).into();
            let raised = builder.compute(G_SHL, wide, &[operand, distance]);
            builder.compute(G_ASHR, wide, &[raised, distance])
        }
        _ => builder.compute(G_AND, wide, &[operand, zero_extend(-1, bits).into()]),
    };
    (operand, wide)
}

/// Defines an existing value by a load.
fn load_into(builder: &mut Builder, result: Operand, ty: Type, address: Address, alignment_log2: u8) {
    let mut load = Instruction::new(G_LOAD, &[result], &address.operands()).with_type(storage_type(ty));
    load.alignment_log2 = alignment_log2;
    builder.emit(load);
}
