//! Reads the declaration of a variable, function, alias or indirect function.

use std::borrow::Cow;
use std::ops::Range;

use clew_engine::{Fault, GlobalId, TextOffset};
use clew_machine::lists::describe;
use clew_module::types::{IrType, Types};
use clew_module::{Data, Global, Linkage, Passed, TlsModel, Visibility};
use clew_translate::accept::metadata::OnGlobal;
use clew_translate::accept::{self, judge, unsupported};
use clew_translate::attributes::Attributes;
use clew_translate::constants::{Constant, Piece};
use clew_translate::{DataWriter, FunctionHeader, ModuleTranslator, new_global, section_name};
use rustc_hash::FxHashMap;

use super::Result;
use super::attributes::{Groups, read_function_attribute, read_passed};
use super::constants::is_constant_keyword;
use super::metadata::{Chunks, Reference};
use super::parser::Parser;
use super::scan::{Entity, GlobalForm};

/// Reads globals one at a time, and hands each to the translator.
pub(super) struct GlobalReader<'read, 'module, 'options> {
    pub parser: Parser<'read, 'module>,
    pub translator: ModuleTranslator<'options>,
    pub groups: &'read Groups,
    pub comdats: FxHashMap<&'read [u8], usize>,
    pub metadata: &'read mut Chunks,
    /// These can be followed only once all of the metadata has been read.
    pub attachments: Vec<(GlobalId, OnGlobal, Reference)>,
    /// For each definition, where the name of each parameter is, or would be.
    pub parameter_names: FxHashMap<GlobalId, Vec<TextOffset>>,
}

