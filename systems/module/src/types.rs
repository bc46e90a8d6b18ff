//! The types of the IR, their sizes, and how aggregates flatten into leaves.

use clew_engine::{Fault, TextOffset, Type};
use rustc_hash::FxHashMap;

use crate::layout::DataLayout;

type Result<Value> = std::result::Result<Value, Fault>;

/// How deep types, constants and metadata may nest. It keeps recursion well within a thread's stack.
pub const MAX_NESTING: u32 = 200;

/// Address spaces from here on stand for segments and short pointers, which need code of their own.
pub const FIRST_SPECIAL_ADDRESS_SPACE: u64 = 256;

/// The most scalars and vectors that an aggregate value may hold. Memory has no such limit.
const MAX_LEAVES: u64 = 1 << 12;
const MAX_SIZE: u64 = 1 << 48;

/// A type of the IR. Equal types compare equal; all pointers are one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IrType {
    Void,
    Label,
    Metadata,
    Token,
    /// An integer, a float, or a vector of them.
    Number(Type),
    /// A `bfloat` or a vector of them, with the type of halves that holds it.
    Brain(Type),
    /// A pointer or a vector of them, with the integer type that holds it.
    Pointer(Type),
    /// An index among the compound types.
    Compound(u32),
}

impl IrType {
    /// The integer of that width.
    pub fn integer(bits: u64, position: TextOffset) -> Result<Self> {
        if !(1..=u64::from(Type::MAX_BITS)).contains(&bits) {
            return Err(Fault::input(position, format!("an integer has 1 to {} bits", Type::MAX_BITS)));
        }
        Ok(Self::Number(Type::integer(bits as u32)))
    }

    /// A vector of this scalar.
    pub fn vector(self, lanes: u64, position: TextOffset) -> Result<Self> {
        if !(1..=u64::from(Type::MAX_LANES)).contains(&lanes) {
            return Err(Fault::input(position, format!("a vector has 1 to {} lanes", Type::MAX_LANES)));
        }
        if self.held().is_none_or(Type::is_vector) {
            return Err(Fault::input(position, "a vector holds integers, floats or pointers"));
        }
        Ok(self.reshaped(|lane| lane.vector(lanes as u32)))
    }

    /// The machine type of a scalar or vector.
    #[inline]
    pub fn held(self) -> Option<Type> {
        if let Self::Number(ty) | Self::Brain(ty) | Self::Pointer(ty) = self { Some(ty) } else { None }
    }

    /// This scalar or vector with another shape.
    pub fn reshaped(self, reshape: impl FnOnce(Type) -> Type) -> Self {
        match self {
            Self::Number(ty) => Self::Number(reshape(ty)),
            Self::Brain(ty) => Self::Brain(reshape(ty)),
            Self::Pointer(ty) => Self::Pointer(reshape(ty)),
            other => other,
        }
    }

    pub fn lane(self) -> Self {
        self.reshaped(Type::lane)
    }

    pub fn has_integer_lanes(self) -> bool {
        matches!(self, Self::Number(ty) if ty.lane().is_integer())
    }

    pub fn has_float_lanes(self) -> bool {
        matches!(self, Self::Number(ty) if ty.lane().is_float())
    }

    pub fn has_brain_lanes(self) -> bool {
        matches!(self, Self::Brain(_))
    }

    pub fn has_pointer_lanes(self) -> bool {
        matches!(self, Self::Pointer(_))
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Shape {
    Array { element: IrType, length: u64 },
    Struct { fields: Vec<IrType>, is_packed: bool },
    Function { result: IrType, parameters: Vec<IrType>, is_variadic: bool },
    Opaque,
}

/// The room that a type takes.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    /// In bytes, with the padding that an array element has.
    pub size: u64,
    pub alignment_log2: u8,
    pub leaves: u64,
    /// The size of the largest array that it is or holds.
    pub largest_array: Option<u64>,
    depth: u32,
}

struct Compound {
    shape: Shape,
    name: Option<Box<[u8]>>,
    is_measured: bool,
    /// `None` if it has no size.
    extent: Option<Extent>,
    /// For each field of a struct, the bytes and the leaves before it.
    starts: Vec<(u64, u64)>,
}

#[derive(Default)]
pub struct TypeTable {
    compounds: Vec<Compound>,
    literals: FxHashMap<Shape, u32>,
    named: FxHashMap<Box<[u8]>, IrType>,
}

/// A field or an element.
#[derive(Clone, Copy)]
pub struct Member {
    pub ty: IrType,
    pub offset: u64,
    pub leaves_before: u64,
}

/// The types that all workers share, and those that only the text being read has named.
pub struct Types<'module> {
    pub layout: &'module DataLayout,
    shared: &'module TypeTable,
    own: TypeTable,
    /// Whether named structs are still to be defined, so that nothing can be measured yet.
    is_defining: bool,
}

