use super::{Outcome, sessions, show, warn};
use crate::events::ConsentChange;
use crate::host::{consent, now, paths::Paths};
use crate::log::Fault;
use crate::projections::NOTICE_VERSION;

/// Show, grant or withdraw consent to storing data and shortening requests
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(default_value = "show")]
    action: Action,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Action {
    Show,
    Grant,
    Reset,
}

pub fn run(paths: &Paths, arguments: &Arguments) -> Outcome {
    let store = paths.store();
    match consent::read(&store) {
        Err(error) if matches!(error.fault, Fault::Damaged(_)) => warn(&error.to_string()),
        other => drop(other?),
    }
    match arguments.action {
        Action::Grant => consent::record(&store, now(), ConsentChange::Granted { notice: NOTICE_VERSION })?,
        Action::Reset if store.consent().path().exists() => consent::record(&store, now(), ConsentChange::Reset)?,
        Action::Show | Action::Reset => {}
    }
    show(&format!(
        "{}\n\n{}",
        consent::notice(&store, &sessions::config(paths).settings),
        consent::describe(&consent::read(&store)?)
    ))
}
