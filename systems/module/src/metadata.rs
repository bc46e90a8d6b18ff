//! Metadata nodes in flat arenas. The reader has checked that references resolve, that required fields are there
//! and of the right kind, and that scopes, inlining chains and chains of derived types have no cycle.

use std::borrow::Cow;

use clew_engine::{GlobalId, MetadataId, SourceAtom, SourcePoint, Tables, TextOffset};
use rustc_hash::FxHashMap;

use crate::Source;

macro_rules! named_enum {
    ($(#[$documentation:meta])* $name:ident { $($variant:ident = $text:literal),* $(,)? }) => {
        $(#[$documentation])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($variant),* }

        impl $name {
            #[inline]
            pub fn from_name(name: &[u8]) -> Option<Self> {
                match name { $($text => Some(Self::$variant),)* _ => None }
            }

            pub fn name(self) -> &'static str {
                str::from_utf8(match self { $(Self::$variant => $text,)* }).unwrap_or_default()
            }
        }
    };
}

named_enum! {
    /// What a node is. Kinds that Clew has no use for, such as macros, are read as `Other`.
    Kind {
        Tuple = b"", Other = b"GenericDINode", ArgList = b"DIArgList", AssignId = b"DIAssignID",
        BasicType = b"DIBasicType", CompileUnit = b"DICompileUnit", CompositeType = b"DICompositeType",
        DerivedType = b"DIDerivedType", Enumerator = b"DIEnumerator", Expression = b"DIExpression", File = b"DIFile",
        GlobalVariable = b"DIGlobalVariable", GlobalVariableExpression = b"DIGlobalVariableExpression",
        ImportedEntity = b"DIImportedEntity", Label = b"DILabel", LexicalBlock = b"DILexicalBlock",
        LexicalBlockFile = b"DILexicalBlockFile", LocalVariable = b"DILocalVariable", Location = b"DILocation",
        Module = b"DIModule", Namespace = b"DINamespace", Subprogram = b"DISubprogram", Subrange = b"DISubrange",
        SubroutineType = b"DISubroutineType", TemplateTypeParameter = b"DITemplateTypeParameter",
        TemplateValueParameter = b"DITemplateValueParameter", CommonBlock = b"DICommonBlock",
        FixedPointType = b"DIFixedPointType", GenericSubrange = b"DIGenericSubrange", StringType = b"DIStringType",
        SubrangeType = b"DISubrangeType",
    }
}

named_enum! {
    /// The name of a field. Fields that Clew has no use for are dropped. A type has `Unknown` in place of a field,
    /// a flag or a constant that Clew doesn't know, since that may change what its values mean.
    Key {
        Element = b"", Align = b"align", Argument = b"arg", BaseType = b"baseType", Convention = b"cc",
        Checksum = b"checksum", ChecksumKind = b"checksumkind", Column = b"column", ContainingType = b"containingType",
        Count = b"count", Declaration = b"declaration", Defaulted = b"defaulted", Directory = b"directory",
        Discriminator = b"discriminator", Elements = b"elements", EmissionKind = b"emissionKind",
        Encoding = b"encoding", Entity = b"entity", Enums = b"enums", ExportSymbols = b"exportSymbols",
        Expression = b"expr", ExtraData = b"extraData", File = b"file", FileName = b"filename", Flags = b"flags",
        Globals = b"globals", Identifier = b"identifier", Imports = b"imports", InlinedAt = b"inlinedAt",
        IsDefinition = b"isDefinition", IsLocal = b"isLocal", IsOptimized = b"isOptimized",
        IsUnsigned = b"isUnsigned", Language = b"language", Line = b"line", LinkageName = b"linkageName",
        LowerBound = b"lowerBound", Name = b"name", Offset = b"offset", Producer = b"producer",
        RetainedNodes = b"retainedNodes", RetainedTypes = b"retainedTypes", Scope = b"scope",
        ScopeLine = b"scopeLine", Size = b"size", SubprogramFlags = b"spFlags", Stride = b"stride", Tag = b"tag",
        TemplateParameters = b"templateParams", Type = b"type", Types = b"types", Unit = b"unit",
        UpperBound = b"upperBound", Value = b"value", Variable = b"var", VirtualIndex = b"virtualIndex",
        Virtuality = b"virtuality", VtableHolder = b"vtableHolder",

        AddressSpace = b"dwarfAddressSpace", Allocated = b"allocated", Associated = b"associated",
        AtomGroup = b"atomGroup", AtomRank = b"atomRank", Bias = b"bias", BitStride = b"bitStride",
        DataLocation = b"dataLocation", DataSize = b"dataSize", Denominator = b"denominator", Factor = b"factor",
        IsDeclaration = b"isDecl", UsesKeyInstructions = b"keyInstructions", LanguageName = b"sourceLanguageName",
        Numerator = b"numerator", Rank = b"rank", ScaleKind = b"kind", Source = b"source",
        StringLength = b"stringLength", StringLengthExpression = b"stringLengthExpression",
        StringLocation = b"stringLocationExpression", Unknown = b"?",
    }
}

/// A field's value or a tuple's element.
///
/// Booleans, `DW_*` names, flags and enumerations (`FullDebug` 1, `LineTablesOnly` 2, `CSK_MD5` 1) are integers
/// with LLVM's values, and so is a typed constant such as `i64 4` or the bits of a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    /// `null`, an absent field, or a constant that Clew has no use for.
    Null,
    Node(MetadataId),
    /// Holds `u64` values too, as their bits.
    Integer(i64),
    /// A string, or the digits of an integer that needs more than 64 bits: where it is in the source.
    Text {
        start: u32,
        length: u32,
    },
    Global(GlobalId),
}

