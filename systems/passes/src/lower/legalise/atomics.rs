//! Atomic operations that the target lacks: by compare-and-exchange, on the word around them, or through libatomic.

use clew_engine::Condition::*;
use clew_engine::generic::*;
use clew_engine::{Instruction, Opcode, Operand, Type};

use super::{Access, Legaliser, Term};

/// How often a loop that retries after contention is expected to run.
const EXPECTED_ATTEMPTS: f32 = 1.1;

/// The memory of an atomic operation, read as an integer.
#[derive(Clone, Copy)]
struct Cell {
    access: Access,
    ty: Type,
    ordering: Ordering,
}

impl Cell {
    fn of(instruction: &Instruction) -> Self {
        let ordering = match instruction.opcode {
            G_ATOMIC_LOAD => instruction.input(1),
            G_ATOMIC_CMPXCHG => instruction.input(3),
            _ => instruction.input(2),
        };
        Self {
            access: Access::through(instruction.input(0), instruction),
            ty: Type::integer(instruction.ty.bits()),
            ordering: Ordering::of(ordering).unwrap_or(Ordering::SequentiallyConsistent),
        }
    }

    fn is_aligned(self) -> bool {
        self.ty.bytes().is_power_of_two() && u32::from(self.access.alignment_log2) >= self.ty.bytes().ilog2()
    }
}

