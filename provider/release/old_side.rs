//! Renders the base again without the cluster, so that a preview can hide what that has looked up.

use super::{Error, next::Next};
use crate::{
    helm::{DryRun, File, Options},
    object::{json::items, yaml},
    revision::{blind::Blind, record::Record},
    secrets::lookup::may_read_secrets,
};

const ABOUT: &str = "Chart.yaml";

/// `None` if the base has read no Secret.
pub async fn blind(next: &Next<'_>) -> Result<Option<Blind>, Error> {
    let (base, new_files) = (&next.history.base, next.chart.files()?);
    let reads = |content: &[u8]| may_read_secrets(&String::from_utf8_lossy(content));
    let declares_subcharts = base.iter().any(|it| !items(&it.chart_metadata()["dependencies"]).is_empty());
    // A subchart need not be declared, and the new chart is then the only sign of it.
    let subcharts: Vec<_> = new_files.iter().filter(|it| it.path.starts_with("charts/")).cloned().collect();
    let has_read = |record: &Record| {
        record.chart_files().any(|(_, it)| reads(&it)) || may_read_secrets(&record.all_values().to_string())
    };
    if !declares_subcharts && !subcharts.iter().any(|it| reads(&it.content)) && !base.iter().any(has_read) {
        return Ok(None);
    }

    let new_about = new_files.iter().find(|it| it.path == ABOUT).and_then(|it| yaml::read(&it.content).ok()?.pop());
    let mut blind = Blind::new(declares_subcharts || !subcharts.is_empty());
    for record in base {
        // The new chart's subcharts stand in for its own. Where they differ, more is hidden and never less.
        let mut about = record.chart_metadata().clone();
        if let Some(fields) = about.as_object_mut() {
            fields.insert("dependencies".into(), new_about.as_ref().map(|it| it["dependencies"].clone()).into());
        }
        let own = record.chart_files().chain([(ABOUT, yaml::write(&about).into())]);
        let files = own.map(|(path, content)| File { path: path.to_owned(), content }).chain(subcharts.iter().cloned());
        match render(next, record, &files.collect::<Vec<_>>()).await {
            Ok(rendered) => blind.add_rendering(rendered.objects.iter().chain(&rendered.hook_objects())),
            Err(_) => {
                record.chart_files().for_each(|(_, it)| blind.add_template(&String::from_utf8_lossy(&it)));
                blind.add_values(&record.all_values());
            }
        }
    }
    Ok(Some(blind))
}

async fn render(next: &Next<'_>, record: &Record, files: &[File]) -> Result<Record, Error> {
    let (storage, chart) = (next.storage, &next.chart.with_files(files)?);
    let (values, kubeconfig) = (&record.all_values(), &storage.cluster.kubeconfig().await?);
    let options = &Options { reuse_values: false, ..next.options.clone() };
    let (name, namespace) = (storage.name, storage.namespace);
    let install = DryRun { chart, name, namespace, values, options, predecessor: None, kubeconfig, looks_up: false };
    if record.revision > 1 {
        let predecessor = Some(&record.as_predecessor(record.revision - 1, false));
        // Many charts refuse an upgrade for which they find no password.
        if let Ok(rendered) = storage.provider.helm.dry_run(DryRun { predecessor, ..install }).await {
            return Ok(Record::new(rendered)?);
        }
    }
    Ok(Record::new(storage.provider.helm.dry_run(install).await?)?)
}
