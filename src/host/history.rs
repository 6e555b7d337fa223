//! Reads many of Pi's session files, on all cores and one file a core at a time.

use crate::events::{Millis, Redact, printable};
use crate::pi::{Charges, Damage, ReadError, Session, copied_through, decode};
use crate::replay::{Analysis, Assumptions, analyse};
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// A header is one short line.
const HEADER_BYTES: u64 = 4096;
const DAMAGE_SHOWN: usize = 5;

#[derive(Debug)]
pub struct Found {
    pub path: PathBuf,
    pub bytes: u64,
    /// The user named this very file, so failing to read it is an error and not a warning.
    named: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct FileError {
    pub path: PathBuf,
    pub cause: ReadError,
}

/// What was read, and what to warn of.
pub struct Gathered<T> {
    pub sessions: Vec<T>,
    pub warnings: Vec<String>,
}

/// The named files, and every `.jsonl` file under the named folders.
pub fn find(paths: &[PathBuf]) -> Result<Vec<Found>, FileError> {
    let (mut found, mut seen) = (vec![], BTreeSet::new());
    for path in paths {
        let real = path.canonicalize().map_err(|error| FileError { path: path.clone(), cause: error.into() })?;
        for entry in walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().flatten() {
            let named = entry.depth() == 0;
            let is_session = named
                || entry.path().extension().is_some_and(|end| end == "jsonl")
                    && !entry.file_name().to_string_lossy().starts_with("._");
            if is_session
                && !entry.file_type().is_dir()
                && seen.insert(real.join(entry.path().strip_prefix(path).unwrap_or(path)))
            {
                found.push(Found {
                    bytes: entry.metadata().map_or(0, |file| file.len()),
                    path: entry.into_path(),
                    named,
                });
            }
        }
    }
    Ok(found)
}

/// The start of a file, where its header is.
pub fn opening(path: &Path) -> String {
    let mut bytes = vec![];
    let _ = fs::File::open(path).and_then(|file| file.take(HEADER_BYTES).read_to_end(&mut bytes));
    decode(&bytes).lines().find(|line| !line.trim().is_empty()).unwrap_or_default().into()
}

pub fn warnings(path: &Path, damaged: &[Damage]) -> Vec<String> {
    let shown = damaged
        .iter()
        .take(DAMAGE_SHOWN)
        .map(|Damage { line, cause }| format!("{}:{line}: skipped a damaged line ({cause})", path.display()));
    let more = damaged
        .len()
        .checked_sub(DAMAGE_SHOWN + 1)
        .map(|more| format!("{}: skipped {} more", path.display(), more + 1));
    shown.chain(more).map(|warning| printable(&warning)).collect()
}

fn gather<T: Send>(
    files: &[Found],
    read: impl Fn(usize, &str) -> Result<(T, Vec<Damage>), ReadError> + Sync,
    progress: &(dyn Fn(u64) + Sync),
) -> Result<Gathered<(usize, T)>, FileError> {
    // The largest files go first, so that no core is left with one at the end.
    let mut order: Vec<usize> = (0..files.len()).collect();
    order.sort_by_key(|&index| std::cmp::Reverse(files[index].bytes));
    let one = |buffer: &mut Vec<u8>, index: usize| {
        buffer.clear();
        let loaded: io::Result<_> = fs::File::open(&files[index].path).and_then(|mut file| file.read_to_end(buffer));
        let outcome = loaded.map_err(ReadError::from).and_then(|_| read(index, &decode(buffer)));
        progress(files[index].bytes);
        (index, outcome)
    };
    let mut outcomes: Vec<_> = order.into_iter().par_bridge().map_init(Vec::new, one).collect();
    outcomes.sort_by_key(|(index, _)| *index);
    let mut gathered = Gathered { sessions: vec![], warnings: vec![] };
    for (index, outcome) in outcomes {
        let Found { path, named, .. } = &files[index];
        match outcome.map_err(|cause| FileError { path: path.clone(), cause }) {
            Ok((session, damaged)) => {
                gathered.warnings.extend(warnings(path, &damaged));
                gathered.sessions.push((index, session));
            }
            Err(error) if *named => return Err(error),
            Err(error) => gathered.warnings.push(printable(&format!("skipped {error}"))),
        }
    }
    Ok(gathered)
}

fn scan(
    files: &[Found],
    progress: &(dyn Fn(u64) + Sync),
) -> Result<Gathered<(usize, Charges, Option<Millis>)>, FileError> {
    let read = |_, text: &str| {
        Charges::parse(text)
            .map(|mut charges| (std::mem::take(&mut charges.damaged), charges))
            .map(|(damaged, charges)| (charges, damaged))
    };
    let Gathered { sessions, warnings } = gather(files, read, progress)?;
    let copied = copied_through(&sessions.iter().map(|(_, charges)| charges).collect::<Vec<_>>());
    Ok(Gathered {
        sessions: sessions.into_iter().zip(copied).map(|((index, charges), copied)| (index, charges, copied)).collect(),
        warnings,
    })
}

/// What each session was billed, without the history that a fork copied.
pub fn charges(files: &[Found], progress: &(dyn Fn(u64) + Sync)) -> Result<Gathered<Charges>, FileError> {
    let Gathered { sessions, warnings } = scan(files, progress)?;
    let own = |(_, mut charges, copied): (usize, Charges, Option<Millis>)| {
        charges.billed.retain(|billed| Some(billed.at) > copied);
        charges.tools.retain(|tool| Some(tool.at) > copied);
        charges
    };
    Ok(Gathered { sessions: sessions.into_iter().map(own).collect(), warnings })
}

/// Replays each session. `assume` may depend on the session, and a `redactor` asks for the dashboard's detail.
pub fn analyses(
    files: &[Found],
    assume: &(dyn Fn(&Session) -> Assumptions + Sync),
    redactor: Option<&(dyn Redact + Sync)>,
    progress: &(dyn Fn(u64) + Sync),
) -> Result<Gathered<Analysis>, FileError> {
    let mut copied = vec![None; files.len()];
    if files.len() > 1
        && files.par_iter().any(|file| file.path.is_file() && opening(&file.path).contains("\"parentSession\""))
    {
        scan(files, &|_| ())?.sessions.into_iter().for_each(|(index, _, through)| copied[index] = through);
    }
    let read = |index: usize, text: &str| {
        let session = Session::parse(text)?;
        let analysis =
            analyse(&session, &assume(&session), copied[index], redactor.map(|redactor| redactor as &dyn Redact));
        Ok((Analysis { file: files[index].path.display().to_string(), ..analysis }, session.damaged))
    };
    let Gathered { sessions, warnings } = gather(files, read, progress)?;
    Ok(Gathered { sessions: sessions.into_iter().map(|(_, analysis)| analysis).collect(), warnings })
}
