//! Encodes all of a function's debug records that need no access to the tree of entries.

use std::ops::Range;

use clew_engine::{GlobalId, MetadataId};
use clew_machine::TargetModule;
use clew_machine::compiled::{CallSite, DebugRecords, Locations, Scope, Term, Variable};
use clew_module::metadata::{Key, Node};
use rustc_hash::FxHashMap;

use super::bytecode::Bytecode;
use super::entries::Value;
use super::expressions::Encoder;
use super::lists::{ListBase, ListWriter, Lists};
use super::types::constant_value;
use super::units::{Described, Units, code_address};
use crate::image::{Image, Place, SymbolId};

pub(super) struct Prepared {
    pub id: GlobalId,
    pub subprogram: MetadataId,
    pub start: Place,
    pub size: u32,
    pub base: ListBase,
    /// Where its location lists are in their section, once they are there.
    pub lists_start: usize,
    pub scopes: Vec<Scope>,
    /// By the index of a scope, and a variable or label in it.
    pub locals: FxHashMap<(usize, MetadataId), Whereabouts>,
    pub calls: Vec<Call>,
}

pub(super) enum Whereabouts {
    Attribute(gimli::DwAt, Value),
    /// An offset among the function's lists.
    List(usize),
}

pub(super) struct Call {
    pub code: Range<u32>,
    pub is_tail_call: bool,
    pub callee: Option<SymbolId>,
    /// With whether the call destroys what it reads.
    pub target: Option<(Bytecode, bool)>,
    /// The register and the value of each argument that has one.
    pub arguments: Vec<(Bytecode, Bytecode)>,
}

/// Also gives the function's location lists.
pub(super) fn prepare(
    image: &Image,
    module: &TargetModule,
    units: &Units,
    function: Described,
) -> (Prepared, ListWriter) {
    let Described { placed, subprogram, unit, .. } = function;
    let encoder = Encoder::new(image, module, units, unit, &placed.symbols);
    let unit = &units.all[unit];
    let start = placed.start;
    let size = placed.size();
    let base = match unit.base() {
        Some(base) => ListBase { address: None, distance: start.offset - base.offset },
        None => ListBase { address: Some(image.address_of(start)), distance: 0 },
    };
    let records = placed.compiled.debug;
    let mut locals = FxHashMap::default();
    let mut lists = ListWriter::part(Lists::Locations, units.encoding);
    locals.reserve(records.variables.len() + records.labels.len());
    for variable in &records.variables {
        let key = (variable.scope, variable.variable);
        locals
            .extend(whereabouts(&encoder, &records, variable, base, &mut lists).map(|whereabouts| (key, whereabouts)));
    }
    for label in &records.labels {
        let address = Whereabouts::Attribute(gimli::DW_AT_low_pc, code_address(image, start.plus(label.offset)));
        locals.entry((label.scope, label.label)).or_insert(address);
    }
    let own_calls = placed.compiled.call_sites.iter().filter(|site| site.start < size);
    let calls = own_calls.map(|site| call(&encoder, &records, site)).collect();
    (
        Prepared {
            id: placed.id,
            subprogram,
            start,
            size,
            base,
            lists_start: 0,
            scopes: records.scopes,
            locals,
            calls,
        },
        lists,
    )
}

fn whereabouts(
    encoder: &Encoder,
    records: &DebugRecords,
    variable: &Variable,
    base: ListBase,
    lists: &mut ListWriter,
) -> Option<Whereabouts> {
    let ty = encoder.module.metadata.node(variable.variable).node(Key::Type);
    let encode = |span| encoder.location(records.terms(span), ty);
    match &variable.locations {
        Locations::Throughout(span) => Some(match *records.terms(*span) {
            [Term::Constant(value), Term::IsValue]
                if ty.and_then(Node::size_in_bits).is_some_and(|bits| bits <= 64) =>
            {
                Whereabouts::Attribute(gimli::DW_AT_const_value, constant_value(value.into(), ty))
            }
            _ => Whereabouts::Attribute(gimli::DW_AT_location, Value::Expression(encode(*span)?)),
        }),
        Locations::List(entries) => {
            let stated = entries.iter().filter_map(|(code, span)| Some((code.clone(), encode(*span)?)));
            lists.locations(base, stated).map(Whereabouts::List)
        }
    }
}

fn call(encoder: &Encoder, records: &DebugRecords, site: &CallSite) -> Call {
    let target = site.target.as_ref().and_then(|target| {
        Some((encoder.value(records.terms(target.address), encoder.encoding.address_size)?, target.is_clobbered))
    });
    // An origin claims that the instruction itself goes to the callee; a target says only which function is called.
    let (origin, target) = match site.callee {
        Some(callee) if site.is_through_body => {
            let address = encoder.value(&[Term::Address(callee, 0)], encoder.encoding.address_size);
            (None, address.map(|address| (address, false)))
        }
        _ => (site.callee, target),
    };
    let arguments = site.arguments.iter().filter_map(|argument| {
        let register = argument.forwarded.register;
        let mut location = Bytecode::default();
        let value = encoder.value(records.terms(argument.value?), register.bytes)?;
        location.in_register(encoder.number(register)?);
        Some((location, value))
    });
    Call {
        code: site.start..site.return_offset,
        is_tail_call: site.is_tail_call,
        callee: origin.map(|callee| encoder.symbols.get(encoder.module, callee)),
        target,
        arguments: arguments.collect(),
    }
}
