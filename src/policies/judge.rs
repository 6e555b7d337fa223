//! Asks the optional judge which large outputs will be needed again.

use super::protect::Protection;
use super::redact::touches_secret_file;
use super::{Situation, payback::Terms};
use crate::events::{Event, Key, Mode, Redact, Speaker, clip};
use crate::projections::Exchange;
use serde_json::{Map, Value, json};

const MOST_OUTPUTS: usize = 16;
const LEAST_BYTES: usize = 2000;
/// The history grows by this many tokens between two questions.
const GROWTH_TOKENS: f64 = 8000.0;
/// 24,000, less room for the envelope that Pi adds.
const MOST_BYTES: usize = 23_000;

/// Chooses the largest old outputs that no rule has settled.
pub fn ask(situation: Situation) -> Vec<Event> {
    let Situation { state, scene, settings, .. } = situation;
    let (transcript, view) = (&scene.transcript, &scene.view);
    let grown = |asked: u64| state.meter.tokens(transcript.held_bytes().abs_diff(asked as usize)) >= GROWTH_TOKENS;
    if settings.mode == Mode::Trim || !state.verdicts.asked_at_bytes.is_none_or(grown) {
        return vec![];
    }
    let recent_from = Terms::new(situation).recent_from;
    let old_results = view.shown.iter().filter(|&&index| transcript.items[index].turn < recent_from.min(index));
    let mut open: Vec<(usize, &Exchange)> = old_results
        .filter(|&&index| view.sizes[index] >= LEAST_BYTES)
        .map(|&index| (view.sizes[index], &transcript.exchanges_in(index)[0]))
        .filter(|(_, exchange)| {
            let standing = scene.standings[exchange.index];
            let settled = standing.superseded
                || standing.protection >= Protection::Latest
                || state.verdicts.chance(exchange.key).is_some();
            !settled && transcript.succeeded(exchange) && !touches_secret_file(exchange, transcript)
        })
        .collect();
    open.sort_by_key(|(bytes, _)| std::cmp::Reverse(*bytes));
    let calls: Vec<Key> = open.iter().take(MOST_OUTPUTS).map(|(_, exchange)| exchange.key).collect();
    if calls.is_empty() { vec![] } else { vec![Event::JudgeAsked(calls)] }
}

/// The request for Pi's `classify`: redacted excerpts, and one yes-or-no question for each call.
pub fn question(situation: &Situation, calls: &[Key], redactor: &dyn Redact) -> Value {
    let transcript = &situation.scene.transcript;
    let spoken = transcript.items.iter().rev().filter_map(|item| match (item.message.said(), item.message.answer()) {
        (Some(said), _) if said.speaker == Speaker::User => Some(("user", &said.text)),
        (_, Some(answer)) if !answer.text.is_empty() => Some(("assistant", &answer.text)),
        _ => None,
    });
    let spoken: Vec<_> = spoken.take(8).map(|(role, text)| (role, redactor.redact(text))).collect();
    let outputs = calls.iter().filter_map(|&key| {
        let exchange = transcript.exchange_of(key)?;
        let call = transcript.call(exchange);
        let arguments = redactor.redact(&super::expand::arguments_text(&call.arguments)).into_owned();
        Some((key.to_string(), &call.tool, arguments, redactor.redact(&transcript.result(exchange)?.text)))
    });
    let outputs: Vec<_> = outputs.collect();

    let with_excerpts_of = |bytes: usize| {
        let conversation: Vec<Value> =
            spoken.iter().rev().map(|(role, text)| json!({ "role": role, "text": clip(text, bytes) })).collect();
        let (mut excerpts, mut questions) = (Map::new(), Map::new());
        for (id, tool, arguments, text) in &outputs {
            let tail = &text[text.ceil_char_boundary(text.len().saturating_sub(bytes / 2))..];
            excerpts.insert(id.clone(), json!({ "tool": tool, "arguments": clip(arguments, bytes / 2), "head": clip(text, bytes), "tail": tail }));
            questions.insert(id.clone(), json!({
                "type": "bool",
                "instructions": format!("Will the assistant need the text of output {id} again to finish the current work?"),
                "criteria": { "true": "It will be quoted, edited or consulted again", "false": "It has served its purpose" },
            }));
        }
        json!({ "state": { "conversation": conversation, "outputs": excerpts }, "questions": questions })
    };
    let mut sizes = [600, 400, 250, 100, 20].into_iter().map(with_excerpts_of);
    sizes.find(|question| question.to_string().len() <= MOST_BYTES).unwrap_or_else(|| with_excerpts_of(0))
}

/// Records an answer, unless the work has moved on since the question or the answer is not whole.
pub fn accept(Situation { state, .. }: Situation, chances: &[(Key, f64)]) -> Vec<Event> {
    let open = &state.verdicts.open;
    let answers = |call: &Key| chances.iter().any(|(key, chance)| key == call && (0.0..=1.0).contains(chance));
    let whole = !open.is_empty() && chances.len() == open.len() && open.iter().all(answers);
    if whole { vec![Event::Judged(chances.to_vec())] } else { vec![] }
}
