//! A variable that was declared in a promoted object is assigned wherever one of its pieces is.

use clew_engine::{Anchor, Assignment, DebugRef, Function, Operand, Type};
use clew_machine::Subtarget;
use clew_module::metadata::{Key, llvm_op, operations};
use smallvec::{SmallVec, smallvec};

use super::pieces::{Piece, Pieces};
use super::uses::Uses;
use crate::ssa::Variable;

/// Each variable in a piece costs a ref at each store. Any further ones are optimised out.
const MAX_RESIDENTS: usize = 8;

const DEREF: u64 = gimli::DW_OP_deref.0 as u64;
const PLUS: u64 = gimli::DW_OP_plus_uconst.0 as u64;

/// By piece: its type, and the assignments that a store to it stands for, without their values.
#[derive(Default)]
pub(super) struct Variables(Vec<(Type, SmallVec<[Assignment; 1]>)>);

/// What a declaration says, in bits.
struct Declared {
    /// Where the declared bits start in the object.
    start: u64,
    /// Where they start in the variable, and how many they are, if that is known.
    offset: u64,
    size: Option<u64>,
    is_fragment: bool,
}

impl Variables {
    /// Erases the declarations in the objects that aren't pinned.
    pub fn take(function: &mut Function, uses: &Uses, pieces: &Pieces, subtarget: &Subtarget) -> Self {
        let mut declarations = Vec::new();
        for (entity, debug_ref) in function.anchors().flat_map(|anchor| function.debug_refs(anchor)) {
            if let DebugRef::Assignment(assignment @ Assignment { is_declaration: true, values, .. }) = debug_ref
                && let [operand] = values[..]
                && let Some((slot, offset)) = function.frame_address_in(operand)
                && !uses.is_pinned[slot.index()]
            {
                declarations.push((entity, assignment.clone(), slot, offset));
            }
        }
        let count = if declarations.is_empty() { 0 } else { pieces.count() };
        let mut variables = Self((0..count).map(|index| (pieces[Variable::new(index)].ty, SmallVec::new())).collect());
        for (entity, declaration, slot, offset) in declarations {
            function.erase(entity);
            let words = function.tables().expressions[declaration.expression.index()].clone();
            let size = subtarget.metadata().node(declaration.variable).node(Key::Type).and_then(|ty| ty.size_in_bits());
            for piece in pieces.of_slot(slot) {
                let Some(words) = expression(&words, offset, size, &pieces[piece], subtarget.pointer()) else {
                    continue;
                };
                let expression = function.tables_mut().expression(&words);
                let assignment =
                    Assignment { expression, values: smallvec![], is_declaration: false, ..declaration.clone() };
                let (_, residents) = &mut variables.0[piece.index()];
                if residents.len() < MAX_RESIDENTS && !residents.contains(&assignment) {
                    residents.push(assignment);
                }
            }
        }
        variables
    }

    #[inline]
    pub fn assign(&self, function: &mut Function, anchor: Anchor, piece: Variable, value: Operand) {
        let Some((ty, residents)) = self.0.get(piece.index()) else { return };
        for resident in residents {
            let values = smallvec![function.debug_operand_of_type(value, *ty)];
            function.add_debug_ref(anchor, DebugRef::Assignment(Assignment { values, ..resident.clone() }));
        }
    }
}

/// The expression over a piece's value for a declaration with those `words`, at `offset` bytes into the piece's object.
/// `None` if the piece has nothing of the variable, whose `size` is in bits.
fn expression(
    words: &[u64],
    offset: i32,
    size: Option<u64>,
    piece: &Piece,
    pointer: Type,
) -> Option<SmallVec<[u64; 8]>> {
    let (added, words) = if let [PLUS, added, rest @ ..] = words { (*added, rest) } else { (0, words) };
    let start = added.checked_add_signed(offset.into())?.checked_mul(8)?;
    match words.strip_prefix(&[DEREF])? {
        [] => in_piece(Declared { start, offset: 0, size, is_fragment: false }, piece),
        &[llvm_op::FRAGMENT, offset, size] => {
            in_piece(Declared { start, offset, size: Some(size), is_fragment: true }, piece)
        }
        // The object holds a pointer that leads to the variable.
        rest => {
            let is_plain = operations(rest).all(|(operation, _)| operation != llvm_op::ARG);
            (is_plain && start == 8 * u64::from(piece.bytes.start) && piece.ty == pointer).then(|| rest.into())
        }
    }
}

fn in_piece(declared: Declared, piece: &Piece) -> Option<SmallVec<[u64; 8]>> {
    let skipped = (8 * u64::from(piece.bytes.start)).checked_sub(declared.start)?;
    let left = declared.size?.checked_sub(skipped).filter(|&left| left > 0)?;
    // The rest of a `long double` is padding.
    let bits = if piece.ty == Type::F80 && left == 128 { left } else { left.min(8 * piece.bytes.len() as u64) };
    let mut words = SmallVec::new();
    if piece.ty.is_integer() && !matches!(piece.ty.bits(), 8 | 16 | 32 | 64 | 128) {
        let unsigned = gimli::DW_ATE_unsigned.0.into();
        words.extend([llvm_op::CONVERT, piece.ty.bits().into(), unsigned, gimli::DW_OP_stack_value.0.into()]);
    }
    if declared.is_fragment || Some(bits) != declared.size {
        words.extend([llvm_op::FRAGMENT, declared.offset.checked_add(skipped)?, bits]);
    }
    Some(words)
}
