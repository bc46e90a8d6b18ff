//! The table of types.

use clew_engine::{Fault, TextOffset, Type};
use clew_module::types::{FIRST_SPECIAL_ADDRESS_SPACE, IrType, Shape, Types};
use clew_translate::accept::unsupported;

use super::outline::{Outline, block};
use super::stream::{Record, damaged};
use crate::Result;

mod code {
    pub const COUNT: u64 = 1;
    pub const VOID: u64 = 2;
    pub const FLOAT: u64 = 3;
    pub const DOUBLE: u64 = 4;
    pub const LABEL: u64 = 5;
    pub const OPAQUE: u64 = 6;
    pub const INTEGER: u64 = 7;
    pub const TYPED_POINTER: u64 = 8;
    pub const HALF: u64 = 10;
    pub const ARRAY: u64 = 11;
    pub const VECTOR: u64 = 12;
    pub const X86_FP80: u64 = 13;
    pub const FP128: u64 = 14;
    pub const PPC_FP128: u64 = 15;
    pub const METADATA: u64 = 16;
    pub const X86_MMX: u64 = 17;
    pub const LITERAL_STRUCT: u64 = 18;
    pub const NAME: u64 = 19;
    pub const NAMED_STRUCT: u64 = 20;
    pub const FUNCTION: u64 = 21;
    pub const TOKEN: u64 = 22;
    pub const BFLOAT: u64 = 23;
    pub const X86_AMX: u64 = 24;
    pub const POINTER: u64 = 25;
    pub const TARGET: u64 = 26;
}

/// A type as the bitcode numbers it.
pub(super) type TypeNumber = u64;

#[derive(Default)]
pub(super) struct TypeList {
    entries: Vec<Entry>,
    number_of_i32: Option<TypeNumber>,
}

struct Entry {
    /// The error is for any use of a type that Clew doesn't support.
    ty: Result<IrType, Box<str>>,
    /// That of a pointer or a vector of them, which an [`IrType`] doesn't keep.
    address_space: u64,
    /// The fields of a struct, the element of an array, or the result and then the parameters of a function.
    members: Box<[TypeNumber]>,
}

impl TypeList {
    pub fn read(outline: &Outline, types: &mut Types) -> Result<Self> {
        let (mut list, mut record, mut name) = (Self::default(), Record::default(), Vec::new());
        for mut stream in outline.streams(block::TYPES) {
            while stream.next_record(&mut record)? {
                match record.code {
                    code::COUNT => {}
                    code::NAME => name = record.text(0),
                    code::TYPED_POINTER => return Err(outline.wrong_version(" and has typed pointers")),
                    _ => list.add(&record, &mut name, types),
                }
            }
        }
        Ok(list)
    }

    /// A type that is used at `position`.
    #[inline]
    pub fn get(&self, number: TypeNumber, position: TextOffset) -> Result<IrType> {
        match self.entries.get(number as usize) {
            Some(&Entry { ty: Ok(ty), .. }) => Ok(ty),
            other => Err(unusable(other, position)),
        }
    }

    /// That of no type if the module lacks `i32`.
    pub fn number_of_i32(&self) -> TypeNumber {
        self.number_of_i32.unwrap_or(TypeNumber::MAX)
    }

    pub fn address_space(&self, number: TypeNumber) -> u64 {
        self.entries.get(number as usize).map_or(0, |entry| entry.address_space)
    }

    #[inline]
    pub fn is_void(&self, number: TypeNumber) -> bool {
        matches!(self.entries.get(number as usize), Some(Entry { ty: Ok(IrType::Void), .. }))
    }

    pub fn is_metadata(&self, number: TypeNumber) -> bool {
        matches!(self.entries.get(number as usize), Some(Entry { ty: Ok(IrType::Metadata), .. }))
    }

    /// A field of a struct, or at 0 the result of a function. Any index gives the element of an array, and any other
    /// type is its own member.
    #[inline]
    pub fn member(&self, number: TypeNumber, index: u64) -> TypeNumber {
        let members = self.members(number);
        members.get(index as usize).or(members.first()).copied().unwrap_or(number)
    }

