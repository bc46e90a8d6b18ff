//! The calls that DWARF describes, in its standard form or GNU's, with the values of their arguments.

use clew_module::Error;
use gimli::{AttributeValue, DwAt, Dwarf, DwarfSections, Unit, UnitOffset};
use serde::Serialize;

use super::expression::Printer;
use super::{Binary, Reader, damaged};

/// A name is at most a definition, its abstract origin and a declaration away. The limit ends a cycle.
const MAX_ORIGINS: usize = 8;

type Entry<'data> = gimli::DebuggingInformationEntry<Reader<'data>>;

/// One call. Values are written as people read them: `rbx - 4`, `entry(rdi)`, `&table`, and `[rsp + 8]` for what is
/// in memory there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CallSite {
    /// The function that the call is in.
    pub caller: String,
    /// The offset in the caller of the call instruction, if it is stated.
    pub offset: Option<u64>,
    /// The offset in the caller that it returns to. LLVM states none for a tail call.
    pub return_offset: Option<u64>,
    /// Whether it is a jump.
    pub is_tail_call: bool,
    /// The callee of a direct call.
    pub callee: Option<String>,
    /// The address that an indirect call goes to, if it is described.
    pub target: Option<String>,
    /// Whether `target` reads something that the call destroys.
    pub is_target_clobbered: bool,
    /// The arguments that are described.
    pub arguments: Vec<Argument>,
}

/// An argument of a call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Argument {
    /// Where it is passed, which is nearly always a register.
    pub location: String,
    /// Its value, in terms of the caller's frame.
    pub value: String,
}

impl Binary<'_> {
    /// The call sites of the code in the file, in the order of its debug information.
    pub fn call_sites(&self) -> Result<Vec<CallSite>, Error> {
        let sections = DwarfSections::load(|id| self.contents(id.name()))?;
        let dwarf = sections.borrow(|bytes| Reader::new(bytes, gimli::LittleEndian));
        let read = || {
            let units = dwarf.units().map(|header| dwarf.unit(header?)).collect::<Result<Vec<_>, _>>()?;
            let walk = Walk { binary: self, dwarf: &dwarf, units: &units };
            units.iter().map(|unit| walk.sites_in(unit)).collect::<gimli::Result<Vec<_>>>()
        };
        Ok(read().map_err(|error| damaged("the debug information", error))?.into_iter().flatten().collect())
    }
}

struct Walk<'walk, 'data> {
    binary: &'walk Binary<'walk>,
    dwarf: &'walk Dwarf<Reader<'data>>,
    units: &'walk [Unit<Reader<'data>>],
}

impl<'walk, 'data> Walk<'walk, 'data> {
    fn sites_in(&self, unit: &'walk Unit<Reader<'data>>) -> gimli::Result<Vec<CallSite>> {
        let mut sites = Vec::<CallSite>::new();
        let mut entries = unit.entries();
        // The subprograms around the entry, with their depths and frame bases; and whether the last site was kept.
        let mut functions = Vec::<(isize, Option<_>)>::new();
        let mut is_in_site = false;
        while let Some(entry) = entries.next_dfs()? {
            functions.truncate(functions.partition_point(|function| function.0 < entry.depth()));
            let frame_base = functions.last().and_then(|function| function.1);
            let printer = Printer { binary: self.binary, unit: unit.unit_ref(self.dwarf), frame_base };
            match entry.tag() {
                gimli::DW_TAG_subprogram => {
                    functions.push((entry.depth(), expression(entry, &[gimli::DW_AT_frame_base])))
                }
                gimli::DW_TAG_call_site | gimli::DW_TAG_GNU_call_site => {
                    let site = self.site(unit, entry, &printer)?;
                    is_in_site = site.is_some();
                    sites.extend(site);
                }
                gimli::DW_TAG_call_site_parameter | gimli::DW_TAG_GNU_call_site_parameter => {
                    if is_in_site && let Some(site) = sites.last_mut() {
                        site.arguments.extend(argument(entry, &printer));
                    }
                }
                _ => {}
            }
        }
        Ok(sites)
    }

