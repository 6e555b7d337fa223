//! Prices rewrites, and makes one when it is expected to pay.

use super::send::{Request, free_moment};
use super::working_set::{Need, need};
use super::{Situation, clear, fold};
use crate::events::{Binding, Event, Mode, Note, Prices, Pricing, Reason, Rewrite};
use crate::projections::{Exchange, Form};

/// From this fill on a rewrite is made whatever it costs.
const PRESSURE_FILL: f64 = 0.6;
/// A price tier counts as ahead from this share of its size.
const TIER_APPROACH: f64 = 0.9;
/// The requests over which two plans are compared.
pub const HORIZON: f64 = 40.0;
/// What the model writes to fetch something again.
const REFETCH_OUTPUT_TOKENS: f64 = 150.0;
/// A rewrite must shed this share of the view, so that a context that hovers is left alone.
const LEAST_SHARE: f64 = 0.1;
const LEAST_BYTES: f64 = 10_000.0;
/// A refetch also stands for what the model misses without noticing, so its request counts double.
const REFETCH_HARM: f64 = 2.0;
/// Text that is fetched again is written and then carried, which costs about this many cached reads.
const REFETCHED_READS: f64 = 30.0;
/// Even where it is cheap, a rewrite unsettles the model: that counts as this many reads of the recent turns.
const UPSET_READS: f64 = 5.0;
/// A rewrite is due when stale text has cost this multiple of its price. That needs no guess at the future.
const RENT_AT_PROMPT: f64 = 1.2;
const RENT_IN_TASK: f64 = 1.3;
/// In mid-task, a model with bound reasoning would lose the reasoning that it is acting on.
const RENT_IN_BOUND_TASK: f64 = 2.0;
/// How far behind plain Pi a rewrite may put the session, until stale text has cost `RENT_OVERDUE` times its price.
const TOLERATED_LOSS: f64 = 0.02;
const RENT_OVERDUE: f64 = 2.0;

/// A possible rewrite. Sizes are bytes; money is in the model's prices.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub rewrite: Rewrite,
    pub shed: usize,
    /// What the cache would have to take in again.
    pub rewritten: usize,
    /// The expected cost, for each request, of fetching again what goes.
    pub risk: f64,
}

/// Prices for a byte, and the part of the view that a rewrite may touch.
pub struct Terms<'a> {
    pub situation: Situation<'a>,
    pub hit: f64,
    pub miss: f64,
    /// What a refetch costs besides the text that it fetches.
    refetch: f64,
    upset: f64,
    /// The first item of the newest turns, which stay as they are.
    pub recent_from: usize,
    /// The most that unprotected old turns may take of the view.
    pub carry_limit: usize,
}

impl<'a> Terms<'a> {
    pub fn new(situation: Situation<'a>) -> Self {
        let Situation { state, scene, settings, .. } = situation;
        let (meter, transcript) = (&state.meter, &scene.transcript);
        let prices: Prices = meter.model.prices_at(meter.tokens(scene.view.bytes) as u64);
        let per_byte = |price: f64| price / 1e6 * meter.tokens_per_byte;
        let window = if meter.model.window > 0 { meter.model.window as f64 } else { f64::MAX };
        let recent_bytes = meter.bytes((settings.keep_recent_tokens as f64).min(window / 4.0));

        // The last answer's turn is always recent: the model has not seen its results yet.
        let mut recent_from = transcript.unseen_from().saturating_sub(1);
        let mut bytes = 0;
        for &index in scene.view.shown.iter().rev().take_while(|&&index| index >= scene.view.digest.end()) {
            if bytes >= recent_bytes {
                break;
            }
            bytes += transcript.items[index].bytes;
            recent_from = recent_from.min(transcript.items[index].turn);
        }
        let lasting: usize = scene.view.sizes[..scene.view.head].iter().sum::<usize>() + scene.view.digest.bytes();
        let request = (lasting + 3 * recent_bytes) as f64 * per_byte(prices.hit());
        Self {
            situation,
            hit: per_byte(prices.hit()),
            miss: per_byte(prices.miss()),
            refetch: request + REFETCH_OUTPUT_TOKENS * prices.output / 1e6,
            upset: recent_bytes as f64 * per_byte(prices.hit()) * UPSET_READS,
            recent_from,
            carry_limit: meter.bytes(window * 0.15),
        }
    }

    /// What it costs, for each request, to keep this much old text in view.
    pub fn rent(&self, bytes: usize) -> f64 {
        bytes as f64 * self.hit
    }

    /// What it is expected to cost, for each request, not to have a call in view. `None` where it must stay.
    pub fn risk(&self, exchange: &Exchange) -> Option<f64> {
        let Need::Chance(chance) = need(&self.situation, exchange) else { return None };
        let bytes = exchange.result.map_or(0, |item| self.situation.scene.transcript.items[item].bytes);
        Some(chance * (REFETCH_HARM * self.refetch + bytes as f64 * self.hit * REFETCHED_READS))
    }

    /// The bytes that return to a result when the sources of its pointers go.
    pub fn refill(&self, item: usize, goes: impl Fn(usize) -> bool) -> usize {
        let Form::Trimmed(trimmed) = &self.situation.scene.view.forms[item] else { return 0 };
        trimmed.pointers.iter().filter(|(source, _)| goes(*source)).map(|(_, bytes)| bytes).sum()
    }

