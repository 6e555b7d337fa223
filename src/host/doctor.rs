//! Checks the installation. Each problem comes with its remedy.

use super::config::Config;
use super::paths::Paths;
use super::threshold_files::ThresholdFiles;
use super::{VERSION, consent, json_file};
use crate::events::count;
use crate::log::{FORMAT, Fault, Store};
use crate::projections::Standing;
use std::path::Path;

pub const OLDEST_PI: &str = "1.9.1";
/// The newest logs are read whole; `token-optimizer compact` reads them all.
const CHECKED_LOGS: usize = 20;
/// Extensions that also change the context or compact it.
const RIVALS: &[&str] = &[
    "pi-jev-compaction",
    "pi-nimble-compact",
    "better-auto-compact",
    "pi-condense",
    "context-prune",
    "pi-dcp",
    "dynamic-context-pruning",
    "pi-rtk",
    "pi-vcc",
    "observational-memory",
];

/// What only a running Pi can tell.
pub struct Pi<'a> {
    pub version: &'a str,
    pub judge: Option<&'a str>,
    pub sources: &'a [String],
}

pub struct Finding {
    pub subject: &'static str,
    pub fact: String,
    pub remedy: Option<String>,
}

fn fine(subject: &'static str, fact: impl Into<String>) -> Finding {
    Finding { subject, fact: fact.into(), remedy: None }
}

fn problem(subject: &'static str, fact: impl Into<String>, remedy: impl Into<String>) -> Finding {
    Finding { remedy: Some(remedy.into()), ..fine(subject, fact) }
}

pub fn examine(paths: &Paths, project: Option<&Path>, pi: Option<Pi>) -> Vec<Finding> {
    let (store, config) = (paths.store(), Config::load(paths, project));
    let binary = std::env::current_exe().unwrap_or_default();
    let mut findings = vec![fine("binary", format!("{}, version {VERSION}, log format {FORMAT}", binary.display()))];
    findings.push(fine(
        "Pi",
        pi.as_ref().map_or(format!("{OLDEST_PI} or newer is needed"), |pi| {
            format!("{} ({OLDEST_PI} or newer is needed)", pi.version)
        }),
    ));

    let consent = consent::read(&store);
    findings.push(match &consent {
        Err(error) => problem("consent", error.to_string(), "mend that, then run: token-optimizer consent grant"),
        Ok(consent) if consent.standing() == Standing::Unasked => problem(
            "consent",
            consent::describe(consent),
            "/token-optimizer enable in Pi, or: token-optimizer consent grant",
        ),
        Ok(consent) => fine("consent", consent::describe(consent)),
    });

    findings.extend(
        config
            .sources
            .iter()
            .map(|(name, (value, source))| fine("setting", format!("{name} = {value}, from {source}"))),
    );
    findings.push(fine(
        "settings",
        format!(
            "{} at the default; yours go in {}",
            if config.sources.is_empty() { "all" } else { "the others are" },
            paths.settings().display()
        ),
    ));
    let thresholds = ThresholdFiles::load(paths, project, "").problems();
    findings.extend(
        config.problems.iter().chain(&thresholds).map(|fact| problem("settings", fact, "correct or remove it")),
    );
    findings.push(match (&config.redactor, paths.patterns().0) {
        (Err(cause), _) => problem("patterns", cause, "correct or remove the file; until then no text is stored"),
        (Ok(_), path) if path.exists() => {
            fine("patterns", format!("the built-in ones, and those in {}", path.display()))
        }
        (Ok(_), _) => fine("patterns", "the built-in ones"),
    });
    findings.extend(storage(&store));

    let rivals = rivals(paths, project, pi.as_ref().map_or(&[], |pi| pi.sources));
    findings.push(match &rivals[..] {
        [] => fine("rivals", "no other context extension is known to be installed"),
        names => problem(
            "rivals",
            format!("{} also changes the context, which breaks the prompt cache", names.join(", ")),
            "remove it with: pi remove <source>",
        ),
    });
    findings.push(match (consent.is_ok_and(|consent| consent.judge == Some(true)), pi.map(|pi| pi.judge)) {
        (false, _) => fine("judge", "off; nothing is sent to it"),
        (true, Some(None)) => problem(
            "judge",
            "allowed, but Pi has no credentials for it",
            "set TYPESAFE_API_KEY, or /token-optimizer judge off",
        ),
        (true, name) => fine("judge", name.flatten().map_or("allowed".into(), |name| format!("on ({name})"))),
    });
    findings
}

