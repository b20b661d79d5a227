//! The target `arrays`: callers of the model APIs, through a `Conversation` or a `Relay`.
//!
//! Each body that is sent is held to its API's rules and to the caller's own bytes. [`promises`] has the rest.

#[path = "../../../tests/conversation/world/mod.rs"]
pub mod apis;
mod promises;
mod script;

use apis::{Call, Caller, Exchange, Server, Thinking, prose};
use ctxfold::{Api, Conversation, RECALL_PENDING, RECALL_TOOL, Relay, Seq, Setup};
pub use script::seeded;
use script::{Act, Deed, Prompt, Scene, Script, Step};
use serde_json::json;

use crate::trace::trace;

const MOST_CALLERS: usize = 3;
const IMAGE_BYTES: usize = 20_000;

/// Takes any bytes, and panics if a promise is broken.
pub fn target(bytes: &[u8]) {
    play(bytes);
}

/// The same, and what the script came to.
pub fn play(bytes: &[u8]) -> Tally {
    let Script { scene, deeds } = Script::from_bytes(bytes);
    let mut stage = Stage::new(scene);
    trace(format_args!("{scene:?}"));
    for deed in deeds {
        trace(format_args!("{deed:?}"));
        stage.carry_out(deed);
    }
    stage.tally
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub requests: usize,
    pub folds: usize,
    pub refusals: usize,
    pub rewinds: usize,
}

/// One caller's history.
#[derive(Clone)]
struct Thread {
    caller: Caller,
    /// Its newest reply called no tool, so the user must speak.
    needs_words: bool,
    /// The length of the history, and `needs_words`, before each request.
    turns: Vec<(usize, bool)>,
    /// The newest body that was accepted, if the next one must start with it.
    cached: Option<String>,
}

struct Stage {
    scene: Scene,
    server: Server,
    conversation: Conversation,
    relay: Relay,
    thread: Thread,
    others: Vec<Thread>,
    /// How many texts there have been. Each has its number as a tag.
    texts: usize,
    /// A message is kept from folds, so there may be no room.
    has_kept: bool,
    tally: Tally,
}

fn setup(scene: Scene) -> Setup {
    let server = scene.server();
    let window = scene.knows_window.then_some(server.window);
    Setup::default()
        .window(window)
        .alternating(server.alternates)
}

impl Stage {
    fn new(scene: Scene) -> Self {
        let mut caller = Caller::new(scene.api());
        (caller.style, caller.marks_cache) = (scene.style(), scene.marks_cache);
        let tool = scene
            .offers_recall
            .then(|| ctxfold::recall_tool(caller.api));
        caller.tools.extend(tool);
        Self {
            scene,
            server: scene.server(),
            conversation: Conversation::new(setup(scene)),
            relay: Relay::new(setup(scene), usize::MAX),
            thread: Thread {
                caller,
                needs_words: true,
                turns: Vec::new(),
                cached: None,
            },
            others: Vec::new(),
            texts: 0,
            has_kept: false,
            tally: Tally::default(),
        }
    }

    fn carry_out(&mut self, deed: Deed) {
        match deed {
            Deed::Answer(prompt, size) => self.turn(prompt, size.tokens(), &[]),
            Deed::Call(prompt, step) => {
                let call = self.call(step);
                self.turn(prompt, 0, &[call]);
            }
            Deed::Calls(prompt, steps) => {
                let calls = steps.map(|step| self.call(step));
                self.turn(prompt, 1, &calls);
            }
            Deed::Recall(prompt, seq) => {
                let arguments = [json!({ "seq": seq / 4 }), json!({ "query": "entry" })];
                let call = Call {
                    name: RECALL_TOOL.into(),
                    arguments: arguments[usize::from(seq % 2)].clone(),
                    ..Call::read("", RECALL_PENDING.into())
                };
                self.turn(prompt, 0, &[call]);
            }
            Deed::Retract(prompt) => {
                let before = self.thread.clone();
                self.request(prompt);
                self.thread = before;
                self.thread.cached = None;
            }
            Deed::Regenerate(nth) => self.regenerate(nth.into()),
            Deed::Edit(nth) => self.edit(nth.into()),
            Deed::Switch(nth) => self.switch(nth.into()),
            _ if self.scene.through_relay => {}
            Deed::Restart => {
                let fresh = Conversation::new(setup(self.scene));
                let old = std::mem::replace(&mut self.conversation, fresh);
                promises::restore(old, &mut self.conversation, &self.thread.caller);
            }
            Deed::Mangle(place, byte) => {
                let mut bytes = self.thread.caller.body().into_bytes();
                let place = usize::from(place) % bytes.len();
                match byte {
                    Some(byte) => bytes[place] = byte,
                    None => bytes.truncate(place),
                }
                let text = String::from_utf8_lossy(&bytes);
                promises::takes_any_text(&mut self.conversation, setup(self.scene), &text);
            }
            Deed::Act(act) => self.act(act),
        }
    }

