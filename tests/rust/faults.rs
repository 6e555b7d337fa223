//! Real processes and real files under faults. docs/reliability.md has the counts.

use crate::harness::Dice;
use crate::harness::home::{Home, archived, files_under};
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use token_optimizer::events::{Event, Record};
use token_optimizer::host::{consent, purge};
use token_optimizer::log::{FORMAT, Fault, LogId, Store};

const JOB: &str = "FAULT_JOB";

/// Run as a child, this appends and compacts until it is stopped, and prints each number that was acknowledged.
#[test]
#[ignore = "the other tests start it as a process"]
fn writer_process() {
    let job = std::env::var(JOB).unwrap();
    let [root, session, first, count] = job.split('\n').collect::<Vec<_>>()[..] else { panic!() };
    let store = Store::new(root.into()).with_patience(Duration::from_secs(60));
    let log = store.session(LogId::of("p", session));
    println!("\nready");
    for number in (first.parse::<u64>().unwrap()..).take(count.parse().unwrap()) {
        let allowed = || consent::read(&store).is_ok_and(|consent| consent.active());
        if log.append_if(&[archived(number, &format!("text {number}"))], allowed).is_err() || !allowed() {
            return;
        }
        println!("acknowledged {number}");
        if number % 2 == 0 && log.compact(Some).is_err() {
            return;
        }
    }
}

fn start(store: &Store, session: &str, first: u64, count: u64) -> (Child, impl Read + use<>) {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "faults::writer_process", "--ignored", "--nocapture"]).stdout(Stdio::piped());
    let mut child =
        command.env(JOB, format!("{}\n{session}\n{first}\n{count}", store.root().display())).spawn().unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap());
    (&mut output).lines().find(|line| line.as_ref().unwrap() == "ready").unwrap().unwrap();
    (child, output)
}

fn acknowledged((mut child, output): (Child, impl Read)) -> Vec<u64> {
    let text = std::io::read_to_string(output).unwrap();
    child.wait().unwrap();
    text.split_inclusive('\n')
        .filter_map(|line| line.strip_prefix("acknowledged ")?.strip_suffix('\n')?.parse().ok())
        .collect()
}

fn assert_holds(store: &Store, session: &str, numbers: &[u64]) {
    let log = store.session(LogId::of("p", session));
    let records = log.read().unwrap();
    let hash = |number: &u64| {
        records.iter().find(|record| record.at == *number).expect("an acknowledged event").event.texts()[0].hash
    };
    let texts = log.texts(&numbers.iter().map(hash).collect::<Vec<_>>()).unwrap();
    assert_eq!(texts, numbers.iter().map(|number| Some(format!("text {number}"))).collect::<Vec<_>>());
}

#[test]
fn five_hundred_kills_lose_no_acknowledged_event() {
    let (home, mut dice, mut all) = (Home::granted(), Dice(5), vec![]);
    let mut in_compaction = 0;
    for round in 0..500 {
        let mut writer = start(&home.store(), "s", round * 1000, 1000);
        std::thread::sleep(Duration::from_micros(dice.below(25_000) as u64));
        writer.0.kill().unwrap();
        all.extend(acknowledged(writer));
        let log = home.store().session(LogId::of("p", "s"));
        in_compaction += usize::from(log.path().with_extension("new").exists());
        // Every other round, the next writer is the one that finds the file as the kill left it.
        if round % 2 == 1 {
            assert_holds(&home.store(), "s", &all);
        }
        log.remove("new").unwrap();
    }
    println!("{} events acknowledged; {in_compaction} kills left an unfinished copy", all.len());
    assert!(!all.is_empty());
}

#[test]
fn sixteen_processes_share_the_store_and_a_purge_among_them_is_final() {
    let home = Home::granted();
    let (store, session) = (home.store(), |writer: u64| writer.max(1).to_string());
    let writers: Vec<_> = (0..16).map(|writer| start(&store, &session(writer), writer * 1000, 20)).collect();
    for (writer, numbers) in (0..).zip(writers.into_iter().map(acknowledged)) {
        assert_eq!(numbers.len(), 20);
        assert_holds(&store, &session(writer), &numbers);
    }
    let writers: Vec<_> = (0..16).map(|writer| start(&store, &session(writer), writer * 1000, u64::MAX)).collect();
    purge::purge(&store.with_patience(Duration::from_secs(60)), &purge::Scope::Everything, 0).unwrap();
    writers.into_iter().for_each(|writer| drop(acknowledged(writer)));
    assert!(!store.root().exists());
}

