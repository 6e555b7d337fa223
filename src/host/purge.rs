//! Forgets everything, one project or one session.

use super::consent;
use crate::events::{ConsentChange, Event, Fingerprint, Millis, count};
use crate::log::{LogError, LogId, Store};
use std::collections::BTreeSet;

#[derive(Clone, Debug)]
pub enum Scope {
    Everything,
    Project(String),
    Session(String),
}

impl Scope {
    fn hash(&self) -> Option<Fingerprint> {
        match self {
            Self::Everything => None,
            Self::Project(project) => Some(LogId::of(project, "").project),
            Self::Session(session) => Some(LogId::of("", session).session),
        }
    }

    fn covers(&self, (project, session): (Fingerprint, Fingerprint)) -> bool {
        self.hash().is_none_or(|hash| hash == if matches!(self, Self::Project(_)) { project } else { session })
    }
}

/// What a purge would remove, in words. `None` where there is nothing.
pub fn preview(store: &Store, scope: &Scope) -> Option<String> {
    let root = store.root().display();
    let files: Vec<walkdir::DirEntry> = match scope {
        Scope::Everything => walkdir::WalkDir::new(store.root())
            .follow_root_links(false)
            .into_iter()
            .flatten()
            .filter(|entry| !entry.file_type().is_dir())
            .collect(),
        _ => store.files(None).filter(|(id, _)| scope.covers((id.project, id.session))).map(|(_, file)| file).collect(),
    };
    let bytes: u64 = files.iter().filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum();
    let amount = format!("{}, {bytes} bytes", count(files.len(), "file"));
    let has_totals =
        || store.totals().read().is_ok_and(|records| records.iter().any(|record| is_summary_of(&record.event, scope)));
    match scope {
        Scope::Everything => {
            store.root().symlink_metadata().ok().map(|_| format!("{root}: {amount}, with consent and settings"))
        }
        _ if files.is_empty() && !has_totals() => None,
        Scope::Project(project) => Some(format!("project {project} in {root}: {amount}, and its totals")),
        Scope::Session(session) => Some(format!("session {session} in {root}: {amount}, and its totals")),
    }
}

fn is_summary_of(event: &Event, scope: &Scope) -> bool {
    matches!(event, Event::Summarised(summary) if scope.covers(summary.log))
}

/// Running windows are told first, through the consent log, so that none writes the data again.
pub fn purge(store: &Store, scope: &Scope, now: Millis) -> Result<(), LogError> {
    let Some(hash) = scope.hash() else {
        // On a full disk this fails, and removing the consent with the root has the same effect.
        let _ = consent::record(store, now, ConsentChange::Reset);
        return store.destroy();
    };
    consent::record(store, now, ConsentChange::Forgot(hash))?;
    let logs: BTreeSet<LogId> =
        store.files(None).map(|(id, _)| id).filter(|id| scope.covers((id.project, id.session))).collect();
    for id in logs {
        ["redb", "new", "damaged"].into_iter().try_for_each(|extension| store.session(id).remove(extension))?;
    }
    store.totals().compact(|mut records| {
        records.retain(|record| !is_summary_of(&record.event, scope));
        Some(records)
    })?;
    store.totals().remove("damaged")
}
