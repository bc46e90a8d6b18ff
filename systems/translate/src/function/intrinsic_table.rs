//! What each intrinsic that Clew knows stands for.

use clew_engine::generic::*;
use clew_engine::{Opcode, TextOffset};

use super::debug::RecordKind;
use super::lane_intrinsics::LaneOperation;
use super::masked_memory::{Addresses, MaskedAccess};
use crate::Result;
use crate::accept::unsupported;

/// An intrinsic: the types that it takes, and what it does.
#[derive(Clone, Copy)]
pub(super) struct Intrinsic {
    /// A letter for the result, a colon, and a letter for each argument. A `*` takes any further arguments.
    ///
    /// `I`, `F` and `P` are one type, the same throughout, with integer, float or pointer lanes; `T` is any such.
    /// `l` is a lane of that type, `b` its shape in `i1`, and `j` its shape in any integer. `O` and `D` are structs
    /// of it and a `b`, or of it twice, and `E` of it and an `i32`. `i` is any scalar integer, `c` a constant one,
    /// `y` an `i8`, `p` a pointer, `v` void, and `?` anything.
    pub types: &'static str,
    pub meaning: Meaning,
    /// Whether it is the constrained form of that.
    pub is_constrained: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Meaning {
    /// The opcode, on this many of the first arguments.
    Plain(Opcode, usize),
    /// The opcode on the first argument; the second says that it isn't zero.
    Count(Opcode),
    Reduce(Opcode),
    /// A routine of the C library, by the name of its `double` form.
    Math(&'static str),
    /// Likewise, but it returns its second result through a pointer.
    MathWithPointer(&'static str),
    SineAndCosine,
    /// The opcode, but a NaN is passed over.
    PassingOverNan(Opcode),
    /// `G_MEMCPY`, `G_MEMMOVE` or `G_MEMSET`.
    Bytes(Opcode),
    Prefetch,
    CopyVaList,
    LoadRelative,
    MaskPointer,
    ObjectSize,
    IsConstant,
    Canonicalise,
    /// A call of this routine of the run-time library, which takes pointers and returns nothing.
    Procedure(&'static str),
    /// How far above the stack pointer the last dynamic `alloca` is.
    DynamicAreaOffset,
    /// The opcode, for the frame that is so many callers up.
    Frame(Opcode),
    JumpBuffer {
        is_setting: bool,
    },
    Trampoline,
    NamedRegister,
    /// These two are always constrained.
    Conversion(Opcode),
    Comparison {
        is_signalling: bool,
    },
    /// The selector of a type of exception.
    Selector,
    FirstArgument,
    /// The first argument, which is probably the second.
    Expect,
    Constant(i64),
    Hint,
    /// `G_LIFETIME_START` or `G_LIFETIME_END`.
    Lifetime(Opcode),
    FakeUse,
    /// `G_MEMCPY` or `G_MEMSET`, which must not become a call.
    InlineBytes(Opcode),
    Lanes(LaneOperation),
    Masked(MaskedAccess),
    Debug(RecordKind),
}

pub(super) fn find(name: &[u8], position: TextOffset) -> Result<Intrinsic> {
    let stem = stem(name);
    let constrained_stem = stem.strip_prefix(b"constrained.");
    let known = constrained_stem.map_or_else(|| lookup(stem), constrained);
    let known = known.map(|(types, meaning)| Intrinsic { types, meaning, is_constrained: constrained_stem.is_some() });
    known.ok_or_else(|| unsupported(position, format_args!("the intrinsic `{}`", name.escape_ascii())))
}

/// A name without `llvm.` and without the types that it is overloaded on.
fn stem(name: &[u8]) -> &[u8] {
    let name = name.strip_prefix(b"llvm.").unwrap_or(name);
    let name = name.strip_prefix(b"experimental.").unwrap_or(name);
    // LLVM 9 to 11 have a version, which looks like a type, in the names of the ordered reductions.
    let skipped = if name.starts_with(b"vector.reduce.v2.") { "vector.reduce.v2".len() } else { 0 };
    let starts_type = |window: &[u8]| matches!(window, [b'.', b'i' | b'f' | b'p' | b'v' | b'a', b'0'..=b'9'] | b".bf");
    &name[..name[skipped..].windows(3).position(starts_type).map_or(name.len(), |at| skipped + at)]
}

fn lookup(stem: &[u8]) -> Option<(&'static str, Meaning)> {
    use Meaning::*;
    Some(match stem {
        b"lifetime.start" => ("v:?*", Lifetime(G_LIFETIME_START)),
        b"lifetime.end" => ("v:?*", Lifetime(G_LIFETIME_END)),
        b"fake.use" => ("v:*", FakeUse),
        b"invariant.end" | b"assume" | b"va_end" => ("v:*", Hint),
        b"noalias.scope.decl" | b"donothing" | b"sideeffect" | b"var.annotation" => ("v:*", Hint),
        b"pseudoprobe" | b"codeview.annotation" => ("v:*", Hint),
        b"dbg.value" => ("", Debug(RecordKind::Value)),
        b"dbg.declare" => ("", Debug(RecordKind::Declare)),
        b"dbg.addr" => ("", Debug(RecordKind::Address)),
        b"dbg.assign" => ("", Debug(RecordKind::Assign)),
        b"dbg.label" => ("", Debug(RecordKind::Label)),
        b"expect" => ("T:TT", Expect),
        b"expect.with.probability" | b"annotation" | b"ptr.annotation" => ("T:T*", FirstArgument),
        b"ssa.copy" | b"arithmetic.fence" => ("T:T", FirstArgument),
        b"launder.invariant.group" | b"strip.invariant.group" | b"threadlocal.address" => ("p:p", FirstArgument),
        b"invariant.start" => ("p:*", Constant(0)),
        b"is.constant" => ("i:?", IsConstant),
        b"allow.runtime.check" | b"allow.ubsan.check" | b"widenable.condition" => ("i:*", Constant(-1)),
        b"eh.typeid.for" => ("i:p", Selector),
        b"objectsize" => ("i:pc*", ObjectSize),
        b"memcpy" => ("v:ppic", Bytes(G_MEMCPY)),
        b"memmove" => ("v:ppic", Bytes(G_MEMMOVE)),
        b"memset" => ("v:pyic", Bytes(G_MEMSET)),
        b"memcpy.inline" => ("v:ppcc", InlineBytes(G_MEMCPY)),
        b"memset.inline" => ("v:pycc", InlineBytes(G_MEMSET)),
        b"prefetch" => ("v:pccc", Prefetch),
        b"va_start" => ("v:p", Plain(G_VASTART, 1)),
        b"va_copy" => ("v:pp", CopyVaList),
        b"load.relative" => ("p:pi", LoadRelative),
        b"ptrmask" => ("P:Pj", MaskPointer),
        b"stacksave" => ("p:", Plain(G_STACKSAVE, 0)),
        b"stackrestore" => ("v:p", Plain(G_STACKRESTORE, 1)),
        b"get.dynamic.area.offset" => ("i:", DynamicAreaOffset),
        b"clear_cache" => ("v:pp", Procedure("__clear_cache")),
        b"returnaddress" => ("p:c", Frame(G_RETURN_ADDRESS)),
        b"frameaddress" => ("p:c", Frame(G_FRAME_ADDRESS)),
        b"eh.sjlj.setjmp" => ("i:p", JumpBuffer { is_setting: true }),
        b"eh.sjlj.longjmp" => ("v:p", JumpBuffer { is_setting: false }),
        b"init.trampoline" => ("v:ppp", Trampoline),
        b"adjust.trampoline" => ("p:p", FirstArgument),
        b"read_register" | b"read_volatile_register" => ("i:", NamedRegister),
        b"write_register" => ("v:i", NamedRegister),
        b"trap" => ("v:", Plain(G_TRAP, 0)),
        b"ubsantrap" => ("v:c", Plain(G_TRAP, 1)),
        b"debugtrap" => ("v:", Plain(G_DEBUGTRAP, 0)),
        _ => return [integer, float, math_routine, reduction, vector].iter().find_map(|family| family(stem)),
    })
}

fn integer(stem: &[u8]) -> Option<(&'static str, Meaning)> {
    let (types, opcode) = match stem {
        b"abs" => return Some(("I:Ic", Meaning::Plain(G_ABS, 1))),
        b"ctlz" => return Some(("I:Ic", Meaning::Count(G_CTLZ))),
        b"cttz" => return Some(("I:Ic", Meaning::Count(G_CTTZ))),
        b"ctpop" => ("I:I", G_CTPOP),
        b"bswap" => ("I:I", G_BSWAP),
        b"bitreverse" => ("I:I", G_BITREVERSE),
        b"fshl" => ("I:III", G_FSHL),
        b"fshr" => ("I:III", G_FSHR),
        b"smin" => ("I:II", G_SMIN),
        b"smax" => ("I:II", G_SMAX),
        b"umin" => ("I:II", G_UMIN),
        b"umax" => ("I:II", G_UMAX),
        b"scmp" => ("j:II", G_SCMP),
        b"ucmp" => ("j:II", G_UCMP),
        b"uadd.with.overflow" => ("O:II", G_UADDO),
        b"sadd.with.overflow" => ("O:II", G_SADDO),
        b"usub.with.overflow" => ("O:II", G_USUBO),
        b"ssub.with.overflow" => ("O:II", G_SSUBO),
        b"umul.with.overflow" => ("O:II", G_UMULO),
        b"smul.with.overflow" => ("O:II", G_SMULO),
        b"uadd.sat" => ("I:II", G_UADDSAT),
        b"sadd.sat" => ("I:II", G_SADDSAT),
        b"usub.sat" => ("I:II", G_USUBSAT),
        b"ssub.sat" => ("I:II", G_SSUBSAT),
        b"ushl.sat" => ("I:II", G_USHLSAT),
        b"sshl.sat" => ("I:II", G_SSHLSAT),
        _ => return None,
    };
    Some(on_every_argument(types, opcode))
}

fn float(stem: &[u8]) -> Option<(&'static str, Meaning)> {
    let (types, opcode) = match stem {
        b"minimumnum" => return Some(("F:FF", Meaning::PassingOverNan(G_FMINIMUM))),
        b"maximumnum" => return Some(("F:FF", Meaning::PassingOverNan(G_FMAXIMUM))),
        b"canonicalize" => return Some(("F:F", Meaning::Canonicalise)),
        b"fabs" => ("F:F", G_FABS),
        b"sqrt" => ("F:F", G_FSQRT),
        b"floor" => ("F:F", G_FFLOOR),
        b"ceil" => ("F:F", G_FCEIL),
        b"trunc" => ("F:F", G_FTRUNC),
        b"round" => ("F:F", G_FROUND),
        b"roundeven" => ("F:F", G_FROUNDEVEN),
        b"rint" => ("F:F", G_FRINT),
        b"nearbyint" => ("F:F", G_FNEARBYINT),
        b"copysign" => ("F:FF", G_FCOPYSIGN),
        b"minnum" => ("F:FF", G_FMINNUM),
        b"maxnum" => ("F:FF", G_FMAXNUM),
        b"minimum" => ("F:FF", G_FMINIMUM),
        b"maximum" => ("F:FF", G_FMAXIMUM),
        b"fma" => ("F:FFF", G_FMA),
        b"fmuladd" => ("F:FFF", G_FMULADD),
        b"is.fpclass" => ("b:Fc", G_IS_FPCLASS),
        b"fptosi.sat" => ("j:F", G_FPTOSI_SAT),
        b"fptoui.sat" => ("j:F", G_FPTOUI_SAT),
        _ => return None,
    };
    Some(on_every_argument(types, opcode))
}

fn constrained(stem: &[u8]) -> Option<(&'static str, Meaning)> {
    use Meaning::*;
    Some(match stem {
        b"fadd" => on_every_argument("F:FF", G_FADD),
        b"fsub" => on_every_argument("F:FF", G_FSUB),
        b"fmul" => on_every_argument("F:FF", G_FMUL),
        b"fdiv" => on_every_argument("F:FF", G_FDIV),
        b"frem" => on_every_argument("F:FF", G_FREM),
        b"fptosi" => ("j:F", Conversion(G_FPTOSI)),
        b"fptoui" => ("j:F", Conversion(G_FPTOUI)),
        b"sitofp" => ("?:I", Conversion(G_SITOFP)),
        b"uitofp" => ("?:I", Conversion(G_UITOFP)),
        b"fpext" => ("?:F", Conversion(G_FPEXT)),
        b"fptrunc" => ("?:F", Conversion(G_FPTRUNC)),
        b"fcmp" => ("b:FF", Comparison { is_signalling: false }),
        b"fcmps" => ("b:FF", Comparison { is_signalling: true }),
        _ => return float(stem).or_else(|| math_routine(stem)),
    })
}

fn on_every_argument(types: &'static str, opcode: Opcode) -> (&'static str, Meaning) {
    (types, Meaning::Plain(opcode, types.len() - "I:".len()))
}

fn math_routine(stem: &[u8]) -> Option<(&'static str, Meaning)> {
    const ROUTINES: [(&str, &str); 5] = [
        ("F:F", "sin cos tan asin acos atan sinh cosh tanh exp exp2 exp10 log log2 log10"),
        ("F:FF", "pow atan2"),
        ("F:Fi", "powi"),
        ("F:Fj", "ldexp"),
        ("j:F", "lround llround lrint llrint"),
    ];
    let named = |(types, names): (_, &'static str)| {
        Some((types, Meaning::Math(names.split(' ').find(|name| name.as_bytes() == stem)?)))
    };
    match stem {
        b"frexp" => Some(("E:F", Meaning::MathWithPointer("frexp"))),
        b"modf" => Some(("D:F", Meaning::MathWithPointer("modf"))),
        b"sincos" => Some(("D:F", Meaning::SineAndCosine)),
        _ => ROUTINES.into_iter().find_map(named),
    }
}

fn reduction(stem: &[u8]) -> Option<(&'static str, Meaning)> {
    let (types, opcode) = match stem.strip_prefix(b"vector.reduce.")? {
        b"add" => ("l:I", G_ADD),
        b"mul" => ("l:I", G_MUL),
        b"and" => ("l:I", G_AND),
        b"or" => ("l:I", G_OR),
        b"xor" => ("l:I", G_XOR),
        b"smin" => ("l:I", G_SMIN),
        b"smax" => ("l:I", G_SMAX),
        b"umin" => ("l:I", G_UMIN),
        b"umax" => ("l:I", G_UMAX),
        b"fmin" => ("l:F", G_FMINNUM),
        b"fmax" => ("l:F", G_FMAXNUM),
        b"fminimum" => ("l:F", G_FMINIMUM),
        b"fmaximum" => ("l:F", G_FMAXIMUM),
        b"fadd" | b"v2.fadd" => ("l:lF", G_FADD),
        b"fmul" | b"v2.fmul" => ("l:lF", G_FMUL),
        _ => return None,
    };
    Some((types, Meaning::Reduce(opcode)))
}

/// The intrinsics whose operands have several shapes, which are checked as they are expanded.
fn vector(stem: &[u8]) -> Option<(&'static str, Meaning)> {
    use LaneOperation::*;
    let masked = |access| Some(("?:*", Meaning::Masked(access)));
    let operation = match stem {
        b"masked.load" => return masked(MaskedAccess::Load(Addresses::Adjacent)),
        b"masked.store" => return masked(MaskedAccess::Store(Addresses::Adjacent)),
        b"masked.gather" => return masked(MaskedAccess::Load(Addresses::Given)),
        b"masked.scatter" => return masked(MaskedAccess::Store(Addresses::Given)),
        b"masked.expandload" => return masked(MaskedAccess::Load(Addresses::Packed)),
        b"masked.compressstore" => return masked(MaskedAccess::Store(Addresses::Packed)),
        b"stepvector" => Steps,
        b"get.active.lane.mask" => ActiveMask,
        b"cttz.elts" => FirstSet,
        b"vector.extract.last.active" => LastActive,
        b"vector.reverse" => Reverse,
        b"vector.splice" | b"vector.splice.left" => Splice { is_from_end: false },
        b"vector.splice.right" => Splice { is_from_end: true },
        b"vector.extract" => ExtractPart,
        b"vector.insert" => InsertPart,
        b"vector.compress" => Compress,
        b"vector.match" => Match,
        b"vector.partial.reduce.add" => PartialSum(G_ADD),
        b"vector.partial.reduce.fadd" => PartialSum(G_FADD),
        [name @ .., b'2'..=b'8'] if name == b"vector.interleave" => Interleave,
        [name @ .., b'2'..=b'8'] if name == b"vector.deinterleave" => Deinterleave,
        _ => return None,
    };
    Some(("?:*", Meaning::Lanes(operation)))
}
