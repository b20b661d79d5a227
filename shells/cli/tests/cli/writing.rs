//! Nothing that befalls a write loses a log.

use std::process::Stdio;
use std::time::Instant;
#[cfg(unix)]
use std::{fs::Permissions, io::Write, os::unix::fs::PermissionsExt};

use super::*;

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
        #[cfg(unix)]
        std::fs::set_permissions(&log, Permissions::from_mode(0o640)).unwrap();
        let backup = home.json(&[command, "s", "--in-place"], 0)["backup"].take();
        let (new, files) = (read(&log), names(&log));
        assert!(new != old && read(backup.as_str().unwrap()) == old);
        #[cfg(unix)]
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
fn a_kill_at_any_moment_leaves_the_old_log_or_the_new_one() {
    // Wine is slow to start a process.
    const MOMENTS: u32 = if cfg!(windows) { 10 } else { 100 };
    for (command, old) in jobs() {
        let home = Home::new();
        let log = home.put("s", NAME, &old);
        let started = Instant::now();
        home.run(&[command, "s", "--in-place"], 0);
        let (whole_run, new) = (started.elapsed(), read(&log));
        for nth in 0..MOMENTS {
            let id = format!("killed{nth:02}");
            let log = home.put(&id, NAME, &old);
            let mut child = home
                .command(&[command, &id, "--in-place"])
                .stdout(Stdio::null())
                .spawn()
                .unwrap();
            std::thread::sleep(whole_run * (nth + nth / 9) / MOMENTS);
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
#[cfg(unix)]
fn a_write_that_runs_out_of_room_changes_nothing() {
    for (command, old) in jobs_and_undo() {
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

#[test]
#[cfg(unix)]
fn an_interrupt_while_writing_leaves_no_temporary_file() {
    use std::os::unix::process::ExitStatusExt;

    let text = unpack(&stuck());
    let padding = "x".repeat(4 << 20);
    let note = json!({ "type": "plugin:notes/kept", "seq": text.lines().count() - 1, "time": 1, "ignorable": true, "data": { "text": padding } });
    let old = pack(format!("{text}{note}\n"));
    let has_draft = |log: &Path| names(log).iter().any(|name| name.ends_with(".tmp"));
    for (name, number) in [("-INT", 2), ("-TERM", 15)] {
        // Whether the signal meets the write is up to the scheduler, so try until it has.
        let was_met = (0..200).any(|_| {
            let home = Home::new();
            let log = home.put("s", NAME, &old);
            let mut repair = home.command(&["repair", "s", "--in-place"]);
            let mut child = repair.stdout(Stdio::null()).spawn().unwrap();
            let script = format!("read go && kill {name} {}", child.id());
            let mut shell = Command::new("sh");
            let mut killer = shell
                .args(["-c", &script])
                .stdin(Stdio::piped())
                .spawn()
                .unwrap();
            while child.try_wait().unwrap().is_none() {
                if has_draft(&log) {
                    writeln!(killer.stdin.take().unwrap()).unwrap();
                    break;
                }
            }
            killer.wait().unwrap();
            let status = child.wait().unwrap();
            assert!(!has_draft(&log), "{:?}", names(&log));
            status.signal() == Some(number) && read(&log) == old
        });
        assert!(was_met, "{name} never stopped a write");
    }
}
