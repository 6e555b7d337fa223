//! Given these calls, when this request, then these decisions.

use crate::harness::script::{Step, bash, read, source};
use crate::harness::world::{World, model};
use serde_json::json;
use token_optimizer::engine::Observation;
use token_optimizer::events::*;
use token_optimizer::pi::{PiModel, Route};
use token_optimizer::policies::expand::{self, Original};
use token_optimizer::policies::thresholds::Measure;
use token_optimizer::projections::Form;

fn world() -> World {
    World::new(model(1_000_000), Settings::default())
}

fn new_file(name: &str) -> Step {
    read(&format!("{name}.ts"), &source(name, 200))
}

/// Reads new files, and gives each rewrite with the read at which it came.
fn rewrites(world: &mut World, reads: usize) -> Vec<(usize, Pricing)> {
    let priced = |(step, event)| if let Event::RewritePriced(pricing) = event { Some((step, pricing)) } else { None };
    let serial = world.script.entries.len();
    (0..reads)
        .flat_map(|step| {
            world.step(&[new_file(&format!("n{serial}x{step}"))]).into_iter().map(move |event| (step, event))
        })
        .filter_map(priced)
        .collect()
}

fn supersedes(earlier: Step, later: Step) -> bool {
    let mut world = world();
    world.step(&[earlier]);
    world.step(&[later]);
    world.request();
    world.engine.scene.standings[0].superseded
}

#[test]
fn pitfall_8_only_proven_coverage_supersedes() {
    let part = |from: usize, count: usize| {
        let text = format!(
            "{}\n[9 more lines in file. Use offset={} to continue.]",
            source(&format!("p{from}"), count),
            from + count
        );
        ("read", json!({ "path": "a.ts", "offset": from, "limit": count }), Ok(text))
    };
    let cut = read(
        "a.ts",
        &(source("cut", 300) + "\n[Showing lines 1-300 of 900 (50.0KB limit). Use offset=301 to continue.]"),
    );
    let write = ("write", json!({ "path": "./a.ts", "content": "x" }), Ok("Done.".into()));
    let failed = ("bash", json!({ "command": "pytest" }), Err("1 failed".into()));
    let diagnostics = |text: &str| ("lens_diagnostics", json!({ "path": "a" }), Ok(text.to_owned()));
    let plan = |text: &str| ("update_plan", json!({ "plan": text }), Ok(text.to_owned()));
    let cases = [
        (part(1, 200), part(400, 50), false),
        (part(20, 30), part(1, 200), true),
        (part(1, 200), part(1, 199), false),
        (part(400, 50), cut.clone(), false),
        (part(20, 30), cut, true),
        (part(400, 50), read("/work/app/a.ts", "all"), true),
        (part(20, 30), bash("cat a.ts", "all"), true),
        (part(20, 30), bash("cat a.ts | head -3", "some"), false),
        (read("a.ts", "old"), read("b.ts", "new"), false),
        (read("a.ts", "old"), write, true),
        (bash("pytest", "1"), bash("pytest -k one", "2"), false),
        (bash("pytest -k one", "1"), bash("uv run pytest -q", "2"), true),
        (bash("pytest", "1"), bash("cd web && pytest", "2"), false),
        (bash("pytest", "1"), bash("pytest | tail -1", "2"), false),
        (bash("pytest", "1"), failed, false),
        (bash("cargo test --workspace", "1"), bash("cargo test", "2"), false),
        (bash("npm run lint", "1"), bash("npm run build", "2"), false),
        (bash("date", "1"), bash("date", "2"), false),
        (diagnostics("1"), diagnostics("2"), true),
        (plan("1"), plan("2"), true),
    ];
    for (earlier, later, expected) in cases {
        assert_eq!(supersedes(earlier.clone(), later.clone()), expected, "{} then {}", earlier.1, later.1);
    }
}

#[test]
fn pitfall_9_the_working_set_is_carried_whole() {
    let settings = Settings {
        protected_tools: vec!["mcp_*".into()],
        protected_paths: vec!["docs/*.md".into()],
        ..Settings::default()
    };
    let mut world = World::new(Model { marked_cache: true, ..model(1_000_000) }, settings);
    let tool = |name, text: &str| (name, json!({}), Ok(source(text, 40)));
    let kept = [
        read("/x/SKILL.md", &source("s", 99)),
        bash("cat AGENTS.md", &source("a", 99)),
        read("docs/api.md", &source("d", 99)),
    ];
    let more = [
        tool("ask_user_question", "q"),
        tool("tool_search", "t"),
        tool("mcp_notes", "m"),
        tool("todo", "old"),
        tool("todo", "new"),
    ];
    world.script.message(json!({ "role": "user", "content": [{ "type": "image" }] }));
    kept.into_iter()
        .chain(more)
        .chain([("bash", json!({ "command": "cargo test" }), Err("1 failed".into()))])
        .for_each(|step| drop(world.step(&[step])));
    assert!(!rewrites(&mut world, 60).is_empty());
    let whole: Vec<bool> = world.results().iter().take(10).map(|form| **form == Form::Whole).collect();
    assert_eq!(whole, [true, true, true, true, true, true, false, true, true, false]);
    assert_eq!(world.engine.scene.view.forms[1..3], [Form::Folded, Form::Whole], "the user's image stays");
}

