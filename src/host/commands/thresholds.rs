//! Checks, shows and changes the user's compaction thresholds. None of this needs consent.

use super::{Attempt, ask, say};
use crate::events::{Millis, Model};
use crate::host::live::Live;
use crate::host::protocol::{Command, Form, Moment, Outcome};
use crate::host::threshold_files::{Change, ThresholdFiles};
use crate::policies::thresholds::{Measure, Threshold, back_off};
use crate::report::{self, thresholds::describe};

const USAGE: &str = "Usage: /compact-toggle percent|used on|off|<value>, such as percent 90% or used 240k";
const MEASURES: [Measure; 2] = [Measure::Percent, Measure::Used];

fn load(live: &Live, moment: &Moment) -> (ThresholdFiles, Model) {
    let model = moment.model.resolve(live.route);
    (ThresholdFiles::load(&live.paths, live.project(), &model.name), model)
}

/// Whether one of the user's thresholds comes before Pi's.
pub fn any_leads(live: &mut Live, moment: &Moment) -> bool {
    let (files, model) = load(live, moment);
    files.problems().into_iter().for_each(|problem| live.tell_once(problem.clone(), problem));
    files.thresholds().leading(&model).is_some()
}

/// The line to show once the compaction is done, if one is called for.
pub fn check(live: &Live, now: Millis, moment: &Moment) -> Option<String> {
    let (files, model) = load(live, moment);
    let (failures, failed_at) = live.threshold_failures;
    let usage = moment.usage.filter(|_| failures == 0 || now >= failed_at + back_off(failures))? as u64;
    let (threshold, tokens) = files.thresholds().crossed(&model, usage)?;
    Some(report::thresholds::fired(&threshold, tokens, usage))
}

pub fn show(live: &Live, moment: &Moment) -> Outcome {
    let (files, model) = load(live, moment);
    let text = report::thresholds::overview(&files.thresholds(), &model, moment.usage.map(|usage| usage as u64));
    let paths =
        files.paths().map(|path| format!("File: {}{}", path.display(), if path.exists() { "" } else { " (none yet)" }));
    let problems = files.problems().into_iter().map(|problem| format!("Problem: {problem}"));
    say([text].into_iter().chain(paths).chain(problems).collect::<Vec<_>>().join("\n"))
}

pub fn toggle(live: &Live, command: &Command, words: &[&str]) -> Attempt {
    let measure =
        words.first().and_then(|word| MEASURES.into_iter().find(|measure| word.eq_ignore_ascii_case(measure.name())));
    let then_menu = |changed: Attempt| {
        let said = changed.unwrap_or_else(|error| super::fail(&*error)).say;
        Ok(Outcome { say: said, ..menu(live, &command.moment) })
    };
    match (words, measure, command.answer.as_deref()) {
        ([], _, None) if command.interactive => Ok(menu(live, &command.moment)),
        ([], _, Some(picked)) => {
            let thresholds = load(live, &command.moment).0.thresholds();
            let threshold =
                if picked.to_lowercase().contains("percent") { thresholds.percent } else { thresholds.used };
            let name = threshold.measure.name();
            if picked.starts_with("Set") || threshold.value.is_none() {
                let example = if threshold.measure == Measure::Percent { "90%" } else { "240k" };
                return Ok(ask(
                    &format!("compact-toggle {name}"),
                    &format!("The {name} threshold, such as {example}"),
                    Form::Input(example.into()),
                ));
            }
            then_menu(change(live, &command.moment, threshold.measure, if threshold.on { "off" } else { "on" }))
        }
        ([_], Some(_), Some("")) => Ok(menu(live, &command.moment)),
        ([_], Some(measure), Some(typed)) => then_menu(change(live, &command.moment, measure, typed.trim())),
        ([_, typed @ ..], Some(measure), None) if !typed.is_empty() => {
            change(live, &command.moment, measure, &typed.join(" "))
        }
        _ => Err(USAGE.into()),
    }
}

fn menu(live: &Live, moment: &Moment) -> Outcome {
    let (files, model) = load(live, moment);
    let thresholds = files.thresholds();
    let row = |title: &str, threshold: &Threshold| format!("{title}: {}", describe(threshold, model.window));
    let options = vec![
        row("Percent", &thresholds.percent),
        row("Used tokens", &thresholds.used),
        "Set percent…".into(),
        "Set used tokens…".into(),
    ];
    ask("compact-toggle", "Compaction thresholds (Enter switches, Esc closes)", Form::Select(options))
}

fn change(live: &Live, moment: &Moment, measure: Measure, typed: &str) -> Attempt {
    let name = measure.name();
    let change = match &*typed.to_ascii_lowercase() {
        "on" => Change::Switch(true),
        "off" => Change::Switch(false),
        _ => Change::Value(measure.parse(typed).ok_or(format!(
            "The {name} threshold must be {}, not \"{typed}\". No file was changed.",
            measure.range()
        ))?),
    };
    let path =
        load(live, moment).0.change(measure, change).map_err(|problem| format!("{problem}. No file was changed."))?;
    let (files, model) = load(live, moment);
    let thresholds = files.thresholds();
    let threshold = if measure == Measure::Percent { thresholds.percent } else { thresholds.used };
    let caveat = if thresholds.enabled { "" } else { " No threshold fires while \"enabled\" is false." };
    Ok(say(format!(
        "The {name} threshold is now {}, in {}.{caveat}",
        describe(&threshold, model.window),
        path.display()
    )))
}
