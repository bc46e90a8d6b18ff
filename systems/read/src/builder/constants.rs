//! Constants, for operands and for the contents of variables.

use smallvec::{SmallVec, smallvec};

use super::types::{Form, Scalar};
use super::{Block, Global, ModuleBuilder, Type};

/// A value that is known before the program runs.
#[derive(Clone, Debug)]
pub struct Constant(pub(super) Contents);

#[derive(Clone, Debug)]
pub(super) enum Contents {
    /// The bits of a scalar or of each lane, lowest word first. Those past the type's width are zero.
    Bits(Type, SmallVec<[u64; 2]>),
    Zero(Type),
    Undefined(Type),
    Bytes(Box<[u8]>),
    Aggregate(Type, Box<[Constant]>),
    Address(Global, i64),
    BlockAddress(Block),
    Distance {
        ty: Type,
        to: Global,
        from: Global,
    },
    /// With what is wrong.
    Impossible(&'static str),
}

impl Constant {
    /// An integer, which must fit as signed or as unsigned. For a vector, each lane is that.
    pub fn integer(ty: Type, value: impl Into<i128>) -> Self {
        let (Some(Scalar::Integer(bits)), value) = (ty.scalar(), value.into()) else {
            return Self(Contents::Impossible("an integer constant needs an integer type"));
        };
        if bits < 128 && value >> (bits - 1) != -1 && value >> bits != 0 {
            return Self(Contents::Impossible("this integer doesn't fit its type"));
        }
        let word = |index: u32| (value >> (64 * index).min(127)) as u64;
        Self::of_width(ty, bits, (0..bits.div_ceil(64)).map(word).collect())
    }

    /// The nearest `F32` or `F64`, or a vector of it.
    pub fn float(ty: Type, value: f64) -> Self {
        match ty.lane() {
            Type::F32 => Self(Contents::Bits(ty, smallvec![(value as f32).to_bits().into()])),
            Type::F64 => Self(Contents::Bits(ty, smallvec![value.to_bits()])),
            _ => Self(Contents::Impossible(
                "`Constant::float` makes an `F32` or an `F64`; `Constant::bits` makes any float",
            )),
        }
    }

    /// The integer or float with these bits, lowest word first, or a vector of it.
    pub fn bits(ty: Type, words: &[u64]) -> Self {
        match ty.scalar() {
            Some(Scalar::Integer(bits) | Scalar::Float(bits)) if words.len() == bits.div_ceil(64) as usize => {
                Self::of_width(ty, bits, words.into())
            }
            _ => Self(Contents::Impossible("these words are not the bits of an integer or a float of that type")),
        }
    }

    /// A fixed address, such as that of something in the process that runs a JIT.
    pub fn pointer(address: usize) -> Self {
        Self(Contents::Bits(Type::POINTER, smallvec![address as u64]))
    }

    /// All zeros, of any type: 0, null, or an aggregate of them.
    pub fn zero(ty: Type) -> Self {
        Self(Contents::Zero(ty))
    }

    /// Any bits at all.
    pub fn undefined(ty: Type) -> Self {
        Self(Contents::Undefined(ty))
    }

    /// An array of `I8`. No zero is added.
    pub fn bytes(bytes: impl AsRef<[u8]>) -> Self {
        Self(Contents::Bytes(bytes.as_ref().into()))
    }

    /// A struct, an array or a vector, with all its members.
    pub fn aggregate(ty: Type, members: impl IntoIterator<Item = Self>) -> Self {
        Self(Contents::Aggregate(ty, members.into_iter().collect()))
    }

    /// The address of a function or a variable, plus some bytes.
    pub fn address(global: Global, offset: i64) -> Self {
        Self(Contents::Address(global, offset))
    }

    /// The address of a block, for [`indirect_jump`](super::FunctionBuilder::indirect_jump).
    pub fn block_address(block: Block) -> Self {
        Self(Contents::BlockAddress(block))
    }

    /// The address of `to` less that of `from`, as an integer.
    pub fn distance(ty: Type, to: Global, from: Global) -> Self {
        Self(Contents::Distance { ty, to, from })
    }

    fn of_width(ty: Type, bits: u32, mut words: SmallVec<[u64; 2]>) -> Self {
        if let (Some(highest), used @ 1..) = (words.last_mut(), bits % 64) {
            *highest &= (1 << used) - 1;
        }
        Self(Contents::Bits(ty, words))
    }
}

impl ModuleBuilder {
    /// Checks a constant, notes the addresses that it takes, and gives its type.
    pub(super) fn admit_constant(&mut self, constant: &Constant) -> Result<Type, String> {
        match constant.0 {
            Contents::Bits(ty, _) => Ok(ty),
            Contents::Zero(ty) | Contents::Undefined(ty) => self.require_sized(ty),
            Contents::Bytes(ref bytes) => Ok(self.array_type(Type::I8, bytes.len() as u64)),
            Contents::Aggregate(ty, ref members) => self.admit_members(ty, members),
            Contents::Address(global, _) => self.take_address(global).map(|()| Type::POINTER),
            Contents::BlockAddress(Block(block)) if block.owner == self.recording.owner => {
                let next = self.recording.block_addresses.len() as u32;
                self.recording.block_addresses.entry((block.function, block.index)).or_insert(next);
                Ok(Type::POINTER)
            }
            Contents::BlockAddress(_) => Err("the block is another module's".into()),
            Contents::Distance { ty: ty @ Type(Form::Scalar(Scalar::Integer(_))), to, from } => {
                self.take_address(to)?;
                self.take_address(from).map(|()| ty)
            }
            Contents::Distance { .. } => Err("a distance is an integer".into()),
            Contents::Impossible(problem) => Err(problem.into()),
        }
    }

    fn admit_members(&mut self, ty: Type, members: &[Constant]) -> Result<Type, String> {
        self.require_sized(ty)?;
        let member_type = |module: &Self, index: u64| match ty.0 {
            Form::Vector(_, lanes) => (index < lanes.into()).then_some(ty.lane()),
            _ => module.recording.compound(ty)?.member(index),
        };
        let miscount =
            |module: &Self| format!("`{}` doesn't have {} members", module.recording.show(ty), members.len());
        if matches!(ty.0, Form::Scalar(_)) || member_type(self, members.len() as u64).is_some() {
            return Err(miscount(self));
        }
        for (member, index) in members.iter().zip(0..) {
            let wanted = member_type(self, index).ok_or_else(|| miscount(self))?;
            // Before its own members, so that constants nest no deeper than types.
            if let Contents::Aggregate(stated, _) = member.0 {
                self.recording.require(stated, wanted)?;
            }
            let found = self.admit_constant(member)?;
            self.recording.require(found, wanted)?;
        }
        Ok(ty)
    }

    fn take_address(&mut self, global: Global) -> Result<(), String> {
        let index = self.index_of(global)?;
        self.recording.globals[index].is_addressed = true;
        Ok(())
    }
}
