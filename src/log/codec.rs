//! The stored format. A row is eight bytes of blake3 over its key and body, then the body in lz4.
//! The body of an event row is a batch of records in bincode; that of a text row is UTF-8.

use super::Fault;
use crate::events::{Fingerprint, Record};

pub const FORMAT: u64 = 1;
/// Far above any real row. It keeps a bad length from reserving all memory.
const LARGEST_ROW: usize = 256 << 20;

fn config() -> impl bincode::config::Config {
    bincode::config::standard().with_limit::<LARGEST_ROW>()
}

fn checksum(key: u64, packed: &[u8]) -> [u8; 8] {
    Fingerprint::of([packed, &key.to_le_bytes()]).0.to_le_bytes()
}

pub fn seal(key: u64, body: &[u8]) -> Vec<u8> {
    let packed = lz4_flex::block::compress_prepend_size(body);
    [&checksum(key, &packed), &packed[..]].concat()
}

pub fn unseal(key: u64, row: &[u8]) -> Result<Vec<u8>, Fault> {
    let packed =
        row.split_first_chunk().filter(|(sum, packed)| **sum == checksum(key, packed)).map(|(_, packed)| packed);
    let body = packed.and_then(|packed| lz4_flex::block::decompress_size_prepended(packed).ok());
    body.ok_or_else(|| Fault::Damaged("a row fails its checksum".into()))
}

pub fn encode(key: u64, records: &[Record]) -> Vec<u8> {
    seal(key, &bincode::serde::encode_to_vec(records, config()).expect("events hold nothing that bincode refuses"))
}

pub fn decode(key: u64, row: &[u8]) -> Result<Vec<Record>, Fault> {
    // The checksum held, so these bytes are as they were written: by a version that knows more events.
    bincode::serde::decode_from_slice(&unseal(key, row)?, config())
        .map(|(records, _)| records)
        .map_err(|_| Fault::Newer)
}