#[test]
fn five_hundred_flips_and_cuts_are_never_misread() {
    let (home, mut dice) = (Home::granted(), Dice(9));
    let (store, id) = (home.store(), LogId::of("p", "s"));
    let texts: Vec<String> = (0..30).map(|_| dice.letters(1500)).collect();
    let records: Vec<Record> = texts.iter().map(|text| archived(1, text)).collect();
    records.chunks(3).for_each(|batch| store.session(id).append(batch).unwrap());
    let hashes: Vec<_> = records.iter().map(|record| record.event.texts()[0].hash).collect();
    let path = store.session(id).path().to_owned();
    let whole = std::fs::read(&path).unwrap();
    let used: Vec<usize> = (0..whole.len()).filter(|&at| whole[at] != 0).collect();
    let mut detected = 0;
    for round in 0..500 {
        let mut damaged = whole.clone();
        match round % 5 {
            0 => damaged.truncate(dice.below(whole.len()) * usize::from(round > 0)),
            1 => damaged[dice.below(320)] ^= 1 << dice.below(8),
            _ => damaged[used[dice.below(used.len())]] ^= 1 << dice.below(8),
        }
        std::fs::write(&path, damaged).unwrap();
        let log = store.session(id);
        match log.read().and_then(|read| Ok((read, log.texts(&hashes)?))) {
            Ok(read) => assert!(
                read == (records.clone(), texts.iter().cloned().map(Some).collect()),
                "round {round} was misread"
            ),
            Err(error) => {
                assert!(
                    matches!(error.fault, Fault::Damaged(_))
                        && !path.exists()
                        && path.with_extension("damaged").exists(),
                    "round {round}: {error}"
                );
                log.append(&records[..1]).unwrap();
                detected += 1;
            }
        }
    }
    println!("{detected} of 500 detected; the others touched no live data");
    assert!(home.run(&["doctor"]).out.contains("was damaged and is set aside"));
}

#[test]
fn a_log_from_a_newer_version_is_left_alone() {
    let home = Home::granted();
    let (store, id) = (home.store(), LogId::of("p", "s"));
    store.session(id).append(&[archived(1, "old")]).unwrap();
    let path = store.session(id).path().to_owned();
    let database = redb::Database::open(&path).unwrap();
    let writer = database.begin_write().unwrap();
    writer.open_table(redb::TableDefinition::<&str, u64>::new("meta")).unwrap().insert("format", FORMAT + 1).unwrap();
    writer.commit().unwrap();
    drop(database);
    let before = std::fs::read(&path).unwrap();
    assert!(matches!(store.session(id).append(&[archived(2, "new")]).unwrap_err().fault, Fault::Newer));
    for command in ["compact", "events", "doctor"] {
        let ran = home.run(&[command]);
        assert!(ran.code == 1 && (ran.out + &ran.err).contains("newer version"), "{command}");
    }
    assert!(std::fs::read(&path).unwrap() == before);
}

#[test]
fn a_held_lock_has_a_deadline() {
    let home = Home::granted();
    let held = std::fs::File::open(home.store().root().join("locks/consent")).unwrap();
    held.lock().unwrap();
    let log = home.store().with_patience(Duration::from_millis(20)).consent();
    assert!(matches!(log.append(&[Record { at: 1, event: Event::SessionEnded }]).unwrap_err().fault, Fault::Locked));
    held.unlock().unwrap();
    assert_eq!(log.read().unwrap().len(), 1);
}

#[cfg(unix)]
#[test]
fn a_read_only_folder_can_be_read_and_refuses_a_change_clearly() {
    use std::os::unix::{fs::MetadataExt, process::CommandExt};
    let home = Home::granted();
    let binary = home.path("token-optimizer");
    let shell = |script: &str| {
        assert!(Command::new("sh").args(["-c", script]).current_dir(home.path("")).status().unwrap().success())
    };
    shell(&format!("cp '{}' . && chmod -R a+rX . && chmod -R a-w agent", env!("CARGO_BIN_EXE_token-optimizer")));
    let run = |action: &str| {
        let mut command = Command::new(&binary);
        // Root may write anywhere.
        if binary.metadata().unwrap().uid() == 0 {
            command.uid(65534);
        }
        crate::harness::home::finish(command.args(["consent", action]).env("PI_CODING_AGENT_DIR", home.path("agent")))
    };
    let before = files_under(&home.path("agent"));
    assert!(run("show").out.contains("Consent was granted"));
    let refused = run("reset");
    assert!(
        refused.code == 2 && refused.err.contains("token-optimizer") && refused.err.contains("ermi"),
        "{}",
        refused.err
    );
    assert_eq!(files_under(&home.path("agent")), before);
    shell("chmod -R u+w agent");
}
