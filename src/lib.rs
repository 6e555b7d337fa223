//! The engine behind pi-token-optimizer. ARCHITECTURE.md explains the layers.

pub mod cli;
pub mod engine;
pub mod events;
pub mod host;
pub mod log;
pub mod pi;
pub mod policies;
pub mod projections;
pub mod replay;
pub mod report;
