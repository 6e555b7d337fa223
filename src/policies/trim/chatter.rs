//! Lines that tools print on the way to their result. To teach it a tool, add a row.

use super::output::{Fate, Output};
use super::verdict_lines;
use crate::events::lines;
use crate::projections::action::Kind;
use regex::bytes::{Regex, RegexBuilder};
use std::{cell::LazyCell, sync::LazyLock};

pub struct Chatter {
    pub name: &'static str,
    /// What the marker calls these lines.
    kind: &'static str,
    /// Matches from the start of a line.
    pattern: &'static str,
    /// A line that it matches.
    pub example: &'static str,
    /// A page has ticks and rules too, so such lines count only where a check ran or something gave a verdict.
    needs_a_run: bool,
}

/// A line of this kind says that a test passed, even where the test's name speaks of errors.
const PASSED: &str = "passing tests";
/// Lines of this kind say nothing, and go without a marker.
const PADDING: &str = "padding";
/// Each is a verdict, so only a great many are counted, and the last stays.
const PACKAGES: &str = "passing packages";
const CODE: &str = "quoted code";
const BUILD: &str = "build progress";
const INSTALL: &str = "install progress";
const FRAMES: &str = "library frames";

const fn row(name: &'static str, kind: &'static str, pattern: &'static str, example: &'static str) -> Chatter {
    Chatter { name, kind, pattern, example, needs_a_run: false }
}

const fn in_a_run(row: Chatter) -> Chatter {
    Chatter { needs_a_run: true, ..row }
}

