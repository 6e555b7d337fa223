//! The built-in secret patterns. The first group that takes part in a match is the secret.

pub struct Pattern {
    pub name: &'static str,
    pub(super) pattern: &'static str,
    /// Whether what was matched is no secret after all.
    pub(super) excuses: fn(&str) -> bool,
    /// Text with a secret in it. `~` stands for forty random letters and digits.
    pub example: &'static str,
    /// Similar text that must stay as it is.
    pub near_miss: &'static str,
}

const fn form(name: &'static str, pattern: &'static str, example: &'static str, near_miss: &'static str) -> Pattern {
    Pattern { name, pattern, excuses: |_| false, example, near_miss }
}

/// Only its place says that it is a secret.
const fn context(name: &'static str, pattern: &'static str, example: &'static str, near_miss: &'static str) -> Pattern {
    Pattern { excuses: is_placeholder, ..form(name, pattern, example, near_miss) }
}

/// As `context`, in a place where code has expressions.
const fn assignment(
    name: &'static str,
    pattern: &'static str,
    example: &'static str,
    near_miss: &'static str,
) -> Pattern {
    Pattern {
        excuses: |value| is_placeholder(value) || is_expression(value),
        ..form(name, pattern, example, near_miss)
    }
}

/// A word also starts after an escaped line feed, as in JSON, and after a colour code.
macro_rules! at_word {
    ($pattern:literal) => {
        concat!(r"(?:\b|\\[nrt]|\[[0-9;]{0,9}m)", $pattern)
    };
}

macro_rules! after_secret_name {
    ($value:literal) => {
        concat!(
            "(?i:secret|password|passwd|passphrase|token|credentials?|(?:api|access|secret|private|account|signing|encryption)[_-]?key)",
            $value
        )
    };
}

