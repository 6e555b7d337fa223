//! Lines that say the same of different places keep their place, and say it once.

use super::grouping::starts_numbered;
use super::output::Output;
use crate::events::MARKER;
use crate::projections::action::Kind;

const LEAST_BYTES: usize = 20;

/// Python and Node repeat a warning for each line or process that meets it.
pub fn warnings(output: &mut Output) {
    const SIGN: &str = "Warning: ";
    let sign = memchr::memmem::Finder::new(SIGN);
    if output.is_run() && sign.find(output.text.as_bytes()).is_some() {
        say_once(output, "as the warning above", |line| sign.find(line.as_bytes()).map(|at| at + SIGN.len()), true);
    }
}

/// Hits in a row with the same text, once their path has been said: ` 12:text`.
pub fn hits(output: &mut Output) {
    if output.action.kind == Kind::Search {
        let after_number = |line: &str| {
            let hit = line.rsplit('\n').next()?.trim_start_matches(' ');
            hit.split_once(':').filter(|_| starts_numbered(hit, ':')).map(|(_, text)| line.len() - text.len())
        };
        say_once(output, "the same", after_number, false);
    }
}

/// `split` gives the end of a line's place. With `apart`, other lines may stand between the two.
fn say_once(output: &mut Output, words: &str, split: impl Fn(&str) -> Option<usize>, apart: bool) {
    let mut said: Option<(usize, usize)> = None;
    for number in 0..output.lines.len() {
        let line = &output.lines[number];
        let Some(at) = output.is_shown(number).then(|| split(&line.text)).flatten() else {
            said = said.filter(|_| apart);
            continue;
        };
        let repeats = said.is_some_and(|(earlier, from)| output.lines[earlier].text[from..] == line.text[at..]);
        if repeats && !line.failure && line.text.len() - at >= words.len() + LEAST_BYTES {
            output.change(number, format!("{}{MARKER}{words}]", &line.text[..at]));
        } else {
            said = Some((number, at));
        }
    }
}
