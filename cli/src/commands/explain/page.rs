//! An explanation as one web page, with no script and nothing to fetch.
//!
//! Each instruction has a hidden radio button, and each of its lines is a label for that. Generated rules then light
//! up its lines and its relatives', and show its card. maud escapes all text, and the rules hold only numbers.

use std::collections::HashMap;
use std::fmt::Write;

use clew_systems::explain::{Call, Cause, Change, Function, Life, Line, Listing, Span, Trace, Variable};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::tally::{Tally, headline};
use super::text::NO_DEBUG_INFORMATION;

const STYLE: &str = include_str!("page.css");
/// How many marks the scale over the bars has at most.
const TICKS: u32 = 12;
/// How many relatives a card lists, and how many characters of each. The listings light up all of them.
const MAX_RELATIVES: usize = 8;
const MENTION_LENGTH: usize = 48;
/// Into how many groups the radio buttons go at most. Each nests in the last, and browsers limit that depth.
const MAX_GROUPS: usize = 64;

struct Page<'explained> {
    function: &'explained Function,
    trace: &'explained Trace,
    /// The id of the instruction whose bytes start at each offset.
    ids: HashMap<u32, usize>,
    /// The instructions that were made for each input line.
    families: HashMap<usize, Vec<usize>>,
    /// The instructions that were folded into each.
    absorbed: HashMap<usize, Vec<usize>>,
}

pub fn render(function: &Function, trace: &Trace) -> String {
    let page = Page::new(function, trace);
    let main = html! {
        main {
            @if function.is_described { (page.variables()) }
            (page.stages())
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
                title { (function.name) " - clew explain" }
                style { (PreEscaped(STYLE)) (PreEscaped(page.rules())) }
            }
            body {
                (page.heading())
                (page.after_buttons(0, main))
            }
        }
    };
    markup.into_string()
}

impl<'explained> Page<'explained> {
    fn new(function: &'explained Function, trace: &'explained Trace) -> Self {
        let encoded = trace.listings.last().into_iter().flat_map(|listing| listing.blocks.iter().flatten());
        let ids = encoded.filter_map(|line| Some((line.offset?, line.id))).collect();
        let mut page = Self { function, trace, ids, families: HashMap::new(), absorbed: HashMap::new() };
        for (id, life) in trace.lives.iter().enumerate() {
            life.input.iter().for_each(|(line, _)| page.families.entry(*line).or_default().push(id));
            folded_into(life).for_each(|user| page.absorbed.entry(user).or_default().push(id));
        }
        page
    }

    /// Choosing an instruction sets properties, named by id (`i`) or input line (`f`), that lines and cards read.
    fn rules(&self) -> String {
        let mut rules = String::new();
        for (id, life) in self.trace.lives.iter().enumerate() {
            let family = life.input.as_ref().map(|(line, _)| format!("f{line}"));
            let folds = folded_into(life).chain(self.absorbed.get(&id).into_iter().flatten().copied());
            let related =
                family.iter().cloned().chain(folds.map(|other| format!("i{other}"))).map(|class| (class, "related"));
            _ = write!(rules, "#i{id}:checked~.g{}{{--c{id}:block", id / self.group_size());
            for (name, colour) in related.chain([(format!("i{id}"), "chosen")]) {
                _ = write!(rules, ";--{name}:var(--{colour});--s{name}:seek{}", id % 2);
            }
            let [colour, seek] =
                ["", "s"].map(|prefix| family.as_ref().map_or("none".into(), |name| format!("var(--{prefix}{name})")));
            _ = write!(rules, "}}.i{id}{{background:var(--i{id},{colour});animation-name:var(--si{id},{seek})}}");
            _ = writeln!(rules, ".c{id}{{display:var(--c{id},none)}}");
        }
        rules
    }

    /// Puts `content` after every radio button. A browser matches `~` by walking back through the siblings, so the
    /// buttons are in groups, each followed by an element that holds the rest.
    fn after_buttons(&self, first: usize, content: Markup) -> Markup {
        let end = self.trace.lives.len().min(first + self.group_size());
        html! {
            @for id in first..end { input type="radio" name="chosen" id={ "i" (id) } hidden; }
            div class={ "g" (first / self.group_size()) } {
                @if end < self.trace.lives.len() { (self.after_buttons(end, content)) } @else { (content) }
            }
        }
    }

    fn group_size(&self) -> usize {
        self.trace.lives.len().div_ceil(MAX_GROUPS).max(MAX_GROUPS)
    }

    fn heading(&self) -> Markup {
        let function = self.function;
        html! {
            header {
                h1 { (function.name) }
                p {
                    @if let Some((file, line)) = &function.source { (file) ":" (line) ", " }
                    (function.size) " bytes: "
                    @if function.is_described { (headline(function)) } @else { "it " (NO_DEBUG_INFORMATION) }
                }
            }
        }
    }

