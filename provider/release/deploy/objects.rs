//! What a revision does to objects: settled from one reading of the cluster, and then written kind by kind.

use std::{collections::BTreeMap, convert::Infallible, future::pending};

use futures::{StreamExt, future::join_all, stream};

use super::{
    fields::is_defined_by,
    prune::{self, Doomed},
};
use crate::{
    cluster::{self, DeleteOptions, Query},
    helm::Options,
    object::{Gvk, Object, ObjectRef},
    ownership::takeover,
    plan::{inputs::inherent_values, replicas, volumes},
    release::{AT_ONCE, Error, history::storage::Storage, new_data, next::Next},
    revision::{
        history::History,
        objects::{self, Standing},
        record::{self, Record},
    },
    write::{
        create::generate_name,
        edit::{Edit, Edited},
    },
};

/// Reads are cheap, and all else waits for them.
const READS_AT_ONCE: usize = 64;

pub struct Changes {
    wanted: Vec<Wanted>,
    /// What the base has, and the revision has not.
    pub dropped: Vec<Doomed>,
    /// What was there before, and is new to the release. Undoing the revision does not delete it.
    pub adopted: Vec<ObjectRef>,
    /// What has been created so far.
    pub created: Vec<Object>,
    /// The revision before this one did not become ready.
    follows_failure: bool,
    /// The workloads that restart for new data, each with the object that has it.
    pub restarts: BTreeMap<ObjectRef, ObjectRef>,
}

struct Wanted {
    object: Object,
    /// Its manifests in the base.
    olds: Vec<Object>,
    was_deployed: bool,
    /// `None` if it has to be read again.
    live: Option<Option<Object>>,
}

/// What the cluster has under each name, in whichever API version.
pub async fn survey(storage: &Storage<'_>, references: &[ObjectRef]) -> Vec<Result<Option<Object>, cluster::Error>> {
    let reads: Vec<_> = references.iter().map(|it| storage.cluster.get_in_any_version(it)).collect();
    stream::iter(reads).buffered(READS_AT_ONCE).collect().await
}

impl Changes {
    /// It writes nothing, and refuses what is sure to fail or to do harm. `crds` are about to be created.
    pub async fn plan(
        storage: &Storage<'_>,
        history: &History,
        record: &Record,
        options: &Options,
        crds: &[Object],
    ) -> Result<Self, Error> {
        let mut members = history.members(storage.namespace);
        let marked = record.objects.iter().map(|it| objects::marked(it, storage.namespace, storage.name));
        let mut wanted = Vec::new();
        for mut object in objects::distinct(marked) {
            generate_name(&mut object);
            let reference = object.reference();
            let member = members.iter().position(|it| it.reference.is_same(&reference)).map(|at| members.remove(at));
            let olds = member.iter().flat_map(|it| &it.manifests).map(|&it| it.clone()).collect();
            wanted.push(Wanted { object, olds, was_deployed: member.is_some_and(|it| it.was_deployed), live: None });
        }
        let hooks = record.hooks.iter().flat_map(|hook| &hook.objects);
        let crds: Vec<_> = crds.iter().chain(&record.objects).chain(hooks).filter(|it| it.gvk().is_crd()).collect();
        let reads: Vec<_> = wanted.iter_mut().map(|it| it.read(storage, options, &crds)).collect();
        let reads = stream::iter(reads).buffered(READS_AT_ONCE).collect::<Vec<_>>();
        let (reads, dropped) = tokio::join!(reads, prune::survey(storage, &members));
        reads.into_iter().collect::<Result<(), _>>()?;

        let existing = wanted.iter().filter_map(|it| Some((it, it.live.as_ref()?.as_ref()?)));
        let adopted =
            existing.clone().filter(|(it, _)| it.olds.is_empty()).map(|(it, _)| it.object.reference()).collect();
        // A server's refusal can quote a whole object.
        for object in wanted.iter().map(|it| &it.object).chain(existing.clone().map(|(_, live)| live)) {
            storage.call.reporter.hide(&inherent_values(object));
        }
        // The revision's own StorageClass may be what lets a claim grow.
        for (it, live) in existing.filter(|_| !record.objects.iter().any(|it| it.kind() == "StorageClass")) {
            storage.check_growth(live, &it.object).await?;
        }
        // A chart can move an object to another API group, or give a namespace to a kind that has none.
        let stays =
            |live: &Object| wanted.iter().filter_map(|it| it.live.as_ref()?.as_ref()).any(|it| it.uid() == live.uid());
        let dropped: Vec<_> = dropped?.into_iter().filter(|it| !stays(&it.live)).collect();
        prune::check(storage, &dropped, true).await?;
        Ok(Self {
            wanted,
            dropped,
            adopted,
            created: Vec::new(),
            restarts: new_data::of(storage, history, &record.objects).restarts(),
            follows_failure: record.status == "pending-rollback"
                || history.base.len() > 1
                || history.last_good().is_none() && history.latest().is_some(),
        })
    }

