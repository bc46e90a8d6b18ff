//! The table of a target's own intrinsics.
//!
//! A row gives an intrinsic an opcode and a [`Pattern`]. The opcode's declaration says which effects the intrinsic has
//! and which features it needs. The pattern says what its operands are, and how they become the opcode's. Until
//! selection, a call is one `G_INTRINSIC` that names the row.

use std::ops::Index;
use std::sync::OnceLock;

use clew_engine::{Effects, Fault, Flags, IntrinsicId, Opcode, Operand, Register, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Selector, Subtarget};

/// A target's intrinsics. MIR names a row and never numbers it, so rows may be added anywhere.
pub struct IntrinsicTable {
    rows: &'static [Intrinsic],
    by_name: OnceLock<FxHashMap<&'static str, IntrinsicId>>,
}

/// The table of a target that has none.
pub static NO_INTRINSICS: IntrinsicTable = IntrinsicTable::new(&[]);

/// One row of the table.
pub struct Intrinsic {
    /// Its names without `llvm.`, which spaces separate. A later one may be that of an intrinsic on wider vectors,
    /// if that does the same in each register's worth of them.
    names: &'static str,
    /// The instruction, or of several the one that has the effects and needs the features.
    pub opcode: Opcode,
    pub pattern: Pattern,
}

/// What intrinsics with the same operands share.
#[derive(Clone, Copy)]
pub struct Pattern {
    pub results: &'static [Shape],
    pub parameters: &'static [Shape],
    /// The types that [`Shape::Overloaded`] may stand for. If there are any, a call adds types to the name.
    overloads: &'static [Type],
    select: SelectIntrinsic,
}

/// Selects an intrinsic, given its row's opcode and its arguments, which are values unless they must be constants.
pub type SelectIntrinsic = fn(&mut Selector, Opcode, &[Operand]);

/// What a result or an argument of an intrinsic must be.
#[derive(Clone, Copy)]
pub enum Shape {
    Exactly(Type),
    /// Any vector that fills a register. An argument is read as the instruction's type.
    Vector,
    /// A vector of 16 bytes, whatever the instruction's type.
    Short,
    /// The instruction's type, which is one of the pattern's overloads.
    Overloaded,
    /// An integer constant that passes this test, given the instruction's type.
    Constant(fn(i64, Type) -> bool),
    /// An argument that must be in one register.
    Fixed(&'static Shape, Register),
}

impl IntrinsicTable {
    pub const fn new(rows: &'static [Intrinsic]) -> Self {
        Self { rows, by_name: OnceLock::new() }
    }

    /// The row of a name as IR has it, such as `llvm.aarch64.neon.ld2.v4i32.p0`.
    pub fn find(&self, name: &[u8]) -> Option<IntrinsicId> {
        let by_name = self.by_name.get_or_init(|| self.index_names());
        let name = str::from_utf8(name).ok()?.strip_prefix("llvm.")?;
        if let Some(&id) = by_name.get(name) {
            return Some(id);
        }
        let id = *by_name.get(without_types(name))?;
        if self[id].pattern.overloads.is_empty() { None } else { Some(id) }
    }

    pub fn get(&self, id: IntrinsicId) -> Option<&'static Intrinsic> {
        self.rows.get(id.index())
    }

    fn index_names(&self) -> FxHashMap<&'static str, IntrinsicId> {
        let mut by_name = FxHashMap::default();
        for (index, row) in self.rows.iter().enumerate() {
            for name in row.names.split(' ') {
                let earlier = by_name.insert(name, IntrinsicId::new(index));
                assert!(earlier.is_none(), "two rows have the name `{name}`");
            }
        }
        by_name
    }
}

impl Index<IntrinsicId> for IntrinsicTable {
    type Output = Intrinsic;

    fn index(&self, id: IntrinsicId) -> &Intrinsic {
        &self.rows[id.index()]
    }
}

/// A name without the types of vectors and pointers that end it, such as `.v4i32.p0`.
fn without_types(mut name: &str) -> &str {
    while let Some((stem, last)) = name.rsplit_once('.')
        && matches!(last.as_bytes(), [b'v' | b'p', b'0'..=b'9', ..])
    {
        name = stem;
    }
    name
}

impl Intrinsic {
    pub const fn row(names: &'static str, opcode: Opcode, pattern: Pattern) -> Self {
        Self { names, opcode, pattern }
    }

    /// Its first name, without `llvm.`.
    pub fn name(&self) -> &'static str {
        self.names.split_once(' ').map_or(self.names, |(first, _)| first)
    }

    /// Whether a call must keep its place among memory accesses.
    pub fn is_ordered(&self, subtarget: &Subtarget) -> bool {
        self.opcode.info(subtarget.machine.opcodes).effects.intersects(Effects::LOAD | Effects::CHANGES_MEMORY)
    }
}

impl Pattern {
    /// The pattern of an opcode whose results and inputs are the intrinsic's own, in the same order.
    pub const fn new(results: &'static [Shape], parameters: &'static [Shape]) -> Self {
        Self { results, parameters, overloads: &[], select: |selector, opcode, inputs| selector.finish(opcode, inputs) }
    }

    /// This pattern for an opcode that has other operands, or that is one of several instructions.
    pub const fn selected_by(self, select: SelectIntrinsic) -> Self {
        Self { select, ..self }
    }

