//! Decisions about the view. Each is logged and also kept in Pi's session, where it follows branches and forks.

use super::{Key, Millis};
use serde::{Deserialize, Serialize};

/// The `customType` of a note in Pi's session.
pub const NOTE_TYPE: &str = "token-optimizer";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Note {
    /// Results from this time on are trimmed under these rules.
    Trim {
        from: Millis,
        rules: Rules,
    },
    /// Results of this span went out untrimmed, because the engine was down.
    Whole {
        from: Millis,
        through: Millis,
    },
    Rewrite(Rewrite),
    /// Answers up to this time go without their reasoning, which the provider would reject.
    DropReasoning {
        through: Millis,
    },
    /// The originals are back, and stay until `Release` or until the window fills.
    Restore,
    Release,
    /// The view became plain Pi's.
    Stop,
    /// Stands for a compaction entry, which ends the rewrites before it.
    Compacted,
}

/// The settings that shape a first trip. They are noted so that changing them leaves sent results alone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rules {
    /// Whether the model has the expand tool.
    pub expandable: bool,
    /// Whether a call that keeps failing gets a line of advice.
    pub guidance: bool,
    pub exempt_tools: Vec<String>,
    pub exempt_commands: Vec<String>,
    pub protected_tools: Vec<String>,
    pub protected_paths: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rewrite {
    pub fold: Option<Fold>,
    /// Calls whose results become stubs.
    pub clear: Vec<Key>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fold {
    /// The last turn of the digest.
    pub through: Key,
    /// The turns up to there that also stay whole.
    pub carry: Vec<Key>,
}
