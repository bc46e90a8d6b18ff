//! The bars that show where each variable is along the final code.

use clew_systems::explain::{Span, Variable, demangled};
use maud::{Markup, html};

use super::Page;
use crate::commands::explain::tally::{Tally, folded_summary};

/// How many marks the scale over the bars has at most.
const TICKS: u32 = 12;
/// With more parts than this in all bars, a gap has only a plain tip, and like parts in a row are one.
const MAX_DETAILED_SPANS: usize = 1500;

impl Page<'_> {
    pub(super) fn variables(&self) -> Markup {
        let (own, folded) = (&self.function.variables, &self.answer.folded);
        let spans_of = |variables: &[Variable]| variables.iter().map(|variable| variable.spans.len()).sum::<usize>();
        let is_detailed = spans_of(own) <= MAX_DETAILED_SPANS;
        let lists_folded = spans_of(own) + spans_of(folded) <= MAX_DETAILED_SPANS;
        let (tally, step) = (Tally::of_variables(own), self.function.size.div_ceil(TICKS).next_power_of_two());
        html! {
            section #variables {
                h2 { "Variables" small { "along the final code; point at a part of a bar, or click it" } }
                p.legend {
                    span { i.located {} "located " (tally.share(tally.described())) }
                    @for (kind, amount, _) in tally.rows() {
                        span { i data-kind=(kind.name()) {} (kind.name()) " " (tally.share(amount)) }
                    }
                }
                div.row.scale {
                    span {}
                    div.bar {
                        @for offset in (0..self.function.size).step_by(step as usize) {
                            span style={ "left:" (self.percentage(offset)) } { (format!("{offset:#x}")) }
                        }
                    }
                }
                div.bars {
                    @for variable in own { (self.variable(variable, is_detailed)) }
                    @if !folded.is_empty() {
                        details {
                            summary { (folded_summary(folded)) }
                            @if lists_folded { @for variable in folded { (self.variable(variable, true)) } }
                            @else { "Ask with --inlined, --line or --variable for their bars." }
                        }
                    }
                }
                p.readout {}
            }
        }
    }

    fn variable(&self, variable: &Variable, is_detailed: bool) -> Markup {
        let tally = Tally::of_variables([variable]);
        let gap = |span: &Span| span.cause.as_ref().filter(|_| span.location.is_none()).map(|cause| cause.kind);
        let are_alike = |first: &Span, second: &Span| first.code.end == second.code.start && gap(first) == gap(second);
        html! {
            div.row {
                span.name {
                    (variable.name)
                    small {
                        @if let Some((function, line)) = &variable.inlined_from { (function) "@" (line) }
                        @else { "line " (variable.line) }
                    }
                }
                div.bar {
                    @if is_detailed { @for span in &variable.spans { (self.span(variable, span)) } }
                    @else { @for run in variable.spans.chunk_by(are_alike) { (self.run(run)) } }
                }
                small { @if tally.total == 0 { "no code" } @else { (tally.share(tally.described())) } }
            }
        }
    }

    fn span(&self, variable: &Variable, span: &Span) -> Markup {
        let (start, end, location) = (span.code.start, span.code.end, span.location.as_deref().map(demangled));
        let kind = span.cause.as_ref().map(|cause| cause.kind.name());
        html! {
            div.span.located[location.is_some()] data-kind=[kind] style=(self.place(start, end)) tabindex="0" {
                @if let Some(location) = &location { code { (location) } }
                p.tip {
                    b { (variable.name) } " at " (format!("{start:#x}..{end:#x}")) ": "
                    @if let Some(location) = &location { code { (location) } " " }
                    @if let Some(cause) = &span.cause { (self.cause(cause)) }
                }
            }
        }
    }

    /// Spans that are all located, or all gaps of one kind.
    fn run(&self, spans: &[Span]) -> Markup {
        let (first, place) = (&spans[0], self.place(spans[0].code.start, spans[spans.len() - 1].code.end));
        match first.cause.as_ref().filter(|_| first.location.is_none()) {
            Some(cause) => html! { b data-kind=(cause.kind.name()) title=(demangled(&cause.text)) style=(place) {} },
            None => html! { b style=(place) {} },
        }
    }

    fn place(&self, start: u32, end: u32) -> String {
        format!("left:{};width:{}", self.percentage(start), self.percentage(end - start))
    }

    fn percentage(&self, bytes: u32) -> String {
        format!("{:.2}%", 100.0 * f64::from(bytes) / f64::from(self.function.size.max(1)))
    }
}
