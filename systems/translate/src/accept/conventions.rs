//! LLVM's calling conventions. A target still refuses those of the honoured ones that it lacks.

use clew_engine::CallingConvention;

/// The conventions that some target has. Any other is refused.
const HONOURED: &[CallingConvention] = &[
    CallingConvention::C,
    CallingConvention::FAST,
    CallingConvention::COLD,
    CallingConvention::ANY_REGISTER,
    CallingConvention::PRESERVE_MOST,
    CallingConvention::PRESERVE_ALL,
    CallingConvention::GHC,
    CallingConvention::SWIFT,
    CallingConvention::WINDOWS_64,
    CallingConvention::TAIL,
    CallingConvention::PRESERVE_NONE,
    CallingConvention::ARM_AAPCS,
    CallingConvention::ARM_AAPCS_VFP,
    CallingConvention::X86_64_SYSV,
    CallingConvention::X86_INTERRUPT,
    CallingConvention::AARCH64_VECTOR,
];

/// Each convention that has a name, with its number.
const NAMES: &[(&str, u16)] = &[
    ("ccc", 0),
    ("fastcc", 8),
    ("coldcc", 9),
    ("ghccc", 10),
    ("webkit_jscc", 12),
    ("anyregcc", 13),
    ("preserve_mostcc", 14),
    ("preserve_allcc", 15),
    ("swiftcc", 16),
    ("cxx_fast_tlscc", 17),
    ("tailcc", 18),
    ("cfguard_checkcc", 19),
    ("swifttailcc", 20),
    ("preserve_nonecc", 21),
    ("x86_stdcallcc", 64),
    ("x86_fastcallcc", 65),
    ("arm_apcscc", 66),
    ("arm_aapcscc", 67),
    ("arm_aapcs_vfpcc", 68),
    ("msp430_intrcc", 69),
    ("x86_thiscallcc", 70),
    ("ptx_kernel", 71),
    ("ptx_device", 72),
    ("spir_func", 75),
    ("spir_kernel", 76),
    ("intel_ocl_bicc", 77),
    ("x86_64_sysvcc", 78),
    ("win64cc", 79),
    ("x86_vectorcallcc", 80),
    ("hhvmcc", 81),
    ("hhvm_ccc", 82),
    ("x86_intrcc", 83),
    ("avr_intrcc", 84),
    ("avr_signalcc", 85),
    ("amdgpu_vs", 87),
    ("amdgpu_gs", 88),
    ("amdgpu_ps", 89),
    ("amdgpu_cs", 90),
    ("amdgpu_kernel", 91),
    ("x86_regcallcc", 92),
    ("amdgpu_hs", 93),
    ("amdgpu_ls", 95),
    ("amdgpu_es", 96),
    ("aarch64_vector_pcs", 97),
    ("aarch64_sve_vector_pcs", 98),
    ("amdgpu_gfx", 100),
    ("m68k_intrcc", 101),
    ("aarch64_sme_preservemost_from_x0", 102),
    ("aarch64_sme_preservemost_from_x2", 103),
    ("amdgpu_cs_chain", 104),
    ("amdgpu_cs_chain_preserve", 105),
    ("m68k_rtdcc", 106),
    ("graalcc", 107),
    ("riscv_vector_cc", 110),
    ("aarch64_sme_preservemost_from_x1", 111),
    ("riscv_vls_cc", 112),
    ("amdgpu_gfx_whole_wave", 124),
    ("cheriot_compartmentcallcc", 125),
    ("cheriot_compartmentcalleecc", 126),
    ("cheriot_librarycallcc", 127),
];

/// The number of the convention that has this name.
pub fn number_of(name: &[u8]) -> Option<u64> {
    NAMES.iter().find(|(known, _)| known.as_bytes() == name).map(|&(_, number)| number.into())
}

/// The convention with a number. The error is what isn't supported.
pub fn numbered(number: u64) -> Result<CallingConvention, String> {
    if let Some(&convention) = HONOURED.iter().find(|convention| u64::from(convention.0) == number) {
        return Ok(convention);
    }
    Err(match NAMES.iter().find(|&&(_, known)| u64::from(known) == number) {
        Some((name, _)) => format!("the calling convention `{name}`"),
        None => format!("the calling convention `cc {number}`"),
    })
}
