//! The original messages of one context, with each call paired to its result and indexed.

use super::action::{Action, Kind};
use crate::events::{Body, Call, Fingerprint, Key, Message, Speaker, ToolResult, line_count};
use rustc_hash::FxHashMap;
use std::{ops::Range, sync::Arc};

#[derive(Debug)]
pub struct Item {
    pub message: Arc<Message>,
    pub key: Key,
    pub print: Fingerprint,
    pub bytes: usize,
    /// The item that starts this one's turn: a result's answer, or the item itself.
    pub turn: usize,
    /// An answer's calls, or a result's one call.
    pub exchanges: Range<usize>,
    /// How many answers the context holds up to and including this item's turn.
    pub step: usize,
    /// The bytes of Pi's own history up to and including this item.
    pub held: usize,
}

/// A call and its result.
#[derive(Debug)]
pub struct Exchange {
    pub key: Key,
    pub index: usize,
    pub answer: usize,
    pub result: Option<usize>,
    pub result_lines: usize,
    pub action: Action,
    /// Equal for calls with the same tool and arguments.
    pub signature: Fingerprint,
    /// Equal for calls about the same thing: one file, one checker, or else one tool.
    pub subject: Fingerprint,
}

#[derive(Debug, Default)]
pub struct Transcript {
    project: String,
    pub items: Vec<Item>,
    pub exchanges: Vec<Exchange>,
    turns: FxHashMap<Key, usize>,
    calls: FxHashMap<Key, usize>,
    /// The exchanges of each signature and subject, oldest first.
    related: FxHashMap<Fingerprint, Vec<usize>>,
}

impl Transcript {
    pub fn new(project: &str) -> Self {
        Self { project: project.into(), ..Self::default() }
    }

    pub fn project(&self) -> &str {
        &self.project
    }

    pub fn push(&mut self, message: Arc<Message>) {
        let index = self.items.len();
        let (step, held) = (self.step(), self.held_bytes());
        let (print, bytes) = (message.print(), message.bytes());
        let first_call = message.answer().and_then(|answer| answer.calls.first()).map_or("", |call| &call.id);
        // A turn's key must survive another extension's edits to its text.
        let identity = if first_call.is_empty() { print.0 } else { message.at };
        let key = unused(&self.turns, Key::of([first_call.as_bytes(), &identity.to_le_bytes()]));
        let held = held + if message.restored { 0 } else { bytes };
        let next = self.exchanges.len();
        let mut item =
            Item { message: message.clone(), key, print, bytes, turn: index, exchanges: next..next, step, held };
        match &message.body {
            Body::Answer(answer) if !answer.broken => {
                answer.calls.iter().for_each(|call| self.open(call, index, key));
                (item.step, item.exchanges.end) = (step + 1, self.exchanges.len());
            }
            Body::Result(result) => {
                // Providers reuse call ids, so a result belongs to the newest call that has its id.
                let waits = |&at: &usize| self.call(&self.exchanges[at]).id == result.call_id;
                if let Some(at) = (0..next).rfind(waits).filter(|&at| self.exchanges[at].result.is_none()) {
                    let exchange = &mut self.exchanges[at];
                    (exchange.result, exchange.result_lines) = (Some(index), line_count(&result.text));
                    (item.turn, item.exchanges) = (exchange.answer, at..at + 1);
                }
            }
            _ => {}
        }
        self.turns.insert(key, index);
        self.items.push(item);
    }

    fn open(&mut self, call: &Call, answer: usize, turn: Key) {
        let index = self.exchanges.len();
        let key = unused(&self.calls, Key::of([&*turn.to_string(), &call.id]));
        let action = Action::of(call, &self.project);
        let checker = action.script.as_ref().filter(|_| action.kind == Kind::Check);
        let subject = match (&action.file, checker.and_then(|script| script.sources().next())) {
            (Some(file), _) => Fingerprint::of(["file", file]),
            (_, Some(words)) => Fingerprint::of(["check", &words[0]]),
            _ => Fingerprint::of(["tool", &call.tool]),
        };
        let signature = signature(call);
        for relation in [signature, subject] {
            self.related.entry(relation).or_default().push(index);
        }
        self.calls.insert(key, index);
        self.exchanges.push(Exchange { key, index, answer, result: None, result_lines: 0, action, signature, subject });
    }

