//! What several commands share: finding sessions by path or id, and reading them with a progress bar.

use super::warn;
use crate::events::{Event, Record};
use crate::host::config::Config;
use crate::host::history::{self, FileError, Found, Gathered};
use crate::host::paths::Paths;
use crate::log::{LogId, Store};
use crate::pi::{Header, parse_line};
use crate::projections::latest_summaries;
use anyhow::{Result, bail};
use indicatif::{ProgressBar, ProgressStyle};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub fn config(paths: &Paths) -> Config {
    let config = Config::load(paths, None);
    config.problems.iter().for_each(|problem| warn(problem));
    config
}

/// The named files and folders, or else all of the user's sessions.
pub fn files(paths: &Paths, named: &[PathBuf]) -> Result<Vec<Found>> {
    let own: Vec<PathBuf> = Some(paths.sessions()).filter(|folder| folder.exists()).into_iter().collect();
    Ok(history::find(if named.is_empty() { &own } else { named })?)
}

pub fn none_found(paths: &Paths, named: &[PathBuf]) -> String {
    format!("No Pi sessions in {}.", named.first().unwrap_or(&paths.sessions()).display())
}

/// The bar shows only on a terminal.
pub fn read<T>(
    files: &[Found],
    gather: impl FnOnce(&(dyn Fn(u64) + Sync)) -> Result<Gathered<T>, FileError>,
) -> Result<Vec<T>> {
    let style = ProgressStyle::with_template("Reading sessions {wide_bar} {bytes}/{total_bytes}")?;
    let bar = ProgressBar::new(files.iter().map(|file| file.bytes).sum()).with_style(style);
    let gathered = gather(&|bytes| bar.inc(bytes));
    bar.finish_and_clear();
    let Gathered { sessions, warnings } = gathered?;
    warnings.iter().for_each(|warning| warn(warning));
    Ok(sessions)
}

/// The shared totals. A report is still worth having without them.
pub fn totals(store: &Store) -> Vec<Record> {
    store.totals().read().inspect_err(|error| warn(&error.to_string())).unwrap_or_default()
}

pub fn logs_of(store: &Store, id: &str) -> Vec<LogId> {
    let session = LogId::of("", id).session;
    let logs = store
        .files(None)
        .filter(|(log, file)| log.session == session && file.path().extension().is_some_and(|end| end == "redb"));
    logs.map(|(log, _)| log).collect()
}

fn only<T: Ord>(typed: &str, matches: BTreeSet<T>) -> Result<Option<T>> {
    if matches.len() > 1 {
        bail!("{} sessions have an id that starts with \"{typed}\"; give more of it", matches.len());
    }
    Ok(matches.into_iter().next())
}

/// The whole id of the logged session that has this id, or one that starts so.
pub fn logged_id(store: &Store, typed: &str) -> Result<Option<String>> {
    if !logs_of(store, typed).is_empty() {
        return Ok(Some(typed.into()));
    }
    let totals = totals(store);
    let summarised: BTreeSet<_> = latest_summaries(&totals).map(|(_, summary)| summary.log).collect();
    let others = store.sessions(None).into_iter().filter(|log| !summarised.contains(&(log.project, log.session)));
    let started =
        others.flat_map(|log| store.session(log).read().unwrap_or_default()).filter_map(|record| match record.event {
            Event::SessionStarted(session) => Some(session.id),
            _ => None,
        });
    let ids = latest_summaries(&totals).map(|(_, summary)| summary.session.clone()).chain(started);
    let matches: BTreeSet<String> =
        ids.map(|id| id.as_str().to_owned()).filter(|id| !typed.is_empty() && id.starts_with(typed)).collect();
    if matches.contains(typed) { Ok(Some(typed.into())) } else { only(typed, matches) }
}

/// The user's session file with this id, or one that starts so.
pub fn file_of(paths: &Paths, typed: &str) -> Result<Option<PathBuf>> {
    let all: Vec<PathBuf> = files(paths, &[])?.into_iter().map(|file| file.path).collect();
    let has_id = |path: &&PathBuf| {
        parse_line::<Header>(&history::opening(path)).is_ok_and(|header| header.id.starts_with(typed))
    };
    // Pi puts the id in the file's name, so the other files need opening only if none does.
    let by_name: BTreeSet<&PathBuf> =
        all.iter().filter(|path| path.to_string_lossy().contains(typed)).filter(has_id).collect();
    Ok(only(typed, if by_name.is_empty() { all.iter().filter(has_id).collect() } else { by_name })?.cloned())
}

/// A folder as Pi names it. It need not exist any more.
pub fn project_name(folder: &Path) -> Result<String> {
    let real = folder.canonicalize().or_else(|_| std::path::absolute(folder))?;
    Ok(real.components().collect::<PathBuf>().to_string_lossy().trim_start_matches(r"\\?\").to_owned())
}
