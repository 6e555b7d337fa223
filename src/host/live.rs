//! One running Pi session: feeds the engine, stores its events while consent lasts, and says what it decided.

use super::config::Config;
use super::consent::ConsentWatch;
use super::paths::{Paths, variable};
use super::protocol::*;
use super::watched::Watched;
use super::writer::Writer;
use super::{commands, retrieval, sweep};
use crate::engine::{self, Engine, OPTIMISED, Observation, PLAIN};
use crate::events::{self, Event, Key, Label, Millis, Note, Record, Redact, SessionInfo, Trigger, printable};
use crate::log::{Fault, LogError, LogId, Store};
use crate::pi::Route;
use crate::policies::history::Surroundings;
use crate::policies::redact::Redactor;
use crate::policies::{advice, archive, backstop, guard, judge, send, trim};
use crate::projections::{Consent, Transcript};
use crate::report;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;
use std::sync::{Arc, Once, mpsc};
use std::time::Duration;

/// How long a request waits for a lock, and how long Pi's exit waits for the last events.
const BRIEF: Duration = Duration::from_millis(500);

pub struct Live {
    pub paths: Paths,
    pub open: Open,
    pub id: LogId,
    pub store: Store,
    pub engine: Engine,
    pub config: Config,
    pub consent: ConsentWatch,
    pub route: Route,
    /// The entries of Pi's session, for `token_optimizer_expand`.
    pub originals: Transcript,
    pub threshold_failures: (u32, Millis),
    config_files: Watched,
    /// Present while events are stored.
    writer: Option<Writer>,
    /// How often this session or its project had been purged when it was opened.
    purges: Option<usize>,
    surroundings: Surroundings,
    /// Every note on the branch; the last `unsent_notes` of them are not in Pi's session yet.
    notes: Vec<Note>,
    unsent_notes: usize,
    notices: Vec<Notice>,
    told: BTreeSet<String>,
    failures: (mpsc::Sender<LogError>, mpsc::Receiver<LogError>),
    /// The first changed item of a request whose text is yet to be archived.
    departed: Option<usize>,
}

impl Live {
    pub fn open(paths: Paths, open: Open) -> Self {
        let store = paths.store().with_patience(BRIEF);
        let project = Path::new(&open.project);
        let config = Config::load(&paths, open.trusted.then_some(project));
        let region = variable("AWS_REGION").or(variable("AWS_DEFAULT_REGION")).unwrap_or_default();
        Self {
            id: LogId::of(&open.project, &open.session),
            engine: Engine::new(&open.project, config.settings.clone()),
            consent: ConsentWatch::new(store.clone()),
            route: Route {
                long_retention: variable("PI_CACHE_RETENTION").as_deref() == Some("long"),
                gov_cloud: region.starts_with("us-gov-"),
            },
            originals: Transcript::new(&open.project),
            threshold_failures: (0, 0),
            config_files: Watched::new(vec![paths.settings(), Paths::project_settings(project), paths.patterns().0]),
            writer: None,
            purges: None,
            surroundings: Surroundings::default(),
            notes: vec![],
            unsent_notes: 0,
            notices: vec![],
            told: BTreeSet::new(),
            failures: mpsc::channel(),
            departed: None,
            paths,
            open,
            store,
            config,
        }
    }

    pub fn project(&self) -> Option<&Path> {
        self.open.trusted.then_some(Path::new(&self.open.project))
    }

    pub fn active(&self) -> bool {
        self.consent.consent.active()
    }

    pub fn answer(&mut self, now: Millis, call: Call) -> Result<Value, String> {
        let refreshed = self.refresh(now);
        Ok(match call {
            // Without knowing the consent, the view must be neither changed nor given up.
            Call::Context(_) if refreshed.is_err() && self.purges.is_none() => return refreshed.map(|()| Value::Null),
            Call::Open(_) => return Err("the session is open already".into()),
            Call::Sync(history) => json!(self.sync(now, *history)?),
            Call::Context(context) => json!(self.prepare(now, *context)?),
            Call::Answered(answered) => json!(self.answered(now, answered.message.into_message(now))),
            Call::Judged(chances) => {
                let chances: Vec<(Key, f64)> =
                    chances.into_iter().filter_map(|(key, chance)| Some((key.parse().ok()?, chance))).collect();
                json!(self.observe(now, Observation::Judged(&chances)))
            }
            Call::Guard(call) => json!(self.guard(*call)),
            Call::Expand(expand) => json!(retrieval::expand(self, now, *expand)?),
            Call::Compacting(compacting) => json!(self.plan_compaction(now, compacting.forced)),
            Call::Settled(_) => json!(self.review(now, Trigger::Progress)),
            Call::HasThreshold(moment) => json!(commands::thresholds::any_leads(self, &moment)),
            Call::CheckThreshold(moment) => json!(commands::thresholds::check(self, now, &moment)),
            Call::ThresholdActed(worked) => {
                json!(self.threshold_failures = if *worked { (0, 0) } else { (self.threshold_failures.0 + 1, now) })
            }
            Call::Command(command) => json!(commands::run(self, now, &command)),
            Call::Close(_) => {
                self.review(now, Trigger::SessionEnd);
                self.observe(now, Observation::Ended);
                json!(self.finish())
            }
        })
    }

