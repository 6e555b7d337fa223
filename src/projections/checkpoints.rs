//! A session's checkpoints: when they were taken, and the newest one's text.

use crate::events::{Event, Millis, Record, Redacted, Trigger};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Checkpoints {
    pub newest: Option<Checkpoint>,
    /// The highest fill, in percent, at which one was taken since the last compaction.
    pub fill_reached: u8,
    pub requests_since: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint {
    pub at: Millis,
    pub title: Redacted,
    pub text: Redacted,
}

impl Checkpoints {
    pub fn apply(&mut self, Record { at, event }: &Record) {
        match event {
            Event::ContextSent(_) => self.requests_since += 1,
            Event::Compacted { .. } => self.fill_reached = 0,
            Event::CheckpointTaken(trigger) => {
                self.requests_since = 0;
                if let Trigger::Fill(percent) = trigger {
                    self.fill_reached = *percent;
                }
            }
            Event::CheckpointWritten { title, text } => {
                self.newest = Some(Checkpoint { at: *at, title: title.reference(), text: text.reference() });
            }
            _ => {}
        }
    }
}
