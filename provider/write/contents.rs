//! Looks inside a Namespace, or at the objects of a CRD.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    time::Duration,
};

use futures::{StreamExt, stream};
use tokio::time;

use super::{Writer, delete::Removal};
use crate::{
    cluster::{Error, Query},
    object::{Gvk, Object, ObjectRef, json::text},
    ownership::contents::{self, Container, Keeper, Sign, Stack},
    revision::record,
};

pub(super) const CONCURRENT_LISTS: usize = 16;
const MOST_OWNERS: usize = 8;

const POLL: Duration = Duration::from_millis(400);
/// The run's other deletes are over when none has been seen for this many polls.
const QUIET_POLLS: u32 = 3;
/// Those that go on for this many polls and remove nothing here are about something else.
const FRUITLESS_POLLS: u32 = 75;

#[derive(Default)]
pub struct Contents {
    /// What someone would lose, with the surest losses first.
    pub kept: BTreeSet<(Keeper, ObjectRef)>,
    /// The kinds that there is no right to list.
    pub unchecked: Vec<Gvk>,
}

impl Contents {
    pub fn kinds(&self) -> Vec<Gvk> {
        Vec::from_iter(self.kept.iter().map(|(_, object)| object.gvk.clone()).collect::<BTreeSet<_>>())
    }
}

pub fn is_container(gvk: &Gvk) -> bool {
    is_namespace(gvk) || gvk.is_crd()
}

pub fn is_namespace(gvk: &Gvk) -> bool {
    gvk.is("", "Namespace")
}

impl Writer<'_> {
    /// What is left once the deletes that run beside this one have had their turn.
    pub(super) async fn settled_contents(&self, container: &Object, context: &Removal<'_>) -> Result<Contents, Error> {
        let mut found = self.contents(container, None, context).await?;
        if found.kept.is_empty() || self.dry_run {
            return Ok(found);
        }
        let deletes = &self.provider.register.deletes;
        // Otherwise two that wait would each wait for the other.
        deletes.end(&self.call.urn);
        let (mut quiet, mut fruitless, mut seen) = (0, 0, deletes.ended());
        while !found.kept.is_empty() && quiet < QUIET_POLLS && fruitless < FRUITLESS_POLLS {
            time::sleep(POLL).await;
            let kept = self.contents(container, Some(found.kinds()), context).await?.kept;
            let (has_shrunk, ended) = (kept.len() < found.kept.len(), deletes.ended());
            quiet = if has_shrunk || ended != seen || deletes.any() { 0 } else { quiet + 1 };
            fruitless = if has_shrunk { 0 } else { fruitless + 1 };
            (found.kept, seen) = (kept, ended);
        }
        Ok(found)
    }

    /// Of these `kinds`, or of all that it can hold.
    pub(super) async fn contents(
        &self,
        container: &Object,
        kinds: Option<Vec<Gvk>>,
        context: &Removal<'_>,
    ) -> Result<Contents, Error> {
        let namespace = is_namespace(&container.gvk()).then(|| container.name());
        let kinds = match kinds {
            Some(kinds) => kinds,
            None if namespace.is_some() => self.stored_kinds(true).await?,
            None => defined_kind(container).into_iter().collect(),
        };
        let lists: Vec<_> = kinds.iter().map(|gvk| self.candidates(gvk, namespace, context)).collect();
        let lists: Vec<_> = stream::iter(lists).buffered(CONCURRENT_LISTS).collect().await;
        let state = match lists.iter().flatten().any(|it| !it.is_empty()) {
            true => self.provider.stack_state(self.call).await,
            false => None,
        };
        let container = Container::new(container, &self.call.urn, state);
        let mut found = Contents::default();
        let mut search = Search {
            writer: self,
            container,
            is_namespace: namespace.is_some(),
            context,
            releases: HashMap::new(),
            owners: HashMap::new(),
        };
        for (gvk, list) in kinds.into_iter().zip(lists) {
            match list {
                Ok(objects) => {
                    for object in objects {
                        found.kept.extend(search.keeper(&object).await?.map(|keeper| (keeper, object.reference())));
                    }
                }
                Err(error) if error.is_forbidden() => found.unchecked.push(gvk),
                Err(error) if error.is_unknown_kind() || error.is_not_found() => {}
                Err(error) => return Err(error),
            }
        }
        Ok(found)
    }

    /// One version of each kind that can be deleted with something else.
    pub(super) async fn stored_kinds(&self, only_namespaced: bool) -> Result<Vec<Gvk>, Error> {
        let mut seen = HashSet::new();
        let served = self
            .cluster
            .api_resources()
            .await?
            .into_iter()
            .filter(|it| it.is_stored && (it.namespaced || !only_namespaced));
        let is_event = |gvk: &Gvk| gvk.kind == "Event" && !contents::is_custom(gvk);
        let kinds = served.map(|it| it.gvk).filter(|gvk| !is_event(gvk));
        Ok(kinds.filter(|gvk| seen.insert((gvk.group.clone(), gvk.kind.clone()))).collect())
    }

    async fn candidates(
        &self,
        gvk: &Gvk,
        namespace: Option<&str>,
        context: &Removal<'_>,
    ) -> Result<Vec<Object>, Error> {
        let mut found = Vec::new();
        let keep = |object: Object| {
            let is_candidate = match contents::sign(&object) {
                Sign::Leftover => contents::may_be_imported(&object),
                Sign::OwnedBy(_) => namespace.is_none() || contents::holds_data(gvk),
                Sign::Kept(_) | Sign::OfRelease(_) => true,
            };
            found.extend((is_candidate && !context.deletes(&object)).then_some(object));
        };
        self.cluster.list(&Query::new(gvk.clone(), namespace).metadata_only(), keep).await?;
        Ok(found)
    }
}

