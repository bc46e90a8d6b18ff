//! Reads the records of variables, functions, aliases, indirect functions and comdats.

use clew_engine::TextOffset;
use clew_engine::{Fault, GlobalId};
use clew_module::types::{FIRST_SPECIAL_ADDRESS_SPACE, IrType, Shape, Types};
use clew_module::{Comdat, Data, Global, Linkage, TlsModel, Visibility};
use clew_translate::accept::{self, unsupported};
use clew_translate::attributes::storage_alignment_log2;
use clew_translate::constants::Piece;
use clew_translate::{DataWriter, FunctionHeader, ModuleTranslator, new_global, section_name};
use rustc_hash::FxHashMap;

use super::attributes::placed;
use super::constants::ConstantReader;
use super::outline::{FUNCTION_COMDAT, Outline, VARIABLE_COMDAT, code};
use super::stream::Record;
use crate::Result;

type GlobalNames = FxHashMap<Box<[u8]>, GlobalId>;

/// Where the record of one kind of global has each property that several kinds share.
struct Layout {
    linkage: usize,
    visibility: usize,
    is_dso_local: usize,
    partition_length: usize,
    thread_local: Option<usize>,
    unnamed_address: Option<usize>,
    /// The section follows it.
    alignment: Option<usize>,
    comdat: Option<usize>,
}

#[rustfmt::skip]
const fn layout(code: u64) -> Layout {
    let (linkage, visibility, is_dso_local, partition_length, thread_local, unnamed_address, alignment, comdat) = match code {
        code::VARIABLE => (5, 8, 15, 17, Some(9), Some(10), Some(6), Some(VARIABLE_COMDAT)),
        code::FUNCTION => (5, 9, 17, 20, None,    Some(11), Some(7), Some(FUNCTION_COMDAT)),
        code::ALIAS    => (5, 6, 10, 12, Some(8), Some(9),  None,    None),
        _              => (5, 6, 7,  9,  None,    None,     None,    None),
    };
    Layout { linkage, visibility, is_dso_local, partition_length, thread_local, unnamed_address, alignment, comdat }
}

/// Every record has the type of the global's value here, after its name.
pub(super) const TYPE: usize = 2;
/// Where an alias or an indirect function has its target, and a variable one more than its initialiser.
const REFERENT: usize = 4;
const PERSONALITY: usize = 16;

struct GlobalReader<'read, 'options> {
    outline: &'read Outline<'read>,
    constants: &'read ConstantReader<'read>,
    types: &'read Types<'read>,
    translator: &'read mut ModuleTranslator<'options>,
    /// How many bodies have been given to functions.
    bodies: usize,
}

/// Hands each global to the translator. Gives their ids by name.
pub(super) fn add_globals(
    outline: &Outline,
    constants: &ConstantReader,
    types: &Types,
    translator: &mut ModuleTranslator,
) -> Result<GlobalNames> {
    let mut reader = GlobalReader { outline, constants, types, translator, bodies: 0 };
    let (mut names, mut numbers) = (GlobalNames::default(), 0u64..);
    names.reserve(outline.globals.len());
    for record in &outline.globals {
        let name: Box<[u8]> = match outline.name(record)? {
            // Text numbers those without a name.
            b"" => numbers.next().unwrap_or_default().to_string().into_bytes().into(),
            name => name.into(),
        };
        let id = reader.translator.next_id();
        reader.add(&name, record).map_err(|fault| placed(fault, record.position))?;
        if names.insert(name, id).is_some() {
            return Err(Fault::input(record.position, "another global has this name"));
        }
    }
    Ok(names)
}

/// The value that the record of a global names, if any.
pub(super) fn named_value(record: &Record) -> Option<u64> {
    match record.code {
        code::VARIABLE => record.optional(REFERENT).checked_sub(1),
        code::FUNCTION => record.optional(PERSONALITY).checked_sub(1),
        _ => Some(record.optional(REFERENT)),
    }
}

pub(super) fn comdats(outline: &Outline) -> Result<Vec<Comdat>> {
    let comdat = |record: &Record| {
        let deduplicates = match record.get(2)? {
            1 => true,
            4 => false,
            kind => {
                let name = ["exactmatch", "largest"].get(kind.wrapping_sub(2) as usize).unwrap_or(&"samesize");
                return Err(unsupported(record.position, format_args!("the comdat kind `{name}`")));
            }
        };
        Ok(Comdat { name: outline.name(record)?.into(), deduplicates })
    };
    outline.comdats.iter().map(comdat).collect()
}

