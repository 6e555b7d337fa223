//! Says a path once for the lines that share it.

use super::Repeat;
use super::output::{Fate, Output};
use crate::projections::action::Kind;
use std::{iter::zip, ops::Range};

/// grep's and rg's `path:12:text`, and `path-12-text` for context.
pub fn hits(output: &mut Output) {
    if output.action.script.is_none() && output.action.kind != Kind::Search || output.is_diff {
        return;
    }
    // Elsewhere, a line of this form is a compiler's or a test's report, which has a stricter rule.
    let searched = output.action.kind == Kind::Search;
    group(output, 2, |line, failure| {
        if line.starts_with([' ', '\t']) {
            return None;
        }
        let colon = memchr::memchr(b':', line.as_bytes()).filter(|_| searched || !failure);
        let hit = colon.filter(|&at| starts_numbered(&line[at + 1..], ':') || searched && line[..at].contains('/'));
        let hit = hit.filter(|&at| is_path(&line[..at]));
        let path_end = if searched { colon.unwrap_or(300).min(line.len()) } else { 0 };
        let dashes = memchr::memchr_iter(b'-', &line.as_bytes()[..path_end]);
        let context = dashes
            .filter(|&at| starts_numbered(&line[at + 1..], '-') && has_extension(&line[..at]))
            .find(|&at| is_path(&line[..at]));
        context.or(hit).map(|at| (0..at, at + 1))
    });
}

/// A compiler's `path:12:3: message` and `path(12,3): message`, where many in a row repeat a long path.
/// Each keeps its place and its whole message.
pub fn diagnostics(output: &mut Output) {
    const LEAST_RUN: usize = 5;
    const LEAST_PATH_BYTES: usize = 24;
    if output.action.kind == Kind::Check && !output.is_diff {
        group(output, LEAST_RUN, |line, _| {
            let at = memchr::memchr2(b':', b'(', line.as_bytes()).filter(|&at| at >= LEAST_PATH_BYTES)?;
            let (separator, rest) = if line[at..].starts_with('(') { (',', at) } else { (':', at + 1) };
            (starts_numbered(&line[at + 1..], separator) && is_path(&line[..at])).then_some((0..at, rest))
        });
    }
}

/// Paths inside dependencies and caches, unless the command asked about such a folder.
pub fn vendored(output: &mut Output) {
    const FOLDERS: &[&str] = &[
        "node_modules/",
        ".venv/",
        "site-packages/",
        "__pycache__/",
        ".git/",
        ".mypy_cache/",
        ".pytest_cache/",
        ".ruff_cache/",
    ];
    let Some(script) =
        output.action.script.as_ref().filter(|_| output.action.kind == Kind::Listing && output.repeat == Repeat::No)
    else {
        return;
    };
    let operands = || script.sources().flatten().filter(|word| !word.starts_with('*')).chain([&script.folder]);
    if operands().any(|word| FOLDERS.iter().any(|folder| word.contains(folder.trim_end_matches('/')))) {
        return;
    }
    let is_inside = |line: &str| {
        line.match_indices('/')
            .map(|(slash, _)| slash + 1)
            .chain([0])
            .any(|start| FOLDERS.iter().any(|folder| line[start..].starts_with(folder)))
    };
    let inside: Vec<usize> = (0..output.lines.len())
        .filter(|&number| is_path(&output.lines[number].text) && is_inside(&output.lines[number].text))
        .collect();
    // The first of each run stays, to say which folder it is.
    for pair in inside.windows(2).filter(|pair| pair[0] + 1 == pair[1]) {
        output.lines[pair[1]].failure = false;
        output.omit(pair[1], Fate::Omitted("more in dependencies and caches"));
    }
}

/// Paths on lines of their own, as find, fd and `git ls-files` print them, or behind a count, as wc and du do.
pub fn paths(output: &mut Output) {
    if !output.is_diff && output.action.kind != Kind::Other {
        let listed = output.action.kind == Kind::Listing;
        group(output, 2, |line, _| {
            let path = if listed { after_count(line) } else { line };
            let slash =
                (is_path(path) || listed && is_spaced_path(path)).then(|| path.trim_end_matches('/').rfind('/'))??;
            let start = line.len() - path.len();
            Some((start..start + slash + 1, start + slash + 1))
        });
    }
}

pub fn may_head_a_group(line: &str) -> bool {
    is_path(line) || line.ends_with('/')
}

fn after_count(line: &str) -> &str {
    let counted = line.trim_start_matches(' ').split_once([' ', '\t']);
    counted.filter(|(count, _)| count.parse::<u64>().is_ok()).map_or(line, |(_, path)| path)
}

pub fn starts_numbered(text: &str, separator: char) -> bool {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    rest.len() < text.len() && rest.starts_with(separator)
}

fn has_extension(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| name.contains('.'))
}

fn is_path(text: &str) -> bool {
    text.len() < 300
        && !text.bytes().any(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b':' | b'"'))
        && text.contains(['/', '.'])
}

/// Names may hold spaces. A row that starts with a size or a mode, as wc, du and `ls -l` print it, is no path.
fn is_spaced_path(line: &str) -> bool {
    let (first, _) = line.split_once(' ').unwrap_or_default();
    let is_mode = first.len() >= 10 && first.bytes().take(10).all(|byte| b"-dlrwxst".contains(&byte));
    !is_mode && first.bytes().any(|byte| !byte.is_ascii_digit()) && line.len() < 300 && !line.contains(['\t', ':'])
}

/// `split` gives the part of a line that it may share, and where its own text goes on after that.
fn group(output: &mut Output, least_run: usize, split: impl Fn(&str, bool) -> Option<(Range<usize>, usize)>) {
    let (mut start, mut cuts) = (0, vec![]);
    while start < output.lines.len() {
        let lines = &output.lines[start..];
        let all_cuts =
            lines.iter().map_while(|line| (line.fate == Fate::Shown).then(|| split(&line.text, line.failure))?);
        cuts.clear();
        for (line, (part, rest)) in zip(lines, all_cuts) {
            let differs = |(first, _): &(Range<usize>, usize)| lines[0].text[first.clone()] != line.text[part.clone()];
            if cuts.first().is_some_and(differs) {
                break;
            }
            cuts.push((part, rest));
        }
        if cuts.len() >= least_run && (cuts.len() - 1) * cuts[0].0.len() > cuts.len() + 2 {
            for (number, (part, rest)) in zip(start.., &cuts) {
                let text = &output.lines[number].text;
                let opening = if number == start { [&text[part.clone()], "\n "] } else { ["", " "] };
                let line = [opening[0], opening[1], text[..part.start].trim_start(), &text[*rest..]].concat();
                output.change(number, line);
            }
        }
        start += cuts.len().max(1);
    }
}
