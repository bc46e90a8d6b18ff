//! Calls with a `"deopt"` bundle, and the intrinsics that make or use a stack map record. All become one `G_CALL`
//! with a [`DeoptState`], whose values are the record's locations in order.

use clew_engine::{
    CallSiteInfo, CallingConvention, DeoptState, Fault, Flags, Operand, Patchpoint, Recorded, Symbol, Type, ValueKind,
};
use clew_module::types::{IrType, Shape};

use super::bundles::Bundled;
use super::calls::Call;
use super::operands::defined;
use super::{Translator, Typed};
use crate::Result;
use crate::accept::unsupported;

/// The id of a bundle's record, unless `"statepoint-id"` gives another.
const BUNDLE_ID: u64 = 0xABCD_EF0F;
/// `gc.statepoint` starts with an id, a patch size, the callee, the count of its arguments, and flags.
const LEADING_ARGUMENTS: usize = 5;
/// A patchpoint starts with the first four of those.
const PATCHPOINT_LEADING_ARGUMENTS: usize = 4;

/// The locations of a record.
pub(super) type Entries = Vec<(Recorded, Operand)>;

/// The intrinsics that make, use or lead to a stack map record.
#[derive(Clone, Copy)]
pub(super) enum StatepointIntrinsic {
    Deoptimise,
    Guard,
    WidenableCondition,
    StackMap,
    Patchpoint,
    Statepoint,
    Result,
    Relocate,
}

impl StatepointIntrinsic {
    pub fn named(name: &[u8]) -> Option<Self> {
        let mut words = name.strip_prefix(b"llvm.experimental.")?.split(|&byte| byte == b'.');
        match (words.next()?, words.next()) {
            (b"deoptimize", _) => Some(Self::Deoptimise),
            (b"guard", None) => Some(Self::Guard),
            (b"widenable", Some(b"condition")) => Some(Self::WidenableCondition),
            (b"stackmap", None) => Some(Self::StackMap),
            (b"patchpoint", _) => Some(Self::Patchpoint),
            (b"gc", Some(b"statepoint")) => Some(Self::Statepoint),
            (b"gc", Some(b"result")) => Some(Self::Result),
            (b"gc", Some(b"relocate")) => Some(Self::Relocate),
            _ => None,
        }
    }
}

impl Translator<'_, '_> {
    pub(super) fn statepoint_intrinsic(&mut self, intrinsic: StatepointIntrinsic, call: Call) -> Result<Typed> {
        match intrinsic {
            StatepointIntrinsic::Deoptimise => self.deoptimize(call),
            StatepointIntrinsic::Guard => self.guard(call),
            StatepointIntrinsic::WidenableCondition => self.widenable_condition(call),
            StatepointIntrinsic::StackMap => self.marker(call),
            StatepointIntrinsic::Patchpoint => self.patchpoint(call),
            StatepointIntrinsic::Statepoint => self.gc_statepoint(call),
            StatepointIntrinsic::Result => self.gc_result(call),
            StatepointIntrinsic::Relocate => self.gc_relocate(call),
        }
    }

    pub(super) fn emit_deopt_call(&mut self, callee: Operand, mut call: Call, flags: Flags) -> Result<Typed> {
        if flags.contains(Flags::MUST_TAIL) {
            return Err(unsupported(call.position, "a `musttail` call with a \"deopt\" bundle"));
        }
        let values = call.bundles.deopt.take().unwrap_or_default();
        let entries = with_header(&call, 0, values.iter().map(Bundled::entry).collect());
        let state = new_state(&call, call.attributes.statepoint_id.unwrap_or(BUNDLE_ID), call.attributes.patch_bytes)?;
        self.emit_statepoint(callee, call, state, entries)
    }

    fn deoptimize(&mut self, call: Call) -> Result<Typed> {
        if call.bundles.deopt.is_none() {
            return Err(Fault::input(call.position, "`llvm.experimental.deoptimize` needs a \"deopt\" bundle"));
        }
        self.function.set_frequency(self.block, 0.0);
        self.call_deoptimiser(call)
    }

