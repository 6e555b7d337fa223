//! Appends a session's events in batches, off the request's path.

use super::consent::ConsentWatch;
use crate::engine;
use crate::events::Record;
use crate::log::{Fault, Log, LogError, LogId, Store};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

/// Events wait this long for company.
const GATHER: Duration = Duration::from_millis(100);
/// Behind a held lock or a full disk, at most this many records wait for another try.
const MOST_WAITING: usize = 5000;

enum Job {
    Append(Vec<Record>),
    Summarise,
    Flush(Sender<()>),
}

pub struct Writer {
    jobs: Sender<Job>,
}

struct Worker {
    store: Store,
    id: LogId,
    log: Log,
    consent: ConsentWatch,
    /// How often this session or its project had been purged when it was opened.
    purges: usize,
    waiting: Vec<Record>,
}

impl Writer {
    pub fn start(store: Store, id: LogId, purges: usize, failures: Sender<LogError>) -> Self {
        let (jobs, queue) = mpsc::channel();
        let worker = Worker {
            log: store.session(id),
            consent: ConsentWatch::new(store.clone()),
            store,
            id,
            purges,
            waiting: vec![],
        };
        std::thread::spawn(move || worker.run(&queue, &failures));
        Self { jobs }
    }

    pub fn append(&self, records: Vec<Record>) {
        let _ = self.jobs.send(Job::Append(records));
    }

    /// Brings this session's row in the shared totals up to date.
    pub fn summarise(&self) {
        let _ = self.jobs.send(Job::Summarise);
    }

    pub fn flush(&self, patience: Duration) {
        let (done, wait) = mpsc::channel();
        let _ = self.jobs.send(Job::Flush(done));
        let _ = wait.recv_timeout(patience);
    }
}

impl Worker {
    fn run(mut self, queue: &Receiver<Job>, failures: &Sender<LogError>) {
        while let Ok(first) = queue.recv() {
            let deadline = Instant::now() + GATHER;
            let more = std::iter::from_fn(|| queue.recv_timeout(deadline.checked_duration_since(Instant::now())?).ok());
            let (mut summarise, mut flushed) = (false, None);
            for job in std::iter::once(first).chain(more) {
                match job {
                    Job::Append(records) => self.waiting.extend(records),
                    Job::Summarise => summarise = true,
                    Job::Flush(done) => {
                        flushed = Some(done);
                        break;
                    }
                }
            }
            if let Err(error) = self.append().and_then(|()| if summarise { self.summarise() } else { Ok(()) }) {
                tracing::warn!(fault = %error.fault, "append failed");
                if matches!(error.fault, Fault::Newer) || self.waiting.len() > MOST_WAITING {
                    self.waiting.clear();
                }
                // After a purge the root is gone, and that is no failure.
                if allowed(&mut self.consent, self.id, self.purges) {
                    let _ = failures.send(error);
                } else {
                    self.waiting.clear();
                }
            }
            drop(flushed);
        }
    }

    fn append(&mut self) -> Result<(), LogError> {
        if !self.waiting.is_empty() {
            self.log.append_if(&self.waiting, || allowed(&mut self.consent, self.id, self.purges))?;
            tracing::debug!(records = self.waiting.len(), "appended");
        }
        self.waiting.clear();
        Ok(())
    }

    /// The summary is folded from the log, which holds the requests of every window on this session.
    fn summarise(&mut self) -> Result<(), LogError> {
        let summary = engine::summarise(&engine::fold(&self.log.read()?), (self.id.project, self.id.session));
        summary.map_or(Ok(()), |summary| {
            self.store.totals().append_if(&[summary], || allowed(&mut self.consent, self.id, self.purges))
        })
    }
}

fn allowed(watch: &mut ConsentWatch, id: LogId, purges: usize) -> bool {
    watch.refresh().is_ok() && watch.consent.active() && watch.consent.purges_of([id.project, id.session]) == purges
}