impl<'module> Types<'module> {
    pub fn new(layout: &'module DataLayout, shared: &'module TypeTable) -> Self {
        Self { layout, shared, own: TypeTable::default(), is_defining: false }
    }

    pub fn into_table(self) -> TypeTable {
        self.own
    }

    pub fn pointer(&self) -> IrType {
        IrType::Pointer(self.layout.pointer)
    }

    pub fn named(&self, name: &[u8]) -> Option<IrType> {
        self.shared.named.get(name).or_else(|| self.own.named.get(name)).copied()
    }

    /// Makes a name stand for an opaque struct. False if it stands for something already.
    pub fn declare(&mut self, name: &[u8]) -> bool {
        self.is_defining = true;
        let ty = IrType::Compound(self.push(Shape::Opaque, Some(name.into())));
        self.own.named.insert(name.into(), ty).is_none()
    }

    /// Gives a declared name the fields of a struct, or makes it another name for any other type.
    pub fn define(&mut self, name: &[u8], ty: IrType) {
        match (self.named(name), self.shape(ty)) {
            (Some(IrType::Compound(index)), Some(shape @ Shape::Struct { .. })) => {
                self.own.compounds[index as usize].shape = shape.clone();
            }
            _ => drop(self.own.named.insert(name.into(), ty)),
        }
    }

    /// Ends the definitions. `positions` has that of each declared name, for errors.
    pub fn finish_definitions(&mut self, positions: &[TextOffset]) -> Result<()> {
        self.is_defining = false;
        for index in 0..self.own.compounds.len() {
            let position = positions[index.min(positions.len() - 1)];
            self.measure(IrType::Compound(index as u32), 0, position)?;
        }
        Ok(())
    }

    /// A struct that is a type of its own, whatever its shape. What it holds must be defined already.
    pub fn add_identified(&mut self, name: &[u8], shape: Shape, position: TextOffset) -> Result<IrType> {
        let ty = IrType::Compound(self.push(shape, Some(name.into())));
        self.measure(ty, 0, position)?;
        Ok(ty)
    }

    /// The unnamed type of that shape.
    pub fn intern(&mut self, shape: Shape, position: TextOffset) -> Result<IrType> {
        let known = self.shared.literals.get(&shape).or_else(|| self.own.literals.get(&shape)).copied();
        let ty = IrType::Compound(known.unwrap_or_else(|| {
            let index = self.push(shape.clone(), None);
            self.own.literals.insert(shape, index);
            index
        }));
        if !self.is_defining {
            self.measure(ty, 0, position)?;
        }
        Ok(ty)
    }

    #[inline]
    pub fn shape(&self, ty: IrType) -> Option<&Shape> {
        if let IrType::Compound(index) = ty { Some(&self.compound(index).shape) } else { None }
    }

    #[inline]
    pub fn extent(&self, ty: IrType) -> Option<Extent> {
        let alignment_log2 = match ty {
            IrType::Compound(index) => return self.compound(index).extent,
            IrType::Pointer(held) if !held.is_vector() => self.layout.pointer_alignment.required_log2,
            _ => self.layout.alignments(ty.held()?).required_log2,
        };
        let size = u64::from(ty.held()?.bytes()).next_multiple_of(1 << alignment_log2);
        Some(Extent { size, alignment_log2, leaves: 1, largest_array: None, depth: 0 })
    }

