//! The running session: the footer, `status` and `why`.

use super::{percent, table};
use crate::events::{Body, Mode, count, dollars, one_line, tokens};
use crate::policies::payback::Terms;
use crate::policies::working_set::{Need, need};
use crate::policies::{Situation, digest};
use crate::projections::{Form, Standing, State};
use std::collections::BTreeMap;

pub fn footer(standing: Standing, state: &State) -> String {
    match (standing, &state.meter.sent) {
        (Standing::Active, Some(trip)) => {
            let [sent, held] =
                [trip.sent.sent_bytes, trip.sent.held_bytes].map(|bytes| tokens(state.meter.tokens(bytes as usize)));
            format!("optimizer on · {sent} of {held} sent · saved {}", state.trends.saved())
        }
        (Standing::Active, None) => "optimizer on".into(),
        _ => "optimizer off".into(),
    }
}

fn heading(standing: Standing, situation: &Situation) -> Result<String, String> {
    match standing {
        Standing::Active => Ok(format!("Token Optimizer is on, in {} mode.", situation.settings.mode.name())),
        Standing::Disabled => {
            Err("Token Optimizer is off: it was disabled. /token-optimizer enable turns it on.".into())
        }
        _ => Err("Token Optimizer is off: consent is not granted. /token-optimizer enable asks for it.".into()),
    }
}

fn sizes(Situation { state, scene, .. }: &Situation) -> String {
    let [sent, held] = [scene.view.bytes, scene.transcript.held_bytes()].map(|bytes| tokens(state.meter.tokens(bytes)));
    format!("Context: {sent} tokens sent of {held} that Pi holds.")
}

pub fn status(standing: Standing, situation: Situation) -> String {
    let (trends, quality) = (&situation.state.trends, &situation.state.quality);
    let mut lines = match heading(standing, &situation) {
        Ok(heading) if trends.requests() > 0 => vec![heading, sizes(&situation)],
        Ok(heading) => return heading + " No request has been answered yet.",
        Err(off) => return off,
    };
    let price =
        if situation.state.meter.model.prices.known() { "" } else { " This model has no price, so money is unknown." };
    lines.push(format!(
        "Saved: {} ({} of plain Pi's bill, estimated), over {}, {} and {}.{price}",
        trends.saved(),
        percent(1.0 - trends.cost / trends.plain_cost.max(f64::MIN_POSITIVE)),
        count(trends.requests() as usize, "request"),
        count(trends.rewrites() as usize, "rewrite"),
        count(situation.state.archive.retrievals as usize, "retrieval"),
    ));
    lines.push(format!("Quality: {} of 100", quality.score()));
    lines.extend(
        quality
            .parts()
            .map(|part| format!("  {:>2.0} of {:.0}  {}: {}", part.points, part.out_of, part.name, part.reading)),
    );
    lines.join("\n")
}

pub fn why(standing: Standing, situation: Situation) -> String {
    match heading(standing, &situation) {
        Ok(heading) => [
            format!("{heading} {}", sizes(&situation)),
            contents(&situation),
            omissions(&situation),
            next_rewrite(situation),
        ]
        .join("\n\n"),
        Err(off) => off,
    }
}

fn shares(title: &str, groups: BTreeMap<String, (usize, usize)>, situation: &Situation) -> String {
    let mut groups: Vec<_> = groups.into_iter().filter(|(_, (_, bytes))| *bytes > 0).collect();
    groups.sort_by_key(|(_, (_, bytes))| std::cmp::Reverse(*bytes));
    let row = |(name, (number, bytes)): (String, (usize, usize))| {
        vec![format!("  {name}"), number.to_string(), tokens(situation.state.meter.tokens(bytes))]
    };
    if groups.is_empty() {
        format!("{title}: nothing.")
    } else {
        table(&[title, "items", "tokens"], 1, groups.into_iter().take(10).map(row))
    }
}

fn tally(groups: &mut BTreeMap<String, (usize, usize)>, name: impl Into<String>, bytes: usize) {
    let (number, total) = groups.entry(name.into()).or_default();
    (*number, *total) = (*number + 1, *total + bytes);
}

