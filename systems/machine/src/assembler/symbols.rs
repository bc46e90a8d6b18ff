//! Labels, assignments, and the directives that describe a symbol.

use clew_engine::{TextOffset, index_type};
use object::elf;
use rustc_hash::FxHashMap;

use super::text::{self, leading_name, split_arguments};
use super::{Assembler, Base, Outcome, Problem, SectionId, Value};

index_type! {
    /// An entry of [`Unit::symbols`](super::Unit::symbols).
    pub SymbolId
}

/// What the text says of a name. The module may say more.
#[derive(Clone, Default)]
pub struct Symbol {
    pub name: String,
    pub meaning: Meaning,
    pub binding: Option<elf::SymbolBind>,
    pub kind: Option<elf::SymbolType>,
    pub visibility: Option<elf::SymbolVisibility>,
    pub size: Option<u64>,
    /// Whether it has no name in the object: it is a numbered label, or a second statement's label of one name.
    pub is_nameless: bool,
    /// That of the chunk that names it first.
    pub position: TextOffset,
    /// The chunk that has defined it in this pass.
    definer: Option<usize>,
    is_label: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Meaning {
    #[default]
    Undefined,
    At(SectionId, i64),
    Number(i64),
    /// An offset from a symbol that the text doesn't define.
    Alias(SymbolId, i64),
    Common {
        alignment: u64,
    },
}

/// What `.symver` asks for.
pub struct Version {
    pub symbol: SymbolId,
    /// With its `@` signs.
    pub name: String,
    /// Whether the symbol loses its own name.
    pub replaces: bool,
}

#[derive(Default)]
pub(super) struct Symbols {
    pub all: Vec<Symbol>,
    pub versions: Vec<Version>,
    /// By name and instance. A numbered label has an instance for each definition, and a named one has one for each
    /// chunk that defines it after the first.
    ids: FxHashMap<(String, usize), SymbolId>,
    /// How often this pass has defined each numbered label.
    counts: FxHashMap<String, usize>,
    /// What this pass has taken symbols for before it defined them.
    guesses: FxHashMap<SymbolId, Meaning>,
    /// Whether this pass has changed which symbol a name means, or who can see one.
    has_news: bool,
}

impl Symbol {
    /// Whether the text says anything of it.
    pub fn is_described(&self) -> bool {
        let is_stated =
            self.binding.is_some() || self.kind.is_some() || self.visibility.is_some() || self.size.is_some();
        self.meaning != Meaning::Undefined || is_stated
    }

    /// Whether another object's definition may take its place.
    fn is_exported(&self) -> bool {
        self.binding.is_some_and(|binding| binding != elf::STB_LOCAL)
    }
}

impl Symbols {
    /// Says whether all guesses were right, and if not gets ready for another pass.
    pub fn end_pass(&mut self) -> bool {
        for symbol in &mut self.all {
            if symbol.definer.take().is_none() {
                symbol.meaning = Meaning::Undefined;
            }
        }
        let were_right = self.guesses.drain().all(|(id, guess)| self.all[id.index()].meaning == guess);
        let is_settled = !std::mem::take(&mut self.has_news) && were_right;
        if !is_settled {
            self.counts.clear();
            self.versions.clear();
        }
        is_settled
    }

    pub fn constants(&self) -> impl Iterator<Item = (String, i64)> {
        self.all.iter().filter_map(|symbol| match symbol.meaning {
            Meaning::Number(number) => Some((symbol.name.clone(), number)),
            _ => None,
        })
    }
}

impl Assembler<'_> {
    fn instance(&mut self, name: &str, instance: usize) -> SymbolId {
        let (Symbols { all, ids, .. }, (_, position)) = (&mut self.symbols, self.chunk);
        *ids.entry((name.to_owned(), instance)).or_insert_with(|| {
            all.push(Symbol { name: name.to_owned(), is_nameless: instance != 0, position, ..Symbol::default() });
            SymbolId::new(all.len() - 1)
        })
    }

    /// A chunk's own label of that name, or else the common symbol.
    fn symbol_named(&mut self, name: &str) -> SymbolId {
        let (chunk, _) = self.chunk;
        match self.symbols.ids.get(&(name.to_owned(), 1 + chunk)) {
            Some(&own) => own,
            None => self.instance(name, 0),
        }
    }

    pub(super) fn is_defined(&mut self, name: &str) -> bool {
        let known = self.symbols.ids.get(&(name.to_owned(), 0));
        known.is_some_and(|id| self.symbols.all[id.index()].definer.is_some())
            || self.context.constants.contains_key(name)
    }

    pub(super) fn value_of_symbol(&mut self, name: &str) -> Value {
        if let Some(&number) = self.context.constants.get(name)
            && !self.symbols.ids.contains_key(&(name.to_owned(), 0))
        {
            return number.into();
        }
        let id = self.symbol_named(name);
        self.value_of(id)
    }

