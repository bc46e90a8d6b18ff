//! Adds variables, functions, aliases and indirect functions.

use std::ops::Range;

use clew_engine::{Fault, GlobalId, Symbol, TextOffset};
use clew_machine::features::{Features, Refusal};
use clew_module::types::{IrType, Shape, Types};
use clew_module::{
    Data, FunctionItem, Global, Initialiser, Item, Linkage, Passed, Personality, Prototype, VariableItem, Visibility,
};

use super::ModuleTranslator;
use crate::Result;
use crate::accept::unsupported;
use crate::attributes::{Attributes, Text};
use crate::constants::Constant;

/// A variable of more bytes than this is aligned to it, unless the IR states its alignment.
const LARGE_VARIABLE_ALIGNMENT: u32 = 16;

/// What a function has beyond what every global has.
pub struct FunctionHeader {
    pub result: (IrType, Passed),
    pub parameters: Vec<(IrType, Passed)>,
    pub is_variadic: bool,
    pub attributes: Attributes,
    pub personality: Option<Constant>,
    /// The `prefix` and the `prologue` data, each with its size.
    pub prefix: Option<(Data, u64)>,
    pub prologue: Option<(Data, u64)>,
    /// Where a definition's body is in the source.
    pub body: Option<Range<usize>>,
}

/// An external global with no property, for a front end to fill in and then add.
pub fn new_global(name: &[u8], position: TextOffset) -> Result<Global> {
    // A leading byte 1 says that the name is to be used as it is, as every name is in ELF.
    let name = name.strip_prefix(b"\x01").unwrap_or(name);
    if name.is_empty() || name.contains(&0) {
        return Err(Fault::input(position, "a symbol's name can't be empty or hold a null byte"));
    }
    Ok(Global {
        name: name.into(),
        position,
        linkage: Linkage::External,
        is_same_everywhere: false,
        is_optional: false,
        has_hidden_users: false,
        visibility: Visibility::Default,
        is_dso_local: false,
        is_address_insignificant: false,
        is_retained: false,
        thread_local: None,
        section: None,
        section_prefix: None,
        associated: None,
        is_excluded: false,
        is_absolute: false,
        is_large: false,
        comdat: None,
        alignment: None,
        // Adding it says what it is.
        item: Item::IndirectFunction { resolver: GlobalId::new(0) },
    })
}

/// The section of that name, unless the name is empty.
pub fn section_name(name: &[u8], position: TextOffset) -> Result<Option<Box<[u8]>>> {
    if name.contains(&0) {
        return Err(Fault::input(position, "a section's name can't hold a null byte"));
    }
    Ok((!name.is_empty()).then(|| name.into()))
}

