use super::{Outcome, emit, emit_json, failure_if, sessions, show, warn};
use crate::engine;
use crate::events::{MINUTE, Prices, Record, Settings};
use crate::host::config::{Setting, overlay};
use crate::host::{self, history, paths::Paths};
use crate::pi::{Session, decode};
use crate::replay::{self, Analysis, Assumptions, Bill, Case};
use crate::report::{timeline, what_if};
use anyhow::{Context, Result, anyhow, bail};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

/// Estimate what the optimizer would have saved on recorded sessions, and explain each decision
#[derive(clap::Args)]
pub struct Arguments {
    /// Session files, folders or session ids [default: all of your sessions].
    /// The id of a logged session is also decided again, and exits with 1 if the outcome differs
    #[arg(value_name = "PATH|SESSION-ID")]
    targets: Vec<PathBuf>,
    /// Short for --set mode=MODE
    #[arg(long, value_parser = ["trim", "clear", "fold"])]
    mode: Option<String>,
    /// Change a setting for this replay
    #[arg(long, value_name = "KEY=VALUE", value_parser = setting)]
    set: Vec<(&'static str, Value)>,
    /// Other prices, in dollars a million tokens
    #[arg(long, value_name = "INPUT,OUTPUT,READ,WRITE", value_parser = prices)]
    prices: Option<Prices>,
    /// A context window to assume
    #[arg(long, value_name = "TOKENS", value_parser = clap::value_parser!(u64).range(8000..))]
    window: Option<u64>,
    /// A kind of prompt cache to assume: kept at marks (Anthropic), or for any prefix
    #[arg(long, value_parser = ["marked", "prefix"])]
    cache: Option<String>,
    /// A cache lifetime to assume [default: what the recording shows]
    #[arg(long, value_name = "MINUTES")]
    cache_lifetime: Option<u32>,
    /// Print JSON
    #[arg(long, group = "output")]
    json: bool,
    /// For one session: list every request, not only those with a decision or a cache miss
    #[arg(long, group = "output")]
    timeline: bool,
    /// For one session: print the exact view of request N
    #[arg(long, value_name = "N", group = "output")]
    view: Option<usize>,
    /// For one session: print how request B differs from request A
    #[arg(long, value_names = ["A", "B"], num_args = 2, group = "output")]
    diff: Vec<usize>,
    /// For one session: write a redacted, self-contained case; `-` is standard output
    #[arg(long, value_name = "FILE", group = "output")]
    export: Option<PathBuf>,
}

fn setting(typed: &str) -> Result<(&'static str, Value), String> {
    let (name, value) = typed.split_once('=').ok_or("it must be KEY=VALUE")?;
    let setting = Setting::named(name.trim())?;
    Ok((setting.name, setting.parse(value)?))
}

fn prices(typed: &str) -> Result<Prices, &'static str> {
    let price =
        |part: &str| part.trim().trim_start_matches('$').parse().ok().filter(|price| (0.0..1e6).contains(price));
    match typed.split(',').map(price).collect::<Option<Vec<f64>>>().as_deref() {
        Some(&[input, output, cache_read, cache_write]) if input > 0.0 => {
            Ok(Prices { input, output, cache_read, cache_write })
        }
        _ => Err("it must be four prices, the first above 0, such as 4,20,0.2,5"),
    }
}

/// A session as it was named: its file if there is one, and its log if it was named by the id of a logged session.
struct Target {
    file: Option<PathBuf>,
    log: Vec<Record>,
}

impl Target {
    fn find(paths: &Paths, typed: &Path) -> Result<Self> {
        if typed.exists() {
            return Ok(Self { file: Some(typed.into()), log: vec![] });
        }
        let (typed, store) = (typed.to_string_lossy(), paths.store());
        let id = sessions::logged_id(&store, &typed)?;
        let logs = id.iter().flat_map(|id| sessions::logs_of(&store, id));
        let log = logs.take(1).next().map(|log| store.session(log).read()).transpose()?.unwrap_or_default();
        let logged_file =
            engine::fold(&log).session.file.map(|file| PathBuf::from(file.as_str())).filter(|file| file.is_file());
        let file = logged_file
            .map_or_else(|| sessions::file_of(paths, id.as_deref().unwrap_or(&typed)), |file| Ok(Some(file)))?;
        if file.is_none() && log.is_empty() {
            bail!("\"{typed}\" is no file or folder, and no session has that id");
        }
        Ok(Self { file, log })
    }
}

