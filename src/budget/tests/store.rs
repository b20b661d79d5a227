use serde_json::{Value, json};

use crate::budget::Route;
use crate::budget::store::{Knowledge, Store};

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

fn knowing(window: u64, since: u64) -> Knowledge {
    let mut known = Knowledge::default();
    known.server.tokens.stated = Some(window);
    known.stamp(since);
    known
}

fn exchange(store: &mut Store, known: &mut Knowledge) -> bool {
    store.exchange(&Route::new("p", "m"), known, None, NOW)
}

#[test]
fn a_limit_holds_for_a_week_in_the_store_and_in_a_session() {
    for (age, window) in [(WEEK - 1, Some(8000)), (WEEK, None)] {
        let mut known = Knowledge::default();
        exchange(
            &mut store_of(json!([record("m", 8000, NOW - age)])),
            &mut known,
        );
        assert_eq!(known.server.tokens.stated, window);

        let mut known = knowing(8000, NOW - age);
        assert_eq!(
            exchange(&mut Store::default(), &mut known),
            window.is_some()
        );
        assert_eq!(known.server.tokens.stated, window);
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
        assert_eq!(exchange(&mut store, &mut known), in_store == 9000);
        assert_eq!(known.server.tokens.stated, Some(in_session));
        assert_eq!(routes(&store)[0]["window"], in_store);
    }
}

#[test]
fn what_has_no_time_gets_that_of_the_exchange() {
    let mut store = Store::default();
    exchange(&mut store, &mut knowing(8000, 0));
    assert_eq!(routes(&store)[0]["learnedAt"], NOW);

    assert!(!store.exchange(&Route::new("p", "m"), &mut Knowledge::default(), None, 5));
    let mut store = store_of(json!([record("m", 8000, 0)]));
    let mut known = Knowledge::default();
    known.server.tokens.stated = Some(9000);
    store.exchange(&Route::new("p", "m"), &mut known, None, 5);
    assert_eq!(known.server.tokens.stated, Some(9000));
}

#[test]
fn a_limit_of_zero_is_none() {
    let mut known = Knowledge::default();
    exchange(&mut store_of(json!([record("m", 0, NOW)])), &mut known);
    assert_eq!(known.server.tokens.stated, None);
}

#[test]
fn a_counted_reserve_is_shared_only_with_its_window() {
    for (counts_reserve, window, is_shared) in [
        (true, Some(8000), true),
        (true, None, false),
        (false, Some(8000), false),
    ] {
        let mut known = knowing(8000, NOW);
        (known.server.counts_reserve, known.server.tokens.stated) = (counts_reserve, window);
        let (mut store, mut other) = (Store::default(), Knowledge::default());
        exchange(&mut store, &mut known);
        exchange(&mut store, &mut other);
        assert_eq!(other.server.counts_reserve, is_shared);
    }
}

#[test]
fn a_restart_lets_the_store_teach_again_unless_the_session_is_stuck() {
    for (is_stuck, window) in [(false, 8000), (true, 9000)] {
        let mut known = knowing(9000, NOW);
        known.server.tokens.refusing = is_stuck;
        known.restart();
        exchange(
            &mut store_of(json!([record("m", 8000, NOW - 10)])),
            &mut known,
        );
        assert_eq!(known.server.tokens.stated, Some(window));
    }
}

#[test]
fn the_newer_choice_wins_and_a_tie_goes_to_the_store() {
    for (at, chosen) in [(NOW - 1, 8000), (NOW, 8000), (NOW + 1, 9000)] {
        let mut store =
            store_of(json!([{ "provider": "p", "model": "m", "chosen": 8000, "chosenAt": NOW }]));
        let mut known = Knowledge::default();
        known.choose(Some(9000), at);
        exchange(&mut store, &mut known);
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
    exchange(&mut store, &mut knowing(9000, NOW));
    let routes = routes(&store);
    let models: Vec<_> = routes
        .as_array()
        .unwrap()
        .iter()
        .map(|it| &it["model"])
        .collect();
    assert_eq!(models, ["fresh", "chosen", "m"]);
}
