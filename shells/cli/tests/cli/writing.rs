//! Nothing that befalls a write loses a log.

use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::time::Instant;

use super::*;

/// Each command that writes, with a log that it changes.
fn jobs() -> [(&'static str, Vec<u8>); 2] {
    [("rescue", stuck()), ("repair", pack(unpack(&stuck())))]
}

fn names(log: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(log.parent().unwrap()).unwrap();
    let mut names: Vec<String> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

#[test]
fn a_dry_run_shows_the_digest_and_the_command_and_writes_nothing() {
    let home = Home::new();
    let log = home.put("s", NAME, stuck());
    let said = home.run(&["rescue", "s", "--window", "30k"], 0);
    assert!(
        said.contains("<ctxfold-digest")
            && said.contains("ctxfold rescue s --window 30k --in-place"),
        "{said}"
    );
    assert_eq!((read(&log), names(&log)), (stuck(), vec![NAME.to_owned()]));
}

#[test]
fn a_write_keeps_a_backup_and_the_mode_and_a_second_run_changes_nothing() {
    for (command, old) in jobs() {
        let home = Home::new();
        let log = home.put("s", NAME, &old);
        std::fs::set_permissions(&log, Permissions::from_mode(0o640)).unwrap();
        let backup = home.json(&[command, "s", "--in-place"], 0)["backup"].take();
        let (new, files) = (read(&log), names(&log));
        assert!(new != old && read(backup.as_str().unwrap()) == old);
        assert_eq!(log.metadata().unwrap().permissions().mode() & 0o777, 0o640);
        home.run(&[command, "s", "--in-place"], 0);
        assert_eq!((read(&log), names(&log)), (new, files));
        home.run(&["check", "s"], 0);
    }
}

#[test]
fn a_rescue_appends_one_checksummed_frame() {
    let home = Home::new();
    home.put("s", NAME, stuck());
    home.run(&["rescue", "s", "--output", "new.zstd"], 0);
    let new = read(home.0.path().join("new.zstd"));
    let frame = new.strip_prefix(stuck().as_slice()).unwrap();
    assert_eq!(
        zstd::zstd_safe::find_frame_compressed_size(frame),
        Ok(frame.len())
    );
    assert_ne!(frame[4] & 0b100, 0, "the frame's checksum flag");
    assert!(
        home.run(&["rescue", "s", "--output", "new.zstd"], 2)
            .contains("exists already")
    );
}

#[test]
fn a_locked_log_is_not_written() {
    for (command, old) in jobs() {
        let home = Home::new();
        let log = home.put("s", NAME, &old);
        let lock = File::create(log.with_file_name("session.lock")).unwrap();
        lock.lock().unwrap();
        assert_eq!(
            home.json(&[command, "s", "--in-place"], 1)["reason"],
            "locked"
        );
        assert_eq!(read(&log), old);
    }
}

#[test]
fn a_kill_at_any_moment_leaves_the_old_log_or_the_new_one() {
    for (command, old) in jobs() {
        let home = Home::new();
        let log = home.put("s", NAME, &old);
        let started = Instant::now();
        home.run(&[command, "s", "--in-place"], 0);
        let (whole_run, new) = (started.elapsed(), read(&log));
        for nth in 0..100 {
            let id = format!("killed{nth:02}");
            let log = home.put(&id, NAME, &old);
            let mut child = home
                .limited("", &[command, &id, "--in-place"])
                .stdout(Stdio::null())
                .spawn()
                .unwrap();
            std::thread::sleep(whole_run * nth / 90);
            child.kill().unwrap();
            child.wait().unwrap();
            assert!(
                [&old, &new].contains(&&read(&log)),
                "{command} at moment {nth}"
            );
            home.run(&[command, &id, "--in-place"], 0);
            assert_eq!(read(&log), new);
        }
    }
}

#[test]
fn a_write_that_runs_out_of_room_changes_nothing() {
    for (command, old) in jobs() {
        for blocks in [0, 1, 8] {
            let home = Home::new();
            let log = home.put("s", NAME, &old);
            let limit = format!("trap '' XFSZ; ulimit -f {blocks}");
            let output = home
                .limited(&limit, &[command, "s", "--in-place", "--json"])
                .output()
                .unwrap();
            assert!(
                String::from_utf8(output.stdout)
                    .unwrap()
                    .contains("write-failed")
            );
            assert_eq!(
                (read(&log), names(&log)),
                (old.clone(), vec!["session.lock".into(), NAME.into()])
            );
        }
    }
}
