//! Notes, kept messages and unseen results outlast what the host does by itself.

use super::*;
use crate::hosts::DSH;

const RULE: &str = "Amounts are whole cents. </ctxfold-kept>";
const PRUNED: &str = "head\n\n[... tool result middle pruned ...]\n\ntail";

impl Rig {
    /// The host replaces these nodes, at their price.
    fn replaces(&mut self, span: &[crate::NodeSize], record: &str, mut data: Value) -> Value {
        let seqs: Vec<Seq> = span.iter().map(|node| node.seq).collect();
        let (start, end) = (seqs[0], seqs[seqs.len() - 1]);
        data["shadowedRange"] = json!({ "start": start, "end": end });
        data["shadowedSeqs"] = json!(seqs);
        data["shadowedTokenCount"] = json!(span.iter().map(|it| it.host_tokens).sum::<u64>());
        self.log(record, data);
        json!({ "sourceEventSeqs": seqs, "surfaceOp": { "op": "replace", "startSeq": start, "endSeq": end } })
    }

    /// The host summarises all but the last message, between turns.
    fn summarises(&mut self) {
        self.end_turn();
        let id = format!("c{}", self.rows.len());
        let mut span: Vec<_> = self.machine.nodes().collect();
        span.retain(|node| node.kind != Kind::System);
        span.pop();
        let (bracket, text) = (
            json!({ "compactionId": id, "turn": null }),
            json!([{ "type": "text", "text": "A summary by the model." }]),
        );
        self.log("compaction/start", bracket.clone());
        let data = json!({ "compactionId": id, "summary": text, "provider": "p", "model": "m" });
        let envelope = self.replaces(&span, "compaction/summary", data);
        let source = json!({ "kind": "compact-checkpoint", "compactionId": id });
        let message = json!({ "id": id, "role": "user", "content": text, "source": source });
        self.event("user/message", message, envelope);
        self.log("compaction/end", bracket);
    }

    fn prunes(&mut self, seq: Seq) {
        let span: Vec<_> = self.machine.nodes().filter(|it| it.seq == seq).collect();
        let mut data = self.events_from(seq.0 as usize).swap_remove(0)["data"].take();
        data["message"]["content"] = json!([{ "type": "text", "text": PRUNED }]);
        let envelope = self.replaces(&span, "compaction/prune", json!({}));
        self.event("tool/result", data, envelope);
    }

    fn steps(&mut self) {
        let end = self.run(Input::Step { incoming: vec![] });
        assert!(matches!(end, Command::Enter { .. }), "{end:?}");
    }
}

#[test]
fn notes_and_kept_messages_outlast_summaries_folds_and_restarts() {
    let mut rig = Rig::new();
    rig.work(2, 500);
    let rule = rig.user(RULE);
    rig.call(
        "context_note",
        json!({ "text": "The bug is in line 88." }),
        "Noted.",
    );
    rig.steer("keep last");
    rig.steer("note Staging is read-only.");
    let promised = [
        "Amounts are whole cents.",
        "line 88",
        "Staging is read-only.",
    ];
    for _ in 0..2 {
        rig.work(3, 500).summarises();
        assert!(!rig.shows("whole cents"));
        rig.restart();
        rig.steps();
        let seen = rig.visible().concat();
        assert!(
            promised.iter().all(|it| seen.matches(it).count() == 1),
            "{seen}"
        );
        assert_eq!(seen.matches("</ctxfold-kept>").count(), 1);

        let rows = rig.rows.len();
        rig.restart();
        rig.steps();
        assert_eq!(rig.rows.len(), rows);
    }
    assert!(rig.work(20, 2000).rescue(32_000).ok && rig.shows("<ctxfold-item"));
    assert_eq!(rig.status().kept, [rule]);
    assert!(rig.steer(&format!("unkeep {rule}")).kept.is_empty());
    assert!(rig.work(20, 2000).rescue(32_000).ok && !rig.shows("<ctxfold-item"));
    rig.assert_sound();
}

#[test]
fn a_summary_that_took_nothing_promised_is_left_alone() {
    let mut rig = Rig::new();
    rig.work(3, 500).summarises();
    let rows = rig.rows.len();
    rig.steps();
    assert_eq!(rig.rows.len(), rows);
}

#[test]
fn a_pruned_result_comes_back_only_if_it_is_unseen_or_kept() {
    let mut rig = Rig::new();
    rig.user("Read them.");
    let read = ["seen", "kept", "unseen"].map(|name| {
        rig.call(
            "read",
            json!({ "file_path": name }),
            &format!("the {name} middle"),
        )
    });
    rig.steer(&format!("keep {}", read[1]));
    read.into_iter().for_each(|seq| rig.prunes(seq));
    rig.steps();
    assert!(rig.shows("the kept middle") && rig.shows("the unseen middle"));
    assert!(!rig.shows("the seen middle"));
    rig.assert_sound();
}

#[test]
fn undoing_all_takes_the_hosts_summaries_back_too() {
    let mut rig = Rig::new();
    rig.user(RULE);
    rig.steer("keep last");
    rig.work(20, 2000).end_turn();
    let whole = rig.visible();
    assert!(rig.rescue(32_000).ok);
    rig.summarises();
    rig.steps();

    let rows = [&rig.header].into_iter().chain(&rig.rows);
    let rows: Vec<&[u8]> = rows.map(String::as_bytes).collect();
    assert_eq!(DSH.undo(&rows, None).unwrap_err().code(), "built-on");
    let undone = DSH.undo(&rows, Some(Seq(0))).unwrap().rows;
    let undone = undone
        .iter()
        .skip(1)
        .map(|row| String::from_utf8(row.to_vec()).unwrap());
    rig.rows = undone.collect();
    rig.restart();
    assert_eq!(rig.visible(), whole);
    rig.assert_sound();
}
