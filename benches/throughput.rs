//! Bytes a second through trimming and redaction, at two sizes so that anything worse than linear shows.

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use serde_json::json;
use std::{sync::Arc, time::Duration};
use token_optimizer::events::{Answer, Body, Call, Message, Redact};
use token_optimizer::policies::{redact::Redactor, shortest::FirstTrip, trim::Repeat};
use token_optimizer::projections::{Transcript, View};

fn inputs() -> Vec<(&'static str, &'static str, String)> {
    let fixture = |name: &str| std::fs::read_to_string(format!("tests/fixtures/output/{name}.txt")).unwrap();
    let code = walkdir::WalkDir::new("src")
        .sort_by_file_name()
        .into_iter()
        .flatten()
        .filter_map(|file| std::fs::read_to_string(file.path()).ok());
    vec![
        ("test run", "pytest -v", fixture("pytest-fail")),
        ("coloured test run", "vitest", fixture("vitest-pass")),
        ("log", "./service", fixture("log")),
        ("search", "grep -rn total src", fixture("grep")),
        ("source code", "./print", code.collect()),
        ("one line", "./dump", "key=value&other=thing ".into()),
    ]
}

fn throughput(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("text");
    group.sample_size(10).warm_up_time(Duration::from_millis(100)).measurement_time(Duration::from_millis(400));
    for (name, command, piece) in inputs() {
        let call = Call::new(String::new(), "bash".into(), json!({ "command": command }));
        let (mut transcript, view) = (Transcript::new("/p"), View::default());
        let body = Body::Answer(Answer { calls: vec![call], ..Answer::default() });
        transcript.push(Arc::new(Message { at: 0, body, restored: false }));
        for bytes in [50 << 10, 5 << 20] {
            let text = piece.repeat(bytes / piece.len() + 1);
            let text: &Arc<str> = &text[..text.floor_char_boundary(bytes)].into();
            group.throughput(Throughput::Bytes(text.len() as u64));
            group.bench_function(BenchmarkId::new(format!("trim {name}"), bytes), |run| {
                run.iter(|| FirstTrip::shortest(text, &transcript.exchanges[0], Repeat::No, true, &transcript, &view))
            });
            group.bench_function(BenchmarkId::new(format!("redact {name}"), bytes), |run| {
                run.iter(|| Redactor::default().redact(text).len())
            });
        }
    }
}

criterion_group!(benches, throughput);
criterion_main!(benches);
