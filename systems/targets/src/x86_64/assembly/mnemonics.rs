//! What a mnemonic may mean: its other names, AT&T's suffixes, and the operands that it implies.

use std::sync::LazyLock;

use iced_x86::{Code, Register};
use rustc_hash::FxHashMap;

use super::arguments::Argument;

/// The names of each condition, with iced's first.
const CONDITIONS: [&str; 12] =
    ["b c nae", "ae nb nc", "e z", "ne nz", "be na", "a nbe", "p pe", "np po", "l nge", "ge nl", "le ng", "g nle"];

/// The predicates of floating-point comparisons, by their numbers. SSE has the first eight.
const PREDICATES: &str = "eq lt le unord neq nlt nle ord eq_uq nge ngt false neq_oq ge gt true eq_os lt_oq le_oq \
    unord_s neq_us nlt_uq nle_uq ord_s eq_us nge_uq ngt_uq false_os neq_os ge_oq gt_oq true_us";
const INTEGER_PREDICATES: &str = "eq lt le false neq nlt nle true";

const OTHER_NAMES: [(&str, &str); 25] = [
    ("cbtw", "cbw"),
    ("cwtl", "cwde"),
    ("cltq", "cdqe"),
    ("cwtd", "cwd"),
    ("cltd", "cdq"),
    ("cqto", "cqo"),
    ("sal", "shl"),
    ("movabs", "mov"),
    ("movsl", "movsd"),
    ("cmpsl", "cmpsd"),
    ("stosl", "stosd"),
    ("lodsl", "lodsd"),
    ("scasl", "scasd"),
    ("insl", "insd"),
    ("outsl", "outsd"),
    ("pushf", "pushfq"),
    ("popf", "popfq"),
    ("iret", "iretd"),
    ("loopz", "loope"),
    ("loopnz", "loopne"),
    ("fwait", "wait"),
    ("fcompi", "fcomip"),
    ("fucompi", "fucomip"),
    ("xlat", "xlatb"),
    ("ud2a", "ud2"),
];

static CODES: LazyLock<FxHashMap<String, Vec<Code>>> = LazyLock::new(|| {
    let mut by_mnemonic = FxHashMap::<_, Vec<Code>>::default();
    for code in Code::values().filter(|code| code.op_code().is_instruction() && code.op_code().mode64()) {
        by_mnemonic.entry(code.mnemonic()).or_default().push(code);
    }
    by_mnemonic.into_iter().map(|(mnemonic, codes)| (format!("{mnemonic:?}").to_ascii_lowercase(), codes)).collect()
});

/// One way to read a mnemonic.
#[derive(Clone, Default)]
pub(super) struct Reading {
    /// iced's name for it.
    pub stem: String,
    /// What AT&T's suffixes say of the operation, and of its source, in bytes.
    pub size: Option<usize>,
    pub source_size: Option<usize>,
    /// The last operand, if the mnemonic states it.
    pub immediate: Option<i64>,
    /// Whether it asks for eight bytes of immediate or address.
    pub is_absolute: bool,
}

impl Reading {
    fn of(name: &str) -> Self {
        let conditional = |start| {
            let names =
                CONDITIONS.iter().find(|names| names.split(' ').any(|own| name.strip_prefix(start) == Some(own)))?;
            Some(format!("{start}{}", names.split(' ').next()?))
        };
        let other = OTHER_NAMES.iter().find(|(other, _)| *other == name).map(|&(_, stem)| stem.to_owned());
        let stem = other.or_else(|| ["j", "set", "cmov"].into_iter().find_map(conditional));
        Self { stem: stem.unwrap_or_else(|| name.to_owned()), is_absolute: name == "movabs", ..Self::default() }
    }

    pub fn codes(&self) -> &'static [Code] {
        CODES.get(&self.stem).map_or(&[], Vec::as_slice)
    }

    /// The operands as they are written, and as the instruction may have them instead.
    pub fn spellings(&self, written: &[Argument]) -> Vec<Vec<Argument>> {
        use Argument::Register as In;
        let (top, second) = (In(Register::ST0), In(Register::ST1));
        let is_x87 = self.stem.starts_with('f');
        let others = match (&*self.stem, written) {
            _ if let Some(last) = self.immediate => {
                return vec![[written, &[Argument::Immediate(last.into())]].concat()];
            }
            ("xchg" | "test", &[first, second]) => vec![vec![second, first]],
            ("imul", &[register, factor]) => vec![vec![register, register, factor]],
            ("shl" | "shr" | "sar" | "rol" | "ror" | "rcl" | "rcr", &[only]) => {
                vec![vec![only, Argument::Immediate(1.into())]]
            }
            ("shld" | "shrd", &[first, second]) => vec![vec![first, second, In(Register::CL)]],
            ("blendvps" | "blendvpd" | "pblendvb" | "sha256rnds2", &[first, second, In(Register::XMM0)]) => {
                vec![vec![first, second]]
            }
            ("fnstsw" | "fstsw", []) => vec![vec![In(Register::AX)]],
            ("fcom" | "fcomp" | "fucom" | "fucomp" | "fcomi" | "fcomip" | "fucomi" | "fucomip" | "fxch", []) => {
                vec![vec![top, second]]
            }
            (_, []) if is_x87 && self.stem.ends_with('p') => vec![vec![second, top]],
            ("faddp" | "fsubp" | "fsubrp" | "fmulp" | "fdivp" | "fdivrp", &[only]) => vec![vec![only, top]],
            (_, &[only @ In(_)]) if is_x87 => vec![vec![top, only]],
            _ => Vec::new(),
        };
        [vec![written.to_vec()], others].concat()
    }

    /// AT&T's dialect swaps the plain and the reversed subtraction and division, unless the result is on top.
    pub fn unswapped(mut self, arguments: &[Argument]) -> Self {
        const PAIRS: [[&str; 2]; 4] = [["fsub", "fsubr"], ["fsubp", "fsubrp"], ["fdiv", "fdivr"], ["fdivp", "fdivrp"]];
        let Some(pair) = PAIRS.iter().find(|pair| pair.contains(&&*self.stem)) else { return self };
        let is_deep = matches!(arguments, [Argument::Register(result), _] if *result != Register::ST0);
        if is_deep || self.stem.ends_with('p') {
            self.stem = pair[usize::from(pair[0] == self.stem)].to_owned();
        }
        self
    }
}

