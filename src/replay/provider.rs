//! A provider's prompt cache, modelled. A prompt is a list of pieces, and the cache holds the last one sent.

use crate::events::{Model, Usage};
use crate::projections::BYTES_PER_TOKEN;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Piece {
    pub identity: u64,
    pub bytes: usize,
    /// A marked cache can be read up to the end of this piece.
    pub marked: bool,
}

#[derive(Debug, Default)]
pub struct Provider {
    pieces: Vec<Piece>,
    bytes: usize,
    /// How many of the pieces the cache holds, and their size.
    cached: usize,
    cached_bytes: usize,
}

impl Provider {
    pub fn push(&mut self, piece: Piece) {
        self.bytes += piece.bytes;
        self.pieces.push(piece);
    }

    pub fn replace(&mut self, pieces: Vec<Piece>, model: &Model) {
        let same = pieces
            .iter()
            .zip(&self.pieces[..self.cached])
            .take_while(|(new, old)| new.identity == old.identity)
            .count();
        // Each earlier request left a mark at its end, which is found from a prompt that ends soon after it.
        let in_reach = same + 2 >= pieces.len();
        let last_mark = || self.pieces[..same].iter().rposition(|piece| piece.marked).map_or(0, |mark| mark + 1);
        self.cached = if model.marked_cache && same < self.cached && !in_reach { last_mark() } else { same };
        self.cached_bytes = pieces[..self.cached].iter().map(|piece| piece.bytes).sum();
        self.bytes = pieces.iter().map(|piece| piece.bytes).sum();
        self.pieces = pieces;
    }

    pub fn tokens(&self) -> u64 {
        (self.bytes as f64 / BYTES_PER_TOKEN) as u64
    }

    pub fn charge(&mut self, model: &Model, cold: bool, output: u64) -> Usage {
        let cache_read = if cold { 0 } else { (self.cached_bytes as f64 / BYTES_PER_TOKEN) as u64 };
        let fresh = self.tokens() - cache_read;
        (self.cached, self.cached_bytes) = (self.pieces.len(), self.bytes);
        let cache_write = if model.prices_at(0).cache_write > 0.0 { fresh } else { 0 };
        Usage { input: fresh - cache_write, output, cache_read, cache_write }
    }
}
