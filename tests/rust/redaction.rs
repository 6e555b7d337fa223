use crate::harness::Dice;
use serde_json::json;
use token_optimizer::events::Redact;
use token_optimizer::policies::redact::{CustomPatterns, PATTERNS, Redactor, names_secret_file};

fn redact(text: &str) -> String {
    Redactor::default().redact(text).into_owned()
}

#[test]
fn each_pattern_takes_its_example_and_leaves_its_near_miss() {
    assert!(PATTERNS.len() >= 28);
    let secret = format!("q7{}", Dice(1).letters(38));
    for pattern in PATTERNS {
        for (before, after) in [("", ""), ("é first\n", "\r\nlast é")] {
            let redacted = redact(&format!("{before}{}{after}", pattern.example.replace('~', &secret)));
            assert!(
                redacted.contains(&format!("[REDACTED: {}]", pattern.name)) && !redacted.contains(&secret[..12]),
                "{}: {redacted}",
                pattern.name
            );
            assert!(redacted.starts_with(before) && redacted.ends_with(after.trim_start_matches('\r')), "{redacted}");
            assert_eq!(redact(&redacted), redacted, "a second pass changes nothing");
        }
        assert_eq!(redact(pattern.near_miss), pattern.near_miss, "{}", pattern.name);
    }
}

#[test]
fn secrets_go_however_they_are_written() {
    let texts = [
        "export DB_PASSWORD='hunter 2x'",
        "MYSQL_PWD=hunter2 mysql",
        "STRIPE_SECRET_KEY = \"hunter2\"",
        "{\"apiKey\":\"hunter2\"}",
        r#"{"body":"{\"password\": \"hunter2\"}"}"#,
        "db:\n  password: hunter2 # mine\r\n",
        "  - POSTGRES_PASSWORD=hunter2",
        "api_key=hunter2 ./run",
        "X-Api-Key: hunter2",
        "[db]\npassword = hunter2\n",
        "    POSTGRES_PASSWORD: hunter_secret_password",
        "curl -H 'X-API-Key: hunter2hunter2' https://example.com",
        "curl -u me:hunter2 https://example.com",
        "redis://:hunter2@cache:6379",
        "https://me:p@hunter2@example.com",
        "Server=db;Password=hunter2;Database=app",
        "-----BEGIN OPENSSH PRIVATE KEY-----\nhunter2\ncut off before its end",
        r#""private_key": "-----BEGIN PRIVATE KEY-----\nhunter2\n-----END PRIVATE KEY-----\n""#,
        concat!("\x1b[1mghp_", "hunter2hunter2hunter2hunter2hunter2h\x1b[0m"),
        concat!(r#""log": "first\nsk-ant-"#, r#"hunter2hunter2hunter2hunter2""#),
    ];
    for text in texts {
        assert!(!redact(text).contains("hunter"), "{}", redact(text));
    }
}

#[test]
fn ordinary_code_hashes_and_uuids_stay() {
    let code = "commit 9fceb02d0ae598e95dc970b74767f19372d61af8\nid = \"123e4567-e89b-12d3-a456-426614174000\"\n\
        sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=\nconst token = await getToken();\nlet token = lexer.next_token();\n\
        password: Option<String>,\ndef login(password: str, token=None):\n    token = request.token\nmax_tokens: 4096\n\
        apiKey: process.env.API_KEY,\nif (token === \"identifier\") {\n  secret: ${{ secrets.DEPLOY }}\nssh://git@example.com:22/a.git\n\
        access_token = refresh_token\nconnect(password=password, token=auth_token)\n";
    assert_eq!(redact(code), code);
}

#[test]
fn files_of_secrets_are_known_by_name() {
    for command in [
        "cat .env",
        "cat app/.env.local",
        "source prod.env",
        "head ~/.ssh/id_ed25519",
        "cat tls/server.key",
        "cat ~/.aws/credentials",
    ] {
        assert!(names_secret_file(command), "{command}");
    }
    assert!(!names_secret_file("cat src/environment.ts keys.rs"));
}

#[test]
fn a_bad_custom_pattern_is_named_with_its_cause() {
    let cause = |patterns| CustomPatterns::parse(&json!({ "patterns": patterns })).unwrap_err().to_string();
    assert_eq!(cause(json!(["a", "b*"])), "pattern 2 matches empty text");
    assert!(cause(json!(["(?<=a)b"])).contains("look-around"));
    assert!(cause(json!([{ "regex": "a", "label": "x".repeat(61) }])).contains("at most 60"));
    assert!(cause(json!(["a".repeat(1001)])).contains("longer than 1000"));
    assert!(cause(json!(vec!["a"; 201])).contains("at most 200"));
    let custom =
        CustomPatterns::parse(&json!({ "patterns": [{ "regex": "acme-\\d+", "ignore_case": true }] })).unwrap();
    assert_eq!(Redactor { custom }.redact("ACME-12 ok"), "[REDACTED: custom pattern] ok");
}
