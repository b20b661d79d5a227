//! Which rows count, and which changes have been taken back. Only later rows tell.

use memchr::memmem::Finder;

use super::item;
use super::record::Record;
use super::row::{Header, Row};
use crate::dialect::program::Branch;
use crate::model::{Error, Kind};

/// All rows but those of turns that were rolled back.
pub(super) fn branch(rows: &[&[u8]]) -> Result<Branch, Error> {
    require_the_base(rows)?;
    let rollback = Finder::new(r#""thread_rolled_back""#);
    let (mut kept, mut skipped) = (Vec::new(), 0);
    for (place, row) in rows.iter().enumerate().skip(1) {
        let whole = row.trim_ascii();
        if !(whole.starts_with(b"{") && whole.ends_with(b"}")) {
            skipped += 1;
            continue;
        }
        let event = rollback.find(row).and_then(|_| Row::parse(row)?.event());
        let event = event.filter(|event| event.kind == "thread_rolled_back");
        let turns = event.and_then(|event| event.num_turns.0);
        kept.truncate(before_turns(rows, &kept, turns.unwrap_or(0)));
        kept.push(place);
    }
    // The first row comes once more, to end a reply in which the file breaks off.
    kept.push(0);
    Ok(Branch {
        rows: kept,
        skipped,
    })
}

/// How many of the `kept` rows lie before the newest turns. A turn is a message of the user's, and what opened it.
fn before_turns(rows: &[&[u8]], kept: &[usize], mut turns: usize) -> usize {
    let mut end = kept.len();
    if turns == 0 {
        return end;
    }
    for (index, place) in kept.iter().enumerate().rev() {
        let Some(row) = rows.get(*place).and_then(|row| Row::parse(row)) else {
            continue;
        };
        let item = (row.kind == "response_item").then(|| item::read(row.payload.get(), "").ok());
        match (
            item.flatten().map(|it| it.kind),
            row.event().map(|it| it.kind),
        ) {
            (Some(Kind::User), _) if turns > 0 => (end, turns) = (index, turns - 1),
            _ if turns > 0 => {}
            (_, Some("task_started")) => return index,
            (Some(Kind::User | Kind::Assistant | Kind::Result), _) | (_, Some("task_complete")) => {
                break;
            }
            _ => {}
        }
    }
    end
}

/// A history that starts in another file must not be taken for a whole one.
fn require_the_base(rows: &[&[u8]]) -> Result<(), Error> {
    let Some(base) = rows
        .first()
        .and_then(|row| Header::parse(row)?.history_base)
    else {
        return Ok(());
    };
    // Its own first row is not among those that it hands on.
    let last = base
        .end_ordinal_exclusive
        .checked_sub(1)
        .filter(|last| *last > 0);
    let mut ordinals = rows
        .iter()
        .skip(1)
        .filter_map(|row| Row::parse(row)?.ordinal);
    if last.is_none_or(|last| ordinals.any(|ordinal| (last - 1..=last).contains(&ordinal))) {
        return Ok(());
    }
    Err(Error::Unsupported(format!(
        "its history starts in the rollout of {:?}, which is missing or cut short; put that file back into Codex's sessions folder",
        base.thread_id
    )))
}

/// For each undo, the first `compacted` row that it takes back, in the file's order.
pub(super) fn undos(rows: &[&[u8]]) -> Vec<usize> {
    let key = Finder::new(r#""undo":"#);
    let undo = |row: &[u8]| {
        key.find(row)
            .and_then(|_| Record::of(&Row::parse(row)?).ok()??.undo)
    };
    if !rows.iter().any(|row| undo(row).is_some()) {
        return Vec::new();
    }
    let kept = branch(rows).map(|branch| branch.rows).unwrap_or_default();
    kept.into_iter()
        .filter_map(|place| undo(rows.get(place)?))
        .collect()
}
