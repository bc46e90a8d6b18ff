//! The finish stage.
