//! Decides a logged session again, and finds where today's code differs from what was recorded.

use crate::engine::{Engine, OPTIMISED, evolve};
use crate::events::{Event, Note, Record, Settings};
use crate::pi::{Kind, Session};
use crate::policies::send::Request;
use crate::projections::State;
use std::sync::Arc;

#[derive(Debug, Default)]
pub struct Verification {
    pub checked: usize,
    /// Requests whose messages Pi's session file does not hold as they were sent.
    pub unmatched: usize,
    pub differences: Vec<Difference>,
}

#[derive(Debug)]
pub struct Difference {
    pub request: usize,
    pub recorded: Vec<Event>,
    pub today: Vec<Event>,
}

/// A logged request: the state before it, and its events, of which the last is `ContextSent`.
pub struct Logged<'a> {
    pub before: State,
    pub records: &'a [Record],
}

/// Walks a log. For each request that the session file can explain, `visit` gets its number and an engine that holds
/// its messages and the recorded state. Gives the number of requests.
pub fn follow(records: &[Record], session: &Session, mut visit: impl FnMut(usize, Logged, &mut Engine)) -> usize {
    let answered = session.entries.iter().filter_map(|entry| match &entry.kind {
        Kind::Message(message) => message.answer().map(|_| (message.at, entry.parent)),
        _ => None,
    });
    let mut answers: Vec<_> = answered.collect();
    answers.sort_unstable();
    let (mut engine, mut state, mut number) =
        (Engine::new(&session.header.cwd, Settings::default()), State::default(), 0);
    for group in records.split_inclusive(|record| !leads_to_request(&record.event)) {
        let Some(Record { at, event: Event::ContextSent(sent) }) = group.last() else {
            group.iter().for_each(|record| evolve(&mut state, record));
            continue;
        };
        number += 1;
        let before = state.clone();
        group.iter().for_each(|record| evolve(&mut state, record));
        let answer = answers.get(answers.partition_point(|(answered, _)| answered < at));
        let messages = answer.map(|(_, parent)| session.context_at(*parent).messages).unwrap_or_default();
        let held = engine.scene.transcript.items.iter().map(|item| &item.message);
        let kept = held.zip(&messages).take_while(|(old, new)| Arc::ptr_eq(old, new) || old == new).count();
        engine.scene.update(kept, messages.into_iter().skip(kept));
        if engine.scene.transcript.held_bytes() as u64 == sent.held_bytes {
            engine.state = state.clone();
            visit(number, Logged { before, records: group }, &mut engine);
        }
    }
    number
}

fn leads_to_request(event: &Event) -> bool {
    match event {
        Event::Noted(note) => !matches!(note, Note::Restore | Note::Release),
        event => matches!(
            event,
            Event::Refetched(_) | Event::RentCharged { .. } | Event::RewritePriced(_) | Event::ToolReturned(_)
        ),
    }
}

/// Each request starts from the recorded state, so that one difference does not bring on all the later ones.
/// `adjust` changes the logged settings, to see what others would have decided.
pub fn verify(records: &[Record], session: &Session, adjust: impl Fn(&Settings) -> Settings) -> Verification {
    let mut outcome = Verification::default();
    let requests = follow(records, session, |number, Logged { before, records }, engine| {
        let Some(Record { at, event: Event::ContextSent(sent) }) = records.last() else { return };
        engine.settings = adjust(&serde_json::from_str(before.settings.as_str()).unwrap_or_default());
        engine.scene.compose(&before.layout);
        engine.state = before;
        let today = engine.request(*at, OPTIMISED, &Request { expandable: sent.expandable, warmed_at: sent.warmed_at });
        // The rows of results expire before the others.
        let has_results = records.iter().any(|record| matches!(record.event, Event::ToolReturned(_)));
        let (recorded, today) = (decisions(records, true), decisions(&today, has_results));
        outcome.checked += 1;
        outcome.differences.extend((recorded != today).then_some(Difference { request: number, recorded, today }));
    });
    Verification { unmatched: requests - outcome.checked, ..outcome }
}

/// The events that shape the view.
fn decisions(records: &[Record], with_results: bool) -> Vec<Event> {
    let shapes = |event: &&Event| match event {
        Event::ToolReturned(result) => with_results && result.sent_bytes != result.bytes,
        event => matches!(event, Event::Noted(_)),
    };
    records.iter().map(|record| &record.event).filter(shapes).cloned().collect()
}
