//! Rare advice. It names an action and the money, and goes to the user, not the model.

use super::Situation;
use crate::events::{Break, Event, MARKER, Topic, dollars, tokens};
use crate::projections::{Exchange, State, Transcript};

const LOOP_FAILURES: usize = 3;
/// Requests between two pieces of advice on one topic, and on any.
const TOPIC_QUIET: u32 = 100;
const GENERAL_QUIET: u32 = 5;
const LEAST_MISS_TOKENS: u64 = 30_000;
const FRESH_FROM_TOKENS: f64 = 150_000.0;

/// `settled` says that the run has ended, which is when starting afresh is a real choice.
pub fn decide(Situation { state, .. }: Situation, settled: bool) -> Vec<Event> {
    let quality = &state.quality;
    let avoidable =
        |cause| matches!(cause, Break::Idle | Break::ModelSwitch | Break::PromptChanged | Break::OtherExtension);
    let miss = quality.last_miss.filter(|miss| !settled && miss.tokens >= LEAST_MISS_TOKENS && avoidable(miss.cause));
    let topics = [
        (!settled && quality.repeated_failures() >= LOOP_FAILURES).then_some(Topic::Loop),
        miss.map(|miss| Topic::CacheMiss(miss.cause)),
        (settled && conversation_tokens(state) >= FRESH_FROM_TOKENS).then_some(Topic::FreshSession),
    ];
    let is_quiet = |topic: &Topic| {
        let since = |(told, at): (&Topic, &u32)| {
            quality.requests - at >= if told == topic { TOPIC_QUIET } else { GENERAL_QUIET }
        };
        quality.advised.iter().all(since)
    };
    topics.into_iter().flatten().find(is_quiet).map(Event::Advised).into_iter().collect()
}

fn conversation_tokens(state: &State) -> f64 {
    state.meter.billed.as_ref().map_or(0.0, |(_, usage)| usage.prompt() as f64)
}

pub fn wording(topic: Topic, state: &State) -> String {
    let (model, size) = (&state.meter.model, conversation_tokens(state));
    let amount =
        |price: f64, size: f64| if model.prices.known() { dollars(price) } else { format!("{} tokens", tokens(size)) };
    let request = amount(size * model.prices_at(size as u64).hit() / 1e6, size);
    match topic {
        Topic::Loop => format!(
            "One call has failed {} times in a row, and each try costs {request} or more. Press Esc and give the model a hint.",
            state.quality.repeated_failures()
        ),
        Topic::CacheMiss(cause) => {
            let remedy = match cause {
                Break::Idle => {
                    "Before a long pause, finish the task; or set PI_CACHE_RETENTION=long where the provider has it."
                }
                Break::ModelSwitch => "Switch models at the start of a task, when the context is small.",
                Break::PromptChanged => "Load tools and change instructions at the start of a session.",
                _ => "/token-optimizer doctor names extensions that are known to do this.",
            };
            let price = state.quality.last_miss.map_or(String::new(), |miss| amount(miss.price, miss.tokens as f64));
            format!("A prompt-cache miss cost {price}. Cause: {}. {remedy}", cause.describe())
        }
        Topic::FreshSession => format!(
            "Each request now carries {} tokens, which costs {request}. For a new task, /new and then /token-optimizer resume is cheaper.",
            tokens(size)
        ),
    }
}

/// The line that the `modelGuidance` setting adds to a call that keeps failing.
pub fn for_model(exchange: &Exchange, transcript: &Transcript) -> Option<String> {
    let failures =
        1 + transcript.earlier(exchange, exchange.signature).take_while(|earlier| transcript.failed(earlier)).count();
    (failures >= LOOP_FAILURES)
        .then(|| format!("{MARKER}this call has failed {failures} times in a row; consider another approach]"))
}