/// A key and its item, in half the room that they take as a pair.
#[derive(Clone, Copy)]
pub struct Field {
    pub key: Key,
    form: Form,
    words: [u32; 2],
}

/// Which kind of [`Item`] the words of a [`Field`] are.
#[derive(Clone, Copy)]
enum Form {
    Null,
    Node,
    Integer,
    Text,
    Global,
}

impl Field {
    #[inline]
    pub fn new(key: Key, item: Item) -> Self {
        let (form, words) = match item {
            Item::Null => (Form::Null, [0; 2]),
            Item::Node(id) => (Form::Node, [id.index() as u32, 0]),
            Item::Integer(value) => (Form::Integer, [value as u32, (value >> 32) as u32]),
            Item::Text { start, length } => (Form::Text, [start, length]),
            Item::Global(id) => (Form::Global, [id.index() as u32, 0]),
        };
        Self { key, form, words }
    }

    #[inline]
    pub fn item(self) -> Item {
        let [low, high] = self.words;
        match self.form {
            Form::Null => Item::Null,
            Form::Node => Item::Node(MetadataId::new(low as usize)),
            Form::Integer => Item::Integer(i64::from(high) << 32 | i64::from(low)),
            Form::Text => Item::Text { start: low, length: high },
            Form::Global => Item::Global(GlobalId::new(low as usize)),
        }
    }

    #[inline]
    pub fn set(&mut self, item: Item) {
        *self = Self::new(self.key, item);
    }
}

#[derive(Clone, Copy)]
pub struct Record {
    pub kind: Kind,
    pub position: TextOffset,
    /// What the text calls it, unless it is written in place.
    pub number: Option<u32>,
    pub content: Content,
}

#[derive(Clone, Copy)]
pub enum Content {
    /// A span of `Metadata::fields`.
    Fields { chunk: u32, first: u32, count: u32 },
    /// Most nodes are a plain `DILocation`, which is looked up once for each instruction.
    Point(SourcePoint, Option<SourceAtom>),
}

pub struct Metadata {
    pub source: Source,
    /// Turns a string as the source has it into its bytes.
    pub decode: fn(&[u8]) -> Cow<'_, [u8]>,
    /// Strings that the source doesn't have as they are. Their places count on from its end.
    pub made_text: Vec<u8>,
    pub records: Vec<Record>,
    /// In the chunks that they were read in.
    pub fields: Vec<Vec<Field>>,
    pub numbering: Numbering,
}

/// The node that each number in the text stands for.
#[derive(Default)]
pub struct Numbering {
    dense: Vec<Option<MetadataId>>,
    /// Numbers far above the count of nodes.
    sparse: FxHashMap<u32, MetadataId>,
}

impl Numbering {
    /// Fails with a record whose number is taken.
    pub fn of<'record>(records: impl Iterator<Item = &'record Record>, count: usize) -> Result<Self, &'record Record> {
        let mut numbering = Self { dense: vec![None; count + 1024], sparse: FxHashMap::default() };
        for (index, record) in records.enumerate() {
            let Some(number) = record.number else { continue };
            let earlier = match numbering.dense.get_mut(number as usize) {
                Some(entry) => entry.replace(MetadataId::new(index)),
                None => numbering.sparse.insert(number, MetadataId::new(index)),
            };
            if earlier.is_some() {
                return Err(record);
            }
        }
        Ok(numbering)
    }

    #[inline]
    pub fn get(&self, number: u32) -> Option<MetadataId> {
        self.dense.get(number as usize).copied().unwrap_or_else(|| self.sparse.get(&number).copied())
    }
}

