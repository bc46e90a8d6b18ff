//! What a command line of rustc's or rustdoc's asks for.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use clew_systems::Error;

use super::cannot;

pub struct Invocation {
    /// The arguments, with each `@file` expanded. rustc takes only UTF-8.
    words: Vec<String>,
}

impl Invocation {
    pub fn read(arguments: &[OsString]) -> Result<Self, Error> {
        let mut words = Vec::new();
        for argument in arguments.iter().map(|argument| argument.to_string_lossy()) {
            match argument.strip_prefix('@') {
                Some(file) => {
                    let lines = fs::read_to_string(file).map_err(cannot("read", file))?;
                    words.extend(lines.lines().map(String::from));
                }
                None => words.push(argument.into_owned()),
            }
        }
        Ok(Self { words })
    }

    pub fn has(&self, flag: &str) -> bool {
        self.words.iter().any(|word| word == flag)
    }

    /// The last value of a long option.
    pub fn value_of(&self, option: &str) -> Option<&str> {
        self.values_of(option).last()
    }

    /// The value of a `-C` option, which is empty if it has none. The last one counts.
    pub fn codegen(&self, name: &str) -> Option<&str> {
        let mut found = None;
        for (index, word) in self.words.iter().enumerate() {
            let next = || self.words.get(index + 1).map(String::as_str);
            let setting = match word.as_str() {
                "-C" | "--codegen" => next(),
                "-O" => Some("opt-level=3"),
                _ => word.strip_prefix("-C").or(word.strip_prefix("--codegen=")),
            };
            let Some(setting) = setting else { continue };
            let (key, value) = setting.split_once('=').unwrap_or((setting, ""));
            if key.replace('_', "-") == name {
                found = Some(value);
            }
        }
        found
    }

    /// Whether a `-C` option that can be turned on and off is on. There is no answer if it isn't given.
    pub fn switch(&self, name: &str) -> Option<bool> {
        self.codegen(name).map(|value| !matches!(value, "n" | "no" | "off" | "false"))
    }

    pub fn emits(&self, kind: &str) -> bool {
        self.items_of("--emit").any(|item| item == kind)
    }

    /// Whether it runs a linker.
    pub fn links(&self) -> bool {
        self.has("--test") || self.items_of("--crate-type").any(|kind| !matches!(kind, "lib" | "rlib" | "staticlib"))
    }

    pub fn makes(&self, crate_type: &str) -> bool {
        !self.has("--test") && self.items_of("--crate-type").any(|kind| kind == crate_type)
    }

    /// The path of one of its outputs, such as `deps/libregex-1f2e.rlib` for `lib` and `rlib`.
    pub fn output(&self, prefix: &str, extension: &str) -> Option<PathBuf> {
        let name = self.value_of("--crate-name")?;
        let suffix = self.codegen("extra-filename").unwrap_or_default();
        Some(Path::new(self.value_of("--out-dir")?).join(format!("{prefix}{name}{suffix}.{extension}")))
    }

    fn items_of(&self, option: &str) -> impl Iterator<Item = &str> {
        self.values_of(option).flat_map(|list| list.split(','))
    }

    fn values_of(&self, option: &str) -> impl Iterator<Item = &str> {
        self.words.iter().enumerate().filter_map(move |(index, word)| match word.strip_prefix(option)? {
            "" => self.words.get(index + 1).map(String::as_str),
            rest => rest.strip_prefix('='),
        })
    }
}