impl ModuleTranslator<'_> {
    /// Adds a variable, which without `initial` is defined elsewhere.
    pub fn add_variable(
        &mut self,
        mut global: Global,
        (ty, types): (IrType, &Types),
        is_constant: bool,
        initial: Option<Data>,
        attributes: Attributes,
    ) -> Result<()> {
        if let Some(fault) = attributes.signature_refusal.or(attributes.body_refusal) {
            return Err(fault);
        }
        if global.section.as_deref() == Some(b"llvm.metadata") {
            global.linkage = Linkage::Appending;
        }
        let mut class_sections = Vec::new();
        for (class, name) in attributes.variable_sections {
            class_sections.extend(section_name(&name.value, name.position)?.map(|_| (class, name.value)));
        }
        let extent = types.extent(ty).unwrap_or_default();
        let preferred = 1 << types.preferred_alignment_log2(ty);
        // What LLVM gives a definition, and what its optimiser counts on.
        let storage_alignment = match global.alignment {
            // Padding would break a section that is walked as an array.
            Some(stated) if global.section.is_some() => stated,
            Some(stated) => stated.max(1 << extent.alignment_log2),
            None if extent.size > LARGE_VARIABLE_ALIGNMENT.into() => LARGE_VARIABLE_ALIGNMENT.max(preferred),
            None => preferred,
        };
        global.alignment.get_or_insert(1 << extent.alignment_log2);
        let variable = VariableItem {
            size: extent.size,
            is_constant,
            storage_alignment,
            class_sections,
            initial,
            debug: Vec::new(),
        };
        self.globals.push(Global { item: Item::Variable(variable), ..global });
        Ok(())
    }

    /// Takes in one of the arrays through which a module speaks to the back end, given as its scalars. It must
    /// still be added, as a variable without contents.
    pub fn note_appending_array(&mut self, global: &Global, leaves: &[Constant]) -> Result<()> {
        match &*global.name {
            name @ (b"llvm.used" | b"llvm.compiler.used") => {
                self.used.extend(leaves.iter().filter_map(named_global).map(|id| (id, name == b"llvm.used")));
            }
            name @ (b"llvm.global_ctors" | b"llvm.global_dtors") => {
                for entry in leaves.chunks(3) {
                    let [Constant::Bits(priority), function, associated] = entry else {
                        return Err(Fault::input(global.position, "each entry must be a priority and two pointers"));
                    };
                    self.initialisers.extend(named_global(function).map(|function| Initialiser {
                        function,
                        priority: u16::try_from(*priority).unwrap_or(u16::MAX),
                        is_destructor: name == b"llvm.global_dtors",
                        associated: named_global(associated),
                    }));
                }
            }
            name if name.starts_with(b"llvm.") => {}
            _ => return Err(unsupported(global.position, "`appending` linkage")),
        }
        Ok(())
    }

    /// Adds another name for the `ty` at an address, which is given with its place.
    pub fn add_alias(
        &mut self,
        global: Global,
        (ty, types): (IrType, &Types),
        address: (Constant, TextOffset),
    ) -> Result<()> {
        let (target, offset) = referent(address)?;
        let size = types.extent(ty).unwrap_or_default().size;
        let is_function = matches!(types.shape(ty), Some(Shape::Function { .. }));
        self.globals.push(Global { item: Item::Alias { target, offset, size, is_function }, ..global });
        Ok(())
    }

    pub fn add_indirect_function(&mut self, global: Global, resolver: (Constant, TextOffset)) -> Result<()> {
        self.globals.push(Global { item: Item::IndirectFunction { resolver: referent(resolver)?.0 }, ..global });
        Ok(())
    }

    pub fn add_function(&mut self, mut global: Global, header: FunctionHeader) -> Result<()> {
        let FunctionHeader { result, parameters, is_variadic, mut attributes, personality, prefix, prologue, body } =
            header;
        let refusal = attributes.signature_refusal.take();
        if global.linkage == Linkage::AvailableExternally {
            // Its body is only ever inlined, so what Clew can't honour in it leaves a call.
            let is_honoured = self.options.optimise && refusal.is_none() && attributes.body_refusal.is_none();
            if is_honoured && let Ok(features) = self.features_for(&attributes, global.position) {
                self.features.insert(self.next_id(), features);
            }
        } else if body.is_some() {
            if let Some(fault) = refusal.clone().or(attributes.body_refusal.take()) {
                return Err(fault);
            }
            let features = self.features_for(&attributes, global.position)?;
            self.features.insert(self.next_id(), features);
        }
        global.alignment = global.alignment.or(attributes.alignment);
        if let (None, Some(name)) = (&global.section, &attributes.code_section) {
            global.section = section_name(&name.value, name.position)?;
        }
        attributes.function.returns_twice |= returns_twice(&global.name);
        let (mut prefix, prefix_pointers) = flattened(prefix, global.position)?;
        let (prologue, prologue_pointers) = flattened(prologue, global.position)?;
        if !prologue_pointers.is_empty() {
            return Err(unsupported(global.position, "`prologue` data that holds an address"));
        }
        for _ in 0..attributes.function.prefix_nops {
            self.target.encode_padding(self.target.nop_bytes() as usize, &mut prefix);
        }
        if attributes.function.is_naked {
            attributes.function.stack_protector = clew_module::StackProtector::default();
        }
        let function = FunctionItem {
            body,
            prototype: Prototype { convention: attributes.convention, result, parameters, is_variadic, refusal },
            attributes: attributes.function,
            subprogram: None,
            type_id: None,
            prefix,
            prefix_pointers,
            prologue,
            entry_count: None,
            personality: personality.map(|routine| Personality { routine: named_global(&routine) }),
        };
        self.globals.push(Global { item: Item::Function(Box::new(function)), ..global });
        Ok(())
    }

    /// The function's processor or else that of the options, changed by its features and then by theirs.
    fn features_for(&mut self, attributes: &Attributes, function: TextOffset) -> Result<Features> {
        let key = [&attributes.processor, &attributes.features].map(|text| Some(text.as_ref()?.value.clone()));
        if let Some(&features) = self.resolved_features.get(&key) {
            return Ok(features);
        }
        let [own_processor, own_changes] = key.each_ref().map(|value| value.as_deref().unwrap_or_default());
        let processor = match &self.options.cpu {
            Some(cpu) if own_processor.is_empty() => cpu.as_bytes(),
            _ => own_processor,
        };
        let changes = match &self.options.features {
            Some(more) => [own_changes, b",", more.as_bytes()].concat(),
            None => own_changes.to_vec(),
        };
        let known: Vec<_> = self.targets.iter().map(|target| target.description().features).collect();
        let features = self.target.description().features.resolve(processor, &changes, &known).map_err(|refusal| {
            let culprit: &Option<Text> = match refusal {
                Refusal::Processor(_) => &attributes.processor,
                Refusal::Feature(_) => &attributes.features,
            };
            unsupported(culprit.as_ref().map_or(function, |text| text.position), refusal.what())
        })?;
        self.resolved_features.insert(key, features);
        Ok(features)
    }
}