fn contents(situation: &Situation) -> String {
    let (transcript, view) = (&situation.scene.transcript, &situation.scene.view);
    let mut groups = BTreeMap::new();
    view.digest.texts().for_each(|text| tally(&mut groups, "the digest", text.len()));
    for &index in &view.shown {
        let (item, exchanges) = (&transcript.items[index], transcript.exchanges_in(index));
        let name = match &item.message.body {
            Body::System { .. } => "the prompt and tools".into(),
            _ if item.turn < view.digest.end() && index >= view.head => {
                let protected = exchanges.iter().any(|exchange| need(situation, exchange) == Need::Protected);
                if protected { "old turns: protected" } else { "old turns: in the working set" }.into()
            }
            Body::Result(result) => format!("{} results", one_line(&result.tool, 40)),
            Body::Answer(_) => "answers, calls and reasoning".into(),
            _ => "your messages and summaries".to_owned(),
        };
        tally(&mut groups, name, view.sizes[index]);
    }
    shares("In the view", groups, situation)
}

fn omissions(situation: &Situation) -> String {
    let (scene, mut groups, mut largest) = (situation.scene, BTreeMap::new(), vec![]);
    for (index, (item, form)) in scene.transcript.items.iter().zip(&scene.view.forms).enumerate() {
        let exchange = scene.transcript.exchanges_in(index).first().filter(|_| item.turn != index);
        let age = if exchange.is_some_and(|exchange| scene.standings[exchange.index].superseded) {
            "superseded by a later call"
        } else {
            "old, and unlikely to be needed"
        };
        let reason = match form {
            Form::Whole => continue,
            Form::Trimmed(trimmed) => format!("trimmed: {}", trimmed.rules.join(", ")),
            Form::Cleared(_) => format!("cleared: {age}"),
            Form::Folded => format!("folded: {age}"),
            Form::WithoutReasoning => "reasoning that the provider would reject".into(),
        };
        let bytes = item.bytes.saturating_sub(scene.view.sizes[index]);
        tally(&mut groups, reason, bytes);
        largest.extend(exchange.map(|exchange| (bytes, exchange)));
    }
    largest.sort_by_key(|(bytes, _)| std::cmp::Reverse(*bytes));
    let examples = largest.iter().take(3).map(|(bytes, exchange)| {
        let call = format!("{} {}", scene.transcript.call(exchange).tool, digest::target(exchange, &scene.transcript));
        format!("\n  {}  {:>6}  {}", exchange.key, tokens(situation.state.meter.tokens(*bytes)), one_line(&call, 60))
    });
    let lead = if largest.is_empty() { "" } else { "\nThe largest, for /token-optimizer expand <id>:" };
    shares("Left out", groups, situation) + lead + &examples.collect::<String>()
}

fn next_rewrite(situation: Situation) -> String {
    let (meter, terms) = (&situation.state.meter, Terms::new(situation));
    let amount = |price: f64| {
        if meter.model.prices.known() { dollars(price) } else { format!("{} uncached tokens", tokens(price * 1e6)) }
    };
    match terms.best(false).filter(|plan| terms.saving(plan) > 0.0) {
        _ if situation.settings.mode == Mode::Trim => "Next rewrite: none, since trim mode never rewrites.".into(),
        _ if situation.state.layout.held => {
            "Next rewrite: none until the window fills, since you restored the originals.".into()
        }
        None => "Next rewrite: none yet, since nothing old enough is worth leaving out.".into(),
        Some(plan) => format!(
            "Next rewrite: a {} would shed {} tokens, cost {} once, and save {} a request.\n\
             Stale text has cost {} so far. The rewrite is due at about {}, or at once when the cache is cold.",
            if plan.rewrite.fold.is_some() { "fold" } else { "clearing" },
            tokens(meter.tokens(plan.shed)),
            amount(terms.price(&plan)),
            amount(terms.saving(&plan)),
            amount(terms.rent_paid()),
            amount(terms.rent_due(&plan)),
        ),
    }
}
