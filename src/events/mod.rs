//! What happened: observed messages, logged events, and the values that travel on them.

mod event;
mod ids;
mod message;
mod model;
mod note;
mod settings;
mod text;
mod wording;

pub use event::*;
pub use ids::*;
pub use message::*;
pub use model::*;
pub use note::*;
pub use settings::*;
pub use text::*;
pub use wording::*;
