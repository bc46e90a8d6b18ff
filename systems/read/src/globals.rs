//! Reads the declaration of a variable, function, alias or indirect function.

use std::borrow::Cow;
use std::sync::Arc;

use clew_engine::{CallingConvention, Fault, GlobalId, Symbol, TextOffset};
use clew_machine::Description;
use clew_machine::features::{Features, Refusal};
use clew_module::{FunctionItem, Global, Initialiser, Item, Linkage, Personality, TlsModel, VariableItem, Visibility};
use clew_translate::accept;
use rustc_hash::FxHashMap;

use super::attachments::Attachment;
use super::attributes::{Attributes, Groups, Passed, Text};
use super::constants::{Constant, Piece};
use super::metadata::Chunks;
use super::parser::Parser;
use super::scan::{Entity, GlobalForm};
use super::types::{Extent, IrType, Shape};
use super::{Result, data, judge, unsupported};

/// A variable of more bytes than this is aligned to it, unless the IR states its alignment.
const LARGE_VARIABLE_ALIGNMENT: u32 = 16;

/// A function's type, and how its arguments and result are passed.
pub(super) struct Prototype {
    pub convention: CallingConvention,
    pub result: (IrType, Passed),
    pub parameters: Vec<(IrType, Passed)>,
    /// Where the name of each parameter is, or would be.
    pub name_positions: Vec<TextOffset>,
    pub is_variadic: bool,
    /// Why it can't be called, if it can't.
    pub refusal: Option<Fault>,
}

/// Reads globals one at a time, and gathers what can only be settled once all are known.
pub(super) struct GlobalReader<'module> {
    pub parser: Parser<'module>,
    pub groups: &'module Groups,
    pub comdats: FxHashMap<&'module [u8], usize>,
    pub metadata: &'module mut Chunks,
    pub machine: &'static Description,
    pub options: &'module clew_machine::Options,
    pub targets: clew_machine::Targets,
    /// The features for each processor and list of changes that was seen. Most modules have one pair.
    pub resolved_features: FxHashMap<[Option<Arc<[u8]>>; 2], Features>,
    pub found: Findings,
}

#[derive(Default)]
pub(super) struct Findings {
    pub prototypes: FxHashMap<GlobalId, Prototype>,
    pub features: FxHashMap<GlobalId, Features>,
    pub attachments: Vec<Attachment>,
    pub initialisers: Vec<Initialiser>,
    pub retained: Vec<GlobalId>,
}

