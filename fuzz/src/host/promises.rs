//! The promises, judged by the reference model. Loadability is judged event by event, in `Model::take`.

use ctxfold::{Command, Input, Reason, Recall, RewindError, Seq};
use serde_json::Value;

use super::Host;

impl Host {
    /// After the engine's events, or some of them, have been written.
    pub(super) fn check_commit(&mut self, before: &[usize], is_rewind: bool, is_whole: bool) {
        let surface = self.model.surface.clone();
        let gone: Vec<usize> = before
            .iter()
            .copied()
            .filter(|seq| !surface.contains(seq))
            .collect();
        let waiting = self
            .model
            .waiting()
            .expect("a call is parted from its result");
        let running = self
            .model
            .events
            .iter()
            .filter(|event| event["type"] == "tool/call")
            .count()
            - self
                .model
                .events
                .iter()
                .filter(|it| it["type"] == "tool/result" && it["surfaceOp"] == "append")
                .count();
        assert_eq!(
            waiting.last().copied().unwrap_or(0),
            running,
            "a running call is folded"
        );
        let newest_prompt = before
            .iter()
            .rfind(|seq| self.model.is(**seq, "system/message"));
        assert!(
            newest_prompt.is_none_or(|seq| surface.contains(seq)),
            "the system prompt is folded"
        );
        if is_whole && !gone.is_empty() {
            // The engine counts a label and pixels for each image, which this server does not.
            let images = gone
                .iter()
                .flat_map(|seq| self.model.blocks(*seq))
                .filter(|it| it["type"] != "text")
                .count();
            assert!(
                self.tokens(&surface) < self.tokens(before) + 120 * images as u64,
                "the request does not shrink"
            );
        }
        for &seq in &gone {
            let recalled = self.recall(seq);
            assert!(
                self.model.texts(seq).all(|text| recalled.contains(text)),
                "seq {seq} is lost"
            );
        }
        surface
            .iter()
            .filter(|seq| !before.contains(seq))
            .for_each(|seq| check_frame(self.model.blocks(*seq)));
        if is_rewind && !gone.is_empty() {
            let mark = self.mark.expect("a rewind without an unused mark");
            for &seq in &gone {
                assert!(
                    self.first_original(seq) >= mark,
                    "history from before the mark is folded"
                );
                assert_ne!(
                    self.model.message(seq)["source"]["kind"],
                    "user",
                    "the user's words are folded"
                );
                let starts =
                    |seq: usize, start| self.model.texts(seq).any(|text| text.starts_with(start));
                let points_here = |pointer: &usize| {
                    *pointer > seq
                        && self.first_original(*pointer) < mark
                        && starts(*pointer, "[ctxfold")
                };
                assert!(
                    !starts(seq, "<ctxfold-digest") || !before.iter().any(points_here),
                    "the account of history from before the mark is folded"
                );
            }
        }
    }

    /// When an exchange is over. `is_clean` says that nothing went wrong in it.
    pub(super) fn check_ending(&mut self, command: &Command, is_clean: bool, commits: usize) {
        assert!(self.model.bracket.is_none(), "a compaction is left open");
        let nodes: Vec<_> = self
            .machine
            .nodes()
            .map(|node| (node.seq.0 as usize, node.host_tokens))
            .collect();
        assert_eq!(
            nodes,
            self.model
                .surface
                .iter()
                .map(|seq| (*seq, self.model.price(*seq)))
                .collect::<Vec<_>>()
        );
        let wrote = match command {
            Command::Retry { outcome }
            | Command::Done { outcome }
            | Command::Pass {
                outcome: Some(outcome),
            }
            | Command::Enter {
                outcome: Some(outcome),
                ..
            } => {
                assert!(
                    !outcome.ok || outcome.after.tokens <= outcome.window.window_tokens,
                    "success without a fit"
                );
                assert!(!matches!(command, Command::Retry { .. }) || outcome.ok);
                self.rescues += usize::from(outcome.reason == Reason::Rescued);
                outcome.reason == Reason::Rescued
            }
            Command::Rewound { .. } => {
                assert!(
                    commits > 0 && self.mark.take().is_some(),
                    "a mark is used twice"
                );
                self.rewinds += 1;
                true
            }
            Command::RewindFailed { code, .. } => {
                let is_missing = *code == RewindError::NoCheckpoint;
                assert_eq!(
                    is_missing,
                    self.store.is_none(),
                    "a mark is lost or made up"
                );
                assert!(
                    !is_clean
                        || matches!(code, RewindError::EmptyRegion | RewindError::Shrink)
                        || is_missing
                );
                false
            }
            Command::Inject { .. } => {
                assert!(self.mark.is_some(), "a warning without an open mark");
                false
            }
            _ => false,
        };
        assert!(
            wrote || commits == 0 || !is_clean,
            "{command:?} has written something"
        );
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
        assert_eq!(ctxfold::repair::check(&self.log()).unwrap(), []);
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

    fn first_original(&self, seq: usize) -> usize {
        let op = &self.model.events[seq]["surfaceOp"];
        op["start"]
            .as_u64()
            .or(op["startSeq"].as_u64())
            .map_or(seq, |start| self.first_original(start as usize))
    }
}

/// Session text can neither close a frame nor drive a terminal.
fn check_frame(blocks: &[Value]) {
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
