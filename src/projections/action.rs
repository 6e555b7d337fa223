//! What a call does, as far as its arguments tell.

use super::shell::{Script, Words, join};
use crate::events::{Call, EXPAND_TOOL};
use serde_json::Value;
use std::borrow::Cow;

#[derive(Clone, Debug, PartialEq)]
pub struct Action {
    pub kind: Kind,
    /// The file that is read, written or edited, resolved against the project.
    pub file: Option<String>,
    /// The file's line number of the first line read, where the output is exactly the file's lines.
    pub first_line: Option<usize>,
    pub script: Option<Script>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The `read` tool, or a command that prints files.
    Read,
    Write,
    Edit,
    Search,
    Listing,
    /// Tests, builds and linters.
    Check,
    Shell,
    Expand,
    Other,
}

const CHECKERS: &[&str] = &[
    "pytest",
    "jest",
    "vitest",
    "mocha",
    "tsc",
    "tsgo",
    "eslint",
    "biome",
    "ruff",
    "mypy",
    "pyright",
    "flake8",
    "rustc",
    "rspec",
    "phpunit",
    "unittest",
    "tox",
    "golangci-lint",
    "playwright",
    "ctest",
];
const TASK_RUNNERS: &[&str] = &[
    "npm", "pnpm", "yarn", "bun", "deno", "node", "cargo", "go", "make", "just", "mvn", "gradle", "gradlew", "dotnet",
];
const CHECK_TASKS: &[&str] = &["test", "--test", "nextest", "check", "typecheck", "lint", "clippy", "vet", "build"];

impl Action {
    pub fn of(call: &Call, project: &str) -> Self {
        let file =
            || call.text("path").or(call.text("file_path")).map(|path| join(project, path.trim_start_matches('@')));
        let simple = |kind, file| Self { kind, file, first_line: None, script: None };
        match (&*call.tool, call.text("command")) {
            ("read", _) => {
                let offset = call.arguments["offset"].as_u64().unwrap_or(1).clamp(1, u32::MAX.into());
                Self { first_line: Some(offset as usize), ..simple(Kind::Read, file()) }
            }
            ("write", _) => simple(Kind::Write, file()),
            ("edit", _) => simple(Kind::Edit, file()),
            ("grep", _) => simple(Kind::Search, None),
            ("find" | "ls", _) => simple(Kind::Listing, None),
            (EXPAND_TOOL, _) => simple(Kind::Expand, None),
            ("bash" | "powershell" | "bg_run", Some(command)) => Self::of_script(Script::parse(command), project),
            _ => simple(Kind::Other, None),
        }
    }

    fn of_script(script: Script, project: &str) -> Self {
        let has = |kind| script.pipelines.iter().any(|stages| kind_of_pipeline(stages) == kind);
        // A command that prints a file among other things must keep exact lines too.
        let kinds = [Kind::Read, Kind::Check, Kind::Shell, Kind::Search, Kind::Listing];
        let kind = kinds.into_iter().find(|&kind| has(kind) && !script.redirects).unwrap_or(Kind::Shell);
        let (mut file, mut first_line) = (None, None);
        if let (Kind::Read, [stages]) = (kind, &script.pipelines[..]) {
            file = stages[0].last().map(|path| join(&join(project, &script.folder), path));
            first_line = if let [words] = &stages[..] { first_line_of(words) } else { None };
        }
        Self { kind, file, first_line, script: Some(script) }
    }

    pub fn changes_file(&self) -> bool {
        matches!(self.kind, Kind::Write | Kind::Edit)
    }
}

/// `tail app.log | grep x` prints hits, not the file.
fn kind_of_pipeline(stages: &[Words]) -> Kind {
    let (source, searched) = (kind_of(&stages[0]), stages.iter().any(|words| kind_of(words) == Kind::Search));
    if source == Kind::Read && searched { Kind::Search } else { source }
}

pub fn kind_of(words: &Words) -> Kind {
    let is_task = |word: &String| CHECK_TASKS.contains(&word.split(':').next().unwrap_or_default());
    match &*words[0] {
        "sed" if words.iter().any(|word| word.starts_with("-i") || word.starts_with("--in-place")) => Kind::Shell,
        "cat" | "sed" | "head" | "tail" | "nl" | "bat" | "awk" | "Get-Content" if words.len() > 1 => Kind::Read,
        "git" if words.get(1).is_some_and(|task| task == "show") && words.iter().any(|word| word.contains(':')) => {
            Kind::Read
        }
        "grep" | "rg" | "ag" | "ack" | "egrep" => Kind::Search,
        "git" if words.get(1).is_some_and(|task| task == "grep") => Kind::Search,
        "ls" | "find" | "fd" | "tree" | "wc" | "du" => Kind::Listing,
        program if CHECKERS.contains(&program) => Kind::Check,
        program if TASK_RUNNERS.contains(&program) && words.iter().take(4).any(is_task) => Kind::Check,
        _ => Kind::Shell,
    }
}

fn first_line_of(words: &Words) -> Option<usize> {
    match &words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["cat", path] | ["head", .., path] if !path.contains(['*', '?', '$']) => Some(1),
        ["sed", "-n", range, _] => {
            let (first, last) = range.strip_suffix('p')?.split_once(',')?;
            last.parse::<u32>().and(first.parse::<u32>()).ok().map(|first| first.max(1) as usize)
        }
        _ => None,
    }
}

/// One side (`oldText` or `newText`) of each replacement, in any of the shapes that Pi has stored.
pub fn edit_texts<'a>(call: &'a Call, side: &str) -> Vec<Cow<'a, str>> {
    fn of<'a>(edits: &'a Value, side: &str) -> Vec<&'a str> {
        let list = edits.as_array().map_or(std::slice::from_ref(edits), Vec::as_slice);
        list.iter().filter_map(|edit| edit[side].as_str()).collect()
    }
    let mut texts: Vec<Cow<str>> = match &call.arguments["edits"] {
        Value::String(json) => {
            let edits = serde_json::from_str(json).unwrap_or_default();
            of(&edits, side).into_iter().map(|text| text.to_owned().into()).collect()
        }
        edits => of(edits, side).into_iter().map(Cow::from).collect(),
    };
    texts.extend(call.text(side).map(Cow::from));
    texts
}

/// The text that a `write` or an `edit` puts into its file.
pub fn written_text(call: &Call) -> Cow<'_, str> {
    call.text("content").map_or_else(|| edit_texts(call, "newText").join("\n").into(), Cow::from)
}

/// Every string among a call's arguments.
pub fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(list) => list.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => vec![],
    }
}
