//! The slash commands. The extension shows what they say and ask; the logic is here.

mod checkpoints;
mod permissions;
pub mod thresholds;

use super::config::Setting;
use super::live::Live;
use super::protocol::{Ask, Command, Form, Level, Notice, Outcome};
use super::purge::{self, Scope};
use super::{doctor, json_file};
use crate::engine::Observation;
use crate::events::{Millis, printable};
use crate::report;
use std::path::Path;

/// What may follow `/token-optimizer`, and what it does.
pub const COMPLETIONS: &[(&str, &str)] = &[
    ("status", "State, tokens, savings and quality"),
    ("why", "What fills the context, what was left out, and the next rewrite"),
    ("expand", "Show what an id stands for: expand <id> [offset]"),
    ("restore", "Put this branch's originals back"),
    ("resume", "Add a checkpoint from an earlier session of this project"),
    ("mode fold", "Trim, clear and fold (the default)"),
    ("mode clear", "Trim, and clear old results"),
    ("mode trim", "Only trim; never rewrite"),
    ("enable", "Switch optimising on"),
    ("disable", "Switch optimising off"),
    ("judge on", "Let the Jev judge see redacted excerpts"),
    ("judge off", "Stop using the judge"),
    ("consent show", "What is stored, and whether you agreed"),
    ("consent grant", "Agree"),
    ("consent reset", "Withdraw consent, in every window"),
    ("dashboard", "Write the dashboard and open it"),
    ("doctor", "Check the installation"),
    ("path", "How to reach the command line from a shell"),
    ("purge", "Delete all stored data"),
    ("purge --session", "Delete this session's data"),
    ("purge --project", "Delete this project's data"),
];

type Attempt = Result<Outcome, Box<dyn std::error::Error>>;

fn say(text: impl AsRef<str>) -> Outcome {
    Outcome { say: Some(Notice { level: Level::Info, text: printable(text.as_ref()) }), ..Outcome::default() }
}

fn fail(error: &dyn std::error::Error) -> Outcome {
    Outcome { say: Some(Notice { level: Level::Error, text: printable(&error.to_string()) }), ..Outcome::default() }
}

fn ask(line: &str, title: &str, form: Form) -> Outcome {
    Outcome { ask: Some(Ask { line: line.into(), title: printable(title), form }), ..Outcome::default() }
}

pub fn run(live: &mut Live, now: Millis, command: &Command) -> Outcome {
    dispatch(live, now, command).unwrap_or_else(|error| fail(&*error))
}

fn dispatch(live: &mut Live, now: Millis, command: &Command) -> Attempt {
    let words: Vec<&str> = command.line.split_whitespace().collect();
    let standing = live.consent.consent.standing();
    match words[..] {
        ["greet"] => permissions::greet(live, now, command),
        ["greet-judge"] => permissions::greet_judge(live, now, command),
        ["greet-checkpoint"] => Ok(checkpoints::announce(live, now)),
        ["compact-thresholds"] => Ok(thresholds::show(live, &command.moment)),
        ["compact-toggle", ref rest @ ..] => thresholds::toggle(live, command, rest),
        ["jev-status"] => Ok(say(permissions::judge_status(live, command))),
        ["token-optimizer", ref rest @ ..] => match *rest {
            [] | ["status"] => Ok(say(report::session::status(standing, live.engine.situation(now)))),
            ["why"] => Ok(say(report::session::why(standing, live.engine.situation(now)))),
            ["restore"] if !live.active() => Ok(say("The optimizer is off, so the originals are being sent already.")),
            ["restore"] => {
                live.observe(now, Observation::Restoring(true));
                Ok(say(
                    "This branch's originals are back. They stay until the window fills, or until /token-optimizer enable.",
                ))
            }
            ["resume"] => checkpoints::resume(live, now, command),
            ["mode"] => Ok(say(format!("The mode is {}.", live.engine.settings.mode.name()))),
            ["mode", mode] => set_mode(live, mode),
            ["enable"] => permissions::enable(live, now, command),
            ["disable"] => permissions::disable(live, now),
            ["judge"] => Ok(say(permissions::judge_status(live, command))),
            ["judge", switch @ ("on" | "off")] => permissions::judge(live, now, command, switch == "on"),
            ["consent"] | ["consent", "show"] => Ok(permissions::show(live)),
            ["consent", "grant"] => permissions::grant(live, now, command),
            ["consent", "reset"] => permissions::reset(live, now),
            ["dashboard"] => Ok(dashboard(live, command)),
            ["doctor"] => {
                let pi = doctor::Pi {
                    version: &command.pi_version,
                    judge: command.judge.as_deref(),
                    sources: &command.sources,
                };
                Ok(say(doctor::describe(&doctor::examine(&live.paths, live.project(), Some(pi)))))
            }
            ["path"] => Ok(say(command_line()?)),
            ["purge"] => forget(live, now, command, &Scope::Everything),
            ["purge", "--session"] => forget(live, now, command, &Scope::Session(live.open.session.clone())),
            ["purge", "--project"] => forget(live, now, command, &Scope::Project(live.open.project.clone())),
            _ => Err(usage().into()),
        },
        _ => Err("This command takes no arguments.".into()),
    }
}

