//! Reads a session file of version 1, 2 or 3 into a tree of entries.

use super::{Content, PiMessage, PiModel, PiUsage, parse_line};
use crate::events::{Message, Millis, NOTE_TYPE, Note};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use std::{path::Path, sync::Arc};

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("cannot read it: {0}")]
    Io(#[from] std::io::Error),
    #[error("it is not a Pi session: it does not start with a line of JSON whose \"type\" is \"session\"")]
    NotASession,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Header {
    #[serde(rename = "type")]
    kind: String,
    pub id: String,
    pub cwd: String,
    pub timestamp: String,
    pub parent_session: Option<String>,
    pub token_optimizer_case: Option<Value>,
}

#[derive(Debug, Default)]
pub struct Session {
    pub header: Header,
    pub entries: Vec<Entry>,
    pub damaged: Vec<Damage>,
}

/// A line that was skipped.
#[derive(Clone, Debug, PartialEq)]
pub struct Damage {
    pub line: usize,
    pub cause: String,
}

#[derive(Debug)]
pub struct Entry {
    pub parent: Option<usize>,
    pub at: Millis,
    pub kind: Kind,
    pub charge: Option<Charge>,
}

#[derive(Debug)]
pub struct Charge {
    pub model: PiModel,
    pub usage: PiUsage,
}

#[derive(Debug)]
pub enum Kind {
    Message(Arc<Message>),
    /// `messages` are the prompt, if the entry has one, and the summary.
    Compaction {
        messages: Vec<Arc<Message>>,
        first_kept: Option<usize>,
        carried: Vec<usize>,
    },
    /// Another extension replaced a message's content, or took the message out.
    Edit {
        target: usize,
        replacement: Option<Arc<Message>>,
    },
    Note(Note),
    CacheWarmed,
    Other,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Line {
    #[serde(rename = "type")]
    kind: String,
    id: Option<String>,
    parent_id: Option<String>,
    timestamp: Option<Value>,
    message: Option<PiMessage>,
    system_message: Option<PiMessage>,
    summary: Option<String>,
    content: Content,
    first_kept_entry_id: Option<String>,
    first_kept_entry_index: Option<usize>,
    details: Option<Box<RawValue>>,
    custom_type: Option<String>,
    data: Option<Box<RawValue>>,
    target_id: Option<String>,
    replacement: Option<PiMessage>,
    #[serde(rename = "kind")]
    usage_kind: Option<String>,
    usage: Option<PiUsage>,
    provider: Option<String>,
    model: Option<String>,
}

/// What any entry has, whatever its type.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Link {
    #[serde(rename = "type")]
    kind: String,
    id: Option<String>,
    parent_id: Option<String>,
}

impl Link {
    /// An entry of a type that is unknown here may use the known names for other things.
    pub fn of_unknown(line: &str) -> Option<Self> {
        parse_line(line).ok().filter(|link: &Self| !matches!(&*link.kind, "message" | "compaction" | "usage"))
    }
}

pub fn time(timestamp: &str) -> Option<Millis> {
    timestamp.parse::<jiff::Timestamp>().ok()?.as_millisecond().try_into().ok()
}

/// A file's text, in whatever Unicode encoding its byte-order mark names.
pub fn decode(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Hands each line after the header to `read`, and reports those that it refuses.
pub fn each_line<'a>(
    text: &'a str,
    mut read: impl FnMut(&'a str) -> serde_json::Result<()>,
) -> Result<(Header, Vec<Damage>), ReadError> {
    let mut lines = crate::events::lines(text).zip(1..).filter(|(line, _)| !line.trim_start().is_empty()).peekable();
    let header = lines.next().and_then(|(line, _)| parse_line::<Header>(line).ok());
    let header = header.filter(|header| header.kind == "session").ok_or(ReadError::NotASession)?;
    let mut damaged = vec![];
    while let Some((line, number)) = lines.next() {
        let Err(error) = read(line) else { continue };
        let still_being_written = error.is_eof() && lines.peek().is_none() && !text.ends_with('\n');
        if !still_being_written {
            let cause = error.to_string();
            // serde_json quotes the value that it did not expect, which may be anything.
            let cause = if error.is_data() && !cause.contains("recursion") {
                "not an entry that Pi writes"
            } else {
                cause.split(" at line ").next().unwrap_or_default()
            };
            damaged.push(Damage { line: number, cause: cause.into() });
        }
    }
    Ok((header, damaged))
}

impl Session {
    pub fn read(path: &Path) -> Result<Self, ReadError> {
        Self::parse(&decode(&std::fs::read(path)?))
    }

    /// What the entries after a time were billed: answers, summaries, cache warming and all.
    pub fn cost_after(&self, time: Option<Millis>) -> f64 {
        let charges =
            self.entries.iter().filter(|entry| Some(entry.at) > time).filter_map(|entry| entry.charge.as_ref());
        charges.fold(0.0, |cost, charge| cost + charge.usage.dollars())
    }

    pub fn parse(text: &str) -> Result<Self, ReadError> {
        let (mut entries, mut ids) = (vec![], FxHashMap::default());
        let (header, damaged) = each_line(text, |text| {
            let unknown = |link: Link| Line { id: link.id, parent_id: link.parent_id, ..Line::default() };
            let mut line: Line = parse_line(text).or_else(|error| Link::of_unknown(text).map(unknown).ok_or(error))?;
            let id = line.id.take();
            let previous = entries.len().checked_sub(1);
            // Version 1 has no ids, and a parent may be on a damaged line. The entry before stands in for it.
            let parent = if id.is_some() {
                line.parent_id.as_ref().and_then(|parent| ids.get(parent).copied().or(previous))
            } else {
                previous
            };
            let entry = line.into_entry(parent, &entries, &ids);
            ids.extend(id.map(|id| (id, entries.len())));
            entries.push(entry);
            Ok(())
        })?;
        Ok(Self { header, entries, damaged })
    }
}

impl Line {
    fn into_entry(self, parent: Option<usize>, entries: &[Entry], ids: &FxHashMap<String, usize>) -> Entry {
        let stamped = self.timestamp.as_ref().and_then(Value::as_str).and_then(time);
        let at = stamped.or(entries.last().map(|entry| entry.at)).unwrap_or(0);
        let charge = |usage: Option<PiUsage>, [provider, id, api]: [&Option<String>; 3]| {
            let [provider, id, api] = [provider, id, api].map(|name| name.as_deref().unwrap_or_default());
            usage.map(|usage| Charge { model: PiModel::named(provider, id, api), usage })
        };
        let charge = match &self.message {
            Some(message) => charge(message.usage, [&message.provider, &message.model, &message.api]),
            None => charge(self.usage, [&self.provider, &self.model, &None]),
        };
        let made = |role: &str, content, summary| Arc::new(PiMessage::made(role, content, summary).into_message(at));
        let find = |id: Option<&str>| ids.get(id?).copied();
        let kind = match (&*self.kind, self.message) {
            ("message", Some(message)) => Kind::Message(Arc::new(message.into_message(at))),
            ("custom_message", _) => Kind::Message(made("custom", self.content, None)),
            ("branch_summary", _) if self.summary.is_some() => {
                Kind::Message(made("branchSummary", self.content, self.summary))
            }
            ("compaction", _) => {
                let details: Value =
                    self.details.and_then(|details| serde_json::from_str(details.get()).ok()).unwrap_or_default();
                let prompt = self.system_message.map(|message| Arc::new(message.into_message(at)));
                Kind::Compaction {
                    messages: prompt
                        .into_iter()
                        .chain([made("compactionSummary", self.content, self.summary)])
                        .collect(),
                    // Version 1 counts the header as entry 0.
                    first_kept: find(self.first_kept_entry_id.as_deref())
                        .or(self.first_kept_entry_index.and_then(|index| index.checked_sub(1))),
                    carried: details["tokenOptimizerCarried"]
                        .as_array()
                        .into_iter()
                        .flatten()
                        .filter_map(|id| find(id.as_str()))
                        .collect(),
                }
            }
            ("context_edit", _) => {
                match find(self.target_id.as_deref()).map(|target| (target, &entries[target].kind)) {
                    Some((target, Kind::Message(original))) => Kind::Edit {
                        target,
                        replacement: self.replacement.map(|new| Arc::new(new.content.replacing(original))),
                    },
                    _ => Kind::Other,
                }
            }
            ("custom", _) if self.custom_type.as_deref() == Some(NOTE_TYPE) => {
                self.data.and_then(|data| serde_json::from_str(data.get()).ok()).map_or(Kind::Other, Kind::Note)
            }
            ("usage", _) if self.usage_kind.as_deref() == Some("cache_warm") => Kind::CacheWarmed,
            _ => Kind::Other,
        };
        Entry { parent, at, kind, charge }
    }
}
