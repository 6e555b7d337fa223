use super::{Outcome, emit, emit_json, sessions, show};
use crate::host::{history, paths::Paths};
use crate::projections::latest_summaries;
use crate::report::spend::{self, Grouping, Query};
use jiff::civil::Date;
use std::path::PathBuf;

/// Show tokens, cost, cache hits, tool use, quality and savings
#[derive(clap::Args)]
pub struct Arguments {
    /// Session files or folders [default: all of your sessions]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// What a row stands for. A request's cost is shared among the tools that it calls
    #[arg(long, default_value = "day")]
    by: Grouping,
    /// The first day, as YYYY-MM-DD in local time
    #[arg(long, value_name = "DATE", value_parser = date)]
    since: Option<Date>,
    /// The last day
    #[arg(long, value_name = "DATE", value_parser = date)]
    until: Option<Date>,
    /// Print JSON
    #[arg(long, conflicts_with = "csv")]
    json: bool,
    /// Print CSV
    #[arg(long)]
    csv: bool,
}

fn date(typed: &str) -> Result<Date, &'static str> {
    typed.parse().map_err(|_| "it must be a real date, written as YYYY-MM-DD")
}

pub fn run(paths: &Paths, arguments: &Arguments) -> Outcome {
    let &Arguments { by, since, until, .. } = arguments;
    anyhow::ensure!(since.zip(until).is_none_or(|(since, until)| since <= until), "--since is after --until");
    let files = sessions::files(paths, &arguments.paths)?;
    let charges = sessions::read(&files, |progress| history::charges(&files, progress))?;
    let totals = sessions::totals(&paths.store());
    let summaries: Vec<_> = latest_summaries(&totals).map(|(_, summary)| summary).collect();
    let spend = spend::compute(&charges, &summaries, arguments.paths.is_empty(), Query { by, since, until });
    match arguments {
        Arguments { json: true, .. } => emit_json(&spend),
        Arguments { csv: true, .. } => emit(&spend.csv()?),
        _ if charges.is_empty() && spend.rows.is_empty() => show(&sessions::none_found(paths, &arguments.paths)),
        _ => show(&spend.text(by)),
    }
}
