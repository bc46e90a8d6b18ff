//! What each variable holds between two ticks, and the comparison of a debugger's transcript with that.

use std::collections::HashMap;

use clew_benches::tools::Result;

use crate::values::Type;

/// What the oracle says of a cell.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Contents {
    Bits(u128),
    /// It has no value, so a debugger must show none.
    Nothing,
    /// It is memory that is yet to be written.
    Anything,
}

/// The time from one tick to the next.
struct Window {
    tick: u128,
    /// By cell: all that it holds in that time.
    contents: HashMap<usize, Vec<Contents>>,
}

pub struct History {
    windows: Vec<Window>,
    /// By cell.
    types: Vec<Type>,
}

#[derive(Default)]
pub struct Tally {
    pub stops: u64,
    pub right: u64,
    pub absent: u64,
    pub wrong: u64,
}

impl History {
    /// Reads what the oracle printed.
    pub fn parse(output: &str, types: &[Type]) -> Result<Self> {
        let (mut windows, mut window) = (Vec::new(), Window { tick: 0, contents: HashMap::new() });
        for line in output.lines() {
            let (cell, contents) = match line.split(' ').collect::<Vec<_>>()[..] {
                ["tick", tick] => {
                    // A debugger can't see a tick that stores what is there already.
                    if tick.parse::<u128>()? != window.tick {
                        let next = window.followed_by(tick.parse()?);
                        windows.push(std::mem::replace(&mut window, next));
                    }
                    continue;
                }
                ["bits", cell, digits] => (cell, Contents::Bits(u128::from_str_radix(digits, 16)?)),
                ["nothing", cell] => (cell, Contents::Nothing),
                ["anything", cell] => (cell, Contents::Anything),
                _ => return Err(format!("the oracle printed `{line}`").into()),
            };
            window.contents.entry(cell.parse()?).or_default().push(contents);
        }
        windows.push(window);
        Ok(Self { windows, types: types.to_vec() })
    }

    /// Counts what a transcript shows, and describes the first thing that is wrong.
    pub fn check(&self, transcript: &str, tally: &mut Tally) -> Option<String> {
        let (mut position, mut first_fault) = (0, None);
        for stop in transcript.split("tick = ").skip(1) {
            let tick = hexadecimal(first_word(stop));
            if tick != Some(self.windows[position].tick) {
                position += 1;
            }
            let Some(window) = self.windows.get(position).filter(|window| Some(window.tick) == tick) else {
                return Some(format!("the program strayed from the oracle's path at tick {}", first_word(stop)));
            };
            tally.stops += 1;
            for (cell, text) in shown_cells(stop) {
                let known = window.contents.get(&cell).map_or(&[][..], Vec::as_slice);
                if text.starts_with('<') && !text.contains("Cannot access memory") {
                    tally.absent += 1;
                } else if known.contains(&Contents::Anything) {
                    continue;
                } else if self.bits(cell, first_word(text)).is_some_and(|bits| known.contains(&Contents::Bits(bits))) {
                    tally.right += 1;
                } else {
                    tally.wrong += 1;
                    let place = stop.lines().skip(1).find(|line| line.contains("0x")).unwrap_or_default();
                    first_fault.get_or_insert_with(|| format!("v{cell} = {text}, not one of {known:x?}, at {place}"));
                }
            }
            if position + 1 == self.windows.len() {
                break;
            }
        }
        let is_complete = position + 1 == self.windows.len();
        first_fault.or_else(|| (!is_complete).then(|| "the debugger didn't reach the last tick".to_owned()))
    }

    /// gdb prints floating-point numbers in decimal, with enough digits to give their bits back.
    fn bits(&self, cell: usize, text: &str) -> Option<u128> {
        match self.types.get(cell)? {
            _ if text.starts_with("0x") => hexadecimal(text),
            Type::Float => Some(text.parse::<f32>().ok()?.to_bits().into()),
            Type::Double => Some(text.parse::<f64>().ok()?.to_bits().into()),
            _ => None,
        }
    }
}

impl Window {
    /// The next window, in which each cell starts as it ends in this one.
    fn followed_by(&self, tick: u128) -> Self {
        let last = self.contents.iter().map(|(&cell, contents)| (cell, contents[contents.len() - 1..].to_vec()));
        Self { tick, contents: last.collect() }
    }
}

/// Each `v12 = …` in a debugger's output, with the text of the value.
fn shown_cells(stop: &str) -> impl Iterator<Item = (usize, &str)> {
    stop.match_indices(" = ").filter_map(|(at, separator)| {
        let name = stop[..at].rsplit([' ', '\n', '{', '(']).next()?;
        let value = stop[at + separator.len()..].split([',', '\n']).next()?;
        Some((name.strip_prefix('v')?.parse().ok()?, value))
    })
}

fn first_word(text: &str) -> &str {
    text.split([' ', '\n', '}', ')']).next().unwrap_or_default()
}

fn hexadecimal(text: &str) -> Option<u128> {
    u128::from_str_radix(text.strip_prefix("0x")?, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fault_in(transcript: &str) -> Option<String> {
        let oracle = "nothing 0\ntick 1\nbits 0 a\nbits 1 3fc00000\ntick 2\nbits 0 b\ntick 3\n";
        History::parse(oracle, &[Type::Integer(32), Type::Float]).unwrap().check(transcript, &mut Tally::default())
    }

    #[test]
    fn a_value_is_right_only_between_the_ticks_around_it() {
        let transcript = |first: &str, last: &str| {
            format!(
                "tick = 0x0\nv0 = {first}\ntick = 0x1\ntick = 0x2\nv0 = 0xa\ntick = 0x3\ns = {{v0 = {last}, v1 = 1.5}}\n"
            )
        };
        assert_eq!(fault_in(&transcript("<optimized out>", "0xb")), None);
        assert!(fault_in(&transcript("0xa", "0xb")).unwrap().starts_with("v0 = 0xa, not one of [Nothing]"));
        assert!(fault_in(&transcript("<optimized out>", "0xa")).unwrap().starts_with("v0 = 0xa, not one of [Bits(b)]"));
    }

    #[test]
    fn a_run_that_stops_early_or_strays_fails() {
        assert!(fault_in("tick = 0x0\ntick = 0x1\n").unwrap().contains("didn't reach"));
        assert!(fault_in("tick = 0x0\ntick = 0x2\n").unwrap().contains("strayed"));
    }
}
