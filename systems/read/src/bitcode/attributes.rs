//! Groups of attributes, and the lists of them that functions, calls and variables name.

use std::borrow::Cow;

use clew_engine::{Fault, TextOffset};
use clew_module::Passed;
use clew_module::types::Types;
use clew_translate::accept::{Verdict, attributes};
use clew_translate::attributes::{Argument, Attribute, Attributes, Effect, ParameterAttributes, known_alignment_log2};
use rustc_hash::FxHashMap;

use super::outline::{Outline, block};
use super::stream::{Record, damaged};
use super::types::{TypeList, TypeNumber};
use crate::Result;

/// The keywords, by their numbers from 1 on.
#[rustfmt::skip]
const KEYWORDS: [&str; 105] = [
    "align", "alwaysinline", "byval", "inlinehint", "inreg", "minsize", "naked", "nest", "noalias", "nobuiltin",
    "nocapture", "noduplicate", "noimplicitfloat", "noinline", "nonlazybind", "noredzone", "noreturn", "nounwind",
    "optsize", "readnone", "readonly", "returned", "returns_twice", "signext", "alignstack", "ssp", "sspreq",
    "sspstrong", "sret", "sanitize_address", "sanitize_thread", "sanitize_memory", "uwtable", "zeroext", "builtin",
    "cold", "optnone", "inalloca", "nonnull", "jumptable", "dereferenceable", "dereferenceable_or_null", "convergent",
    "safestack", "argmemonly", "swiftself", "swifterror", "norecurse", "inaccessiblememonly",
    "inaccessiblemem_or_argmemonly", "allocsize", "writeonly", "speculatable", "strictfp", "sanitize_hwaddress",
    "nocf_check", "optforfuzzing", "shadowcallstack", "speculative_load_hardening", "immarg", "willreturn", "nofree",
    "nosync", "sanitize_memtag", "preallocated", "nomerge", "null_pointer_is_valid", "noundef", "byref", "mustprogress",
    "nocallback", "hot", "noprofile", "vscale_range", "swiftasync", "nosanitize_coverage", "elementtype",
    "disable_sanitizer_instrumentation", "nosanitize_bounds", "allocalign", "allocptr", "allockind",
    "presplitcoroutine", "fn_ret_thunk_extern", "skipprofile", "memory", "nofpclass", "optdebug", "writable",
    "coro_only_destroy_when_complete", "dead_on_unwind", "range", "sanitize_numerical_stability", "initializes",
    "hybrid_patchable", "sanitize_realtime", "sanitize_realtime_blocking", "coro_elide_safe", "noext",
    "nodivergencesource", "sanitize_type", "captures", "dead_on_return", "sanitize_alloc_token",
    "nocreateundeforpoison",
];

/// What a group says that it is for, unless that is a parameter: those count from 1.
const FOR_FUNCTION: u64 = u32::MAX as u64;
const FOR_RESULT: u64 = 0;

/// Many share a group, so its errors get this place, until [`placed`] gives them that of the one at fault.
const ANY_USER: TextOffset = TextOffset(u32::MAX);

/// Moves an error about an attribute to the global or the instruction that has it.
pub(super) fn placed(fault: Fault, position: TextOffset) -> Fault {
    if fault.text == Some(ANY_USER) { Fault { text: Some(position), ..fault } } else { fault }
}

#[derive(Default)]
pub(super) struct AttributeLists {
    groups: Vec<Group>,
    lists: Vec<List>,
}

/// The attributes of one function, result or parameter, without those that are harmless.
#[derive(Default)]
struct Group {
    effects: Vec<Effect>,
    of_parameter: Vec<(Cow<'static, str>, Value)>,
}

/// What each group is for, with its index, in order. Empty groups are left out.
#[derive(Default)]
struct List(Vec<(u64, usize)>);

#[derive(Clone, Copy)]
enum Value {
    None,
    Number(u64),
    Type(TypeNumber),
}

/// One list, as a function, a call or a variable has it.
#[derive(Clone, Copy)]
pub(super) struct Listed<'tables> {
    groups: &'tables [Group],
    list: &'tables [(u64, usize)],
}

impl AttributeLists {
    pub fn read(outline: &Outline) -> Result<Self> {
        let (mut all, mut record, mut by_number) = (Self::default(), Record::default(), FxHashMap::default());
        for mut stream in outline.streams(block::ATTRIBUTE_GROUPS) {
            while stream.next_record(&mut record)? {
                let (owner, group) = (record.get(1)?, Group::of(&record)?);
                let matters = !(group.effects.is_empty() && group.of_parameter.is_empty());
                by_number.insert(record.get(0)?, matters.then_some((owner, all.groups.len())));
                all.groups.push(group);
            }
        }
        for mut stream in outline.streams(block::ATTRIBUTE_LISTS) {
            while stream.next_record(&mut record)? {
                let mut list = List::default();
                for number in &record.operands {
                    list.0.extend(
                        by_number.get(number).ok_or_else(|| record.damaged("a group of attributes is missing"))?,
                    );
                }
                list.0.sort_unstable();
                all.lists.push(list);
            }
        }
        Ok(all)
    }

