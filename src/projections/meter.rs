//! What is known of the provider's side: the model, the state of its cache, and the size of a token.

use crate::events::{Binding, Break, Event, HOUR, Millis, Model, Note, Record, Sent, Usage};

pub const BYTES_PER_TOKEN: f64 = 3.3;
/// Where a model states no cache lifetime, guessing short would pay for rewrites that were not free.
const UNSTATED_LIFETIME: Millis = 12 * HOUR;

#[derive(Clone, Debug, PartialEq)]
pub struct Meter {
    pub model: Model,
    /// The newest request.
    pub sent: Option<Trip>,
    /// The newest request that was answered, and its usage.
    pub billed: Option<(Trip, Usage)>,
    pub tokens_per_byte: f64,
    /// Dead bytes times the requests that carried them, since the last rewrite.
    pub rent: u64,
    /// What has happened to the prompt since the newest request.
    pub disturbed: Option<Break>,
    /// Whether the view was rewritten since the newest answered request.
    pub rewritten: bool,
    /// The newest request was refused for its reasoning.
    pub reasoning_refused: bool,
    /// Any request to this model was.
    observed_binding: bool,
    /// The shortest pause after which this model's cache was seen to be gone.
    observed_lifetime: Option<Millis>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Trip {
    pub at: Millis,
    pub model: String,
    pub sent: Sent,
}

impl Default for Meter {
    fn default() -> Self {
        Self {
            model: Model::default(),
            sent: None,
            billed: None,
            tokens_per_byte: 1.0 / BYTES_PER_TOKEN,
            rent: 0,
            disturbed: None,
            rewritten: false,
            reasoning_refused: false,
            observed_binding: false,
            observed_lifetime: None,
        }
    }
}

impl Meter {
    pub fn apply(&mut self, Record { at, event }: &Record) {
        match event {
            Event::ModelChanged(model) => {
                (self.model, self.observed_lifetime, self.observed_binding) = (model.clone(), None, false)
            }
            Event::BranchChanged(_) if self.sent.is_some() => drop(self.disturbed.get_or_insert(Break::Branch)),
            Event::Compacted { .. } => (self.disturbed, self.rent) = (Some(Break::Compaction), 0),
            Event::Noted(Note::Rewrite(_) | Note::Restore | Note::Stop) => (self.rewritten, self.rent) = (true, 0),
            Event::RentCharged { dead_bytes } => self.rent += dead_bytes,
            Event::ContextSent(sent) => {
                self.sent = Some(Trip { at: *at, model: self.model.name.clone(), sent: *sent });
                (self.disturbed, self.reasoning_refused) = (None, false);
            }
            Event::ReasoningRefused => (self.reasoning_refused, self.observed_binding) = (true, true),
            Event::Responded(response) => {
                let Some(trip) = self.sent.clone() else { return };
                let ratio = response.usage.prompt() as f64 / trip.sent.sent_bytes as f64;
                self.tokens_per_byte = ratio.clamp(0.125, 1.0);
                if let (Some(miss), Some((before, _))) = (response.miss, &self.billed)
                    && miss.cause == Break::Idle
                {
                    self.observed_lifetime = Some(trip.at.saturating_sub(before.at).min(self.cache_lifetime()));
                }
                (self.billed, self.rewritten) = (Some((trip, response.usage)), false);
            }
            _ => {}
        }
    }

    pub fn tokens(&self, bytes: usize) -> f64 {
        bytes as f64 * self.tokens_per_byte
    }

    pub fn bytes(&self, tokens: f64) -> usize {
        (tokens / self.tokens_per_byte) as usize
    }

    pub fn binding(&self) -> Binding {
        if self.observed_binding { Binding::Rejected } else { self.model.reasoning }
    }

    pub fn cache_lifetime(&self) -> Millis {
        self.model.cache_lifetime.or(self.observed_lifetime).unwrap_or(UNSTATED_LIFETIME)
    }
}