    fn variables(&self) -> Markup {
        let tally = Tally::of_variables(&self.function.variables);
        let step = self.function.size.div_ceil(TICKS).next_power_of_two();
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
                div.bars { @for variable in &self.function.variables { (self.variable(variable)) } }
                p.readout {}
            }
        }
    }

    fn variable(&self, variable: &Variable) -> Markup {
        let tally = Tally::of_variables([variable]);
        html! {
            div.row {
                span.name {
                    (variable.name)
                    small {
                        @if let Some((function, line)) = &variable.inlined_from { (function) "@" (line) }
                        @else { "line " (variable.line) }
                    }
                }
                div.bar { @for span in &variable.spans { (self.span(variable, span)) } }
                small { @if tally.total == 0 { "no code" } @else { (tally.share(tally.described())) } }
            }
        }
    }

    fn span(&self, variable: &Variable, span: &Span) -> Markup {
        let (start, end) = (span.code.start, span.code.end);
        let place = format!("left:{};width:{}", self.percentage(start), self.percentage(end - start));
        html! {
            div.span.located[span.location.is_some()] data-kind=[span.cause.as_ref().map(|cause| cause.kind.name())] style=(place) tabindex="0" {
                @if let Some(location) = &span.location { code { (location) } }
                p.tip {
                    b { (variable.name) } " at " (format!("{start:#x}..{end:#x}")) ": "
                    @if let Some(location) = &span.location { code { (location) } " " }
                    @if let Some(cause) = &span.cause { (self.cause(cause)) }
                }
            }
        }
    }

    fn cause(&self, cause: &Cause) -> Markup {
        html! {
            em data-kind=(cause.kind.name()) { (cause.kind.name()) } " "
            @match cause.offset.and_then(|offset| self.ids.get(&offset)) {
                Some(&id) => (link(id, &cause.text)),
                None => (cause.text),
            }
        }
    }

    fn stages(&self) -> Markup {
        html! {
            section #stages {
                h2 { "Stages" small { "click an instruction to follow it" } }
                div.stages { @for alike in self.trace.listings.chunk_by(are_alike) { (self.column(alike)) } }
                div.cards { @for (id, life) in self.trace.lives.iter().enumerate() { (self.card(id, life)) } }
            }
        }
    }

    /// One column serves a stage and those after it that change nothing.
    fn column(&self, alike: &[Listing]) -> Markup {
        let (listing, stages) =
            (&alike[alike.len() - 1], Vec::from_iter(alike.iter().map(|listing| listing.stage.name())));
        html! {
            div.stage {
                h3 { (stages.join(", ")) small { (listing.blocks.iter().map(Vec::len).sum::<usize>()) } }
                div.listing {
                    @for (number, lines) in listing.blocks.iter().enumerate() {
                        h4 { "bb." (number) }
                        @for line in lines { (self.line(line)) }
                    }
                }
            }
        }
    }

    fn line(&self, line: &Line) -> Markup {
        html! {
            label for={ "i" (line.id) } class={ "i" (line.id) } {
                @if let Some(offset) = line.offset { small { (format!("{offset:#04x} ")) } }
                (line.text)
            }
        }
    }

    fn card(&self, id: usize, life: &Life) -> Markup {
        let family = life.input.as_ref().map_or(&[][..], |(line, _)| &self.families[line]);
        let others = |title: &str, ids: &[usize]| {
            html! {
                @if ids.iter().any(|&other| other != id) {
                    p { (title) @for &other in ids.iter().filter(|&&other| other != id).take(MAX_RELATIVES) { " " (self.mention(other)) } }
                }
            }
        };
        html! {
            div class={ "card c" (id) } {
                p {
                    b { "#" (id) }
                    @if life.source_line != 0 { " source line " (life.source_line) "," }
                    @if let Some((line, text)) = &life.input { " input line " (line) ": " code { (text) } }
                }
                dl {
                    @for step in &life.steps {
                        dt { (step.system) }
                        dd {
                            @match &step.change {
                                Change::Made(text) => { "made " code { (text) } }
                                Change::Rewritten(text) => { "rewrote it as " code { (text) } }
                                Change::Moved => "moved it",
                                Change::FoldedInto(user) => { "folded it into " (self.mention(*user)) }
                                Change::Erased => "erased it",
                            }
                        }
                    }
                }
                (others("Folded into it:", self.absorbed.get(&id).map_or(&[], Vec::as_slice)))
                (others("Made for the same input line:", family))
            }
        }
    }

    /// A link to an instruction, with the last text that it had.
    fn mention(&self, id: usize) -> Markup {
        let text = self.trace.lives[id].steps.iter().rev().find_map(|step| match &step.change {
            Change::Made(text) | Change::Rewritten(text) => Some(text.chars().take(MENTION_LENGTH).collect::<String>()),
            _ => None,
        });
        html! { code { (link(id, &format!("#{id} {}", text.unwrap_or_default()))) } }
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
                                @match self.ids.get(&call.offset) { Some(&id) => (link(id, callee)), None => (callee) }
                                small { "line " (call.line) (format!(", {:#x}", call.offset)) }
                            }
                        }
                        td { code { (register) } }
                        td { @match value { Ok(value) => code { (value) }, Err(cause) => (self.cause(cause)) } }
                    }
                }
            }
        }
    }

    fn percentage(&self, bytes: u32) -> String {
        format!("{:.3}%", 100.0 * f64::from(bytes) / f64::from(self.function.size.max(1)))
    }
}

fn are_alike(first: &Listing, second: &Listing) -> bool {
    let content = |(block, lines): (usize, &Vec<Line>)| {
        (block, Vec::from_iter(lines.iter().map(|line| (line.id, line.text.clone()))))
    };
    first.blocks.iter().enumerate().map(content).eq(second.blocks.iter().enumerate().map(content))
}

/// Text that chooses an instruction.
fn link(id: usize, text: &str) -> Markup {
    html! { label.link for={ "i" (id) } { (text) } }
}

fn folded_into(life: &Life) -> impl Iterator<Item = usize> {
    life.steps.iter().filter_map(|step| if let Change::FoldedInto(user) = step.change { Some(user) } else { None })
}
