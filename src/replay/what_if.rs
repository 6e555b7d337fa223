//! What a recorded session costs under plain Pi and with the product, on the same model of the provider.

use super::needs::Needs;
use super::provider::{Piece, Provider};
use super::{Arm, Case};
use crate::engine::Observation;
use crate::events::{
    Answer, Body, Break, Call, Event, Fingerprint, MINUTE, Message, Millis, Miss, Model, Note, Prices, Record,
    Settings, ToolResult, Usage,
};
use crate::pi::{Charge, Kind, Route, Session};
use crate::policies::{Scene, expand::arguments_text, send::Request};
use crate::projections::{BYTES_PER_TOKEN, line_hash};
use std::{collections::BTreeMap, sync::Arc};

/// Pi's idle warming keeps a cache about this long.
const ASSUMED_LIFETIME: Millis = 30 * MINUTE;
/// A recorded prompt below this share of the one before it was compacted, though no entry says so.
const SHRUNK: f64 = 0.7;
const LEAST_PROMPT_TOKENS: u64 = 1500;
const REFETCH_OUTPUT_TOKENS: u64 = 100;
/// The ids of the calls that a replay adds start so.
pub const REFETCH_ID: &str = "fetched-again-";
/// Pi's defaults for a compaction, and a typical summary.
const KEPT_TOKENS: f64 = 20_000.0;
const SUMMARY_TOKENS: u64 = 2000;
const SUMMARISED_RESULT_BYTES: usize = 2000;

/// What to assume in place of what was recorded.
#[derive(Clone, Debug, Default)]
pub struct Assumptions {
    pub settings: Settings,
    pub prices: Option<Prices>,
    pub window: Option<u64>,
    pub marked_cache: Option<bool>,
    pub cache_lifetime: Option<Millis>,
    /// A stored case names its model and the judge's verdicts.
    pub case: Option<Case>,
}

/// One request, both ways. Costs are dollars where `priced`, and otherwise in the default ratios' units.
#[derive(Clone, Debug, Default)]
pub struct Step {
    pub number: usize,
    pub entry: usize,
    pub at: Millis,
    pub priced: bool,
    pub recorded_cost: f64,
    /// A cache miss that the recording itself shows.
    pub recorded_miss: Option<Miss>,
    pub plain: Usage,
    pub plain_cost: f64,
    pub optimized: Usage,
    /// With that of the refetch, if the request needed one.
    pub optimized_cost: f64,
    pub refetched: bool,
    pub records: Vec<Record>,
}

struct Player<'a> {
    session: &'a Session,
    assumptions: &'a Assumptions,
    models: BTreeMap<(&'a str, &'a str), Model>,
    prompt: Option<Arc<Message>>,
    arm: Arm,
    needs: Needs,
    /// Plain Pi's history and its provider.
    plain: Vec<Arc<Message>>,
    plain_provider: Provider,
    /// The engine's notes, each with the answer that it was made for.
    notes: Vec<(usize, Note)>,
    /// By entry: the last recorded prompt on its branch, and the time before which that branch's context is gone.
    recorded: Vec<(u64, Millis)>,
    /// The last request's time and model.
    last: Option<(Millis, String)>,
}

/// Plays every branch in the order in which it was written. `visit` sees each request while the scene holds its view.
pub fn play(session: &Session, assumptions: &Assumptions, mut visit: impl FnMut(Step, &Arm)) {
    let mut player = Player::new(session, assumptions);
    let (mut leaf, mut number) = (None, 0);
    player.reset(None, 0, false);
    for (index, entry) in session.entries.iter().enumerate() {
        let (mut before, mut floor) = entry.parent.map_or((0, 0), |parent| player.recorded[parent]);
        if entry.parent != leaf {
            player.reset(entry.parent, floor, true);
        }
        leaf = Some(index);
        match (&entry.kind, &entry.charge) {
            (Kind::Message(message), Some(charge)) if message.answer().is_some_and(|answer| !answer.broken) => {
                let prompt = charge.usage.tokens().prompt();
                if prompt > 0 && (prompt as f64) < SHRUNK * before as f64 && !player.has_notes() {
                    floor = player
                        .arm
                        .engine
                        .scene
                        .transcript
                        .items
                        .iter()
                        .rfind(|item| item.message.result().is_some())
                        .map_or(0, |item| item.message.at + 1);
                    player.reset(entry.parent, floor, true);
                    before = 0;
                }
                number += 1;
                visit(Step { number, ..player.step(index, message, charge, before) }, &player.arm);
                player.add(message);
                before = if prompt > 0 { prompt } else { before };
            }
            (Kind::Message(message), _) => player.add(message),
            (Kind::Compaction { .. } | Kind::Edit { .. }, _) => {
                player.reset(leaf, floor, false);
                before = 0;
            }
            _ => {}
        }
        player.recorded.push((before, floor));
    }
}

