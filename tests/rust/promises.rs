//! Promises 1 to 5 over generated sessions. Promise 6 needs real processes, and is in tests/pi/faults.test.mjs.

use crate::harness::script::{Step, bash, read, source};
use crate::harness::seeded;
use crate::harness::world::{World, model};
use proptest::prelude::*;
use regex::Regex;
use serde_json::json;
use std::{ops::RangeInclusive, sync::LazyLock};
use token_optimizer::engine;
use token_optimizer::events::*;
use token_optimizer::pi::Kind;
use token_optimizer::policies::{Scene, digest, expand};
use token_optimizer::projections::action::{self, written_text};
use token_optimizer::projections::{Exchange, Form, Transcript};
use token_optimizer::report::timeline;

#[derive(Clone, Debug)]
enum Tool {
    Read(usize),
    ReadPart(usize, usize, usize),
    Numbered(usize),
    Patch(usize, usize),
    Edit(usize, usize),
    ChangeBehindItsBack(usize, usize),
    Write(usize),
    Test(bool),
    NewFile,
    Skill,
}

#[derive(Clone, Debug)]
enum Happening {
    Calls(Vec<Tool>),
    Prompt,
    Abort,
    UnansweredCall,
    Restart { with_log: bool },
    Back(usize),
    Compact,
    Pause,
    NewTool,
    Exempt,
    EngineDown(Tool),
}

fn sessions() -> impl Strategy<Value = (Vec<Happening>, u64, Mode, bool)> {
    let tool = || {
        prop_oneof![
            4 => (0..3_usize).prop_map(Tool::Read),
            3 => (0..3_usize, 0..100_usize, 5..80_usize).prop_map(|(file, from, count)| Tool::ReadPart(file, from, count)),
            1 => (0..3_usize).prop_map(Tool::Numbered),
            1 => (0..3_usize, 0..100_usize).prop_map(|(file, from)| Tool::Patch(file, from)),
            2 => (0..3_usize, 0..150_usize).prop_map(|(file, line)| Tool::Edit(file, line)),
            2 => (0..3_usize, 0..150_usize).prop_map(|(file, line)| Tool::ChangeBehindItsBack(file, line)),
            1 => (0..3_usize).prop_map(Tool::Write),
            2 => any::<bool>().prop_map(Tool::Test),
            8 => Just(Tool::NewFile),
            1 => Just(Tool::Skill),
        ]
    };
    let happening = prop_oneof![
        40 => prop::collection::vec(tool(), 1..4).prop_map(Happening::Calls),
        5 => Just(Happening::Prompt),
        1 => Just(Happening::Abort),
        1 => Just(Happening::UnansweredCall),
        5 => any::<bool>().prop_map(|with_log| Happening::Restart { with_log }),
        2 => (1..12_usize).prop_map(Happening::Back),
        1 => Just(Happening::Compact),
        4 => Just(Happening::Pause),
        1 => Just(Happening::NewTool),
        1 => Just(Happening::Exempt),
        2 => tool().prop_map(Happening::EngineDown),
    ];
    let modes = prop_oneof![3 => Just(Mode::Fold), 1 => Just(Mode::Clear), 1 => Just(Mode::Trim)];
    (prop::collection::vec(happening, 30..60), prop_oneof![Just(60_000), Just(1_000_000)], modes, any::<bool>())
}

struct Files(Vec<Vec<String>>, usize);

