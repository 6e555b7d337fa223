//! The only way for free text to enter the log.

use super::Fingerprint;
use serde::{Deserialize, Serialize};
use std::{borrow::Cow, sync::Arc};

/// Every redaction mark starts so.
pub const REDACTION_MARK: &str = "[REDACTED: ";

pub trait Redact {
    fn redact<'a>(&self, text: &'a str) -> Cow<'a, str>;
}

/// Redacted text. An event holds its hash and size; the text has a row of its own, which can expire first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Redacted {
    pub hash: Fingerprint,
    pub bytes: u64,
    #[serde(skip)]
    text: Option<Arc<str>>,
}

impl Redacted {
    pub fn new(text: &str, redactor: &dyn Redact) -> Self {
        let text: Arc<str> = redactor.redact(text).into();
        Self { hash: Fingerprint::of([&*text]), bytes: text.len() as u64, text: Some(text) }
    }

    /// Present on a new event; the log hands out the text of a stored one.
    pub fn text(&self) -> Option<&str> {
        self.text.as_deref()
    }

    pub fn reference(&self) -> Self {
        Self { text: None, ..*self }
    }
}

impl PartialEq for Redacted {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash
    }
}

/// A short redacted name that lives as long as the numbers beside it: a session id, a folder, a setting.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Label(String);

impl Label {
    pub fn new(text: &str, redactor: &dyn Redact) -> Self {
        Self(redactor.redact(text).into_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}
