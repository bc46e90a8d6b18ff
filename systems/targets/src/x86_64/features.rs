//! The processors and target features of x86-64.

use clew_machine::features::{FeatureTable, Features, all};

pub(super) static FEATURES: FeatureTable = FeatureTable {
    baseline: all(&[Features::SSE2, Features::X87]),
    processors: &[
        ("generic x86-64 athlon-fx athlon64 k8 opteron", all(&[Features::SSE2, Features::X87])),
        (
            "amdfam10 athlon64-sse3 barcelona k8-sse3 nocona opteron-sse3",
            all(&[Features::SSE3, Features::X87, Features::CX16]),
        ),
        ("atom bonnell btver1 core2 core_2_duo_ssse3", all(&[Features::SSSE3, Features::X87, Features::CX16])),
        ("core_2_duo_sse4_1 penryn", all(&[Features::SSE4_1, Features::X87, Features::CX16])),
        (
            "x86-64-v2 atom_sse4_2 atom_sse4_2_movbe core_aes_pclmulqdq core_i7_sse4_2 corei7 goldmont \
             goldmont-plus goldmont_plus nehalem silvermont slm tremont westmere",
            all(&[Features::SSE4_2, Features::X87, Features::CX16]),
        ),
        ("bdver1 core_2nd_gen_avx corei7-avx sandybridge", all(&[Features::AVX, Features::X87, Features::CX16])),
        ("btver2 core-avx-i core_3rd_gen_avx ivybridge", all(&[Features::F16C, Features::X87, Features::CX16])),
        ("bdver2 bdver3", all(&[Features::F16C, Features::FMA, Features::X87, Features::CX16])),
        (
            "x86-64-v3 alderlake arrowlake arrowlake-s arrowlake_s bdver4 broadwell clearwaterforest core-avx2 \
             core_4th_gen_avx core_4th_gen_avx_tsx core_5th_gen_avx core_5th_gen_avx_tsx gracemont grandridge \
             haswell lunarlake meteorlake pantherlake raptorlake sierraforest skylake wildcatlake znver1 znver2 \
             znver3",
            all(&[Features::AVX2, Features::F16C, Features::FMA, Features::X87, Features::CX16]),
        ),
        ("knl knm mic_avx512", all(&[Features::AVX512F, Features::X87, Features::CX16])),
        (
            "x86-64-v4 cannonlake cascadelake cooperlake diamondrapids emeraldrapids graniterapids \
             graniterapids-d graniterapids_d icelake-client icelake-server icelake_client icelake_server novalake \
             rocketlake sapphirerapids skx skylake-avx512 skylake_avx512 tigerlake znver4 znver5",
            all(&[Features::AVX512BW, Features::X87, Features::CX16]),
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
    ],
    implying: &[
        ("aes gfni kl pclmul sha widekl", Features::SSE2),
        ("sse4a", Features::SSE3),
        ("fma4 sm3 vpclmulqdq xop", Features::AVX),
        ("avxifma avxneconvert avxvnni avxvnniint16 avxvnniint8 sha512 sm4 vaes", Features::AVX2),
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
        "adx amx-avx512 amx-bf16 amx-complex amx-fp16 amx-fp8 amx-int8 amx-movrs amx-tf32 amx-tile bmi bmi2 ccmp \
         cf cldemote clflushopt clwb clzero cmpccxadd crc32 egpr enqcmd evex512 fsgsbase hreset \
         inline-asm-use-gpr32 invpcid lwp lzcnt movbe movdir64b movdiri movrs mwaitx ndd nf pconfig pku popcnt \
         ppx prefetchi prfchw ptwrite push2pop2 raoint rdpid rdpru rdrnd rdseed rtm sahf serialize sgx shstk \
         sse-unaligned-mem tbm tsxldtrk uintr usermsr waitpkg wbnoinvd xsave xsavec xsaveopt xsaves zu",
        // The same two kinds, in earlier versions of LLVM.
        "3dnow 3dnowa amx-transpose fast-partial-ymm-or-zmm-write fast-variable-shuffle merge-to-threeway-branch \
         mpx prefetchwt1 use-aa",
    ],
};
