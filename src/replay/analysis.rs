//! A replayed session, summed up. It is small, so any number of them can be held.

use super::{Assumptions, Step, play};
use crate::events::{Body, Break, DAY, Event, Millis, Miss, Redact, Response, Speaker, clip, one_line};
use crate::pi::Session;
use crate::projections::action::{Kind, strings};
use crate::projections::{BYTES_PER_TOKEN, Transcript};
use serde::Serialize;
use std::collections::BTreeMap;

const KEPT_DEAREST: usize = 10;
const CURVE_POINTS: usize = 120;

/// Dollars count only the requests whose model has a price.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Bill {
    pub requests: usize,
    pub unpriced_requests: usize,
    pub recorded_cost: f64,
    pub plain_cost: f64,
    pub optimized_cost: f64,
    pub plain_tokens: u64,
    pub optimized_tokens: u64,
    pub rewrites: usize,
    pub refetches: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Analysis {
    pub id: String,
    pub file: String,
    pub project: String,
    pub started: Millis,
    pub bill: Bill,
    pub quality: u8,
    pub detail: Detail,
}

/// What only the dashboard shows. Its text is redacted.
#[derive(Clone, Debug, Default)]
pub struct Detail {
    pub title: String,
    /// By quarter of an hour, so that any time zone's days can be made of them.
    pub by_time: BTreeMap<Millis, Bill>,
    pub by_model: BTreeMap<String, Bill>,
    /// Request number, plain Pi's tokens, and the product's.
    pub curve: Vec<(usize, u64, u64)>,
    pub rewrites: Vec<(usize, u64)>,
    /// Tokens times the requests that carried them, by kind of content.
    pub fill: BTreeMap<&'static str, f64>,
    pub outputs: Vec<Output>,
    pub misses: Vec<(Millis, Miss)>,
    pub miss_prices: BTreeMap<Break, f64>,
    /// What carrying the system prompt and the tool declarations cost.
    pub prompt_cost: f64,
    /// What requests cost for the tokens beyond `LARGE_CONTEXT`, with the product.
    pub large_context_cost: f64,
    /// What requests that only led to a failed call cost.
    pub failure_cost: f64,
}

pub const LARGE_CONTEXT: u64 = 100_000;

#[derive(Clone, Debug)]
pub struct Output {
    pub call: String,
    pub tokens: f64,
    pub requests: usize,
    pub cost: f64,
}

impl std::ops::AddAssign for Bill {
    fn add_assign(&mut self, other: Self) {
        self.requests += other.requests;
        self.unpriced_requests += other.unpriced_requests;
        self.recorded_cost += other.recorded_cost;
        self.plain_cost += other.plain_cost;
        self.optimized_cost += other.optimized_cost;
        self.plain_tokens += other.plain_tokens;
        self.optimized_tokens += other.optimized_tokens;
        self.rewrites += other.rewrites;
        self.refetches += other.refetches;
    }
}

impl Bill {
    pub fn of(step: &Step) -> Self {
        let dollars = |cost| if step.priced { cost } else { 0.0 };
        Self {
            requests: 1,
            unpriced_requests: usize::from(!step.priced),
            recorded_cost: step.recorded_cost,
            plain_cost: dollars(step.plain_cost),
            optimized_cost: dollars(step.optimized_cost),
            plain_tokens: step.plain.prompt(),
            optimized_tokens: step.optimized.prompt(),
            rewrites: step.records.iter().filter(|record| matches!(record.event, Event::RewritePriced(_))).count(),
            refetches: usize::from(step.refetched),
        }
    }

    /// What a logged event adds to the bill.
    pub fn of_event(event: &Event) -> Option<Self> {
        match event {
            Event::RewritePriced(_) => Some(Self { rewrites: 1, ..Self::default() }),
            Event::Retrieved { .. } => Some(Self { refetches: 1, ..Self::default() }),
            &Event::Responded(Response { usage, cost, plain_cost, plain_tokens, priced, .. }) => {
                let recorded_cost = if priced { cost } else { 0.0 };
                let step = Step {
                    priced,
                    recorded_cost,
                    plain_cost,
                    optimized: usage,
                    optimized_cost: cost,
                    ..Step::default()
                };
                Some(Self { plain_tokens, ..Self::of(&step) })
            }
            _ => None,
        }
    }

