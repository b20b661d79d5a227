//! A named semaphore with one count. No file is involved, and it ends with its last handle.

#![expect(unsafe_code, reason = "the standard library has no named semaphores")]

use std::io;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle, RawHandle};
use std::path::Path;
use std::ptr::{null, null_mut};

use sha2::{Digest, Sha256};
use windows_sys::Win32::Foundation::{WAIT_OBJECT_0, WAIT_TIMEOUT};
use windows_sys::Win32::System::Threading::{
    CreateSemaphoreW, OpenProcess, OpenSemaphoreW, PROCESS_SYNCHRONIZE, ReleaseSemaphore,
    SEMAPHORE_MODIFY_STATE, SYNCHRONIZATION_SYNCHRONIZE, WaitForSingleObject,
};

/// The semaphore's name in UTF-16, with a zero at its end.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(Vec<u16>);

/// A semaphore whose count has been taken.
pub struct Held(OwnedHandle);

impl Key {
    /// `path` is absolute.
    pub fn new(path: &Path) -> Self {
        let spelled = dunce::simplified(path).to_string_lossy().to_lowercase();
        let name = format!("Local\\dsh-session-lock-{:x}\0", Sha256::digest(spelled));
        Self(name.encode_utf16().collect())
    }
}

/// `None` if another process holds the lock.
pub fn try_take(Key(name): &Key, _log: &Path) -> io::Result<Option<Held>> {
    // SAFETY: the name ends in a zero, and the new handle has no other owner.
    unsafe { take_count(CreateSemaphoreW(null(), 1, 1, name.as_ptr())) }
}

/// Creates nothing, so a host that opens the session at this moment is not turned away.
pub fn is_held(Key(name): &Key) -> bool {
    let access = SYNCHRONIZATION_SYNCHRONIZE | SEMAPHORE_MODIFY_STATE;
    // SAFETY: the name ends in a zero, and the new handle has no other owner.
    let taken = unsafe { take_count(OpenSemaphoreW(access, 0, name.as_ptr())) };
    matches!(taken, Ok(None))
}

pub fn is_running(pid: u32) -> bool {
    // SAFETY: the new handle has no other owner.
    let process =
        unsafe { HandleOrNull::from_raw_handle(OpenProcess(PROCESS_SYNCHRONIZE, 0, pid)) };
    // SAFETY: the handle is open.
    OwnedHandle::try_from(process).is_ok_and(
        |process| unsafe { WaitForSingleObject(process.as_raw_handle(), 0) } == WAIT_TIMEOUT,
    )
}

/// # Safety
/// `semaphore` is null, or an open handle that nothing else closes.
unsafe fn take_count(semaphore: RawHandle) -> io::Result<Option<Held>> {
    // SAFETY: as the caller promises.
    let semaphore = unsafe { HandleOrNull::from_raw_handle(semaphore) };
    let semaphore = OwnedHandle::try_from(semaphore).map_err(|_| io::Error::last_os_error())?;
    // SAFETY: the handle is open.
    match unsafe { WaitForSingleObject(semaphore.as_raw_handle(), 0) } {
        WAIT_OBJECT_0 => Ok(Some(Held(semaphore))),
        WAIT_TIMEOUT => Ok(None),
        _ => Err(io::Error::last_os_error()),
    }
}

impl Drop for Held {
    /// Closing alone would leave the count taken for a process that still has a handle.
    fn drop(&mut self) {
        // SAFETY: the handle is open until the field is dropped.
        unsafe { ReleaseSemaphore(self.0.as_raw_handle(), 1, null_mut()) };
    }
}

/// Windows does not list who holds a lock.
pub fn holder(_: &Path) -> Option<u32> {
    None
}