#[rustfmt::skip]
pub const CHATTER: &[Chatter] = &[
    row("cargo test", PASSED, r"test .+ \.\.\. ok\r?$| +PASS \[ *[\d.]+s\] ", "test parser::reports_an_error ... ok"),
    row("pytest", PASSED, r"\S+::.+ PASSED(?: +\[ *\d+%\])?\r?$|PASSED \S+::|(?:\S+\.py )?\.+ +\[ *\d+%\]\r?$", "tests/test_a.py::test_b PASSED [ 50%]"),
    row("unittest", PASSED, r"test\w* \([\w.]+\) \.\.\. ok\r?$", "test_sum (tests.Maths.test_sum) ... ok"),
    in_a_run(row("jest, vitest and node", PASSED, r" *(?:✓|✔|√) | ?PASS +\S+\.[cm]?[jt]sx?\b", "    ✓ throws an error (3 ms)")),
    in_a_run(row("tap", PASSED, r" *(?:ok \d+ - [^#]*$|# Subtest: |---\r?$|\.\.\.\r?$|duration_ms: [\d.]+\r?$|type: '(?:test|suite)'\r?$)", "ok 12 - adds")),
    row("go test", PASSED, r"=== (?:RUN|PAUSE|CONT) | *--- PASS: |\? +\t\S+\t\[no test files\]", "--- PASS: TestSum (0.00s)"),
    row("go packages", PACKAGES, r"ok  \t\S+\t(?:\(cached\)|[\d.]+s)\r?$", "ok  \texample.com/sums\t0.003s"),
    row("cargo build", BUILD, r" +(?:Compiling|Checking|Downloading|Downloaded|Fresh|Documenting|Adding) [\w-]+ v\d", "   Compiling serde v1.0.200"),
    row("make and cmake", BUILD, r"\[ *\d+%\] (?:Building|Linking|Built target) |\[\d+/\d+\] (?:Building|Compiling|Linking) |make\[\d+\]: (?:Entering|Leaving) ", "[ 12%] Building C object a.o"),
    row("bundlers", BUILD, r"\S+\.(?:js|css|map|woff2?|ttf|svg|png) +[\d.,]+ k?i?B", "dist/assets/index-4f2a.js   12.40 kB │ gzip: 4.10 kB"),
    row("docker", BUILD, r"[0-9a-f]{12}: (?:Pull|Wait|Verif|Download|Extract|Already)|#\d+ (?:sha256:|DONE |CACHED|extracting |transferring )", "4f4fb700ef54: Pull complete"),
    row("rustc and ruff", PADDING, r" +\|\r?$", "   |"),
    row("code frames", CODE, r" *\d* \| [^^]*$", "12 |     let unused = 1;"),
    row("pip and uv", INSTALL, r" *(?:Collecting |Requirement already satisfied: |Using cached |Downloading \S+ \(|(?:━|╸|╺)+ )| [+-] [\w.-]+==\d", "Collecting requests"),
    row("npm and pnpm", INSTALL, r"npm (?:http|timing|info|verbose) |Progress: resolved |add [@\w./-]+ \d", "npm http fetch GET 200 lodash 12ms"),
    row("go modules", INSTALL, r"go: (?:downloading|finding|extracting) ", "go: downloading example.com/m v1.2.0"),
    row("apt", INSTALL, r"(?:Get|Hit):\d+ |Selecting previously |Preparing to unpack |Unpacking \S+ \(|Setting up \S+ \(|Processing triggers |\(Reading database ", "Unpacking jq (1.6-2) ..."),
    row("git transfer", INSTALL, r"(?:remote: )?(?:Enumerating|Counting|Compressing|Receiving|Resolving|Writing) (?:objects|deltas): ", "Receiving objects: 100% (9/9), done."),
    row("curl", PADDING, r"  % Total +% Received % Xferd | +Dload +Upload +Total +Spent +Left +Speed\r?$", "  % Total    % Received % Xferd  Average Speed   Time"),
    row("node", PADDING, r"\(Use `node --trace-|Debugger attached\.\r?$|Waiting for the debugger to disconnect\.\.\.\r?$", "Debugger attached."),
    row("git status", PADDING, r#"  \(use "git "#, r#"  (use "git add <file>..." to update what will be committed)"#),
    row("stack traces", FRAMES, r#" +at .*(?:node_modules[/\\]|node:internal|node:async_hooks|/rustc/|\((?:native|<anonymous>)\))|\s+at (?:java|jdk|sun|org\.junit)\.| +File ".*(?:site-packages|/lib/python3)| +\d+: (?:<?(?:std|core)::|__rustc)"#, "    at Module._load (node:internal/modules/cjs/loader:1104:12)"),
    row("logs", "debug lines", r"\[?\d{4}-\d\d-\d\d[T ][\d:.,]+Z?\]? +\[?(?:DEBUG|TRACE)\b", "2026-05-01 10:00:00,123 DEBUG polling"),
];

/// A few such lines are news, such as the name of the one test that ran.
const LEAST_LINES: usize = 6;

fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(&format!("^(?:{pattern})")).unicode(false).build().expect("each row's pattern is valid")
}

/// One pass says whether any row matches; only then are the rows asked.
static ANY: LazyLock<Regex> =
    LazyLock::new(|| compile(&CHATTER.iter().map(|row| row.pattern).collect::<Vec<_>>().join("|")));
static EACH: LazyLock<Vec<Regex>> = LazyLock::new(|| CHATTER.iter().map(|row| compile(row.pattern)).collect());

pub fn warm_up() {
    LazyLock::force(&ANY);
    LazyLock::force(&EACH);
}

pub fn omit(output: &mut Output) {
    // What the model filtered for is what it wants.
    let filters = |words: &Vec<String>| matches!(&*words[0], "grep" | "rg" | "egrep" | "awk");
    let script = output.action.script.as_ref().filter(|script| !script.pipelines.iter().flatten().any(filters));
    if script.is_none() || !output.is_run() {
        return;
    }
    let (text, is_check) = (output.text, output.action.kind == Kind::Check);
    let mut found: Vec<(usize, usize)> = vec![];
    for (number, line) in output.lines.iter().enumerate() {
        let matches = |row: &usize| EACH[*row].is_match(line.text.as_bytes());
        let as_before = found.last().map(|&(_, row)| row).filter(matches);
        let row = as_before.or_else(|| ANY.is_match(line.text.as_bytes()).then(|| (0..CHATTER.len()).find(matches))?);
        found.extend(row.map(|row| (number, row)));
    }
    let mut counts = [0; CHATTER.len()];
    found.iter().for_each(|&(_, row)| counts[row] += 1);
    // The frame under an error is part of the report.
    let has_errors = output.lines.iter().any(|line| line.failure && line.text.contains("error"));
    let last_package = found.iter().rfind(|&&(_, row)| CHATTER[row].kind == PACKAGES).map(|&(number, _)| number);
    let ran_tests = LazyCell::new(|| is_check || !verdict_lines(lines(text)).is_empty());
    for (number, row) in found {
        let Chatter { name, kind, needs_a_run, .. } = CHATTER[row];
        let wanted = match kind {
            PADDING => false,
            PACKAGES => counts[row] < 5 * LEAST_LINES || Some(number) == last_package,
            CODE => has_errors || counts[row] < 5 * LEAST_LINES,
            _ => counts[row] < LEAST_LINES || needs_a_run && !*ran_tests,
        };
        if !wanted {
            output.rule = name;
            output.lines[number].failure &= kind != PASSED && kind != FRAMES;
            output.omit(number, if kind == PADDING { Fate::Redundant } else { Fate::Omitted(kind) });
            // Python prints a frame's source line and its carets under it.
            if kind == FRAMES && output.lines[number].text.trim_start().starts_with("File ") {
                let quoted = output.lines[number + 1..].iter().take_while(|line| line.text.starts_with("    ")).count();
                (number + 1..=number + quoted).for_each(|under| output.omit(under, Fate::Omitted(kind)));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_matches_its_example_first() {
        for (index, row) in CHATTER.iter().enumerate() {
            assert_eq!(
                EACH.iter().position(|regex| regex.is_match(row.example.as_bytes())),
                Some(index),
                "{}",
                row.name
            );
        }
    }
}
