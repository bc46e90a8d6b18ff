//! The verifier's part for the condition flags, which are effects and so have no use lists to check.
//!
//! Each instruction that reads flags needs some of them, and the last writer before it gives each a meaning. A system
//! may change either instruction, or erase the writer in favour of an earlier one, but every flag that is needed must
//! go on meaning what it did.

use clew_engine::{Effects, Entity, Fault, Flags, Function};
use clew_machine::{FlagMeanings, StatusFlags, Target};
use rustc_hash::FxHashMap;

/// What each reader of the flags finds in them.
pub(super) struct FlagReadings {
    readings: Vec<(Entity, Reading)>,
}

#[derive(Clone, Copy)]
struct Reading {
    needed: StatusFlags,
    /// The last instruction before the reader that sets the flags, unless a call or the block's start comes between.
    writer: Option<Entity>,
    meanings: FlagMeanings,
}

impl FlagReadings {
    pub fn of(function: &Function, target: &dyn Target) -> Self {
        let mut readings = Vec::new();
        // Flags pass into and out of an outlined body, which no other call allows.
        if function.blocks().any(|block| function.facts(block).fragment != 0) {
            return Self { readings };
        }
        for block in function.blocks() {
            let mut writer = None;
            for entity in function.instructions(block) {
                let effects = function.effects(entity);
                if effects.contains(Effects::READS_FLAGS) {
                    let meanings = match writer {
                        Some(writer) => target.flags_written(function.instruction(writer)),
                        None => FlagMeanings::UNDEFINED,
                    };
                    let needed = target.flags_read(function.instruction(entity));
                    readings.push((entity, Reading { needed, writer, meanings }));
                }
                if effects.contains(Effects::WRITES_FLAGS) {
                    writer = Some(entity);
                }
                if enters_callee(function, entity) {
                    writer = None;
                }
            }
        }
        Self { readings }
    }

    /// Holds the function to these earlier readings. A user's system may mean to change what is tested, so unless
    /// `keeps_meaning`, it is enough that each needed flag still says something.
    pub fn check(self, function: &Function, target: &dyn Target, keeps_meaning: bool) -> Result<(), Fault> {
        let earlier: FxHashMap<Entity, Reading> = self.readings.into_iter().collect();
        for (reader, now) in Self::of(function, target).readings {
            let mut spoiled = now.needed - now.meanings.defined();
            if let Some(before) = earlier.get(&reader) {
                // MIR from elsewhere may read flags that Clew's model knows nothing of.
                spoiled -= before.needed - before.meanings.defined();
                let is_displaced =
                    now.writer != before.writer && before.writer.is_some_and(|writer| function.contains(writer));
                if keeps_meaning && is_displaced {
                    spoiled = now.needed;
                } else if keeps_meaning {
                    spoiled |= now.needed - now.meanings.agreement(before.meanings);
                }
            }
            if !spoiled.is_empty() {
                return Err(fault(function, reader, now, spoiled));
            }
        }
        Ok(())
    }
}

/// Whether a callee runs next, which is after the call's delay slot if it has one.
fn enters_callee(function: &Function, entity: Entity) -> bool {
    let is_slot = |entity| function.instruction(entity).flags.contains(Flags::IN_DELAY_SLOT);
    let owner = if is_slot(entity) { function.previous(entity) } else { Some(entity) };
    owner.is_some_and(|owner| function.effects(owner).contains(Effects::CALL))
        && !function.next(entity).is_some_and(is_slot)
}

fn fault(function: &Function, reader: Entity, reading: Reading, spoiled: StatusFlags) -> Fault {
    let name = |entity| function.info(function.instruction(entity).opcode).name;
    let flags: Vec<String> = spoiled.iter_names().map(|(flag, _)| flag.to_lowercase()).collect();
    let cause = match reading.writer {
        Some(writer) => format!("{} doesn't set as it needs", name(writer)),
        None => "nothing before it in its block sets".to_owned(),
    };
    let message = format!("{} reads flags that {cause}: {}", name(reader), flags.join(", "));
    Fault { text: Some(function.location(reader).text), ..Fault::internal(message) }
}
