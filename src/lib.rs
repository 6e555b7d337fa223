//! The engine behind pi-token-optimizer. ARCHITECTURE.md explains the layers.

pub mod engine;
pub mod events;
pub mod log;
pub mod pi;
pub mod policies;
pub mod projections;
pub mod replay;
