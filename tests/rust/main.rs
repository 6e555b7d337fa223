//! The engine's tests, as one program so that it is linked once. Those that need the real Pi are in tests/pi.

mod cli;
mod docs;
mod faults;
mod format;
mod fuzz;
mod harness;
mod layers;
mod pointing;
mod policies;
mod privacy;
mod promises;
mod redaction;
mod replays;
mod trimming;
