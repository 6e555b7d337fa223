//! JSON without its padding, and arrays of like objects as columns. Every value keeps its own spelling.

use super::output::{Fate, Output};
use crate::projections::action::Kind;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use std::fmt;

pub const NAME: &str = "json";
pub const TABLE_START: &str = "{\"columns\":[";
const LEAST_ROWS: usize = 4;
/// Each level reads its text once more, so tables are looked for only near the top.
const DEEPEST_TABLE: usize = 3;
/// A longer value would make a line that the rule for long lines cuts.
const LONGEST_EMBEDDED: usize = super::noise::LONGEST_LINE;

pub fn compact(text: &str) -> Option<String> {
    let value: &RawValue = text.trim_start().starts_with(['{', '[']).then(|| serde_json::from_str(text).ok())??;
    let mut short = String::with_capacity(text.len() / 2);
    write(value.get(), 0, &mut short);
    Some(short)
}

/// Values among other lines, as `curl -i`, jq and scripts print them, each go on one line.
pub fn embedded(output: &mut Output) {
    let is_stream = output.action.kind == Kind::Other && output.text.starts_with(['{', '[']);
    if output.action.kind != Kind::Shell && !is_stream || output.is_diff {
        return;
    }
    let mut opened = None;
    for number in 0..output.lines.len() {
        let line = &output.lines[number];
        match if line.text.len() <= 2 { line.text.trim_end() } else { "" } {
            _ if line.failure => opened = None,
            "{" | "[" => opened = Some(number),
            "}" | "]" => {
                let Some(first) = opened.take() else { continue };
                let value: String = output.lines[first..=number].iter().flat_map(|line| [&line.text, "\n"]).collect();
                if value.len() <= LONGEST_EMBEDDED && serde_json::from_str::<&RawValue>(&value).is_ok() {
                    let mut short = String::new();
                    unpad(&value, &mut short);
                    output.change(first, short);
                    (first + 1..=number).for_each(|joined| output.omit(joined, Fate::Redundant));
                }
            }
            _ => {}
        }
    }
}

/// Members and elements near the top each get a line, so that a size limit can cut between them.
fn write(json: &str, depth: usize, short: &mut String) {
    let worth_opening = depth < DEEPEST_TABLE && json.len() > 200;
    let opened = match json.as_bytes()[0] {
        b'{' if worth_opening => serde_json::from_str(json).ok().map(|Members(members)| {
            list(short, "{", ",\n", "}", members, |short, (name, value)| {
                short.extend([name.get(), ":"]);
                write(value.get(), depth + 1, short);
            });
        }),
        b'[' if worth_opening => table(json, short).or_else(|| {
            let elements: Vec<&RawValue> = serde_json::from_str(json).ok()?;
            let separator = if json.len() > 40 * elements.len() { ",\n" } else { "," };
            list(short, "[", separator, "]", elements, |short, value| write(value.get(), depth + 1, short));
            Some(())
        }),
        _ => None,
    };
    if opened.is_none() {
        unpad(json, short);
    }
}

fn table(json: &str, short: &mut String) -> Option<()> {
    let rows: Vec<Members> = serde_json::from_str(json).ok()?;
    let columns: Vec<&str> = rows.first()?.0.iter().map(|(name, _)| name.get()).collect();
    let uniform = rows.iter().all(|row| row.0.iter().map(|(name, _)| name.get()).eq(columns.iter().copied()));
    (uniform && rows.len() >= LEAST_ROWS).then(|| {
        short.extend([TABLE_START, &columns.join(","), "],"]);
        list(short, "\"rows\":[\n", ",\n", "]}", rows, |short, Members(row)| {
            list(short, "[", ",", "]", row, |short, (_, value)| unpad(value.get(), short));
        });
    })
}

fn list<T>(
    short: &mut String,
    open: &str,
    separator: &str,
    close: &str,
    parts: Vec<T>,
    write: impl Fn(&mut String, T),
) {
    *short += open;
    for (index, part) in parts.into_iter().enumerate() {
        *short += if index > 0 { separator } else { "" };
        write(short, part);
    }
    *short += close;
}

fn unpad(json: &str, short: &mut String) {
    if !json.starts_with(['{', '[']) {
        return short.push_str(json);
    }
    let (mut copied, mut in_string, mut escaped) = (0, false, false);
    for (at, byte) in json.bytes().enumerate() {
        if !in_string && byte.is_ascii_whitespace() {
            *short += &json[copied..at];
            copied = at + 1;
        }
        in_string ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
    }
    *short += &json[copied..];
}

/// An object's members in their order, with duplicates, unparsed.
struct Members<'a>(Vec<(&'a RawValue, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(vec![]))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
