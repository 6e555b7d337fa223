//! Keeps a redacted copy of what the view leaves out, for later sessions of the project.

use super::Situation;
use super::redact::touches_secret_file;
use crate::events::{Event, HOUR, Key, Redact, Redacted, lines};
use crate::projections::{Exchange, Form};

const LEAST_BYTES: usize = 500;
pub const MOST_BYTES: usize = 5 << 20;

fn may_keep(situation: &Situation, exchange: &Exchange) -> bool {
    let (transcript, settings) = (&situation.scene.transcript, situation.settings);
    let age = exchange.result.map_or(0, |item| situation.now.saturating_sub(transcript.items[item].message.at));
    // Resuming an old session must not bring back text that has expired.
    age < settings.archive_retention_hours * HOUR
        && settings.archive_retention_max_files > 0
        && !touches_secret_file(exchange, transcript)
}

/// Archives the results from item `from` on that the view does not hold whole.
pub fn left_out(situation: Situation, from: usize, redactor: &dyn Redact) -> Vec<Event> {
    let (transcript, view) = (&situation.scene.transcript, &situation.scene.view);
    let archived = (from..view.forms.len()).filter(|&index| view.forms[index] != Form::Whole).filter_map(|index| {
        let (result, exchange) = (transcript.items[index].message.result()?, transcript.exchanges_in(index).first()?);
        let is_new = !situation.state.archive.results.contains_key(&exchange.key);
        let text =
            (is_new && result.text.len() >= LEAST_BYTES && may_keep(&situation, exchange)).then_some(&result.text)?;
        Some(Event::Archived { call: exchange.key, cut_head: false, text: Redacted::new(capped(text), redactor) })
    });
    archived.collect()
}

/// The new commands whose output Pi cut, each with the file that holds all of it.
pub fn cut_outputs<'a>(situation: &Situation<'a>) -> Vec<(Key, &'a str)> {
    let transcript = &situation.scene.transcript;
    let cut = (transcript.unseen_from()..transcript.items.len()).filter_map(|index| {
        let (result, exchange) = (transcript.items[index].message.result()?, transcript.exchanges_in(index).first()?);
        // Only Pi's own shell tools are trusted to name a file.
        let path = result.full_output_path.as_deref().filter(|_| matches!(&*result.tool, "bash" | "powershell"))?;
        let is_new = !situation.state.archive.cut_heads.contains_key(&exchange.key);
        (is_new && may_keep(situation, exchange)).then_some((exchange.key, path))
    });
    cut.collect()
}

/// Archives the part of a command's full output that its result lacks.
pub fn cut_head(situation: Situation, call: Key, full_output: &str, redactor: &dyn Redact) -> Vec<Event> {
    let transcript = &situation.scene.transcript;
    let Some(result) = transcript.exchange_of(call).and_then(|exchange| transcript.result(exchange)) else {
        return vec![];
    };
    let notice = result.text.rsplit_once("[Showing lines ").and_then(|(_, rest)| rest.split_once('-'));
    let first_shown = notice.and_then(|(first, _)| first.parse().ok()).unwrap_or(usize::MAX);
    let bytes: usize = lines(full_output).take(first_shown.saturating_sub(1)).map(|line| line.len() + 1).sum();
    let head = capped(&full_output[..bytes.min(full_output.len())]);
    vec![Event::Archived { call, cut_head: true, text: Redacted::new(head, redactor) }]
}

/// Cuts between words where it can: half a secret would match no pattern.
fn capped(text: &str) -> &str {
    let start = &text[..text.floor_char_boundary(MOST_BYTES)];
    if start.len() == text.len() { text } else { start.rfind(['\n', ' ', ',']).map_or(start, |end| &start[..end]) }
}
