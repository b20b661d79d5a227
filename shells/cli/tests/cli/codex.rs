//! Codex's rollout files, and its requests. `tests/agents` reloads what is written in the real program.

use super::*;

const THREAD: &str = "0190aaaa-0000-7000-8000-000000000001";
const RULES: &str = "# AGENTS.md instructions for /srv/demo\n\n<INSTRUCTIONS>\nLeave vendor alone.\n</INSTRUCTIONS>";
const STATED: &str = "prompt is too long: 30000 tokens > 12000 maximum";

#[derive(Clone)]
struct Rollout {
    rows: Vec<Value>,
    first: usize,
}

fn say(role: &str, text: &str) -> Value {
    let kind = if role == "assistant" {
        "output_text"
    } else {
        "input_text"
    };
    json!({ "type": "message", "role": role, "content": [{ "type": kind, "text": text }] })
}

impl Rollout {
    fn starting(more: Value, first: usize) -> Self {
        // As long as a real prompt, so that the start of the file holds no whole row.
        let prompt = json!({ "text": "Work.".to_owned() + &" ".repeat(20_000) });
        let mut header = json!({ "id": THREAD, "cwd": "/srv/demo", "history_mode": "paginated", "base_instructions": prompt });
        header
            .as_object_mut()
            .unwrap()
            .extend(more.as_object().unwrap().clone());
        let rows = Vec::new();
        Self { rows, first }.row("session_meta", header)
    }

    fn new() -> Self {
        let tools = json!({ "type": "additional_tools", "role": "developer", "tools": [{ "type": "custom", "name": "exec" }] });
        let start = Self::starting(json!({}), 0)
            .item(tools)
            .item(say("developer", "Ask before you delete."));
        start
            .item(say("user", RULES))
            .row("turn_context", json!({ "model": "m", "cwd": "/srv/demo" }))
    }

    fn row(mut self, kind: &str, payload: Value) -> Self {
        let ordinal = self.first + self.rows.len();
        self.rows.push(json!({ "timestamp": "2026-01-01T00:00:00.000Z", "ordinal": ordinal, "type": kind, "payload": payload }));
        self
    }

    fn item(self, item: Value) -> Self {
        self.row("response_item", item)
    }

    fn ask(self, text: &str) -> Self {
        let started = json!({ "type": "task_started", "model_context_window": 400_000 });
        self.row("event_msg", started).item(say("user", text))
    }

    fn answer(self, text: &str) -> Self {
        self.item(say("assistant", text))
            .row("event_msg", json!({ "type": "task_complete" }))
    }

