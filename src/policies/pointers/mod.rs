//! The read cache's policy: runs of lines that the view already holds become pointers to them.

mod anchors;
mod likeness;
mod marker;

use crate::events::lines;
use crate::projections::{Exchange, Transcript, View};
use anchors::Anchors;
use likeness::{Search, without_timings};
use std::{cell::LazyCell, ops::Range, sync::Arc};

/// A pointer must save this much to be worth the model's trouble. Smaller ones turn a result into a patchwork.
const LEAST_SAVING: usize = 80;

/// A pointer's lines, counted from 0, with the source exchange and the bytes saved.
pub type Run = (Range<usize>, usize, usize);

#[derive(Debug, Default)]
pub struct Pointed {
    pub text: String,
    pub runs: Vec<Run>,
}

/// Lets later results point at the lines of `text` that went out as they are, which is all but `runs`.
pub fn remember(view: &mut View, text: Arc<str>, runs: &[Run], exchange: &Exchange, transcript: &Transcript) {
    let shown =
        |line| runs.get(runs.partition_point(|(run, ..)| run.end <= line)).is_none_or(|(run, ..)| line < run.start);
    if let Some(untimed) = without_timings(&text, exchange, transcript) {
        view.untimed.add(exchange.index, untimed.into(), shown);
    }
    view.cache.add(exchange.index, text, shown);
}

/// Timings are left out only where they are `expandable`.
pub fn point(
    text: &str,
    exchange: &Exchange,
    expandable: bool,
    transcript: &Transcript,
    view: &View,
) -> Option<Pointed> {
    if text.len() <= LEAST_SAVING {
        return None;
    }
    let all: Vec<&str> = lines(text).collect();
    let untimed = expandable.then(|| without_timings(text, exchange, transcript)).flatten();
    let search = Search::new(&all, untimed.as_deref(), exchange, view);
    // Most results are new, and never need them.
    let anchors = LazyCell::new(|| Anchors::new(text, &all, exchange, transcript));
    let mut pointed = Pointed::default();
    let (mut at, mut copied) = (0, 0);
    while at < all.len() {
        let found = search.longest(at..all.len().min(at + 2)).and_then(|_| search.longest(anchors.reach(at)));
        let Some((found, run)) = found.as_ref().and_then(|found| Some((found, anchors.inside(found)?))) else {
            at += found.map_or(1, |found| found.lines.len().saturating_sub(1).max(1));
            continue;
        };
        let named = pointed.runs.last().is_some_and(|&(_, source, _)| source == found.source);
        let marker = marker::write(&run, found, named, exchange, transcript);
        let replaced: usize = all[run.clone()].iter().map(|line| line.len() + 1).sum();
        if replaced >= marker.len() + LEAST_SAVING {
            pointed.text.extend(all[copied..run.start].iter().chain([&&*marker]).flat_map(|line| [line, "\n"]));
            pointed.runs.push((run.clone(), found.source, replaced - marker.len()));
            copied = run.end;
        }
        at = run.end;
    }
    (!pointed.runs.is_empty()).then(|| Pointed { text: pointed.text + &all[copied..].join("\n"), runs: pointed.runs })
}