impl GlobalReader<'_, '_> {
    fn add(&mut self, name: &[u8], record: &Record) -> Result<()> {
        let (global, position) = (self.properties(name, record)?, record.position);
        let ty = self.constants.tables.types.get(record.get(TYPE)?, position)?;
        let referent =
            || Ok::<_, Fault>((self.constants.scalar(record.get(REFERENT)?, self.types, position)?.constant, position));
        match record.code {
            code::VARIABLE => self.variable(global, ty, record),
            code::FUNCTION => self.function(global, ty, record),
            code::ALIAS => self.translator.add_alias(global, (ty, self.types), referent()?),
            _ => self.translator.add_indirect_function(global, referent()?),
        }
    }

    fn properties(&self, name: &[u8], record: &Record) -> Result<Global> {
        let (layout, position) = (layout(record.code), record.position);
        let field = |place: Option<usize>| place.map_or(0, |place| record.optional(place));
        let mut global = new_global(name, position)?;
        let number = record.get(layout.linkage)?;
        global.linkage = linkage(number).ok_or_else(|| record.damaged("a linkage is unknown"))?;
        global.is_same_everywhere = ODR_LINKAGES.contains(&number);
        global.is_optional = LINK_ONCE_LINKAGES.contains(&number);
        global.visibility = match record.optional(layout.visibility) {
            1 => Visibility::Hidden,
            2 => Visibility::Protected,
            _ => Visibility::Default,
        };
        global.is_dso_local = record.optional(layout.is_dso_local) != 0;
        global.is_address_insignificant = field(layout.unnamed_address) == 1;
        global.thread_local = match field(layout.thread_local) {
            0 => None,
            2 => Some(TlsModel::LocalDynamic),
            3 => Some(TlsModel::InitialExec),
            4 => Some(TlsModel::LocalExec),
            _ => Some(TlsModel::GeneralDynamic),
        };
        if let Some(log2) = field(layout.alignment).checked_sub(1) {
            global.alignment = Some(1 << storage_alignment_log2(1 << log2.min(63), position)?);
        }
        if let Some(name) = numbered(&self.outline.sections, field(layout.alignment.map(|place| place + 1)), record)? {
            global.section = section_name(name, position)?;
        }
        global.comdat = numbered(&self.outline.comdat_indexes, field(layout.comdat), record)?.copied();
        if record.optional(layout.partition_length) != 0 {
            return Err(unsupported(position, "`partition`"));
        }
        Ok(global)
    }

    fn variable(&mut self, mut global: Global, ty: IrType, record: &Record) -> Result<()> {
        const TAGS_MEMORY: u64 = 1 << 2;
        const KERNEL_CODE_MODEL: u64 = 3;
        const LARGE_CODE_MODEL: u64 = 5;
        let (flags, initialiser, attributes) = (record.get(3)?, record.get(REFERENT)?, record.optional(14));
        let (sanitizers, code_model, position) = (record.optional(18), record.optional(19), record.position);
        if let space @ FIRST_SPECIAL_ADDRESS_SPACE.. = flags >> 2 {
            return Err(unsupported(position, format_args!("address space {space}")));
        }
        if sanitizers & TAGS_MEMORY != 0 {
            return Err(unsupported(position, "`sanitize_memtag`"));
        }
        if code_model == KERNEL_CODE_MODEL {
            return Err(unsupported(position, "`code_model \"kernel\"`"));
        }
        global.is_large = code_model == LARGE_CODE_MODEL;
        let initial = match initialiser.checked_sub(1) {
            Some(value) => self.initialiser(&global, ty, value)?,
            None => None,
        };
        let attributes = self.constants.tables.attributes.get(attributes, position)?.own();
        self.translator.add_variable(global, (ty, self.types), flags & 1 != 0, initial, attributes)
    }