    pub fn reply(&mut self, id: u64, result: Result<Value, String>) -> Reply {
        while let Ok(error) = self.failures.1.try_recv() {
            self.report(&error);
        }
        Reply {
            id: Some(id),
            error: result.as_ref().err().cloned(),
            result: result.unwrap_or_default(),
            notes: self.notes[self.notes.len() - std::mem::take(&mut self.unsent_notes)..].to_vec(),
            notices: std::mem::take(&mut self.notices),
            status: report::session::footer(self.consent.consent.standing(), &self.engine.state),
        }
    }

    /// Work that no request waits for.
    pub fn afterwards(&mut self, now: Millis) {
        // Patterns compile at their first use, which should hold up neither Pi's start nor a request.
        static WARM_UP: Once = Once::new();
        if self.writer.is_some() {
            WARM_UP.call_once(|| {
                drop(std::thread::spawn(|| (trim::warm_up(), Redactor::default().redact("warm up").len())))
            });
        }
        let (Some(from), Some(redactor)) = (self.departed.take(), self.redactor()) else { return };
        self.observe(now, Observation::Departed(from, &redactor));
        let cut = archive::cut_outputs(&self.engine.situation(now));
        let outputs: Vec<(Key, String)> =
            cut.into_iter().filter_map(|(call, path)| Some((call, read_start(Path::new(path))?))).collect();
        for (call, text) in outputs {
            self.observe(now, Observation::FullOutput(call, &text, &redactor));
        }
    }

    pub fn finish(&self) {
        self.writer.as_ref().inspect(|writer| writer.flush(2 * BRIEF));
    }

    pub fn sweeper(&self) -> impl Fn() + Clone + Send + use<> {
        let (paths, failures) = (self.paths.clone(), self.failures.0.clone());
        move || {
            if sweep::is_due(&paths.store()) {
                let swept = sweep::sweep(&paths.store(), &Config::load(&paths, None).settings, super::now());
                let damaged = swept.failures.into_iter().filter(|error| matches!(error.fault, Fault::Damaged(_)));
                damaged.for_each(|error| drop(failures.send(error)));
            }
        }
    }

    /// Takes in what other windows and editors have changed: settings, patterns and consent.
    pub fn refresh(&mut self, now: Millis) -> Result<(), String> {
        if self.config_files.changed() {
            self.reload_config();
        }
        match self.consent.refresh() {
            Err(error) if matches!(error.fault, Fault::Damaged(_)) => {
                self.report(&error);
                self.consent.consent = Consent::default();
            }
            Err(error) => {
                self.report(&error);
                return Err(error.to_string());
            }
            Ok(()) => {}
        }
        let purges = self.consent.consent.purges_of([self.id.project, self.id.session]);
        let stores = self.active() && purges <= *self.purges.get_or_insert(purges);
        match (stores, &self.writer) {
            (true, None) => self.start_storing(now, purges),
            (false, Some(_)) => self.writer = None,
            _ => {}
        }
        if self.active() {
            let patterns = self
                .config
                .redactor
                .as_ref()
                .err()
                .map(|problem| format!("{problem}. No text is stored until that is mended."));
            self.config
                .problems
                .clone()
                .into_iter()
                .chain(patterns)
                .for_each(|problem| self.tell_once(problem.clone(), problem));
        }
        Ok(())
    }

    pub fn reload_config(&mut self) {
        self.config = Config::load(&self.paths, self.project());
        self.engine.settings = self.config.settings.clone();
        self.surroundings.settings = self.engine.settings_label(&self.config.redactor.clone().unwrap_or_default());
    }

    fn start_storing(&mut self, now: Millis, purges: usize) {
        let records = self.store.session(self.id).read().inspect_err(|error| self.report(error)).unwrap_or_default();
        self.engine.state = engine::fold(&records);
        self.surroundings.notes = Some(self.notes.clone());
        self.writer = Some(Writer::start(self.paths.store(), self.id, purges, self.failures.0.clone()));
        let label =
            |text: &str| self.config.redactor.as_ref().map_or(Label::default(), |redactor| Label::new(text, redactor));
        let id = Label::new(&self.open.session, &Redactor::default());
        let session =
            SessionInfo { id, project: label(&self.open.project), file: self.open.file.as_deref().map(label) };
        self.observe(now, Observation::Started(&session));
    }

    /// The redactor, while text may be stored.
    fn redactor(&self) -> Option<Redactor> {
        self.config.redactor.clone().ok().filter(|_| self.writer.is_some())
    }

    pub fn observe(&mut self, now: Millis, observation: Observation) {
        let records = self.engine.observe(now, observation);
        self.keep(records);
    }

