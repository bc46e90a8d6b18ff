//! Machine IR as text, both ways. docs/mir.md describes the format.

#![allow(missing_docs, reason = "it serves Clew's own crates, and what users see of it says otherwise")]

pub mod read;
pub mod write;
