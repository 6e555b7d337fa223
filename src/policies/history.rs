//! Records how Pi's history, the model and the settings differ from what the log last saw.

use super::{Situation, digest};
use crate::events::{Event, Label, Model, Note, Seen, Speaker};
use crate::projections::Layout;

/// What the extension knows besides the messages.
#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    pub model: Model,
    /// The settings in the form that is logged.
    pub settings: Label,
    /// All notes on the branch, given whenever the history did not simply grow.
    pub notes: Option<Vec<Note>>,
    /// The user went to another place in the session's tree.
    pub moved: bool,
}

pub fn decide(situation: Situation, surroundings: &Surroundings) -> Vec<Event> {
    let Situation { state, scene, .. } = situation;
    let mut events = vec![];
    if state.settings != surroundings.settings {
        events.push(Event::SettingsChanged(surroundings.settings.clone()));
    }
    if surroundings.model != state.meter.model {
        events.push(Event::ModelChanged(surroundings.model.clone()));
    }

    let items = &scene.transcript.items;
    let kept = items.iter().zip(&state.history).take_while(|(item, print)| item.print == **print).count();
    let summary = items[kept..].iter().find(|item| item.message.is_from(Speaker::CompactionSummary));
    let is_new = |at| {
        !surroundings.moved
            && items.iter().rfind(|item| item.message.answer().is_some()).is_none_or(|last| last.message.at <= at)
    };
    let compaction = summary.filter(|item| is_new(item.message.at) && !state.history.contains(&item.print));
    if let Some(said) = compaction.and_then(|item| item.message.said()) {
        events.push(Event::Compacted { folded: said.text.contains(digest::HEADER) });
    }
    let is_other_branch = |notes: &&Vec<Note>| {
        let mut layout = state.layout.clone();
        compaction.inspect(|_| layout.apply(&Note::Compacted));
        surroundings.moved || Layout::of(*notes) != layout
    };
    if let Some(notes) = surroundings.notes.as_ref().filter(is_other_branch) {
        events.push(Event::BranchChanged(notes.clone()));
    }
    if kept < items.len().max(state.history.len()) {
        let added = items[kept..].iter().map(|item| Seen { print: item.print, bytes: item.bytes as u64 }).collect();
        events.push(Event::HistoryChanged { kept: kept as u32, added });
    }
    events
}