impl<'emit> Legaliser<'emit, '_> {
    pub(super) fn is_native_atomic(&self, instruction: &Instruction) -> bool {
        use AtomicOperation::*;
        let is_basic = || match AtomicOperation::of(instruction.input(3)) {
            Some(Exchange | Add | Subtract) => true,
            Some(AtomicOperation::And | AtomicOperation::Or | AtomicOperation::Xor) => {
                let needs_old = instruction.value().is_some_and(|old| self.function().use_count(old) != 0);
                self.subtarget.target.has_atomic_logic(needs_old, self.subtarget)
            }
            _ => false,
        };
        instruction.ty.is_integer()
            && self.has_atomic(instruction.opcode, Cell::of(instruction))
            && (instruction.opcode != G_ATOMIC_RMW || is_basic())
    }

    /// Gives the value that was in memory; for a store, any.
    pub(super) fn atomic(&'emit self, instruction: &Instruction) -> Term<'emit> {
        let cell = Cell::of(instruction);
        let ty = instruction.ty;
        let input = |index| self.term(ty, instruction.input(index));
        let old = match instruction.opcode {
            G_ATOMIC_LOAD => self.atomic_load(cell),
            G_ATOMIC_STORE if self.has_atomic(G_ATOMIC_STORE, cell) => {
                let inputs = [input(1).bitcast(cell.ty).operand, cell.ordering.operand()];
                return self.emit_atomic(G_ATOMIC_STORE, cell, &inputs);
            }
            G_ATOMIC_STORE => return self.atomic_update(cell, AtomicOperation::Exchange, input(1)),
            G_ATOMIC_CMPXCHG => self.compare_exchange(cell, input(1).bitcast(cell.ty), input(2).bitcast(cell.ty)),
            _ => match AtomicOperation::of(instruction.input(3)) {
                Some(operation) => self.atomic_update(cell, operation, input(1)),
                None => self.refuse("this atomic operation", cell.ty),
            },
        };
        old.bitcast(ty)
    }

    fn has_atomic(&self, opcode: Opcode, cell: Cell) -> bool {
        cell.is_aligned()
            && self.can_select(opcode, cell.ty, if opcode == G_ATOMIC_STORE { Type::NONE } else { cell.ty })
    }

    fn emit_atomic(&'emit self, opcode: Opcode, cell: Cell, inputs: &[Operand]) -> Term<'emit> {
        let old = self.fresh(cell.ty);
        let results: &[Operand] = if opcode == G_ATOMIC_STORE { &[] } else { &[old.operand] };
        let inputs = [&[cell.access.address.base], inputs].concat();
        self.emit(cell.access.mark(Instruction::new(opcode, results, &inputs).with_type(cell.ty)));
        old
    }

    /// Whether the cell is two words, which the target can work on at once.
    fn has_pair(&self, opcode: Opcode, cell: Cell) -> bool {
        let is_pair = cell.is_aligned() && cell.ty.bits() == 2 * self.word.bits();
        is_pair && self.subtarget.target.supports_atomic_pair(opcode, self.subtarget)
    }

    fn emit_atomic_pair(&'emit self, opcode: Opcode, cell: Cell, values: &[Term<'emit>]) -> Term<'emit> {
        let old = [self.fresh(self.word), self.fresh(self.word)];
        let mut inputs = vec![cell.access.address.base];
        inputs.extend(values.iter().flat_map(|&value| self.words(value)).map(|word| word.operand));
        inputs.push(cell.ordering.operand());
        let instruction = Instruction::new(opcode, &old.map(|word| word.operand), &inputs).with_type(self.word);
        self.emit(cell.access.mark(instruction));
        self.join(cell.ty, &old)
    }

    fn atomic_load(&'emit self, cell: Cell) -> Term<'emit> {
        if self.has_atomic(G_ATOMIC_LOAD, cell) {
            return self.emit_atomic(G_ATOMIC_LOAD, cell, &[cell.ordering.operand()]);
        }
        if self.has_pair(G_ATOMIC_LOAD_PAIR, cell) {
            return self.emit_atomic_pair(G_ATOMIC_LOAD_PAIR, cell, &[]);
        }
        if self.has_pair(G_ATOMIC_CMPXCHG_PAIR, cell) {
            // Whatever it finds, this leaves the value as it is. A lock of libatomic's would not keep out such code.
            let zero = self.term(cell.ty, 0);
            return self.compare_exchange(cell, zero, zero);
        }
        if let Some((word, shift)) = self.surrounding_word(G_ATOMIC_LOAD, cell) {
            return (self.atomic_load(word) >> shift).zext(cell.ty);
        }
        let slot = self.temporary(cell.ty.bytes());
        self.call_atomic("__atomic_load", cell, &[slot], &[cell.ordering]);
        self.load(cell.ty, slot)
    }

    fn atomic_update(&'emit self, cell: Cell, operation: AtomicOperation, operand: Term<'emit>) -> Term<'emit> {
        if operation == AtomicOperation::Exchange && self.has_atomic(G_ATOMIC_RMW, cell) {
            let inputs = [operand.bitcast(cell.ty).operand, cell.ordering.operand(), operation.operand()];
            return self.emit_atomic(G_ATOMIC_RMW, cell, &inputs);
        }
        // A torn first guess only costs another attempt.
        let [old] = self.repeat([self.load(cell.ty, cell.access)], EXPECTED_ATTEMPTS, |[guess]| {
            let new = updated(operation, guess.bitcast(operand.ty), operand).bitcast(cell.ty);
            let seen = self.compare_exchange(cell, guess, new);
            ([seen], seen.compare(NotEqual, guess))
        });
        old
    }

    fn compare_exchange(&'emit self, cell: Cell, expected: Term<'emit>, new: Term<'emit>) -> Term<'emit> {
        if self.has_atomic(G_ATOMIC_CMPXCHG, cell) {
            return self.emit_atomic(G_ATOMIC_CMPXCHG, cell, &[expected.operand, new.operand, cell.ordering.operand()]);
        }
        if self.has_pair(G_ATOMIC_CMPXCHG_PAIR, cell) {
            return self.emit_atomic_pair(G_ATOMIC_CMPXCHG_PAIR, cell, &[expected, new]);
        }
        if let Some((word, shift)) = self.surrounding_word(G_ATOMIC_CMPXCHG, cell) {
            let [expected, new, ones] = [expected, new, new.number(-1)].map(|field| field.zext(word.ty) << shift);
            let outside = !ones;
            // It goes round again only if the bytes beside the cell have changed.
            let [seen] = self.repeat([self.load(word.ty, word.access)], EXPECTED_ATTEMPTS, |[guess]| {
                let others = guess & outside;
                let seen = self.compare_exchange(word, others | expected, others | new);
                ([seen], (seen & outside).compare(NotEqual, others))
            });
            return (seen >> shift).zext(cell.ty);
        }
        let slots = [expected, new].map(|value| {
            let slot = self.temporary(cell.ty.bytes());
            self.store(slot, value);
            slot
        });
        let on_failure = match cell.ordering {
            Ordering::Release => Ordering::Relaxed,
            Ordering::AcquireRelease => Ordering::Acquire,
            other => other,
        };
        self.call_atomic("__atomic_compare_exchange", cell, &slots, &[cell.ordering, on_failure]);
        self.load(cell.ty, slots[0])
    }

    /// The aligned `i32` that holds a narrow cell and the bit at which the cell starts, if `opcode` works on that.
    fn surrounding_word(&'emit self, opcode: Opcode, cell: Cell) -> Option<(Cell, Term<'emit>)> {
        let is_inside = cell.is_aligned() && cell.ty.bits() < 32 && self.can_select(opcode, Type::I32, Type::I32);
        if !is_inside {
            return None;
        }
        let pointer = self.term(self.word, cell.access.address.base);
        let access = Access { address: Address::at((pointer & -4).operand, 0), alignment_log2: 2, ..cell.access };
        let shift = (pointer.zext(Type::I32) & 3) << 3;
        Some((Cell { access, ty: Type::I32, ..cell }, shift))
    }

    /// Calls one of libatomic's routines for any size, which take values by address.
    fn call_atomic(&'emit self, name: &'static str, cell: Cell, values: &[Access], orderings: &[Ordering]) {
        let mut arguments = vec![self.term(self.word, i64::from(cell.ty.bytes()))];
        arguments.extend([cell.access].iter().chain(values).map(|access| self.term(self.word, access.address.base)));
        // C numbers them alike, but has `consume` after `relaxed`.
        let in_c = |ordering| ordering as i64 + i64::from(ordering != Ordering::Relaxed);
        arguments.extend(orderings.iter().map(|&ordering: &Ordering| self.term(Type::I32, in_c(ordering))));
        self.call_library(name, Type::NONE, &arguments);
    }
}

/// What a read-modify-write leaves in memory.
fn updated<'emit>(operation: AtomicOperation, old: Term<'emit>, operand: Term<'emit>) -> Term<'emit> {
    use AtomicOperation::*;
    let opcode = match operation {
        Exchange => return operand,
        Nand => return !(old & operand),
        IncrementWrap => return old.compare(UnsignedLess, operand).select(old + 1, old.number(0)),
        DecrementWrap => return (old - 1).binary(G_UMIN, operand),
        SubtractIfNoLess => return old.compare(UnsignedLess, operand).select(old, old - operand),
        SubtractSaturating => G_USUBSAT,
        FloatMaximum => G_FMAXIMUM,
        FloatMinimum => G_FMINIMUM,
        Add => G_ADD,
        Subtract => G_SUB,
        And => G_AND,
        Or => G_OR,
        Xor => G_XOR,
        SignedMax => G_SMAX,
        SignedMin => G_SMIN,
        UnsignedMax => G_UMAX,
        UnsignedMin => G_UMIN,
        FloatAdd => G_FADD,
        FloatSubtract => G_FSUB,
        FloatMax => G_FMAXNUM,
        FloatMin => G_FMINNUM,
    };
    old.binary(opcode, operand)
}
