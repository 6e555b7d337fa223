use super::{Outcome, emit_json, failure_if, sessions, show, warn};
use crate::events::{Event, Record};
use crate::host::paths::Paths;
use crate::log::{Log, LogError};
use anyhow::Context;
use serde_json::{Value, json};

/// Print everything that is stored, text included
#[derive(clap::Args)]
pub struct Arguments {
    /// A session's id, or the start of one [default: every session, consent and totals]
    session: Option<String>,
    /// One JSON object a line
    #[arg(long)]
    json: bool,
}

pub fn run(paths: &Paths, arguments: &Arguments) -> Outcome {
    let store = paths.store();
    let id = arguments.session.as_ref().map(|typed| {
        sessions::logged_id(&store, typed)?.with_context(|| format!("nothing is stored for session \"{typed}\""))
    });
    let id = id.transpose()?;
    let session_logs = id.as_ref().map_or_else(|| store.sessions(None), |id| sessions::logs_of(&store, id));
    let logs = id
        .is_none()
        .then(|| store.consent())
        .into_iter()
        .chain(session_logs.into_iter().rev().map(|log| store.session(log)))
        .chain([store.totals()]);
    let (mut failed, mut empty) = (false, true);
    for log in logs {
        let is_wanted = |record: &Record| !matches!(&record.event, Event::Summarised(summary) if id.as_ref().is_some_and(|id| summary.session.as_str() != id));
        match rows(&log, is_wanted) {
            Ok(rows) if rows.is_empty() => continue,
            Ok(rows) if arguments.json => rows.iter().try_for_each(|row| emit_json(row).map(drop))?,
            Ok(rows) => drop(show(
                &rows.iter().fold(format!("== {}", log.path().display()), |all, row| all + "\n" + &line(row)),
            )?),
            Err(error) => {
                warn(&error.to_string());
                failed = true;
            }
        }
        empty = false;
    }
    if empty && !arguments.json {
        show("Nothing is stored.")?;
    }
    Ok(failure_if(failed))
}

fn rows(log: &Log, is_wanted: impl Fn(&Record) -> bool) -> Result<Vec<Value>, LogError> {
    let records: Vec<Record> = log.read()?.into_iter().filter(is_wanted).collect();
    let hashes: Vec<_> = records.iter().flat_map(|record| record.event.texts()).map(|text| text.hash).collect();
    let mut texts = log.texts(&hashes)?.into_iter();
    let session = records
        .iter()
        .find_map(|record| if let Event::SessionStarted(session) = &record.event { Some(&session.id) } else { None });
    let row = |Record { at, event }: &Record| {
        let (kind, data) = match json!(event) {
            Value::Object(tagged) => {
                tagged.into_iter().next().map(|(kind, data)| (json!(kind), data)).unwrap_or_default()
            }
            kind => (kind, Value::Null),
        };
        let time = jiff::Timestamp::from_millisecond(*at as i64).unwrap_or_default().to_string();
        json!({ "time": time, "session": session, "type": kind, "data": data, "texts": texts.by_ref().take(event.texts().len()).collect::<Vec<_>>() })
    };
    Ok(records.iter().map(row).collect())
}

fn line(row: &Value) -> String {
    let texts = row["texts"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let quoted: String = texts.flat_map(str::lines).flat_map(|line| ["\n    | ", line]).collect();
    let data = if row["data"].is_null() { String::new() } else { format!(" {}", row["data"]) };
    format!("{} {}{data}{quoted}", row["time"].as_str().unwrap_or_default(), row["type"].as_str().unwrap_or_default())
}
