//! The record of the revision that this operation is working on, for as long as nobody takes it over.

use serde_json::{Value, json};
use tokio::{
    sync::Mutex,
    time::{Instant, sleep, timeout_at},
};

use super::storage::Storage;
use crate::{
    object::{Object, json::overlay},
    release::Error,
    revision::{
        lease::{GIVE_UP, LABEL, RENEWAL, RENEWED},
        record::{self, Record},
    },
    write::create::{CreateError, Method},
};

pub struct Leased<'a> {
    storage: &'a Storage<'a>,
    revision: u64,
    /// As it was last written. The lock keeps a renewal from racing another write of ours.
    holder: Mutex<Object>,
}

impl<'a> Leased<'a> {
    /// Stores a new revision. Of two who try, the server lets one succeed.
    pub async fn create(storage: &'a Storage<'a>, record: &mut Record, labels: Value) -> Result<Self, Error> {
        let leased = match storage.create(&storage.new_holder(record, labels), Method::PostAsHelm, None).await {
            Ok(written) => Some(Self::new(storage, record, record::without_data(&written.object))),
            Err(CreateError::Cluster(error)) if error.is_already_exists() => None,
            Err(error) => return Err(error.into()),
        };
        leased
            .filter(|it| it.is_ours(&record.holder))
            .ok_or(Error::Forestalled { id: storage.id.clone(), revision: record.revision })
    }

    /// Stores a revision that is there, with our lease. It is a conflict if the record has changed since it was read.
    pub async fn take(storage: &'a Storage<'a>, record: &mut Record) -> Result<Self, Error> {
        let mut patch = storage.rewriting(record);
        overlay(
            &mut patch,
            json!({"metadata": {"labels": {LABEL: storage.labels.lease(record.revision).to_string()}}}),
        );
        let holder = storage.amend(&record.holder, patch).await?;
        Ok(Self::new(storage, record, holder))
    }

    /// For going on without a record. It stores nothing.
    pub fn nothing(storage: &'a Storage<'a>) -> Self {
        Self { storage, revision: u64::MAX, holder: Mutex::default() }
    }

    fn new(storage: &'a Storage<'a>, record: &mut Record, holder: Object) -> Self {
        record.holder = holder.clone();
        Self { storage, revision: record.revision, holder: Mutex::new(holder) }
    }

    fn is_ours(&self, holder: &Object) -> bool {
        holder.label(LABEL) == Some(&self.storage.labels.lease(self.revision).to_string())
    }

    pub async fn store(&self, record: &Record) -> Result<(), Error> {
        self.edit(self.storage.rewriting(record)).await
    }

    pub async fn edit(&self, patch: Value) -> Result<(), Error> {
        let mut holder = self.holder.lock().await;
        while !holder.name().is_empty() {
            match self.storage.amend(&holder, patch.clone()).await {
                Err(error) if error.is_conflict() || error.is_not_found() => {
                    let found = self.storage.cluster.get(&holder.reference()).await?;
                    *holder = record::without_data(&found.filter(|it| self.is_ours(it)).ok_or(Error::Taken)?);
                }
                written => return Ok(written.map(|written| *holder = written)?),
            }
        }
        Ok(())
    }

    /// Renews the lease during the work, and drops the work if the lease is lost.
    pub async fn during<T>(&self, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        tokio::select! {
            result = work => result,
            lost = self.keep() => Err(lost),
        }
    }

    async fn keep(&self) -> Error {
        let mut renewed = Instant::now();
        loop {
            let began = Instant::now() + RENEWAL;
            match timeout_at(renewed + GIVE_UP, self.renew()).await {
                Ok(Ok(())) => renewed = began,
                Ok(Err(Error::Taken)) => return Error::Taken,
                Ok(Err(error)) => tracing::debug!(%error, "cannot renew the lease of a release"),
                Err(_) => return Error::Silenced,
            }
        }
    }

    async fn renew(&self) -> Result<(), Error> {
        sleep(RENEWAL).await;
        match self.storage.entries().await?.last() {
            // `helm rollback` leaves a pending record as it is.
            Some(newest) if newest.revision > self.revision => Err(Error::Taken),
            // An uninstall can take its own records along with their Namespace.
            None if self.holder.lock().await.label("status") == Some("uninstalling") => Ok(()),
            _ => {
                self.edit(json!({"metadata": {"annotations": {RENEWED: self.storage.cluster.now().to_string()}}})).await
            }
        }
    }
}
