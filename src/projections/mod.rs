//! Folds over what happened. `State` is a fold of logged events and holds no text;
//! `Transcript` and `View` are folds of the original messages, which only Pi stores.

pub mod action;
mod archive;
mod checkpoints;
mod consent;
mod layout;
mod meter;
mod quality;
mod read_cache;
mod recalls;
pub mod shell;
mod transcript;
mod trends;
mod verdicts;
mod view;

pub use archive::*;
pub use checkpoints::*;
pub use consent::*;
pub use layout::*;
pub use meter::*;
pub use quality::*;
pub use read_cache::*;
pub use recalls::*;
pub use transcript::*;
pub use trends::*;
pub use verdicts::*;
pub use view::*;

use crate::events::{Fingerprint, Label, SessionInfo};

/// Everything that a session's log implies.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub session: SessionInfo,
    pub settings: Label,
    /// Pi's history as last seen.
    pub history: Vec<Fingerprint>,
    pub layout: Layout,
    pub meter: Meter,
    pub trends: Trends,
    pub archive: Archive,
    pub recalls: Recalls,
    pub verdicts: Verdicts,
    pub quality: Quality,
    pub checkpoints: Checkpoints,
}