    pub fn sum(bills: impl IntoIterator<Item = Self>) -> Self {
        let mut total = Self::default();
        bills.into_iter().for_each(|bill| total += bill);
        total
    }

    pub fn priced(&self) -> bool {
        self.requests == 0 || self.unpriced_requests < self.requests
    }

    pub fn saved(&self) -> f64 {
        self.plain_cost - self.optimized_cost
    }

    /// Of the bill, or of the tokens where nothing has a price.
    pub fn saved_share(&self) -> f64 {
        let (plain, optimized) = if self.priced() {
            (self.plain_cost, self.optimized_cost)
        } else {
            (self.plain_tokens as f64, self.optimized_tokens as f64)
        };
        if plain > 0.0 { 1.0 - optimized / plain } else { 0.0 }
    }
}

/// Entries up to `copied` belong to the session that this one was forked from. A `redactor` asks for the detail.
pub fn analyse(
    session: &Session,
    assumptions: &Assumptions,
    copied: Option<Millis>,
    redactor: Option<&dyn Redact>,
) -> Analysis {
    let header = &session.header;
    let started = crate::pi::time(&header.timestamp).or(session.entries.first().map(|entry| entry.at)).unwrap_or(0);
    let mut analysis = Analysis { id: header.id.clone(), project: header.cwd.clone(), started, ..Analysis::default() };
    let mut tenancy = Tenancy::default();
    play(session, assumptions, |step, arm| {
        if Some(session.entries[step.entry].at) <= copied {
            return;
        }
        analysis.bill += Bill::of(&step);
        if let Some(redactor) = redactor {
            let (state, detail) = (&arm.engine.state, &mut analysis.detail);
            analysis.quality = state.quality.score();
            detail.add(&step, &state.meter.model.name);
            let prices = Some(state.meter.model.prices).filter(|prices| prices.known()).unwrap_or_default();
            detail.large_context_cost +=
                step.optimized.cache_read.saturating_sub(LARGE_CONTEXT) as f64 * prices.hit() / 1e6;
            tenancy.advance(&arm.engine.scene.transcript, &step, (prices.hit(), prices.miss()), detail, redactor);
        }
    });
    analysis.bill.recorded_cost = session.cost_after(copied);
    if let Some(redactor) = redactor {
        tenancy.evict(0, &mut analysis.detail);
        analysis.detail.finish();
        analysis.project = redactor.redact(&analysis.project).into_owned();
    }
    analysis
}

impl Detail {
    fn add(&mut self, step: &Step, model: &str) {
        let bill = Bill::of(step);
        *self.by_time.entry(step.at - step.at % (DAY / 96)).or_default() += bill;
        *self.by_model.entry(model.into()).or_default() += bill;
        self.curve.push((step.number, bill.plain_tokens, bill.optimized_tokens));
        self.rewrites.extend((bill.rewrites > 0).then_some((step.number, bill.optimized_tokens)));
        if let Some(miss) = step.recorded_miss.filter(|_| step.priced) {
            *self.miss_prices.entry(miss.cause).or_default() += miss.price;
            self.misses.push((step.at, miss));
        }
    }

    fn finish(&mut self) {
        self.outputs.sort_by(|a, b| b.cost.total_cmp(&a.cost).then(b.tokens.total_cmp(&a.tokens)));
        self.misses.sort_by(|a, b| b.1.price.total_cmp(&a.1.price));
        self.outputs = self.outputs.iter().take(KEPT_DEAREST).cloned().collect();
        self.misses = self.misses.iter().take(KEPT_DEAREST).copied().collect();
        let (stride, last) =
            (self.curve.len().div_ceil(CURVE_POINTS).max(1), self.curve.last().map_or(0, |point| point.0));
        let at_rewrite = |number: usize| self.rewrites.iter().any(|(at, _)| *at == number || *at == number + 1);
        self.curve = self
            .curve
            .iter()
            .copied()
            .filter(|(number, ..)| (number - 1) % stride == 0 || *number == last || at_rewrite(*number))
            .collect();
    }
}

