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
pub fn verdict_lines<'a>(lines: impl IntoIterator<Item = &'a str>) -> Vec<usize> {
    // Each line has a line feed before it, so that the first opens like any other.
    let mut lower: String = lines.into_iter().flat_map(|line| ["\n", line]).collect();
    lower.make_ascii_lowercase();
    let finds = SUMMARIES.iter().flat_map(|each| each.find_iter(lower.as_bytes()));
    let mut ends: Vec<usize> = finds.map(|found| found.end()).collect();
    ends.sort_unstable();
    line_numbers(&lower, ends).into_iter().map(|number| number - 1).collect()
}

pub fn is_finding(line: &str) -> bool {
    // Each has a number in it, and a look at all bytes at once is quicker than the pattern.
    line.bytes().fold(false, |seen, byte| seen | byte.is_ascii_digit()) && FINDING.is_match(line.as_bytes())
}
