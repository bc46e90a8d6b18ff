//! Calls, and the signatures that lowering needs.

use clew_engine::generic::G_CALL;
use clew_engine::{
    CallSiteInfo, Fault, Flags, GlobalId, Instruction, Operand, Origin, Parameter, Passing, Signature, Symbol,
    TextOffset, Type,
};
use clew_module::metadata::Item;
use clew_module::types::{IrType, Shape};
use clew_module::{FunctionAttributes, FunctionItem, Inlining, Passed};
use smallvec::SmallVec;

use super::bundles::Bundles;
use super::callees::{IntrinsicKind, KnownIntrinsic};
use super::statepoints::StatepointIntrinsic;
use super::{Attachments, Callee, LocalId, Translator, Typed};
use crate::attributes::Attributes;
use crate::{Result, nodes, operators};

/// A call that is taking its arguments, attributes and bundles.
pub struct Call {
    pub attributes: Attributes,
    /// Where the callee is.
    pub(super) position: TextOffset,
    pub(super) result: (IrType, Passed),
    pub(super) parameters: SmallVec<[(IrType, Passed); 6]>,
    /// The leaves of all arguments. Metadata and tokens have none.
    pub(super) arguments: SmallVec<[Operand; 8]>,
    /// The argument that is a token, with its place.
    pub(super) token: Option<(LocalId, TextOffset)>,
    /// How many arguments the function's type names, if it takes more.
    pub(super) named: Option<usize>,
    pub(super) bundles: Bundles,
    /// The string in its first metadata argument.
    pub(super) word: Option<Box<[u8]>>,
}

/// Whether a call is to become a jump.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TailCall {
    Never,
    /// `tail`
    IfPossible,
    /// `musttail`
    Always,
}

impl Call {
    /// `ty` is the callee's type, or just that of its result. `position` is where the callee is.
    #[inline]
    pub fn new(ty: IrType, result: Passed, attributes: Attributes, position: TextOffset) -> Self {
        let (parameters, arguments, bundles) = Default::default();
        Self {
            attributes,
            position,
            result: (ty, result),
            parameters,
            arguments,
            token: None,
            named: None,
            bundles,
            word: None,
        }
    }
}

impl Translator<'_, '_> {
    #[inline]
    pub fn add_argument(&self, call: &mut Call, value: Typed, passed: Passed) -> Result<()> {
        call.arguments.extend_from_slice(&value.leaves);
        self.add_parameter(call, (value.ty, passed), value.position)
    }

    /// `word` is the string that the metadata is or starts with, if the callee [reads it](Callee::reads_metadata).
    pub fn add_metadata_argument(&self, call: &mut Call, word: Option<&[u8]>, position: TextOffset) -> Result<()> {
        call.word = call.word.take().or(word.map(Box::from));
        self.add_parameter(call, (IrType::Metadata, Passed::PLAIN), position)
    }

    /// The string that some metadata is, or that it starts with.
    pub fn first_word_of(&self, item: Item) -> Option<Vec<u8>> {
        let first = if let Item::Node(id) = item { self.metadata.node(id).items().next()? } else { item };
        Some(self.metadata.text(first)?.into_owned())
    }

    pub fn add_token_argument(&self, call: &mut Call, token: LocalId, position: TextOffset) -> Result<()> {
        call.token = Some((token, position));
        self.add_parameter(call, (IrType::Token, Passed::PLAIN), position)
    }

    #[inline]
    fn add_parameter(&self, call: &mut Call, parameter: (IrType, Passed), position: TextOffset) -> Result<()> {
        if let Some(Shape::Function { parameters, .. }) = self.types.shape(call.result.0)
            && let Some(&wanted) = parameters.get(call.parameters.len())
        {
            self.types.require(parameter.0, wanted, position)?;
        }
        call.parameters.push(parameter);
        Ok(())
    }

    pub fn call(&mut self, callee: Callee, mut call: Call, tail_call: TailCall) -> Result<Typed> {
        self.apply_function_type(&mut call)?;
        let takes_token = matches!(
            callee,
            Callee::Intrinsic(KnownIntrinsic {
                kind: IntrinsicKind::Statepoint(StatepointIntrinsic::Result | StatepointIntrinsic::Relocate),
                ..
            })
        );
        if let (Some((_, position)), false) = (call.token, takes_token) {
            return Err(self.types.mismatch(IrType::Token, "a type that has a size", position));
        }
        let pointer = match callee {
            Callee::Pointer(pointer) => self.as_pointer(pointer)?,
            Callee::Assembly(statement) => return self.inline_assembly(statement, call),
            Callee::Intrinsic(KnownIntrinsic { name, kind }) => {
                return match kind {
                    IntrinsicKind::Generic(intrinsic) => self.generic_intrinsic(intrinsic, &name, call),
                    IntrinsicKind::Statepoint(intrinsic) => self.statepoint_intrinsic(intrinsic, call),
                    IntrinsicKind::OfTarget(id) => self.target_intrinsic(id, &name, call),
                };
            }
        };
        let flags = match tail_call {
            TailCall::Always => Flags::MAY_TAIL | Flags::MUST_TAIL,
            TailCall::IfPossible if !self.definition.attributes().no_tail_calls => Flags::MAY_TAIL,
            _ => Flags::empty(),
        };
        match call.bundles.deopt {
            Some(_) => self.emit_deopt_call(pointer, call, flags),
            None => self.emit_call(pointer, call, flags),
        }
    }

