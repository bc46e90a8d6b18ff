//! Places the module's variables, aliases and lists of initialisers.

use clew_engine::{Fault, GlobalId};
use object::elf;

use super::image::{Definition, Header, Image};
use super::layout::{Symbols, global_symbol};
use super::sections::{Contents, group_of, is_all_zeros, named_header};
use crate::module::{Data, Item, Linkage, Module, VariableItem};
use crate::{Options, RelocationModel};

/// The priority of an initialiser that states none.
const DEFAULT_PRIORITY: u16 = u16::MAX;

/// Needs the functions in place, for their aliases.
pub(super) fn place_data<'module>(
    image: &mut Image<'module>,
    module: &'module Module,
    options: &Options,
) -> Result<(), Fault> {
    let definitions = || (0..module.globals.len()).map(GlobalId::new).filter(|&id| module.global(id).is_definition());
    for id in definitions() {
        if let Item::Variable(variable @ VariableItem { initial: Some(data), .. }) = &module.global(id).item {
            place_variable(image, (module, options), id, variable, data)?;
        }
    }
    definitions().try_for_each(|id| define_alias(image, module, id))?;
    add_initialisers(image, module);
    Ok(())
}

fn place_variable<'module>(
    image: &mut Image<'module>,
    (module, options): (&Module, &Options),
    id: GlobalId,
    variable: &VariableItem,
    data: &'module Data,
) -> Result<(), Fault> {
    let (global, symbol) = (module.global(id), global_symbol(id));
    let refuse = |problem: String| Err(Fault::input(global.position, format!("`{}` {problem}", global.display_name())));
    let alignment = global.alignment.map_or(1, u64::from);
    image[symbol].size = variable.size;
    if global.linkage == Linkage::Common && global.thread_local.is_none() && global.section.is_none() {
        image[symbol].definition = Definition::Common { alignment };
        image[symbol].size = variable.size.max(1);
        return Ok(());
    }
    let is_static = options.relocation_model == RelocationModel::Static;
    let contents = Contents::of_variable(global, data, variable.size, variable.is_constant, is_static);
    let section = image.section(contents.header_of(global, options.data_sections));
    let start = image.allocate(section, variable.size, alignment);
    image[symbol].definition = Definition::At(start);
    if image[section].header.kind == elf::SHT_NOBITS {
        return if is_all_zeros(data) { Ok(()) } else { refuse("isn't zero, but its section holds only zeros".into()) };
    }
    for (offset, bytes) in &data.runs {
        image.fill(start.plus(*offset), bytes);
    }
    for pointer in &data.pointers {
        if pointer.bytes != 4 && pointer.bytes != image.pointer_bytes() {
            return refuse(format!("holds an address in {} bytes, which is not supported", pointer.bytes));
        }
        let target = (Symbols::default().get(module, pointer.target), pointer.addend);
        image.point_to(start.plus(pointer.offset), pointer.bytes, pointer.is_relative, target);
    }
    Ok(())
}

/// Defines a global if it is an alias or an indirect function.
fn define_alias(image: &mut Image, module: &Module, id: GlobalId) -> Result<(), Fault> {
    let global = module.global(id);
    let (target, offset, size) = match global.item {
        Item::Alias { target, offset: 0, is_function: true, .. } => (target, 0, image[global_symbol(target)].size),
        Item::Alias { target, offset, size, .. } => (target, offset, size),
        Item::IndirectFunction { resolver } => (resolver, 0, 0),
        Item::Function(_) | Item::Variable(_) => return Ok(()),
    };
    let Definition::At(place) = image[global_symbol(target)].definition else {
        let (name, target) = (global.display_name(), module.global(target).display_name());
        return Err(Fault::input(global.position, format!("`{name}` needs `{target}` to be defined in this module")));
    };
    let target_kind = image[global_symbol(target)].kind;
    let symbol = &mut image[global_symbol(id)];
    (symbol.definition, symbol.size) = (Definition::At(place.plus(offset as u64)), size);
    if target_kind == elf::STT_TLS || target_kind == elf::STT_GNU_IFUNC {
        symbol.kind = target_kind;
    }
    Ok(())
}

fn add_initialisers(image: &mut Image, module: &Module) {
    let bytes = image.pointer_bytes();
    for initialiser in &module.initialisers {
        let associated = initialiser.associated.map(|id| module.global(id));
        // The object that defines the variable initialises it.
        if associated.is_some_and(|global| !global.is_definition()) {
            continue;
        }
        let family = if initialiser.is_destructor { ".fini_array" } else { ".init_array" };
        let name = match initialiser.priority {
            DEFAULT_PRIORITY => family.to_owned(),
            priority => format!("{family}.{priority:05}"),
        };
        let header = Header { group: associated.and_then(group_of), ..named_header(name.as_bytes(), elf::SHF_ALLOC) };
        let section = image.section(header);
        let entry = image.allocate(section, bytes.into(), bytes.into());
        image.point_to(entry, bytes, false, (global_symbol(initialiser.function), 0));
    }
}
