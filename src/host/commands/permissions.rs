//! Consent, the on and off switch, and the judge's own consent.

use super::{Attempt, ask, say};
use crate::engine::Observation;
use crate::events::{ConsentChange, Millis, count};
use crate::host::consent::{self, JUDGE_NOTICE};
use crate::host::live::Live;
use crate::host::protocol::{Command, Form, Outcome};
use crate::projections::{NOTICE_VERSION, Standing};

const GRANTED: ConsentChange = ConsentChange::Granted { notice: NOTICE_VERSION };

fn change(live: &mut Live, now: Millis, change: ConsentChange, confirmation: &str) -> Attempt {
    // What was observed under the old consent is written under it.
    live.finish();
    live.consent.record(now, change)?;
    live.refresh(now)?;
    Ok(say(confirmation))
}

fn notice(live: &Live) -> String {
    consent::notice(&live.store, &live.engine.settings)
}

fn ask_consent(live: &mut Live, now: Millis, command: &Command) -> Attempt {
    match command.answer.as_deref() {
        None => Ok(ask(&command.line, "Turn on Token Optimizer?", Form::Confirm(notice(live)))),
        Some("yes") => change(live, now, GRANTED, "Token Optimizer is on. /token-optimizer shows what it saves."),
        Some(_) => change(
            live,
            now,
            ConsentChange::Declined,
            "Token Optimizer stays off. /token-optimizer enable turns it on.",
        ),
    }
}

pub fn greet(live: &mut Live, now: Millis, command: &Command) -> Attempt {
    // A consent log that cannot be read may well hold an answer.
    let unasked = live.refresh(now).is_ok() && live.consent.consent.standing() == Standing::Unasked;
    if command.interactive && (unasked || command.answer.is_some()) {
        ask_consent(live, now, command)
    } else {
        Ok(Outcome::default())
    }
}

pub fn greet_judge(live: &mut Live, now: Millis, command: &Command) -> Attempt {
    match (&command.judge, command.answer.as_deref()) {
        (_, Some(answer)) => judge(live, now, command, answer == "yes"),
        (Some(judge), None) if command.interactive && live.active() && live.consent.consent.judge.is_none() => {
            Ok(ask(&command.line, &format!("Use the Jev judge ({judge})?"), Form::Confirm(JUDGE_NOTICE.into())))
        }
        _ => Ok(Outcome::default()),
    }
}

fn require_user(command: &Command) -> Result<(), &'static str> {
    command
        .interactive
        .then_some(())
        .ok_or("Print and JSON modes never grant consent. Run: token-optimizer consent grant")
}

pub fn show(live: &Live) -> Outcome {
    say(format!("{}\n\n{}", notice(live), consent::describe(&live.consent.consent)))
}

pub fn grant(live: &mut Live, now: Millis, command: &Command) -> Attempt {
    require_user(command)?;
    change(live, now, GRANTED, &format!("{}\n\nConsent is granted.", notice(live)))
}

pub fn reset(live: &mut Live, now: Millis) -> Attempt {
    change(
        live,
        now,
        ConsentChange::Reset,
        "Consent is withdrawn, in every window. What is stored expires; /token-optimizer purge deletes it now.",
    )
}

pub fn enable(live: &mut Live, now: Millis, command: &Command) -> Attempt {
    if matches!(live.consent.consent.standing(), Standing::Unasked | Standing::Declined) {
        require_user(command)?;
        return ask_consent(live, now, command);
    }
    live.observe(now, Observation::Restoring(false));
    change(live, now, ConsentChange::Enabled(true), "Token Optimizer is on.")
}

pub fn disable(live: &mut Live, now: Millis) -> Attempt {
    if live.active() {
        change(
            live,
            now,
            ConsentChange::Enabled(false),
            "Token Optimizer is off, in every window. Requests are plain Pi's.",
        )
    } else {
        Ok(say("Token Optimizer is off already."))
    }
}

pub fn judge(live: &mut Live, now: Millis, command: &Command, on: bool) -> Attempt {
    if !on {
        return change(live, now, ConsentChange::Judge(false), "The judge is off.");
    }
    require_user(command)?;
    let state = if command.judge.is_some() {
        "The judge is on."
    } else {
        "The judge is allowed, and starts once Pi has credentials for it, such as TYPESAFE_API_KEY."
    };
    let notice = if command.answer.is_none() { format!("{JUDGE_NOTICE}\n") } else { String::new() };
    change(live, now, ConsentChange::Judge(true), &(notice + state))
}

pub fn judge_status(live: &Live, command: &Command) -> String {
    let (state, settings) = (&live.engine.state, &live.engine.settings);
    let judge = match (&command.judge, live.consent.consent.judge) {
        _ if !live.active() => "paused, because the optimizer is off".into(),
        (None, _) => "dormant, because Pi has no credentials for it. The rules work without it".into(),
        (Some(name), Some(true)) => format!("on ({name})"),
        (Some(_), _) => "off. /token-optimizer judge on allows it".into(),
    };
    let gone = live
        .engine
        .scene
        .transcript
        .exchanges
        .iter()
        .filter(|exchange| exchange.result.is_some_and(|item| live.engine.scene.view.forms[item].is_gone()));
    format!(
        "Judge: {judge}.\nClears below a {} chance of need; deadline {} ms; the newest {} tokens stay.\n{} judged, {} cleared or folded on this branch; saved {}.",
        settings.judge_keep_threshold,
        settings.judge_timeout_ms,
        settings.keep_recent_tokens,
        count(state.verdicts.judged(), "output"),
        gone.count(),
        state.trends.saved(),
    )
}
