//! The judge's answers, and whether a question to it is still open.

use crate::events::{Event, Key};
use std::collections::BTreeMap;

/// A verdict describes the work of its moment; after this many requests the output may be judged again.
const VALID_REQUESTS: u32 = 60;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Verdicts {
    chances: BTreeMap<Key, (f64, u32)>,
    requests: u32,
    held_bytes: u64,
    /// The size of Pi's history when the judge was last asked.
    pub asked_at_bytes: Option<u64>,
    /// The calls of the open question.
    pub open: Vec<Key>,
}

impl Verdicts {
    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::ContextSent(sent) => (self.requests, self.held_bytes) = (self.requests + 1, sent.held_bytes),
            Event::JudgeAsked(calls) => (self.open, self.asked_at_bytes) = (calls.clone(), Some(self.held_bytes)),
            Event::Judged(chances) => {
                self.open.clear();
                self.chances.extend(chances.iter().map(|(call, chance)| (*call, (*chance, self.requests))));
            }
            Event::BranchChanged(_) | Event::Compacted { .. } | Event::SessionStarted(_) => self.open.clear(),
            _ => {}
        }
    }

    /// The judged chance that a call's output is needed again.
    pub fn chance(&self, call: Key) -> Option<f64> {
        self.chances.get(&call).filter(|(_, judged)| self.requests - judged < VALID_REQUESTS).map(|(chance, _)| *chance)
    }

    pub fn judged(&self) -> usize {
        self.chances.len()
    }
}