impl Files {
    fn run(&mut self, tool: &Tool) -> Step {
        self.1 += 1;
        let (serial, path) = (self.1, |file: &usize| format!("f{file}.ts"));
        match tool {
            Tool::Read(file) => read(&path(file), &self.0[*file].join("\n")),
            Tool::ReadPart(file, from, count) => {
                let lines: Vec<&str> = self.0[*file].iter().skip(*from).take(*count).map(String::as_str).collect();
                let text = format!(
                    "{}\n\n[More lines in file. Use offset={} to continue.]",
                    lines.join("\n"),
                    from + count + 1
                );
                ("read", json!({ "path": path(file), "offset": from + 1, "limit": count }), Ok(text))
            }
            Tool::Numbered(file) => {
                let lines: Vec<String> =
                    self.0[*file].iter().zip(1..).map(|(line, number)| format!("{number:6}\t{line}")).collect();
                bash(&format!("cat -n {}", path(file)), &lines.join("\n"))
            }
            Tool::Patch(file, from) => {
                let signs = [" ", "-", "+"].into_iter().flat_map(|sign| [sign; 14]);
                let hunk: Vec<String> =
                    signs.zip(&self.0[*file][*from..]).map(|(sign, line)| format!("{sign}{line}")).collect();
                read(&format!("{serial}.patch"), &format!("@@ -{from},28 +{from},28 @@\n{}", hunk.join("\n")))
            }
            Tool::Edit(file, line) => {
                let new = source(&format!("edit{serial}"), 12);
                let old: Vec<String> = self.0[*file].splice(line..=line, new.lines().map(String::from)).collect();
                (
                    "edit",
                    json!({ "path": path(file), "edits": [{ "oldText": old[0], "newText": new.trim_end() }] }),
                    Ok("Done.".into()),
                )
            }
            Tool::ChangeBehindItsBack(file, line) => {
                self.0[*file].insert(*line, format!("// OUT changed {serial}"));
                self.run(&Tool::Read(*file))
            }
            Tool::Write(file) => {
                ("write", json!({ "path": path(file), "content": self.0[*file].join("\n") }), Ok("Done.".into()))
            }
            Tool::Test(passes) => {
                let output: String = (0..90).map(|test| format!("test case_OUT_{test} ... ok\n")).collect();
                (
                    "bash",
                    json!({ "command": "cargo test" }),
                    if *passes { Ok(output) } else { Err(output + "test OUT ... FAILED") },
                )
            }
            Tool::NewFile => read(&format!("new{serial}.ts"), &source(&format!("new{serial}"), 120)),
            Tool::Skill => read("SKILL.md", &source("skill", 30)),
        }
    }
}

/// What a request had to do with the one before it.
struct Sent<'a> {
    world: &'a World,
    events: &'a [Event],
    /// The history went elsewhere: a branch or a compaction.
    jumped: bool,
}

fn live_through((happenings, window, mode, marked): (Vec<Happening>, u64, Mode, bool), mut check: impl FnMut(Sent)) {
    let mut world = World::new(
        Model { marked_cache: marked, spare_mark: marked, ..model(window) },
        Settings { mode, keep_recent_tokens: 4000, ..Settings::default() },
    );
    let mut files =
        Files((0..3).map(|file| source(&format!("f{file}"), 160).lines().map(String::from).collect()).collect(), 0);
    let (mut jumped, mut prompts) = (false, vec![]);
    for (serial, happening) in happenings.iter().enumerate() {
        if matches!(
            happening,
            Happening::Calls(_)
                | Happening::Prompt
                | Happening::Abort
                | Happening::UnansweredCall
                | Happening::EngineDown(_)
        ) {
            prompts.push(world.script.leaf);
            let events = world.request();
            let compacted = events.iter().any(|event| matches!(event, Event::Compacted { .. }));
            check(Sent { world: &world, events: &events, jumped: std::mem::take(&mut jumped) || compacted });
        }
        let (script, said) = (&mut world.script, format!("Sentence {serial} of mine."));
        match happening {
            Happening::Calls(tools) => {
                script.turn(&said, &tools.iter().map(|tool| files.run(tool)).collect::<Vec<_>>())
            }
            Happening::Prompt => script.turn(&said, &[]),
            Happening::Abort => script.answer(json!([{ "type": "text", "text": "Half an ans" }]), "aborted"),
            Happening::UnansweredCall => {
                script.answer(json!([{ "type": "toolCall", "id": "lost", "name": "bash", "arguments": {} }]), "toolUse")
            }
            Happening::Restart { with_log } => world.restart(*with_log),
            Happening::Back(requests) => {
                script.leaf = prompts.iter().rev().nth(*requests).copied().unwrap_or(script.leaf);
                (world.moved, jumped) = (true, true);
            }
            Happening::Compact => {
                world.compact(false);
                jumped = true;
            }
            Happening::Pause => script.now += HOUR,
            Happening::NewTool => script.message(
                json!({ "role": "system", "content": "", "toolsAdded": [{ "name": format!("tool{serial}") }] }),
            ),
            Happening::Exempt => {
                world.engine.settings.exempt_tools = if serial % 2 == 0 { vec!["read".into()] } else { vec![] }
            }
            Happening::EngineDown(tool) => {
                script.turn(&said, &[files.run(tool)]);
                let note = Note::Whole { from: script.now, through: script.now };
                script.entry(json!({ "type": "custom", "customType": NOTE_TYPE, "data": note }));
                script.turn("Unoptimised.", &[]);
                world.restart(true);
            }
        }
        if matches!(happening, Happening::Prompt | Happening::Abort | Happening::UnansweredCall | Happening::Back(_)) {
            world.script.user(&format!("Request {serial} of the user's."));
        }
    }
}

