//! Why a system couldn't do its work.

use bevy_ecs::entity::Entity;

use crate::{Function, TextOffset};

/// A failure, not yet tied to a file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    /// What is wrong, in words for the user.
    pub message: String,
    /// Where in the input.
    pub text: Option<TextOffset>,
    /// Whether a system is at fault rather than the input.
    pub is_internal: bool,
}

impl Fault {
    /// Input that is wrong, or that Clew can't compile.
    #[cold]
    pub fn input(text: TextOffset, message: impl Into<String>) -> Self {
        Self { message: message.into(), text: Some(text), is_internal: false }
    }

    /// Something that Clew can't do, at no one place in the input. A system's is placed at its function.
    #[cold]
    pub fn refusal(message: impl Into<String>) -> Self {
        Self { message: message.into(), text: None, is_internal: false }
    }

    /// A broken invariant.
    #[cold]
    pub fn internal(message: impl Into<String>) -> Self {
        Self { message: message.into(), text: None, is_internal: true }
    }

    /// An instruction that Clew can't compile; `construct` names what about it.
    #[cold]
    pub fn unsupported(function: &Function, entity: Entity, construct: impl std::fmt::Display) -> Self {
        Self::input(function.location(entity).text, format!("{construct} is not supported"))
    }
}
