//! Which outputs the log holds a redacted copy of.

use crate::events::{Event, Key, Redacted};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Archive {
    pub results: BTreeMap<Key, Redacted>,
    /// The starts of commands' output, of which Pi's session holds only the end.
    pub cut_heads: BTreeMap<Key, Redacted>,
    /// How often the model asked for something that was left out.
    pub retrievals: u32,
}

impl Archive {
    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::Archived { call, cut_head, text } => {
                if *cut_head { &mut self.cut_heads } else { &mut self.results }.insert(*call, text.reference());
            }
            Event::Retrieved { .. } => self.retrievals += 1,
            _ => {}
        }
    }
}
