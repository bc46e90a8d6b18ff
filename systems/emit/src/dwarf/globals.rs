//! Fills in the entries of global variables, whose locations come from `DIExpression`s as the module has them.

use clew_engine::GlobalId;
use clew_module::metadata::{Item, Key, Node, llvm_op, operations};
use gimli::DwOp;

use super::bytecode::Bytecode;
use super::entries::Value;
use super::flags::is_true;
use super::pieces::Pieces;
use super::tree::{Entry, Tree};
use super::types::constant_value;
use crate::image::Definition;
use crate::symbols::global_symbol;

/// A variable, or a fragment of one, that can be described.
struct Piece {
    global: Option<GlobalId>,
    /// What to apply to the global's address, or else the whole location.
    code: Bytecode,
    /// Its offset and size in bits.
    fragment: Option<(u64, u64)>,
    constant: Option<i128>,
}

impl<'module> Tree<'module> {
    pub fn fill_global_variable(&mut self, node: Node<'module>, entry: Entry) {
        let ty = node.node(Key::Type);
        if let Some(declaration) = node.node(Key::Declaration) {
            self.set_reference(entry, gimli::DW_AT_specification, Some(declaration));
            self.set_linkage_name(entry, node);
            // The definition of an array may add its bound.
            if node.get(Key::Type) != declaration.get(Key::BaseType) {
                self.set_type(entry, ty);
            }
        } else {
            self.set_basics(entry, node);
            self.set_type(entry, ty);
            self.set_flag(entry, gimli::DW_AT_external, !is_true(node, Key::IsLocal));
        }
        self.set_flag(entry, gimli::DW_AT_declaration, node.integer(Key::IsDefinition) == Some(0));
        self.add_template_parameters(entry, node, Key::TemplateParameters);
        if self.index.has_opaque_type(node) {
            return;
        }
        let parts = self.index.parts(node.id).iter();
        let mut pieces: Vec<_> =
            parts.filter_map(|part| self.piece(part.global, part.expression.map(|id| self.node(id)))).collect();
        pieces.sort_by_key(|piece| piece.fragment);
        match pieces.first() {
            Some(&Piece { constant: Some(value), fragment: None, .. }) => {
                self.set(entry, gimli::DW_AT_const_value, constant_value(value, ty));
            }
            Some(_) => self.set(entry, gimli::DW_AT_location, Value::Expression(self.join(&pieces, ty))),
            None => {}
        }
    }

    fn piece(&self, global: Option<GlobalId>, expression: Option<Node>) -> Option<Piece> {
        let words = expression.map_or_else(Vec::new, words);
        let (words, fragment) = match operations(&words).last() {
            Some((llvm_op::FRAGMENT, &[offset, size])) => (&words[..words.len() - 3], Some((offset, size))),
            _ => (&words[..], None),
        };
        let constant = match *words {
            [operation, value, last] if opcode(last) == Some(gimli::DW_OP_stack_value) => match opcode(operation) {
                Some(gimli::DW_OP_constu) => Some(i128::from(value)),
                Some(gimli::DW_OP_consts) => Some(i128::from(value as i64)),
                _ => None,
            },
            _ => None,
        };
        let global = global.filter(|&id| {
            let global = self.module.global(id);
            let can_reach = global.thread_local.is_none() || self.image.machine.elf.thread_offset.is_some();
            let is_here = !matches!(self.image[global_symbol(id)].definition, Definition::Undefined);
            constant.is_none() && is_here && can_reach
        });
        (global.is_some() || constant.is_some()).then_some(Piece { global, code: encode(words)?, fragment, constant })
    }

    /// The location of a variable from its pieces, which are in order.
    fn join(&self, pieces: &[Piece], ty: Option<Node>) -> Bytecode {
        let mut code = Bytecode::default();
        let fragments = pieces.iter().map_while(|piece| piece.fragment);
        let mut whole = Pieces::begin(&mut code, ty, fragments.flat_map(<[u64; 2]>::from));
        for piece in pieces {
            let (offset, size) = piece.fragment.unwrap_or_default();
            match offset.checked_sub(whole.end) {
                None => continue,
                Some(0) => {}
                Some(gap) => whole.add_missing(&mut code, gap),
            }
            match piece.global {
                Some(id) if self.module.global(id).thread_local.is_some() => {
                    code.thread_address(global_symbol(id), self.image.pointer_bytes());
                }
                Some(id) => _ = code.address(global_symbol(id), self.image.pointer_bytes()),
                None => {}
            }
            code.bytes(piece.code.as_bytes());
            if piece.fragment.is_none() {
                return code;
            }
            whole.end_known(&mut code, size);
        }
        if let Some(rest @ 1..) = ty.and_then(Node::size_in_bits).and_then(|size| size.checked_sub(whole.end)) {
            whole.add_missing(&mut code, rest);
        }
        code
    }
}

/// A `DIExpression` that needs no operand, if DWARF has all of its operations.
pub(super) fn translate(expression: Node) -> Option<Bytecode> {
    encode(&words(expression))
}

fn words(expression: Node) -> Vec<u64> {
    let word = |item| if let Item::Integer(word) = item { word as u64 } else { u64::MAX };
    expression.items().map(word).collect()
}

fn opcode(word: u64) -> Option<DwOp> {
    u8::try_from(word).ok().map(DwOp)
}

fn encode(words: &[u64]) -> Option<Bytecode> {
    let mut code = Bytecode::default();
    for (operation, arguments) in operations(words) {
        let operation = opcode(operation)?;
        code.operation(operation);
        match (operation, arguments) {
            (gimli::DW_OP_constu | gimli::DW_OP_plus_uconst, &[value]) => code.unsigned(value),
            (gimli::DW_OP_consts, &[value]) => code.signed(value as i64),
            (gimli::DW_OP_deref_size | gimli::DW_OP_pick, &[value]) => code.bytes(&[u8::try_from(value).ok()?]),
            (_, []) if takes_no_argument(operation) => continue,
            _ => return None,
        };
    }
    Some(code)
}

fn takes_no_argument(operation: DwOp) -> bool {
    let spans = [
        gimli::DW_OP_dup..=gimli::DW_OP_over,
        gimli::DW_OP_swap..=gimli::DW_OP_plus,
        gimli::DW_OP_shl..=gimli::DW_OP_xor,
        gimli::DW_OP_eq..=gimli::DW_OP_ne,
        gimli::DW_OP_lit0..=gimli::DW_OP_lit31,
    ];
    matches!(operation, gimli::DW_OP_deref | gimli::DW_OP_push_object_address | gimli::DW_OP_stack_value)
        || spans.iter().any(|span| span.contains(&operation))
}
