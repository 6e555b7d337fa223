//! Requests and decisions in words, and the exact view of a request.

use super::{what_if, zoned};
use crate::events::{
    Body, Break, Event, Key, Millis, Miss, Note, Pricing, Reason, Record, Speaker, count, dollars, one_line, tokens,
};
use crate::pi::Session;
use crate::policies::{Scene, digest, expand::arguments_text};
use crate::projections::{BYTES_PER_TOKEN, Form, Transcript};
use crate::replay::{Assumptions, Bill, Step, Verification, play};
use std::fmt::Write;

fn size(bytes: u64) -> String {
    tokens(bytes as f64 / BYTES_PER_TOKEN)
}

fn money(amount: f64, priced: bool) -> String {
    if priced { dollars(amount) } else { format!("{} uncached tokens", tokens(amount * 1e6)) }
}

fn miss(label: &str, miss: &Miss, priced: bool) -> String {
    format!(
        "{label} of {} tokens, {}: {}",
        tokens(miss.tokens as f64),
        money(miss.price, priced),
        miss.cause.describe()
    )
}

fn pricing(pricing: &Pricing, priced: bool) -> String {
    let reason = match pricing.reason {
        Reason::RentPaid => format!("stale text has cost {} so far", money(pricing.rent_paid, priced)),
        Reason::Free(cause) => {
            format!("it is free after {}", if cause == Break::Idle { "a long pause" } else { cause.describe() })
        }
        Reason::WindowFilling => "the window is filling".into(),
        Reason::TierAhead => "a dearer price tier is ahead".into(),
    };
    let (shed, price, saving) =
        (tokens(pricing.shed_tokens as f64), money(pricing.price, priced), money(pricing.saving_per_request, priced));
    format!("rewrite, since {reason}: sheds {shed} tokens, costs {price}, saves {saving} a request")
}

/// A decision in words. `transcript` names the calls, where it is at hand.
pub fn decision(event: &Event, transcript: Option<&Transcript>, priced: bool) -> Option<String> {
    let call = |key: Key| match transcript.and_then(|transcript| Some((transcript, transcript.exchange_of(key)?))) {
        Some((transcript, exchange)) => format!(
            "{key} ({} {})",
            transcript.call(exchange).tool,
            one_line(&digest::target(exchange, transcript), 60)
        ),
        None => key.to_string(),
    };
    Some(match event {
        Event::ToolReturned(result) if !result.rules.is_empty() => {
            format!(
                "trim {}: {} to {} tokens, by {}",
                call(result.call),
                size(result.bytes),
                size(result.sent_bytes),
                result.rules.join(", ")
            )
        }
        Event::RewritePriced(priced_as) => pricing(priced_as, priced),
        Event::Noted(Note::Rewrite(rewrite)) => match &rewrite.fold {
            Some(fold) => format!(
                "fold through turn {}, carry {}, clear {}",
                fold.through,
                count(fold.carry.len(), "turn"),
                count(rewrite.clear.len(), "result")
            ),
            None => format!("clear {}", count(rewrite.clear.len(), "result")),
        },
        Event::Noted(Note::Trim { .. }) => "trim results from here on".into(),
        Event::Noted(Note::DropReasoning { .. }) => "drop earlier reasoning, which the provider would reject".into(),
        Event::Noted(Note::Restore) => "restore the originals, as the user asked".into(),
        Event::Noted(Note::Stop) => "go back to plain Pi's view".into(),
        Event::Compacted { folded: true } => "compaction: the fold, since Pi's history was full".into(),
        Event::Compacted { folded: false } => "compaction: a written summary".into(),
        Event::Retrieved { call: Some(key), .. } => format!("expand {}", call(*key)),
        Event::Judged(chances) => format!("the judge rated {}", count(chances.len(), "output")),
        Event::Responded(response) => miss("cache miss", &response.miss?, priced),
        _ => return None,
    })
}

fn request_line(number: usize, at: Millis, plain_tokens: u64, sent: u64, costs: Option<(f64, f64)>) -> String {
    let costs = costs
        .map_or(String::new(), |(plain, optimized)| format!("  {:>7} -> {:>7}", dollars(plain), dollars(optimized)));
    format!(
        "#{number:<4} {}  {:>6} -> {:>6} tokens{costs}",
        zoned(at).strftime("%m-%d %H:%M:%S"),
        tokens(plain_tokens as f64),
        tokens(sent as f64)
    )
}

