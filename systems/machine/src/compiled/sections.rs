//! What a user's systems add to sections of their own.

#![warn(missing_docs)]

use bevy_ecs::resource::Resource;
use clew_engine::Symbol;

/// The pieces that this function adds to sections of your own. A system takes it as `ResMut<Sections>`.
///
/// The pieces of a section follow one another in the order of their functions, and then in the order that they were
/// added. The linker keeps or drops each together with its function's code.
#[derive(Resource)]
pub struct Sections {
    pointer_bytes: u8,
    pieces: Vec<SectionPiece>,
}

/// Whether the program may write to a section. All its pieces must agree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SectionAccess {
    /// It may not. In position-independent code a section with pointers is still marked writable, for the loader.
    ReadOnly,
    /// It may.
    Writable,
}

/// Bytes that stay together in a section. Each method appends to them.
///
/// A piece that can't be written, such as one that points outside its function, fails the compilation.
#[derive(Debug)]
pub struct SectionPiece {
    pointer_bytes: u8,
    #[doc(hidden)]
    pub section: String,
    #[doc(hidden)]
    pub access: SectionAccess,
    #[doc(hidden)]
    pub alignment: u32,
    #[doc(hidden)]
    pub bytes: Vec<u8>,
    /// The offset of each field that the linker fills in.
    #[doc(hidden)]
    pub pointers: Vec<(u64, Pointee)>,
    /// The offset of each symbol that it defines.
    #[doc(hidden)]
    pub labels: Vec<(u64, Symbol)>,
}

/// What a pointer in a piece points to.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub enum Pointee {
    Symbol { symbol: Symbol, offset: i32 },
    Code { offset: u32 },
}

impl Sections {
    /// Starts a piece of a section. Its alignment in bytes is a power of two, up to 65,536.
    ///
    /// A name that starts with a dot is reserved, as ELF has it. If the name is a C identifier, the linker defines
    /// `__start_NAME` and `__stop_NAME`.
    pub fn add(&mut self, section: impl Into<String>, access: SectionAccess, alignment: u32) -> &mut SectionPiece {
        self.pieces.push_mut(SectionPiece {
            pointer_bytes: self.pointer_bytes,
            section: section.into(),
            access,
            alignment,
            bytes: Vec::new(),
            pointers: Vec::new(),
            labels: Vec::new(),
        })
    }

    #[doc(hidden)]
    pub fn new(pointer_bytes: u8) -> Self {
        Self { pointer_bytes, pieces: Vec::new() }
    }

    #[doc(hidden)]
    pub fn take_pieces(&mut self) -> Vec<SectionPiece> {
        std::mem::take(&mut self.pieces)
    }
}

impl SectionPiece {
    /// Appends bytes. Every target is little-endian.
    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes.extend_from_slice(bytes);
        self
    }

    /// Appends zeros up to a multiple of the size of a pointer, as C pads a struct before one.
    pub fn pad_to_pointer(&mut self) -> &mut Self {
        self.bytes.resize(self.bytes.len().next_multiple_of(self.pointer_bytes.into()), 0);
        self
    }

    /// Pads, and appends the address of a symbol plus an offset.
    pub fn pointer(&mut self, symbol: Symbol, offset: i32) -> &mut Self {
        self.add_pointer(Pointee::Symbol { symbol, offset })
    }

    /// Pads, and appends the address of a byte of this function's code, as [`Placement`](super::Placement) counts them.
    pub fn code_pointer(&mut self, offset: u32) -> &mut Self {
        self.add_pointer(Pointee::Code { offset })
    }

    /// Makes a symbol that a system has declared stand for the address of what is appended next.
    ///
    /// Only this function's code and pieces see the definition, so every function can define the same name.
    pub fn define(&mut self, symbol: Symbol) -> &mut Self {
        self.labels.push((self.bytes.len() as u64, symbol));
        self
    }

    fn add_pointer(&mut self, pointee: Pointee) -> &mut Self {
        self.pad_to_pointer();
        self.pointers.push((self.bytes.len() as u64, pointee));
        self.bytes.resize(self.bytes.len() + usize::from(self.pointer_bytes), 0);
        self
    }
}
