//! The engine behind pi-token-optimizer. ARCHITECTURE.md explains the layers.

pub mod events;
pub mod projections;
