//! From IR operations to generic instructions.

#![allow(missing_docs, reason = "it serves Clew's own crates, and what users see of it says otherwise")]

pub mod accept;
