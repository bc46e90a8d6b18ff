//! Constraint strings, and the choice of a register, a constant or memory for each operand.

use clew_engine::{Assembly, AssemblyOperand, Binding, Type, Unit, UnitSet};

use super::template::words;
use crate::{Letter, Subtarget, Syntax};

/// GCC's limit is 30, but Rust states each register that a convention destroys as an output.
const MAX_OPERANDS: usize = 100;
const MAX_ALTERNATIVES: usize = 16;

/// A constraint string of LLVM IR.
pub struct Constraints<'text> {
    /// By the template's numbers.
    pub operands: Vec<Constraint<'text>>,
    /// The names in `~{...}`.
    clobbers: Vec<&'text str>,
}

#[derive(Clone, Copy)]
pub struct Constraint<'text>(&'text str);

/// What a call has for a constraint: its argument, or else its result.
#[derive(Clone, Copy)]
pub struct Given {
    pub ty: Type,
    pub constant: Option<i64>,
}

/// One code of a constraint.
#[derive(Clone, Copy)]
enum Code<'text> {
    Letter(u8),
    /// In braces.
    Named(&'text str),
}

impl<'text> Constraints<'text> {
    pub fn parse(text: &'text str) -> Self {
        let (clobbers, operands): (Vec<_>, Vec<_>) =
            text.split(',').filter(|entry| !entry.is_empty()).partition(|entry| entry.starts_with('~'));
        Self {
            operands: operands.into_iter().map(Constraint).collect(),
            clobbers: clobbers.into_iter().map(|entry| entry.trim_matches(['~', '{', '}'])).collect(),
        }
    }

    /// Whether the statement must keep its place among accesses.
    pub fn touches_memory(&self) -> bool {
        self.clobbers.contains(&"memory") || self.operands.iter().any(|operand| operand.is_indirect())
    }

    /// The first constraint that asks for the contents of a register or of the flags.
    pub fn reading_a_register(&self) -> Option<Constraint<'text>> {
        let mut numbered = self.operands.iter().copied().enumerate();
        numbered
            .find(|&(number, it)| it.is_result() && it.0.contains('{') && self.tied_to(number).is_none())
            .map(|it| it.1)
    }

    /// Whether the registers matter even if there are no instructions.
    pub fn names_registers(&self, syntax: &Syntax) -> bool {
        let is_fixed = |code| match code {
            Code::Letter(letter) => matches!((syntax.letter)(letter), Some(Letter::Among([_]))),
            Code::Named(_) => true,
        };
        self.operands.iter().any(|operand| operand.codes(0).any(is_fixed)) || !self.clobbered(syntax).is_empty()
    }

    /// The number of the input that is tied to an output.
    pub fn tied_to(&self, output: usize) -> Option<usize> {
        self.operands.iter().position(|operand| operand.tie(0) == Some(output))
    }

    /// Settles every operand by the first alternative that suits all. The error names what is not supported.
    pub fn settle(
        &self,
        mut assembly: Assembly,
        given: &[Given],
        subtarget: &Subtarget,
        syntax: &Syntax,
    ) -> Result<Assembly, String> {
        let alternatives = self.operands.iter().map(|operand| operand.0.split('|').count()).max().unwrap_or(1);
        if self.operands.len() > MAX_OPERANDS || alternatives > MAX_ALTERNATIVES {
            return Err(format!(
                "inline assembly with over {MAX_OPERANDS} operands or {MAX_ALTERNATIVES} alternatives"
            ));
        }
        let registers = &subtarget.machine.registers;
        let named = words(&assembly.template).filter_map(|word| (syntax.register)(&word));
        let named = named.fold(UnitSet::EMPTY, |units, register| units | UnitSet::single(register.unit));
        assembly.clobbers = self.clobbered(syntax);
        assembly.borrowed = named & !assembly.clobbers & !UnitSet::single(registers.frame_pointer.unit);
        if words(&assembly.template).any(|word| syntax.stack_mnemonics.contains(&word.as_str())) {
            assembly.borrowed.insert(registers.stack_pointer.unit);
        }
        let attempt =
            |alternative| Chooser { constraints: self, given, subtarget, syntax, alternative }.choose(assembly.clone());
        attempt(0).or_else(|first| (1..alternatives).find_map(|alternative| attempt(alternative).ok()).ok_or(first))
    }

    /// A name that the target doesn't know is that of the flags, or of a register that Clew keeps nothing in.
    fn clobbered(&self, syntax: &Syntax) -> UnitSet {
        let registers = self.clobbers.iter().filter_map(|name| (syntax.register)(&name.to_ascii_lowercase()));
        registers.fold(UnitSet::EMPTY, |units, register| units | UnitSet::single(register.unit))
    }
}

