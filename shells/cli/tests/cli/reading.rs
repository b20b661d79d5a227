//! Files as users save them, bad files, and files past the limits.

use super::*;

#[test]
fn a_log_reads_the_same_however_it_was_saved() {
    let (home, text) = (Home::new(), unpack(&stuck()));
    let events = |path: PathBuf| home.json(&["rescue", path.to_str().unwrap()], 0)["events"].take();
    let clean = events(home.put("clean", NAME, stuck()));
    assert_eq!(clean.as_array().unwrap().len() % 4, 0);
    let messy = format!("\u{FEFF}{}\n \n", text.replace('\n', "\r\n\r\n"));
    let utf16 = messy.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cut_anywhere = text.as_bytes().chunks(5000).flat_map(pack).collect();
    let plain = [
        text.clone().into(),
        text.trim_end().into(),
        messy.clone().into(),
        utf16,
    ];
    for bytes in plain
        .into_iter()
        .chain([pack(&text), pack(&messy), cut_anywhere])
    {
        assert_eq!(events(home.put("saved", "Copy of LOG.txt", bytes)), clean);
    }
}

#[test]
fn bad_input_is_named_by_line_and_cause_and_left_untouched() {
    let (home, text) = (Home::new(), unpack(&stuck()));
    let with_line_9 = |new: &[&str]| {
        let mut lines: Vec<&str> = text.lines().collect();
        lines.splice(8..9, new.iter().copied());
        framed(&(lines.join("\n") + "\n"))
    };
    let mut flipped = stuck();
    flipped[3000] ^= 0xFF;
    let cases = [
        (Vec::new(), "line 1: the file holds no whole row"),
        (
            b"Dear diary\n".to_vec(),
            "line 1: this is not a DSH session header",
        ),
        (
            framed(&text.replacen(r#""version":4"#, r#""version":5"#, 1)),
            "line 1: session format 5 is newer",
        ),
        (with_line_9(&["{\"type\":"]), "line 9: the event is corrupt"),
        (with_line_9(&[]), "line 9: seq 8 stands where seq 7 belongs"),
        (flipped, "is corrupt"),
    ];
    for (bytes, cause) in cases {
        let log = home.put("bad", NAME, &bytes);
        let error = home.json(&["rescue", "bad", "--in-place"], 2);
        assert!(
            error["ok"] == false && error["message"].as_str().unwrap().contains(cause),
            "{error}"
        );
        assert_eq!(read(log), bytes);
    }
}

#[test]
#[cfg(unix)]
fn what_is_past_a_limit_is_refused_within_a_memory_cap() {
    let home = Home::new();
    let header = pack(unpack(&stuck()).lines().next().unwrap().to_owned() + "\n");
    let ten_gigabytes_of = |unit: &str| {
        [
            header.clone(),
            pack(unit.repeat((10 << 20) / unit.len())).repeat(1000),
        ]
        .concat()
    };
    let nested = format!(
        r#"{{"type":"plan/mode","seq":0,"time":1,"data":{}{}}}"#,
        "[".repeat(99_999),
        "]".repeat(99_999)
    );
    let cases = [
        (ten_gigabytes_of("x"), "longer than the limit of 256 MiB"),
        (ten_gigabytes_of("\n"), "more lines than it has bytes"),
        (ten_gigabytes_of("{}\n"), "line "),
        (
            [header.clone(), pack(nested + "\n")].concat(),
            "nested deeper than the limit",
        ),
    ];
    for (bytes, cause) in cases {
        home.put("bomb", NAME, bytes);
        for command in ["status", "rescue", "check", "repair"] {
            let cap = if cfg!(target_os = "linux") {
                "ulimit -v 1000000"
            } else {
                ""
            };
            let output = home.limited(cap, &[command, "bomb"]).output().unwrap();
            let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
            assert!(
                matches!(output.status.code(), Some(1 | 2)) && said.contains(cause),
                "{command}: {said}"
            );
        }
    }
}