impl Arguments {
    fn adjusted(&self, settings: &Settings) -> Settings {
        let mode = self.mode.as_ref().map(|mode| json!(mode));
        overlay(
            settings,
            self.set.iter().map(|(name, value)| (*name, value)).chain(mode.iter().map(|mode| ("mode", mode))),
        )
    }

    fn assumptions(&self, case: Option<Case>, settings: &Settings) -> Assumptions {
        Assumptions {
            settings: self.adjusted(case.as_ref().map_or(settings, |case| &case.settings)),
            prices: self.prices,
            window: self.window,
            marked_cache: self.cache.as_ref().map(|cache| cache == "marked"),
            cache_lifetime: self.cache_lifetime.map(|minutes| u64::from(minutes) * MINUTE),
            case,
        }
    }
}

pub fn run(paths: &Paths, arguments: &Arguments) -> Outcome {
    let targets: Vec<Target> =
        arguments.targets.iter().map(|typed| Target::find(paths, typed)).collect::<Result<_>>()?;
    match &targets[..] {
        [Target { file: None, log }] => only_logged(arguments, log),
        [Target { file: Some(file), log }] if !file.is_dir() => one(paths, arguments, file, log),
        _ if arguments.timeline
            || arguments.view.is_some()
            || !arguments.diff.is_empty()
            || arguments.export.is_some() =>
        {
            bail!("--timeline, --view, --diff and --export need one session file or id")
        }
        _ => many(paths, arguments, &targets),
    }
}

fn many(paths: &Paths, arguments: &Arguments, targets: &[Target]) -> Outcome {
    let named = targets.iter().zip(&arguments.targets).map(|(target, typed)| {
        target.file.clone().with_context(|| {
            format!("Pi's file of session {} is gone; replay it alone for its recorded timeline", typed.display())
        })
    });
    let files = sessions::files(paths, &named.collect::<Result<Vec<_>>>()?)?;
    let settings = sessions::config(paths).settings;
    let assume = |session: &Session| arguments.assumptions(Case::of_session(session), &settings);
    let analyses = sessions::read(&files, |progress| history::analyses(&files, &assume, None, progress))?;
    let mut differs = false;
    for (file, log) in targets
        .iter()
        .filter(|target| !target.log.is_empty())
        .filter_map(|target| Some((target.file.as_ref()?, &target.log)))
    {
        let verification = replay::verify(log, &Session::read(file)?, |settings| arguments.adjusted(settings));
        if !verification.differences.is_empty() {
            warn(&format!("{}:\n{}", file.display(), timeline::verification(&verification)));
            differs = true;
        }
    }
    match arguments.json {
        true => emit_json(&what_if::json(&analyses))?,
        false if analyses.is_empty() => show(&sessions::none_found(paths, &arguments.targets))?,
        false => show(&what_if::text(&analyses))?,
    };
    Ok(failure_if(differs))
}

