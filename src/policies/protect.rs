//! What must stay whole: instructions, the user's answers, the latest plan, loaded tools, and what users add.

use crate::events::{Rules, one_line};
use crate::projections::{Exchange, Transcript, action::Kind};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protection {
    /// It may be trimmed, cleared and folded.
    None,
    /// It goes out whole, and may be cleared or folded later.
    FirstTrip,
    /// It stays until a later one takes its place.
    Latest,
    Always,
}

const INSTRUCTION_FILES: &[&str] = &["skill.md", "agents.md", "agents.override.md", "claude.md", "gemini.md"];
const PLAN_FILES: &[&str] = &["plan.md", "todo.md", "tasks.md"];
/// Words in a tool's name.
const LOADING_WORDS: &[&str] = &["skill", "skills", "tool", "tools", "toolsearch"];
const QUESTION_WORDS: &[&str] = &["ask", "question", "questions", "questionnaire", "interview", "askuserquestion"];
const PLAN_WORDS: &[&str] = &["plan", "todo", "todos", "todowrite", "todoread", "goal", "goals"];
const REPORT_WORDS: &[&str] = &["subagent", "subagents", "agent", "task", "delegate", "oracle", "advisor"];
/// Some search tools are called `ask` too. Nobody types an answer this long.
const LONGEST_ANSWER: usize = 16_000;

/// One epoch's rules, compiled.
#[derive(Debug, Default)]
pub struct Shield {
    pub rules: Rules,
    exempt_tools: GlobSet,
    exempt_commands: GlobSet,
    protected_tools: GlobSet,
    protected_paths: GlobSet,
}

impl Shield {
    pub fn new(rules: &Rules) -> Self {
        let commands = rules.exempt_commands.iter().flat_map(|command| [command.clone(), format!("{command} *")]);
        let paths = rules.protected_paths.iter().flat_map(|path| {
            let path = path.trim_start_matches("./").trim_end_matches('/');
            [path.to_owned(), format!("**/{path}"), format!("**/{path}/**")]
        });
        Self {
            rules: rules.clone(),
            exempt_tools: globs(rules.exempt_tools.iter().cloned()),
            exempt_commands: globs(commands),
            protected_tools: globs(rules.protected_tools.iter().cloned()),
            protected_paths: globs(paths),
        }
    }

    pub fn protection(&self, exchange: &Exchange, transcript: &Transcript) -> Protection {
        let (call, action) = (transcript.call(exchange), &exchange.action);
        let reads = action.kind == Kind::Read;
        let operands = action.script.iter().flat_map(|script| script.sources().flat_map(|words| &words[1..]));
        let files: Vec<&String> = action.file.iter().chain(operands.filter(|_| reads)).collect();
        let is_named = |names: &[&str]| {
            let mut bases = files.iter().filter_map(|file| file.rsplit('/').next());
            bases.any(|base| names.iter().any(|name| base.eq_ignore_ascii_case(name)))
        };
        let tool = call.tool.to_ascii_lowercase();
        let mentions = |words: &[&str]| tool.split(['_', '-', '.']).any(|word| words.contains(&word));
        let short = transcript.result(exchange).is_none_or(|result| result.text.len() <= LONGEST_ANSWER);
        let exempt_command = || {
            let mut commands = action.script.iter().flat_map(|script| script.sources().map(|words| words.join(" ")));
            let typed = call.text("command").map(|command| one_line(command, 1000));
            commands.by_ref().chain(typed).any(|command| self.exempt_commands.is_match(command))
        };

        if self.protected_tools.is_match(&call.tool)
            || files.iter().any(|file| self.protected_paths.is_match(file))
            || reads && is_named(INSTRUCTION_FILES)
            || mentions(LOADING_WORDS)
            || mentions(QUESTION_WORDS) && (short || tool != "ask")
        {
            Protection::Always
        } else if mentions(PLAN_WORDS) || is_named(PLAN_FILES) {
            Protection::Latest
        } else if mentions(REPORT_WORDS)
            || self.exempt_tools.is_match(&call.tool)
            || !self.exempt_commands.is_empty() && exempt_command()
        {
            Protection::FirstTrip
        } else {
            Protection::None
        }
    }
}

/// Bad globs were refused when the settings were read.
fn globs(patterns: impl Iterator<Item = String>) -> GlobSet {
    let mut set = GlobSetBuilder::new();
    for glob in patterns.filter_map(|pattern| GlobBuilder::new(&pattern).build().ok()) {
        set.add(glob);
    }
    set.build().unwrap_or_default()
}
