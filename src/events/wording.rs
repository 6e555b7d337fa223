//! Small pieces of wording that markers, notices and reports share.

use std::borrow::Cow;

pub const EXPAND_TOOL: &str = "token_optimizer_expand";

/// Every marker in the view starts so.
pub const MARKER: &str = "[… ";

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `950`, `12.4k`, `1.20M`.
pub fn tokens(number: f64) -> String {
    match number.abs() {
        size if size < 999.5 => format!("{number:.0}"),
        size if size < 99_950.0 => format!("{:.1}k", number / 1e3),
        size if size < 999_500.0 => format!("{:.0}k", number / 1e3),
        _ => format!("{:.2}M", number / 1e6),
    }
}

/// `$1.25`, with a third decimal below ten cents.
pub fn dollars(amount: f64) -> String {
    let sign = if amount <= -0.0005 { "-" } else { "" };
    let decimals = if (0.0005..0.0995).contains(&amount.abs()) { 3 } else { 2 };
    format!("{sign}${:.decimals$}", amount.abs())
}

pub fn signed(amount: String) -> String {
    if amount.starts_with('-') { amount } else { format!("+{amount}") }
}

/// At most `bytes` long, ending in an ellipsis where it was cut.
pub fn clip(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(bytes.saturating_sub('…'.len_utf8()))]).into()
}

/// One line of at most `bytes`, with runs of white space closed up.
pub fn one_line(text: &str, bytes: usize) -> String {
    let mut line = String::new();
    for word in text.split_whitespace() {
        if line.len() > bytes {
            break;
        }
        line.extend([if line.is_empty() { "" } else { " " }, word]);
    }
    clip(&line, bytes).into_owned()
}

/// Makes control characters visible, so that text from a session cannot drive a terminal.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || character.is_control() && !matches!(character, '\n' | '\t') {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Lines as Pi counts them, without their line feeds.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    let ends = memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]);
    ends.scan(0, |start, end| Some(&text[std::mem::replace(start, end + 1)..end]))
}

pub fn line_count(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count() + usize::from(!text.ends_with('\n') && !text.is_empty())
}
