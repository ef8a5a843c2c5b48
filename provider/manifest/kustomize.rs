//! `kustomize build`, or the same built into kubectl.

use semver::Version;

use super::git;
use crate::{
    process::{Error, Run, program},
    secrets::Redactor,
};

const OLDEST_MAJOR: u64 = 5;
/// The first that works with Helm 4.
const KNOWS_HELM_4: Version = Version::new(5, 8, 1);
/// Tells this executable that Kustomize runs it as Helm, and where Helm is.
pub const REAL_HELM: &str = "PULUMI_K8S_HELM_FOR_KUSTOMIZE";
const INSTALL: &str = "Install Kustomize 5 (https://kubectl.docs.kubernetes.io/installation/kustomize/) or kubectl 1.27 \
                       or later, and put it on PATH";

/// Each program, how it tells the version of Kustomize, and its build command.
const PROGRAMS: [(&str, &[&str], &str); 2] =
    [("kustomize", &["version"], "build"), ("kubectl", &["version", "--client"], "kustomize")];

#[derive(Clone, Copy)]
pub struct Options {
    /// Helm charts and plugins. Exec functions stay off.
    pub extensions: bool,
    /// Files outside the kustomization's directory may be read.
    pub unrestricted: bool,
}

pub struct Found {
    program: String,
    build: &'static str,
    /// `None` for a build from source.
    pub version: Option<Version>,
}

/// `kustomize`, which is a path or a name on `PATH`, or else kubectl.
pub async fn find(kustomize: &str, secrets: &Redactor) -> Result<Found, Error> {
    let mut obstacle = "neither `kustomize` nor `kubectl` is on PATH".to_owned();
    for (program, version, build) in PROGRAMS {
        let program = if program == "kustomize" { kustomize } else { program };
        let version = match Run::new(program, version, secrets).output().await {
            Err(Error::NotFound { .. }) => continue,
            printed => parse_version(&String::from_utf8_lossy(&printed?)),
        };
        match version.as_ref().map(|version| version.major).filter(|major| *major < OLDEST_MAJOR) {
            Some(major) => obstacle = format!("`{program}` has Kustomize {major}, which is too old"),
            None => return Ok(Found { program: program.to_owned(), build, version }),
        }
    }
    Err(Error::Needs(format!("building a kustomization needs Kustomize, but {obstacle}. {INSTALL}")))
}

/// The YAML that a directory or a Git URL builds to.
pub async fn build(target: &str, options: Options, helm: &str, secrets: &Redactor) -> Result<Vec<u8>, Error> {
    let Found { program, build, version } = find(&program::locate("kustomize"), secrets).await?;
    let mut run = Run::new(&program, &[build], secrets)
        .flag("--enable-helm", options.extensions)
        .flag("--enable-alpha-plugins", options.extensions)
        .flag("--load-restrictor=LoadRestrictionsNone", options.unrestricted);
    if options.extensions {
        run = match std::env::current_exe().ok().filter(|_| version.is_none_or(|version| version < KNOWS_HELM_4)) {
            Some(own) => run.option("--helm-command", own).variable(REAL_HELM, Some(helm)),
            None => run.option("--helm-command", helm),
        };
    }
    git::operand(run, target).output().await
}

/// `None` for a build from source, which has no version.
fn parse_version(printed: &str) -> Option<Version> {
    let about_kustomize = printed.split_once("Kustomize Version:").map_or(printed, |parts| parts.1);
    about_kustomize
        .split('v')
        .skip(1)
        .find_map(|rest| rest.split(|c: char| !c.is_ascii_digit() && c != '.').next()?.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_found_in_what_each_program_prints() {
        assert_eq!(parse_version("v5.8.1\n"), Some(Version::new(5, 8, 1)));
        assert_eq!(parse_version("{Version:kustomize/v4.5.7 GitCommit:56d82a8}"), Some(Version::new(4, 5, 7)));
        assert_eq!(parse_version("Client Version: v1.34.3\nKustomize Version: v5.7.1\n"), Some(Version::new(5, 7, 1)));
        assert_eq!(parse_version("(devel)"), None);
    }
}
