use super::{Outcome, sessions, show};
use crate::host::{self, history, paths::Paths};
use crate::projections::latest_summaries;
use crate::replay::Assumptions;
use crate::report::dashboard;
use anyhow::{anyhow, ensure};
use std::path::PathBuf;
use std::process::{Command, Stdio};

/// Write a static page about your spend and savings, and open it
#[derive(clap::Args)]
pub struct Arguments {
    /// Session files or folders [default: all of your sessions]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Where to write it [default: dashboard.html in the data folder]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Only print its path
    #[arg(long)]
    no_open: bool,
}

pub fn run(paths: &Paths, arguments: &Arguments) -> Outcome {
    let (store, config) = (paths.store(), sessions::config(paths));
    let out = std::path::absolute(arguments.out.clone().unwrap_or(store.root().join("dashboard.html")))?;
    ensure!(
        !out.is_symlink(),
        "{} is a symbolic link, which is never written through; name another file with --out",
        out.display()
    );
    let redactor =
        config.redactor.map_err(|problem| anyhow!("{problem}. The page quotes your sessions, so mend that first"))?;

    let files = sessions::files(paths, &arguments.paths)?;
    let assume = |_: &_| Assumptions { settings: config.settings.clone(), ..Assumptions::default() };
    let analyses = sessions::read(&files, |progress| history::analyses(&files, &assume, Some(&redactor), progress))?;
    let totals = sessions::totals(&store);
    let ids: std::collections::BTreeSet<&str> = analyses.iter().map(|session| &*session.id).collect();
    let summaries: Vec<_> = latest_summaries(&totals)
        .map(|(_, summary)| summary)
        .filter(|summary| ids.contains(summary.session.as_str()))
        .collect();
    let page = dashboard::render(&analyses, &summaries, host::now())?;
    if arguments.out.is_none() {
        store.create()?;
    }
    host::replace_file(&out, page.as_bytes())
        .map_err(|error| anyhow!("cannot write {}: {}", out.display(), error.kind()))?;

    if !arguments.no_open {
        let opener = if cfg!(target_os = "macos") {
            "open"
        } else if cfg!(windows) {
            "explorer"
        } else {
            "xdg-open"
        };
        // Without an opener, the path below is the answer.
        let _ = Command::new(opener).arg(&out).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    }
    show(&out.display().to_string())
}
