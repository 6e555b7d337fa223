//! A tool's output as lines that rules omit or change. Order, and the survival of failures, are kept here.

use super::{Repeat, Shortened, failure_lines, limit, noise};
use crate::events::{MARKER, count, line_count, lines};
use crate::projections::action::{Action, Kind};
use std::borrow::Cow;

pub struct Line<'a> {
    pub text: Cow<'a, str>,
    pub failure: bool,
    pub fate: Fate,
    /// Where the tool's own line ends in the text.
    end: u32,
}

impl Line<'_> {
    /// Without the path that a group's first line has above it.
    pub fn own_text(&self) -> &str {
        match &self.text {
            Cow::Owned(changed) => changed.rsplit('\n').next().unwrap_or_default(),
            Cow::Borrowed(printed) => printed,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Shown,
    /// What the marker calls such lines.
    Omitted(&'static str),
    /// It says nothing that the shown lines do not, so it needs no marker.
    Redundant,
}

pub struct Output<'a> {
    pub text: &'a str,
    pub lines: Vec<Line<'a>>,
    pub action: &'a Action,
    pub repeat: Repeat,
    /// A diff is code under review, so the rules for noise leave it alone.
    pub is_diff: bool,
    /// The rule that is running.
    pub rule: &'static str,
    rules: Vec<&'static str>,
}

impl<'a> Output<'a> {
    pub fn new(text: &'a str, action: &'a Action, repeat: Repeat, rules: Vec<&'static str>) -> Self {
        let (mut all, mut start) = (Vec::with_capacity(line_count(text) + 1), 0);
        for line in lines(text) {
            all.push(Line { text: line.into(), failure: false, fate: Fate::Shown, end: start + line.len() as u32 });
            start += line.len() as u32 + 1;
        }
        failure_lines(text).into_iter().for_each(|number| all[number].failure = true);
        Self { text, lines: all, action, repeat, is_diff: false, rule: "", rules }
    }

    /// A line as the tool printed it, before any rule changed it.
    pub fn printed(&self, number: usize) -> &'a str {
        let start = number.checked_sub(1).map_or(0, |above| self.lines[above].end + 1);
        &self.text[start as usize..self.lines[number].end as usize]
    }

    /// Whether it is what a program said of its own work, and not hits, names, a page or a diff.
    pub fn is_run(&self) -> bool {
        matches!(self.action.kind, Kind::Check | Kind::Shell) && !self.is_diff
    }

    pub fn is_shown(&self, number: usize) -> bool {
        self.lines[number].fate == Fate::Shown
    }

    /// Leaves a line out, unless it looks like a failure.
    pub fn omit(&mut self, number: usize, fate: Fate) {
        if !self.lines[number].failure && self.is_shown(number) {
            self.lines[number].fate = fate;
            self.credit();
        }
    }

    pub fn change(&mut self, number: usize, text: impl Into<Cow<'a, str>>) {
        self.lines[number].text = text.into();
        self.credit();
    }

    fn credit(&mut self) {
        if self.rules.last() != Some(&self.rule) && !self.rules.contains(&self.rule) {
            self.rules.push(self.rule);
        }
    }

    pub fn finish(self) -> Option<Shortened> {
        if self.rules.is_empty() {
            return None;
        }
        let (mut text, mut omits, mut cut_before) = (String::new(), self.rules.contains(&noise::LONG_LINES), false);
        for run in self.lines.chunk_by(|a, b| (a.fate == Fate::Shown) == (b.fate == Fate::Shown)) {
            let mut kinds: Vec<&str> = vec![];
            for line in run {
                if let Fate::Omitted(kind) = line.fate
                    && !kinds.contains(&kind)
                {
                    kinds.push(kind);
                }
            }
            if kinds.contains(&limit::CUT) {
                kinds = vec![limit::CUT];
            }
            // Between a page's headings, the same reason would take as much room as they do.
            let is_said = kinds == [limit::CUT] && cut_before;
            let marker = (!kinds.is_empty()).then(|| {
                let reason = if is_said { String::new() } else { format!(": {}", kinds.join(", ")) };
                format!("{MARKER}{}{reason}]", count(run.len(), "line"))
            });
            let kept = run.iter().filter(|line| line.fate != Fate::Redundant);
            match marker.filter(|marker| marker.len() < kept.clone().map(|line| line.text.len() + 1).sum()) {
                Some(marker) => {
                    text.extend([&marker, "\n"]);
                    omits = true;
                    cut_before |= kinds.contains(&limit::CUT);
                }
                None => text.extend(kept.flat_map(|line| [&line.text, "\n"])),
            }
        }
        text.pop();
        Some(Shortened { text: text.into(), rules: self.rules, omits })
    }
}
