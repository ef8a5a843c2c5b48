//! Reads and writes a release's records where Helm keeps them. Only a database is left to Helm itself.

use std::ops::Deref;

use futures::{TryStreamExt, stream};
use serde_json::{Value, json};

use crate::{
    call::Call,
    cluster::{self, DeleteOptions, Patch, Query},
    helm::{Database, check_release_name},
    object::{Gvk, Object, ObjectRef, json::overlay},
    ownership::declaration::Deleter,
    process,
    provider::Provider,
    release::{AT_ONCE, Error},
    revision::{
        history::{Entry, History, base_of},
        labels::Labels,
        record::{self, Record},
    },
    write::{Writer, edit::as_helm},
};

/// One release by its name, whether or not it exists.
pub struct Storage<'a> {
    writer: Writer<'a>,
    pub namespace: &'a str,
    pub name: &'a str,
    /// `namespace/name`.
    pub id: String,
    /// Those that this operation writes.
    pub labels: Labels,
}

impl<'a> Deref for Storage<'a> {
    type Target = Writer<'a>;

    fn deref(&self) -> &Writer<'a> {
        &self.writer
    }
}

/// The metadata of the namespace's records that have these labels, but for those that are superseded.
pub async fn search(writer: &Writer<'_>, namespace: &str, labels: &str) -> Result<Vec<Object>, Error> {
    list(writer, namespace, &format!("owner=helm,status!=superseded,{labels}")).await
}

async fn list(writer: &Writer<'_>, namespace: &str, labels: &str) -> Result<Vec<Object>, Error> {
    let mut holders = Vec::new();
    if let Some(kind) = kind(writer.provider) {
        let query = Query::new(kind, Some(namespace)).labels(labels).metadata_only();
        writer.cluster.list(&query, |holder| holders.push(record::without_data(&holder))).await?;
    }
    holders.sort_by_key(record::revision_of);
    Ok(holders)
}

/// Of the objects that hold the records, if any do.
fn kind(provider: &Provider) -> Option<Gvk> {
    match provider.settings.helm.driver.as_deref() {
        None | Some("secret" | "secrets") => Some(Gvk::new("v1", "Secret")),
        Some("configmap" | "configmaps") => Some(Gvk::new("v1", "ConfigMap")),
        Some(_) => None,
    }
}

impl<'a> Storage<'a> {
    pub fn new(provider: &'a Provider, call: &'a Call, namespace: &'a str, name: &'a str) -> Result<Self, Error> {
        let writer = Writer::new(provider, call, false)?;
        check_release_name(name)?;
        let labels = Labels::new(&call.urn, hex::encode(rand::random::<[u8; 8]>()), process::identity::own());
        Ok(Self { writer, namespace, name, id: format!("{namespace}/{name}"), labels })
    }

