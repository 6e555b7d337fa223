//! Asks for, records and shows the user's consent.

use super::watched::Watched;
use crate::events::{ConsentChange, Event, Millis, Record, Settings, count};
use crate::log::{LogError, Store};
use crate::projections::{Consent, Standing};
use crate::report::local_time;

pub fn notice(store: &Store, settings: &Settings) -> String {
    let totals = match settings.trends_retention_days {
        0 => "until you purge them".into(),
        days => format!("for {}", count(days as usize, "day")),
    };
    format!(
        "Token Optimizer shortens what Pi sends to the model. Your session keeps every original.\n\
         It stores, in {}:\n\
         - redacted tool output, for {}\n\
         - short redacted checkpoints of your tasks, for {}\n\
         - hashes and sizes for a week, and token and cost totals {totals}\n\
         There is no telemetry. /token-optimizer purge deletes all of it.",
        store.root().display(),
        count(settings.archive_retention_hours as usize, "hour"),
        count(settings.checkpoint_retention_days as usize, "day"),
    )
}

pub const JUDGE_NOTICE: &str = "The judge helps to choose which old output to leave out. For that, redacted excerpts of your \
    conversation and of tool output (at most 24,000 bytes a request) go to a third party. Everything else works without it.";

pub fn read(store: &Store) -> Result<Consent, LogError> {
    Ok(Consent::of(&store.consent().read()?))
}

/// The change is durable when this returns.
pub fn record(store: &Store, at: Millis, change: ConsentChange) -> Result<(), LogError> {
    store.create()?;
    store.consent().append(&[Record { at, event: Event::ConsentChanged(change) }])
}

pub fn describe(consent: &Consent) -> String {
    let granted = consent.grant.map_or(String::new(), |(_, at)| format!("Consent was granted on {}", local_time(at)));
    match consent.standing() {
        Standing::Active => format!("{granted}."),
        Standing::Disabled => format!("{granted}, but the optimizer is disabled."),
        Standing::Declined => "Consent was declined: nothing is stored, and requests are plain Pi's.".into(),
        Standing::Unasked => "Consent is not granted: nothing is stored, and requests are plain Pi's.".into(),
    }
}

/// The consent as it stands now, whichever window changed it.
#[derive(Debug)]
pub struct ConsentWatch {
    store: Store,
    watched: Watched,
    pub consent: Consent,
}

impl ConsentWatch {
    pub fn new(store: Store) -> Self {
        Self { watched: Watched::new(vec![store.consent().path().into()]), store, consent: Consent::default() }
    }

    pub fn refresh(&mut self) -> Result<(), LogError> {
        if self.watched.changed() {
            self.consent = read(&self.store).inspect_err(|_| self.watched.forget())?;
        }
        Ok(())
    }

    pub fn record(&mut self, at: Millis, change: ConsentChange) -> Result<(), LogError> {
        record(&self.store, at, change)?;
        self.watched.forget();
        self.refresh()
    }
}
