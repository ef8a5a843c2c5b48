//! Reads a release where Helm keeps it. Only a database is left to Helm itself, which costs a process for each part.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::Error;
use crate::{
    cluster::{Cluster, Patch, Query, WriteOptions},
    helm::{Release, check_release_name},
    object::list,
    object::{Gvk, Object, ObjectRef, yaml},
    ownership,
    provider::Provider,
    revision::{
        drift::HELM,
        hook,
        record::{self, Record, revision_of},
    },
};

pub struct Storage<'a> {
    pub provider: &'a Provider,
    pub cluster: Cluster,
    pub namespace: &'a str,
    pub name: &'a str,
    /// Of the objects that hold the records, if any do.
    kind: Option<Gvk>,
    /// There is probably no history, which one request can then confirm.
    is_new: bool,
}

/// The releases of a namespace that have a revision with these labels.
pub async fn names(
    provider: &Provider,
    cluster: &Cluster,
    namespace: &str,
    labels: String,
) -> Result<BTreeSet<String>, Error> {
    let mut names = BTreeSet::new();
    if let Some(kind) = kind(provider) {
        let query = Query::new(kind, Some(namespace)).labels(format!("owner=helm,status!=superseded,{labels}"));
        cluster.list(&query, |holder| names.extend(holder.label("name").map(str::to_owned))).await?;
    }
    Ok(names)
}

fn kind(provider: &Provider) -> Option<Gvk> {
    match provider.settings.helm.driver.as_deref() {
        None | Some("secret" | "secrets") => Some(Gvk::new("v1", "Secret")),
        Some("configmap" | "configmaps") => Some(Gvk::new("v1", "ConfigMap")),
        Some(_) => None,
    }
}

/// For a release's record, objects and CRDs. What a Pulumi manager has written is taken for the work of the Go provider,
/// or of an ordinary resource.
pub fn as_helm(dry_run: bool) -> WriteOptions {
    WriteOptions { manager: Some(HELM.into()), dry_run, ..WriteOptions::default() }
}

impl<'a> Storage<'a> {
    pub fn new(provider: &'a Provider, cluster: Cluster, namespace: &'a str, name: &'a str) -> Result<Self, Error> {
        check_release_name(name)?;
        Ok(Self { provider, cluster, namespace, name, kind: kind(provider), is_new: false })
    }

    pub fn expecting_new(self, is_new: bool) -> Self {
        Self { is_new, ..self }
    }

    pub fn id(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }

