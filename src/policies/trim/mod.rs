//! Shortens a tool's output before its first trip. Rules only drop or regroup the tool's own lines, and never
//! compose a verdict; output of an unknown shape passes through.

mod chatter;
mod echoes;
mod failure;
mod git;
mod grouping;
mod json;
mod limit;
mod noise;
mod output;
mod verdict;

pub use chatter::CHATTER;
pub use failure::failure_lines;
pub use grouping::may_head_a_group;
pub use verdict::verdict_lines;

use crate::events::{EXPAND_TOOL, Key, MARKER};
use crate::projections::action::{Action, Kind};
use output::Output;
use std::{borrow::Cow, sync::Arc};

/// Shorter output cannot gain what its marker costs.
const LEAST_BYTES: usize = 160;

#[derive(Clone, Debug, PartialEq)]
pub struct Shortened {
    pub text: Arc<str>,
    pub rules: Vec<&'static str>,
    /// Whether it lacks something that the model may want, and is not only spelled shorter.
    pub omits: bool,
}

/// Whether the model has made this call before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repeat {
    No,
    /// It got the same output some time ago, so it is after something that the size limit cut.
    Later,
    /// Right after a trimmed result, or after a failed edit of the file. It gets the original.
    AtOnce,
}

/// A rule that rewrites the text as a whole, and gives `None` where it does not apply.
type Recode = fn(&str) -> Option<String>;
/// A rule that omits or changes lines.
type Shape = fn(&mut Output);

const RECODINGS: &[(&str, Recode)] = &[
    ("colour codes", noise::without_colours),
    ("progress bars", noise::without_overwritten),
    (json::NAME, json::compact),
];

/// In the order in which they run. `chatter` is a table of its own, with a row for each tool.
const SHAPES: &[(&str, Shape)] = &[
    ("git diff", git::diff),
    ("git log", git::log),
    ("json among lines", json::embedded),
    ("chatter", chatter::omit),
    ("repeated lines", noise::repeats),
    ("repeated blocks", noise::repeated_blocks),
    (noise::LONG_LINES, noise::long_lines),
    ("dependencies", grouping::vendored),
    ("diagnostics", grouping::diagnostics),
    ("search hits", grouping::hits),
    ("listing", grouping::paths),
    (limit::NAME, limit::cut),
    // These refer to a line above, so they run once it is known to stay.
    ("repeated warnings", echoes::warnings),
    ("repeated hits", echoes::hits),
];

/// The last line of a trimmed result. It names the way back only where there is more to get.
pub fn footer(call: Key, Shortened { text, rules, omits }: &Shortened) -> String {
    let way = if *omits { format!("all of it: {EXPAND_TOOL}") } else { "id".into() };
    let search = if rules.contains(&limit::NAME) { "; add a pattern to search it" } else { "" };
    // Otherwise the model would write code for a shape that the data does not have.
    let reshaped = rules.contains(&json::NAME) && text.contains(json::TABLE_START);
    let shape = if reshaped { "; arrays of objects are shown as columns and rows" } else { "" };
    format!("{MARKER}{way} {call}{search}{shape}]")
}

/// Compiles the patterns, which otherwise happens in the first request that needs them.
pub fn warm_up() {
    failure_lines("");
    chatter::warm_up();
    verdict_lines([""]);
    verdict::is_finding("");
}

pub fn shorten(original: &str, action: &Action, repeat: Repeat) -> Option<Shortened> {
    if original.len() < LEAST_BYTES || matches!(action.kind, Kind::Read | Kind::Write | Kind::Edit | Kind::Expand) {
        return None;
    }
    let (mut text, mut rules) = (Cow::from(original), vec![]);
    for (name, recode) in RECODINGS {
        if let Some(recoded) = recode(&text).filter(|recoded| recoded.len() < text.len()) {
            text = recoded.into();
            rules.push(*name);
        }
    }
    let mut output = Output::new(&text, action, repeat, rules);
    for (name, shape) in SHAPES {
        output.rule = name;
        shape(&mut output);
    }
    output.finish().filter(|shortened| shortened.text.len() < original.len())
}