fn usage() -> String {
    COMPLETIONS.iter().fold("Usage: /token-optimizer <command>".into(), |usage, (words, about)| {
        format!("{usage}\n  {words:17}{about}")
    })
}

fn command_line() -> Result<String, Box<dyn std::error::Error>> {
    let folder = std::env::current_exe()?.with_file_name("").components().as_path().display().to_string();
    let shell = if cfg!(windows) {
        format!(
            "  $env:Path += ';{}'\n  token-optimizer completions powershell | Out-String | Invoke-Expression",
            folder.replace('\'', "''")
        )
    } else {
        format!(
            "  export PATH=\"$PATH\":{}\n  eval \"$(token-optimizer completions bash)\"  # or zsh, or fish",
            shlex::try_quote(&folder)?
        )
    };
    Ok(format!("In Pi, run it as !token-optimizer. For your shell, add this to its start-up file:\n{shell}"))
}

fn set_mode(live: &mut Live, mode: &str) -> Attempt {
    let value = Setting::named("mode")?.parse(mode)?;
    let path = live.paths.settings();
    let mut file = json_file::read(&path)?;
    file.insert("mode".into(), value.clone());
    live.store.create()?;
    json_file::write(&path, &file)?;
    live.reload_config();
    Ok(say(match live.config.sources.get("mode").filter(|(current, _)| *current != value) {
        Some((current, source)) => format!("Your mode is now {mode}, but here {source} sets it to {current}."),
        None => format!("The mode is now {mode}. What has been sent stays as it is."),
    }))
}

fn dashboard(live: &Live, command: &Command) -> Outcome {
    live.finish();
    // `--session-dir` can put this session outside the usual folder.
    let own = live.open.file.iter().filter_map(|file| Path::new(file).parent().map(Path::to_path_buf));
    let folders =
        own.chain([live.paths.sessions()]).filter(|folder| folder.exists()).map(|folder| folder.display().to_string());
    let options = ["dashboard"].into_iter().chain((!command.interactive).then_some("--no-open")).chain(["--"]);
    Outcome {
        run: Some(options.map(String::from).chain(folders).collect()),
        ..say("Reading your sessions for the dashboard…")
    }
}

fn forget(live: &mut Live, now: Millis, command: &Command, scope: &Scope) -> Attempt {
    if !command.interactive {
        return Err(
            "Purging needs a confirmation, which this mode cannot ask for. Run: token-optimizer purge --yes".into()
        );
    }
    live.finish();
    let Some(preview) = purge::preview(&live.store, scope) else { return Ok(say("Nothing is stored.")) };
    match command.answer.as_deref() {
        None => Ok(ask(
            &command.line,
            "Delete Token Optimizer's data?",
            Form::Confirm(printable(&format!("{preview}.\nPi's sessions are not touched."))),
        )),
        Some("yes") => {
            purge::purge(&live.paths.store(), scope, now)?;
            live.refresh(now)?;
            let next = if live.active() {
                "Nothing more of it is stored in this window."
            } else {
                "The optimizer is off until /token-optimizer enable."
            };
            Ok(say(format!("Deleted {preview}. {next}")))
        }
        Some(_) => Ok(say("Nothing was deleted.")),
    }
}
