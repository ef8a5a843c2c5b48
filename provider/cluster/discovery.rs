//! Where a kind is served. Asks for one group version at a time, and only when it must.

use std::collections::HashMap;
use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResourceList;
use kube::core::GroupVersionKind;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::client::Reply;
use super::request::{Effect, Request, group_version_path};
use super::{Cluster, Error, decode};
use crate::object::Gvk;
use crate::object::scope::Scope;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ApiResource {
    pub gvk: Gvk,
    pub plural: String,
    pub namespaced: bool,
    /// Its objects can be listed and deleted, unlike a review or a metric.
    pub is_stored: bool,
    /// Empty for a built-in kind that was resolved without asking.
    pub short_names: Vec<String>,
}

/// The last answer for each group version. Each has its own lock, so one that is down holds up no other.
#[derive(Default)]
pub struct Discovery(Mutex<HashMap<String, Arc<tokio::sync::Mutex<Option<Discovered>>>>>);

struct Discovered {
    /// When a list was asked for, or when the asking failed.
    at: Instant,
    resources: Result<Vec<ApiResource>, Error>,
}

impl Cluster {
    /// A kind that is not known is looked for again, so a new CRD is found as soon as it is served.
    pub async fn resolve(&self, gvk: &Gvk) -> Result<ApiResource, Error> {
        match built_in(gvk) {
            Some(resource) => Ok(resource),
            None => self.discover(gvk, true).await,
        }
    }

    /// Sends a request on a kind. A 404 that comes back is about an object, not about the kind or the server.
    pub(super) async fn send_on(
        &self,
        gvk: &Gvk,
        build: impl Fn(&ApiResource) -> Result<Request, Error>,
    ) -> Result<Reply, Error> {
        let resource = self.resolve(gvk).await?;
        let error = match self.send(build(&resource)?).await {
            Ok(reply) => return Ok(reply),
            Err(error) => error,
        };
        let is_foreign = |error: &Error| error.status().is_some_and(|it| it.code == 404 && !it.from_api_server);
        let has_moved = |now: &ApiResource| (&now.plural, now.namespaced) != (&resource.plural, resource.namespaced);
        let Some(now) = self.rediscover(gvk, &error).await?.filter(|now| has_moved(now) || is_foreign(&error)) else {
            return Err(error);
        };
        // The 404 of a gateway in front of the server says nothing about the object.
        let answer = self.send(build(&now)?).await;
        answer.map_err(|error| if is_foreign(&error) { Error::Reply(error.to_string()) } else { error })
    }

    /// Looks a kind up afresh if `error` is a 404 that names no object: its CRD may be gone, or replaced.
    pub(super) async fn rediscover(&self, gvk: &Gvk, error: &Error) -> Result<Option<ApiResource>, Error> {
        match error.status() {
            Some(status) if status.code == 404 && status.name.is_empty() => self.discover(gvk, false).await.map(Some),
            _ => Ok(None),
        }
    }

    async fn discover(&self, gvk: &Gvk, may_be_old: bool) -> Result<ApiResource, Error> {
        let find = |answer: &Discovered| {
            let found = answer.resources.as_ref().map_err(Error::clone)?.iter().find(|it| it.gvk.kind == gvk.kind);
            found.cloned().ok_or_else(|| Error::UnknownKind(gvk.clone()))
        };
        let asked = Instant::now();
        let slot = self.shared.discovery.0.lock().entry(gvk.api_version()).or_default().clone();
        let mut last = slot.lock().await;
        if let Some(answer) = &*last {
            let found = find(answer);
            if answer.at > asked || (may_be_old && found.is_ok()) {
                return found;
            }
        }
        let began = Instant::now();
        let resources = self.group_version(gvk, Effect::Read).await;
        find(last.insert(Discovered { at: if resources.is_ok() { began } else { Instant::now() }, resources }))
    }

    /// The kinds in the group version of `gvk`.
    pub(super) async fn group_version(&self, gvk: &Gvk, effect: Effect) -> Result<Vec<ApiResource>, Error> {
        let list: APIResourceList = match self.send(Request::get(&group_version_path(gvk)?, effect)?).await {
            Ok(reply) => decode(reply.body())?,
            Err(Error::Api(status)) if status.code == 404 => {
                if !status.from_api_server {
                    // Any web server says 404, and a refresh would take that for every object being gone.
                    self.version().await?;
                }
                return Ok(Vec::new());
            }
            Err(error) => return Err(error),
        };
        if list.group_version.is_empty() {
            return Err(Error::Reply(format!("{} is not described by a list of resources", gvk.api_version())));
        }
        let resources = list.resources.into_iter().filter(|resource| !resource.name.contains('/'));
        Ok(resources
            .map(|resource| ApiResource {
                gvk: Gvk { kind: resource.kind, ..gvk.clone() },
                plural: resource.name,
                namespaced: resource.namespaced,
                is_stored: is_stored(resource.verbs.iter().map(String::as_str)),
                short_names: resource.short_names.unwrap_or_default(),
            })
            .collect())
    }
}

/// Stable built-in kinds have regular plurals. If the cluster lacks one, the 404 leads to discovery.
fn built_in(gvk: &Gvk) -> Option<ApiResource> {
    let scope = Scope::built_in(gvk).filter(|_| matches!(gvk.version.as_str(), "v1" | "v2"))?;
    let guess = kube::core::ApiResource::from_gvk(&GroupVersionKind::gvk(&gvk.group, &gvk.version, &gvk.kind));
    Some(ApiResource {
        gvk: gvk.clone(),
        plural: guess.plural,
        namespaced: scope == Scope::Namespaced,
        is_stored: !matches!(gvk.kind.as_str(), "Binding" | "ComponentStatus"),
        short_names: Vec::new(),
    })
}

pub(super) fn is_stored<'a>(verbs: impl Iterator<Item = &'a str>) -> bool {
    verbs.filter(|verb| matches!(*verb, "list" | "delete")).count() == 2
}
