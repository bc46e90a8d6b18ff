//! What the named lists of metadata say about a module: its flags, compile units and notes.

use clew_engine::{Fault, MetadataId};
use clew_module::metadata::{Item, Kind, Metadata, Node};
use clew_module::{CountThresholds, Module, ModuleFlags};

use crate::Result;
use crate::accept::metadata::List;
use crate::accept::module_flags::{self, Meaning};
use crate::accept::{self, judge};
use crate::nodes::require_kind;

/// The share of all executions, in millionths, that hot code accounts for, and that cold code is outside of.
const HOT_SHARE: i64 = 990_000;
const WARM_SHARE: i64 = 999_999;

/// Applies the lists such as `!llvm.module.flags`, each given with its name.
pub(super) fn apply_named_metadata(module: &mut Module, lists: &[(Box<[u8]>, MetadataId)]) -> Result<()> {
    let metadata = &module.metadata;
    for (name, list) in lists {
        let list = metadata.node(*list);
        let Some(contents) = judge(accept::metadata::list(name), list.position(), "named metadata", name)? else {
            continue;
        };
        for node in list.items().filter_map(|item| list.follow(item)) {
            let strings = node.items().filter_map(|item| metadata.text(item)).map(Into::into);
            match contents {
                List::CompileUnits if module.compile_units.contains(&node.id) => {}
                List::CompileUnits => {
                    module.compile_units.push(require_kind(node, Kind::CompileUnit, list.position())?.id)
                }
                List::ModuleFlags => apply_flag(&mut module.flags, metadata, node)?,
                List::Producers => module.notes.producers.extend(strings),
                List::CommandLines => module.notes.command_lines.extend(strings),
                List::DependentLibraries => module.notes.libraries.extend(strings),
                List::LinkerOptions => {
                    let pair: Vec<_> = strings.collect();
                    if pair.len() != 2 {
                        return Err(Fault::input(node.position(), "a linker option must be a key and a value"));
                    }
                    module.notes.linker_options.extend(pair);
                }
            }
        }
    }
    Ok(())
}

fn apply_flag(flags: &mut ModuleFlags, metadata: &Metadata, node: Node) -> Result<()> {
    let (Some(name), Some(value)) = (node.items().nth(1).and_then(|name| metadata.text(name)), node.items().nth(2))
    else {
        return Err(Fault::input(node.position(), "a module flag must be a behaviour, a name and a value"));
    };
    let number = if let Item::Integer(number) = value { Some(number) } else { None };
    match judge(module_flags::flag(&name, number), node.position(), "module flag", &name)? {
        Some(Meaning::Set(set)) => {
            let fault = || Fault::input(node.position(), format!("`{}` needs a number", name.escape_ascii()));
            set(flags, number.ok_or_else(fault)?);
        }
        Some(Meaning::ProfileSummary) => {
            flags.count_thresholds = node.follow(value).and_then(|summary| count_thresholds(metadata, summary));
        }
        None => {}
    }
    Ok(())
}

/// A profile's detailed summary gives, for rising shares of all executions, the least count among them.
fn count_thresholds(metadata: &Metadata, summary: Node) -> Option<CountThresholds> {
    let details = summary.items().find_map(|item| {
        let entry = summary.follow(item)?;
        let is_details = *metadata.text(entry.items().next()?)? == *b"DetailedSummary";
        if is_details { entry.follow(entry.items().nth(1)?) } else { None }
    })?;
    let least_count_within = |wanted: i64| {
        details.items().find_map(|item| {
            let mut numbers = details.follow(item)?.items();
            match (numbers.next()?, numbers.next()?) {
                (Item::Integer(share), Item::Integer(count)) if share >= wanted => Some(count as u64),
                _ => None,
            }
        })
    };
    Some(CountThresholds { least_hot: least_count_within(HOT_SHARE)?, most_cold: least_count_within(WARM_SHARE)? })
}