    /// Holds the count of arguments to the callee's type if that was given, and takes the result from it.
    fn apply_function_type(&self, call: &mut Call) -> Result<()> {
        let Some(Shape::Function { result, parameters, is_variadic }) = self.types.shape(call.result.0) else {
            return Ok(());
        };
        let (given, wanted) = (call.parameters.len(), parameters.len());
        if given < wanted || given > wanted && !is_variadic {
            return Err(Fault::input(
                call.position,
                format!("this call has {given} arguments, but its type has {wanted}"),
            ));
        }
        (call.result.0, call.named) = (*result, is_variadic.then_some(wanted));
        Ok(())
    }

    pub(super) fn emit_call(&mut self, callee: Operand, mut call: Call, mut flags: Flags) -> Result<Typed> {
        let symbol = match callee {
            Operand::Symbol { symbol: symbol @ (Symbol::Global(_) | Symbol::External(_)), offset: 0, .. } => {
                Some(symbol)
            }
            _ => None,
        };
        let named = if let Some(Symbol::Global(id)) = symbol { Some(id) } else { None };
        let declared = named.and_then(|id| self.definition.module.global(id).as_function());
        if let Some(declared) = declared {
            call.inherit_from(declared);
        }
        if let Some(fault) = call.attributes.signature_refusal {
            return Err(fault);
        }
        for attributes in [&call.attributes.function].into_iter().chain(declared.map(|item| &item.attributes)) {
            flags |= call_flags(attributes);
            if self.subtarget.meets_optimiser {
                flags |= optimiser_flags(attributes);
            }
            if attributes.is_cold {
                self.function.set_frequency(self.block, 0.0);
            }
        }
        if symbol.is_none() && call.attributes.function.is_untracked && self.subtarget.tracks_indirect_calls() {
            flags |= Flags::NO_TRACK;
        }
        let stated = call.attributes.convention;
        let convention = named.map_or(stated, |id| self.convention_of(id, stated));
        let mut signature = Signature { convention, is_variadic: call.named.is_some(), ..Signature::default() };
        self.describe(&mut signature, call.result, &call.parameters, call.position)?;
        self.check_wide_call(&signature, callee, call.position)?;
        for parameter in &mut signature.parameters {
            parameter.is_unnamed = call.named.is_some_and(|named| parameter.argument as usize >= named);
        }
        let mut leaves = self.new_values(call.result.0, call.position)?;
        let error = signature.parameters.iter().position(|parameter| parameter.passing == Passing::SwiftError);
        let error_slot = error.map(|index| call.arguments[index]);
        if let Some(index) = error {
            call.arguments[index] = self.load_word(call.arguments[index], 0);
            leaves.push(self.function.new_value(self.pointer).into());
        }
        call.arguments.insert_from_slice(0, &[self.function.tables_mut().signature(signature), callee]);
        let instruction = Instruction::new(G_CALL, &leaves, &call.arguments).with_flags(flags);
        if let Some(id) = named {
            self.note_library_call(id, &instruction, &call.attributes.function);
        }
        self.pending.push(instruction);
        self.pending_call = Some(CallSiteInfo { callee: symbol, ..CallSiteInfo::default() });
        if let Some((slot, error)) = error_slot.and_then(|slot| Some((slot, leaves.pop()?))) {
            self.store_at(clew_engine::generic::Address::at(slot, 0), self.pointer, error);
        }
        Ok(self.result(call.result.0, leaves))
    }

    /// Remembers a call, with those attributes of its own, if it goes to a library function whose meaning Clew knows.
    fn note_library_call(&mut self, callee: GlobalId, call: &Instruction, own: &FunctionAttributes) {
        let global = self.definition.module.global(callee);
        let Some(declared) = global.as_function().filter(|function| function.body.is_none()) else { return };
        let forbids = |attributes: &FunctionAttributes| attributes.no_builtins || attributes.is_strict;
        if !self.subtarget.optimises
            || call.flags.contains(Flags::MUST_TAIL)
            || [own, &declared.attributes, self.definition.attributes()].into_iter().any(forbids)
        {
            return;
        }
        match &*global.name {
            b"sqrt" if self.can_expand_square_root(call, Type::F64) => self.square_roots.push(call.result(0)),
            b"sqrtf" if self.can_expand_square_root(call, Type::F32) => self.square_roots.push(call.result(0)),
            b"memcmp" | b"bcmp" if self.can_expand_comparison(call) => self.memory_comparisons.push(call.result(0)),
            _ => {}
        }
    }