#[rustfmt::skip]
pub const PATTERNS: &[Pattern] = &[
    form("private key", r"(-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----|\z))", "-----BEGIN RSA PRIVATE KEY-----\n~\n~\n-----END RSA PRIVATE KEY-----", "-----BEGIN PUBLIC KEY-----"),
    form("end of a private key", r"^((?:[A-Za-z0-9+/=]+\r?\n)+-----END [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----)", "~\n~\n-----END PRIVATE KEY-----", "abcd\n-----END CERTIFICATE-----"),
    form("AWS key id", at_word!(r"((?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16})\b"), concat!("AKIA", "Q7W2E9R4T6Y1U3P5"), "AKIA_PREFIX_LENGTH_CHECK"),
    form("AWS secret key", r#"(?i:aws_?secret[a-z_]{0,12}|secret_?access_?key)["']?[ \t]*[=: ][ \t]*["']?([A-Za-z0-9/+]{40,})"#, "aws_secret_access_key = ~", "aws_secret_access_key = read_key()"),
    form("Anthropic key", r"(sk-ant-[\w-]{20,})", "sk-ant-api03-~", "sk-ant-short"),
    form("OpenRouter key", at_word!(r"(sk-or-[\w-]{20,})"), "sk-or-v1-~", "task-or-subtask-of-the-current-project"),
    form("OpenAI key", at_word!(r"(sk-(?:(?:proj|svcacct|admin|None)-[\w-]{20,}|[A-Za-z0-9]{20}[\w-]*))"), "sk-proj-~", "sk-learn-compatible-estimator-wrapper"),
    form("Groq key", r"(gsk_[A-Za-z0-9]{30,})", "gsk_~", "gsk_render_node_new"),
    form("xAI key", r"(xai-[A-Za-z0-9]{30,})", "xai-~", "xai-explainability"),
    form("model provider key", at_word!(r"((?:pplx-|csk-|nvapi-|r8_|fw_|tgp_v1_|vck_|ABSK)[A-Za-z0-9][\w+/=-]*[0-9][\w+/=-]{20,})"), "pplx-~", "fw_update_all_devices_in_this_group"),
    form("GitHub token", r"(ghp_[A-Za-z0-9]{30,})", "ghp_~", "ghp_example"),
    form("GitHub OAuth token", r"(gho_[A-Za-z0-9]{30,})", "gho_~", "gho_example"),
    form("GitHub app token", r"(gh[su]_[A-Za-z0-9]{30,})", "ghs_~", "highs_and_lows"),
    form("GitHub refresh token", r"(ghr_[A-Za-z0-9]{30,})", "ghr_~", "ghr_example"),
    form("GitHub fine-grained token", r"(github_pat_\w{30,})", "github_pat_~", "github_pat_file"),
    form("GitLab token", r"(gl(?:pat|rt|dt|ptt)-[\w.-]{20,})", "glpat-~", "glpat-none"),
    form("npm token", r"(npm_[A-Za-z0-9]{30,})", "npm_~", "npm_config_registry_override_for_the_tests"),
    form("PyPI token", r"(pypi-Ag[\w-]{30,})", "pypi-Ag~", "pypi-publish"),
    form("Slack bot token", r"(xoxb-[\w-]{10,})", "xoxb-1234-~", "xoxb-"),
    form("Slack user token", r"(xox[pacdeors]-[\w-]{10,})", "xoxp-1234-~", "xoxo-hugs"),
    form("Slack app token", r"(xapp-\d-[\w-]{10,})", "xapp-1-~", "xapp-launcher-settings"),
    form("webhook", r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})", "https://hooks.slack.com/services/T0/B0/~", "https://hooks.slack.com/services/"),
    form("Stripe secret key", r"(sk_(?:live|test)_[A-Za-z0-9]{16,})", "sk_live_~", "task_live_update"),
    form("Stripe restricted key", r"((?:rk_(?:live|test)|whsec)_[A-Za-z0-9]{16,})", "rk_live_~", "rk_live_"),
    form("Hugging Face token", r"(hf_[A-Za-z0-9]{30,})", "hf_~", "hf_hub_download"),
    form("Google API key", r"(AIza[\w-]{30,})", "AIza~", "AIzawa"),
    form("Google OAuth token", r"(ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,})", "ya29.~", "ya29.txt"),
    form("SendGrid key", at_word!(r"(SG\.[\w-]{16,}\.[\w-]{16,})"), "SG.~.~", "MSG.send.now"),
    form("JWT", r"(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)", "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.~", "eyJ.is.base64"),
    context("bearer token", r"\b(?:Bearer|bearer|BEARER) +([\w.~+/=-]{16,}|[\w.~+/=-]*\d[\w.~+/=-]{5,})", "Authorization: Bearer ~", "Bearer ${token} and bearer authentication"),
    context("basic credentials", r#"[Aa]uthorization["']?: *["']?(?:Basic|Token|token) +([\w+/=-]{8,})"#, "Authorization: Basic ~", "Basic arithmetic operations"),
    context("cookie", r"\b(?:Cookie|set-cookie): +([\w.-]+=[^\r\n]{12,})", "Cookie: session=~", "Cookie: a biscuit"),
    context("database password", r#"\b(?:postgres(?:ql)?|mysql|mariadb|mongodb|rediss?|amqps?|mssql)(?:\+\w+)?://[^\s:/@]*:([^\s/"']+)@"#, "postgres://app:~@db/app", "postgres://db:5432/app"),
    context("URL password", r#"://[^\s:/@"']*:([^\s/"']+)@"#, "https://me:~@example.com", "https://example.com:8080/@me"),
    context("URL credential", r#"[?&](?i:(?:access_|auth_|refresh_|id_)?token|api[_-]?key|key|(?:client_)?secret|password|auth|sig|(?:x-amz-)?signature)=([^\s&"'#]{6,})"#, "https://example.com/?access_token=~", "https://example.com/?keyword=elephants"),
    context("MySQL password", r#"\b(?:mysql|mysqldump|mysqladmin|mariadb) (?:[^\n|;]{0,200} )?-p("[^"\n]+"|'[^'\n]+'|[^\s"']+)"#, "mysql -u root -p~", "mysql -u root -p appdb"),
    context("password flag", r#"--(?:[a-z]+-)?(?:password|passwd|passphrase|token|secret|api-key)[= ]("[^"\n]+"|'[^'\n]+'|[^\s"'-]\S*)"#, "login --password ~", "login --password-stdin"),
    context("short password flag", r#"\b(?:(?:sshpass|docker login)(?: [^\n|;]{0,100})? -p|redis-cli(?: [^\n|;]{0,100})? -a|curl(?: [^\n|;]{0,200})? (?:-u|--user) *["']?[\w.@-]+:) ?("[^"\n]+"|'[^'\n]+'|[^\s"']+)"#, "sshpass -p ~ ssh host", "mkdir -p build/output"),
    context("secret variable", r#"(?:SECRET|PASSWORD|PASSWD|PASSPHRASE|_PASS|_PWD|TOKEN|APIKEY|_KEY|CREDENTIALS?|_DSN)(?:_?(?:KEY|BASE|VALUE|PROD|DEV|\d+)){0,3}=("[^"\n]+"|'[^'\n]+'|[^\s"'=]\S*)"#, "PGPASSWORD=~", "MAX_TOKENS=4096 API_KEY=$API_KEY"),
    context("secret field", after_secret_name!(r#"\\?["']?[ \t]*(?::|=>?|:=)[ \t]*\\?(?:"((?:[^"\\\n]|\\[^"\n]){4,})|'([^'\n]{4,})')"#), "{\"client_secret\": \"~\"}", "{\"token_type\": \"bearer\"}"),
    context("secret header", r#"(?i:x-[a-z-]{0,20}(?:key|token|secret)|api-key): ?([^\s"',;]{6,})"#, "curl -H 'X-API-Key: ~' host", "X-Api-Key: $API_KEY"),
    context("secret setting", after_secret_name!(r#"[ \t]*:[ \t]+([^\s"'(\[{<|>&*][^\s"'(\[<]{2,}[^\s"',;(){\[\]])(?:[ \t]+#|[ \t]*\r?$)"#), "  password: ~", "  password: string\n  token: Option<Token>,"),
    assignment("assigned secret", after_secret_name!(r#"(?:=([^\s"'(\[{<|>&*=,;][^\s"'(\[&,;]{3,})(?:[\s&;"']|$)|[ \t]+=[ \t]+([^\s"'(\[{<|>&*][^\s"'(\[<]{2,}[^\s"',;(){\[\]])[ \t]*\r?$)"#), "api_key=~ ./run", "  token = self.token\n  secret = load(path)"),
    form("line of an env file", r"\.env[\w.]*[:-](?:\d+[:-] ?)?(?:export )?\w+=(.+)", ".env:3:COLOUR=~", "process.env.HOME=home"),
];

/// Whether a value is a variable, a type or a blank to be filled in.
fn is_placeholder(value: &str) -> bool {
    let value = value.trim_matches(['"', '\'']);
    let words = [
        "str",
        "string",
        "bool",
        "boolean",
        "bytes",
        "int",
        "any",
        "none",
        "null",
        "nil",
        "true",
        "false",
        "undefined",
    ];
    let names = ["token", "secret", "password", "key", "required", "optional"];
    let is_variable =
        |rest: &str| rest.starts_with(['{', '(']) || rest.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    let is_path = ["self.", "this.", "process.env", "os.environ", "config.", "settings.", "args.", "options."]
        .iter()
        .any(|start| value.starts_with(start));
    is_path
        || value.strip_prefix('$').is_some_and(is_variable)
        || value.starts_with("{{")
        || value.starts_with(crate::events::REDACTION_MARK.trim_end())
        || value.starts_with('<') && value.ends_with('>')
        || value.bytes().all(|byte| matches!(byte, b'*' | b'.' | b'x'))
        || words.iter().chain(&names).any(|word| value.eq_ignore_ascii_case(word))
        || value.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_')
            && value != value.to_lowercase()
            && ["Token", "Key", "Secret", "Password", "Str", "String"].iter().any(|end| value.ends_with(end))
}

fn is_expression(value: &str) -> bool {
    let name = value.trim_end_matches([')', ':']).to_ascii_lowercase();
    let is_variable =
        name.contains('.') || ["token", "key", "secret", "password"].iter().any(|end| name.ends_with(end));
    name.bytes().all(|byte| byte.is_ascii_alphabetic() || matches!(byte, b'_' | b'.'))
        && (is_variable || value.contains(')'))
}
