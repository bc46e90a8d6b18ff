//! Hands a call to the translator.

use std::borrow::Cow;

use clew_translate::{Call, Callee, InlineAssembly, Typed};

use super::body::BodyReplayer;
use super::terms::attributes;
use crate::Result;
use crate::builder::Type;
use crate::builder::recording::{self, CallData, ValueId};
use crate::builder::types::Scalar;

/// Where the callee is among the arguments of a `gc.statepoint`.
const WRAPPED_CALLEE: usize = 2;

impl BodyReplayer<'_, '_> {
    pub(super) fn call(&mut self, data: &CallData, operands: &[ValueId]) -> Result<Typed> {
        let (given, signature, position, terms) = (data.split(operands), &data.signature, self.position, self.terms);
        let callee = match &data.callee {
            recording::Callee::Pointer => Callee::Pointer(self.input(operands[0])?),
            recording::Callee::Intrinsic(name) => {
                Callee::Intrinsic(self.translator.intrinsic(Cow::Borrowed(name.as_bytes()), position)?)
            }
            &recording::Callee::Assembly { ref template, ref constraints, has_effects, is_intel } => {
                Callee::Assembly(InlineAssembly {
                    template: template.to_string(),
                    constraints: constraints.to_string(),
                    has_effects,
                    is_intel,
                })
            }
        };
        let mut attributes = attributes(data.all_attributes(), position)?;
        attributes.set_convention(signature.0.convention.0.into(), position);
        let types = &mut self.translator.types;
        let ty = if signature.0.is_variadic {
            terms.function_type(signature, types, position)?
        } else {
            terms.ty(signature.0.result)
        };
        let mut call = Call::new(ty, terms.passed(signature, None, types, position)?, attributes, position);
        for (index, &argument) in given.arguments.iter().enumerate() {
            if self.body.type_of(argument) == Type::TOKEN {
                let token = self.local(argument);
                self.translator.add_token_argument(&mut call, token, position)?;
                continue;
            }
            let mut passed = terms.passed(signature, Some(index), &self.translator.types, position)?;
            if let (Some(wrapped), WRAPPED_CALLEE) = (&data.wrapped, index) {
                passed.element_type = Some(terms.function_type(wrapped, &mut self.translator.types, position)?);
            }
            let value = self.value(argument)?;
            self.translator.add_argument(&mut call, value, passed)?;
        }
        if let Some(state) = given.deopt {
            self.bundle(b"deopt", state, &callee, &mut call)?;
        }
        if !given.live.is_empty() {
            self.bundle(b"gc-live", given.live, &callee, &mut call)?;
        }
        let result = self.translator.call(callee, call, data.tail_call)?;
        if let Some(targets) = data.targets {
            let [normal, unwind] = targets.map(|target| self.target(target));
            self.translator.invoke(normal, unwind);
        }
        Ok(result)
    }

    fn bundle(&mut self, name: &[u8], operands: &[ValueId], callee: &Callee, call: &mut Call) -> Result<()> {
        let Some(kind) = callee.bundle_kind(name, self.position)? else { return Ok(()) };
        let mut values = Vec::with_capacity(operands.len());
        for &operand in operands {
            let address_space =
                if let Some(Scalar::Pointer(space)) = self.body.type_of(operand).scalar() { space } else { 0 };
            let value = self.value(operand)?;
            values.push(self.translator.bundled(value, address_space.into())?);
        }
        call.add_bundle(kind, values, self.position)
    }
}
