//! The import rules of ARCHITECTURE.md.

use crate::harness::home::files_under;
use crate::harness::project_file;
use regex::Regex;

const PURE: &[&str] = &["events", "projections", "policies", "engine"];
const MAY_IMPORT: &[(&str, &[&str])] = &[
    ("events", &[]),
    ("projections", &["events"]),
    ("policies", &["events", "projections"]),
    ("engine", &["events", "projections", "policies"]),
    ("log", &["events"]),
    ("pi", &["events"]),
    ("replay", &["events", "projections", "policies", "engine", "pi"]),
    ("report", &["events", "projections", "policies", "pi", "replay"]),
    ("host", &["events", "projections", "policies", "engine", "log", "pi", "replay", "report"]),
    ("cli", &["events", "projections", "policies", "engine", "log", "pi", "replay", "report", "host"]),
];

#[test]
fn each_layer_imports_only_those_below_it_and_the_core_is_pure() {
    let (import, source) = (Regex::new(r"crate::(\{|\w+)").unwrap(), project_file("src"));
    let impure = Regex::new(
        r"\b(fs|env|io|net|process|thread|time)::|SystemTime|Instant|tokio|jiff|\bHash(Map|Set)\b|print(ln)?!",
    )
    .unwrap();
    for file in files_under(&source).iter().filter(|file| file.extension().is_some_and(|end| end == "rs")) {
        let layer =
            file.strip_prefix(&source).unwrap().iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        if matches!(layer, "lib" | "main") {
            continue;
        }
        let (text, name) = (std::fs::read_to_string(file).unwrap(), file.display());
        let (_, allowed) = MAY_IMPORT.iter().find(|(known, _)| *known == layer).expect("a layer with a rule");
        for used in import.captures_iter(&text) {
            assert!(&used[1] == layer || allowed.contains(&&used[1]), "{name} imports {}", &used[1]);
        }
        assert!(!PURE.contains(&layer) || !impure.is_match(&text), "{name} uses {:?}", impure.find(&text));
        assert!(layer == "cli" || !text.contains("anyhow"), "{name} uses anyhow");
        assert!(!text.contains("bincode::") || file.ends_with("log/codec.rs"), "{name} uses bincode");
    }
}
