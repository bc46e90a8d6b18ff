//! Finds the globals whose address is taken.

use clew_engine::GlobalId;
use rustc_hash::FxHashSet;

use super::constants::ConstantList;
use super::statements::{Statement, Statements, code, relative};
use super::stream::{Record, Stream, signed};
use super::tables::{SurveyedBody, Tables};
use crate::Result;

/// What an operand of a record is.
#[derive(Clone, Copy)]
enum Field {
    /// A value, and after it its type if it is yet to be defined.
    Typed,
    Value,
    /// A value whose distance has a sign.
    Incoming,
    Other,
}

/// The globals that code or data names other than to call them. Debug information doesn't count.
pub(super) fn addressed_globals(bytes: &[u8], tables: &Tables) -> FxHashSet<GlobalId> {
    let mut addressed = FxHashSet::default();
    let mut note = |value: u64| addressed.extend(tables.globals.get(value as usize).map(|&(id, _)| id));
    tables.named_by_globals.iter().copied().chain(tables.constants.named_values()).for_each(&mut note);
    for body in tables.bodies.values() {
        // Damage is reported where the body is loaded, and then nothing is compiled.
        _ = scan_body(bytes, tables, body, &mut note);
    }
    addressed
}

fn scan_body(bytes: &[u8], tables: &Tables, body: &SurveyedBody, note: &mut impl FnMut(u64)) -> Result<()> {
    let mut statements = Statements::new(Stream::new(bytes, &body.block, &tables.info))?;
    let constants = ConstantList::of_body(bytes, tables, &statements.constants)?;
    constants.named_values().for_each(&mut *note);
    let mut next_value = tables.value_count() + (tables.types.parameters(body.ty).len() + constants.len()) as u64;
    let mut statement = Statement::default();
    while statements.next(&mut statement)? {
        for bundle in statement.bundles.as_slice() {
            scan(bundle.rest(1), std::iter::repeat(Field::Typed), next_value, note);
        }
        match statement.instruction.code {
            code::CALL | code::INVOKE => scan_arguments(&statement, tables, next_value, note),
            other => {
                let (first, repeated) = fields(other);
                let fields = first.iter().chain(repeated.iter().cycle()).copied();
                scan(&statement.instruction.operands, fields, next_value, note);
            }
        }
        next_value += u64::from(statement.has_result(&tables.types));
    }
    Ok(())
}

fn scan_arguments(statement: &Statement, tables: &Tables, next_value: u64, note: &mut impl FnMut(u64)) {
    let (call, type_index): (&Record, _) = (&statement.instruction, statement.callee_type_index());
    let callee_has_type = relative(next_value, call.optional(type_index + 1)) >= next_value;
    let field = |&ty| if tables.types.is_metadata(ty) { Field::Other } else { Field::Value };
    let fields =
        tables.types.parameters(call.optional(type_index)).iter().map(field).chain(std::iter::repeat(Field::Typed));
    scan(call.rest(type_index + 2 + usize::from(callee_has_type)), fields, next_value, note);
}

fn scan(operands: &[u64], fields: impl Iterator<Item = Field>, next_value: u64, note: &mut impl FnMut(u64)) {
    let mut operands = operands.iter();
    for field in fields {
        let Some(&operand) = operands.next() else { return };
        match (field, relative(next_value, operand)) {
            (Field::Typed, value) if value >= next_value => _ = operands.next(),
            (Field::Typed | Field::Value, value) => note(value),
            (Field::Incoming, _) => note(relative(next_value, signed(operand) as u64)),
            (Field::Other, _) => {}
        }
    }
}

/// The operands that an instruction starts with, up to the last that may be a pointer, and those that then repeat.
fn fields(code: u64) -> (&'static [Field], &'static [Field]) {
    use Field::*;
    match code {
        code::CAST | code::RETURN | code::LOAD | code::ATOMIC_LOAD | code::FREEZE => (&[Typed], &[]),
        code::COMPARE | code::SELECT | code::INSERT_ELEMENT => (&[Typed, Value], &[]),
        code::STORE | code::ATOMIC_STORE | code::INSERT_VALUE | code::READ_MODIFY_WRITE => (&[Typed, Typed], &[]),
        code::COMPARE_EXCHANGE => (&[Typed, Typed, Value], &[]),
        code::ELEMENT_ADDRESS => (&[Other, Other, Typed], &[]),
        code::INDIRECT_BRANCH | code::VARIADIC_ARGUMENT => (&[Other, Value], &[]),
        code::PHI => (&[Other], &[Incoming, Other]),
        code::LANDING_PAD => (&[Other, Other, Other], &[Other, Typed]),
        _ => (&[], &[]),
    }
}
