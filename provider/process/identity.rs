//! Tells that a provider process has ended, where the system has `/proc`. Elsewhere nothing is known.

use std::{fs, io::ErrorKind, sync::LazyLock};

use sha2::{Digest, Sha256};

/// The same for two processes only if each can see the other: they share a boot, a PID namespace and a user.
static MACHINE: LazyLock<Option<String>> = LazyLock::new(|| {
    let read = |path| fs::read_to_string(path).ok();
    let (boot, host) = (read("/proc/sys/kernel/random/boot_id")?, read("/proc/sys/kernel/hostname")?);
    let user = read("/proc/self/status")?.lines().find(|line| line.starts_with("Uid:"))?.to_owned();
    let namespace = fs::read_link("/proc/self/ns/pid").ok()?;
    // A `/proc` of another PID namespace has other numbers.
    fs::read_link("/proc/self").ok().filter(|own| own.to_str() == Some(&std::process::id().to_string()))?;
    Some(hex::encode(&Sha256::digest(format!("{boot}{host}{user}{}", namespace.display()))[..8]))
});

/// This process, in words that a label can hold.
pub fn own() -> String {
    MACHINE.as_ref().map_or("unknown".to_owned(), |machine| format!("{machine}-{}", std::process::id()))
}

/// The ID of a process of this machine.
pub fn local_id(identity: &str) -> Option<u32> {
    identity.strip_prefix(MACHINE.as_deref()?)?.strip_prefix('-')?.parse().ok()
}

/// `false` proves nothing, since a number is used again.
pub fn has_ended(identity: &str) -> bool {
    local_id(identity).is_some_and(|id| match fs::read_to_string(format!("/proc/{id}/stat")) {
        Ok(stat) => stat.rsplit_once(") ").is_some_and(|(_, rest)| rest.starts_with('Z')),
        Err(error) => error.kind() == ErrorKind::NotFound,
    })
}
