//! Creating an object exactly once, although a request or its reply can be lost, or its predecessor is still going.

use std::time::Duration;

use super::{
    Writer, random_name, retired,
    retry::{self, Attempt, Reason, Write},
};
use crate::{
    cluster::{Error, Patch, WriteOptions, Written},
    object::Object,
    ownership::{self, CREATOR, field_set, takeover::release_of},
    revision::drift::HELM,
    wait::Incomplete,
};

/// For looking once more, after Cancel or a failure.
pub const LAST_LOOK: Duration = Duration::from_secs(2);

pub enum CreateError {
    /// It is [`Error::Uncertain`] only if it could not be settled what became of the request.
    Cluster(Error),
    /// An object of that name is being deleted, and has not gone.
    Predecessor(Box<Incomplete>),
}

impl From<Error> for CreateError {
    fn from(error: Error) -> Self {
        Self::Cluster(error)
    }
}

#[derive(Clone)]
pub enum Method {
    /// It fails if the name is taken.
    Post,
    /// The same, for an object or a hook of a release.
    PostAsHelm,
    /// It takes an existing object over.
    Upsert(WriteOptions),
    /// It sets some fields of an object that normally exists.
    Apply(WriteOptions),
}

impl Writer<'_> {
    /// `timeout` is that of `customTimeouts`.
    pub async fn create(
        &self,
        object: &Object,
        method: Method,
        timeout: Option<Duration>,
    ) -> Result<Written, CreateError> {
        let stack = ownership::contents::stack_digest(&self.call.urn);
        let (mut object, stamp) = (object.clone(), random_name(&format!("create-{stack}")));
        if matches!(method, Method::Post) {
            ownership::stamp(&mut object, &stamp);
        }
        // An ordinary resource tells of its Job when that is done.
        let is_job_of_release = matches!(method, Method::PostAsHelm) && object.gvk().is("batch", "Job");
        let creation = Creation { writer: self, object, method, timeout, stamp, doubt: None, retries: 0 };
        // Boxed, the write takes no room during the wait that follows.
        let written = Box::pin(retry::until_done(self.call, timeout, creation)).await?;
        self.note_write(None, &written.object);
        if is_job_of_release {
            self.note_job(written.object.reference());
        }
        Ok(written)
    }

    /// One request, as for a dry run.
    pub async fn send(&self, object: &Object, method: &Method) -> Result<Written, Error> {
        let manager = match method {
            Method::Upsert(options) | Method::Apply(options) => {
                return self
                    .until_cancelled(self.cluster.patch(&object.reference(), Patch::Apply, object, options))
                    .await;
            }
            Method::Post => CREATOR,
            Method::PostAsHelm => HELM,
        };
        let options = WriteOptions { manager: Some(manager.to_owned()), force: false, dry_run: self.dry_run };
        self.until_cancelled(self.cluster.create(object, &options)).await
    }
}

struct Creation<'a> {
    writer: &'a Writer<'a>,
    object: Object,
    method: Method,
    timeout: Option<Duration>,
    /// By this the object is recognised if the reply is lost.
    stamp: String,
    /// The last error that left open whether the request has arrived.
    doubt: Option<Error>,
    retries: u32,
}

