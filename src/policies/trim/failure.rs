//! Finds the lines that look like a failure. No rule may drop one.

use regex::bytes::Regex;
use std::{ops::Range, sync::LazyLock};

/// Plain lower-case literals, so that the search is vectorised; `is_report` then looks at each find.
/// The symbols stand apart because one short literal slows the search for all.
static SIGNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    let words = "error|fail|panic|fatal|exception|traceback|assert|abort|denied|refused|segfault|segmentation|killed|\
                 crash|cannot|unable|critical|timeout|not ok|not found|no such|timed out|err!|\ne  ";
    [words, "✗|✖|✘|×|✕|❌|●"].map(|signs| Regex::new(signs).expect("the failure signs are a valid pattern"))
});

/// The places in `text` that speak of a failure, in order.
pub fn failures(text: &str) -> impl Iterator<Item = Range<usize>> {
    let lower = text.as_bytes().to_ascii_lowercase();
    let signs = SIGNS.iter().flat_map(|signs| signs.find_iter(&lower)).map(|found| found.range());
    let mut reports: Vec<_> = signs.filter(|found| is_report(text.as_bytes(), found)).collect();
    reports.sort_by_key(|found| found.start);
    reports.into_iter()
}

/// `ValueError:` and `failed` report something; `thiserror`, `on_error` and `errors.py` are names.
fn is_report(text: &[u8], found: &Range<usize>) -> bool {
    if !text[found.start].is_ascii_alphabetic() {
        // pytest starts an explanation with "E".
        return !text[found.start..].starts_with(b"\ne");
    }
    let before = found.start.checked_sub(1).map_or(b' ', |at| text[at]);
    let end = found.end + text[found.end..].iter().take(8).take_while(|byte| byte.is_ascii_alphabetic()).count();
    let in_name = match text[end..] {
        [b'_' | b'/', ..] => true,
        [b'.', next, ..] => next.is_ascii_lowercase(),
        _ => false,
    };
    let capital = text[found.start].is_ascii_uppercase();
    capital && before != b'/' || !in_name && !before.is_ascii_alphanumeric() && !matches!(before, b'_' | b'/')
}

/// The numbers, counted from 0 and in order, of the lines that speak of a failure.
pub fn failure_lines(text: &str) -> Vec<usize> {
    line_numbers(text, failures(text).map(|found| found.end))
}

/// The lines that hold these places, which are in order.
pub fn line_numbers(text: &str, places: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let (mut numbers, mut number, mut counted) = (vec![], 0, 0);
    for place in places {
        number += memchr::memchr_iter(b'\n', &text.as_bytes()[counted..place]).count();
        counted = place;
        if numbers.last() != Some(&number) {
            numbers.push(number);
        }
    }
    numbers
}
