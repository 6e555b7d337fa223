//! A scratch agent folder, and the real binary run in it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use token_optimizer::events::{Event, Key, Millis, Record, Redacted};
use token_optimizer::log::Store;
use token_optimizer::policies::redact::Verbatim;

pub struct Home(tempfile::TempDir);

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Home {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn granted() -> Self {
        let home = Self::new();
        home.out(&["consent", "grant"]);
        home
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    pub fn store(&self) -> Store {
        Store::new(self.path("agent/token-optimizer"))
    }

    pub fn save(&self, relative: &str, content: impl AsRef<[u8]>) -> PathBuf {
        std::fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        std::fs::write(self.path(relative), content).unwrap();
        self.path(relative)
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_token-optimizer"));
        command.args(arguments).current_dir(self.0.path()).env_clear().stdin(Stdio::null());
        command
            .env("HOME", self.0.path())
            .env("PI_CODING_AGENT_DIR", self.path("agent"))
            .env("TZ", "UTC")
            .env("PATH", "");
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        finish(&mut self.command(arguments))
    }

    /// The output of a command that must succeed.
    pub fn out(&self, arguments: &[&str]) -> String {
        let ran = self.run(arguments);
        assert_eq!(ran.code, 0, "{}", ran.err);
        ran.out
    }

    pub fn json(&self, arguments: &[&str]) -> serde_json::Value {
        serde_json::from_str(&self.out(&[arguments, &["--json"]].concat())).unwrap()
    }
}

pub fn finish(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
}

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
}

pub fn archived(at: Millis, text: &str) -> Record {
    Record {
        at,
        event: Event::Archived { call: Key::of([text]), cut_head: false, text: Redacted::new(text, &Verbatim) },
    }
}