static POINTER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\[… (?:added: |removed: |unchanged: )?lines? (?:([\d-]+) = )?(\d+)(?:-(\d+))? (?:as in|of) (?:that call|.*, (\d+) calls? back)\]$")
        .unwrap()
});

/// The source's lines that a pointer stands for, the first of its own, and how far back it says the source is.
fn read_pointer(line: &str) -> Option<(RangeInclusive<usize>, usize, Option<usize>)> {
    let pointer = POINTER.captures(line)?;
    let number =
        |group: usize| pointer.get(group).map(|digits| digits.as_str().split('-').next().unwrap().parse().unwrap());
    let first = number(2)?;
    Some((first..=number(3).unwrap_or(first), number(1).unwrap_or(first), number(4)))
}

/// A result's lines as the model sees them, each with its number, but none that a pointer stands for.
fn lines_in_view(Scene { transcript, view, .. }: &Scene, exchange: &Exchange) -> Vec<(usize, String)> {
    assert!(!view.forms[exchange.answer].is_gone(), "the source's call is in the request");
    let text = match exchange.action.changes_file() {
        true => written_text(transcript.call(exchange)).into_owned(),
        false => view.result_text(exchange.result.unwrap(), transcript).unwrap().to_owned(),
    };
    let (mut number, mut seen) = (exchange.action.first_line.unwrap_or(1), vec![]);
    for line in lines(&text) {
        match read_pointer(line) {
            Some((theirs, own, _)) => {
                assert!(own == number || exchange.action.first_line.is_none(), "a file's lines have their numbers");
                number += theirs.count();
            }
            None => {
                seen.push((number, line.to_owned()));
                number += 1;
            }
        }
    }
    seen
}