    /// The list that a record names by a number from 1 on. 0 is the empty one.
    #[inline]
    pub fn get(&self, number: u64, position: TextOffset) -> Result<Listed<'_>> {
        let Some(index) = number.checked_sub(1) else { return Ok(Listed { groups: &[], list: &[] }) };
        let list =
            self.lists.get(index as usize).ok_or_else(|| damaged(position, "a list of attributes is missing"))?;
        Ok(Listed { groups: &self.groups, list: &list.0 })
    }
}

impl<'tables> Listed<'tables> {
    /// What it says of the function, the call or the variable itself.
    #[inline]
    pub fn own(self) -> Attributes {
        let mut attributes = Attributes::default();
        for effect in self.group(FOR_FUNCTION).map_or(&[][..], |group| &group.effects) {
            attributes.apply(effect);
        }
        attributes
    }

    #[inline]
    pub fn of_result(self, attributes: &mut Attributes, list: &TypeList, types: &Types) -> Result<Passed> {
        self.group(FOR_RESULT).map_or(Ok(Passed::PLAIN), |group| group.passed(attributes, list, types))
    }

    #[inline]
    pub fn of_parameter(
        self,
        index: usize,
        attributes: &mut Attributes,
        list: &TypeList,
        types: &Types,
    ) -> Result<Passed> {
        self.group(index as u64 + 1).map_or(Ok(Passed::PLAIN), |group| group.passed(attributes, list, types))
    }

    #[inline]
    fn group(self, owner: u64) -> Option<&'tables Group> {
        let place = self.list.binary_search_by_key(&owner, |&(owner, _)| owner).ok()?;
        Some(&self.groups[self.list[place].1])
    }
}

impl Group {
    fn of(record: &Record) -> Result<Self> {
        let (mut group, is_for_function) = (Self::default(), record.get(1)? == FOR_FUNCTION);
        let mut reader = GroupReader { record, next: 2 };
        while reader.next < record.operands.len() {
            match reader.operand()? {
                kind @ (3 | 4) => {
                    let (name, value) = (reader.string()?, if kind == 4 { reader.string()? } else { Vec::new() });
                    if is_for_function {
                        group.add_effect(&name, true, &value)?;
                    }
                }
                kind => {
                    let (name, value) = (keyword(reader.operand()?), reader.value(kind)?);
                    if is_for_function {
                        let digits = if let Value::Number(number) = value { number.to_string() } else { String::new() };
                        group.add_effect(name.as_bytes(), false, digits.as_bytes())?;
                    } else if !matches!(attributes::parameter(name.as_bytes()), Verdict::Harmless) {
                        group.of_parameter.push((name, value));
                    }
                }
            }
        }
        Ok(group)
    }

    fn add_effect(&mut self, name: &[u8], is_string: bool, value: &[u8]) -> Result<()> {
        self.effects.extend(Attribute { position: ANY_USER, name, is_string, value }.effect()?);
        Ok(())
    }

    fn passed(&self, attributes: &mut Attributes, list: &TypeList, types: &Types) -> Result<Passed> {
        let mut own = ParameterAttributes::default();
        for (name, value) in &self.of_parameter {
            let Some(meaning) = attributes.parameter_meaning(name.as_bytes(), ANY_USER) else { continue };
            let argument = match *value {
                Value::None => Argument::None,
                Value::Number(bytes) => Argument::AlignmentLog2(known_alignment_log2(bytes, ANY_USER)?),
                Value::Type(number) => Argument::Type(list.get(number, ANY_USER)?, ANY_USER),
            };
            own.add(meaning, argument, types, ANY_USER)?;
        }
        Ok(own.finish())
    }
}

fn keyword(number: u64) -> Cow<'static, str> {
    match KEYWORDS.get((number as usize).wrapping_sub(1)) {
        Some(&name) => name.into(),
        None => format!("number {number}").into(),
    }
}

struct GroupReader<'record> {
    record: &'record Record,
    next: usize,
}

impl GroupReader<'_> {
    fn operand(&mut self) -> Result<u64> {
        self.next += 1;
        self.record.get(self.next - 1)
    }

    fn string(&mut self) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        while let character @ 1.. = self.operand()? {
            text.push(character as u8);
        }
        Ok(text)
    }

    /// Reads what follows a keyword of that kind. No attribute that matters has a range, so those are passed over.
    fn value(&mut self, kind: u64) -> Result<Value> {
        let ranges = match kind {
            0 | 5 => return Ok(Value::None),
            1 => return self.operand().map(Value::Number),
            6 => return self.operand().map(Value::Type),
            7 => 1,
            8 => self.operand()?,
            _ => return Err(self.record.damaged("an attribute is of an unknown kind")),
        };
        let bits = self.operand()?;
        for _ in 0..ranges {
            self.next += range_length(self.record.rest(self.next), bits)
                .ok_or_else(|| self.record.damaged("a range is cut short"))?;
        }
        Ok(Value::None)
    }
}

/// How many operands a range of integers of that width takes, if they are all there.
pub(super) fn range_length(operands: &[u64], bits: u64) -> Option<usize> {
    let length = match operands.first()? {
        // The counts of the words of its two ends come first.
        counts if bits > 64 => 1 + (counts & u64::from(u32::MAX)) as usize + (counts >> 32) as usize,
        _ => 2,
    };
    (length <= operands.len()).then_some(length)
}