    /// Adds to a signature the leaves of a result and of parameters.
    pub(super) fn describe(
        &self,
        signature: &mut Signature,
        result: (IrType, Passed),
        parameters: &[(IrType, Passed)],
        position: TextOffset,
    ) -> Result<()> {
        if result.0 != IrType::Void {
            self.describe_one(result, 0, position, |part, offset| {
                // An offset past 4 GiB is in a frame that is refused.
                let offset = if part.origin == Origin::Whole { None } else { u32::try_from(offset).ok() };
                signature.results.push(Parameter { offset, ..part });
            })?;
        }
        if parameters.iter().any(|(_, passed)| passed.passing == Passing::SwiftError) {
            signature.results.push(Parameter { passing: Passing::SwiftError, ..Parameter::new(self.pointer, 0) });
        }
        let mut numbered = parameters.iter().zip(0..);
        numbered.try_for_each(|(&whole, argument)| {
            self.describe_one(whole, argument, position, |part, _| signature.parameters.push(part))
        })
    }

    #[inline]
    fn describe_one(
        &self,
        whole: (IrType, Passed),
        argument: u32,
        position: TextOffset,
        mut add: impl FnMut(Parameter, u64),
    ) -> Result<()> {
        let (types, (ty, Passed { passing, alignment_log2, is_in_register, .. })) = (&self.types, whole);
        match passing {
            Passing::Plain => {}
            Passing::ZeroExtended | Passing::SignExtended => {
                _ = operators::require_numbers(types, ty, false, position)?
            }
            _ => types.require(ty, types.pointer(), position)?,
        }
        if ty.has_brain_lanes() && self.pointer.bits() < 64 {
            return Err(crate::accept::unsupported(position, "passing a `bfloat` on this target"));
        }
        let alignment_log2 = alignment_log2.unwrap_or(types.sized(ty, position)?.alignment_log2);
        let origin = match types.shape(ty) {
            None => Origin::Whole,
            Some(Shape::Array { element: IrType::Number(_), .. }) => Origin::Array,
            Some(Shape::Array { .. }) => Origin::NestedArray,
            Some(_) => Origin::Struct,
        };
        types.flatten(ty, position, |ty, offset| {
            let plain = Parameter::new(ty, argument);
            add(Parameter { passing, origin, alignment_log2, is_in_register, ..plain }, offset);
        })
    }

    /// Gives the pending call, if it is indirect, the type ids that are attached to it.
    #[inline]
    pub(super) fn note_callee_types(&mut self, attachments: &Attachments) {
        if let (Some(list), Some(info @ CallSiteInfo { callee: None, .. })) =
            (attachments.callee_types, &mut self.pending_call)
        {
            for id in list.items().filter_map(|item| nodes::type_id(self.metadata, list.follow(item)?)) {
                if !info.callee_types.contains(&id) {
                    info.callee_types.push(id);
                }
            }
        }
    }
}

impl Call {
    /// Takes from the callee's declaration what the call doesn't say of how its values are passed.
    fn inherit_from(&mut self, callee: &FunctionItem) {
        let prototype = &callee.prototype;
        if self.attributes.signature_refusal.is_none() {
            self.attributes.signature_refusal.clone_from(&prototype.refusal);
        }
        let pairs =
            self.parameters.iter_mut().zip(&prototype.parameters).chain([(&mut self.result, &prototype.result)]);
        for ((given_type, given), (declared_type, declared)) in pairs {
            if given_type == declared_type && given.passing == Passing::Plain && declared.passing != Passing::Plain {
                *given = *declared;
            }
        }
    }
}

/// What the attributes of a call, or those of its callee, say of the instruction.
fn call_flags(attributes: &FunctionAttributes) -> Flags {
    let mut flags = Flags::empty();
    flags.set(Flags::NO_RETURN, attributes.no_return);
    flags.set(Flags::RETURNS_TWICE, attributes.returns_twice);
    // The back end neither merges nor copies a call with this flag.
    flags.set(Flags::NO_MERGE, attributes.no_merge || attributes.no_duplicate);
    flags
}

/// Likewise, for the optimiser.
fn optimiser_flags(attributes: &FunctionAttributes) -> Flags {
    let mut flags = Flags::empty();
    flags.set(Flags::NO_INLINE, attributes.inlining == Inlining::Never);
    flags.set(Flags::ALWAYS_INLINE, attributes.inlining == Inlining::Always);
    flags.set(Flags::NO_UNWIND, attributes.no_unwind);
    flags.set(Flags::NO_DUPLICATE, attributes.no_duplicate);
    flags
}
