//! What each target must supply. Shared systems ask these traits, never an architecture's name.

mod canary;
mod convention;
mod description;
mod flags;
mod forms;
mod intrinsics;
mod module;
mod selector;
mod steps;
mod subtarget;
mod table;
mod traits;

pub use canary::*;
pub use convention::*;
pub use description::*;
pub use flags::*;
pub use forms::*;
pub use intrinsics::*;
pub use module::*;
pub use selector::*;
pub use subtarget::Subtarget;
pub use table::*;
pub use traits::*;
