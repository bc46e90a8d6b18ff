//! Prints the blocks of a function.

use std::fmt::{self, Formatter};

use clew_engine::Flags;
use clew_translate::operators::{AtomicOperation, BinaryOperator, Ordering};
use clew_translate::{ClauseKind, TailCall};

use super::terms::{attributes, joined, quoted};
use crate::builder::Access;
use crate::builder::recording::{BlockId, Body, CallData, Callee, Operation, Origin, Recording, Statement, ValueId};

struct BodyPrinter<'recording> {
    recording: &'recording Recording,
    body: &'recording Body,
}

pub(super) fn has_statepoints(body: &Body) -> bool {
    let mut statements = body.order.iter().flat_map(|block| &body.blocks[block.index()].statements);
    statements.any(|statement| matches!(&statement.operation, Operation::Call(call) if call.wrapped.is_some()))
}

pub(super) fn body(recording: &Recording, body: &Body, out: &mut Formatter) -> fmt::Result {
    let printer = BodyPrinter { recording, body };
    writeln!(out, " {{")?;
    for block in &body.order {
        writeln!(out, "b{}:", block.index())?;
        for phi in &body.blocks[block.index()].phis {
            let incoming =
                phi.incoming.iter().map(|&(block, value)| format!("[ {}, %b{} ]", printer.value(value), block.index()));
            writeln!(
                out,
                "  {} = phi {} {}",
                printer.value(phi.result),
                printer.type_of(phi.result),
                joined(incoming)
            )?;
        }
        for statement in &body.blocks[block.index()].statements {
            printer.statement(statement, out)?;
        }
    }
    writeln!(out, "}}\n")
}

impl BodyPrinter<'_> {
    fn statement(&self, statement: &Statement, out: &mut Formatter) -> fmt::Result {
        let (operation, location) = (&statement.operation, statement.location.map(|node| node.index()));
        if let (Operation::DebugValue(variable) | Operation::DebugDeclare(variable), Some(location)) =
            (operation, location)
        {
            let value = self.typed(&statement.operands);
            return writeln!(
                out,
                "    {}({value}, !{}, !DIExpression(), !{location})",
                operation.name(),
                variable.index()
            );
        }
        write!(out, "  ")?;
        if statement.result != Body::NOTHING {
            write!(out, "{} = ", self.value(statement.result))?;
        }
        match operation {
            Operation::Call(call) if call.tail_call == TailCall::Always => write!(out, "musttail ")?,
            Operation::Call(call) if call.tail_call == TailCall::IfPossible => write!(out, "tail ")?,
            _ => {}
        }
        write!(out, "{} {}", operation.name(), self.operands(statement))?;
        if let Operation::Branch(_, Some(weights)) = operation {
            write!(out, ", !prof !{}", weights.index())?;
        }
        match location {
            Some(location) => writeln!(out, ", !dbg !{location}"),
            None => writeln!(out),
        }
    }

    /// What follows the name of the operation.
    fn operands(&self, statement: &Statement) -> String {
        let (operands, ty) = (&statement.operands[..], self.type_of(statement.result));
        let all = self.typed(operands);
        let pair = || format!("{}, {}", self.typed(&operands[..1]), self.value(operands[1]));
        match statement.operation {
            Operation::Binary(operator, flags) => format!("{}{}", promises(operator, flags), pair()),
            Operation::Compare(condition) => format!("{} {}", condition.name(), pair()),
            Operation::Cast(_) => format!("{all} to {ty}"),
            Operation::ExtractValue(index) | Operation::InsertValue(index) => format!("{all}, {index}"),
            Operation::Allocate { ty, alignment } => {
                let count = if all.is_empty() { all } else { format!(", {all}") };
                format!("{}{count}{}", self.recording.show(ty), aligned(alignment))
            }
            Operation::ElementAddress(source) => format!("{}, {all}", self.recording.show(source)),
            Operation::Load(access) => plain_access(access, &format!("{ty}, {all}")),
            Operation::Store(access) => plain_access(access, &all),
            Operation::ReadModifyWrite(operation, access) => {
                format!(
                    "{}{} {all} {}{}",
                    volatile(access),
                    atomic_name(operation),
                    ordering_name(access.atomic_ordering()),
                    aligned(access.alignment)
                )
            }
            Operation::CompareExchange(access, on_failure) => {
                let [on_success, on_failure] = [access.atomic_ordering(), on_failure].map(ordering_name);
                format!("{}{all} {on_success} {on_failure}{}", volatile(access), aligned(access.alignment))
            }
            Operation::Fence { ordering, is_single_thread: true } => {
                format!("syncscope(\"singlethread\") {}", ordering_name(ordering))
            }
            Operation::Fence { ordering, .. } => ordering_name(ordering).into(),
            Operation::VariadicArgument => format!("{all}, {ty}"),
            Operation::Call(ref call) => self.call(call, operands),
            Operation::LandingPad { cleans_up, ref clauses } => {
                let clause = |(kind, &operand)| {
                    format!(
                        " {} {}",
                        if matches!(kind, &ClauseKind::Catch) { "catch" } else { "filter" },
                        self.typed(&[operand])
                    )
                };
                format!(
                    "{ty}{}{}",
                    if cleans_up { " cleanup" } else { "" },
                    clauses.iter().zip(operands).map(clause).collect::<String>()
                )
            }
            Operation::Jump(target) => labels(&[target]),
            Operation::Branch(ref targets, _) => format!("{all}, {}", labels(targets)),
            Operation::Switch(ref targets) => {
                let mut cases = operands
                    .iter()
                    .zip(targets)
                    .map(|(&case, &target)| format!("{}, {}", self.typed(&[case]), labels(&[target])));
                format!("{} [ {} ]", cases.next().unwrap_or_default(), cases.collect::<Vec<_>>().join(" "))
            }
            Operation::IndirectJump(ref targets) => format!("{all}, [{}]", labels(targets)),
            Operation::Return if operands.is_empty() => "void".into(),
            _ => all,
        }
    }

    fn call(&self, call: &CallData, operands: &[ValueId]) -> String {
        let (recording, signature, given) = (self.recording, &call.signature, call.split(operands));
        let callee = match &call.callee {
            Callee::Pointer => self.value(operands[0]),
            Callee::Intrinsic(name) => format!("@{}", quoted(&**name)),
            Callee::Assembly { template, constraints, has_effects, is_intel } => {
                let (effects, dialect) =
                    (if *has_effects { "sideeffect " } else { "" }, if *is_intel { "inteldialect " } else { "" });
                format!("asm {effects}{dialect}{}, {}", quoted(&**template), quoted(&**constraints))
            }
        };
        let argument = |(index, &value): (usize, &ValueId)| {
            let passing = match (&call.wrapped, index) {
                (Some(wrapped), 2) => format!(" elementtype({})", recording.show_function_type(wrapped)),
                _ => recording.show_passing(signature, Some(index)),
            };
            format!("{}{passing} {}", self.type_of(value), self.value(value))
        };
        let ty = if signature.0.is_variadic {
            recording.show_function_type(signature)
        } else {
            recording.show(signature.0.result)
        };
        let (lead, arguments) =
            (recording.show_convention_and_result(signature), joined(given.arguments.iter().enumerate().map(argument)));
        let mut text = format!("{lead}{ty} {callee}({arguments}){}", attributes(call.all_attributes()));
        let state = given.deopt.map(|state| format!("\"deopt\"({})", self.typed(state)));
        let live = (!given.live.is_empty()).then(|| format!("\"gc-live\"({})", self.typed(given.live)));
        if state.is_some() || live.is_some() {
            text += &format!(" [ {} ]", joined(state.into_iter().chain(live)));
        }
        if let Some([normal, unwind]) = call.targets {
            text += &format!(" to {} unwind {}", labels(&[normal]), labels(&[unwind]));
        }
        text
    }

    fn type_of(&self, value: ValueId) -> String {
        self.recording.show(self.body.type_of(value))
    }

    fn value(&self, value: ValueId) -> String {
        match &self.body.values[value.index()].origin {
            Origin::Constant(constant) => self.recording.show_constant(constant),
            _ => format!("%v{}", value.index()),
        }
    }

    fn typed(&self, values: &[ValueId]) -> String {
        joined(values.iter().map(|&value| format!("{} {}", self.type_of(value), self.value(value))))
    }
}

