//! What this run declares, across all its provider processes. Every delete asks it first.

mod journal;
mod previewed;
mod refusal;
mod secrets;

use std::{collections::HashMap, io, path::PathBuf};

use journal::{Entry, Journal};
use parking_lot::Mutex;
pub use previewed::Previewed;
pub use refusal::{Refusal, stays_with};
use secrets::Outbox;

use crate::{
    cluster::{self, Cluster},
    object::{Object, ObjectRef},
    ownership::{
        declaration::{Declaration, Deleter, Objection, Stage, objection},
        rollouts::Rollouts,
    },
    property::{Properties, Urn},
    report::{self, Reporter},
};

pub struct Register {
    /// The address of the cluster, or the directory.
    destination: String,
    /// All the provider processes of a run are given the same one.
    engine_address: Option<String>,
    contents: Mutex<Contents>,
    /// How many secrets have been fetched from each of the other processes.
    heard: tokio::sync::Mutex<HashMap<PathBuf, usize>>,
}

#[derive(Default)]
struct Contents {
    own: HashMap<String, Declaration>,
    /// Deleted in this run by someone who did not wait.
    going: Vec<ObjectRef>,
    /// Opened when it is first needed.
    journal: Option<io::Result<Journal>>,
    outbox: Option<Outbox>,
}

impl Register {
    pub fn new(destination: String, engine_address: Option<String>) -> Self {
        Self { destination, engine_address, contents: Mutex::default(), heard: Default::default() }
    }

    /// It replaces the resource's earlier declaration.
    pub fn declare(&self, mut declaration: Declaration) {
        let mut contents = self.contents.lock();
        if declaration.rollouts.is_none() {
            declaration.rollouts = contents.own.get(&declaration.urn).and_then(|earlier| earlier.rollouts.clone());
        }
        let entry = Entry { destination: self.destination.clone(), declaration, previewed: None };
        self.append(&mut contents, &entry);
        contents.own.insert(entry.declaration.urn.clone(), entry.declaration);
    }

    fn append(&self, contents: &mut Contents, entry: &Entry) {
        if let Some(opened) = self.journal(contents)
            && let Ok(journal) = opened
            && let Err(error) = journal.append(entry)
        {
            *opened = Err(error);
        }
    }

    pub fn declaration(&self, urn: &Urn) -> Option<Declaration> {
        self.contents.lock().own.get(urn.as_str()).cloned()
    }

    /// What this process has written in the run.
    pub fn written(&self) -> Vec<Declaration> {
        self.contents.lock().own.values().filter(|it| it.stage == Stage::Written).cloned().collect()
    }

    /// For a resource that is being deleted. Its replacement keeps its own declaration.
    pub fn withdraw(&self, deleter: Deleter<'_>, object: &ObjectRef) {
        let is_own = |it: &Declaration| it.stage != Stage::Planned && it.is_of(deleter, true) && it.names(object);
        if self.declaration(deleter.urn).as_ref().is_some_and(is_own) {
            self.declare(Declaration::new(deleter.urn, Stage::Read, Vec::new()));
        }
    }

    /// Adds to a resource's declaration. `object` is its stored one.
    pub fn tell_rollouts(&self, urn: &Urn, object: &Object, rollouts: Rollouts) {
        let witness = Some((object.reference(), object.uid().to_owned()));
        if let Some(declaration) = self.declaration(urn) {
            self.declare(Declaration { witness, rollouts: Some(rollouts), ..declaration });
        }
    }

    /// What the resources of the run have told, each with its object's UID.
    pub fn rollouts(&self, wanted: impl Fn(&str, &Rollouts) -> bool) -> Vec<(String, Rollouts)> {
        let told = |it: &Declaration| {
            let ((_, uid), rollouts) = it.witness.as_ref().zip(it.rollouts.as_ref())?;
            wanted(uid, rollouts).then(|| (uid.clone(), rollouts.clone()))
        };
        let mut contents = self.contents.lock();
        let mut found: Vec<_> = contents.own.values().filter_map(told).collect();
        if let Some(Ok(journal)) = self.journal(&mut contents) {
            found.extend(journal.others().into_iter().flatten().filter_map(|entry| told(&entry.declaration)));
        }
        found
    }

    /// Offers the secrets in a resource's inputs to the other processes.
    pub fn share_secrets(&self, inputs: &Properties) {
        let Some(entry) = crate::secrets::essentials(inputs) else { return };
        let mut contents = self.contents.lock();
        if contents.outbox.is_none()
            && let Some(Ok(journal)) = self.journal(&mut contents)
        {
            contents.outbox = Outbox::open(journal.directory()).ok();
        }
        if let Some(Err(error)) = contents.outbox.as_mut().map(|outbox| outbox.add(&entry)) {
            tracing::warn!(%error, "cannot pass a secret to the other providers");
        }
    }

