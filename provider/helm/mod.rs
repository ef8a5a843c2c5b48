//! The `helm` program, version 3 or 4.

pub mod actions;
mod api_versions;
mod archive;
pub mod chart;
mod contents;
mod downloads;
mod dry_run;
mod fingerprint;
mod options;
mod plugin;
mod pull;
mod sql;
mod template;

use std::{collections::HashMap, path::PathBuf};

pub use archive::File;
pub use chart::open::{Chart, Dependencies};
pub use contents::Contents;
pub use downloads::exact;
pub use dry_run::DryRun;
pub use options::Options;
pub use pull::{Remote, Repository};
use secrecy::{ExposeSecret, SecretString};
use semver::Version;
pub use sql::Database;
pub use template::{Capabilities, INTERCEPT, Template, wrapped};
use tokio::sync::OnceCell;

use crate::{
    cluster::Cluster,
    environment::Environment,
    process::{Error, Run, Scratch, program},
    secrets::Redactor,
    settings::Settings,
};

/// The first with `--dry-run=server`, `--plain-http` and `get metadata`.
const OLDEST: Version = Version::new(3, 13, 0);
const INSTALL: &str = "Install Helm 3.13 or later (https://helm.sh/docs/intro/install/), and put it on PATH, or name it \
                       in `kubernetes:helmPath` or PULUMI_K8S_HELM_PATH";
const MAX_NAME_LENGTH: usize = 53;

/// These would point Helm at another cluster or user than the provider's.
const CLUSTER_VARIABLES: [&str; 9] = [
    "HELM_KUBEAPISERVER",
    "HELM_KUBEASGROUPS",
    "HELM_KUBEASUSER",
    "HELM_KUBECAFILE",
    "HELM_KUBECONTEXT",
    "HELM_KUBEINSECURE_SKIP_TLS_VERIFY",
    "HELM_KUBETLS_SERVER_NAME",
    "HELM_KUBETOKEN",
    "HELM_NAMESPACE",
];

/// One per provider. It runs nothing until it is used.
pub struct Helm {
    /// A path, or a name on `PATH`.
    pub program: String,
    driver: Option<String>,
    environment: Environment,
    /// Where the objects of its charts go, unless that is a directory.
    cluster: Option<Cluster>,
    secrets: Redactor,
    variables: Vec<(&'static str, Option<String>)>,
    version: OnceCell<Version>,
    paths: OnceCell<HashMap<String, String>>,
    downloads: downloads::Downloads,
}

impl Helm {
    pub fn new(settings: &Settings, environment: Environment, cluster: Option<Cluster>, secrets: Redactor) -> Self {
        let chosen = [
            // Only `Database` has Helm read records. With another driver, every command would connect to it first.
            ("HELM_DRIVER", Some("secret".into())),
            ("HELM_PLUGINS", settings.helm.plugins_path.clone()),
            ("HELM_REGISTRY_CONFIG", settings.helm.registry_config_path.clone()),
            ("HELM_REPOSITORY_CONFIG", settings.helm.repository_config_path.clone()),
            ("HELM_REPOSITORY_CACHE", settings.helm.repository_cache.clone()),
            ("HELM_QPS", settings.connection.qps.map(|qps| qps.to_string())),
            ("HELM_BURST_LIMIT", settings.connection.burst.map(|burst| burst.to_string())),
        ];
        // In debug mode Helm prints values and manifests along with its errors.
        let removed = CLUSTER_VARIABLES.into_iter().chain(["HELM_DEBUG"]).map(|name| (name, None));
        Self {
            program: settings.helm.path.clone().unwrap_or_else(|| program::locate("helm")),
            variables: chosen.into_iter().filter(|(_, value)| value.is_some()).chain(removed).collect(),
            driver: settings.helm.driver.clone(),
            environment,
            cluster,
            secrets,
            version: OnceCell::new(),
            paths: OnceCell::new(),
            downloads: downloads::Downloads::default(),
        }
    }

