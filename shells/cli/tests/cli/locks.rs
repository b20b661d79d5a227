//! The host's lock, held here as the host holds it.

use super::*;

#[cfg(unix)]
fn hold_lock(log: &Path) -> impl Sized {
    let lock = std::fs::File::create(log.with_file_name("session.lock")).unwrap();
    lock.try_lock().unwrap();
    lock
}

#[cfg(windows)]
fn semaphore(log: &Path) -> std::os::windows::io::OwnedHandle {
    use std::os::windows::io::{FromRawHandle, OwnedHandle};

    use sha2::Digest;
    use windows_sys::Win32::System::Threading::CreateSemaphoreA;

    let path = format!("{}\\session.lock", log.parent().unwrap().display());
    let hash = sha2::Sha256::digest(path.to_lowercase());
    let hex: String = hash.iter().map(|byte| format!("{byte:02x}")).collect();
    let name = format!("Local\\dsh-session-lock-{hex}\0");
    unsafe { OwnedHandle::from_raw_handle(CreateSemaphoreA(std::ptr::null(), 1, 1, name.as_ptr())) }
}

#[cfg(windows)]
fn hold_lock(log: &Path) -> impl Sized {
    use std::os::windows::io::AsRawHandle;

    use windows_sys::Win32::System::Threading::WaitForSingleObject;

    let semaphore = semaphore(log);
    assert_eq!(
        unsafe { WaitForSingleObject(semaphore.as_raw_handle(), 0) },
        0
    );
    semaphore
}

#[test]
fn a_locked_log_is_not_written_until_the_lock_is_free() {
    for (command, old) in jobs_and_undo() {
        let home = Home::new();
        let log = home.put("Ünï-S", NAME, &old);
        let lock = hold_lock(&log);
        assert_eq!(
            home.json(&[command, arg(&log), "--in-place"], 1)["reason"],
            "locked"
        );
        assert_eq!(home.json(&["status", arg(&log)], 0)["open"], true);
        assert_eq!(read(&log), old);

        drop(lock);
        assert_eq!(home.json(&["status", arg(&log)], 0)["open"], false);
        let output = home.output(&[command, arg(&log), "--in-place"], 0);
        assert!(read(&log) != old && output.stderr.is_empty(), "{output:?}");
    }
}

#[test]
fn the_lock_is_found_however_the_path_is_spelled() {
    let home = Home::new();
    let log = home.put("s", NAME, stuck());
    let _lock = hold_lock(&log);
    let shouted = if cfg!(windows) {
        NAME.to_uppercase()
    } else {
        NAME.into()
    };
    for spelled in [".", NAME, "../s", "../s/./", &shouted] {
        for dsh_home in [home.0.path(), Path::new("elsewhere")] {
            let mut command = home.command(&["rescue", spelled, "--in-place"]);
            command
                .current_dir(log.parent().unwrap())
                .env("DSH_HOME", dsh_home);
            assert_eq!(json_of(command)["reason"], "locked", "{spelled}");
        }
    }
}

#[test]
fn a_healthy_session_that_is_open_does_not_fail_a_batch() {
    let home = Home::new();
    let log = home.session("open", &titled("At work"));
    let _lock = hold_lock(&log);
    for command in ["rescue", "repair"] {
        let summary = &home.json(&[command, "--all", "--in-place"], 0)["summary"];
        assert_eq!(summary["unchanged"], 1);
    }
}

#[test]
#[cfg(windows)]
fn the_count_is_given_back_to_a_process_that_still_has_a_handle() {
    let home = Home::new();
    let log = home.put("s", NAME, stuck());
    let _handle = semaphore(&log);
    assert_eq!(home.json(&["status", "s"], 0)["open"], false);
    home.run(&["rescue", "s", "--in-place"], 0);
    hold_lock(&log);
}

#[test]
#[cfg(unix)]
fn a_linked_log_is_locked_in_its_sessions_folder_and_stays_a_link() {
    use std::os::unix::fs::symlink;

    let home = Home::new();
    let log = home.put("s", NAME, stuck());
    let (moved, shortcut) = (
        home.0.path().join("moved.zstd"),
        home.0.path().join("shortcut"),
    );
    std::fs::rename(&log, &moved).unwrap();
    symlink(&moved, &log).unwrap();
    symlink(&log, &shortcut).unwrap();
    let lock = hold_lock(&log);
    for name in ["s", arg(&log), arg(&moved), arg(&shortcut)] {
        assert_eq!(
            home.json(&["rescue", name, "--in-place"], 1)["reason"],
            "locked",
            "{name}"
        );
    }
    drop(lock);
    home.run(&["rescue", "s", "--in-place"], 0);
    assert!(log.is_symlink() && read(&moved).len() > stuck().len());
}
