//! Makes a chart render as with the Helm 3 that the Go provider embeds, whichever Helm runs it.
//!
//! Helm is given an edited copy of the chart, and never other values. So what a release stores as the user's values
//! is the user's alone, also for `reuseValues`.

mod capabilities;
mod live;
mod nulls;

use std::collections::HashSet;

use serde_json::Value;

use super::{Error, discover, tree::Tree};
use crate::{
    helm::Helm,
    helm::{Chart, File, Template},
    object::yaml,
    report::Reporter,
};

/// Versions of the Go provider embed either. They differ little, and where they do, the live objects decide.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Embedded {
    Helm318,
    Helm320,
}

/// The YAML of a chart, as `Helm::template` describes it.
pub async fn template(helm: &Helm, template: Template<'_>) -> Result<Vec<u8>, Error> {
    match candidates(helm, template).await? {
        (only, None) => text(helm, template, &only).await,
        (older, Some(newer)) => Ok(choose(helm, template, older, newer).await?.1),
    }
}

/// The chart to install or upgrade with. `template` has the values that the revision will have, reused ones too.
pub async fn installable(helm: &Helm, template: Template<'_>) -> Result<Chart, Error> {
    let (older, newer) = candidates(helm, template).await?;
    let (Some(newer), Some(cluster)) = (newer, &helm.cluster) else { return Ok(older) };
    let mut capabilities = Default::default();
    discover(cluster, template.chart, &mut capabilities).await?;
    match choose(helm, Template { capabilities: &capabilities, ..template }, older.clone(), newer).await {
        // The install itself says what is wrong with the chart.
        Err(Error::Render(_)) => Ok(older),
        chosen => Ok(chosen?.0),
    }
}

/// Says what cannot be made up for.
pub async fn warn(helm: &Helm, reporter: &Reporter, template: Template<'_>) -> Result<(), Error> {
    let version = helm.version().await?;
    if let Some(warning) = capabilities::caveat(template, version, || template.chart.files())? {
        reporter.warn(warning);
    }
    Ok(())
}

/// The chart for the older Helm, and that for the newer if it is another.
async fn candidates(helm: &Helm, template: Template<'_>) -> Result<(Chart, Option<Chart>), Error> {
    let version = helm.version().await?;
    let files = template.chart.files()?;
    let tree = Tree::new(&files, template.values);
    let [older, newer] = [Embedded::Helm318, Embedded::Helm320].map(|it| nulls::outcomes(&tree, template.values, it));
    let edited = |embedded, own: &[nulls::Outcome], other: &[nulls::Outcome]| {
        let mut files = files.clone();
        capabilities::write_in(&mut files, template.capabilities, template.is_live(), version, embedded);
        if version.major > 3 {
            files.iter_mut().for_each(keep_first_document);
            nulls::enforce(&mut files, own.iter());
        } else {
            let agreed: HashSet<_> = other.iter().collect();
            nulls::enforce(&mut files, own.iter().filter(|outcome| !agreed.contains(outcome)));
        }
        files
    };
    let (older, newer) = (edited(Embedded::Helm318, &older, &newer), edited(Embedded::Helm320, &newer, &older));
    let chart =
        |edited: &[File]| if edited == files { Ok(template.chart.clone()) } else { template.chart.with_files(edited) };
    Ok((chart(&older)?, (newer != older).then(|| chart(&newer)).transpose()?))
}

async fn choose(helm: &Helm, template: Template<'_>, older: Chart, newer: Chart) -> Result<(Chart, Vec<u8>), Error> {
    match tokio::join!(text(helm, template, &older), text(helm, template, &newer)) {
        (Ok(first), Ok(second)) if live::prefers_second(helm, template.namespace, &first, &second).await? => {
            Ok((newer, second))
        }
        (Err(_), Ok(second)) => Ok((newer, second)),
        (first, _) => Ok((older, first?)),
    }
}

async fn text(helm: &Helm, template: Template<'_>, chart: &Chart) -> Result<Vec<u8>, Error> {
    let printed = helm.template(Template { chart, ..template }).await.map_err(Error::Render)?;
    Ok(String::from_utf8(printed).map_or_else(|other| other.into_bytes(), |text| trim_templates(&text).into_bytes()))
}

/// Helm 4 merges all documents of a `values.yaml`.
fn keep_first_document(file: &mut File) {
    if file.path_in_its_chart() == "values.yaml"
        && file.content.windows(4).any(|start| start == b"\n---")
        && let Ok([first @ Value::Object(_), _, ..]) = yaml::read(&file.content).as_deref()
    {
        file.content = yaml::write(first).into_bytes();
    }
}

/// Helm 4 keeps the white space at the end of a template, where it may belong to a block scalar.
pub fn trim_templates(text: &str) -> String {
    const START: &str = "\n---\n# Source: ";
    let is_template = |document: &str| document.lines().take(2).any(|line| line.contains("/templates/"));
    let documents: Vec<_> = text.split(START).map(|it| if is_template(it) { it.trim_end() } else { it }).collect();
    documents.join(START) + "\n"
}
