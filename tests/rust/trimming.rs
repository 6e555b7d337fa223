//! Trimming, on real tools' output (tests/fixtures/output) and on generated output.

use crate::harness::home::files_under;
use crate::harness::script::{Step, bash, log};
use crate::harness::world::{World, model};
use crate::harness::{Dice, fixture, project_file, seeded, snapshot};
use proptest::prelude::*;
use serde_json::json;
use token_optimizer::events::{MARKER, Settings};

/// A result as it goes out on its first trip.
fn sent_with(settings: Settings, step: Step) -> String {
    let mut world = World::new(model(100_000_000), settings);
    world.step(&[step]);
    world.request();
    world.last_sent()
}

fn sent(step: Step) -> String {
    sent_with(Settings::default(), step)
}

#[test]
fn real_output() {
    let files = files_under(&project_file("tests/fixtures/output"));
    for name in files.iter().filter_map(|file| file.file_name()?.to_str()?.strip_suffix(".txt")) {
        let (command, output) = fixture(name);
        let short = sent(bash(&command, &output));
        let shown = if short == output { "unchanged".into() } else { short.replace('\r', "") };
        snapshot(
            &format!("trim-{name}"),
            &format!("$ {command}\n{} bytes to {}\n\n{shown}", output.len(), short.len()),
        );
        if name.ends_with("-pass") {
            assert!(
                output.lines().count() >= 200 && short.len() * 100 <= output.len() * 15,
                "{name}: {} of {}",
                short.len(),
                output.len()
            );
        }
    }
}

#[test]
fn pitfalls_3_and_4_failures_and_verdicts_survive_behind_a_pipe() {
    let expected: [(&str, &[&str]); 7] = [
        ("cargo-test-fail", &["test adds ... FAILED", "sums are off", "left: 2", "220 passed; 1 failed"]),
        ("pytest-fail", &["test_adds FAILED", "assert (1 + 1) == 3", "1 failed, 220 passed"]),
        ("pytest-import-error", &["No module named 'no_such_module'", "1 error"]),
        ("jest-fail", &["✕ adds", "Expected: 3", "Received: 2", "1 failed, 221 passed"]),
        ("vitest-fail", &["expected 2 to be 3", "1 failed | 221 passed"]),
        ("node-test-fail", &["✖ adds", "sums are off", "fail 1"]),
        ("go-test-fail", &["--- FAIL: TestAdds", "got 2, want 3"]),
    ];
    for (name, lines) in expected {
        let (command, output) = fixture(name);
        let short = sent(bash(&command, &output));
        lines.iter().for_each(|line| assert!(short.contains(line), "{name} lost {line}"));
    }
    let table: String = (0..300).map(|row| format!("{}.ts | 9{} | 88 |\n", Dice(row).letters(12), row % 10)).collect();
    for verdict in [
        "Tests: 412 passed, 412 total",
        "test result: ok. 9 passed",
        "BUILD SUCCESSFUL in 4s",
        "[INFO] BUILD SUCCESS",
        "web:build: Build success in 2s",
        "✅ All checks passed!",
        "Found 3 PROBLEMS",
        "a.py:3:1: F401 unused",
    ] {
        assert!(sent(bash("./check | cat", &format!("{}{verdict}\n{table}", log(2, 200)))).contains(verdict));
    }
}

#[test]
fn pitfall_17_what_is_small_failed_exact_or_exempt_goes_out_whole() {
    let long = log(2, 400);
    let whole = [
        bash("echo", &"\x1b[1mx\x1b[0m".repeat(7)),
        ("bash", json!({ "command": "make" }), Err(long.clone())),
        bash("cd src && sed -n '1,400p' a.txt", &long),
        bash("git show HEAD:a.txt", &long),
        ("subagent", json!({}), Ok(long.clone())),
        ("ask_user", json!({}), Ok(long.clone())),
    ];
    for step in whole {
        assert_eq!(&sent(step.clone()), step.2.as_ref().unwrap_or_else(|text| text), "{}", step.1);
    }
    let exempt =
        Settings { exempt_tools: vec!["mcp_*".into()], exempt_commands: vec!["make".into()], ..Settings::default() };
    for (step, is_exempt) in [
        (bash("cd x && make all", &long), true),
        (("mcp_docs", json!({}), Ok(long.clone())), true),
        (bash("makeup", &long), false),
    ] {
        assert_eq!(sent_with(exempt.clone(), step) == long, is_exempt);
    }
}

