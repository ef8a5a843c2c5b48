//! What the server says of itself: its version, all of its kinds, and their schemas.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use futures::future::join_all;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::request::{Effect, Request, group_version_path};
use super::{ApiResource, Cluster, Error, decode};
use crate::object::{
    Gvk, Object,
    json::{items, text},
};

/// Servers before 1.30 have the same form as a beta, and those before 1.27 fall back to a list of group versions.
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
                          application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServerVersion {
    pub major: u32,
    pub minor: u32,
    /// Such as `v1.34.3-eks-1a2b3c`.
    pub git_version: String,
    /// Such as `34+`.
    pub reported_minor: String,
}

#[derive(Default)]
pub struct Apis {
    pub resources: Vec<ApiResource>,
    /// The group versions that are registered and do not answer, so that their kinds are not known.
    pub down: Vec<String>,
}

#[derive(Default)]
pub struct Catalog {
    version: OnceCell<ServerVersion>,
    warm_up: OnceLock<()>,
    schemas: Mutex<HashMap<String, Arc<OnceCell<Arc<Value>>>>>,
}

impl Cluster {
    pub async fn version(&self) -> Result<ServerVersion, Error> {
        let ask = async || {
            let version = match self.send(Request::get("/version", Effect::Read)?).await {
                Ok(reply) => decode(reply.body()).ok().and_then(|info| ServerVersion::of(&info)),
                Err(error) if error.is_not_found() => None,
                Err(error) => return Err(error),
            };
            version.ok_or_else(|| Error::Reply(format!("{} is not a Kubernetes API server", self.server())))
        };
        self.shared.catalog.version.get_or_try_init(ask).await.cloned()
    }

    /// Logs in and connects in the background, for requests that will follow other work. They report any failure.
    pub fn warm_up(&self) {
        let cluster = self.clone();
        self.shared.catalog.warm_up.get_or_init(|| drop(tokio::spawn(async move { cluster.version().await })));
    }

    /// Every kind in every served version. An aggregated API that is down is left out.
    pub async fn api_resources(&self) -> Result<Vec<ApiResource>, Error> {
        Ok(self.apis().await?.resources)
    }

    pub async fn apis(&self) -> Result<Apis, Error> {
        let (core, mut all) = tokio::try_join!(self.resources_under("/api"), self.resources_under("/apis"))?;
        all.resources.splice(..0, core.resources);
        Ok(all)
    }

    /// The `components` of the OpenAPI v3 document for the group version of `gvk`, if the server has one.
    pub async fn openapi(&self, gvk: &Gvk) -> Result<Option<Arc<Value>>, Error> {
        #[derive(Deserialize)]
        struct Document {
            #[serde(default)]
            components: Value,
        }
        let path = format!("/openapi/v3{}", group_version_path(gvk)?);
        let slot = self.shared.catalog.schemas.lock().entry(path.clone()).or_default().clone();
        let ask = async || {
            let document: Document = decode(self.send(Request::get(&path, Effect::Read)?).await?.body())?;
            Ok::<_, Error>(Arc::new(Value::from_iter([("components", document.components)])))
        };
        match slot.get_or_try_init(ask).await {
            Ok(document) => Ok(Some(document.clone())),
            Err(error) if error.is_not_found() => Ok(None),
            Err(error) => Err(error),
        }
    }

    async fn resources_under(&self, root: &str) -> Result<Apis, Error> {
        let listing: Object = decode(self.send(Request::get(root, Effect::Read)?.accepting(AGGREGATED)).await?.body())?;
        if listing.kind() == "APIGroupDiscoveryList" {
            let groups = listing.list_at("/items").iter();
            return Ok(Apis {
                resources: groups.clone().flat_map(aggregated).collect(),
                down: groups.flat_map(stale).collect(),
            });
        }
        let in_groups = listing.list_at("/groups").iter().flat_map(|group| items(&group["versions"]));
        let names = listing.list_at("/versions").iter().chain(in_groups.map(|version| &version["groupVersion"]));
        let versions: Vec<_> = names.filter_map(Value::as_str).map(|name| Gvk::new(name, "")).collect();
        let asking: Vec<_> = versions.iter().map(|gvk| self.group_version(gvk, Effect::SingleRead)).collect();
        let Apis { mut resources, mut down } = Apis::default();
        for (gvk, answer) in versions.iter().zip(join_all(asking).await) {
            match answer {
                Ok(found) => resources.extend(found),
                Err(error) if matches!(error.code(), Some(403 | 500..)) => down.push(gvk.api_version()),
                Err(_) => resources.extend(self.group_version(gvk, Effect::Read).await?),
            }
        }
        Ok(Apis { resources, down })
    }
}

impl ServerVersion {
    /// From `gitVersion`, since vendors decorate or omit `major` and `minor`.
    fn of(info: &Value) -> Option<Self> {
        let git_version = info["gitVersion"].as_str()?;
        let mut numbers = git_version.trim_start_matches('v').split(|c: char| !c.is_ascii_digit());
        let (major, minor) = (numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?);
        Some(Self {
            major,
            minor,
            git_version: git_version.to_owned(),
            reported_minor: text(&info["minor"]).to_owned(),
        })
    }
}

fn stale(group: &Value) -> impl Iterator<Item = String> {
    let versions = items(&group["versions"]).iter().filter(|version| version["freshness"] == "Stale");
    versions.map(|version| format!("{}/{}", text(&group["metadata"]["name"]), text(&version["version"])))
}

/// The kinds of one group in an aggregated listing.
fn aggregated(group: &Value) -> Vec<ApiResource> {
    let text = |value: &Value| text(value).to_owned();
    let current = items(&group["versions"]).iter().filter(|version| version["freshness"] != "Stale");
    current
        .flat_map(|version| items(&version["resources"]).iter().map(move |resource| (version, resource)))
        .map(|(version, resource)| ApiResource {
            gvk: Gvk {
                group: text(&group["metadata"]["name"]),
                version: text(&version["version"]),
                kind: text(&resource["responseKind"]["kind"]),
            },
            plural: text(&resource["resource"]),
            namespaced: resource["scope"] == "Namespaced",
            is_stored: super::discovery::is_stored(items(&resource["verbs"]).iter().filter_map(Value::as_str)),
            short_names: items(&resource["shortNames"]).iter().map(text).collect(),
        })
        .filter(|resource| !resource.gvk.kind.is_empty())
        .collect()
}
