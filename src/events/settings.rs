//! What users can set. `host::config` reads and checks the values; docs/settings.md describes them.

use super::Rules;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    Trim,
    Clear,
    Fold,
}

impl Mode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Trim => "trim",
            Self::Clear => "clear",
            Self::Fold => "fold",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Settings {
    pub mode: Mode,
    pub protected_tools: Vec<String>,
    pub protected_paths: Vec<String>,
    pub exempt_tools: Vec<String>,
    pub exempt_commands: Vec<String>,
    pub keep_recent_tokens: u64,
    pub trigger_tokens: Option<u64>,
    pub trigger_fill: Option<f64>,
    pub max_payback_requests: Option<u64>,
    pub cache_mark: bool,
    pub guided_compaction: bool,
    pub model_guidance: bool,
    pub judge_model: Option<String>,
    pub judge_keep_threshold: f64,
    pub judge_timeout_ms: u64,
    pub archive_retention_hours: u64,
    pub archive_retention_max_files: u64,
    pub archive_retention_max_bytes: u64,
    pub checkpoint_retention_days: u64,
    pub checkpoint_retention_max: u64,
    pub checkpoint_event_max: u64,
    pub quality_cache_retention_days: u64,
    pub trends_retention_days: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            mode: Mode::Fold,
            protected_tools: vec![],
            protected_paths: vec![],
            exempt_tools: vec![],
            exempt_commands: vec![],
            keep_recent_tokens: 12_000,
            trigger_tokens: None,
            trigger_fill: None,
            max_payback_requests: None,
            cache_mark: true,
            guided_compaction: true,
            model_guidance: false,
            judge_model: None,
            judge_keep_threshold: 0.25,
            judge_timeout_ms: 5000,
            archive_retention_hours: 24,
            archive_retention_max_files: 1000,
            archive_retention_max_bytes: 100 << 20,
            checkpoint_retention_days: 7,
            checkpoint_retention_max: 50,
            checkpoint_event_max: 1000,
            quality_cache_retention_days: 7,
            trends_retention_days: 0,
        }
    }
}

impl Settings {
    pub fn rules(&self, expandable: bool) -> Rules {
        Rules {
            expandable,
            guidance: self.model_guidance,
            exempt_tools: self.exempt_tools.clone(),
            exempt_commands: self.exempt_commands.clone(),
            protected_tools: self.protected_tools.clone(),
            protected_paths: self.protected_paths.clone(),
        }
    }
}
