//! cranelift-jit at `opt_level=speed`, without its verifier, and with its contexts reused.

use cranelift_codegen::Context;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, InstBuilder, MemFlagsData, Value};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Linkage, Module, default_libcall_names};

use crate::Contender;
use crate::program::{Entry, Step, VARIABLES};

pub struct Cranelift {
    module: JITModule,
    context: Context,
    builder_context: FunctionBuilderContext,
}

fn new_module() -> JITModule {
    let flags = [("opt_level", "speed"), ("enable_verifier", "false")];
    JITModule::new(JITBuilder::with_flags(&flags, default_libcall_names()).expect("the host has a JIT"))
}

impl Contender for Cranelift {
    const NAME: &str = "cranelift";

    fn new() -> Self {
        let module = new_module();
        Self { context: module.make_context(), module, builder_context: FunctionBuilderContext::new() }
    }

    fn compile(&mut self, name: &str, steps: &[Step]) -> Entry {
        self.module.clear_context(&mut self.context);
        let signature = &mut self.context.func.signature;
        signature.params.extend([AbiParam::new(I64); 2]);
        signature.returns.push(AbiParam::new(I64));
        let function = self.module.declare_function(name, Linkage::Export, signature).expect("the name is new");
        let mut body = FunctionBuilder::new(&mut self.context.func, &mut self.builder_context);
        let entry = body.create_block();
        body.append_block_params_for_function_params(entry);
        body.switch_to_block(entry);
        let parameters = [0, 1].map(|index| body.block_params(entry)[index]);
        let result =
            if steps.is_empty() { body.ins().iconst(I64, 42) } else { build_loop(&mut body, parameters, steps) };
        body.ins().return_(&[result]);
        body.seal_all_blocks();
        body.finalize(self.module.target_config());
        self.module.define_function(function, &mut self.context).expect("the function is right");
        self.module.finalize_definitions().expect("there is memory");
        // SAFETY: that is its signature.
        unsafe { std::mem::transmute::<*const u8, Entry>(self.module.get_finalized_function(function)) }
    }

    fn free_all(&mut self) {
        // SAFETY: no function is called again.
        unsafe { std::mem::replace(&mut self.module, new_module()).free_memory() };
    }
}

fn build_loop(body: &mut FunctionBuilder, [count, memory]: [Value; 2], steps: &[Step]) -> Value {
    let variables = [(); VARIABLES].map(|()| body.declare_var(I64));
    for (&variable, initial) in variables.iter().zip(1_i64..) {
        let initial = body.ins().iconst(I64, initial);
        body.def_var(variable, initial);
    }
    let rounds = body.declare_var(I64);
    body.def_var(rounds, count);
    let [again, done] = [body.create_block(), body.create_block()];
    body.ins().jump(again, &[]);
    body.switch_to_block(again);
    for &step in steps {
        match step {
            Step::Add([to, left, right]) | Step::Multiply([to, left, right]) | Step::Xor([to, left, right]) => {
                let [left, right] = [left, right].map(|index| body.use_var(variables[index]));
                let result = match step {
                    Step::Add(_) => body.ins().iadd(left, right),
                    Step::Multiply(_) => body.ins().imul(left, right),
                    _ => body.ins().bxor(left, right),
                };
                body.def_var(variables[to], result);
            }
            Step::AddLoaded(to, offset) => {
                let [old, loaded] =
                    [body.use_var(variables[to]), body.ins().load(I64, MemFlagsData::trusted(), memory, offset)];
                let sum = body.ins().iadd(old, loaded);
                body.def_var(variables[to], sum);
            }
            Step::SubtractIfLess([to, left, right]) => {
                let [old, first, second] = [to, left, right].map(|index| body.use_var(variables[index]));
                let is_less = body.ins().icmp(IntCC::SignedLessThan, first, second);
                let [then, after] = [body.create_block(), body.create_block()];
                body.ins().brif(is_less, then, &[], after, &[]);
                body.seal_block(then);
                body.switch_to_block(then);
                let difference = body.ins().isub(old, first);
                body.def_var(variables[to], difference);
                body.ins().jump(after, &[]);
                body.seal_block(after);
                body.switch_to_block(after);
            }
        }
    }
    let [old, one] = [body.use_var(rounds), body.ins().iconst(I64, 1)];
    let left = body.ins().isub(old, one);
    body.def_var(rounds, left);
    body.ins().brif(left, again, &[], done, &[]);
    body.switch_to_block(done);
    let values = variables.map(|variable| body.use_var(variable));
    values[1..].iter().fold(values[0], |all, &value| body.ins().bxor(all, value))
}
