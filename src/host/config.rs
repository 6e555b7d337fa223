//! Reads the settings: defaults, then the user's file, the project's file and the environment.

use super::json_file::{self, Object};
use super::paths::{Paths, variable};
use crate::events::{Settings, one_line};
use crate::policies::redact::{CustomPatterns, Redactor};
use serde_json::{Value, json};
use std::{collections::BTreeMap, path::Path};

#[derive(Clone, Copy, Debug)]
pub enum Range {
    Switch,
    Whole(u64, u64),
    Fraction(f64, f64),
    OneOf(&'static [&'static str]),
    Globs,
    Name,
}

pub struct Setting {
    pub name: &'static str,
    pub range: Range,
    pub variable: Option<&'static str>,
    /// Whether a project's file may set it. A project never decides what is stored or where text goes.
    pub per_project: bool,
    pub about: &'static str,
}

const fn anywhere(name: &'static str, range: Range, variable: &'static str, about: &'static str) -> Setting {
    Setting { name, range, variable: if variable.is_empty() { None } else { Some(variable) }, per_project: true, about }
}

const fn user_only(name: &'static str, range: Range, variable: &'static str, about: &'static str) -> Setting {
    Setting { per_project: false, ..anywhere(name, range, variable, about) }
}

const DAYS: Range = Range::Whole(0, 36_500);
const COUNT: Range = Range::Whole(0, 1_000_000);

#[rustfmt::skip]
pub const SETTINGS: &[Setting] = &[
    anywhere("mode", Range::OneOf(&["trim", "clear", "fold"]), "TOKEN_OPTIMIZER_MODE", "How far the view is cut. `trim` never rewrites"),
    anywhere("protectedTools", Range::Globs, "", "Tools whose results always stay whole"),
    anywhere("protectedPaths", Range::Globs, "", "Files whose reads always stay whole"),
    anywhere("exemptTools", Range::Globs, "TOKEN_OPTIMIZER_ARCHIVE_EXEMPT_TOOLS", "Tools whose results are never trimmed"),
    anywhere("exemptCommands", Range::Globs, "", "Commands whose output is never trimmed, such as `make` or `git diff`"),
    anywhere("keepRecentTokens", Range::Whole(2000, 100_000), "PI_JEV_KEEP_RECENT_TOKENS", "The newest tokens, which no rewrite touches; at most a quarter of the window"),
    anywhere("triggerTokens", Range::Whole(8000, 2_000_000), "PI_JEV_TRIGGER_TOKENS", "No rewrite while the view is smaller, unless the window fills"),
    anywhere("triggerFill", Range::Fraction(0.1, 0.95), "PI_JEV_THRESHOLD", "The same as a share of the window; the lower of the two counts"),
    anywhere("maxPaybackRequests", Range::Whole(1, 1000), "PI_JEV_MAX_PAYBACK_TURNS", "A rewrite must repay its price within this many requests"),
    anywhere("cacheMark", Range::Switch, "", "Mark the end of the digest in Anthropic's prompt cache"),
    anywhere("guidedCompaction", Range::Switch, "", "Give Pi's summariser notes on the session; `false` gives Pi's native summary"),
    anywhere("modelGuidance", Range::Switch, "", "Add a line of advice to a call that keeps failing"),
    user_only("judgeModel", Range::Name, "PI_JEV_MODEL", "The judge, as `id` or `provider/id`"),
    anywhere("judgeKeepThreshold", Range::Fraction(0.0, 1.0), "PI_JEV_KEEP_THRESHOLD", "Output that is judged less likely to be needed is cleared"),
    anywhere("judgeTimeoutMs", Range::Whole(100, 60_000), "PI_JEV_TIMEOUT_MS", "The judge's deadline"),
    user_only("archiveRetentionHours", Range::Whole(0, 876_000), "TOKEN_OPTIMIZER_ARCHIVE_RETENTION_HOURS", "How long archived output is kept; 0 keeps none"),
    user_only("archiveRetentionMaxFiles", COUNT, "TOKEN_OPTIMIZER_ARCHIVE_RETENTION_MAX_FILES", "Archived outputs, in all"),
    user_only("archiveRetentionMaxBytes", Range::Whole(0, 1 << 40), "TOKEN_OPTIMIZER_ARCHIVE_RETENTION_MAX_BYTES", "Their size, in all"),
    user_only("checkpointRetentionDays", DAYS, "TOKEN_OPTIMIZER_CHECKPOINT_RETENTION_DAYS", "How long checkpoints are kept; 0 keeps none"),
    user_only("checkpointRetentionMax", COUNT, "TOKEN_OPTIMIZER_CHECKPOINT_RETENTION_MAX", "Checkpoints, in all"),
    user_only("checkpointEventMax", COUNT, "TOKEN_OPTIMIZER_CHECKPOINT_EVENT_MAX", "Records of when a checkpoint was taken, in all"),
    user_only("qualityCacheRetentionDays", DAYS, "TOKEN_OPTIMIZER_QUALITY_CACHE_RETENTION_DAYS", "How long quality scores are kept; 0 is unlimited"),
    user_only("trendsRetentionDays", DAYS, "TOKEN_OPTIMIZER_TRENDS_RETENTION_DAYS", "How long totals are kept; 0 is unlimited"),
];

