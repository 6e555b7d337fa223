//! Finds a run's summary and a linter's findings, which need not say "error".

use super::failure::line_numbers;
use regex::bytes::Regex;
use std::sync::LazyLock;

fn compile(pattern: &str) -> Regex {
    Regex::new(&format!("(?-u){pattern}")).expect("a valid pattern")
}

/// Apart, each is a fast search for literals in the text's lower case.
static SUMMARIES: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    [
        r"\d (?:passed|passing|problems?|warnings?)\b",
        "test result|build success|all checks",
        r"\n(?:ok\b|pass\b|ran \d|tests?:)",
    ]
    .map(compile)
});
static FINDING: LazyLock<Regex> =
    LazyLock::new(|| compile(r"^(?: *(?:--> )?[\w./\\-]+\.[a-z]+[:(]\d+[:,]|[A-Z]{1,4}\d{3,4} )"));

/// The numbers, counted from 0 and in order, of the lines that sum a run up.
pub fn verdict_lines(text: &str) -> Vec<usize> {
    // The line feed lets the first line open like any other.
    let mut lower = [b"\n", text.as_bytes()].concat();
    lower.make_ascii_lowercase();
    let mut ends: Vec<usize> =
        SUMMARIES.iter().flat_map(|each| each.find_iter(&lower)).map(|found| found.end() - 1).collect();
    ends.sort_unstable();
    line_numbers(text, ends)
}

pub fn is_finding(line: &str) -> bool {
    FINDING.is_match(line.as_bytes())
}