    /// The alignment that a variable or an `alloca` of a type gets if the IR states none.
    pub fn preferred_alignment_log2(&self, ty: IrType) -> u8 {
        let Some(extent) = self.extent(ty) else { return 0 };
        match (ty, self.shape(ty)) {
            (IrType::Pointer(held), _) if !held.is_vector() => self.layout.pointer_alignment.preferred_log2,
            (IrType::Number(held) | IrType::Brain(held) | IrType::Pointer(held), _) => {
                self.layout.alignments(held).preferred_log2
            }
            (_, Some(&Shape::Array { element, .. })) => self.preferred_alignment_log2(element),
            _ => extent.alignment_log2.max(self.layout.struct_alignment.preferred_log2),
        }
    }

    /// The extent of a type that must have one.
    #[inline]
    pub fn sized(&self, ty: IrType, position: TextOffset) -> Result<Extent> {
        let fault = || Fault::input(position, format!("`{}` has no size, or is too large", self.display(ty)));
        self.extent(ty).ok_or_else(fault)
    }

    /// A field of a struct or an element of an array, if `ty` has a size and that member.
    pub fn member(&self, ty: IrType, index: u64) -> Option<Member> {
        let IrType::Compound(compound) = ty else { return None };
        let compound = Some(self.compound(compound)).filter(|compound| compound.extent.is_some())?;
        match compound.shape {
            Shape::Array { element, length } if index < length => {
                let Extent { size, leaves, .. } = self.extent(element)?;
                Some(Member { ty: element, offset: size * index, leaves_before: leaves.saturating_mul(index) })
            }
            Shape::Struct { ref fields, .. } => {
                let &(offset, leaves_before) = compound.starts.get(usize::try_from(index).ok()?)?;
                Some(Member { ty: fields[index as usize], offset, leaves_before })
            }
            _ => None,
        }
    }

    /// Calls `visit` with the type and offset of each scalar or vector in a value, in order.
    #[inline]
    pub fn flatten(&self, ty: IrType, position: TextOffset, mut visit: impl FnMut(Type, u64)) -> Result<()> {
        match ty {
            IrType::Number(held) | IrType::Brain(held) | IrType::Pointer(held) => visit(held, 0),
            IrType::Void => {}
            _ if self.sized(ty, position)?.leaves > MAX_LEAVES => {
                return Err(Fault::input(position, format!("a value may have at most {MAX_LEAVES} members")));
            }
            _ => self.visit_leaves(ty, 0, &mut visit),
        }
        Ok(())
    }

    fn visit_leaves(&self, ty: IrType, offset: u64, visit: &mut impl FnMut(Type, u64)) {
        if let Some(held) = ty.held() {
            visit(held, offset);
        } else if self.extent(ty).is_some_and(|extent| extent.leaves > 0) {
            for member in (0..).map_while(|index| self.member(ty, index)) {
                self.visit_leaves(member.ty, offset + member.offset, visit);
            }
        }
    }

    /// A type as the IR writes it, with the innermost parts of a deep one left out.
    pub fn display(&self, ty: IrType) -> String {
        self.display_to_depth(ty, 4)
    }

    fn display_to_depth(&self, ty: IrType, depth: u32) -> String {
        let inner = |ty: &IrType| if depth == 0 { "...".into() } else { self.display_to_depth(*ty, depth - 1) };
        let list = |types: &[IrType]| types.iter().map(inner).collect::<Vec<_>>().join(", ");
        match ty {
            IrType::Number(held) | IrType::Brain(held) | IrType::Pointer(held) if held.is_vector() => {
                format!("<{} x {}>", held.lanes(), self.display(ty.lane()))
            }
            IrType::Number(Type::F16) => "half".into(),
            IrType::Number(Type::F32) => "float".into(),
            IrType::Number(Type::F64) => "double".into(),
            IrType::Number(Type::F80) => "x86_fp80".into(),
            IrType::Number(Type::F128) => "fp128".into(),
            IrType::Number(integer) => integer.to_string(),
            IrType::Brain(_) => "bfloat".into(),
            IrType::Pointer(_) => "ptr".into(),
            IrType::Compound(index) => match self.compound(index) {
                Compound { name: Some(name), .. } => format!("%{}", String::from_utf8_lossy(name)),
                Compound { shape, .. } => match shape {
                    Shape::Array { element, length } => format!("[{length} x {}]", inner(element)),
                    Shape::Struct { fields, is_packed: false } => format!("{{ {} }}", list(fields)),
                    Shape::Struct { fields, is_packed: true } => format!("<{{ {} }}>", list(fields)),
                    Shape::Function { result, parameters, .. } => format!("{} ({})", inner(result), list(parameters)),
                    Shape::Opaque => "opaque".into(),
                },
            },
            IrType::Void | IrType::Label | IrType::Metadata | IrType::Token => format!("{ty:?}").to_lowercase(),
        }
    }