impl Kind {
    pub fn is_type(self) -> bool {
        use Kind::*;
        matches!(
            self,
            BasicType | DerivedType | CompositeType | SubroutineType | FixedPointType | StringType | SubrangeType
        )
    }

    /// Whether it is a type, or a dimension of one.
    pub fn shapes_values(self) -> bool {
        self.is_type() || matches!(self, Self::Subrange | Self::GenericSubrange)
    }

    pub fn is_local_scope(self) -> bool {
        matches!(self, Self::Subprogram | Self::LexicalBlock | Self::LexicalBlockFile)
    }
}

/// A node and the means to follow its references.
#[derive(Clone, Copy)]
pub struct Node<'module> {
    metadata: &'module Metadata,
    pub id: MetadataId,
}

impl Metadata {
    #[inline]
    pub fn node(&self, id: MetadataId) -> Node<'_> {
        Node { metadata: self, id }
    }

    /// The node that the text calls `!number`.
    #[inline]
    pub fn numbered(&self, number: u32) -> Option<MetadataId> {
        self.numbering.get(number)
    }

    /// Where the call was that a [`SourcePoint::inlined_at`] of a function with those tables names.
    #[inline]
    pub fn inlined_call(&self, id: MetadataId, tables: &Tables) -> Option<SourcePoint> {
        match Tables::inlined_call_index(id) {
            Some(index) => Some(tables.inlined_calls[index]),
            None => self.node(id).point(),
        }
    }

    /// One more than the highest id.
    pub fn limit(&self) -> usize {
        self.records.len()
    }

    /// The string of a text item, unescaped.
    pub fn text(&self, item: Item) -> Option<Cow<'_, [u8]>> {
        let Item::Text { start, length } = item else { return None };
        let (start, length, source) = (start as usize, length as usize, self.source.text());
        Some(match start.checked_sub(source.len()) {
            Some(start) => Cow::Borrowed(&self.made_text[start..][..length]),
            None => (self.decode)(&source[start..][..length]),
        })
    }
}

impl<'module> Node<'module> {
    #[inline]
    pub fn kind(self) -> Kind {
        self.record().kind
    }

    pub fn position(self) -> TextOffset {
        self.record().position
    }

    /// What the text calls it, unless it is written in place.
    pub fn number(self) -> Option<u32> {
        self.record().number
    }

    #[inline]
    pub fn get(self, key: Key) -> Item {
        match &self.record().content {
            Content::Fields { .. } => {
                self.fields().iter().find(|field| field.key == key).map_or(Item::Null, |field| field.item())
            }
            Content::Point(point, _) => field_of(point, key),
        }
    }

    #[inline]
    pub fn node(self, key: Key) -> Option<Self> {
        self.follow(self.get(key))
    }

    #[inline]
    pub fn integer(self, key: Key) -> Option<i64> {
        if let Item::Integer(value) = self.get(key) { Some(value) } else { None }
    }