#[test]
fn a_file_that_is_being_edited_outlasts_one_that_was_only_read() {
    let mut world = world();
    world.step(&[new_file("hot")]);
    world.step(&[new_file("cold")]);
    for round in 0..6 {
        world.step(&[(
            "edit",
            json!({ "path": "hot.ts", "oldText": "a", "newText": round.to_string() }),
            Ok("Done.".into()),
        )]);
        rewrites(&mut world, 2);
    }
    world.script.now += HOUR;
    world.request();
    assert_eq!(world.results()[..2], [&Form::Whole, &Form::Folded]);
}

#[test]
fn what_the_model_fetches_again_is_learned() {
    let mut world = world();
    world.step(&[new_file("wanted")]);
    rewrites(&mut world, 40);
    world.step(&[new_file("wanted")]);
    let subject = world.engine.scene.transcript.exchanges[0].subject;
    assert!(world.request().contains(&Event::Refetched(subject)));
    assert_eq!(world.engine.state.recalls.refetching, 1);
}

#[test]
fn a_rewrite_waits_until_stale_text_has_cost_more_than_it_does() {
    let made = rewrites(&mut world(), 100);
    assert!((2..=7).contains(&made.len()), "{made:?}");
    assert!(made.iter().all(|(_, pricing)| pricing.reason == Reason::RentPaid && pricing.rent_paid > pricing.price));
    assert!(rewrites(&mut world(), 12).is_empty(), "pitfall 16: a short task is left alone");
}

#[test]
fn the_newest_12k_tokens_and_whole_batches_stay() {
    let mut world = world();
    rewrites(&mut world, 8);
    world.step(&["a", "b", "c", "d", "e", "f"].map(new_file));
    world.step(&[bash("true", "")]);
    world.script.now += HOUR;
    world.request();
    let results = world.results();
    assert!(results[0].is_gone() && results[8..].iter().all(|form| **form == Form::Whole));
}

#[test]
fn a_cold_cache_is_a_free_moment_and_a_warmed_one_is_not() {
    for (warmed, expected) in [(false, Some(Reason::Free(Break::Idle))), (true, None)] {
        let mut world = world();
        rewrites(&mut world, 12);
        world.script.now += HOUR;
        world.warmed_at = warmed.then_some(world.script.now - MINUTE);
        assert_eq!(rewrites(&mut world, 1).first().map(|(_, pricing)| pricing.reason), expected);
    }
}

#[test]
fn pressure_acts_whatever_the_price() {
    let dear = Prices { cache_write: 5000.0, ..model(100_000).prices };
    let mut filling = World::new(Model { prices: dear, ..model(100_000) }, Settings::default());
    assert_eq!(
        rewrites(&mut filling, 22).iter().map(|(_, pricing)| pricing.reason).collect::<Vec<_>>(),
        [Reason::WindowFilling]
    );
    let mut tiered = World::new(
        Model { prices: dear, tiers: vec![Tier { above: 70_000, prices: dear }], ..model(1_000_000) },
        Settings::default(),
    );
    assert_eq!(rewrites(&mut tiered, 24)[0].1.reason, Reason::TierAhead);
}

#[test]
fn bound_reasoning_and_the_users_limits_put_a_rewrite_off() {
    let first = |model: Model, settings: Settings| {
        rewrites(&mut World::new(model, settings), 60).first().map(|(step, _)| *step)
    };
    let plain = model(1_000_000);
    let usual = first(plain.clone(), Settings::default()).unwrap();
    assert!(first(Model { reasoning: Binding::Dropped, ..plain.clone() }, Settings::default()).unwrap() >= usual);
    assert!(first(plain.clone(), Settings { trigger_tokens: Some(150_000), ..Settings::default() }).unwrap() > 40);
    assert_eq!(first(plain.clone(), Settings { trigger_fill: Some(0.45), ..Settings::default() }), None);
    assert_eq!(first(plain, Settings { max_payback_requests: Some(1), ..Settings::default() }), None);
}

#[test]
fn reasoning_is_taken_out_where_another_version_sent_the_history_in_other_words() {
    let drops_after = |reasoning: Binding, other_bytes: u64| {
        let mut world = World::new(Model { reasoning, ..model(1_000_000) }, Settings::default());
        for name in ["a", "b", "a", "c"] {
            world.step(&[new_file(name)]);
        }
        for record in &mut world.log {
            if let Event::ContextSent(sent) = &mut record.event {
                sent.sent_bytes += other_bytes;
            }
        }
        world.restart(true);
        let events = [world.step(&[new_file("d")]), world.request()].concat();
        events.iter().filter(|event| matches!(event, Event::Noted(Note::DropReasoning { .. }))).count()
    };
    assert_eq!(
        [drops_after(Binding::Rejected, 31), drops_after(Binding::Rejected, 0), drops_after(Binding::Dropped, 31)],
        [1, 0, 0]
    );
}

