//! Operations that make vectors, move their lanes, or reduce them.

use super::types::Type;
use super::writer::Writer;

impl Writer {
    /// A vector made from scalars.
    pub fn new_vector(&mut self, ty: Type) -> String {
        let mut vector = self.constant(ty);
        for index in 0..ty.lane_count().min(4) {
            let (lane, position) = (self.value(ty.lane()), (index * 3) % ty.lane_count());
            vector = self.temporary(format_args!("insertelement {ty} {vector}, {} {lane}, i32 {position}", ty.lane()));
        }
        let mask = self.shuffle_mask(ty.lane_count(), ty.lane_count());
        self.define(ty, format_args!("shufflevector {ty} {vector}, {ty} poison, {mask}"))
    }

    pub fn lane_operation(&mut self) {
        let ty = Type::any_vector(&mut self.random);
        let (vector, lane, lanes, suffix) = (self.value(ty), ty.lane(), ty.lane_count(), ty.suffix());
        let (result, instruction) = match self.random.u32(0..9) {
            0 => (lane, format!("extractelement {ty} {vector}, i32 {}", self.lane_index(lanes))),
            1 => (
                ty,
                format!("insertelement {ty} {vector}, {lane} {}, i32 {}", self.operand(lane), self.lane_index(lanes)),
            ),
            2..4 => {
                let count = self.choose(&[lanes, lanes, lanes * 2, lanes.div_ceil(2)]);
                let (other, mask) = (self.operand(ty), self.shuffle_mask(count, 2 * lanes));
                (ty.with_lanes(count), format!("shufflevector {ty} {vector}, {ty} {other}, {mask}"))
            }
            4 => {
                let name = self.choose(&["add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"]);
                (lane, format!("call {lane} @llvm.vector.reduce.{name}.{suffix}({ty} {vector})"))
            }
            5..7 => self.on_mask(ty, &vector),
            _ => self.lane_intrinsic(),
        };
        self.define(result, instruction);
    }

    fn on_mask(&mut self, ty: Type, vector: &str) -> (Type, String) {
        let (mask_type, lane, word) = (ty.with_bits(1), ty.lane(), Type::integer(32));
        let (mask, mask_suffix, suffix) =
            (format!("{mask_type} {}", self.condition(mask_type)), mask_type.suffix(), ty.suffix());
        match self.random.u32(0..6) {
            0 => (Type::integer(ty.lane_count()), format!("bitcast {mask} to i{}", ty.lane_count())),
            1 => (word, format!("call i32 @llvm.experimental.cttz.elts.i32.{mask_suffix}({mask}, i1 false)")),
            2 => {
                let name = self.choose(&["and", "or", "xor"]);
                (mask_type.lane(), format!("call i1 @llvm.vector.reduce.{name}.{mask_suffix}({mask})"))
            }
            3 => {
                // Every build of llc's gets this wrong if the mask is a truncation.
                let comparison = self.comparison(ty);
                let mask = self.temporary(comparison);
                let arguments = format!("{ty} {vector}, {mask_type} {mask}, {lane} {}", self.operand(lane));
                (lane, format!("call {lane} @llvm.experimental.vector.extract.last.active.{suffix}({arguments})"))
            }
            4 => {
                let (start, limit) = (self.value(word), self.lane_index(20));
                let start = self.temporary(format_args!("and i32 {start}, 7"));
                (
                    mask_type,
                    format!("call {mask_type} @llvm.get.active.lane.mask.{mask_suffix}.i32(i32 {start}, i32 {limit})"),
                )
            }
            _ => (
                ty,
                format!("{} {mask} to {ty}", if ty.bits == 1 { "bitcast" } else { self.choose(&["zext", "sext"]) }),
            ),
        }
    }

    /// llc does some of these in memory, and gets them wrong for lanes that aren't whole bytes.
    fn lane_intrinsic(&mut self) -> (Type, String) {
        let ty = self.storable_vector();
        let vector = self.value(ty);
        let (lanes, suffix, other) = (ty.lane_count(), ty.suffix(), self.operand(ty));
        let (double, both) = (ty.with_lanes(2 * lanes), format!("{ty} {vector}, {ty} {other}"));
        let (double_suffix, half) = (double.suffix(), lanes * self.random.u32(0..2));
        match self.random.u32(0..6) {
            0 => (ty, format!("call {ty} @llvm.vector.reverse.{suffix}({ty} {vector})")),
            1 => {
                let (name, offset) = match self.random.bool() {
                    true => ("left", self.random.u32(0..lanes)),
                    false => ("right", self.random.u32(1..=lanes)),
                };
                (ty, format!("call {ty} @llvm.vector.splice.{name}.{suffix}({both}, i32 {offset})"))
            }
            2 => (double, format!("call {double} @llvm.vector.interleave2.{double_suffix}({both})")),
            3 => {
                let (whole, pair) = (self.value(double), format!("{{ {ty}, {ty} }}"));
                let parts = self.temporary(format_args!(
                    "call {pair} @llvm.vector.deinterleave2.{double_suffix}({double} {whole})"
                ));
                (ty, format!("extractvalue {pair} {parts}, {}", half / lanes))
            }
            4 => {
                let arguments = format!("{double} {}, {ty} {vector}, i64 {half}", self.value(double));
                (double, format!("call {double} @llvm.vector.insert.{double_suffix}.{suffix}({arguments})"))
            }
            _ => {
                let whole = self.value(double);
                (ty, format!("call {ty} @llvm.vector.extract.{suffix}.{double_suffix}({double} {whole}, i64 {half})"))
            }
        }
    }

    fn lane_index(&mut self, lanes: u32) -> String {
        if self.random.bool() {
            return self.random.u32(0..lanes).to_string();
        }
        let any = self.value(Type::integer(32));
        self.temporary(format_args!("urem i32 {any}, {lanes}"))
    }

    /// `count` indexes below `limit`, often in one of the regular orders that targets have instructions for.
    fn shuffle_mask(&mut self, count: u32, limit: u32) -> String {
        let (ty, start, pattern) =
            (Type::integer(32).with_lanes(count), self.random.u32(0..limit), self.random.u32(0..6));
        let mut indexes = (0..count).map(|index| match pattern {
            0 => start + index,
            1 => start % 2 + 2 * index,
            2 => index / 2 + index % 2 * (limit / 2),
            3 => start,
            _ => self.random.u32(0..limit),
        });
        format!("{ty} {}", ty.constant(|| (indexes.next().unwrap_or(0) % limit).into()))
    }
}
