//! A message of Pi's conversation. These are the originals: they are observed, and never logged.

use super::{Fingerprint, Millis, Usage};
use serde_json::Value;
use std::sync::Arc;

/// Sizes are bytes of text. These stand for what a provider adds around it.
const BLOCK_BYTES: usize = 10;
const CALL_BYTES: usize = 66;
const IMAGE_BYTES: usize = 5000;

#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub at: Millis,
    pub body: Body,
    /// Put back after a compaction by the extension: Pi's own history no longer holds it.
    pub restored: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    /// The prompt and tool declarations, or a change to them.
    System {
        bytes: usize,
        print: Fingerprint,
    },
    Said(Said),
    Answer(Answer),
    Result(ToolResult),
    /// Pi holds it but does not send it.
    Unsent,
}

/// Anything that reaches the model in the user's role.
#[derive(Clone, Debug, PartialEq)]
pub struct Said {
    pub speaker: Speaker,
    pub text: String,
    pub images: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speaker {
    User,
    UserShell,
    Extension,
    BranchSummary,
    CompactionSummary,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Answer {
    pub text: String,
    pub reasoning: String,
    /// The reasoning's size to the provider, which is larger than its text where that is a summary.
    pub reasoning_bytes: usize,
    pub calls: Vec<Call>,
    pub usage: Usage,
    /// Aborted or failed. Pi never sends such an answer again.
    pub broken: bool,
    pub error: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub id: String,
    pub tool: String,
    pub arguments: Value,
    pub print: Fingerprint,
    pub bytes: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolResult {
    pub call_id: String,
    pub tool: String,
    pub text: Arc<str>,
    pub images: usize,
    pub failed: bool,
    /// Where Pi saved a command's output before it cut it.
    pub full_output_path: Option<String>,
}

impl Call {
    pub fn new(id: String, tool: String, arguments: Value) -> Self {
        let json = serde_json::to_vec(&arguments).unwrap_or_default();
        let (print, bytes) = (Fingerprint::of([&json, tool.as_bytes()]), tool.len() + json.len() + CALL_BYTES);
        Self { id, tool, arguments, print, bytes }
    }

    pub fn text(&self, argument: &str) -> Option<&str> {
        self.arguments.get(argument)?.as_str()
    }
}

/// The size of a tool result that holds only this text.
pub fn result_bytes(text: &str) -> usize {
    text.len() + CALL_BYTES
}

impl Message {
    pub fn new(at: Millis, body: Body) -> Self {
        Self { at, body, restored: false }
    }

    pub fn bytes(&self) -> usize {
        match &self.body {
            Body::System { bytes, .. } => *bytes,
            Body::Said(said) => said.text.len() + said.images * IMAGE_BYTES + BLOCK_BYTES,
            Body::Answer(answer) if !answer.broken => {
                let calls: usize = answer.calls.iter().map(|call| call.bytes).sum();
                answer.text.len() + answer.reasoning_bytes + calls + BLOCK_BYTES
            }
            Body::Result(result) => result_bytes(&result.text) + result.images * IMAGE_BYTES,
            Body::Answer(_) | Body::Unsent => 0,
        }
    }

    pub fn print(&self) -> Fingerprint {
        let at = self.at.to_le_bytes();
        match &self.body {
            Body::System { print, .. } => *print,
            Body::Said(said) => Fingerprint::of([said.text.as_bytes(), &at]),
            Body::Answer(answer) => {
                let calls: Vec<u8> = answer.calls.iter().flat_map(|call| call.print.0.to_le_bytes()).collect();
                Fingerprint::of([answer.text.as_bytes(), &calls, &at])
            }
            Body::Result(result) => Fingerprint::of([result.text.as_bytes(), &at]),
            Body::Unsent => Fingerprint(self.at),
        }
    }

    pub fn said(&self) -> Option<&Said> {
        if let Body::Said(said) = &self.body { Some(said) } else { None }
    }

    pub fn answer(&self) -> Option<&Answer> {
        if let Body::Answer(answer) = &self.body { Some(answer) } else { None }
    }

    pub fn result(&self) -> Option<&ToolResult> {
        if let Body::Result(result) = &self.body { Some(result) } else { None }
    }

    pub fn is_from(&self, speaker: Speaker) -> bool {
        self.said().is_some_and(|said| said.speaker == speaker)
    }

    pub fn is_system(&self) -> bool {
        matches!(self.body, Body::System { .. })
    }
}