    /// There is none if the linker discarded the caller.
    fn site(
        &self,
        unit: &'walk Unit<Reader<'data>>,
        entry: &Entry<'data>,
        printer: &Printer<'_, 'data>,
    ) -> gimli::Result<Option<CallSite>> {
        let address = |names| first(entry, names).map_or(Ok(None), |value| self.dwarf.attr_address(unit, value));
        let start = address(&[gimli::DW_AT_call_pc])?;
        let end = address(&[gimli::DW_AT_call_return_pc, gimli::DW_AT_low_pc])?;
        // A call can be the last instruction, so that its return address is the next function's.
        let Some(inside) = start.or(end.and_then(|end| end.checked_sub(1))) else { return Ok(None) };
        let Some((caller, offset)) = self.binary.addresses.code_at(inside) else { return Ok(None) };
        let in_caller = |address: u64| address.wrapping_sub(inside).wrapping_add(offset);
        let origin = first(entry, &[gimli::DW_AT_call_origin, gimli::DW_AT_abstract_origin]);
        let target = expression(entry, &[gimli::DW_AT_call_target, gimli::DW_AT_GNU_call_site_target]);
        let clobbered =
            expression(entry, &[gimli::DW_AT_call_target_clobbered, gimli::DW_AT_GNU_call_site_target_clobbered]);
        let tail_call = first(entry, &[gimli::DW_AT_call_tail_call, gimli::DW_AT_GNU_tail_call]);
        Ok(Some(CallSite {
            caller: caller.to_owned(),
            offset: start.map(in_caller),
            return_offset: end.map(in_caller),
            is_tail_call: tail_call == Some(AttributeValue::Flag(true)),
            callee: self.name_behind(unit, origin)?,
            target: target.or(clobbered).map(|target| printer.text(target)),
            is_target_clobbered: target.is_none() && clobbered.is_some(),
            arguments: Vec::new(),
        }))
    }

    /// The symbol of the subprogram that a reference names.
    fn name_behind(
        &self,
        mut unit: &'walk Unit<Reader<'data>>,
        mut reference: Option<AttributeValue<Reader<'data>>>,
    ) -> gimli::Result<Option<String>> {
        for _ in 0..MAX_ORIGINS {
            let Some((home, offset)) = reference.and_then(|value| self.resolve(unit, value)) else { break };
            let entry = home.entry(offset)?;
            let names = [gimli::DW_AT_linkage_name, gimli::DW_AT_MIPS_linkage_name, gimli::DW_AT_name];
            if let Some(name) = first(&entry, &names) {
                return Ok(Some(self.dwarf.attr_string(home, name)?.to_string_lossy().into_owned()));
            }
            unit = home;
            reference = first(&entry, &[gimli::DW_AT_specification, gimli::DW_AT_abstract_origin]);
        }
        Ok(None)
    }

    fn resolve(
        &self,
        unit: &'walk Unit<Reader<'data>>,
        reference: AttributeValue<Reader<'data>>,
    ) -> Option<(&'walk Unit<Reader<'data>>, UnitOffset)> {
        match reference {
            AttributeValue::UnitRef(offset) => Some((unit, offset)),
            AttributeValue::DebugInfoRef(offset) => {
                let after = self.units.partition_point(|unit| unit.header.offset().0 <= offset.0);
                let home = self.units[..after].last()?;
                Some((home, offset.to_unit_offset(&home.header)?))
            }
            _ => None,
        }
    }
}

fn argument<'data>(entry: &Entry<'data>, printer: &Printer<'_, 'data>) -> Option<Argument> {
    let location = expression(entry, &[gimli::DW_AT_location])?;
    let value = expression(entry, &[gimli::DW_AT_call_value, gimli::DW_AT_GNU_call_site_value])?;
    Some(Argument { location: printer.text(location), value: printer.text(value) })
}

/// The first of those attributes that the entry has.
fn first<'data>(entry: &Entry<'data>, names: &[DwAt]) -> Option<AttributeValue<Reader<'data>>> {
    names.iter().find_map(|&name| entry.attr_value(name))
}

fn expression<'data>(entry: &Entry<'data>, names: &[DwAt]) -> Option<gimli::Expression<Reader<'data>>> {
    first(entry, names)?.exprloc_value()
}
