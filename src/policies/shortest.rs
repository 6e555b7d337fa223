//! Chooses how a result makes its first trip: shortened, pointed into the view, or both.

use super::pointers::{self, Run};
use super::trim::{self, Repeat, Shortened};
use crate::projections::{Exchange, Transcript, Trimmed, View};
use std::sync::Arc;

/// Below this a trim is not worth its marker.
const LEAST_SAVING: usize = 30;

pub struct FirstTrip {
    pub trimmed: Trimmed,
    /// The text that the pointers were put into, and those pointers.
    pub base: Arc<str>,
    pub runs: Vec<Run>,
}

impl FirstTrip {
    /// Without the expand tool, only exact pointers are safe. `None` where the original is as good.
    pub fn shortest(
        original: &Arc<str>,
        exchange: &Exchange,
        repeat: Repeat,
        expandable: bool,
        transcript: &Transcript,
        view: &View,
    ) -> Option<Self> {
        let shortened = expandable.then(|| trim::shorten(original, &exchange.action, repeat)).flatten();
        // An earlier run that went out whole, such as a failed one, matches the original and not its short form.
        let ran_before = transcript.earlier(exchange, exchange.signature).next().is_some();
        let may_be_shorter =
            ran_before || shortened.as_ref().is_none_or(|short| original.len() <= 3 * short.text.len());
        let whole = may_be_shorter.then(|| Shortened { text: original.clone(), rules: vec![], omits: false });
        let trips = [whole, shortened].into_iter().flatten().filter_map(|mut short| {
            let pointed = pointers::point(&short.text, exchange, expandable, transcript, view);
            short.rules.extend(pointed.is_some().then_some("read cache"));
            let body = pointed.as_ref().map_or(&*short.text, |pointed| &pointed.text);
            let footer = if expandable { format!("\n{}", trim::footer(exchange.key, &short)) } else { String::new() };
            let text =
                (body.len() + footer.len() + LEAST_SAVING <= original.len()).then(|| [body, &footer].concat())?;
            let runs = pointed.unwrap_or_default().runs;
            let pointers = runs.iter().map(|&(_, source, saved)| (source, saved)).collect();
            Some(Self { trimmed: Trimmed { text, rules: short.rules, pointers }, base: short.text, runs })
        });
        trips.min_by_key(|trip| trip.trimmed.text.len())
    }
}
