//! The engine in front of a modelled provider, driven as the extension drives it.

use super::provider::{Piece, Provider};
use crate::engine::{Engine, OPTIMISED, Observation};
use crate::events::{Answer, Body, Event, Message, Millis, Model, Note, Record, Said, Settings, Speaker, Usage};
use crate::policies::backstop;
use crate::policies::billing::DECLARATION_BYTES;
use crate::policies::history::Surroundings;
use crate::policies::redact::Verbatim;
use crate::policies::send::Request;
use crate::projections::{Form, line_hash};
use std::sync::Arc;

pub struct Arm {
    pub engine: Engine,
    /// The notes on the current branch.
    pub notes: Vec<Note>,
    /// Every event since the caller last took them.
    pub records: Vec<Record>,
    surroundings: Surroundings,
    provider: Provider,
}

impl Arm {
    pub fn new(project: &str, settings: Settings) -> Self {
        let engine = Engine::new(project, settings);
        let surroundings = Surroundings { settings: engine.settings_label(&Verbatim), ..Surroundings::default() };
        Self { engine, notes: vec![], records: vec![], surroundings, provider: Provider::default() }
    }

    pub fn add(&mut self, message: Arc<Message>) {
        self.engine.scene.update(usize::MAX, [message]);
    }

    /// Replaces the history: after a compaction, or on another branch.
    pub fn reset(&mut self, messages: Vec<Arc<Message>>, notes: Vec<Note>, moved: bool) {
        self.engine.scene.update(0, messages);
        (self.surroundings.notes, self.surroundings.moved) = (Some(notes.clone()), moved);
        self.notes = notes;
    }

    pub fn observe(&mut self, now: Millis, observation: Observation) {
        self.records.extend(self.engine.observe(now, observation));
    }

    fn sync(&mut self, now: Millis, model: &Model) {
        self.surroundings.model.clone_from(model);
        self.records.extend(self.engine.observe(now, Observation::Synced(&self.surroundings)));
        (self.surroundings.notes, self.surroundings.moved) = (None, false);
    }

    /// Decides on a request. The scene then holds its view.
    pub fn request(&mut self, now: Millis, model: &Model, request: &Request) {
        self.sync(now, model);
        if backstop::headroom(&self.engine.situation(now)).is_some_and(|room| room < 0.0) {
            self.compact(now, model);
        }
        for record in self.engine.request(now, OPTIMISED, request) {
            if let Event::Noted(note) = &record.event {
                self.notes.push(note.clone());
            }
            self.records.push(record);
        }
        let from = self.engine.scene.take_changes();
        let (items, view) = (&self.engine.scene.transcript.items, &self.engine.scene.view);
        let piece = |index: usize| {
            let bare = u64::from(view.forms[index] == Form::WithoutReasoning);
            let identity = items[index].print.0 ^ view.forms[index].text().map_or(bare, line_hash);
            let declaration = if index == 0 { DECLARATION_BYTES as usize } else { 0 };
            Piece { identity, bytes: view.sizes[index] + declaration, marked: index == 0 }
        };
        if from > 0 {
            return (from..items.len()).for_each(|index| self.provider.push(piece(index)));
        }
        let marked = self.engine.settings.cache_mark && model.spare_mark;
        let digest = view.digest.texts().enumerate().map(|(place, text)| Piece {
            identity: line_hash(text),
            bytes: text.len(),
            marked: marked && place + 1 == view.digest.blocks.len(),
        });
        let (head, rest) = view.shown.split_at(view.shown.partition_point(|&index| index < view.head));
        let pieces = head.iter().copied().map(piece).chain(digest).chain(rest.iter().copied().map(piece));
        self.provider.replace(pieces.collect(), model);
    }

    /// What Pi does with the backstop's compaction entry.
    fn compact(&mut self, now: Millis, model: &Model) {
        let Some(folded) = backstop::fold(self.engine.situation(now)) else { return };
        let items = &self.engine.scene.transcript.items;
        let summary = Message::new(
            now,
            Body::Said(Said { speaker: Speaker::CompactionSummary, text: folded.summary, images: 0 }),
        );
        let restored =
            folded.carried.iter().map(|&index| Arc::new(Message { restored: true, ..(*items[index].message).clone() }));
        let prompt = items.iter().take(1).filter(|item| item.message.is_system()).map(|item| item.message.clone());
        let kept = items[folded.first_kept..].iter().map(|item| item.message.clone());
        let messages = prompt.chain([Arc::new(summary)]).chain(restored).chain(kept).collect();
        self.reset(messages, [&self.notes[..], &[Note::Compacted]].concat(), false);
        self.sync(now, model);
    }

    /// Bills the request, and lets the engine see the answer's usage. Gives the usage and its cost.
    pub fn answer(&mut self, now: Millis, answer: &Answer, cold: bool) -> (Usage, f64) {
        let model = &self.surroundings.model;
        let usage = self.provider.charge(model, cold, answer.usage.output);
        let cost = model.prices_at(usage.prompt()).bill(&usage);
        self.observe(now, Observation::Answered(&answer.calls, usage));
        (usage, cost)
    }
}
