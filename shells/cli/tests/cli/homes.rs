//! Finding the home, and doing it no harm.

use super::*;

#[test]
fn the_home_is_named_as_for_the_host() {
    let (home, user) = (Home::new(), TempDir::new().unwrap());
    home.put("s", NAME, stuck());
    std::fs::create_dir(user.path().join(".dsh")).unwrap();
    std::fs::rename(
        home.0.path().join("sessions"),
        user.path().join(".dsh/sessions"),
    )
    .unwrap();
    for dsh_home in ["~/.dsh", "~\\.dsh", "", "  "] {
        let mut command = home.command(&["status", "s"]);
        command.env("DSH_HOME", dsh_home);
        command
            .env("HOME", user.path())
            .env("USERPROFILE", user.path());
        assert_eq!(json_of(command)["state"], "stuck", "{dsh_home:?}");
    }
}

#[test]
fn the_verdict_does_not_depend_on_how_a_path_is_spelled() {
    let home = Home::new();
    let log = home.put("s", NAME, pack(titled("Recompressed")));
    let said = |arguments: &[&str]| {
        let mut command = home.command(arguments);
        command
            .current_dir(log.parent().unwrap())
            .env("DSH_HOME", "elsewhere");
        json_of(command)
    };
    for spelled in [".", NAME, "../s", arg(&log)] {
        assert_eq!(said(&["status", spelled])["state"], "damaged", "{spelled}");
        assert_eq!(said(&["rescue", spelled])["reason"], "damaged", "{spelled}");
    }
    for spelled in [".", "..", "../.."] {
        let session = &said(&["list", spelled])["sessions"][0];
        assert_eq!(
            (&session["id"], &session["state"]),
            (&json!("s"), &json!("damaged"))
        );
    }
}

#[test]
fn an_output_that_would_stop_the_host_is_refused() {
    let home = Home::new();
    let log = home.session("s", &unpack(&stuck()));
    let other = home.put("other", "notes.txt", "");
    let folder = log.parent().unwrap();
    for stray in [
        log.with_file_name("session.v4.jsonl"),
        log.with_file_name("session.v5.jsonl.zstd"),
        folder.with_file_name("fixed.jsonl.zstd"),
        folder.join("..").join("fixed.jsonl"),
        other.with_file_name(NAME),
    ] {
        for command in ["rescue", "fold", "repair"] {
            let said = home.run(&[command, "s", "--output", arg(&stray)], 2);
            assert!(said.contains("every session") && !stray.exists(), "{said}");
        }
    }
    let copy = log.with_file_name("copy.jsonl.zstd");
    home.run(&["repair", "s", "--output", arg(&copy)], 0);
    std::fs::remove_file(&log).unwrap();
    home.run(&["rescue", arg(&copy), "--output", arg(&log)], 0);
}

#[test]
fn list_and_check_name_stray_files() {
    let home = Home::new();
    let log = home.session("s", &titled("Sound"));
    home.put("s", "session.v4.jsonl.zstd.bak", "harmless");
    assert_eq!(home.json(&["check", "s"], 0)["strays"], json!([]));
    for name in [
        "session.v4.jsonl",
        "../fixed.jsonl.zstd",
        "../session.v4.jsonl.zstd",
    ] {
        let stray = home.put("s", name, "");
        let name = stray.file_name().unwrap().to_str().unwrap();
        for said in [home.json(&["list"], 0), home.json(&["check", "s"], 1)] {
            let paths = column(&said["strays"], "path");
            assert!(
                paths.len() == 1 && paths[0].as_str().unwrap().ends_with(name),
                "{said}"
            );
        }
        assert_eq!(column(&home.json(&["list"], 0)["sessions"], "id"), ["s"]);
        std::fs::remove_file(stray).unwrap();
    }
    home.put("s-copy", NAME, read(log));
    assert!(
        home.run(&["list"], 0)
            .contains("a log that belongs in --srv-demo-shop--")
    );
}

#[test]
#[cfg(unix)]
fn what_cannot_be_read_is_not_called_damaged_and_a_pipe_is_not_waited_for() {
    let home = Home::new();
    home.put("damaged", NAME, "not a log");
    home.session(
        "newer",
        &titled("Newer").replacen(r#""version":4"#, r#""version":9"#, 1),
    );
    let dangling = home.put("dangling", "notes.txt", "").with_file_name(NAME);
    std::os::unix::fs::symlink("/no/such/file", dangling).unwrap();
    let pipe = home.put("pipe", "notes.txt", "").with_file_name(NAME);
    let pipes = [pipe.with_file_name("session.lock"), pipe];
    assert!(
        Command::new("mkfifo")
            .args(pipes)
            .status()
            .unwrap()
            .success()
    );

    let listed = home.json(&["list"], 0);
    let states = ["damaged", "unreadable", "unreadable", "unreadable"];
    assert_eq!(column(&listed["sessions"], "state"), states);
    assert!(
        home.run(&["status", "pipe"], 2)
            .contains("not a regular file")
    );
    assert_eq!(home.json(&["repair", "--all"], 1)["summary"]["failed"], 4);
}
