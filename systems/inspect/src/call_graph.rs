//! The call graph in `.llvm.callgraph`, with indirect calls resolved by type id.

use std::fmt;
use std::sync::Arc;

use clew_emit::call_graph::{HAS_DIRECT_CALLEES, HAS_INDIRECT_CALLS, IS_INDIRECT_TARGET, SECTION_NAME, VERSION};
use clew_module::Error;
use gimli::Reader as _;
use object::Object;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::{Binary, Reader, damaged};

/// What a callee in a shared library is called once the file is linked, since the section then holds zero for it.
pub const EXTERNAL: &str = "<external>";

/// A function that the file defines, and what it calls.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Function {
    /// Its symbol.
    pub name: String,
    /// Whether it is external or its address is taken.
    pub is_indirect_target: bool,
    /// The id of its type, if it has one and is an indirect target.
    pub type_id: Option<TypeId>,
    /// In order of first call.
    pub direct_callees: Vec<String>,
    /// One for each type that it calls through. Calls without a type id share [`TypeId::UNKNOWN`].
    pub indirect_calls: Vec<IndirectCall>,
}

/// The calls of one function through pointers of one type.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct IndirectCall {
    /// The type.
    pub type_id: TypeId,
    /// The indirect targets of that type in this file; for an unknown type, all of them.
    #[serde(serialize_with = "<[String]>::serialize")]
    pub targets: Arc<[String]>,
}

/// The first 8 bytes of the MD5 of a function type's mangled name. It is shown and serialised in hexadecimal, since
/// many readers of JSON round large numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeId(pub u64);

impl TypeId {
    /// Stands for the type of a call that has no id, such as one of internal linkage.
    pub const UNKNOWN: Self = Self(0);
}

impl Binary<'_> {
    /// The functions in `.llvm.callgraph`, in its order. There are none without that section.
    pub fn call_graph(&self) -> Result<Vec<Function>, Error> {
        let contents = self.contents(SECTION_NAME)?;
        let mut reader = Reader::new(&contents, gimli::LittleEndian);
        let mut functions = Vec::new();
        while let Ok(version) = reader.read_u8() {
            if version != VERSION {
                return Err(Error::new(format!("{SECTION_NAME} has version {version}, and Clew reads {VERSION}")));
            }
            functions.push(self.read_function(&mut reader).map_err(|error| damaged(SECTION_NAME, error))?);
        }
        resolve_indirect_calls(&mut functions);
        Ok(functions)
    }

    fn read_function(&self, reader: &mut Reader) -> gimli::Result<Function> {
        let read_name = |reader: &mut Reader| {
            let pointer = reader.read_address(if self.file.is_64() { 8 } else { 4 })?;
            let is_unresolved = pointer == 0 && self.addresses.code_at(0).is_none();
            Ok(if is_unresolved { EXTERNAL.to_owned() } else { self.addresses.function_name(pointer) })
        };
        let flags = reader.read_u8()?;
        let read_count = |reader: &mut Reader, flag| if flags & flag == 0 { Ok(0) } else { reader.read_uleb128() };
        let name = read_name(reader)?;
        let type_id = reader.read_u64()?;
        let callees = (0..read_count(reader, HAS_DIRECT_CALLEES)?).map(|_| read_name(reader));
        let mut direct_callees: Vec<String> = callees.collect::<gimli::Result<_>>()?;
        let mut seen = rustc_hash::FxHashSet::default();
        direct_callees.retain(|callee| seen.insert(callee.clone()));
        let calls = (0..read_count(reader, HAS_INDIRECT_CALLS)?)
            .map(|_| Ok(IndirectCall { type_id: TypeId(reader.read_u64()?), targets: Arc::default() }));
        Ok(Function {
            name,
            is_indirect_target: flags & IS_INDIRECT_TARGET != 0,
            type_id: (type_id != 0).then_some(TypeId(type_id)),
            direct_callees,
            indirect_calls: calls.collect::<gimli::Result<_>>()?,
        })
    }
}

fn resolve_indirect_calls(functions: &mut [Function]) {
    let mut by_type = FxHashMap::<_, Vec<String>>::default();
    for function in functions.iter().filter(|function| function.is_indirect_target) {
        for type_id in function.type_id.into_iter().chain([TypeId::UNKNOWN]) {
            by_type.entry(type_id).or_default().push(function.name.clone());
        }
    }
    let by_type: FxHashMap<_, Arc<[String]>> = by_type.into_iter().map(|(id, names)| (id, names.into())).collect();
    for call in functions.iter_mut().flat_map(|function| &mut function.indirect_calls) {
        call.targets = by_type.get(&call.type_id).cloned().unwrap_or_default();
    }
}

impl fmt::Display for TypeId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:#018x}", self.0)
    }
}

impl Serialize for TypeId {
    fn serialize<Serializer: serde::Serializer>(
        &self,
        serializer: Serializer,
    ) -> Result<Serializer::Ok, Serializer::Error> {
        serializer.collect_str(self)
    }
}
