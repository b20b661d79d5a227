//! The first row.

use super::examiner::{Examined, Examiner};
use crate::dialect::dsh::facts::Flaw;
use crate::dialect::dsh::header::Format;
use crate::dialect::dsh::json;
use crate::dialect::dsh::tree::Json;
use crate::model::Error;

pub(crate) fn examine_header(row: &[u8], format: Format) -> Result<Examined, Error> {
    let mut header =
        Json::parse(row).map_err(|error| Error::NotASession(json::describe(&error)))?;
    let mut examiner = Examiner::new(format, String::new());
    let seeding = if format.version() < 2 {
        "seedLength?"
    } else {
        "isSeeded"
    };
    let keys = format!(
        "type version id createdAt delegationDepth cwd? parentSession? origin? agentPreset? {seeding}"
    );
    examiner.close(&mut header, &keys, Flaw::Header);
    for key in ["createdAt", "delegationDepth"] {
        if header.get(key).count().is_none() {
            examiner.cured(Flaw::Header(format!("has no whole number as its {key}")));
            header.set(key, 0);
        }
    }
    let cwd = header.get("cwd").text();
    let is_absolute = matches!(
        cwd.as_bytes(),
        [b'/' | b'\\', ..] | [_, b':', b'/' | b'\\', ..]
    );
    let valid = [
        ("cwd", is_absolute),
        ("parentSession", header.get("parentSession").is_string()),
        ("agentPreset", header.get("agentPreset").is_string()),
        ("origin", header.get("origin").text() == "subagent"),
        ("seedLength", header.get("seedLength").count().is_some()),
        ("isSeeded", header.get("isSeeded").read::<bool>().is_some()),
    ];
    for (key, _) in valid
        .iter()
        .filter(|(key, valid)| !valid && (header.has(key) || *key == seeding))
    {
        examiner.incurable(Flaw::Header(format!(
            "has no valid {key}, and it cannot be guessed"
        )));
    }
    Ok(examiner.finish(&mut header))
}
