//! What a client may believe of the server, worked out from the server's own answers. It shares no logic with the
//! engine, and reads no refusal's text.

use std::collections::{BTreeMap, BTreeSet};

use super::server::{Answer, Content, Request, Server, Sign};

const WEEK_MS: u64 = 7 * super::DAY_MS;
/// A guess is first tested within so many answers. Each time that it is borne out, the wait may double.
const SOON: usize = 4;

/// A conversation, and the key that it is sent with.
#[derive(Clone, Copy, Debug)]
pub struct Speaker {
    pub id: usize,
    pub key: usize,
}

/// A figure that the server has given, and when.
#[derive(Clone, Copy, Debug)]
struct Dated {
    tokens: u64,
    time: u64,
}

impl Dated {
    fn standing(self, now: u64) -> Option<u64> {
        (now - self.time < WEEK_MS).then_some(self.tokens)
    }
}

/// What binds every conversation of one key.
#[derive(Debug, Default)]
struct Shown {
    window: Option<Dated>,
    /// By each count that truncated requests had, the conversations that met it.
    cutoffs: BTreeMap<u64, BTreeSet<usize>>,
}

/// What binds one conversation.
#[derive(Debug, Default)]
struct Own {
    /// The smallest request that was called too large, and the largest.
    claim: Option<(Dated, u64)>,
    guess: Option<Guess>,
    /// The refusals of this turn that named no cause.
    silences: usize,
    /// Something in it has weighed more than it showed, so its estimates may be anything.
    was_misled: bool,
}

#[derive(Clone, Copy, Debug, Default)]
struct Guess {
    /// The largest request that was refused.
    tokens: u64,
    answers: usize,
    /// How many of those came before the newest refusal.
    borne_out_after: usize,
}

#[derive(Debug, Default)]
pub struct Judge {
    keys: [Shown; 2],
    conversations: BTreeMap<usize, Own>,
}

/// No estimate and margin together make more of a request than twice its size.
fn is_near(tokens: u64, limit: u64) -> bool {
    2 * tokens > limit
}

/// By more than an estimate can miss.
fn is_above(tokens: u64, limit: u64) -> bool {
    2 * tokens > 3 * limit
}

impl Judge {
    pub fn start_turn(&mut self, speaker: Speaker) {
        self.conversations.entry(speaker.id).or_default().silences = 0;
    }

    /// Whether there is ground to send `sent` in the place of `whole`, which the server would take.
    pub fn allows(
        &self,
        speaker: Speaker,
        server: Server,
        [whole, sent]: [&Request; 2],
        now: u64,
    ) -> bool {
        let (shown, own) = (&self.keys[speaker.key], &self.conversations[&speaker.id]);
        // A lowered reserve loses no history, so it may stay for as long as the limit does.
        let binds =
            |tokens, limit| whole.texts == sent.texts || own.was_misled || is_near(tokens, limit);
        let window = shown.window.and_then(|it| it.standing(now));
        let cutoffs = shown.cutoffs.iter();
        let cutoffs = cutoffs.filter(|(_, met)| met.len() > 1 || met.contains(&speaker.id));
        let mut limits = window.into_iter().chain(cutoffs.map(|(count, _)| *count));
        let claim = own.claim.and_then(|(least, _)| least.standing(now));
        limits.any(|limit| binds(server.load(whole), limit))
            || claim.is_some_and(|claim| binds(server.visible(whole), claim))
            || own
                .guess
                .is_some_and(|it| it.answers <= 2 * it.borne_out_after + SOON)
    }

    /// `is_whole` says that `sent` is the conversation's request, unchanged.
    pub fn hear(
        &mut self,
        speaker: Speaker,
        server: Server,
        (sent, is_whole): (&Request, bool),
        answer: &Answer,
        now: u64,
    ) {
        let shown = &mut self.keys[speaker.key];
        let own = self.conversations.entry(speaker.id).or_default();
        let (tokens, time) = (server.visible(sent), now);
        let is_heavy = Content::StoredFile.is_in(sent);
        own.was_misled |= is_heavy;
        match *answer {
            Answer::Taken(_) => {
                shown.window = shown.window.filter(|it| !is_above(tokens, it.tokens));
                own.claim = own.claim.filter(|(_, most)| !is_above(tokens, *most));
                own.guess = own.guess.filter(|it| !is_whole || tokens < it.tokens);
                own.guess.iter_mut().for_each(|it| it.answers += 1);
            }
            Answer::Truncated(count) => {
                shown.cutoffs.entry(count).or_default().insert(speaker.id);
            }
            Answer::Refused(_, Sign::Window(window)) => {
                shown.window = Some(Dated {
                    tokens: window,
                    time,
                });
                if is_heavy {
                    own.suspect(tokens);
                }
            }
            Answer::Refused(_, Sign::Claim) => {
                let (least, most) = own.claim.map_or((tokens, 0), |(a, b)| (a.tokens, b));
                let least = Dated {
                    tokens: least.min(tokens),
                    time,
                };
                own.claim = Some((least, most.max(tokens)));
            }
            Answer::Refused(_, Sign::Hint) => own.suspect(tokens),
            Answer::Refused(_, Sign::Silence) => {
                own.silences += 1;
                // The first may be a whim, so the request goes again. Under test, a guess needs only one.
                if own.silences > 1 || own.guess.is_some() {
                    own.suspect(tokens);
                }
            }
            Answer::Refused(_, Sign::Unrelated) => {}
        }
    }
}

impl Own {
    fn suspect(&mut self, tokens: u64) {
        let guess = self.guess.get_or_insert_default();
        (guess.tokens, guess.borne_out_after) = (guess.tokens.max(tokens), guess.answers);
    }
}
