//! Runs recorded sessions through the engine, against a modelled provider.

mod analysis;
mod arm;
mod case;
mod needs;
mod provider;
mod verify;
mod what_if;

pub use analysis::*;
pub use arm::Arm;
pub use case::*;
pub use verify::*;
pub use what_if::*;
