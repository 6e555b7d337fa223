//! Guesses which earlier text a recorded call relied on, so that a replay can charge for fetching it again.
//! A call needs the lines that its edit quotes, and the names in it that nobody could have guessed.

use crate::events::{Body, Call, Message, lines};
use crate::policies::Scene;
use crate::projections::action::{edit_texts, strings};
use crate::projections::{Form, line_hash};
use memchr::memmem;
use rustc_hash::FxHashMap;

const LEAST_QUOTED_BYTES: usize = 12;
const LEAST_NAME_BYTES: usize = 8;
const LEAST_WORD_BYTES: usize = 4;

const IN_WORD: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < 128 {
        table[byte] = (byte as u8).is_ascii_alphanumeric() || byte as u8 == b'_';
        byte += 1;
    }
    table
};

fn words(text: &str) -> impl Iterator<Item = &[u8]> {
    text.as_bytes().split(|&byte| !IN_WORD[byte as usize]).filter(|word| word.len() >= LEAST_WORD_BYTES)
}

fn word_hash(word: &[u8]) -> u64 {
    std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, word)
}

fn needs(call: &Call) -> Vec<String> {
    let quoted = edit_texts(call, "oldText");
    let quoted =
        quoted.iter().flat_map(|text| lines(text)).map(str::trim).filter(|line| line.len() >= LEAST_QUOTED_BYTES);
    let is_name = |name: &&str| {
        let joined = |pair: &[u8]| {
            pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase() || matches!(pair[1], b'_' | b'.')
        };
        (LEAST_NAME_BYTES..200).contains(&name.len()) && name.as_bytes().windows(2).any(joined)
    };
    let pieces = strings(&call.arguments)
        .into_iter()
        .flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '.' | '-')));
    quoted.chain(pieces.map(|piece| piece.trim_matches(['.', '-'])).filter(is_name)).map(String::from).collect()
}

fn texts(message: &Message) -> Vec<&str> {
    match &message.body {
        Body::Said(said) => vec![&said.text],
        Body::Result(result) => vec![&result.text],
        Body::Answer(answer) if !answer.broken => answer
            .calls
            .iter()
            .flat_map(|call| strings(&call.arguments))
            .chain([&*answer.text, &answer.reasoning])
            .collect(),
        _ => vec![],
    }
}

/// For each word, the items that hold it. Searching the whole history for every need would be quadratic.
#[derive(Default)]
pub struct Needs {
    /// A word's newest place in `places`, which links to the one before it.
    newest: FxHashMap<u64, u32>,
    places: Vec<(u32, u32)>,
    indexed: usize,
}

const NONE: u32 = u32::MAX;

impl Needs {
    /// The exchanges that the model would have to repeat before it could make these calls.
    pub fn missing(&mut self, calls: &[Call], scene: &Scene) -> Vec<usize> {
        let (items, view) = (&scene.transcript.items, &scene.view);
        for (index, item) in items.iter().enumerate().skip(std::mem::replace(&mut self.indexed, items.len())) {
            for word in texts(&item.message).into_iter().flat_map(words) {
                let newest = self.newest.entry(word_hash(word)).or_insert(NONE);
                if *newest == NONE || self.places[*newest as usize].0 != index as u32 {
                    self.places.push((index as u32, std::mem::replace(newest, self.places.len() as u32)));
                }
            }
        }
        let mut checked = rustc_hash::FxHashSet::default();
        let mut sources: Vec<usize> = vec![];
        for need in calls.iter().flat_map(needs).filter(|need| checked.insert(line_hash(need))) {
            let longest = words(&need).max_by_key(|word| word.len()).and_then(|word| self.newest.get(&word_hash(word)));
            let places = std::iter::successors(longest.copied(), |&at| {
                Some(self.places[at as usize].1).filter(|&at| at != NONE)
            });
            let holders = places.map(|at| self.places[at as usize].0 as usize);
            let finder = memmem::Finder::new(&need);
            let holds = |text: &str| finder.find(text.as_bytes()).is_some();
            let original_holds = |index: &usize| texts(&items[*index].message).into_iter().any(holds);
            let shown = |index: usize| match &view.forms[index] {
                Form::Folded => false,
                form => form.text().map_or_else(|| original_holds(&index), holds),
            };
            if holders.clone().any(shown) {
                continue;
            }
            let source = holders.filter(|&index| !items[index].exchanges.is_empty()).find(original_holds);
            let is_new = |source: &usize| !sources.iter().any(original_holds) && !sources.contains(source);
            sources.extend(source.filter(is_new).filter(|_| !view.digest.texts().any(holds)));
        }
        sources
    }
}
