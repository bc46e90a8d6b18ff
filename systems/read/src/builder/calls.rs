//! Calls, with their deopt state, and guards.

use clew_translate::TailCall;
use smallvec::SmallVec;

use super::constants::Contents;
use super::recording::{Attribute, CallData, Callee, Operation, Origin};
use super::{Block, Constant, FunctionBuilder, Global, Signature, Type, Value};

/// A call that needs more than [`FunctionBuilder::call`] says. [`FunctionBuilder::call_with`] adds it.
#[derive(Clone)]
#[must_use]
pub struct Call<'values> {
    target: Target<'values>,
    arguments: &'values [Value],
    state: Option<&'values [Value]>,
    id: Option<u64>,
    patch_bytes: u16,
    /// Each with its value, unless it is a keyword.
    attributes: Vec<(&'values str, Option<&'values str>)>,
    tail_call: TailCall,
    is_leaf: bool,
    is_pure: bool,
    is_intel: bool,
    landing_pad: Option<Block>,
}

#[derive(Clone)]
enum Target<'text> {
    Function(Global),
    Pointer(Value, Signature),
    Intrinsic(&'text str, Signature),
    Assembly { template: &'text str, constraints: &'text str, signature: Signature },
}

impl<'values> Call<'values> {
    /// Of a function of this module.
    pub fn new(function: Global, arguments: &'values [Value]) -> Self {
        Self::of(Target::Function(function), arguments)
    }

    /// Of the function at an address.
    pub fn indirect(address: Value, signature: &Signature, arguments: &'values [Value]) -> Self {
        Self::of(Target::Pointer(address, signature.clone()), arguments)
    }

    /// Of one of LLVM's intrinsics, such as `llvm.experimental.patchpoint`. Its name needs no suffix for its types.
    pub fn intrinsic(name: &'values str, signature: &Signature, arguments: &'values [Value]) -> Self {
        Self::of(Target::Intrinsic(name, signature.clone()), arguments)
    }

    /// Of inline assembly, with LLVM's template and constraints.
    pub fn assembly(
        template: &'values str,
        constraints: &'values str,
        signature: &Signature,
        arguments: &'values [Value],
    ) -> Self {
        Self::of(Target::Assembly { template, constraints, signature: signature.clone() }, arguments)
    }

    /// Gives it a stack map record with that id, which says where each of the values is while the callee runs.
    pub fn deopt(self, id: u64, state: &'values [Value]) -> Self {
        Self { id: Some(id), state: Some(state), ..self }
    }

    /// Puts that many bytes of no-ops in place of a call that has [deopt state](Self::deopt), for a JIT to patch.
    pub fn patch_bytes(self, bytes: u16) -> Self {
        Self { patch_bytes: bytes, ..self }
    }

    /// Adds one of LLVM's function attributes, such as `cold` or `noreturn`.
    pub fn attribute(mut self, keyword: &'values str) -> Self {
        self.attributes.push((keyword, None));
        self
    }

    /// Adds a string attribute.
    pub fn string_attribute(mut self, name: &'values str, value: &'values str) -> Self {
        self.attributes.push((name, Some(value)));
        self
    }

    /// Lets it become a jump if a return follows. This promises that the callee uses no stack slot of the caller's.
    pub fn tail(self) -> Self {
        Self { tail_call: TailCall::IfPossible, ..self }
    }

    /// Likewise, but it is an error if it can't become one.
    pub fn must_tail(self) -> Self {
        Self { tail_call: TailCall::Always, ..self }
    }

    /// Promises that no collector runs during it, so that [managed](Type::MANAGED) pointers can stay in registers.
    pub fn leaf(self) -> Self {
        Self { is_leaf: true, ..self }
    }

    /// Says that inline assembly does nothing but compute its results, so that it may go if they are unused.
    pub fn pure(self) -> Self {
        Self { is_pure: true, ..self }
    }

    /// Says that inline assembly is in Intel's syntax.
    pub fn intel_syntax(self) -> Self {
        Self { is_intel: true, ..self }
    }

    /// Sends an exception to a [landing pad](FunctionBuilder::landing_pad). What follows the call goes in a new block.
    pub fn unwind_to(self, landing_pad: Block) -> Self {
        Self { landing_pad: Some(landing_pad), ..self }
    }

    fn of(target: Target<'values>, arguments: &'values [Value]) -> Self {
        let (state, id, patch_bytes, attributes, is_leaf, is_pure, is_intel, landing_pad) = Default::default();
        Self {
            target,
            arguments,
            state,
            id,
            patch_bytes,
            attributes,
            tail_call: TailCall::Never,
            is_leaf,
            is_pure,
            is_intel,
            landing_pad,
        }
    }
}

