//! The targets. Each takes any bytes, and panics if a promise is broken.

use std::sync::LazyLock;

use arbitrary::{Arbitrary, Unstructured};
use ctxfold::text::{Classifier, ExcerptOptions, Failure, estimate, excerpt};
use ctxfold::{Command, Config, Header, Input, Machine, Recall, Reply, repair};
use serde_json::{Value, json};

use crate::agent::Agent;
use crate::damage::Damage;
use crate::dsh::Dsh;
use crate::script::{Faults, Request, Script, Setup};
use crate::seeded::Seeded;
use crate::sized::Sized;
use crate::world::World;

pub type Target = fn(&[u8]);

pub const ALL: [(&str, Target); 12] = [
    ("machine", machine),
    ("planner", planner),
    ("arrays", crate::arrays::target),
    ("apart", crate::apart::target),
    ("replies", crate::replies::target),
    ("claude", crate::claude::target),
    ("codex", crate::codex::target),
    ("events", events),
    ("errors", errors),
    ("texts", texts),
    ("settings", settings),
    ("repair", repair),
];

pub fn named(name: &str) -> Target {
    let found = ALL.into_iter().find(|(known, _)| *known == name);
    found
        .unwrap_or_else(|| panic!("no target is named {name}"))
        .1
}

/// What makes scripts for a target from seeds.
pub fn seeded(name: &str) -> fn(u64) -> Seeded {
    match name {
        "machine" | "planner" => Script::seeded,
        "arrays" => crate::arrays::seeded,
        "apart" => crate::apart::seeded,
        _ => panic!("{name} takes no scripts"),
    }
}

/// The machine in a simulated DSH, beside the reference model.
pub fn machine(bytes: &[u8]) {
    let script = Script::from_bytes(bytes);
    let dsh = Agent::<Dsh>::play(&script).world;
    dsh.check_log();
    // These two cost as much as the script, so each is left to one input in eight.
    match bytes.len() % 8 {
        0 => assert!(
            dsh.rows == Agent::<Dsh>::play(&script).world.rows,
            "the same inputs give other bytes"
        ),
        1 => dsh.check_undo(),
        _ => {}
    }
}

/// The same scripts and promises, for every kind of host, with texts that are only sizes.
pub fn planner(bytes: &[u8]) {
    play_sized(bytes);
}

pub fn play_sized(bytes: &[u8]) -> Agent<Sized> {
    let mut script = Script::from_bytes(bytes);
    // A clamp counts characters, and these texts have none.
    script.setup.clamps = false;
    Agent::play(&script)
}

/// Any bytes as a log: a refused row changes nothing, and a rescue of what was taken does no harm.
pub fn events(bytes: &[u8]) {
    let mut lines = bytes.split(|byte| *byte == b'\n');
    let first = lines.next().unwrap_or_default();
    let Ok(header) = Header::parse(first) else {
        return;
    };
    let config = Config::parse(&json!({ "minFoldTokens": 64, "retainMinTokens": 256 })).0;
    let (mut machine, mut log) = (Machine::new(header, config), Rows::default());
    for row in lines {
        let state = |machine: &Machine| (machine.next_seq(), machine.nodes().collect::<Vec<_>>());
        let before = state(&machine);
        match machine.append(row) {
            Ok(()) => log.0.push((before.0, row.to_vec())),
            Err(_) => assert_eq!(
                state(&machine),
                before,
                "a refused row has changed the session"
            ),
        }
    }
    let faults = |log: &Rows| {
        repair::check(
            &[first]
                .into_iter()
                .chain(log.0.iter().map(|it| &*it.1))
                .collect::<Vec<_>>(),
        )
    };
    let was_sound = faults(&log) == Ok(Vec::new());
    let mut host = ctxfold::Host::default();
    host.given_window = Some(1000);
    machine.set_host(host);
    machine.step(Input::Status { preview: true }, &log);
    if let Command::Commit {
        ticket,
        transaction,
    } = machine.step(Input::Rescue { force: true }, &log)
    {
        for event in transaction.events() {
            log.0.push((machine.next_seq(), event.get().into()));
            machine.append(event.get().as_bytes()).unwrap();
        }
        let end = machine.step(
            Input::Reply {
                ticket,
                reply: Reply::Done,
            },
            &log,
        );
        assert!(
            matches!(&end, Command::Done { outcome } if outcome.ok && outcome.after.tokens <= 900),
            "{end:?}"
        );
        assert!(
            !was_sound || faults(&log) == Ok(Vec::new()),
            "{:?}",
            faults(&log)
        );
    }
    machine.step(Input::Recall(Recall::search("ledger 库存")), &log);
}

