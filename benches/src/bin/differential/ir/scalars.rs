//! Operations that work on an integer, or alike on each lane of a vector.

use super::types::{BOOLEAN, Type};
use super::writer::Writer;

const PREDICATES: [&str; 10] = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"];
const FLOAT_PREDICATES: [&str; 14] =
    ["oeq", "one", "olt", "ole", "ogt", "oge", "ord", "ueq", "une", "ult", "ule", "ugt", "uge", "uno"];

impl Writer {
    pub fn operation(&mut self, ty: Type) {
        let instruction = match self.random.u32(0..20) {
            0..7 => {
                let opcode = self.choose(&["add", "add", "sub", "mul", "and", "and", "or", "xor"]);
                let (left, right) = self.operands(ty);
                format!("{opcode} {ty} {left}, {right}")
            }
            7..9 => {
                let opcode = self.choose(&["shl", "lshr", "ashr"]);
                format!("{opcode} {ty} {}, {}", self.operand(ty), self.shift_amount(ty))
            }
            9 if ty.bits > 1 => self.division(ty),
            10..13 => {
                let choice_type = if self.random.bool() { ty.with_bits(1) } else { BOOLEAN };
                let (choice, (left, right)) = (self.condition(choice_type), self.operands(ty));
                format!("select {choice_type} {choice}, {ty} {left}, {ty} {right}")
            }
            13 => {
                let comparison = self.comparison(ty);
                self.define(ty.with_bits(1), comparison);
                return;
            }
            14 => self.with_promise(ty),
            _ => self.intrinsic(ty),
        };
        self.define(ty, instruction);
    }

    /// Two operands, of which at least one is a value.
    fn operands(&mut self, ty: Type) -> (String, String) {
        let (value, other) = (self.value(ty), if self.one_in(3) { self.constant(ty) } else { self.operand(ty) });
        if self.one_in(5) { (other, value) } else { (value, other) }
    }

    fn shift_amount(&mut self, ty: Type) -> String {
        if self.random.bool() || ty.bits < 3 {
            let (first, is_splat) = (self.random.u32(0..ty.bits), !self.one_in(4));
            return ty.constant(|| if is_splat { first } else { self.random.u32(0..ty.bits) }.into());
        }
        let amount = self.value(ty);
        let mask = (1 << ty.bits.ilog2()) - 1;
        match self.one_in(4) {
            true => self.temporary(format_args!("urem {ty} {amount}, {}", ty.splat(ty.bits.into()))),
            false => self.temporary(format_args!("and {ty} {amount}, {}", ty.splat(mask))),
        }
    }

    /// The divisor is neither 0 nor -1.
    fn division(&mut self, ty: Type) -> String {
        let opcode = self.choose(&["udiv", "sdiv", "urem", "srem"]);
        let divisor = if self.random.bool() {
            let divisor = ty.edge_value(&mut self.random);
            ty.splat(if matches!(divisor, -1 | 0) { -2 } else { divisor })
        } else {
            let (divisor, one, choice_type) = (self.value(ty), ty.splat(1), ty.with_bits(1));
            let next = self.temporary(format_args!("add {ty} {divisor}, {one}"));
            let is_unsafe = self.temporary(format_args!("icmp ule {ty} {next}, {one}"));
            self.temporary(format_args!("select {choice_type} {is_unsafe}, {ty} {one}, {ty} {divisor}"))
        };
        format!("{opcode} {ty} {}, {divisor}", self.value(ty))
    }

    /// An operation with a flag that is true of it, which a back end may use.
    fn with_promise(&mut self, ty: Type) -> String {
        let (left, right) = (self.value(ty), self.value(ty));
        if ty.bits < 4 {
            return format!("freeze {ty} {left}");
        }
        let (two, mask) = (ty.splat(2), ty.edge_value(&mut self.random));
        if self.random.bool() {
            let left = self.temporary(format_args!("and {ty} {left}, {}", ty.splat(mask)));
            let right = self.temporary(format_args!("and {ty} {right}, {}", ty.splat(!mask)));
            return format!("or disjoint {ty} {left}, {right}");
        }
        if self.random.bool() {
            let multiple = self.temporary(format_args!("shl {ty} {left}, {two}"));
            let opcode = self.choose(&["sdiv", "udiv", "ashr", "lshr"]);
            return format!("{opcode} exact {ty} {multiple}, {two}");
        }
        let [left, right] = [left, right].map(|whole| self.temporary(format_args!("lshr {ty} {whole}, {two}")));
        format!("add nuw nsw {ty} {left}, {right}")
    }

