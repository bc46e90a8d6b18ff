//! Sums of what is described and what is missing, by cause.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use clew_systems::explain::{Cause, Function, Kind, Span, Variable};

/// Bytes of scope, or arguments.
#[derive(Default)]
pub struct Tally<'explained> {
    pub total: u64,
    /// By kind and detail.
    missing: BTreeMap<Kind, BTreeMap<&'explained str, u64>>,
}

/// A kind, its sum, and its details with theirs, largest first.
pub type Row<'explained> = (Kind, u64, Vec<(&'explained str, u64)>);

impl<'explained> Tally<'explained> {
    /// Counts each byte of each variable's scope. A variable of which any piece has a location counts as located.
    pub fn of_variables(variables: impl IntoIterator<Item = &'explained Variable>) -> Self {
        Self::of_spans(variables.into_iter().flat_map(|variable| &variable.spans))
    }

    pub fn of_spans(spans: impl IntoIterator<Item = &'explained Span>) -> Self {
        let gap = |span: &'explained Span| span.cause.as_ref().filter(|_| span.location.is_none());
        Self::of(spans.into_iter().map(|span| (span.code.len() as u64, gap(span))))
    }

    pub fn of_arguments(functions: impl IntoIterator<Item = &'explained Function>) -> Self {
        let arguments = functions.into_iter().flat_map(|function| &function.calls).flat_map(|call| &call.arguments);
        Self::of(arguments.map(|(_, value)| (1, value.as_ref().err())))
    }

    fn of(items: impl Iterator<Item = (u64, Option<&'explained Cause>)>) -> Self {
        let mut tally = Self::default();
        for (amount, cause) in items {
            tally.total += amount;
            if let Some(cause) = cause {
                *tally.missing.entry(cause.kind).or_default().entry(&cause.detail).or_default() += amount;
            }
        }
        tally
    }

    pub fn missing(&self) -> u64 {
        self.missing.values().flat_map(BTreeMap::values).sum()
    }

    pub fn described(&self) -> u64 {
        self.total - self.missing()
    }

    /// `amount` as a percentage of the total, rounded down so that only all of it is 100.
    pub fn share(&self, amount: u64) -> String {
        let tenths = (amount * 1000).checked_div(self.total).unwrap_or(0);
        format!("{}.{}%", tenths / 10, tenths % 10)
    }

    /// Largest first.
    pub fn rows(&self) -> Vec<Row<'explained>> {
        let row = |(&kind, details): (&Kind, &BTreeMap<&'explained str, u64>)| {
            let mut details: Vec<_> = details.iter().map(|(&detail, &amount)| (detail, amount)).collect();
            details.sort_by_key(|&(_, amount)| Reverse(amount));
            (kind, details.iter().map(|(_, amount)| amount).sum(), details)
        };
        let mut rows: Vec<Row> = self.missing.iter().map(row).collect();
        rows.sort_by_key(|row| Reverse(row.1));
        rows
    }
}

/// One line on how much of a function is described.
pub fn headline(function: &Function) -> String {
    let (variables, arguments) = (Tally::of_variables(&function.variables), Tally::of_arguments([function]));
    let coverage = match variables.total {
        0 => "no variable is in scope".to_owned(),
        _ => format!("variables have a location in {} of their scopes", variables.share(variables.described())),
    };
    format!("{coverage}; {} of {} call arguments have a value", arguments.described(), arguments.total)
}

/// One line on the variables of inlined calls.
pub fn folded_summary(variables: &[Variable]) -> String {
    let (tally, calls) = (Tally::of_variables(variables), BTreeSet::from_iter(variables.iter().map(|own| own.frame)));
    let counted = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let (variables, calls) = (counted(variables.len(), "variable"), counted(calls.len(), "inlined call"));
    format!("{variables} of {calls}, {} located", tally.share(tally.described()))
}
