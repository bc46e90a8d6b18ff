//! Places the module's variables, aliases and lists of initialisers.

use clew_engine::{Fault, GlobalId, Symbol};
use clew_machine::{Options, TargetModule};
use clew_module::{Data, DataPointer, Global, Item, Linkage, VariableItem};
use object::elf;

use super::image::{Definition, Fixup, Header, Image, Place, SymbolId};
use super::sections::{Contents, group_of, is_all_zeros, named_header};
use super::symbols::{Symbols, global_symbol, needs_local_alias};

/// The priority of an initialiser that states none.
const DEFAULT_PRIORITY: u16 = u16::MAX;

/// Needs the functions in place, for their aliases.
pub(super) fn place_data<'module>(
    image: &mut Image<'module>,
    module: &'module TargetModule,
    options: &Options,
) -> Result<(), Fault> {
    let definitions = || (0..module.globals.len()).map(GlobalId::new).filter(|&id| module.global(id).is_definition());
    let variables = || {
        definitions().filter_map(|id| match &module.global(id).item {
            Item::Variable(variable) => Some((id, variable, variable.initial.as_ref()?)),
            _ => None,
        })
    };
    for (id, variable, data) in variables() {
        place_variable(image, (module, options), id, variable, data)?;
    }
    // An alias may name an indirect function.
    let (indirect, others): (Vec<_>, Vec<_>) =
        definitions().partition(|&id| matches!(module.global(id).item, Item::IndirectFunction { .. }));
    for id in indirect.into_iter().chain(others) {
        define_alias(image, module, id)?;
    }
    // A distance may be between any two symbols, so all are in place first.
    let prefixes = definitions()
        .filter_map(|id| module.global(id).as_function().map(|item| (id, item.prefix.len(), &item.prefix_pointers)));
    for (id, lead_bytes, pointers) in variables().map(|(id, _, data)| (id, 0, &data.pointers)).chain(prefixes) {
        let (global, Definition::At(symbol)) = (module.global(id), image[global_symbol(id)].definition) else {
            continue;
        };
        let start = Place { offset: symbol.offset - lead_bytes as u64, ..symbol };
        for pointer in pointers {
            place_pointer(image, (module, options), start.plus(pointer.offset), pointer).ok_or_else(|| {
                let what = "holds a distance that is neither from its own section nor within another one";
                Fault::input(global.position, format!("`{}` {what}, which is not supported", global.display_name()))
            })?;
        }
    }
    link_associated_sections(image, module);
    add_initialisers(image, module);
    Ok(())
}

fn place_variable<'module>(
    image: &mut Image<'module>,
    (module, options): (&TargetModule, &Options),
    id: GlobalId,
    variable: &VariableItem,
    data: &'module Data,
) -> Result<(), Fault> {
    let global = module.global(id);
    let symbol = global_symbol(id);
    let refuse = |problem: String| Err(Fault::input(global.position, format!("`{}` {problem}", global.display_name())));
    let alignment = variable.storage_alignment.into();
    image[symbol].size = variable.size;
    if global.linkage == Linkage::Common && global.thread_local.is_none() && global.section.is_none() {
        image[symbol].definition = Definition::Common { alignment };
        image[symbol].size = variable.size.max(1);
        return Ok(());
    }
    let contents = Contents::of_variable(global, variable, data, options);
    let mut header = contents.header_of(id, global, None, options.data_sections);
    // Linkers put these sections past all that code names directly.
    if global.is_large && global.section.is_none() && image.machine.elf.machine == elf::EM_X86_64.0 {
        header.name.insert(1, b'l');
        header.flags |= super::sections::SHF_X86_64_LARGE;
    }
    let section = image.section(header);
    let start = image.allocate(section, variable.size, alignment);
    image[symbol].definition = Definition::At(start);
    if image[section].header.kind == elf::SHT_NOBITS {
        return if is_all_zeros(data) { Ok(()) } else { refuse("isn't zero, but its section holds only zeros".into()) };
    }
    for (offset, bytes) in &data.runs {
        image.fill(start.plus(*offset), bytes);
    }
    Ok(())
}

