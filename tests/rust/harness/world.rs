//! Stands where Pi and the extension stand: it keeps the session, asks the engine for each view, and stores its notes.

use super::script::{Script, Step};
use serde_json::json;
use token_optimizer::engine::{self, Engine, OPTIMISED, Observation};
use token_optimizer::events::*;
use token_optimizer::pi::Session;
use token_optimizer::policies::history::Surroundings;
use token_optimizer::policies::send::Request;
use token_optimizer::policies::{backstop, redact::Verbatim};
use token_optimizer::projections::Form;

pub struct World {
    pub script: Script,
    pub engine: Engine,
    pub model: Model,
    pub log: Vec<Record>,
    pub warmed_at: Option<Millis>,
    pub moved: bool,
    pub expandable: bool,
}

pub fn model(window: u64) -> Model {
    Model {
        name: "mock/mock".into(),
        window,
        compacts_at: Some(window - 16_384),
        prices: Prices { input: 4.0, output: 20.0, cache_read: 0.2, cache_write: 5.0 },
        cache_lifetime: Some(30 * MINUTE),
        ..Model::default()
    }
}

impl World {
    pub fn new(model: Model, settings: Settings) -> Self {
        let mut script = Script::new("world");
        script.user("Do the work.");
        Self {
            script,
            engine: Engine::new("/work/app", settings),
            model,
            log: vec![],
            warmed_at: None,
            moved: false,
            expandable: true,
        }
    }

    pub fn session(&self) -> Session {
        Session::parse(&self.script.file()).unwrap()
    }

    pub fn observe(&mut self, observation: Observation) {
        self.log.extend(self.engine.observe(self.script.now, observation));
    }

    pub fn sync(&mut self) {
        let context = self.session().context_at(self.script.leaf);
        let held = self.engine.scene.transcript.items.iter();
        let kept = held.zip(&context.messages).take_while(|(item, message)| item.message == **message).count();
        self.engine.scene.update(kept, context.messages.into_iter().skip(kept));
        let settings = self.engine.settings_label(&Verbatim);
        let surroundings = Surroundings {
            model: self.model.clone(),
            settings,
            notes: Some(context.notes),
            moved: std::mem::take(&mut self.moved),
        };
        self.observe(Observation::Synced(&surroundings));
    }

    /// Makes and bills one request, and gives its events.
    pub fn request(&mut self) -> Vec<Event> {
        let from = self.log.len();
        self.sync();
        if backstop::headroom(&self.engine.situation(self.script.now)).is_some_and(|room| room < 0.0) {
            self.compact(true);
        }
        for record in self.engine.request(
            self.script.now,
            OPTIMISED,
            &Request { expandable: self.expandable, warmed_at: self.warmed_at },
        ) {
            if let Event::Noted(note) = &record.event {
                self.script.entry(json!({ "type": "custom", "customType": NOTE_TYPE, "data": note }));
            }
            self.log.push(record);
        }
        let prompt = self.engine.scene.view.bytes as u64 * 10 / 33;
        let cache_read = self.engine.state.meter.billed.as_ref().map_or(0, |(_, usage)| usage.prompt()).min(prompt);
        self.observe(Observation::Answered(
            &[],
            Usage { input: 0, output: 100, cache_read, cache_write: prompt - cache_read },
        ));
        self.log[from..].iter().map(|record| record.event.clone()).collect()
    }

    /// A request, then the answer that makes these calls. Gives the request's events.
    pub fn step(&mut self, steps: &[Step]) -> Vec<Event> {
        let events = self.request();
        self.script.turn("Working.", steps);
        events
    }

    /// With `forced` the backstop's fold, and otherwise a written summary that keeps the last turn.
    pub fn compact(&mut self, forced: bool) {
        self.sync();
        let items = &self.engine.scene.transcript.items;
        let entry_of = |item: usize| {
            self.script
                .entries
                .iter()
                .find(|entry| entry["message"]["timestamp"] == items[item].message.at)
                .map(|entry| entry["id"].clone())
        };
        let fold = backstop::fold(self.engine.situation(self.script.now)).filter(|fold| forced && !fold.too_large);
        let last_turn = items.last().map_or(0, |item| item.turn);
        let (summary, first_kept, carried) = fold.map_or(("A written summary.".into(), last_turn, vec![]), |fold| {
            (fold.summary, fold.first_kept, fold.carried)
        });
        let details = json!({ "tokenOptimizerCarried": carried.into_iter().map(entry_of).collect::<Vec<_>>() });
        let prompt = &self.script.entries[0]["message"];
        self.script.entry(json!({ "type": "compaction", "summary": summary, "firstKeptEntryId": entry_of(first_kept), "details": details, "systemMessage": prompt }));
        self.sync();
    }

    /// A new engine, which folds the log if that has not expired.
    pub fn restart(&mut self, with_log: bool) {
        if !with_log {
            self.log.clear();
        }
        self.engine =
            Engine { state: engine::fold(&self.log), ..Engine::new("/work/app", self.engine.settings.clone()) };
    }

    /// The newest result, as the model sees it.
    pub fn last_sent(&self) -> String {
        let scene = &self.engine.scene;
        scene.view.result_text(scene.transcript.items.len() - 1, &scene.transcript).unwrap().into()
    }

    /// The form of each call's result, in order.
    pub fn results(&self) -> Vec<&Form> {
        let scene = &self.engine.scene;
        scene.transcript.exchanges.iter().filter_map(|exchange| scene.view.forms.get(exchange.result?)).collect()
    }
}
