//! The operations that end a block, and landing pads.

use clew_module::metadata::{Key, Kind};
use clew_translate::ClauseKind;

use super::recording::{BlockId, Field, NodeId, Operation};
use super::{Block, FunctionBuilder, Type, Value};

/// Which exceptions enter a landing pad.
#[derive(Clone, Copy, Debug)]
pub enum Clause {
    /// Any, to clean up before [resuming](FunctionBuilder::resume).
    Cleanup,
    /// Those of the type whose description is at this constant address, or any if that is null.
    Catch(Value),
    /// Those of any type that this constant array of descriptions lacks.
    Filter(Value),
}

impl FunctionBuilder<'_> {
    /// Ends the block with a jump.
    #[track_caller]
    pub fn jump(&mut self, target: Block) {
        let target = self.block_id("br", target);
        self.push(Operation::Jump(target), &[], Type::VOID);
    }

    /// Ends the block with a choice by an `I1`.
    #[track_caller]
    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) {
        self.any_branch(condition, [if_true, if_false], None);
    }

    /// Likewise, given how often each way is taken. That decides the layout, and where values are spilled.
    #[track_caller]
    pub fn weighted_branch(
        &mut self,
        condition: Value,
        (if_true, true_weight): (Block, u32),
        (if_false, false_weight): (Block, u32),
    ) {
        let items = [
            Field::Text("branch_weights".into()),
            Field::Integer(true_weight.into()),
            Field::Integer(false_weight.into()),
        ];
        let weights = self.module.node(Kind::Tuple, items.map(|item| (Key::Element, item)));
        self.any_branch(condition, [if_true, if_false], Some(weights));
    }

    /// Ends the block with a choice by an integer.
    #[track_caller]
    pub fn switch(&mut self, value: Value, cases: &[(i128, Block)], default: Block) {
        let (mut operands, mut targets) = (vec![value], vec![self.block_id("switch", default)]);
        for &(case, target) in cases {
            operands.push(self.integer(self.type_of(value), case));
            targets.push(self.block_id("switch", target));
        }
        self.push(Operation::Switch(targets.into()), &operands, Type::VOID);
    }

    /// Ends the block with a jump to a [block's address](super::Constant::block_address), which must be one of those.
    #[track_caller]
    pub fn indirect_jump(&mut self, address: Value, possible: &[Block]) {
        let mut targets: Vec<BlockId> = Vec::with_capacity(possible.len());
        for &target in possible {
            targets.push(self.block_id("indirectbr", target));
        }
        self.push(Operation::IndirectJump(targets.into()), &[address], Type::VOID);
    }

    /// Ends the block by returning a value.
    #[track_caller]
    pub fn return_value(&mut self, value: Value) {
        self.push(Operation::Return, &[value], Type::VOID);
        self.expect("ret", value, self.signature.0.result);
    }

    /// Ends the block by returning from a function that has no result.
    #[track_caller]
    pub fn return_nothing(&mut self) {
        self.push(Operation::Return, &[], Type::VOID);
        self.check("ret", self.module.recording.require(Type::VOID, self.signature.0.result));
    }

    /// Ends a block whose end is never reached.
    #[track_caller]
    pub fn unreachable(&mut self) {
        self.push(Operation::Unreachable, &[], Type::VOID);
    }

    /// Starts a block that calls [unwind to](super::Call::unwind_to). Gives a struct of the exception's address and an
    /// `I32` that says which clause it met. The function needs a [personality](super::GlobalEditor::personality).
    #[track_caller]
    pub fn landing_pad(&mut self, clauses: &[Clause]) -> Value {
        let (mut cleans_up, mut kinds, mut operands) = (false, Vec::new(), Vec::new());
        for &clause in clauses {
            match clause {
                Clause::Cleanup => cleans_up = true,
                Clause::Catch(operand) | Clause::Filter(operand) => {
                    kinds.push(if matches!(clause, Clause::Catch(_)) { ClauseKind::Catch } else { ClauseKind::Filter });
                    operands.push(operand);
                }
            }
        }
        let ty = self.module.struct_type(&[Type::POINTER, Type::I32]);
        self.push(Operation::LandingPad { cleans_up, clauses: kinds.into() }, &operands, ty)
    }

    /// Ends the block by letting the exception that a landing pad gave go on its way.
    #[track_caller]
    pub fn resume(&mut self, exception: Value) {
        self.push(Operation::Resume, &[exception], Type::VOID);
    }

    #[track_caller]
    fn any_branch(&mut self, condition: Value, [if_true, if_false]: [Block; 2], weights: Option<NodeId>) {
        let targets = [self.block_id("br", if_true), self.block_id("br", if_false)];
        self.push(Operation::Branch(targets, weights), &[condition], Type::VOID);
    }
}
