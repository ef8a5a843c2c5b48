//! What a registry's answer means for the Pods that are to pull an image.

use std::{collections::BTreeSet, fmt};

use serde_json::Value;

use super::{Code, Forecast, Proof};
use crate::{
    diagnosis::scheduling::placement,
    object::{
        Object,
        json::{items, text},
        template,
    },
    property::value::is_unknown_text,
    readiness::{Finding, Level},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Found {
    /// Empty if the image does not say.
    For(Vec<Platform>),
    Absent,
    /// With the reason.
    Unknown(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Platform {
    pub os: String,
    pub architecture: String,
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.os, self.architecture)
    }
}

/// The containers whose image the workload has not had before, and may pull.
pub fn new_in<'a>(before: Option<&Object>, workload: &'a Object) -> Vec<&'a Value> {
    let is_old = |image: &Value| {
        before.is_some_and(|it| template::containers(template::spec(it)).any(|old| old["image"] == *image))
    };
    let is_pulled = |it: &&Value| {
        let image = text(&it["image"]);
        !image.is_empty() && !is_unknown_text(image) && it["imagePullPolicy"] != "Never" && !is_old(&it["image"])
    };
    template::containers(template::spec(workload)).filter(is_pulled).collect()
}

/// `nodes` is `None` if they cannot be listed.
pub fn forecast(workload: &Object, container: &Value, found: &Found, nodes: Option<&[Object]>) -> Option<Forecast> {
    let (subject, image) = (workload.reference(), text(&container["image"]));
    let open = nodes.into_iter().flatten().filter(|node| placement::selects(template::spec(workload), node));
    let (with_it, pulling): (Vec<_>, Vec<_>) = open.partition(|node| needs_no_pull(container, node));
    let (problem, next, is_everywhere) = match found {
        _ if pulling.is_empty() && !with_it.is_empty() => return None,
        Found::Unknown(reason) => return Some(Forecast::unchecked(subject, format!("image \"{image}\": {reason}"))),
        Found::Absent => {
            ("is not in its registry".to_owned(), "check the image's name and tag, and that it was pushed", true)
        }
        Found::For(_) if nodes.is_none() => {
            return Some(Forecast::unchecked(subject, "the nodes cannot be listed, to learn their architecture"));
        }
        Found::For(built) => {
            let wanted: BTreeSet<_> = pulling.into_iter().filter_map(platform).collect();
            let lacking: Vec<_> = wanted.iter().filter(|it| !built.contains(it)).map(Platform::to_string).collect();
            if built.is_empty() || lacking.is_empty() {
                return None;
            }
            let next = "build the image for the node's architecture, or select nodes by kubernetes.io/arch";
            (format!("is not built for {}", lacking.join(" or ")), next, lacking.len() == wanted.len())
        }
    };
    let level = if is_everywhere && with_it.is_empty() { Level::Stuck } else { Level::Warning };
    let cause = format!("image \"{image}\" of container \"{}\" {problem}", text(&container["name"]));
    let forecast = Forecast::new(subject, Code::MissingImage, "start", Finding::new(level, cause).next(next));
    // A resource of another package may build it in this very run.
    Some(Forecast { proof: Proof::NearMiss, ..forecast })
}

fn platform(node: &Object) -> Option<Platform> {
    let (os, architecture) = (node.label("kubernetes.io/os")?, node.label("kubernetes.io/arch")?);
    Some(Platform { os: os.to_owned(), architecture: architecture.to_owned() })
}

/// An image without a fixed tag is pulled every time, unless the container says otherwise.
fn needs_no_pull(container: &Value, node: &Object) -> bool {
    let image = text(&container["image"]);
    let has_tag = image.rsplit('/').next().is_some_and(|it| it.contains(':'));
    let is_always = match text(&container["imagePullPolicy"]) {
        "" => !has_tag || image.ends_with(":latest"),
        policy => policy == "Always",
    };
    let tagged = if has_tag { image.to_owned() } else { format!("{image}:latest") };
    let is_it = |name: &Value| {
        text(name).strip_suffix(&tagged).is_some_and(|it| ["", "docker.io/", "docker.io/library/"].contains(&it))
    };
    !is_always && node.list_at("/status/images").iter().flat_map(|it| items(&it["names"])).any(is_it)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pod(spec: Value) -> Object {
        Object::new(json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": spec}))
    }

    #[test]
    fn only_a_node_that_must_pull_what_is_not_there_counts() {
        let node = |architecture: &str, image: &str| {
            let labels = json!({"kubernetes.io/os": "linux", "kubernetes.io/arch": architecture});
            Object::new(json!({"metadata": {"labels": labels}, "status": {"images": [{"names": [image]}]}}))
        };
        let intel = Found::For(vec![Platform { os: "linux".into(), architecture: "amd64".into() }]);
        let (amd, arm, loaded) = (node("amd64", ""), node("arm64", ""), node("amd64", "docker.io/library/web:1"));
        let (any, only_amd) = (json!({}), json!({"kubernetes.io/arch": "amd64"}));
        for (found, nodes, selector, policy, expected) in [
            (&intel, vec![amd.clone()], &any, "", None),
            (&intel, vec![arm.clone()], &any, "", Some(Level::Stuck)),
            (&intel, vec![amd.clone(), arm.clone()], &any, "", Some(Level::Warning)),
            (&intel, vec![amd.clone(), arm.clone()], &only_amd, "", None),
            (&Found::For(Vec::new()), vec![arm], &any, "", None),
            (&Found::Absent, vec![], &any, "", Some(Level::Stuck)),
            (&Found::Absent, vec![loaded.clone()], &any, "", None),
            (&Found::Absent, vec![loaded.clone()], &any, "Always", Some(Level::Stuck)),
            (&Found::Absent, vec![loaded, amd.clone()], &any, "", Some(Level::Warning)),
            (&Found::Unknown("down".into()), vec![amd], &any, "", Some(Level::Note)),
        ] {
            let container = json!({"name": "main", "image": "web:1", "imagePullPolicy": policy});
            let level = forecast(&pod(json!({"nodeSelector": selector})), &container, found, Some(&nodes));
            assert_eq!(level.map(|it| it.finding.level), expected, "{found:?} {nodes:?} {selector} {policy}");
        }
    }

    #[test]
    fn an_image_that_it_had_or_never_pulls_is_not_new() {
        let before = pod(json!({"containers": [{"image": "a"}]}));
        let containers = json!([{"image": "a"}, {"image": "b", "imagePullPolicy": "Never"}]);
        let now = pod(json!({"containers": containers, "initContainers": [{"image": "c"}]}));
        assert_eq!(new_in(Some(&before), &now), [&json!({"image": "c"})]);
    }
}
