//! The function after each stage, and the story of each instruction.
//!
//! Each instruction has a hidden radio button, and each of its lines is a label for that. Generated rules then light
//! up its lines and its relatives', and show its card. The rules hold only numbers.

use std::collections::HashMap;
use std::fmt::Write;

use clew_systems::explain::{Change, Life, Line, Listing, Trace, demangled};
use maud::{Markup, html};

/// Each instruction takes over a kilobyte. A function that ever had more has only some followed.
const MAX_ALL_FOLLOWED: usize = 1000;
const MAX_SOME_FOLLOWED: usize = 300;
/// How many characters of an instruction are shown.
const LINE_LENGTH: usize = 160;
/// How many relatives a card lists, and how many characters of each. The listings light up all of them.
const MAX_RELATIVES: usize = 8;
const MENTION_LENGTH: usize = 48;
/// Into how many groups the radio buttons go at most. Each nests in the last, and browsers limit that depth.
const MAX_GROUPS: usize = 64;

pub(super) struct Stages<'explained> {
    trace: &'explained Trace,
    /// The instructions that are shown, in order of id.
    followed: Vec<usize>,
    /// The instructions that were made for each input line.
    families: HashMap<usize, Vec<usize>>,
    /// The instructions that were folded into each.
    absorbed: HashMap<usize, Vec<usize>>,
}

impl<'explained> Stages<'explained> {
    /// In a large function, follows the instructions nearest to that source line, or else those of its first lines.
    pub fn new(trace: &'explained Trace, source_line: Option<u32>) -> Self {
        let mut followed = Vec::from_iter(0..trace.lives.len());
        if followed.len() > MAX_ALL_FOLLOWED {
            let middle = source_line.or(trace.lives.first().map(|life| life.source_line)).unwrap_or(0);
            followed.sort_by_key(|&id| trace.lives[id].source_line.abs_diff(middle));
            followed.truncate(MAX_SOME_FOLLOWED);
            followed.sort_unstable();
        }
        let mut stages = Self { trace, followed, families: HashMap::new(), absorbed: HashMap::new() };
        for (id, life) in trace.lives.iter().enumerate() {
            life.input.iter().for_each(|(line, _)| stages.families.entry(*line).or_default().push(id));
            folded_into(life).for_each(|user| stages.absorbed.entry(user).or_default().push(id));
        }
        stages
    }

    /// Choosing an instruction sets properties, named by id (`i`) or input line (`f`), that lines and cards read.
    pub fn rules(&self) -> String {
        let mut rules = String::new();
        for (place, &id) in self.followed.iter().enumerate() {
            let life = &self.trace.lives[id];
            let family = life.input.as_ref().map(|(line, _)| format!("f{line}"));
            let folds = folded_into(life).chain(self.absorbed.get(&id).into_iter().flatten().copied());
            let related =
                family.iter().cloned().chain(folds.map(|other| format!("i{other}"))).map(|class| (class, "related"));
            _ = write!(rules, "#i{id}:checked~.g{}{{--c{id}:block", place / self.group_size());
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
    pub fn after_buttons(&self, first: usize, content: Markup) -> Markup {
        let end = self.followed.len().min(first + self.group_size());
        html! {
            @for id in &self.followed[first..end] { input type="radio" name="chosen" id={ "i" (id) } hidden; }
            div class={ "g" (first / self.group_size()) } {
                @if end < self.followed.len() { (self.after_buttons(end, content)) } @else { (content) }
            }
        }
    }

    fn group_size(&self) -> usize {
        self.followed.len().div_ceil(MAX_GROUPS).max(MAX_GROUPS)
    }

    pub fn section(&self) -> Markup {
        html! {
            section #stages {
                h2 {
                    "Stages"
                    small {
                        "click an instruction to follow it"
                        @if self.followed.len() < self.trace.lives.len() {
                            "; the function is large, so only " (self.followed.len()) " are here, and --line chooses which"
                        }
                    }
                }
                div.stages { @for alike in self.trace.listings.chunk_by(are_alike) { (self.column(alike)) } }
                div.cards { @for &id in &self.followed { (self.card(id, &self.trace.lives[id])) } }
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
                        @let shown = || lines.iter().filter(|line| self.follows(line.id));
                        @if shown().next().is_some() { h4 { "bb." (number) } }
                        @for line in shown() { (self.line(line)) }
                    }
                }
            }
        }
    }

    pub fn line(&self, line: &Line) -> Markup {
        let (offset, text) = (line.offset.map(|offset| format!("{offset:#04x} ")), brief(&line.text, LINE_LENGTH));
        html! {
            @if self.follows(line.id) {
                label for={ "i" (line.id) } class={ "i" (line.id) } {
                    @if let Some(offset) = offset { small { (offset) } }
                    (text)
                }
            } @else {
                (offset.unwrap_or_default()) (text) "\n"
            }
        }
    }

    /// Text that chooses an instruction, if that is followed.
    pub fn link(&self, id: Option<usize>, text: &str) -> Markup {
        match id.filter(|&id| self.follows(id)) {
            Some(id) => html! { label.link for={ "i" (id) } { (text) } },
            None => html! { (text) },
        }
    }

    fn follows(&self, id: usize) -> bool {
        self.followed.binary_search(&id).is_ok()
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
                    @if let Some((line, text)) = &life.input { " input line " (line) ": " code { (brief(text, LINE_LENGTH)) } }
                }
                dl {
                    @for step in &life.steps {
                        dt { (step.system) }
                        dd {
                            @match &step.change {
                                Change::Made(text) => { "made " code { (brief(text, LINE_LENGTH)) } }
                                Change::Rewritten(text) => { "rewrote it as " code { (brief(text, LINE_LENGTH)) } }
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
            Change::Made(text) | Change::Rewritten(text) => Some(brief(text, MENTION_LENGTH)),
            _ => None,
        });
        html! { code { (self.link(Some(id), &format!("#{id} {}", text.unwrap_or_default()))) } }
    }
}

fn are_alike(first: &Listing, second: &Listing) -> bool {
    let content = |(block, lines): (usize, &Vec<Line>)| {
        (block, Vec::from_iter(lines.iter().map(|line| (line.id, line.text.clone()))))
    };
    first.blocks.iter().enumerate().map(content).eq(second.blocks.iter().enumerate().map(content))
}

fn brief(text: &str, length: usize) -> String {
    let text = demangled(text);
    text.char_indices().nth(length).map_or_else(|| text.clone(), |(end, _)| format!("{}…", &text[..end]))
}

fn folded_into(life: &Life) -> impl Iterator<Item = usize> {
    life.steps.iter().filter_map(|step| if let Change::FoldedInto(user) = step.change { Some(user) } else { None })
}
