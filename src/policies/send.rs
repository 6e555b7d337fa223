//! The decisions around one request, other than whether to rewrite.

use super::{Scene, Situation};
use crate::events::{Binding, Break, Event, Millis, Note, Returned, Sent};
use crate::projections::{Form, Meter, Trip};

#[derive(Clone, Copy, Debug, Default)]
pub struct Request {
    /// Whether the model has the expand tool.
    pub expandable: bool,
    /// When Pi last refreshed the provider's cache by itself.
    pub warmed_at: Option<Millis>,
}

/// Starts trimming, or changes its rules, from the first result that has not gone out yet.
pub fn adopt_rules(Situation { state, scene, settings, .. }: Situation, request: &Request) -> Vec<Event> {
    let rules = settings.rules(request.expandable);
    let stranded = !request.expandable && state.layout.needs_expand();
    if !stranded && state.layout.current_rules() == Some(&rules) {
        return vec![];
    }
    // What precedes an answer has gone out, even if that answer was aborted.
    let mut gone_out = scene.transcript.items.iter().rev().skip_while(|item| item.message.answer().is_none());
    let from = gone_out.find(|item| item.message.result().is_some()).map_or(0, |item| item.message.at + 1);
    // Without the expand tool, what was left out earlier could not be had again.
    let notes = stranded.then_some(Note::Stop).into_iter().chain([Note::Trim { from, rules }]);
    notes.map(Event::Noted).collect()
}

/// Ends the optimised view, once the user has switched the product off.
pub fn stop(Situation { state, .. }: Situation, _: &Request) -> Vec<Event> {
    state.layout.current_rules().map(|_| Event::Noted(Note::Stop)).into_iter().collect()
}

/// Takes reasoning out of the view where the provider would reject it, since what it followed has changed.
pub fn unbind_reasoning(Situation { state, scene, .. }: Situation, _: &Request) -> Vec<Event> {
    let (meter, items) = (&state.meter, &scene.transcript.items);
    let changed = || meter.rewritten || meter.disturbed == Some(Break::Compaction) || is_reworded(meter, scene);
    let stale = meter.binding() == Binding::Rejected && changed() || meter.reasoning_refused;
    let newest = items.iter().rfind(|item| item.message.answer().is_some()).map(|item| item.message.at);
    let through = newest.filter(|&at| stale && state.layout.reasoning_dropped_through < Some(at));
    through.map(|through| Event::Noted(Note::DropReasoning { through })).into_iter().collect()
}

/// Whether the messages of the last request now come out otherwise, as they do after an upgrade that trims better.
fn is_reworded(meter: &Meter, Scene { transcript, view, .. }: &Scene) -> bool {
    meter.sent.as_ref().filter(|_| meter.disturbed.is_none()).is_some_and(|Trip { sent, .. }| {
        let (before, since) = transcript.items.split_at((sent.messages as usize).min(transcript.items.len()));
        let added: usize = view.sizes[view.sizes.len() - since.len()..].iter().sum();
        before.last().is_some_and(|last| last.held as u64 == sent.held_bytes)
            && (view.bytes - added) as u64 != sent.sent_bytes
    })
}

/// A route that was not known to bind reasoning may say so itself.
pub fn note_refusal(Situation { state, .. }: Situation, error: &str) -> Vec<Event> {
    let changed = state.meter.sent.as_ref().is_some_and(|trip| trip.sent.sent_bytes != trip.sent.held_bytes);
    if changed && error.contains("signature") && error.contains("thinking") {
        vec![Event::ReasoningRefused]
    } else {
        vec![]
    }
}

/// Why this request cannot use the cache anyway, if so.
pub fn free_moment(Situation { state, scene, now, .. }: &Situation, request: &Request) -> Option<Break> {
    let meter = &state.meter;
    let answered =
        scene.transcript.unseen_from().checked_sub(1).map(|answer| scene.transcript.items[answer].message.at);
    let last_use =
        [meter.sent.as_ref().map(|trip| trip.at), answered, request.warmed_at].into_iter().flatten().max()?;
    if meter.disturbed == Some(Break::Compaction) {
        Some(Break::Compaction)
    } else if meter.sent.as_ref().is_some_and(|trip| trip.model != meter.model.name) {
        Some(Break::ModelSwitch)
    } else {
        (now.saturating_sub(last_use) >= meter.cache_lifetime()).then_some(Break::Idle)
    }
}

/// Logs the new results as they go out, and the request itself.
pub fn record(situation: Situation, request: &Request) -> Vec<Event> {
    let (transcript, view, meter) = (&situation.scene.transcript, &situation.scene.view, &situation.state.meter);
    let unseen = transcript.unseen_from()..transcript.items.len();
    let is_retry = meter.sent.as_ref().is_some_and(|trip| trip.sent.messages as usize == unseen.end);
    let returned = unseen.clone().filter(|_| !is_retry).filter_map(|index| {
        let (result, exchange) = (transcript.items[index].message.result()?, transcript.exchanges_in(index).first()?);
        let rules = if let Form::Trimmed(trimmed) = &view.forms[index] { &trimmed.rules[..] } else { &[] };
        Some(Event::ToolReturned(Returned {
            call: exchange.key,
            signature: exchange.signature,
            failed: result.failed,
            bytes: transcript.items[index].bytes as u64,
            sent_bytes: view.sizes[index] as u64,
            rules: rules.iter().map(|&rule| rule.into()).collect(),
        }))
    });
    let prompt_changed =
        transcript.step() > 0 && transcript.items[unseen.clone()].iter().any(|item| item.message.is_system());
    let sent = Sent {
        messages: unseen.end as u32,
        held_bytes: transcript.held_bytes() as u64,
        sent_bytes: view.bytes as u64,
        cause: free_moment(&situation, request).or(meter.disturbed).or(prompt_changed.then_some(Break::PromptChanged)),
        warmed_at: request.warmed_at,
        expandable: request.expandable,
    };
    returned.chain([Event::ContextSent(sent)]).collect()
}