    pub async fn version(&self) -> Result<&Version, Error> {
        let needs = |obstacle: String| Error::Needs(format!("Helm charts need Helm, but {obstacle}. {INSTALL}"));
        let ask = || async {
            let printed = match self.command_of_any_version(&["version", "--short"]).output().await {
                Err(Error::NotFound { program }) if program.contains(std::path::is_separator) => {
                    return Err(needs(format!("there is no program {program}")));
                }
                Err(error @ Error::NotFound { .. }) => return Err(needs(error.to_string())),
                Err(error) => return Err(needs(format!("`helm version` failed: {error}"))),
                Ok(printed) => printed,
            };
            match parse_version(&String::from_utf8_lossy(&printed)) {
                Some(version) if version >= OLDEST => Ok(version),
                Some(version) => Err(needs(format!("version {version} is too old"))),
                None => Err(needs(format!("`{}` does not tell its version", self.program))),
            }
        };
        self.version.get_or_try_init(ask).await
    }

    async fn is_version_3(&self) -> Result<bool, Error> {
        Ok(self.version().await?.major == 3)
    }

    async fn command(&self, words: &[&'static str]) -> Result<Run, Error> {
        self.version().await?;
        Ok(self.command_of_any_version(words))
    }

    fn command_of_any_version(&self, words: &[&'static str]) -> Run {
        let with_variable = |run: Run, (name, value): &(&str, Option<String>)| run.variable(name, value.as_ref());
        // Go would otherwise spend a third of a short run on collecting a heap of a few megabytes.
        let run = Run::new(&self.program, words, &self.secrets)
            .variable("GOGC", self.environment.get("GOGC").or(Some("400")));
        self.variables.iter().fold(run, with_variable)
    }

    /// A location of Helm's, by the variable that would override it.
    async fn path(&self, variable: &str) -> Result<PathBuf, Error> {
        let ask = || async {
            let printed = self.command(&["env"]).await?.output().await?;
            let printed = String::from_utf8_lossy(&printed);
            let pairs = printed.lines().filter_map(|line| line.split_once('='));
            Ok::<_, Error>(pairs.map(|(name, value)| (name.to_owned(), value.trim_matches('"').to_owned())).collect())
        };
        let path = self.paths.get_or_try_init(ask).await?.get(variable).map(PathBuf::from);
        path.ok_or_else(|| Error::Failed(format!("`helm env` does not tell {variable}")))
    }
}

/// The file that points Helm at the provider's cluster.
fn kubeconfig_file(scratch: &Scratch, kubeconfig: &SecretString) -> Result<PathBuf, Error> {
    scratch.write_secret("kubeconfig", kubeconfig.expose_secret())
}

/// Helm's own rule, checked early so that the error names the input.
pub fn check_release_name(name: &str) -> Result<(), Error> {
    let is_label = |label: &str| {
        let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        !label.is_empty() && label.chars().all(allowed) && !label.starts_with('-') && !label.ends_with('-')
    };
    if name.len() <= MAX_NAME_LENGTH && name.split('.').all(is_label) {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "{name:?} is not a valid release name: it must be a lower-case DNS name of at most {MAX_NAME_LENGTH} characters"
    )))
}

/// Packagers append their own suffixes, as in `v3.19.0+distribution+g5a0d4fe`, and some builds lack the patch level.
fn parse_version(printed: &str) -> Option<Version> {
    let mut numbers = printed.split_once('v')?.1.split(|c: char| !c.is_ascii_digit()).map(str::parse);
    Some(Version::new(numbers.next()?.ok()?, numbers.next()?.ok()?, numbers.next().and_then(Result::ok).unwrap_or(0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_read_whatever_follows_them() {
        assert_eq!(parse_version("v3.19.2+distribution+g5a0d4fe\n"), Some(Version::new(3, 19, 2)));
        assert_eq!(parse_version("v4.2+unreleased"), Some(Version::new(4, 2, 0)));
        assert_eq!(parse_version("Client: v2.17.0+ga690bad"), Some(Version::new(2, 17, 0)));
        assert_eq!(parse_version("helm"), None);
    }

    #[test]
    fn release_names_are_dns_names() {
        assert!(check_release_name("shop-1.eu").is_ok());
        for name in ["", "Shop", "--debug", "a/b", "a..b", &"a".repeat(54)] {
            assert!(check_release_name(name).is_err(), "{name}");
        }
    }
}
