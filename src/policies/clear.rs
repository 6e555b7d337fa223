//! Clearing: old results become one-line stubs, and their calls stay.

use super::payback::{HORIZON, Plan, Terms};
use crate::events::{EXPAND_TOOL, MARKER, Rewrite, ToolResult, count};
use crate::projections::Exchange;

const STUB_BYTES: usize = 140;
/// Smaller results are not worth a stub.
const LEAST_BYTES: usize = 500;

pub fn stub(exchange: &Exchange, result: &ToolResult) -> String {
    let images = if result.images > 0 { format!(" and {}", count(result.images, "image")) } else { String::new() };
    format!(
        "{MARKER}{}{images} cleared; {EXPAND_TOOL} {} has them]",
        count(exchange.result_lines, "line"),
        exchange.key
    )
}

/// What clearing a result sheds and risks, where that is better than keeping it.
pub fn gain(terms: &Terms, exchange: &Exchange, risk: Option<f64>) -> Option<(usize, f64)> {
    let scene = terms.situation.scene;
    let size = scene.view.sizes[exchange.result?];
    let eligible = size >= LEAST_BYTES && scene.transcript.succeeded(exchange);
    let (shed, risk) = (size.checked_sub(STUB_BYTES)?, risk?);
    (eligible && terms.rent(shed) > risk).then_some((shed, risk))
}

/// With `free`, the cache is lost anyway and every candidate goes.
pub fn plan(terms: &Terms, free: bool) -> Option<Plan> {
    let (transcript, view) = (&terms.situation.scene.transcript, &terms.situation.scene.view);
    let marked = terms.situation.state.meter.model.marked_cache;
    let unseen = transcript.unseen_from();
    // Newest first: each older result sheds more, but makes the rewrite start earlier.
    let (mut cleared, mut after, mut gained) = (vec![], 0, 0.0);
    let mut best: Option<(f64, usize)> = None;
    for &index in view.shown.iter().rev().filter(|&&index| index < unseen) {
        let item = &transcript.items[index];
        let old_result =
            transcript.exchanges_in(index).first().filter(|_| item.turn != index && item.turn < terms.recent_from);
        let candidate = old_result.filter(|_| view.sizes[index] >= LEAST_BYTES);
        after += view.sizes[index];
        let Some((exchange, (shed, risk))) = candidate.and_then(|old| Some((old, gain(terms, old, terms.risk(old))?)))
        else {
            continue;
        };
        after -= shed;
        gained += shed as f64 * terms.hit - risk;
        cleared.push((exchange, shed, risk));
        let worth = gained * HORIZON - after as f64 * (terms.miss - terms.hit);
        if free || marked || best.is_none_or(|(most, _)| worth > most) {
            best = Some((worth, cleared.len()));
        }
    }
    cleared.truncate(best?.1);
    cleared.sort_by_key(|(exchange, ..)| exchange.index);

    let goes = |source: usize| cleared.binary_search_by_key(&source, |(exchange, ..)| exchange.index).is_ok();
    let stays = |&&index: &&usize| !transcript.items[index].exchanges.clone().any(goes);
    let refill: usize = view.shown.iter().filter(stays).map(|&index| terms.refill(index, goes)).sum();
    let shed = cleared.iter().map(|(_, shed, _)| shed).sum::<usize>().checked_sub(refill)?;
    let first = if marked { view.head } else { cleared.iter().filter_map(|(exchange, ..)| exchange.result).min()? };
    Some(Plan {
        rewrite: Rewrite { fold: None, clear: cleared.iter().map(|(exchange, ..)| exchange.key).collect() },
        shed,
        rewritten: (terms.unmarked_digest() + terms.sent_from(first)).saturating_sub(shed),
        risk: cleared.iter().map(|(.., risk)| risk).sum(),
    })
}
