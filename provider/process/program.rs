//! Which Helm, Kustomize and Pulumi are run.

use std::{
    env::{consts::EXE_SUFFIX, current_exe},
    path::{Path, PathBuf},
};

/// What an archive holds beside the provider.
pub const BUNDLED: [&str; 2] = ["helm", "kustomize"];

/// The program beside this executable, which is the same for everyone who installed it, or else its name on `PATH`.
pub fn locate(name: &str) -> String {
    current_exe().map_or_else(|_| name.to_owned(), |own| locate_for(&own, name))
}

/// The same for another copy of this executable.
pub fn locate_for(executable: &Path, name: &str) -> String {
    let beside = beside(executable, name);
    beside.to_str().filter(|_| beside.is_file()).unwrap_or(name).to_owned()
}

/// The engine that has started this process, where the system tells, since it need not be the one on `PATH`.
pub fn pulumi() -> String {
    #[cfg(target_os = "linux")]
    if let Ok(parent) = std::fs::read_link(format!("/proc/{}/exe", std::os::unix::process::parent_id()))
        && let Some(name) = parent.file_name().and_then(|it| it.to_str())
        && name.starts_with("pulumi")
        && !name.starts_with("pulumi-resource-")
    {
        return parent.display().to_string();
    }
    "pulumi".to_owned()
}

pub fn beside(executable: &Path, name: &str) -> PathBuf {
    executable.with_file_name(format!("{name}{EXE_SUFFIX}"))
}