/// In the version that is stored, if it is served: any other may need a conversion webhook that has gone.
fn defined_kind(crd: &Object) -> Option<Gvk> {
    let served = crd.list_at("/spec/versions").iter().filter(|it| it["served"] == true);
    let version = text(&served.max_by_key(|it| it["storage"] == true)?["name"]);
    Some(Gvk::new(&format!("{}/{version}", crd.str_at("/spec/group")?), crd.str_at("/spec/names/kind")?))
}

/// Follows signs to a keeper, and asks for each release and each owner once.
struct Search<'a> {
    writer: &'a Writer<'a>,
    container: Container<'a>,
    is_namespace: bool,
    context: &'a Removal<'a>,
    releases: HashMap<String, Option<Keeper>>,
    owners: HashMap<ObjectRef, Option<Object>>,
}

impl Search<'_> {
    async fn keeper(&mut self, object: &Object) -> Result<Option<Keeper>, Error> {
        let mut object = object.clone();
        for _ in 0..MOST_OWNERS {
            if let Some(resource) = self.container.resource(&object).filter(|_| !object.is_terminating()) {
                return Ok(Some(resource));
            }
            match contents::sign(&object) {
                Sign::Kept(keeper) => return Ok(self.container.keeper(&object, keeper)),
                Sign::OfRelease(id) if Some(id.as_str()) == self.context.release => {
                    let stays = self.context.is_side_effect || record::is_kept(&object);
                    return Ok(stays.then_some(Keeper::Release { id, stack: Stack::Other }));
                }
                Sign::OfRelease(id) => return self.release(id).await,
                // In a Namespace, the owner is looked at in its own right. What hangs on a Pod or an Ingress, such as a
                // report or a certificate, can be made again.
                Sign::OwnedBy(owner) if !self.is_namespace && contents::is_custom(&owner.gvk) => {
                    match self.owner(owner).await? {
                        Some(owner) if !self.context.deletes(&owner) => object = owner,
                        _ => break,
                    }
                }
                Sign::OwnedBy(_) | Sign::Leftover => break,
            }
        }
        Ok(None)
    }

    async fn owner(&mut self, owner: ObjectRef) -> Result<Option<Object>, Error> {
        if !self.owners.contains_key(&owner) {
            self.owners.insert(owner.clone(), self.writer.cluster.get_in_any_version(&owner).await?);
        }
        Ok(self.owners.get(&owner).cloned().flatten())
    }

    async fn release(&mut self, id: String) -> Result<Option<Keeper>, Error> {
        if !self.releases.contains_key(&id) {
            let unseen = || self.container.release_keeper(&id, None);
            let keeper = match self.writer.newest_record(&id).await {
                Ok(Some(newest)) => self.container.release_keeper(&id, Some(&newest)),
                Ok(None) if self.writer.provider.settings.helm.driver.as_deref() == Some("sql") => unseen(),
                Ok(None) => None,
                Err(error) if error.is_forbidden() => unseen(),
                Err(error) => return Err(error),
            };
            self.releases.insert(id.clone(), keeper);
        }
        Ok(self.releases.get(&id).cloned().flatten())
    }
}

impl Writer<'_> {
    /// The metadata of the object that holds the newest revision of a release, whichever driver stored it.
    pub async fn newest_record(&self, id: &str) -> Result<Option<Object>, Error> {
        let (namespace, name) = id.split_once('/').unwrap_or(("default", id));
        let mut records = Vec::new();
        for kind in ["Secret", "ConfigMap"] {
            if records.is_empty() {
                let query = Query::new(Gvk::new("v1", kind), Some(namespace)).labels(record::selector(name));
                self.cluster.list(&query.metadata_only(), |record| records.push(record)).await?;
            }
        }
        Ok(records.into_iter().max_by_key(record::revision_of))
    }
}
