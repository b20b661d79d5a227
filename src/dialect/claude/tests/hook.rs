//! A fold by way of the plugin's hook, whose answer the host writes as rows.

use serde_json::{Value, json};

use super::writing::PIXEL;
use super::{File, WINDOW, user};
use crate::testing::prose;
use crate::{Command, Host, Input, Kind, Moment};

const SKILL: &str = "Base directory for this skill: /p/cents\nRound to the even cent.";

impl File {
    /// What the plugin answers.
    fn hook_messages(&self) -> Vec<Value> {
        let mut open = self.open();
        open.machine
            .set_host(Host::live().with_given_window(WINDOW));
        let input = Input::Rescue { force: false };
        let Command::Commit { transaction, .. } = open.machine.step(input, &open.log) else {
            panic!("nothing is folded");
        };
        for row in transaction.events() {
            open.take(row.get()).unwrap();
        }
        let drafts = open.machine.drafts(Moment::Compaction, &open.log).unwrap();
        Vec::from_iter(drafts.iter().map(|it| it.get().parse().unwrap()))
    }

    /// As the host does it: a kept message brings what was injected after it, and a result names the original call.
    fn fold_by_hook(&mut self) {
        let (messages, old) = (self.hook_messages(), self.rows.clone());
        let is_injected = |row: &&Value| row["type"] == "attachment" || row["isMeta"] == true;
        self.boundary(json!({}));
        for message in messages {
            let Some(at) = old.iter().position(|row| row["uuid"] == message["handle"]) else {
                self.add(user(message["text"].clone()));
                self.with("rowSource", "hook");
                continue;
            };
            assert!(!is_injected(&&old[at]), "the hook is not shown such a row");
            let riders = old[at + 1..].iter().take_while(is_injected);
            for row in [&old[at]].into_iter().chain(riders) {
                let mut copy = row.clone();
                let fields = copy.as_object_mut().unwrap();
                let original = fields.remove("uuid").unwrap();
                fields.insert("copyOf".into(), original);
                if row["message"]["content"][0]["type"] != "tool_result" {
                    fields.remove("parentUuid");
                }
                self.add(copy);
            }
        }
    }

    fn count(&self, words: &str) -> usize {
        self.texts().iter().filter(|it| it.contains(words)).count()
    }
}

#[test]
fn a_skill_outlasts_its_call_through_two_folds_and_their_undo_loses_nothing() {
    let mut file = File::default();
    file.user("Start.");
    file.call(
        "Skill",
        json!({ "skill": "cents" }),
        "Launching skill: cents",
    );
    file.user(SKILL);
    file.with("isMeta", true);
    let mut whole = file.clone();
    for _ in 0..2 {
        let before = file.rows.len();
        file.reads(12);
        file.call("Bash", json!({ "command": "true" }), "The last result.");
        file.turn("Go on.");
        whole.rows.extend_from_slice(&file.rows[before..]);
        file.fold_by_hook();
        assert_eq!(file.count(SKILL), 1);
        assert!(file.seen().iter().any(|it| it.kind == Kind::Digest));
        assert!(file.seen().iter().all(|it| it.kind != Kind::Summary));
    }
    file.turn("And then.");
    file.undo(Some(crate::Seq(0))).unwrap();
    assert_eq!(file.count("The last result."), 2);
    assert_eq!(file.seen().len(), whole.rows.len() + 2);
}

#[test]
fn a_prompt_is_said_again_to_part_it_from_a_huge_attachment() {
    let mut file = File::default();
    file.turn("Start.");
    let prompt = file.user("Read @big.txt.");
    file.attach(json!({ "type": "file" }), &prose("big", 30_000));
    assert!(file.hook_messages().iter().all(|it| it["handle"] != prompt));

    file.fold_by_hook();
    let seen = file.seen();
    let is_prompt = |it: &&crate::Seen| it.kind == Kind::User && it.text == "Read @big.txt.";
    assert_eq!(seen.iter().filter(is_prompt).count(), 1);
    assert!(seen.iter().map(|it| it.tokens).sum::<u64>() < WINDOW);
}

#[test]
fn a_cut_message_says_that_it_has_lost_its_image() {
    let source = json!({ "type": "base64", "media_type": "image/png", "data": PIXEL });
    let paste = json!({ "type": "text", "text": prose("paste", 30_000) });
    let mut file = File::default();
    file.user(json!([paste, { "type": "image", "source": source }]));
    file.fold_by_hook();
    assert_eq!(file.count("Images that could not be sent again: 1."), 1);
    assert_eq!(file.seen().last().unwrap().kind, Kind::Excerpt);
}
