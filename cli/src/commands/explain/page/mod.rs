//! An explanation as one web page, with no script and nothing to fetch. maud escapes all text.

mod source;
mod stages;
mod variables;

use std::collections::HashMap;
use std::path::Path;

use clew_systems::explain::{Call, Cause, Function, Trace, demangled};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use stages::Stages;

use super::question::Answer;
use super::tally::headline;
use super::text::NO_DEBUG_INFORMATION;

const STYLE: &str = include_str!("style.css");

struct Page<'explained> {
    answer: &'explained Answer,
    function: &'explained Function,
    stages: Stages<'explained>,
    /// The id of the instruction whose bytes start at each offset.
    ids: HashMap<u32, usize>,
}

/// A source that isn't where the debug information says is looked for beside the `input`.
pub fn render(answer: &Answer, trace: &Trace, input: &Path) -> String {
    let (function, encoded) = (&answer.function, trace.listings.last());
    let code: Vec<_> = encoded.into_iter().flat_map(|listing| listing.blocks.iter().flatten()).collect();
    let ids = code.iter().filter_map(|line| Some((line.offset?, line.id))).collect();
    let page = Page { answer, function, stages: Stages::new(trace, answer.lines.first().map(|line| line.line)), ids };
    let main = html! {
        main {
            @if function.is_described { (page.variables()) }
            @if !function.lines.is_empty() { (page.source(&code, input)) }
            (page.stages.section())
            @if function.calls.iter().any(|call| !call.arguments.is_empty()) { (page.calls()) }
        }
    };
    let markup = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (demangled(&function.name)) " - clew explain" }
                style { (PreEscaped(STYLE)) (PreEscaped(page.stages.rules())) }
            }
            body {
                (page.heading())
                (page.stages.after_buttons(0, main))
            }
        }
    };
    markup.into_string()
}

impl Page<'_> {
    fn heading(&self) -> Markup {
        let function = self.function;
        html! {
            header {
                h1 { (demangled(&function.name)) }
                p {
                    @if let Some((file, line)) = &function.source { (file) ":" (line) ", " }
                    (function.size) " bytes: "
                    @if function.is_described { (headline(function)) } @else { "it " (NO_DEBUG_INFORMATION) }
                }
            }
        }
    }

    fn cause(&self, cause: &Cause) -> Markup {
        html! {
            em data-kind=(cause.kind.name()) { (cause.kind.name()) } " "
            (self.link(cause.offset, &cause.text))
        }
    }

    /// Text that chooses the instruction at an offset, if there is one.
    fn link(&self, offset: Option<u32>, text: &str) -> Markup {
        self.stages.link(offset.and_then(|offset| self.ids.get(&offset)).copied(), &demangled(text))
    }

    fn calls(&self) -> Markup {
        html! {
            section #calls {
                h2 { "Calls" small { "what a debugger can know of each argument while the callee runs" } }
                table { @for call in &self.function.calls { (self.call(call)) } }
            }
        }
    }

    fn call(&self, call: &Call) -> Markup {
        let callee = call.callee.as_deref().unwrap_or("(indirect)");
        html! {
            tbody {
                @for (position, (register, value)) in call.arguments.iter().enumerate() {
                    tr {
                        @if position == 0 {
                            th rowspan=(call.arguments.len()) {
                                (self.link(Some(call.offset), callee))
                                small { "line " (call.line) (format!(", {:#x}", call.offset)) }
                            }
                        }
                        td { code { (register) } }
                        td { @match value { Ok(value) => code { (demangled(value)) }, Err(cause) => (self.cause(cause)) } }
                    }
                }
            }
        }
    }
}