/// Each row with its first seq: a packed row takes several.
#[derive(Default)]
struct Rows(Vec<(ctxfold::Seq, Vec<u8>)>);

impl ctxfold::Log for Rows {
    fn event(&self, seq: ctxfold::Seq) -> Option<std::borrow::Cow<'_, [u8]>> {
        self.0
            .iter()
            .rfind(|(first, _)| *first == seq)
            .map(|(_, row)| row.into())
    }
}

/// Any error text, after a first byte that picks its status: only an overflow may change a small session.
pub fn errors(bytes: &[u8]) {
    static CLASSIFIER: LazyLock<Classifier> = LazyLock::new(Classifier::default);
    let Some((status, text)) = bytes.split_first() else {
        return;
    };
    let status = [400, 401, 413, 422, 429, 500, 502, 504][usize::from(status % 8)];
    let failure = Failure {
        message: String::from_utf8_lossy(text).into(),
        code: None,
        status: Some(status),
    };
    let reading = CLASSIFIER.classify(&failure);
    assert!(
        !reading.kind.is_overflow() || !reading.matched.is_empty(),
        "an overflow without evidence"
    );
    let padded = Failure {
        message: format!("{}\r\n", failure.message),
        ..failure.clone()
    };
    assert_eq!(
        CLASSIFIER.classify(&padded).kind,
        reading.kind,
        "a line end changes the cause"
    );

    let mut host = chat(
        Config::default(),
        &["Is the ledger right?", "It is."].map(|it| it.repeat(100)),
    );
    let seqs = |host: &Agent<Dsh>| {
        host.world
            .surface()
            .iter()
            .map(|node| node.seq)
            .collect::<Vec<_>>()
    };
    let before = seqs(&host);
    let is_retried = host.fail(failure, Faults::default());
    assert!(
        reading.kind.is_overflow()
            || (!is_retried || reading.is_unexplained()) && seqs(&host) == before,
        "{reading:?} is not quiet"
    );
}

/// Any text, after two bytes that set the room: its excerpt keeps to its budget, and its digest to its frame.
pub fn texts(bytes: &[u8]) {
    let [low, high, text @ ..] = bytes else {
        return;
    };
    let tokens = u64::from(u16::from_le_bytes([*low, *high]) % 1024);
    let short = excerpt(text, &ExcerptOptions::new(tokens));
    let text = String::from_utf8_lossy(text);
    assert!(estimate(&short) <= tokens, "the excerpt is over its budget");
    assert!(
        estimate(&*text) > tokens || short == text,
        "a text that fits is changed"
    );

    let most = 512 + 4 * tokens as usize;
    let settings =
        json!({ "maxDigestChars": most, "reportLanguage": if low % 2 == 0 { "en" } else { "zh" } });
    let filler = "The ledger was read again, and it was found to be sound.\n".repeat(60);
    let mut host = chat(
        Config::parse(&settings).0,
        &[text.to_string(), filler.clone()],
    );
    host.say(&"Go on.".into(), false, Faults::default());
    let arguments: Value =
        serde_json::from_str(&text).unwrap_or_else(|_| json!({ "command": text }));
    let written = json!({ "file_path": text, "content": filler });
    let calls = vec![
        ("bash", arguments.to_string()),
        ("write", written.to_string()),
    ];
    for (call, failed) in host
        .reply(text.to_string(), calls)
        .into_iter()
        .zip([true, false])
    {
        host.result(call, text.to_string(), failed);
    }
    host.end_turn();
    let last = host.world.surface().len() as u8 - 1;
    let Command::Done { outcome } = host.ask(Request::FoldSpan(1, last), Faults::default()) else {
        panic!()
    };
    let digest = outcome
        .folded
        .unwrap_or_else(|| panic!("content blocks a fold: {}", outcome.message))
        .digest;
    let sections = digest
        .split_once("\n\n")
        .map_or("", |(_, sections)| sections);
    assert!(
        sections
            .trim_end_matches("</ctxfold-digest>")
            .chars()
            .count()
            <= most,
        "the digest is over its budget"
    );
}

