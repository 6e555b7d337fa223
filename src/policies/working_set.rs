//! How likely each old call is to be needed again. docs/benchmarks.md says how these figures were chosen.

use super::protect::Protection;
use super::send::Request;
use super::{Scene, Situation};
use crate::events::{Event, Fingerprint};
use crate::projections::action::Kind;
use crate::projections::{Exchange, Form, Transcript};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    Protected,
    /// The chance, for each request, that the model has to fetch it again.
    Chance(f64),
}

/// The chance for a new call of `TYPICAL_BYTES`. It grows with the square root of the size.
fn fresh_chance(kind: Kind) -> f64 {
    match kind {
        Kind::Listing => 0.03,
        Kind::Write => 0.025,
        Kind::Edit => 0.012,
        Kind::Read => 0.01,
        Kind::Search => 0.005,
        Kind::Expand | Kind::Other => 0.003,
        Kind::Shell => 0.002,
        Kind::Check => 0.0007,
    }
}

const TYPICAL_BYTES: f64 = 2000.0;
/// The chance halves after this many steps in which its file is not touched, and again at this age.
const IDLE_STEPS: f64 = 7.0;
const AGE_STEPS: f64 = 110.0;
const WHILE_EDITED: f64 = 1.2;
const ONCE_REFETCHED: f64 = 1.5;
/// A session that fetches more than this share of its requests again keeps more, and one that fetches less keeps less.
const TOLERATED_REFETCHES: f64 = 0.08;
/// How many refetches' worth of doubt that estimate starts with.
const PRIOR_REFETCHES: f64 = 2.0;
/// A failure that nothing has answered stays this many steps, and a short one four times as long.
const OPEN_FAILURE_STEPS: usize = 30;

pub fn need(situation: &Situation, exchange: &Exchange) -> Need {
    let (state, transcript) = (situation.state, &situation.scene.transcript);
    let standing = situation.scene.standings[exchange.index];
    if standing.superseded {
        return Need::Chance(0.0);
    }
    let age = transcript.step() - transcript.step_of(exchange);
    let written = if exchange.action.changes_file() { transcript.call(exchange).bytes } else { 0 };
    let size = (written + exchange.result.map_or(0, |item| transcript.items[item].bytes)) as f64 / TYPICAL_BYTES;
    let guarded = standing.protection >= Protection::Latest && transcript.succeeded(exchange);
    if guarded || age <= OPEN_FAILURE_STEPS * if size < 2.0 { 4 } else { 1 } && is_open_failure(transcript, exchange) {
        return Need::Protected;
    }
    if let Some(chance) = state.verdicts.chance(exchange.key) {
        return if chance < situation.settings.judge_keep_threshold { Need::Chance(0.0) } else { Need::Protected };
    }
    let last_touch = exchange
        .action
        .file
        .as_ref()
        .and_then(|_| transcript.later(exchange, exchange.subject).next())
        .unwrap_or(exchange);
    let idle = (transcript.step() - transcript.step_of(last_touch)) as f64;
    let fading = (1.0 + idle / IDLE_STEPS) * (1.0 + age as f64 / AGE_STEPS);
    let edited = if last_touch.action.changes_file() { WHILE_EDITED } else { 1.0 };
    let recalls = &state.recalls;
    let recalled = if recalls.subjects.contains(&topic(exchange)) { ONCE_REFETCHED } else { 1.0 };
    let habit = (PRIOR_REFETCHES + f64::from(recalls.refetching))
        / (PRIOR_REFETCHES + TOLERATED_REFETCHES * f64::from(recalls.exposed));
    Need::Chance(fresh_chance(exchange.action.kind) * size.sqrt() * edited * recalled * habit.clamp(0.3, 3.0) / fading)
}

/// A failure is open until the model tries the same thing again. A check's is not settled by a narrower run that passes.
pub fn is_open_failure(transcript: &Transcript, exchange: &Exchange) -> bool {
    let moves_on = |later: &Exchange| {
        exchange.action.kind != Kind::Check
            || transcript.failed(later)
            || super::supersede::supersedes(later, exchange, transcript)
    };
    transcript.failed(exchange) && !transcript.later(exchange, exchange.subject).any(moves_on)
}

/// What two calls share when one brings back the other's text.
fn topic(exchange: &Exchange) -> Fingerprint {
    if exchange.action.file.is_some() { exchange.subject } else { exchange.signature }
}

/// The call whose text this one fetched again after it had left the view, if it did.
fn refetched<'a>(scene: &'a Scene, exchange: &Exchange) -> Option<&'a Exchange> {
    let transcript = &scene.transcript;
    let earlier = match exchange.action.kind {
        Kind::Expand => transcript.exchange_of(transcript.call(exchange).text("archiveId")?.get(..8)?.parse().ok()?),
        Kind::Read | Kind::Search | Kind::Listing => transcript
            .earlier(exchange, exchange.signature)
            .next()
            .or(transcript.earlier(exchange, topic(exchange)).next()),
        _ => None,
    };
    earlier.filter(|earlier| earlier.result.and_then(|item| scene.view.forms.get(item)).is_some_and(Form::is_gone))
}

/// Notes what the model's last calls fetched again, so that it and its like stay longer next time.
pub fn learn(Situation { scene, .. }: Situation, _: &Request) -> Vec<Event> {
    let calls =
        scene.transcript.unseen_from().checked_sub(1).map_or(&[][..], |answer| scene.transcript.exchanges_in(answer));
    calls
        .iter()
        .filter_map(|exchange| refetched(scene, exchange))
        .map(|earlier| Event::Refetched(topic(earlier)))
        .collect()
}