/// What each message costs plain Pi for as long as it stays in the context.
#[derive(Default)]
struct Tenancy {
    tenants: Vec<Tenant>,
    requests: usize,
    /// What one token that was there from the start has cost so far.
    rent: f64,
    last_cost: f64,
}

struct Tenant {
    print: crate::events::Fingerprint,
    parts: Vec<(&'static str, usize)>,
    call: Option<String>,
    since: (usize, f64),
}

const PROMPT: &str = "System prompt and tools";
/// Smaller outputs are not candidates for the dearest.
const NOTABLE_BYTES: usize = 4000;

impl Tenancy {
    fn advance(
        &mut self,
        transcript: &Transcript,
        step: &Step,
        (hit, miss): (f64, f64),
        detail: &mut Detail,
        redactor: &dyn Redact,
    ) {
        let items = &transcript.items;
        let grew = self
            .tenants
            .len()
            .checked_sub(1)
            .is_none_or(|last| items.get(last).is_some_and(|item| item.print == self.tenants[last].print));
        if !grew {
            self.evict(
                self.tenants.iter().zip(items).take_while(|(tenant, item)| tenant.print == item.print).count(),
                detail,
            );
        }
        let mut failed = false;
        for (index, item) in items.iter().enumerate().skip(self.tenants.len()) {
            let (mut call, exchange) = (None, transcript.exchanges_in(index).first());
            let parts = match &item.message.body {
                _ if exchange.is_some_and(|exchange| transcript.call(exchange).id.starts_with(super::REFETCH_ID)) => {
                    vec![]
                }
                Body::Answer(answer) if !answer.broken => {
                    let calls = answer.calls.iter().map(|call| call.bytes).sum();
                    vec![
                        ("Reasoning", answer.reasoning_bytes),
                        ("Edits and other calls", calls),
                        ("Conversation", answer.text.len()),
                    ]
                }
                Body::Result(result) => {
                    failed |= result.failed && grew;
                    call = exchange.filter(|_| item.bytes >= NOTABLE_BYTES).map(|exchange| {
                        let target = strings(&transcript.call(exchange).arguments).join(" ");
                        format!("{} {}", result.tool, one_line(&redactor.redact(&clip(&target, 4000)), 90))
                    });
                    let kind = match exchange.map_or(Kind::Other, |exchange| exchange.action.kind) {
                        Kind::Read => "File reads",
                        Kind::Search | Kind::Listing | Kind::Check | Kind::Shell => "Shell and search output",
                        _ => "Other tools' output",
                    };
                    vec![(kind, item.bytes)]
                }
                Body::Said(said) => {
                    if detail.title.is_empty() && said.speaker == Speaker::User {
                        detail.title = one_line(&redactor.redact(&clip(&said.text, 4000)), 90);
                    }
                    vec![("Conversation", item.bytes)]
                }
                _ => vec![(PROMPT, item.bytes)],
            };
            self.tenants.push(Tenant {
                print: item.print,
                parts,
                call,
                since: (self.requests, self.rent - (miss - hit) / 1e6),
            });
        }
        detail.failure_cost += if failed { self.last_cost } else { 0.0 };
        (self.requests, self.rent) = (self.requests + 1, self.rent + hit / 1e6);
        self.last_cost = if step.priced { step.plain_cost } else { 0.0 };
    }

    fn evict(&mut self, from: usize, detail: &mut Detail) {
        for Tenant { parts, call, since, .. } in self.tenants.drain(from..) {
            let (requests, rent) = (self.requests - since.0, self.rent - since.1);
            for (kind, bytes) in parts {
                let tokens = bytes as f64 / BYTES_PER_TOKEN;
                *detail.fill.entry(kind).or_default() += tokens * requests as f64;
                detail.prompt_cost += if kind == PROMPT { tokens * rent } else { 0.0 };
                detail.outputs.extend(call.clone().map(|call| Output { call, tokens, requests, cost: tokens * rent }));
            }
        }
    }
}
