//! The lines that the view holds word for word, so that a later result can point at them.

use crate::events::lines;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::{hash::BuildHasher, sync::Arc};

/// How many earlier places with the same two lines are tried for the longest match.
const CANDIDATES: usize = 32;
const NONE: u32 = u32::MAX;

/// A result, or the text of a write or an edit.
#[derive(Debug)]
struct Source {
    exchange: usize,
    text: Arc<str>,
    first_line: u32,
}

#[derive(Clone, Copy, Debug)]
struct Line {
    source: u32,
    start: u32,
    /// `NONE` for a line that the view does not show as it is.
    length: u32,
    /// The previous line that starts the same pair of lines.
    previous: u32,
}

#[derive(Debug, Default)]
pub struct ReadCache {
    sources: Vec<Source>,
    lines: Vec<Line>,
    newest_pair: FxHashMap<u64, u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Match {
    pub exchange: usize,
    /// Counted from 0 in the source's text.
    pub start: usize,
    pub length: usize,
    pub ends_source: bool,
}

pub fn line_hash(line: &str) -> u64 {
    FxBuildHasher.hash_one(line)
}

fn pair_hash(first: u64, second: u64) -> u64 {
    first.rotate_left(23) ^ second
}

impl ReadCache {
    /// `shown` tells, by line, whether the view holds that line unchanged.
    pub fn add(&mut self, exchange: usize, text: Arc<str>, shown: impl Fn(usize) -> bool) {
        let (source, first_line) = (self.sources.len() as u32, self.lines.len() as u32);
        let (mut start, mut above) = (0, None);
        for (number, line) in lines(&text).enumerate() {
            let hash = shown(number).then(|| line_hash(line));
            if let (Some(above), Some(hash)) = (above, hash) {
                let at = self.lines.len() - 1;
                self.lines[at].previous = self.newest_pair.insert(pair_hash(above, hash), at as u32).unwrap_or(NONE);
            }
            self.lines.push(Line { source, start, length: hash.map_or(NONE, |_| line.len() as u32), previous: NONE });
            (start, above) = (start + line.len() as u32 + 1, hash);
        }
        self.sources.push(Source { exchange, text, first_line });
    }

    /// The longest run in the view that `wanted` starts with. Lines are compared as text, never as hashes.
    pub fn longest<'a>(&self, wanted: impl Iterator<Item = &'a str> + Clone) -> Option<Match> {
        let mut opening = wanted.clone().map(line_hash);
        let newest = *self.newest_pair.get(&pair_hash(opening.next()?, opening.next()?))?;
        let places =
            std::iter::successors(Some(newest), |&at| Some(self.lines[at as usize].previous).filter(|&at| at != NONE));
        let matches = places.take(CANDIDATES).map(|at| {
            let owner = self.lines[at as usize].source;
            let source = &self.sources[owner as usize];
            let same = |(line, text): &(&Line, &str)| {
                let shown = line.source == owner && line.length != NONE;
                shown && &source.text[line.start as usize..][..line.length as usize] == *text
            };
            let length = self.lines[at as usize..].iter().zip(wanted.clone()).take_while(same).count();
            let ends_source = self.lines.get(at as usize + length).is_none_or(|next| next.source != owner);
            Match { exchange: source.exchange, start: (at - source.first_line) as usize, length, ends_source }
        });
        // Among equals the newest wins: it stays in view longest.
        matches.reduce(|best, other| if other.length > best.length { other } else { best })
    }
}
