//! Runs of zero bytes, as a crash leaves them.

use super::*;

/// Repairs a log, and gives its text afterwards.
fn mended(name: &str, bytes: &[u8]) -> String {
    let home = Home::new();
    let log = home.put("s", name, bytes);
    assert_eq!(home.json(&["check", "s"], 1)["reason"], "damaged");
    let backup = home.json(&["repair", "s", "--in-place"], 0)["backup"].take();
    assert_eq!(read(backup.as_str().unwrap()), bytes);
    home.run(&["check", "s"], 0);
    String::from_utf8(read(&log)).unwrap_or_else(|_| unpack(&read(&log)))
}

fn frames(text: &str) -> Vec<Vec<u8>> {
    let checksummed = |line: &str| {
        let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
        encoder.include_checksum(true).unwrap();
        std::io::Write::write_all(&mut encoder, line.as_bytes()).unwrap();
        encoder.finish().unwrap()
    };
    text.split_inclusive('\n').map(checksummed).collect()
}

#[test]
fn zeros_between_frames_or_lines_cost_no_row() {
    let text = titled("Zeros");
    let lines: Vec<Vec<u8>> = text.split_inclusive('\n').map(Vec::from).collect();
    for (name, pieces) in [(NAME, frames(&text)), ("session.v4.jsonl", lines)] {
        for (at, length) in [(1, 4096), (9, 7), (pieces.len(), 1200)] {
            let mut pieces = pieces.clone();
            pieces.insert(at, vec![0; length]);
            assert_eq!(mended(name, &pieces.concat()), text, "{name} at {at}");
        }
    }
}

#[test]
fn zeros_over_the_header_are_refused_with_a_remedy() {
    let text = titled("Zeros");
    for (name, mut bytes) in [
        (NAME, frames(&text).concat()),
        ("session.v4.jsonl", text.clone().into()),
    ] {
        bytes[..64].fill(0);
        let home = Home::new();
        let log = home.put("s", name, &bytes);
        let said = home.run(&["repair", "s", "--in-place"], 2);
        assert!(said.contains("header is lost"), "{said}");
        assert_eq!(read(&log), bytes);
    }
}

#[test]
fn zeros_over_the_end_cost_only_the_rows_that_they_hit() {
    let text = titled("Zeros");
    let all_but_the_last = text.trim_end().rsplit_once('\n').unwrap().0.to_owned() + "\n";
    for (name, mut bytes) in [
        (NAME, frames(&text).concat()),
        ("session.v4.jsonl", text.clone().into()),
    ] {
        let length = bytes.len();
        bytes[length - 40..].fill(0);
        assert_eq!(mended(name, &bytes), all_but_the_last, "{name}");
    }
}

#[test]
fn the_frames_after_a_zeroed_one_are_kept() {
    let text = titled("The very last row");
    let hit = text
        .lines()
        .position(|line| line.contains(r#""type":"request/context""#))
        .unwrap();
    for range in [0..30, 30..60] {
        let mut frames = frames(&text);
        frames[hit][range].fill(0);
        let after = mended(NAME, &frames.concat());
        assert_eq!(after.lines().count(), text.lines().count() - 1);
        assert!(after.contains("The very last row"));
    }
}

#[test]
fn other_damage_to_a_frame_is_not_papered_over() {
    let home = Home::new();
    let mut bytes = [stuck(), vec![0; 100]].concat();
    bytes[3000] ^= 0xFF;
    let log = home.put("s", NAME, &bytes);
    assert!(
        home.run(&["repair", "s", "--in-place"], 2)
            .contains("corrupt")
    );
    assert_eq!(read(log), bytes);
}
