//! Checks that an instruction has the operands that its opcode and the stage allow, which systems take for granted.

use clew_engine::generic::*;
use clew_engine::{
    AssemblyOperand, Binding, Effects, Instruction, Opcode, OpcodeInfo, Operand, OperandKind, Stage, Type,
};
use clew_machine::compiled::SledKind;

use super::Reader;
use super::instruction::InstructionLine;

type Verdict = Result<(), String>;

impl Reader<'_, '_> {
    pub(super) fn check_shape(&self, line: &InstructionLine) -> Verdict {
        let instruction = &line.instruction;
        let info = self.function.info(instruction.opcode);
        let recorded = line.deopt_state.as_ref().map_or(0, |state| state.values.len());
        let verdict = self.check_operands(instruction, recorded).and_then(|()| {
            if instruction.opcode.is_generic() {
                self.check_generic(instruction)
            } else {
                self.check_declared(instruction, info)
            }
        });
        verdict.map_err(|complaint| format!("{} {complaint}", info.name))
    }

    fn check_operands(&self, instruction: &Instruction, recorded: usize) -> Verdict {
        let values = || instruction.operands().iter().filter_map(|operand| operand.value());
        let is_untyped =
            |result: &Operand| result.value().is_some_and(|value| self.function.type_of(value) == Type::NONE);
        let is_place = |result: &Operand| result.value().is_some() || result.register().is_some();
        // Selection deals with a value on a register stack, and the allocator with no other register that it lacks.
        let is_pinned_outside =
            |operand: &Operand| matches!(operand, Operand::Fixed(_, register) if !register.unit.is_tracked());
        let may_pin_outside = matches!(instruction.opcode, G_LOWERED_CALL | G_LOWERED_RETURN);
        if self.stage >= Stage::Allocate && values().next().is_some() {
            Err(format!("names a value, but after `{}` there are only registers", self.stage))
        } else if !instruction.results().iter().all(|result| is_place(result) || *result == Operand::None) {
            Err("has a result that is neither a value nor a register".into())
        } else if instruction.results().iter().any(is_untyped) {
            Err("defines a value without a type; write it as in `%0:i32`".into())
        } else if instruction.value().is_some() && self.function.effects_of(instruction).is_terminator() {
            Err("ends its block, so it can't define a value".into())
        } else if !may_pin_outside && instruction.operands().iter().any(is_pinned_outside) {
            Err("ties a value to a register that can't hold one".into())
        } else if recorded > instruction.inputs().len() {
            Err(format!("has fewer inputs than its {recorded} deopt values"))
        } else {
            Ok(())
        }
    }

    fn check_declared(&self, instruction: &Instruction, info: &OpcodeInfo) -> Verdict {
        let lists = [("result", instruction.results(), info.results), ("input", instruction.inputs(), info.inputs)];
        for (role, operands, kinds) in lists {
            // Any instruction may end with registers; a call with deopt values too, and a constant with its bits.
            let is_extra = |operand: &Operand| matches!(operand, Operand::Value(_) | Operand::Immediate(_));
            let has_extra = operands.iter().skip(kinds.len()).any(is_extra)
                && !info.effects.intersects(Effects::CALL | Effects::REMATERIALISABLE);
            if operands.len() < kinds.len() || has_extra {
                return Err(format!("takes {}, not {}", counted(kinds.len(), role), operands.len()));
            }
            for (index, (&operand, &kind)) in operands.iter().zip(kinds).enumerate() {
                if let Some(wanted) = self.mismatch(instruction, operand, kind) {
                    return Err(format!("takes {wanted} as {role} {index}"));
                }
            }
        }
        let has_target = instruction.inputs().iter().any(|operand| operand.block().is_some());
        let is_direct_branch = info.effects.is_jump() || info.effects.is_conditional_branch();
        if is_direct_branch && !has_target { Err("needs a block to go to".into()) } else { Ok(()) }
    }

