use super::{Outcome, failure_if, sessions, show, warn};
use crate::events::count;
use crate::host::{now, paths::Paths, sweep::sweep};

pub fn run(paths: &Paths) -> Outcome {
    let swept = sweep(&paths.store(), &sessions::config(paths).settings, now());
    swept.failures.iter().for_each(|failure| warn(&failure.to_string()));
    let (logs, dropped) = (count(swept.logs, "session log"), count(swept.records_dropped, "event"));
    show(&format!("Read {logs}: dropped {dropped}, and reduced {} to totals.", count(swept.logs_removed, "log")))?;
    Ok(failure_if(!swept.failures.is_empty()))
}
