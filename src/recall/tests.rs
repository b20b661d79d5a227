use proptest::prelude::*;
use serde_json::json;

use crate::testing::{Rig, prose, seeded};
use crate::{Command, Input, Recall, Recalled, Role, Seq};

fn recall(rig: &mut Rig, request: Recall) -> Recalled {
    match rig.ask(Input::Recall(request)) {
        Command::Recalled { recalled } => recalled,
        command => panic!("{command:?}"),
    }
}

/// A folded session whose first results are `texts`.
fn folded(texts: &[&str]) -> (Rig, Vec<Seq>) {
    let mut rig = Rig::new();
    rig.user("Look around.");
    let seqs = texts
        .iter()
        .map(|text| rig.call("bash", json!({ "command": "look" }), text))
        .collect();
    assert!(rig.work(20, 2000).rescue(32_000).ok);
    (rig, seqs)
}

#[test]
fn words_that_stand_together_rank_first() {
    let apart = format!("a granite step\n{}an otter", prose("rivers", 300));
    let (mut rig, seqs) = folded(&[
        "first\nsecond\nthe Granite Otter sleeps\nlast",
        &apart,
        "granite only",
    ]);
    let hits = recall(&mut rig, Recall::search("granite otter")).hits;
    assert_eq!(hits.iter().map(|hit| hit.seq).collect::<Vec<_>>(), seqs);
    assert_eq!(
        (hits[0].line, hits[0].snippet.as_str()),
        (3, "the Granite Otter sleeps")
    );
}

#[test]
fn a_word_is_found_in_any_inflection_and_before_words_that_only_contain_it() {
    let texts = [
        "Mira painted it",
        "two copies",
        "listenPort",
        "an export",
        "paintbrush",
    ];
    let (mut rig, seqs) = folded(&texts);
    for (query, expected) in [
        ("painting", vec![0]),
        ("copy", vec![1]),
        ("port", vec![2, 3]),
    ] {
        let hits = recall(&mut rig, Recall::search(query)).hits;
        let found: Vec<_> = hits.iter().map(|hit| hit.seq).collect();
        assert_eq!(
            found,
            expected.iter().map(|at| seqs[*at]).collect::<Vec<_>>(),
            "{query}"
        );
    }
}

#[test]
fn a_quoted_phrase_must_be_there_as_it_is() {
    let (mut rig, seqs) = folded(&[
        "a Granite Otter, asleep",
        "granite otter",
        "otter on granite, asleep",
    ]);
    let hits = recall(&mut rig, Recall::search("asleep \"granite otter\"")).hits;
    assert_eq!(
        hits.iter().map(|hit| hit.seq).collect::<Vec<_>>(),
        seqs[..2]
    );
    let missed = recall(&mut rig, Recall::search("\"otter granite\""));
    assert!(missed.hits.is_empty() && missed.message.contains("without the quotes"));
}

