//! [`Term`]s as people read them.

use std::borrow::Cow;

use clew_engine::{Condition, Operator, Register, Symbol};
use clew_machine::TargetModule;
use clew_machine::compiled::Term;
use clew_machine::spelling::symbol_text;

/// Knows what one function's registers and symbols are called.
pub struct TermNames<'names> {
    pub module: &'names TargetModule,
    pub externals: &'names [Cow<'static, str>],
}

/// Text, and how loosely it binds.
struct Phrase(String, Binding);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Binding {
    Atom,
    Product,
    Sum,
    /// Always gets parentheses inside anything else.
    Other,
}

impl TermNames<'_> {
    /// A value or a location. One in pieces reads `{32: eax, 32: ?}`, lowest bits first, with `?` for a lost piece.
    pub fn text(&self, terms: &[Term]) -> String {
        let mut stack = Vec::new();
        let mut pieces = Vec::new();
        for &term in terms {
            match term {
                Term::IsValue => {}
                Term::Piece(bits) => pieces.push(format!("{bits}: {}", pop(&mut stack).0)),
                _ => {
                    let phrase = self.phrase(term, &mut stack);
                    stack.push(phrase);
                }
            }
        }
        if pieces.is_empty() { pop(&mut stack).0 } else { format!("{{{}}}", pieces.join(", ")) }
    }

    pub fn register(&self, register: Register) -> String {
        let registers = &self.module.target.description().registers;
        let holders = registers.names.iter().filter(|(_, named)| {
            (named.unit, named.offset) == (register.unit, register.offset) && named.bytes >= register.bytes
        });
        holders.min_by_key(|(_, named)| named.bytes).map_or("?", |(name, _)| name).to_owned()
    }

    pub fn symbol(&self, symbol: Symbol) -> String {
        match symbol {
            Symbol::Global(id) => self.module.global(id).display_name().into_owned(),
            Symbol::External(index) => self.externals[index as usize].to_string(),
            local => symbol_text(local, self.module, self.externals),
        }
    }

    fn phrase(&self, term: Term, stack: &mut Vec<Phrase>) -> Phrase {
        let pointer_bytes = self.module.target.description().pointer.bytes();
        let text = match term {
            Term::Frame(offset) => return displaced("cfa".to_owned(), offset),
            Term::Address(symbol, offset) => return displaced(format!("&{}", self.symbol(symbol)), offset.into()),
            Term::Apply(operator) => {
                let right = pop(stack);
                return apply(operator, pop(stack), right);
            }
            Term::IsValue | Term::Piece(_) => return pop(stack),
            Term::Register(register) | Term::InRegister(register) => self.register(register),
            Term::EntryValue(register) => format!("entry({})", self.register(register)),
            Term::Constant(value) => value.to_string(),
            Term::Load(bytes) if u32::from(bytes) != pointer_bytes => {
                format!("u{}[{}]", u32::from(bytes) * 8, pop(stack).0)
            }
            Term::Load(_) | Term::InMemory => format!("[{}]", pop(stack).0),
            Term::ZeroExtend(bits) => format!("zext{bits}({})", pop(stack).0),
            Term::SignExtend(bits) => format!("sext{bits}({})", pop(stack).0),
        };
        Phrase(text, Binding::Atom)
    }
}

fn pop(stack: &mut Vec<Phrase>) -> Phrase {
    stack.pop().unwrap_or_else(|| Phrase("?".to_owned(), Binding::Atom))
}

fn displaced(base: String, offset: i64) -> Phrase {
    let base = Phrase(base, Binding::Atom);
    if offset == 0 { base } else { apply(Operator::Add, base, Phrase(offset.to_string(), Binding::Atom)) }
}

fn apply(operator: Operator, left: Phrase, right: Phrase) -> Phrase {
    if let (Operator::Add, Binding::Atom, Some(magnitude)) = (operator, right.1, right.0.strip_prefix('-')) {
        return apply(Operator::Subtract, left, Phrase(magnitude.to_owned(), Binding::Atom));
    }
    let (sign, binding) = match operator {
        Operator::Add => ("+", Binding::Sum),
        Operator::Subtract => ("-", Binding::Sum),
        Operator::Multiply => ("*", Binding::Product),
        Operator::SignedDivide => ("/", Binding::Product),
        Operator::UnsignedRemainder => ("%", Binding::Product),
        Operator::And => ("&", Binding::Other),
        Operator::Or => ("|", Binding::Other),
        Operator::Xor => ("^", Binding::Other),
        Operator::ShiftLeft => ("<<", Binding::Other),
        Operator::ShiftRight => (">>>", Binding::Other),
        Operator::ShiftRightSigned => (">>", Binding::Other),
        Operator::Compare(Condition::Equal) => ("==", Binding::Other),
        Operator::Compare(Condition::NotEqual) => ("!=", Binding::Other),
        Operator::Compare(Condition::SignedLess) => ("<", Binding::Other),
        Operator::Compare(Condition::SignedLessOrEqual) => ("<=", Binding::Other),
        Operator::Compare(Condition::SignedGreater) => (">", Binding::Other),
        Operator::Compare(Condition::SignedGreaterOrEqual) => (">=", Binding::Other),
        Operator::Compare(condition) => (condition.name(), Binding::Other),
    };
    let (left_is_bare, right_is_bare) = match binding {
        Binding::Other => (left.1 == Binding::Atom, right.1 == Binding::Atom),
        _ => (left.1 <= binding, right.1 < binding),
    };
    let enclose = |phrase: Phrase, is_bare| if is_bare { phrase.0 } else { format!("({})", phrase.0) };
    Phrase(format!("{} {sign} {}", enclose(left, left_is_bare), enclose(right, right_is_bare)), binding)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parentheses_appear_only_where_they_change_the_meaning() {
        let atom = |text: &str| Phrase(text.to_owned(), Binding::Atom);
        let sum = || apply(Operator::Add, atom("rbx"), atom("-4"));
        assert_eq!(sum().0, "rbx - 4");
        assert_eq!(
            apply(Operator::Add, sum(), apply(Operator::Multiply, atom("r12"), atom("8"))).0,
            "rbx - 4 + r12 * 8"
        );
        assert_eq!(apply(Operator::Subtract, atom("r12"), sum()).0, "r12 - (rbx - 4)");
        assert_eq!(apply(Operator::Multiply, sum(), atom("2")).0, "(rbx - 4) * 2");
        assert_eq!(apply(Operator::ShiftLeft, sum(), atom("2")).0, "(rbx - 4) << 2");
        assert_eq!(apply(Operator::Add, atom("rbx"), displaced("-1".to_owned(), 3)).0, "rbx + (-1 + 3)");
    }
}