#[test]
fn token_sizes_follow_the_reported_usage() {
    let mut world = world();
    world.request();
    let bytes = world.engine.scene.view.bytes;
    world.observe(Observation::Answered(&[], Usage { input: bytes as u64 / 2, ..Usage::default() }));
    assert_eq!(world.engine.state.meter.tokens(1000).round(), 500.0);
}

#[test]
fn pitfall_10_two_calls_with_one_id_stay_distinct() {
    let mut world = world();
    for text in ["first", "second"] {
        world
            .script
            .answer(json!([{ "type": "toolCall", "id": "bash_23", "name": "bash", "arguments": {} }]), "toolUse");
        world
            .script
            .message(json!({ "role": "toolResult", "toolCallId": "bash_23", "toolName": "bash", "content": text }));
    }
    world.request();
    let transcript = &world.engine.scene.transcript;
    let newest = expand::find(transcript, "bash_23").unwrap();
    assert_eq!(
        (&*newest.text, &*expand::find(transcript, &newest.namesakes[0].to_string()).unwrap().text),
        ("second", "first")
    );
}

#[test]
fn pitfall_23_paging_advances_on_character_boundaries() {
    let text = format!("[{}]\nend", "😀".repeat(40_000));
    let original = Original { text: (&text).into(), ..Original::default() };
    let pages: Vec<_> = std::iter::successors(Some(expand::page(&original, 0, 2000)), |page| {
        Some(expand::page(&original, page.next_offset?, 2000))
    })
    .collect();
    assert!(
        pages.len() == 4
            && pages.iter().all(|page| page.text.len() + page.note.as_ref().map_or(0, String::len) <= 50 * 1024)
    );
    assert_eq!(pages.iter().map(|page| &*page.text).collect::<String>(), text);
    assert_eq!(expand::page(&original, 99, 5).note.unwrap(), "[… nothing at offset 99: it has 5 lines]");
}

#[test]
fn a_search_takes_plain_text_and_regular_expressions() {
    for (pattern, line) in [("foo(", "x = foo(1)"), ("a[0]", "a[0] = 1"), (r"^ERR\w+", "errno 2")] {
        assert!(expand::matcher(pattern).unwrap().is_match(line), "{pattern}");
    }
}

#[test]
fn pis_description_of_a_model_gives_its_cache_and_its_binding() {
    let resolve = |description, route| serde_json::from_value::<PiModel>(description).unwrap().resolve(route);
    let bindings = [
        ("anthropic-messages", "claude-opus-5-5", true, Binding::Dropped),
        ("anthropic-messages", "claude-haiku-5.5", false, Binding::Rejected),
        ("anthropic-messages", "claude-sonnet-4-5-20250929", false, Binding::Kept),
        ("anthropic-messages", "claude-3-opus-20240229", false, Binding::Kept),
        ("bedrock-converse-stream", "us.anthropic.claude-opus-5-v1", false, Binding::Dropped),
        ("bedrock-converse-stream", "us-gov.anthropic.claude-opus-5-v1", false, Binding::Rejected),
        ("openai-responses", "gpt-6.1-sol", true, Binding::Kept),
        ("openai-responses", "gpt-6.2-sol", true, Binding::Dropped),
    ];
    for (api, id, flag, expected) in bindings {
        assert_eq!(
            resolve(json!({ "api": api, "id": id, "dropsBoundReasoning": flag }), Route::default()).reasoning,
            expected,
            "{id}"
        );
    }
    let cost = json!({ "input": 4, "cacheWrite": 5, "tiers": [{ "inputTokensAbove": 272_000, "input": 8, "cacheWrite": 10 }] });
    let description = json!({ "api": "anthropic-messages", "oauth": true, "cost": cost, "promptCache": { "short": 300, "long": 3600 } });
    let long = resolve(description, Route { long_retention: true, ..Route::default() });
    assert_eq!((long.cache_lifetime, long.spare_mark), (Some(HOUR), false));
    assert_eq!([272_000, 272_001].map(|tokens| long.prices_at(tokens).miss()), [8.0, 16.0]);
}

#[test]
fn thresholds_are_read_as_people_type_them() {
    let used = ["240k", "240K", "240,000", "240_000", "0.24m", "240000"].map(|typed| Measure::Used.parse(typed));
    assert_eq!(used, [Some(240_000.0); 6]);
    assert_eq!(
        ["90%", "90 %", "12.5", "100"].map(|typed| Measure::Percent.parse(typed)),
        [90.0, 90.0, 12.5, 100.0].map(Some)
    );
    assert_eq!(
        ["110.5", "110,5", "240.000", "0", "-5", "inf", "1e3", "5%", ""].map(|typed| Measure::Used.parse(typed)),
        [None; 9]
    );
    assert_eq!(["150", "0", "12,5", "nan", "90k"].map(|typed| Measure::Percent.parse(typed)), [None; 5]);
}
