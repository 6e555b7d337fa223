//! The lines that stay although the view holds them: reports, and the lines that show where a pointer sits.

use super::likeness::Found;
use crate::events::MARKER;
use crate::policies::trim::{failure_lines, may_head_a_group, verdict_lines};
use crate::projections::action::Kind;
use crate::projections::{Exchange, Transcript};
use std::ops::Range;

pub struct Anchors<'a> {
    all: &'a [&'a str],
    exchange: &'a Exchange,
    transcript: &'a Transcript,
    /// Failures, verdicts, and the last line, which may be a verdict of an unknown shape. In order.
    reports: Vec<usize>,
}

impl<'a> Anchors<'a> {
    pub fn new(text: &str, all: &'a [&'a str], exchange: &'a Exchange, transcript: &'a Transcript) -> Self {
        let last = all.iter().rposition(|line| !line.trim().is_empty()).unwrap_or(0);
        let mut reports = match exchange.action.kind {
            // In a file, a line that says "error" reports nothing.
            Kind::Read => vec![],
            Kind::Check | Kind::Shell => [failure_lines(text), verdict_lines(all.iter().copied()), vec![last]].concat(),
            _ => [failure_lines(text), vec![last]].concat(),
        };
        // A marker says what this result lacks.
        reports.extend((0..all.len()).filter(|&line| all[line].starts_with(MARKER)));
        reports.sort_unstable();
        Self { all, exchange, transcript, reports }
    }

    /// The lines that a match from `at` may cover: up to and with the next report.
    pub fn reach(&self, at: usize) -> Range<usize> {
        let next_report = self.reports.get(self.reports.partition_point(|&line| line <= at));
        at..next_report.map_or(self.all.len(), |line| line + 1)
    }

    /// The part of a match that a pointer may replace.
    pub fn inside(&self, found: &Found) -> Option<Range<usize>> {
        let (lines, source) = (found.lines.clone(), &self.transcript.exchanges[found.source]);
        let tells = |&line: &usize| self.all[line].trim().len() > 3;
        let anchored = lines.clone().find(tells)? + 1..lines.clone().rfind(tells)?;
        let is_log = |exchange: &Exchange| matches!(exchange.action.kind, Kind::Check | Kind::Shell | Kind::Listing);
        // Where its source starts or ends, a pointer needs no anchor to be found.
        let (open_start, open_end) = if found.is_code || !is_log(self.exchange) || !is_log(source) {
            // An edit must be exact, so code is anchored everywhere else, and at the result's own ends.
            (found.source_line == 0 && lines.start > 0, found.ends_source && lines.end < self.all.len())
        } else {
            // Against the last run, the lines that changed show the place.
            let last_run = self.transcript.earlier(self.exchange, self.exchange.signature).next();
            (found.source_line == 0 || last_run.is_some_and(|last| last.index == source.index), true)
        };
        let reports = |line: usize| usize::from(self.reports.binary_search(&line).is_ok());
        let start = if open_start { lines.start + reports(lines.start) } else { anchored.start };
        let end = if open_end { lines.end - reports(lines.end - 1) } else { anchored.end };
        Some(self.without_open_group(start..end)).filter(|run| !run.is_empty())
    }

    /// A grouped line that follows a pointer makes no sense without its path, so the pointer leaves that line be.
    fn without_open_group(&self, run: Range<usize>) -> Range<usize> {
        let is_member = |line: &usize| self.all.get(*line).is_some_and(|text| text.starts_with(' '));
        let above = run.clone().rfind(|line| !is_member(line)).filter(|_| is_member(&run.end));
        match above.filter(|&line| self.exchange.action.kind != Kind::Read && may_head_a_group(self.all[line])) {
            Some(path) if path == run.start => path + 1..run.end,
            Some(path) => run.start..path,
            None => run,
        }
    }
}
