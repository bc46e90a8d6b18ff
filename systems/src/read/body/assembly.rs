//! Inline assembly without instructions, which libraries use to hide a value from the optimiser or to order accesses.

use clew_engine::generic::{G_BITCAST, G_FENCE, IMPLICIT_DEF, Ordering};
use clew_engine::{Fault, Operand, Signature, Type};

use super::bundles::Bundling;
use super::calls::Call;
use super::{Loader, Typed};
use crate::read::cursor::decimal;
use crate::read::{Result, unsupported};

/// One entry of a constraint string that stands for an operand.
struct Constraint<'text> {
    text: &'text [u8],
    /// Whether it is among the call's results rather than its arguments.
    is_result: bool,
}

impl Loader<'_, '_> {
    /// Reads the rest of a call, from `asm`.
    pub(super) fn inline_assembly(&mut self, mut call: Call) -> Result<Typed> {
        self.input.expect_word("asm")?;
        let has_effects = self.input.eat_word("sideeffect");
        for hint in ["alignstack", "inteldialect", "unwind"] {
            self.input.eat_word(hint);
        }
        if !self.input.string()?.split(|&byte| byte == b'\n').all(is_blank_or_comment) {
            return Err(unsupported(call.position, "inline assembly with instructions"));
        }
        self.input.expect(b',')?;
        let text = self.input.string()?;
        self.call_arguments(&mut call)?;
        self.call_suffix(&mut call, Bundling::Intrinsic)?;
        let mut signature = Signature::default();
        self.describe(&mut signature, call.result, &call.parameters, call.position)?;

        let entries = text.split(|&byte| byte == b',');
        let operands = entries.clone().filter(|entry| entry.first().is_some_and(|&first| first != b'~'));
        let constraints: Vec<_> = operands
            .map(|text| Constraint { text, is_result: text.starts_with(b"=") && !text.contains(&b'*') })
            .collect();
        let (outputs, inputs): (Vec<_>, Vec<_>) = constraints.iter().enumerate().partition(|it| it.1.is_result);
        if outputs.len() != signature.results.len() || inputs.len() != signature.parameters.len() {
            return Err(Fault::input(
                call.position,
                "the constraints don't match the operands of this inline assembly",
            ));
        }
        if has_effects || text.contains(&b'*') || entries.clone().any(|entry| entry == b"~{memory}") {
            self.effect(G_FENCE, Type::NONE, &[Ordering::Relaxed.operand()]);
        }
        let mut leaves = super::Leaves::new();
        for ((position, output), result) in outputs.into_iter().zip(&signature.results) {
            let tied = inputs.iter().position(|input| decimal(input.1.text) == Some(position as u64));
            let source: Option<(Type, Operand)> = tied.map(|at| (signature.parameters[at].ty, call.arguments[at]));
            leaves.push(match source {
                Some((ty, operand)) if ty.bits() == result.ty.bits() => {
                    self.convert(G_BITCAST, ty, result.ty, &[operand])
                }
                Some(_) => return Err(unsupported(call.position, "tying operands of different sizes")),
                None if output.text.contains(&b'{') => {
                    return Err(unsupported(call.position, "reading a register through inline assembly"));
                }
                None => self.compute(IMPLICIT_DEF, result.ty, &[]),
            });
        }
        Ok(Typed { ty: call.result.0, leaves })
    }
}

fn is_blank_or_comment(line: &[u8]) -> bool {
    let line = line.trim_ascii();
    let enclosed = line.strip_prefix(b"/*").and_then(|rest| rest.strip_suffix(b"*/"));
    line.is_empty() || line.starts_with(b"#") || enclosed.is_some_and(|inside| !inside.contains(&b'*'))
}
