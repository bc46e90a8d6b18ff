//! The processors and target features of x86-64.

use clew_machine::features::{FeatureTable, Features, all};

pub(super) static FEATURES: FeatureTable = FeatureTable {
    baseline: all(&[Features::SSE2, Features::X87]),
    processors: &[
        ("generic x86-64", "sse2 x87"),
        ("athlon-fx athlon64 k8 opteron", "sse2 x87 prfchw"),
        ("nocona", "sse3 x87 cx16"),
        ("athlon64-sse3 k8-sse3 opteron-sse3", "sse3 x87 cx16 prfchw"),
        ("amdfam10 barcelona", "sse3 x87 cx16 popcnt lzcnt prfchw"),
        ("atom bonnell core2 core_2_duo_ssse3", "ssse3 x87 cx16"),
        ("btver1", "ssse3 x87 cx16 popcnt lzcnt prfchw"),
        ("core_2_duo_sse4_1 penryn", "sse4.1 x87 cx16"),
        ("x86-64-v2 core_i7_sse4_2 corei7 nehalem", "sse4.2 x87 cx16 popcnt"),
        ("core_aes_pclmulqdq westmere", "sse4.2 x87 cx16 popcnt pclmul"),
        ("atom_sse4_2 silvermont slm", "sse4.2 x87 cx16 popcnt rdrnd prfchw pclmul"),
        (
            "atom_sse4_2_movbe goldmont goldmont-plus goldmont_plus tremont",
            "sse4.2 x87 cx16 popcnt xsave rdrnd prfchw pclmul aes sha",
        ),
        ("core_2nd_gen_avx corei7-avx sandybridge", "avx x87 cx16 popcnt xsave pclmul"),
        ("bdver1", "avx x87 cx16 popcnt lzcnt xsave prfchw pclmul aes"),
        ("core-avx-i core_3rd_gen_avx ivybridge", "f16c x87 cx16 popcnt xsave rdrnd pclmul"),
        ("btver2", "f16c x87 cx16 popcnt lzcnt bmi xsave prfchw pclmul aes"),
        ("bdver2 bdver3", "f16c fma x87 cx16 popcnt lzcnt bmi xsave prfchw pclmul aes"),
        ("x86-64-v3", "avx2 f16c fma x87 cx16 popcnt lzcnt bmi bmi2 movbe xsave"),
        (
            "core-avx2 core_4th_gen_avx core_4th_gen_avx_tsx haswell",
            "avx2 f16c fma x87 cx16 popcnt lzcnt bmi bmi2 movbe xsave rdrnd pclmul",
        ),
        (
            "broadwell core_5th_gen_avx core_5th_gen_avx_tsx",
            "avx2 f16c fma x87 cx16 popcnt lzcnt bmi bmi2 movbe xsave rdrnd prfchw pclmul",
        ),
        ("bdver4 skylake", "avx2 f16c fma x87 cx16 popcnt lzcnt bmi bmi2 movbe xsave rdrnd prfchw pclmul aes"),
        (
            "alderlake arrowlake arrowlake-s arrowlake_s clearwaterforest gracemont grandridge lunarlake meteorlake \
             pantherlake raptorlake sierraforest wildcatlake znver1 znver2 znver3",
            "avx2 f16c fma x87 cx16 popcnt lzcnt bmi bmi2 movbe xsave rdrnd prfchw pclmul aes sha",
        ),
        ("knl knm mic_avx512", "avx512f x87 cx16 popcnt lzcnt bmi bmi2 movbe xsave rdrnd prfchw pclmul aes"),
        ("x86-64-v4", "avx512bw x87 cx16 popcnt lzcnt bmi bmi2 movbe xsave"),
        (
            "cascadelake cooperlake skx skylake-avx512 skylake_avx512",
            "avx512bw x87 cx16 popcnt lzcnt bmi bmi2 movbe xsave rdrnd prfchw pclmul aes",
        ),
        (
            "cannonlake diamondrapids emeraldrapids graniterapids graniterapids-d graniterapids_d icelake-client \
             icelake-server icelake_client icelake_server novalake rocketlake sapphirerapids tigerlake znver4 \
             znver5",
            "avx512bw x87 cx16 popcnt lzcnt bmi bmi2 movbe xsave rdrnd prfchw pclmul aes sha",
        ),
    ],
    refused_processors: &[(
        "athlon athlon-4 athlon-mp athlon-tbird athlon-xp c3 c3-2 geode i386 i486 i586 i686 k6 k6-2 k6-3 \
             lakemont pentium pentium-m pentium-mmx pentium2 pentium3 pentium3m pentium4 pentium4m pentium_4 \
             pentium_4_sse3 pentium_ii pentium_iii pentium_iii_no_xmm_regs pentium_m pentium_mmx pentium_pro \
             pentiumpro prescott winchip-c6 winchip2 yonah",
        "a 32-bit processor",
    )],
    tracked: &[
        ("sse", Features::SSE, Features::empty()),
        ("sse2", Features::SSE2, Features::SSE),
        ("sse3", Features::SSE3, Features::SSE2),
        ("ssse3", Features::SSSE3, Features::SSE3),
        ("sse4.1", Features::SSE4_1, Features::SSSE3),
        ("sse4.2", Features::SSE4_2, Features::SSE4_1),
        ("avx", Features::AVX, Features::SSE4_2),
        ("avx2", Features::AVX2, Features::AVX),
        ("f16c", Features::F16C, Features::AVX),
        ("fma", Features::FMA, Features::AVX),
        ("avx512f", Features::AVX512F, all(&[Features::AVX2, Features::F16C, Features::FMA])),
        ("avx512bw", Features::AVX512BW, Features::AVX512F),
        ("cx16", Features::CX16, Features::empty()),
        ("x87", Features::X87, Features::empty()),
        ("aes", Features::AES, Features::SSE2),
        ("pclmul", Features::PCLMUL, Features::SSE2),
        ("sha", Features::SHA, Features::SSE2),
        ("popcnt", Features::POPCNT, Features::empty()),
        ("lzcnt", Features::LZCNT, Features::empty()),
        ("bmi", Features::BMI, Features::empty()),
        ("bmi2", Features::BMI2, Features::empty()),
        ("movbe", Features::MOVBE, Features::empty()),
        ("uintr", Features::UINTR, Features::empty()),
        ("rdrnd", Features::RDRND, Features::empty()),
        ("xsave", Features::XSAVE, Features::empty()),
        ("prfchw", Features::PRFCHW, Features::empty()),
    ],
    implying: &[
        ("gfni kl widekl", Features::SSE2),
        ("xsavec xsaveopt xsaves", Features::XSAVE),
        ("sse4a", Features::SSE3),
        ("fma4 sm3 xop", Features::AVX),
        ("vpclmulqdq", all(&[Features::AVX, Features::PCLMUL])),
        ("vaes", all(&[Features::AVX2, Features::AES])),
        ("avxifma avxneconvert avxvnni avxvnniint16 avxvnniint8 sha512 sm4", Features::AVX2),
        (
            "avx512cd avx512dq avx512er avx512ifma avx512pf avx512vl avx512vnni avx512vp2intersect \
             avx512vpopcntdq",
            Features::AVX512F,
        ),
        (
            "avx512bf16 avx512bitalg avx512fp16 avx512vbmi avx512vbmi2 avx10.1 avx10.1-256 avx10.1-512 avx10.2 \
             avx10.2-256 avx10.2-512",
            Features::AVX512BW,
        ),
    ],
    required: &[(Features::SSE2, "avoiding floating-point registers")],
    refused: &[
        ("16bit-mode 32bit-mode x32", "another mode of the processor"),
        ("retpoline retpoline-external-thunk retpoline-indirect-branches retpoline-indirect-calls", "a retpoline"),
        ("lvi-cfi lvi-load-hardening", "load value injection hardening"),
        ("seses", "suppressing the side effects of speculation"),
        ("harden-sls-ijmp harden-sls-ret", "straight-line speculation hardening"),
        ("soft-float", "avoiding floating-point registers"),
        ("tagged-globals", "tagged addresses of globals"),
        ("reserve-*", "a reserved register"),
    ],
    harmless: &[
        // What every x86-64 processor has. LLVM too uses `cmov` there whatever the feature says.
        "64bit 64bit-mode cmov cx8 fxsr mmx nopl",
        // What is fast on one processor or another.
        "allow-light-256-bit branch-hint branchfusion ermsb false-deps-getmant false-deps-lzcnt-tzcnt \
         false-deps-mulc false-deps-mullq false-deps-perm false-deps-popcnt false-deps-range fast-11bytenop \
         fast-15bytenop fast-7bytenop fast-bextr fast-dpwssd fast-gather fast-hops fast-imm16 fast-lzcnt \
         fast-movbe fast-scalar-fsqrt fast-scalar-shift-masks fast-shld-rotate fast-variable-crosslane-shuffle \
         fast-variable-perlane-shuffle fast-vector-fsqrt fast-vector-shift-masks faster-shift-than-shuffle fsrm \
         idivl-to-divb idivq-to-divl lea-sp lea-uses-ag macrofusion no-bypass-delay no-bypass-delay-blend \
         no-bypass-delay-mov no-bypass-delay-shuffle pad-short-functions prefer-128-bit prefer-256-bit \
         prefer-legacy-setcc prefer-mask-registers prefer-movmsk-over-vtest prefer-no-gather prefer-no-scatter \
         sbb-dep-breaking slow-3ops-lea slow-incdec slow-lea slow-pmaddwd slow-pmulld slow-pmullq slow-shld \
         slow-two-mem-ops slow-unaligned-mem-16 slow-unaligned-mem-32 tuning-fast-imm-vector-shift \
         use-glm-div-sqrt-costs use-slm-arith-costs vzeroupper",
        // Instructions that the processor has and Clew doesn't choose.
        "adx amx-avx512 amx-bf16 amx-complex amx-fp16 amx-fp8 amx-int8 amx-movrs amx-tf32 amx-tile ccmp \
         cf cldemote clflushopt clwb clzero cmpccxadd crc32 egpr enqcmd evex512 fsgsbase hreset \
         inline-asm-use-gpr32 invpcid lwp movdir64b movdiri movrs mwaitx ndd nf pconfig pku \
         ppx prefetchi ptwrite push2pop2 raoint rdpid rdpru rdseed rtm sahf serialize sgx shstk \
         sse-unaligned-mem tbm tsxldtrk usermsr waitpkg wbnoinvd zu",
        // The same two kinds, in earlier versions of LLVM.
        "3dnow 3dnowa amx-transpose fast-partial-ymm-or-zmm-write fast-variable-shuffle merge-to-threeway-branch \
         mpx prefetchwt1 use-aa",
    ],
};