    pub fn text(self, key: Key) -> Option<Cow<'module, [u8]>> {
        self.metadata.text(self.get(key))
    }

    /// The elements of a tuple, or the words of an expression.
    pub fn items(self) -> impl Iterator<Item = Item> + 'module {
        self.fields().iter().map(|field| field.item())
    }

    /// The nodes in the tuple that a field names.
    pub fn list(self, key: Key) -> impl Iterator<Item = Self> + 'module {
        self.node(key).into_iter().flat_map(Self::items).filter_map(move |item| self.follow(item))
    }

    pub fn follow(self, item: Item) -> Option<Self> {
        if let Item::Node(id) = item { Some(self.metadata.node(id)) } else { None }
    }

    /// The content of a `DILocation`.
    #[inline]
    pub fn point(self) -> Option<SourcePoint> {
        if let Content::Point(point, _) = self.record().content { Some(point) } else { self.point_from_fields() }
    }

    /// The content and the atom of a `DILocation` that has nothing else, as nearly all do.
    #[inline]
    pub fn plain_location(self) -> Option<(SourcePoint, Option<SourceAtom>)> {
        if let Content::Point(point, atom) = self.record().content { Some((point, atom)) } else { None }
    }

    /// The atom that a `DILocation` is part of.
    #[inline]
    pub fn atom(self) -> Option<SourceAtom> {
        match self.record().content {
            Content::Point(_, atom) => atom,
            Content::Fields { .. } => SourceAtom::new(self.integer(Key::AtomGroup)?, self.integer(Key::AtomRank)?),
        }
    }

    #[cold]
    fn point_from_fields(self) -> Option<SourcePoint> {
        let (mut line, mut column, mut scope, mut inlined_at) = (0, 0, None, None);
        for field in self.fields() {
            match (field.key, field.item()) {
                (Key::Line, Item::Integer(value)) => line = value as u32,
                (Key::Column, Item::Integer(value)) => column = value as u32,
                (Key::Scope, Item::Node(id)) => scope = Some(id),
                (Key::InlinedAt, Item::Node(id)) => inlined_at = Some(id),
                _ => {}
            }
        }
        Some(SourcePoint { line, column, scope: scope?, inlined_at })
    }

    /// This scope, or the first around it that isn't a mere change of file.
    pub fn proper_scope(self) -> Self {
        let scopes = std::iter::successors(Some(self), |scope| scope.node(Key::Scope));
        scopes.into_iter().find(|scope| scope.kind() != Kind::LexicalBlockFile).unwrap_or(self)
    }

    /// The size in bits of this type, seen through typedefs and qualifiers.
    pub fn size_in_bits(self) -> Option<u64> {
        let base = |ty: &Self| match ty.kind() {
            Kind::DerivedType | Kind::SubrangeType => ty.node(Key::BaseType),
            _ => None,
        };
        let mut sizes = std::iter::successors(Some(self), base).filter_map(|ty| ty.integer(Key::Size));
        sizes.find(|&size| size > 0).map(|size| size as u64)
    }

    #[inline]
    fn record(self) -> &'module Record {
        &self.metadata.records[self.id.index()]
    }

    /// None for a plain `DILocation`.
    #[inline]
    pub fn fields(self) -> &'module [Field] {
        let Content::Fields { chunk, first, count } = self.record().content else { return &[] };
        &self.metadata.fields[chunk as usize][first as usize..][..count as usize]
    }
}

fn field_of(point: &SourcePoint, key: Key) -> Item {
    match key {
        Key::Line => Item::Integer(point.line.into()),
        Key::Column => Item::Integer(point.column.into()),
        Key::Scope => Item::Node(point.scope),
        Key::InlinedAt => point.inlined_at.map_or(Item::Null, Item::Node),
        _ => Item::Null,
    }
}

/// The operations of a `DIExpression` that DWARF doesn't have.
pub mod llvm_op {
    /// Offset and size in bits. Always last.
    pub const FRAGMENT: u64 = 0x1000;
    /// Size in bits and a `DW_ATE` encoding.
    pub const CONVERT: u64 = 0x1001;
    pub const TAG_OFFSET: u64 = 0x1002;
    pub const ENTRY_VALUE: u64 = 0x1003;
    pub const IMPLICIT_POINTER: u64 = 0x1004;
    pub const ARG: u64 = 0x1005;
    pub const EXTRACT_BITS_SEXT: u64 = 0x1006;
    pub const EXTRACT_BITS_ZEXT: u64 = 0x1007;
}

/// Splits the words of a `DIExpression` into operations, each with its arguments. The last may lack some.
pub fn operations(mut words: &[u64]) -> impl Iterator<Item = (u64, &[u64])> {
    use llvm_op::*;
    std::iter::from_fn(move || {
        let (&operation, rest) = words.split_first()?;
        let count = match (operation, gimli::DwOp(u8::try_from(operation).unwrap_or(0))) {
            (FRAGMENT | CONVERT | EXTRACT_BITS_SEXT | EXTRACT_BITS_ZEXT, _) | (_, gimli::DW_OP_bregx) => 2,
            (TAG_OFFSET | ENTRY_VALUE | ARG, _) => 1,
            (_, gimli::DW_OP_constu | gimli::DW_OP_consts | gimli::DW_OP_plus_uconst | gimli::DW_OP_pick) => 1,
            (_, gimli::DW_OP_deref_size | gimli::DW_OP_xderef_size | gimli::DW_OP_regx) => 1,
            (_, code) => usize::from((gimli::DW_OP_breg0..=gimli::DW_OP_breg31).contains(&code)),
        };
        let (arguments, rest) = rest.split_at(count.min(rest.len()));
        words = rest;
        Some((operation, arguments))
    })
}
