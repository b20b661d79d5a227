//! Digests of small sessions. The rig folds a whole surface, but for its last nodes.

mod checks;
mod deeds;
mod files;
mod released;
mod safety;
mod words;
mod written;

use serde_json::json;

use super::topic::Topic;
use super::*;
use crate::dialect::Dialect;
use crate::dialect::dsh::{Dsh, Entry, Header};
use crate::model::{Block, Body, Event, Kind, Message, Op, Seq};
use crate::session::{Log, Meter, Reader, Session};
use crate::testing::{Rig, prose};

const RESCUE: Occasion = Occasion::Rescue { pin_dropped: false };
const RULE: &str = "Never touch the vendor folder.";

/// How to fold a rig's whole surface, but for its last `kept` nodes.
#[derive(Clone, Copy)]
struct Fold<'a> {
    kept: usize,
    tokens: u64,
    max_chars: Option<usize>,
    language: Language,
    occasion: Occasion<'a>,
}

const ROOMY: Fold = Fold {
    kept: 0,
    tokens: 6000,
    max_chars: None,
    language: Language::En,
    occasion: RESCUE,
};

impl Fold<'_> {
    fn of(self, rig: &Rig) -> String {
        let mut dsh = Dsh::new(Header::parse(rig.header.as_bytes()).unwrap());
        let mut session = dsh.session(Meter::default());
        session.profile = dsh.profile(true);
        session.profile.own_tools = vec!["checkpoint".into()];
        for row in &rig.rows {
            dsh.take(&Entry::parse(row.as_bytes()).unwrap(), &mut session)
                .unwrap();
        }
        self.of_history(History {
            session: &session,
            log: &rig.rows,
            reader: &dsh,
        })
    }

    fn of_history(self, history: History) -> String {
        let nodes: Vec<_> = history
            .session
            .surface
            .iter()
            .filter(|node| node.kind != Kind::System)
            .collect();
        let (folded, kept) = nodes.split_at(nodes.len() - self.kept);
        let Self {
            tokens,
            max_chars,
            language,
            occasion,
            ..
        } = self;
        digest(
            history,
            &Brief {
                incoming: None,
                folded,
                kept,
                tokens,
                max_chars,
                language,
                occasion,
            },
        )
    }
}

/// The digest of messages that no DSH log could hold.
fn of_messages(messages: &[Message]) -> String {
    struct Bodies(Vec<Body>);
    impl Reader for Bodies {
        fn body(&self, seq: Seq, _: &dyn Log) -> Option<Body> {
            self.0.get(seq.0 as usize).cloned()
        }
    }
    let node = |message: &Message| Body::Node {
        message: message.clone(),
        op: Op::Append,
        prompt_tokens: None,
        price: 0,
        adapter: None,
    };
    let reader = Bodies(messages.iter().map(node).collect());
    let mut session = Session::new("s".into(), None, Meter::default());
    for (seq, body) in (0..).map(Seq).zip(reader.0.clone()) {
        session
            .apply(&Event {
                seq,
                count: 1,
                time: 0,
                body,
            })
            .unwrap();
    }
    let history = History {
        session: &session,
        log: &Vec::<String>::new(),
        reader: &reader,
    };
    ROOMY.of_history(history)
}

/// What stands under a topic's heading.
fn under(digest: &str, topic: Topic) -> &str {
    digest
        .split("\n## ")
        .find(|section| section.starts_with(topic.title(Language::En)))
        .unwrap_or_default()
}

fn bash(rig: &mut Rig, command: &str, output: &str) -> Seq {
    rig.call(
        "bash",
        json!({ "command": command, "description": "Run it" }),
        output,
    )
}

fn edit(rig: &mut Rig, path: &str, failed: bool) {
    rig.reply(
        "",
        &[(
            "edit",
            json!({ "file_path": path, "old_string": "a", "new_string": "b" }),
        )],
    );
    rig.result(
        if failed {
            "Error: old_string was not found"
        } else {
            "Edited."
        },
        failed,
    );
}

/// A session whose exploration has given way to this text.
fn after_a_rewind(text: &str) -> Rig {
    let mut rig = Rig::new();
    rig.user("Look around.");
    let mut report = rig.typed(text);
    report["id"] = json!(crate::model::report_id(1, 1));
    let seq = rig.reply("Looking.", &[]);
    let op = json!({ "op": "replace", "startSeq": seq, "endSeq": seq });
    let envelope = json!({ "surfaceOp": op, "sourceEventSeqs": [seq] });
    rig.event("user/message", report, envelope);
    rig
}