    /// What a declared operand should have been, if it is something else.
    fn mismatch(&self, instruction: &Instruction, operand: Operand, kind: OperandKind) -> Option<&'static str> {
        match (kind, operand) {
            (_, Operand::Frame { .. }) if self.stage >= Stage::Finish => Some("no stack object after `finish`"),
            (OperandKind::Tied(_), Operand::Register(register)) if self.stage >= Stage::Allocate => {
                let is_tied = instruction.result(0).register().is_some_and(|result| result.unit == register.unit);
                (!is_tied).then_some("the register of its first result")
            }
            (OperandKind::Other, Operand::Value(_) | Operand::Fixed(..) | Operand::Implicit(_)) => Some("a constant"),
            (OperandKind::Other, Operand::Register(register)) if register.unit.is_tracked() => Some("a constant"),
            (OperandKind::Other, _) | (OperandKind::Register(_), Operand::None | Operand::Frame { .. }) => None,
            _ => (operand.value().is_none() && operand.register().is_none()).then_some("a register"),
        }
    }

    fn check_generic(&self, instruction: &Instruction) -> Verdict {
        let opcode = instruction.opcode;
        if SledKind::of(opcode).is_some() {
            return if self.stage >= Stage::Finish { Ok(()) } else { Err("can't appear before `finish`".into()) };
        }
        if matches!(opcode, G_LIFETIME_START | G_LIFETIME_END) || opcode == FAKE_USE && self.stage >= Stage::Allocate {
            return Err(format!("can't remain after `{}`", self.stage));
        }
        // Selection passes over unreachable blocks, which stay until `erase`.
        if self.stage >= Stage::Erase && opcode != G_FALLTHROUGH && !clew_machine::outlives_selection(opcode) {
            return Err(format!("can't remain after `{}`", self.stage));
        }
        if opcode == INLINEASM {
            return self.check_assembly(instruction);
        }
        let ty = instruction.ty;
        let is_access = matches!(opcode, G_LOAD | G_SEXTLOAD | G_STORE);
        if self.stage >= Stage::Lower && is_access && !self.subtarget.fits(ty) {
            return Err(format!("has the type {ty}, which can't remain after `lower`"));
        }
        let Some((results, pattern)) = generic_shape(opcode) else { return Ok(()) };
        let (required, is_open) = pattern.strip_suffix('*').map_or((pattern, false), |required| (required, true));
        let inputs = instruction.inputs();
        if let Some(results) = results.filter(|&results| results != instruction.results().len()) {
            return Err(format!("takes {}, not {}", counted(results, "result"), instruction.results().len()));
        }
        if inputs.len() < required.len() || inputs.len() > required.len() && !is_open {
            return Err(format!("takes {}, not {}", counted(required.len(), "input"), inputs.len()));
        }
        for (index, (operand, letter)) in inputs.iter().zip(required.chars()).enumerate() {
            if let Some(wanted) = generic_mismatch(*operand, letter) {
                return Err(format!("takes {wanted} as input {index}"));
            }
        }
        self.check_signature(instruction)
    }

    /// Inline assembly has an operand of the right kind for each that it declares.
    fn check_assembly(&self, instruction: &Instruction) -> Verdict {
        let assembly = self.function.tables().assembly(instruction).ok_or("takes `asm` as input 0")?;
        let outputs = assembly.outputs().count();
        let inputs = &instruction.inputs()[1..];
        let fits = |(declared, &operand): (&AssemblyOperand, &Operand)| {
            let is_held = declared.ty.bytes() <= self.subtarget.vector_bytes.max(16)
                && declared.unit.is_none_or(|unit| unit.is_tracked())
                && self.subtarget.target.register_class(declared.ty).is_some();
            match declared.binding {
                Binding::Constant => matches!(operand, Operand::Immediate(_) | Operand::Symbol { .. }),
                Binding::Memory if operand.as_symbol().is_some() => true,
                Binding::Tied(result) if usize::from(result) >= outputs => false,
                _ if self.stage >= Stage::Allocate => is_held && operand.register().is_some(),
                _ if self.stage >= Stage::Select || declared.binding.is_output() => {
                    is_held && operand.value().is_some()
                }
                _ => is_held && generic_mismatch(operand, 'v').is_none(),
            }
        };
        let mut pairs = assembly.outputs().zip(instruction.results()).chain(assembly.inputs().zip(inputs));
        let has_all = outputs <= instruction.results().len() && assembly.inputs().count() <= inputs.len();
        if has_all && pairs.all(fits) { Ok(()) } else { Err("has other operands than it declares".into()) }
    }

    /// An instruction with a signature has one operand for each of its parameters and results.
    fn check_signature(&self, instruction: &Instruction) -> Verdict {
        let Operand::Signature(id) = instruction.input(0) else { return Ok(()) };
        let signature = &self.function.tables().signatures[id.index()];
        let results = instruction.results().len();
        let inputs = instruction.inputs().len();
        let agrees = match instruction.opcode {
            G_ARGUMENTS => results == signature.parameters.len(),
            G_CALL => results == signature.results.len() && inputs >= signature.parameters.len() + 2,
            _ => true,
        };
        if agrees { Ok(()) } else { Err("has other operands than its signature says".into()) }
    }
}

