//! Decisions. Each is a pure function of the state, the originals and the moment.

pub mod advice;
pub mod archive;
pub mod backstop;
pub mod billing;
pub mod checkpoint;
mod clear;
pub mod digest;
pub mod expand;
mod fold;
pub mod guard;
pub mod history;
pub mod judge;
mod outline;
pub mod payback;
mod pointers;
pub mod protect;
pub mod redact;
pub mod retention;
mod scene;
pub mod send;
pub mod shortest;
mod supersede;
pub mod thresholds;
pub mod trim;
pub mod working_set;

pub use scene::Scene;

use crate::events::{Millis, Settings};
use crate::projections::State;

/// All that a policy may look at.
#[derive(Clone, Copy)]
pub struct Situation<'a> {
    pub state: &'a State,
    pub scene: &'a Scene,
    pub settings: &'a Settings,
    pub now: Millis,
}
