//! Where Pi keeps its files, and where the product keeps its own.

use super::json_file;
use crate::log::Store;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug)]
pub struct Paths {
    pub agent: PathBuf,
}

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// Expands a leading `~`, as Pi does.
pub fn expand(path: &str) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}

impl Paths {
    pub fn from_environment() -> Self {
        Self { agent: expand(&variable("PI_CODING_AGENT_DIR").unwrap_or_else(|| "~/.pi/agent".into())) }
    }

    pub fn root(&self) -> PathBuf {
        self.agent.join("token-optimizer")
    }

    pub fn store(&self) -> Store {
        Store::new(self.root())
    }

    pub fn settings(&self) -> PathBuf {
        self.root().join("settings.json")
    }

    pub fn project_settings(project: &Path) -> PathBuf {
        project.join(".pi").join("token-optimizer.json")
    }

    /// The pattern file, and whether the user named it, in which case it must exist.
    pub fn patterns(&self) -> (PathBuf, bool) {
        variable("TOKEN_OPTIMIZER_REDACT_PATTERNS_FILE")
            .map_or((self.root().join("redact-patterns.json"), false), |path| (expand(&path), true))
    }

    /// Pi's sessions: by its variable, else by the `sessionDir` setting of this folder or of the user.
    pub fn sessions(&self) -> PathBuf {
        let setting = |file: PathBuf| Some(json_file::read(&file).ok()?.get("sessionDir")?.as_str()?.to_owned());
        let named = variable("PI_CODING_AGENT_SESSION_DIR")
            .or_else(|| setting(".pi/settings.json".into()))
            .or_else(|| setting(self.agent.join("settings.json")));
        named.map_or(self.agent.join("sessions"), |path| expand(&path))
    }
}
