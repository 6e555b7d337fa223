//! Takes secrets out of text before it is stored, exported or sent to the judge.

mod custom;
mod patterns;

pub use custom::{CustomPatterns, PatternError};
pub use patterns::PATTERNS;

use crate::events::{REDACTION_MARK, Redact};
use crate::projections::action::strings;
use crate::projections::{Exchange, Transcript};
use regex::bytes::{Regex, RegexBuilder};
use std::sync::{LazyLock, OnceLock};
use std::{borrow::Cow, ops::Range};

#[derive(Clone, Debug, Default)]
pub struct Redactor {
    pub custom: CustomPatterns,
}

/// Leaves text as it is, for what goes only to the user's own model.
pub struct Verbatim;

impl Redact for Verbatim {
    fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        text.into()
    }
}

fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).multi_line(true).build().expect("the built-in patterns are valid")
}

/// One pass finds where any pattern starts; only there are the patterns asked one by one.
static ANY: LazyLock<Regex> =
    LazyLock::new(|| compile(&PATTERNS.iter().map(|row| format!("(?:{})", row.pattern)).collect::<Vec<_>>().join("|")));
static EACH: [OnceLock<Regex>; PATTERNS.len()] = [const { OnceLock::new() }; PATTERNS.len()];

impl Redact for Redactor {
    fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        // Both kinds look at the original, so that neither's marks can hide half a secret from the other.
        let mut secrets: Vec<(Range<usize>, &str)> = self.custom.find(text).collect();
        let mut from = 0;
        while let Some(found) = ANY.find_at(text.as_bytes(), from) {
            let secret = identify(text, found.range());
            from = secret.as_ref().map_or(found.start() + 1, |(range, _)| range.end);
            secrets.extend(secret);
        }
        if secrets.is_empty() {
            return text.into();
        }
        secrets.sort_by_key(|(range, _)| range.start);
        let (mut redacted, mut copied) = (String::with_capacity(text.len()), 0);
        for (range, name) in secrets {
            let start = text.floor_char_boundary(range.start);
            if start >= copied {
                redacted.extend([&text[copied..start], REDACTION_MARK, name, "]"]);
            }
            copied = copied.max(text.ceil_char_boundary(range.end));
        }
        (redacted + &text[copied..]).into()
    }
}

fn identify(text: &str, found: Range<usize>) -> Option<(Range<usize>, &'static str)> {
    // One byte on each side lets `\b` and `$` see what they need.
    let offset = found.start.saturating_sub(1);
    let window = &text.as_bytes()[offset..text.len().min(found.end + 1)];
    PATTERNS.iter().zip(&EACH).find_map(|(row, regex)| {
        let regex = regex.get_or_init(|| compile(&format!(r"\A(?s:.)??(?:{})", row.pattern)));
        let groups = regex.is_match(window).then(|| regex.captures(window))??;
        let secret = groups.iter().skip(1).flatten().next()?;
        let is_placeholder = (row.excuses)(&String::from_utf8_lossy(secret.as_bytes()));
        (!is_placeholder && offset + secret.end() > found.start)
            .then(|| (offset + secret.start()..offset + secret.end(), row.name))
    })
}

/// Whether a call touched a file that is all secrets. No pattern is trusted with such a file's content.
pub fn touches_secret_file(exchange: &Exchange, transcript: &Transcript) -> bool {
    let call = transcript.call(exchange);
    let arguments = exchange.action.file.as_deref().map_or_else(|| strings(&call.arguments), |file| vec![file]);
    let output = transcript.result(exchange).map_or("", |result| &result.text);
    let diffed = output.lines().filter(|line| line.starts_with("diff --git "));
    arguments.into_iter().chain(diffed).any(names_secret_file)
}

pub fn names_secret_file(text: &str) -> bool {
    text.split(|c: char| c.is_whitespace() || "\"'=:;|&<>()".contains(c)).any(is_secret_file)
}

fn is_secret_file(path: &str) -> bool {
    let name = path.rsplit(['/', '\\']).next().unwrap_or_default().trim_end_matches('*').to_ascii_lowercase();
    let names = [
        ".envrc",
        ".netrc",
        ".npmrc",
        ".pypirc",
        ".pgpass",
        ".git-credentials",
        "credentials",
        "credentials.json",
        "auth.json",
    ];
    let endings = [".env", ".pem", ".key", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".tfvars"];
    let starts = [".env.", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "secrets."];
    names.contains(&&*name)
        || endings.iter().any(|end| name.ends_with(end))
        || starts.iter().any(|start| name.starts_with(start))
}