    /// Fails unless the two are one type.
    #[inline]
    pub fn require(&self, found: IrType, wanted: IrType, position: TextOffset) -> Result<()> {
        if found == wanted { Ok(()) } else { Err(self.other_type(found, wanted, position)) }
    }

    #[cold]
    fn other_type(&self, found: IrType, wanted: IrType, position: TextOffset) -> Fault {
        self.mismatch(found, &format!("`{}`", self.display(wanted)), position)
    }

    #[cold]
    pub fn mismatch(&self, found: IrType, wanted: &str, position: TextOffset) -> Fault {
        Fault::input(position, format!("expected {wanted}, but this has type `{}`", self.display(found)))
    }

    #[inline]
    fn compound(&self, index: u32) -> &Compound {
        let (index, shared) = (index as usize, &self.shared.compounds);
        shared.get(index).unwrap_or_else(|| &self.own.compounds[index - shared.len()])
    }

    fn push(&mut self, shape: Shape, name: Option<Box<[u8]>>) -> u32 {
        self.own.compounds.push(Compound { shape, name, is_measured: false, extent: None, starts: Vec::new() });
        (self.shared.compounds.len() + self.own.compounds.len() - 1) as u32
    }

    /// Works out the extent of a compound and of all that it holds.
    fn measure(&mut self, ty: IrType, depth: u32, position: TextOffset) -> Result<()> {
        let IrType::Compound(index) = ty else { return Ok(()) };
        if self.compound(index).is_measured {
            return Ok(());
        }
        let too_deep =
            || Fault::input(position, format!("this type contains itself, or nests over {MAX_NESTING} deep"));
        if depth > MAX_NESTING {
            return Err(too_deep());
        }
        let mut starts = Vec::new();
        let extent = match self.compound(index).shape.clone() {
            Shape::Array { element, length } => {
                self.measure(element, depth + 1, position)?;
                self.extent(element).and_then(|element| {
                    let (size, leaves) = (element.size.checked_mul(length)?, element.leaves.saturating_mul(length));
                    Some(Extent { size, leaves, largest_array: Some(size), depth: element.depth + 1, ..element })
                })
            }
            Shape::Struct { fields, is_packed } => {
                fields.iter().try_for_each(|&field| self.measure(field, depth + 1, position))?;
                self.place_fields(&fields, is_packed, &mut starts)
            }
            Shape::Function { .. } | Shape::Opaque => None,
        };
        if extent.is_some_and(|extent| extent.depth > MAX_NESTING) {
            return Err(too_deep());
        }
        let compound = &mut self.own.compounds[index as usize - self.shared.compounds.len()];
        (compound.is_measured, compound.starts) = (true, starts);
        compound.extent = extent.filter(|extent| extent.size <= MAX_SIZE);
        Ok(())
    }

    fn place_fields(&self, fields: &[IrType], is_packed: bool, starts: &mut Vec<(u64, u64)>) -> Option<Extent> {
        let alignment_log2 = if is_packed { 0 } else { self.layout.struct_alignment.required_log2 };
        let mut whole = Extent { alignment_log2, ..Extent::default() };
        for &field in fields {
            let field = self.extent(field)?;
            if !is_packed {
                whole.size = whole.size.checked_next_multiple_of(1 << field.alignment_log2)?;
                whole.alignment_log2 = whole.alignment_log2.max(field.alignment_log2);
            }
            starts.push((whole.size, whole.leaves));
            whole.size = whole.size.checked_add(field.size)?;
            whole.leaves = whole.leaves.saturating_add(field.leaves);
            whole.largest_array = whole.largest_array.max(field.largest_array);
            whole.depth = whole.depth.max(field.depth + 1);
        }
        Some(Extent { size: whole.size.checked_next_multiple_of(1 << whole.alignment_log2)?, ..whole })
    }
}
