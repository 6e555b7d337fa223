//! What was spent, grouped. Usage comes from Pi's session files; savings and quality come from the log's trends.

use super::{percent, table, zoned};
use crate::events::{DAY, Millis, Summary, Usage, dollars, signed, tokens};
use crate::pi::Charges;
use crate::projections::BYTES_PER_TOKEN;
use jiff::{ToSpan, civil::Date};
use serde::Serialize;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Grouping {
    Day,
    Week,
    Project,
    Model,
    Session,
    Tool,
}

#[derive(Clone, Copy, Debug)]
pub struct Query {
    pub by: Grouping,
    /// Local dates, both included.
    pub since: Option<Date>,
    pub until: Option<Date>,
}

#[derive(Clone, Debug, Default)]
struct Sums {
    requests: f64,
    unpriced: f64,
    /// Input, output, cache read and cache write. A request that calls several tools is shared among them.
    tokens: [f64; 4],
    cost: f64,
    tool_calls: u64,
    tool_failures: u64,
    tool_bytes: usize,
    saved: Option<f64>,
    saved_tokens: Option<i64>,
    scores: Vec<u8>,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    pub key: String,
    pub requests: u64,
    pub unpriced_requests: u64,
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub cache_hit_rate: f64,
    /// Absent where no request had a price.
    pub cost: Option<f64>,
    pub tool_calls: u64,
    pub tool_failures: u64,
    pub tool_output_tokens: u64,
    /// These three are absent where the product did not run.
    pub quality: Option<u8>,
    pub saved: Option<f64>,
    pub saved_tokens: Option<i64>,
}

#[derive(Debug, Serialize)]
pub struct Spend {
    pub rows: Vec<Row>,
    pub total: Row,
}

const NO_TOOL: &str = "(no tool)";

impl Sums {
    fn bill(&mut self, usage: &Usage, cost: f64, requests: f64, share: f64) {
        let counts = [usage.input, usage.output, usage.cache_read, usage.cache_write];
        self.tokens.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count as f64 * share);
        self.cost += cost * share;
        // An aborted answer without usage was not billed at all.
        let requests = if counts == [0; 4] && cost == 0.0 { 0.0 } else { requests * share };
        self.requests += requests;
        self.unpriced += if cost == 0.0 { requests } else { 0.0 };
    }

    fn row(&self, key: String) -> Row {
        let [input, output, cache_read, cache_write] = self.tokens.map(|count| count.round() as u64);
        Row {
            key,
            requests: self.requests.round() as u64,
            unpriced_requests: self.unpriced.round() as u64,
            input,
            output,
            cache_read,
            cache_write,
            cache_hit_rate: cache_read as f64 / (input + cache_read + cache_write).max(1) as f64,
            cost: (self.cost != 0.0 || self.unpriced == 0.0).then_some((self.cost * 1e8).round() / 1e8),
            tool_calls: self.tool_calls,
            tool_failures: self.tool_failures,
            tool_output_tokens: (self.tool_bytes as f64 / BYTES_PER_TOKEN) as u64,
            quality: self
                .scores
                .iter()
                .map(|&score| usize::from(score))
                .sum::<usize>()
                .checked_div(self.scores.len())
                .map(|mean| mean as u8),
            saved: self.saved,
            saved_tokens: self.saved_tokens,
        }
    }
}

struct Grouper {
    query: Query,
    groups: BTreeMap<String, Sums>,
    total: Sums,
    /// The last quarter of an hour that was looked up, with its day or week if the query takes it.
    period: (Millis, Option<String>),
}

/// Where an amount belongs.
struct Place<'a> {
    at: Millis,
    project: &'a str,
    session: &'a str,
    model: &'a str,
    tool: &'a str,
}

impl Grouper {
    fn add(&mut self, place: Place, change: impl Fn(&mut Sums)) {
        let Query { by, since, until } = self.query;
        if self.period.0 != place.at / (DAY / 96) {
            let date = zoned(place.at).date();
            let monday = date.saturating_sub(i64::from(date.weekday().to_monday_zero_offset()).days());
            let wanted = since.is_none_or(|since| date >= since) && until.is_none_or(|until| date <= until);
            self.period =
                (place.at / (DAY / 96), wanted.then(|| if by == Grouping::Week { monday } else { date }.to_string()));
        }
        let Some(period) = &self.period.1 else { return };
        let key = match by {
            Grouping::Day | Grouping::Week => period,
            Grouping::Project => place.project,
            Grouping::Model => place.model,
            Grouping::Session => place.session,
            Grouping::Tool => place.tool,
        };
        match self.groups.get_mut(key) {
            Some(sums) => change(sums),
            None => change(self.groups.entry(key.into()).or_default()),
        }
        change(&mut self.total);
    }
}

