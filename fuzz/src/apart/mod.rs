//! The target `apart`: several conversations and keys on one server, with passing faults and refusals for content.
//!
//! A request that the server would take arrives unchanged, unless that conversation's own evidence still stands or
//! the server has shown a window. One that is only too large is answered.

mod judge;
mod relay;
mod script;
mod server;
mod sessions;
mod wire;

use judge::{Judge, Speaker};
pub use script::seeded;
use script::{Act, Deed, SEATS, Scene, Script};
use server::{Answer, Content, Request};
use wire::Wire;

use crate::trace::trace;
use crate::truncation::Watch;

/// All conversations start alike, as those of one program do.
const PROMPT: &str = "You keep the books.";
const DAY_MS: u64 = 24 * 60 * 60 * 1000;
const TURN_MS: u64 = 60_000;
/// Far from the times in the sessions' logs, which must not count.
const START_MS: u64 = 20_000 * DAY_MS;
/// Guesses at a limit that is never stated may need more attempts than one turn has.
const MOST_TURNS: usize = 3;

/// The way by which conversations reach the engine.
trait Door {
    fn new() -> Self;

    fn restart(&mut self);

    /// One turn, whose requests go over `wire`. It sets `wire.whole` first.
    fn talk(&mut self, words: &str, reply: &str, reserve: Option<u64>, wire: &mut Wire);
}

/// What a script has reached.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// Turns whose request was too large, and was answered.
    pub cured: usize,
    /// Turns whose request went whole, though one of their key's had been refused before.
    pub spared: usize,
}

struct Seat {
    speaker: Speaker,
    /// The turns in a row that have failed.
    failures: usize,
    /// How many those were when one last had an excuse. Trials that were misled may pause for as many again.
    excused: usize,
    watch: Watch,
}

struct Stage<D> {
    scene: Scene,
    door: D,
    judge: Judge,
    seats: [Seat; SEATS],
    now: u64,
    /// By key, whether a request has been refused.
    has_refused: [bool; 2],
    tally: Tally,
}

/// Takes any bytes, and panics if a promise is broken.
pub fn target(bytes: &[u8]) {
    play(bytes);
}

/// The same, and what the script came to.
pub fn play(bytes: &[u8]) -> Tally {
    let script = Script::from_bytes(bytes);
    trace(format_args!("{:?}", script.scene));
    if script.scene.through_relay {
        Stage::<relay::Callers>::play(script)
    } else {
        Stage::<sessions::Sessions>::play(script)
    }
}

impl Seat {
    /// The last seat has the second key.
    fn new(id: usize, place: usize) -> Self {
        let key = usize::from(place == SEATS - 1);
        Self {
            speaker: Speaker { id, key },
            failures: 0,
            excused: 0,
            watch: Watch::default(),
        }
    }
}

impl<D: Door> Stage<D> {
    fn play(Script { scene, deeds }: Script) -> Tally {
        let mut stage = Self {
            scene,
            door: D::new(),
            judge: Judge::default(),
            seats: std::array::from_fn(|place| Seat::new(place, place)),
            now: START_MS,
            has_refused: [false; 2],
            tally: Tally::default(),
        };
        for (deed, nth) in deeds.into_iter().zip(SEATS..) {
            trace(format_args!("{:?} at seat {}", deed.act(), deed.seat()));
            stage.carry_out(deed, nth);
        }
        stage.tally
    }

    fn carry_out(&mut self, deed: Deed, nth: usize) {
        match deed.act() {
            Act::Talk => self.talk(deed, nth),
            Act::Wait(days) => self.now += days * DAY_MS,
            Act::Restart => {
                self.door.restart();
                for seat in &mut self.seats {
                    (seat.failures, seat.excused, seat.watch) = Default::default();
                }
            }
            Act::Leave => self.seats[deed.seat()] = Seat::new(nth, deed.seat()),
            Act::Upgrade => self.scene.server.is_upgraded = true,
            Act::Relent => self.scene.server.has_relented = true,
        }
    }

    fn talk(&mut self, deed: Deed, nth: usize) {
        let (server, seat) = (self.scene.server, &mut self.seats[deed.seat()]);
        let words = deed.words.write(2 * nth, server.least_window());
        let reply = deed.reply.write(2 * nth + 1, server.least_window());
        self.now += TURN_MS;
        self.judge.start_turn(seat.speaker);
        let mut wire = Wire {
            speaker: seat.speaker,
            now: self.now,
            server,
            judge: &mut self.judge,
            faults: deed.faults(),
            whole: Request::default(),
            sent: Vec::new(),
        };
        self.door
            .talk(&words, &reply, self.scene.reserve(), &mut wire);

        let (last, answer) = wire.sent.last().expect("nothing is sent");
        // A fold cannot be aimed at what hides its weight.
        let is_excused = wire.was_disturbed() || Content::StoredFile.is_in(&wire.whole);
        let is_refused = matches!(answer, Answer::Refused(..));
        seat.failures += 1;
        if is_refused && is_excused {
            seat.excused = seat.failures;
        } else if is_refused {
            assert!(!server.states_figures(), "a stated limit is not met");
            let most = MOST_TURNS + 2 * seat.excused;
            assert!(seat.failures < most, "the session stays stuck");
        } else {
            (seat.failures, seat.excused) = (0, 0);
            let kept = match answer {
                Answer::Truncated(kept) if !is_excused => Some(*kept),
                _ => None,
            };
            seat.watch.note(server.visible(last), kept);
        }

        let has_refused = &mut self.has_refused[seat.speaker.key];
        self.tally.cured += usize::from(!is_refused && !wire.would_be_taken());
        self.tally.spared += usize::from(*has_refused && !is_refused && *last == wire.whole);
        *has_refused |= is_refused || wire.sent.len() > 1;
    }
}