fn referent((address, position): (Constant, TextOffset)) -> Result<(GlobalId, i64)> {
    match address {
        Constant::Address(Symbol::Global(target), offset) => Ok((target, offset)),
        _ => Err(unsupported(position, "an alias of anything but a global plus an offset")),
    }
}

fn named_global(constant: &Constant) -> Option<GlobalId> {
    if let Constant::Address(Symbol::Global(id), 0) = constant { Some(*id) } else { None }
}

/// Whether a C library function of this name returns twice, though its declaration may not say so.
fn returns_twice(name: &[u8]) -> bool {
    let name = name.strip_prefix(b"__").or_else(|| name.strip_prefix(b"_")).unwrap_or(name);
    matches!(name, b"setjmp" | b"sigsetjmp" | b"savectx" | b"vfork" | b"getcontext")
}

/// The bytes and the pointers of a function's data.
fn flattened(data: Option<(Data, u64)>, position: TextOffset) -> Result<(Vec<u8>, Vec<clew_module::DataPointer>)> {
    const MAX_BYTES: u64 = 1 << 16;
    let (data, size) = data.unwrap_or_default();
    if size > MAX_BYTES {
        return Err(unsupported(position, format_args!("`prefix` or `prologue` data of over {MAX_BYTES} bytes")));
    }
    let mut bytes = vec![0; size as usize];
    for (offset, run) in &data.runs {
        bytes[*offset as usize..][..run.len()].copy_from_slice(run);
    }
    Ok((bytes, data.pointers))
}

/// Finds the variables that the code model lets lie anywhere. The GOT, through which they are reached, needs symbols.
pub(super) fn note_large_variables(module: &mut clew_module::Module, least: clew_module::CodeModel) {
    const DEFAULT_THRESHOLD_BYTES: u64 = 1 << 16;
    let threshold = module.flags.large_data_threshold.unwrap_or(DEFAULT_THRESHOLD_BYTES);
    let (model, is_wide) = (module.flags.code_model.max(least), module.layout.pointer.bits() == 64);
    for global in &mut module.globals {
        let Item::Variable(variable) = &global.item else { continue };
        let is_past_threshold = variable.size > threshold || variable.size == 0;
        let by_model =
            model == clew_module::CodeModel::Large || model == clew_module::CodeModel::Medium && is_past_threshold;
        global.is_large = (global.is_large || by_model) && is_wide && global.thread_local.is_none();
        if global.is_large && global.linkage == Linkage::Private {
            global.linkage = Linkage::Internal;
        }
    }
}
