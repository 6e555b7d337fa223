//! Real compactions. Pi's own history must always fit the window, so that plain Pi can take over.

use super::payback::Terms;
use super::protect::Protection;
use super::redact::Verbatim;
use super::{Situation, checkpoint::Brief, digest, fold};
use crate::events::Speaker;
use crate::projections::Transcript;

/// A digest that takes more of the usable window than this gives way to a written summary.
const LARGEST_DIGEST: f64 = 0.3;

#[derive(Clone, Debug, PartialEq)]
pub struct Folded {
    pub summary: String,
    /// The first item that Pi keeps.
    pub first_kept: usize,
    /// The earlier items that the view puts back after the summary.
    pub carried: Vec<usize>,
    /// A written summary would serve better; this one is for when none can be had.
    pub too_large: bool,
}

/// The tokens that Pi's history may still grow by before plain Pi would compact.
pub fn headroom(Situation { state, scene, .. }: &Situation) -> Option<f64> {
    Some(state.meter.model.compacts_at? as f64 - state.meter.tokens(scene.transcript.held_bytes()))
}

/// The fold as a compaction's summary, unless it would make too little room.
pub fn fold(situation: Situation) -> Option<Folded> {
    let (transcript, meter) = (&situation.scene.transcript, &situation.state.meter);
    let terms = Terms::new(situation);
    let choice = fold::choose(&terms)?;
    let (items, end) = (&transcript.items, choice.through + 1);
    let first_kept =
        (end..items.len()).find(|&index| items[index].turn == index && !items[index].message.is_system())?;

    let earlier =
        items[..transcript.head()].iter().filter_map(|item| item.message.said()).map(|said| &*said.text).next();
    let earlier = earlier.unwrap_or_default();
    // An earlier fold's closing line is about turns that are no longer next.
    let earlier = earlier
        .rsplit_once(digest::CLOSING)
        .filter(|(_, rest)| !rest.contains('\n'))
        .map_or(earlier, |(before, _)| before);
    let header = if earlier.contains(digest::HEADER) { "" } else { digest::HEADER };
    let joint = if earlier.is_empty() || earlier.ends_with('\n') { "" } else { "\n\n" };
    let summary = [earlier, joint, header, &digest::entries(transcript, transcript.head()..end)].concat();
    let carried = within(terms.carry_limit, &choice.carry, &situation);
    let turns: Vec<usize> = carried.iter().copied().filter(|&index| items[index].turn == index).collect();
    let summary = summary + &digest::closing(transcript, &turns, end).unwrap_or_default();

    let limit = meter.bytes(meter.model.compacts_at.unwrap_or(meter.model.window) as f64) as f64;
    let kept = transcript.held_bytes() - items[first_kept - 1].held + situation.scene.view.sizes[0];
    let makes_room = ((summary.len() + kept) as f64) < 0.8 * limit && !items[first_kept].message.restored;
    makes_room.then_some(Folded {
        too_large: summary.len() as f64 > LARGEST_DIGEST * limit,
        summary,
        first_kept,
        carried,
    })
}

/// The items that stay whole after a written summary: instructions, answers, the plan, and the user's images.
pub fn protected(situation: Situation) -> Vec<usize> {
    let (transcript, standings) = (&situation.scene.transcript, &situation.scene.standings);
    let stays = |&turn: &usize| {
        let item = &transcript.items[turn];
        let guarded = |at: usize| standings[at].protection >= Protection::Latest && !standings[at].superseded;
        let shows_image =
            item.message.is_from(Speaker::User) && item.message.said().is_some_and(|said| said.images > 0);
        item.turn == turn && (shows_image || item.exchanges.clone().any(guarded))
    };
    let turns: Vec<usize> = (0..transcript.items.len()).rev().filter(stays).collect();
    within(Terms::new(situation).carry_limit, &turns, &situation)
}

/// The items of as many of these turns as fit, taken in the order given.
fn within(mut room: usize, turns: &[usize], situation: &Situation) -> Vec<usize> {
    let transcript: &Transcript = &situation.scene.transcript;
    let mut kept = vec![];
    for &turn in turns {
        let results = transcript.exchanges_in(turn).iter().filter_map(|exchange| exchange.result);
        let items: Vec<usize> = results.chain([turn]).collect();
        if let Some(left) = room.checked_sub(items.iter().map(|&index| transcript.items[index].bytes).sum()) {
            room = left;
            kept.extend(items);
        }
    }
    kept.sort_unstable();
    kept
}

/// What the summariser is told besides the user's own instructions.
pub fn guidance(situation: Situation) -> String {
    Brief::of(&situation.scene.transcript, &Verbatim).guidance()
}
