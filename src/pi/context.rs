//! What Pi holds in context at a place in a session's tree.

use super::{Kind, Session};
use crate::events::{Message, Note};
use rustc_hash::FxHashMap;
use std::sync::Arc;

#[derive(Debug, Default)]
pub struct Context {
    pub messages: Vec<Arc<Message>>,
    /// The notes on the branch, with `Compacted` for each compaction.
    pub notes: Vec<Note>,
}

impl Session {
    pub fn context_at(&self, leaf: Option<usize>) -> Context {
        let mut path: Vec<usize> = std::iter::successors(leaf, |&index| self.entries[index].parent).collect();
        path.reverse();
        let (mut context, mut edits, mut compaction) = (Context::default(), FxHashMap::default(), None);
        for (place, &index) in path.iter().enumerate() {
            match &self.entries[index].kind {
                Kind::Note(note) => context.notes.push(note.clone()),
                Kind::Edit { target, replacement } => drop(edits.insert(*target, replacement)),
                Kind::Compaction { messages, first_kept, carried } => {
                    context.notes.push(Note::Compacted);
                    compaction = Some((place, messages, first_kept, carried));
                }
                _ => {}
            }
        }
        let message = |index: &usize| match (&self.entries[*index].kind, edits.get(index)) {
            (Kind::Message(_), Some(&edited)) => edited.clone(),
            (Kind::Message(message), None) => Some(message.clone()),
            _ => None,
        };
        let mut rest = &path[..];
        if let Some((place, head, first_kept, carried)) = compaction {
            let restored = carried
                .iter()
                .filter_map(message)
                .map(|message| Arc::new(Message { restored: true, ..(*message).clone() }));
            let kept = path[..place].iter().skip_while(|&&index| Some(index) != *first_kept).filter_map(message);
            context
                .messages
                .extend(head.iter().cloned().chain(restored).chain(kept.filter(|message| !message.is_system())));
            rest = &path[place..];
        }
        context.messages.extend(rest.iter().filter_map(message));
        context
    }
}
