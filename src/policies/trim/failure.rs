//! Finds the lines that look like a failure. No rule may drop one.

use regex::bytes::Regex;
use std::{ops::Range, sync::LazyLock};

/// Plain literals, so that the search runs at memory speed; `is_report` then looks at each find.
static SIGNS: LazyLock<Regex> = LazyLock::new(|| {
    let words = "error fail panic fatal exception traceback assert abort denied refused segfault segmentation killed \
                 crash cannot unable critical timeout";
    let forms = |word: &str| [word.to_owned(), word[..1].to_uppercase() + &word[1..], word.to_uppercase()];
    let others = ["not ok", "not found", "No such", "timed out", "ERR!", "✗", "✖", "✘", "×", "✕", "❌", "●", "\nE  "];
    let signs: Vec<String> = words.split(' ').flat_map(forms).chain(others.map(String::from)).collect();
    Regex::new(&signs.join("|")).expect("the failure signs are a valid pattern")
});

/// The places in `text` that speak of a failure.
pub fn failures(text: &str) -> impl Iterator<Item = Range<usize>> {
    SIGNS.find_iter(text.as_bytes()).map(|found| found.range()).filter(|found| is_report(text.as_bytes(), found))
}

/// `ValueError:` and `failed` report something; `thiserror`, `on_error` and `errors.py` are names.
fn is_report(text: &[u8], found: &Range<usize>) -> bool {
    if !text[found.start].is_ascii_alphabetic() {
        return true;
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
    let (mut numbers, mut number, mut counted) = (vec![], 0, 0);
    for found in failures(text) {
        number += memchr::memchr_iter(b'\n', &text.as_bytes()[counted..found.end]).count();
        counted = found.end;
        if numbers.last() != Some(&number) {
            numbers.push(number);
        }
    }
    numbers
}
