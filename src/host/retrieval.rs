//! Serves `token_optimizer_expand`: from Pi's session, and from the archive what only that has.

use super::live::Live;
use super::protocol::{Expand, Expanded};
use crate::engine::{self, Observation};
use crate::events::{Key, Millis, Redact, printable};
use crate::log::LogId;
use crate::policies::digest;
use crate::policies::expand::{self, Original, PAGE_LINES};
use crate::projections::{Archive, Exchange, Form};
use std::sync::Arc;

/// How many of the project's newest sessions are searched for an id.
const EARLIER_SESSIONS: usize = 30;

pub fn expand(live: &mut Live, now: Millis, call: Expand) -> Result<Expanded, String> {
    if call.kept > live.originals.items.len() {
        return Err("the call keeps more entries than the engine has".into());
    }
    live.originals.truncate(call.kept);
    call.added.into_iter().for_each(|message| live.originals.push(Arc::new(message.into_message(0))));
    let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
    let (id, pattern) = (given(call.archive_id).map(|id| id.trim().to_owned()), given(call.pattern));
    let matcher = match pattern.as_deref().map(expand::matcher).transpose() {
        Ok(matcher) => matcher,
        Err(_) => return Ok(Expanded::Miss("The pattern is too large. Search for a few words.".into())),
    };
    let in_session =
        id.as_deref().and_then(|id| expand::find(&live.originals, id)).map(|original| with_cut_head(live, original));
    let original = match (&id, in_session, &matcher) {
        (None, _, None) => return Ok(Expanded::Miss("Give archiveId, pattern, or both.".into())),
        (None, _, Some(matcher)) => Some(expand::search(left_out(live), matcher)),
        (Some(_), None, _) if call.more => return Ok(Expanded::NeedsOtherBranches),
        (Some(id), found, _) => {
            found.or_else(|| from_earlier_session(live, id.parse().ok()?)).map(|original| match &matcher {
                Some(matcher) => {
                    Original { key: original.key, ..expand::search([(id.clone(), original)].into_iter(), matcher) }
                }
                None => original,
            })
        }
    };
    let (key, found) = (original.as_ref().and_then(|original| original.key), original.is_some());
    let expanded =
        original.map_or(Expanded::Miss(expand::miss(id.as_deref().unwrap_or_default(), call.for_user)), |original| {
            let offset = call.offset.unwrap_or(0.0) as usize;
            let page = expand::page(&original, offset, call.limit.map_or(PAGE_LINES, |limit| limit as usize));
            let text = if call.for_user { printable(&page.text) } else { page.text };
            Expanded::Page {
                text,
                note: page.note,
                next: page.next_offset,
                images: original.images_of.filter(|_| offset == 0),
            }
        });
    live.observe(now, Observation::Retrieved { call: key, found });
    Ok(expanded)
}

fn with_cut_head<'a>(live: &Live, mut original: Original<'a>) -> Original<'a> {
    if let Some(head) = original.key.and_then(|key| live.engine.state.archive.cut_heads.get(&key)) {
        live.finish();
        archived(live, live.id, &[head.hash]).iter().for_each(|text| original.prepend_redacted(text));
    }
    original
}

/// Stored texts, redacted again in case the user has added patterns since.
fn archived(live: &Live, log: LogId, hashes: &[crate::events::Fingerprint]) -> Vec<String> {
    let (Ok(redactor), true) = (&live.config.redactor, live.active()) else { return vec![] };
    let texts = live.store.session(log).texts(hashes).unwrap_or_default();
    texts.iter().flatten().map(|text| redactor.redact(text).into_owned()).collect()
}

fn from_earlier_session(live: &Live, key: Key) -> Option<Original<'static>> {
    live.store.sessions(Some(live.id.project)).into_iter().take(EARLIER_SESSIONS).find_map(|log| {
        let Archive { results, cut_heads, .. } = engine::fold(&live.store.session(log).read().ok()?).archive;
        let hashes: Vec<_> =
            [cut_heads.get(&key), results.get(&key)].into_iter().flatten().map(|text| text.hash).collect();
        let text =
            Some(hashes).filter(|hashes| !hashes.is_empty()).map(|hashes| archived(live, log, &hashes).concat())?;
        (!text.is_empty()).then(|| Original {
            key: Some(key),
            redacted_bytes: text.len(),
            text: text.into(),
            ..Original::default()
        })
    })
}

/// Every result and every call's arguments that the view does not hold whole, newest first.
fn left_out(live: &Live) -> impl Iterator<Item = (String, Original<'_>)> {
    let scene = &live.engine.scene;
    let newest_step = live.originals.step();
    let old = live
        .originals
        .exchanges
        .iter()
        .rev()
        .filter(move |exchange| live.originals.step_of(exchange) < newest_step || exchange.result.is_some());
    old.flat_map(move |exchange: &Exchange| {
        let shown = scene.transcript.exchange_of(exchange.key);
        let form = |item: Option<usize>| item.and_then(|item| scene.view.forms.get(item));
        let result_whole = form(shown.and_then(|shown| shown.result)) == Some(&Form::Whole)
            && !live.engine.state.archive.cut_heads.contains_key(&exchange.key);
        let call_shown = form(shown.map(|shown| shown.answer)).is_some_and(|form| !form.is_gone());
        let ids = [
            (!result_whole).then(|| exchange.key.to_string()),
            (!call_shown).then(|| format!("{}-args", exchange.key)),
        ];
        ids.into_iter().flatten().filter_map(move |id| {
            let original = with_cut_head(live, expand::find(&live.originals, &id)?);
            Some((
                format!("{id}: {} {}", live.originals.call(exchange).tool, digest::target(exchange, &live.originals)),
                original,
            ))
        })
    })
}
