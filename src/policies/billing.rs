//! Compares what a request was billed with what plain Pi would have been billed.

use super::Situation;
use crate::events::{Break, Call, EXPAND_TOOL, Event, MINUTE, Miss, Response, Usage};
use crate::projections::action::Kind;

/// The expand tool's declaration, which plain Pi does not send.
pub const DECLARATION_BYTES: f64 = 580.0;
/// A shortfall in cached tokens below this is a provider's rounding, not a miss.
const LEAST_MISS_TOKENS: u64 = 2048;
/// No provider's cache is shorter-lived than this.
const SHORTEST_LIFETIME: u64 = 5 * MINUTE;

pub fn decide(situation: Situation, calls: &[Call], usage: Usage) -> Vec<Event> {
    let meter = &situation.state.meter;
    let Some(trip) = meter.sent.as_ref().filter(|_| usage.prompt() > 0) else { return vec![] };
    let ratio = (usage.prompt() as f64 / trip.sent.sent_bytes as f64).clamp(0.125, 1.0);
    let declaration = if trip.sent.expandable { DECLARATION_BYTES } else { 0.0 };
    let omitted = |held: u64, sent: u64| (held as f64 - sent as f64 - declaration) * ratio;
    let plain_tokens = (usage.prompt() as f64 + omitted(trip.sent.held_bytes, trip.sent.sent_bytes)) as u64;
    let prices = meter.model.prices_at(usage.prompt());

    let (mut plain_read, mut miss) = (usage.cache_read, None);
    if let Some((before, billed)) =
        meter.billed.as_ref().filter(|(_, billed)| billed.cache_read + billed.cache_write > 0)
    {
        let missed = billed.prompt().min(usage.prompt()).saturating_sub(usage.cache_read);
        let by_rewrite = meter.rewritten && trip.sent.cause.is_none();
        let omitted_before = omitted(before.sent.held_bytes, before.sent.sent_bytes);
        if by_rewrite {
            plain_read = (billed.prompt() as f64 + omitted_before) as u64;
        } else if missed < LEAST_MISS_TOKENS && !meter.rewritten {
            plain_read = (usage.cache_read as f64 + omitted_before) as u64;
        }
        let paused = meter.model.cache_lifetime.is_none() && trip.at.saturating_sub(before.at) > SHORTEST_LIFETIME;
        let cause = trip.sent.cause.or(by_rewrite.then_some(Break::Rewrite)).or(paused.then_some(Break::Idle));
        miss = (missed >= LEAST_MISS_TOKENS).then(|| Miss {
            cause: cause.unwrap_or(Break::Unknown),
            tokens: missed,
            price: missed as f64 * (prices.miss() - prices.hit()) / 1e6,
        });
    }
    let fresh = plain_tokens.saturating_sub(plain_read);
    let input = if usage.cache_write > 0 { usage.input.min(fresh) } else { fresh };
    let mut plain = Usage { input, cache_write: fresh - input, cache_read: plain_tokens - fresh, output: usage.output };
    if only_refetches(&situation, calls) {
        // Plain Pi would not have made this request; its next one would have paid for the new tokens.
        (plain.cache_read, plain.output) = (0, 0);
    }
    vec![Event::Responded(Response {
        usage,
        cost: prices.bill(&usage),
        plain_cost: meter.model.prices_at(plain_tokens).bill(&plain),
        plain_tokens,
        priced: meter.model.prices.known(),
        miss,
    })]
}

/// Whether all that the model did was to ask for text that was left out.
fn only_refetches(Situation { scene, .. }: &Situation, calls: &[Call]) -> bool {
    let transcript = &scene.transcript;
    let was_left_out = |call: &Call| {
        let earlier = transcript
            .latest_like(call)
            .filter(|earlier| matches!(earlier.action.kind, Kind::Read | Kind::Search | Kind::Listing));
        earlier.and_then(|earlier| scene.view.forms.get(earlier.result?)).is_some_and(|form| form.is_gone())
    };
    !calls.is_empty() && calls.iter().all(|call| call.tool == EXPAND_TOOL || was_left_out(call))
}
