//! The commands that read Pi's session files.

use crate::harness::home::{Home, files_under, finish};
use crate::harness::script::{Script, bash, read, source};
use crate::harness::snapshot;
use crate::replays::busy_session;
use serde_json::{Value, json};
use std::process::Stdio;
use token_optimizer::events::DAY;

fn history() -> Home {
    let home = Home::new();
    home.save("agent/sessions/--app--/1_busy.jsonl", busy_session().file());
    let mut local = Script::new("local").in_project("/work/notes");
    (local.now, local.priced, local.model) = (local.now + 5 * DAY, false, "llama");
    local.user("Hello");
    local.reads("note", 3);
    home.save("agent/sessions/--notes--/2_local.jsonl", local.file());
    home
}

fn totals(home: &Home, path: &str) -> [Value; 2] {
    ["report", "replay"].map(|command| home.json(&[command, path])["total"].clone())
}

#[test]
fn reports_in_each_grouping_and_form() {
    let home = history();
    let tables = ["day", "week", "project", "model", "session", "tool"].map(|by| home.out(&["report", "--by", by]));
    snapshot("report", &[tables.join("\n"), home.out(&["report", "--csv"]), home.out(&["replay"])].join("\n"));
    assert_eq!(home.json(&["report", "--by", "tool"])["total"], home.json(&["report"])["total"]);
    let replayed = home.json(&["replay"]);
    assert!(
        (replayed["total"]["recordedCost"].as_f64().unwrap()
            - home.json(&["report"])["total"]["cost"].as_f64().unwrap())
        .abs()
            < 1e-6
    );
    assert_eq!(
        (&replayed["sessions"][1]["id"], &replayed["sessions"][1]["plainCost"]),
        (&json!("local"), &Value::Null),
        "unknown is not 0"
    );
    assert!(!home.store().root().exists(), "they store nothing");
}

