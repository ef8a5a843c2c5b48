//! From a chart and its values to objects and hooks.

use std::collections::BTreeSet;

use super::{Error, parity};
use crate::{
    cluster::{self, Cluster},
    helm::Helm,
    helm::{Capabilities, Chart, Template},
    manifest::{self, Manifest},
    object::{Object, annotation::HELM_HOOK, yaml},
    process::Run,
    revision::hook,
};

pub const ORIGIN: &str = "the rendered chart";
const POST_RENDERED: &str = "the output of the post-renderer";

/// What one revision of a chart consists of.
#[derive(Default)]
pub struct Rendered {
    pub objects: Vec<Manifest>,
    pub hooks: Vec<Manifest>,
}

/// The post-renderer does not see the hooks.
pub async fn render(
    helm: &Helm,
    template: Template<'_>,
    post_renderer: &str,
    arguments: &[&str],
) -> Result<Rendered, Error> {
    let text = parity::template(helm, template).await?;
    // Only a whole document of a template can be a hook: no item of a list, and nothing from a `crds` directory.
    let is_hook = |it: &Object| hook::is_hook(it) && !template.chart.contents.false_hooks.contains(&it.reference());
    let (mut objects, mut hooks) = (Vec::new(), Vec::new());
    for (place, document) in manifest::documents(ORIGIN, &text)? {
        let document = Object::new(document);
        let events = document.annotation(HELM_HOOK).filter(|_| is_hook(&document)).map(str::to_owned);
        for mut item in manifest::flatten(place, document.into_value()) {
            match &events {
                Some(events) => {
                    item.object.set(&["metadata", "annotations", HELM_HOOK], events.as_str());
                    hooks.push(item);
                }
                None => objects.push(item),
            }
        }
    }
    if post_renderer.is_empty() {
        return Ok(Rendered { objects, hooks });
    }

    // The text goes on as Helm wrote it, since post-renderers also match on comments and layout.
    let is_ordinary = |document: &&str| {
        !yaml::read(document.as_bytes()).is_ok_and(|read| read.into_iter().any(|it| is_hook(&it.into())))
    };
    let text = String::from_utf8_lossy(&text);
    let ordinary = text.split("\n---\n").filter(is_ordinary).collect::<Vec<_>>().join("\n---\n");
    let filtered = post_render(helm, ordinary + "\n", post_renderer, arguments).await?;
    Ok(Rendered { objects: manifest::read(POST_RENDERED, &filtered)?, hooks })
}

/// Runs the program ourselves, since Helm 4 would give it the hooks too, in another layout, and hide its error.
pub async fn post_render(helm: &Helm, text: String, program: &str, arguments: &[&str]) -> Result<Vec<u8>, Error> {
    let had_objects = !manifest::read(ORIGIN, text.as_bytes()).is_ok_and(|objects| objects.is_empty());
    let filtered =
        Run::new(program, arguments, &helm.secrets).input(text).output().await.map_err(Error::PostRenderer)?;
    // Taking it at its word would delete every object of the chart.
    if had_objects && manifest::read(POST_RENDERED, &filtered)?.is_empty() {
        let problem = "the post-renderer printed no objects";
        return Err(manifest::Error::Object { place: program.to_owned(), problem }.into());
    }
    Ok(filtered)
}

/// Fills in the capabilities that are not given. An API that is down is not absent, so it has whichever kinds the chart
/// asks about. Returns such APIs, if the chart mentions them.
pub async fn discover(
    cluster: &Cluster,
    chart: &Chart,
    capabilities: &mut Capabilities,
) -> Result<Vec<String>, cluster::Error> {
    if capabilities.kube_version.is_empty() {
        let version = cluster.version().await?;
        (capabilities.kube_version, capabilities.reported_minor) = (version.git_version, Some(version.reported_minor));
    }
    if !capabilities.api_versions.is_empty() {
        return Ok(Vec::new());
    }
    let mut apis = cluster.apis().await?;
    let mut names: BTreeSet<_> =
        apis.resources.iter().flat_map(|it| [it.gvk.api_version(), it.gvk.to_string()]).collect();
    let mentions = |api: &str| -> Vec<String> {
        let is_below = |it: &&String| it.strip_prefix(api).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        chart.contents.api_mentions.iter().filter(is_below).cloned().collect()
    };
    names.extend(apis.down.iter().flat_map(|api| mentions(api).into_iter().chain([api.clone()])));
    capabilities.api_versions = names.into_iter().collect();
    apis.down.retain(|api| !mentions(api).is_empty());
    Ok(apis.down)
}
