//! The systems of the stages from lower to encode, a folder each. None knows an architecture's name.

#![allow(missing_docs, reason = "it serves Clew's own crates, and what users see of it says otherwise")]

pub mod allocate;
pub mod analysis;
pub mod combine;
pub mod encode;
pub mod finish;
pub mod fold;
pub mod lower;
pub mod select;

pub use clew_optimise::erase;
