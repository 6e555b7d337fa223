//! One log. It is opened for each transaction, under its lock, so that any number of processes can share it.

use super::lock::{self, Access};
use super::store::private_folder;
use super::{FORMAT, Fault, LogError, codec, private_file};
use crate::events::{Fingerprint, Record};
use redb::{
    Builder, Database, ReadTransaction, ReadableDatabase, ReadableTable, TableDefinition, backends::FileBackend,
};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, io, time::Duration};

const META: TableDefinition<&str, u64> = TableDefinition::new("meta");
const EVENTS: TableDefinition<u64, &[u8]> = TableDefinition::new("events");
const TEXTS: TableDefinition<u64, &[u8]> = TableDefinition::new("texts");
const CACHE_BYTES: usize = 8 << 20;

#[derive(Debug)]
pub struct Log {
    root: PathBuf,
    path: PathBuf,
    lock: PathBuf,
    patience: Duration,
    /// Whether this process has checked the whole file.
    checked: AtomicBool,
}

/// A sealed text, by its hash.
type TextRow = (u64, Vec<u8>);

trait Redb<T> {
    fn step(self) -> Result<T, Fault>;
}

impl<T, E: Into<redb::Error>> Redb<T> for Result<T, E> {
    fn step(self) -> Result<T, Fault> {
        self.map_err(|error| error.into().into())
    }
}

impl Log {
    pub(super) fn new(root: PathBuf, path: PathBuf, lock: PathBuf, patience: Duration) -> Self {
        Self { root, path, lock, patience, checked: AtomicBool::new(false) }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Every record, without texts. A log that does not exist is empty.
    pub fn read(&self) -> Result<Vec<Record>, LogError> {
        self.if_present(|| self.reading(records))
    }

    /// The texts that have not expired, in the order asked for.
    pub fn texts(&self, hashes: &[Fingerprint]) -> Result<Vec<Option<String>>, LogError> {
        let text = |(key, row): TextRow| Ok(String::from_utf8_lossy(&codec::unseal(key, &row)?).into_owned());
        let read = |reader: &ReadTransaction| {
            hashes.iter().map(|hash| text_row(reader, *hash)?.map(text).transpose()).collect()
        };
        let mut texts: Vec<_> = self.if_present(|| self.reading(read))?;
        texts.resize(hashes.len(), None);
        Ok(texts)
    }

    /// The records are durable when this returns.
    pub fn append(&self, records: &[Record]) -> Result<(), LogError> {
        self.append_if(records, || true)
    }

    /// `allowed` is asked under the lock, so that nothing is written after a purge has taken that lock.
    pub fn append_if(&self, records: &[Record], allowed: impl FnOnce() -> bool) -> Result<(), LogError> {
        let texts = records.iter().flat_map(|record| record.event.texts());
        let texts: Vec<TextRow> =
            texts.filter_map(|text| Some((text.hash.0, codec::seal(text.hash.0, text.text()?.as_bytes())))).collect();
        self.locked(|| {
            if !allowed() {
                return Ok(());
            }
            if !self.path.try_exists()? {
                return self.replace(records, &texts);
            }
            // Opening to write changes a file, so a newer version's is recognised by reading.
            if !self.checked.load(Ordering::Relaxed) {
                self.reading(|_| Ok(()))?;
            }
            write(self.open_to_write(private_file().open(&self.path)?)?, records, &texts)
        })
    }

    /// Log compaction. Deleted rows stay in a redb file's bytes, so the survivors are copied to a new file.
    /// `keep` gives the survivors, or `None` to leave the log as it is; with none left, the file is removed.
    pub fn compact(&self, keep: impl FnOnce(Vec<Record>) -> Option<Vec<Record>>) -> Result<(), LogError> {
        self.if_present(|| {
            let survivors = self.reading(|reader| {
                let Some(kept) = keep(records(reader)?) else { return Ok(None) };
                let texts = kept
                    .iter()
                    .flat_map(|record| record.event.texts())
                    .filter_map(|text| text_row(reader, text.hash).transpose());
                let texts: Vec<TextRow> = texts.collect::<Result<_, _>>()?;
                Ok(Some((kept, texts)))
            })?;
            match survivors {
                Some((kept, _)) if kept.is_empty() => Ok(fs::remove_file(&self.path)?),
                Some((kept, texts)) => self.replace(&kept, &texts),
                None => Ok(()),
            }
        })
    }

    /// Removes the file with this extension: the log, its unfinished copy or its damaged one.
    pub fn remove(&self, extension: &str) -> Result<(), LogError> {
        let path = self.path.with_extension(extension);
        if !path.exists() {
            return Ok(());
        }
        self.locked(|| {
            fs::remove_file(path)
                .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error.into()) })
        })
    }

    fn if_present<T: Default>(&self, work: impl FnOnce() -> Result<T, Fault>) -> Result<T, LogError> {
        let is_gone =
            |error: &LogError| matches!(&error.fault, Fault::Io(error) if error.kind() == io::ErrorKind::NotFound);
        if !self.path.exists() {
            return Ok(T::default());
        }
        // A copied or restored root may lack its locks.
        let _ = self.lock.parent().map(private_folder);
        self.locked(work).or_else(|error| if is_gone(&error) { Ok(T::default()) } else { Err(error) })
    }

    fn locked<T>(&self, work: impl FnOnce() -> Result<T, Fault>) -> Result<T, LogError> {
        let attempt = || {
            if self.path.ancestors().take_while(|path| path.starts_with(&self.root)).any(Path::is_symlink) {
                return Err(Fault::Symlink);
            }
            let _root = lock::acquire(&self.lock.with_file_name("root"), Access::Shared, self.patience)?;
            let _log = lock::acquire(&self.lock, Access::Exclusive, self.patience)?;
            // redb may panic on a damaged file.
            let outcome = catch_unwind(AssertUnwindSafe(work))
                .unwrap_or_else(|_| Err(Fault::Damaged("it cannot be read".into())));
            if let Err(Fault::Damaged(_)) = outcome {
                fs::rename(&self.path, self.path.with_extension("damaged"))?;
            }
            outcome
        };
        attempt().map_err(|fault| LogError { path: self.path.clone(), fault })
    }

    fn builder(&self) -> Builder {
        let mut builder = Builder::new();
        builder.set_cache_size(CACHE_BYTES).set_check_integrity_on_open(!self.checked.load(Ordering::Relaxed));
        builder
    }

    fn open_to_write(&self, file: fs::File) -> Result<Database, Fault> {
        self.builder().create_with_backend(FileBackend::new(file)).step()
    }

    fn reading<T>(&self, work: impl FnOnce(&ReadTransaction) -> Result<T, Fault>) -> Result<T, Fault> {
        let read = |reader: ReadTransaction| {
            check_format(reader.open_table(META).step()?.get("format").step()?.map(|format| format.value()))?;
            self.checked.store(true, Ordering::Relaxed);
            work(&reader)
        };
        match self.builder().open_read_only(&self.path) {
            // A writer was killed, and only a writer can recover from that.
            Err(redb::DatabaseError::RepairAborted) => {
                read(self.open_to_write(private_file().open(&self.path)?)?.begin_read().step()?)
            }
            opened => read(opened.step()?.begin_read().step()?),
        }
    }

    /// Writes a whole new file and renames it into place, so that a log is never seen half made.
    fn replace(&self, records: &[Record], texts: &[TextRow]) -> Result<(), Fault> {
        let mut folders: Vec<&Path> = self.path.ancestors().skip(1).take_while(|folder| *folder != self.root).collect();
        std::iter::from_fn(|| folders.pop()).try_for_each(private_folder)?;
        let fresh = self.path.with_extension("new");
        let _ = fs::remove_file(&fresh);
        let written = write(self.open_to_write(private_file().create_new(true).open(&fresh)?)?, records, texts);
        written.and_then(|()| Ok(fs::rename(&fresh, &self.path)?)).inspect_err(|_| drop(fs::remove_file(&fresh)))?;
        #[cfg(unix)]
        self.path.parent().map(|folder| fs::File::open(folder)?.sync_all()).transpose()?;
        Ok(())
    }
}