    pub(super) fn call_deoptimiser(&mut self, mut call: Call) -> Result<Typed> {
        // Only the intrinsic is variadic, so that one declaration serves all its calls.
        call.named = None;
        let callee = Operand::symbol(self.function.tables_mut().external("__llvm_deoptimize"));
        self.emit_deopt_call(callee, call, Flags::empty())
    }

    fn marker(&mut self, mut call: Call) -> Result<Typed> {
        let values = self.take_recorded_arguments(&mut call, 2)?;
        let (IrType::Void, &[Operand::Immediate(id), Operand::Immediate(shadow)]) =
            (call.result.0, &call.arguments[..])
        else {
            return Err(Fault::input(call.position, "a stack map starts with a constant id and size, and is void"));
        };
        let state = DeoptState { is_marker: true, ..new_state(&call, id as u64, shadow as u64)? };
        call.parameters.clear();
        call.arguments.clear();
        call.named = None;
        self.emit_statepoint(Operand::Immediate(0), call, state, values.iter().map(Bundled::entry).collect())
    }

    fn patchpoint(&mut self, mut call: Call) -> Result<Typed> {
        use Operand::Immediate;
        let position = call.position;
        if self.subtarget.target.patch_forms().is_none() {
            return Err(unsupported(position, "`llvm.experimental.patchpoint` on this target"));
        }
        let are_scalars = call.parameters.iter().all(|(ty, _)| ty.held().is_some());
        let (true, &[Immediate(id), Immediate(bytes), target, Immediate(count), ref rest @ ..]) =
            (are_scalars, &call.arguments[..])
        else {
            let rule = "a patchpoint starts with a constant id and size, a target and a constant count, and takes no aggregate";
            return Err(Fault::input(position, rule));
        };
        let Some(count) = usize::try_from(count).ok().filter(|&count| count <= rest.len()) else {
            return Err(Fault::input(
                position,
                format!("this patchpoint doesn't have {count} arguments for its target"),
            ));
        };
        let values = self.take_recorded_arguments(&mut call, PATCHPOINT_LEADING_ARGUMENTS + count)?;
        call.parameters.drain(..PATCHPOINT_LEADING_ARGUMENTS);
        call.arguments = call.arguments[PATCHPOINT_LEADING_ARGUMENTS..].iter().copied().map(defined).collect();
        call.named = None;
        let is_in_any_registers = call.attributes.convention == CallingConvention::ANY_REGISTER;
        let types = call.parameters.iter().map(|&(ty, _)| ty).chain([call.result.0]).filter(|&ty| ty != IrType::Void);
        if is_in_any_registers && !types.map(IrType::held).all(|held| held.is_some_and(|ty| self.subtarget.fits(ty))) {
            return Err(unsupported(position, "an `anyregcc` value that no one register holds"));
        }
        let (address, has_callee) = match target {
            Immediate(address) => (address as u64, false),
            Operand::Symbol { symbol: Symbol::Global(_), offset: 0, .. } => (0, true),
            _ => return Err(Fault::input(position, "the target of a patchpoint is a function or a constant address")),
        };
        let patchpoint = Some(Patchpoint { address, has_callee, is_in_any_registers });
        let state = DeoptState { patchpoint, ..new_state(&call, id as u64, bytes as u64)? };
        self.emit_statepoint(target, call, state, values.iter().map(Bundled::entry).collect())
    }

    /// Its token stands for the result of the call that it wraps, unless that is void.
    fn gc_statepoint(&mut self, mut call: Call) -> Result<Typed> {
        use Operand::Immediate;
        let mut leading = call.parameters.iter().take(LEADING_ARGUMENTS);
        let (true, &[Immediate(id), Immediate(patch_bytes), callee, Immediate(count), Immediate(flags), ..]) =
            (leading.all(|(ty, _)| ty.held().is_some()), &call.arguments[..])
        else {
            return Err(Fault::input(
                call.position,
                "the id, patch size, count and flags of a statepoint are constants",
            ));
        };
        self.unwrap_call(&mut call, count)?;
        let (entries, pointers) = self.store_managed_pointers(std::mem::take(&mut call.bundles));
        let (entries, state) = (with_header(&call, flags, entries), new_state(&call, id as u64, patch_bytes as u64)?);
        let result = self.emit_statepoint(defined(callee), call, state, entries)?;
        let meets_optimiser = self.subtarget.meets_optimiser;
        self.newest().flags.set(Flags::NO_INLINE, meets_optimiser);
        self.collector.begin_statepoint(pointers);
        Ok(if result.ty == IrType::Void { Typed { ty: IrType::Token, ..result } } else { result })
    }

