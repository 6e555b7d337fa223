//! The bills of replayed sessions, with and without the product.

use super::{local_time, percent, table};
use crate::events::{count, dollars, one_line, signed, tokens};
use crate::replay::{Analysis, Bill};
use serde_json::{Value, json};

const SESSIONS_LISTED: usize = 20;

/// Dollars, or `unknown` where no request had a price.
pub fn cost(bill: &Bill, amount: f64) -> String {
    if bill.priced() { dollars(amount) } else { "unknown".into() }
}

pub fn saving(bill: &Bill) -> String {
    let amount = if bill.priced() {
        dollars(bill.saved())
    } else {
        tokens(bill.plain_tokens as f64 - bill.optimized_tokens as f64) + " tokens"
    };
    format!("{} ({})", signed(amount), percent(bill.saved_share()))
}

pub fn total(bill: &Bill) -> String {
    let rows = [
        ("As recorded", cost(bill, bill.recorded_cost)),
        ("Plain Pi, modelled", cost(bill, bill.plain_cost)),
        ("With the optimizer", cost(bill, bill.optimized_cost)),
        ("Estimated saving", saving(bill)),
    ];
    let lines: String = rows.iter().map(|(title, value)| format!("{title:20}{value}\n")).collect();
    let refetches =
        if bill.refetches == 1 { "1 likely refetch".into() } else { format!("{} likely refetches", bill.refetches) };
    let unpriced = match bill.unpriced_requests {
        0 => String::new(),
        some => {
            format!("\n{} had no price and are not in the dollars; --prices gives them one.", count(some, "request"))
        }
    };
    format!(
        "{lines}An estimate over {}, net of {} and {refetches}.{unpriced}",
        count(bill.requests, "request"),
        count(bill.rewrites, "rewrite")
    )
}

pub fn text(sessions: &[Analysis]) -> String {
    let mut dearest: Vec<&Analysis> = sessions.iter().collect();
    dearest.sort_by(|a, b| {
        b.bill.plain_cost.total_cmp(&a.bill.plain_cost).then(b.bill.plain_tokens.cmp(&a.bill.plain_tokens))
    });
    let row = |session: &&Analysis| {
        let (bill, project) = (&session.bill, session.project.rsplit(['/', '\\']).next().unwrap_or_default());
        let labels = [
            session.id.chars().take(13).collect(),
            local_time(session.started)[..10].to_owned(),
            one_line(project, 20),
            bill.requests.to_string(),
        ];
        labels
            .into_iter()
            .chain([bill.recorded_cost, bill.plain_cost, bill.optimized_cost].map(|amount| cost(bill, amount)))
            .chain([saving(bill)])
            .collect()
    };
    let header = ["Session", "Started", "Project", "Requests", "Recorded", "Plain Pi", "Optimized", "Saving"];
    let others = sessions
        .len()
        .checked_sub(SESSIONS_LISTED + 1)
        .map_or(String::new(), |more| format!("\nand {} more; --json lists them all", more + 1));
    format!(
        "{}{others}\n\n{}",
        table(&header, 3, dearest.iter().take(SESSIONS_LISTED).map(row)),
        total(&Bill::sum(sessions.iter().map(|session| session.bill)))
    )
}

/// Costs are `null` where no request had a price.
pub fn bill_json(bill: &Bill) -> Value {
    let mut fields = json!(bill);
    fields["saved"] = json!(bill.saved());
    fields["savedPercent"] = json!(100.0 * bill.saved_share());
    for unknown in ["recordedCost", "plainCost", "optimizedCost", "saved"].into_iter().filter(|_| !bill.priced()) {
        fields[unknown] = Value::Null;
    }
    fields
}

pub fn json(sessions: &[Analysis]) -> Value {
    let row = |session: &Analysis| {
        let mut fields = json!({ "id": session.id, "file": session.file, "project": session.project });
        bill_json(&session.bill)
            .as_object()
            .into_iter()
            .flatten()
            .for_each(|(name, value)| fields[name] = value.clone());
        fields
    };
    let total = bill_json(&Bill::sum(sessions.iter().map(|session| session.bill)));
    json!({ "estimate": true, "sessions": sessions.iter().map(row).collect::<Vec<_>>(), "total": total })
}
