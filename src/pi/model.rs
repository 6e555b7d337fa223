//! A model and Pi's compaction settings as Pi describes them, and what they imply for the cache.

use crate::events::{Binding, Model, Prices, Tier};
use serde::Deserialize;
use serde_json::Value;

pub const DEFAULT_RESERVE_TOKENS: u64 = 16_384;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PiModel {
    pub provider: String,
    pub id: String,
    pub api: String,
    pub context_window: f64,
    cost: Cost,
    prompt_cache: Lifetimes,
    /// Pi's `compat.supportsMidConvoEffort`: Pi asks Anthropic's API to drop reasoning that no longer fits.
    drops_bound_reasoning: bool,
    oauth: bool,
    /// Pi's `compaction` settings, which have no defaults filled in.
    compaction: Value,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Cost {
    #[serde(flatten)]
    prices: Prices,
    input_tokens_above: f64,
    tiers: Vec<Cost>,
}

/// In seconds.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
struct Lifetimes {
    short: Option<f64>,
    long: Option<f64>,
}

/// What Pi takes from its environment.
#[derive(Clone, Copy, Debug, Default)]
pub struct Route {
    pub long_retention: bool,
    pub gov_cloud: bool,
}

impl PiModel {
    pub fn named(provider: &str, id: &str, api: &str) -> Self {
        Self { provider: provider.into(), id: id.into(), api: api.into(), ..Self::default() }
    }

    pub fn resolve(&self, route: Route) -> Model {
        let name = format!("{}/{}", self.provider, self.id);
        let id = self.id.to_ascii_lowercase().replace(['.', '_', ' '], "-");
        let marked_cache = self.api == "anthropic-messages" || id.contains("claude");
        let long = self.prompt_cache.long.filter(|_| route.long_retention);
        let priced = |cost: &Cost| match long {
            Some(_) if marked_cache => Prices { cache_write: 2.0 * cost.prices.input, ..cost.prices },
            _ => cost.prices,
        };
        let mut tiers: Vec<Tier> = self
            .cost
            .tiers
            .iter()
            .map(|tier| Tier { above: tier.input_tokens_above as u64, prices: priced(tier) })
            .collect();
        tiers.sort_by_key(|tier| tier.above);
        let window = self.context_window as u64;
        let reserve = self.compaction["modelOverrides"][&name]["reserveTokens"]
            .as_u64()
            .or(self.compaction["reserveTokens"].as_u64());
        Model {
            window,
            compacts_at: (self.compaction["enabled"] != false && window > 0)
                .then(|| window.saturating_sub(reserve.unwrap_or(DEFAULT_RESERVE_TOKENS))),
            prices: priced(&self.cost),
            tiers,
            cache_lifetime: long.or(self.prompt_cache.short).map(|seconds| (seconds * 1000.0) as u64),
            marked_cache,
            // Under a subscription Pi uses all four marks itself.
            spare_mark: self.api == "anthropic-messages" && !self.oauth,
            reasoning: self.binding(&id, route),
            name,
        }
    }

    fn binding(&self, id: &str, route: Route) -> Binding {
        let from = |family: &str, least: (u32, u32)| {
            let mut numbers = id
                .split_once(family)
                .into_iter()
                .flat_map(|(_, rest)| rest.split('-'))
                .map_while(|part| part.parse::<u32>().ok());
            // A date that follows the major version is no minor version.
            numbers.next().is_some_and(|major| {
                (major, numbers.next().filter(|&minor| minor < 100).unwrap_or(0)) >= least && major < 100
            })
        };
        let bound_claude =
            from("opus-", (5, 0)) || from("sonnet-", (5, 5)) || from("haiku-", (5, 5)) || from("fable-", (5, 1));
        let pi_asks_to_drop = match &*self.api {
            "anthropic-messages" => self.drops_bound_reasoning,
            "bedrock-converse-stream" => {
                bound_claude && !route.gov_cloud && !id.starts_with("us-gov") && !id.contains("aws-us-gov")
            }
            _ => false,
        };
        match () {
            () if pi_asks_to_drop || from("gpt-", (6, 2)) => Binding::Dropped,
            () if bound_claude => Binding::Rejected,
            () => Binding::Kept,
        }
    }
}