impl<'a> Player<'a> {
    fn new(session: &'a Session, assumptions: &'a Assumptions) -> Self {
        let mut models: BTreeMap<_, Model> = BTreeMap::new();
        for Charge { model, usage } in session.entries.iter().filter_map(|entry| entry.charge.as_ref()) {
            let known = &mut models
                .entry((&*model.provider, &*model.id))
                .or_insert_with(|| model.resolve(Route::default()))
                .prices;
            let shown = usage.prices();
            let pairs = [
                (&mut known.input, shown.input),
                (&mut known.output, shown.output),
                (&mut known.cache_read, shown.cache_read),
                (&mut known.cache_write, shown.cache_write),
            ];
            pairs.into_iter().filter(|(known, _)| **known == 0.0).for_each(|(known, shown)| *known = shown);
        }
        models.values_mut().for_each(|model| assumptions.adjust(model));
        Self {
            session,
            assumptions,
            models,
            prompt: unrecorded_prompt(session),
            arm: Arm::new(&session.header.cwd, assumptions.settings.clone()),
            needs: Needs::default(),
            plain: vec![],
            plain_provider: Provider::default(),
            notes: vec![],
            recorded: vec![],
            last: None,
        }
    }

    fn has_notes(&self) -> bool {
        self.session.entries.iter().any(|entry| matches!(entry.kind, Kind::Note(_)))
    }

    fn add(&mut self, message: &Arc<Message>) {
        self.arm.add(message.clone());
        self.plain.push(message.clone());
        self.plain_provider.push(piece(message, self.plain.len() == 1));
    }

    fn reset(&mut self, leaf: Option<usize>, floor: Millis, moved: bool) {
        let context = self
            .session
            .context_at(leaf)
            .messages
            .into_iter()
            .filter(|message| message.at >= floor || message.is_system());
        let messages: Vec<_> = self.prompt.iter().cloned().chain(context).collect();
        let mut notes = vec![];
        for index in std::iter::successors(leaf, |&index| self.session.entries[index].parent) {
            let made = &self.notes
                [self.notes.partition_point(|(at, _)| *at < index)..self.notes.partition_point(|(at, _)| *at <= index)];
            notes.extend(made.iter().rev().map(|(_, note)| note.clone()));
            notes
                .extend(matches!(self.session.entries[index].kind, Kind::Compaction { .. }).then_some(Note::Compacted));
        }
        notes.reverse();
        self.set_plain(messages.iter().filter(|message| !message.restored).cloned().collect());
        self.arm.reset(messages, notes, moved);
        self.needs = Needs::default();
    }

    fn set_plain(&mut self, messages: Vec<Arc<Message>>) {
        let pieces = messages.iter().enumerate().map(|(index, message)| piece(message, index == 0)).collect();
        self.plain_provider.replace(pieces, &self.arm.engine.state.meter.model);
        self.plain = messages;
    }

