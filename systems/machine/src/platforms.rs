//! The operating systems and environments of a triple. All that are accepted follow the processor's ELF ABI.

use target_lexicon::{Architecture, Environment, OperatingSystem, Triple};

/// Where a platform departs from GNU/Linux.
#[derive(Clone, Copy)]
pub struct Platform {
    pub canary: Canary,
    /// Whether thread-local variables are reached through `__emutls_get_address`, which Clew doesn't do.
    pub emulates_thread_locals: bool,
}

/// Where the C library keeps the stack canary.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Canary {
    /// Where glibc does on the target: in the thread's control block, or else in `__stack_chk_guard`.
    AsGlibc,
    /// In `__stack_chk_guard`.
    Variable,
    /// Somewhere that Clew doesn't know.
    Elsewhere,
}

/// The platform of a triple. The error says why it isn't supported.
pub fn of(triple: &Triple) -> Result<Platform, String> {
    use OperatingSystem as System;
    let system = triple.operating_system;
    let environment = triple.environment;
    let is_mobile = matches!(environment, Environment::Android | Environment::Ohos);
    match triple.architecture {
        Architecture::Aarch64(_) if is_mobile || system == System::Fuchsia => return Err("it reserves x18".into()),
        Architecture::Arm(_) if system == System::Netbsd => return Err("it unwinds without .ARM.exidx".into()),
        _ => {}
    }
    let canary = match system {
        System::Linux if environment == Environment::Ohos => Canary::Variable,
        System::Linux | System::Hurd => Canary::AsGlibc,
        System::Unknown
        | System::None_
        | System::Dragonfly
        | System::Freebsd
        | System::Netbsd
        | System::Haiku
        | System::Hermit
        | System::Illumos
        | System::Solaris
        | System::L4re
        | System::Redox
        | System::VxWorks
        | System::SolidAsp3 => Canary::Variable,
        System::Fuchsia | System::Openbsd => Canary::Elsewhere,
        _ => return Err(format!("Clew doesn't know the system `{system}`")),
    };
    match environment {
        // They name a C library, or the convention for floats that the target has checked.
        Environment::Unknown
        | Environment::None
        | Environment::Gnu
        | Environment::Gnueabihf
        | Environment::Eabihf
        | Environment::Musl
        | Environment::Musleabihf
        | Environment::Uclibc
        | Environment::Uclibceabihf
        | Environment::Newlib
        | Environment::Android
        | Environment::Ohos => {}
        _ => return Err(format!("Clew doesn't know the environment `{environment}`")),
    }
    Ok(Platform { canary, emulates_thread_locals: is_mobile || system == System::Openbsd })
}