/// Fills in a field that holds an address or a distance. `None` if the object can't say what it holds.
fn place_pointer(
    image: &mut Image,
    (module, options): (&TargetModule, &Options),
    field: Place,
    pointer: &DataPointer,
) -> Option<()> {
    let symbol_of = |symbol| Symbols::default().get(module, symbol);
    let place_of =
        |symbol: SymbolId| if let Definition::At(place) = image[symbol].definition { Some(place) } else { None };
    let symbol = symbol_of(pointer.target);
    let bytes = pointer.bytes;
    let Some(base) = pointer.base else {
        image.point_to(field, bytes, false, (symbol, pointer.addend));
        return Some(());
    };
    let base = place_of(symbol_of(base))?;
    let from_base = |place: Place| pointer.addend.wrapping_add(place.offset.wrapping_sub(base.offset) as i64);
    if base.section != field.section || bytes < 4 {
        let target = place_of(symbol).filter(|target| target.section == base.section)?;
        image.overwrite(field, &from_base(target).to_le_bytes()[..bytes.into()]);
        return Some(());
    }
    // A function that may be in another module is reached through its stub in this one.
    let is_far_function = |global: &Global| global.as_function().is_some() && !global.is_near(false);
    let needs_stub = matches!(pointer.target, Symbol::Global(id) if bytes == 4 && is_far_function(module.global(id)));
    let addend = from_base(field);
    match module.target.distance_to_stub() {
        Some(kind) if needs_stub => image
            .relocate(field.section, Fixup { offset: field.offset, kind, symbol, addend, field_bytes: Some(bytes) }),
        _ => {
            let symbol = match (pointer.target, place_of(symbol)) {
                (Symbol::Global(id), Some(place)) if needs_local_alias(module, options, id) => image.label(place),
                _ => symbol,
            };
            image.point_to(field, bytes, true, (symbol, addend));
        }
    }
    Some(())
}

/// Defines a global if it is an alias or an indirect function.
fn define_alias(image: &mut Image, module: &TargetModule, id: GlobalId) -> Result<(), Fault> {
    let global = module.global(id);
    let (target, offset, size) = match global.item {
        Item::Alias { target, offset: 0, is_function: true, .. } => (target, 0, image[global_symbol(target)].size),
        Item::Alias { target, offset, size, .. } => (target, offset, size),
        Item::IndirectFunction { resolver } => (resolver, 0, 0),
        Item::Function(_) | Item::Variable(_) => return Ok(()),
    };
    let Definition::At(place) = image[global_symbol(target)].definition else {
        let name = global.display_name();
        let target = module.global(target).display_name();
        return Err(Fault::input(global.position, format!("`{name}` needs `{target}` to be defined in this module")));
    };
    let target_kind = image[global_symbol(target)].kind;
    let symbol = &mut image[global_symbol(id)];
    symbol.definition = Definition::At(place.plus(offset as u64));
    symbol.size = size;
    if target_kind == elf::STT_TLS || target_kind == elf::STT_GNU_IFUNC {
        symbol.kind = target_kind;
    }
    Ok(())
}

/// Ties the section of each global with `!associated` to that of the global which it names, if that has one here.
fn link_associated_sections(image: &mut Image, module: &TargetModule) {
    for index in 0..image.sections.len() {
        let Some(other) = image.sections[index].header.owner.and_then(|id| module.global(id).associated) else {
            continue;
        };
        if let Definition::At(place) = image[global_symbol(other)].definition
            && place.section.index() != index
        {
            image.sections[index].header.link_order = Some(place.section);
        }
    }
}

fn add_initialisers(image: &mut Image, module: &TargetModule) {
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