    fn step(&mut self, entry: usize, message: &Message, charge: &'a Charge, recorded_before: u64) -> Step {
        let (at, recorded) = (message.at, charge.usage.tokens());
        let answer = message.answer().expect("only answers are played");
        let model = self.models[&(&*charge.model.provider, &*charge.model.id)].clone();
        let (pause, switched) =
            self.last.as_ref().map_or((0, false), |(last, name)| (at.saturating_sub(*last), *name != model.name));
        let missed = recorded_before.min(recorded.prompt()).saturating_sub(recorded.cache_read);
        // Unless a lifetime is assumed, the recording tells whether the cache outlived a pause.
        let by_record = pause > 5 * MINUTE
            && if recorded_before > 0 { 2 * missed > recorded_before } else { pause > ASSUMED_LIFETIME };
        let cold = switched || self.assumptions.cache_lifetime.map_or(by_record, |lifetime| pause >= lifetime);
        let verdicts = self.assumptions.case.iter().flat_map(|case| &case.verdicts);
        for (_, chances) in
            verdicts.filter(|(judged, _)| *judged <= at && self.last.as_ref().is_none_or(|(last, _)| judged > last))
        {
            crate::engine::evolve(&mut self.arm.engine.state, &Record { at, event: Event::Judged(chances.clone()) });
        }
        self.last = Some((at, model.name.clone()));

        let summary_cost = self.compact_plain(at, &model);
        let plain = self.plain_provider.charge(&model, cold, recorded.output);
        let (noted, request) = (self.arm.notes.len(), Request { expandable: true, warmed_at: (!cold).then_some(at) });
        self.request(at, &model, &request);
        let refetch = self.refetch(at, answer, cold);
        if refetch.is_some() {
            self.request(at, &model, &Request { warmed_at: Some(at), ..request });
        }
        let (optimized, cost) = self.arm.answer(at, answer, cold && refetch.is_none());
        self.notes.extend(self.arm.notes[noted..].iter().map(|note| (entry, note.clone())));

        let prices = model.prices_at(recorded.prompt());
        let sent = self.arm.engine.state.meter.sent.as_ref().and_then(|trip| trip.sent.cause);
        let cause = sent.or(cold.then_some(Break::Idle)).unwrap_or(Break::Unknown);
        let price = missed as f64 * (prices.miss() - prices.hit()) / 1e6;
        Step {
            number: 0,
            entry,
            at,
            priced: model.prices.known(),
            recorded_cost: charge.usage.dollars(),
            recorded_miss: (missed > 4096 && price > 0.0).then_some(Miss { cause, tokens: missed, price }),
            plain,
            plain_cost: model.prices_at(plain.prompt()).bill(&plain) + summary_cost,
            optimized,
            optimized_cost: cost + refetch.unwrap_or(0.0),
            refetched: refetch.is_some(),
            records: std::mem::take(&mut self.arm.records),
        }
    }

    fn request(&mut self, at: Millis, model: &Model, request: &Request) {
        let length = self.arm.engine.scene.transcript.items.len();
        self.arm.request(at, model, request);
        if self.arm.engine.scene.transcript.items.len() != length {
            self.needs = Needs::default();
        }
    }

    /// Where the recorded answer relied on text that the view lacks, the model first fetches it. Gives that cost.
    fn refetch(&mut self, at: Millis, answer: &Answer, cold: bool) -> Option<f64> {
        let scene = &self.arm.engine.scene;
        let anything_left_out = scene.view.bytes < scene.transcript.held_bytes();
        let sources = if anything_left_out { self.needs.missing(&answer.calls, scene) } else { vec![] };
        let (calls, results): (Vec<Call>, Vec<ToolResult>) =
            sources.into_iter().filter_map(|item| fetch_again(scene, item)).unzip();
        let fetch = (!calls.is_empty()).then(|| Answer {
            calls,
            usage: Usage { output: REFETCH_OUTPUT_TOKENS, ..Usage::default() },
            ..Answer::default()
        })?;
        let (_, cost) = self.arm.answer(at, &fetch, cold);
        self.arm.observe(at, Observation::Retrieved { call: None, found: true });
        for body in std::iter::once(Body::Answer(fetch)).chain(results.into_iter().map(Body::Result)) {
            self.arm.add(Arc::new(Message::new(at, body)));
        }
        Some(cost)
    }