    fn keep(&mut self, records: Vec<Record>) {
        for Record { event, .. } in &records {
            match event {
                Event::Noted(note) => {
                    self.notes.push(note.clone());
                    self.unsent_notes += 1;
                }
                Event::Advised(topic) => {
                    self.notices.push(Notice { level: Level::Info, text: advice::wording(*topic, &self.engine.state) })
                }
                _ => {}
            }
        }
        if let Some(writer) = self.writer.as_ref().filter(|_| !records.is_empty()) {
            writer.append(records);
        }
    }

    pub fn tell_once(&mut self, topic: String, text: String) {
        if self.told.insert(topic) {
            self.notices.push(Notice { level: Level::Warning, text: printable(&format!("Token Optimizer: {text}")) });
        }
    }

    fn report(&mut self, error: &LogError) {
        self.tell_once(
            format!("{:?}", std::mem::discriminant(&error.fault)),
            format!("{error}. Pi goes on; /token-optimizer doctor says more."),
        );
    }

    fn sync(&mut self, now: Millis, history: History) -> Result<(), String> {
        if history.kept > self.engine.scene.transcript.items.len() {
            return Err("the call keeps more messages than the engine has".into());
        }
        if let Some(notes) = history.notes {
            // A note of a newer version is passed over.
            self.notes = notes.into_iter().filter_map(|note| serde_json::from_value(note).ok()).collect();
            self.surroundings.notes = Some(self.notes.clone());
        }
        self.engine
            .scene
            .update(history.kept, history.added.into_iter().map(|message| Arc::new(message.into_message(0))));
        (self.surroundings.model, self.surroundings.moved) = (history.model.resolve(self.route), history.moved);
        let records = self.engine.observe(now, Observation::Synced(&self.surroundings));
        self.surroundings.notes = None;
        self.keep(records);
        Ok(())
    }

    fn prepare(&mut self, now: Millis, context: Context) -> Result<Prepared, String> {
        self.sync(now, context.history)?;
        let (active, request) =
            (self.active(), send::Request { expandable: context.expandable, warmed_at: context.warmed_at });
        let records = self.engine.request(now, if active { OPTIMISED } else { PLAIN }, &request);
        self.keep(records);
        let from = self.engine.scene.take_changes();
        self.departed = Some(from);
        let marks = self.engine.settings.cache_mark && self.engine.state.meter.model.spare_mark;
        let may_ask = context.judge_available && context.expandable && self.consent.consent.judge == Some(true);
        Ok(Prepared {
            question: may_ask.then(|| self.question(now)).flatten(),
            headroom: backstop::headroom(&self.engine.situation(now)).filter(|_| active),
            ..super::changes::since(&self.engine.scene.view, from, marks)
        })
    }

    fn question(&mut self, now: Millis) -> Option<Question> {
        let redactor = self.redactor()?;
        let records = self.engine.observe(now, Observation::JudgeAvailable);
        let request = records
            .first()
            .map(|_| judge::question(&self.engine.situation(now), &self.engine.state.verdicts.open, &redactor));
        self.keep(records);
        Some(Question { request: request?, timeout_ms: self.engine.settings.judge_timeout_ms })
    }

    fn answered(&mut self, now: Millis, message: events::Message) {
        let Some(answer) = message.answer().filter(|_| self.active()) else { return };
        self.observe(
            now,
            answer.error.as_deref().map_or(Observation::Answered(&answer.calls, answer.usage), Observation::Refused),
        );
        self.observe(now, Observation::Reviewing(false));
    }

    fn review(&mut self, now: Millis, trigger: Trigger) {
        if let Some(redactor) = self.redactor() {
            self.observe(now, Observation::Milestone(trigger, &redactor));
        }
        if self.active() && trigger == Trigger::Progress {
            self.observe(now, Observation::Reviewing(true));
        }
        self.writer.as_ref().inspect(|writer| writer.summarise());
    }

    fn guard(&self, Guard { tool, input }: Guard) -> Option<String> {
        let call = events::Call::new(String::new(), tool, input);
        let on_disk = || {
            read_start(&Path::new(&self.open.project).join(call.text("path").unwrap_or_default())).unwrap_or_default()
        };
        guard::objection(&self.engine.scene, &call, on_disk)
    }

    fn plan_compaction(&mut self, now: Millis, forced: bool) -> CompactionPlan {
        if !self.active() {
            return CompactionPlan::default();
        }
        self.review(now, Trigger::Compaction);
        let situation = self.engine.situation(now);
        let expandable = situation.state.layout.current_rules().is_some_and(|rules| rules.expandable);
        let fold = (forced && expandable).then(|| backstop::fold(situation)).flatten();
        CompactionPlan {
            fold: fold.map(|fold| FoldPlan {
                summary: fold.summary,
                first_kept: fold.first_kept,
                carried: fold.carried,
                too_large: fold.too_large,
            }),
            guidance: situation.settings.guided_compaction.then(|| backstop::guidance(situation)),
            protected: backstop::protected(situation),
        }
    }
}

/// A little more than the archive takes of an ordinary file.
fn read_start(path: &Path) -> Option<String> {
    let mut bytes = vec![];
    path.symlink_metadata().ok().filter(std::fs::Metadata::is_file)?;
    std::fs::File::open(path).ok()?.take(archive::MOST_BYTES as u64 + 1024).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