    /// Helm takes an API that is down for absent, so a chart that asks about it would lose its objects.
    pub async fn check_apis(&self, next: &Next<'_>) -> Result<(), Error> {
        if self.dropped.is_empty() || next.chart.contents.api_mentions.is_empty() {
            return Ok(());
        }
        let (capabilities, down) = next.capabilities().await?;
        if down.is_empty() {
            return Ok(());
        }
        let staying = next.render_with(capabilities, Vec::new()).await?.objects;
        let stays = |it: &&Doomed| {
            staying.iter().any(|new| record::reference(new, next.storage.namespace).is_same(&it.reference))
        };
        let lost = self.dropped.iter().find(stays);
        lost.map_or(Ok(()), |lost| Err(Error::ApiDown { apis: down.join(", "), object: lost.reference.to_string() }))
    }

    /// After hooks, which may have changed anything.
    pub fn forget_copies(&mut self) {
        self.wanted.iter_mut().for_each(|it| it.live = None);
    }

    /// Never two kinds at once, or a chart's webhook could block its own chart. As with Helm, a failed create ends it,
    /// and a failed patch does not.
    pub async fn write(&mut self, storage: &Storage<'_>, options: &Options) -> Result<Vec<Object>, Error> {
        let (mut written, mut refusals) = (Vec::new(), Vec::new());
        for kind in self.wanted.chunk_by_mut(|a, b| a.object.kind() == b.object.kind()) {
            let writes: Vec<_> = kind.iter_mut().map(|it| it.write(storage, options)).collect();
            let mut must_stop = false;
            for (result, wanted) in
                stream::iter(writes).buffered(AT_ONCE).collect::<Vec<_>>().await.into_iter().zip(&*kind)
            {
                match result {
                    Ok(Edited { object, is_created }) => {
                        self.created.extend(is_created.then(|| object.clone()));
                        written.push(object);
                    }
                    Err(error) => {
                        let exists = matches!(wanted.live, Some(Some(_)));
                        must_stop |= !exists || !matches!(&error, Error::Cluster(it) if it.status().is_some());
                        refusals.push(format!(
                            "{} was not {}: {error}",
                            wanted.object.reference(),
                            if exists { "updated" } else { "created" }
                        ));
                    }
                }
            }
            if must_stop {
                break;
            }
        }
        if !refusals.is_empty() {
            return Err(Error::Unwritten(refusals));
        }
        self.restarts.retain(|it, _| !options.recreate_pods && self.created.iter().all(|new| new.reference() != *it));
        storage.restart_due(&mut written, &self.restarts).await?;
        for updated in written.iter().filter(|it| !self.created.contains(it)) {
            storage.replace_stuck_pods(updated, self.follows_failure).await;
        }
        for updated in written.iter().filter(|it| options.recreate_pods && !self.created.contains(it)) {
            if let Err(error) = recreate_pods(storage, updated).await {
                storage.call.reporter.warn(format!("The Pods of {} were not recreated: {error}", updated.reference()));
            }
        }
        Ok(written)
    }

