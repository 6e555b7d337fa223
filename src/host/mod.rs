//! The engine's surroundings: the stdio server, files, the environment and the clock.

mod changes;
mod commands;
pub mod config;
pub mod consent;
pub mod doctor;
pub mod history;
mod json_file;
mod live;
pub mod paths;
pub mod protocol;
pub mod purge;
mod retrieval;
pub mod server;
pub mod sweep;
mod threshold_files;
mod watched;
mod writer;

pub use commands::COMPLETIONS;
pub use json_file::replace as replace_file;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn now() -> crate::events::Millis {
    jiff::Timestamp::now().as_millisecond().try_into().unwrap_or(0)
}
