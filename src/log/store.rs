//! Where each log lives under the root, and who may create and remove the root.

use super::lock::{self, Access};
use super::{Fault, Log, LogError};
use crate::events::Fingerprint;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io};

/// Session logs share this many lock files, so that no lock file ever has to be deleted.
const LOCK_STRIPES: u64 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LogId {
    pub project: Fingerprint,
    pub session: Fingerprint,
}

impl LogId {
    pub fn of(project: &str, session: &str) -> Self {
        Self { project: Fingerprint::of([project]), session: Fingerprint::of([session]) }
    }
}

#[derive(Clone, Debug)]
pub struct Store {
    root: PathBuf,
    /// How long a lock is waited for.
    patience: Duration,
}

/// Opens for reading and writing; a new file is the owner's alone.
pub fn private_file() -> fs::OpenOptions {
    let mut options = fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true);
    options
}

/// Creates one folder, never its parents.
pub(super) fn private_folder(path: &Path) -> Result<(), Fault> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    match builder.recursive(false).create(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error.into()),
        _ if path.is_symlink() => Err(Fault::Symlink),
        _ => Ok(()),
    }
}

impl Store {
    pub fn new(root: PathBuf) -> Self {
        Self { root, patience: Duration::from_secs(5) }
    }

    pub fn with_patience(&self, patience: Duration) -> Self {
        Self { patience, ..self.clone() }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Only a user's own act calls this. Background writes fail once the root is gone.
    pub fn create(&self) -> Result<(), LogError> {
        let create = || {
            self.root.parent().map(fs::create_dir_all).transpose()?;
            private_folder(&self.root)?;
            // The root may be an older tool's.
            #[cfg(unix)]
            fs::set_permissions(&self.root, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
            private_folder(&self.root.join("locks"))
        };
        create().map_err(|fault| self.error(fault))
    }

    pub fn consent(&self) -> Log {
        self.log(PathBuf::from("consent.redb"), "consent")
    }

    pub fn totals(&self) -> Log {
        self.log(PathBuf::from("totals.redb"), "totals")
    }

    pub fn session(&self, id: LogId) -> Log {
        let path = Path::new("logs").join(id.project.to_string()).join(format!("{}.redb", id.session));
        self.log(path, &(id.session.0 % LOCK_STRIPES).to_string())
    }

    fn log(&self, path: PathBuf, lock: &str) -> Log {
        Log::new(self.root.clone(), self.root.join(path), self.root.join("locks").join(lock), self.patience)
    }

    /// The files in the folders of session logs: each log, with its leftovers and its damaged copies.
    pub fn files(&self, project: Option<Fingerprint>) -> impl Iterator<Item = (LogId, walkdir::DirEntry)> + use<> {
        let folder = self.root.join("logs").join(project.map_or(String::new(), |project| project.to_string()));
        let depth = if project.is_some() { 1 } else { 2 };
        let entries = walkdir::WalkDir::new(folder)
            .follow_root_links(false)
            .min_depth(depth)
            .max_depth(depth)
            .into_iter()
            .flatten();
        entries.filter(|entry| entry.file_type().is_file()).filter_map(|entry| {
            let hash =
                |path: &Path| u64::from_str_radix(path.file_name()?.to_str()?.get(..16)?, 16).ok().map(Fingerprint);
            Some((LogId { project: hash(entry.path().parent()?)?, session: hash(entry.path())? }, entry))
        })
    }

    /// The session logs, the most recently written first.
    pub fn sessions(&self, project: Option<Fingerprint>) -> Vec<LogId> {
        let logs = self.files(project).filter(|(_, entry)| entry.path().extension().is_some_and(|end| end == "redb"));
        let mut logs: Vec<(Option<SystemTime>, LogId)> =
            logs.map(|(id, entry)| (entry.metadata().ok().and_then(|file| file.modified().ok()), id)).collect();
        logs.sort_unstable_by(|a, b| b.cmp(a));
        logs.into_iter().map(|(_, id)| id).collect()
    }

    /// Waits for every transaction to end, then removes the root. Links in it are removed, not followed.
    pub fn destroy(&self) -> Result<(), LogError> {
        if self.root.is_symlink() {
            return Err(self.error(Fault::Symlink));
        }
        let _drained = match lock::acquire(&self.root.join("locks/root"), Access::Exclusive, self.patience) {
            Err(Fault::Locked) => return Err(self.error(Fault::Locked)),
            held => held.ok(),
        };
        // A process that is about to wait for a lock may create its file in between.
        let mut attempts = std::iter::repeat_with(|| fs::remove_dir_all(&self.root)).take(20);
        match attempts
            .find(|attempt| !matches!(attempt, Err(error) if error.kind() == io::ErrorKind::DirectoryNotEmpty))
        {
            Some(Err(error)) if error.kind() != io::ErrorKind::NotFound => Err(self.error(error.into())),
            None => Err(self.error(Fault::Locked)),
            _ => Ok(()),
        }
    }

    fn error(&self, fault: Fault) -> LogError {
        LogError { path: self.root.clone(), fault }
    }
}
