//! Composes the view from the originals and the layout.
//!
//! A message's form depends only on the layout and on what precedes it. So the view grows by appending, comes out
//! the same after a restart, and has its pointers filled in again whenever a rewrite takes their source.

use super::protect::{Protection, Shield};
use super::shortest::FirstTrip;
use super::trim::Repeat;
use super::{advice, clear, digest, pointers, supersede};
use crate::events::{Body, MARKER, Message, Rules, ToolResult};
use crate::projections::action::{Kind, written_text};
use crate::projections::{Block, Digest, Exchange, Form, Layout, Transcript, Trimmed, View};
use std::sync::Arc;

#[derive(Debug, Default)]
pub struct Scene {
    pub transcript: Transcript,
    pub view: View,
    /// By exchange.
    pub standings: Vec<Standing>,
    /// The forms before this item are unchanged since `take_changes`.
    unchanged: usize,
    /// The items before this one have their standings.
    appraised: usize,
    layout: Layout,
    shields: Vec<Shield>,
}

#[derive(Clone, Copy, Debug)]
pub struct Standing {
    pub protection: Protection,
    pub superseded: bool,
    /// The size of its line in a digest.
    pub line_bytes: usize,
}

impl Scene {
    pub fn new(project: &str) -> Self {
        Self { transcript: Transcript::new(project), ..Self::default() }
    }

    /// Keeps the first `kept` messages and adds the others. `compose` must follow.
    pub fn update(&mut self, kept: usize, added: impl IntoIterator<Item = Arc<Message>>) {
        if kept < self.transcript.items.len() {
            self.transcript.truncate(kept);
            self.view = View::default();
            self.forget_standings();
        }
        added.into_iter().for_each(|message| self.transcript.push(message));
    }

    /// The first item whose form may differ from the last time that this was asked.
    pub fn take_changes(&mut self) -> usize {
        std::mem::replace(&mut self.unchanged, self.view.forms.len())
    }

    pub fn compose(&mut self, layout: &Layout) {
        if *layout != self.layout || self.view.forms.is_empty() {
            if layout.current_rules() != self.layout.current_rules() {
                self.forget_standings();
            }
            self.layout = layout.clone();
            let blocks = std::mem::take(&mut self.view.digest.blocks);
            let digest = self.digest(blocks);
            self.view = View { bytes: digest.bytes(), digest, head: self.transcript.head(), ..View::default() };
            self.unchanged = 0;
        }
        let length = self.transcript.items.len();
        (std::mem::replace(&mut self.appraised, length)..length).for_each(|index| self.appraise(index));
        for index in self.view.forms.len()..length {
            let form = self.form(index);
            self.view.push(form, &self.transcript);
        }
    }

    fn forget_standings(&mut self) {
        (self.standings, self.appraised) = (vec![], 0);
    }

    /// `written` holds blocks that can be used again.
    fn digest(&self, written: Vec<Block>) -> Digest {
        let (transcript, mut blocks) = (&self.transcript, Vec::<Block>::new());
        for &through in &self.layout.folds {
            let start = blocks.last().map_or(transcript.head(), |block| block.end);
            let Some(end) = transcript.turn_of(through).map(|turn| turn + 1).filter(|&end| end > start) else {
                continue;
            };
            blocks.push(written.get(blocks.len()).filter(|block| block.through == through).cloned().unwrap_or_else(
                || {
                    let header = if blocks.is_empty() {
                        digest::HEADER.to_owned()
                    } else {
                        format!("{MARKER}The digest goes on.]\n")
                    };
                    Block { through, end, text: (header + &digest::entries(transcript, start..end)).into() }
                },
            ));
        }
        let end = blocks.last().map_or(0, |block| block.end);
        let mut carried: Vec<usize> = self.layout.carried.iter().filter_map(|&key| transcript.turn_of(key)).collect();
        carried.retain(|&turn| turn < end);
        carried.sort_unstable();
        Digest { closing: digest::closing(transcript, &carried, end), blocks }
    }

    fn shield(&mut self, rules: &Rules) -> usize {
        self.shields.iter().position(|shield| shield.rules == *rules).unwrap_or_else(|| {
            self.shields.push(Shield::new(rules));
            self.shields.len() - 1
        })
    }

    /// Works out, once for each message, the facts that later decisions need.
    fn appraise(&mut self, index: usize) {
        let shield = self.shield(&self.layout.current_rules().cloned().unwrap_or_default());
        let transcript = &self.transcript;
        for exchange in transcript.exchanges_in(index).iter().filter(|exchange| exchange.answer == index) {
            let protection = self.shields[shield].protection(exchange, transcript);
            let line_bytes = digest::call_line(exchange, transcript).len();
            self.standings.push(Standing { protection, superseded: false, line_bytes });
        }
        let is_result = transcript.items[index].turn != index;
        let Some(exchange) = transcript.exchanges_in(index).first().filter(|_| is_result) else { return };
        let by_subject = exchange.action.kind != Kind::Shell && exchange.action.kind != Kind::Search;
        let replaces_plan = self.standings[exchange.index].protection == Protection::Latest
            && exchange.action.file.is_none()
            && transcript.succeeded(exchange);
        for earlier in
            transcript.earlier(exchange, if by_subject { exchange.subject } else { exchange.signature }).take(64)
        {
            let standing = &mut self.standings[earlier.index];
            standing.superseded =
                standing.superseded || replaces_plan || supersede::supersedes(exchange, earlier, transcript);
        }
    }