    /// Adds those that the other processes have offered to this one's.
    pub async fn fetch_secrets(&self) {
        let listed = self.journal(&mut self.contents.lock()).and_then(|it| it.as_ref().ok()?.other_directories().ok());
        for directory in listed.unwrap_or_default() {
            let mut heard = self.heard.lock().await;
            let count = heard.entry(directory.clone()).or_default();
            match Box::pin(secrets::fetch(&directory, *count)).await {
                Ok(entries) => entries.into_iter().for_each(|entry| {
                    *count += 1;
                    crate::secrets::learn(report::secrets(), &Properties::from_value(entry));
                }),
                Err(error) => tracing::warn!(%error, "cannot learn the secrets of another provider"),
            }
        }
    }

    pub fn note_going(&self, objects: impl IntoIterator<Item = ObjectRef>) {
        self.contents.lock().going.extend(objects);
    }

    pub fn going(&self) -> Vec<ObjectRef> {
        self.contents.lock().going.clone()
    }

    /// Why an object must not be deleted. `cluster` is `None` for a rendered one.
    pub async fn objection(
        &self,
        cluster: Option<&Cluster>,
        reporter: &Reporter,
        deleter: Deleter<'_>,
        object: &Object,
    ) -> Result<Option<Objection>, cluster::Error> {
        let reference = object.reference();
        let is_replaced = self.declaration(deleter.urn).is_some_and(|it| it.names(&reference));
        let others = self.others(cluster, reporter, deleter, Declaration::concerning(object)).await?;
        Ok(objection(object, &others, is_replaced))
    }

    /// Whether another resource has written the object under the deleter's field manager, as after a rename.
    pub async fn shares_manager(
        &self,
        cluster: &Cluster,
        reporter: &Reporter,
        deleter: Deleter<'_>,
        object: &ObjectRef,
    ) -> Result<bool, cluster::Error> {
        let shares = |it: &Declaration| it.names(object) && it.manager.as_deref() == deleter.manager;
        Ok(!self.others(Some(cluster), reporter, deleter, shares).await?.is_empty())
    }

    /// The matching declarations of other resources that have the same destination.
    async fn others(
        &self,
        cluster: Option<&Cluster>,
        reporter: &Reporter,
        deleter: Deleter<'_>,
        matches: impl Fn(&Declaration) -> bool,
    ) -> Result<Vec<Declaration>, cluster::Error> {
        let (mut found, elsewhere) = self.candidates(reporter, deleter, matches);
        let mut is_same = HashMap::new();
        for Entry { destination, declaration, .. } in elsewhere {
            // One cluster can have several addresses, and one address can lead to several. A UID settles it, though a
            // stored one only if it is found: a restore from backup changes them all.
            let by_address = destination == self.destination;
            let decisive = declaration.witness.as_ref().filter(|_| !by_address || declaration.stage == Stage::Written);
            let is_here = match (is_same.get(&destination), cluster.zip(decisive)) {
                (Some(true), _) => true,
                (_, Some((cluster, (object, uid)))) => match cluster.get(object).await {
                    Ok(live) => live.is_some_and(|live| live.uid() == uid),
                    Err(error) if error.is_unknown_kind() => false,
                    Err(error) if error.is_forbidden() => by_address,
                    Err(error) => return Err(error),
                },
                _ => by_address,
            };
            is_same.insert(destination, is_here && !by_address);
            found.extend(is_here.then_some(declaration));
        }
        Ok(found)
    }

    /// Those of this process, and those of the others.
    fn candidates(
        &self,
        reporter: &Reporter,
        deleter: Deleter<'_>,
        matches: impl Fn(&Declaration) -> bool,
    ) -> (Vec<Declaration>, Vec<Entry>) {
        let mut contents = self.contents.lock();
        let own = contents.own.values().filter(|it| matches(it) && !it.is_of(deleter, true)).cloned().collect();
        // Containers that share a temporary directory can have engines on the same port.
        let same_stack = |urn: &str| urn.split("::").take(2).eq(deleter.urn.as_str().split("::").take(2));
        let counts = |it: &Declaration| matches(it) && !it.is_of(deleter, false) && same_stack(&it.urn);
        let read = self.journal(&mut contents).map(|journal| {
            let entries = journal.as_mut().map_err(|error| error.to_string())?.others().map_err(|it| it.to_string())?;
            Ok::<_, String>(entries.filter(|it| counts(&it.declaration)).cloned().collect())
        });
        let warn = |error: &String| {
            reporter.warn(format!(
                "This delete cannot see what the program declares through other providers: {error}. Set TMPDIR to a \
                 directory that can be written."
            ));
        };
        (own, read.and_then(|read| read.inspect_err(warn).ok()).unwrap_or_default())
    }

    fn journal<'a>(&self, contents: &'a mut Contents) -> Option<&'a mut io::Result<Journal>> {
        let address = self.engine_address.as_ref()?;
        Some(contents.journal.get_or_insert_with(|| Journal::open(address)))
    }
}
