//! The target `replies`: what an exchange makes of a reply must not depend on where its chunks end.

use arbitrary::{Arbitrary, Unstructured};
use ctxfold::Setup;
use ctxfold::http::{Gateway, Head, Step, Target};
use serde_json::{Value, json};

/// Characters of each length, and all that a reader of JSON or of events could trip over.
const TRICKY: &str = "é 过 🙂 } { \\\" \n data: ]";

#[derive(Arbitrary, Debug)]
struct Script {
    framing: Framing,
    pieces: Vec<Piece>,
    /// A place and a byte to put there.
    damage: Option<(u16, u8)>,
}

#[derive(Arbitrary, Clone, Copy, Debug)]
enum Framing {
    Events { ending: u8, is_ended: bool },
    Lines,
    Array,
}

/// Each kind in one of the APIs' spellings.
#[derive(Arbitrary, Clone, Copy, Debug)]
enum Piece {
    Opening(u8),
    Output(u8),
    Overflow(u8),
    Outage,
}

impl Piece {
    fn payload(self) -> Value {
        let overflow = format!("{TRICKY}. The prompt is too long: 9000 tokens > 4096 maximum");
        let (spellings, nth) = match self {
            Self::Opening(nth) => (
                json!([
                    { "choices": [{ "delta": { "role": "assistant", "content": "" } }] },
                    { "type": "message_start", "message": { "content": [], "model": TRICKY } },
                    { "type": "response.created", "response": { "instructions": overflow, "error": null } },
                    { "message": { "role": "assistant", "content": "" }, "done": false },
                ]),
                nth,
            ),
            Self::Output(nth) => (
                json!([
                    { "choices": [{ "delta": { "content": overflow } }], "usage": null },
                    { "choices": [{ "message": { "content": TRICKY } }], "usage": { "prompt_tokens": 900 } },
                    { "type": "content_block_delta", "delta": { "type": "text_delta", "text": TRICKY } },
                    { "type": "response.output_item.added", "item": { "type": "web_search_call" } },
                    { "candidates": [{ "content": { "parts": [{ "text": TRICKY }] } }] },
                    { "message": { "content": TRICKY }, "prompt_eval_count": 900 },
                ]),
                nth,
            ),
            Self::Overflow(nth) => (
                json!([
                    { "error": overflow },
                    { "type": "error", "message": overflow },
                    { "type": "response.failed", "response": { "error": { "message": overflow } } },
                    { "content": [], "stop_reason": "model_context_window_exceeded", "usage": { "input_tokens": 9000 } },
                ]),
                nth,
            ),
            Self::Outage => (
                json!([{ "error": { "type": "server_error", "message": TRICKY } }]),
                0,
            ),
        };
        spellings[usize::from(nth) % spellings.as_array().unwrap().len()].clone()
    }
}

impl Script {
    fn body(&self) -> Vec<u8> {
        let payloads = self.pieces.iter().map(|piece| piece.payload());
        let text = match self.framing {
            Framing::Events { ending, is_ended } => {
                let events: Vec<_> = payloads.map(|it| format!(": wait\ndata: {it}")).collect();
                let text = events.join("\n\n") + if is_ended { "\n\n" } else { "" };
                text.replace('\n', ["\n", "\r\n", "\r"][usize::from(ending) % 3])
            }
            Framing::Lines => payloads.map(|it| format!("{it}\n")).collect(),
            Framing::Array => format!(" {:#}", Value::from_iter(payloads)),
        };
        let mut body = text.into_bytes();
        if let Some((place, byte)) = self.damage {
            body.insert(usize::from(place) % (body.len() + 1), byte);
        }
        body
    }

    /// The request goes again if the first thing that the reply says is an overflow.
    fn is_refusal(&self) -> bool {
        let mut pieces = self.pieces.iter();
        let first = pieces.find(|it| !matches!(it, Piece::Opening(_)));
        matches!(first, Some(Piece::Overflow(_)))
    }
}

/// The step, how many bytes had come when the exchange knew it and when it stopped watching, and what is sent next.
type Seen = (Step, Option<usize>, Option<usize>, Option<String>);

fn exchange<'a>(chunks: impl IntoIterator<Item = &'a [u8]>) -> Seen {
    let turn = [
        json!({ "role": "user", "content": "Go on." }),
        json!({ "role": "assistant", "content": "It adds up. ".repeat(200) }),
    ];
    let request = json!({ "messages": Value::from_iter(turn.into_iter().cycle().take(21)) });
    let target = Target::of(&Head::new("POST", "http://model/v1/chat/completions")).unwrap();
    let gateway = Gateway::new(Setup::default(), 0);
    let mut exchange = gateway.begin(target, "", request.to_string(), 0).unwrap();
    exchange.request();
    exchange.head(200, "OK");
    let (mut read, mut known_at, mut watched_to) = (0, None, None);
    for chunk in chunks {
        read += chunk.len();
        if exchange.chunk(chunk) != Step::Hold {
            known_at.get_or_insert(read);
        }
        if !exchange.is_watching() {
            watched_to.get_or_insert(read);
        }
    }
    let step = exchange.end();
    assert!(step != Step::Hold && !exchange.is_watching());
    let next = (step == Step::Send).then(|| exchange.request()).flatten();
    (step, known_at, watched_to, next.map(|it| it.body))
}

/// Says whether the request was sent again.
pub fn play(bytes: &[u8]) -> bool {
    let mut input = Unstructured::new(bytes);
    let (Ok(size), Ok(mut script)) = (input.int_in_range(2..=64), Script::arbitrary(&mut input))
    else {
        return false;
    };
    script.pieces.truncate(8);
    let body = script.body();
    let (step, known_at, watched_to, next) = exchange(body.chunks(1));
    if script.damage.is_none() {
        assert_eq!(step == Step::Send, script.is_refusal(), "{script:?}");
    }
    for size in [size, body.len().max(1)] {
        let chunk_end = |at: usize| at.next_multiple_of(size).min(body.len());
        let expected = (
            step,
            known_at.map(chunk_end),
            watched_to.map(chunk_end),
            next.clone(),
        );
        assert!(
            exchange(body.chunks(size)) == expected,
            "in chunks of {size}: {script:?}"
        );
    }
    step == Step::Send
}

pub fn target(bytes: &[u8]) {
    play(bytes);
}
