//! Reads a shell command far enough to say what it runs. Nothing here executes or changes a command.

/// One program with its arguments, without wrappers such as `npx` and `uv run`.
pub type Words = Vec<String>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Script {
    /// Where leading `cd` commands went.
    pub folder: String,
    /// Each pipeline's stages, without `cd`, `echo` and the like.
    pub pipelines: Vec<Vec<Words>>,
    /// It sends output to a file, or holds a here-document.
    pub redirects: bool,
}

const WRAPPERS: &[&[&str]] = &[
    &["npx"],
    &["bunx"],
    &["uvx"],
    &["uv", "run"],
    &["poetry", "run"],
    &["pipenv", "run"],
    &["pnpm", "exec"],
    &["pnpm", "dlx"],
    &["npm", "exec"],
    &["bundle", "exec"],
    &["python", "-m"],
    &["python3", "-m"],
    &["sudo"],
    &["env"],
    &["time"],
    &["timeout"],
    &["nice"],
    &["do"],
    &["then"],
    &["else"],
];
const SCAFFOLDING: &[&str] = &["echo", "printf", "export", "set", "source", ".", "true", "for", "done", "fi", "sleep"];

impl Script {
    pub fn parse(command: &str) -> Self {
        let mut script = Self::default();
        let mut stages = vec![];
        for (text, piped) in split(command) {
            let words = script.words_of(text);
            stages.extend((!words.is_empty()).then_some(words));
            if !piped {
                script.add(std::mem::take(&mut stages));
            }
        }
        script
    }

    /// The commands whose output starts a pipeline.
    pub fn sources(&self) -> impl Iterator<Item = &Words> {
        self.pipelines.iter().map(|stages| &stages[0])
    }

    fn add(&mut self, stages: Vec<Words>) {
        match stages.first().map(Vec::as_slice) {
            Some([cd, folder]) if cd == "cd" && self.pipelines.is_empty() => self.folder = join(&self.folder, folder),
            Some([program, ..]) if stages.len() > 1 || !SCAFFOLDING.contains(&&**program) => {
                self.pipelines.push(stages)
            }
            _ => {}
        }
    }

    fn words_of(&mut self, text: &str) -> Words {
        let mut words = shlex::split(text).unwrap_or_else(|| text.split_whitespace().map(String::from).collect());
        words.retain(|word| !matches!(&**word, "2>&1" | "2>/dev/null" | "(" | ")" | "{" | "}"));
        self.redirects |= words.iter().any(|word| ["<<", ">", "1>", "&>"].iter().any(|sign| word.starts_with(sign)));
        while let Some(first) = words.first_mut() {
            if first.contains('=') || first.starts_with(|c: char| c == '-' || c.is_ascii_digit()) {
                words.remove(0);
                continue;
            }
            let name = first.trim_start_matches('(').rsplit(['/', '\\']).next().unwrap_or_default();
            *first = name.trim_end_matches(".exe").to_owned();
            match WRAPPERS.iter().find(|wrapper| words.iter().take(wrapper.len()).eq(wrapper.iter())) {
                Some(wrapper) => drop(words.drain(..wrapper.len())),
                None => break,
            }
        }
        words
    }
}

/// Cuts at unquoted `;`, `&&`, `||`, `|` and line ends, and says which pieces a pipe follows.
/// A here-document's body is data, so reading stops before it.
fn split(command: &str) -> Vec<(&str, bool)> {
    let bytes = command.as_bytes();
    let (mut pieces, mut start, mut at, mut quote, mut here_document) = (vec![], 0, 0, None, false);
    while let Some(&byte) = bytes.get(at) {
        let doubled = bytes.get(at + 1) == Some(&byte);
        let mut width = 1;
        match (byte, quote) {
            (b'\\', None | Some(b'"')) => width = 2,
            (_, Some(open)) => quote = (byte != open).then_some(open),
            (b'\'' | b'"', None) => quote = Some(byte),
            (b'<', None) => here_document |= doubled,
            (b'&', None) if !doubled => {}
            (b';' | b'\n' | b'&' | b'|', None) => {
                pieces.push((&command[start..at], byte == b'|' && !doubled));
                if byte == b'\n' && here_document {
                    return pieces;
                }
                width += usize::from(doubled);
                start = at + width;
            }
            _ => {}
        }
        at += width;
    }
    pieces.push((&command[start..], false));
    pieces
}

/// Resolves a path against a folder by its text alone.
pub fn join(folder: &str, path: &str) -> String {
    let absolute = path.starts_with(['/', '~', '\\']) || path.get(1..2) == Some(":");
    let whole = if absolute || folder.is_empty() { path.to_owned() } else { format!("{folder}/{path}") };
    let mut parts: Vec<&str> = vec![];
    for (index, part) in whole.split(['/', '\\']).enumerate() {
        match part {
            "." => {}
            "" if index > 0 => {}
            ".." if parts.last().is_some_and(|last| !matches!(*last, ".." | "")) => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn programs(command: &str) -> Vec<String> {
        Script::parse(command).sources().map(|words| words.join(" ")).collect()
    }

    #[test]
    fn sees_through_wrappers_and_pipes() {
        assert_eq!(programs("cd web && CI=1 npx --yes vitest run 2>&1 | tail -5"), ["vitest run"]);
        assert_eq!(programs("timeout 30 uv run .venv/bin/python -m pytest -q; echo done"), ["pytest -q"]);
        assert_eq!(programs("grep 'a|b;c' f || ls"), ["grep a|b;c f", "ls"]);
        assert_eq!(programs("python - <<'PY'\ncat secret\nPY"), ["python - <<PY"]);
        assert_eq!(Script::parse("cd /a/b; cd ../c && ls").folder, "/a/c");
    }
}
