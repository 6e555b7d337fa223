//! The changes that would save this user most.

use crate::events::{Break, dollars, tokens};
use crate::replay::{Analysis, LARGE_CONTEXT};

pub struct Change {
    pub title: &'static str,
    pub how: String,
    pub worth: String,
}

/// `optimised` tells the sessions that ran with the product.
pub fn best(sessions: &[&Analysis], optimised: &dyn Fn(&Analysis) -> bool) -> Vec<Change> {
    let sum = |amount: &dyn Fn(&Analysis) -> f64| sessions.iter().map(|session| amount(session)).sum::<f64>();
    let missed = |causes: &[Break]| {
        sum(&|session| causes.iter().filter_map(|cause| session.detail.miss_prices.get(cause)).sum())
    };
    let large = tokens(LARGE_CONTEXT as f64);
    let mut candidates = [
        (
            sum(&|session| if optimised(session) { 0.0 } else { session.bill.saved() }),
            "Run Pi with the optimizer on",
            "The estimate for the sessions that ran without it, net of rewrites and refetches.".into(),
        ),
        (
            missed(&[Break::Idle]),
            "Keep the cache warm",
            "Pauses let the prompt cache expire. Leave Pi's cache warming on, or set PI_CACHE_RETENTION=long.".into(),
        ),
        (
            missed(&[Break::ModelSwitch]),
            "Switch models between tasks",
            "A switch in mid-task sends the whole context again at full price.".into(),
        ),
        (
            missed(&[Break::PromptChanged, Break::OtherExtension, Break::Unknown]),
            "Find what breaks the cache",
            "These misses came without a pause. /token-optimizer doctor names extensions that change the context."
                .into(),
        ),
        (
            sum(&|session| session.detail.large_context_cost),
            "Start new tasks in a new session",
            format!(
                "This is what context beyond {large} tokens costs even when optimized. Use /new, then /token-optimizer resume."
            ),
        ),
        (
            sum(&|session| session.detail.prompt_cost) / 2.0,
            "Halve the system prompt",
            "AGENTS.md, skills and tool descriptions go out with every request.".into(),
        ),
        (
            sum(&|session| session.detail.failure_cost),
            "Avoid failing calls",
            "Requests whose calls failed cost this. Put the working commands in AGENTS.md.".into(),
        ),
    ];
    candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
    let worthwhile = candidates.into_iter().filter(|(worth, ..)| *worth >= 0.005).take(3);
    worthwhile.map(|(worth, title, how)| Change { title, how, worth: dollars(worth) }).collect()
}
