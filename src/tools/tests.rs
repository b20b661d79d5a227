use serde_json::{Value, json};

pub(crate) use super::grammar::steer;
use super::{Answer, Call, Offer, Turn, Undo};
use crate::testing::{Rig, prose};
use crate::{Command, Config, Reply, Seq};

impl Rig {
    fn called(&mut self, call: &Call) -> Answer {
        let mut reply = None;
        loop {
            match call.step(&mut self.machine, reply, &self.rows) {
                Turn::Answer(answer) => return *answer,
                Turn::Errand(errand) => {
                    let Command::Commit {
                        ticket,
                        transaction,
                    } = *errand
                    else {
                        panic!("{errand:?}")
                    };
                    for event in transaction.events() {
                        self.machine.append(event.get().as_bytes()).unwrap();
                        self.rows.push(event.get().into());
                    }
                    reply = Some((ticket, Reply::Done));
                }
            }
        }
    }

    fn slash(&mut self, line: &str) -> Answer {
        self.called(&rescue(line))
    }

    fn used(&mut self, name: &str, arguments: Value) -> Answer {
        let name = name.into();
        self.called(&Call::Tool { name, arguments })
    }
}

fn rescue(line: &str) -> Call {
    let (name, line) = ("rescue".into(), line.into());
    Call::Command { name, line, now: 1 }
}

#[test]
fn the_settings_choose_what_is_offered() {
    let names = |settings| {
        let offer = Offer::of(&Config::parse(&settings).0);
        let tools = offer.tools.into_iter().map(|tool| tool.name);
        let commands = offer.commands.iter().map(|it| format!("/{}", it.name));
        tools.chain(commands).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(names(json!({ "enabled": false })), "");
    assert_eq!(
        names(
            json!({ "registerTools": false, "registerCommands": false, "rewind": { "toolName": "back" } })
        ),
        "checkpoint back"
    );
    assert_eq!(
        names(json!({ "registerTools": false, "checkpoint": { "enabled": false } })),
        "/rescue /rescue-status"
    );
}

#[test]
fn a_fold_names_commands_that_work() {
    let mut rig = Rig::new();
    assert!(rig.slash("undo").text.contains("nothing to undo"));
    rig.work(2, 1000);
    let secret = rig.user("The code is in the heron drawer.");
    rig.work(20, 2000);
    assert!(rig.slash("limit 32k").text.contains("32,000"));
    let folded = rig.slash("");
    assert!(folded.ok && folded.text.contains("older messages into a digest"));
    assert!(rig.slash("show digest").text.contains("<ctxfold-digest"));

    let found = rig.slash("RECALL heron").text;
    assert!(
        found.ends_with(&format!("/rescue show {secret}")),
        "{found}"
    );
    let shown = rig.slash(&format!("show [{secret}]")).text;
    assert_eq!(shown, "The code is in the heron drawer.");

    let all = rig.slash("undo all");
    assert_eq!(all.undo, Some(Undo { from: Some(Seq(0)) }));
    assert!(all.text.ends_with(" --all --in-place"));
    assert_eq!(rig.slash(&format!("undo {secret}")).undo, None);
}

#[test]
fn the_commands_that_a_long_message_names_read_all_of_it() {
    let mut rig = Rig::new();
    let text = format!("{}\n{}", prose("paste", 9000).trim(), "x".repeat(40_000));
    let mut line = format!("show {}", rig.user(&text));
    let mut read = String::new();
    loop {
        let page = rig.slash(&line).text;
        let Some((page, next)) = page.split_once("\n\nIt goes on: /rescue ") else {
            read += &page;
            break;
        };
        (read, line) = (read + page, next.into());
    }
    let words = |text: &str| text.replace(char::is_whitespace, "");
    assert_eq!(words(&read), words(&text));
}

#[test]
fn what_cannot_be_read_is_refused_with_its_usage_and_writes_nothing() {
    let mut rig = Rig::new();
    rig.user("Hello.");
    let rows = rig.rows.len();
    for line in [
        "everything",
        "limit 32",
        "limit",
        "show me",
        "recall",
        "undo it",
        "unkeep it",
    ] {
        let answer = rig.slash(line);
        assert!(!answer.ok && answer.ending.is_none(), "{line}: {answer:?}");
    }
    for (name, arguments) in [
        ("context_note", json!({ "text": " " })),
        ("context_rescue", json!({ "action": "explode" })),
        ("context_recall", json!({ "seq": "first" })),
    ] {
        assert_eq!(rig.used(name, arguments).value["ok"], false, "{name}");
    }
    assert_eq!(rig.rows.len(), rows);
}

#[test]
fn only_a_command_that_changes_the_surface_waits_for_the_agent() {
    let config = Config::default();
    assert!(rescue(" ").needs_idle(&config));
    assert!(!rescue("keep last").needs_idle(&config));
    let (name, arguments) = ("rewind".into(), json!({}));
    assert!(!Call::Tool { name, arguments }.needs_idle(&config));
}
