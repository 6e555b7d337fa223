//! Files that hold one JSON object and that people edit by hand.

use serde_json::{Map, Value};
use std::io::{self, Read, Write};
use std::{fs, path::Path};

pub type Object = Map<String, Value>;

const LARGEST_BYTES: u64 = 1 << 20;

/// A file that is missing or empty is an empty object. An error names the file and the cause.
pub fn read(path: &Path) -> Result<Object, String> {
    let problem = |cause: &dyn std::fmt::Display| format!("{}: {cause}", path.display());
    let mut bytes = vec![];
    match fs::metadata(path) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(Object::new());
        }
        Ok(file) if !file.is_file() || file.len() > LARGEST_BYTES => {
            return Err(problem(&"it must be a file of at most 1 MiB"));
        }
        _ => fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes)).map_err(|error| problem(&error))?,
    };
    match encoding_rs::UTF_8.decode(&bytes) {
        (_, _, true) => Err(problem(&"it is not valid UTF-8; save it in that encoding")),
        (text, ..) if text.trim().is_empty() => Ok(Object::new()),
        (text, ..) => match serde_json::from_str(&text)
            .map_err(|error| problem(&format_args!("it is not valid JSON: {error}")))?
        {
            Value::Object(object) => Ok(object),
            _ => Err(problem(&"it must hold a JSON object")),
        },
    }
}

pub fn write(path: &Path, object: &Object) -> Result<(), String> {
    let json = serde_json::to_string_pretty(object).unwrap_or_default() + "\n";
    replace(path, json.as_bytes()).map_err(|error| format!("{}: {error}", path.display()))
}

/// Writes a file whole or not at all. A new one is the owner's alone.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    if let Ok(old) = fs::metadata(path) {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(bytes)?;
    file.persist(path).map(drop).map_err(|error| error.error)
}
