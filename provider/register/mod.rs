//! What this run declares, across all its provider processes. Every delete asks it first.

mod changes;
mod journal;
mod notes;
mod previewed;
mod refusal;
mod secrets;

use std::{collections::HashMap, io, sync::Arc};

use journal::{Entry, Journal, Line};
pub use notes::{Deletes, Note, Parent};
use parking_lot::Mutex;
pub use previewed::Previewed;
pub use refusal::{Refusal, stays_with};
pub use secrets::{SharedSecrets, Unheard};

use crate::{
    cluster::{self, Cluster},
    object::{Object, ObjectRef},
    ownership::{
        changes::Change,
        declaration::{Declaration, Deleter, Objection, Stage, objection},
        rollouts::{ConfigChange, Rollouts},
    },
    property::{Properties, Urn},
    report::Reporter,
    secrets::Redactor,
};

pub struct Register {
    /// The address of the cluster, or the directory.
    destination: String,
    contents: Mutex<Contents>,
    /// A delete may go ahead although the other processes cannot be heard.
    allows_loss: bool,
    pub deletes: Deletes,
    secrets: Redactor,
    pub shared_secrets: Arc<SharedSecrets>,
}

#[derive(Default)]
struct Contents {
    own: HashMap<String, Declaration>,
    notes: Vec<Note>,
    changes: Vec<Change>,
    /// `None` without an engine.
    journal: Option<io::Result<Journal>>,
}

impl Contents {
    fn append(&mut self, line: &Line) {
        if let Some(Ok(journal)) = &mut self.journal
            && let Err(error) = journal.append(line)
        {
            self.journal = Some(Err(error));
        }
    }
}

impl Register {
    /// All the provider processes of a run are given the same `engine_address`.
    pub fn new(destination: String, engine_address: Option<&str>, allows_loss: bool, secrets: Redactor) -> Self {
        // At once, so that it hears of a process that is killed before this one's first call.
        let journal = engine_address.map(Journal::open);
        let directories = journal.as_ref().map(|it| it.as_ref().map(|it| it.directories.clone()).map_err(|_| Unheard));
        let shared_secrets = SharedSecrets::new(directories, secrets.clone()).into();
        let contents = Mutex::new(Contents { journal, ..Contents::default() });
        Self { destination, contents, allows_loss, deletes: Deletes::default(), secrets, shared_secrets }
    }

    /// It replaces the resource's earlier declaration.
    pub fn declare(&self, mut declaration: Declaration) {
        let mut contents = self.contents.lock();
        if declaration.rollouts.is_none() {
            declaration.rollouts = contents.own.get(&declaration.urn).and_then(|earlier| earlier.rollouts.clone());
        }
        let entry = Entry { destination: self.destination.clone(), declaration: declaration.clone(), previewed: None };
        contents.append(&Line::Entry(entry.into()));
        contents.own.insert(declaration.urn.clone(), declaration);
    }

    pub fn declaration(&self, urn: &Urn) -> Option<Declaration> {
        self.contents.lock().own.get(urn.as_str()).cloned()
    }

