//! Recognising the calls of outlined bodies.

use clew_engine::{CallSiteInfo, Instruction, Operand, Symbol};

/// The outlined body that a call goes to.
pub fn called_body(call: &Instruction) -> Option<u32> {
    call.inputs().iter().find_map(|operand| match *operand {
        Operand::Symbol { symbol: Symbol::Fragment(body @ 1..), .. } => Some(body),
        _ => None,
    })
}

/// Whether the outliner added this call, rather than sent one of the source's calls through a body.
pub fn is_added_call(info: &CallSiteInfo) -> bool {
    matches!(info.callee, Some(Symbol::Fragment(1..)))
}