    fn text(&mut self, tokens: usize) -> String {
        self.texts += 1;
        prose(&promises::tag(self.texts), tokens)
    }

    fn call(&mut self, step: Step) -> Call {
        let mut call = Call::read("ledger.csv", self.text(step.result.tokens()));
        if step.has_long_arguments.holds() {
            call.arguments["content"] = json!(self.text(step.result.tokens()));
        }
        call.has_image = step.has_image.holds();
        call
    }

    /// A request, and the reply to it. The words of a request that stays refused are taken back.
    fn turn(&mut self, prompt: Prompt, tokens: usize, calls: &[Call]) {
        let before = self.thread.clone();
        let Ok(answer) = self.request(prompt).answer else {
            self.thread = before;
            self.thread.cached = None;
            return;
        };
        let text = self.text(tokens);
        let thread = &mut self.thread;
        thread.caller.reply(&text, calls, Some(&answer.signature));
        thread.needs_words = calls.is_empty();
        let turn = (before.caller.items.len(), before.needs_words);
        thread.turns.push(turn);
    }

    fn request(&mut self, prompt: Prompt) -> Exchange {
        let speaks =
            self.thread.needs_words || prompt.interrupts.holds() && !self.server.alternates;
        let words = speaks.then(|| self.text(prompt.size.tokens()));
        let instruction = self.text(1);
        let caller = &mut self.thread.caller;
        match &words {
            Some(words) if prompt.has_image.holds() => caller.show(words, IMAGE_BYTES),
            Some(words) => caller.say(words),
            None => {}
        }
        if prompt.has_system_message.holds() && !self.server.alternates {
            caller.instruct(&instruction);
        }
        let exchange = if self.scene.through_relay {
            apis::forward(&mut self.relay, caller, &self.server)
        } else {
            apis::send(&mut self.conversation, caller, &self.server)
        };
        trace(format_args!("  {:?}", exchange.outcomes));
        self.judge(&exchange, words.as_deref());
        self.compare_with_a_new_process(&exchange);
        self.thread.cached = Some(exchange.body().into());
        self.tally.requests += 1;
        self.tally.folds += usize::from(exchange.has_folded());
        self.tally.refusals += exchange.refusals();
        exchange
    }

    fn regenerate(&mut self, nth: usize) {
        let thread = &mut self.thread;
        let nth = nth % thread.turns.len().max(1);
        if let Some((length, needs_words)) = thread.turns.drain(nth..).next() {
            thread.caller.items.truncate(length);
            (thread.needs_words, thread.cached) = (needs_words, None);
        }
    }

    fn edit(&mut self, nth: usize) {
        if self.binds_thinking() {
            return;
        }
        let text = self.text(20);
        let items = self.thread.caller.items.iter_mut();
        let mut said = items.filter(|it| it["role"] == "user" && it["content"].is_string());
        if let Some(item) = said.nth(nth % 4) {
            item["content"] = json!(text);
            self.thread.cached = None;
        }
    }

    fn switch(&mut self, nth: usize) {
        // One conversation holds one history, and so loses the folds that thinking was signed over.
        if !self.scene.through_relay && self.binds_thinking() {
            return;
        }
        match self.others.get_mut(nth % MOST_CALLERS) {
            Some(other) => std::mem::swap(other, &mut self.thread),
            None => self.others.push(self.thread.clone()),
        }
        // Another branch may have been folded since, at a point that both share.
        self.thread.cached = None;
    }

    /// Whether a caller that changes its past would void its own thinking.
    fn binds_thinking(&self) -> bool {
        self.scene.api() == Api::Messages && self.server.thinking == Thinking::Bound
    }

    fn act(&mut self, act: Act) {
        let conversation = &mut self.conversation;
        let seqs: Vec<Seq> = conversation.nodes().map(|node| node.seq).collect();
        let seq = |nth: u8| seqs.get(usize::from(nth) % seqs.len().max(1)).copied();
        let has_changed = match act {
            Act::Checkpoint => conversation.checkpoint(None).is_none(),
            Act::Rewind { with_report } => {
                let is_rewound = conversation
                    .rewind(with_report.then_some("All agrees."))
                    .is_ok();
                self.tally.rewinds += usize::from(is_rewound);
                is_rewound
            }
            Act::Fold(span) => {
                conversation
                    .fold(span.and_then(|(a, b)| seq(a).zip(seq(b))))
                    .ok
            }
            Act::Undo => conversation.undo(),
            Act::Keep(nth) => {
                self.has_kept |= seq(nth).is_some_and(|seq| conversation.keep(seq).ok);
                false
            }
            Act::Note => !conversation.note("March is short.").ok,
        };
        if has_changed {
            self.thread.cached = None;
        }
    }
}