    /// Whether the program has the resource, through any provider. Its delete is then part of a replacement.
    pub fn has(&self, urn: &Urn) -> bool {
        let is_it = |it: &Declaration| it.urn == urn.as_str() && it.stage != Stage::Read;
        let mut contents = self.contents.lock();
        contents.own.get(urn.as_str()).is_some_and(is_it)
            || (contents.journal.as_mut().and_then(|it| it.as_mut().ok()?.others().ok()))
                .is_some_and(|mut entries| entries.any(|it| is_it(&it.declaration)))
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

    /// The same for the last change of a resource's ConfigMap or Secret, or of a Release's.
    pub fn tell_change(&self, urn: &Urn, change: ConfigChange) {
        if let Some(declaration) = self.declaration(urn) {
            let rollouts = Some(Rollouts { change: Some(change), ..Rollouts::default() });
            self.declare(Declaration { rollouts, ..declaration });
        }
    }

    /// What the resources of the run have told, each with its object's UID.
    pub fn rollouts(&self, wanted: impl Fn(&str, &Rollouts) -> bool) -> Vec<(String, Rollouts)> {
        let told = |it: &Declaration| {
            let (uid, rollouts) = (it.witness.as_ref().map_or("", |(_, uid)| uid), it.rollouts.as_ref()?);
            wanted(uid, rollouts).then(|| (uid.to_owned(), rollouts.clone()))
        };
        let mut contents = self.contents.lock();
        let mut found: Vec<_> = contents.own.values().filter_map(told).collect();
        if let Some(Ok(journal)) = contents.journal.as_mut() {
            found.extend(journal.others().into_iter().flatten().filter_map(|entry| told(&entry.declaration)));
        }
        found
    }

    /// Offers the secrets in a resource's inputs to the other processes.
    pub fn share_secrets(&self, inputs: &Properties) {
        crate::secrets::essentials(inputs).iter().for_each(|entry| self.shared_secrets.offer(entry));
    }

    /// For the start of an operation. Most of the others' secrets are fetched only when something is about to leave.
    pub async fn fetch_secrets(&self) {
        self.shared_secrets.fetch_short().await;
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
        let (others, unheard) = self.others(cluster, deleter, Declaration::concerning(object)).await?;
        let found = objection(object, &others, is_replaced);
        Ok(found.or_else(|| self.unless_allowed(unheard?, reporter).map(Objection::Unheard)))
    }

    /// Another resource may have written the object under the deleter's field manager, as after a rename.
    pub async fn objection_to_patch(
        &self,
        cluster: &Cluster,
        reporter: &Reporter,
        deleter: Deleter<'_>,
        object: &ObjectRef,
    ) -> Result<Option<Objection>, cluster::Error> {
        let shares = |it: &Declaration| it.names(object) && it.manager.as_deref() == deleter.manager;
        let (others, unheard) = self.others(Some(cluster), deleter, shares).await?;
        let found = others.first().map(|it| Objection::HeldBy(it.resource_name()));
        Ok(found.or_else(|| self.unless_allowed(unheard?, reporter).map(Objection::Unheard)))
    }

    fn unless_allowed(&self, unheard: String, reporter: &Reporter) -> Option<String> {
        if self.allows_loss {
            reporter
                .warn(format!("This delete cannot see what the program declares through other providers: {unheard}"));
        }
        (!self.allows_loss).then_some(unheard)
    }

    /// The matching declarations of other resources that have the same destination, and why some may be missing.
    async fn others(
        &self,
        cluster: Option<&Cluster>,
        deleter: Deleter<'_>,
        matches: impl Fn(&Declaration) -> bool,
    ) -> Result<(Vec<Declaration>, Option<String>), cluster::Error> {
        let (mut found, elsewhere) = self.candidates(deleter, matches);
        let elsewhere = match elsewhere {
            Ok(elsewhere) => elsewhere,
            Err(cause) => return Ok((found, Some(cause))),
        };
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
        Ok((found, None))
    }

    /// Those of this process, and those of the others.
    fn candidates(
        &self,
        deleter: Deleter<'_>,
        matches: impl Fn(&Declaration) -> bool,
    ) -> (Vec<Declaration>, Result<Vec<Entry>, String>) {
        let mut contents = self.contents.lock();
        let own = contents.own.values().filter(|it| matches(it) && !it.is_of(deleter, true)).cloned().collect();
        // Containers that share a temporary directory can have engines on the same port.
        let counts =
            |it: &Declaration| matches(it) && !it.is_of(deleter, false) && deleter.urn.shares_stack_with(&it.urn);
        let read = contents.journal.as_mut().map(|journal| {
            let entries = journal.as_mut().map_err(|error| error.to_string())?.others().map_err(|it| it.to_string())?;
            Ok::<_, String>(entries.filter(|it| counts(&it.declaration)).cloned().collect())
        });
        (own, read.unwrap_or(Ok(Vec::new())))
    }
}
