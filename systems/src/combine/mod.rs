//! The combine stage.
