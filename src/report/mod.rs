//! Text, JSON, CSV and HTML, made from projections. Nothing here prints.

pub mod dashboard;
pub mod session;
pub mod spend;
pub mod thresholds;
pub mod timeline;
pub mod what_if;

use crate::events::{DAY, HOUR, MINUTE, Millis, count, printable};
use comfy_table::{CellAlignment, Table, presets};
use jiff::{Timestamp, ZonedDateTime, tz::TimeZone};
use std::sync::LazyLock;

static ZONE: LazyLock<TimeZone> = LazyLock::new(TimeZone::system);

pub fn zoned(at: Millis) -> ZonedDateTime {
    Timestamp::from_millisecond(at as i64).unwrap_or_default().to_zoned_datetime(ZONE.clone())
}

pub fn local_time(at: Millis) -> String {
    zoned(at).strftime("%Y-%m-%d %H:%M").to_string()
}

pub fn ago(now: Millis, then: Millis) -> String {
    let span = now.saturating_sub(then);
    let unit = [(DAY, "day"), (HOUR, "hour"), (MINUTE, "minute")].into_iter().find(|(unit, _)| span >= *unit);
    unit.map_or("just now".into(), |(unit, name)| count((span / unit) as usize, name) + " ago")
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0 + 0.0)
}

/// `1,234,567`.
pub fn grouped(number: u64) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// The first `labels` columns are text, and the others numbers.
pub fn table(header: &[&str], labels: usize, rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header);
    table.add_rows(rows.into_iter().map(|row| row.into_iter().map(|cell| printable(&cell).replace(['\n', '\t'], " "))));
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        column.set_cell_alignment(if index < labels { CellAlignment::Left } else { CellAlignment::Right });
    }
    table.trim_fmt()
}