    /// For running Helm on this release.
    pub async fn helm(&self) -> Result<Release<'a>, Error> {
        self.helm_for("").await
    }

    /// The same, with processes that can be found by the attempt that they work for.
    pub async fn helm_for(&self, attempt: &str) -> Result<Release<'a>, Error> {
        Ok(self.provider.helm.release(self.name, self.namespace, &self.cluster.kubeconfig().await?, attempt)?)
    }

    /// Whether the records are objects, which the provider can write too.
    pub fn is_editable(&self) -> bool {
        self.kind.is_some()
    }

    /// The newest revision, whatever its status. `None` if there is no such release.
    pub async fn latest(&self) -> Result<Option<Record>, Error> {
        let Some(kind) = &self.kind else { return self.ask_helm(None).await };
        if self.is_new {
            return self.newest(kind, "status").await;
        }
        // A long history is nearly all superseded.
        match self.newest(kind, "status!=superseded").await? {
            None => self.newest(kind, "status=superseded").await,
            found => Ok(found),
        }
    }

    /// The newest revision that was once deployed successfully.
    pub async fn last_good(&self) -> Result<Option<Record>, Error> {
        let Some(kind) = &self.kind else {
            let Some(revision) = self.helm().await?.last_good().await? else { return Ok(None) };
            return self.ask_helm(Some(revision)).await;
        };
        match self.newest(kind, "status=deployed").await? {
            None => self.newest(kind, "status=superseded").await,
            found => Ok(found),
        }
    }

    pub async fn revision(&self, revision: u64) -> Result<Option<Record>, Error> {
        let Some(kind) = &self.kind else { return self.ask_helm(Some(revision)).await };
        Ok(self.cluster.get(&self.holder(kind, revision)).await?.as_ref().map(Record::decode).transpose()?)
    }

    /// The objects that hold the revisions, oldest first.
    pub async fn history(&self) -> Result<Vec<ObjectRef>, Error> {
        let Some(kind) = &self.kind else { return Ok(Vec::new()) };
        let mut holders = Vec::new();
        let query = Query::new(kind.clone(), Some(self.namespace)).labels(record::selector(self.name));
        self.cluster.list(&query, |holder| holders.push((revision_of(&holder), holder.reference()))).await?;
        holders.sort();
        Ok(holders.into_iter().map(|(_, holder)| holder).collect())
    }

    /// Whether the Go provider wrote the newest revision. The `helm` program writes under its own name.
    pub async fn is_written_by_go(&self) -> Result<Option<bool>, Error> {
        let Some(kind) = &self.kind else { return Ok(None) };
        let holder = self.newest_holder(kind, "status!=superseded").await?;
        Ok(Some(holder.is_some_and(|it| ownership::is_written_by_pulumi(&it, None))))
    }

    /// Makes Helm forget that these objects are a revision's, which is the only way to keep it from deleting them.
    pub async fn disown(&self, stored: &Record, objects: &[ObjectRef]) -> Result<(), Error> {
        let kept = stored.objects.iter().filter(|it| !objects.contains(&record::reference(it, self.namespace)));
        let manifest: String = kept.map(|object| format!("---\n{}", yaml::write(object.value()))).collect();
        let uneditable = || Error::Uneditable {
            id: self.id(),
            object: objects.first().map(ToString::to_string).unwrap_or_default(),
        };
        let kind = self.kind.as_ref().ok_or_else(uneditable)?;
        let holder = self.cluster.get(&self.holder(kind, stored.revision)).await?.ok_or_else(uneditable)?;
        let edited = record::edited(&holder, |record| record.set(&["manifest"], manifest))?;
        self.cluster.replace(&edited, &WriteOptions::default()).await?;
        Ok(())
    }

    /// Changes a record and sets a label on it. `None` if it is no longer the one that was read.
    pub async fn rewrite(
        &self,
        stored: &Record,
        (label, value): (&str, &str),
        edit: impl FnOnce(&mut Object),
    ) -> Result<Option<Record>, Error> {
        let Some(reference) = self.reference(stored.revision) else { return Ok(None) };
        let holder = self.cluster.get(&reference).await?.filter(|it| it.resource_version() == stored.resource_version);
        let Some(mut edited) = holder.map(|it| record::edited(&it, edit)).transpose()? else { return Ok(None) };
        edited.set(&["metadata", "labels", label], value);
        Ok(Some(Record::decode(&self.cluster.replace(&edited, &as_helm(false)).await?.object)?))
    }

    /// Adds `labels` or `annotations` to a revision's record, if there is one.
    pub async fn mark(&self, revision: u64, metadata: Value) -> Result<(), Error> {
        let Some(reference) = self.reference(revision) else { return Ok(()) };
        let patch = json!({"metadata": metadata});
        match self.cluster.patch(&reference, Patch::Merge, &patch, &as_helm(false)).await {
            Err(error) if error.is_not_found() => {}
            // Helm itself needs only the right to update.
            Err(error) if error.is_forbidden() => {
                if let Some(mut holder) = self.cluster.get(&reference).await? {
                    crate::helm::chart::values::overlay(holder.value_mut(), patch);
                    self.cluster.replace(&holder, &as_helm(false)).await?;
                }
            }
            patched => drop(patched?),
        }
        Ok(())
    }

    /// The object that holds a revision.
    pub fn reference(&self, revision: u64) -> Option<ObjectRef> {
        self.kind.as_ref().map(|kind| self.holder(kind, revision))
    }

    fn holder(&self, kind: &Gvk, revision: u64) -> ObjectRef {
        ObjectRef::new(kind.clone(), Some(self.namespace), &format!("sh.helm.release.v1.{}.v{revision}", self.name))
    }

    async fn newest(&self, kind: &Gvk, status: &str) -> Result<Option<Record>, Error> {
        Ok(self.newest_holder(kind, status).await?.as_ref().map(Record::decode).transpose()?)
    }

    async fn newest_holder(&self, kind: &Gvk, status: &str) -> Result<Option<Object>, Error> {
        let labels = format!("{},{status}", record::selector(self.name));
        let mut newest: Option<Object> = None;
        let keep = |holder: Object| {
            if newest.as_ref().is_none_or(|newest| revision_of(newest) < revision_of(&holder)) {
                newest = Some(holder);
            }
        };
        self.cluster.list(&Query::new(kind.clone(), Some(self.namespace)).labels(labels), keep).await?;
        Ok(newest)
    }

    async fn ask_helm(&self, revision: Option<u64>) -> Result<Option<Record>, Error> {
        let release = self.helm().await?;
        let Some(about) = release.metadata(revision).await? else { return Ok(None) };
        let revision = about.revision;
        let (values, objects, hooks) =
            tokio::try_join!(release.values(revision), release.manifest(revision), release.hooks(revision))?;
        let hooks = list::objects(hooks);
        let is_delete_hook = |it: &Object| ["pre-delete", "post-delete"].iter().any(|event| hook::runs_on(it, event));
        Ok(Some(Record {
            revision,
            has_delete_hooks: hooks.iter().any(is_delete_hook),
            status: about.status,
            chart: about.chart,
            version: about.version,
            app_version: about.app_version,
            values,
            objects: list::objects(objects),
            hooks,
            labels: about.labels,
            ..Record::default()
        }))
    }
}