/// Any JSON as the settings, and any text as a mark store.
pub fn settings(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let settings = serde_json::from_str(&text).unwrap_or(Value::Null);
    let (config, warnings) = Config::parse(&settings);
    assert!(
        warnings
            .iter()
            .all(|warning| warning.starts_with("config: ")),
        "{warnings:?}"
    );
    assert_eq!(Config::bad_values(&json!(config)), [""; 0]);
    assert_eq!(
        json!(Config::parse(&json!(config)).0),
        json!(config),
        "checked settings change again"
    );

    let mut host = chat(
        config,
        &[
            "Keep whole cents. ".repeat(200),
            "The ledger does. ".repeat(200),
        ],
    );
    let message = "prompt is too long: 1900 tokens > 1500 maximum".into();
    host.fail(
        Failure {
            message,
            code: None,
            status: Some(400),
        },
        Faults::default(),
    );
    let mut host = host.world;
    host.check_log();

    let is_newer = matches!(
        host.machine.load_marks(&text),
        Err(ctxfold::MarksError::Newer(_))
    );
    host.machine.step(Input::TurnStopping, &host.rows);
    match host.machine.step(
        Input::Mark {
            objective: Some(text.to_string()),
        },
        &host.rows,
    ) {
        Command::SaveMarks { store, .. } if !is_newer => host.machine.load_marks(&store).unwrap(),
        Command::Marks { .. } if is_newer => {}
        other => panic!("a mark gives {other:?}"),
    }
    let marks = host.machine.step(Input::LatestMark, &host.rows);
    assert!(
        matches!(
            marks,
            Command::Marks {
                latest: Some(_),
                ..
            }
        ),
        "the new mark is lost"
    );
}

/// A session with one request and its answer.
fn chat(config: Config, [request, answer]: &[String; 2]) -> Agent<Dsh> {
    let mut host = Agent::new(Setup::default(), config);
    host.say(request, false, Faults::default());
    host.reply(answer.clone(), Vec::new());
    host.end_turn();
    host
}

/// A valid log with up to three faults, the header first.
pub fn damaged_log(bytes: &[u8]) -> Vec<String> {
    let mut bytes = Unstructured::new(bytes);
    let (first, more) = <(Damage, [Option<Damage>; 2])>::arbitrary(&mut bytes).unwrap();
    let mut script = Script::from_bytes(bytes.take_rest());
    script.deeds.truncate(10);
    let mut rows = Agent::<Dsh>::play(&script).world.into_rows();
    more.into_iter()
        .flatten()
        .chain([first])
        .for_each(|damage| damage.apply(&mut rows));
    rows
}

/// A damaged log is either mended, with all its text, or refused.
pub fn repair(bytes: &[u8]) {
    let rows = damaged_log(bytes);
    let rows: Vec<&[u8]> = rows.iter().map(String::as_bytes).collect();
    let findings = repair::check(&rows).unwrap();
    let Ok(mended) = repair::mend(&rows) else {
        return assert!(
            findings.iter().any(|finding| !finding.mendable),
            "a mendable log is refused"
        );
    };
    let after: Vec<&[u8]> = mended.rows.iter().map(|row| &**row).collect();
    assert_eq!(mended.findings, findings);
    assert_eq!(
        repair::check(&after).unwrap(),
        [],
        "after mending {findings:?}"
    );
    assert!(
        !findings.is_empty() || after == rows,
        "a sound log is changed"
    );
    let kept = conversation(&after);
    assert!(
        conversation(&rows).iter().all(|text| kept.contains(text)),
        "text is lost in mending {findings:?}"
    );
    let mut machine = Machine::new(Header::parse(after[0]).unwrap(), Config::default());
    after[1..]
        .iter()
        .for_each(|row| machine.append(row).unwrap());
}

/// Every text of a message.
fn conversation(rows: &[&[u8]]) -> Vec<String> {
    fn collect(value: &Value, texts: &mut Vec<String>) {
        texts.extend(value["text"].as_str().map(str::to_owned));
        let inner = ["data", "message", "content"]
            .iter()
            .filter_map(|key| value.get(key));
        inner
            .chain(value.as_array().into_iter().flatten())
            .for_each(|value| collect(value, texts));
    }
    let mut texts = Vec::new();
    rows.iter()
        .filter_map(|row| serde_json::from_slice(row).ok())
        .for_each(|event| collect(&event, &mut texts));
    texts
}
