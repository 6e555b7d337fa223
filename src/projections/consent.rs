//! What the user has agreed to.

use crate::events::{ConsentChange, Event, Fingerprint, Millis, Record};

/// Raise this when the notice promises less than it did: older grants then stop counting.
pub const NOTICE_VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Consent {
    /// The notice that was accepted, and when.
    pub grant: Option<(u32, Millis)>,
    declined: bool,
    disabled: bool,
    /// Whether excerpts may go to the judge; absent until the user is asked.
    pub judge: Option<bool>,
    forgotten: Vec<Fingerprint>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Unasked,
    Declined,
    Disabled,
    Active,
}

impl Consent {
    pub fn of(records: &[Record]) -> Self {
        let mut consent = Self::default();
        for Record { at, event } in records {
            let Event::ConsentChanged(change) = event else { continue };
            match change {
                ConsentChange::Granted { notice } => {
                    (consent.grant, consent.declined, consent.disabled) = (Some((*notice, *at)), false, false);
                }
                ConsentChange::Declined => (consent.grant, consent.declined) = (None, true),
                ConsentChange::Reset => consent = Self { forgotten: consent.forgotten, ..Self::default() },
                ConsentChange::Enabled(enabled) => consent.disabled = !enabled,
                ConsentChange::Judge(allowed) => consent.judge = Some(*allowed),
                ConsentChange::Forgot(scope) => consent.forgotten.push(*scope),
            }
        }
        consent
    }

    pub fn standing(&self) -> Standing {
        match self.grant.filter(|(notice, _)| *notice >= NOTICE_VERSION) {
            Some(_) if self.disabled => Standing::Disabled,
            Some(_) => Standing::Active,
            None if self.declined => Standing::Declined,
            None => Standing::Unasked,
        }
    }

    /// How often a session or its project, given by their hashes, has been purged.
    pub fn purges_of(&self, scopes: [Fingerprint; 2]) -> usize {
        self.forgotten.iter().filter(|scope| scopes.contains(scope)).count()
    }

    pub fn active(&self) -> bool {
        self.standing() == Standing::Active
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(changes: &[ConsentChange]) -> Consent {
        let record = |change: &ConsentChange| Record { at: 0, event: Event::ConsentChanged(change.clone()) };
        Consent::of(&changes.iter().map(record).collect::<Vec<_>>())
    }

    #[test]
    fn a_newer_notice_voids_an_older_grant() {
        assert_eq!(after(&[ConsentChange::Granted { notice: NOTICE_VERSION }]).standing(), Standing::Active);
        assert_eq!(after(&[ConsentChange::Granted { notice: NOTICE_VERSION - 1 }]).standing(), Standing::Unasked);
    }

    #[test]
    fn a_reset_also_withdraws_the_judge() {
        let granted = ConsentChange::Granted { notice: NOTICE_VERSION };
        assert_eq!(after(&[granted.clone(), ConsentChange::Judge(true), ConsentChange::Reset, granted]).judge, None);
    }
}
