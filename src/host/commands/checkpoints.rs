//! Offers the checkpoints of this project's earlier sessions.

use super::{Attempt, ask, say};
use crate::engine;
use crate::events::{DAY, Millis, Redact, one_line, printable};
use crate::host::live::Live;
use crate::host::protocol::{Command, Form, Outcome};
use crate::policies::checkpoint::fence;
use crate::report::{ago, local_time};

const MOST_OFFERED: usize = 10;
/// Sessions that ended before their first answer have no checkpoint, so more logs are opened than offered.
const MOST_OPENED: usize = 30;

struct Offer {
    at: Millis,
    title: String,
    text: String,
}

impl Offer {
    fn label(&self) -> String {
        printable(&format!("{}  {}", local_time(self.at), self.title))
    }
}

fn offers(live: &Live, now: Millis) -> impl Iterator<Item = Offer> {
    let logs = if live.active() { live.store.sessions(Some(live.id.project)) } else { vec![] };
    logs.into_iter().filter(|id| *id != live.id).take(MOST_OPENED).filter_map(move |id| {
        let (log, redactor) = (live.store.session(id), live.config.redactor.as_ref().ok()?);
        let checkpoint = engine::fold(&log.read().ok()?).checkpoints.newest?;
        let texts = log.texts(&[checkpoint.title.hash, checkpoint.text.hash]).ok()?;
        let [title, text] = [&texts[0], &texts[1]].map(|text| Some(redactor.redact(text.as_ref()?).into_owned()));
        let fresh = now.saturating_sub(checkpoint.at) < live.engine.settings.checkpoint_retention_days * DAY;
        Some(Offer { at: checkpoint.at, title: title?, text: text? }).filter(|_| fresh)
    })
}

pub fn announce(live: &Live, now: Millis) -> Outcome {
    offers(live, now).next().map_or(Outcome::default(), |offer| {
        say(format!(
            "Checkpoint from {}: \"{}\". /token-optimizer resume adds it.",
            ago(now, offer.at),
            one_line(&offer.title, 40)
        ))
    })
}

pub fn resume(live: &Live, now: Millis, command: &Command) -> Attempt {
    let mut offers: Vec<Offer> = offers(live, now).take(MOST_OFFERED).collect();
    offers.sort_by_key(|offer| std::cmp::Reverse(offer.at));
    let labels: Vec<String> =
        offers.iter().zip(1..).map(|(offer, number)| format!("{number}. {}", offer.label())).collect();
    let chosen = match &command.answer {
        _ if offers.is_empty() => return Ok(say("No earlier session of this project has a checkpoint.")),
        None if command.interactive => {
            return Ok(ask(&command.line, "Resume from which checkpoint?", Form::Select(labels)));
        }
        None => &offers[0],
        Some(answer) => offers
            .iter()
            .find(|offer| answer.ends_with(&offer.label()))
            .ok_or("That checkpoint has changed. Pick again.")?,
    };
    let fenced = fence(&chosen.text);
    let is_there = live
        .engine
        .scene
        .transcript
        .items
        .iter()
        .any(|item| item.message.said().is_some_and(|said| said.text.contains(&fenced)));
    Ok(if is_there {
        say("That checkpoint is in this conversation already.")
    } else {
        Outcome { inject: Some(fenced), ..Outcome::default() }
    })
}