    /// Beside the wait for what was `written`.
    pub async fn keep_replacing_stuck_pods(&self, storage: &Storage<'_>, written: &[Object]) -> Infallible {
        let updated = written.iter().filter(|it| !self.created.contains(it));
        join_all(updated.map(|it| storage.keep_replacing_stuck_pods(it, self.follows_failure)).collect::<Vec<_>>())
            .await;
        pending().await
    }
}

impl Wanted {
    async fn read(&mut self, storage: &Storage<'_>, options: &Options, crds: &[&Object]) -> Result<(), Error> {
        let reference = self.object.reference();
        let live = match storage.cluster.get(&reference).await {
            Err(error) if error.is_unknown_kind() && is_defined_by(&self.object, crds.iter().copied()) => {
                return Ok(());
            }
            Err(cluster::Error::UnknownKind(_)) => return Err(Error::UnknownKind(reference.into())),
            Err(error) if !error.cannot_connect() => return Err(Error::Unread(reference.to_string(), error)),
            live => live?,
        };
        live.iter().for_each(|live| volumes::keep_grown(&mut self.object, live, &self.olds));
        self.decide(storage, options, live.clone())?;
        self.live = Some(live);
        Ok(())
    }

    async fn write(&mut self, storage: &Storage<'_>, options: &Options) -> Result<Edited, Error> {
        let reference = self.object.reference();
        if self.live.is_none() {
            let live = storage.until_cancelled(storage.cluster.get(&reference)).await;
            self.live = Some(live.or_else(|error| if error.is_unknown_kind() { Ok(None) } else { Err(error) })?);
        }
        if let Some(Some(live)) = &self.live {
            self.olds.iter().take(1).for_each(|old| storage.announce_kept_count(old, &self.object, live));
            if storage.grow_claims(live, &self.object, Some(options.timeout)).await? {
                self.live = Some(storage.cluster.get(&reference).await?);
            }
        }
        let edited = storage
            .converge(&reference, self.live.clone().flatten(), |live| self.decide(storage, options, live))
            .await?;
        if let Some(warning) = takeover::deletion_warning(&edited.object) {
            storage.call.reporter.warn(warning);
        }
        Ok(edited)
    }

    fn decide(&self, storage: &Storage<'_>, options: &Options, live: Option<Object>) -> Result<Edit, Error> {
        // A create waits for one that an uninstall has left dying. Helm would adopt it, and it would then go.
        let Some(live) = live.filter(|it| self.was_deployed || !it.is_terminating()) else {
            return Ok(Edit::Create(self.object.clone()));
        };
        let standing = objects::standing(&storage.id, &live, self.was_deployed, self.olds.is_empty());
        let olds = self.olds.iter().filter(|_| !matches!(standing, Standing::Foreign(_)));
        let olds: Vec<_> = olds.map(|old| replicas::merge_base(old, &self.object, &live)).collect();
        let patch = objects::patch(&olds, &self.object, &live);
        let owner = match standing {
            Standing::Foreign(owner) => Some(owner),
            Standing::Shared if patch.is_some() => Some("another resource manages it".to_owned()),
            _ => None,
        };
        if let Some(owner) = owner.filter(|_| !options.take_ownership) {
            return Err(Error::Foreign { object: live.reference().to_string(), owner });
        }
        Ok(match patch {
            _ if options.force => {
                let mut whole = self.object.clone();
                whole.set(&["metadata", "resourceVersion"], live.resource_version());
                if let Some(count) = self.olds.iter().find_map(|old| replicas::kept_count(old, &self.object, &live)) {
                    whole.set(&["spec", "replicas"], count);
                }
                Edit::Replace(whole)
            }
            Some(patch) => Edit::Patch(patch),
            None => Edit::Nothing(live),
        })
    }
}

async fn recreate_pods(storage: &Storage<'_>, owner: &Object) -> Result<(), cluster::Error> {
    let mut pods = Vec::new();
    if let Some(selector) = objects::pods_of(owner) {
        let query = Query::new(Gvk::new("v1", "Pod"), owner.namespace()).labels(selector).metadata_only();
        storage.cluster.list(&query, |pod| pods.push(pod.reference())).await?;
    }
    for pod in pods {
        storage.cluster.delete(&pod, &DeleteOptions::default()).await?;
    }
    Ok(())
}