impl GlobalReader<'_, '_, '_> {
    /// Reads the entity that the parser is at.
    pub fn global(&mut self, entity: &Entity, form: &GlobalForm) -> Result<()> {
        let mut global = new_global(&entity.name, entity.position)?;
        while self.parser.peek() == b'!' {
            self.attachment()?;
        }
        let is_external = self.qualifiers(&mut global)?;
        match form {
            GlobalForm::Assigned => self.assigned(global, is_external)?,
            GlobalForm::Declaration => self.function(global, None)?,
            GlobalForm::Definition(body) => self.function(global, Some(body.clone()))?,
        }
        if !self.parser.is_at_end() {
            return Err(self.parser.expected("a definition or a declaration"));
        }
        Ok(())
    }

    /// Reads the linkage and what goes with it. True if they say that the definition is elsewhere.
    fn qualifiers(&mut self, global: &mut Global) -> Result<bool> {
        let mut is_external = false;
        loop {
            let start = *self.parser.cursor;
            match self.parser.word() {
                b"external" => is_external = true,
                b"extern_weak" => (global.linkage, is_external) = (Linkage::ExternalWeak, true),
                b"private" => global.linkage = Linkage::Private,
                b"internal" => global.linkage = Linkage::Internal,
                word @ (b"weak" | b"weak_odr" | b"linkonce" | b"linkonce_odr") => {
                    global.linkage = Linkage::Weak;
                    global.is_same_everywhere = word.ends_with(b"_odr");
                    global.is_optional = word.starts_with(b"linkonce");
                }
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
                    *self.parser.cursor = start;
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
        let start = *self.parser.cursor;
        let model = match self.parser.word() {
            b"localdynamic" => TlsModel::LocalDynamic,
            b"initialexec" => TlsModel::InitialExec,
            b"localexec" => TlsModel::LocalExec,
            _ => return Err(start.expected("a thread-local storage model")),
        };
        self.parser.expect(b')').map(|()| model)
    }

    fn assigned(&mut self, mut global: Global, is_external: bool) -> Result<()> {
        let (start, kind) = (*self.parser.cursor, self.parser.word());
        if !matches!(kind, b"global" | b"constant" | b"alias" | b"ifunc") {
            return Err(start.expected("`global`, `constant`, `alias` or `ifunc`"));
        }
        let (position, ty) = (self.parser.position(), self.parser.ty()?);
        if matches!(kind, b"alias" | b"ifunc") {
            let referent = self.referent()?;
            self.trailing_properties(&mut global)?;
            return match kind {
                b"alias" => self.translator.add_alias(global, (ty, self.parser.types), referent),
                _ => self.translator.add_indirect_function(global, referent),
            };
        }
        let initial = if is_external { None } else { self.initialiser(&global, ty, position)? };
        self.trailing_properties(&mut global)?;
        let mut attributes = Attributes::default();
        while matches!(self.parser.peek(), b'#' | b'"') {
            read_function_attribute(&mut attributes, &mut self.parser, self.groups)?;
        }
        self.translator.add_variable(global, (ty, self.parser.types), kind == b"constant", initial, attributes)
    }

    /// `None` for an array that is there only to speak to the back end.
    fn initialiser(&mut self, global: &Global, ty: IrType, type_position: TextOffset) -> Result<Option<Data>> {
        self.parser.types.sized(ty, type_position)?;
        if global.linkage != Linkage::Appending {
            return self.data(ty).map(Some);
        }
        let mut leaves = Vec::new();
        self.parser.pieces(ty, 0, &mut |_: &Types, piece: Piece, _, _| {
            if let Piece::Leaf(_, constant) = piece {
                leaves.push(constant);
            }
            Ok(())
        })?;
        self.translator.note_appending_array(global, &leaves)?;
        Ok(None)
    }

    fn data(&mut self, ty: IrType) -> Result<Data> {
        let mut writer = DataWriter::new(self.parser.types);
        self.parser
            .pieces(ty, 0, &mut |_: &Types, piece: Piece, offset, position| writer.add(piece, offset, position))?;
        Ok(writer.finish(ty, self.parser.types))
    }

    /// Reads a type and a constant of it, and gives its size too.
    fn typed_data(&mut self) -> Result<(Data, u64)> {
        let (position, ty) = (self.parser.position(), self.parser.ty()?);
        let size = self.parser.types.sized(ty, position)?.size;
        Ok((self.data(ty)?, size))
    }

    /// Reads what follows the initial value of a variable, or what an alias stands for.
    fn trailing_properties(&mut self, global: &mut Global) -> Result<()> {
        while self.parser.eat(b',') {
            if self.property(global)? {
                continue;
            }
            let position = self.parser.position();
            match self.parser.word() {
                // The sanitizers' passes on the IR have acted on them.
                b"no_sanitize_address" | b"no_sanitize_hwaddress" | b"sanitize_address_dyninit" => {}
                b"" => return Err(self.parser.expected("a property of the global")),
                word => return Err(unsupported(position, describe(None, "property", word))),
            }
        }
        Ok(())
    }

    /// Reads what an alias or indirect function stands for.
    fn referent(&mut self) -> Result<(Constant, TextOffset)> {
        self.parser.expect(b',')?;
        let (position, pointer) = (self.parser.position(), self.parser.types.pointer());
        // An expression comes without its type.
        if !is_constant_keyword(self.parser.peek_word()) {
            self.parser.expect_type(pointer)?;
        }
        Ok((self.parser.constant(pointer)?, position))
    }

    /// Reads a property that variables and functions share, if one is next.
    fn property(&mut self, global: &mut Global) -> Result<bool> {
        let parser = &mut self.parser;
        let position = parser.position();
        if parser.peek() == b'!' {
            self.attachment()?;
        } else if parser.eat_word("align") {
            global.alignment = Some(1 << parser.alignment()?);
        } else if parser.eat_word("section") {
            global.section = section_name(&parser.string()?, position)?;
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
                b"code_model" => {
                    let model = parser.raw_string()?;
                    global.is_large = model == b"large";
                    model != b"kernel"
                }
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

    fn attachment(&mut self) -> Result<()> {
        let (position, name) = (self.parser.position(), self.parser.name(b'!')?);
        let node = self.metadata.read_reference(&mut self.parser)?;
        if let Some(kind) = judge(accept::metadata::on_global(&name), position, "metadata kind", &name)? {
            self.attachments.push((self.translator.next_id(), kind, node));
        }
        Ok(())
    }

    fn function(&mut self, mut global: Global, body: Option<Range<usize>>) -> Result<()> {
        let mut attributes = Attributes::default();
        let passed = read_passed(&mut attributes, &mut self.parser)?;
        let result = (self.parser.ty()?, passed);
        self.parser.name(b'@')?;
        let (mut parameters, mut personality, mut prefix, mut prologue) = (Vec::new(), None, None, None);
        let is_variadic = self.parameters(&mut parameters, &mut attributes, body.is_some())?;
        while !self.parser.is_at_end() {
            if self.parser.eat_word("unnamed_addr") {
                global.is_address_insignificant = true;
            } else if self.parser.eat_word("local_unnamed_addr") || self.parser.address_space()? {
                continue;
            } else if self.parser.eat_word("personality") {
                personality = Some(self.parser.typed_constant()?.constant);
            } else if self.parser.eat_word("prefix") {
                prefix = Some(self.typed_data()?);
            } else if self.parser.eat_word("prologue") {
                prologue = Some(self.typed_data()?);
            } else if !self.property(&mut global)? {
                read_function_attribute(&mut attributes, &mut self.parser, self.groups)?;
            }
        }
        self.translator.add_function(
            global,
            FunctionHeader { result, parameters, is_variadic, attributes, personality, prefix, prologue, body },
        )
    }

    /// Reads the list of parameters. True if it ends in `...`.
    fn parameters(
        &mut self,
        parameters: &mut Vec<(IrType, Passed)>,
        attributes: &mut Attributes,
        has_body: bool,
    ) -> Result<bool> {
        let (parser, mut names, mut is_variadic) = (&mut self.parser, Vec::new(), false);
        parser.expect(b'(')?;
        while !is_variadic && parser.has_item(b')', parameters.is_empty())? {
            is_variadic = parser.eat_word("...");
            if is_variadic {
                parser.expect(b')')?;
                continue;
            }
            parameters.push((parser.ty()?, read_passed(attributes, parser)?));
            names.extend(has_body.then(|| parser.position()));
            if parser.peek() == b'%' {
                parser.name(b'%')?;
            }
        }
        if has_body {
            self.parameter_names.insert(self.translator.next_id(), names);
        }
        Ok(is_variadic)
    }
}
