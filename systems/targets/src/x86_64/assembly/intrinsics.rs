//! The intrinsics of x86, as inline assembly. A register that a template names is its scratch register.
//!
//! Those of AVX2 and AVX-512 that do the same in each 16 bytes are written for 16, and loading repeats them.

use clew_machine::IntrinsicTemplate;

const UNARY: (&str, &str) = ("$0, $1", "=x,x");
const UNARY_WITH_BYTE: (&str, &str) = ("$0, $1, $2", "=x,x,i");
const BINARY: (&str, &str) = ("$0, $2", "=x,0,x");
const BINARY_WITH_BYTE: (&str, &str) = ("$0, $2, $3", "=x,0,x,i");
const BINARY_WITH_XMM0: (&str, &str) = ("$0, $2", "=x,0,x,{xmm0}");
const LOW_LANE: (&str, &str) = ("$0, $0", "=x,0");
const TO_GENERAL: (&str, &str) = ("$0, $1", "=r,x");
const FENCE: (&str, &str) = ("", "~{memory}");
const ON_MEMORY: (&str, &str) = ("$0", "*m");

/// The intrinsics that are one instruction, whose mnemonic is the name without its extension, dots and sizes.
const REGULAR: &[((&str, &str), &str)] = &[
    (UNARY, "sse.rcp.ps sse.rsqrt.ps sse2.cvtps2dq sse2.cvttps2dq sse2.cvtpd2dq sse2.cvttpd2dq sse2.cvtpd2ps"),
    (LOW_LANE, "sse.rcp.ss sse.rsqrt.ss"),
    (BINARY, "sse.min.ss sse.min.ps sse.max.ss sse.max.ps sse2.min.sd sse2.min.pd sse2.max.sd sse2.max.pd"),
    (BINARY, "sse2.cvtsd2ss sse2.packsswb.128 sse2.packssdw.128 sse2.packuswb.128 sse2.pmadd.wd sse2.psad.bw"),
    (BINARY, "sse2.pmulh.w sse2.pmulhu.w sse2.pavg.b sse2.pavg.w"),
    (BINARY, "sse2.psll.w sse2.psll.d sse2.psll.q sse2.psrl.w sse2.psrl.d sse2.psrl.q sse2.psra.w sse2.psra.d"),
    (BINARY_WITH_BYTE, "sse.cmp.ss sse.cmp.ps sse2.cmp.sd sse2.cmp.pd"),
    (TO_GENERAL, "sse.cvtss2si sse.cvtss2si64 sse.cvttss2si sse.cvttss2si64 sse.movmsk.ps"),
    (TO_GENERAL, "sse2.cvtsd2si sse2.cvtsd2si64 sse2.cvttsd2si sse2.cvttsd2si64 sse2.movmsk.pd sse2.pmovmskb.128"),
    (FENCE, "sse.sfence sse2.lfence sse2.mfence sse2.pause mmx.emms"),
    (ON_MEMORY, "sse.ldmxcsr sse.stmxcsr sse2.clflush"),
    // What libraries choose at run time.
    (BINARY, "ssse3.pshuf.b.128 ssse3.pmadd.ub.sw.128 ssse3.pmul.hr.sw.128 ssse3.phadd.w.128 ssse3.phadd.d.128"),
    (BINARY, "ssse3.psign.b.128 ssse3.psign.w.128 ssse3.psign.d.128 sse41.packusdw"),
    (BINARY_WITH_XMM0, "sse41.pblendvb sse41.blendvps sse41.blendvpd sha256rnds2"),
    (BINARY, "aesni.aesenc aesni.aesenclast aesni.aesdec aesni.aesdeclast"),
    (UNARY, "aesni.aesimc"),
    (UNARY_WITH_BYTE, "aesni.aeskeygenassist sse41.round.ps sse41.round.pd"),
    (BINARY, "sha1msg1 sha1msg2 sha1nexte sha256msg1 sha256msg2"),
    (BINARY_WITH_BYTE, "sha1rnds4 pclmulqdq pclmulqdq.256 pclmulqdq.512 sse41.round.ss sse41.round.sd"),
    (BINARY, "avx2.pshuf.b avx2.pmadd.ub.sw avx2.pmadd.wd avx2.psad.bw avx2.pmul.hr.sw avx2.pmulh.w avx2.pmulhu.w"),
    (
        BINARY,
        "avx2.packsswb avx2.packssdw avx2.packuswb avx2.packusdw avx2.pavg.b avx2.pavg.w avx2.phadd.w avx2.phadd.d",
    ),
    (BINARY, "avx2.psll.w avx2.psll.d avx2.psll.q avx2.psrl.w avx2.psrl.d avx2.psrl.q avx2.psra.w avx2.psra.d"),
    (BINARY, "avx2.psign.b avx2.psign.w avx2.psign.d avx.min.ps.256 avx.min.pd.256 avx.max.ps.256 avx.max.pd.256"),
    (BINARY_WITH_XMM0, "avx2.pblendvb avx.blendv.ps.256 avx.blendv.pd.256"),
    (BINARY, "avx512.pshuf.b.512 avx512.pmaddubs.w.512 avx512.pmaddw.d.512 avx512.psad.bw.512"),
];

