//! The user's own patterns: `{"patterns": ["regex", {"regex": "…", "label": "…", "ignore_case": true}]}`.

use regex::{Regex, RegexBuilder};
use serde::Deserialize;
use serde_json::Value;
use std::ops::Range;

const MOST_PATTERNS: usize = 200;
const LONGEST_PATTERN: usize = 1000;
const LONGEST_LABEL: usize = 60;

#[derive(Clone, Debug, Default)]
pub struct CustomPatterns(Vec<(Regex, String)>);

#[derive(Debug, thiserror::Error)]
pub enum PatternError {
    #[error("it must be an object whose \"patterns\" is a list of at most {MOST_PATTERNS}")]
    Shape,
    #[error("pattern {0} {1}")]
    Pattern(usize, String),
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Entry {
    Plain(String),
    Full { regex: String, label: Option<String>, ignore_case: Option<bool> },
}

impl CustomPatterns {
    pub fn parse(file: &Value) -> Result<Self, PatternError> {
        let entries =
            file["patterns"].as_array().filter(|list| list.len() <= MOST_PATTERNS).ok_or(PatternError::Shape)?;
        let numbered = entries
            .iter()
            .zip(1..)
            .map(|(entry, number)| compile(entry).map_err(|why| PatternError::Pattern(number, why)));
        numbered.collect::<Result<_, _>>().map(Self)
    }

    /// What the patterns match, less any group named `keep`.
    pub(super) fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = (Range<usize>, &'a str)> {
        self.0.iter().flat_map(move |(regex, label)| {
            let parts = regex.captures_iter(text).flat_map(|groups| {
                let whole = groups.get_match().range();
                let keep = groups.name("keep").map_or(whole.end..whole.end, |keep| keep.range());
                [whole.start..keep.start, keep.end..whole.end]
            });
            parts.filter(|part| !part.is_empty()).map(move |part| (part, &**label))
        })
    }
}

fn compile(entry: &Value) -> Result<(Regex, String), String> {
    let (pattern, label, ignore_case) = match Entry::deserialize(entry) {
        Ok(Entry::Plain(pattern)) => (pattern, None, None),
        Ok(Entry::Full { regex, label, ignore_case }) => (regex, label, ignore_case),
        Err(_) => {
            return Err(
                "must be a string, or an object with \"regex\" and optionally \"label\" and \"ignore_case\"".into()
            );
        }
    };
    let label = label.unwrap_or_else(|| "custom pattern".into());
    if pattern.chars().count() > LONGEST_PATTERN {
        return Err(format!("is longer than {LONGEST_PATTERN} characters"));
    }
    if label.chars().count() > LONGEST_LABEL || label.contains(['\n', ']']) {
        return Err(format!("needs a label of at most {LONGEST_LABEL} characters, on one line and without \"]\""));
    }
    // The message's last line names the fault. The lines above it quote the pattern, which may itself be a secret.
    let explain = |error: regex::Error| {
        format!("is not valid: {}", error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: "))
    };
    let regex = RegexBuilder::new(&pattern).case_insensitive(ignore_case == Some(true)).build().map_err(explain)?;
    if regex.is_match("") { Err("matches empty text".into()) } else { Ok((regex, label)) }
}