#[test]
fn dates_are_local_and_inclusive() {
    let home = history();
    let days = |zone: &str, range: &[&str]| {
        let ran = finish(home.command(&[&["report", "--json"], range].concat()).env("TZ", zone));
        serde_json::from_str::<Value>(&ran.out).unwrap()["rows"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| row["key"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(days("UTC", &["--since", "2026-05-28", "--until", "20260528"]), ["2026-05-28"]);
    assert_eq!(days("JST-9", &["--since", "2026-05-29"]), ["2026-05-29", "2026-06-03"]);
    assert!(home.run(&["report", "--since", "01/02/2026"]).err.contains("YYYY-MM-DD"));
}

#[test]
fn pitfall_18_a_session_that_was_forked_twice_counts_once() {
    let (home, mut script) = (Home::new(), Script::new("first"));
    script.user("Go");
    for name in ["first", "second", "third"] {
        if name != "first" {
            script.fork(name);
        }
        script.reads(name, 3);
        home.save(&format!("all/{name}.jsonl"), script.file());
    }
    let ([report, replay], [whole, _]) = (totals(&home, "all"), totals(&home, "all/third.jsonl"));
    assert_eq!((report, &replay["requests"]), (whole, &json!(9)));
    assert!(
        replay["saved"].as_f64().unwrap() < 0.0 && home.out(&["replay", "all"]).contains("saving    -$0."),
        "a loss has its sign"
    );
}

#[test]
fn every_entry_with_usage_counts() {
    let (home, mut script) = (Home::new(), Script::new("s"));
    let usage = json!({ "input": 10, "cost": { "total": 1.0 } });
    for kind in ["usage", "compaction", "branch_summary"] {
        script.entry(json!({ "type": kind, "summary": "s", "usage": usage }));
    }
    script.message(json!({ "role": "toolResult", "toolName": "codemode", "content": [], "usage": usage }));
    home.save("s.jsonl", script.file());
    let [report, replay] = totals(&home, "s.jsonl");
    assert_eq!((&report["cost"], &replay["recordedCost"]), (&json!(4.0), &json!(4.0)));
}

#[test]
fn a_file_as_people_save_it_gives_the_same_result() {
    let (home, clean) = (Home::new(), busy_session().file());
    home.save("clean.jsonl", &clean);
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let unknown = "{\"type\":\"hologram\",\"id\":\"x\",\"parentId\":null,\"content\":5,\"usage\":\"n/a\"}\n";
    let variants = [
        clean.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{clean}").into_bytes(),
        format!("\n{}", clean.replace('\n', "\n \n")).into_bytes(),
        clean.trim_end().as_bytes().to_vec(),
        format!("{clean}{{\"type\":\"message\",\"message\":{{\"role\":\"assi").into_bytes(),
        clean.replace("Fix the", "\\ud83d the").into_bytes(),
        format!("{clean}{unknown}").into_bytes(),
        utf16,
    ];
    for (number, variant) in variants.iter().enumerate() {
        home.save("variant.jsonl", variant);
        assert_eq!(totals(&home, "variant.jsonl"), totals(&home, "clean.jsonl"), "variant {number}");
        assert_eq!(
            home.run(&["report", "variant.jsonl"]).err + &home.run(&["replay", "variant.jsonl"]).err,
            "",
            "variant {number}"
        );
    }
}

#[test]
fn version_1_has_no_ids_and_cuts_by_index() {
    let (home, mut script) = (Home::new(), Script::new("old"));
    script.user("Go");
    script.reads("a", 3);
    script.entry(json!({ "type": "compaction", "summary": "So far.", "firstKeptEntryIndex": 7 }));
    script.turn("Done.", &[]);
    for entry in &mut script.entries {
        entry.as_object_mut().unwrap().retain(|field, _| field != "id" && field != "parentId");
    }
    home.save("old.jsonl", script.file());
    let view = home.out(&["replay", "old.jsonl", "--view", "4"]);
    assert_eq!(["So far.", "a1_OUT", "a2_OUT"].map(|text| view.contains(text)), [true, false, true]);
}

#[test]
fn a_damaged_line_is_skipped_with_its_place_and_costs_no_history() {
    let (home, mut script) = (Home::new(), Script::new("s"));
    script.user("Go");
    script.reads("a", 3);
    home.save("s.jsonl", script.file().replace("\"Now a1.\"", "oops"));
    for command in ["report", "replay"] {
        let ran = home.run(&[command, "s.jsonl"]);
        assert_eq!((ran.code, &*ran.err), (0, "warning: s.jsonl:6: skipped a damaged line (expected value)\n"));
    }
    assert!(home.out(&["replay", "s.jsonl", "--view", "2"]).contains("a0_OUT"));
}

#[test]
fn bad_input_is_named() {
    let home = history();
    home.save("notes/other.jsonl", "{\"type\":\"user\"}\n");
    let cases: [(&[&str], &str); 7] = [
        (&["report", "notes/other.jsonl"], "notes/other.jsonl: it is not a Pi session"),
        (&["replay", "notes/other.jsonl"], "notes/other.jsonl: it is not a Pi session"),
        (&["report", "absent"], "absent: cannot read it"),
        (&["replay", "absent"], "is no file or folder, and no session has that id"),
        (&["replay", "--set", "keepRecentTokens=1"], "from 2000 to 100000"),
        (&["replay", "busy", "--view", "99"], "requests are 1 to 17"),
        (&["replay", "--timeline"], "need one session"),
    ];
    for (command, cause) in cases {
        let ran = home.run(command);
        assert!(ran.code == 2 && ran.err.contains(cause), "{command:?}: {}", ran.err);
    }
    let in_folder = home.run(&["report", "notes"]);
    assert!(in_folder.code == 0 && in_folder.err.contains("skipped") && in_folder.out.contains("No Pi sessions"));
}

#[test]
fn pis_session_folder_is_honoured() {
    let home = Home::new();
    home.save("elsewhere/a.jsonl", busy_session().file());
    assert!(home.out(&["replay"]).starts_with("No Pi sessions in"));
    assert!(finish(home.command(&["replay"]).env("PI_CODING_AGENT_SESSION_DIR", "~/elsewhere")).out.contains("busy"));
    home.save("agent/settings.json", r#"{"sessionDir": "~/elsewhere"}"#);
    assert!(home.out(&["replay"]).contains("busy"));
}

#[test]
fn text_from_sessions_stays_text() {
    let (home, mut script) = (Home::new(), Script::new("s").in_project("=cmd|\x1b[2J\"a\",b"));
    script.user("\x1b]0;title\x07");
    script.turn("", &[bash("echo \x1b[31m", &"same line again\n".repeat(90))]);
    script.turn("Done.", &[]);
    home.save("s.jsonl", script.file());
    for command in [
        &["report", "--by", "project"][..],
        &["report", "--by", "project", "--csv"],
        &["replay"],
        &["replay", "--view", "2"],
    ] {
        assert!(!home.out(&[command, &["s.jsonl"]].concat()).contains(['\x1b', '\x07']), "{command:?}");
    }
    assert!(
        home.out(&["report", "s.jsonl", "--by", "project", "--csv"]).contains("\n\"'=cmd|\\u{1b}[2J\"\"a\"\",b\",")
    );
}

#[test]
fn a_closed_pipe_is_no_error_and_colour_obeys_the_environment() {
    let home = history();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = home.command(&["replay"]).stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
    let coloured = |names: &[&str]| {
        finish(home.command(&["report", "absent"]).envs(names.iter().map(|name| (name, "1")))).err.contains('\x1b')
    };
    assert_eq!(
        [coloured(&[]), coloured(&["CLICOLOR_FORCE"]), coloured(&["CLICOLOR_FORCE", "NO_COLOR"])],
        [false, true, false]
    );
}

#[test]
fn an_exported_case_is_redacted_and_replays_by_itself() {
    let (home, mut script) = (Home::new(), busy_session());
    let key = format!("ghp_{}", "a1B2".repeat(9));
    script.user(&format!("Use {key}"));
    script.turn(
        "",
        &[read(".env", &source("dotenv", 3)), ("mcp_login", json!({ "password": "hunter2" }), Ok("Fine.".into()))],
    );
    home.save("s.jsonl", script.file());
    home.out(&["replay", "s.jsonl", "--mode", "clear", "--export", "case.jsonl"]);
    let case = std::fs::read_to_string(home.path("case.jsonl")).unwrap();
    assert_eq!(
        [&*key, "dotenv", "hunter2", "lexer3_OUT_9"].map(|text| case.contains(text)),
        [false, false, false, true]
    );
    let decisions = |command: &[&str]| {
        home.out(command).lines().filter(|line| line.starts_with("      ")).map(String::from).collect::<Vec<_>>()
    };
    assert_eq!(decisions(&["replay", "case.jsonl"]), decisions(&["replay", "s.jsonl", "--mode", "clear"]));
    assert_eq!(files_under(&home.path("")).len(), 2);
}

#[test]
fn doctor_gives_each_setting_its_source_and_each_problem_its_remedy() {
    let home = Home::granted();
    assert_eq!(home.run(&["doctor"]).code, 0);
    home.save("agent/token-optimizer/settings.json", "\u{feff}{\"mode\": \"clear\",\r\n\"judgeTimeoutMs\": 1}");
    home.save("agent/token-optimizer/redact-patterns.json", "[]");
    home.save("agent/settings.json", r#"{"packages": ["npm:pi-jev-compaction"]}"#);
    let ran = finish(home.command(&["doctor"]).env("PI_JEV_KEEP_RECENT_TOKENS", "9000"));
    for line in [
        "mode = \"clear\", from /",
        "keepRecentTokens = 9000, from PI_JEV_KEEP_RECENT_TOKENS",
        "from 100 to 60000, not 1",
        "must hold a JSON object",
        "pi-jev-compaction also",
    ] {
        assert!(ran.out.contains(line), "{line} in {}", ran.out);
    }
    assert_eq!((ran.code, ran.out.matches("PROBLEM").count(), ran.out.matches("Remedy: ").count()), (1, 3, 3));
}
