//! A session in which a token is one `#`, and whose author fills all the room that it gets. So sizes are exact.

use std::sync::Arc;

use crate::budget::{Budget, Goal, Policy, Route};
use crate::config::Options;
use crate::model::{
    Abilities, Block, Body, Change, Event, Image, Kind, Meaning, Message, Notice, Op, Seq,
};
use crate::plan::{Author, Incoming, Plan, Planner, Refusal};
use crate::session::{History, Log, Meter, Reader, Session, Size};

pub fn text(tokens: u64) -> String {
    "#".repeat(tokens as usize)
}

pub fn count(text: &str) -> u64 {
    text.matches('#').count() as u64
}

/// A message that costs `tokens` in all.
pub fn message(kind: Kind, tokens: u64) -> Message {
    let words = text(tokens - Meter::MESSAGE.tokens);
    Message::new(kind, vec![Block::Text(words)])
}

pub fn image(bytes: u32, side: u32) -> Image {
    Image {
        bytes,
        sides: Some((side, 600)),
        offloaded: false,
        tokens: None,
        json: format!("{bytes}"),
    }
}

/// Its target is 20,000 tokens of a window of 40,000, and 30,000 fit.
pub struct Scene {
    pub session: Session,
    pub options: Options,
    pub abilities: Abilities,
    pub author: Author,
    pub goal: Goal,
    bodies: Vec<Body>,
    incoming: Vec<Incoming>,
}

impl Reader for Scene {
    fn body(&self, seq: Seq, _: &dyn Log) -> Option<Body> {
        self.bodies.get(seq.0 as usize).cloned()
    }
}

impl Scene {
    pub fn new() -> Self {
        let session = Session::new("s".into(), None, Meter(Some(Arc::new(count))));
        let policy = Policy {
            fit_ratio: 0.75,
            target_ratio: 0.5,
            fallback: 40_000,
            declared: Some(40_000),
            setting: None,
            given: None,
            reserve: None,
            wants_proof: false,
            is_steady: false,
            fold_at: None,
        };
        Self {
            goal: Budget::default().goal(&Route::default(), &session, &policy),
            session,
            options: Options {
                target_ratio: policy.target_ratio,
                ..Options::default()
            },
            abilities: Abilities {
                is_writable: true,
                shortens_results: true,
                drops_images: true,
                cuts_incoming: true,
                summary_reserve: 0,
            },
            author: Author {
                digest: |_, brief| text(brief.tokens),
                excerpt: |whole, options| {
                    let request = options.about.as_deref().map(count);
                    format!(
                        "{} about {request:?}",
                        text(options.tokens.min(count(whole)))
                    )
                },
            },
            bodies: Vec::new(),
            incoming: Vec::new(),
        }
    }

    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    pub fn lines(self, target: u64, fit: u64) -> Self {
        self.with(|it| (it.goal.target.tokens, it.goal.fit.tokens) = (target, fit))
    }

    pub fn log(mut self, body: Body) -> Self {
        let event = Event {
            seq: self.session.next_seq,
            count: 1,
            time: 1,
            body,
        };
        self.session.apply(&event).unwrap();
        self.bodies.push(event.body);
        self
    }

    fn node(self, message: Message, op: Op) -> Self {
        self.log(Body::Node {
            message,
            op,
            prompt_tokens: None,
            price: 0,
            adapter: None,
        })
    }

    pub fn append(self, message: Message) -> Self {
        self.node(message, Op::Append)
    }

    pub fn replace(self, start: u64, end: u64, message: Message) -> Self {
        self.node(
            message,
            Op::Replace {
                start: Seq(start),
                end: Seq(end),
            },
        )
    }

    pub fn user(self, tokens: u64) -> Self {
        self.append(message(Kind::User, tokens))
    }

    pub fn reply(self, tokens: u64) -> Self {
        self.append(message(Kind::Assistant, tokens))
    }

    /// So many messages of 1,000 tokens, the user's and the model's by turns.
    pub fn history(self, messages: u64) -> Self {
        (0..messages / 2).fold(self, |scene, _| scene.user(1000).reply(1000))
    }

