//! Noise that any command can make.

use super::Repeat;
use super::failure::failures;
use super::output::{Fate, Output};
use crate::events::{MARKER, lines};
use crate::projections::action::Kind;
use crate::projections::line_hash;
use rustc_hash::FxHashMap;
use std::fmt::Write;
use std::iter::{once, zip};

pub const LONG_LINES: &str = "long lines";
pub const LONGEST_LINE: usize = 1000;
/// What stays at each end of a long line, and on each side of a failure inside it.
const LINE_END_BYTES: usize = 250;
/// Lines that differ only in their numbers are thinned out from this many on.
const SIMILAR_RUN: usize = 12;
const LEAST_BLOCK_BYTES: usize = 200;
const ESCAPE: u8 = 0x1b;

pub fn without_colours(text: &str) -> Option<String> {
    memchr::memchr(ESCAPE, text.as_bytes())?;
    let (mut plain, mut copied) = (String::with_capacity(text.len()), 0);
    for at in memchr::memchr_iter(ESCAPE, text.as_bytes()) {
        if let Some(length) = code_length(&text.as_bytes()[at..]).filter(|_| at >= copied) {
            plain += &text[copied..at];
            copied = at + length;
        }
    }
    Some(plain + &text[copied..])
}

/// Only a whole colour, cursor or link code counts. A terminal parser would let a broken one swallow a failure.
fn code_length(bytes: &[u8]) -> Option<usize> {
    match bytes {
        [ESCAPE, b'[', rest @ ..] => {
            let parameters = rest.iter().position(|byte| !matches!(byte, b'0'..=b'?'))?;
            let last = parameters + rest[parameters..].iter().position(|byte| !matches!(byte, b' '..=b'/'))?;
            matches!(rest[last], b'@'..=b'~').then_some(last + 3)
        }
        [ESCAPE, b']', b'8', b';', rest @ ..] => {
            match memchr::memchr3(7, ESCAPE, b'\n', rest).map(|at| (at, &rest[at..]))? {
                (at, [7, ..]) => Some(at + 5),
                (at, [ESCAPE, b'\\', ..]) => Some(at + 6),
                _ => None,
            }
        }
        [ESCAPE, b'(', b'B', ..] => Some(3),
        _ => None,
    }
}

/// Of a line that was drawn over and over, keeps the last state, and any state that reports a failure.
pub fn without_overwritten(text: &str) -> Option<String> {
    let overwrites = |at: usize| !matches!(text.as_bytes().get(at + 1), None | Some(b'\n' | b'\r'));
    memchr::memchr_iter(b'\r', text.as_bytes()).find(|&at| overwrites(at))?;
    let mut kept: Vec<&str> = vec![];
    for line in lines(text) {
        let (earlier, last) = line.trim_end().rsplit_once('\r').unwrap_or(("", line));
        if failures(earlier).next().is_some() {
            kept.extend(earlier.split('\r').filter(|state| failures(state).next().is_some()));
        }
        kept.push(last);
    }
    Some(kept.join("\n"))
}

/// Whether each line may be an answer in its own right, however much it looks like its neighbours.
fn is_data(output: &Output) -> bool {
    output.is_diff || matches!(output.action.kind, Kind::Search | Kind::Listing)
}

/// Counts runs of equal lines, and of lines that are mostly words and differ only in their numbers.
pub fn repeats(output: &mut Output) {
    if is_data(output) {
        return;
    }
    let mut start = 0;
    while start < output.lines.len() {
        let (first, rest) = (&output.lines[start].text, &output.lines[start + 1..]);
        let equal = 1 + rest.iter().take_while(|line| line.text == *first).count();
        let similar =
            equal + rest[equal - 1..].iter().take_while(|line| same_but_for_numbers(&line.text, first)).count();
        let wordy = || first.bytes().filter(u8::is_ascii_alphabetic).count() >= 12.max(first.len() / 3);
        let thin = similar > equal
            && similar >= SIMILAR_RUN
            && output.repeat == Repeat::No
            && wordy()
            && !first.contains("warning");
        if thin {
            (start + 3..start + similar - 2)
                .for_each(|number| output.omit(number, Fate::Omitted("alike but for numbers")));
        } else if equal >= 3 {
            (start + 1..start + equal).for_each(|number| output.omit(number, Fate::Omitted("the same again")));
        }
        start += if thin || equal < 3 { similar } else { equal };
    }
}

