//! Calls, and the signatures that lowering needs.

use clew_engine::generic::G_CALL;
use clew_engine::{
    CallSiteInfo, Fault, Flags, Instruction, Operand, Origin, Parameter, Passing, Signature, Symbol, TextOffset,
};
use clew_module::FunctionAttributes;
use smallvec::SmallVec;

use super::bundles::{Bundles, Bundling};
use super::{Attachments, Loader, Typed, intrinsic_table};
use crate::attributes::{Attributes, Passed};
use crate::cursor::Cursor;
use crate::operators::Cast;
use crate::types::{IrType, Shape};
use crate::{Result, flags, operators, unsupported};

/// A call as it is written.
pub(super) struct Call {
    /// Where the callee is.
    pub position: TextOffset,
    pub result: (IrType, Passed),
    pub parameters: SmallVec<[(IrType, Passed); 6]>,
    /// The leaves of all arguments. Metadata has none.
    pub arguments: SmallVec<[Operand; 8]>,
    /// How many arguments the function's type names, if it takes more.
    pub named: Option<usize>,
    pub attributes: Attributes,
    pub bundles: Bundles,
}

impl Loader<'_, '_> {
    /// Reads a call, after its first word.
    pub(super) fn call(&mut self, first_word: &[u8]) -> Result<Typed> {
        if !matches!(first_word, b"call" | b"invoke") {
            self.input.expect_word("call")?;
        }
        // Fast-math flags and the address space are passed over as the hints that they are.
        let mut attributes = Attributes::default();
        let passed = attributes.read_passed(&mut self.input)?;
        let ty = self.input.ty()?;
        let position = self.input.position();
        let (parameters, arguments, bundles) = Default::default();
        let mut call = Call { position, result: (ty, passed), parameters, arguments, named: None, attributes, bundles };
        if self.input.rest().starts_with(b"@llvm.") || self.input.rest().starts_with(b"@\"llvm.") {
            let name = self.input.name(b'@')?;
            if let Some(read) = Self::statepoint_intrinsic(&name) {
                return read(self, call);
            }
            return match intrinsic_table::find(&name, position) {
                Ok(intrinsic) => self.intrinsic(intrinsic, &name, call),
                Err(unknown) => match self.target_definitions(&name) {
                    none if none.is_empty() => Err(unknown),
                    definitions => self.target_intrinsic(definitions, &name, call),
                },
            };
        }
        if self.input.peek_word() == b"asm" {
            return self.inline_assembly(call);
        }
        let callee = self.operand(IrType::Pointer(self.pointer))?;
        self.call_arguments(&mut call)?;
        self.call_suffix(&mut call, Bundling::Call)?;
        let flags = match first_word {
            b"musttail" => Flags::MAY_TAIL | Flags::MUST_TAIL,
            b"tail" if !self.definition.attributes().no_tail_calls => Flags::MAY_TAIL,
            _ => Flags::empty(),
        };
        match call.bundles.deopt {
            Some(_) => self.emit_deopt_call(callee, call, flags),
            None => self.emit_call(callee, call, flags),
        }
    }

    /// Reads the arguments, and holds them to the function type if one was given.
    pub(super) fn call_arguments(&mut self, call: &mut Call) -> Result<()> {
        let written = call.result.0;
        self.input.expect(b'(')?;
        while self.input.has_item(b')', call.parameters.is_empty())? {
            let position = self.input.position();
            if self.input.eat_word("...") {
                return Err(unsupported(position, "forwarding variable arguments"));
            }
            let ty = self.input.ty()?;
            if let Some(Shape::Function { parameters, .. }) = self.input.types.shape(written)
                && let Some(&wanted) = parameters.get(call.parameters.len())
            {
                self.input.types.require(ty, wanted, position)?;
            }
            call.parameters.push((ty, call.attributes.read_passed(&mut self.input)?));
            match ty {
                IrType::Metadata => self.input.skip_item()?,
                _ => call.arguments.extend_from_slice(&self.value(ty)?),
            }
        }
        if let Some(Shape::Function { result, parameters, is_variadic }) = self.input.types.shape(written) {
            let (given, wanted) = (call.parameters.len(), parameters.len());
            if given < wanted || given > wanted && !is_variadic {
                return Err(Fault::input(
                    call.position,
                    format!("this call has {given} arguments, but its type has {wanted}"),
                ));
            }
            (call.result.0, call.named) = (*result, is_variadic.then_some(wanted));
        }
        Ok(())
    }

    /// Reads the function attributes and the operand bundles.
    pub(super) fn call_suffix(&mut self, call: &mut Call, bundling: Bundling) -> Result<()> {
        while starts_attribute(self.input.cursor) {
            call.attributes.read_function_attribute(&mut self.input, &self.declarations.groups)?;
        }
        if self.input.peek() == b'[' {
            call.bundles = self.bundles(bundling)?;
        }
        Ok(())
    }

