//! The size limit: what is still too large keeps its head, its tail, its headings, its verdicts and its failures.

use super::Repeat;
use super::failure::{failures, line_numbers};
use super::output::{Fate, Line, Output};
use super::verdict::{is_finding, verdict_lines};
use crate::projections::action::{Kind, kind_of};

pub const NAME: &str = "size limit";
/// What the marker calls the lines that it cuts.
pub const CUT: &str = "over the size limit";
const HEADINGS: &[&str] = &["=== ", "diff --git ", "commit "];
const LONGEST_OUTLINE: usize = 8000;
/// A report's place and values are often on the lines under it.
const EXPLAINING_LINES: usize = 2;

fn is_underline(line: &str) -> bool {
    line.len() >= 3 && line.starts_with(['-', '=']) && line.trim_start_matches(['-', '=']).trim_end().is_empty()
}

/// The bytes kept at the head and at the tail. Output is cut only when it is half as large again.
fn ends(output: &Output) -> (usize, usize) {
    match output.action.kind {
        _ if output.is_diff => (12_000, 4000),
        // A run's verdict is at its end; a page's or a search's substance is at its start.
        Kind::Check => (1300, 2700),
        Kind::Shell => (2000, 2000),
        Kind::Other => (3200, 800),
        _ => (6400, 1600),
    }
}

/// What a line of a run is worth.
#[derive(Clone, Copy, PartialEq)]
enum Weight {
    Plain,
    /// It stays while there is room for headings.
    Warning,
    Report,
}

fn weigh(output: &Output) -> Vec<Weight> {
    // A finding is known by its path, which grouping may have moved.
    let printed = |number: usize| if output.is_shown(number) { output.printed(number) } else { "" };
    let numbers = 0..output.lines.len();
    // A search's hits, once grouped, are no linter's findings.
    let mut commands = output.action.script.iter().flat_map(|script| script.sources());
    let may_lint = output.action.kind == Kind::Check || !commands.any(|words| kind_of(words) == Kind::Search);
    let mut weights = vec![Weight::Plain; numbers.len()];
    for sign in ["arning", "WARN"] {
        let places = memchr::memmem::find_iter(output.text.as_bytes(), sign);
        line_numbers(output.text, places).into_iter().for_each(|number| weights[number] = Weight::Warning);
    }
    let findings = numbers
        .filter(|&number| is_finding(printed(number)) && (may_lint || output.lines[number].text == printed(number)));
    // A verdict is looked for in what is shown, since it may have been joined to the line above.
    let shown = output.lines.iter().map(|line| if line.fate == Fate::Shown { line.own_text() } else { "" });
    findings.chain(verdict_lines(shown)).for_each(|number| weights[number] = Weight::Report);
    weights
}

fn is_heading(line: &str) -> bool {
    line.starts_with('#') && line.trim_start_matches('#').starts_with(' ')
        || HEADINGS.iter().any(|start| line.starts_with(start))
}

pub fn cut(output: &mut Output) {
    let (head, tail) = ends(output);
    let size = |line: &Line| if line.fate == Fate::Shown { line.text.len() + 1 } else { 0 };
    let total: usize = output.lines.iter().map(size).sum();
    if 2 * total <= 3 * (head + tail) || output.repeat != Repeat::No {
        return;
    }
    let is_run = output.is_run();
    let weights = if is_run { weigh(output) } else { vec![Weight::Plain; output.lines.len()] };
    let is_page = output.action.kind == Kind::Other;
    // A page's outline is how the model finds what to ask for, so its room grows with the page.
    let mut heading_room = if is_page { (total / 16).clamp(head / 2, LONGEST_OUTLINE) } else { head / 2 };
    let (mut passed, mut explained_to, mut group) = (0, 0, None);
    for (number, weight) in weights.into_iter().enumerate() {
        let bytes = size(&output.lines[number]);
        if bytes == 0 {
            continue;
        }
        let underlined = is_page && output.lines.get(number + 1).is_some_and(|under| is_underline(&under.text));
        let line = &mut output.lines[number];
        // On a page, "error" is mostly prose. A line that reports one says so near its start.
        line.failure = line.failure
            && (!is_page || bytes <= 200 || failures(&line.text).next().is_some_and(|sign| sign.start <= 60));
        let at_an_end = passed < head || passed + bytes > total - tail;
        let heads = !at_an_end
            && bytes <= heading_room
            && (weight == Weight::Warning || underlined && !line.text.trim().is_empty() || is_heading(&line.text));
        let reports = line.failure || weight == Weight::Report || is_run && number < explained_to;
        passed += bytes;
        heading_room -= if heads { bytes } else { 0 };
        explained_to = if line.failure { number + 1 + EXPLAINING_LINES } else { explained_to };
        let opens_group = line.own_text().len() < line.text.len();
        group = if opens_group { Some(number) } else { group.filter(|_| line.text.starts_with(' ')) };
        if !(at_an_end || heads || reports) {
            output.omit(number, Fate::Omitted(CUT));
        } else if let Some(first) = group {
            // A grouped line makes no sense without the path above it.
            output.lines[first].fate = Fate::Shown;
        }
    }
}
