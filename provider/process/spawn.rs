//! Starts child processes, within what each system allows.

use std::{ffi::OsString, io, sync::LazyLock};

use parking_lot::Mutex;
use tokio::{
    process::{Child, Command},
    sync::{Semaphore, SemaphorePermit},
};

/// The most that macOS grants a process which has no hard limit.
const WANTED_DESCRIPTORS: u64 = 10_240;
/// A run takes up to seven. The rest is for the scratch folders of those that wait, and for connections.
const DESCRIPTORS_PER_RUN: u64 = 32;

static PLACES: LazyLock<Semaphore> = LazyLock::new(|| {
    let runs = raise_descriptor_limit().min(WANTED_DESCRIPTORS) / DESCRIPTORS_PER_RUN;
    Semaphore::new(runs.max(1) as usize)
});

/// Waits until one more program may run. The bound is wide, because one Release may wait for another to be installed.
pub async fn place() -> Option<SemaphorePermit<'static>> {
    PLACES.acquire().await.ok()
}

/// One at a time. macOS cannot make a pipe private in one step, so a child that started meanwhile would inherit it.
static STARTING: Mutex<()> = Mutex::new(());

pub fn start(command: &mut Command) -> io::Result<Child> {
    let _alone = STARTING.lock();
    command.spawn()
}

/// Blocks, so it is only for a program that ends at once.
pub fn output_of(command: &mut std::process::Command) -> io::Result<Vec<u8>> {
    let _alone = STARTING.lock();
    Ok(command.output()?.stdout)
}

/// What to start for a name or a path. Windows by itself tries only `.exe`, and `gcloud` and `az` are `.cmd` files.
pub fn resolve(program: &str) -> OsString {
    #[cfg(windows)]
    if let Ok(found) = which::which(program) {
        return found.into();
    }
    program.into()
}

/// A terminal on macOS starts with 256. Returns the limit that holds from now on.
#[cfg(unix)]
pub fn raise_descriptor_limit() -> u64 {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let (current, wanted) = (current.unwrap_or(u64::MAX), maximum.unwrap_or(u64::MAX).min(WANTED_DESCRIPTORS));
    let raise = || setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum }).is_ok();
    if current < wanted && raise() { wanted } else { current }
}

/// Windows has no such limit.
#[cfg(windows)]
pub fn raise_descriptor_limit() -> u64 {
    u64::MAX
}
