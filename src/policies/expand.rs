//! Gives back what was left out: in pages, or as the lines that match a pattern.

use crate::events::{EXPAND_TOOL, Key, MARKER, count, one_line};
use crate::projections::action::strings;
use crate::projections::{Exchange, Transcript};
use regex::{Regex, RegexBuilder};
use serde_json::Value;
use std::{borrow::Cow, fmt::Write};

/// 50 KiB, less room for the note that follows a page.
pub const PAGE_BYTES: usize = 50 * 1024 - 512;
pub const PAGE_LINES: usize = 2000;
const CONTEXT_LINES: usize = 2;
/// What a search shows of a long line, on each side of the match.
const HIT_REACH: usize = 300;

/// Something that an id names.
#[derive(Debug, Default)]
pub struct Original<'a> {
    pub key: Option<Key>,
    pub text: Cow<'a, str>,
    /// How many bytes at the start of `text` come from the redacted archive.
    pub redacted_bytes: usize,
    /// The item whose images belong to it.
    pub images_of: Option<usize>,
    /// Other calls that share the tool-call id that was asked for.
    pub namesakes: Vec<Key>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Page {
    pub text: String,
    pub note: Option<String>,
    pub next_offset: Option<usize>,
}

/// Finds a short id, with `-args` or `-reasoning` or without, or a tool-call id.
pub fn find<'a>(session: &'a Transcript, id: &str) -> Option<Original<'a>> {
    let named = |id: &str| -> Vec<&Exchange> {
        let by_key = id.parse().ok().and_then(|key| session.exchange_of(key));
        // Some providers join two ids with `|`, and the model sees only the first.
        let has_id = |exchange: &&Exchange| {
            Some(&*session.call(exchange).id).is_some_and(|own| own == id || own.split('|').next() == Some(id))
        };
        by_key.map_or_else(|| session.exchanges.iter().rev().filter(has_id).collect(), |exchange| vec![exchange])
    };
    let (base, part) =
        id.rsplit_once('-').filter(|(_, part)| matches!(*part, "args" | "reasoning")).unwrap_or((id, ""));
    let exchanges = named(base);
    let item = match exchanges.first() {
        Some(exchange) if part.is_empty() => exchange.result.unwrap_or(exchange.answer),
        Some(exchange) => exchange.answer,
        None => session.turn_of(base.parse().ok()?)?,
    };
    let message = &session.items[item].message;
    let (text, images) = match (exchanges.first(), part, message.result(), message.said()) {
        (Some(exchange), "args", ..) => (arguments_text(&session.call(exchange).arguments).into(), 0),
        (_, _, Some(result), _) => (Cow::from(&*result.text), result.images),
        (_, _, _, Some(said)) => (Cow::from(&said.text), said.images),
        (Some(_), "", ..) => ("This call has no result.".into(), 0),
        _ => (Cow::from(&message.answer()?.reasoning), 0),
    };
    Some(Original {
        key: exchanges.first().map(|exchange| exchange.key).filter(|_| part.is_empty()),
        text,
        redacted_bytes: 0,
        images_of: (images > 0).then_some(item),
        namesakes: exchanges.iter().skip(1).take(10).map(|exchange| exchange.key).collect(),
    })
}

/// Each argument under its name, with strings as they are and not as JSON spells them.
pub fn arguments_text(arguments: &Value) -> String {
    fn write(name: &str, value: &Value, text: &mut String) {
        let dot = if name.is_empty() { "" } else { "." };
        match value {
            Value::Object(fields) => {
                fields.iter().for_each(|(field, value)| write(&format!("{name}{dot}{field}"), value, text))
            }
            Value::Array(list) if !strings(value).is_empty() => {
                list.iter().enumerate().for_each(|(index, value)| write(&format!("{name}[{index}]"), value, text));
            }
            Value::String(string) => text.extend([name, ":\n", string, "\n"]),
            other => drop(writeln!(text, "{name}: {other}")),
        }
    }
    let mut text = String::new();
    write("", arguments, &mut text);
    text
}

impl Original<'_> {
    /// Puts archived text before this one's.
    pub fn prepend_redacted(&mut self, archived: &str) {
        let joint = if archived.ends_with('\n') || self.text.is_empty() { "" } else { "\n" };
        self.redacted_bytes += archived.len() + joint.len();
        self.text = [archived, joint, &self.text].concat().into();
    }
}

