//! Folding: old turns go into the digest, and those of the working set are carried forward whole.

use super::payback::{Plan, Terms};
use super::{clear, digest};
use crate::events::{Body, Fold, Rewrite};

/// The tags and labels around one speech in the digest.
const SPEECH_BYTES: usize = 20;

/// An old turn that the view still shows, and what keeping or dropping it would mean.
struct Candidate {
    turn: usize,
    bytes: usize,
    /// What its pointers are expected to be filled in with, since about half of their sources go.
    refill: usize,
    /// The risk of dropping all of it; `None` where it must stay.
    risk: Option<f64>,
    /// The results that are cleared if it stays: the exchange, the bytes shed and the risk.
    clears: Vec<(usize, usize, f64)>,
}

impl Candidate {
    fn new(terms: &Terms, turn: usize) -> Self {
        let (transcript, view) = (&terms.situation.scene.transcript, &terms.situation.scene.view);
        let has_image = transcript.items[turn].message.said().is_some_and(|said| said.images > 0);
        let mut candidate =
            Self { turn, bytes: view.sizes[turn], refill: 0, risk: (!has_image).then_some(0.0), clears: vec![] };
        for exchange in transcript.exchanges_in(turn) {
            candidate.bytes += exchange.result.map_or(0, |item| view.sizes[item]);
            if exchange.result.is_some_and(|item| view.forms[item].is_gone()) {
                continue;
            }
            let risk = terms.risk(exchange);
            candidate.refill += exchange.result.map_or(0, |item| terms.refill(item, |_| true)) / 2;
            candidate.risk = candidate.risk.zip(risk).map(|(sum, risk)| sum + risk);
            candidate
                .clears
                .extend(clear::gain(terms, exchange, risk).map(|(shed, risk)| (exchange.index, shed, risk)));
        }
        candidate
    }

    fn carried_bytes(&self) -> usize {
        self.bytes - self.clears.iter().map(|(_, shed, _)| shed).sum::<usize>()
    }

    fn carried_risk(&self) -> f64 {
        self.clears.iter().map(|(.., risk)| risk).sum()
    }

    /// The risk that carrying averts, over the rent that it costs.
    fn merit(&self, terms: &Terms) -> f64 {
        self.risk.map_or(f64::INFINITY, |risk| {
            (risk - self.carried_risk()) / terms.rent(self.carried_bytes().max(1) + self.refill)
        })
    }
}

/// Which old turns stay and which go.
pub struct Choice {
    /// The last turn to be folded.
    pub through: usize,
    /// The turns that stay, the most deserving first.
    pub carry: Vec<usize>,
    /// The exchanges whose turns go, and those whose turns stay without their results.
    gone: Vec<usize>,
    clear: Vec<usize>,
    dropped: usize,
    risk: f64,
}

pub fn choose(terms: &Terms) -> Option<Choice> {
    let scene = terms.situation.scene;
    let (transcript, view) = (&scene.transcript, &scene.view);
    let is_answer = |&index: &usize| transcript.items[index].message.answer().is_some_and(|answer| !answer.broken);
    let through = (view.head..terms.recent_from).rfind(is_answer).filter(|&turn| turn + 1 >= view.digest.end())?;

    let starts_old_turn = |&&index: &&usize| {
        let item = &transcript.items[index];
        (view.head..=through).contains(&index) && item.turn == index && !item.message.is_system()
    };
    let mut old: Vec<(f64, Candidate)> = view
        .shown
        .iter()
        .filter(starts_old_turn)
        .map(|&turn| Candidate::new(terms, turn))
        .map(|candidate| (candidate.merit(terms), candidate))
        .collect();
    old.sort_by(|(a, older), (b, newer)| b.total_cmp(a).then(newer.turn.cmp(&older.turn)));

    let (mut carry, mut gone, mut clear) = (vec![], vec![], vec![]);
    let (mut dropped, mut risk, mut room) = (0, 0.0, terms.carry_limit);
    for (merit, candidate) in &old {
        if candidate.risk.is_none() || *merit > 1.0 && candidate.carried_bytes() <= room {
            room = room.saturating_sub(candidate.carried_bytes());
            carry.push(candidate.turn);
            clear.extend(candidate.clears.iter().map(|(exchange, ..)| *exchange));
            dropped += candidate.bytes - candidate.carried_bytes();
            risk += candidate.carried_risk();
        } else {
            gone.extend(transcript.items[candidate.turn].exchanges.clone());
            dropped += candidate.bytes;
            risk += candidate.risk.unwrap_or(0.0);
        }
    }
    Some(Choice { through, carry, gone, clear, dropped, risk })
}

pub fn plan(terms: &Terms) -> Option<Plan> {
    let (transcript, view) = (&terms.situation.scene.transcript, &terms.situation.scene.view);
    let Choice { through, mut carry, mut gone, mut clear, dropped, risk } = choose(terms)?;
    gone.extend(&clear);
    [&mut carry, &mut gone, &mut clear].into_iter().for_each(|list| list.sort_unstable());

    let goes = |source: usize| gone.binary_search(&source).is_ok();
    let stays = |&&index: &&usize| !transcript.items[index].exchanges.clone().any(goes);
    let refill: usize = view.shown.iter().filter(stays).map(|&index| terms.refill(index, goes)).sum();
    let header = if view.digest.blocks.is_empty() { digest::HEADER.len() } else { 0 };
    let block: usize = (view.digest.end().max(view.head)..=through).map(|index| entry_bytes(terms, index)).sum();
    let shed = dropped.checked_sub(header + block + refill)?;
    let fold = Fold {
        through: transcript.items[through].key,
        carry: carry.iter().map(|&turn| transcript.items[turn].key).collect(),
    };
    Some(Plan {
        rewrite: Rewrite { fold: Some(fold), clear: clear.iter().map(|&at| transcript.exchanges[at].key).collect() },
        shed,
        rewritten: (terms.unmarked_digest() + terms.sent_from(view.head)).saturating_sub(shed),
        risk,
    })
}

fn entry_bytes(terms: &Terms, index: usize) -> usize {
    let scene = terms.situation.scene;
    let item = &scene.transcript.items[index];
    match &item.message.body {
        _ if item.message.restored => 0,
        Body::Said(said) => said.text.len() + SPEECH_BYTES,
        Body::Answer(answer) if !answer.broken => {
            let calls: usize = scene.standings[item.exchanges.clone()].iter().map(|standing| standing.line_bytes).sum();
            answer.text.len() + SPEECH_BYTES + calls
        }
        _ => 0,
    }
}
