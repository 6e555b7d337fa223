//! The claims of PRIVACY.md about retention and purge. Those that need a running Pi are in tests/pi/privacy.test.mjs.

use crate::harness::Dice;
use crate::harness::home::{Home, archived, files_under, finish};
use crate::harness::script::{START, read, source};
use crate::harness::world::{World, model};
use token_optimizer::engine::Observation;
use token_optimizer::events::*;
use token_optimizer::host::{now, sweep::sweep};
use token_optimizer::log::LogId;
use token_optimizer::policies::redact::Verbatim;

fn is_on_disk(home: &Home, text: &str) -> bool {
    files_under(home.store().root())
        .iter()
        .any(|file| memchr::memmem::find(&std::fs::read(file).unwrap(), text.as_bytes()).is_some())
}

/// A session's whole log, as of `START`. Random text is stored as it is, so it can be looked for in the file's bytes.
fn log_of(id: &str, random: &str) -> Vec<Record> {
    let mut world = World::new(model(1_000_000), Settings::default());
    world.observe(Observation::Started(&SessionInfo {
        id: Label::new(id, &Verbatim),
        project: Label::new("/work/app", &Verbatim),
        file: None,
    }));
    world.step(&[read("a.ts", &source("a", 200))]);
    world.step(&[read("a.ts", &source("a", 200))]);
    world.request();
    world.observe(Observation::Milestone(Trigger::SessionEnd, &Verbatim));
    [world.log, vec![archived(START, random)]].concat()
}

#[test]
fn each_kind_expires_on_time_and_trends_come_out_the_same() {
    let (home, random) = (Home::granted(), Dice(3).letters(900));
    let store = home.store();
    store.session(LogId::of("/work/app", "s")).append(&log_of("s", &random)).unwrap();
    let stored_after = |hours: u64, settings: &Settings| {
        assert!(sweep(&store, settings, START + hours * HOUR).failures.is_empty());
        let events = home.out(&["events"]);
        ["Archived", "HistoryChanged", "CheckpointWritten", "Responded", "\"quality\":1", "Summarised"]
            .map(|kind| u8::from(events.contains(kind)))
    };
    let defaults = Settings::default();
    assert_eq!(stored_after(23, &defaults), [1, 1, 1, 1, 1, 1]);
    assert!(is_on_disk(&home, &random[100..130]));
    let trends = |home: &Home| {
        ["requests", "cost", "saved", "cacheRead"].map(|field| home.json(&["report"])["total"][field].clone())
    };
    let before = trends(&home);
    assert_eq!(before[0], 3);
    assert_eq!(stored_after(25, &defaults), [0, 1, 1, 1, 1, 1]);
    assert!(!is_on_disk(&home, &random[100..130]));
    assert_eq!(stored_after(49, &defaults), [0, 0, 1, 1, 1, 1]);
    assert_eq!(
        stored_after(169, &Settings { quality_cache_retention_days: 0, ..defaults.clone() }),
        [0, 0, 0, 0, 1, 1]
    );
    assert_eq!(stored_after(9999, &defaults), [0, 0, 0, 0, 0, 1]);
    assert_eq!((trends(&home), store.sessions(None)), (before, vec![]));
    assert_eq!(stored_after(9999, &Settings { trends_retention_days: 30, ..defaults }), [0; 6]);
}

#[test]
fn limits_hold_across_sessions_and_the_newest_stay() {
    let home = Home::granted();
    for (session, age) in [("old", 3), ("middle", 2), ("new", 1)] {
        let at = now() - age * MINUTE;
        let checkpoint = |name: &str| {
            let text = Redacted::new(&format!("{session} {name} checkpoint"), &Verbatim);
            [Event::CheckpointTaken(Trigger::Progress), Event::CheckpointWritten { title: text.clone(), text }]
                .map(|event| Record { at, event })
        };
        let records =
            [&[archived(at, &format!("{session:>6} output"))][..], &checkpoint("first"), &checkpoint("last")].concat();
        home.store().session(LogId::of("p", session)).append(&records).unwrap();
    }
    let after = |name: &str, value: &str| {
        assert_eq!(finish(home.command(&["compact"]).env(format!("TOKEN_OPTIMIZER_{name}"), value)).code, 0);
        home.out(&["events"])
    };
    let has = |events: String, texts: [&str; 2]| texts.map(|text| events.contains(text));
    assert_eq!(has(after("ARCHIVE_RETENTION_MAX_FILES", "2"), ["old output", "middle output"]), [false, true]);
    assert_eq!(has(after("ARCHIVE_RETENTION_MAX_BYTES", "20"), ["middle output", "new output"]), [false, true]);
    assert_eq!(has(after("CHECKPOINT_RETENTION_MAX", "3"), ["new first", "old last"]), [false, true]);
    assert_eq!(after("CHECKPOINT_EVENT_MAX", "4").matches("CheckpointTaken").count(), 4);
    assert!(!after("ARCHIVE_RETENTION_HOURS", "0").contains("output"));
    assert!(!after("CHECKPOINT_RETENTION_DAYS", "0").contains("checkpoint"));
    assert!(
        finish(home.command(&["compact"]).env("TOKEN_OPTIMIZER_TRENDS_RETENTION_DAYS", "-1"))
            .err
            .contains("from 0 to 36500, not -1")
    );
}

#[test]
fn what_is_kept_for_ever_is_under_2_kb_a_session() {
    let home = Home::granted();
    for number in 0..100 {
        let id = format!("{}-{number}", Dice(number).letters(33));
        home.store().session(LogId::of("/work/app", &id)).append(&log_of(&id, "text")).unwrap();
    }
    assert!(home.out(&["compact"]).contains("reduced 100 logs"));
    let bytes: u64 = files_under(home.store().root()).iter().map(|file| file.metadata().unwrap().len()).sum();
    assert!(bytes < 100 * 2000, "{bytes}");
    assert_eq!(home.json(&["report", "--by", "session"])["rows"].as_array().unwrap().len(), 100);
}

#[test]
fn purge_shows_what_it_deletes_and_needs_a_yes() {
    let home = Home::granted();
    let session = home.save("agent/sessions/a.jsonl", "mine");
    let refused = home.run(&["purge"]);
    assert!(refused.code == 2 && refused.err.contains("--yes") && home.store().root().exists());
    assert!(refused.out.contains(&format!("{}: 3 files, ", home.store().root().display())), "{}", refused.out);
    home.out(&["purge", "--yes"]);
    assert_eq!(files_under(&home.path("agent")), [session]);
    assert_eq!(home.out(&["events"]), "Nothing is stored.\n");
}

#[cfg(unix)]
#[test]
fn links_are_never_followed() {
    let home = Home::new();
    let outside = home.save("outside/keep", "mine");
    std::fs::create_dir(home.path("agent")).unwrap();
    std::os::unix::fs::symlink(home.path("outside"), home.store().root()).unwrap();
    std::os::unix::fs::symlink(&outside, home.path("page.html")).unwrap();
    for command in
        [&["purge", "--yes"][..], &["consent", "grant"], &["dashboard"], &["dashboard", "--out", "page.html"]]
    {
        let ran = home.run(command);
        assert!(ran.code == 2 && ran.err.contains("symbolic link"), "{command:?}: {}", ran.err);
    }
    assert_eq!(
        (files_under(&home.path("outside")).len(), std::fs::read_to_string(outside).unwrap()),
        (1, "mine".into())
    );
}
