//! The table in which a target declares each of its opcodes once.
//!
//! A line of the table is a *family*: one operation in each of its forms, such as an addition of two registers, of
//! an immediate and from memory. Passes get from one member to another with [`Table::sibling`].

use clew_engine::{Computes, Effects, Opcode, OpcodeInfo, OperandKind};

use crate::features::Features;

/// Declares opcodes by lines of `operation => NAME: Form, ...;`, where `operation.declare(form)` is a
/// [`Declaration`]. Defines a constant for each name, `TABLE`, and `OPCODES` for the engine; or after `@NAME:`, the constants and a
/// table of that name.
#[macro_export]
macro_rules! opcode_table {
    (
        $forms:ident, $details:ty;
        $($operation:expr => $first:ident: $first_form:ident $(, $name:ident: $form:ident)*;)*
    ) => {
        $crate::opcode_table!(@TABLE: $forms, $details; $($operation => $first: $first_form $(, $name: $form)*;)*);

        pub(super) static OPCODES: &[clew_engine::OpcodeInfo] = &[$(TABLE.info($first), $(TABLE.info($name),)*)*];
    };
    (
        @$table:ident: $forms:ident, $details:ty;
        $($operation:expr => $first:ident: $first_form:ident $(, $name:ident: $form:ident)*;)*
    ) => {
        clew_engine::number_opcodes!(
            clew_engine::Opcode::FIRST_OF_TARGET; pub(super) const: $($first $(, $name)*),*
        );

        pub(super) static $table: $crate::Table<$forms, $details> = $crate::Table { rows: &[$(
            $operation.declare($forms::$first_form).row($first, stringify!($first), $first, $forms::$first_form),
            $($operation.declare($forms::$form).row($name, stringify!($name), $first, $forms::$form),)*
        )*] };
    };
}

/// A target's opcodes, in the order of their numbers.
pub struct Table<Form: 'static, Details: 'static> {
    pub rows: &'static [Row<Form, Details>],
}

/// One opcode of a table.
#[derive(Clone, Copy)]
pub struct Row<Form, Details> {
    pub opcode: Opcode,
    pub name: &'static str,
    /// The first opcode of its line.
    pub family: Opcode,
    pub form: Form,
    pub declaration: Declaration<Details>,
}

/// What a target says of one opcode.
#[derive(Clone, Copy)]
pub struct Declaration<Details> {
    pub effects: Effects,
    pub results: OperandKinds,
    pub inputs: OperandKinds,
    pub computes: Option<Computes>,
    /// What it needs beyond the features that Clew requires of every function on the target.
    pub features: Features,
    /// What only the target reads, such as the encoding.
    pub details: Details,
}

/// A short list that can be built at compile time.
#[derive(Clone, Copy)]
pub struct OperandKinds {
    kinds: [OperandKind; 8],
    count: usize,
}

impl<Form: Copy + PartialEq, Details> Table<Form, Details> {
    /// The row of one of the target's opcodes; `None` for a generic one.
    #[inline]
    pub fn row(&self, opcode: Opcode) -> Option<&'static Row<Form, Details>> {
        self.rows.get(usize::from(opcode.0.checked_sub(Opcode::FIRST_OF_TARGET)?))
    }

    /// The same operation in another form.
    #[inline]
    pub fn sibling(&self, opcode: Opcode, form: Form) -> Option<Opcode> {
        let family = self.row(opcode)?.family;
        let from_first = self.rows[usize::from(family.0 - Opcode::FIRST_OF_TARGET)..].iter();
        from_first.take_while(|row| row.family == family).find(|row| row.form == form).map(|row| row.opcode)
    }

    pub const fn info(&self, opcode: Opcode) -> OpcodeInfo {
        let Row { name, declaration, .. } = &self.rows[(opcode.0 - Opcode::FIRST_OF_TARGET) as usize];
        let Declaration { effects, results, inputs, computes, features, .. } = declaration;
        OpcodeInfo {
            name,
            effects: *effects,
            results: results.as_slice(),
            inputs: inputs.as_slice(),
            computes: *computes,
            features: features.bits(),
        }
    }
}

impl<Details> Declaration<Details> {
    pub const fn row<Form>(self, opcode: Opcode, name: &'static str, family: Opcode, form: Form) -> Row<Form, Details> {
        Row { opcode, name, family, form, declaration: self }
    }
}

impl OperandKinds {
    pub const EMPTY: Self = Self { kinds: [OperandKind::Other; 8], count: 0 };

    /// This list, then `more`.
    pub const fn and(mut self, mut more: &[OperandKind]) -> Self {
        while let [kind, rest @ ..] = more {
            self.kinds[self.count] = *kind;
            self.count += 1;
            more = rest;
        }
        self
    }

    pub const fn as_slice(&self) -> &[OperandKind] {
        self.kinds.split_at(self.count).0
    }
}