fn labels(blocks: &[BlockId]) -> String {
    joined(blocks.iter().map(|block| format!("label %b{}", block.index())))
}

fn promises(operator: BinaryOperator, flags: Flags) -> String {
    let exact = if operator == BinaryOperator::Or { "disjoint " } else { "exact " };
    let words = [(Flags::NO_UNSIGNED_WRAP, "nuw "), (Flags::NO_SIGNED_WRAP, "nsw "), (Flags::EXACT, exact)];
    words.into_iter().filter(|&(flag, _)| flags.contains(flag)).map(|(_, word)| word).collect()
}

/// A load or a store with those operands.
fn plain_access(access: Access, operands: &str) -> String {
    match access.ordering {
        Some(ordering) => {
            format!("atomic {}{operands} {}{}", volatile(access), ordering_name(ordering), aligned(access.alignment))
        }
        None => format!("{}{operands}{}", volatile(access), aligned(access.alignment)),
    }
}

fn volatile(access: Access) -> &'static str {
    if access.is_volatile { "volatile " } else { "" }
}

fn aligned(alignment: Option<u64>) -> String {
    alignment.map_or_else(String::new, |bytes| format!(", align {bytes}"))
}

fn ordering_name(ordering: Ordering) -> &'static str {
    match ordering {
        Ordering::Relaxed => "monotonic",
        Ordering::Acquire => "acquire",
        Ordering::Release => "release",
        Ordering::AcquireRelease => "acq_rel",
        Ordering::SequentiallyConsistent => "seq_cst",
    }
}

fn atomic_name(operation: AtomicOperation) -> &'static str {
    crate::names::ATOMIC_OPERATIONS.iter().find(|&&(_, known)| known == operation).map_or("", |&(name, _)| name)
}