impl Creation<'_> {
    fn upserts(&self) -> bool {
        matches!(self.method, Method::Upsert(_))
    }

    /// A release holds its lease, so nobody else writes its marks.
    fn has_made(&self, found: &Object) -> bool {
        match self.method {
            Method::PostAsHelm => !found.is_terminating() && release_of(found) == release_of(&self.object),
            _ => ownership::has_stamp(found, &self.stamp),
        }
    }

    /// After one lost request, "already exists" can mean that it has arrived late.
    async fn settle(&self, error: &Error, doubt: &Error) -> Result<Option<Attempt<Written, CreateError>>, Error> {
        self.writer.call.reporter.status(format!("Retrying: {error}"));
        match self.writer.with_grace(LAST_LOOK, self.writer.cluster.get(&self.object.reference())).await {
            Some(Ok(Some(found))) if self.has_made(&found) => {
                Ok(Some(Attempt::Done(Written { object: found, created: true, warnings: Vec::new() })))
            }
            Some(Ok(_)) if error.status().is_some() => Ok(None),
            Some(Ok(_)) => Ok(Some(Attempt::Again(Reason::Lost, doubt.clone().into()))),
            _ => Err(doubt.clone()),
        }
    }

    async fn refused(&mut self, error: Error) -> Result<Attempt<Written, CreateError>, CreateError> {
        let (call, reference) = (self.writer.call, self.object.reference());
        // An apply that meets a dying object is refused for the same reasons as one that meets any other.
        if error.is_already_exists() || (self.upserts() && (error.is_invalid() || error.is_conflict())) {
            return match call.cancel.run_until_cancelled(self.writer.cluster.get(&reference)).await {
                Some(Ok(Some(live))) if live.is_terminating() => self.outlast(live).await,
                Some(Ok(Some(live))) if error.is_conflict() && self.force_if_harmless(&live).await => {
                    Ok(Attempt::Again(Reason::Stale, error.into()))
                }
                Some(Ok(None)) if error.is_already_exists() => Ok(Attempt::Again(Reason::Stale, error.into())),
                _ => Err(error.into()),
            };
        }
        let is_premature = match &error {
            Error::UnknownKind(gvk) => retired::removal(&self.writer.cluster, gvk).await.is_none(),
            _ if error.is_undeclared_field() => self.writer.provider.is_crd_changing(&reference.gvk),
            _ => error.is_not_found() || error.says("error looking up service account"),
        };
        if !is_premature {
            return Err(error.into());
        }
        call.reporter.status(format!("Retry #{}; creation failed: {error}", self.retries));
        self.retries += 1;
        Ok(Attempt::Again(Reason::MissingDependency, error.into()))
    }

    /// An apply is compared before the server fills in its defaults. So an atomic value that has any, such as a claim
    /// template, conflicts with its very self.
    async fn force_if_harmless(&mut self, live: &Object) -> bool {
        let Method::Upsert(options @ WriteOptions { force: false, .. }) = &self.method else { return false };
        let forced = WriteOptions { force: true, ..options.clone() };
        let trial = Method::Upsert(WriteOptions { dry_run: true, ..forced.clone() });
        let Ok(tried) = self.writer.send(&self.object, &trial).await else { return false };
        let entries = ownership::entries(live).iter().filter(|entry| ownership::is_direct(entry));
        let owned = field_set::union(entries.map(|entry| &entry["fieldsV1"]));
        let is_harmless = field_set::extract(&owned, live.value()) == field_set::extract(&owned, tried.object.value());
        if is_harmless {
            self.method = Method::Upsert(forced);
        }
        is_harmless
    }

    async fn outlast(&self, predecessor: Object) -> Result<Attempt<Written, CreateError>, CreateError> {
        let Writer { provider, call, .. } = self.writer;
        let timeout = crate::readiness::timeout(&self.object, self.timeout);
        if let Ok(waiter) = provider.waiter() {
            waiter.until_gone(call, predecessor, timeout).await.map_err(CreateError::Predecessor)?;
        }
        let error = Error::Request("objects of that name keep being made and deleted".to_owned());
        Ok(Attempt::Again(Reason::Stale, error.into()))
    }
}

impl Write for Creation<'_> {
    type Output = Written;
    type Error = CreateError;

    async fn attempt(&mut self) -> Result<Attempt<Written, CreateError>, CreateError> {
        let error = match self.writer.send(&self.object, &self.method).await {
            Ok(written) if written.object.is_terminating() && self.upserts() => {
                return self.outlast(written.object).await;
            }
            Ok(written) => return Ok(Attempt::Done(written)),
            Err(error) => error,
        };
        if error.is_uncertain() && matches!(self.method, Method::Post | Method::PostAsHelm) {
            self.doubt = Some(error.clone());
        }
        if let Some(doubt) = &self.doubt
            && let Some(settled) = self.settle(&error, doubt).await?
        {
            return Ok(settled);
        }
        self.refused(error).await
    }
}

/// Expands `generateName` here, because the server would make another object for each repeated request.
pub fn generate_name(object: &mut Object) {
    if let Some(prefix) = object.str_at("/metadata/generateName").filter(|_| object.name().is_empty()) {
        // As the server does it: at most 58 characters of the prefix, and 5 random ones.
        let name: String = prefix.chars().take(58).chain(random_name("").chars().skip(1).take(5)).collect();
        object.set(&["metadata", "name"], name);
    }
}
