//! Retention: compacts every log down to what is still to be kept.

use crate::engine;
use crate::events::{Event, HOUR, Millis, Record, Settings};
use crate::log::{LogError, LogId, Store, private_file};
use crate::policies::retention;
use crate::projections::latest_summaries;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// With more logs than this, a sweep at every session's start would be felt.
const FEW_LOGS: usize = 200;
pub const INTERVAL: Duration = Duration::from_secs(3600);

#[derive(Debug, Default)]
pub struct Swept {
    pub logs: usize,
    pub records_dropped: usize,
    pub logs_removed: usize,
    pub failures: Vec<LogError>,
}

pub fn is_due(store: &Store) -> bool {
    let recent = store
        .root()
        .join("locks/swept")
        .metadata()
        .and_then(|file| file.modified())
        .is_ok_and(|at| at.elapsed().is_ok_and(|age| age < INTERVAL));
    store.totals().path().with_file_name("logs").exists() && !(recent && store.files(None).nth(FEW_LOGS).is_some())
}

pub fn sweep(store: &Store, settings: &Settings, now: Millis) -> Swept {
    let mut swept = Swept::default();
    let logs = store.sessions(None);
    swept.logs = logs.len();
    let (mut holdings, mut summaries, mut spent, mut to_compact) =
        (vec![], vec![], vec![], BTreeMap::<usize, BTreeSet<usize>>::new());
    let mut lengths = vec![0; logs.len()];
    for (number, id) in logs.iter().enumerate() {
        let Some(records) = swept.note(store.session(*id).read()) else { continue };
        lengths[number] = records.len();
        summaries.extend(engine::summarise(&engine::fold(&records), (id.project, id.session)));
        holdings.extend(retention::holdings(number, &records, settings, now));
        if retention::spent(&records, settings, now) {
            spent.push(*id);
        } else if records.iter().any(|record| retention::expired(record, settings, now)) {
            to_compact.entry(number).or_default();
        }
    }
    for holding in retention::surplus(holdings, settings) {
        to_compact.entry(holding.log).or_default().insert(holding.record);
    }
    for (number, surplus) in to_compact {
        let mut dropped = 0;
        let outcome = store.session(logs[number]).compact(|records| {
            // If another sweep came between, the places no longer name the same records.
            let is_surplus = |place: usize| records.len() >= lengths[number] && surplus.contains(&place);
            let kept = records
                .iter()
                .enumerate()
                .filter(|(place, record)| !is_surplus(*place) && !retention::expired(record, settings, now));
            let kept: Vec<Record> = kept.map(|(_, record)| record.clone()).collect();
            dropped = records.len() - kept.len();
            (dropped > 0).then_some(kept)
        });
        swept.records_dropped += swept.note(outcome).map_or(0, |()| dropped);
    }
    // A log goes only once its totals are safe.
    if swept.note(update_totals(store, summaries, settings, now)).is_some() {
        for id in spent {
            let outcome = store.session(id).compact(|records| retention::spent(&records, settings, now).then(Vec::new));
            swept.logs_removed += usize::from(swept.note(outcome).is_some());
        }
    }
    remove_leftovers(store, settings, &mut swept);
    let _ = private_file().create(true).truncate(true).open(store.root().join("locks/swept"));
    swept
}

impl Swept {
    fn note<T>(&mut self, outcome: Result<T, LogError>) -> Option<T> {
        outcome.map_err(|error| self.failures.push(error)).ok()
    }
}

fn update_totals(store: &Store, summaries: Vec<Record>, settings: &Settings, now: Millis) -> Result<(), LogError> {
    let aged = |records: &[Record]| -> Vec<Record> {
        let kept = latest_summaries(records)
            .filter_map(|(at, summary)| Some((at, retention::aged(summary.clone(), at, settings, now)?)));
        kept.map(|(at, summary)| Record { at, event: Event::Summarised(Box::new(summary)) }).collect()
    };
    let totals = store.totals();
    let stored = totals.read()?;
    // A session that ended in a crash has no summary yet, or an old one.
    let known: BTreeMap<_, _> =
        latest_summaries(&stored).map(|(at, summary)| ((summary.log, summary.since), at)).collect();
    let is_news = |record: &Record| matches!(&record.event, Event::Summarised(new) if known.get(&(new.log, new.since)).is_none_or(|&at| at < record.at));
    let news: Vec<Record> = aged(&summaries).into_iter().filter(is_news).collect();
    if !news.is_empty() {
        // A session that was purged meanwhile must not come back.
        let exists = |record: &Record| matches!(&record.event, Event::Summarised(new) if store.session(LogId { project: new.log.0, session: new.log.1 }).path().exists());
        totals.append_if(&news, || news.iter().all(exists))?;
    }
    totals.compact(|records| Some(aged(&records)).filter(|kept| *kept != records))
}

/// Unfinished copies go at once. A damaged log cannot be compacted, so it lives only as long as archived text.
fn remove_leftovers(store: &Store, settings: &Settings, swept: &mut Swept) {
    let lifetime = Duration::from_millis(settings.archive_retention_hours * HOUR);
    let sessions: BTreeSet<LogId> = store
        .files(None)
        .filter(|(_, file)| file.path().extension().is_some_and(|end| end != "redb"))
        .map(|(id, _)| id)
        .collect();
    for log in sessions.into_iter().map(|id| store.session(id)).chain([store.totals(), store.consent()]) {
        swept.note(log.remove("new"));
        let written = log.path().with_extension("damaged").metadata().and_then(|file| file.modified());
        if written.is_ok_and(|at| at.elapsed().is_ok_and(|age| age >= lifetime)) {
            swept.note(log.remove("damaged"));
        }
    }
}