impl Range {
    pub fn describe(self) -> String {
        match self {
            Self::Switch => "true or false".into(),
            Self::Whole(least, most) => format!("a whole number from {least} to {most}"),
            Self::Fraction(least, most) => format!("a number from {least} to {most}"),
            Self::OneOf(choices) => format!("one of {}", choices.join(", ")),
            Self::Globs => "a list of glob patterns".into(),
            Self::Name => "a name".into(),
        }
    }

    fn accept(self, value: &Value) -> Option<Value> {
        let is_glob = |glob: &Value| glob.as_str().is_some_and(|glob| globset::Glob::new(glob).is_ok());
        let fits = match self {
            Self::Switch => value.is_boolean(),
            Self::Whole(least, most) => {
                let whole = value
                    .as_f64()
                    .filter(|number| number.fract() == 0.0 && (least as f64..=most as f64).contains(number));
                return whole.map(|number| json!(number as u64));
            }
            Self::Fraction(least, most) => value.as_f64().is_some_and(|number| (least..=most).contains(&number)),
            Self::OneOf(choices) => value.as_str().is_some_and(|choice| choices.contains(&choice)),
            Self::Globs => value.as_array().is_some_and(|globs| globs.iter().all(is_glob)),
            Self::Name => value.is_string(),
        };
        fits.then(|| value.clone())
    }

    /// A value as it is typed in a variable or on a command line.
    fn typed(self, text: &str) -> Value {
        match self {
            Self::Globs if !text.starts_with('[') => {
                text.split(',').map(str::trim).filter(|glob| !glob.is_empty()).collect()
            }
            Self::Name | Self::OneOf(_) => text.trim().into(),
            _ => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
        }
    }
}

impl Setting {
    pub fn named(name: &str) -> Result<&'static Self, String> {
        SETTINGS
            .iter()
            .find(|setting| setting.name == name)
            .ok_or_else(|| format!("there is no setting \"{}\"", one_line(name, 60)))
    }

    fn check(&self, value: &Value) -> Result<Value, String> {
        self.range.accept(value).ok_or_else(|| {
            format!("{} must be {}, not {}", self.name, self.range.describe(), one_line(&value.to_string(), 60))
        })
    }

    pub fn parse(&self, text: &str) -> Result<Value, String> {
        self.check(&self.range.typed(text))
    }
}

/// These settings, with some values changed.
pub fn overlay<'a>(settings: &Settings, values: impl IntoIterator<Item = (&'a str, &'a Value)>) -> Settings {
    let mut all = json!(settings);
    values.into_iter().for_each(|(name, value)| all[name] = value.clone());
    serde_json::from_value(all).expect("each value was checked against its range")
}

#[derive(Debug)]
pub struct Config {
    pub settings: Settings,
    /// Each setting that is not at its default: its value, and where that came from.
    pub sources: BTreeMap<&'static str, (Value, String)>,
    pub problems: Vec<String>,
    /// While the user's patterns cannot be used, no text is stored or sent to the judge.
    pub redactor: Result<Redactor, String>,
}

impl Config {
    /// `project` is given only where Pi trusts it.
    pub fn load(paths: &Paths, project: Option<&Path>) -> Self {
        let mut config = Self {
            settings: Settings::default(),
            sources: BTreeMap::new(),
            problems: vec![],
            redactor: redactor(paths),
        };
        config.take_file(&paths.settings(), false);
        project.inspect(|project| config.take_file(&Paths::project_settings(project), true));
        for (setting, name) in SETTINGS.iter().filter_map(|setting| Some((setting, setting.variable?))) {
            variable(name).inspect(|text| config.take(name, setting.parse(text).map(|value| (setting, value))));
        }
        config.settings = overlay(&config.settings, config.sources.iter().map(|(name, (value, _))| (*name, value)));
        config
    }

    fn take_file(&mut self, path: &Path, of_project: bool) {
        let file: Object = json_file::read(path)
            .inspect_err(|problem| self.problems.push(format!("{problem}. The file is ignored.")))
            .unwrap_or_default();
        for (name, value) in file.iter().filter(|(name, value)| !name.starts_with('$') && !value.is_null()) {
            let checked = Setting::named(name).and_then(|setting| match of_project && !setting.per_project {
                true => Err(format!("a project cannot set {name}")),
                false => Ok((setting, setting.check(value)?)),
            });
            self.take(&path.display().to_string(), checked);
        }
    }

    fn take(&mut self, source: &str, checked: Result<(&'static Setting, Value), String>) {
        match checked {
            Ok((setting, mut value)) => {
                // Lists add up: a project protects more, never less.
                if let (Some((Value::Array(earlier), _)), Value::Array(list)) =
                    (self.sources.get(setting.name), &mut value)
                {
                    list.splice(..0, earlier.iter().cloned());
                }
                self.sources.insert(setting.name, (value, source.into()));
            }
            Err(problem) => self.problems.push(format!("{source}: {problem}. It is ignored.")),
        }
    }
}

fn redactor(paths: &Paths) -> Result<Redactor, String> {
    match paths.patterns() {
        (path, false) if !path.exists() && !path.is_symlink() => Ok(Redactor::default()),
        (path, _) if !path.exists() => Err(format!("{}: the file does not exist", path.display())),
        (path, _) => {
            let custom = CustomPatterns::parse(&Value::Object(json_file::read(&path)?));
            custom.map(|custom| Redactor { custom }).map_err(|error| format!("{}: {error}", path.display()))
        }
    }
}
