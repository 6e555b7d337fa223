//! The sum of a branch's notes. The view is a function of this and the original messages.

use crate::events::{Key, Millis, Note, Rules};
use std::collections::BTreeSet;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layout {
    /// The trimming rules in force from each time on.
    epochs: Vec<(Millis, Rules)>,
    whole: Vec<(Millis, Millis)>,
    /// The last turn of each block of the digest.
    pub folds: Vec<Key>,
    pub carried: BTreeSet<Key>,
    pub cleared: BTreeSet<Key>,
    pub reasoning_dropped_through: Option<Millis>,
    /// The user restored the originals and wants them kept.
    pub held: bool,
}

impl Layout {
    pub fn of<'a>(notes: impl IntoIterator<Item = &'a Note>) -> Self {
        let mut layout = Self::default();
        notes.into_iter().for_each(|note| layout.apply(note));
        layout
    }

    pub fn apply(&mut self, note: &Note) {
        match note {
            Note::Trim { from, rules } => self.epochs.push((*from, rules.clone())),
            Note::Whole { from, through } => self.whole.push((*from, *through)),
            Note::Rewrite(rewrite) => {
                self.cleared.extend(&rewrite.clear);
                if let Some(fold) = &rewrite.fold {
                    self.folds.push(fold.through);
                    self.folds.dedup();
                    self.carried = fold.carry.iter().copied().collect();
                }
                self.held = false;
            }
            Note::DropReasoning { through } => self.reasoning_dropped_through = Some(*through),
            Note::Restore | Note::Stop => {
                let reasoning_dropped_through = self.reasoning_dropped_through;
                *self = Self { reasoning_dropped_through, held: *note == Note::Restore, ..Self::default() };
            }
            Note::Release => self.held = false,
            Note::Compacted => {
                self.folds.clear();
                self.carried.clear();
                self.cleared.clear();
                self.held = false;
            }
        }
    }

    pub fn current_rules(&self) -> Option<&Rules> {
        self.epochs.last().map(|(_, rules)| rules)
    }

    /// The rules for a result of this time, unless it goes out whole.
    pub fn rules_at(&self, at: Millis) -> Option<&Rules> {
        let went_whole = self.whole.iter().any(|(from, through)| (*from..=*through).contains(&at));
        self.epochs.iter().rfind(|(from, _)| *from <= at).map(|(_, rules)| rules).filter(|_| !went_whole)
    }

    /// Whether the view may hold markers that need the expand tool.
    pub fn needs_expand(&self) -> bool {
        !self.folds.is_empty() || !self.cleared.is_empty() || self.epochs.iter().any(|(_, rules)| rules.expandable)
    }
}