fn storage(store: &Store) -> Vec<Finding> {
    let root = store.root().display();
    let logs = store.sessions(None);
    let checked = logs.iter().take(CHECKED_LOGS).map(|id| store.session(*id)).chain([store.totals()]);
    let mut findings: Vec<Finding> = checked
        .filter_map(|log| log.read().err())
        .filter(|error| !matches!(error.fault, Fault::Damaged(_)))
        .map(|error| match error.fault {
            Fault::Newer => problem("logs", error.to_string(), "update this package"),
            Fault::Locked => problem("logs", error.to_string(), "close the Pi window or command that is stuck"),
            _ => problem("logs", error.to_string(), "make it an ordinary file or folder that you can read and write"),
        })
        .collect();

    let entries = walkdir::WalkDir::new(store.root()).into_iter().flatten();
    let (mut bytes, mut exposed) = (0, 0);
    for (entry, file) in entries.filter_map(|entry| entry.path().symlink_metadata().ok().map(|file| (entry, file))) {
        bytes += if file.is_file() { file.len() } else { 0 };
        // The user's own JSON files hold no session data.
        exposed += usize::from(is_exposed(&file) && entry.path().extension().is_none_or(|end| end != "json"));
        if entry.path().extension().is_some_and(|end| end == "damaged") {
            findings.push(problem(
                "logs",
                format!("{} was damaged and is set aside", entry.path().display()),
                "delete it, or let it expire; Pi's session is whole",
            ));
        }
    }
    let intact = if findings.is_empty() && !logs.is_empty() {
        format!("; the newest {} intact", logs.len().min(CHECKED_LOGS))
    } else {
        String::new()
    };
    findings.insert(
        0,
        fine("logs", format!("{}, {:.1} MB in {root}{intact}", count(logs.len(), "session"), bytes as f64 / 1e6)),
    );
    let writable = !store.root().exists()
        || tempfile::tempfile_in(store.root())
            .and_then(|mut file| std::io::Write::write_all(&mut file, &[0; 4096]))
            .is_ok();
    findings.push(match (writable, exposed) {
        (false, _) => problem(
            "permissions",
            format!("nothing can be written in {root}"),
            "free some disk space, or make the folder writable",
        ),
        (_, 0) => fine("permissions", "only you can read the data"),
        _ => problem(
            "permissions",
            format!("others can read {}", count(exposed, "item")),
            format!("chmod -R go-rwx {}", shlex::try_quote(&root.to_string()).unwrap_or_default()),
        ),
    });
    findings
}

fn is_exposed(_file: &std::fs::Metadata) -> bool {
    #[cfg(unix)]
    return !_file.is_symlink() && std::os::unix::fs::MetadataExt::mode(_file) & 0o077 != 0;
    #[cfg(not(unix))]
    false
}

fn rivals(paths: &Paths, project: Option<&Path>, loaded: &[String]) -> Vec<&'static str> {
    let mut installed = loaded.join("\n");
    for folder in project.map(|project| project.join(".pi")).into_iter().chain([paths.agent.clone()]) {
        let settings = json_file::read(&folder.join("settings.json")).unwrap_or_default();
        installed.extend(
            ["packages", "extensions"].iter().filter_map(|field| settings.get(*field)).map(ToString::to_string),
        );
        let files = std::fs::read_dir(folder.join("extensions")).into_iter().flatten().flatten();
        installed.extend(files.map(|file| file.file_name().to_string_lossy().into_owned() + "\n"));
    }
    RIVALS.iter().copied().filter(|rival| installed.contains(rival)).collect()
}

pub fn describe(findings: &[Finding]) -> String {
    let line = |Finding { subject, fact, remedy }: &Finding| match remedy {
        Some(remedy) => format!("PROBLEM {subject:12}{fact}\n{:20}Remedy: {remedy}", ""),
        None => format!("ok      {subject:12}{fact}"),
    };
    findings.iter().map(line).collect::<Vec<_>>().join("\n")
}
