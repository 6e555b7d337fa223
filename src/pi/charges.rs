//! A quick pass over a session file for what it was billed, without building its conversation.

use super::{Damage, Header, Link, PiUsage, ReadError, each_line, time, well_formed};
use crate::events::{Millis, Usage};
use serde::Deserialize;
use serde::de::{Deserializer, SeqAccess, Visitor};
use serde_json::value::RawValue;
use std::{borrow::Cow, fmt};

#[derive(Debug, Default)]
pub struct Charges {
    pub header: Header,
    /// The names that `Billed` and `ToolUse` refer to.
    pub names: Vec<String>,
    pub billed: Vec<Billed>,
    pub tools: Vec<ToolUse>,
    pub damaged: Vec<Damage>,
}

/// Any entry that carries usage.
#[derive(Clone, Debug)]
pub struct Billed {
    pub at: Millis,
    pub model: usize,
    pub usage: Usage,
    pub cost: f64,
    /// The tools that the answer called.
    pub calls: Vec<usize>,
}

#[derive(Clone, Copy, Debug)]
pub struct ToolUse {
    pub at: Millis,
    pub tool: usize,
    /// The model that called it.
    pub model: usize,
    pub bytes: usize,
    pub failed: bool,
}

/// A string that is borrowed unless it has escapes.
#[derive(Default, Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// An entry and its message name their usage with the same fields.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Fields<'a> {
    #[serde(borrow)]
    timestamp: Option<&'a RawValue>,
    message: Option<Box<Fields<'a>>>,
    usage: Option<PiUsage>,
    provider: Option<Text<'a>>,
    model: Option<Text<'a>>,
    tool_name: Option<Text<'a>>,
    is_error: Option<bool>,
    content: Sizes<'a>,
}

#[derive(Default)]
struct Sizes<'a> {
    text_bytes: usize,
    calls: Vec<Text<'a>>,
}

#[derive(Deserialize)]
struct Block<'a> {
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    name: Option<Text<'a>>,
}

impl<'de: 'a, 'a> Deserialize<'de> for Sizes<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de: 'a, 'a> Visitor<'de> for Sizes<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("text or a list of content blocks")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E>(self, text: &str) -> Result<Self, E> {
        Ok(Self { text_bytes: text.len(), ..self })
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut blocks: A) -> Result<Self, A::Error> {
        while let Some(Block { text, name }) = blocks.next_element()? {
            self.text_bytes += text.map_or(0, |text| text.get().len());
            self.calls.extend(name);
        }
        Ok(self)
    }
}

impl Charges {
    pub fn parse(text: &str) -> Result<Self, ReadError> {
        let mut charges = Self { names: vec!["unknown".into()], ..Self::default() };
        (charges.header, charges.damaged) = each_line(text, |line| {
            let mut add = |line: &str| serde_json::from_str(line).map(|entry| charges.add(entry));
            let added = add(line).or_else(|error| well_formed(line).map_or(Err(error), |mended| add(&mended)));
            added.or_else(|error| Link::of_unknown(line).map(drop).ok_or(error))
        })?;
        Ok(charges)
    }

    fn add(&mut self, mut entry: Fields) {
        let stamp = entry.timestamp;
        let fields = entry.message.take().map_or(entry, |message| *message);
        if fields.usage.is_none() && fields.tool_name.is_none() {
            return;
        }
        let previous = self.billed.last().map_or((0, 0), |billed| (billed.at, billed.model));
        let own_time = || fields.timestamp.and_then(|stamp| stamp.get().parse::<u64>().ok()).filter(|&at| at < 1 << 47);
        let at = stamp.and_then(|stamp| time(stamp.get().trim_matches('"'))).or_else(own_time).unwrap_or(previous.0);
        // A summary's usage names no model: it is the one in use.
        let model = fields
            .model
            .map_or(previous.1, |model| self.name(&format!("{}/{}", fields.provider.unwrap_or_default().0, model.0)));
        if let Some(tool) = fields.tool_name {
            let tool = self.name(&tool.0);
            self.tools.push(ToolUse {
                at,
                tool,
                model,
                bytes: fields.content.text_bytes,
                failed: fields.is_error == Some(true),
            });
        }
        if let Some(usage) = fields.usage {
            let calls = fields.content.calls.iter().map(|tool| self.name(&tool.0)).collect();
            self.billed.push(Billed { at, model, usage: usage.tokens(), cost: usage.dollars(), calls });
        }
    }

    fn name(&mut self, name: &str) -> usize {
        self.names.iter().position(|known| known == name).unwrap_or_else(|| {
            self.names.push(name.into());
            self.names.len() - 1
        })
    }
}

/// For each session, the time up to which its entries are copies of those in an earlier one.
pub fn copied_through(sessions: &[&Charges]) -> Vec<Option<Millis>> {
    let mut copied = vec![None; sessions.len()];
    if sessions.iter().all(|session| session.header.parent_session.is_none()) {
        return copied;
    }
    let mut order: Vec<usize> = (0..sessions.len()).collect();
    order.sort_by_key(|&index| (sessions[index].header.parent_session.is_some(), &sessions[index].header.timestamp));
    // Ids change when Pi migrates a file, so an entry is known by its time and its size.
    let mut seen = rustc_hash::FxHashSet::default();
    for index in order {
        let Charges { header, billed, tools, .. } = sessions[index];
        let entries = || {
            billed
                .iter()
                .map(|billed| (billed.at, billed.usage.prompt() << 24 ^ billed.usage.output))
                .chain(tools.iter().map(|tool| (tool.at, tool.bytes as u64)))
        };
        if header.parent_session.is_some() {
            copied[index] = entries().filter(|entry| seen.contains(entry)).map(|(at, _)| at).max();
        }
        seen.extend(entries());
    }
    copied
}
