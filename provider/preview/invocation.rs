//! How `pulumi` was run. The protocol does not tell, and `--target` makes a resource look as if it had left the program.

use std::sync::LazyLock;

use crate::property::Urn;

/// The arguments of an `up` or a `preview`. `None` if they cannot be read, or another program has started the provider.
pub(super) struct Invocation(Option<Vec<String>>);

impl Invocation {
    pub fn of_run() -> &'static Self {
        static RUN: LazyLock<Invocation> = LazyLock::new(|| {
            // The CLI takes any flag from a variable too.
            let variables = std::env::vars_os().filter_map(|(name, _)| {
                Some(format!("--{}", name.to_str()?.strip_prefix("PULUMI_OPTION_")?.to_lowercase().replace('_', "-")))
            });
            Invocation::new(parent_arguments().unwrap_or_default().into_iter().chain(variables).collect())
        });
        &RUN
    }

    fn new(arguments: Vec<String>) -> Self {
        let is_cli = arguments.first().and_then(|it| it.rsplit('/').next()).is_some_and(|it| it.starts_with("pulumi"));
        let is_update = arguments.iter().any(|it| matches!(it.as_str(), "pre" | "preview" | "up" | "update"));
        Self(Some(arguments).filter(|_| is_cli && is_update))
    }

    pub fn is_known(&self) -> bool {
        self.0.is_some()
    }

    /// Whether the engine is known to show every resource of the program.
    pub fn shows_all(&self) -> bool {
        let limits = |it: &String| match it.strip_prefix("--") {
            Some(flag) => flag.starts_with("target") || flag.starts_with("exclude"),
            None => it.starts_with('-') && it.contains('t'),
        };
        self.0.as_ref().is_some_and(|all| !all.iter().any(limits))
    }

    pub fn replaces(&self, urn: &Urn) -> bool {
        let all = self.0.as_deref().unwrap_or_default();
        let is_flag = |it: &String| it.starts_with("--replace") || it.starts_with("--target-replace");
        let names_others = all.iter().any(|it| it.contains("urn:pulumi:"))
            && !all.iter().any(|it| it.contains('*') || urn.name().split(' ').any(|word| it.contains(word)));
        all.iter().any(is_flag) && !names_others
    }
}

#[cfg(unix)]
fn parent_arguments() -> Option<Vec<String>> {
    let parent = std::os::unix::process::parent_id().to_string();
    if cfg!(target_os = "linux") {
        let line = std::fs::read(format!("/proc/{parent}/cmdline")).ok()?;
        return Some(String::from_utf8_lossy(&line).split('\0').map(str::to_owned).collect());
    }
    let mut ps = std::process::Command::new("/bin/ps");
    let line = crate::process::spawn::output_of(ps.args(["-ww", "-o", "args=", "-p", &parent])).ok()?;
    Some(String::from_utf8_lossy(&line).split_whitespace().map(str::to_owned).collect())
}

#[cfg(not(unix))]
fn parent_arguments() -> Option<Vec<String>> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_update_shows_the_whole_program() {
        let urn = "urn:pulumi:dev::shop::kubernetes:core/v1:ConfigMap::settings".parse().unwrap();
        for (line, shows_all, replaces) in [
            ("/usr/bin/pulumi preview --diff --stack dev", true, false),
            ("pulumi up -y --replace urn:pulumi:dev::shop::a:b:C::other", true, false),
            ("pulumi up --replace=urn:pulumi:dev::shop::a:b:C::settings", true, true),
            ("pulumi up --target-replace **", false, true),
            ("pulumi up -yt urn:pulumi:x", false, false),
            ("pulumi preview --exclude=urn:pulumi:x", false, false),
            ("pulumi destroy", false, false),
            ("python up", false, false),
        ] {
            let invocation = Invocation::new(line.split(' ').map(str::to_owned).collect());
            assert_eq!((invocation.shows_all(), invocation.replaces(&urn)), (shows_all, replaces), "{line}");
        }
    }
}