/// The others, each with its template and constraints.
const IRREGULAR: &[(&str, &str, &str)] = &[
    ("rdtsc", "rdtsc; shl rdx, 32; or rax, rdx", "={rax},~{memory}"),
    ("rdtscp", "rdtscp; shl rdx, 32; or rax, rdx", "={rax},={ecx},~{memory}"),
    ("xgetbv", "xgetbv; shl rdx, 32; or rax, rdx", "={rax},{ecx},~{memory}"),
    ("addcarry.32", "add $0, -1; adc $1, $4; setc $0", "=r,=r,0,1,r"),
    ("addcarry.64", "add $0, -1; adc $1, $4; setc $0", "=r,=r,0,1,r"),
    ("subborrow.32", "add $0, -1; sbb $1, $4; setc $0", "=r,=r,0,1,r"),
    ("subborrow.64", "add $0, -1; sbb $1, $4; setc $0", "=r,=r,0,1,r"),
    ("sse2.maskmov.dqu", "maskmovdqu $0, $1", "x,x,{rdi},~{memory}"),
    ("sse41.ptestz", "ptest $1, $2", "={@ccz},x,x"),
    ("sse41.ptestc", "ptest $1, $2", "={@ccc},x,x"),
    ("sse41.ptestnzc", "ptest $1, $2", "={@cca},x,x"),
    ("sse42.crc32.32.8", "crc32 $0, $2", "=r,0,r"),
    ("sse42.crc32.32.16", "crc32 $0, $2", "=r,0,r"),
    ("sse42.crc32.32.32", "crc32 $0, $2", "=r,0,r"),
    ("sse42.crc32.64.64", "crc32 $0, $2", "=r,0,r"),
    ("avx2.pmovmskb", "pmovmskb $0, $2; pmovmskb eax, $1; shl $0, 16; or $0, eax", "=r,x,x"),
    ("avx.movmsk.ps.256", "movmskps $0, $2; movmskps eax, $1; shl $0, 4; or $0, eax", "=r,x,x"),
    ("avx.movmsk.pd.256", "movmskpd $0, $2; movmskpd eax, $1; shl $0, 2; or $0, eax", "=r,x,x"),
    ("avx.ptestz.256", "ptest $1, $3; jnz 1f; ptest $2, $4; 1:", "={@ccz},x,x,x,x"),
    // No instruction that Clew writes touches the upper halves.
    ("avx.vzeroupper", "", ""),
];

/// Looks the two bits of the x87 control word up in a table of C's numbers for them.
const ROUNDING_MODE: &str =
    "push rcx; fnstcw [rsp]; pop rcx; shr ecx, 9; and ecx, 6; mov $0, 0b00101101; shr $0, cl; and $0, 3";

pub(super) fn definitions(name: &str) -> Vec<IntrinsicTemplate> {
    let one = |template: String, constraints| vec![IntrinsicTemplate { template, constraints }];
    let name = match name {
        "readcyclecounter" => "rdtsc",
        "thread.pointer" | "thread.pointer.p0" => return one("mov $0, fs:0".into(), "=r"),
        "get.rounding" | "flt.rounds" => return one(ROUNDING_MODE.into(), "=r,~{memory}"),
        // Naming the preserved registers saves them, and naming the stack pointer saves the frame pointer.
        "eh.unwind.init" => return one("# rbx r12 r13 r14 r15 rsp".into(), "~{memory}"),
        _ => name.strip_prefix("x86.").unwrap_or_default(),
    };
    let mnemonic = mnemonic(name);
    if let Some(((operands, constraints), _)) = REGULAR.iter().find(|row| row.1.split(' ').any(|it| it == name)) {
        one(format!("{mnemonic} {operands}"), constraints)
    } else if let Some(&(_, template, constraints)) = IRREGULAR.iter().find(|row| row.0 == name) {
        one(template.into(), constraints)
    } else if ["sse.", "sse2.", "avx2."].iter().any(|extension| name.starts_with(extension)) {
        shift_by_scalar(&mnemonic).or_else(|| comparison(&mnemonic)).unwrap_or_default()
    } else {
        Vec::new()
    }
}

fn mnemonic(name: &str) -> String {
    let name = [".128", ".256", ".512", "64"].iter().find_map(|size| name.strip_suffix(size)).unwrap_or(name);
    name.split_once('.').map_or(name, |(_, operation)| operation).replace('.', "")
}

/// `pslli.w` and its like, whose count needn't be a constant.
fn shift_by_scalar(name: &str) -> Option<Vec<IntrinsicTemplate>> {
    let is_shift = "pslliw psllid pslliq psrliw psrlid psrliq psraiw psraid".split(' ').any(|it| it == name);
    let mnemonic = is_shift.then(|| name.replace('i', ""))?;
    Some(vec![
        IntrinsicTemplate { template: format!("{mnemonic} $0, $2"), constraints: "=x,0,N" },
        IntrinsicTemplate { template: format!("movd xmm15, $2; {mnemonic} $0, xmm15"), constraints: "=x,0,r" },
    ])
}

/// `comieq.ss` and its like. Unordered operands are unequal, and neither is less.
fn comparison(name: &str) -> Option<Vec<IntrinsicTemplate>> {
    let (operation, rest) = ["comi", "ucomi"].into_iter().find_map(|it| Some((it, name.strip_prefix(it)?)))?;
    let (relation, ty) = ["ss", "sd"].into_iter().find_map(|ty| Some((rest.strip_suffix(ty)?, ty)))?;
    let (operands, answer) = match relation {
        "eq" => ("$1, $2", "sete ${0:b}; setnp cl; and ${0:b}, cl"),
        "neq" => ("$1, $2", "setne ${0:b}; setp cl; or ${0:b}, cl"),
        "gt" => ("$1, $2", "seta ${0:b}"),
        "ge" => ("$1, $2", "setae ${0:b}"),
        "lt" => ("$2, $1", "seta ${0:b}"),
        "le" => ("$2, $1", "setae ${0:b}"),
        _ => return None,
    };
    Some(vec![IntrinsicTemplate {
        template: format!("xor $0, $0; {operation}{ty} {operands}; {answer}"),
        constraints: "=r,x,x",
    }])
}
