//! Spend and savings, by day and model.

use crate::events::{DAY, Event, Millis, Model, Record, Summary, Trend, dollars, signed, tokens};

/// The newest summary of each session log in the shared totals, with the time of its last request.
pub fn latest_summaries(records: &[Record]) -> impl Iterator<Item = (Millis, &Summary)> {
    let mut latest = std::collections::BTreeMap::new();
    for Record { at, event } in records {
        if let Event::Summarised(summary) = event {
            let known = latest.entry((summary.since, summary.log)).or_insert((*at, &**summary));
            *known = if *at >= known.0 { (*at, summary) } else { *known };
        }
    }
    latest.into_values()
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trends {
    /// The time of the log's first event.
    pub since: Option<Millis>,
    pub days: Vec<Trend>,
    /// In the same units as `Response::cost`.
    pub cost: f64,
    pub plain_cost: f64,
}

impl Trends {
    pub fn apply(&mut self, Record { at, event }: &Record, model: &Model) {
        self.since.get_or_insert(*at);
        match event {
            Event::RewritePriced(_) => self.day(*at, model).rewrites += 1,
            Event::Responded(response) => {
                self.cost += response.cost;
                self.plain_cost += response.plain_cost;
                let day = self.day(*at, model);
                day.requests += 1;
                day.usage += response.usage;
                day.saved_tokens += response.plain_tokens as i64 - response.usage.prompt() as i64;
                if response.priced {
                    day.cost += response.cost;
                    *day.saved.get_or_insert(0.0) += response.plain_cost - response.cost;
                }
            }
            _ => {}
        }
    }

    fn day(&mut self, at: Millis, model: &Model) -> &mut Trend {
        let known = self.days.iter().rposition(|day| day.at / DAY == at / DAY && day.model == model.name);
        let index = known.unwrap_or_else(|| {
            self.days.push(Trend { at, model: model.name.clone(), ..Trend::default() });
            self.days.len() - 1
        });
        &mut self.days[index]
    }

    pub fn requests(&self) -> u32 {
        self.days.iter().map(|day| day.requests).sum()
    }

    pub fn rewrites(&self) -> u32 {
        self.days.iter().map(|day| day.rewrites).sum()
    }

    /// The signed saving: in dollars, or in tokens where no model had a price.
    pub fn saved(&self) -> String {
        match self.days.iter().filter_map(|day| day.saved).reduce(|sum, saved| sum + saved) {
            Some(saved) => signed(dollars(saved)),
            None => signed(tokens(self.days.iter().map(|day| day.saved_tokens as f64).sum::<f64>() + 0.0)) + " tokens",
        }
    }
}