/// A small piece of work with something for most sections. `say` holds the words of both sides.
fn invoice_session(say: [&str; 6]) -> Rig {
    let mut rig = Rig::new();
    rig.user(say[0]);
    let source = "pub fn round_half_even(cents: i64) -> i64 { TaxTable::rate_for(cents) }";
    rig.call("read", json!({ "file_path": "/p/src/tax.rs" }), source);
    rig.call(
        "read",
        json!({ "file_path": "/p/src/invoice.rs" }),
        "fn line_total(item: &LineItem) -> i64",
    );
    bash(
        &mut rig,
        "cargo test invoice",
        "running 9 tests\nerror: totals_match: 1999 != 2000\n[exit code: 101]",
    );
    let (old, new) = (
        "fn line_total(item: &LineItem) -> i64",
        "fn line_total(item: &LineItem) -> Decimal",
    );
    rig.call(
        "edit",
        json!({ "file_path": "src/invoice.rs", "old_string": old, "new_string": new }),
        "Edited.",
    );
    bash(&mut rig, "cargo test invoice", "test result: ok. 9 passed");
    rig.reply(say[1], &[]);
    rig.user(say[2]);
    let todos = json!([{ "content": say[3], "status": "completed" }, { "content": say[4], "status": "in_progress" }]);
    rig.call("todo_write", json!({ "todos": todos }), "Updated.");
    rig.log("todo/write", json!({ "todos": todos }));
    let failure =
        "[stderr]\nexport.sh: line 4: ledger_2024.csv: No such file or directory\n[exit code: 1]";
    bash(&mut rig, "API_TOKEN=f00dfeed42 ./export.sh", failure);
    rig.reply(say[5], &[]);
    rig
}

fn english() -> Rig {
    invoice_session([
        "Invoice totals are a cent short. Fix that, and never change the public API.",
        "Each line was rounded before the sum. The total is now rounded once, at the end.",
        "Good. Now export last year's invoices.",
        "Fix the rounding",
        "Export the invoices",
        "The export needs last year's ledger, which is not in the repository.",
    ])
}

#[test]
fn an_english_digest_is_the_one_in_the_docs() {
    let digest = ROOMY.of(&english());
    insta::assert_snapshot!("english", digest);
    assert!(
        include_str!("../../../docs/reference/digest.md")
            .replace("\r\n", "\n")
            .contains(&digest)
    );
}

#[test]
fn a_chinese_digest() {
    let rig = invoice_session([
        "发票总额少了一分钱，请修复。不要改动公开接口。",
        "原因是每一行都先取整再求和。现在只在最后取整一次。",
        "好。接下来导出去年的发票。",
        "修复取整",
        "导出发票",
        "导出需要去年的账本，但仓库里没有这个文件。",
    ]);
    insta::assert_snapshot!(
        "chinese",
        Fold {
            language: Language::Zh,
            ..ROOMY
        }
        .of(&rig)
    );
}

#[test]
fn a_report_gains_only_what_it_left_out() {
    let report =
        "## Findings\n\n- `src/invoice.rs` rounded **each line**.\n- See also old/src/tax.rs.";
    let mut rig = english();
    rig.call(
        "checkpoint",
        json!({ "objective": "not a goal" }),
        "Marked.",
    );
    let occasion = Occasion::Rewind {
        objective: Some("Find the lost cent"),
        report: Some(report),
    };
    insta::assert_snapshot!("rewind", Fold { occasion, ..ROOMY }.of(&rig));
}

#[test]
fn a_rewind_without_a_report_quotes_no_file() {
    let mut rig = english();
    bash(&mut rig, "cat notes.txt", "the heron_code is here");
    let occasion = Occasion::Rewind {
        objective: Some("Find the lost cent"),
        report: None,
    };
    let digest = Fold { occasion, ..ROOMY }.of(&rig);
    assert!(
        digest
            .split("\n## ")
            .nth(1)
            .unwrap()
            .contains("Find the lost cent"),
        "{digest}"
    );
    assert!(
        digest.contains("src/tax.rs") && !digest.contains("heron") && !digest.contains("TaxTable"),
        "{digest}"
    );
}