#[test]
fn pis_own_search_tools_and_other_tools() {
    let hits: String = (1..30)
        .map(|line| format!("src/deep/folder/a.ts:{line}: total\nsrc/deep/folder/a.ts-{}- context\n", line + 100))
        .collect();
    assert!(sent(("grep", json!({}), Ok(hits))).starts_with("src/deep/folder/a.ts\n 1: total\n 101- context\n"));
    let paths: String = (1..40).map(|number| format!("src/deep/folder/{number}.ts\n")).collect();
    assert!(sent(("find", json!({}), Ok(paths))).starts_with("src/deep/folder/\n 1.ts\n 2.ts\n"));
    let page: String = (0..12)
        .map(|section| {
            format!(
                "## Section {section}\n{}",
                (0..30)
                    .map(|line| format!("Prose on {} and more.\n", Dice(section * 30 + line).letters(20)))
                    .collect::<String>()
            )
        })
        .collect();
    let short = sent(("fetch_url", json!({}), Ok(page)));
    assert!(
        short.matches("## Section").count() == 12 && short.len() < 6000 && short.contains("add a pattern to search it")
    );
    let numbers = format!("{{\n{:400}\"big\": 12345678901234567890123, \"big\": 1.10, \"text\": \"a  \\\" b\"\n}}", "");
    assert!(
        sent(("mcp_api", json!({}), Ok(numbers)))
            .starts_with("{\"big\":12345678901234567890123,\n\"big\":1.10,\n\"text\":\"a  \\\" b\"}")
    );
}

#[test]
fn a_long_page_keeps_headings_of_every_level_to_its_end() {
    let heading = |section: u64| match section % 7 {
        0 => format!("Part {section} of the manual\n-----"),
        level => format!("{} Part {section} of the manual", "#".repeat(level as usize)),
    };
    let prose =
        |section: u64| (0..30).map(move |line| format!("Prose on {}.\n", Dice(section * 30 + line).letters(30)));
    let page: String =
        (0..90).map(|section| format!("{}\n{}", heading(section), prose(section).collect::<String>())).collect();
    let short = sent(("fetch_url", json!({}), Ok(page.clone())));
    assert!((0..90).all(|section| short.contains(&format!("Part {section} of the manual\n"))));
    assert!(short.len() * 10 < page.len());
    let only_headings: String = (0..3000).map(|section| format!("## {}\n", Dice(section).letters(30))).collect();
    assert!(sent(("fetch_url", json!({}), Ok(only_headings))).len() < 12_000);
}

#[test]
fn a_compilers_reports_keep_their_place_and_words_behind_a_shared_path() {
    let reports =
        |form: fn(u64, u64) -> String| (0..300).map(|line| form(line / 50, line)).collect::<Vec<_>>().join("\n");
    let forms: [fn(u64, u64) -> String; 3] = [
        |file, line| {
            format!("packages/app/src/modes/part{file}.ts({line},3): error TS2304: no {}", Dice(line).letters(20))
        },
        |file, line| format!("packages/app/src/modes/part{file}.py:{line}:1: F401 `{}` unused", Dice(line).letters(20)),
        |file, line| format!("a{file}.py:{line}:1: F401 `{}` unused", Dice(line).letters(20)),
    ];
    for output in forms.map(reports) {
        let (short, mut path, mut rebuilt) = (sent(bash("npm run lint | cat", &output)), "", vec![]);
        for line in short.lines().filter(|line| !line.starts_with(MARKER)) {
            match line.strip_prefix(' ') {
                Some(rest) => rebuilt.push(format!("{path}{}{rest}", if rest.starts_with('(') { "" } else { ":" })),
                None => path = line,
            }
        }
        assert_eq!(rebuilt.join("\n"), output);
    }
    let few = "packages/app/src/modes/part.ts(1,3): error TS2304: Cannot find name 'it'.\n".repeat(4);
    assert_eq!(sent(bash("tsc | cat", &few)), few);
}

#[test]
fn a_verdict_inside_json_survives_the_size_limit() {
    let output = format!("{}{{\n  \"summary\": \"412 passed\"\n}}\n{}", log(1, 200), log(2, 200));
    assert!(sent(bash("./check", &output)).contains("412 passed"));
}

#[test]
fn a_pages_rules_and_ticks_are_not_passing_tests() {
    let page: String = (0..9)
        .map(|part| format!("{}\n---\n✓ works offline, in {}\n", Dice(part).letters(30), Dice(part).letters(40)))
        .collect();
    assert_eq!(sent(bash("curl -s example.com/guide", &page)), page);
    assert!(sent(bash("./test.sh", &format!("{page}9 passed"))).contains("passing tests"));
}

