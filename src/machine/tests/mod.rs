//! The machine from outside: events and inputs in, commands out.

mod adapters;
mod images;
mod ladder;
mod limits;
mod plans;
mod preflight;
mod promises;
mod question;
mod restore;
mod rewind;
mod sharing;
mod show;
mod stack;
mod steer;
mod trials;
mod typescript;

use serde_json::{Value, json};

use crate::testing::{Rig, prose, refusal};
use crate::text::Failure;
use crate::{Command, Input, Kind, Outcome, Reason, Reply, Seq, TierName};

fn failure(status: u16, message: &str) -> Failure {
    Failure {
        message: message.into(),
        code: None,
        status: Some(status),
    }
}

fn bare_413() -> Failure {
    failure(413, "Request Entity Too Large")
}

fn image(bytes: u64) -> Value {
    let attachment = json!({ "attachmentId": format!("sha256:{bytes}"), "mediaType": "image/png", "bytes": bytes, "width": 800, "height": 600 });
    json!({ "type": "image", "attachment": attachment })
}

/// The tiers that did their part.
fn worked(outcome: &Outcome) -> Vec<TierName> {
    outcome
        .tiers
        .iter()
        .filter(|tier| tier.ok)
        .map(|tier| tier.tier)
        .collect()
}

fn skipped(outcome: &Outcome, name: TierName) -> &str {
    outcome
        .tiers
        .iter()
        .find(|tier| tier.tier == name)
        .and_then(|tier| tier.skipped.as_deref())
        .unwrap_or("")
}

impl Rig {
    /// A running session of about 42,000 tokens, whose request is on its way.
    fn overgrown(settings: Value) -> Self {
        let mut rig = Rig::with(4, settings);
        rig.work(20, 2000)
            .host(|host| host.live = true)
            .user("What next?");
        rig
    }

    fn tokens(&mut self) -> u64 {
        self.status().derived_tokens
    }

    /// The server refuses the request, stating its true size and `limit`.
    fn refused(&mut self, limit: u64) -> Input<'static> {
        Input::Failed(refusal(limit, self.tokens()))
    }

    fn refuse(&mut self, limit: u64) -> Outcome {
        let input = self.refused(limit);
        self.outcome(input)
    }

    fn log_failure(&mut self, failure: &Failure) {
        let chunk = json!({ "type": "chunk", "time": 1, "chunk": { "type": "finish", "reason": { "kind": "error", "failure": failure } } });
        let at = self.machine.session.step.unwrap();
        self.log(
            "assistant/attempt",
            json!({ "turn": at.turn, "step": at.step, "stream": [chunk] }),
        );
    }

    /// Whether preflight changes anything before a step that brings no message.
    fn preflight_acts(&mut self) -> bool {
        let command = self.run(Input::Step { incoming: vec![] });
        matches!(command, Command::Enter { outcome: Some(outcome), .. } if outcome.ok)
    }

    fn kinds(&self) -> Vec<Kind> {
        self.machine.nodes().map(|node| node.kind).collect()
    }

    fn is_visible(&self, seq: Seq) -> bool {
        self.machine.nodes().any(|node| node.seq == seq)
    }

    fn events_from(&self, first: usize) -> Vec<Value> {
        self.rows[first..]
            .iter()
            .map(|row| serde_json::from_str(row).unwrap())
            .collect()
    }

    fn types_from(&self, first: usize) -> Vec<String> {
        self.events_from(first)
            .iter()
            .map(|event| event["type"].as_str().unwrap().to_owned())
            .collect()
    }

    /// Shortens a tool result, as the host's pruner does.
    fn prune(&mut self, seq: Seq) {
        let mut data = self.events_from(seq.0 as usize).swap_remove(0)["data"].take();
        data["message"]["content"] = json!([{ "type": "text", "text": "pruned" }]);
        let op = json!({ "op": "replace", "startSeq": seq, "endSeq": seq });
        self.event(
            "tool/result",
            data,
            json!({ "sourceEventSeqs": [seq], "surfaceOp": op }),
        );
    }

    /// Replaces the reply that a lone result answers, as a careless plugin might.
    fn part_from_its_call(&mut self, result: Seq) {
        let message = json!({ "id": "x", "role": "user", "content": [], "source": { "kind": "plugin:other" } });
        let op = json!({ "op": "replace", "startSeq": result.0 - 2, "endSeq": result.0 - 2 });
        self.event(
            "user/message",
            message,
            json!({ "sourceEventSeqs": [result.0 - 2], "surfaceOp": op }),
        );
    }

    fn results(&self) -> Vec<Seq> {
        self.machine
            .nodes()
            .filter(|node| node.kind == Kind::Result)
            .map(|node| node.seq)
            .collect()
    }

    /// Fails unless a host would load the log and a server accept its pairing.
    fn assert_sound(&self) {
        let rows: Vec<&[u8]> = [&self.header]
            .into_iter()
            .chain(&self.rows)
            .map(String::as_bytes)
            .collect();
        assert_eq!(crate::repair::check(&rows).unwrap(), []);
    }

    fn answer(&mut self, command: &Command, reply: Reply) -> Command {
        let (Command::Prune { ticket }
        | Command::Compact { ticket }
        | Command::WriteReport { ticket, .. }
        | Command::Try { ticket, .. }
        | Command::Commit { ticket, .. }) = command
        else {
            panic!("no ticket: {command:?}")
        };
        self.run(Input::Reply {
            ticket: *ticket,
            reply,
        })
    }
}

fn outcome_of(command: Command) -> Outcome {
    match command {
        Command::Retry { outcome }
        | Command::Done { outcome }
        | Command::Pass {
            outcome: Some(outcome),
        } => *outcome,
        command => panic!("no outcome: {command:?}"),
    }
}