impl<'text> Constraint<'text> {
    /// Whether it is among the call's results rather than its arguments.
    pub fn is_result(self) -> bool {
        self.is_output() && !self.is_indirect()
    }

    pub fn is_output(self) -> bool {
        self.0.starts_with('=')
    }

    /// Whether the call passes its address.
    pub fn is_indirect(self) -> bool {
        self.0.contains('*')
    }

    fn alternative(self, index: usize) -> &'text str {
        self.0.split('|').take(index + 1).last().unwrap_or_default().trim_start_matches(['=', '&', '*', '%'])
    }

    fn tie(self, alternative: usize) -> Option<usize> {
        self.alternative(alternative).parse().ok().filter(|_| !self.is_output())
    }

    /// The codes up to the first that has several letters, of which Clew knows none.
    fn codes(self, alternative: usize) -> impl Iterator<Item = Code<'text>> {
        let mut rest = self.alternative(alternative);
        std::iter::from_fn(move || {
            let (code, after) = match rest.strip_prefix('{') {
                Some(inside) => inside.split_once('}').map(|(name, after)| (Code::Named(name), after))?,
                None => (Code::Letter(rest.bytes().next().filter(|it| !b"^@".contains(it))?), rest.get(1..)?),
            };
            rest = after;
            Some(code)
        })
    }
}

impl std::fmt::Display for Constraint<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "the constraint `{}`", self.0)
    }
}

struct Chooser<'it> {
    constraints: &'it Constraints<'it>,
    given: &'it [Given],
    subtarget: &'it Subtarget,
    syntax: &'it Syntax,
    alternative: usize,
}