/// Lines with their line feeds. One that is longer than a page counts as several, so that paging always advances.
fn pieces(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive('\n').flat_map(|mut line| {
        std::iter::from_fn(move || {
            let piece;
            (piece, line) = line.split_at(line.floor_char_boundary(PAGE_BYTES));
            (!piece.is_empty()).then_some(piece)
        })
    })
}

pub fn page(original: &Original, offset: usize, limit: usize) -> Page {
    let all: Vec<&str> = pieces(&original.text).collect();
    let mut text = String::new();
    let mut end = offset.min(all.len());
    while end < all.len() && end - offset < limit.clamp(1, PAGE_LINES) && text.len() + all[end].len() <= PAGE_BYTES {
        text += all[end];
        end += 1;
    }
    let next_offset = (end < all.len()).then_some(end);
    let start_bytes: usize = all.iter().take(offset).map(|piece| piece.len()).sum();
    let namesakes: Vec<String> = original.namesakes.iter().map(Key::to_string).collect();
    let notes = [
        (start_bytes < original.redacted_bytes)
            .then(|| "from the redacted archive: never copy a redaction mark into a file".into()),
        next_offset.map(|next| format!("lines {offset}-{} of {}; go on with offset {next}", next - 1, all.len())),
        text.is_empty().then(|| format!("nothing at offset {offset}: it has {}", count(all.len(), "line"))),
        (!namesakes.is_empty()).then(|| format!("earlier calls with this tool-call id: {}", namesakes.join(", "))),
    ];
    let note = notes.into_iter().flatten().reduce(|all, note| format!("{all}; {note}"));
    Page { text, note: note.map(|note| format!("{MARKER}{note}]")), next_offset }
}

/// Matches the pattern as plain text, and also as a regular expression where it is one. Case is ignored.
pub fn matcher(pattern: &str) -> Result<Regex, regex::Error> {
    let build = |source: &str| RegexBuilder::new(source).case_insensitive(true).multi_line(true).crlf(true).build();
    let literal = regex::escape(pattern);
    build(pattern).and_then(|_| build(&format!("{literal}|{pattern}"))).or_else(|_| build(&literal))
}

/// The matching lines of each text with their context, numbered as `offset` counts them.
pub fn search<'a>(texts: impl Iterator<Item = (String, Original<'a>)>, matcher: &Regex) -> Original<'static> {
    let (mut found, mut redacted) = (String::new(), false);
    for (title, original) in texts.filter(|(_, original)| matcher.is_match(&original.text)) {
        let _ = writeln!(found, "== {title}");
        redacted |= original.redacted_bytes > 0;
        let all: Vec<&str> = pieces(&original.text).map(|piece| piece.trim_end_matches('\n')).collect();
        let hits: Vec<_> = all.iter().map(|line| matcher.find(line)).collect();
        for (number, line) in all.iter().enumerate() {
            if hits[number.saturating_sub(CONTEXT_LINES)..all.len().min(number + CONTEXT_LINES + 1)]
                .iter()
                .any(Option::is_some)
            {
                let middle = hits[number].map_or(0, |hit| hit.start());
                let (start, end) = (
                    line.floor_char_boundary(middle.saturating_sub(HIT_REACH)),
                    line.floor_char_boundary(middle + HIT_REACH),
                );
                let dots = |cut: bool| if cut { "…" } else { "" };
                let sign = if hits[number].is_some() { ':' } else { '-' };
                let _ =
                    writeln!(found, "{number}{sign}{}{}{}", dots(start > 0), &line[start..end], dots(end < line.len()));
            }
        }
    }
    if found.is_empty() {
        found = "No line matches.".into();
    }
    Original { redacted_bytes: if redacted { found.len() } else { 0 }, text: found.into(), ..Original::default() }
}

pub fn miss(id: &str, for_user: bool) -> String {
    let remedy = if for_user {
        "/token-optimizer why lists some ids.".into()
    } else {
        format!("Asking again will not help: run the call again, or search with {EXPAND_TOOL}'s pattern and no id.")
    };
    format!("Nothing has the id \"{}\" in this session or in this project's archive. {remedy}", one_line(id, 80))
}