/// With `whole_history`, sessions that are known only from the log count too: their files are gone.
pub fn compute(sessions: &[Charges], summaries: &[&Summary], whole_history: bool, query: Query) -> Spend {
    let mut grouper = Grouper { query, groups: BTreeMap::new(), total: Sums::default(), period: (Millis::MAX, None) };
    for Charges { header, names, billed, tools, .. } in sessions {
        let place = |at, model: usize, tool| Place {
            at,
            project: &header.cwd,
            session: &header.id,
            model: &names[model],
            tool,
        };
        for billed in billed {
            let calls = if query.by == Grouping::Tool { &billed.calls[..] } else { &[] };
            for tool in calls.iter().map(|&tool| &*names[tool]).chain(calls.is_empty().then_some(NO_TOOL)) {
                grouper.add(place(billed.at, billed.model, tool), |sums| {
                    sums.bill(&billed.usage, billed.cost, 1.0, 1.0 / calls.len().max(1) as f64)
                });
            }
        }
        for used in tools {
            grouper.add(place(used.at, used.model, &names[used.tool]), |sums| {
                sums.tool_calls += 1;
                sums.tool_failures += u64::from(used.failed);
                sums.tool_bytes += used.bytes;
            });
        }
    }
    let on_disk: BTreeSet<&str> = sessions.iter().map(|session| &*session.header.id).collect();
    for summary in summaries {
        let (project, session) = (summary.project.as_str(), summary.session.as_str());
        let has_file = on_disk.contains(session);
        for day in summary.days.iter().filter(|_| has_file || whole_history) {
            grouper.add(Place { at: day.at, project, session, model: &day.model, tool: NO_TOOL }, |sums| {
                day.saved.inspect(|saved| *sums.saved.get_or_insert(0.0) += saved);
                *sums.saved_tokens.get_or_insert(0) += day.saved_tokens;
                sums.scores.extend(summary.quality);
                if !has_file {
                    sums.bill(&day.usage, day.cost, day.requests.into(), 1.0);
                }
            });
        }
    }
    let mut rows: Vec<Row> = grouper
        .groups
        .into_iter()
        .map(|(key, sums)| sums.row(key))
        .filter(|row| row.requests + row.tool_calls > 0 || row.saved_tokens.is_some())
        .collect();
    if !matches!(query.by, Grouping::Day | Grouping::Week) {
        rows.sort_by(|a, b| b.cost.unwrap_or(0.0).total_cmp(&a.cost.unwrap_or(0.0)));
    }
    Spend { rows, total: grouper.total.row("Total".into()) }
}

impl Spend {
    pub fn text(&self, by: Grouping) -> String {
        let cells = |row: &Row| {
            let saved = row.saved.map(dollars).or(row.saved_tokens.map(|saved| tokens(saved as f64) + " tokens"));
            let counts = [row.input, row.output, row.cache_read, row.cache_write].map(|count| tokens(count as f64));
            let mut cells = [vec![row.key.clone(), row.requests.to_string()], counts.into()].concat();
            cells.extend([
                percent(row.cache_hit_rate),
                row.tool_calls.to_string(),
                tokens(row.tool_output_tokens as f64),
                row.cost.map_or("unknown".into(), dollars),
            ]);
            cells.extend(
                [row.quality.map(|score| score.to_string()), saved.map(signed)].map(|cell| cell.unwrap_or("-".into())),
            );
            cells
        };
        let group = if by == Grouping::Week { "Week of".into() } else { format!("{by:?}") };
        let header = [
            &group,
            "Requests",
            "Input",
            "Output",
            "Cache read",
            "Written",
            "Hit rate",
            "Calls",
            "Results",
            "Cost",
            "Quality",
            "Saved",
        ];
        let mut text = table(&header, 1, self.rows.iter().chain([&self.total]).map(cells));
        if self.total.unpriced_requests > 0 {
            text +=
                &format!("\n\n{} of the requests had no price, and are not in the cost.", self.total.unpriced_requests);
        }
        text
    }

    pub fn csv(&self) -> Result<Vec<u8>, csv::Error> {
        let fields = |row: &Row| serde_json::json!(row).as_object().cloned().unwrap_or_default();
        let cell = |value: &Value| match value {
            // A spreadsheet would run such a cell as a formula.
            Value::String(text) if text.trim_start().starts_with(['=', '+', '-', '@']) => {
                format!("'{}", crate::events::printable(text))
            }
            Value::String(text) => crate::events::printable(text),
            Value::Null => String::new(),
            number => number.to_string(),
        };
        let mut writer = csv::Writer::from_writer(vec![]);
        writer.write_record(fields(&self.total).keys())?;
        self.rows.iter().try_for_each(|row| writer.write_record(fields(row).values().map(cell)))?;
        writer.into_inner().map_err(|error| error.into_error().into())
    }
}
