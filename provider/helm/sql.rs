//! A release whose records are in a database. Only Helm can read and write those, so it does the whole operation.

use std::path::PathBuf;

use secrecy::SecretString;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{Chart, Helm, Options};
use crate::{
    object::{json, yaml},
    process::{Error, Run, Scratch},
    revision::{history::Entry, hook::Action},
};

/// A release by its name, whether or not it exists.
pub struct Database<'a> {
    helm: &'a Helm,
    name: &'a str,
    namespace: &'a str,
    scratch: Scratch,
    kubeconfig: PathBuf,
}

impl<'a> Database<'a> {
    pub fn new(helm: &'a Helm, name: &'a str, namespace: &'a str, kubeconfig: &SecretString) -> Result<Self, Error> {
        let scratch = Scratch::new()?;
        Ok(Self { helm, name, namespace, kubeconfig: super::kubeconfig_file(&scratch, kubeconfig)?, scratch })
    }

    /// Oldest first.
    pub async fn entries(&self) -> Result<Vec<Entry>, Error> {
        let listed = match self.read(&["history"], "").await {
            Err(error) if error.says("release: not found") => return Ok(Vec::new()),
            listed => listed?,
        };
        let entry =
            |it: &Value| Some(Entry { revision: it["revision"].as_u64()?, status: it["status"].as_str()?.into() });
        Ok(json::items(&listed).iter().filter_map(entry).collect())
    }

    /// The record without the chart's files, and its labels.
    pub async fn record(&self, revision: u64) -> Result<(Value, Value), Error> {
        let revision = revision.to_string();
        // One after the other, since they share the kubeconfig.
        let mut record = self.read(&["status"], &revision).await?;
        let about = self.read(&["get", "metadata"], &revision).await?;
        let chart = json!({"name": about["chart"], "version": about["version"], "appVersion": about["appVersion"]});
        json::overlay(&mut record, json!({"chart": {"metadata": chart}}));
        Ok((record, about["labels"].clone()))
    }

    /// `labels` is a map.
    pub async fn apply(
        &self,
        action: Action,
        (chart, values, labels): (&Chart, &Value, &Value),
        options: &Options,
        cancel: &CancellationToken,
    ) -> Result<(), Error> {
        let is_version_3 = self.helm.is_version_3().await?;
        let run = self.waiting(action.verb(), options).await?;
        let run = match action {
            Action::Install => run
                .flag("--create-namespace", options.create_namespace)
                .flag("--skip-crds", options.skip_crds)
                .flag("--replace", true),
            _ => run
                .flag("--reuse-values", options.reuse_values)
                .flag("--reset-values", !options.reuse_values)
                .flag(if is_version_3 { "--force" } else { "--force-replace" }, options.force)
                .flag("--cleanup-on-fail", options.cleanup_on_fail)
                .option("--history-max", options.max_history.to_string()),
        };
        let labels = labels.as_object().into_iter().flatten().map(|(key, it)| format!("{key}={}", json::text(it)));
        let mut run = run
            .flag("--server-side=false", !is_version_3)
            .flag(if is_version_3 { "--atomic" } else { "--rollback-on-failure" }, options.atomic)
            .flag("--wait-for-jobs", options.wait && options.wait_for_jobs)
            .option("--labels", labels.collect::<Vec<_>>().join(","))
            .option("--description", &options.description)
            .flag("--render-subchart-notes", options.render_subchart_notes)
            .flag("--take-ownership", options.take_ownership)
            .option("--values", "-")
            .input(yaml::write(values))
            .operand(&chart.path);
        if !options.post_renderer.is_empty() {
            run = self.helm.post_rendered(run, &self.scratch, &options.post_renderer, &[]).await?;
        }
        run.output_until(cancel).await.map(drop)
    }

    pub async fn uninstall(&self, options: &Options, cancel: &CancellationToken) -> Result<(), Error> {
        self.waiting("uninstall", options).await?.output_until(cancel).await.map(drop)
    }

    async fn waiting(&self, verb: &'static str, options: &Options) -> Result<Run, Error> {
        // Helm 4's own strategy also waits on custom resources, which existing releases do not expect.
        let wait = if self.helm.is_version_3().await? { "--wait" } else { "--wait=legacy" };
        Ok((self.command(&[verb]).await?)
            .flag(wait, options.wait)
            .option("--timeout", format!("{}s", options.timeout.as_secs()))
            .flag("--no-hooks", options.no_hooks))
    }

    async fn read(&self, words: &[&'static str], revision: &str) -> Result<Value, Error> {
        let printed =
            self.command(words).await?.option("--output", "json").option("--revision", revision).output().await?;
        json::parse(&printed).map_err(|error| Error::Failed(format!("the output of `helm` cannot be read: {error}")))
    }

    async fn command(&self, words: &[&'static str]) -> Result<Run, Error> {
        let run = self.helm.command(words).await?.option("--kubeconfig", &self.kubeconfig);
        Ok(run
            .variable("HELM_DRIVER", self.helm.driver.as_ref())
            .option("--namespace", self.namespace)
            .operand(self.name))
    }
}