impl GlobalReader<'_> {
    /// Reads the entity that the parser is at.
    pub fn global(&mut self, id: GlobalId, entity: &Entity, form: &GlobalForm) -> Result<Global> {
        // A leading byte 1 says that the name is to be used as it is, as every name is in ELF.
        let name = entity.name.strip_prefix(b"\x01").unwrap_or(&entity.name);
        if name.is_empty() || name.contains(&0) {
            return Err(Fault::input(entity.position, "a symbol's name can't be empty or hold a null byte"));
        }
        let mut global = Global {
            name: name.into(),
            position: entity.position,
            linkage: Linkage::External,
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
            comdat: None,
            alignment: None,
            item: Item::IndirectFunction { resolver: id },
        };
        while self.parser.peek() == b'!' {
            self.attachment(id)?;
        }
        let is_external = self.qualifiers(&mut global)?;
        global.item = match form {
            GlobalForm::Assigned => self.assigned(id, &mut global, is_external)?,
            GlobalForm::Declaration => self.function(id, &mut global, None)?,
            GlobalForm::Definition(body) => self.function(id, &mut global, Some(body.clone()))?,
        };
        if !self.parser.is_at_end() {
            return Err(self.parser.expected("a definition or a declaration"));
        }
        Ok(global)
    }

    /// Reads the linkage and what goes with it. True if they say that the definition is elsewhere.
    fn qualifiers(&mut self, global: &mut Global) -> Result<bool> {
        let mut is_external = false;
        loop {
            let start = self.parser.cursor;
            match self.parser.word() {
                b"external" => is_external = true,
                b"extern_weak" => (global.linkage, is_external) = (Linkage::ExternalWeak, true),
                b"private" => global.linkage = Linkage::Private,
                b"internal" => global.linkage = Linkage::Internal,
                b"weak" | b"weak_odr" | b"linkonce" | b"linkonce_odr" => global.linkage = Linkage::Weak,
                b"common" => global.linkage = Linkage::Common,
                b"appending" => global.linkage = Linkage::Appending,
                b"available_externally" => global.linkage = Linkage::AvailableExternally,
                b"hidden" => global.visibility = Visibility::Hidden,
                b"protected" => global.visibility = Visibility::Protected,
                b"dso_local" => global.is_dso_local = true,
                b"unnamed_addr" => global.is_address_insignificant = true,
                b"thread_local" => global.thread_local = Some(self.tls_model()?),
                b"default" | b"dso_preemptable" | b"local_unnamed_addr" | b"externally_initialized" => {}
                b"dllimport" | b"dllexport" => {}
                _ => {
                    self.parser.cursor = start;
                    if !self.parser.address_space()? {
                        return Ok(is_external);
                    }
                }
            }
        }
    }

    fn tls_model(&mut self) -> Result<TlsModel> {
        if !self.parser.eat(b'(') {
            return Ok(TlsModel::GeneralDynamic);
        }
        let start = self.parser.cursor;
        let model = match self.parser.word() {
            b"localdynamic" => TlsModel::LocalDynamic,
            b"initialexec" => TlsModel::InitialExec,
            b"localexec" => TlsModel::LocalExec,
            _ => return Err(start.expected("a thread-local storage model")),
        };
        self.parser.expect(b')').map(|()| model)
    }

    fn assigned(&mut self, id: GlobalId, global: &mut Global, is_external: bool) -> Result<Item> {
        let start = self.parser.cursor;
        let kind = self.parser.word();
        if !matches!(kind, b"global" | b"constant" | b"alias" | b"ifunc") {
            return Err(start.expected("`global`, `constant`, `alias` or `ifunc`"));
        }
        let (position, ty) = (self.parser.position(), self.parser.ty()?);
        let extent = if is_external || kind == b"alias" || kind == b"ifunc" {
            self.parser.types.extent(ty).unwrap_or_default()
        } else {
            self.parser.types.sized(ty, position)?
        };
        let mut item = match kind {
            b"ifunc" => Item::IndirectFunction { resolver: self.referent()?.0 },
            b"alias" => {
                let is_function = matches!(self.parser.types.shape(ty), Some(Shape::Function { .. }));
                let (target, offset) = self.referent()?;
                Item::Alias { target, offset, size: extent.size, is_function }
            }
            _ => {
                let initial = match global.linkage {
                    _ if is_external => None,
                    Linkage::Appending => self.special_array(global, ty).map(|()| None)?,
                    _ => Some(data::read_data(&mut self.parser, ty)?),
                };
                Item::Variable(VariableItem {
                    size: extent.size,
                    is_constant: kind == b"constant",
                    storage_alignment: 1,
                    class_sections: Vec::new(),
                    initial,
                    debug: Vec::new(),
                })
            }
        };
        let attributes = self.trailing_properties(id, global)?;
        if global.section.as_deref() == Some(b"llvm.metadata") {
            global.linkage = Linkage::Appending;
        }
        if let Item::Variable(variable) = &mut item {
            variable.storage_alignment = self.storage_alignment(global, ty, extent);
            global.alignment.get_or_insert(1 << extent.alignment_log2);
            for (class, name) in &attributes.variable_sections {
                variable.class_sections.extend(section_name(name)?.map(|name| (*class, name)));
            }
        }
        Ok(item)
    }

    /// Reads what follows the initial value of a variable, or what an alias stands for.
    fn trailing_properties(&mut self, id: GlobalId, global: &mut Global) -> Result<Attributes> {
        while self.parser.eat(b',') {
            if self.property(id, global)? {
                continue;
            }
            let position = self.parser.position();
            match self.parser.word() {
                // The sanitizers' passes on the IR have acted on them.
                b"no_sanitize_address" | b"no_sanitize_hwaddress" | b"sanitize_address_dyninit" => {}
                b"" => return Err(self.parser.expected("a property of the global")),
                word => return Err(unsupported(position, clew_machine::lists::describe(None, "property", word))),
            }
        }
        let mut attributes = Attributes::default();
        while matches!(self.parser.peek(), b'#' | b'"') {
            attributes.read_function_attribute(&mut self.parser, self.groups)?;
        }
        match attributes.signature_refusal.take().or(attributes.body_refusal.take()) {
            Some(fault) => Err(fault),
            None => Ok(attributes),
        }
    }

    /// The alignment that LLVM gives a variable's definition, and that its optimiser counts on.
    fn storage_alignment(&self, global: &Global, ty: IrType, extent: Extent) -> u32 {
        let preferred = 1 << self.parser.types.preferred_alignment_log2(ty);
        match global.alignment {
            // Padding would break a section that is walked as an array.
            Some(stated) if global.section.is_some() => stated,
            Some(stated) => stated.max(1 << extent.alignment_log2),
            None if extent.size > LARGE_VARIABLE_ALIGNMENT.into() => LARGE_VARIABLE_ALIGNMENT.max(preferred),
            None => preferred,
        }
    }

    /// Reads what an alias or indirect function stands for.
    fn referent(&mut self) -> Result<(GlobalId, i64)> {
        self.parser.expect(b',')?;
        let (position, pointer) = (self.parser.position(), self.parser.types.pointer());
        // An expression comes without its type.
        if !super::constants::is_constant_keyword(self.parser.peek_word()) {
            self.parser.expect_type(pointer)?;
        }
        match self.parser.constant(pointer)? {
            Constant::Address(Symbol::Global(target), offset) => Ok((target, offset)),
            _ => Err(unsupported(position, "an alias of anything but a global plus an offset")),
        }
    }

    /// Reads one of the arrays through which a module speaks to the back end.
    fn special_array(&mut self, global: &Global, ty: IrType) -> Result<()> {
        let mut leaves = Vec::new();
        self.parser.pieces(ty, 0, &mut |_: &Parser, piece: Piece, _, _| {
            if let Piece::Leaf(_, constant) = piece {
                leaves.push(constant);
            }
            Ok(())
        })?;
        match &*global.name {
            b"llvm.used" => self.found.retained.extend(leaves.iter().filter_map(named_global)),
            name @ (b"llvm.global_ctors" | b"llvm.global_dtors") => {
                for entry in leaves.chunks(3) {
                    let [Constant::Bits(priority), function, associated] = entry else {
                        return Err(Fault::input(global.position, "each entry must be a priority and two pointers"));
                    };
                    self.found.initialisers.extend(named_global(function).map(|function| Initialiser {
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

    /// Reads a property that variables and functions share, if one is next.
    fn property(&mut self, id: GlobalId, global: &mut Global) -> Result<bool> {
        let parser = &mut self.parser;
        let position = parser.position();
        if parser.peek() == b'!' {
            self.attachment(id)?;
        } else if parser.eat_word("align") {
            global.alignment = Some(1 << parser.alignment()?);
        } else if parser.eat_word("section") {
            global.section = Some(parser.string()?).filter(|name| !name.is_empty()).map(Into::into);
            if global.section.as_ref().is_some_and(|name| name.contains(&0)) {
                return Err(Fault::input(position, "a section's name can't hold a null byte"));
            }
        } else if parser.eat_word("comdat") {
            let mut name = Cow::Borrowed(&*global.name);
            if parser.eat(b'(') {
                name = parser.name(b'$')?;
                parser.expect(b')')?;
            }
            let fault = || Fault::input(position, format!("`${}` is not defined", String::from_utf8_lossy(&name)));
            global.comdat = Some(*self.comdats.get(&*name).ok_or_else(fault)?);
        } else if let word @ (b"partition" | b"gc" | b"code_model" | b"sanitize_memtag") = parser.peek_word() {
            parser.advance(word.len());
            let is_honoured = match word {
                b"code_model" => parser.raw_string()? == b"small",
                b"gc" => accept::attributes::collects_at_statepoints(parser.raw_string()?),
                _ => false,
            };
            if !is_honoured {
                return Err(unsupported(
                    position,
                    format_args!("`{}`", String::from_utf8_lossy(parser.since(position))),
                ));
            }
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn attachment(&mut self, global: GlobalId) -> Result<()> {
        let (position, name) = (self.parser.position(), self.parser.name(b'!')?);
        let node = self.metadata.read_reference(&mut self.parser)?;
        if let Some(kind) = judge(accept::metadata::on_global(&name), position, "metadata kind", &name)? {
            self.found.attachments.push(Attachment { global, kind, node });
        }
        Ok(())
    }

    fn function(&mut self, id: GlobalId, global: &mut Global, body: Option<std::ops::Range<usize>>) -> Result<Item> {
        let mut attributes = Attributes::default();
        let (mut prototype, mut personality) = (self.prototype(&mut attributes)?, None);
        while !self.parser.is_at_end() {
            if self.parser.eat_word("unnamed_addr") {
                global.is_address_insignificant = true;
            } else if self.parser.eat_word("local_unnamed_addr") || self.parser.address_space()? {
                continue;
            } else if self.parser.eat_word("personality") {
                let routine = named_global(&self.parser.typed_constant()?.1);
                personality = Some(Personality { routine });
            } else if !self.property(id, global)? {
                attributes.read_function_attribute(&mut self.parser, self.groups)?;
            }
        }
        prototype.refusal = attributes.signature_refusal.take();
        if body.is_some() && global.linkage != Linkage::AvailableExternally {
            if let Some(fault) = prototype.refusal.clone().or(attributes.body_refusal.take()) {
                return Err(fault);
            }
            let features = self.features(&attributes)?;
            self.found.features.insert(id, features);
        }
        let convention = prototype.convention;
        global.alignment = global.alignment.or(attributes.alignment);
        if let (None, Some(name)) = (&global.section, &attributes.code_section) {
            global.section = section_name(name)?.as_deref().map(Into::into);
        }
        self.found.prototypes.insert(id, prototype);
        let mut attributes = attributes.function;
        attributes.returns_twice |= returns_twice(&global.name);
        Ok(Item::Function(Box::new(FunctionItem {
            body,
            convention,
            attributes,
            subprogram: None,
            type_id: None,
            prefix: Vec::new(),
            entry_count: None,
            personality,
        })))
    }

    fn features(&mut self, attributes: &Attributes) -> Result<Features> {
        let texts = [&attributes.processor, &attributes.features];
        let key = texts.map(|text| text.as_ref().map(|text| text.value.clone()));
        if let Some(&features) = self.resolved_features.get(&key) {
            return Ok(features);
        }
        let [processor, changes] = key.each_ref().map(|value| value.as_deref().unwrap_or_default());
        let features = self
            .machine
            .features
            .resolve(
                processor,
                changes,
                &self.targets.iter().map(|target| target.description().features).collect::<Vec<_>>(),
            )
            .map_err(|refusal| {
                let (text, what) = match refusal {
                    Refusal::Processor(what) => (&attributes.processor, what),
                    Refusal::Feature(what) => (&attributes.features, what),
                };
                unsupported(text.as_ref().expect("only what is given can be refused").position, what)
            })?;
        self.resolved_features.insert(key, features);
        Ok(features)
    }

    fn prototype(&mut self, attributes: &mut Attributes) -> Result<Prototype> {
        let parser = &mut self.parser;
        let passed = attributes.read_passed(parser)?;
        let result = (parser.ty()?, passed);
        parser.name(b'@')?;
        parser.expect(b'(')?;
        let (mut parameters, mut name_positions, mut is_variadic) = (Vec::new(), Vec::new(), false);
        while !is_variadic && parser.has_item(b')', parameters.is_empty())? {
            is_variadic = parser.eat_word("...");
            if is_variadic {
                parser.expect(b')')?;
                continue;
            }
            parameters.push((parser.ty()?, attributes.read_passed(parser)?));
            name_positions.push(parser.position());
            if parser.peek() == b'%' {
                parser.name(b'%')?;
            }
        }
        Ok(Prototype {
            convention: attributes.convention,
            result,
            parameters,
            name_positions,
            is_variadic,
            refusal: None,
        })
    }
}

/// The section that an attribute names, unless the name is empty.
fn section_name(text: &Text) -> Result<Option<Arc<[u8]>>> {
    if text.value.contains(&0) {
        return Err(Fault::input(text.position, "a section's name can't hold a null byte"));
    }
    Ok((!text.value.is_empty()).then(|| text.value.clone()))
}

fn named_global(constant: &Constant) -> Option<GlobalId> {
    if let Constant::Address(Symbol::Global(id), 0) = constant { Some(*id) } else { None }
}

/// Whether a C library function of this name returns twice, though its declaration may not say so.
fn returns_twice(name: &[u8]) -> bool {
    let name = name.strip_prefix(b"__").or_else(|| name.strip_prefix(b"_")).unwrap_or(name);
    matches!(name, b"setjmp" | b"sigsetjmp" | b"savectx" | b"vfork" | b"getcontext")
}
