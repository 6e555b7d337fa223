//! Reviewed replays. A case that `replay --export` wrote joins them when it is put into tests/snapshots.

use crate::harness::home::{Home, files_under};
use crate::harness::script::{Script, bash, read, source};
use crate::harness::{project_file, snapshot};
use serde_json::json;
use token_optimizer::events::HOUR;

/// A little of everything: a re-read, noise, a failure, a pause, a branch and a compaction.
pub fn busy_session() -> Script {
    let mut script = Script::new("busy");
    let (parser, tests) =
        (source("parser", 120), (0..80).map(|test| format!("test case_{test} ... ok\n")).collect::<String>());
    script.user("Fix the parser.");
    script.turn("I will read it.", &[read("parser.ts", &parser), read("AGENTS.md", &source("rules", 8))]);
    script.turn("", &[("bash", json!({ "command": "cargo test" }), Err("test adds ... FAILED".into()))]);
    script.turn(
        "Found it.",
        &[(
            "edit",
            json!({ "path": "parser.ts", "edits": [{ "oldText": "parser_OUT_60 ", "newText": "fixed " }] }),
            Ok("Done.".into()),
        )],
    );
    script.turn("", &[read("parser.ts", &parser.replace("parser_OUT_60 ", "fixed ")), bash("cargo test", &tests)]);
    script.reads("lexer", 8);
    script.turn("Fixed.", &[]);
    script.now += HOUR;
    script.user("Now the printer.");
    let fork_point = script.leaf;
    script.reads("wrong", 2);
    script.leaf = fork_point;
    script.turn(
        "",
        &[(
            "edit",
            json!({ "path": "lexer0.ts", "oldText": "export const lexer0_OUT_7 =", "newText": "x" }),
            Ok("Done.".into()),
        )],
    );
    script.entry(json!({ "type": "compaction", "summary": "The parser is fixed.", "firstKeptEntryId": format!("e{}", script.entries.len() - 2) }));
    script.turn("Done.", &[]);
    script
}

fn replay(script: &Script, options: &[&str]) -> String {
    let home = Home::new();
    home.save("session.jsonl", script.file());
    home.out(&[&["replay", "session.jsonl"], options].concat())
}

fn long_run() -> Script {
    let mut script = Script::new("long");
    script.user("Read everything.");
    script.reads("file", 70);
    script
}

#[test]
fn a_busy_session() {
    snapshot("replay-busy", &replay(&busy_session(), &["--timeline"]));
    snapshot("replay-busy-diff", &replay(&busy_session(), &["--diff", "4", "5"]));
    let view = replay(&busy_session(), &["--view", "14"]);
    snapshot(
        "replay-busy-view",
        &view.lines().filter(|line| !line.starts_with("export")).collect::<Vec<_>>().join("\n"),
    );
}

#[test]
fn a_long_run_in_each_mode() {
    for mode in ["trim", "clear", "fold"] {
        snapshot(&format!("replay-long-{mode}"), &replay(&long_run(), &["--mode", mode]));
    }
}

#[test]
fn a_small_window_and_other_prices() {
    snapshot(
        "replay-backstop",
        &replay(&long_run(), &["--window", "128000", "--prices", "1.32,3.96,0.044,0", "--cache", "prefix"]),
    );
}

#[test]
fn a_model_without_prices() {
    let mut script = Script::new("local");
    script.priced = false;
    script.user("Read everything.");
    script.reads("file", 25);
    snapshot("replay-unpriced", &replay(&script, &[]));
}

#[test]
fn exported_cases() {
    let cases: Vec<_> = files_under(&project_file("tests/snapshots"))
        .into_iter()
        .filter(|file| file.extension().is_some_and(|end| end == "jsonl"))
        .collect();
    assert!(!cases.is_empty());
    for case in cases {
        snapshot(
            &format!("case-{}", case.file_stem().unwrap().display()),
            &Home::new().out(&["replay", case.to_str().unwrap(), "--timeline"]),
        );
    }
}