    pub fn deleter(&self) -> Deleter<'_> {
        Deleter { urn: &self.call.urn, manager: Some(&self.id) }
    }

    pub fn is_in_database(&self) -> bool {
        kind(self.provider).is_none()
    }

    pub async fn database(&self) -> Result<Database<'a>, Error> {
        Ok(Database::new(&self.provider.helm, self.name, self.namespace, &self.cluster.kubeconfig().await?)?)
    }

    /// The metadata of each record, oldest first.
    pub async fn holders(&self) -> Result<Vec<Object>, Error> {
        list(self, self.namespace, &record::selector(self.name)).await
    }

    pub async fn entries(&self) -> Result<Vec<Entry>, Error> {
        match self.is_in_database() {
            true => Ok(self.database().await?.entries().await?),
            false => Ok(self.holders().await?.iter().filter_map(Entry::of).collect()),
        }
    }

    pub async fn history(&self) -> Result<History, Error> {
        let (entries, mut base) = (self.entries().await?, Vec::<Record>::new());
        for entry in base_of(&entries) {
            base.iter_mut().skip(1).for_each(Record::shed);
            base.extend(self.record(entry.revision).await?);
        }
        Ok(History { entries, base })
    }

    /// The newest revision, unless the release is not installed.
    pub async fn latest(&self) -> Result<Option<Record>, Error> {
        match base_of(&self.entries().await?).last() {
            Some(entry) => self.record(entry.revision).await,
            None => Ok(None),
        }
    }

    pub async fn record(&self, revision: u64) -> Result<Option<Record>, Error> {
        if self.is_in_database() {
            let (stored, labels) = self.database().await?.record(revision).await?;
            let mut record = Record::new(stored)?;
            record.holder.set(&["metadata", "labels"], labels);
            return Ok(Some(record));
        }
        Ok(self.cluster.get(&self.holder_of(revision)).await?.as_ref().map(Record::decode).transpose()?)
    }

    /// The object that is to hold a new revision.
    pub fn new_holder(&self, record: &Record, labels: Value) -> Object {
        let mut holder = Object::identifying(&self.holder_of(record.revision));
        let own = json!({"name": self.name, "owner": "helm", "version": record.revision.to_string()});
        for labels in [labels, own] {
            overlay(holder.value_mut(), json!({"metadata": {"labels": labels}}));
        }
        overlay(holder.value_mut(), self.content(record, "createdAt"));
        if holder.kind() == "Secret" {
            holder.set(&["type"], "helm.sh/release.v1");
        }
        holder
    }

    /// The patch that stores a record again.
    pub fn rewriting(&self, record: &Record) -> Value {
        self.content(record, "modifiedAt")
    }

    fn content(&self, record: &Record, time_label: &str) -> Value {
        let labels = json!({"status": record.status, time_label: self.cluster.now().as_second().to_string()});
        json!({"metadata": {"labels": labels}, "data": {"release": record.encode(&self.holder_of(0).gvk.kind)}})
    }

    /// Changes a record. It is a conflict if that is no longer the `holder` that was read. Returns the new metadata.
    pub async fn amend(&self, holder: &Object, mut patch: Value) -> Result<Object, cluster::Error> {
        overlay(&mut patch, json!({"metadata": {"resourceVersion": holder.resource_version()}}));
        let (reference, options) = (holder.reference(), as_helm(false));
        let written = match self.cluster.patch(&reference, Patch::Merge, &patch, &options).await {
            // Helm itself needs only the right to update.
            Err(error) if error.is_forbidden() => {
                let mut whole = self.cluster.get(&reference).await?.ok_or(error)?;
                overlay(whole.value_mut(), patch);
                self.cluster.replace(&whole, &options).await?
            }
            patched => patched?,
        };
        Ok(record::without_data(&written.object))
    }

    pub async fn supersede(&self, history: &History, revision: u64) -> Result<(), Error> {
        let mut known = history.current().filter(|it| it.revision == revision).cloned();
        loop {
            let Some(mut record) = (if known.is_some() { known.take() } else { self.record(revision).await? }) else {
                return Ok(());
            };
            record.set_status("superseded", &record.description.clone());
            match self.amend(&record.holder, self.rewriting(&record)).await {
                Err(error) if error.is_conflict() || error.is_not_found() => {}
                stored => return Ok(stored.map(drop)?),
            }
        }
    }

    pub async fn delete_records(&self, revisions: impl IntoIterator<Item = u64>) -> Result<(), Error> {
        let holders: Vec<_> = revisions.into_iter().map(|it| Ok::<_, Error>(self.holder_of(it))).collect();
        let delete =
            |holder| async move { Ok(self.cluster.delete(&holder, &DeleteOptions::default()).await.map(drop)?) };
        stream::iter(holders).try_for_each_concurrent(AT_ONCE, delete).await
    }

    fn holder_of(&self, revision: u64) -> ObjectRef {
        let (kind, name) = (kind(self.provider), format!("sh.helm.release.v1.{}.v{revision}", self.name));
        ObjectRef::new(kind.unwrap_or_else(|| Gvk::new("v1", "Secret")), Some(self.namespace), &name)
    }
}
