//! Stops a `write` or an `edit` that would copy one of the view's markers into a file.

use super::Scene;
use crate::events::{Call, EXPAND_TOOL, MARKER, REDACTION_MARK, Speaker};
use crate::projections::action::{edit_texts, written_text};

/// The reason to block a call. `on_disk` is asked for the file's content only once a marker is found.
pub fn objection(scene: &Scene, call: &Call, on_disk: impl Fn() -> String) -> Option<String> {
    let written = written_text(call);
    let starts = [MARKER, REDACTION_MARK].into_iter().flat_map(|sign| written.match_indices(sign));
    let mut marks = starts.filter_map(|(start, _)| {
        let rest = written[start..].lines().next()?;
        Some(&rest[..=rest.find(']')?])
    });
    let is_new =
        |mark: &str| !edit_texts(call, "oldText").iter().any(|old| old.contains(mark)) && !on_disk().contains(mark);
    marks.find(|mark| was_shown(scene, mark) && is_new(mark)).map(|mark| {
        let remedy = if mark.starts_with(MARKER) {
            format!("a marker for text that was left out. Get that text with {EXPAND_TOOL} or read the file again")
        } else {
            "a mark where a secret was redacted. Read the real value from its source".into()
        };
        format!("Nothing was written: the new text holds \"{mark}\", which is {remedy}, then repeat the call.")
    })
}

fn was_shown(Scene { transcript, view, .. }: &Scene, mark: &str) -> bool {
    let names_a_call = mark.starts_with(MARKER)
        && mark.split([' ', ';', ']']).any(|word| word.parse().is_ok_and(|key| transcript.exchange_of(key).is_some()));
    let added_by_us = transcript.items.iter().zip(&view.forms).any(|(item, form)| match item.message.result() {
        Some(result) if result.tool == EXPAND_TOOL => {
            result.text.contains(mark) && result.text.contains("redacted archive")
        }
        Some(result) => form.text().is_some_and(|text| text.contains(mark)) && !result.text.contains(mark),
        None => {
            item.message.is_from(Speaker::Extension) && item.message.said().is_some_and(|said| said.text.contains(mark))
        }
    });
    names_a_call || added_by_us || view.digest.texts().any(|text| mark.starts_with(MARKER) && text.contains(mark))
}
