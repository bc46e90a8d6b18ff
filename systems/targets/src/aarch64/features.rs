//! The processors and target features of AArch64.

use clew_machine::features::{FeatureTable, Features, all};

pub(super) static FEATURES: FeatureTable = FeatureTable {
    baseline: Features::NEON,
    processors: &[
        ("generic apple-a7 apple-a8 apple-a9 cyclone exynos-m1 exynos-m2", "neon"),
        (
            "apple-a10 cortex-a34 cortex-a35 cortex-a53 cortex-a57 cortex-a72 cortex-a73 exynos-m3 falkor kryo \
             thunderx thunderxt81 thunderxt83 thunderxt88",
            "neon crc",
        ),
        (
            "a64fx apple-a11 apple-a12 apple-s4 apple-s5 carmel cortex-a55 cortex-a65 cortex-a65ae cortex-a75 \
             cortex-a76 cortex-a76ae cortex-a77 cortex-a78 cortex-a78ae cortex-a78c cortex-r82 cortex-r82ae \
             cortex-x1 exynos-m4 exynos-m5 neoverse-e1 neoverse-n1 thunderx2t99 thunderx3t110 tsv110",
            "neon lse crc",
        ),
        (
            "ampere1 ampere1a ampere1b ampere1c apple-a13 apple-a14 apple-a15 apple-a16 apple-a17 apple-a18 \
             apple-a19 apple-m1 apple-m2 apple-m3 apple-m4 apple-m5 apple-s10 apple-s6 apple-s7 apple-s8 apple-s9 \
             c1-nano c1-premium c1-pro c1-ultra cobalt-100 cortex-a320 cortex-a510 cortex-a520 cortex-a520ae \
             cortex-a710 cortex-a715 cortex-a720 cortex-a720ae cortex-a725 cortex-x2 cortex-x3 cortex-x4 \
             cortex-x925 fujitsu-monaka gb10 grace neoverse-512tvb neoverse-n2 neoverse-n3 neoverse-v1 neoverse-v2 \
             neoverse-v3 neoverse-v3ae olympus oryon-1 saphira apple-latest cortex-x1c",
            "neon lse lse2 crc",
        ),
    ],
    refused_processors: &[],
    tracked: &[
        ("fp-armv8", Features::FP_ARMV8, Features::empty()),
        ("neon", Features::NEON, Features::FP_ARMV8),
        ("lse", Features::LSE, Features::empty()),
        ("crc", Features::CRC, Features::empty()),
        ("lse2", Features::LSE2, Features::empty()),
        ("fix-cortex-a53-835769", Features::FIX_835769, Features::empty()),
        ("outline-atomics", Features::OUTLINE_ATOMICS, Features::empty()),
    ],
    implying: &[
        ("lse128 d128", Features::LSE),
        ("v8.1a v8.2a v8.3a v8r", all(&[Features::LSE, Features::CRC])),
        (
            "v8.4a v8.5a v8.6a v8.7a v8.8a v8.9a v9.1a v9.2a v9.3a v9.4a v9.5a v9.6a v9.7a v9a oryon-1",
            all(&[Features::LSE, Features::LSE2, Features::CRC]),
        ),
    ],
    required: &[(Features::NEON, "avoiding floating-point or vector registers")],
    refused: &[
        ("reserve-*", "a reserved register"),
        ("call-saved-*", "an extra preserved register"),
        ("harden-sls-blr harden-sls-retbr", "straight-line speculation hardening"),
        ("strict-align", "strict alignment"),
        ("execute-only", "execute-only code"),
        ("tagged-globals", "tagged addresses of globals"),
        ("tpidr-el1 tpidr-el2 tpidr-el3 tpidrro-el0", "another register for the thread pointer"),
    ],
    harmless: &[
        // They qualify what is refused, or only allow an instruction to be left out.
        "harden-sls-nocomdat no-bti-at-return-twice",
        // The names of processors, which as features only tune.
        "a320 a35 a510 a520 a520ae a53 a55 a57 a64fx a65 a710 a715 a72 a720 a720ae a73 a75 a76 a77 a78 a78ae a78c \
         ampere1 ampere1a ampere1b ampere1c apple-a10 apple-a11 apple-a12 apple-a13 apple-a14 apple-a15 apple-a16 \
         apple-a17 apple-a7 apple-m4 apple-m5 c1-nano c1-premium c1-pro c1-ultra carmel cortex-a725 cortex-r82 \
         cortex-r82ae cortex-x1 cortex-x2 cortex-x3 cortex-x4 cortex-x925 exynosm3 exynosm4 falkor fujitsu-monaka \
         kryo neoverse512tvb neoversee1 neoversen1 neoversen2 neoversen3 neoversev1 neoversev2 neoversev3 \
         neoversev3AE olympus saphira thunderx thunderx2t99 thunderx3t110 thunderxt81 thunderxt83 \
         thunderxt88 tsv110",
        // What is fast on one processor or another.
        "addr-lsl-slow-14 aggressive-fma aggressive-interleaving alternate-sextload-cvt-f32-pattern alu-lsl-fast \
         arith-bcc-fusion arith-cbz-fusion cmp-bcc-fusion ascend-store-address avoid-ldapur balance-fp-ops \
         disable-fast-inc-vl disable-latency-sched-heuristic disable-ldp disable-maximize-scalable-bandwidth \
         disable-stp disable-unpredicated-ld-st-lower enable-select-opt exynos-cheap-as-move \
         force-32bit-jump-tables fuse-address fuse-addsub-2reg-const1 fuse-adrp-add fuse-aes fuse-arith-logic \
         fuse-crypto-eor fuse-csel fuse-cset fuse-literals ldp-aligned-only stp-aligned-only \
         max-interleave-factor-4 no-neg-immediates no-sve-fp-ld1r no-zcz-fpr64 predictable-select-expensive \
         slow-misaligned-128store slow-paired-128 slow-strqro-store store-pair-suppress \
         use-experimental-zeroing-pseudos use-fixed-over-scalable-if-equal-cost use-postra-scheduler \
         use-reciprocal-square-root use-wzr-to-vec-move zcm-fpr128 zcm-fpr32 zcm-fpr64 zcm-gpr32 zcm-gpr64 \
         zcz-fp-workaround zcz-fpr128 zcz-gpr32 zcz-gpr64",
        // Instructions that the processor has and Clew doesn't choose.
        "CONTEXTIDREL2 aes all altnzcv am amvs bf16 brbe bti btie ccdp ccidx ccpp chk clrbhb cmh cmpbr complxnum \
         cpa crypto cssc dit dotprod ecv el2vmsa el3 ete f16f32dot f16f32mm f16mm f32mm f64mm f8f16mm \
         f8f32mm faminmax fgt flagm fmv fp16fml fp8 fp8dot2 fp8dot4 fp8fma fpac fprcvt fptoint fullfp16 gcie gcs \
         hbc hcx i8mm ite jsconv lor ls64 lscp lsfe lsui lut mec mops mops-go mpam mpamv2 mte mtetc nmi nv occmo \
         pan pan-rwv pauth pauth-lr pcdphint perfmon poe2 pops predres prfm-slc-target rand ras rasv2 rcpc \
         rcpc-immo rcpc3 rdm rme sb sel2 sha2 sha3 sm4 sme sme-b16b16 sme-f16f16 sme-f64f64 sme-f8f16 sme-f8f32 \
         sme-fa64 sme-i16i64 sme-lutv2 sme-mop4 sme-tmop sme2 sme2p1 sme2p2 sme2p3 spe spe-eef specres2 \
         specrestrict ssbs ssve-aes ssve-bitperm ssve-fexpa ssve-fp8dot2 ssve-fp8dot4 ssve-fp8fma sve sve-aes \
         sve-aes2 sve-b16b16 sve-b16mm sve-bfscale sve-bitperm sve-f16f32mm sve-sha3 sve-sm4 sve2 sve2-aes \
         sve2-bitperm sve2-sha3 sve2-sm4 sve2p1 sve2p2 sve2p3 tev the tlb-rmi tlbid tlbiw tracev8.4 trbe uaops \
         v8a vh wfxt xs",
        // The same two kinds, in earlier versions of LLVM.
        "addr-lsl-fast b16b16 custom-cheap-as-move fmi lsl-fast no-zcz-fp pa pmu rasv8_4 sme-f64 sme-i64 tme \
         use-aa use-scalar-inc-vl zcm zcz zcz-fp zcz-gp",
    ],
};
