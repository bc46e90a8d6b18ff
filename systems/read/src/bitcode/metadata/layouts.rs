//! Where the record of each kind of debug node has its fields.

use clew_module::metadata::{Key, Kind};

/// How an operand stands for a field, and when LLVM's text leaves the field out.
#[derive(Clone, Copy)]
pub(super) enum Form {
    /// One more than a slot. Left out if 0.
    Reference,
    /// Likewise, but 0 is the empty string.
    Text,
    /// Left out if 0.
    Number,
    /// Never left out.
    Stated,
    /// One more than a number. Left out if 0.
    Optional,
    /// A reference if the first operand has this bit, and else a number.
    Size(u64),
    /// Left out if it is this one.
    Tag(gimli::DwTag),
    Encoding,
    Convention,
    Language,
    /// If it isn't 0, Clew can't describe the type.
    Unknown,
}

/// The index of an operand, with its field.
pub(super) type Layout = &'static [(usize, Key, Form)];

pub(super) mod code {
    pub const VALUE: u64 = 2;
    pub const TUPLE: u64 = 3;
    pub const NAME: u64 = 4;
    pub const DISTINCT_TUPLE: u64 = 5;
    pub const LOCATION: u64 = 7;
    pub const NAMED_LIST: u64 = 10;
    pub const ENUMERATOR: u64 = 14;
    pub const EXPRESSION: u64 = 29;
    pub const STRINGS: u64 = 35;
    pub const GLOBAL_ATTACHMENTS: u64 = 36;
    pub const INDEX_OFFSET: u64 = 38;
    pub const INDEX: u64 = 39;
    pub const ARGUMENTS: u64 = 46;
}

