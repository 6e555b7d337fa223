//! The model in use, its prices, and what a request was billed.

use super::Millis;
use serde::{Deserialize, Serialize};

/// Dollars a million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Prices {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
}

impl Prices {
    /// Stands in for a model without prices. Only the ratios matter.
    pub const DEFAULT_RATIOS: Self = Self { input: 1.0, output: 5.0, cache_read: 0.1, cache_write: 1.25 };

    pub fn known(&self) -> bool {
        self.input > 0.0
    }

    /// The price of a token that the cache does not hold.
    pub fn miss(&self) -> f64 {
        self.cache_write.max(self.input)
    }

    /// The price of a token that was sent before. A model without a cache price charges it in full.
    pub fn hit(&self) -> f64 {
        if self.cache_read > 0.0 { self.cache_read } else { self.input }
    }

    pub fn bill(&self, usage: &Usage) -> f64 {
        let prompt = usage.input as f64 * self.input + usage.cache_write as f64 * self.miss();
        (prompt + usage.cache_read as f64 * self.hit() + usage.output as f64 * self.output) / 1e6
    }
}

/// Prices for the whole request, once its prompt is above a size.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tier {
    pub above: u64,
    pub prices: Prices,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Model {
    /// `provider/id`.
    pub name: String,
    pub window: u64,
    /// The size at which plain Pi compacts, unless that is switched off.
    pub compacts_at: Option<u64>,
    pub prices: Prices,
    /// In rising order.
    pub tiers: Vec<Tier>,
    pub cache_lifetime: Option<Millis>,
    /// The cache is kept only at marks, so a deep change rewrites all that follows the last good mark.
    pub marked_cache: bool,
    /// Pi leaves one of the provider's marks unused.
    pub spare_mark: bool,
    pub reasoning: Binding,
}

/// What becomes of earlier reasoning when the history before it changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Binding {
    #[default]
    Kept,
    Dropped,
    Rejected,
}

impl Model {
    pub fn prices_at(&self, prompt_tokens: u64) -> Prices {
        if !self.prices.known() {
            return Prices::DEFAULT_RATIOS;
        }
        self.tiers.iter().rfind(|tier| prompt_tokens > tier.above).map_or(self.prices, |tier| tier.prices)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
}

impl Usage {
    pub fn prompt(&self) -> u64 {
        self.input + self.cache_read + self.cache_write
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input += other.input;
        self.output += other.output;
        self.cache_read += other.cache_read;
        self.cache_write += other.cache_write;
    }
}
