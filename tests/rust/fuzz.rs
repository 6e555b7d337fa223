//! Mutates real input for the protocol, the session reader and the trimmers. `FUZZ_ROUNDS` runs it for longer.

use crate::harness::home::{Home, files_under};
use crate::harness::script::bash;
use crate::harness::world::{World, model};
use crate::harness::{Dice, project_file};
use crate::replays::busy_session;
use serde_json::{Value, json};
use std::io::Write;
use std::process::Stdio;
use token_optimizer::events::{Call, Redact, Settings};
use token_optimizer::pi::{Charges, Session, decode};
use token_optimizer::policies::redact::Redactor;
use token_optimizer::policies::trim::{self, Repeat};
use token_optimizer::projections::action::Action;
use token_optimizer::replay::{Assumptions, analyse};

fn rounds(usual: usize) -> usize {
    std::env::var("FUZZ_ROUNDS").map_or(usual, |times| usual * times.parse::<usize>().unwrap())
}

const TOKENS: &[&str] = &[
    "\n",
    "\r",
    "\"",
    "\\",
    "😀",
    "\x1b[",
    "{",
    "[",
    "]",
    ":",
    "-1-",
    "/",
    "|",
    "'",
    "error",
    "\\ud800",
    "diff --git ",
    "commit ",
    "   ",
    "\0",
];

fn mutate(text: &str, dice: &mut Dice) -> String {
    let mut bytes = text.as_bytes().to_vec();
    for _ in 0..=dice.below(6) {
        let start = dice.below(bytes.len() + 1);
        let range = start..bytes.len().min(start + dice.below(60));
        let new = match dice.below(4) {
            0 => vec![],
            1 => bytes[range.clone()].repeat(dice.below(60)),
            _ => TOKENS[dice.below(TOKENS.len())].repeat(1 + 600 * dice.below(8) / 7).into_bytes(),
        };
        bytes.splice(range, new);
    }
    decode(&bytes).into_owned()
}

/// Replaces one value somewhere inside with one of another type or an extreme size.
fn twist(value: &mut Value, dice: &mut Dice) {
    let children: Vec<&mut Value> = match value {
        Value::Object(fields) => fields.values_mut().collect(),
        Value::Array(list) => list.iter_mut().collect(),
        _ => vec![],
    };
    let place = dice.below(children.len().max(1));
    if let Some(child) = children.into_iter().nth(place).filter(|_| dice.below(8) > 0) {
        return twist(child, dice);
    }
    let others = [
        json!(null),
        json!(0),
        json!(1),
        json!(-1),
        json!(u64::MAX),
        json!(1e300),
        json!(""),
        json!("e3"),
        json!([]),
        json!({}),
        json!(true),
    ];
    *value = others[dice.below(others.len())].clone();
}

fn real_output() -> Vec<String> {
    let fixtures = files_under(&project_file("tests/fixtures/output"));
    fixtures.iter().map(|file| std::fs::read_to_string(file).unwrap()).collect()
}

#[test]
fn the_trimmers_and_the_redactor_take_anything() {
    let texts = real_output();
    let mut dice = Dice(11);
    for _ in 0..rounds(3000) {
        let (command, output) = texts[dice.below(texts.len())].split_once('\n').unwrap();
        let command = if dice.below(3) == 0 { mutate(&command[2..], &mut dice) } else { command[2..].into() };
        let (output, tool) = (mutate(output, &mut dice), ["bash", "bash", "grep", "mcp"][dice.below(4)]);
        let action = Action::of(&Call::new(String::new(), tool.into(), json!({ "command": command })), "/p");
        assert!(trim::shorten(&output, &action, Repeat::No).is_none_or(|short| short.text.len() < output.len()));
        assert!(Redactor::default().redact(&output).is_empty() == output.is_empty());
    }
}

#[test]
fn the_pointers_take_any_change_of_what_is_in_view() {
    let texts = real_output();
    let mut dice = Dice(17);
    for _ in 0..rounds(200) {
        let (command, output) = texts[dice.below(texts.len())].split_once('\n').unwrap();
        let mut world = World::new(model(100_000_000), Settings::default());
        world.step(&[bash("cat earlier", output), bash(&command[2..], &mutate(output, &mut dice))]);
        let sign = ["", "+", " ", "1:"][dice.below(4)];
        let changed = mutate(&format!("@@ -1 +1 @@\n{output}").replace('\n', &format!("\n{sign}")), &mut dice);
        world.step(&[bash("true", "")]);
        world.step(&[bash(&command[2..], &changed)]);
        world.request();
        assert!(world.results()[3].text().is_none_or(|sent| sent.len() < changed.len()));
    }
}

