use super::{Outcome, failure_if, sessions, show};
use crate::host::purge::{self, Scope};
use crate::host::{now, paths::Paths};
use std::io::{self, IsTerminal};
use std::path::PathBuf;

/// Delete what is stored. Pi's own sessions are not touched
#[derive(clap::Args)]
pub struct Arguments {
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    /// Only this session
    #[arg(long, value_name = "ID", conflicts_with = "project")]
    session: Option<String>,
    /// Only this project
    #[arg(long, value_name = "FOLDER", num_args = 0..=1, default_missing_value = ".")]
    project: Option<PathBuf>,
}

pub fn run(paths: &Paths, arguments: &Arguments) -> Outcome {
    let store = paths.store();
    let scope = match (&arguments.session, &arguments.project) {
        (Some(typed), _) => Scope::Session(sessions::logged_id(&store, typed)?.unwrap_or(typed.clone())),
        (_, Some(folder)) => Scope::Project(sessions::project_name(folder)?),
        _ => Scope::Everything,
    };
    let Some(preview) = purge::preview(&store, &scope) else { return show("Nothing is stored there.") };
    show(&format!("This deletes {preview}."))?;
    if !arguments.yes {
        anyhow::ensure!(
            io::stdin().is_terminal(),
            "nothing was deleted: there is no terminal to ask on, so pass --yes"
        );
        super::emit(b"Go ahead? [y/N] ")?;
        let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
        if !matches!(&*answer.trim().to_lowercase(), "y" | "yes") {
            show("Nothing was deleted.")?;
            return Ok(failure_if(true));
        }
    }
    purge::purge(&store, &scope, now())?;
    show("Deleted.")
}
