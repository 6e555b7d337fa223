//! The event logs on disk: redb files under one private folder.

mod codec;
mod file;
mod lock;
mod store;

pub use codec::FORMAT;
pub use file::Log;
pub use store::{LogId, Store, private_file};

use std::{io, path::PathBuf};

#[derive(Debug, thiserror::Error)]
#[error("{}: {fault}", path.display())]
pub struct LogError {
    pub path: PathBuf,
    pub fault: Fault,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("another process has held its lock for too long")]
    Locked,
    #[error("it is damaged ({0}), and was set aside")]
    Damaged(String),
    #[error("it was written by a newer version, and is left alone")]
    Newer,
    #[error("it is a symbolic link, which is never followed")]
    Symlink,
}

impl From<redb::Error> for Fault {
    fn from(error: redb::Error) -> Self {
        use io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
        match error {
            redb::Error::Io(error) if !matches!(error.kind(), InvalidData | InvalidInput | UnexpectedEof) => {
                Self::Io(error)
            }
            redb::Error::PreviousIo => Self::Io(io::Error::other("an earlier write failed")),
            redb::Error::DatabaseAlreadyOpen => Self::Locked,
            other => Self::Damaged(other.to_string()),
        }
    }
}
