use super::*;

fn tools() -> Value {
    json!([{ "type": "function", "name": "deploy", "parameters": {} }])
}

fn summary() -> Value {
    json!({ "type": "compaction", "content": prose("summary", 500), "signature": "c2ln" })
}

#[test]
fn tools_in_a_leading_item_stay_with_the_prompt_behind_them() {
    let head = [
        json!({ "type": "additional_tools", "role": "developer", "tools": tools() }),
        say("developer", prose("prompt", 9000)),
        say("developer", "There is no sandbox."),
    ];
    let late = [say("developer", "It is noon."), say("user", "Well?")];
    let sent = fitted(Api::Responses, &[&head[..], &buried(&[]), &late].concat());
    assert_eq!(sent[..3], head);
}

#[test]
fn a_search_stays_with_the_tools_that_it_loaded() {
    for (call_id, execution) in [(Value::Null, "server"), (json!("c1"), "client")] {
        let search = [
            say("user", "Find a tool."),
            json!({ "type": "tool_search_call", "id": "ts1", "call_id": call_id, "execution": execution, "arguments": {} }),
            json!({ "type": "tool_search_output", "id": "to1", "call_id": call_id, "execution": execution, "tools": tools() }),
        ];
        let sent = fitted(Api::Responses, &buried(&search));
        assert!(
            sent.windows(2).any(|pair| pair == &search[1..]),
            "{execution}"
        );
    }
    let reference = json!([{ "type": "tool_reference", "tool_name": "deploy" }]);
    let search = [
        say("user", "Find a tool."),
        say("assistant", [tool_use("c1")]),
        say("user", [tool_result("c1", reference)]),
    ];
    assert!(
        fitted(Api::Messages, &buried(&search))
            .windows(2)
            .any(|pair| pair == &search[1..])
    );
}

#[test]
fn every_system_message_stays_in_its_order() {
    let rules = ["Never touch prod.", "Staging is fine.", "It is noon."];
    let mut items = Vec::new();
    for rule in rules {
        items.extend(talk(12));
        items.extend([
            say("user", "Listen."),
            say("system", rule),
            say("assistant", "I will."),
        ]);
    }
    items.push(say("user", "Go on."));
    for api in world::APIS {
        let sent = fitted(api, &items);
        let kept = sent.iter().filter(|item| item["role"] == "system");
        assert_eq!(Vec::from_iter(kept.map(|item| &item["content"])), rules);
        assert_eq!(world::broken_rule(api, &json!(sent), false), None);
    }
}

#[test]
fn a_reminder_in_every_turn_gives_way_before_a_rule_that_is_said_once() {
    let mut items = vec![
        say("user", "Hello."),
        say("developer", "Never touch prod, whoever asks."),
    ];
    for turn in 0..400 {
        items.extend([
            say("developer", "Be brief."),
            say("user", format!("Part {turn}?")),
            say("assistant", prose("talk", 60)),
        ]);
    }
    items.push(say("user", "Go on."));
    assert!(fitted(Api::Chat, &items).contains(&items[1]));
}

#[test]
fn a_change_of_the_tools_or_the_options_stays() {
    let removal =
        json!({ "type": "tool_removal", "tool": { "type": "tool_reference", "name": "deploy" } });
    let changes = [
        say("system", [removal]),
        json!({ "role": "system", "output_config": { "effort": "low" } }),
    ];
    let turn = [
        &[say("user", "Stop.")],
        &changes[..],
        &[say("assistant", "Yes.")],
    ]
    .concat();
    let sent = fitted(
        Api::Messages,
        &[buried(&turn), vec![say("system", "It is noon.")]].concat(),
    );
    assert!(changes.iter().all(|change| sent.contains(change)));
}

#[test]
fn the_providers_summary_stays_first_and_verbatim() {
    let alone = say("assistant", [summary()]);
    assert_eq!(
        fitted(Api::Messages, &[vec![alone.clone()], buried(&[])].concat())[0],
        alone
    );

    // Its reply cannot stay, since the result of its call is too large.
    let round = [
        say("assistant", [summary(), tool_use("c1")]),
        say("user", [tool_result("c1", prose("log", 12_000))]),
    ];
    assert_eq!(
        fitted(Api::Messages, &[round.to_vec(), buried(&[])].concat())[0],
        alone
    );

    // A result that the model has not seen is cut, and the reply stays whole.
    let round = [
        round[0].clone(),
        say("user", [tool_result("c1", prose("log", 40_000))]),
    ];
    assert_eq!(fitted(Api::Messages, &round)[0], round[0]);
}

#[test]
fn a_closing_trigger_stays_last_and_hides_no_question() {
    let trigger = json!({ "type": "compaction_trigger" });
    let question = say("user", "What is left?");
    let sent = fitted(
        Api::Responses,
        &[talk(32), vec![question.clone(), trigger.clone()]].concat(),
    );
    assert!(sent.ends_with(&[question, trigger.clone()]));
    let sent = fitted(Api::Responses, &[talk(32), vec![trigger.clone()]].concat());
    assert_eq!(sent.last(), Some(&trigger));
}

#[test]
fn an_unknown_kind_stays_while_it_fits() {
    let item = |tokens| json!({ "type": "standing_order", "payload": prose("order", tokens) });
    let turn = |api, tokens| match api {
        Api::Responses => vec![say("user", "Look."), item(tokens)],
        _ => vec![say("user", [item(tokens)]), say("assistant", "Seen.")],
    };
    for api in world::APIS {
        let (small, large) = (turn(api, 200), turn(api, 14_000));
        let sent = fitted(api, &buried(&[small.clone(), large.clone()].concat()));
        let at = usize::from(api == Api::Responses);
        let names_it = |item: &Value| {
            item["content"]
                .as_str()
                .is_some_and(|it| it.contains("standing_order"))
        };
        assert!(sent.iter().any(names_it), "the digest says what went");
        assert!(
            sent.contains(&small[at]) && !sent.contains(&large[at]),
            "{api:?}"
        );
    }
}

#[test]
fn a_cache_mark_survives_the_cut_of_its_block() {
    let mark = json!({ "type": "ephemeral", "ttl": "1h" });
    let long = |kind, key: &str| json!([{ "type": kind, "text": prose("log", 40_000), key: mark }]);
    let call =
        json!({ "type": "function_call", "call_id": "c1", "name": "lookup", "arguments": "{}" });
    let output = json!({ "type": "function_call_output", "call_id": "c1", "output": long("input_text", "prompt_cache_breakpoint") });
    let cases = [
        (Api::Chat, vec![say("user", long("text", "cache_control"))]),
        (
            Api::Messages,
            vec![
                say("user", "Look."),
                say("assistant", [tool_use("c1")]),
                say("user", [tool_result("c1", long("text", "cache_control"))]),
            ],
        ),
        (Api::Responses, vec![say("user", "Look."), call, output]),
    ];
    for (api, items) in cases {
        let last = fitted(api, &items).pop().unwrap().to_string();
        assert!(last.contains("<ctxfold-excerpt"));
        assert_eq!(last.matches(&mark.to_string()).count(), 1, "{api:?}");
    }
}