fn check_format(format: Option<u64>) -> Result<(), Fault> {
    match format {
        Some(FORMAT) => Ok(()),
        Some(format) if format > FORMAT => Err(Fault::Newer),
        _ => Err(Fault::Damaged("it has no format version".into())),
    }
}

fn records(reader: &ReadTransaction) -> Result<Vec<Record>, Fault> {
    let mut all = vec![];
    for row in reader.open_table(EVENTS).step()?.iter().step()? {
        let (key, batch) = row.step()?;
        all.extend(codec::decode(key.value(), batch.value())?);
    }
    Ok(all)
}

fn text_row(reader: &ReadTransaction, hash: Fingerprint) -> Result<Option<TextRow>, Fault> {
    Ok(reader.open_table(TEXTS).step()?.get(hash.0).step()?.map(|row| (hash.0, row.value().to_vec())))
}

fn write(database: Database, records: &[Record], texts: &[TextRow]) -> Result<(), Fault> {
    let writer = database.begin_write().step()?;
    {
        let mut meta = writer.open_table(META).step()?;
        check_format(meta.insert("format", FORMAT).step()?.map(|format| format.value()).or(Some(FORMAT)))?;
        let mut events = writer.open_table(EVENTS).step()?;
        let key = events.last().step()?.map_or(0, |(last, _)| last.value() + 1);
        events.insert(key, &*codec::encode(key, records)).step()?;
        let mut table = writer.open_table(TEXTS).step()?;
        for (hash, row) in texts {
            table.insert(hash, &**row).step()?;
        }
    }
    writer.commit().step()?;
    database.close().step()
}
