//! Many conversations behind one client.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use ctxfold::{Api, RECALL_PENDING, RECALL_TOOL, Relay, Setup};
use serde_json::json;

use crate::world::{APIS, Call, Caller, Server, forward, prose};
use crate::{TURNS, WINDOW, continues};

const AMPLE_BYTES: usize = 64 << 20;

thread_local! {
    /// What this thread has allocated and not freed.
    static HELD: Cell<isize> = const { Cell::new(0) };
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

struct Counting;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HELD.set(HELD.get() + layout.size().cast_signed());
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HELD.set(HELD.get() - layout.size().cast_signed());
        unsafe { System.dealloc(pointer, layout) }
    }
}

fn sized(max_bytes: usize) -> (Relay, Server) {
    let relay = Relay::new(Setup::default().window(WINDOW), max_bytes);
    (relay, Server::new(WINDOW))
}

fn go_on(caller: &mut Caller) {
    caller.reply("Nothing.", &[], None);
    caller.say("Go on.");
}

#[test]
fn conversations_that_take_turns_each_keep_their_own_fold() {
    let (mut relay, server) = sized(AMPLE_BYTES);
    let tags = ["north", "south", "yonder"];
    let start = |api| tags.map(|tag| (tag, Caller::working(api, tag, TURNS), None::<String>));
    let mut all = APIS.map(start).concat();
    for _ in 0..3 {
        for (tag, caller, before) in &mut all {
            let exchange = forward(&mut relay, caller, &server);
            let body = exchange.body();
            assert!(tags.iter().all(|it| body.contains(it) == (it == tag)));
            assert_eq!(exchange.has_folded(), before.is_none());
            assert!(before.as_ref().is_none_or(|before| continues(before, body)));
            *before = Some(body.into());
            go_on(caller);
        }
    }
}

#[test]
fn no_text_crosses_wherever_two_conversations_part() {
    for api in APIS {
        let (mut relay, server) = sized(AMPLE_BYTES);
        let shared = Caller::working(api, "shared", 20);
        type Ending = fn(&mut Caller, &str);
        let endings: [Ending; 5] = [
            |caller, tag| caller.say(&format!("Now look at {tag}.")),
            |caller, tag| caller.say(&prose(tag, 30_000)),
            |caller, tag| caller.work(tag, None),
            |caller, tag| caller.reply("", &[Call::read("same", prose(tag, 30_000))], None),
            |caller, tag| {
                let call = Call {
                    name: "bash".into(),
                    arguments: json!({ "command": "cargo test" }),
                    ..Call::read(
                        "",
                        format!("test {tag} ... FAILED\nerror: {tag} failed\n[exit code: 1]"),
                    )
                };
                caller.reply("", &[call], None);
            },
        ];
        for ending in endings {
            for (own, other) in [("alice", "bruno"), ("bruno", "alice")] {
                let mut caller = shared.clone();
                ending(&mut caller, own);
                let exchange = forward(&mut relay, &caller, &server);
                assert!(exchange.answer.is_ok() && !exchange.body().contains(other));
            }
        }
    }
}

#[test]
fn a_recall_reads_only_its_own_conversation() {
    let (mut relay, server) = sized(AMPLE_BYTES);
    let mut callers = ["north", "south"].map(|tag| Caller::working(Api::Chat, tag, TURNS));
    for caller in &mut callers {
        caller.tools = vec![ctxfold::recall_tool(Api::Chat)];
        forward(&mut relay, caller, &server);
        let call = Call {
            name: RECALL_TOOL.into(),
            arguments: json!({ "seq": 3 }),
            ..Call::read("", RECALL_PENDING.into())
        };
        caller.reply("", &[call], None);
    }
    let exchange = forward(&mut relay, &callers[0], &server);
    assert!(exchange.body().contains("entry 17 of north-0") && !exchange.body().contains("south"));
}

#[test]
fn two_branches_of_one_history_both_keep_the_fold() {
    let (mut relay, server) = sized(AMPLE_BYTES);
    let trunk = Caller::working(Api::Chat, "north", TURNS);
    let first = forward(&mut relay, &trunk, &server);
    let mut branches = ["left", "right"].map(|tag| (tag, trunk.clone()));
    for _ in 0..2 {
        for (tag, caller) in &mut branches {
            caller.reply(tag, &[], None);
            caller.say("Go on.");
            let exchange = forward(&mut relay, caller, &server);
            assert!(!exchange.has_folded() && continues(first.body(), exchange.body()));
        }
    }
}

#[test]
fn requests_that_overlap_do_not_disturb_each_other() {
    let (mut relay, server) = (Relay::new(Setup::default(), 0), Server::new(WINDOW));
    let bodies =
        ["north", "north", "south"].map(|tag| Caller::working(Api::Chat, tag, TURNS).body());
    let ids = bodies
        .clone()
        .map(|body| relay.begin("first", Api::Chat, body).unwrap().0);
    for (id, body) in ids.into_iter().zip(bodies).rev() {
        assert_eq!(relay.body(id), None);
        let failure = server.answer(Api::Chat, &body).unwrap_err();
        assert!(relay.refused(id, failure).retry);
        let folded = relay.body(id).unwrap();
        assert!(server.answer(Api::Chat, &folded).is_ok());
        assert_eq!(folded.contains("south"), body.contains("south"));
        relay.end(id);
    }
}

#[test]
fn memory_stays_near_its_bound_whatever_the_size_of_the_conversations() {
    const BOUND: usize = 1 << 20;
    for (turns, conversations) in [(0, 600), (2, 200), (20, 30)] {
        let (mut relay, server) = sized(BOUND);
        for nth in 0..conversations {
            forward(
                &mut relay,
                &Caller::working(Api::Chat, &format!("t{nth}"), turns),
                &server,
            );
        }
        let held = HELD.get();
        drop(relay);
        let bytes = (held - HELD.get()).cast_unsigned();
        assert!(
            (BOUND / 4..=BOUND).contains(&bytes),
            "{bytes} bytes with {turns} turns"
        );
    }
}

#[test]
fn the_conversation_that_was_used_least_recently_is_forgotten_and_folded_anew() {
    let callers = ["north", "south", "yonder"].map(|tag| Caller::working(Api::Chat, tag, TURNS));
    let (mut relay, server) = sized(callers[0].body().len() * 10);
    let folds =
        [0, 1, 0, 2, 0, 1].map(|nth| forward(&mut relay, &callers[nth], &server).has_folded());
    assert_eq!(folds, [true, true, false, true, false, true]);
}

#[test]
fn a_request_that_cannot_be_read_costs_no_conversation_its_fold() {
    let (mut relay, server) = sized(AMPLE_BYTES);
    let mut caller = Caller::working(Api::Chat, "north", TURNS);
    forward(&mut relay, &caller, &server);
    caller.items.push(json!({ "role": "narrator" }));
    assert!(relay.begin("first", Api::Chat, caller.body()).is_err());
    caller.items.pop();
    assert!(!forward(&mut relay, &caller, &server).has_folded());
    assert!(!format!("{relay:?}").contains("north"));
}
