//! The processors and target features of MIPS.

use clew_machine::features::{FeatureTable, Features};

pub(super) static FEATURES: FeatureTable = FeatureTable {
    baseline: Features::empty(),
    processors: &[("generic mips32r2 mips32r3 mips32r5 mips64r2 mips64r3 mips64r5 octeon octeon+ p5600", "")],
    refused_processors: &[
        ("mips1 mips2 mips3 mips4 mips5 mips32 mips64", "a processor before release 2 of MIPS32"),
        ("mips32r6 mips64r6 i6400 i6500", "release 6 of MIPS"),
    ],
    tracked: &[("nooddspreg", Features::NO_ODD_SINGLES, Features::empty())],
    implying: &[],
    required: &[],
    refused: &[
        ("mips32r6 mips64r6 i6400 i6500", "release 6 of MIPS"),
        ("micromips", "microMIPS"),
        ("fp64 msa", "64-bit floating-point registers"),
        ("ptr64", "64-bit pointers"),
        ("soft-float", "avoiding floating-point registers"),
        ("single-float", "avoiding double-precision instructions"),
        ("nan2008", "another encoding of NaNs"),
        ("xgot", "a large GOT"),
        ("noabicalls", "calls that don't follow the position-independent convention"),
        ("use-indirect-jump-hazard", "hazard barriers on indirect jumps"),
        ("reserve-*", "a reserved register"),
    ],
    harmless: &[
        // Clew's code is so already: it calls through a register, and aligns each access.
        "long-calls strict-align nomadd4",
        // The object asks for the 32-bit mode, in which the rest of an FPXX program runs too.
        "fpxx",
        // MIPS32 code calls and is called by MIPS16 code.
        "mips16",
        // Instructions that the processor has, besides those of release 2, and choices among those that Clew doesn't use.
        "abs2008 cnmips cnmipsp crc dsp dspr2 dspr3 eva ginv gp64 mips1 mips2 mips3 mips32 mips32r2 mips32r3 \
         mips32r5 mips3_32 mips3_32r2 mips3d mips4 mips4_32 mips4_32r2 mips5 mips5_32r2 mips64 mips64r2 mips64r3 \
         mips64r5 mt p5600 sym32 use-compact-branches use-tcc-in-div vfpu virt",
    ],
};
