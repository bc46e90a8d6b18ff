//! What the text calls each symbol and each place.

use std::fmt::Write;
use std::ops::Index;

use clew_engine::{Fault, GlobalId};
use clew_machine::{Syntax, TargetModule};
use object::elf;
use rustc_hash::FxHashSet;

use super::put;
use crate::image::{Definition, Image, ObjectSymbol, Place, SymbolId};

pub(super) struct Names {
    pub syntax: &'static Syntax,
    /// What stands before the type of a symbol or a section.
    pub type_sign: char,
    by_symbol: Vec<String>,
    /// Whether the text defines each, if the image does.
    is_shown: Vec<bool>,
}

/// The label of a place that needs no symbol.
pub(super) fn label_at(syntax: &Syntax, place: Place) -> String {
    format!("{}_{:x}", syntax.private_label(place.section.index()), place.offset)
}

impl Names {
    pub fn of(image: &Image, module: &TargetModule) -> Result<Self, Fault> {
        let syntax = module.target.syntax();
        let type_sign = if syntax.comment == "@" { '%' } else { '@' };
        let mut names = Self { syntax, type_sign, by_symbol: Vec::new(), is_shown: Vec::new() };
        let mut taken = FxHashSet::default();
        for (index, symbol) in image.symbols.iter().enumerate() {
            // The module's assembly may name any global or block. The assembler makes mapping symbols and signatures.
            let is_modules = index < module.globals.len() + module.block_addresses.len();
            let is_mark = symbol.binding == elf::STB_LOCAL && symbol.kind == elf::STT_NOTYPE;
            let is_shown = is_modules || symbol.is_referenced || !is_mark;
            let is_named = is_shown && !symbol.name.is_empty() && taken.insert(&*symbol.name);
            names.by_symbol.push(match module.globals.get(index) {
                Some(global) => {
                    let name = syntax.name_of_global(module, GlobalId::new(index));
                    names.spelled(&name).map_err(|fault| Fault { text: Some(global.position), ..fault })?
                }
                None if is_named => names.spelled(&symbol.name)?,
                None => syntax.private_label(index),
            });
            names.is_shown.push(is_shown);
        }
        Ok(names)
    }

    pub fn is_shown(&self, id: SymbolId) -> bool {
        self.is_shown[id.index()]
    }

    pub fn spelled(&self, name: &[u8]) -> Result<String, Fault> {
        self.syntax
            .spelled_name(name)
            .ok_or_else(|| Fault::refusal(format!("the name `{}` can't be written in assembly", name.escape_ascii())))
    }

    /// States all of a symbol but its place and its size.
    pub fn describe(&self, text: &mut String, id: SymbolId, symbol: &ObjectSymbol) {
        let name = &self[id];
        let is_defined = !matches!(symbol.definition, Definition::Undefined);
        match symbol.binding {
            elf::STB_WEAK => put!(text, "\t.weak\t{name}"),
            // The module's own assembly may define, and keep to itself, what the module only declares.
            elf::STB_GLOBAL if is_defined => put!(text, "\t.globl\t{name}"),
            _ => {}
        }
        match symbol.visibility {
            elf::STV_HIDDEN => put!(text, "\t.hidden\t{name}"),
            elf::STV_PROTECTED => put!(text, "\t.protected\t{name}"),
            _ => {}
        }
        if symbol.flags == elf::STO_AARCH64_VARIANT_PCS {
            put!(text, "\t.variant_pcs\t{name}");
        }
        let kind = match symbol.kind {
            _ if symbol.name.is_empty() || !is_defined => return,
            elf::STT_FUNC => "function",
            elf::STT_OBJECT | elf::STT_TLS => "object",
            elf::STT_GNU_IFUNC => "gnu_indirect_function",
            _ => return,
        };
        put!(text, "\t.type\t{name},{}{kind}", self.type_sign);
    }
}

impl Index<SymbolId> for Names {
    type Output = str;

    fn index(&self, id: SymbolId) -> &str {
        &self.by_symbol[id.index()]
    }
}