    fn form(&mut self, index: usize) -> Form {
        let (transcript, layout) = (&self.transcript, &self.layout);
        let item = &transcript.items[index];
        let in_digest = (self.view.head..self.view.digest.end()).contains(&item.turn);
        let folded =
            in_digest && !item.message.is_system() && !layout.carried.contains(&transcript.items[item.turn].key);
        // Plain Pi's view has no restored turns.
        if folded || item.message.restored && layout.current_rules().is_none() {
            return Form::Folded;
        }
        match &item.message.clone().body {
            Body::Answer(answer) if !answer.broken && answer.reasoning_bytes > 0 => {
                let rejected = layout.reasoning_dropped_through.is_some_and(|through| item.message.at <= through);
                if rejected { Form::WithoutReasoning } else { Form::Whole }
            }
            Body::Result(result) => match transcript.exchanges_in(index).first() {
                Some(exchange) if layout.cleared.contains(&exchange.key) => {
                    Form::Cleared(clear::stub(exchange, result))
                }
                Some(exchange) => self.first_trip(exchange.index, item.message.at, result),
                None => Form::Whole,
            },
            _ => Form::Whole,
        }
    }

    fn first_trip(&mut self, exchange: usize, at: u64, result: &ToolResult) -> Form {
        if self.layout.current_rules().is_none() {
            return Form::Whole;
        }
        if result.failed {
            let guided = self.layout.rules_at(at).is_some_and(|rules| rules.guidance) && result.images == 0;
            let guidance =
                guided.then(|| advice::for_model(&self.transcript.exchanges[exchange], &self.transcript)).flatten();
            let with =
                |line| Trimmed { text: format!("{}\n{line}", result.text), rules: vec!["guidance"], pointers: vec![] };
            pointers::remember(
                &mut self.view,
                result.text.clone(),
                &[],
                &self.transcript.exchanges[exchange],
                &self.transcript,
            );
            return guidance.map_or(Form::Whole, |line| Form::Trimmed(Box::new(with(line))));
        }
        let shield = self.layout.rules_at(at).cloned().map(|rules| self.shield(&rules));
        let (transcript, exchange) = (&self.transcript, &self.transcript.exchanges[exchange]);
        if exchange.action.changes_file() {
            self.view.cache.add(exchange.index, written_text(transcript.call(exchange)).into(), |_| true);
            return Form::Whole;
        }
        let repeat = self.repeat(exchange, result);
        let shield = shield.map(|at| &self.shields[at]).filter(|shield| {
            let wanted_whole = repeat == Repeat::AtOnce || exchange.action.kind == Kind::Expand || result.images > 0;
            !wanted_whole && shield.protection(exchange, transcript) == Protection::None
        });
        let trip = shield.and_then(|shield| {
            FirstTrip::shortest(&result.text, exchange, repeat, shield.rules.expandable, transcript, &self.view)
        });
        let Some(trip) = trip else {
            pointers::remember(&mut self.view, result.text.clone(), &[], exchange, transcript);
            return Form::Whole;
        };
        pointers::remember(&mut self.view, trip.base, &trip.runs, exchange, transcript);
        Form::Trimmed(Box::new(trip.trimmed))
    }

    /// A model that asks again for the same thing was not served by what it got.
    fn repeat(&self, exchange: &Exchange, result: &ToolResult) -> Repeat {
        let transcript = &self.transcript;
        let steps_since = |earlier: &Exchange| transcript.step_of(exchange) - transcript.step_of(earlier);
        let last_touch =
            transcript.earlier(exchange, exchange.subject).find(|earlier| earlier.answer != exchange.answer);
        let missed_edit = last_touch.is_some_and(|last| last.action.kind == Kind::Edit && transcript.failed(last));
        let Some(previous) = transcript.earlier(exchange, exchange.signature).next() else {
            return if missed_edit { Repeat::AtOnce } else { Repeat::No };
        };
        let form = previous.result.and_then(|item| self.view.forms.get(item));
        let was_trimmed = matches!(form, Some(Form::Trimmed(_)));
        let nothing_changed = || {
            !transcript.exchanges[previous.index..exchange.index].iter().any(|between| between.action.changes_file())
        };
        if missed_edit || was_trimmed && steps_since(previous) == 1 && nothing_changed() {
            Repeat::AtOnce
        } else if transcript.result(previous).is_some_and(|earlier| earlier.text == result.text) {
            Repeat::Later
        } else {
            Repeat::No
        }
    }
}