    pub(super) fn emit_call(&mut self, callee: Operand, mut call: Call, mut flags: Flags) -> Result<Typed> {
        let (module, mut is_cold) = (&*self.definition.module, false);
        let mut apply = |attributes: &FunctionAttributes| {
            flags.set(Flags::NO_RETURN, flags.contains(Flags::NO_RETURN) || attributes.no_return);
            flags.set(Flags::RETURNS_TWICE, flags.contains(Flags::RETURNS_TWICE) || attributes.returns_twice);
            flags.set(Flags::NO_MERGE, flags.contains(Flags::NO_MERGE) || attributes.no_merge);
            is_cold |= attributes.is_cold;
        };
        apply(&call.attributes.function);
        let symbol = match callee {
            Operand::Symbol { symbol: symbol @ (Symbol::Global(_) | Symbol::External(_)), offset: 0, .. } => {
                Some(symbol)
            }
            _ => None,
        };
        let named = if let Some(Symbol::Global(id)) = symbol { Some(id) } else { None };
        if let Some((id, item)) = named.and_then(|id| Some((id, module.global(id).as_function()?))) {
            apply(&item.attributes);
            let declared = &self.declarations.prototypes[&id];
            call.attributes.signature_refusal = call.attributes.signature_refusal.or_else(|| declared.refusal.clone());
            let pairs =
                call.parameters.iter_mut().zip(&declared.parameters).chain([(&mut call.result, &declared.result)]);
            for (given, declared) in pairs.filter(|(given, declared)| given.0 == declared.0) {
                if given.1.passing == Passing::Plain && declared.1.passing != Passing::Plain {
                    given.1 = declared.1;
                }
            }
        }
        if let Some(fault) = call.attributes.signature_refusal {
            return Err(fault);
        }
        if symbol.is_none() && call.attributes.function.is_untracked && self.subtarget.tracks_indirect_calls() {
            flags |= Flags::NO_TRACK;
        }
        if is_cold {
            self.function.facts_mut(self.block).frequency = 0.0;
        }
        let stated = call.attributes.convention;
        let convention = named.map_or(stated, |id| self.convention_of(id, stated));
        let mut signature = Signature { convention, is_variadic: call.named.is_some(), ..Signature::default() };
        self.describe(&mut signature, call.result, &call.parameters, call.position)?;
        self.check_wide_call(&signature, callee, call.position)?;
        for parameter in &mut signature.parameters {
            parameter.is_unnamed = call.named.is_some_and(|named| parameter.argument as usize >= named);
        }
        let leaves = self.new_values(call.result.0, call.position)?;
        call.arguments.insert_from_slice(0, &[self.function.tables_mut().signature(signature), callee]);
        self.pending.push(Instruction::new(G_CALL, &leaves, &call.arguments).with_flags(flags));
        self.pending_call = Some(CallSiteInfo { callee: symbol, ..CallSiteInfo::default() });
        Ok(Typed { ty: call.result.0, leaves })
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
        let (types, (ty, Passed { passing, alignment_log2, is_in_register, .. })) = (&self.input.types, whole);
        match passing {
            Passing::Plain => {}
            Passing::ZeroExtended | Passing::SignExtended => {
                _ = operators::require_numbers(types, ty, false, position)?
            }
            _ => types.require(ty, types.pointer(), position)?,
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
            for id in list.items().filter_map(|item| flags::type_id(self.metadata, list.follow(item)?)) {
                if !info.callee_types.contains(&id) {
                    info.callee_types.push(id);
                }
            }
        }
    }
}

/// Whether a function attribute comes next, rather than another statement.
#[inline]
fn starts_attribute(cursor: Cursor) -> bool {
    match cursor.peek() {
        b'#' => cursor.peek_ahead(1).is_ascii_digit(),
        b'"' => true,
        b'a'..=b'z' => !cursor.starts_line() && !is_opcode(cursor.peek_word()),
        _ => false,
    }
}

fn is_opcode(word: &[u8]) -> bool {
    const OTHERS: &str = "ret br switch indirectbr unreachable call tail musttail notail alloca load store fence cmpxchg \
        atomicrmw getelementptr icmp fcmp phi select freeze fneg extractvalue insertvalue extractelement insertelement \
        shufflevector invoke to landingpad resume";
    OTHERS.split(' ').any(|opcode| opcode.as_bytes() == word)
        || operators::binary(word).is_some()
        || Cast::named(word).is_some()
        || super::is_unsupported_instruction(word)
}