    /// The bytes from an item on that were sent before, and so would be paid for a second time.
    pub fn sent_from(&self, first: usize) -> usize {
        let scene = self.situation.scene;
        let again = first..scene.transcript.unseen_from();
        scene.view.shown.iter().filter(|index| again.contains(index)).map(|&index| scene.view.sizes[index]).sum()
    }

    /// What a change loses of the cache besides what follows it, where only marked places are kept.
    pub fn unmarked_digest(&self) -> usize {
        let Situation { state, scene, settings, .. } = self.situation;
        if state.meter.model.marked_cache && !(settings.cache_mark && state.meter.model.spare_mark) {
            scene.view.digest.bytes()
        } else {
            0
        }
    }

    pub fn price(&self, plan: &Plan) -> f64 {
        plan.rewritten as f64 * (self.miss - self.hit)
    }

    pub fn saving(&self, plan: &Plan) -> f64 {
        plan.shed as f64 * self.hit - plan.risk
    }

    pub fn worth(&self, plan: &Plan) -> f64 {
        self.saving(plan) * HORIZON - self.price(plan)
    }

    /// The best rewrite that the mode allows. In `trim` mode that only measures what is stale.
    pub fn best(&self, free: bool) -> Option<Plan> {
        let folded = (self.situation.settings.mode == Mode::Fold).then(|| fold::plan(self)).flatten();
        let worth = |plan: &Plan| if free { self.saving(plan) } else { self.worth(plan) };
        [clear::plan(self, free), folded].into_iter().flatten().max_by(|a, b| worth(a).total_cmp(&worth(b)))
    }

    pub fn rent_paid(&self) -> f64 {
        self.situation.state.meter.rent as f64 * self.hit
    }

    /// The rent at which a plan is carried out.
    pub fn rent_due(&self, plan: &Plan) -> f64 {
        let Situation { state, scene, .. } = self.situation;
        let multiple = match (scene.transcript.at_prompt(), state.meter.binding()) {
            (true, _) => RENT_AT_PROMPT,
            (false, Binding::Kept) => RENT_IN_TASK,
            (false, _) => RENT_IN_BOUND_TASK,
        };
        multiple * (self.price(plan) + self.upset)
    }

    fn pressure(&self) -> Option<Reason> {
        let Situation { state, scene, .. } = self.situation;
        let (model, tokens) = (&state.meter.model, state.meter.tokens(scene.view.bytes));
        let tier_ahead = model.tiers.iter().any(|tier| (TIER_APPROACH..1.0).contains(&(tokens / tier.above as f64)));
        let filling = model.window > 0 && tokens >= PRESSURE_FILL * model.window as f64;
        filling.then_some(Reason::WindowFilling).or(tier_ahead.then_some(Reason::TierAhead))
    }

    /// Whether the user's limits allow a rewrite that no pressure forces.
    fn allowed(&self, plan: &Plan, free: bool) -> bool {
        let Situation { state, scene, settings, .. } = self.situation;
        let by_fill = settings.trigger_fill.map(|fill| fill * state.meter.model.window as f64);
        let trigger = settings.trigger_tokens.map(|tokens| tokens as f64).into_iter().chain(by_fill).reduce(f64::min);
        let repays = |requests: u64| self.price(plan) <= requests as f64 * self.saving(plan);
        !state.layout.held
            && self.saving(plan) > 0.0
            && trigger.is_none_or(|trigger| state.meter.tokens(scene.view.bytes) >= trigger)
            && (free || settings.max_payback_requests.is_none_or(repays))
    }

    /// The session could end with the next request. Even then it must not have cost much more than under plain Pi.
    fn affordable(&self, plan: &Plan) -> bool {
        let trends = &self.situation.state.trends;
        let at_once = self.price(plan) - plan.shed as f64 * self.hit;
        at_once <= trends.plain_cost * (1.0 + TOLERATED_LOSS) - trends.cost
            || self.rent_paid() >= RENT_OVERDUE * self.price(plan)
    }
}

pub fn decide(situation: Situation, request: &Request) -> Vec<Event> {
    let Situation { state, scene, settings, .. } = situation;
    let terms = Terms::new(situation);
    let (free, pressure) = (free_moment(&situation, request), terms.pressure());
    let plan = terms.best(free.is_some() || pressure.is_some());
    let reason = plan.as_ref().filter(|_| request.expandable && settings.mode != Mode::Trim).and_then(|plan| {
        let sizeable = plan.shed as f64 >= (LEAST_SHARE * scene.view.bytes as f64).max(LEAST_BYTES);
        let due = terms.rent_paid() >= terms.rent_due(plan) && terms.affordable(plan);
        let chosen = free.map(Reason::Free).or(due.then_some(Reason::RentPaid));
        pressure.or(chosen.filter(|_| terms.allowed(plan, free.is_some()))).filter(|_| sizeable)
    });
    match (plan, reason) {
        (Some(plan), Some(reason)) => {
            let pricing = Pricing {
                reason,
                shed_tokens: state.meter.tokens(plan.shed) as u64,
                price: if free.is_some() { 0.0 } else { terms.price(&plan) },
                saving_per_request: terms.saving(&plan),
                rent_paid: terms.rent_paid(),
            };
            vec![Event::RewritePriced(pricing), Event::Noted(Note::Rewrite(plan.rewrite))]
        }
        (plan, _) => {
            let dead = plan.map_or(0.0, |plan| terms.saving(&plan) / terms.hit);
            vec![Event::RentCharged { dead_bytes: dead as u64 }]
        }
    }
}
