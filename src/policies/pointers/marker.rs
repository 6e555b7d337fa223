//! A pointer's words: which lines it stands for, and where the model finds them.

use super::likeness::{Found, Likeness};
use crate::events::{MARKER, count, one_line};
use crate::projections::action::Kind;
use crate::projections::{Exchange, Transcript};
use std::ops::Range;

/// `run` is the part of `found` that is replaced. With `named`, the pointer before it has the same source.
pub fn write(run: &Range<usize>, found: &Found, named: bool, exchange: &Exchange, transcript: &Transcript) -> String {
    let (source, skipped) = (&transcript.exchanges[found.source], run.start - found.lines.start);
    let span = |first: usize| match run.len() {
        1 => (first + skipped).to_string(),
        length => format!("{}-{}", first + skipped, first + skipped + length - 1),
    };
    let theirs = span(source.action.first_line.unwrap_or(1) + found.source_line);
    // Only a file's lines have numbers of their own.
    let own = match found.likeness {
        Likeness::Numbered(first) => Some(span(first)),
        _ => exchange.action.first_line.map(|first| span(first + found.lines.start)),
    };
    let lines = match own {
        Some(own) if own == theirs => format!("{own} as in"),
        Some(own) => format!("{own} = {theirs} of"),
        None => format!("{theirs} of"),
    };
    let back = count(exchange.index.abs_diff(source.index), "call");
    let target =
        if named { "that call".into() } else { format!("{}, {back} back", target(exchange, source, transcript)) };
    let (sign, caveat) = match found.likeness {
        Likeness::Signed('+') => ("added: ", ""),
        Likeness::Signed('-') => ("removed: ", ""),
        Likeness::Signed(_) => ("unchanged: ", ""),
        Likeness::ButForTimings => ("", ", but for timings"),
        Likeness::Exact | Likeness::Numbered(_) => ("", ""),
    };
    let plural = if run.len() == 1 { "" } else { "s" };
    format!("{MARKER}{sign}line{plural} {lines} {target}{caveat}]")
}

fn target(exchange: &Exchange, source: &Exchange, transcript: &Transcript) -> String {
    let call = transcript.call(source);
    match (source.action.kind, call.text("path").or(call.text("command"))) {
        (Kind::Edit, Some(_)) if source.subject == exchange.subject => "the edit's new text".into(),
        (Kind::Edit, Some(path)) => format!("the new text of edit {}", end_of(path)),
        (_, Some(_)) if source.action.script.is_none() && source.subject == exchange.subject => {
            format!("this file's {}", call.tool)
        }
        (_, Some(path)) if source.action.script.is_none() => format!("{} {}", call.tool, end_of(path)),
        _ if source.signature == exchange.signature => "the same call".into(),
        (_, Some(command)) => format!("`{}`", one_line(after_cd(command), 40)),
        (_, None) => call.tool.clone(),
    }
}

/// Most of a session's commands open with the same `cd`, which tells none from another.
fn after_cd(command: &str) -> &str {
    command.strip_prefix("cd ").and_then(|rest| rest.split_once(" && ")).map_or(command, |(_, rest)| rest)
}

/// A path's last two parts.
fn end_of(path: &str) -> String {
    one_line(path.rmatch_indices('/').nth(1).map_or(path, |(slash, _)| &path[slash + 1..]), 80)
}
