//! The sections that tell the linker and other tools about the object as a whole.

use clew_machine::TargetModule;
use clew_module::Notes;
use object::elf;

use super::image::{Header, Image};

const SHT_LLVM_LINKER_OPTIONS: elf::SectionType = elf::SectionType(0x6fff_4c01);
const SHT_LLVM_DEPENDENT_LIBRARIES: elf::SectionType = elf::SectionType(0x6fff_4c04);

pub(super) fn add_notes(image: &mut Image, module: &TargetModule) {
    let Notes { producers, command_lines, libraries, linker_options } = &module.notes;
    let own = concat!("Clew ", env!("CARGO_PKG_VERSION")).into();
    add_comments(image, ".comment", &[producers, &[own][..]].concat());
    add_comments(image, ".GCC.command.line", command_lines);
    let header = Header::new(".deplibs", SHT_LLVM_DEPENDENT_LIBRARIES, elf::SectionFlags(0));
    add_strings(image, header.of_strings(1), libraries);
    add_strings(image, Header::new(".linker-options", SHT_LLVM_LINKER_OPTIONS, elf::SHF_EXCLUDE), linker_options);
    for abi in image.machine.elf.abi_sections {
        let section = image.section(Header::new(abi.name, abi.kind, abi.flags));
        image.append(section, abi.bytes, abi.alignment);
    }
    add_protection_note(image, module);
    // Without this note the linker makes the stack executable, which only trampolines need.
    let flags =
        if module.global_named(b"llvm.init.trampoline").is_some() { elf::SHF_EXECINSTR } else { elf::SectionFlags(0) };
    image.section(Header { flags, ..Header::unloaded(".note.GNU-stack") });
}

/// By custom such a section starts with an empty string.
fn add_comments(image: &mut Image, name: &str, comments: &[Vec<u8>]) {
    if !comments.is_empty() {
        add_strings(image, Header::unloaded(name).of_strings(1), &[&[Vec::new()], comments].concat());
    }
}

fn add_strings(image: &mut Image, header: Header, strings: &[Vec<u8>]) {
    if !strings.is_empty() {
        let section = image.section(header);
        image.append(
            section,
            strings.iter().flat_map(|string| string.iter().copied().chain([0])).collect::<Vec<_>>(),
            1,
        );
    }
}

/// The linker keeps a protection for the program only if each object says that it has it.
fn add_protection_note(image: &mut Image, module: &TargetModule) {
    let bits = module.flags.protections.property_bits();
    let Some(forms) = module.target.protection_forms() else { return };
    if bits == 0 {
        return;
    }
    let name = u32::from_le_bytes(*b"GNU\0");
    let property = [forms.property, 4, bits, 0];
    let words = [4, size_of_val(&property) as u32, elf::NT_GNU_PROPERTY_TYPE_0.0, name].into_iter().chain(property);
    let section = image.section(Header::new(".note.gnu.property", elf::SHT_NOTE, elf::SHF_ALLOC));
    image.append(section, words.flat_map(u32::to_le_bytes).collect::<Vec<_>>(), 8);
}
