//! Notices that files have changed, at the price of one `stat` each.

use std::{path::PathBuf, time::SystemTime};

#[derive(Debug)]
pub struct Watched {
    files: Vec<PathBuf>,
    seen: Option<Vec<Option<(SystemTime, u64)>>>,
}

impl Watched {
    pub fn new(files: Vec<PathBuf>) -> Self {
        Self { files, seen: None }
    }

    /// True the first time, and whenever a file differs from the time before.
    pub fn changed(&mut self) -> bool {
        let stamp = |file: &PathBuf| file.metadata().ok().and_then(|file| Some((file.modified().ok()?, file.len())));
        let stamps = self.files.iter().map(stamp).collect();
        self.seen.replace(stamps) != self.seen
    }

    pub fn forget(&mut self) {
        self.seen = None;
    }
}
