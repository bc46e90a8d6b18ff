//! What a function contributes to DWARF.

use std::ops::Range;

use clew_engine::{MetadataId, SourcePoint};
use smallvec::SmallVec;

use super::{Term, TermSpan};

/// A function's lines, scopes, variables and labels. All are empty without a subprogram.
#[derive(Default)]
pub struct DebugRecords {
    /// In order of address.
    pub rows: Vec<LineRow>,
    /// The scopes that have code, each after its parent. The first is the function's own.
    pub scopes: Vec<Scope>,
    /// The variables that debug refs name. Those that only `retainedNodes` lists aren't here.
    pub variables: Vec<Variable>,
    pub labels: Vec<Label>,
    /// What every [`TermSpan`] of the function indexes, those of its call sites included.
    pub terms: Vec<Term>,
}

impl DebugRecords {
    pub fn terms(&self, span: TermSpan) -> &[Term] {
        &self.terms[span.start as usize..span.end as usize]
    }

    pub fn add_terms(&mut self, terms: &[Term]) -> TermSpan {
        let start = self.terms.len() as u32;
        self.terms.extend_from_slice(terms);
        TermSpan { start, end: self.terms.len() as u32 }
    }
}

/// A row of the line table, which holds from its offset to the next row's.
pub struct LineRow {
    pub offset: u32,
    pub file: Option<MetadataId>,
    pub line: u32,
    pub column: u32,
    pub is_statement: bool,
    pub ends_prologue: bool,
    pub begins_epilogue: bool,
}

/// A subprogram or lexical block, in one inlined instance.
pub struct Scope {
    /// Never a `DILexicalBlockFile`.
    pub scope: MetadataId,
    pub inlined_at: Option<MetadataId>,
    /// Where that call was.
    pub call: Option<SourcePoint>,
    pub parent: Option<usize>,
    /// Its code and that of the scopes in it, in order and apart. Empty if it is nested too deeply.
    pub ranges: SmallVec<[Range<u32>; 1]>,
}

/// A source variable, in one inlined instance.
pub struct Variable {
    pub variable: MetadataId,
    /// An index into `DebugRecords::scopes`.
    pub scope: usize,
    pub locations: Locations,
    /// Whether it has lost a location in the frame to the prologue, an epilogue or a tail call.
    pub is_trimmed: bool,
}

/// Where a variable is, by code offset.
pub enum Locations {
    /// One location at every address of the scope.
    Throughout(TermSpan),
    /// In order, apart, and none empty. No entry at all means optimised out.
    List(Vec<(Range<u32>, TermSpan)>),
}

/// A source label, in one inlined instance.
pub struct Label {
    pub label: MetadataId,
    pub scope: usize,
    pub offset: u32,
}
