//! git's diffs and logs.

use super::output::{Fate, Output};

const GENERATED_NAMES: &[&str] = &[
    ".lock",
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "go.sum",
    ".min.js",
    ".min.css",
    ".map",
    ".pb.go",
    "_pb2.py",
    ".generated.ts",
    ".generated.js",
    "_generated.go",
];

/// Drops the header lines that repeat a file's name, and the hunks of lock files and generated files.
pub fn diff(output: &mut Output) {
    if !output.text.starts_with("diff --git ")
        && memchr::memmem::find(output.text.as_bytes(), b"\ndiff --git ").is_none()
    {
        return;
    }
    output.is_diff = true;
    let arguments = output.action.script.iter().flat_map(|script| script.sources().flatten());
    let asked_for = arguments.into_iter().any(|word| is_generated(word) && !word.starts_with(':'));
    let (mut in_header, mut generated) = (false, false);
    for number in 0..output.lines.len() {
        let line = &output.lines[number].text;
        if line.starts_with("diff --git ") {
            (in_header, generated) = (true, !asked_for && is_generated(line.trim_end()));
        } else if in_header && ["index ", "--- a/", "+++ b/"].iter().any(|start| line.starts_with(start)) {
            output.omit(number, Fate::Redundant);
        } else if line.starts_with("@@") || !in_header {
            in_header = false;
            generated &= line.starts_with(['@', '+', '-', ' ', '\\']);
            if generated {
                output.omit(number, Fate::Omitted("changes to a generated file"));
            }
        }
    }
}

fn is_generated(path: &str) -> bool {
    GENERATED_NAMES.iter().any(|name| path.ends_with(name))
}

/// Puts each commit's hash, author and date on one line, and closes up the blank lines.
pub fn log(output: &mut Output) {
    let mut in_message = false;
    for number in 0..output.lines.len() {
        let field = |ahead: usize, name: &str| output.lines.get(number + ahead)?.text.strip_prefix(name).map(str::trim);
        let commit = field(0, "commit ").filter(|hash| hash.bytes().take_while(u8::is_ascii_hexdigit).count() >= 40);
        if let Some((hash, author, date)) =
            commit.and_then(|hash| Some((hash, field(1, "Author:")?, field(2, "Date:")?)))
        {
            let line = format!(
                "commit {}{} {author} {date}",
                &hash[..12],
                hash.trim_start_matches(|c: char| c.is_ascii_hexdigit())
            );
            output.change(number, line);
            (number + 1..=number + 2).for_each(|joined| output.omit(joined, Fate::Redundant));
            in_message = true;
        } else if in_message && output.lines[number].text.trim().is_empty() {
            output.omit(number, Fate::Redundant);
        } else if output.is_shown(number) {
            in_message &= output.lines[number].text.starts_with(' ');
        }
    }
}
