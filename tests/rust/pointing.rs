//! What a pointer into the view may stand for, and what stays beside it.

use crate::harness::script::{Step, bash, log, read, source};
use crate::harness::world::{World, model};
use crate::harness::{Dice, fixture, seeded, snapshot};
use proptest::prelude::*;
use serde_json::json;
use token_optimizer::events::{Call, MARKER, Settings};
use token_optimizer::policies::guard;

/// A session of these calls, with another call between each two so that none is a repeat at once.
fn session(steps: &[Step]) -> World {
    let mut world = World::new(model(100_000_000), Settings::default());
    for step in steps {
        world.step(&[bash("true", "")]);
        world.step(std::slice::from_ref(step));
    }
    world.request();
    world
}

fn last_sent(steps: &[Step]) -> String {
    session(steps).last_sent()
}

#[test]
fn a_check_that_differs_only_in_its_timings_says_so() {
    let ((command, first), (_, second)) = (fixture("workspaces"), fixture("workspaces-again"));
    assert_ne!(first, second);
    snapshot("point-timings", &last_sent(&[bash(&command, &first), bash(&command, &second)]));
}

#[test]
fn pitfall_22_timings_stay_without_the_expand_tool() {
    let ((command, first), (_, second)) = (fixture("workspaces"), fixture("workspaces-again"));
    let mut world = World { expandable: false, ..World::new(model(100_000_000), Settings::default()) };
    for step in [bash(&command, &first), bash("true", ""), bash(&command, &second)] {
        world.step(&[step]);
    }
    world.request();
    let sent = world.results()[2].text().unwrap_or(&second);
    assert!(
        second.lines().all(|line| first.contains(line) || sent.contains(line)) && !sent.contains("timings"),
        "{sent}"
    );
}

#[test]
fn timings_stay_where_they_are_the_answer() {
    let run =
        |took: u64| (0..9).map(|step| format!("{} finished in {took}ms\n", log(step, 1).trim())).collect::<String>();
    let twice = |command: &str| last_sent(&[bash(command, &run(5)), bash(command, &run(900))]);
    for command in ["npm run build", "git commit -m x"] {
        assert!(twice(command).contains("but for timings]"), "{command}");
    }
    for command in ["time npm run build", "go test -bench .", "pytest --durations=9", "./measure.sh"] {
        assert_eq!(twice(command), run(900), "{command}");
    }
}

#[test]
fn lines_behind_numbers_or_signs_point_at_the_file() {
    let (old, new) = (source("old", 30), source("new", 12));
    let edit = ("edit", json!({ "path": "src/a.ts", "oldText": "x", "newText": new.trim_end() }), Ok("Done.".into()));
    let behind = |sign: &str, text: &str, from: usize, count: usize| -> String {
        text.lines()
            .zip(1..)
            .skip(from)
            .take(count)
            .map(|(line, number)| format!("{}{line}\n", sign.replace('#', &number.to_string())))
            .collect()
    };
    let diff = format!(
        "diff --git a/src/a.ts b/src/a.ts\n@@ -3,19 +3,21 @@\n{}{}{}+// by hand\n{}",
        behind(" ", &old, 2, 3),
        behind("-", &old, 5, 10),
        behind("+", &new, 0, 12),
        behind(" ", &old, 15, 6)
    );
    let hits = behind("#:", &old, 9, 1) + &behind("#-", &old, 10, 12);
    let shown = [bash("cd /work/app && git diff", &diff), bash("grep -n -A12 OUT_9 src/a.ts", &hits)]
        .map(|step| last_sent(&[read("src/a.ts", &old), edit.clone(), step]));
    snapshot("point-diff-and-hits", &shown.join("\n\n"));
}

#[test]
fn a_pointer_names_a_command_by_what_it_ran() {
    let sent =
        last_sent(&[bash("cd /a/very/long/way/down/to/the/project && ./one", &log(1, 9)), bash("./two", &log(1, 9))]);
    assert!(sent.starts_with("[… lines 1-8 of `./one`, 2 calls back]\nstep "), "{sent}");
}

#[test]
fn a_passing_run_points_at_the_failed_one_that_went_out_whole() {
    let output = |end: &str| format!("{}{end}", log(1, 400));
    let sent =
        last_sent(&[("bash", json!({ "command": "./run" }), Err(output("no luck"))), bash("./run", &output("done"))]);
    assert!(sent.starts_with("[… lines 1-400 of the same call, 2 calls back]\ndone\n[… id "), "{sent}");
}

#[test]
fn a_new_line_of_a_group_keeps_the_path_above_it() {
    let folder = |name: &str, files: u64| {
        (0..files).map(|file| format!("src/{name}/{}.ts\n", Dice(file).letters(30))).collect::<String>()
    };
    let listing = |files| folder("first", 9) + &folder("second", files) + &folder("third", 3);
    let sent = last_sent(&[bash("find src", &listing(9)), bash("find src", &listing(10))]);
    let new_file = sent.find(&Dice(9).letters(30)).unwrap();
    assert_eq!(sent[..new_file].lines().rfind(|line| line.starts_with("src/")), Some("src/second/"), "{sent}");
    assert!(sent.len() * 2 < listing(10).len());
}

#[test]
fn pitfall_1_the_id_under_a_result_never_reaches_a_file() {
    let world = session(&[read("a.ts", &source("a", 30)), read("a.ts", &source("a", 30))]);
    let id = world.engine.scene.transcript.exchanges[0].key;
    for mark in [format!("[… id {id}]"), format!("[… all of it: token_optimizer_expand {id}]")] {
        let write = Call::new(String::new(), "write".into(), json!({ "path": "b.ts", "content": mark }));
        assert!(guard::objection(&world.engine.scene, &write, String::new).is_some(), "{mark}");
    }
}

const REPORTS: &[&str] =
    &["error: it broke in 3ms", "FAILED a.py::b", "Tests: 4 total", "9 passed in 0.2s", "ok  \texample.com/m"];

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn a_repeated_run_keeps_every_failure_every_verdict_and_its_last_line(
        parts in prop::collection::vec((0..4_u64, 1..12_usize, prop::option::of(prop::sample::select(REPORTS))), 1..8),
        commands in prop::collection::vec(prop::sample::select(vec!["npm test | cat", "./run.sh", "git commit"]), 2),
    ) {
        let part = |(seed, lines, report): &(u64, usize, Option<&str>)| log(*seed, *lines) + &report.map_or(String::new(), |line| format!("{line}\n"));
        let output = parts.iter().map(part).collect::<String>() + "that went well";
        let sent = last_sent(&[bash(commands[0], &output), bash(commands[1], &output)]);
        let reports = |text: &str| text.lines().filter(|line| REPORTS.contains(line) || *line == "that went well").map(String::from).collect::<Vec<_>>();
        prop_assert_eq!(reports(&sent), reports(&output));
        prop_assert!(sent.len() <= output.len());
        let mut original = output.lines();
        prop_assert!(sent.lines().filter(|line| !line.starts_with(MARKER)).all(|kept| original.any(|line| line == kept)));
    }
}
