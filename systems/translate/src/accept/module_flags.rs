//! The entries of `!llvm.module.flags`.

use clew_module::{CodeModel, ModuleFlags, Protections};

use super::Verdict::{self, Harmless, Honoured, Refused};

/// What a module flag does.
pub enum Meaning {
    /// Its value is a number.
    Set(fn(&mut ModuleFlags, i64)),
    /// It says which execution counts are high and low.
    ProfileSummary,
}

/// `number` is the flag's value, if that is one.
pub fn flag(name: &[u8], number: Option<i64>) -> Verdict<Meaning> {
    let set = |change| Honoured(Meaning::Set(change));
    let request = match name {
        b"Dwarf Version" => return set(|flags, version| flags.dwarf_version = u16::try_from(version).ok()),
        b"PIE Level" => return set(|flags, level| flags.is_executable = level != 0),
        b"SemanticInterposition" => return set(|flags, value| flags.allows_interposition = value != 0),
        b"RtLibUseGOT" => return set(|flags, value| flags.library_calls_use_got = value != 0),
        b"cf-protection-branch" | b"branch-target-enforcement" => {
            return set(|flags, value| flags.protections.set(Protections::MARKED_TARGETS, value != 0));
        }
        b"cf-protection-return" | b"sign-return-address" => {
            return set(|flags, value| flags.protections.set(Protections::RETURNS, value != 0));
        }
        b"sign-return-address-all" => {
            return set(|flags, value| flags.protections.set(Protections::LEAF_RETURNS, value != 0));
        }
        b"guarded-control-stack" => {
            return set(|flags, value| flags.protections.set(Protections::GUARDED_STACK, value != 0));
        }
        b"ProfileSummary" => return Honoured(Meaning::ProfileSummary),

        b"Large Data Threshold" => return set(|flags, bytes| flags.large_data_threshold = Some(bytes as u64)),
        b"Code Model" => {
            return match number {
                // Code for the small model serves the tiny one.
                Some(0 | 1) => Harmless,
                Some(3) => set(|flags, _| flags.code_model = CodeModel::Medium),
                Some(4) => set(|flags, _| flags.code_model = CodeModel::Large),
                _ => Refused("the kernel's code model"),
            };
        }
        _ if name.starts_with(b"stack-protector-guard") => return Refused("another place for the stack canary"),
        b"kcfi" | b"cfguard" | b"ehcontguard" => "control-flow protection",
        b"branch-protection-pauth-lr" => "signing with the program counter",
        b"sign-return-address-with-bkey" => "signing with the B key",
        b"ptrauth-elf-got" | b"ptrauth-sign-personality" | b"aarch64-elf-pauthabi-version" => "pointer authentication",
        b"function_return_thunk_extern" => "a return thunk",
        b"override-stack-alignment" => "another stack alignment",
        b"DWARF64" => "64-bit DWARF",
        b"CodeView" => "CodeView debug information",
        b"Objective-C Image Info Section" => "Objective-C's image information",

        // The other flags that LLVM's code generator reads are harmless. Any that it doesn't is for passes on the IR,
        // or a front end's own.
        // - "PIC Level", "direct-access-external-data" and "SkipRaxSetup" allow shorter code.
        //   `dso_local` says all that Clew needs.
        // - "uwtable" and "frame-pointer" are defaults for functions that passes make, which then have the attributes.
        // - "Debug Info Version" and "debug-info-assignment-tracking": the records themselves show their form.
        // - "wchar_size", "min_enum_size" and "arm-eabi-*" become tags with which a linker could warn of a mismatch.
        // - "CG Profile" suggests an order of sections to the linker.
        // - "kcfi-*", "indirect_branch_cs_prefix", "aarch64-elf-pauthabi-platform" and
        //   "CodeViewGHash" qualify what is refused.
        // - The rest are for other targets and object formats, such as "target-abi" and "SDK Version".
        _ => return Harmless,
    };
    if number == Some(0) { Harmless } else { Refused(request) }
}
