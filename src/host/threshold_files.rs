//! The two `better-auto-compact.json` files: the user's, and the project's over it.

use super::json_file::{self, Object};
use super::paths::Paths;
use crate::events::one_line;
use crate::policies::thresholds::{Measure, Threshold, Thresholds};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

const FILE_NAME: &str = "better-auto-compact.json";
const OVERRIDES: &str = "modelOverrides";

struct File {
    path: PathBuf,
    content: Result<Object, String>,
}

/// Where a field may stand: in which file, and whether among one model's values.
#[derive(Clone, Copy, PartialEq)]
struct Place {
    file: usize,
    for_model: bool,
}

pub struct ThresholdFiles {
    /// The project's first, where Pi trusts the project.
    files: Vec<File>,
    model: String,
}

#[derive(Clone, Copy)]
pub enum Change {
    Switch(bool),
    Value(f64),
}

fn fields(measure: Measure) -> (&'static str, &'static str) {
    match measure {
        Measure::Percent => ("percentThreshold", "percentEnabled"),
        Measure::Used => ("usedTokensThreshold", "usedTokensEnabled"),
    }
}

/// What a known field must be, if its value is not that.
fn fault(field: &str, value: &Value) -> Option<&'static str> {
    let measure = [Measure::Percent, Measure::Used].into_iter().find(|&measure| fields(measure).0 == field);
    match (measure, field) {
        (Some(measure), _) => (!value.as_f64().is_some_and(|value| measure.allows(value))).then(|| measure.range()),
        (_, "enabled" | "percentEnabled" | "usedTokensEnabled") => (!value.is_boolean()).then_some("true or false"),
        (_, OVERRIDES) => (!value.as_object().is_some_and(|models| models.values().all(Value::is_object)))
            .then_some("an object for each provider/model"),
        _ => None,
    }
}

impl ThresholdFiles {
    pub fn load(paths: &Paths, project: Option<&Path>, model: &str) -> Self {
        let user = paths.agent.join(FILE_NAME);
        // People keep their own file in a dotfiles folder, behind a link.
        let user = if user.is_symlink() { user.canonicalize().unwrap_or(user) } else { user };
        let files = project.map(|project| project.join(".pi").join(FILE_NAME)).into_iter().chain([user]);
        Self { files: files.map(|path| File { content: json_file::read(&path), path }).collect(), model: model.into() }
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|file| &*file.path)
    }

    fn places(&self) -> impl Iterator<Item = Place> + use<> {
        let files = 0..self.files.len();
        [true, false].into_iter().flat_map(move |for_model| files.clone().map(move |file| Place { file, for_model }))
    }

    fn object(&self, place: Place) -> Option<&Object> {
        let content = self.files[place.file].content.as_ref().ok()?;
        if place.for_model { content.get(OVERRIDES)?.get(&self.model)?.as_object() } else { Some(content) }
    }

    fn find(&self, field: &str) -> Option<(Place, &Value)> {
        self.places().find_map(|place| {
            Some((place, self.object(place)?.get(field).filter(|value| fault(field, value).is_none())?))
        })
    }

    pub fn thresholds(&self) -> Thresholds {
        let is_on = |field| self.find(field).is_none_or(|(_, value)| *value == true);
        let threshold = |measure| Threshold {
            measure,
            value: self.find(fields(measure).0).and_then(|(_, value)| value.as_f64()),
            on: is_on(fields(measure).1),
        };
        Thresholds { enabled: is_on("enabled"), percent: threshold(Measure::Percent), used: threshold(Measure::Used) }
    }

    pub fn problems(&self) -> Vec<String> {
        let broken = self
            .files
            .iter()
            .filter_map(|file| file.content.as_ref().err())
            .map(|problem| format!("{problem}. The file is ignored."));
        let invalid = self.places().flat_map(|place| {
            self.object(place).into_iter().flatten().filter_map(move |(field, value)| {
                let (path, range) = (self.files[place.file].path.display(), fault(field, value)?);
                Some(format!(
                    "{path}: {field} must be {range}, not {}. It is ignored.",
                    one_line(&value.to_string(), 40)
                ))
            })
        });
        broken.chain(invalid).collect()
    }

    /// Writes a change, and gives the file that now holds the threshold's value.
    pub fn change(mut self, measure: Measure, change: Change) -> Result<PathBuf, String> {
        let before: Vec<Object> = self.files.iter().map(|file| file.content.clone()).collect::<Result<_, _>>()?;
        let (value_field, switch_field) = fields(measure);
        let holder = self.find(value_field).map(|(place, _)| place);
        let (place, new) = match change {
            Change::Value(value) => {
                let place = Place { file: 0, for_model: holder.is_some_and(|place| place.for_model) };
                (place, Some((value_field, if value.fract() == 0.0 { json!(value as u64) } else { json!(value) })))
            }
            Change::Switch(on) => {
                let name = measure.name();
                let place = holder.ok_or(format!(
                    "The {name} threshold has no value yet. Set one with /compact-toggle {name} <value>"
                ))?;
                (place, (!on).then_some((switch_field, json!(false))))
            }
        };
        for other in self.places().collect::<Vec<_>>() {
            if self.object(other).is_some_and(|object| object.contains_key(switch_field)) {
                self.edit(other)?.shift_remove(switch_field);
            }
        }
        if let Some((field, value)) = new {
            self.edit(place)?.insert(field.into(), value);
        }
        for (file, before) in self.files.iter().zip(before) {
            if let Some(content) = file.content.as_ref().ok().filter(|content| **content != before) {
                file.path
                    .parent()
                    .map(std::fs::create_dir_all)
                    .transpose()
                    .map_err(|error| format!("{}: {error}", file.path.display()))?;
                json_file::write(&file.path, content)?;
            }
        }
        Ok(self.files.swap_remove(place.file).path)
    }

    fn edit(&mut self, place: Place) -> Result<&mut Object, String> {
        let File { path, content } = &mut self.files[place.file];
        let mut object = content.as_mut().map_err(|problem| problem.clone())?;
        for name in [OVERRIDES, &self.model].into_iter().filter(|_| place.for_model) {
            object = object
                .entry(name)
                .or_insert(json!({}))
                .as_object_mut()
                .ok_or(format!("{}: {name} must be an object", path.display()))?;
        }
        Ok(object)
    }
}
