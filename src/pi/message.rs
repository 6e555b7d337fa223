//! A message as Pi writes it, in a session file or on the wire.

use crate::events::{Answer, Body, Call, Fingerprint, Message, Millis, Prices, Said, Speaker, ToolResult, Usage};
use serde::Deserialize;
use serde::de::{Deserializer, SeqAccess, Visitor};
use serde_json::{Value, value::RawValue};
use std::{borrow::Cow, fmt};

/// A signature holds the whole reasoning, encrypted and in base64, behind a header of about this size.
const SIGNATURE_HEADER_BYTES: usize = 1200;

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PiMessage {
    pub role: String,
    pub timestamp: Option<f64>,
    pub content: Content,
    pub provider: Option<String>,
    pub model: Option<String>,
    pub api: Option<String>,
    pub usage: Option<PiUsage>,
    stop_reason: Option<String>,
    error_message: Option<String>,
    tool_call_id: Option<String>,
    tool_name: Option<String>,
    is_error: Option<bool>,
    /// The extension lifts this out of `details`, which it does not send.
    full_output_path: Option<String>,
    pub summary: Option<String>,
    command: Option<String>,
    output: Option<String>,
    exit_code: Option<i64>,
    exclude_from_context: Option<bool>,
    sections: Option<serde_json::Map<String, Value>>,
    tools_added: Option<Box<RawValue>>,
    restored: bool,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PiUsage {
    input: Option<f64>,
    output: Option<f64>,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
    pub cost: Option<PiCost>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PiCost {
    input: Option<f64>,
    output: Option<f64>,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
    total: Option<f64>,
}

impl PiUsage {
    pub fn tokens(&self) -> Usage {
        // Through `u32`, so that an absurd count cannot overflow a sum.
        let count = |tokens: Option<f64>| u64::from(tokens.unwrap_or(0.0) as u32);
        Usage {
            input: count(self.input),
            output: count(self.output),
            cache_read: count(self.cache_read),
            cache_write: count(self.cache_write),
        }
    }

    pub fn dollars(&self) -> f64 {
        self.cost.and_then(|cost| cost.total).unwrap_or(0.0)
    }

    /// The prices that this usage shows. A kind of token that it did not use has none.
    pub fn prices(&self) -> Prices {
        let cost = self.cost.unwrap_or_default();
        let price = |cost: Option<f64>, tokens: Option<f64>| {
            cost.zip(tokens.filter(|&tokens| tokens > 0.0))
                .map_or(0.0, |(cost, tokens)| (cost / tokens * 1e10).round() / 1e4)
        };
        Prices {
            input: price(cost.input, self.input),
            output: price(cost.output, self.output),
            cache_read: price(cost.cache_read, self.cache_read),
            cache_write: price(cost.cache_write, self.cache_write),
        }
    }
}

/// A string, a list of blocks, or nothing.
#[derive(Debug, Default)]
pub struct Content {
    text: Option<String>,
    reasoning: Option<String>,
    reasoning_bytes: usize,
    images: usize,
    calls: Vec<Call>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Block<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    text: Option<String>,
    thinking: Option<String>,
    #[serde(borrow)]
    thinking_signature: Option<&'a RawValue>,
    id: Option<String>,
    name: Option<String>,
    arguments: Value,
}

fn append(to: &mut Option<String>, more: Option<String>) {
    match (to.as_mut(), more) {
        (Some(text), Some(more)) => text.extend(["\n", &more]),
        (None, more) => *to = more,
        _ => {}
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for Content {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("text or a list of content blocks")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E>(self, text: &str) -> Result<Self, E> {
        Ok(Self { text: Some(text.into()), ..self })
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut blocks: A) -> Result<Self, A::Error> {
        while let Some(block) = blocks.next_element::<Block>()? {
            match &*block.kind {
                "text" => append(&mut self.text, block.text),
                "image" => self.images += 1,
                "toolCall" => self.calls.push(Call::new(
                    block.id.unwrap_or_default(),
                    block.name.unwrap_or_default(),
                    block.arguments,
                )),
                "thinking" => {
                    let signature = block.thinking_signature.map_or(0, |signature| signature.get().len());
                    let encrypted = signature.saturating_sub(SIGNATURE_HEADER_BYTES) / 2;
                    self.reasoning_bytes += block.thinking.as_ref().map_or(0, String::len).max(encrypted).max(1);
                    append(&mut self.reasoning, block.thinking);
                }
                _ => {}
            }
        }
        Ok(self)
    }
}

impl Content {
    /// A message with this in place of its own content.
    pub(super) fn replacing(self, original: &Message) -> Message {
        let (mut message, text) = (original.clone(), self.text.unwrap_or_default());
        match &mut message.body {
            Body::Said(said) => (said.text, said.images) = (text, self.images),
            Body::Result(result) => (result.text, result.images) = (text.into(), self.images),
            Body::Answer(answer) => {
                (answer.text, answer.calls, answer.reasoning_bytes) = (text, self.calls, self.reasoning_bytes)
            }
            Body::System { .. } | Body::Unsent => {}
        }
        message
    }
}

impl PiMessage {
    /// The message that Pi makes of an entry which is not a message itself.
    pub(super) fn made(role: &str, content: Content, summary: Option<String>) -> Self {
        Self { role: role.into(), content, summary, ..Self::default() }
    }

    /// `fallback_time` serves a message without a timestamp of its own.
    pub fn into_message(self, fallback_time: Millis) -> Message {
        let Content { text, reasoning, reasoning_bytes, images, calls } = self.content;
        let text = text.unwrap_or_default();
        let said = |speaker, text| Body::Said(Said { speaker, text, images });
        let body = match &*self.role {
            "system" => {
                let sections = self.sections.iter().flat_map(|sections| sections.values().filter_map(Value::as_str));
                let parts: Vec<&str> =
                    sections.chain([&*text]).chain(self.tools_added.as_deref().map(RawValue::get)).collect();
                Body::System { bytes: parts.iter().map(|part| part.len()).sum(), print: Fingerprint::of(parts) }
            }
            "user" => said(Speaker::User, text),
            "custom" | "hookMessage" => said(Speaker::Extension, text),
            "branchSummary" => said(Speaker::BranchSummary, self.summary.unwrap_or_default()),
            "compactionSummary" => said(Speaker::CompactionSummary, self.summary.unwrap_or_default()),
            "bashExecution" if self.exclude_from_context != Some(true) => {
                let ending = self
                    .exit_code
                    .filter(|&code| code != 0)
                    .map_or(String::new(), |code| format!("\nExit code {code}"));
                said(
                    Speaker::UserShell,
                    format!("Ran `{}`\n{}{ending}", self.command.unwrap_or_default(), self.output.unwrap_or_default()),
                )
            }
            "assistant" => Body::Answer(Answer {
                text,
                reasoning: reasoning.unwrap_or_default(),
                reasoning_bytes,
                calls,
                usage: self.usage.unwrap_or_default().tokens(),
                broken: matches!(self.stop_reason.as_deref(), Some("aborted" | "error")),
                error: self.error_message,
            }),
            "toolResult" => Body::Result(ToolResult {
                call_id: self.tool_call_id.unwrap_or_default(),
                tool: self.tool_name.unwrap_or_default(),
                text: text.into(),
                images,
                failed: self.is_error == Some(true),
                full_output_path: self.full_output_path,
            }),
            _ => Body::Unsent,
        };
        let at = self.timestamp.filter(|at| (0.0..LATEST_TIME).contains(at)).map_or(fallback_time, |at| at as Millis);
        Message { at, body, restored: self.restored }
    }
}

/// The year 9000, in milliseconds.
const LATEST_TIME: f64 = 2.2e14;

/// Parses one line of JSON. JavaScript writes lone surrogates, which serde_json refuses: they become U+FFFD.
pub fn parse_line<T: serde::de::DeserializeOwned>(line: &str) -> serde_json::Result<T> {
    serde_json::from_str(line)
        .or_else(|error| well_formed(line).map_or(Err(error), |mended| serde_json::from_str(&mended)))
}

pub fn well_formed(json: &str) -> Option<String> {
    static ESCAPES: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
        regex::Regex::new(r"(?i-u)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|\\ud[89a-f][0-9a-f]{2}")
            .expect("a valid pattern")
    });
    let mended = ESCAPES.replace_all(
        json,
        |found: &regex::Captures| if found[0].len() == 6 { r"\ufffd".into() } else { found[0].to_owned() },
    );
    (mended != json).then(|| mended.into_owned())
}
