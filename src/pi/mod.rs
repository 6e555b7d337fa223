//! Pi's own formats: messages, models and session files.

mod charges;
mod context;
mod message;
mod model;
mod session;

pub use charges::*;
pub use context::*;
pub use message::*;
pub use model::*;
pub use session::*;
