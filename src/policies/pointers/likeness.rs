//! The ways in which lines can repeat lines in view.

use crate::events::lines;
use crate::projections::action::Kind;
use crate::projections::{Exchange, Match, Transcript, View};
use regex::Regex;
use std::{ops::Range, sync::LazyLock};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likeness {
    Exact,
    /// Behind their line numbers, as `cat -n` and `grep -n` print them, from this number on.
    Numbered(usize),
    /// Behind one of a diff's signs.
    Signed(char),
    ButForTimings,
}

/// Lines of a result that the view holds.
pub struct Found {
    pub lines: Range<usize>,
    /// The exchange that shows them, and where, counted from 0.
    pub source: usize,
    pub source_line: usize,
    pub ends_source: bool,
    pub likeness: Likeness,
    /// They are a file's lines, whatever printed them.
    pub is_code: bool,
}

const AFTER_NUMBER: &[&str] = &["\t", ": ", "- ", ":", "-"];
/// A command that holds one of these is run for its timings.
const TIMING_WORDS: &[&str] = &["bench", "perf", "profil", "duration", "time ", "timing", "slow"];

/// How long a step took, or when it was logged. A column of durations is data, and does not match.
static TIMING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m-u)(?: in | \()\d+(?:\.\d+)? ?m?s\b|^\d\d:\d\d:\d\d ").expect("a valid pattern"));

/// The output of a check, or of git and its hooks, in the form in which two runs are compared.
pub fn without_timings(text: &str, exchange: &Exchange, transcript: &Transcript) -> Option<String> {
    let action = &exchange.action;
    let commits =
        action.script.as_ref()?.sources().any(|words| words[0] == "git" && words.iter().any(|word| word == "commit"));
    let command = transcript.call(exchange).text("command")?;
    let is_check = action.kind == Kind::Check || action.kind == Kind::Shell && commits;
    (is_check && !TIMING_WORDS.iter().any(|word| command.contains(word))).then(|| TIMING.replace_all(text, "\0").into())
}

/// Looks for one result's lines in the view.
pub struct Search<'a> {
    all: &'a [&'a str],
    untimed: Vec<&'a str>,
    /// By line, how many lines from it on have its sign in a diff's hunk.
    signed: Vec<usize>,
    may_be_numbered: bool,
    view: &'a View,
}

impl<'a> Search<'a> {
    pub fn new(all: &'a [&'a str], untimed: Option<&'a str>, exchange: &Exchange, view: &'a View) -> Self {
        Self {
            all,
            untimed: untimed.into_iter().flat_map(lines).collect(),
            signed: signed_runs(all),
            may_be_numbered: exchange.action.script.is_some() || exchange.action.kind == Kind::Search,
            view,
        }
    }

    /// The longest match for the start of `range`; among equals, the most exact.
    pub fn longest(&self, range: Range<usize>) -> Option<Found> {
        let at = range.start;
        let exact = self.view.cache.longest(self.all[range.clone()].iter().copied());
        let untimed =
            self.untimed.get(range.clone()).and_then(|lines| self.view.untimed.longest(lines.iter().copied()));
        let matches = [
            untimed.map(|found| (found, Likeness::ButForTimings)),
            self.signed(at),
            self.numbered(range),
            exact.map(|found| (found, Likeness::Exact)),
        ];
        let (found, likeness) = matches.into_iter().flatten().max_by_key(|(found, _)| found.length)?;
        let is_code =
            matches!(likeness, Likeness::Numbered(_)) || self.signed[at..at + found.length].iter().any(|&run| run > 0);
        Some(Found {
            lines: at..at + found.length,
            source: found.exchange,
            source_line: found.start,
            ends_source: found.ends_source,
            likeness,
            is_code,
        })
    }

    fn numbered(&self, range: Range<usize>) -> Option<(Match, Likeness)> {
        let (first, rest) = numbered(self.all[range.start]).filter(|_| self.may_be_numbered)?;
        let found = AFTER_NUMBER.iter().filter(|&sign| rest.starts_with(sign)).find_map(|sign| {
            self.view.cache.longest(self.all[range.clone()].iter().zip(first..).map_while(|(line, expected)| {
                numbered(line).filter(|(number, _)| *number == expected)?.1.strip_prefix(sign)
            }))
        });
        Some((found?, Likeness::Numbered(first)))
    }

    /// A hunk is a file's content, where "error" reports nothing, so a match may run to the last line of its sign.
    fn signed(&self, at: usize) -> Option<(Match, Likeness)> {
        let run = &self.all[at..at + self.signed[at]];
        let found = self.view.cache.longest(run.iter().map(|line| &line[1..]))?;
        Some((found, Likeness::Signed(run[0].chars().next()?)))
    }
}

fn numbered(line: &str) -> Option<(usize, &str)> {
    let digits = line.trim_start_matches(' ');
    let rest = digits.trim_start_matches(|c: char| c.is_ascii_digit());
    Some((digits[..digits.len() - rest.len()].parse::<u32>().ok()? as usize, rest))
}

fn signed_runs(all: &[&str]) -> Vec<usize> {
    let (mut runs, mut in_hunk) = (Vec::with_capacity(all.len()), false);
    for line in all {
        let is_signed = in_hunk && line.starts_with(['+', '-', ' ']);
        runs.push(usize::from(is_signed));
        in_hunk = is_signed || line.starts_with("@@ -") || in_hunk && (line.is_empty() || line.starts_with('\\'));
    }
    for line in (1..all.len()).rev() {
        if runs[line - 1] > 0 && runs[line] > 0 && all[line - 1][..1] == all[line][..1] {
            runs[line - 1] += runs[line];
        }
    }
    runs
}
