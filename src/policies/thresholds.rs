//! The user's compaction thresholds, and which of them comes first.

use crate::events::{MINUTE, Millis, Model};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    Percent,
    Used,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Threshold {
    pub measure: Measure,
    pub value: Option<f64>,
    pub on: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Thresholds {
    pub enabled: bool,
    pub percent: Threshold,
    pub used: Threshold,
}

impl Measure {
    pub fn name(self) -> &'static str {
        match self {
            Self::Percent => "percent",
            Self::Used => "used",
        }
    }

    pub fn range(self) -> &'static str {
        match self {
            Self::Percent => "a number above 0 and at most 100",
            Self::Used => "a whole number of tokens above 0",
        }
    }

    pub fn allows(self, value: f64) -> bool {
        value > 0.0 && if self == Self::Percent { value <= 100.0 } else { value.fract() == 0.0 && value < 1e15 }
    }

    /// Reads `90`, `90%`, `240000`, `240,000`, `240k` and `1.2M`.
    pub fn parse(self, typed: &str) -> Option<f64> {
        let typed = typed.to_ascii_lowercase();
        let scaled = |suffix, exponent| typed.strip_suffix(suffix).map(|number| (number, exponent));
        let (number, exponent) = match self {
            Self::Percent => scaled('%', 0),
            Self::Used => scaled('k', 3).or(scaled('m', 6)),
        }
        .unwrap_or((&typed, 0));
        // `110,5` and `240.000` mean other numbers in other countries, so they are refused and not guessed at.
        let grouped = self == Self::Used && number.split([',', '_']).skip(1).all(|group| group.len() == 3);
        let ambiguous = self == Self::Used && exponent == 0 && number.contains('.');
        let digits = if grouped { number.replace([',', '_'], "") } else { number.into() };
        format!("{}e{exponent}", digits.trim()).parse().ok().filter(|&value| !ambiguous && self.allows(value))
    }
}

impl Threshold {
    pub fn tokens(&self, window: u64) -> Option<u64> {
        self.value.map(|value| match self.measure {
            Measure::Percent => (window as f64 * value / 100.0) as u64,
            Measure::Used => value as u64,
        })
    }
}

impl Thresholds {
    /// The lowest of the user's thresholds, where it is strictly below Pi's own.
    pub fn leading(&self, model: &Model) -> Option<(Threshold, u64)> {
        let in_force =
            [self.percent, self.used].into_iter().filter(|threshold| self.enabled && threshold.on && model.window > 0);
        let lowest = in_force
            .filter_map(|threshold| Some((threshold, threshold.tokens(model.window)?)))
            .min_by_key(|(_, tokens)| *tokens);
        lowest.filter(|(_, tokens)| model.compacts_at.is_none_or(|pi| *tokens < pi))
    }

    /// The threshold that calls for a compaction now. Once Pi's own is passed, Pi compacts.
    pub fn crossed(&self, model: &Model, usage: u64) -> Option<(Threshold, u64)> {
        self.leading(model).filter(|(_, tokens)| usage > *tokens && model.compacts_at.is_none_or(|pi| usage <= pi))
    }
}

/// How long to wait after this many failures in a row.
pub fn back_off(failures: u32) -> Millis {
    (MINUTE << failures.saturating_sub(1).min(5)).min(30 * MINUTE)
}