fn same_but_for_numbers(a: &str, b: &str) -> bool {
    let (mut a, mut b) = (a.as_bytes(), b.as_bytes());
    if a.len().abs_diff(b.len()) > 12 {
        return false;
    }
    let number = |bytes: &[u8]| bytes.iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b' ')).count();
    loop {
        let shared = shared_start(a, b);
        match (number(&a[shared..]), number(&b[shared..])) {
            (0, 0) => return a.len() == shared && b.len() == shared,
            (in_a, in_b) => (a, b) = (&a[shared + in_a..], &b[shared + in_b..]),
        }
    }
}

fn shared_start(a: &[u8], b: &[u8]) -> usize {
    let whole = 8 * zip(a.as_chunks::<8>().0, b.as_chunks::<8>().0).take_while(|(a, b)| a == b).count();
    whole + zip(&a[whole..], &b[whole..]).take_while(|(a, b)| a == b).count()
}

/// Leaves out a stretch of lines that this output has shown before, such as the same stack under each warning.
pub fn repeated_blocks(output: &mut Output) {
    if is_data(output) || output.text.starts_with(['{', '[']) {
        return;
    }
    let hashes: Vec<u64> = output.lines.iter().map(|line| line_hash(&line.text)).collect();
    let mut first_seen: FxHashMap<u64, usize> = FxHashMap::with_capacity_and_hasher(hashes.len(), Default::default());
    let mut at = 0;
    while at + 1 < hashes.len() {
        let plain = |number: usize| output.is_shown(number) && !output.lines[number].failure;
        let earlier =
            if plain(at) { *first_seen.entry(hashes[at].rotate_left(23) ^ hashes[at + 1]).or_insert(at) } else { at };
        let repeats =
            |&(old, new): &(usize, usize)| plain(new) && plain(old) && output.lines[old].text == output.lines[new].text;
        let length = (earlier..at).zip(at..hashes.len()).take_while(repeats).count();
        // The first line stays, to say which block this is.
        let block = at + 1..at + length.max(1);
        if block.len() >= 2
            && output.lines[block.clone()].iter().map(|line| line.text.len()).sum::<usize>() >= LEAST_BLOCK_BYTES
        {
            block.clone().for_each(|number| output.omit(number, Fate::Omitted("as after this line above")));
        }
        at = block.end;
    }
}

/// Node quotes the line that threw between its place and a caret, even if that is a whole minified file.
fn is_quoted_source(output: &Output, number: usize) -> bool {
    let place = number.checked_sub(1).and_then(|above| output.lines[above].text.trim_end().rsplit_once("js:"));
    let under = output.lines.get(number + 1).map(|line| &line.text);
    place.is_some_and(|(_, line)| line.parse::<u32>().is_ok())
        && under.is_some_and(|under| under.trim_matches([' ', '^', '\r']).is_empty())
}

/// Keeps the ends of a very long line, and the text around each failure in it.
pub fn long_lines(output: &mut Output) {
    // A paragraph of a page is a long line too, and as much worth reading as any other.
    let longest = if output.action.kind == Kind::Other || output.is_diff { 4 * LONGEST_LINE } else { LONGEST_LINE };
    for number in 0..output.lines.len() {
        let line = &output.lines[number].text;
        let reports = || output.lines[number].failure && !is_quoted_source(output, number);
        let is_answer = || line.len() <= 8 * LONGEST_LINE && (output.lines.len() <= 3 || reports());
        if line.len() <= longest || is_answer() || output.repeat != Repeat::No || !output.is_shown(number) {
            continue;
        }
        let end_bytes = if output.lines.len() <= 3 { 8 * LINE_END_BYTES } else { LINE_END_BYTES };
        let around =
            failures(line).map(|found| found.start.saturating_sub(LINE_END_BYTES / 2)..found.end + LINE_END_BYTES);
        let (mut short, mut copied) = (String::new(), 0);
        for keep in once(0..end_bytes).chain(around).chain(once(line.len() - end_bytes..line.len())) {
            let start = line.floor_char_boundary(keep.start.min(line.len() - end_bytes));
            if start > copied + 40 {
                let _ = write!(short, "{MARKER}{} bytes]", start - copied);
                copied = start;
            }
            let end = line.ceil_char_boundary(keep.end).max(copied);
            short += &line[copied..end];
            copied = end;
        }
        output.change(number, short);
    }
}