#[test]
fn the_session_reader_and_replay_take_anything() {
    let (script, mut dice) = (busy_session(), Dice(13));
    let header = script.file().lines().next().unwrap().to_owned();
    for _ in 0..rounds(150) {
        let mut entries = script.entries.clone();
        for _ in 0..12 {
            let at = dice.below(entries.len());
            twist(&mut entries[at], &mut dice);
        }
        let body: String = entries.iter().map(|entry| format!("{entry}\n")).collect();
        let text = format!("{header}\n{}", mutate(&body, &mut dice));
        let (session, charges) = (Session::parse(&text).unwrap(), Charges::parse(&text).unwrap());
        let assumptions = Assumptions { window: Some(40_000), ..Assumptions::default() };
        let bill = analyse(&session, &assumptions, None, Some(&Redactor::default())).bill;
        assert!(bill.requests <= charges.billed.len() + charges.damaged.len() && !bill.optimized_cost.is_nan());
    }
}

fn serve(home: &Home, input: Vec<u8>) -> Vec<Value> {
    let mut child = home
        .command(&["serve"])
        .env("TOKEN_OPTIMIZER_LOG", "error")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stdin = child.stdin.take().unwrap();
    std::thread::spawn(move || stdin.write_all(&input));
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    output.stdout.split_inclusive(|&byte| byte == b'\n').map(|line| serde_json::from_slice(line).unwrap()).collect()
}

fn envelope(call: Value) -> Value {
    json!({ "id": 1, "at": 1_780_000_000_000_u64, "call": call })
}

#[test]
fn the_server_answers_every_line() {
    let (home, mut dice) = (Home::granted(), Dice(17));
    let messages: Vec<Value> =
        busy_session().entries.iter().filter_map(|entry| entry.get("message").cloned()).take(12).collect();
    let model = json!({ "contextWindow": 20_000, "cost": { "input": 1, "cacheRead": 0.1, "tiers": [{ "inputTokensAbove": 9 }] }, "promptCache": { "short": 1 } });
    let notes = json!([{ "whole": { "from": 1, "through": 2 } }, "compacted"]);
    let history = |kept: usize| json!({ "kept": kept, "added": messages[kept..], "notes": notes, "moved": false, "model": model });
    let command = |line| json!({ "Command": { "line": line, "interactive": false, "moment": { "model": model, "usage": 5 }, "piVersion": "1", "sources": [] } });
    let calls = [
        json!({ "Context": { "history": history(0), "expandable": true, "warmedAt": 1, "judgeAvailable": true } }),
        json!({ "Sync": history(4) }),
        json!({ "Answered": { "message": messages[2] } }),
        json!({ "Expand": { "archiveId": "call_2_0", "offset": 1, "limit": 2, "pattern": "OUT", "forUser": true, "kept": 0, "added": messages, "more": false } }),
        json!({ "Guard": { "tool": "write", "input": { "path": "a", "content": "[… x]" } } }),
        json!({ "Compacting": { "forced": true } }),
        json!({ "Judged": [["00000000", 0.5]] }),
        json!({ "Settled": null }),
        command("token-optimizer why"),
        command("token-optimizer status"),
        command("compact-thresholds"),
    ];
    let open = json!({ "Open": { "version": env!("CARGO_PKG_VERSION"), "remedy": "", "session": "s", "project": home.path(""), "trusted": true } });
    let mut lines = vec![envelope(open).to_string()];
    for _ in 0..rounds(1500) {
        let mut call = envelope(calls[dice.below(calls.len())].clone());
        (0..dice.below(3)).for_each(|_| twist(&mut call, &mut dice));
        lines.push(if dice.below(8) == 0 {
            mutate(&call.to_string(), &mut dice).replace('\n', "")
        } else {
            call.to_string()
        });
    }
    let replies = serve(&home, (lines.join("\n") + "\n").into_bytes());
    assert_eq!(replies.len(), lines.len());
    assert!(replies.iter().filter(|reply| reply["error"].is_null()).count() > lines.len() / 4);
}

#[test]
fn past_the_limits_the_refusal_is_clear() {
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let call = format!("{{\"id\":1,\"at\":1,\"call\":{{\"Guard\":{{\"tool\":\"write\",\"input\":{deep}}}}}}}\n");
    let replies = serve(&Home::new(), [call.into_bytes(), vec![b' '; 257 << 20]].concat());
    assert!(replies[0]["error"].as_str().unwrap().contains("recursion limit"));
    assert_eq!(replies[1]["error"], "a call may be at most 256 MiB long");
}
