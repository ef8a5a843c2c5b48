//! The commands that change a release. Each means the same in Helm 3 and 4, whatever its flags are called there.

use std::time::Duration;

use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::{Chart, Helm, Release};
use crate::{
    object::yaml,
    process::{Error, Run},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Install,
    Upgrade,
}

impl Action {
    /// The hook events before and after the objects are applied.
    pub fn events(self) -> [&'static str; 2] {
        match self {
            Self::Install => ["pre-install", "post-install"],
            Self::Upgrade => ["pre-upgrade", "post-upgrade"],
        }
    }

    /// The event whose hook made Helm fail.
    pub fn failed_event(self, error: &Error) -> Option<&'static str> {
        self.events().into_iter().find(|event| error.says(event))
    }
}

#[derive(Clone, Default)]
pub struct Options {
    pub wait: bool,
    pub wait_for_jobs: bool,
    pub timeout: Duration,
    pub no_hooks: bool,
    pub description: String,
    pub render_subchart_notes: bool,
    pub post_renderer: String,
    pub take_ownership: bool,
    /// For the record of the revision, as `key=value,key=value`.
    pub labels: String,
    /// Not for a rollback.
    pub disable_openapi_validation: bool,

    // Only for an install.
    pub create_namespace: bool,
    pub skip_crds: bool,
    pub replace: bool,

    // Only for an upgrade or a rollback.
    pub force: bool,
    pub reuse_values: bool,
    pub cleanup_on_fail: bool,
    /// 0 keeps every revision.
    pub max_history: u64,
    pub recreate_pods: bool,
}

impl Helm {
    /// Helm 4 has dropped `--recreate-pods`.
    pub async fn can_recreate_pods(&self) -> Result<bool, Error> {
        self.is_version_3().await
    }
}

impl Release<'_> {
    pub async fn apply(
        &self,
        action: Action,
        (chart, values): (&Chart, &Value),
        options: &Options,
        cancel: &CancellationToken,
    ) -> Result<(), Error> {
        let version = self.helm.version().await?;
        if options.take_ownership && *version < semver::Version::new(3, 17, 0) {
            return Err(Error::Needs(format!("takeOwnership needs Helm 3.17 or later, but this is {version}")));
        }
        let run = match action {
            Action::Install => (self.waiting("install", options).await?)
                // Helm 4 would apply server-side, where other managers' fields are conflicts. Upgrades follow suit.
                .flag("--server-side=false", version.major > 3)
                .flag("--create-namespace", options.create_namespace)
                .flag("--skip-crds", options.skip_crds)
                .flag("--replace", options.replace),
            // Given no values and neither flag, Helm would keep the old ones.
            Action::Upgrade => (self.revising("upgrade", options).await?)
                .flag("--reuse-values", options.reuse_values)
                .flag("--reset-values", !options.reuse_values),
        };
        let mut run = run
            .flag("--wait-for-jobs", options.wait && options.wait_for_jobs)
            .option("--labels", &options.labels)
            .option("--description", &options.description)
            .flag("--render-subchart-notes", options.render_subchart_notes)
            .flag("--take-ownership", options.take_ownership)
            .option("--values", "-")
            .input(yaml::write(values))
            .operand(&chart.path);
        if options.disable_openapi_validation {
            run = self.helm.without_openapi(run.flag("--disable-openapi-validation", true));
        }
        if !options.post_renderer.is_empty() {
            run = self.helm.post_rendered(run, &self.scratch, &options.post_renderer, &[]).await?;
        }
        run.output_until(cancel).await.map(drop)
    }

    pub async fn roll_back(&self, revision: u64, options: &Options, cancel: &CancellationToken) -> Result<(), Error> {
        let run = self.revising("rollback", options).await?.flag("--wait-for-jobs", options.wait_for_jobs);
        run.operand(revision.to_string()).output_until(cancel).await.map(drop)
    }

    /// Returns what Helm says about the objects that it kept. A release that is gone already is no error.
    pub async fn uninstall(&self, options: &Options, cancel: &CancellationToken) -> Result<String, Error> {
        let run = self.waiting("uninstall", options).await?.flag("--ignore-not-found", true);
        let printed = run.output_until(cancel).await?;
        let printed = String::from_utf8_lossy(&printed);
        Ok(printed
            .lines()
            .filter(|line| !line.ends_with("\" uninstalled"))
            .collect::<Vec<_>>()
            .join("\n")
            .trim()
            .into())
    }

    async fn waiting(&self, verb: &'static str, options: &Options) -> Result<Run, Error> {
        // Helm 4's own strategy also waits on custom resources, which existing releases do not expect.
        let wait = if self.helm.is_version_3().await? { "--wait" } else { "--wait=legacy" };
        Ok((self.command(&[verb]).await?)
            .flag(wait, options.wait)
            .option("--timeout", format!("{}s", options.timeout.as_secs()))
            .flag("--no-hooks", options.no_hooks))
    }

    async fn revising(&self, verb: &'static str, options: &Options) -> Result<Run, Error> {
        let is_version_3 = self.helm.is_version_3().await?;
        Ok((self.waiting(verb, options).await?)
            .flag(if is_version_3 { "--force" } else { "--force-replace" }, options.force)
            .flag("--server-side=false", options.force && !is_version_3)
            .flag("--recreate-pods", options.recreate_pods && is_version_3)
            .flag("--cleanup-on-fail", options.cleanup_on_fail)
            .option("--history-max", options.max_history.to_string()))
    }
}