/// How many results a generic opcode has, and a letter for each input; a `*` allows more.
fn generic_shape(opcode: Opcode) -> Option<(Option<usize>, &'static str)> {
    let (results, inputs) = match opcode {
        G_PARAMETERS | LIVE_IN => return Some((None, "")),
        G_ARGUMENTS => return Some((None, "g")),
        G_CALL => return Some((None, "gv*")),
        G_LOWERED_CALL => return Some((None, "v*")),
        IMPLICIT_DEF | G_STACKSAVE | G_RETURN_ADDRESS | G_FRAME_ADDRESS => (1, ""),
        COPY | G_ABS | G_CTLZ | G_CTTZ | G_CTPOP | G_BSWAP | G_BITREVERSE | G_ZEXT | G_SEXT | G_TRUNC | G_BITCAST
        | G_FPEXT | G_FPTRUNC | G_FPTOSI | G_FPTOUI | G_FPTOSI_SAT | G_FPTOUI_SAT | G_SITOFP | G_UITOFP | G_FNEG
        | G_FABS | G_FSQRT | G_FFLOOR | G_FCEIL | G_FTRUNC | G_FROUND | G_FROUNDEVEN | G_FRINT | G_FNEARBYINT
        | G_DYN_STACKALLOC => (1, "v"),
        G_ADD | G_SUB | G_MUL | G_SDIV | G_UDIV | G_SREM | G_UREM | G_AND | G_OR | G_XOR | G_SHL | G_LSHR | G_ASHR
        | G_UMULH | G_SMULH | G_ROTL | G_ROTR | G_SMIN | G_SMAX | G_UMIN | G_UMAX | G_UADDSAT | G_SADDSAT
        | G_USUBSAT | G_SSUBSAT | G_USHLSAT | G_SSHLSAT | G_SCMP | G_UCMP | G_FADD | G_FSUB | G_FMUL | G_FDIV
        | G_FREM | G_FCOPYSIGN | G_FMINNUM | G_FMAXNUM | G_FMINIMUM | G_FMAXIMUM | G_EXTRACT_ELEMENT => (1, "vv"),
        G_FSHL | G_FSHR | G_FMA | G_FMULADD | G_SELECT | G_INSERT_ELEMENT => (1, "vvv"),
        G_UADDO | G_SADDO | G_USUBO | G_SSUBO | G_UMULO | G_SMULO => (2, "vv"),
        G_ADD_PAIR | G_SUB_PAIR => (2, "vvvv"),
        G_CONSTANT | G_BUILD_VECTOR => (1, "v*"),
        G_IS_FPCLASS | G_ATOMIC_LOAD => (1, "vi"),
        G_MATH_ROUTINE => (1, "s*"),
        G_TLS_ADDRESS => (1, "s"),
        G_ICMP | G_FCMP => (1, "cvv"),
        G_SELECT_CMP => (1, "cvvvv"),
        G_ADDRESS | G_LOAD | G_SEXTLOAD => (1, "voii"),
        G_STORE => (0, "voiiv"),
        G_ATOMIC_STORE => (0, "vvi"),
        G_ATOMIC_RMW => (1, "vvii"),
        G_ATOMIC_CMPXCHG => (1, "vvvi"),
        G_ATOMIC_LOAD_PAIR => (2, "vi"),
        G_ATOMIC_CMPXCHG_PAIR => (2, "vvvvvi"),
        G_JOIN => (1, "vv"),
        G_SIGN_BITS => (1, "v"),
        G_HALF => (1, "vi"),
        G_FENCE => (0, "i"),
        G_MEMCPY | G_MEMMOVE | G_MEMSET => (0, "vvv"),
        G_PREFETCH => (0, "vii"),
        G_STACKRESTORE | G_VASTART | FAKE_USE => (0, "v"),
        G_DEBUGTRAP | G_UNREACHABLE => (0, ""),
        G_TRAP => (0, "*"),
        G_SHUFFLE => (1, "vvi*"),
        G_REDUCE => (1, "vi*"),
        G_BR => (0, "b*"),
        G_FALLTHROUGH => (0, "b"),
        G_BRCOND => (0, "vb"),
        G_BRCMP => (0, "cvvb"),
        G_SWITCH => (0, "vb*"),
        G_BRJT => (0, "vs"),
        G_BRINDIRECT | G_LOWERED_TAIL_CALL => (0, "v*"),
        G_LANDING_PAD => (2, ""),
        G_RETURN => (0, "g*"),
        G_LOWERED_RETURN => (0, "*"),
        _ => return None,
    };
    Some((Some(results), inputs))
}

fn generic_mismatch(operand: Operand, letter: char) -> Option<&'static str> {
    use Operand::*;
    let is_value =
        !matches!(operand, None | Condition(_) | Block(_) | Clobbers(_) | Signature(_) | Assembly(_) | Intrinsic(_));
    let (fits, wanted) = match letter {
        'b' => (matches!(operand, Block(_)), "a block"),
        'c' => (matches!(operand, Condition(_)), "a condition"),
        'g' => (matches!(operand, Signature(_)), "a signature"),
        'i' => (matches!(operand, Immediate(_)), "an immediate"),
        's' => (matches!(operand, Symbol { .. }), "a symbol"),
        'o' => (is_value || operand == None, "a value or `$noreg`"),
        _ => (is_value, "a value"),
    };
    (!fits).then_some(wanted)
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
