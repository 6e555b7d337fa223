//! The logged events. Their bincode layout is the stored format: add variants at the end, and change no field.

use super::{Fingerprint, Key, Label, Millis, Model, Note, Redacted, Usage};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub at: Millis,
    pub event: Event,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    SessionStarted(SessionInfo),
    SessionEnded,
    /// The settings as JSON, so that adding one leaves the stored format alone.
    SettingsChanged(Label),
    ModelChanged(Model),
    /// The notes on the current branch are not those in the log: after `/tree`, in a fork, or once a log expired.
    BranchChanged(Vec<Note>),
    Compacted {
        folded: bool,
    },
    /// Pi's history now has its first `kept` messages, then these.
    HistoryChanged {
        kept: u32,
        added: Vec<Seen>,
    },
    ToolReturned(Returned),
    /// The model asked again for a file or a call that had left the view.
    Refetched(Fingerprint),
    /// A request goes out with this much that a rewrite would shed, net of what would be fetched again.
    RentCharged {
        dead_bytes: u64,
    },
    RewritePriced(Pricing),
    Noted(Note),
    ContextSent(Sent),
    Responded(Response),
    /// The provider refused reasoning that no longer follows the history it was written after.
    ReasoningRefused,
    /// The model asked for something that was left out. `call` is absent for a search.
    Retrieved {
        call: Option<Key>,
        found: bool,
    },
    /// A result, or with `cut_head` the start of a command's output that Pi cut from it.
    Archived {
        call: Key,
        cut_head: bool,
        text: Redacted,
    },
    JudgeAsked(Vec<Key>),
    /// Each call's chance of being needed again.
    Judged(Vec<(Key, f64)>),
    CheckpointTaken(Trigger),
    /// The checkpoint's text, and its first line for lists.
    CheckpointWritten {
        title: Redacted,
        text: Redacted,
    },
    Advised(Topic),
    ConsentChanged(ConsentChange),
    /// A session's totals, in the log that all sessions share.
    Summarised(Box<Summary>),
}

impl Event {
    pub fn texts(&self) -> Vec<&Redacted> {
        match self {
            Self::Archived { text, .. } => vec![text],
            Self::CheckpointWritten { title, text } => vec![title, text],
            _ => vec![],
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SessionInfo {
    pub id: Label,
    pub project: Label,
    /// Pi's session file.
    pub file: Option<Label>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seen {
    pub print: Fingerprint,
    pub bytes: u64,
}

/// A tool result on its first trip, and what trimming made of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Returned {
    pub call: Key,
    /// Equal for calls with the same tool and arguments.
    pub signature: Fingerprint,
    pub failed: bool,
    pub bytes: u64,
    pub sent_bytes: u64,
    /// The names of the rules that shortened it.
    pub rules: Vec<String>,
}

/// Why a rewrite was made, in the prices of the moment.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pricing {
    pub reason: Reason,
    pub shed_tokens: u64,
    pub price: f64,
    pub saving_per_request: f64,
    pub rent_paid: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reason {
    RentPaid,
    Free(Break),
    WindowFilling,
    TierAhead,
}

/// Why a request could not reuse the whole prompt cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Break {
    Rewrite,
    Idle,
    ModelSwitch,
    PromptChanged,
    Compaction,
    Branch,
    OtherExtension,
    Unknown,
}

impl Break {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Rewrite => "a rewrite of the view",
            Self::Idle => "the cache expired while idle",
            Self::ModelSwitch => "a model switch",
            Self::PromptChanged => "a changed prompt or tool list",
            Self::Compaction => "a compaction",
            Self::Branch => "a move to another branch",
            Self::OtherExtension => "another extension changed the history",
            Self::Unknown => "no cause on this side",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sent {
    /// How many messages Pi's history held.
    pub messages: u32,
    pub held_bytes: u64,
    pub sent_bytes: u64,
    /// The cache break that plain Pi would have had as well.
    pub cause: Option<Break>,
    pub warmed_at: Option<Millis>,
    pub expandable: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Response {
    pub usage: Usage,
    /// Dollars, or the default ratios' units for a model without prices.
    pub cost: f64,
    /// What plain Pi would have been billed.
    pub plain_cost: f64,
    pub plain_tokens: u64,
    pub priced: bool,
    pub miss: Option<Miss>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Miss {
    pub cause: Break,
    pub tokens: u64,
    /// Over what a hit would have cost.
    pub price: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Trigger {
    /// Pi's history passed this percentage of the window.
    Fill(u8),
    Progress,
    Compaction,
    SessionEnd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Topic {
    Loop,
    CacheMiss(Break),
    FreshSession,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ConsentChange {
    Granted {
        notice: u32,
    },
    Declined,
    Reset,
    Enabled(bool),
    Judge(bool),
    /// A session or project, by its hash, was purged. Windows that are open on it stop storing.
    Forgot(Fingerprint),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub session: Label,
    pub project: Label,
    /// The hashes that name the session's log: its project's, then its own.
    pub log: (Fingerprint, Fingerprint),
    /// When that log began. A session resumed after its log expired gets a second summary.
    pub since: Millis,
    pub days: Vec<Trend>,
    pub quality: Option<u8>,
}

/// One model's totals for one UTC day of a session.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trend {
    /// The day's first request.
    pub at: Millis,
    pub model: String,
    pub requests: u32,
    pub rewrites: u32,
    pub usage: Usage,
    /// Dollars; 0 for a model without prices.
    pub cost: f64,
    pub saved_tokens: i64,
    /// Dollars; absent for a model without prices.
    pub saved: Option<f64>,
}
