//! Sidecar locks with a deadline. The system releases one when its process ends, however that happens.

use super::{Fault, private_file};
use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub enum Access {
    Shared,
    Exclusive,
}

/// The lock is held until the file is dropped. Its folder is never created here, so a purged root stays gone.
pub fn acquire(path: &Path, access: Access, patience: Duration) -> Result<File, Fault> {
    // Opening to read first keeps a read-only folder readable.
    let file = File::open(path).or_else(|_| private_file().create(true).open(path))?;
    let (start, mut pause) = (Instant::now(), Duration::from_micros(200));
    loop {
        let attempt = match access {
            Access::Shared => file.try_lock_shared(),
            Access::Exclusive => file.try_lock(),
        };
        match attempt {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => return Err(error.into()),
            Err(TryLockError::WouldBlock) if start.elapsed() > patience => return Err(Fault::Locked),
            Err(TryLockError::WouldBlock) => std::thread::sleep(pause),
        }
        pause = (pause * 2).min(Duration::from_millis(4));
    }
}
