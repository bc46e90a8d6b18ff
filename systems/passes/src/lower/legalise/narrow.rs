//! Integers narrower than the target computes at. Only the inputs whose upper bits matter are extended.

use clew_engine::generic::*;
use clew_engine::{Flags, Type};

use super::{Legaliser, Lower, Operation, Term, Terms};

/// What the bits that an input gains must be.
#[derive(Clone, Copy)]
enum Fill {
    Any,
    Zeros,
    Sign,
}

impl<'emit> Legaliser<'emit, '_> {
    /// Runs an operation at a wider type, if there is one to try.
    pub(super) fn promote(&'emit self, operation: Operation<'emit, '_>) -> Option<Term<'emit>> {
        use Fill::*;
        let Operation { opcode, ty, result, inputs, .. } = operation;
        let word_would_do = || self.can_select(opcode, self.word, self.word).then_some(self.word);
        let wide = Some(self.rounded(ty)).filter(|&wide| wide != ty).or_else(word_would_do)?;
        let source = *inputs.first()?;
        let gained = i64::from(wide.bits() - ty.bits());
        let fills: &[Fill] = match opcode {
            G_CONSTANT | G_ADD | G_SUB | G_MUL | G_AND | G_OR | G_XOR => &[Any, Any],
            G_SHL => &[Any, Zeros],
            G_ASHR => &[Sign, Zeros],
            G_LSHR | G_UDIV | G_UREM | G_UMIN | G_UMAX | G_CTPOP => &[Zeros, Zeros],
            G_SDIV | G_SREM | G_SMIN | G_SMAX | G_ABS => &[Sign, Sign],
            G_ICMP if operation.condition().is_signed() => &[Any, Sign, Sign],
            G_ICMP => &[Any, Zeros, Zeros],
            G_CTLZ => return Some((source.zext(wide).unary(opcode) - gained).viewed(ty)),
            G_CTTZ => {
                let stopped = [source.viewed(wide) | 1 << ty.bits()];
                let count = Operation { flags: Flags::EXACT, ..Operation::new(opcode, wide, wide, &stopped) };
                return Some(self.lower(count).viewed(ty));
            }
            G_BSWAP | G_BITREVERSE => return Some((source.viewed(wide).unary(opcode) >> gained).viewed(ty)),
            _ => return None,
        };
        let widen = |(&input, &fill): (&Term<'emit>, &Fill)| match fill {
            _ if input.ty == Type::NONE => input,
            Any => input.viewed(wide),
            Zeros => input.zext(wide),
            Sign => input.sext(wide),
        };
        let inputs: Terms = inputs.iter().zip(fills).map(widen).collect();
        // What the flags say of the narrow operation needn't hold of undefined upper bits.
        let keeps_flags = matches!(opcode, G_LSHR | G_ASHR | G_UDIV | G_SDIV);
        let flags = if keeps_flags { operation.flags } else { Flags::empty() };
        let defined = if opcode == G_ICMP || self.rounded(result) == wide { result } else { wide };
        Some(self.lower(Operation { opcode, ty: wide, result: defined, flags, inputs: &inputs }).viewed(result))
    }

    /// Truncates, or extends from a width that targets have no instruction for.
    pub(super) fn resize_narrow(&'emit self, operation: Operation<'emit, '_>) -> Term<'emit> {
        let Operation { opcode, ty, result, inputs, .. } = operation;
        let wide = inputs[0].viewed(self.rounded(result));
        let gained = wide.width() - i64::from(ty.bits());
        let last_step =
            |opcode, left, right| self.lower(Operation::new(opcode, wide.ty, result, &[left, right])).viewed(result);
        let masked = || wide.number((u64::MAX >> (64 - ty.bits())) as i64);
        match opcode {
            G_TRUNC => inputs[0].viewed(result),
            G_ZEXT => last_step(G_AND, wide, masked()),
            _ if ty == Type::I1 => last_step(G_SUB, wide.number(0), wide & 1),
            _ => last_step(G_ASHR, wide << gained, wide.number(gained)),
        }
    }
}
