//! One static page about a user's whole history.

mod changes;
mod charts;

use super::what_if::{cost, saving};
use super::{grouped, local_time, percent, zoned};
use crate::events::{Millis, Summary, count, dollars, signed, tokens};
use crate::replay::{Analysis, Bill};
use askama::Template;
use changes::Change;
use std::collections::BTreeMap;

const SESSIONS_SHOWN: usize = 200;
const ROWS_SHOWN: usize = 8;

#[derive(Template)]
#[template(path = "page.html")]
struct Page {
    made: String,
    span: String,
    figures: Vec<Figure>,
    changes: Vec<Change>,
    spend_chart: String,
    period: &'static str,
    breakdowns: Vec<(&'static str, Vec<Bar>)>,
    listings: Vec<(&'static str, &'static str, Vec<Listed>)>,
    sessions: Vec<SessionRow>,
    session_count: usize,
    unpriced: usize,
}

struct Figure {
    title: &'static str,
    value: String,
    note: String,
}

struct Bar {
    name: String,
    value: String,
    /// From 0 to 100.
    length: f64,
}

struct Listed {
    what: String,
    detail: String,
    value: String,
}

struct SessionRow {
    title: String,
    about: String,
    file: String,
    cost: String,
    saving: String,
    quality: u8,
    chart: String,
}

pub fn render(sessions: &[Analysis], summaries: &[&Summary], now: Millis) -> Result<String, askama::Error> {
    let mut sessions: Vec<&Analysis> = sessions.iter().filter(|session| session.bill.requests > 0).collect();
    sessions.sort_by(|a, b| {
        b.bill.recorded_cost.total_cmp(&a.bill.recorded_cost).then(b.bill.plain_tokens.cmp(&a.bill.plain_tokens))
    });
    let total = Bill::sum(sessions.iter().map(|session| session.bill));
    let logged: BTreeMap<&str, &Summary> =
        summaries.iter().map(|summary| (summary.session.as_str(), *summary)).collect();
    let quality =
        |session: &Analysis| logged.get(&*session.id).and_then(|summary| summary.quality).unwrap_or(session.quality);

    let by_day = merged(
        sessions.iter().flat_map(|session| &session.detail.by_time).map(|(at, bill)| (zoned(*at).date(), *bill)),
    );
    let (period, spend_chart) = charts::spend(&by_day, total.priced());
    let row = |session: &&Analysis| SessionRow {
        title: Some(session.detail.title.clone()).filter(|title| !title.is_empty()).unwrap_or(session.id.clone()),
        about: format!(
            "{} · {} · {}",
            project_name(&session.project),
            local_time(session.started),
            count(session.bill.requests, "request")
        ),
        file: session.id.clone(),
        cost: cost(&session.bill, session.bill.recorded_cost),
        saving: saving(&session.bill),
        quality: quality(session),
        chart: charts::context(&session.detail),
    };
    let mean_quality =
        sessions.iter().map(|session| usize::from(quality(session))).sum::<usize>() / sessions.len().max(1);
    let page = Page {
        made: local_time(now),
        span: by_day
            .keys()
            .next()
            .zip(by_day.keys().last())
            .map_or(String::new(), |(first, last)| format!("{first} to {last}")),
        figures: figures(&total, sessions.len(), summaries, mean_quality),
        changes: changes::best(&sessions, &|session| logged.contains_key(&*session.id)),
        spend_chart,
        period,
        breakdowns: vec![
            ("What fills the context", fill(&sessions)),
            (
                "By project",
                spend_bars(
                    sessions.iter().map(|session| (project_name(&session.project), session.bill)),
                    total.priced(),
                ),
            ),
            (
                "By model",
                spend_bars(sessions.iter().flat_map(|session| session.detail.by_model.clone()), total.priced()),
            ),
        ],
        listings: vec![
            ("Dearest outputs", "No large tool output.", outputs(&sessions)),
            ("Dearest cache misses", "No priced cache miss.", misses(&sessions)),
        ],
        sessions: sessions.iter().take(SESSIONS_SHOWN).map(row).collect(),
        session_count: sessions.len(),
        unpriced: total.unpriced_requests,
    };
    page.render()
}

fn merged<K: Ord, V: Default + std::ops::AddAssign>(pairs: impl Iterator<Item = (K, V)>) -> BTreeMap<K, V> {
    let mut sums: BTreeMap<K, V> = BTreeMap::new();
    pairs.for_each(|(key, value)| *sums.entry(key).or_default() += value);
    sums
}

/// A folder's last two names.
fn project_name(path: &str) -> String {
    path.rmatch_indices(['/', '\\']).nth(1).map_or(path, |(slash, _)| &path[slash + 1..]).into()
}

fn figures(total: &Bill, sessions: usize, summaries: &[&Summary], quality: usize) -> Vec<Figure> {
    let figure = |title, value, note| Figure { title, value, note };
    let saved =
        summaries.iter().flat_map(|summary| &summary.days).filter_map(|day| day.saved).reduce(|sum, saved| sum + saved);
    let (amount, share) = saving(total)
        .rsplit_once(" (")
        .map(|(amount, share)| (amount.to_owned(), share.trim_end_matches(')').to_owned()))
        .unwrap_or_default();
    vec![
        figure(
            "Spent",
            cost(total, total.recorded_cost),
            format!("{}, {} requests", count(sessions, "session"), grouped(total.requests as u64)),
        ),
        figure("Estimated saving", amount, format!("{share} of plain Pi's modelled bill")),
        match saved {
            Some(saved) => figure(
                "Saved so far",
                signed(dollars(saved)),
                format!("in {} with the optimizer on", count(summaries.len(), "session")),
            ),
            None => figure("Saved so far", "–".into(), "no priced request has used the optimizer".into()),
        },
        figure("Quality", quality.to_string(), "of 100, the mean at sessions' ends".into()),
    ]
}

fn bars(mut rows: Vec<(String, f64, String)>) -> Vec<Bar> {
    rows.sort_by(|a, b| b.1.total_cmp(&a.1));
    let largest = rows.first().map_or(1.0, |row| row.1.max(f64::MIN_POSITIVE));
    rows.into_iter()
        .map(|(name, amount, value)| Bar { name, value, length: (1000.0 * amount / largest).round() / 10.0 })
        .collect()
}

fn spend_bars(bills: impl Iterator<Item = (String, Bill)>, priced: bool) -> Vec<Bar> {
    let amount = |bill: &Bill| if priced { bill.recorded_cost } else { bill.plain_tokens as f64 };
    let mut groups: Vec<(String, Bill)> = merged(bills).into_iter().collect();
    groups.sort_by(|a, b| amount(&b.1).total_cmp(&amount(&a.1)));
    if groups.len() > ROWS_SHOWN {
        let others = groups.split_off(ROWS_SHOWN - 1);
        groups.push((format!("{} others", others.len()), Bill::sum(others.into_iter().map(|(_, bill)| bill))));
    }
    let value = |bill: &Bill| if priced { cost(bill, bill.recorded_cost) } else { tokens(amount(bill)) };
    bars(groups.into_iter().map(|(name, bill)| (name, amount(&bill), value(&bill))).collect())
}

fn fill(sessions: &[&Analysis]) -> Vec<Bar> {
    let kinds = merged(sessions.iter().flat_map(|session| session.detail.fill.clone()));
    let all: f64 = kinds.values().sum();
    bars(
        kinds
            .into_iter()
            .filter(|(_, sent)| *sent > 0.0)
            .map(|(kind, sent)| (kind.into(), sent, percent(sent / all)))
            .collect(),
    )
}

fn dearest(mut rows: Vec<(f64, Listed)>) -> Vec<Listed> {
    rows.sort_by(|a, b| b.0.total_cmp(&a.0));
    rows.into_iter().take(ROWS_SHOWN).map(|(_, row)| row).collect()
}

fn outputs(sessions: &[&Analysis]) -> Vec<Listed> {
    let rows = sessions.iter().flat_map(|session| {
        session.detail.outputs.iter().map(|output| {
            let detail = format!(
                "{} tokens, sent {} · {}",
                tokens(output.tokens),
                count(output.requests, "time"),
                project_name(&session.project)
            );
            (output.cost, Listed { what: output.call.clone(), detail, value: cost(&session.bill, output.cost) })
        })
    });
    dearest(rows.collect())
}

fn misses(sessions: &[&Analysis]) -> Vec<Listed> {
    let rows = sessions.iter().flat_map(|session| {
        session.detail.misses.iter().map(|(at, miss)| {
            let detail = format!(
                "{} tokens, {} · {}",
                tokens(miss.tokens as f64),
                local_time(*at),
                project_name(&session.project)
            );
            (miss.price, Listed { what: miss.cause.describe().into(), detail, value: dollars(miss.price) })
        })
    });
    dearest(rows.collect())
}