    pub const fn overloaded_on(self, overloads: &'static [Type]) -> Self {
        Self { overloads, ..self }
    }

    /// The type of the `G_INTRINSIC` for a call, if the call's results and arguments have the pattern's shapes.
    pub fn type_of_call(&self, results: &[Type], arguments: &[(Type, Operand)], subtarget: &Subtarget) -> Option<Type> {
        if results.len() != self.results.len() || arguments.len() != self.parameters.len() {
            return None;
        }
        let argument_types = arguments.iter().map(|&(ty, _)| ty);
        let operands =
            self.parameters.iter().zip(argument_types).chain(self.results.iter().zip(results.iter().copied()));
        let first_vector = operands.clone().find(|(shape, _)| shape.follows_instruction());
        let ty = first_vector.map_or(Type::NONE, |(_, ty)| ty);
        let has_types = operands.into_iter().all(|(shape, own)| self.admits_type(*shape, own, ty, subtarget));
        let has_constants = self.parameters.iter().zip(arguments).all(|(shape, &(_, input))| shape.admits(input, ty));
        (has_types && has_constants).then_some(ty)
    }

    /// Whether an operand of type `own` has a shape, in an instruction of type `ty`.
    fn admits_type(&self, shape: Shape, own: Type, ty: Type, subtarget: &Subtarget) -> bool {
        match shape {
            Shape::Exactly(wanted) => own == wanted,
            Shape::Vector => own.is_vector() && own.bytes() >= 16 && own.bytes() == ty.bytes() && subtarget.fits(own),
            Shape::Short => own.is_vector() && own.bytes() == 16,
            Shape::Overloaded => own == ty && self.overloads.contains(&ty),
            Shape::Constant(_) => own.is_integer(),
            Shape::Fixed(inner, _) => self.admits_type(*inner, own, ty, subtarget),
        }
    }
}

impl Shape {
    /// The type that an instruction of type `ty` reads an argument as. A constant has none.
    pub fn read_as(self, ty: Type) -> Option<Type> {
        match self {
            Self::Exactly(own) => Some(own),
            Self::Vector | Self::Overloaded => Some(ty),
            Self::Short => Some(Type::I32.vector(4)),
            Self::Constant(_) => None,
            Self::Fixed(inner, _) => inner.read_as(ty),
        }
    }

    fn follows_instruction(self) -> bool {
        match self {
            Self::Vector | Self::Overloaded => true,
            Self::Exactly(_) | Self::Short | Self::Constant(_) => false,
            Self::Fixed(inner, _) => inner.follows_instruction(),
        }
    }

    fn admits(self, input: Operand, ty: Type) -> bool {
        match (self, input) {
            (Self::Constant(accepts), _) => input.immediate().is_some_and(|value| accepts(value, ty)),
            (_, Operand::Value(_) | Operand::Immediate(_) | Operand::Undefined) => true,
            (_, Operand::Symbol { .. } | Operand::Frame { .. }) => self.read_as(ty).is_some_and(Type::is_integer),
            _ => false,
        }
    }
}

impl Selector<'_, '_> {
    /// Selects `G_INTRINSIC`.
    pub fn intrinsic(&mut self) -> Result<(), Fault> {
        let Some(row) = self.matching_row() else {
            return Err(Fault::unsupported(
                self.function,
                self.entity,
                format_args!("G_INTRINSIC with these operands"),
            ));
        };
        // From here on the opcode's own effects keep the instruction in its place.
        self.original.flags -= Flags::VOLATILE;
        let mut arguments = SmallVec::<[Operand; 4]>::new();
        for (index, &shape) in row.pattern.parameters.iter().enumerate() {
            let input = self.input(1 + index);
            arguments.push(match (shape, shape.read_as(self.ty())) {
                (_, None) => input,
                (Shape::Fixed(_, register), Some(ty)) => self.fixed(input, ty, register),
                (_, Some(ty)) => self.register(input, ty),
            });
        }
        (row.pattern.select)(self, row.opcode, &arguments);
        Ok(())
    }

    /// The row that the instruction names, unless MIR or a user's system has given it the wrong operands.
    fn matching_row(&self) -> Option<&'static Intrinsic> {
        let [Operand::Intrinsic(id), inputs @ ..] = self.original.inputs() else { return None };
        let row = self.subtarget.machine.intrinsics.get(*id)?;
        if inputs.len() != row.pattern.parameters.len() {
            return None;
        }
        let mut results = SmallVec::<[Type; 4]>::new();
        for result in self.original.results() {
            results.push(self.function.type_of(result.value()?));
        }
        let mut arguments = SmallVec::<[(Type, Operand); 4]>::new();
        for (shape, &input) in row.pattern.parameters.iter().zip(inputs) {
            let ty = shape.read_as(self.ty()).unwrap_or(Type::I64);
            // Once lowered, a value may have other lanes or more bits than it is read as, but not another register file.
            if input.value().is_some_and(|value| self.function.type_of(value).is_integer() != ty.is_integer()) {
                return None;
            }
            arguments.push((ty, input));
        }
        let ty = row.pattern.type_of_call(&results, &arguments, self.subtarget)?;
        (ty == self.ty()).then_some(row)
    }
}
