//! The health of a session's context, as a score whose parts can be read.

use crate::events::{Event, Fingerprint, Key, Miss, Topic, Usage, count};
use std::collections::{BTreeMap, VecDeque};

/// How many results back a repeated failure is looked for.
const RECENT_RESULTS: usize = 12;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Quality {
    /// The latest request's prompt over the window.
    pub fill: f64,
    pub compactions: u32,
    /// The share of the view that is stale or repeated.
    pub stale: f64,
    dead_bytes: u64,
    pub usage: Usage,
    pub requests: u32,
    pub last_miss: Option<Miss>,
    recent: VecDeque<(Key, Fingerprint, bool)>,
    /// The request at which each advice was last given.
    pub advised: BTreeMap<Topic, u32>,
}

pub struct Part {
    pub name: &'static str,
    pub reading: String,
    pub points: f64,
    pub out_of: f64,
}

impl Quality {
    pub fn apply(&mut self, event: &Event, window: u64) {
        match event {
            Event::RentCharged { dead_bytes } => self.dead_bytes = *dead_bytes,
            Event::ContextSent(sent) => {
                self.stale = std::mem::take(&mut self.dead_bytes) as f64 / sent.sent_bytes.max(1) as f64;
            }
            Event::Responded(response) => {
                self.fill = if window > 0 { response.usage.prompt() as f64 / window as f64 } else { 0.0 };
                self.usage += response.usage;
                self.requests += 1;
                self.last_miss = response.miss;
            }
            Event::Compacted { .. } => self.compactions += 1,
            // After Esc or /tree a result makes its first trip again, which is not a second failure.
            Event::ToolReturned(result) if self.recent.iter().all(|(call, ..)| *call != result.call) => {
                self.recent.push_front((result.call, result.signature, result.failed));
                self.recent.truncate(RECENT_RESULTS);
            }
            Event::Advised(topic) => drop(self.advised.insert(*topic, self.requests)),
            _ => {}
        }
    }

    /// How often the most troubled recent call has failed since it last worked.
    pub fn repeated_failures(&self) -> usize {
        let streak = |call: &Fingerprint| {
            self.recent.iter().filter(|(_, other, _)| other == call).take_while(|(.., failed)| *failed).count()
        };
        self.recent.iter().map(|(_, call, _)| streak(call)).max().unwrap_or(0)
    }

    pub fn parts(&self) -> [Part; 5] {
        let percent = |share: f64| format!("{:.0}%", share * 100.0);
        // Full points up to `good`, none from `bad`.
        let part = |name, reading, out_of: f64, value: f64, good: f64, bad: f64| Part {
            name,
            reading,
            points: out_of * ((bad - value) / (bad - good)).clamp(0.0, 1.0),
            out_of,
        };
        let hit_rate = self.usage.cache_read as f64 / self.usage.prompt().max(1) as f64;
        // The first requests cannot hit, whatever the user does.
        let missed = if self.requests < 5 { 0.0 } else { 1.0 - hit_rate };
        let failures = self.repeated_failures();
        [
            part("fill", percent(self.fill) + " of the window", 30.0, self.fill, 0.25, 0.9),
            part("compactions", self.compactions.to_string(), 15.0, self.compactions.into(), 0.0, 3.0),
            part("stale content", percent(self.stale) + " of the view", 20.0, self.stale, 0.2, 0.8),
            part("one call failing", count(failures, "time"), 15.0, failures as f64, 1.0, 4.0),
            part("cache hit rate", percent(hit_rate), 20.0, missed, 0.15, 0.7),
        ]
    }

    pub fn score(&self) -> u8 {
        self.parts().iter().map(|part| part.points).sum::<f64>().round() as u8
    }
}