    fn value_of(&mut self, id: SymbolId) -> Value {
        let symbol = &self.symbols.all[id.index()];
        if symbol.definer.is_none() {
            if let Some(&number) = self.context.constants.get(&symbol.name) {
                return number.into();
            }
            self.symbols.guesses.insert(id, symbol.meaning);
        }
        let from = |base, number| Value { number, base: Some(base), ..Value::default() };
        match symbol.meaning {
            Meaning::Number(number) => number.into(),
            Meaning::Alias(other, offset) if !symbol.is_exported() => from(Base::Symbol(other), offset),
            // A later assignment may move it.
            Meaning::At(section, offset) if !symbol.is_label && !symbol.is_exported() => {
                from(Base::Section(section), offset)
            }
            _ => from(Base::Symbol(id), 0),
        }
    }

    /// `1b` and `1f` are the nearest `1:` before and after.
    pub(super) fn numbered_label(&mut self, word: &str) -> Option<Value> {
        let number = word.strip_suffix(['b', 'f']).filter(|number| number.bytes().all(|byte| byte.is_ascii_digit()))?;
        let defined = self.symbols.counts.get(number).copied().unwrap_or(0);
        let instance = defined + usize::from(word.ends_with('f'));
        // Even one that an earlier statement defines is an instance.
        let id = self.instance(number, 1 + instance);
        Some(self.value_of(id))
    }

    /// The section and offset of a plain address in the text.
    pub(super) fn place_of(&self, value: Value) -> Option<(SectionId, i64)> {
        if value.less.is_some() || !value.modifier.is_empty() {
            return None;
        }
        match value.base? {
            Base::Section(section) => Some((section, value.number)),
            Base::Symbol(id) => match self.symbols.all[id.index()].meaning {
                Meaning::At(section, offset) => Some((section, offset.wrapping_add(value.number))),
                _ => None,
            },
        }
    }

    /// How far an address is past the next byte, if that is known before linking.
    pub fn distance_to(&self, value: Value) -> Option<i64> {
        let (section, offset) = self.place_of(value)?;
        let (current, next) = self.sections.next_place();
        (section == current && self.is_local(value)).then(|| offset.wrapping_sub(next))
    }

    /// Whether an address is in the text, under no name that other objects see.
    pub fn is_local(&self, value: Value) -> bool {
        let is_exported = matches!(value.base, Some(Base::Symbol(id)) if self.symbols.all[id.index()].is_exported());
        !is_exported && self.place_of(Value { modifier: "", ..value }).is_some()
    }

    /// The name of the symbol that a value counts from, or nothing.
    pub fn name_in(&self, value: Value) -> &str {
        if let Some(Base::Symbol(id)) = value.base { &self.symbols.all[id.index()].name } else { "" }
    }

    /// Inlining repeats statements, so one may define a name that an earlier one has. It then means its own.
    pub(super) fn define_label(&mut self, name: &str) -> Outcome {
        let (chunk, _) = self.chunk;
        let mut id;
        if name.bytes().all(|byte| byte.is_ascii_digit()) {
            let count = self.symbols.counts.entry(name.to_owned()).or_default();
            *count += 1;
            let instance = 1 + *count;
            id = self.instance(name, instance);
        } else {
            id = self.symbol_named(name);
            let symbol = &self.symbols.all[id.index()];
            if symbol.definer.is_some_and(|definer| definer != chunk) && !symbol.is_exported() {
                id = self.instance(name, 1 + chunk);
                self.symbols.has_news = true;
            }
        }
        let (section, offset) = self.sections.next_place();
        self.define(id, Meaning::At(section, offset), true)
    }

    fn define(&mut self, id: SymbolId, meaning: Meaning, is_label: bool) -> Outcome {
        let (symbol, (chunk, _)) = (&mut self.symbols.all[id.index()], self.chunk);
        if symbol.definer.is_some() && (is_label || symbol.is_label) {
            return Err(Problem::Mistake(format!("the assembly defines `{}` twice", symbol.name)));
        }
        (symbol.meaning, symbol.definer, symbol.is_label) = (meaning, Some(chunk), is_label);
        Ok(())
    }

    pub(super) fn assign(&mut self, name: &str, expression: &str) -> Option<Outcome> {
        if name == "." {
            return self.data_directive(".org", expression);
        }
        let value = self.value(expression).filter(|value| value.less.is_none() && value.modifier.is_empty())?;
        let id = self.symbol_named(name);
        let meaning = match (value.base, self.place_of(value)) {
            (None, _) => Meaning::Number(value.number),
            (_, Some((section, offset))) => Meaning::At(section, offset),
            (Some(Base::Symbol(other)), _) if other != id => Meaning::Alias(other, value.number),
            _ => return None,
        };
        if let Some(Base::Symbol(other)) = value.base {
            let Symbol { kind, size, .. } = self.symbols.all[other.index()];
            let symbol = &mut self.symbols.all[id.index()];
            (symbol.kind, symbol.size) = (symbol.kind.or(kind), symbol.size.or(size));
        }
        Some(self.define(id, meaning, false))
    }

