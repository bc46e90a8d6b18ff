//! The processors and target features of ARM.

use clew_machine::features::{FeatureTable, Features, all};

pub(super) static FEATURES: FeatureTable = FeatureTable {
    baseline: Features::VFP3_D16,
    processors: &[
        (
            "generic cortex-a12 cortex-a15 cortex-a17 cortex-a5 cortex-a7 cortex-a8 cortex-a9 cortex-r4f cortex-r5 \
             cortex-r7 cortex-r8 krait swift",
            "vfp3d16",
        ),
        (
            "cortex-a32 cortex-a35 cortex-a53 cortex-a55 cortex-a57 cortex-a72 cortex-a73 cortex-a75 cortex-r52 \
             cortex-r52plus cyclone exynos-m3 kryo neoverse-n1",
            "neon",
        ),
        (
            "cortex-a510 cortex-a710 cortex-a76 cortex-a76ae cortex-a77 cortex-a78 cortex-a78ae cortex-a78c \
             cortex-x1 cortex-x1c exynos-m4 exynos-m5 neoverse-n2 neoverse-v1",
            "neon fullfp16",
        ),
    ],
    refused_processors: &[
        (
            "arm1020e arm1020t arm1022e arm10e arm10tdmi arm1136j-s arm1136jf-s arm1156t2-s arm1156t2f-s \
             arm1176jz-s arm1176jzf-s arm710t arm720t arm7tdmi arm7tdmi-s arm8 arm810 arm9 arm920 arm920t arm922t \
             arm926ej-s arm940t arm946e-s arm966e-s arm968e-s arm9e arm9tdmi ep9312 iwmmxt mpcore mpcorenovfp \
             strongarm strongarm110 strongarm1100 strongarm1110 xscale",
            "a processor before ARMv7",
        ),
        (
            "cortex-m0 cortex-m0plus cortex-m1 cortex-m23 cortex-m3 cortex-m33 cortex-m35p cortex-m4 cortex-m52 \
             cortex-m55 cortex-m7 cortex-m85 sc000 sc300 star-mc1 star-mc3",
            "a processor of the M profile",
        ),
        ("cortex-r4", "a processor without floating point"),
    ],
    tracked: &[
        ("fpregs", Features::FP_REGISTERS, Features::empty()),
        ("fpregs64", Features::FP_REGISTERS_64, Features::FP_REGISTERS),
        ("fp64", Features::FP_DOUBLES, Features::FP_REGISTERS_64),
        ("vfp2sp", Features::VFP2_SINGLE, Features::FP_REGISTERS),
        ("vfp2", Features::VFP2, all(&[Features::VFP2_SINGLE, Features::FP_DOUBLES])),
        ("vfp3d16sp", Features::VFP3_SINGLE, Features::VFP2_SINGLE),
        ("vfp3d16", Features::VFP3_D16, all(&[Features::VFP3_SINGLE, Features::VFP2])),
        ("neon", Features::NEON, Features::VFP3_D16),
        ("fullfp16", Features::FULL_FP16, Features::VFP3_SINGLE),
    ],
    implying: &[
        ("vfp3sp vfp4d16sp vfp4sp fp-armv8d16sp fp-armv8sp", Features::VFP3_SINGLE),
        ("fp16fml", Features::FULL_FP16),
        ("vfp3 vfp4 vfp4d16 fp-armv8 fp-armv8d16", Features::VFP3_D16),
        ("aes bf16 crypto dotprod i8mm sha2", Features::NEON),
    ],
    required: &[(Features::VFP3_D16, "a floating-point unit below VFPv3-D16")],
    refused: &[
        (
            "mclass noarm armv6-m armv6s-m armv7-m armv7e-m armv8-m.base armv8-m.main armv8.1-m.main v8.1m.main \
             v8m v8m.main mve mve.fp 8msecext",
            "the M profile",
        ),
        ("big-endian-instructions", "big-endian instructions"),
        ("reserve-*", "a reserved register"),
        ("harden-sls-blr harden-sls-retbr", "straight-line speculation hardening"),
        ("strict-align", "strict alignment"),
        ("execute-only", "execute-only code"),
        ("long-calls", "long calls"),
        ("no-movt", "avoiding `movt`"),
        ("soft-float", "avoiding floating-point registers"),
        ("read-tp-tpidrprw read-tp-tpidrurw", "another register for the thread pointer"),
        ("aapcs-frame-chain aapcs-frame-chain-leaf", "the AAPCS's chain of frames"),
    ],
    harmless: &[
        // A32 code calls and is called by Thumb code, on each processor that is accepted.
        "thumb-mode",
        // They qualify what is refused, or mend instructions that Clew doesn't choose.
        "harden-sls-nocomdat no-bti-at-return-twice fix-cmse-cve-2021-35465 fix-cortex-a57-aes-1742098",
        // The names of processors, which as features only tune.
        "a12 a15 a17 a32 a35 a5 a53 a55 a57 a7 a72 a73 a75 a76 a77 a78c a8 a9 cortex-a510 cortex-a710 cortex-a78 \
         cortex-a78ae cortex-x1 cortex-x1c exynos krait kryo m3 m55 m7 m85 neoverse-v1 r4 r5 r52 r52plus r7 swift \
         xscale",
        // What is fast on one processor or another.
        "32bit avoid-movs-shop avoid-muls avoid-partial-cpsr branch-align-64 cheap-predicable-cpsr \
         disable-postra-scheduler dont-widen-vmovs expand-fp-mlx fpao fuse-aes fuse-literals loop-align \
         muxed-units mve1beat mve2beat mve4beat neon-fpmovs neonfp no-branch-predictor no-neg-immediates \
         nonpipelined-vfp prefer-ishst prefer-vmovsr prof-unpr ret-addr-stack slow-fp-brcc slow-load-D-subreg \
         slow-odd-reg slow-vdup32 slow-vgetlni32 slowfpvfmx slowfpvmlx splat-vfp-neon use-mipipeliner use-misched \
         vldn-align vmlx-forwarding vmlx-hazards wide-stride-vfp zcz",
        // Instructions that the processor has, besides the triple's ARMv7-A.
        "aclass acquire-release armv4 armv4t armv5t armv5te armv5tej armv6 armv6j armv6k armv6kz armv6t2 armv7-a \
         armv7-r armv7k armv7s armv7ve armv8-a armv8-r armv8.1-a armv8.2-a armv8.3-a armv8.4-a armv8.5-a \
         armv8.6-a armv8.7-a armv8.8-a armv8.9-a armv9-a armv9.1-a armv9.2-a armv9.3-a armv9.4-a armv9.5-a \
         armv9.6-a armv9.7-a atomics-32 cde cdecp0 cdecp1 cdecp2 cdecp3 cdecp4 cdecp5 cdecp6 cdecp7 clrbhb crc \
         d32 db dfb dsp fp16 fpregs16 hwdiv hwdiv-arm iwmmxt iwmmxt2 lob mp pacbti perfmon ras rclass \
         read-tp-tpidruro sb thumb2 trustzone v4t v5t v5te v6 v6k v6m v6t2 v7 v7clrex v8 v8.1a v8.2a v8.3a v8.4a \
         v8.5a v8.6a v8.7a v8.8a v8.9a v9.1a v9.2a v9.3a v9.4a v9.5a v9.6a v9.7a v9a virtualization",
        // The same kinds, in earlier versions of LLVM.
        "read-tp-hard use-aa vfp2d16 vfp2d16sp",
    ],
};
