//! `classify`, `estimate` and `excerpt`.

use super::*;

#[test]
fn the_text_commands_take_plain_and_compressed_files() {
    let home = Home::new();
    let noise = "Compiling one more crate\n".repeat(9000);
    let text = format!("{noise}error: linker `cc` not found\n{noise}");
    let files = [
        ("plain", text.clone().into()),
        ("packed", pack(&text)),
        ("marked", format!("\u{FEFF}{text}").into()),
    ];
    let said = files.map(|(name, bytes)| {
        let path = home.put("texts", name, bytes).display().to_string();
        (
            home.run(&["estimate", &path], 0),
            home.run(&["excerpt", &path, "--tokens", "200"], 0),
        )
    });
    assert!(
        said[0].1.contains("linker `cc` not found") && said[0] == said[1] && said[0] == said[2],
        "{said:?}"
    );
    let reading = home.json(
        &[
            "classify",
            "--status",
            "400",
            "140,213 tokens exceed the 128k context",
        ],
        0,
    );
    assert_eq!(
        (&reading["kind"], &reading["limit"]),
        (&json!("context"), &json!(128_000))
    );
}

#[test]
fn an_excerpt_keeps_the_lines_that_it_is_about() {
    let home = Home::new();
    let orders: String = (0..9000).map(|n| format!("SO-{n},paid\n")).collect();
    let file = home.put("texts", "orders", format!("order,state\n{orders}"));
    let plain = ["excerpt", arg(&file), "--tokens", "300"];
    let asked = [&plain[..], &["--about", "Was SO-4711 paid?"]].concat();
    assert!(!home.run(&plain, 0).contains("SO-4711,paid"));
    assert!(home.run(&asked, 0).contains("SO-4711,paid"));
}

#[test]
fn another_encoding_is_read_when_it_is_named_and_refused_when_it_is_not() {
    let (home, text) = (
        Home::new(),
        "请求的内容超过了模型的最大上下文长度 32768，请缩短后重试。\n",
    );
    let gbk = encoding_rs::GBK.encode(text).0;
    let clean = home.put("texts", "clean", text);
    let files = [
        home.put("texts", "plain", &gbk),
        home.put("texts", "packed", pack(&gbk)),
    ];
    for command in [
        &["estimate"][..],
        &["excerpt", "--tokens", "200"],
        &["classify"],
    ] {
        let run = |file: &Path, flags: &[&str]| {
            let mut command = home.command(&[command, flags].concat());
            command
                .stdin(std::fs::File::open(file).unwrap())
                .output()
                .unwrap()
        };
        for file in &files {
            assert_eq!(run(file, &["--encoding", "GBK"]), run(&clean, &[]));
            let refused = run(file, &[]);
            assert_eq!(refused.status.code(), Some(2));
            assert!(
                String::from_utf8(refused.stderr)
                    .unwrap()
                    .contains("--encoding")
            );
        }
    }
    assert!(
        home.run(&["estimate", "--encoding", "klingon"], 2)
            .contains("gbk")
    );
}

#[test]
fn a_few_invalid_bytes_get_a_warning_and_a_result() {
    let home = Home::new();
    let file = home.put(
        "texts",
        "latin",
        b"The caf\xE9 on the corner opens at nine.",
    );
    let output = home.output(&["estimate", arg(&file)], 0);
    assert!(
        String::from_utf8(output.stderr)
            .unwrap()
            .contains("--encoding")
    );
    assert!(
        String::from_utf8(output.stdout)
            .unwrap()
            .trim()
            .parse::<u32>()
            .unwrap()
            > 5
    );
}