    /// Those of a function's type.
    #[inline]
    pub fn parameters(&self, number: TypeNumber) -> &[TypeNumber] {
        self.members(number).get(1..).unwrap_or_default()
    }

    #[inline]
    fn members(&self, number: TypeNumber) -> &[TypeNumber] {
        self.entries.get(number as usize).map_or(&[], |entry| &entry.members)
    }

    fn add(&mut self, record: &Record, name: &mut Vec<u8>, types: &mut Types) {
        let members = match record.code {
            code::LITERAL_STRUCT | code::NAMED_STRUCT | code::FUNCTION => record.rest(1).into(),
            code::ARRAY => [record.optional(1)].into(),
            _ => Box::default(),
        };
        let address_space = match record.code {
            code::POINTER => record.optional(0),
            code::VECTOR => self.address_space(record.optional(1)),
            _ => 0,
        };
        let ty = self.type_of(record, name, types).map_err(|fault| fault.message.into());
        if matches!(record.code, code::NAMED_STRUCT | code::OPAQUE | code::TARGET) {
            name.clear();
        }
        if ty == Ok(IrType::Number(Type::I32)) {
            self.number_of_i32 = Some(self.entries.len() as TypeNumber);
        }
        self.entries.push(Entry { ty, address_space, members });
    }

    fn type_of(&self, record: &Record, name: &[u8], types: &mut Types) -> Result<IrType> {
        let position = record.position;
        let operand = |index| self.get(record.get(index)?, position);
        let rest =
            |first| record.rest(first).iter().map(|&number| self.get(number, position)).collect::<Result<Vec<_>>>();
        let refuse = |spelling: &str| Err(unsupported(position, format_args!("the type `{spelling}`")));
        match record.code {
            code::VOID => Ok(IrType::Void),
            code::LABEL => Ok(IrType::Label),
            code::METADATA => Ok(IrType::Metadata),
            code::TOKEN => Ok(IrType::Token),
            code::HALF => Ok(IrType::Number(Type::F16)),
            code::FLOAT => Ok(IrType::Number(Type::F32)),
            code::DOUBLE => Ok(IrType::Number(Type::F64)),
            code::X86_FP80 => Ok(IrType::Number(Type::F80)),
            code::FP128 => Ok(IrType::Number(Type::F128)),
            code::INTEGER => IrType::integer(record.get(0)?, position),
            code::POINTER => match record.get(0)? {
                space @ FIRST_SPECIAL_ADDRESS_SPACE.. => {
                    Err(unsupported(position, format_args!("address space {space}")))
                }
                _ => Ok(types.pointer()),
            },
            code::VECTOR if record.optional(2) != 0 => Err(unsupported(position, "a scalable vector")),
            code::VECTOR => operand(1)?.vector(record.get(0)?, position),
            code::ARRAY => types.intern(Shape::Array { element: operand(1)?, length: record.get(0)? }, position),
            code::LITERAL_STRUCT => {
                types.intern(Shape::Struct { fields: rest(1)?, is_packed: record.get(0)? != 0 }, position)
            }
            code::NAMED_STRUCT => {
                types.add_identified(name, Shape::Struct { fields: rest(1)?, is_packed: record.get(0)? != 0 }, position)
            }
            code::OPAQUE => types.add_identified(name, Shape::Opaque, position),
            code::FUNCTION => {
                let shape =
                    Shape::Function { result: operand(1)?, parameters: rest(2)?, is_variadic: record.get(0)? != 0 };
                types.intern(shape, position)
            }
            code::PPC_FP128 => refuse("ppc_fp128"),
            code::X86_MMX => refuse("x86_mmx"),
            code::BFLOAT => Ok(IrType::Brain(Type::F16)),
            code::X86_AMX => refuse("x86_amx"),
            code::TARGET => refuse("target"),
            other => Err(unsupported(position, format_args!("the type with the code {other}"))),
        }
    }
}

#[cold]
fn unusable(entry: Option<&Entry>, position: TextOffset) -> Fault {
    match entry {
        Some(Entry { ty: Err(message), .. }) => Fault::input(position, &**message),
        _ => damaged(position, "a type is not defined"),
    }
}
