//! A case: a redacted session file whose header also holds all else that a replay of it needs.

use crate::events::{Event, Key, Millis, Model, Record, Redact, Settings, lines};
use crate::pi::{Kind, Session, parse_line};
use crate::policies::redact::touches_secret_file;
use crate::projections::Transcript;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeSet;

const HEADER_FIELD: &str = "tokenOptimizerCase";
const WITHHELD: &str = "[REDACTED: a file of secrets]";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Case {
    pub settings: Settings,
    pub model: Option<Model>,
    pub verdicts: Vec<(Millis, Vec<(Key, f64)>)>,
}

impl Case {
    /// The last settings and model in a session's log, and all of its verdicts.
    pub fn of_log(records: &[Record], settings: Settings) -> Self {
        let mut case = Self { settings, ..Self::default() };
        for Record { at, event } in records {
            match event {
                Event::SettingsChanged(json) => case.settings = serde_json::from_str(json.as_str()).unwrap_or_default(),
                Event::ModelChanged(model) => case.model = Some(model.clone()),
                Event::Judged(chances) => case.verdicts.push((*at, chances.clone())),
                _ => {}
            }
        }
        case
    }

    pub fn of_session(session: &Session) -> Option<Self> {
        Self::deserialize(session.header.token_optimizer_case.as_ref()?).ok()
    }

    /// `file` is the text that `session` was read from.
    pub fn export(&self, file: &str, session: &Session, redactor: &dyn Redact) -> String {
        let mut transcript = Transcript::new(&session.header.cwd);
        for entry in &session.entries {
            if let Kind::Message(message) = &entry.kind {
                transcript.push(message.clone());
            }
        }
        let secret = transcript.exchanges.iter().filter(|exchange| touches_secret_file(exchange, &transcript));
        let secret: BTreeSet<(u64, &str)> = secret
            .flat_map(|exchange| {
                let (items, id) = (&transcript.items, &*transcript.call(exchange).id);
                exchange.result.into_iter().chain([exchange.answer]).map(move |item| (items[item].message.at, id))
            })
            .collect();
        let mut exported = String::new();
        for mut entry in lines(file).filter_map(|line| parse_line::<Value>(line).ok()).filter(Value::is_object) {
            if exported.is_empty() {
                entry[HEADER_FIELD] = json!(self);
            }
            // Providers reuse call ids, so the message's time tells them apart.
            let at = entry["message"]["timestamp"].as_u64();
            scrub(
                &mut entry,
                "",
                &|id| secret.iter().any(|(time, secret)| *secret == id && at.is_none_or(|at| at == *time)),
                redactor,
            );
            exported.extend([&entry.to_string(), "\n"]);
        }
        exported
    }
}

/// Redacts every string, and takes out what no pattern can read: images, signatures, details and files of secrets.
fn scrub(value: &mut Value, name: &str, is_secret_call: &dyn Fn(&str) -> bool, redactor: &dyn Redact) {
    match value {
        Value::String(text) if name.ends_with("Signature") => *text = "-".repeat(text.len()),
        Value::String(text) => {
            // A value may be a secret only by its name.
            let named = format!("\"{name}\": \"{text}\"");
            let by_name =
                !text.contains(['\n', '"']) && redactor.redact(text) == *text && redactor.redact(&named) != named;
            *text = if by_name { "[REDACTED: secret field]".into() } else { redactor.redact(text).into_owned() };
        }
        Value::Array(list) => list.iter_mut().for_each(|value| scrub(value, name, is_secret_call, redactor)),
        Value::Object(fields) => {
            let text = |field: &str| fields.get(field).and_then(Value::as_str).unwrap_or_default();
            let shell_secret =
                text("role") == "bashExecution" && crate::policies::redact::names_secret_file(text("command"));
            let (result, call, kind) =
                (is_secret_call(text("toolCallId")), is_secret_call(text("id")), text("type").to_owned());
            fields.retain(|field, _| match &**field {
                "details" | "structuredContent" => kind == "compaction",
                "data" => kind == "custom",
                _ => true,
            });
            if result {
                fields.insert("content".into(), json!([{ "type": "text", "text": WITHHELD }]));
            } else if shell_secret {
                fields.insert("output".into(), json!(WITHHELD));
            } else if call && kind == "toolCall" {
                let path = fields.get("arguments").and_then(|arguments| arguments.get("path")).cloned();
                fields.insert("arguments".into(), json!({ "path": path, "content": WITHHELD }));
            }
            fields.iter_mut().for_each(|(name, value)| scrub(value, name, is_secret_call, redactor));
        }
        _ => {}
    }
}