    pub(super) fn symbol_directive(&mut self, directive: &str, arguments: &str) -> Option<Outcome> {
        match directive {
            ".globl" | ".global" => self.bind(arguments, elf::STB_GLOBAL)?,
            ".weak" => self.bind(arguments, elf::STB_WEAK)?,
            ".local" => self.bind(arguments, elf::STB_LOCAL)?,
            ".hidden" => self.hide(arguments, elf::STV_HIDDEN)?,
            ".protected" => self.hide(arguments, elf::STV_PROTECTED)?,
            ".internal" => self.hide(arguments, elf::STV_INTERNAL)?,
            // Any name that the text doesn't define is another object's.
            ".extern" => {}
            ".set" | ".equ" | ".equiv" | ".type" | ".size" | ".symver" | ".weakref" | ".comm" | ".lcomm" => {
                let (name, rest) = leading_name(arguments)?;
                return self.describe(directive, &name, rest.strip_prefix(',').unwrap_or(rest).trim());
            }
            _ => return None,
        }
        Some(Ok(()))
    }

    fn describe(&mut self, directive: &str, name: &str, description: &str) -> Option<Outcome> {
        let id = self.symbol_named(name);
        match directive {
            ".type" => self.set_kind(id, description.trim_matches(['@', '%', '#', '"']))?,
            ".size" => self.symbols.all[id.index()].size = Some(self.number(description)?.try_into().ok()?),
            ".symver" => {
                let (version, option) = description.split_once(',').unwrap_or((description, ""));
                let name = version.trim().trim_matches('"').to_owned();
                let replaces = name.contains("@@@") || option.trim() == "remove";
                if !name.contains('@') || name.contains('\0') || !matches!(option.trim(), "" | "remove") {
                    return None;
                }
                self.symbols.versions.push(Version { symbol: id, name, replaces });
            }
            ".weakref" => {
                self.bind(description, elf::STB_WEAK)?;
                return self.assign(name, description);
            }
            ".comm" | ".lcomm" => return self.common(id, directive == ".lcomm", description),
            ".equiv" if self.is_defined(name) => return None,
            _ => return self.assign(name, description),
        }
        Some(Ok(()))
    }

    fn bind(&mut self, names: &str, binding: elf::SymbolBind) -> Option<()> {
        for name in split_arguments(names) {
            let id = self.symbol_named(&text::name(name)?);
            let symbol = &mut self.symbols.all[id.index()];
            // `.weak` outweighs `.globl`, in either order.
            if symbol.binding.is_none() || binding != elf::STB_GLOBAL && self.pass == 0 {
                symbol.binding = Some(binding);
                self.symbols.has_news = true;
            }
        }
        Some(())
    }

    fn hide(&mut self, names: &str, visibility: elf::SymbolVisibility) -> Option<()> {
        for name in split_arguments(names) {
            let id = self.symbol_named(&text::name(name)?);
            self.symbols.all[id.index()].visibility = Some(visibility);
        }
        Some(())
    }

    fn set_kind(&mut self, id: SymbolId, name: &str) -> Option<()> {
        let symbol = &mut self.symbols.all[id.index()];
        symbol.kind = Some(match name {
            "function" | "STT_FUNC" => elf::STT_FUNC,
            "object" | "STT_OBJECT" => elf::STT_OBJECT,
            "tls_object" | "STT_TLS" => elf::STT_TLS,
            "notype" | "STT_NOTYPE" => elf::STT_NOTYPE,
            "gnu_indirect_function" | "STT_GNU_IFUNC" => elf::STT_GNU_IFUNC,
            _ => return None,
        });
        Some(())
    }

    fn common(&mut self, id: SymbolId, is_local: bool, arguments: &str) -> Option<Outcome> {
        let (size, alignment) = match split_arguments(arguments)[..] {
            [size] => (self.number(size)?, 1),
            [size, alignment] => (self.number(size)?, self.number(alignment)?),
            _ => return None,
        };
        let size = u64::try_from(size).ok()?;
        let alignment = u64::try_from(alignment).ok().filter(|&bytes| bytes.is_power_of_two() && bytes <= 1 << 30)?;
        let symbol = &mut self.symbols.all[id.index()];
        (symbol.size, symbol.kind) = (Some(size), Some(elf::STT_OBJECT));
        if is_local || symbol.binding == Some(elf::STB_LOCAL) {
            let (section, offset) = self.sections.reserve_zeros(size, alignment)?;
            return Some(self.define(id, Meaning::At(section, offset), true));
        }
        symbol.binding.get_or_insert(elf::STB_GLOBAL);
        Some(self.define(id, Meaning::Common { alignment }, false))
    }
}