    /// Pi's own compaction, where an assumed window forces one. Gives the cost of its summary.
    fn compact_plain(&mut self, at: Millis, model: &Model) -> f64 {
        if model.compacts_at.is_none_or(|limit| self.plain_provider.tokens() <= limit) {
            return 0.0;
        }
        let mut kept = 0.0;
        let cut = self.plain.iter().rposition(|message| {
            kept += message.bytes() as f64 / BYTES_PER_TOKEN;
            kept >= KEPT_TOKENS && message.result().is_none()
        });
        let (old, recent) = self.plain.split_at(cut.unwrap_or(1).max(1));
        let read = |message: &Arc<Message>| {
            if message.result().is_some() { message.bytes().min(SUMMARISED_RESULT_BYTES) } else { message.bytes() }
        };
        let input = (old[1..].iter().map(read).sum::<usize>() as f64 / BYTES_PER_TOKEN) as u64;
        self.set_plain([&old[..1], &[filler(at, SUMMARY_TOKENS)], recent].concat());
        model.prices_at(input).bill(&Usage { input, output: SUMMARY_TOKENS, ..Usage::default() })
    }
}

impl Assumptions {
    fn adjust(&self, model: &mut Model) {
        if let Some(stated) = self.case.as_ref().and_then(|case| case.model.as_ref()) {
            *model = Model { name: std::mem::take(&mut model.name), ..stated.clone() };
        }
        if let Some(prices) = self.prices {
            (model.prices, model.tiers) = (prices, vec![]);
        }
        if let Some(window) = self.window {
            (model.window, model.compacts_at) =
                (window, Some(window.saturating_sub(crate::pi::DEFAULT_RESERVE_TOKENS).max(window / 2)));
        }
        if let Some(marked) = self.marked_cache {
            (model.marked_cache, model.spare_mark) = (marked, marked);
        }
        model.cache_lifetime = self.cache_lifetime.or(model.cache_lifetime).or(Some(ASSUMED_LIFETIME));
    }
}

fn piece(message: &Arc<Message>, marked: bool) -> Piece {
    let identity = message.said().map_or(Arc::as_ptr(message) as u64, |said| line_hash(&said.text) ^ message.at);
    Piece { identity, bytes: message.bytes(), marked }
}

/// Text of which only the size is known.
fn filler(at: Millis, tokens: u64) -> Arc<Message> {
    Arc::new(Message::new(
        at,
        Body::System { bytes: (tokens as f64 * BYTES_PER_TOKEN) as usize, print: Fingerprint(at) },
    ))
}

/// Older files lack the system prompt. The first recorded usage tells its size.
fn unrecorded_prompt(session: &Session) -> Option<Arc<Message>> {
    let mut conversation = 0;
    for entry in &session.entries {
        let Kind::Message(message) = &entry.kind else { continue };
        match message.answer().map_or(0, |answer| answer.usage.prompt()) {
            _ if message.is_system() => return None,
            0 => conversation += message.bytes(),
            prompt => {
                return Some(filler(
                    0,
                    prompt.saturating_sub((conversation as f64 / BYTES_PER_TOKEN) as u64).max(LEAST_PROMPT_TOKENS),
                ));
            }
        }
    }
    Some(filler(0, LEAST_PROMPT_TOKENS))
}

/// The call that brings back an item's text: the same call again, or a read of what a write or an edit put there.
fn fetch_again(scene: &Scene, item: usize) -> Option<(Call, ToolResult)> {
    let transcript = &scene.transcript;
    let exchanges = transcript.exchanges_in(item);
    let exchange = exchanges.iter().max_by_key(|exchange| transcript.call(exchange).bytes)?;
    let (call, call_id) = (transcript.call(exchange), format!("{REFETCH_ID}{item}-{}", transcript.items.len()));
    if exchange.answer != item {
        return Some((
            Call { id: call_id.clone(), ..call.clone() },
            ToolResult { call_id, ..transcript.result(exchange)?.clone() },
        ));
    }
    let read =
        Call::new(call_id.clone(), "read".into(), serde_json::json!({ "path": call.text("path"), "offset": item }));
    Some((
        read,
        ToolResult {
            call_id,
            tool: "read".into(),
            text: arguments_text(&call.arguments).into(),
            ..ToolResult::default()
        },
    ))
}