/// `None` if no debug node has that code.
#[rustfmt::skip]
pub(super) fn of(code: u64) -> Option<(Kind, Layout)> {
    use Form::{Number, Reference, Stated};
    use Key::*;
    const ANY_TAG: Form = Form::Tag(gimli::DW_TAG_null);
    const BOUNDS: Layout = &[(1, Count, Reference), (2, LowerBound, Reference), (3, UpperBound, Reference), (4, Stride, Reference)];
    Some(match code {
        // A `GenericDINode`, an Objective-C property, and macros.
        12 | 30 | 33 | 34 => (Kind::Other, &[]),
        13 => (Kind::Subrange, BOUNDS),
        code::ENUMERATOR => (Kind::Enumerator, &[(2, Name, Form::Text)]),
        15 => (Kind::BasicType, &[
            (1, Tag, Form::Tag(gimli::DW_TAG_base_type)), (2, Name, Reference), (3, Size, Form::Size(2)), (4, Align, Number),
            (5, Encoding, Form::Encoding), (6, Flags, Number), (8, DataSize, Number),
        ]),
        16 => (Kind::File, &[
            (1, FileName, Form::Text), (2, Directory, Form::Text), (3, ChecksumKind, Number), (4, Checksum, Reference),
            (5, Source, Reference),
        ]),
        17 => (Kind::DerivedType, &[
            (1, Tag, ANY_TAG), (2, Name, Reference), (5, Scope, Reference), (3, File, Reference), (4, Line, Number),
            (6, BaseType, Reference), (7, Size, Form::Size(2)), (8, Align, Number), (9, Offset, Form::Size(2)), (10, Flags, Number),
            (11, ExtraData, Reference), (12, AddressSpace, Form::Optional), (14, Unknown, Form::Unknown),
        ]),
        18 => (Kind::CompositeType, &[
            (1, Tag, ANY_TAG), (2, Name, Reference), (5, Scope, Reference), (3, File, Reference), (4, Line, Number),
            (6, BaseType, Reference), (7, Size, Form::Size(4)), (8, Align, Number), (9, Offset, Form::Size(4)), (10, Flags, Number),
            (11, Elements, Reference), (13, VtableHolder, Reference), (14, TemplateParameters, Reference),
            (15, Identifier, Reference), (16, Discriminator, Reference), (17, DataLocation, Reference),
            (18, Associated, Reference), (19, Allocated, Reference), (20, Rank, Reference), (25, BitStride, Reference),
        ]),
        19 => (Kind::SubroutineType, &[(1, Flags, Number), (3, Convention, Form::Convention), (2, Types, Reference)]),
        20 => (Kind::CompileUnit, &[
            (1, Language, Form::Language), (2, File, Reference), (3, Producer, Reference), (4, IsOptimized, Stated),
            (5, Flags, Reference), (8, EmissionKind, Stated), (9, Enums, Reference), (10, RetainedTypes, Reference),
            (12, Globals, Reference), (13, Imports, Reference),
        ]),
        21 => (Kind::Subprogram, &[
            (2, Name, Reference), (3, LinkageName, Reference), (1, Scope, Reference), (4, File, Reference), (5, Line, Number),
            (6, Type, Reference), (7, ScopeLine, Number), (8, ContainingType, Reference), (10, VirtualIndex, Number),
            (11, Flags, Number), (9, SubprogramFlags, Stated), (12, Unit, Reference), (13, TemplateParameters, Reference),
            (14, Declaration, Reference), (15, RetainedNodes, Reference), (20, UsesKeyInstructions, Number),
        ]),
        22 => (Kind::LexicalBlock, &[(1, Scope, Reference), (2, File, Reference), (3, Line, Number), (4, Column, Number)]),
        23 => (Kind::LexicalBlockFile, &[(1, Scope, Reference), (2, File, Reference), (3, Discriminator, Stated)]),
        24 => (Kind::Namespace, &[(2, Name, Reference), (1, Scope, Reference)]),
        25 => (Kind::TemplateTypeParameter, &[(1, Name, Reference), (2, Type, Reference), (3, Defaulted, Number)]),
        26 => (Kind::TemplateValueParameter, &[
            (1, Tag, Form::Tag(gimli::DW_TAG_template_value_parameter)), (2, Name, Reference), (3, Type, Reference),
            (4, Defaulted, Number), (5, Value, Reference),
        ]),
        27 => (Kind::GlobalVariable, &[
            (2, Name, Reference), (3, LinkageName, Reference), (1, Scope, Reference), (4, File, Reference), (5, Line, Number),
            (6, Type, Reference), (7, IsLocal, Stated), (8, IsDefinition, Stated), (9, Declaration, Reference),
            (10, TemplateParameters, Reference), (11, Align, Number),
        ]),
        28 => (Kind::LocalVariable, &[
            (2, Name, Reference), (6, Argument, Number), (1, Scope, Reference), (3, File, Reference), (4, Line, Number),
            (5, Type, Reference), (7, Flags, Number), (8, Align, Number),
        ]),
        31 => (Kind::ImportedEntity, &[
            (1, Tag, ANY_TAG), (5, Name, Reference), (2, Scope, Reference), (3, Entity, Reference), (6, File, Reference),
            (4, Line, Number), (7, Elements, Reference),
        ]),
        32 => (Kind::Module, &[(2, Scope, Reference), (3, Name, Reference), (1, File, Reference), (7, Line, Number), (8, IsDeclaration, Number)]),
        37 => (Kind::GlobalVariableExpression, &[(1, Variable, Reference), (2, Expression, Reference)]),
        40 => (Kind::Label, &[(1, Scope, Reference), (2, Name, Reference), (3, File, Reference), (4, Line, Number), (5, Column, Number)]),
        41 => (Kind::StringType, &[
            (1, Tag, Form::Tag(gimli::DW_TAG_string_type)), (2, Name, Reference), (3, StringLength, Reference),
            (4, StringLengthExpression, Reference), (5, StringLocation, Reference), (6, Size, Form::Size(2)), (7, Align, Number),
            (8, Encoding, Form::Encoding),
        ]),
        44 => (Kind::CommonBlock, &[(1, Scope, Reference), (2, Declaration, Reference), (3, Name, Reference), (4, File, Reference), (5, Line, Number)]),
        45 => (Kind::GenericSubrange, BOUNDS),
        47 => (Kind::AssignId, &[]),
        48 => (Kind::SubrangeType, &[
            (1, Name, Reference), (4, Scope, Reference), (2, File, Reference), (3, Line, Number), (5, Size, Form::Size(2)),
            (6, Align, Number), (7, Flags, Number), (8, BaseType, Reference), (9, LowerBound, Reference),
            (10, UpperBound, Reference), (11, Stride, Reference), (12, Bias, Reference),
        ]),
        49 => (Kind::FixedPointType, &[
            (1, Tag, Form::Tag(gimli::DW_TAG_base_type)), (2, Name, Reference), (3, Size, Form::Size(2)), (4, Align, Number),
            (5, Encoding, Form::Encoding), (6, Flags, Number), (7, ScaleKind, Stated),
        ]),
        _ => return None,
    })
}
