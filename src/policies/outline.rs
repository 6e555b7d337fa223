//! The names that a piece of code defines. They let the model use a file again without reading it.

use crate::events::lines;

const MOST_NAMES: usize = 20;

/// `, defines a b c`, or nothing.
pub fn definitions(code: &str) -> String {
    const MODIFIERS: &[&str] =
        &["export", "default", "pub", "pub(crate)", "public", "private", "protected", "static", "async", "abstract"];
    const KEYWORDS: &[&str] =
        &["fn", "def", "func", "function", "class", "struct", "enum", "trait", "interface", "type"];
    let mut names: Vec<&str> = vec![];
    for line in lines(code) {
        let mut words = line.split_ascii_whitespace().skip_while(|word| MODIFIERS.contains(word));
        let top_level = !line.starts_with([' ', '\t']);
        let defines = words
            .next()
            .is_some_and(|word| KEYWORDS.contains(&word) || top_level && matches!(word, "const" | "let" | "var"));
        // Go puts a method's receiver before its name.
        let name = words
            .next()
            .filter(|_| defines)
            .and_then(|word| if word.starts_with('(') { words.nth(1) } else { Some(word) });
        let name = name.and_then(|word| word.split(|c: char| !c.is_alphanumeric() && c != '_').next());
        names.extend(name.filter(|name| (2..80).contains(&name.len()) && !names.contains(name)));
        if names.len() >= MOST_NAMES {
            break;
        }
    }
    if names.is_empty() { String::new() } else { format!(", defines {}", names.join(" ")) }
}
