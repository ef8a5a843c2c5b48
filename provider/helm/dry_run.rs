//! Has Helm make the record of a release's next revision, and do nothing else.
//!
//! `helm template` has no notes, always says revision 1, and adds Helm's built-in APIs to the cluster's. A dry run has
//! none of that. With the storage driver `memory` it takes its history from a file, and asks the cluster only for its
//! versions and for what `lookup` reads. So it does not read every revision and every object one at a time, and a
//! pending revision, a kind that is still to come or an API version that has gone is no obstacle.

use secrecy::SecretString;
use serde_json::{Value, json};

use super::{
    Chart, Helm, Options,
    chart::{self, parity::trim_templates, post_render},
    kubeconfig_file,
};
use crate::{
    object::{json, yaml},
    process::{Error, Scratch},
};

const HISTORY: &str = "history.json";

#[derive(Clone, Copy)]
pub struct DryRun<'a> {
    pub chart: &'a Chart,
    pub name: &'a str,
    pub namespace: &'a str,
    pub values: &'a Value,
    pub options: &'a Options,
    /// The record that is upgraded. `None` for an install.
    pub predecessor: Option<&'a Value>,
    pub kubeconfig: &'a SecretString,
    /// Otherwise `lookup` finds nothing.
    pub looks_up: bool,
}

impl Helm {
    /// The record as Helm 3 would store it, after the post-renderer. It holds secrets.
    pub async fn dry_run(&self, dry_run: DryRun<'_>) -> Result<Value, chart::Error> {
        let printed = self.print_record(dry_run).await.map_err(chart::Error::Render)?;
        let record = json::parse::<Value>(&printed).ok().filter(Value::is_object);
        let mut record = record.ok_or(Error::Failed("the output of `helm` is not a release".into()))?;
        for hook in record.get_mut("hooks").and_then(Value::as_array_mut).into_iter().flatten() {
            if let Some(Value::String(manifest)) = hook.get_mut("manifest") {
                manifest.truncate(manifest.trim_end().len());
            }
        }
        let text = json::text(&record["manifest"]);
        let mut manifest = if text.is_empty() { String::new() } else { trim_templates(text) };
        if !dry_run.options.post_renderer.is_empty() {
            manifest =
                String::from_utf8_lossy(&post_render(self, manifest, &dry_run.options.post_renderer, &[]).await?)
                    .into();
        }
        record["manifest"] = manifest.into();
        Ok(record)
    }

    async fn print_record(&self, dry_run: DryRun<'_>) -> Result<Vec<u8>, Error> {
        let DryRun { chart, name, namespace, values, options, predecessor, kubeconfig, looks_up } = dry_run;
        let scratch = Scratch::new()?;
        let history = scratch.write_secret(HISTORY, json!(Vec::from_iter(predecessor)).to_string())?;
        let kubeconfig = kubeconfig_file(&scratch, kubeconfig)?;
        let run = match predecessor {
            None => self.command(&["install"]).await?,
            // Given no values and neither flag, Helm would keep the old ones.
            Some(_) => (self.command(&["upgrade"]).await?)
                .flag("--reuse-values", options.reuse_values)
                .flag("--reset-values", !options.reuse_values),
        };
        // Helm cuts the variable at a colon, which the name of the temporary directory can have.
        let run = match history.to_string_lossy().contains(':') {
            true => run.within(scratch.path()).variable("HELM_MEMORY_DRIVER_DATA", Some(HISTORY)),
            false => run.variable("HELM_MEMORY_DRIVER_DATA", Some(&history)),
        };
        run.variable("HELM_DRIVER", Some("memory"))
            // Helm never trusts its cache of discovery, so it is given no directory to write one to.
            .variable("KUBECACHEDIR", Some(&history))
            .option("--dry-run", if looks_up { "server" } else { "client" })
            .option("--output", "json")
            .option("--kubeconfig", kubeconfig)
            .option("--namespace", namespace)
            .flag("--render-subchart-notes", options.render_subchart_notes)
            .option("--values", "-")
            .input(yaml::write(values))
            .operand(name)
            .operand(&chart.path)
            .output()
            .await
    }
}
