use ctxfold::State;

use super::*;

/// A script on the server, and so many rounds of calls that it makes.
fn script(rounds: usize) -> Vec<Value> {
    let mut items = vec![say("user", "Audit it all.")];
    for round in 0..rounds {
        let id = format!("c{round}");
        let mut call = tool_use(&id);
        call["caller"] = json!({ "type": "code_execution_20260120", "tool_id": "s1" });
        let start =
            json!({ "type": "server_tool_use", "id": "s1", "name": "code_execution", "input": {} });
        let reply = Vec::from_iter((round == 0).then_some(start).into_iter().chain([call]));
        items.extend([
            say("assistant", reply),
            say("user", [tool_result(&id, prose("part", 400))]),
        ]);
    }
    items
}

fn count(items: &[Value], kind: &str) -> usize {
    blocks(items)
        .iter()
        .filter(|block| block["type"] == kind)
        .count()
}

fn status(api: Api, items: &[Value]) -> State {
    let mut conversation = conversation(api);
    conversation.update(body(api, items).to_string()).unwrap();
    conversation.status().state
}

#[test]
fn a_servers_call_and_its_later_result_stay_or_go_together() {
    let end = json!({ "type": "code_execution_tool_result", "tool_use_id": "s1", "content": {} });
    for rounds in [2, 8, 24] {
        let items = [
            talk(20),
            script(rounds),
            vec![say("assistant", [end.clone()]), say("user", "Go on.")],
        ];
        let sent = fitted(Api::Messages, &items.concat());
        let ends = count(&sent, "server_tool_use");
        assert_eq!(count(&sent, "code_execution_tool_result"), ends);
        assert_eq!(count(&sent, "tool_use"), ends * rounds);
    }
}

#[test]
fn a_script_that_still_runs_stays_while_its_old_rounds_are_folded() {
    let items = script(80);
    let sent = fitted(Api::Messages, &items);
    assert_eq!(
        (count(&sent, "server_tool_use"), sent.last()),
        (1, items.last())
    );
}

#[test]
fn a_running_result_stays_for_its_sequel() {
    let result = |status| {
        let mut result = tool_result("c1", format!("The build is {status}."));
        result["status"] = json!(status);
        say("user", [result])
    };
    let start = [
        say("user", "Build it."),
        say("assistant", [tool_use("c1")]),
        result("running"),
        say("assistant", "I wait."),
    ];
    assert_eq!(
        status(
            Api::Messages,
            &[&start[..], &[result("completed")]].concat()
        ),
        State::Fine
    );

    let mut items = [&start[..], &talk(32), &[result("failed")]].concat();
    let sent = fitted(Api::Messages, &items);
    assert!(sent.windows(2).any(|pair| pair == &start[1..3]));
    assert_eq!(sent.last(), items.last());

    items.extend([vec![say("assistant", "It broke.")], buried(&[])].concat());
    assert_eq!(count(&fitted(Api::Messages, &items), "tool_result"), 0);
}

#[test]
fn a_program_stays_until_its_output() {
    let program = json!({ "type": "program", "id": "p", "call_id": "p1", "code": "audit()" });
    let mut items = vec![say("user", "Audit it all."), program.clone()];
    for id in (0..80).map(|round| format!("c{round}")) {
        let caller = json!({ "type": "program", "caller_id": "p1" });
        items.push(json!({ "type": "function_call", "call_id": id, "name": "lookup", "arguments": "{}", "caller": caller }));
        items.push(json!({ "type": "function_call_output", "call_id": id, "output": prose("part", 400), "caller": caller }));
    }
    assert_eq!(status(Api::Responses, &items[..8]), State::Fine);
    assert!(fitted(Api::Responses, &items).contains(&program));
}

#[test]
fn a_result_that_needs_no_call_is_no_orphan_and_can_be_cut() {
    let output = |tokens| json!({ "type": "function_call_output", "name": "watcher", "output": prose("log", tokens) });
    assert_eq!(
        status(Api::Responses, &[say("user", "Watch."), output(10)]),
        State::Fine
    );
    let last = fitted(Api::Responses, &[say("user", "Watch."), output(40_000)])
        .pop()
        .unwrap();
    assert!(last["name"] == "watcher" && holds(&[last], "<ctxfold-excerpt"));
}

#[test]
fn a_result_of_fixed_form_leaves_the_others_open_to_a_cut() {
    let items = [
        say("user", "Look."),
        json!({ "type": "shell_call", "call_id": "c1", "action": {} }),
        json!({ "type": "shell_call_output", "call_id": "c1", "output": [{ "stdout": "ok" }] }),
        json!({ "type": "function_call", "call_id": "c2", "name": "lookup", "arguments": "{}" }),
        json!({ "type": "function_call_output", "call_id": "c2", "output": prose("log", 40_000) }),
    ];
    let sent = fitted(Api::Responses, &items);
    assert_eq!(
        (&sent[..4], &sent[4]["call_id"]),
        (&items[..4], &json!("c2"))
    );
}
