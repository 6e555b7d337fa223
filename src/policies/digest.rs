//! The text that stands for folded turns. It holds what was said and what was called, and never a tool's output.

use super::outline::definitions;
use crate::events::{Body, Speaker, count, one_line};
use crate::projections::action::{Kind, strings, written_text};
use crate::projections::{Exchange, Transcript};
use std::{collections::BTreeSet, fmt::Write, ops::Range};

pub const HEADER: &str = "[… Digest of the earlier conversation: a record, not a new request. What the user and the \
    assistant said is word for word. Each line that starts with \">\" is a tool call that was made, with its outcome \
    and id. Tool output, long arguments and reasoning are left out: token_optimizer_expand returns them for <id>, \
    <id>-args and <id>-reasoning. Read a file again before you edit it from memory.]\n";
pub const CLOSING: &str = "[… End of the digest.";
const TARGET_BYTES: usize = 200;

/// The record of a stretch of items.
pub fn entries(transcript: &Transcript, items: Range<usize>) -> String {
    let mut text = String::new();
    for index in items {
        let item = &transcript.items[index];
        match &item.message.body {
            // A restored turn is in the compaction's summary already.
            _ if item.message.restored => {}
            Body::Said(said) => {
                let tag = match said.speaker {
                    Speaker::User => "user",
                    Speaker::UserShell => "user-shell",
                    Speaker::Extension => "extension",
                    Speaker::BranchSummary | Speaker::CompactionSummary => "summary",
                };
                let images = if said.images > 0 { format!(" images=\"{}\"", item.key) } else { String::new() };
                let _ = writeln!(text, "<{tag}{images}>\n{}\n</{tag}>", said.text);
            }
            Body::Answer(answer) if !answer.broken => {
                if answer.calls.is_empty() && !answer.reasoning.is_empty() {
                    let _ = writeln!(text, "Assistant ({}): {}", item.key, answer.text);
                } else if !answer.text.is_empty() {
                    let _ = writeln!(text, "Assistant: {}", answer.text);
                }
                transcript.exchanges_in(index).iter().for_each(|exchange| text += &call_line(exchange, transcript));
            }
            _ => {}
        }
    }
    text
}

pub fn call_line(exchange: &Exchange, transcript: &Transcript) -> String {
    let call = transcript.call(exchange);
    let outcome = match transcript.result(exchange) {
        None => "no result".into(),
        Some(result) if result.failed => "FAILED".into(),
        Some(_) if exchange.action.changes_file() => format!("ok{}", definitions(&written_text(call))),
        // A pipe can hide a failure, so this states the exit code and no verdict.
        Some(_) if exchange.action.script.is_some() => format!("exit 0, {}", count(exchange.result_lines, "line")),
        Some(_) => count(exchange.result_lines, "line"),
    };
    format!("> {} {}: {outcome} ({})\n", one_line(&call.tool, 64), target(exchange, transcript), exchange.key)
}

/// What a call was aimed at, on one line.
pub fn target(exchange: &Exchange, transcript: &Transcript) -> String {
    let (call, action) = (transcript.call(exchange), &exchange.action);
    match (call.text("command"), call.text("path").filter(|_| action.file.is_some())) {
        (Some(command), _) => format!("`{}`", one_line(command, TARGET_BYTES)),
        (_, Some(path)) => match action.first_line.filter(|&line| line > 1) {
            Some(line) => format!("{} from line {line}", one_line(path, TARGET_BYTES)),
            None => one_line(path, TARGET_BYTES),
        },
        _ => {
            let values: Vec<String> =
                strings(&call.arguments).iter().map(|value| one_line(value, TARGET_BYTES)).collect();
            one_line(&values.join(" "), TARGET_BYTES)
        }
    }
}

/// Says which of the turns after the digest are old, and which of their files changed in turns that are folded.
pub fn closing(transcript: &Transcript, carried: &[usize], end: usize) -> Option<String> {
    let is_folded = |later: &&Exchange| later.answer < end && carried.binary_search(&later.answer).is_err();
    let exchanges = carried.iter().flat_map(|&turn| transcript.exchanges_in(turn));
    let changed: BTreeSet<String> = exchanges
        .filter(|exchange| {
            matches!(exchange.action.kind, Kind::Read | Kind::Write | Kind::Edit) && exchange.action.file.is_some()
        })
        .flat_map(|exchange| transcript.later(exchange, exchange.subject).filter(is_folded))
        .filter(|later| later.action.changes_file() && transcript.succeeded(later))
        .map(|later| target(later, transcript))
        .collect();
    let changed = match Vec::from_iter(changed).join(", ") {
        none if none.is_empty() => none,
        files => format!(" Edits that only the digest lists have since changed: {files}."),
    };
    (!carried.is_empty()).then(|| {
        let turns = count(carried.len(), "turn");
        format!("{CLOSING} Next, kept whole: {turns} from that stretch. Then the conversation goes on.{changed}]")
    })
}
