use serde_json::{Value, json};

use super::{refuse_at, tokens};
use crate::budget::evidence::Subject;
use crate::budget::store::{Knowledge, Store};
use crate::budget::{Ground, Route, Trader};

const NOW: u64 = 1_000_000_000_000;
const WEEK: u64 = 604_800_000;

fn store_of(routes: Value) -> Store {
    Store::parse(&json!({ "version": 1, "routes": routes }).to_string()).unwrap()
}

fn record(model: &str, window: u64, learned_at: u64) -> Value {
    json!({ "provider": "p", "model": model, "window": window, "learnedAt": learned_at })
}

fn routes(store: &Store) -> Value {
    serde_json::from_str::<Value>(&store.text().unwrap()).unwrap()["routes"].take()
}

fn finding(subject: Subject, figure: u64, ground: Ground) -> Knowledge {
    let mut known = Knowledge::default();
    known.server.table.is_awake = true;
    known.server.table.record(subject, figure, ground);
    known
}

/// A conversation that was told `window` at `since`, and has no store yet.
fn knowing(window: u64, since: u64) -> Knowledge {
    let mut known = finding(Subject::Window, window, Ground::Stated);
    trade_as(&mut Store::default(), &mut known, at(since));
    known
}

fn at(now: u64) -> Trader<'static> {
    Trader {
        id: "one",
        declared: None,
        account: None,
        now,
    }
}

fn trade_as(store: &mut Store, known: &mut Knowledge, trader: Trader) -> bool {
    store.trade(&Route::new("p", "m"), known, trader)
}

fn trade(store: &mut Store, known: &mut Knowledge) -> bool {
    trade_as(store, known, at(NOW))
}

fn window(known: &Knowledge) -> Option<u64> {
    known.server.table.figure(Subject::Window)
}

/// What a new conversation gets from the store.
fn newcomer(store: &mut Store, trader: Trader) -> Knowledge {
    let mut known = Knowledge::default();
    trade_as(store, &mut known, trader);
    known
}

#[test]
fn a_limit_holds_for_a_week_in_the_store_and_in_a_session() {
    for (age, due) in [(WEEK - 1, Some(8000)), (WEEK, None)] {
        let mut store = store_of(json!([record("m", 8000, NOW - age)]));
        assert_eq!(window(&newcomer(&mut store, at(NOW))), due);

        let mut known = knowing(8000, NOW - age);
        assert_eq!(trade(&mut Store::default(), &mut known), due.is_some());
        assert_eq!(window(&known), due);
    }
}

#[test]
fn the_newer_record_wins_and_a_tie_changes_neither() {
    for (since, in_session, in_store) in [
        (NOW - 11, 8000, 8000),
        (NOW - 10, 9000, 8000),
        (NOW - 9, 9000, 9000),
    ] {
        let mut store = store_of(json!([record("m", 8000, NOW - 10)]));
        let mut known = knowing(9000, since);
        assert_eq!(trade(&mut store, &mut known), in_store == 9000);
        assert_eq!(window(&known), Some(in_session));
        assert_eq!(routes(&store)[0]["window"], in_store);
    }
}

#[test]
fn only_a_statement_that_the_shell_has_heard_is_shared() {
    let mut from_a_log = Knowledge::default();
    let table = &mut from_a_log.server.table;
    table.record(Subject::Window, 8000, Ground::Stated);
    let mut claimed = finding(Subject::Reserve, 2048, Ground::Claimed);
    refuse_at(&mut claimed.server, 9000);
    claimed.server.accept(tokens(5000), None, 0);
    let doubtful = finding(Subject::Window, 8000, Ground::Guessed);
    for mut known in [from_a_log, claimed, doubtful] {
        let mut store = Store::default();
        assert!(!trade(&mut store, &mut known));
        assert_eq!(routes(&store), json!([]));
    }

    let mut store = Store::default();
    let mut heard = finding(Subject::Window, 8000, Ground::Stated);
    trade(&mut store, &mut heard);
    assert_eq!(routes(&store)[0]["learnedAt"], NOW);
}

#[test]
fn a_statement_binds_only_its_own_account() {
    let of = |account| Trader { account, ..at(NOW) };
    let (mut store, mut known) = (Store::default(), knowing(8000, NOW - 1));
    trade_as(&mut store, &mut known, of(Some("small")));
    let windows = [Some("small"), Some("large")].map(|it| window(&newcomer(&mut store, of(it))));
    assert_eq!(windows, [Some(8000), None]);
}