    /// A script of one call, and the fields of what that gave.
    fn script(self, call: &str, fields: &str) -> Self {
        let (id, input) = (
            format!("c{}", self.rows.len()),
            format!("text(await tools.{call});"),
        );
        let printed = match fields {
            "" => "{}".into(),
            _ => format!(r#"{{"chunk_id":"e490e7","wall_time_seconds":0.2,{fields}}}"#),
        };
        let output = [
            "Script completed\nWall time 0.2 seconds\nOutput:\n",
            &printed,
        ]
        .map(|text| json!({ "type": "input_text", "text": text }));
        self.item(
            json!({ "type": "custom_tool_call", "call_id": id, "name": "exec", "input": input }),
        )
        .item(json!({ "type": "custom_tool_call_output", "call_id": id, "output": output }))
    }

    /// So many turns of about 1,000 tokens.
    fn talk(self, turns: std::ops::Range<usize>) -> Self {
        let answer = "Every row of it adds up. ".repeat(150);
        turns.fold(self, |it, nth| {
            it.ask(&format!("Check zq{nth}x.")).answer(&answer)
        })
    }

    /// With Codex's own sentence, where the server's words are `None`.
    fn refused(self, words: Option<&str>) -> Self {
        let info = if words.is_some() {
            "other"
        } else {
            "context_window_exceeded"
        };
        let error = json!({ "message": words.unwrap_or("No room."), "codex_error_info": info });
        self.ask("What is open?").row(
            "event_msg",
            json!({ "type": "task_complete", "error": error }),
        )
    }

    /// Its rows start as Codex's do.
    fn text(&self) -> String {
        let line = |row: &Value| {
            let mut rest = row.clone();
            let kind = rest.as_object_mut().unwrap().remove("type").unwrap();
            format!("{{\"type\":{kind},{}\n", rest.to_string().split_off(1))
        };
        self.rows.iter().map(line).collect()
    }

    fn save_as(&self, home: &Home, day: u8, ids: &str) -> PathBuf {
        let folder = format!(".codex/sessions/2026/01/{day:02}");
        std::fs::create_dir_all(home.0.path().join(&folder)).unwrap();
        home.write(
            &format!("{folder}/rollout-2026-01-{day:02}T00-00-00-{ids}.jsonl"),
            self.text(),
        )
    }

    fn save(&self, home: &Home) -> PathBuf {
        self.save_as(home, 1, THREAD)
    }

    fn of(log: &Path) -> Self {
        let text = String::from_utf8(read(log)).unwrap();
        let rows: Vec<Value> = text
            .lines()
            .map(|row| serde_json::from_str(row).unwrap())
            .collect();
        let first = rows[0]["ordinal"].as_u64().unwrap_or(0) as usize;
        Self { rows, first }
    }

    fn items(&self) -> Vec<Value> {
        let items = self
            .rows
            .iter()
            .filter(|row| row["type"] == "response_item");
        items.map(|row| row["payload"].clone()).collect()
    }

    fn newest_history(&self) -> &Vec<Value> {
        let row = self
            .rows
            .iter()
            .rfind(|row| row["type"] == "compacted")
            .unwrap();
        row["payload"]["replacement_history"].as_array().unwrap()
    }
}

fn stuck_session() -> Rollout {
    Rollout::new().talk(0..30).refused(Some(STATED))
}

#[test]
fn a_rescue_appends_and_undo_brings_back_the_turns_since() {
    let home = Home::new();
    let unknown = json!({ "type": "standing_order", "what": "opaque" });
    let stuck = Rollout::new()
        .row("new_kind", json!({}))
        .item(unknown.clone())
        .talk(0..30)
        .refused(Some(STATED));
    let log = stuck.save(&home);
    home.run(&["rescue", "0190a", "--in-place"], 0);
    assert!(read(&log).starts_with(stuck.text().as_bytes()));
    let rescued = Rollout::of(&log);
    assert!(rescued.newest_history().contains(&unknown));
    assert!(
        !json!(rescued.newest_history())
            .to_string()
            .contains("vendor"),
        "Codex adds its rules again"
    );
    assert_eq!(home.json(&["status", THREAD], 0)["state"], "fine");
    assert!(
        home.run(&["recall", THREAD, "zq3x"], 0)
            .contains("Check zq3x.")
    );

    rescued.talk(30..45).refused(Some(STATED)).save(&home);
    home.run(&["rescue", THREAD, "--in-place"], 0);
    assert_eq!(
        home.run(&["show", THREAD], 0)
            .matches("<ctxfold-digest ")
            .count(),
        1
    );
    assert_eq!(
        home.json(&["undo", THREAD, "--in-place"], 0)["remaining"],
        1
    );
    assert!(home.run(&["show", THREAD], 0).contains("<ctxfold-digest "));
    home.run(&["undo", THREAD, "--in-place"], 0);
    let undone = Rollout::of(&log);
    assert_eq!(undone.newest_history()[..], undone.items()[3..]);
    assert_eq!(home.json(&["undo", THREAD], 1)["reason"], "nothing-to-undo");

    // The answers to the folded history do not show that the whole one fits.
    assert_eq!(home.json(&["status", THREAD], 0)["state"], "stuck");
    home.run(&["rescue", THREAD, "--in-place"], 0);
    assert_eq!(home.json(&["status", THREAD], 0)["state"], "fine");
    let rows = Rollout::of(&log).rows;
    assert!(
        rows.iter()
            .enumerate()
            .all(|(nth, row)| row["ordinal"] == nth)
    );
}

#[test]
fn without_a_stated_limit_the_window_is_asked_for() {
    let home = Home::new();
    let log = Rollout::new().talk(0..30).refused(None).save(&home);
    let before = read(&log);
    let listed = home.json(&["list"], 0);
    assert_eq!(
        column(&listed["sessions"], "why"),
        ["history too long; limit not stated"]
    );
    assert!(home.run(&["status", THREAD], 0).contains("--window N"));
    let said = home.run(&["rescue", THREAD, "--in-place"], 1);
    assert!(
        said.contains("--window") && said.contains("no figure"),
        "{said}"
    );
    assert_eq!(read(&log), before);
    assert!(home.run(&["list"], 0).contains("ctxfold status"));
    let too_large = home.json(&["rescue", THREAD, "--in-place", "--window", "1m"], 1);
    assert_eq!(too_large["reason"], "no-window");
    home.run(&["rescue", THREAD, "--in-place", "--window", "12k"], 0);
    let status = home.run(&["status", THREAD], 0);
    assert!(
        status.contains("There is room") && !status.contains("real window"),
        "{status}"
    );
}

#[test]
fn a_digest_knows_codexs_tools_in_a_file_and_in_a_request() {
    let test = r#"exec_command({cmd: "cargo test"})"#;
    let spawn = json!({ "type": "function_call", "call_id": "s", "name": "spawn_agent", "arguments": r#"{"task_name":"count","message":"Count them."}"# });
    let report = "Message Type: FINAL_ANSWER\nSender: /root/count\nPayload:\nThere are 7 ledgers.";
    let session = Rollout::new()
        .ask("Mend the totals.")
        .script(r#"update_plan({plan: [{step: "Round to cents", status: "in_progress"}]})"#, "")
        .script(test, r#""exit_code":101,"output":"test cents ... FAILED\n""#)
        .script(r#"apply_patch("*** Begin Patch\n*** Update File: src/total.rs\n@@\n-a\n+b\n*** End Patch")"#, "")
        .script(test, r#""exit_code":0,"output":"ok\n""#)
        .script(r#"exec_command({cmd: "npm start"})"#, r#""session_id":41,"output":"listening""#)
        .script(r#"exec_command({cmd: "./export.sh"})"#, r#""session_id":42,"output":"""#)
        .script("write_stdin({session_id: 42})", r#""exit_code":3,"output":"error: no ledger""#)
        .item(spawn)
        .item(json!({ "type": "function_call_output", "call_id": "s", "output": r#"{"task_name":"/root/count"}"# }))
        .item(json!({ "type": "agent_message", "author": "/root/count", "content": [{ "type": "input_text", "text": report }] }))
        .answer("Mended.")
        .talk(0..30)
        .ask("Go on.");
    let home = Home::new();
    session.save(&home);
    home.write(
        "request.json",
        json!({ "model": "m", "input": session.items() }).to_string(),
    );
    for name in [THREAD, "request.json"] {
        let rescued = home.json(&["rescue", name, "--window", "16k"], 0);
        let digest = rescued["digest"].as_str().unwrap();
        for told in [
            "in progress: Round to cents",
            "edit src/total.rs",
            "`cargo test`: passed at",
            "41: `npm start`",
            "(42), and failed with exit code 3",
            "Subagent count reported",
            "There are 7 ledgers.",
        ] {
            assert!(digest.contains(told), "{name} lacks {told}: {digest}");
        }
        for noise in ["e490e7", "AGENTS.md", "Wall time", "42: `"] {
            assert!(!digest.contains(noise), "{name} has {noise}: {digest}");
        }
    }
    home.run(
        &[
            "rescue",
            "request.json",
            "--window",
            "16k",
            "--output",
            "sent.json",
        ],
        0,
    );
    let sent: Value = serde_json::from_slice(&read(home.0.path().join("sent.json"))).unwrap();
    assert_eq!(sent["input"].as_array().unwrap()[..4], session.items()[..4]);
}

#[test]
fn codexs_own_compaction_stands_for_what_came_before() {
    let home = Home::new();
    let summary =
        "Another language model started to solve this problem:\nThe blue tariff was chosen.";
    let history = [
        say("user", "Check zq9x."),
        say("developer", "Ask before you delete."),
        say("user", summary),
    ];
    let compact = |it: Rollout| {
        it.row(
            "compacted",
            json!({ "message": summary, "replacement_history": history }),
        )
    };
    let log = compact(Rollout::new().talk(0..10))
        .talk(10..40)
        .refused(Some(STATED))
        .save(&home);
    let shown = home.run(&["show", THREAD], 0);
    assert!(
        shown.contains("blue tariff") && !shown.contains("zq3x"),
        "{shown}"
    );

    let rescued = home.json(&["rescue", THREAD, "--in-place"], 0);
    let digest = rescued["digest"].as_str().unwrap();
    assert!(
        digest.contains("blue tariff") && digest.contains("zq3x"),
        "{digest}"
    );
    compact(Rollout::of(&log)).save(&home);
    assert_eq!(home.json(&["undo", THREAD], 1)["reason"], "built-on");
    home.run(&["undo", THREAD, "--all", "--in-place"], 0);
    let undone = Rollout::of(&log);
    assert_eq!(undone.newest_history()[..], undone.items()[3..]);
}

#[test]
fn a_fork_or_a_revert_starts_with_part_of_another_file() {
    let home = Home::new();
    let start = Rollout::new().talk(0..25);
    let parent = start.clone().ask("Abandoned?").answer("Yes.").save(&home);
    let base = json!({ "thread_id": THREAD, "end_ordinal_exclusive": start.rows.len(), "end_byte_offset": start.text().len() });
    let reverted = Rollout::starting(json!({ "history_base": base }), start.rows.len());
    let reverted = reverted.talk(25..30).refused(Some(STATED));
    let log = reverted.save_as(&home, 2, &format!("{THREAD}_0190bbbb"));
    assert_eq!(
        column(&home.json(&["list"], 0)["sessions"], "path"),
        [arg(&log)]
    );
    let shown = home.run(&["show", THREAD], 0);
    assert!(shown.contains("zq0x") && shown.contains("zq29x") && !shown.contains("Abandoned"));

    // A torn row makes the file be written afresh, which must not take in the other one's rows.
    std::fs::write(&log, reverted.text() + r#"{"type":"resp"#).unwrap();
    home.run(&["rescue", THREAD, "--in-place"], 0);
    assert!(read(&log).starts_with(reverted.text().as_bytes()));
    home.run(&["undo", THREAD, "--in-place"], 0);
    assert_eq!(Rollout::of(&log).newest_history().len(), 61);

    std::fs::remove_file(parent).unwrap();
    assert!(
        home.run(&["rescue", THREAD, "--in-place"], 2)
            .contains("missing or cut short")
    );
}

#[test]
fn an_older_file_has_no_ordinals_and_may_roll_turns_back() {
    let home = Home::new();
    let rollback = json!({ "type": "thread_rolled_back", "num_turns": 2 });
    let mut old = Rollout::starting(json!({ "history_mode": null }), 0)
        .talk(0..32)
        .row("event_msg", rollback);
    old = old
        .ask("Go on.")
        .item(say("assistant", "It broke off here."));
    old.rows
        .iter_mut()
        .for_each(|row| drop(row.as_object_mut().unwrap().remove("ordinal")));
    let log = old.save(&home);
    let shown = home.run(&["show", THREAD], 0);
    assert!(shown.contains("zq29x") && !shown.contains("zq30x") && shown.contains("broke off"));
    let said = home.run(&["rescue", THREAD, "--window", "12k", "--in-place"], 0);
    assert!(said.contains("Close Codex first"), "{said}");
    let rescued = Rollout::of(&log);
    assert_eq!(rescued.newest_history().last(), old.items().last());
    assert!(rescued.rows.iter().all(|row| row.get("ordinal").is_none()));
    assert_eq!(home.json(&["undo", THREAD], 0)["kind"], "fold");
}

#[test]
fn a_cut_message_keeps_its_image() {
    let home = Home::new();
    let image = json!({ "type": "input_image", "image_url": "https://example.com/chart.png" });
    let mut paste = say("user", &"Every row of it adds up.\n".repeat(4000));
    paste["content"].as_array_mut().unwrap().push(image.clone());
    let log = Rollout::new().talk(0..1).item(paste).save(&home);
    home.run(&["rescue", THREAD, "--window", "12k", "--in-place"], 0);
    let cut = Rollout::of(&log).newest_history().last().unwrap().clone();
    assert!(
        cut["content"][0]["text"]
            .to_string()
            .contains("<ctxfold-excerpt ")
    );
    assert_eq!(cut["content"][1], image);
}

#[test]
fn a_kept_message_outlasts_later_folds() {
    let home = Home::new();
    let log = stuck_session().save(&home);
    let seq = home.json(&["recall", THREAD, "zq3x"], 0)["hits"][0]["seq"].to_string();
    home.run(&["rescue", THREAD, "--keep", &seq, "--in-place"], 0);
    home.run(&["rescue", THREAD, "--window", "5k", "--in-place"], 0);
    assert!(
        Rollout::of(&log)
            .newest_history()
            .contains(&say("user", "Check zq3x."))
    );
}

#[test]
#[cfg(unix)]
fn a_locked_session_with_a_long_header_is_not_written_through_a_link() {
    let (home, elsewhere) = (Home::new(), Home::new());
    let long = json!({ "base_instructions": { "text": "Work well. ".repeat(3000) } });
    let rollout = Rollout::starting(long, 0).talk(0..25).refused(Some(STATED));
    let link = elsewhere.0.path().join("link.jsonl");
    std::os::unix::fs::symlink(rollout.save(&home), &link).unwrap();
    std::fs::create_dir(home.0.path().join(".codex/thread-writer-locks")).unwrap();
    let path = home.write(&format!(".codex/thread-writer-locks/{THREAD}.lock"), "");
    let lock = std::fs::File::open(path).unwrap();
    lock.lock().unwrap();
    let said = elsewhere.run(&["rescue", arg(&link), "--in-place"], 1);
    assert!(said.contains("is open in Codex"), "{said}");
}

#[test]
fn a_session_that_codex_has_locked_is_not_written() {
    let home = Home::new();
    let log = stuck_session().save(&home);
    std::fs::create_dir(home.0.path().join(".codex/thread-writer-locks")).unwrap();
    let path = home.write(&format!(".codex/thread-writer-locks/{THREAD}.lock"), "");
    let lock = std::fs::File::open(&path).unwrap();
    lock.lock().unwrap();
    let said = home.run(&["rescue", THREAD, "--in-place"], 1);
    assert!(said.contains("is open in Codex"), "{said}");
    assert_eq!(read(&log), stuck_session().text().as_bytes());
    assert_eq!(home.json(&["status", THREAD], 0)["open"], true);

    // A child that another test is starting may share the descriptor.
    #[cfg(unix)]
    lock.unlock().unwrap();
    drop(lock);
    home.run(&["rescue", THREAD, "--in-place"], 0);
    assert!(!path.exists());
}

#[test]
fn a_format_that_is_not_known_is_refused() {
    let home = Home::new();
    let (mut newer, mut unnumbered, mut recorded) =
        (stuck_session(), stuck_session(), stuck_session());
    newer.rows[0]["payload"]["history_mode"] = "sharded".into();
    unnumbered.rows.last_mut().unwrap()["ordinal"] = Value::Null;
    recorded.rows[5]["ctxfold"] = json!({ "version": 2 });
    let bare = stuck_session().row("compacted", json!({ "message": "Only a summary." }));
    for session in [
        newer,
        unnumbered,
        recorded,
        bare,
        stuck_session().item(say("oracle", "Hm.")),
    ] {
        let log = session.save(&home);
        home.run(&["rescue", THREAD, "--in-place"], 2);
        assert_eq!(read(log), session.text().as_bytes());
    }
}

#[test]
fn its_home_is_found_by_its_variable_and_a_file_however_it_is_saved() {
    let (home, other) = (Home::new(), Home::new());
    let subagent = json!({ "source": { "subagent": { "thread_spawn": {} } } });
    let log = Rollout::starting(subagent, 0).talk(0..1).save(&other);
    std::fs::write(log.with_extension("jsonl.zst"), pack(read(&log))).unwrap();
    std::fs::remove_file(log).unwrap();
    let mut list = home.command(&["list"]);
    list.env("CODEX_HOME", other.0.path().join(".codex"));
    let listed = &json_of(list)["sessions"][0];
    assert_eq!(
        [&listed["host"], &listed["title"], &listed["subagent"]],
        [&json!("Codex"), &json!("Check zq0x."), &json!(true)]
    );

    let resaved = format!("\u{FEFF}{}", stuck_session().text().replace('\n', "\r\n"));
    let utf16 = resaved.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let digests = [
        stuck_session().text().into_bytes(),
        resaved.into_bytes(),
        utf16,
    ]
    .map(|bytes| {
        home.write("copy.jsonl", bytes);
        home.json(&["rescue", "copy.jsonl"], 0)["digest"].take()
    });
    assert!(digests.iter().all(|it| it.is_string() && *it == digests[0]));
}
