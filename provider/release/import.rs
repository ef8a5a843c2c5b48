//! The inputs of a release that was installed by something else. Helm does not record where a chart came from.

use super::{history::storage::Storage, spec};
use crate::{
    helm::{Dependencies, chart::locate},
    property::Properties,
    provider::Provider,
    revision::record::Record,
};

pub async fn inputs(release: &Storage<'_>, stored: &Record) -> Properties {
    let (chart, version) = chart(release.provider, stored).await;
    let mut inputs = spec::blank();
    let texts = [("name", release.name), ("namespace", release.namespace), ("chart", &chart), ("version", &version)];
    inputs.extend(texts.map(|(key, text)| (key.to_owned(), text.into())));
    inputs.insert("values".into(), stored.values.clone());
    Properties(inputs)
}

/// A likely chart in the working directory, else in a repository that Helm knows, else just its name.
async fn chart(provider: &Provider, Record { chart, version, .. }: &Record) -> (String, String) {
    let paths = [format!("{chart}-{version}"), format!("{chart}-{version}.tgz"), chart.clone(), format!("{chart}.tgz")];
    for path in paths.into_iter().filter(|path| locate::is_local(path)) {
        if let Ok(local) = provider.helm.open(path.as_ref(), Dependencies::Require, None).await {
            return (path, local.contents.version);
        }
    }
    (provider.helm.find(chart, version).await.unwrap_or_else(|| chart.clone()), version.clone())
}