    /// Turns the call of `gc.statepoint` into that of its callee, which has `count` arguments.
    fn unwrap_call(&self, call: &mut Call, count: i64) -> Result<()> {
        let shape =
            call.parameters.iter().find_map(|(_, passed)| passed.element_type).and_then(|ty| self.types.shape(ty));
        let Some(Shape::Function { result, parameters, is_variadic }) = shape else {
            return Err(unsupported(call.position, "a statepoint whose callee has no `elementtype`"));
        };
        let given = call.parameters.len().checked_sub(LEADING_ARGUMENTS + 2).filter(|&given| given as i64 == count);
        let ends_in_zeros = call.arguments.ends_with(&[Operand::Immediate(0); 2])
            && call.parameters.iter().rev().take(2).all(|(ty, _)| ty.held().is_some());
        let (Some(given), true) = (given, ends_in_zeros) else {
            return Err(unsupported(call.position, "a statepoint with state among its arguments, not in bundles,"));
        };
        call.parameters = call.parameters[LEADING_ARGUMENTS..][..given].into();
        call.arguments = call.arguments[LEADING_ARGUMENTS..call.arguments.len() - 2].into();
        let types = call.parameters.iter().map(|&(ty, _)| ty).take(if *is_variadic { parameters.len() } else { given });
        if !types.eq(parameters.iter().copied()) {
            return Err(Fault::input(call.position, "these arguments aren't those of the callee's `elementtype`"));
        }
        (call.result.0, call.named) = (*result, is_variadic.then_some(parameters.len()));
        Ok(())
    }

    fn gc_result(&mut self, call: Call) -> Result<Typed> {
        let (Some((token, position)), [_]) = (call.token, &call.parameters[..]) else {
            return Err(Fault::input(call.position, "`gc.result` takes a statepoint's token"));
        };
        self.types.sized(call.result.0, call.position)?;
        let leaves = self.use_local(token, call.result.0, position)?.clone();
        Ok(self.result(call.result.0, leaves))
    }

    fn emit_statepoint(&mut self, callee: Operand, call: Call, state: DeoptState, entries: Entries) -> Result<Typed> {
        let result = self.emit_call(callee, call, Flags::empty())?;
        if state.replaces_call() && !state.patchpoint.is_some_and(|patchpoint| patchpoint.has_callee) {
            // A direct call needs no register, and this one is never encoded.
            self.newest().inputs_mut()[1] = Operand::symbol(Symbol::Global(self.definition.id));
            self.pending_call = Some(CallSiteInfo::default());
        }
        entries.iter().for_each(|entry| self.newest().push_input(entry.1));
        self.pending_state = Some(DeoptState { values: entries.iter().map(|entry| entry.0).collect(), ..state });
        Ok(result)
    }
}

fn new_state(call: &Call, id: u64, patch_bytes: u64) -> Result<DeoptState> {
    let bytes = u16::try_from(patch_bytes).map_err(|_| unsupported(call.position, "a patch area of 64 KiB or more"))?;
    Ok(DeoptState { id, patch_bytes: bytes.into(), is_marker: false, patchpoint: None, values: Vec::new() })
}

/// A statepoint's record starts with its convention, its flags and the number of its deopt values.
fn with_header(call: &Call, flags: i64, values: Entries) -> Entries {
    let header = [call.attributes.convention.0.into(), flags, values.len() as i64];
    header
        .into_iter()
        .map(|constant| (Recorded::value(Type::I64, ValueKind::Number), Operand::Immediate(constant)))
        .chain(values)
        .collect()
}