#[test]
fn a_cutoff_binds_its_finder_and_all_once_another_finds_the_same() {
    let by = |id| Trader { id, ..at(NOW) };
    let cutoff =
        |store: &mut Store, id| newcomer(store, by(id)).server.table.figure(Subject::Cutoff);
    let mut store = Store::default();
    let mut finders = [("first", 8000), ("second", 12_000), ("third", 8100)]
        .map(|(id, tokens)| (id, finding(Subject::Cutoff, tokens, Ground::Truncated)));
    let for_others = finders.each_mut().map(|(id, known)| {
        trade_as(&mut store, known, by(id));
        assert!(cutoff(&mut store, id).is_some());
        cutoff(&mut store, "other")
    });
    assert_eq!(for_others, [None, None, Some(8100)]);

    let [(id, known), ..] = &mut finders;
    known.server.accept(tokens(9000), Some(9000), 0);
    trade_as(&mut store, known, by(id));
    assert_eq!(cutoff(&mut store, "other"), None);
}

#[test]
fn a_released_store_opens_and_its_guesses_bind_nobody() {
    let mut store = Store::parse(include_str!("limits-v1.json")).unwrap();
    let mut open = |model| {
        let mut known = Knowledge::default();
        store.trade(
            &Route::new("local", model),
            &mut known,
            at(1_790_000_001_000),
        );
        let table = known.server.table;
        let subjects = [
            Subject::Window,
            Subject::Body,
            Subject::Tokens,
            Subject::Bytes,
            Subject::Cutoff,
        ];
        (
            subjects.map(|it| table.figure(it).unwrap_or(0)),
            known.server.counts_reserve,
            known.chosen,
        )
    };
    assert_eq!(open("stated"), ([32_768, 1_048_576, 0, 0, 0], true, None));
    assert_eq!(open("guessed"), ([0; 5], false, None));
    assert_eq!(open("chosen"), ([0; 5], false, Some(64_000)));
}

#[test]
fn a_limit_of_zero_is_none() {
    let mut store = store_of(json!([record("m", 0, NOW)]));
    assert_eq!(window(&newcomer(&mut store, at(NOW))), None);
}

#[test]
fn a_counted_reserve_is_shared_only_with_its_window() {
    for (subject, counts_reserve, is_shared) in [
        (Subject::Window, true, true),
        (Subject::Body, true, false),
        (Subject::Window, false, false),
    ] {
        let (mut store, mut known) = (Store::default(), finding(subject, 8000, Ground::Stated));
        known.server.counts_reserve = counts_reserve;
        trade(&mut store, &mut known);
        assert_eq!(
            newcomer(&mut store, at(NOW)).server.counts_reserve,
            is_shared
        );
    }
}

#[test]
fn what_a_log_has_taught_gives_way_to_the_store_unless_the_session_is_stuck_on_it() {
    for (is_stuck, routes, due) in [
        (false, json!([]), None),
        (false, json!([record("m", 8000, NOW - 10)]), Some(8000)),
        (true, json!([]), Some(9000)),
    ] {
        let mut known = Knowledge::default();
        known
            .server
            .table
            .record(Subject::Window, 9000, Ground::Stated);
        known.server.tokens.refusing = is_stuck;
        known.restart();
        trade(&mut store_of(routes), &mut known);
        assert_eq!(window(&known), due);
    }
}

#[test]
fn the_newer_choice_wins_and_a_tie_goes_to_the_store() {
    for (at, chosen) in [(NOW - 1, 8000), (NOW, 8000), (NOW + 1, 9000)] {
        let mut store =
            store_of(json!([{ "provider": "p", "model": "m", "chosen": 8000, "chosenAt": NOW }]));
        let mut known = Knowledge::default();
        known.choose(Some(9000), at);
        trade(&mut store, &mut known);
        assert_eq!(
            (known.chosen, &routes(&store)[0]["chosen"]),
            (Some(chosen), &json!(chosen))
        );
    }
}

#[test]
fn a_write_drops_expired_records_but_no_choice() {
    let mut store = store_of(json!([
        record("fresh", 8000, NOW),
        record("expired", 8000, NOW - WEEK),
        { "provider": "p", "model": "chosen", "chosen": 8000, "chosenAt": 1 },
        record("m", 8000, NOW - 1),
    ]));
    trade(&mut store, &mut knowing(9000, NOW));
    let routes = routes(&store);
    let models: Vec<_> = routes
        .as_array()
        .unwrap()
        .iter()
        .map(|it| &it["model"])
        .collect();
    assert_eq!(models, ["chosen", "fresh", "m"]);
}

#[test]
fn the_routes_of_countless_keys_do_not_fill_the_memory() {
    let mut store = Store::default();
    for key in 0..5000 {
        let mut known = Knowledge::default();
        known.server.answered = 100;
        store.trade(&Route::new(key.to_string(), "m"), &mut known, at(NOW));
    }
    assert!(format!("{store:?}").matches("provider").count() <= 4096);
}