    /// A reply of `tokens` with so many calls.
    pub fn calls(self, tokens: u64, calls: usize) -> Self {
        let mut reply = message(Kind::Assistant, tokens - 2 * calls as u64);
        reply.blocks.extend((0..calls).map(|nth| Block::Call {
            id: nth.to_string(),
            name: "look".into(),
            arguments: "{}".into(),
        }));
        self.append(reply)
    }

    pub fn result(self, nth: usize, tokens: u64, failed: bool) -> Self {
        self.append(Message {
            answers: Some(nth.to_string()),
            failed,
            ..message(Kind::Result, tokens)
        })
    }

    /// A reply of `tokens`, and results of these sizes.
    pub fn step(self, tokens: u64, results: &[u64]) -> Self {
        let asked = self.calls(tokens, results.len());
        (results.iter().enumerate())
            .fold(asked, |scene, (nth, size)| scene.result(nth, *size, false))
    }

    /// So many steps of 1,000 tokens, in two messages each.
    pub fn steps(self, steps: u64) -> Self {
        (0..steps).fold(self, |scene, _| scene.step(100, &[900]))
    }

    pub fn standing(self, meaning: Meaning, tokens: u64) -> Self {
        let notice = Some(Notice {
            meaning,
            about: "it".into(),
        });
        self.append(Message {
            notice,
            ..message(Kind::Notice, tokens)
        })
    }

    pub fn show(self, tokens: u64, images: impl IntoIterator<Item = Image>) -> Self {
        let mut message = message(Kind::User, tokens);
        message.blocks.extend(images.into_iter().map(Block::Image));
        self.append(message)
    }

    /// Queues a message for the next step.
    pub fn expect(self, kind: Kind, tokens: u64) -> Self {
        let message = Message {
            id: Some(self.session.next_seq.to_string()),
            ..message(kind, tokens)
        };
        let queued = self.log(Body::Inbox(vec![message.clone()]));
        queued.with(|it| it.incoming.push(Incoming::new(message, &it.session)))
    }

    pub fn planner(&self) -> Planner<'_> {
        static NO_ROWS: Vec<String> = Vec::new();
        let history = History {
            session: &self.session,
            log: &NO_ROWS,
            reader: self,
        };
        Planner::new(
            history,
            &self.incoming,
            &self.options,
            self.abilities,
            self.author,
            self.goal.clone(),
        )
    }

    pub fn rescue(&self) -> String {
        told(self.planner().rescue())
    }

    /// Cuts everything to `room`.
    pub fn cut(&self, room: u64) -> Result<Plan, Refusal> {
        let planner = self.planner();
        planner.prove(&planner.cut(0..planner.units.len(), room), Size::UNLIMITED)
    }
}

/// A plan in a line: the seqs of each change, and what its new text costs.
pub fn told(plan: Result<Plan, Refusal>) -> String {
    let plan = match plan {
        Ok(plan) => plan,
        Err(Refusal::Overhead(size)) => return format!("overhead {}", size.tokens),
        Err(Refusal::TooLarge(size)) => return format!("too large {}", size.tokens),
        Err(refusal) => return format!("{refusal:?}"),
    };
    let ends = |span: &[Seq]| format!("{}-{}", span[0], span[span.len() - 1]);
    let cost = |text: &str| count(text) + Meter::MESSAGE.tokens;
    let changes = plan.changes.iter().map(|change| match change {
        Change::Fold { span, digest, .. } => format!("fold {} to {}", ends(span), cost(digest)),
        Change::Point { span, .. } => format!("point {}", ends(span)),
        Change::Replace { span, content, .. } => {
            format!("replace {} to {}", ends(span), cost(&content.text))
        }
        Change::Shorten { result, content } => {
            format!("shorten {result} to {}", cost(&content.text))
        }
        Change::DropImages { node, images } => format!("drop {node} {images:?}"),
    });
    let incoming = plan
        .incoming
        .iter()
        .map(|(index, content)| format!("incoming {index} to {}", cost(&content.text)));
    changes.chain(incoming).collect::<Vec<_>>().join(", ")
}