impl Chooser<'_> {
    fn choose(&self, mut assembly: Assembly) -> Result<Assembly, String> {
        let (mut inputs, mut outputs) = (UnitSet::EMPTY, UnitSet::EMPTY);
        let mut avoided = assembly.clobbers | assembly.borrowed | self.fixed_units();
        for (number, &constraint) in self.constraints.operands.iter().enumerate() {
            let operand = self.operand(number, &mut assembly, avoided);
            let operand =
                operand.ok_or_else(|| format!("{constraint} on this operand of type `{}`", self.given[number].ty))?;
            if let Some(unit) = operand.unit {
                let taken = if operand.binding.is_output() { &mut outputs } else { &mut inputs };
                if taken.contains(unit) {
                    return Err(format!("{constraint} on a second operand"));
                }
                taken.insert(unit);
                avoided.insert(unit);
            }
            assembly.operands.push(operand);
        }
        (assembly.clobbers, assembly.borrowed) = (assembly.clobbers & !outputs, assembly.borrowed & !outputs);
        Ok(assembly)
    }

    /// The registers that leave their operands no choice.
    fn fixed_units(&self) -> UnitSet {
        let codes = self.constraints.operands.iter().flat_map(|operand| operand.codes(self.alternative));
        codes.fold(UnitSet::EMPTY, |units, code| match (code, self.letter(code)) {
            (_, Some(Letter::Among(only @ [_]))) => units | UnitSet::of(only),
            (Code::Named(name), _) if let Some(unit) = self.unit_named(name) => units | UnitSet::single(unit),
            _ => units,
        })
    }

    fn operand(&self, number: usize, assembly: &mut Assembly, avoided: UnitSet) -> Option<AssemblyOperand> {
        let (constraint, Given { ty, constant }) = (self.constraints.operands[number], self.given[number]);
        let letters = || constraint.codes(self.alternative).filter_map(|code| self.letter(code));
        let allows =
            |letter| constraint.codes(self.alternative).any(|code| matches!(code, Code::Letter(it) if it == letter));
        let allows_anything = allows(b'g') || allows(b'X');
        let in_memory = (allows_anything || letters().any(|letter| matches!(letter, Letter::Memory)))
            .then(|| AssemblyOperand { binding: Binding::Memory, ty: self.subtarget.pointer(), unit: None })
            .filter(|_| !constraint.is_result());
        if let Some(output) = constraint.tie(self.alternative) {
            return self.tied(output, ty, assembly).filter(|_| !constraint.is_indirect());
        }
        if constraint.is_indirect() {
            // An output that has a tied input goes through a register, and is stored afterwards.
            let mut operands = self.constraints.operands.iter();
            let Some(input) = operands.position(|it| it.tie(self.alternative) == Some(number)) else {
                return in_memory;
            };
            return self.in_register(constraint, self.given[input].ty, avoided).filter(|_| constraint.is_output());
        }
        if let Some(Code::Named(name)) = constraint.codes(self.alternative).next()
            && let Some(condition) = name.strip_prefix("@cc").filter(|_| constraint.is_output())
        {
            assembly.template += &format!("\n{}", (self.syntax.read_flag)(condition, number));
            return Some(AssemblyOperand { binding: Binding::Output, ty: Type::I8, unit: None });
        }
        let in_register = self.in_register(constraint, ty, avoided);
        // Few instructions hold a wide constant, so a register is the safer choice for one.
        let is_constant =
            constant.filter(|&it| in_register.is_none() || i32::try_from(it).is_ok()).is_some_and(|value| {
                allows_anything || letters().any(|letter| matches!(letter, Letter::Constant(accepts) if accepts(value)))
            });
        is_constant
            .then_some(AssemblyOperand { binding: Binding::Constant, ty, unit: None })
            .or(in_register)
            .or(in_memory)
    }

    fn tied(&self, output: usize, ty: Type, assembly: &Assembly) -> Option<AssemblyOperand> {
        let to = assembly.operands.get(output).filter(|it| it.binding.is_output())?;
        let result = assembly.operands[..output].iter().filter(|it| it.binding.is_output()).count();
        let binding = Binding::Tied(result as u8);
        let ty = self.held(ty, !to.ty.is_integer())?;
        assembly.operands.iter().all(|it| it.binding != binding).then_some(AssemblyOperand {
            binding,
            ty,
            unit: to.unit,
        })
    }

    fn in_register(&self, constraint: Constraint, ty: Type, avoided: UnitSet) -> Option<AssemblyOperand> {
        let binding = match constraint.is_output() {
            true if constraint.0.contains('&') => Binding::EarlyOutput,
            true => Binding::Output,
            false => Binding::Input,
        };
        let vectors = self.subtarget.target.register_class(Type::F64)?.units;
        constraint.codes(self.alternative).find_map(|code| {
            let fixed = |unit| (vectors.contains(unit), Some(unit));
            let (is_vector, unit) = match (code, self.letter(code)) {
                (Code::Named(name), _) => fixed(self.unit_named(name)?),
                (Code::Letter(b'X'), _) => (!ty.is_integer(), None),
                (_, Some(Letter::General)) => (false, None),
                (_, Some(Letter::Vector)) => (true, None),
                (_, Some(Letter::Among(&[only]))) => fixed(only),
                // The allocator knows only whole classes, so one of a few registers is picked here.
                (_, Some(Letter::Among(units))) => fixed(units.iter().copied().find(|&it| !avoided.contains(it))?),
                _ => return None,
            };
            Some(AssemblyOperand { binding, ty: self.held(ty, is_vector)?, unit })
        })
    }

    /// The type as which a general or a vector register holds the bits of `ty`.
    fn held(&self, ty: Type, is_vector: bool) -> Option<Type> {
        match ty.bits() {
            bits if !is_vector => (bits <= self.subtarget.pointer().bits()).then_some(Type::integer(bits)),
            bits @ (16 | 32 | 64) => Some(Type::float(bits)),
            128 => Some(Type::I64.vector(2)),
            _ => None,
        }
    }

    fn unit_named(&self, name: &str) -> Option<Unit> {
        (self.syntax.register)(&name.to_ascii_lowercase())
            .map(|register| register.unit)
            .filter(|unit| unit.is_tracked())
    }

    fn letter(&self, code: Code) -> Option<Letter> {
        match code {
            Code::Letter(b'r' | b'g') => Some(Letter::General),
            Code::Letter(b'i' | b'n') => Some(Letter::Constant(|_| true)),
            Code::Letter(b'm' | b'o') => Some(Letter::Memory),
            Code::Letter(letter) => (self.syntax.letter)(letter),
            Code::Named(_) => None,
        }
    }
}
