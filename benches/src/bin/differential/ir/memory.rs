//! Loads and stores, plain and masked, of a global and of frame objects with lifetimes.

use std::fmt::Write;

use super::types::Type;
use super::writer::Writer;

/// The size of every object.
const OBJECT_BYTES: u32 = 128;

/// Memory that is aligned to 16 bytes, and all of which has been written.
#[derive(Clone)]
pub struct Object {
    pointer: String,
}

impl Object {
    pub fn global() -> Self {
        Self { pointer: "@memory".to_owned() }
    }
}

impl Writer {
    pub fn access(&mut self) {
        match self.random.u32(0..8) {
            0..2 => self.start_object(),
            2..4 => self.masked_access(),
            _ => self.plain_access(),
        }
    }

    fn start_object(&mut self) {
        let pointer = self.fresh_name("%object");
        _ = writeln!(self.allocations, "  {pointer} = alloca [{OBJECT_BYTES} x i8], align 16");
        self.line(format_args!("call void @llvm.lifetime.start.p0(ptr {pointer})"));
        let byte = self.operand(Type::integer(8));
        self.line(format_args!(
            "call void @llvm.memset.p0.i32(ptr {pointer}, i8 {byte}, i32 {OBJECT_BYTES}, i1 false)"
        ));
        self.objects.push(Object { pointer });
    }

    /// Ends the lifetimes of all but the first `kept` objects, having looked at part of each.
    pub fn end_objects(&mut self, kept: usize) {
        for Object { pointer } in self.objects.split_off(kept) {
            let start = self.temporary(format_args!("load i128, ptr {pointer}, align 16"));
            self.observe(Type::integer(128), &start);
            self.line(format_args!("call void @llvm.lifetime.end.p0(ptr {pointer})"));
        }
    }

    /// A place for that many bytes, at most half of an object, and its alignment.
    fn place(&mut self, bytes: u32) -> (String, u32) {
        let object = self.objects[self.random.usize(0..self.objects.len())].pointer.clone();
        let alignment = if self.one_in(3) { 1 } else { bytes.next_power_of_two().min(16) };
        let offset = match self.random.bool() {
            true => (self.random.u32(0..24) & !(alignment - 1)).to_string(),
            false => {
                let any = self.value(Type::integer(32));
                self.temporary(format_args!("and i32 {any}, {}", 31 & !(alignment - 1)))
            }
        };
        (self.temporary(format_args!("getelementptr inbounds i8, ptr {object}, i32 {offset}")), alignment)
    }

    fn plain_access(&mut self) {
        let ty = match self.one_in(4) {
            true => self.storable_vector(),
            false => Type::integer(self.likely_integer().bits.next_multiple_of(8)),
        };
        let (pointer, alignment) = self.place(ty.bits * ty.lane_count() / 8);
        let load = format!("load {ty}, ptr {pointer}, align {alignment}");
        let stored = match self.random.u32(0..4) {
            0..2 => return drop(self.define(ty, load)),
            2 => self.operand(ty),
            _ => {
                let (opcode, other) = (self.choose(&["add", "sub", "and", "or", "xor"]), self.operand(ty));
                let old = self.temporary(load);
                self.temporary(format_args!("{opcode} {ty} {old}, {other}"))
            }
        };
        self.line(format_args!("store {ty} {stored}, ptr {pointer}, align {alignment}"));
    }

    fn masked_access(&mut self) {
        let ty = self.storable_vector();
        let (mask_type, suffix, lanes) = (ty.with_bits(1), ty.suffix(), ty.lane_count());
        let (pointer, _) = self.place(ty.bits * lanes / 8);
        let (mask, data) = (format!("{mask_type} {}", self.condition(mask_type)), format!("{ty} {}", self.operand(ty)));
        let (names, pointer) = match self.random.u32(0..3) {
            0 => ([format!("load.{suffix}.p0"), format!("store.{suffix}.p0")], format!("ptr align 1 {pointer}")),
            1 => {
                ([format!("expandload.{suffix}"), format!("compressstore.{suffix}")], format!("ptr align 1 {pointer}"))
            }
            _ => {
                let index_type = ty.with_bits(32);
                let any = self.value(index_type);
                let offsets = self.temporary(format_args!("and {index_type} {any}, {}", index_type.splat(31)));
                let pointers = self.temporary(format_args!("getelementptr i8, ptr {pointer}, {index_type} {offsets}"));
                let names = ["gather", "scatter"].map(|name| format!("{name}.{suffix}.v{lanes}p0"));
                (names, format!("<{lanes} x ptr> align 1 {pointers}"))
            }
        };
        if self.random.bool() {
            self.define(ty, format_args!("call {ty} @llvm.masked.{}({pointer}, {mask}, {data})", names[0]));
        } else {
            self.line(format_args!("call void @llvm.masked.{}({data}, {pointer}, {mask})", names[1]));
        }
    }

    /// A vector whose lanes are whole bytes.
    pub fn storable_vector(&mut self) -> Type {
        let ty = Type::any_vector(&mut self.random);
        let bits = ty.bits.next_power_of_two().clamp(8, 64);
        Type { bits, lanes: Some(ty.lane_count().min(512 / bits)) }
    }
}