    pub fn truncate(&mut self, length: usize) {
        while let Some(item) = self.items.len().checked_sub(length + 1).and_then(|_| self.items.pop()) {
            self.turns.remove(&item.key);
            if item.message.result().is_some() {
                item.exchanges.for_each(|at| self.exchanges[at].result = None);
                continue;
            }
            for exchange in self.exchanges.drain(item.exchanges) {
                self.calls.remove(&exchange.key);
                for relation in [exchange.signature, exchange.subject] {
                    self.related.entry(relation).or_default().pop();
                }
            }
        }
    }

    pub fn step(&self) -> usize {
        self.items.last().map_or(0, |item| item.step)
    }

    pub fn held_bytes(&self) -> usize {
        self.items.last().map_or(0, |item| item.held)
    }

    /// Where the messages start that the model has not answered yet.
    pub fn unseen_from(&self) -> usize {
        let step = self.step();
        self.items.partition_point(|item| item.step < step) + usize::from(step > 0)
    }

    /// Whether the user spoke after the model's last answer.
    pub fn at_prompt(&self) -> bool {
        self.items[self.unseen_from()..].iter().any(|item| item.message.is_from(Speaker::User))
    }

    /// How many leading items are the prompt and an earlier summary, which no fold takes.
    pub fn head(&self) -> usize {
        let leads = |item: &&Item| item.message.is_system() || item.message.is_from(Speaker::CompactionSummary);
        self.items.iter().take_while(leads).count()
    }

    pub fn turn_of(&self, key: Key) -> Option<usize> {
        self.turns.get(&key).copied()
    }

    pub fn exchange_of(&self, key: Key) -> Option<&Exchange> {
        self.calls.get(&key).map(|&at| &self.exchanges[at])
    }

    pub fn exchanges_in(&self, item: usize) -> &[Exchange] {
        &self.exchanges[self.items[item].exchanges.clone()]
    }

    pub fn call(&self, exchange: &Exchange) -> &Call {
        let item = &self.items[exchange.answer];
        let calls = item.message.answer().map_or(&[][..], |answer| &answer.calls);
        &calls[exchange.index - item.exchanges.start]
    }

    pub fn result(&self, exchange: &Exchange) -> Option<&ToolResult> {
        self.items[exchange.result?].message.result()
    }

    pub fn succeeded(&self, exchange: &Exchange) -> bool {
        self.result(exchange).is_some_and(|result| !result.failed)
    }

    pub fn failed(&self, exchange: &Exchange) -> bool {
        self.result(exchange).is_some_and(|result| result.failed)
    }

    pub fn step_of(&self, exchange: &Exchange) -> usize {
        self.items[exchange.answer].step
    }

    pub fn latest_like(&self, call: &Call) -> Option<&Exchange> {
        self.related.get(&signature(call))?.last().map(|&at| &self.exchanges[at])
    }

    /// The exchanges before this one that share a signature or subject with it, newest first.
    pub fn earlier(&self, exchange: &Exchange, relation: Fingerprint) -> impl Iterator<Item = &Exchange> {
        let all = &self.related[&relation];
        all[..all.partition_point(|&at| at < exchange.index)].iter().rev().map(|&at| &self.exchanges[at])
    }

    /// The exchanges after this one that share a signature or subject with it, newest first.
    pub fn later(&self, exchange: &Exchange, relation: Fingerprint) -> impl Iterator<Item = &Exchange> {
        let all = &self.related[&relation];
        all[all.partition_point(|&at| at <= exchange.index)..].iter().rev().map(|&at| &self.exchanges[at])
    }
}

/// A command is the same command under another timeout.
fn signature(call: &Call) -> Fingerprint {
    call.text("command").filter(|_| call.tool == "bash").map_or(call.print, |command| Fingerprint::of([command]))
}

fn unused(taken: &FxHashMap<Key, usize>, mut key: Key) -> Key {
    while taken.contains_key(&key) {
        key = key.successor();
    }
    key
}
