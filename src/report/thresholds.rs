//! The compaction thresholds in words.

use super::{grouped, percent};
use crate::events::Model;
use crate::policies::thresholds::{Measure, Threshold, Thresholds};

pub fn describe(threshold: &Threshold, window: u64) -> String {
    let switch = if threshold.on { "on" } else { "off" };
    match (threshold.measure, threshold.value.zip(threshold.tokens(window))) {
        (_, None) => "not set".into(),
        (Measure::Percent, Some((value, tokens))) => format!("{value}% = {} tokens ({switch})", grouped(tokens)),
        (Measure::Used, Some((_, tokens))) => format!("{} tokens ({switch})", grouped(tokens)),
    }
}

pub fn fired(threshold: &Threshold, tokens: u64, usage: u64) -> String {
    format!(
        "Compacted: {} tokens passed your {} threshold of {}.",
        grouped(usage),
        threshold.measure.name(),
        grouped(tokens)
    )
}

pub fn overview(thresholds: &Thresholds, model: &Model, usage: Option<u64>) -> String {
    let ours = thresholds.leading(model).map(|(threshold, tokens)| {
        (tokens, format!("your {} threshold, fired by Token Optimizer", threshold.measure.name()))
    });
    let lowest = ours.or(model.compacts_at.map(|tokens| (tokens, "Pi's own, fired by Pi".into())));
    let distance = |usage: u64| match lowest.as_ref().map(|(tokens, _)| tokens.checked_sub(usage)) {
        Some(Some(left)) => format!(", {} to go", grouped(left)),
        Some(None) => ", past the threshold".into(),
        None => String::new(),
    };
    let lines = [
        format!("Window: {} tokens ({})", grouped(model.window), model.name),
        format!("Percent: {}", describe(&thresholds.percent, model.window)),
        format!("Used tokens: {}", describe(&thresholds.used, model.window)),
        format!("Pi's own: {}", model.compacts_at.map_or("off".into(), |tokens| format!("{} tokens", grouped(tokens)))),
        format!(
            "Lowest: {}",
            lowest.as_ref().map_or("none, so nothing compacts".into(), |(tokens, whose)| format!(
                "{} tokens, {whose}",
                grouped(*tokens)
            ))
        ),
        usage.map_or("Usage: unknown until the next answer".into(), |usage| {
            format!(
                "Usage: {} tokens ({}){}",
                grouped(usage),
                percent(usage as f64 / model.window.max(1) as f64),
                distance(usage)
            )
        }),
    ];
    lines.join("\n") + if thresholds.enabled { "" } else { "\nYour thresholds are switched off: \"enabled\" is false." }
}