/// One replayed request. Unless `every` is set, a request without a decision or a miss gives nothing.
fn step(step: &Step, transcript: &Transcript, every: bool) -> String {
    let decisions = step.records.iter().filter_map(|record| decision(&record.event, Some(transcript), step.priced));
    let refetch =
        step.refetched.then(|| "likely refetch: the recorded answer relies on text that was left out".to_owned());
    let recorded = step.recorded_miss.map(|recorded| miss("recorded cache miss", &recorded, step.priced));
    let details: String =
        decisions.chain(refetch).chain(recorded).flat_map(|line| ["      ".into(), line, "\n".into()]).collect();
    if details.is_empty() && !every {
        return details;
    }
    let costs = step.priced.then_some((step.plain_cost, step.optimized_cost));
    format!("{}\n{details}", request_line(step.number, step.at, step.plain.prompt(), step.optimized.prompt(), costs))
}

/// A replayed session's requests, then its bill with and without the product.
pub fn replayed(session: &Session, assumptions: &Assumptions, every: bool) -> String {
    let mut text = "Each request: plain Pi -> with the optimizer\n".to_owned();
    let mut bill = Bill::default();
    play(session, assumptions, |played, arm| {
        text += &step(&played, &arm.engine.scene.transcript, every);
        bill += Bill::of(&played);
    });
    format!("{text}\n{}", what_if::total(&Bill { recorded_cost: session.cost_after(None), ..bill }))
}

/// A session's requests as its log recorded them.
pub fn recorded(records: &[Record], every: bool) -> String {
    let (mut text, mut details, mut number, mut priced) = (String::new(), String::new(), 0, true);
    for Record { at, event } in records {
        details.extend(decision(event, None, priced).map(|line| format!("      {line}\n")));
        match event {
            Event::ModelChanged(model) => priced = model.prices.known(),
            Event::ContextSent(_) => number += 1,
            Event::Responded(response) if every || !details.is_empty() => {
                let costs = priced.then_some((response.plain_cost, response.cost));
                text += &request_line(number, *at, response.plain_tokens, response.usage.prompt(), costs);
                text.extend(["\n", &std::mem::take(&mut details)]);
            }
            _ => {}
        }
    }
    text + &details
}

pub fn verification(Verification { checked, unmatched, differences }: &Verification) -> String {
    let mut text = String::new();
    for difference in differences {
        let list = |events: &[Event]| {
            events.iter().filter_map(|event| decision(event, None, true)).reduce(|all, one| format!("{all}; {one}"))
        };
        let [recorded, today] =
            [&difference.recorded, &difference.today].map(|events| list(events).unwrap_or("no decision".into()));
        let _ = writeln!(text, "#{} differs\n      recorded: {recorded}\n      today:    {today}", difference.request);
    }
    let verdict = if differences.is_empty() {
        "all as recorded".into()
    } else {
        format!("{} not as recorded", differences.len())
    };
    let _ = write!(text, "Decided {} again: {verdict}.", count(*checked, "request"));
    if *unmatched > 0 {
        let _ = write!(text, " {unmatched} could not be checked, since Pi's session file does not hold what was sent.");
    }
    text
}

/// Every message of a request, as the model gets it.
pub fn view(Scene { transcript, view, .. }: &Scene) -> String {
    let mut text = String::new();
    let mut digest = Some(view.digest.texts().collect::<Vec<_>>().join("\n")).filter(|digest| !digest.is_empty());
    for &index in &view.shown {
        if let Some(digest) = digest.take_if(|_| index >= view.head) {
            let _ = writeln!(text, "--- user (digest)\n{}", digest.trim_end());
        }
        let _ = match &transcript.items[index].message.body {
            Body::System { bytes, .. } => writeln!(text, "--- system ({bytes} bytes)"),
            Body::Said(said) if said.speaker == Speaker::User => writeln!(text, "--- user\n{}", said.text),
            Body::Said(said) => writeln!(text, "--- user ({:?})\n{}", said.speaker, said.text),
            Body::Result(result) => {
                let failed = if result.failed { ", failed" } else { "" };
                writeln!(
                    text,
                    "--- result {}{failed}\n{}",
                    result.call_id,
                    view.result_text(index, transcript).unwrap_or_default()
                )
            }
            Body::Answer(answer) if !answer.broken => {
                if !answer.reasoning.is_empty() && view.forms[index] != Form::WithoutReasoning {
                    let _ = writeln!(text, "--- reasoning\n{}", answer.reasoning);
                }
                if !answer.text.is_empty() {
                    let _ = writeln!(text, "--- assistant\n{}", answer.text);
                }
                answer.calls.iter().try_for_each(|call| {
                    write!(text, "--- call {} {}\n{}", call.id, call.tool, arguments_text(&call.arguments))
                })
            }
            _ => Ok(()),
        };
    }
    text
}
