//! The stored format. Every later version must open the files in tests/fixtures/format-1 and find the same in them.

use crate::harness::home::Home;
use crate::harness::world::model;
use crate::harness::{project_file, snapshot};
use token_optimizer::events::*;
use token_optimizer::log::LogId;
use token_optimizer::policies::redact::Verbatim;

/// One of each variant of each stored type.
fn every_event() -> Vec<Record> {
    let (key, print, label, text) =
        (Key::of(["k"]), Fingerprint(7), |text| Label::new(text, &Verbatim), |text| Redacted::new(text, &Verbatim));
    let usage = Usage { input: 1, output: 2, cache_read: 3, cache_write: 4 };
    let rules = Settings { protected_paths: vec!["docs/**".into()], ..Settings::default() }.rules(true);
    let rewrite = Rewrite { fold: Some(Fold { through: key, carry: vec![key] }), clear: vec![key] };
    let notes = vec![
        Note::Trim { from: 1, rules },
        Note::Whole { from: 1, through: 2 },
        Note::Rewrite(rewrite),
        Note::DropReasoning { through: 3 },
        Note::Restore,
        Note::Release,
        Note::Stop,
        Note::Compacted,
    ];
    let causes = [
        Break::Rewrite,
        Break::Idle,
        Break::ModelSwitch,
        Break::PromptChanged,
        Break::Compaction,
        Break::Branch,
        Break::OtherExtension,
        Break::Unknown,
    ];
    let reasons = [Reason::RentPaid, Reason::Free(Break::Idle), Reason::WindowFilling, Reason::TierAhead];
    let changes = [
        ConsentChange::Granted { notice: 1 },
        ConsentChange::Declined,
        ConsentChange::Reset,
        ConsentChange::Enabled(false),
        ConsentChange::Judge(true),
        ConsentChange::Forgot(print),
    ];
    let day = Trend {
        at: 5,
        model: "a/b".into(),
        requests: 1,
        rewrites: 2,
        usage,
        cost: 0.25,
        saved_tokens: -3,
        saved: Some(-0.5),
    };
    let mut events = vec![
        Event::SessionStarted(SessionInfo { id: label("s"), project: label("/p"), file: Some(label("/s.jsonl")) }),
        Event::SettingsChanged(label("{\"mode\":\"trim\"}")),
        Event::BranchChanged(notes),
        Event::Compacted { folded: true },
        Event::HistoryChanged { kept: 1, added: vec![Seen { print, bytes: 2 }] },
        Event::ToolReturned(Returned {
            call: key,
            signature: print,
            failed: true,
            bytes: 9,
            sent_bytes: 8,
            rules: vec!["json".into()],
        }),
        Event::Refetched(print),
        Event::RentCharged { dead_bytes: 6 },
        Event::Noted(Note::Release),
        Event::ContextSent(Sent {
            messages: 3,
            held_bytes: 9,
            sent_bytes: 8,
            cause: Some(Break::Idle),
            warmed_at: Some(4),
            expandable: true,
        }),
        Event::Responded(Response {
            usage,
            cost: 0.5,
            plain_cost: 1.5,
            plain_tokens: 9,
            priced: true,
            miss: Some(Miss { cause: Break::Idle, tokens: 1, price: 0.25 }),
        }),
        Event::ReasoningRefused,
        Event::Retrieved { call: Some(key), found: true },
        Event::Archived { call: key, cut_head: true, text: text("output é") },
        Event::JudgeAsked(vec![key]),
        Event::Judged(vec![(key, 0.5)]),
        Event::CheckpointWritten { title: text("title"), text: text("Task: one") },
        Event::Summarised(Box::new(Summary {
            session: label("s"),
            project: label("/p"),
            log: (print, print),
            since: 1,
            days: vec![day],
            quality: Some(90),
        })),
        Event::SessionEnded,
    ];
    let tiers = vec![Tier { above: 9, prices: Prices::DEFAULT_RATIOS }];
    events.extend([Binding::Kept, Binding::Dropped, Binding::Rejected].map(|reasoning| {
        Event::ModelChanged(Model { reasoning, marked_cache: true, tiers: tiers.clone(), ..model(100_000) })
    }));
    events.extend(reasons.map(|reason| {
        Event::RewritePriced(Pricing { reason, shed_tokens: 1, price: 2.0, saving_per_request: 3.0, rent_paid: 4.0 })
    }));
    events.extend(
        [Trigger::Fill(20), Trigger::Progress, Trigger::Compaction, Trigger::SessionEnd].map(Event::CheckpointTaken),
    );
    events
        .extend(causes.map(Topic::CacheMiss).into_iter().chain([Topic::Loop, Topic::FreshSession]).map(Event::Advised));
    events.extend(changes.map(Event::ConsentChanged));
    events.into_iter().map(|event| Record { at: 1000, event }).collect()
}

#[test]
fn format_1_opens_whole_and_can_be_added_to() {
    let home = Home::granted();
    let (log, fixture) =
        (home.store().session(LogId::of("/p", "s")), project_file("tests/fixtures/format-1/session.redb"));
    std::fs::create_dir_all(log.path().parent().unwrap()).unwrap();
    std::fs::copy(fixture, log.path()).unwrap();
    assert_eq!(log.read().unwrap(), every_event());
    snapshot("format-1", home.out(&["events", "s"]).split_once('\n').unwrap().1);
    log.append(&every_event()).unwrap();
    assert_eq!(log.read().unwrap(), [every_event(), every_event()].concat());
}

#[test]
fn notes_and_ids_in_pis_sessions_keep_their_form() {
    let Event::BranchChanged(notes) = &every_event()[2].event else { panic!() };
    snapshot(
        "format-1-notes",
        &notes.iter().map(|note| serde_json::to_string(note).unwrap() + "\n").collect::<String>(),
    );
    let mut script = crate::harness::world::World::new(model(100_000), Settings::default());
    script.step(&[crate::harness::script::bash("ls", "a")]);
    script.request();
    let transcript = &script.engine.scene.transcript;
    let keys = transcript.items[1..3].iter().map(|item| item.key).chain([transcript.exchanges[0].key]);
    snapshot("format-1-ids", &format!("{:?}", keys.collect::<Vec<_>>()));
}
