//! The promises that need real texts. Loadability is judged event by event, in `Model::take`.

use ctxfold::{Command, Input, Recall, Seq};
use serde_json::Value;

use super::Dsh;

impl Dsh {
    /// Recall gives back every text of a shadowed message, and every string among a call's arguments.
    pub(super) fn check_recall(&mut self, seq: usize) {
        let recalled = self.recall(seq);
        for block in self.model.blocks(seq) {
            let arguments = block["arguments"]
                .as_str()
                .and_then(|it| serde_json::from_str::<Value>(it).ok());
            let values = arguments
                .iter()
                .filter_map(Value::as_object)
                .flat_map(|it| it.values());
            for value in values
                .chain(block.get("text"))
                .filter(|value| value.is_string())
            {
                let is_there = recalled.contains(value.as_str().unwrap())
                    || recalled.contains(&value.to_string());
                assert!(is_there, "seq {seq} is lost");
            }
        }
    }

    pub(super) fn check_cut_on_its_way_in(&mut self, cut: &Value, whole: &str) {
        let blocks = cut["content"].as_array().unwrap();
        check_frame(blocks);
        let inbox = self
            .model
            .events
            .iter()
            .rposition(|it| it["data"]["inserted"][0]["id"] == cut["id"])
            .unwrap();
        assert!(
            blocks[0]["text"]
                .as_str()
                .unwrap()
                .contains(&format!("seq {inbox}")),
            "no pointer to the whole"
        );
        assert!(self.recall(inbox).starts_with(whole));
    }

    /// The engine's own check must pass what the model has passed.
    pub fn check_log(&self) {
        assert_eq!(ctxfold::repair::check(&self.all_rows()).unwrap(), []);
    }

    /// An event's text, page by page.
    fn recall(&mut self, seq: usize) -> String {
        let (mut text, mut next) = (String::new(), Some(Recall::read(Seq(seq as u64))));
        while let Some(request) = next {
            let Command::Recalled { recalled } =
                self.machine.step(Input::Recall(request), &self.rows)
            else {
                panic!()
            };
            let page = recalled
                .page
                .unwrap_or_else(|| panic!("{}", recalled.message));
            text += &page.text;
            next = page.next;
        }
        text
    }
}

/// Session text can neither close a frame nor drive a terminal.
pub(super) fn check_frame(blocks: &[Value]) {
    let text = blocks[0]["text"].as_str().unwrap();
    let is_pointer =
        text.starts_with("[ctxfold") && text.chars().count() < 150 && !text.contains(['<', '\n']);
    if is_pointer {
        return;
    }
    let name = text
        .strip_prefix('<')
        .and_then(|rest| rest.split([' ', '>']).next())
        .expect("no frame");
    let end = format!("</{name}>");
    assert!(
        name.starts_with("ctxfold-") && text.ends_with(&end),
        "{text}"
    );
    assert_eq!(text.to_ascii_lowercase().matches(&end).count(), 1, "{text}");
    assert!(
        !text.contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t')),
        "{text:?}"
    );
    let headings: Vec<&str> = text.lines().filter(|line| line.starts_with('#')).collect();
    let is_ours = |heading: &&str| {
        heading.starts_with("## ") && headings.iter().filter(|it| *it == heading).count() == 1
    };
    assert!(
        name == "ctxfold-excerpt" || headings.iter().all(is_ours),
        "{text}"
    );
}