fn one(paths: &Paths, arguments: &Arguments, file: &Path, log: &[Record]) -> Outcome {
    let bytes = std::fs::read(file).map_err(|error| anyhow!("{}: {error}", file.display()))?;
    let text = decode(&bytes);
    let session = Session::parse(&text).map_err(|error| anyhow!("{}: {error}", file.display()))?;
    history::warnings(file, &session.damaged).iter().for_each(|warning| warn(warning));
    let config = sessions::config(paths);
    let case =
        if log.is_empty() { Case::of_session(&session) } else { Some(Case::of_log(log, config.settings.clone())) };
    let assumptions = arguments.assumptions(case, &config.settings);

    if let Some(out) = &arguments.export {
        let case = Case { settings: assumptions.settings.clone(), ..assumptions.case.clone().unwrap_or_default() };
        let exported = case.export(&text, &session, &config.redactor.map_err(|problem| anyhow!(problem))?);
        if out == Path::new("-") {
            return emit(exported.as_bytes());
        }
        anyhow::ensure!(out.canonicalize().ok() != file.canonicalize().ok(), "{} is the session itself", out.display());
        host::replace_file(out, exported.as_bytes())
            .map_err(|error| anyhow!("cannot write {}: {}", out.display(), error.kind()))?;
        return show(&format!(
            "Wrote {}. It holds the conversation with secrets redacted: read it before you share it.",
            out.display()
        ));
    }
    let wanted: Vec<usize> = arguments.view.iter().chain(&arguments.diff).copied().collect();
    if !wanted.is_empty() {
        return views(&session, &assumptions, &wanted, log);
    }

    let verification =
        (!log.is_empty()).then(|| replay::verify(log, &session, |settings| arguments.adjusted(settings)));
    if arguments.json {
        let analysis =
            Analysis { file: file.display().to_string(), ..replay::analyse(&session, &assumptions, None, None) };
        let mut report = what_if::json(&[analysis]);
        verification.as_ref().inspect(|found| {
            report["sessions"][0]["differingRequests"] =
                found.differences.iter().map(|difference| difference.request).collect()
        });
        emit_json(&report)?;
    } else {
        show(&timeline::replayed(&session, &assumptions, arguments.timeline))?;
        verification.as_ref().map(|found| show(&format!("\n{}", timeline::verification(found)))).transpose()?;
    }
    Ok(failure_if(verification.is_some_and(|found| !found.differences.is_empty())))
}

/// Prints one request's view, or the difference between two. A logged session's views are those that were sent.
fn views(session: &Session, assumptions: &Assumptions, wanted: &[usize], log: &[Record]) -> Outcome {
    let (mut views, mut requests) = (vec![None; wanted.len()], 0);
    let mut visit = |number: usize, scene: &_| {
        requests = number;
        views
            .iter_mut()
            .zip(wanted)
            .filter(|(_, wanted)| **wanted == number)
            .for_each(|(view, _)| *view = Some(timeline::view(scene)));
    };
    if log.is_empty() {
        replay::play(session, assumptions, |step, arm| visit(step.number, &arm.engine.scene));
    } else {
        replay::follow(log, session, |number, _, engine| {
            let layout = engine.state.layout.clone();
            engine.scene.compose(&layout);
            visit(number, &engine.scene);
        });
    }
    let views: Vec<String> = views
        .into_iter()
        .collect::<Option<_>>()
        .with_context(|| format!("this session's requests are 1 to {requests}"))?;
    match &views[..] {
        [old, new] => show(
            &similar::TextDiff::from_lines(old, new)
                .unified_diff()
                .header(&format!("request {}", wanted[0]), &format!("request {}", wanted[1]))
                .to_string(),
        ),
        _ => show(&views.concat()),
    }
}

fn only_logged(arguments: &Arguments, log: &[Record]) -> Outcome {
    let gone = "Pi's session file is gone, so nothing can be decided again";
    anyhow::ensure!(
        arguments.view.is_none() && arguments.diff.is_empty() && arguments.export.is_none(),
        "{gone}, and the log holds no conversation"
    );
    let session = engine::fold(log).session;
    let bill = Bill::sum(log.iter().filter_map(|record| Bill::of_event(&record.event)));
    if arguments.json {
        warn(gone);
        let analysis = Analysis {
            id: session.id.as_str().into(),
            project: session.project.as_str().into(),
            bill,
            ..Analysis::default()
        };
        return emit_json(&what_if::json(&[analysis]));
    }
    show(&format!(
        "{gone}. This is the recorded timeline.\n\n{}\n{}",
        timeline::recorded(log, true),
        what_if::total(&bill)
    ))
}
