//! The read cache's policy: runs of lines that the view already holds become pointers to them.

use super::trim::failure_lines;
use crate::events::{MARKER, count, lines, one_line};
use crate::projections::action::Kind;
use crate::projections::{Exchange, ReadCache, Transcript};
use std::ops::Range;

/// A pointer must save this much to be worth the model's trouble.
const LEAST_SAVING: usize = 100;

#[derive(Debug, Default)]
pub struct Pointed {
    pub text: String,
    /// The replaced lines, counted from 0, with the source exchange and the bytes saved.
    pub runs: Vec<(Range<usize>, usize, usize)>,
}

pub fn point(text: &str, exchange: &Exchange, transcript: &Transcript, cache: &ReadCache) -> Option<Pointed> {
    if text.len() < 2 * LEAST_SAVING {
        return None;
    }
    let all: Vec<&str> = lines(text).collect();
    // In a file, a line that says "error" reports nothing.
    let failures = if exchange.action.kind == Kind::Read { vec![] } else { failure_lines(text) };
    let mut pointed = Pointed::default();
    let (mut at, mut copied) = (0, 0);
    while at < all.len() {
        let next_failure = failures.get(failures.partition_point(|&line| line <= at));
        let limit = next_failure.map_or(all.len(), |line| line + 1);
        let as_printed = cache.longest(all[at..limit].iter().copied());
        // `cat -n` and `nl` print a file's lines behind their numbers.
        let first_number = numbered(all[at])
            .map(|(number, _)| number)
            .filter(|_| as_printed.is_none() && exchange.action.script.is_some());
        let found = as_printed.or_else(|| {
            let counted = all[at..limit].iter().zip(first_number?..);
            cache.longest(counted.map_while(|(line, expected)| {
                numbered(line).filter(|(number, _)| *number == expected).map(|(_, text)| text)
            }))
        });
        let Some((found, run)) = found.and_then(|found| Some((found, between_anchors(&all, at..at + found.length)?)))
        else {
            at += found.map_or(1, |found| found.length.saturating_sub(1).max(1));
            continue;
        };
        let source = &transcript.exchanges[found.exchange];
        let marker = {
            let first = first_number.map_or(exchange.action.first_line.unwrap_or(1) + at, |number| number as usize);
            let starts =
                [first, source.action.first_line.unwrap_or(1) + found.start].map(|first| first + run.start - at);
            marker(starts, run.len(), exchange, source, transcript)
        };
        let replaced: usize = all[run.clone()].iter().map(|line| line.len() + 1).sum();
        if replaced >= marker.len() + LEAST_SAVING {
            pointed.text.extend(all[copied..run.start].iter().chain([&&*marker]).flat_map(|line| [line, "\n"]));
            pointed.runs.push((run.clone(), source.index, replaced - marker.len()));
            copied = run.end;
        }
        at = run.end;
    }
    (!pointed.runs.is_empty()).then(|| Pointed { text: pointed.text + &all[copied..].join("\n"), runs: pointed.runs })
}

fn numbered(line: &str) -> Option<(u64, &str)> {
    let digits = line.trim_start_matches(' ');
    let rest = digits.trim_start_matches(|c: char| c.is_ascii_digit());
    let text = rest.strip_prefix('\t').or(rest.strip_prefix(": "))?;
    Some((digits[..digits.len() - rest.len()].parse::<u32>().ok()?.into(), text))
}

/// The first and last telling lines of a match stay, to show where it sits.
fn between_anchors(all: &[&str], matched: Range<usize>) -> Option<Range<usize>> {
    let tells = |&line: &usize| all[line].trim().len() > 3;
    let (first, last) = (matched.clone().find(tells)?, matched.clone().rfind(tells)?);
    (first + 1 < last).then_some(first + 1..last)
}

fn marker(
    first_lines: [usize; 2],
    length: usize,
    exchange: &Exchange,
    source: &Exchange,
    transcript: &Transcript,
) -> String {
    let call = transcript.call(source);
    let target = match (source.action.kind, call.text("path").or(call.text("command"))) {
        (Kind::Edit, Some(_)) if source.subject == exchange.subject => "the edit's new text".into(),
        (Kind::Edit, Some(path)) => format!("the new text of edit {}", end_of(path)),
        (_, Some(_)) if source.action.script.is_none() && source.subject == exchange.subject => {
            format!("this file's {}", call.tool)
        }
        (_, Some(path)) if source.action.script.is_none() => format!("{} {}", call.tool, end_of(path)),
        _ if source.signature == exchange.signature => "the same call".into(),
        (_, Some(command)) => format!("`{}`", one_line(command, 40)),
        (_, None) => call.tool.clone(),
    };
    let [own, theirs] = first_lines.map(|first| format!("{first}-{}", first + length - 1));
    let place = if own == theirs { "as in".into() } else { format!("= {theirs} of") };
    format!("{MARKER}lines {own} {place} {target}, {} back]", count(exchange.index.abs_diff(source.index), "call"))
}

/// A path's last two parts.
fn end_of(path: &str) -> String {
    one_line(path.rmatch_indices('/').nth(1).map_or(path, |(slash, _)| &path[slash + 1..]), 80)
}