impl FunctionBuilder<'_> {
    /// Calls a function of this module. If it returns nothing, the result can't be used.
    #[track_caller]
    pub fn call(&mut self, function: Global, arguments: &[Value]) -> Value {
        self.call_with(Call::new(function, arguments))
    }

    /// Calls one of LLVM's intrinsics, such as `llvm.ctpop` or `llvm.memcpy`. Its name needs no suffix for its types.
    #[track_caller]
    pub fn intrinsic(&mut self, name: &str, result: Type, arguments: &[Value]) -> Value {
        let parameters: SmallVec<[Type; 4]> = arguments.iter().map(|&argument| self.type_of(argument)).collect();
        self.call_with(Call::intrinsic(name, &Signature::new(result, &parameters), arguments))
    }

    /// Goes on if `condition` is true, at the cost of one branch. Otherwise it calls `__llvm_deoptimize` with `state`
    /// as the [deopt state](Call::deopt) of that id, and the function returns what that does.
    #[track_caller]
    pub fn guard(&mut self, condition: Value, id: u64, state: &[Value]) {
        let signature = Signature::new(Type::VOID, &[Type::I1]).variadic();
        self.call_with(Call::intrinsic("llvm.experimental.guard", &signature, &[condition]).deopt(id, state));
    }

    /// A [guard](Self::guard) that passes until a JIT is told to invalidate that id.
    #[track_caller]
    pub fn invalidation_point(&mut self, id: u64, state: &[Value]) {
        let call = Call::intrinsic("llvm.experimental.widenable.condition", &Signature::new(Type::I1, &[]), &[]);
        let is_valid = self.call_with(Call { id: Some(id), ..call });
        self.guard(is_valid, id, state);
    }

    /// Adds any kind of call.
    #[track_caller]
    pub fn call_with(&mut self, call: Call) -> Value {
        let (callee, pointer, signature) = self.callee(&call);
        let (result, mut data) = (signature.0.result, CallData::new(callee, signature, call.arguments.len()));
        self.check("call", self.check_call(&call, &data));
        for &(name, value) in &call.attributes {
            let attribute = value.map_or_else(
                || Attribute::keyword(name),
                |value| Ok(Attribute { name: name.into(), value: Some(value.into()) }),
            );
            data.attributes.extend(self.check("call", attribute));
        }
        let next_block = call.landing_pad.map(|_| self.new_block());
        if let Some((normal, unwind)) = next_block.zip(call.landing_pad) {
            data.targets = Some([self.block_id("invoke", normal), self.block_id("invoke", unwind)]);
        }
        let Call { id, patch_bytes, tail_call, is_leaf, .. } = call;
        let data =
            CallData { deopt_count: call.state.map(<[Value]>::len), id, patch_bytes, tail_call, is_leaf, ..data };
        let given = call.arguments.iter().chain(call.state.unwrap_or_default()).copied();
        let operands: SmallVec<[Value; 8]> = pointer.into_iter().chain(given).collect();
        let result = self.push(Operation::Call(Box::new(data)), &operands, result);
        if let Some(block) = next_block {
            self.switch_to(block);
        }
        result
    }

    #[track_caller]
    fn callee(&mut self, call: &Call) -> (Callee, Option<Value>, Signature) {
        match call.target.clone() {
            Target::Function(function) => {
                let signature = self.check("call", self.module.signature_of(function).cloned());
                // Unlike `Self::address`, this doesn't count as taking the address.
                let address = self
                    .body_mut()
                    .new_value(Type::POINTER, Origin::Constant(Constant(Contents::Address(function, 0))));
                (
                    Callee::Pointer,
                    Some(self.value(address)),
                    signature.unwrap_or_else(|| Signature::new(Type::VOID, &[])),
                )
            }
            Target::Pointer(address, signature) => (Callee::Pointer, Some(address), signature),
            Target::Intrinsic(name, signature) => (Callee::Intrinsic(name.into()), None, signature),
            Target::Assembly { template, constraints, signature } => {
                let (has_effects, is_intel) = (!call.is_pure, call.is_intel);
                (
                    Callee::Assembly {
                        template: template.into(),
                        constraints: constraints.into(),
                        has_effects,
                        is_intel,
                    },
                    None,
                    signature,
                )
            }
        }
    }

    fn check_call(&self, call: &Call, data: &CallData) -> Result<(), String> {
        let (given, signature) = (call.arguments.len(), &data.signature.0);
        let wanted = signature.parameters.len();
        self.module.require_signature(&data.signature)?;
        if given < wanted || given > wanted && !signature.is_variadic {
            return Err(format!("this call has {given} arguments, but its signature has {wanted}"));
        }
        for (&argument, &ty) in call.arguments.iter().zip(&signature.parameters) {
            self.module.recording.require(self.type_of(argument), ty)?;
        }
        match &data.callee {
            Callee::Intrinsic(name) if !name.starts_with("llvm.") || name.starts_with("llvm.dbg.") => {
                Err(format!("`{name}` is no intrinsic that can be called"))
            }
            Callee::Pointer | Callee::Intrinsic(_) if call.is_pure || call.is_intel => {
                Err("only inline assembly is pure, or has a syntax".into())
            }
            _ if call.patch_bytes != 0 && call.state.is_none() => {
                Err("a patch area needs deopt state, for its id".into())
            }
            _ if call.landing_pad.is_some() && call.tail_call != TailCall::Never => {
                Err("a call that unwinds to a block is no tail call".into())
            }
            _ => Ok(()),
        }
    }
}