/// Follows a result's pointers with nothing but the text of the request.
fn follow_pointers(scene: &Scene, exchange: &Exchange, text: &str) -> String {
    let numbered = scene.transcript.call(exchange).text("command").is_some_and(|command| command.starts_with("cat -n"));
    let (mut rebuilt, mut back) = (Vec::<String>::new(), None);
    for line in lines(text.rsplit_once("\n[… id ").unwrap().0) {
        let Some((lines, first, named)) = read_pointer(line) else {
            rebuilt.push(line.into());
            continue;
        };
        back = named.or(back);
        let signs = [("[… added", "+"), ("[… removed", "-"), ("[… unchanged", " ")];
        let sign = signs.iter().find(|(words, _)| line.starts_with(words)).map_or("", |(_, sign)| sign);
        let source = lines_in_view(scene, &scene.transcript.exchanges[exchange.index - back.unwrap()]);
        for (own, theirs) in (first..).zip(lines) {
            let (_, line) =
                source.iter().find(|(number, _)| *number == theirs).expect("the source's line is in the request");
            rebuilt.push(if numbered && !line.contains('\t') {
                format!("{own:6}\t{line}")
            } else {
                format!("{sign}{line}")
            });
        }
    }
    rebuilt.join("\n")
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn promise_1_each_request_extends_the_last_except_at_a_priced_rewrite(session in sessions()) {
        let mut last = String::new();
        live_through(session, |Sent { world, events, jumped }| {
            let view = timeline::view(&world.engine.scene);
            let priced = events.iter().any(|event| matches!(event, Event::RewritePriced(_)));
            assert!(view.starts_with(&last) || priced || jumped);
            assert!(!priced || world.engine.settings.mode != Mode::Trim);
            assert_eq!(engine::fold(&world.log), world.engine.state, "the state is a fold of the log");
            last = view;
        });
    }

    #[test]
    fn promise_2_every_omission_has_an_id_that_returns_the_original(session in sessions()) {
        live_through(session, |Sent { world, .. }| {
            let (scene, mut all) = (&world.engine.scene, Transcript::new("/work/app"));
            for entry in world.session().entries {
                if let Kind::Message(message) = entry.kind {
                    all.push(message);
                }
            }
            let view = timeline::view(scene);
            for exchange in scene.transcript.exchanges.iter().filter(|exchange| exchange.result.is_some_and(|item| scene.view.forms[item] != Form::Whole)) {
                let id = exchange.key.to_string();
                assert!(view.contains(&id));
                let original = expand::find(&all, &id).unwrap();
                let pages = std::iter::successors(Some(expand::page(&original, 0, 70)), |page| Some(expand::page(&original, page.next_offset?, 70)));
                assert_eq!(pages.map(|page| page.text).collect::<String>(), &*scene.transcript.result(exchange).unwrap().text);
                assert_eq!(expand::find(&all, &format!("{id}-args")).unwrap().text, expand::arguments_text(&scene.transcript.call(exchange).arguments));
            }
        });
    }

    #[test]
    fn promise_3_pointers_rebuild_the_exact_text_from_the_same_request(session in sessions()) {
        live_through(session, |Sent { world, .. }| {
            let scene = &world.engine.scene;
            for exchange in scene.transcript.exchanges.iter().filter(|exchange| exchange.action.kind == action::Kind::Read) {
                if let Some(Form::Trimmed(trimmed)) = exchange.result.map(|item| &scene.view.forms[item]) {
                    assert_eq!(follow_pointers(scene, exchange, &trimmed.text), &*scene.transcript.result(exchange).unwrap().text);
                }
            }
        });
    }

    #[test]
    fn promise_4_words_and_calls_are_never_altered(session in sessions()) {
        live_through(session, |Sent { world, .. }| {
            let (Scene { transcript, view, .. }, text) = (&world.engine.scene, timeline::view(&world.engine.scene));
            for (index, item) in transcript.items.iter().enumerate() {
                let spoken = item.message.said().map(|said| &said.text).or(item.message.answer().filter(|answer| !answer.broken).map(|answer| &answer.text));
                assert!(spoken.is_none_or(|spoken| text.contains(spoken)));
                assert!(item.message.result().is_some() || matches!(view.forms[index], Form::Whole | Form::Folded));
                assert_eq!(view.forms[index] == Form::Folded, view.forms[item.turn] == Form::Folded, "a call and its result go together");
                let must_be_whole = item.message.is_system() || item.message.result().is_some_and(|result| result.failed) && view.forms[index] != Form::Folded;
                assert!(!must_be_whole || view.forms[index] == Form::Whole);
                assert!(index < transcript.unseen_from() || !view.forms[index].is_gone(), "what the model has not seen is never cleared");
            }
            let user_role = view.digest.texts().chain(transcript.items.iter().filter_map(|item| Some(&*item.message.said()?.text)));
            // A digest names what the model's own edits define.
            assert!(user_role.flat_map(str::lines).all(|line| !line.contains("OUT") || line.contains(": ok, defines ")));
        });
    }

    #[test]
    fn promise_5_pis_own_history_always_fits_the_window(session in sessions()) {
        live_through(session, |Sent { world, events, .. }| {
            let context = world.session().context_at(world.script.leaf).messages;
            let held: usize = context.iter().filter(|message| !message.restored).map(|message| message.bytes()).sum();
            assert!((held as f64 / 3.31) < world.model.compacts_at.unwrap() as f64);
            let first = context.iter().find(|message| !message.restored && message.said().is_none() && !message.is_system());
            assert!(first.is_none_or(|message| message.result().is_none()), "no result is cut from its call");
            let folded = events.contains(&Event::Compacted { folded: true });
            assert!(!folded || context[1].said().unwrap().text.matches(digest::HEADER).count() == 1);
        });
    }
}

#[test]
fn the_generated_sessions_reach_every_kind_of_decision() {
    use proptest::strategy::ValueTree;
    let (mut runner, mut seen) = (proptest::test_runner::TestRunner::new(seeded(16)), String::new());
    for _ in 0..16 {
        live_through(sessions().new_tree(&mut runner).unwrap().current(), |sent| seen += &format!("{:?}", sent.events));
    }
    for decision in [
        "read cache",
        "cargo test",
        "fold: Some",
        "fold: None",
        "Free(Idle)",
        "WindowFilling",
        "folded: true",
        "BranchChanged",
    ] {
        assert!(seen.contains(decision), "{decision}");
    }
}