#[test]
fn a_long_failure_stays_whole_and_minified_source_above_it_does_not() {
    let code: String = (0..200).map(|name| format!("var {}=1;", Dice(name).letters(9))).collect();
    let line = format!("{code}throw new Error(why);{code}");
    assert!(sent(bash("./run", &format!("a\nb\nc\n{line}\nend"))).contains(&line));
    let short = sent(bash("./run", &format!("/app/bundle.cjs:2\n{line}\n     ^\n\nError: why")));
    assert!(short.len() < 1200 && short.contains("throw new Error(why)") && short.contains("\nError: why"), "{short}");
}

#[test]
fn a_file_that_is_searched_or_changed_in_place_is_not_a_read() {
    let long = log(2, 800);
    assert!(sent(bash("tail -800 app.log | rg step", &long)).len() < long.len() / 3);
    assert!(sent(bash("sed -i s/a/b/ a.rs && cargo test", &long)).len() < long.len() / 3);
    assert_eq!(sent(bash("cat app.log | head -800 | cut -c1-200", &long)), long);
}

#[test]
fn a_space_in_a_name_does_not_split_a_folder() {
    let paths: String = (1..40).map(|number| format!("My Documents/old drafts/draft {number}.txt\n")).collect();
    let short = sent(bash("find .", &paths));
    assert!(short.starts_with("My Documents/old drafts/\n draft 1.txt\n draft 2.txt\n"), "{short}");
}

#[test]
fn pitfall_23_a_huge_line_keeps_its_ends_and_its_failure() {
    let short = sent(bash("./dump", &format!("start{0} fatal: disk on fire {0}end", "😀".repeat(700_000))));
    assert!(short.len() < 6000 && ["start😀", "fatal: disk on fire", "😀end"].iter().all(|part| short.contains(part)));
}

#[test]
fn whole_terminal_codes_go_and_a_broken_one_hides_nothing() {
    let padding = "\x1b[1;32mok\x1b(B\x1b[m ".repeat(60);
    let links = "\x1b]8;;file:///a\x07a.rs\x1b]8;;\x1b\\";
    let short =
        sent(bash("./run", &format!("{padding}\n{links}\n\x1b]8;;cut short\nfatal: no\n\x1b[ 404 Error\n\x1b[é\x1b[")));
    assert!(
        short.starts_with(&format!(
            "{}\na.rs\n\x1b]8;;cut short\nfatal: no\n\x1b[ 404 Error\n\x1b[é\x1b[",
            "ok ".repeat(60)
        )),
        "{short}"
    );
}

const FAILURES: &[&str] = &[
    "error[E0308]: no",
    "FAILED a.py::b",
    "  ✕ adds",
    "not ok 3 - x",
    "ValueError: no",
    "E   assert 1 == 2",
    "npm ERR! 1",
    "panic: no",
    "HTTP 404 Not Found",
    "sqlite: no such table",
    "Timed out after 5s",
];

fn stretch() -> impl Strategy<Value = Vec<String>> {
    let fillers = [
        "test a# ... ok",
        "   Compiling crate# v1.0.0",
        "the same line again",
        "handled request number # in time",
        "    at f (node:internal/x:#:1)",
        "",
    ];
    prop_oneof![
        (prop::sample::select(fillers.to_vec()), 1..40_usize)
            .prop_map(|(filler, count)| (0..count).map(|number| filler.replace('#', &number.to_string())).collect()),
        prop::collection::vec("[a-z é]{1,120}", 1..60),
        (prop::sample::select(FAILURES), 1..20_usize).prop_map(|(line, count)| vec![line.to_owned(); count]),
    ]
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn output_never_grows_keeps_its_order_and_keeps_every_failure(
        stretches in prop::collection::vec(stretch(), 1..14),
        command in prop::sample::select(vec!["cargo test | cat", "./run.sh", "ls -R", "rg x"]),
    ) {
        let output = stretches.concat().join("\n");
        let short = sent(bash(command, &output));
        prop_assert!(short.len() <= output.len());
        let mut original = output.split('\n');
        prop_assert!(short.split('\n').filter(|line| !line.starts_with(MARKER)).all(|kept| original.any(|line| line == kept)));
        let failures = |text: &str| text.lines().filter(|line| FAILURES.contains(line)).count();
        prop_assert_eq!(failures(&short), failures(&output));
    }
}
