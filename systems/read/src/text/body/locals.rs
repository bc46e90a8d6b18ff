//! The names and numbers of a body's values and labels.

use clew_engine::{GlobalId, TextOffset};
use clew_translate::{LocalId, LocalName, Target};
use rustc_hash::FxHashMap;

use super::BodyReader;
use crate::Result;
use crate::text::cursor::decimal;

pub(super) struct LocalNames<'text> {
    /// By number, for those below `dense_limit`.
    numbered: Vec<Option<LocalId>>,
    dense_limit: u64,
    named: FxHashMap<LocalName<'text>, LocalId>,
    /// That of the next definition without a name.
    next_number: u64,
}

impl LocalNames<'_> {
    pub fn new(body_bytes: usize) -> Self {
        let numbered = Vec::with_capacity(body_bytes / 64);
        Self { numbered, dense_limit: body_bytes as u64, named: FxHashMap::default(), next_number: 0 }
    }
}

impl<'load> BodyReader<'load, '_> {
    /// Defines the parameters, whose names are at those places in the function's header.
    pub(super) fn arguments(&mut self, names: &[TextOffset]) -> Result<()> {
        let (body, mut locals) = (self.input, Vec::with_capacity(names.len()));
        for &position in names {
            self.input.seek(position);
            let name = self.optional_name()?;
            locals.push((self.local_to_define(name, position)?, position));
        }
        self.input = body;
        self.translator.arguments(&locals)
    }

    /// Reads the label that starts a block, or numbers the block if it has none.
    pub(super) fn label(&mut self) -> Result<()> {
        let (position, mut ahead) = (self.input.position(), self.input);
        let name = match ahead.peek() {
            b'"' => LocalName::Text(ahead.string()?),
            _ => decimal(ahead.peek_word()).map_or(LocalName::Text(ahead.word().into()), LocalName::Number),
        };
        let is_labelled = ahead.position() != position && ahead.eat(b':');
        if is_labelled {
            self.input = ahead;
        }
        let label = self.local_to_define(is_labelled.then_some(name), position)?;
        self.translator.begin_block(label, position)
    }

    /// Names the labels of this function that a `blockaddress` anywhere in the module takes.
    pub(super) fn take_addresses(&mut self, function: GlobalId) {
        let mut labels: Vec<_> = self.names.labels.get(&function).into_iter().flatten().collect();
        labels.sort_unstable_by_key(|(_, taken)| taken.index);
        for (spelling, taken) in labels {
            // The spelling has lost any quotes, which would tell the name "1" from the number.
            let text = LocalName::Text((&**spelling).into());
            let name = match decimal(spelling) {
                Some(number) if !self.locals.named.contains_key(&text) => LocalName::Number(number),
                _ => text,
            };
            let label = self.mention(name, taken.position);
            self.translator.take_address(Target { label, position: taken.position }, taken.index);
        }
    }

    /// Reads `%name =` if it is there.
    #[inline]
    pub(super) fn result_name(&mut self) -> Result<Option<LocalName<'load>>> {
        let name = self.optional_name()?;
        if name.is_some() {
            self.input.expect(b'=')?;
        }
        Ok(name)
    }

    /// Reads `%name`.
    #[inline]
    pub(super) fn local(&mut self) -> Result<LocalId> {
        let (position, name) = (self.input.position(), self.name()?);
        if let LocalName::Number(number) = name
            && let Some(&Some(known)) = self.locals.numbered.get(number as usize)
        {
            return Ok(known);
        }
        Ok(self.mention(name, position))
    }

    /// The local that a definition names. One without a name takes the next number.
    #[inline]
    pub(super) fn local_to_define(&mut self, name: Option<LocalName<'load>>, position: TextOffset) -> Result<LocalId> {
        let name = name.unwrap_or(LocalName::Number(self.locals.next_number));
        let LocalName::Number(number) = name else { return Ok(self.mention(name, position)) };
        let local = self.mention(name, position);
        if number < self.locals.next_number {
            self.translator.require_undefined(local, position)?;
            return Err(self.translator.local_fault(local, position, "is out of order: numbers must rise"));
        }
        self.locals.next_number = number.saturating_add(1);
        Ok(local)
    }

    /// The local of that name, which is new if this is its first mention.
    #[inline]
    fn mention(&mut self, name: LocalName<'load>, position: TextOffset) -> LocalId {
        let LocalNames { numbered, dense_limit, named, .. } = &mut self.locals;
        match name {
            LocalName::Number(number) if number < *dense_limit => {
                if numbered.len() <= number as usize {
                    numbered.resize(number as usize + 64, None);
                }
                *numbered[number as usize].get_or_insert_with(|| self.translator.new_local(name, position))
            }
            _ => {
                if named.is_empty() {
                    named.reserve(numbered.capacity());
                }
                *named.entry(name).or_insert_with_key(|name| self.translator.new_local(name.clone(), position))
            }
        }
    }

    #[inline]
    fn optional_name(&mut self) -> Result<Option<LocalName<'load>>> {
        (self.input.peek() == b'%').then(|| self.name()).transpose()
    }

    #[inline(always)]
    fn name(&mut self) -> Result<LocalName<'load>> {
        match self.input.short_number_after(b"%") {
            Some(number) => Ok(LocalName::Number(number.into())),
            None => self.any_name(),
        }
    }

    fn any_name(&mut self) -> Result<LocalName<'load>> {
        if self.input.peek() == b'%' && self.input.peek_ahead(1).is_ascii_digit() {
            self.input.advance(1);
            return self.input.unsigned().map(LocalName::Number);
        }
        self.input.name(b'%').map(LocalName::Text)
    }
}
