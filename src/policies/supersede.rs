//! Whether a later call has taken the place of an earlier one. Only proven coverage counts.

use crate::projections::action::{Kind, kind_of};
use crate::projections::shell::{Script, Words};
use crate::projections::{Exchange, Transcript};
use std::ops::Range;

pub fn supersedes(later: &Exchange, earlier: &Exchange, transcript: &Transcript) -> bool {
    let Some(result) = transcript.result(later).filter(|result| !result.failed) else { return false };
    let same_call = later.signature == earlier.signature;
    let same_text = same_call && transcript.result(earlier).is_some_and(|old| old.text == result.text);
    let same_subject = later.subject == earlier.subject;
    same_text
        || match (earlier.action.kind, later.action.kind) {
            (Kind::Read | Kind::Write | Kind::Edit, Kind::Write) => same_subject && later.action.file.is_some(),
            (Kind::Read | Kind::Write | Kind::Edit, Kind::Read) if same_subject => {
                let old = lines_read(earlier, transcript).unwrap_or(1..usize::MAX);
                lines_read(later, transcript).is_some_and(|new| new.start <= old.start && new.end >= old.end)
            }
            (Kind::Check, Kind::Check) => match (&later.action.script, &earlier.action.script) {
                (Some(new), Some(old)) => same_call || selects_as_much(new, old),
                _ => false,
            },
            (Kind::Other, Kind::Other) => same_call && transcript.call(later).tool.contains("diagnostic"),
            _ => false,
        }
}

/// The file's lines that a read showed. The range is endless where the read provably reached the file's end.
pub fn lines_read(read: &Exchange, transcript: &Transcript) -> Option<Range<usize>> {
    let (first, result) = (read.action.first_line?, transcript.result(read)?);
    let last_line = result.text.rsplit('\n').next().unwrap_or_default();
    let cut = last_line.starts_with('[')
        && ["Use offset=", "[Showing ", "[Line "].iter().any(|sign| last_line.contains(sign));
    match &read.action.script {
        // Pi keeps the end of a command's output, so a cut one starts at an unknown line.
        Some(_) if cut => None,
        Some(script) if script.sources().any(|words| words[0] != "cat") => Some(first..first + read.result_lines),
        None if cut => Some(first..first + read.result_lines.saturating_sub(2)),
        _ => Some(first..usize::MAX),
    }
}

/// Whether `new` runs every check of `old`, unfiltered, with the same or fewer selecting arguments.
fn selects_as_much(new: &Script, old: &Script) -> bool {
    let covers = |wide: &Words, narrow: &Words| {
        let (wide, narrow) = (selection(wide), selection(narrow));
        let widens = |extra: &&str| matches!(*extra, "--all" | "--workspace" | "--ignored" | "--all-features");
        // `npm test` is wider than `npm test -- one`, but `npm run` is not wider than `npm run lint`.
        narrow.starts_with(&wide) && !narrow[wide.len()..].iter().any(widens)
    };
    let whole_runs = || new.pipelines.iter().filter(|stages| stages.len() == 1).map(|stages| &stages[0]);
    new.folder == old.folder
        && old.sources().all(|narrow| whole_runs().any(|wide| kind_of(wide) == Kind::Check && covers(wide, narrow)))
}

fn selection(words: &Words) -> Vec<&str> {
    let verbosity = |word: &&str| matches!(*word, "-q" | "-v" | "-vv" | "--quiet" | "--verbose");
    words.iter().map(String::as_str).filter(|word| !verbosity(word)).collect()
}
