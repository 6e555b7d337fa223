//! What goes out with a request: the form of each original message, and the digest of those that are folded.

use super::{ReadCache, Transcript};
use crate::events::{Body, Key, result_bytes};
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    Whole,
    Trimmed(Box<Trimmed>),
    Cleared(String),
    Folded,
    WithoutReasoning,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Trimmed {
    pub text: String,
    pub rules: Vec<&'static str>,
    /// Each pointer's source exchange, and the bytes that return if that source goes.
    pub pointers: Vec<(usize, usize)>,
}

/// One user-role message. Blocks are only ever added, so the provider's cache of them holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Digest {
    pub blocks: Vec<Block>,
    /// What follows the blocks about the carried turns. It changes with each fold.
    pub closing: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    pub through: Key,
    /// The item after the block's last turn.
    pub end: usize,
    pub text: Arc<str>,
}

#[derive(Debug, Default)]
pub struct View {
    pub forms: Vec<Form>,
    pub sizes: Vec<usize>,
    /// The items that are not folded, in order.
    pub shown: Vec<usize>,
    pub digest: Digest,
    /// The item that the digest goes before.
    pub head: usize,
    pub bytes: usize,
    pub cache: ReadCache,
    /// The output of checks once more, without its timings.
    pub untimed: ReadCache,
}

impl Digest {
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.blocks.iter().map(|block| &*block.text).chain(self.closing.as_deref())
    }

    pub fn bytes(&self) -> usize {
        self.texts().map(str::len).sum()
    }

    /// The turns before this item are in the digest.
    pub fn end(&self) -> usize {
        self.blocks.last().map_or(0, |block| block.end)
    }
}

impl Form {
    /// The text that replaces a result's.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Trimmed(trimmed) => Some(&trimmed.text),
            Self::Cleared(stub) => Some(stub),
            _ => None,
        }
    }

    pub fn is_gone(&self) -> bool {
        matches!(self, Self::Cleared(_) | Self::Folded)
    }
}

impl View {
    pub fn push(&mut self, form: Form, transcript: &Transcript) {
        let item = &transcript.items[self.forms.len()];
        let size = match (&form, &item.message.body) {
            (Form::Folded, _) => 0,
            (Form::WithoutReasoning, Body::Answer(answer)) => item.bytes - answer.reasoning_bytes,
            _ => form.text().map_or(item.bytes, result_bytes),
        };
        if form != Form::Folded {
            self.shown.push(self.forms.len());
        }
        self.forms.push(form);
        self.sizes.push(size);
        self.bytes += size;
    }

    /// A result's text as the model sees it.
    pub fn result_text<'a>(&'a self, item: usize, transcript: &'a Transcript) -> Option<&'a str> {
        match &self.forms[item] {
            Form::Folded => None,
            form => form.text().or(transcript.items[item].message.result().map(|result| &*result.text)),
        }
    }
}
