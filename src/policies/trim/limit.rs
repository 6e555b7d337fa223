//! The size limit: what is still too large keeps its head, its tail, its headings and its failures.

use super::Repeat;
use super::failure::failures;
use super::output::{Fate, Output};
use crate::projections::action::Kind;

const CUT: Fate = Fate::Omitted("over the size limit; search them with token_optimizer_expand's pattern");
const CUT_AGAIN: Fate = Fate::Omitted("cut");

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

pub fn cut(output: &mut Output) {
    let (head, tail) = ends(output);
    let size =
        |output: &Output, number: usize| if output.is_shown(number) { output.lines[number].text.len() + 1 } else { 0 };
    let total: usize = (0..output.lines.len()).map(|number| size(output, number)).sum();
    if 2 * total <= 3 * (head + tail) || output.repeat != Repeat::No {
        return;
    }
    let (mut passed, mut heading_room, mut after_failure) = (0, head / 2, 0_usize);
    let (mut fate, mut in_first_gap, mut group) = (CUT, false, None);
    for number in 0..output.lines.len() {
        let (start, bytes) = (passed, size(output, number));
        passed += bytes;
        let line = &output.lines[number];
        let is_heading =
            ["# ", "## ", "### ", "=== ", "diff --git ", "commit "].iter().any(|start| line.text.starts_with(start));
        let is_heading = is_heading || ["warning", "Warning", "WARN"].iter().any(|sign| line.text.contains(sign));
        // A report's place and values are often on the lines under it.
        let explains = after_failure > 0 && matches!(output.action.kind, Kind::Check | Kind::Shell) && !output.is_diff;
        // On a page, "error" is mostly prose. A line that reports one says so at its start.
        let in_prose = output.action.kind == Kind::Other
            && bytes > 200
            && failures(&line.text).next().is_some_and(|sign| sign.start > 60);
        if in_prose {
            output.lines[number].failure = false;
        }
        let line = &output.lines[number];
        after_failure = if line.failure { 2 } else { after_failure.saturating_sub(1) };
        group = if line.text.contains('\n') { Some(number) } else { group.filter(|_| line.text.starts_with(' ')) };
        if start < head || passed > total - tail || line.failure || explains || is_heading && bytes <= heading_room {
            heading_room -= if is_heading { bytes.min(heading_room) } else { 0 };
            // A grouped line makes no sense without the path above it.
            group.inspect(|&first| output.lines[first].fate = Fate::Shown);
            fate = if in_first_gap { CUT_AGAIN } else { fate };
        } else {
            output.omit(number, fate);
            in_first_gap = true;
        }
    }
}