#[test]
fn a_search_can_be_held_to_a_role() {
    let mut rig = Rig::new();
    let typed = rig.user("a zeppelin");
    let answered = rig.call("ask_user", json!({ "question": "Which?" }), "the zeppelin");
    let printed = rig.call("bash", json!({ "command": "ls" }), "zeppelin");
    let said = rig.reply("One zeppelin.", &[]);
    for (role, expected) in [
        (Role::User, vec![answered, typed]),
        (Role::Tool, vec![printed]),
        (Role::Assistant, vec![said]),
    ] {
        let request = Recall {
            role: Some(role),
            ..Recall::search("zeppelin")
        };
        let hits = recall(&mut rig, request).hits;
        assert_eq!(hits.iter().map(|hit| hit.seq).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn chinese_needs_no_spaces_and_other_scripts_no_case() {
    let (mut rig, seqs) = folded(&["连接池的重试上限设为五次", "Ошибка сборки"]);
    assert_eq!(
        recall(&mut rig, Recall::search("重试次数上限")).hits[0].seq,
        seqs[0]
    );
    assert_eq!(
        recall(&mut rig, Recall::search("ошибка")).hits[0].seq,
        seqs[1]
    );
}

#[test]
fn what_is_still_visible_is_found_but_does_not_crowd_out_what_is_folded() {
    let (mut rig, seqs) = folded(&["an old zeppelin"]);
    for _ in 0..12 {
        rig.user("a visible zeppelin");
    }
    let recalled = recall(&mut rig, Recall::search("zeppelin"));
    let folded: Vec<_> = recalled
        .hits
        .iter()
        .filter(|hit| hit.folded)
        .map(|hit| hit.seq)
        .collect();
    assert_eq!((recalled.hits.len(), folded), (8, seqs));
    assert!(recalled.to_string().contains("(user, in view)"));
}

#[test]
fn recall_does_not_find_itself() {
    let (mut rig, seqs) = folded(&["an old zeppelin"]);
    rig.call(
        "context_recall",
        json!({ "query": "zeppelin" }),
        "an old zeppelin",
    );
    let hits = recall(&mut rig, Recall::search("zeppelin")).hits;
    assert_eq!(hits.iter().map(|hit| hit.seq).collect::<Vec<_>>(), seqs);
}

#[test]
fn a_command_finds_its_newest_result() {
    let mut rig = Rig::new();
    rig.user("Mend the build.");
    let runs = ["3 failed", "1 failed", "12 passed"]
        .map(|output| rig.call("bash", json!({ "command": "cargo nextest run" }), output));
    assert!(rig.work(20, 2000).rescue(32_000).ok);
    let hits = recall(&mut rig, Recall::search("cargo nextest run")).hits;
    assert_eq!(
        hits.iter().rev().map(|hit| hit.seq).collect::<Vec<_>>(),
        runs
    );
    assert!(hits[0].snippet.ends_with("run\"} → 12 passed"), "{hits:?}");
}

#[test]
fn long_arguments_are_unescaped_and_page_by_line() {
    let content: String = (1..=200)
        .map(|n| {
            format!(
                "say(\"line {n}\")
"
            )
        })
        .collect();
    let mut rig = Rig::new();
    rig.user("Write it.");
    let reply = rig.reply(
        "",
        &[("write", json!({ "content": content, "file_path": "a.py" }))],
    );
    rig.result("ok", false);
    let hit = recall(&mut rig, Recall::search("line 137")).hits.remove(0);
    assert_eq!((hit.seq, &*hit.snippet), (reply, "say(\"line 137\")"));
    let line = Recall {
        start_line: Some(hit.line),
        end_line: Some(hit.line),
        ..Recall::read(reply)
    };
    assert_eq!(
        recall(&mut rig, line).page.unwrap().text,
        "say(\"line 137\")
"
    );
    let whole = recall(&mut rig, Recall::read(reply)).page.unwrap().text;
    assert!(whole.contains(&format!(
        "[call write]
file_path: a.py
content:
{content}"
    )));
}

#[test]
fn a_range_gives_each_original_once_whatever_the_page_size() {
    let long = prose("harbours", 400);
    let (mut rig, seqs) = folded(&["first", &long, "last"]);
    for page_bytes in [50, 700, 100_000] {
        let mut next = Some(Recall {
            page_bytes: Some(page_bytes),
            ..Recall::range(seqs[0], seqs[2])
        });
        let mut read = String::new();
        while let Some(request) = next {
            let page = recall(&mut rig, request).page.unwrap();
            read.extend(page.text.lines().filter(|line| !line.starts_with("[seq ")));
            next = page.next;
        }
        let read = read.replace(r#"[call bash] {"command":"look"}"#, "");
        assert_eq!(read, format!("first{}last", long.replace('\n', "")));
    }
    assert!(!recall(&mut rig, Recall::range(seqs[2], seqs[0])).ok);
}

#[test]
fn a_folded_image_comes_back_as_the_hosts_block() {
    let attachment = json!({ "attachmentId": "sha256:1", "mediaType": "image/png", "bytes": 665, "width": 320, "height": 200 });
    let image = json!({ "type": "image", "attachment": attachment });
    let mut rig = Rig::new();
    rig.user("Look.");
    rig.reply("", &[("read_image", json!({}))]);
    let seq = rig.result_of(json!([image]), false);
    assert!(rig.work(20, 2000).rescue(32_000).ok);
    assert!(rig.machine.nodes().all(|node| node.seq != seq));
    assert_eq!(
        recall(&mut rig, Recall::read(seq)).page.unwrap().images,
        [image]
    );
}

#[test]
fn a_line_range_is_read_and_a_bad_request_is_explained() {
    let (mut rig, seqs) = folded(&["one\r\ntwo\r\nthree\r\nfour"]);
    let lines = |start, end| Recall {
        start_line: Some(start),
        end_line: Some(end),
        ..Recall::read(seqs[0])
    };
    assert_eq!(
        recall(&mut rig, lines(2, 3)).page.unwrap().text,
        "two\r\nthree\r\n"
    );
    for (request, cause) in [
        (lines(9, 12), "lines 1 to 4"),
        (Recall::read(Seq(0)), "no message"),
        (Recall::search(" "), "Give a query"),
    ] {
        let recalled = recall(&mut rig, request);
        assert!(
            !recalled.ok && recalled.message.contains(cause),
            "{recalled}"
        );
    }
}

#[test]
fn what_a_script_read_in_code_mode_is_found_and_read() {
    let mut rig = Rig::new();
    rig.user("Look.");
    rig.reply("", &[("run_code", json!({ "code": "await look()" }))]);
    let content = json!([{ "type": "text", "text": "an inner zeppelin" }]);
    let dispatch = json!({ "rootCallId": "c", "subCallId": "c:1", "name": "read", "arguments": { "file_path": "a.txt" }, "isError": false, "content": content });
    let seq = rig.log("tool/ptc-dispatch", dispatch);
    rig.result("ok", false);
    assert_eq!(
        recall(&mut rig, Recall::search("zeppelin")).hits[0].seq,
        seq
    );
    assert!(
        recall(&mut rig, Recall::read(seq))
            .page
            .unwrap()
            .text
            .ends_with("an inner zeppelin")
    );
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn pages_add_up_to_the_shadowed_text(text in "[a-c\n\r \u{1b}é汉😀]{0,300}", page_bytes in 0_usize..60) {
        let (mut rig, seqs) = folded(&[&text]);
        prop_assert!(rig.machine.nodes().all(|node| node.seq != seqs[0]));
        let (mut read, mut next) = (String::new(), Some(Recall { page_bytes: Some(page_bytes), ..Recall::read(seqs[0]) }));
        while let Some(request) = next {
            let page = recall(&mut rig, request).page.unwrap();
            prop_assert!(page.text.len() <= page_bytes.max(4));
            read += &page.text;
            next = page.next;
        }
        prop_assert_eq!(read, text);
    }
}
