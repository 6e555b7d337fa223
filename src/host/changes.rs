//! The view as edits to Pi's list of messages.

use super::protocol::{DigestMessage, Edit, Prepared};
use crate::projections::{Form, View};

pub fn since(view: &View, from: usize, marks: bool) -> Prepared {
    let mut edits = vec![];
    for (index, form) in view.forms.iter().enumerate().skip(from) {
        match (form, edits.last_mut()) {
            (Form::Folded, Some(Edit::Omit(_, end))) if *end == index => *end += 1,
            (Form::Folded, _) => edits.push(Edit::Omit(index, index + 1)),
            (Form::WithoutReasoning, _) => edits.push(Edit::WithoutReasoning(index)),
            _ => edits.extend(form.text().map(|text| Edit::Text(index, text.into()))),
        }
    }
    let last_block = view.digest.blocks.len().checked_sub(1).filter(|_| from == 0);
    let digest = last_block.map(|last| DigestMessage {
        before: view.head,
        blocks: view.digest.texts().map(String::from).collect(),
        mark: marks.then_some(last),
    });
    Prepared { from, edits, digest, headroom: None, question: None }
}
