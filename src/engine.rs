//! `decide` turns an observation into events, and `evolve` folds an event into the state.
//! The live server, `replay` and the tests all go through `Engine::observe`.

use crate::events::{
    Break, Call, Event, Fingerprint, Key, Label, Millis, Note, Record, Redact, SessionInfo, Settings, Summary, Trigger,
    Usage,
};
use crate::policies::history::Surroundings;
use crate::policies::send::Request;
use crate::policies::{
    Scene, Situation, advice, archive, billing, checkpoint, history, judge, payback, send, working_set,
};
use crate::projections::{Layout, State};

/// A decision about a request. Each sees the view that the one before it left.
pub type Policy = fn(Situation, &Request) -> Vec<Event>;

pub const OPTIMISED: &[Policy] =
    &[send::adopt_rules, working_set::learn, payback::decide, send::unbind_reasoning, send::record];
/// While the product is switched off.
pub const PLAIN: &[Policy] = &[send::stop, send::unbind_reasoning, send::record];

#[derive(Clone, Copy)]
pub enum Observation<'a> {
    Started(&'a SessionInfo),
    /// The scene now holds Pi's history.
    Synced(&'a Surroundings),
    Requesting(Policy, &'a Request),
    /// The request is on its way, and the view changed from this item on. There is time to store text.
    Departed(usize, &'a dyn Redact),
    /// All of a command's output, of which Pi kept the end.
    FullOutput(Key, &'a str, &'a dyn Redact),
    Answered(&'a [Call], Usage),
    /// The provider's error.
    Refused(&'a str),
    /// An answer was billed; with `true`, the run has ended too.
    Reviewing(bool),
    Milestone(Trigger, &'a dyn Redact),
    JudgeAvailable,
    Judged(&'a [(Key, f64)]),
    Retrieved {
        call: Option<Key>,
        found: bool,
    },
    /// The user asked for the originals, or let them go again.
    Restoring(bool),
    Ended,
}

pub fn decide(situation: Situation, observation: Observation) -> Vec<Event> {
    match observation {
        Observation::Started(session) => vec![Event::SessionStarted(session.clone())],
        Observation::Synced(surroundings) => history::decide(situation, surroundings),
        Observation::Requesting(policy, request) => policy(situation, request),
        Observation::Departed(from, redactor) => {
            let checkpoint = checkpoint::due(&situation).map(|trigger| checkpoint::take(situation, trigger, redactor));
            [archive::left_out(situation, from, redactor), checkpoint.unwrap_or_default()].concat()
        }
        Observation::FullOutput(call, text, redactor) => archive::cut_head(situation, call, text, redactor),
        Observation::Answered(calls, usage) => billing::decide(situation, calls, usage),
        Observation::Refused(error) => send::note_refusal(situation, error),
        Observation::Reviewing(settled) => advice::decide(situation, settled),
        Observation::Milestone(trigger, redactor) => checkpoint::take(situation, trigger, redactor),
        Observation::JudgeAvailable => judge::ask(situation),
        Observation::Judged(chances) => judge::accept(situation, chances),
        Observation::Retrieved { call, found } => vec![Event::Retrieved { call, found }],
        Observation::Restoring(true) => vec![Event::Noted(Note::Restore)],
        Observation::Restoring(false) => {
            situation.state.layout.held.then_some(Event::Noted(Note::Release)).into_iter().collect()
        }
        Observation::Ended => vec![Event::SessionEnded],
    }
}

pub fn evolve(state: &mut State, record: &Record) {
    match &record.event {
        Event::SessionStarted(session) => state.session = session.clone(),
        Event::SettingsChanged(settings) => state.settings = settings.clone(),
        Event::BranchChanged(notes) => state.layout = Layout::of(notes),
        Event::Compacted { .. } => state.layout.apply(&Note::Compacted),
        Event::Noted(note) => state.layout.apply(note),
        Event::HistoryChanged { kept, added } => {
            if (*kept as usize) < state.history.len() {
                state.meter.disturbed.get_or_insert(Break::OtherExtension);
            }
            state.history.truncate(*kept as usize);
            state.history.extend(added.iter().map(|seen| seen.print));
        }
        _ => {}
    }
    state.meter.apply(record);
    state.trends.apply(record, &state.meter.model);
    state.archive.apply(&record.event);
    state.recalls.apply(&record.event);
    state.verdicts.apply(&record.event);
    state.quality.apply(&record.event, state.meter.model.window);
    state.checkpoints.apply(record);
}

pub fn fold<'a>(records: impl IntoIterator<Item = &'a Record>) -> State {
    let mut state = State::default();
    records.into_iter().for_each(|record| evolve(&mut state, record));
    state
}

/// What outlives a session's log, once it has a request to its name.
pub fn summarise(state: &State, log: (Fingerprint, Fingerprint)) -> Option<Record> {
    let summary = Summary {
        session: state.session.id.clone(),
        project: state.session.project.clone(),
        log,
        since: state.trends.since?,
        days: state.trends.days.clone(),
        quality: Some(state.quality.score()),
    };
    Some(Record { at: state.meter.billed.as_ref()?.0.at, event: Event::Summarised(Box::new(summary)) })
}

#[derive(Debug, Default)]
pub struct Engine {
    pub state: State,
    pub scene: Scene,
    pub settings: Settings,
}

impl Engine {
    pub fn new(project: &str, settings: Settings) -> Self {
        Self { state: State::default(), scene: Scene::new(project), settings }
    }

    pub fn situation(&self, now: Millis) -> Situation<'_> {
        Situation { state: &self.state, scene: &self.scene, settings: &self.settings, now }
    }

    pub fn observe(&mut self, now: Millis, observation: Observation) -> Vec<Record> {
        let events = decide(self.situation(now), observation);
        let records: Vec<Record> = events.into_iter().map(|event| Record { at: now, event }).collect();
        records.iter().for_each(|record| evolve(&mut self.state, record));
        if matches!(observation, Observation::Synced(_))
            || records.iter().any(|record| matches!(record.event, Event::Noted(_)))
        {
            self.scene.compose(&self.state.layout);
        }
        records
    }

    /// Runs one of the lists of policies. The scene then holds the view to send.
    pub fn request(&mut self, now: Millis, policies: &[Policy], request: &Request) -> Vec<Record> {
        policies.iter().flat_map(|&policy| self.observe(now, Observation::Requesting(policy, request))).collect()
    }

    /// The settings in the form that is logged.
    pub fn settings_label(&self, redactor: &dyn Redact) -> Label {
        Label::new(&serde_json::to_string(&self.settings).unwrap_or_default(), redactor)
    }
}