    fn intrinsic(&mut self, ty: Type) -> String {
        let (left, right) = self.operands(ty);
        let (name, arguments) = match self.random.u32(0..10) {
            0..4 => {
                let names = ["smin", "smax", "umin", "umax", "uadd.sat", "sadd.sat", "usub.sat", "ssub.sat"];
                (self.choose(&names), format!("{ty} {left}, {ty} {right}"))
            }
            4..6 => {
                let low = if self.random.bool() { left.clone() } else { right };
                // llc has no routine for the remainder that a wider variable amount needs.
                let amount = if ty.bits > 128 { self.constant(ty) } else { self.operand(ty) };
                (self.choose(&["fshl", "fshr"]), format!("{ty} {left}, {ty} {low}, {ty} {amount}"))
            }
            6 => (self.choose(&["abs", "ctlz", "cttz"]), format!("{ty} {left}, i1 false")),
            7 if ty.bits > 1 => {
                let (name, suffix) = (self.choose(&["scmp", "ucmp"]), ty.suffix());
                return format!("call {ty} @llvm.{name}.{suffix}.{suffix}({ty} {left}, {ty} {right})");
            }
            8 if ty.bits.is_multiple_of(16) => ("bswap", format!("{ty} {left}")),
            8 => (self.choose(&["ushl.sat", "sshl.sat"]), format!("{ty} {left}, {ty} {}", self.shift_amount(ty))),
            _ => (self.choose(&["ctpop", "bitreverse"]), format!("{ty} {left}")),
        };
        format!("call {ty} @llvm.{name}.{}({arguments})", ty.suffix())
    }

    /// An overflow intrinsic, whose sum is at once compared and whose two answers decide selects and branches. A back
    /// end keeps all of that in the flags.
    pub fn overflow(&mut self) {
        let ty = if self.one_in(10) { Type::any_vector(&mut self.random) } else { self.likely_integer() };
        let flag_type = ty.with_bits(1);
        let name = self.choose(&["uadd", "uadd", "sadd", "usub", "ssub", "umul", "smul"]);
        let (left, right) = match self.random.bool() {
            true => (self.value(ty), ty.splat(self.choose(&[1, -1, 128, -128]))),
            false => self.operands(ty),
        };
        let (both, suffix) = (format!("{{ {ty}, {flag_type} }}"), ty.suffix());
        let pair =
            self.temporary(format_args!("call {both} @llvm.{name}.with.overflow.{suffix}({ty} {left}, {ty} {right})"));
        let sum = self.define(ty, format_args!("extractvalue {both} {pair}, 0"));
        let overflowed = self.define(flag_type, format_args!("extractvalue {both} {pair}, 1"));
        let (predicate, bound) = (self.choose(&PREDICATES), ty.splat(self.choose(&[0, 0, 0, -1, 1])));
        let test = self.define(flag_type, format_args!("icmp {predicate} {ty} {sum}, {bound}"));
        let deciding = if self.one_in(3) { overflowed } else { test };
        if ty.lanes.is_none() && self.depth < 3 && self.random.bool() {
            self.branch(Some(deciding));
        } else {
            let (left, right) = self.operands(ty);
            self.define(ty, format_args!("select {flag_type} {deciding}, {ty} {left}, {ty} {right}"));
        }
    }

    /// A value of `ty`, whose lanes are `i1`.
    pub fn condition(&mut self, ty: Type) -> String {
        match self.random.u32(0..8) {
            0..2 => self.value(ty),
            2 => {
                let opcode = self.choose(&["and", "or", "xor"]);
                let (left, right) = (self.condition(ty), self.condition(ty));
                self.temporary(format_args!("{opcode} {ty} {left}, {right}"))
            }
            _ => {
                let bits = if ty.lanes.is_some() { 8 << self.random.u32(0..4) } else { self.likely_integer().bits };
                let comparison = self.comparison(ty.with_bits(bits));
                self.temporary(comparison)
            }
        }
    }

    pub fn comparison(&mut self, ty: Type) -> String {
        let (mut left, mut right) = self.operands(ty);
        if matches!(ty.bits, 32 | 64) && self.one_in(6) {
            let lane = if ty.bits == 32 { "float" } else { "double" };
            let float = ty.lanes.map_or(lane.to_owned(), |lanes| format!("<{lanes} x {lane}>"));
            let [left, right] =
                [left, right].map(|bits| self.temporary(format_args!("bitcast {ty} {bits} to {float}")));
            return format!("fcmp {} {float} {left}, {right}", self.choose(&FLOAT_PREDICATES));
        }
        if self.one_in(4) {
            let opcode = self.choose(&["and", "and", "add", "sub", "or", "xor"]);
            (left, right) = (self.temporary(format_args!("{opcode} {ty} {left}, {right}")), ty.splat(0));
        }
        format!("icmp {} {ty} {left}, {right}", self.choose(&PREDICATES))
    }
}
