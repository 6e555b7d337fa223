//! What log compaction keeps.

use crate::events::{DAY, Event, HOUR, Millis, Record, Settings, Summary};
use std::{cmp::Reverse, collections::BTreeMap};

/// How long the hashes and sizes of messages are kept.
const READ_CACHE: Millis = 48 * HOUR;

/// The kinds of record that are limited in number across all sessions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Archive,
    Checkpoint,
    CheckpointEvent,
}

/// One limited record, by its log and its place there.
#[derive(Clone, Copy, Debug)]
pub struct Holding {
    pub log: usize,
    pub record: usize,
    class: Class,
    at: Millis,
    bytes: u64,
    /// A later checkpoint of the same session exists.
    outdated: bool,
}

fn unlimited_at_zero(days: u64) -> Millis {
    if days == 0 { Millis::MAX } else { days * DAY }
}

pub fn expired(record: &Record, settings: &Settings, now: Millis) -> bool {
    let lifetime = match record.event {
        Event::Archived { .. } => settings.archive_retention_hours * HOUR,
        Event::HistoryChanged { .. } | Event::ToolReturned(_) => READ_CACHE,
        Event::CheckpointTaken(_) | Event::CheckpointWritten { .. } => settings.checkpoint_retention_days * DAY,
        Event::Advised(_) => unlimited_at_zero(settings.quality_cache_retention_days),
        _ => return false,
    };
    now.saturating_sub(record.at) >= lifetime
}

/// Whether a session's log has nothing left that its summary does not say.
pub fn spent(records: &[Record], settings: &Settings, now: Millis) -> bool {
    let idle = now.saturating_sub(records.iter().map(|record| record.at).max().unwrap_or(0));
    let holds_text = records.iter().any(|record| !record.event.texts().is_empty() && !expired(record, settings, now));
    let numbers = (7 * DAY).min(unlimited_at_zero(settings.trends_retention_days));
    idle >= numbers && !holds_text
}

pub fn holdings<'a>(
    log: usize,
    records: &'a [Record],
    settings: &'a Settings,
    now: Millis,
) -> impl Iterator<Item = Holding> + 'a {
    let newest = records.iter().rposition(|record| matches!(record.event, Event::CheckpointWritten { .. }));
    records.iter().enumerate().filter(move |(_, record)| !expired(record, settings, now)).filter_map(
        move |(index, record)| {
            let (class, bytes) = match &record.event {
                Event::Archived { text, .. } => (Class::Archive, text.bytes),
                Event::CheckpointWritten { .. } => (Class::Checkpoint, 0),
                Event::CheckpointTaken(_) => (Class::CheckpointEvent, 0),
                _ => return None,
            };
            let outdated = class == Class::Checkpoint && Some(index) != newest;
            Some(Holding { log, record: index, class, at: record.at, bytes, outdated })
        },
    )
}

/// The holdings over the limits. The newest stay, and each session's last checkpoint before any earlier one.
pub fn surplus(mut holdings: Vec<Holding>, settings: &Settings) -> Vec<Holding> {
    holdings.sort_by_key(|holding| (holding.outdated, Reverse((holding.at, holding.record))));
    let mut used: BTreeMap<Class, (u64, u64)> = BTreeMap::new();
    holdings.retain(|holding| {
        let (count, bytes) = used.entry(holding.class).or_default();
        (*count, *bytes) = (*count + 1, *bytes + holding.bytes);
        match holding.class {
            Class::Archive => {
                *count > settings.archive_retention_max_files || *bytes > settings.archive_retention_max_bytes
            }
            Class::Checkpoint => *count > settings.checkpoint_retention_max,
            Class::CheckpointEvent => *count > settings.checkpoint_event_max,
        }
    });
    holdings
}

/// What is left of a summary, whose session was last active at `at`.
pub fn aged(mut summary: Summary, at: Millis, settings: &Settings, now: Millis) -> Option<Summary> {
    let outlived = |at: Millis, days| now.saturating_sub(at) >= unlimited_at_zero(days);
    summary.quality.take_if(|_| outlived(at, settings.quality_cache_retention_days));
    summary.days.retain(|day| !outlived(day.at, settings.trends_retention_days));
    (!summary.days.is_empty()).then_some(summary)
}
