//! What a target has, and the features with which a seed is compiled for it.

use crate::types::{Lane, Leaf};

pub const TARGETS: [&str; 4] = ["x86_64-linux-gnu", "aarch64-linux-gnu", "arm-linux-gnueabihf", "mipsel-linux-gnu"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Architecture {
    X86_64,
    AArch64,
    Arm,
    Mips,
}

pub struct Machine {
    pub architecture: Architecture,
    pub triple: &'static str,
    pub processor: &'static str,
    pub features: &'static str,
}

impl Machine {
    /// Seeds take turns at the features that change a convention.
    pub fn for_seed(target: &str, seed: u32) -> Self {
        use Architecture::*;
        let (architecture, triple, processor, choices): (_, _, _, &[&str]) = match target.split('-').next() {
            Some("x86_64") => (X86_64, "x86_64-unknown-linux-gnu", "x86-64", &["+sse2", "+sse2", "+sse2", "+avx"]),
            Some("aarch64") => (AArch64, "aarch64-unknown-linux-gnu", "generic", &["+neon"]),
            Some("arm") => (
                Arm,
                "armv7-unknown-linux-gnueabihf",
                "generic",
                &["+vfp3d16,-neon", "+neon", "+neon", "+neon,+fullfp16"],
            ),
            _ => (Mips, "mipsel-unknown-linux-gnu", "mips32r2", &["+fpxx,+nooddspreg", "+mips32r2"]),
        };
        Self { architecture, triple, processor, features: choices[seed as usize % choices.len()] }
    }

    pub fn is_64_bit(&self) -> bool {
        matches!(self.architecture, Architecture::X86_64 | Architecture::AArch64)
    }

    /// Those that both compilers have. One that is listed twice is chosen twice as often.
    pub fn conventions(&self, is_variadic: bool) -> &'static [&'static str] {
        use Architecture::*;
        match (self.architecture, is_variadic) {
            (X86_64, _) if self.features == "+avx" => &["ccc", "x86_64_sysvcc", "preserve_mostcc"],
            (X86_64, true) => &["ccc", "ccc", "x86_64_sysvcc", "preserve_mostcc", "preserve_allcc"],
            (X86_64, false) => &[
                "ccc",
                "ccc",
                "ccc",
                "fastcc",
                "coldcc",
                "tailcc",
                "x86_64_sysvcc",
                "preserve_mostcc",
                "preserve_allcc",
                "preserve_nonecc",
            ],
            (AArch64, true) => &["ccc", "ccc", "preserve_mostcc", "preserve_nonecc", "aarch64_vector_pcs"],
            (AArch64, false) => {
                &["ccc", "ccc", "ccc", "fastcc", "tailcc", "preserve_mostcc", "preserve_nonecc", "aarch64_vector_pcs"]
            }
            (Arm, true) => &["ccc", "ccc", "arm_aapcscc", "arm_aapcs_vfpcc"],
            (Arm, false) => &["ccc", "ccc", "fastcc", "arm_aapcscc", "arm_aapcs_vfpcc"],
            (Mips, true) => &["ccc"],
            (Mips, false) => &["ccc", "ccc", "ccc", "coldcc", "fastcc", "fastcc"],
        }
    }

    /// Leaves out what docs/conventions.md says that Clew refuses.
    pub fn allows(&self, leaf: Leaf) -> bool {
        let lane_bits = leaf.lane.bits(self);
        let Some(lanes) = leaf.lanes else { return leaf.lane != Lane::X87 || self.has_x87() };
        match self.features {
            _ if leaf.lane == Lane::X87 => self.has_x87(),
            "+avx" => lane_bits.next_power_of_two().max(8) * lanes.next_power_of_two() <= 128,
            _ => true,
        }
    }

    /// Whether `va_arg` reads the type.
    pub fn has_va_arg(&self, leaf: Leaf) -> bool {
        let lane_bits = leaf.lane.bits(self);
        match leaf.lanes {
            None => lane_bits <= if self.is_64_bit() { 128 } else { 64 },
            Some(lanes) => self.is_64_bit() && lanes * lane_bits == 128 && (8..=64).contains(&lane_bits),
        }
    }

    fn has_x87(&self) -> bool {
        self.architecture == Architecture::X86_64
    }
}
