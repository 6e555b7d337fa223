//! `token-optimizer serve`: answers calls on standard input until that closes, which it does when Pi ends.

use super::live::Live;
use super::paths::Paths;
use super::protocol::{Call, Envelope, LONGEST_LINE, Opened, Reply};
use super::{VERSION, sweep};
use crate::pi::parse_line;
use serde_json::{Value, json};
use std::io::{self, Write};
use std::time::Instant;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};

pub fn serve(paths: &Paths) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let mut live = None;
    let served = runtime.block_on(answer_calls(paths, &mut live));
    live.inspect(Live::finish);
    // A sweep may be cut short at any point, and must not keep the process alive.
    runtime.shutdown_timeout(std::time::Duration::from_millis(500));
    served
}

async fn answer_calls(paths: &Paths, live: &mut Option<Live>) -> io::Result<()> {
    let mut input = BufReader::with_capacity(1 << 18, tokio::io::stdin());
    loop {
        let mut line = vec![];
        if (&mut input).take(LONGEST_LINE).read_until(b'\n', &mut line).await? == 0 {
            return Ok(());
        }
        if line.len() as u64 == LONGEST_LINE {
            return send(&refusal(None, format!("a call may be at most {} MiB long", LONGEST_LINE >> 20)));
        }
        let (started, bytes) = (Instant::now(), line.len());
        let parsed = String::from_utf8(line)
            .map_err(|_| "it is not UTF-8".to_owned())
            .and_then(|line| parse_line(&line).map_err(|error| describe(&error)));
        let Envelope { id, at, call } = match parsed {
            Ok(envelope) => envelope,
            Err(cause) => {
                send(&refusal(None, format!("the call cannot be read: {cause}")))?;
                continue;
            }
        };
        let name = call.name();
        let reply = match (call, live.as_mut()) {
            (Call::Open(open), None) if open.version == VERSION => {
                let session = live.insert(Live::open(paths.clone(), *open));
                tokio::spawn(sweep_now_and_then(session.sweeper()));
                let judge_model = session.engine.settings.judge_model.clone();
                session.reply(id, Ok(json!(Opened { judge_model })))
            }
            (Call::Open(open), None) => refusal(
                Some(id),
                format!("its engine is version {VERSION}, but {} is needed. {}", open.version, open.remedy),
            ),
            (_, None) => refusal(Some(id), "the first call must be Open".into()),
            (call, Some(session)) => {
                let result = session.answer(at, call);
                session.reply(id, result)
            }
        };
        send(&reply)?;
        tracing::debug!(
            call = name,
            bytes,
            micros = started.elapsed().as_micros(),
            failed = reply.error.is_some(),
            "answered"
        );
        if let Some(session) = live {
            session.afterwards(at);
        }
    }
}

async fn sweep_now_and_then(sweeper: impl Fn() + Clone + Send + 'static) {
    loop {
        let _ = tokio::task::spawn_blocking(sweeper.clone()).await;
        tokio::time::sleep(sweep::INTERVAL).await;
    }
}

/// serde_json's message may quote the content, and an error must not.
fn describe(error: &serde_json::Error) -> String {
    if error.is_data() { format!("an unexpected value at byte {}", error.column()) } else { error.to_string() }
}

fn refusal(id: Option<u64>, error: String) -> Reply {
    Reply { id, result: Value::Null, error: Some(error), notes: vec![], notices: vec![], status: String::new() }
}

fn send(reply: &Reply) -> io::Result<()> {
    let mut line = serde_json::to_vec(reply)?;
    line.push(b'\n');
    let mut output = io::stdout().lock();
    output.write_all(&line).and_then(|()| output.flush())
}
