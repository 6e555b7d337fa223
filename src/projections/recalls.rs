//! What the model has had to fetch again in this session.

use crate::events::{Event, Fingerprint};
use std::collections::BTreeSet;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Recalls {
    /// The files and calls that were asked for after they had left the view.
    pub subjects: BTreeSet<Fingerprint>,
    /// The requests that had to fetch something again, and all requests since the first rewrite.
    pub refetching: u32,
    pub exposed: u32,
    in_this_request: bool,
}

impl Recalls {
    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::Refetched(subject) => {
                self.subjects.insert(*subject);
                self.in_this_request = true;
            }
            Event::RewritePriced(_) => self.exposed = self.exposed.max(1),
            Event::ContextSent(_) => {
                self.exposed += u32::from(self.exposed > 0);
                self.refetching += u32::from(std::mem::take(&mut self.in_this_request));
            }
            _ => {}
        }
    }
}