    /// `None` for an array that is there only to speak to the back end.
    fn initialiser(&mut self, global: &Global, ty: IrType, value: u64) -> Result<Option<Data>> {
        let (typed, position) = ((ty, self.types), global.position);
        if global.linkage != Linkage::Appending {
            return self.data(value, ty, position).map(Some);
        }
        let mut leaves = Vec::new();
        self.constants.pieces(value, typed, position, &mut |piece, _| {
            if let Piece::Leaf(_, constant) = piece {
                leaves.push(constant);
            }
            Ok(())
        })?;
        self.translator.note_appending_array(global, &leaves)?;
        Ok(None)
    }

    fn data(&self, value: u64, ty: IrType, position: TextOffset) -> Result<Data> {
        let mut writer = DataWriter::new(self.types);
        self.constants
            .pieces(value, (ty, self.types), position, &mut |piece, offset| writer.add(piece, offset, position))?;
        Ok(writer.finish(ty, self.types))
    }

    /// A constant of its own type, with its size.
    fn typed_data(&self, value: u64, position: TextOffset) -> Result<(Data, u64)> {
        let ty = self.constants.type_of(value, self.types, position)?;
        let size = self.types.sized(ty, position)?.size;
        Ok((self.data(value, ty, position)?, size))
    }

    fn function(&mut self, global: Global, ty: IrType, record: &Record) -> Result<()> {
        let (tables, position) = (self.constants.tables, record.position);
        let (convention, is_declaration, attributes) = (record.get(3)?, record.get(4)? != 0, record.get(6)?);
        let (collector, prologue, prefix, personality) =
            (record.optional(10), record.optional(12), record.optional(15), record.optional(PERSONALITY));
        let Some(Shape::Function { result, parameters: parameter_types, is_variadic }) = self.types.shape(ty) else {
            return Err(self.types.mismatch(ty, "a function's type", position));
        };
        let [prefix, prologue] = [prefix, prologue]
            .map(|value| value.checked_sub(1).map(|value| self.typed_data(value, position)).transpose());
        if let Some(name) = numbered(&self.outline.collectors, collector, record)?
            && !accept::attributes::collects_at_statepoints(name)
        {
            return Err(unsupported(position, format_args!("`gc \"{}\"`", name.escape_ascii())));
        }
        let listed = tables.attributes.get(attributes, position)?;
        let mut attributes = listed.own();
        attributes.set_convention(convention, position);
        let result = (*result, listed.of_result(&mut attributes, &tables.types, self.types)?);
        self.constants.spend(parameter_types.len(), position)?;
        let mut parameters = Vec::with_capacity(parameter_types.len());
        for (index, &ty) in parameter_types.iter().enumerate() {
            parameters.push((ty, listed.of_parameter(index, &mut attributes, &tables.types, self.types)?));
        }
        let personality = match personality.checked_sub(1) {
            Some(value) => Some(self.constants.scalar(value, self.types, position)?.constant),
            None => None,
        };
        let mut body = None;
        if !is_declaration {
            body = Some(self.outline.bodies[self.bodies].block.bytes());
            self.bodies += 1;
        }
        let header = FunctionHeader {
            result,
            parameters,
            is_variadic: *is_variadic,
            attributes,
            personality,
            prefix: prefix?,
            prologue: prologue?,
            body,
        };
        self.translator.add_function(global, header)
    }
}

/// The item that a record names by a number from 1 on. 0 names none.
fn numbered<'list, Item>(list: &'list [Item], number: u64, record: &Record) -> Result<Option<&'list Item>> {
    let Some(index) = number.checked_sub(1) else { return Ok(None) };
    list.get(index as usize).map(Some).ok_or_else(|| record.damaged("a global names something that there isn't"))
}

const ODR_LINKAGES: [u64; 4] = [10, 11, 17, 19];
const LINK_ONCE_LINKAGES: [u64; 4] = [4, 11, 18, 19];

fn linkage(number: u64) -> Option<Linkage> {
    Some(match number {
        0 => Linkage::External,
        2 => Linkage::Appending,
        3 => Linkage::Internal,
        7 => Linkage::ExternalWeak,
        8 => Linkage::Common,
        9 => Linkage::Private,
        12 => Linkage::AvailableExternally,
        // Other writers than LLVM's still use the numbers from before comdats.
        16..=19 | 1 | 4 | 10 | 11 => Linkage::Weak,
        _ => return None,
    })
}
