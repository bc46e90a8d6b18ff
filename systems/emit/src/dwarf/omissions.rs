//! What was collected and yet can't be written, for `clew explain`. Only the whole image can say, since a symbol's
//! address is usable or not by what every function references.

use std::ops::Range;

use clew_engine::GlobalId;
use clew_machine::TargetModule;
use clew_machine::compiled::{Locations, Term};
use clew_module::metadata::{Key, Node};

use super::expressions::{Encoder, has_static_address};
use super::index::Index;
use super::units::{Described, Units};
use crate::image::Image;
use crate::report::TermNames;

pub type Omissions = Vec<(GlobalId, Omission)>;

/// Indexes are into the function's records. `symbol` names an address that the linker wouldn't fill in.
pub enum Omission {
    /// A location, but for the pieces in `kept`.
    Location {
        variable: usize,
        code: Range<u32>,
        kept: Option<String>,
        symbol: Option<String>,
    },
    Argument {
        call: usize,
        argument: usize,
        symbol: Option<String>,
    },
    /// A location of some members of a class that is shown whole or not at all.
    PartialObject {
        variable: usize,
        code: Range<u32>,
    },
    /// Every location of a variable whose type can't be described.
    Type {
        variable: usize,
    },
    /// A scope that is nested too deeply.
    Scope(usize),
}

pub(super) fn find(
    image: &Image,
    module: &TargetModule,
    units: &Units,
    index: &Index,
    function: &Described,
    found: &mut Omissions,
) {
    let placed = &function.placed;
    let encoder = Encoder::new(image, module, units, function.unit, &placed.symbols);
    let records = &placed.compiled.debug;
    let names = TermNames { module, externals: &placed.compiled.externals };
    let foreign_symbol = |terms: &[Term]| {
        terms.iter().find_map(|&term| match term {
            Term::Address(symbol, _) if !has_static_address(image, module, placed.symbols.get(module, symbol)) => {
                Some(names.symbol(symbol))
            }
            _ => None,
        })
    };
    for (position, variable) in records.variables.iter().enumerate() {
        let node = module.metadata.node(variable.variable);
        if index.has_opaque_type(node) {
            found.push((placed.id, Omission::Type { variable: position }));
            continue;
        }
        let ty = node.node(Key::Type);
        let entries = match &variable.locations {
            Locations::Throughout(span) => &[(0..u32::MAX, *span)][..],
            Locations::List(entries) => entries,
        };
        for (code, span) in entries {
            let terms = records.terms(*span);
            let kept = written_pieces(&encoder, records.terms(*span), ty);
            if kept == terms && encoder.location(terms, ty).is_none() {
                found.push((placed.id, Omission::PartialObject { variable: position, code: code.clone() }));
            } else if kept != terms {
                let kept = encoder.location(&kept, ty).map(|_| names.text(&kept));
                let symbol = foreign_symbol(terms);
                found.push((placed.id, Omission::Location { variable: position, code: code.clone(), kept, symbol }));
            }
        }
    }
    for (call, site) in placed.compiled.call_sites.iter().enumerate() {
        for (argument, passed) in site.arguments.iter().enumerate() {
            let (Some(span), register) = (passed.value, passed.forwarded.register) else { continue };
            if encoder.value(records.terms(span), register.bytes).is_none() || encoder.number(register).is_none() {
                let symbol = foreign_symbol(records.terms(span));
                found.push((placed.id, Omission::Argument { call, argument, symbol }));
            }
        }
    }
}

/// A location with each piece that can't be encoded left empty.
fn written_pieces(encoder: &Encoder, terms: &[Term], ty: Option<Node>) -> Vec<Term> {
    let is_piece = |term: &Term| matches!(term, Term::Piece(_));
    let parts = terms.split_inclusive(is_piece).flat_map(|part| {
        let is_written = encoder.location(part, ty).is_some();
        part.iter().copied().filter(move |term| is_written || is_piece(term))
    });
    parts.collect()
}
