use super::{Outcome, failure_if, show};
use crate::host::{doctor, paths::Paths};

pub fn run(paths: &Paths) -> Outcome {
    let findings = doctor::examine(paths, std::env::current_dir().ok().as_deref(), None);
    show(&doctor::describe(&findings))?;
    Ok(failure_if(findings.iter().any(|finding| finding.remedy.is_some())))
}