/// The readings that name some instruction, the most literal first.
pub(super) fn readings(mnemonic: &str, is_intel: bool) -> Vec<Reading> {
    let mut readings = vec![Reading::of(mnemonic)];
    readings.extend(with_predicate(mnemonic));
    match mnemonic {
        "movd" => readings.push(Reading::of("movq")),
        "movsx" => readings.push(Reading::of("movsxd")),
        // The register says which.
        "stos" | "lods" | "scas" => {
            readings.extend(["b", "w", "d", "q"].map(|size| Reading::of(&format!("{mnemonic}{size}"))))
        }
        _ => {}
    }
    if !is_intel {
        readings.extend(with_suffixes(mnemonic));
    }
    readings.retain(|reading| !reading.codes().is_empty());
    readings
}

/// A mnemonic such as `cmpltps`, which states its last operand.
fn with_predicate(mnemonic: &str) -> Option<Reading> {
    let (vex, plain) = mnemonic.split_at(usize::from(mnemonic.starts_with('v')));
    let numbered =
        |names: &str, name: &str| names.split_whitespace().position(|own| own == name).map(|number| number as i64);
    let (stem, immediate) = if let Some(halves) = plain.strip_prefix("pclmul").and_then(|rest| rest.strip_suffix("dq"))
    {
        let halves = numbered("lqlq hqlq lqhq hqhq", halves)?;
        ("pclmulqdq".to_owned(), (halves & 1) | (halves & 2) << 3)
    } else if let Some(rest) = plain.strip_prefix("pcmp") {
        let (name, lanes) = rest.split_at_checked(rest.len().checked_sub(1)?)?;
        let (name, sign) = name.strip_suffix('u').map_or((name, ""), |name| (name, "u"));
        (format!("pcmp{sign}{lanes}"), numbered(INTEGER_PREDICATES, name)?)
    } else {
        let rest = plain.strip_prefix("cmp")?;
        let (name, format) = rest.split_at_checked(rest.len().checked_sub(2)?)?;
        (format!("cmp{format}"), numbered(PREDICATES, name).filter(|&number| number < 8 || !vex.is_empty())?)
    };
    Some(Reading { stem: format!("{vex}{stem}"), immediate: Some(immediate), ..Reading::default() })
}

fn with_suffixes(mnemonic: &str) -> Vec<Reading> {
    const GENERAL: &[(&str, usize)] = &[("b", 1), ("w", 2), ("l", 4), ("q", 8), ("x", 16), ("y", 32), ("z", 64)];
    let suffixes: &[(&str, usize)] = match mnemonic.as_bytes() {
        [b'f', b'i', ..] => &[("s", 2), ("l", 4), ("ll", 8), ("q", 8)],
        [b'f', ..] => &[("s", 4), ("l", 8), ("t", 10)],
        _ => GENERAL,
    };
    let mut readings = Vec::new();
    for (stem, size) in suffixes.iter().filter_map(|&(suffix, size)| Some((mnemonic.strip_suffix(suffix)?, Some(size))))
    {
        let extension = GENERAL.iter().find_map(|&(suffix, source)| match stem.strip_suffix(suffix)? {
            "movz" => Some(("movzx", source)),
            "movs" => Some((if source == 4 { "movsxd" } else { "movsx" }, source)),
            _ => None,
        });
        readings.push(match (stem, extension) {
            ("crc32", _) => Reading { source_size: size, ..Reading::of(stem) },
            (_, Some((stem, source))) => Reading { size, source_size: Some(source), ..Reading::of(stem) },
            _ => Reading { size, ..Reading::of(stem) },
        });
    }
    // A suffix may be that of the source alone.
    for (start, stem) in [("movz", "movzx"), ("movs", "movsx"), ("movzx", "movzx"), ("movsx", "movsx")] {
        let source_size = GENERAL.iter().find(|(suffix, _)| mnemonic.strip_prefix(start) == Some(suffix));
        readings.extend(source_size.map(|&(_, size)| Reading { source_size: Some(size), ..Reading::of(stem) }));
    }
    readings
}
