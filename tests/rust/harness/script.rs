//! Writes a Pi session file, entry by entry.

use super::Dice;
use serde_json::{Value, json};

pub const START: u64 = 1_780_000_000_000;

pub struct Script {
    pub entries: Vec<Value>,
    /// The entry that the next one follows.
    pub leaf: Option<usize>,
    pub now: u64,
    pub model: &'static str,
    pub priced: bool,
    header: Value,
    /// What the next answer is billed for.
    cached: u64,
    fresh: u64,
    last_answer: u64,
}

/// A tool, its arguments, and its result: `Err` for a failure.
pub type Step = (&'static str, Value, Result<String, String>);

/// Source text that shares no line with that of another name.
pub fn source(name: &str, lines: usize) -> String {
    (0..lines).map(|line| format!("export const {name}_OUT_{line} = compute(\"{name}\", {});\n", line * 7919)).collect()
}

/// Output with no shape, and no line twice.
pub fn log(seed: u64, lines: usize) -> String {
    let mut dice = Dice(seed);
    (0..lines).map(|_| format!("step {} of the long way round\n", dice.letters(20))).collect()
}

pub fn read(path: &str, text: &str) -> Step {
    ("read", json!({ "path": path }), Ok(text.into()))
}

pub fn bash(command: &str, output: &str) -> Step {
    ("bash", json!({ "command": command }), Ok(output.into()))
}

fn stamp(at: u64) -> String {
    format!("{:.3}", jiff::Timestamp::from_millisecond(at as i64).unwrap())
}

impl Script {
    pub fn new(id: &str) -> Self {
        let header =
            json!({ "type": "session", "version": 3, "id": id, "timestamp": stamp(START), "cwd": "/work/app" });
        let mut script = Self {
            entries: vec![],
            leaf: None,
            now: START,
            model: "claude-mock",
            priced: true,
            header,
            cached: 0,
            fresh: 0,
            last_answer: START,
        };
        script.message(json!({ "role": "system", "content": "Be useful. ".repeat(600) }));
        script
    }

    pub fn entry(&mut self, mut entry: Value) {
        self.now += 500;
        entry["id"] = json!(format!("e{}", self.entries.len()));
        entry["parentId"] = json!(self.leaf.map(|leaf| format!("e{leaf}")));
        entry["timestamp"] = json!(stamp(self.now));
        self.leaf = Some(self.entries.len());
        self.entries.push(entry);
    }

    pub fn message(&mut self, mut message: Value) {
        message["timestamp"] = json!(self.now + 500);
        self.fresh += message["content"].to_string().len() as u64 * 10 / 33;
        self.entry(json!({ "type": "message", "message": message }));
    }

    pub fn user(&mut self, text: &str) {
        self.message(json!({ "role": "user", "content": text }));
    }

    /// An answer, and the results of its calls. Call ids repeat from turn to turn, as some providers' do.
    pub fn turn(&mut self, text: &str, steps: &[Step]) {
        let id = |place: usize| format!("call_{}_{place}", self.entries.len() % 7);
        let ids: Vec<String> = (0..steps.len()).map(id).collect();
        let calls = steps.iter().zip(&ids).map(
            |((name, arguments, _), id)| json!({ "type": "toolCall", "id": id, "name": name, "arguments": arguments }),
        );
        let spoken =
            [json!({ "type": "thinking", "thinking": "Let me think." }), json!({ "type": "text", "text": text })];
        self.answer(spoken.into_iter().chain(calls).collect(), "stop");
        for ((name, _, result), id) in steps.iter().zip(ids) {
            let (Ok(text) | Err(text)) = result;
            let content = json!([{ "type": "text", "text": text }]);
            self.message(json!({ "role": "toolResult", "toolCallId": id, "toolName": name, "content": content, "isError": result.is_err() }));
        }
    }

    pub fn answer(&mut self, content: Value, stop: &str) {
        let cold = self.now - std::mem::replace(&mut self.last_answer, self.now) > 1_800_000;
        let (read, written) = if cold { (0, self.cached + self.fresh) } else { (self.cached, self.fresh) };
        (self.cached, self.fresh) = (read + written, 0);
        let [input, output, cache_read, cache_write] = [(3, 4.0), (100, 20.0), (read, 0.2), (written, 5.0)]
            .map(|(tokens, price)| if self.priced { tokens as f64 * price / 1e6 } else { 0.0 });
        let cost = json!({ "input": input, "output": output, "cacheRead": cache_read, "cacheWrite": cache_write, "total": input + output + cache_read + cache_write });
        let usage = json!({ "input": 3, "output": 100, "cacheRead": read, "cacheWrite": written, "cost": cost });
        self.message(json!({ "role": "assistant", "content": content, "provider": "mock", "model": self.model, "api": "mock", "usage": usage, "stopReason": stop }));
    }

    /// Reads of this many new files, one a turn.
    pub fn reads(&mut self, prefix: &str, count: usize) {
        for name in (0..count).map(|number| format!("{prefix}{number}")) {
            self.turn(&format!("Now {name}."), &[read(&format!("{name}.ts"), &source(&name, 200))]);
        }
    }

    /// What follows goes into a new file, which starts with a copy of this one.
    pub fn fork(&mut self, id: &str) {
        self.header["parentSession"] = json!(format!("{}.jsonl", self.header["id"].as_str().unwrap()));
        (self.header["id"], self.header["timestamp"]) = (json!(id), json!(stamp(self.now + 1)));
    }

    pub fn in_project(mut self, project: &str) -> Self {
        self.header["cwd"] = json!(project);
        self
    }

    pub fn file(&self) -> String {
        std::iter::once(&self.header).chain(&self.entries).map(|entry| format!("{entry}\n")).collect()
    }
}
