//! Puts drift back.
//!
//! It makes no revision. An upgrade would run the hooks and reset an autoscaler's replicas, and would miss what has
//! been added, and all drift in a custom resource.

use std::time::Duration;

use super::{Drift, Scope, Surveyed};
use crate::{
    call::Call,
    lifecycle::Failure,
    object::Object,
    property::Properties,
    provider::Provider,
    release::{
        Error,
        deploy::{objects, wait},
        history::storage::Storage,
        identity,
        spec::Spec,
        state, until_cancelled,
    },
    review::effects,
    revision::{
        drift::Comparison,
        objects::marked,
        record::{self, Record},
    },
    write::edit::{Edit, is_stale},
};

/// A patch of a list names the version that it was made from, and a controller may write the status in between.
const ATTEMPTS: usize = 5;

/// Whether each update looks for drift, and not only one that follows a refresh.
pub fn is_watched(provider: &Provider, state: &Properties) -> bool {
    provider.settings.helm.remove_drift == Some(true) || state.get(state::REMOVES_DRIFT).is_some()
}

/// For a Diff of a release that is watched.
pub async fn is_due(provider: &Provider, call: &Call, spec: &Spec, state: &Properties) -> bool {
    let request =
        Request { provider, call, spec, state, old_state: state, is_preview: true, is_fresh: false, timeout: None };
    let look = async { Ok::<_, Error>(request.find(&request.storage()?).await?.is_some_and(|(_, it)| !it.is_empty())) };
    call.cancel.run_until_cancelled(look).await.unwrap_or(Ok(false)).unwrap_or_else(|error| {
        if !matches!(error, Error::Unconfigured(_)) {
            call.reporter.warn(format!("The release cannot be checked for drift: {error}"));
        }
        false
    })
}

pub struct Request<'a> {
    pub provider: &'a Provider,
    pub call: &'a Call,
    pub spec: &'a Spec,
    /// What the update returns.
    pub state: &'a Properties,
    pub old_state: &'a Properties,
    pub is_preview: bool,
    /// The revision has just been rendered.
    pub is_fresh: bool,
    pub timeout: Option<Duration>,
}

impl Request<'_> {
    /// Returns whether there was any drift.
    pub async fn run(&self) -> Result<bool, Failure> {
        let Self { provider, call, state, .. } = *self;
        if !is_watched(provider, state) && !state::has_drift(self.old_state) {
            return Ok(false);
        }
        let storage = self.storage()?;
        until_cancelled(call, async { Ok(self.restore(&storage).await) }).await?.map_err(|error| {
            // The next update has to come here again.
            let mut state = state.clone();
            state.0.insert(state::DRIFT.into(), Vec::<String>::new().into());
            if self.is_preview {
                error.into()
            } else {
                Failure::partial(storage.id.clone(), state, vec![error.to_string()])
            }
        })
    }

    async fn restore(&self, storage: &Storage<'_>) -> Result<bool, Error> {
        let Some((stored, drifts)) = self.find(storage).await? else { return Ok(false) };
        let list = super::listed(&drifts.iter().collect::<Vec<_>>());
        if self.is_preview {
            for Drift { object, fields, .. } in &drifts {
                self.provider.note(self.call, || effects::hand_edit(object.reference.clone(), fields.as_deref()));
            }
            drifts
                .iter()
                .take(1)
                .for_each(|_| self.call.reporter.info(format!("Drift that the update puts back:{list}")));
            return Ok(!drifts.is_empty());
        }
        let mut refusals = Vec::new();
        for drift in &drifts {
            refusals.extend(
                self.put_back(storage, drift)
                    .await
                    .err()
                    .map(|error| format!("cannot put {} back: {error}", drift.label)),
            );
        }
        if !refusals.is_empty() {
            return Err(Error::Unwritten(refusals));
        }
        drifts.iter().take(1).for_each(|_| self.call.reporter.info(format!("Drift that was put back:{list}")));
        // An empty note is from an update whose wait has failed.
        if !drifts.is_empty()
            || self.old_state.get(state::DRIFT).is_some_and(|it| it.as_array().is_some_and(Vec::is_empty))
        {
            let options = self.spec.options(self.provider, None, self.timeout);
            let references: Vec<_> = stored.objects.iter().map(|it| record::reference(it, storage.namespace)).collect();
            let live = objects::survey(storage, &references).await.into_iter().filter_map(|it| it.ok()?).collect();
            wait::as_helm(storage, live, &options).await?;
            wait::by_own_rules(storage, [&stored.objects; 2], &options, options.timeout).await?;
        }
        Ok(!drifts.is_empty())
    }

    fn storage(&self) -> Result<Storage<'_>, Error> {
        let (namespace, name) = identity(self.provider, "", self.state);
        Storage::new(self.provider, self.call, namespace, name)
    }

    /// A revision that is under way, has failed or is someone else's has none.
    async fn find(&self, storage: &Storage<'_>) -> Result<Option<(Record, Vec<Drift>)>, Error> {
        let is_own = |it: &Record| it.status == "deployed" && !state::is_of_another(storage, self.state, it);
        let Some(stored) = storage.latest().await?.filter(is_own) else { return Ok(None) };
        let found = super::find(storage, &stored, (!self.is_fresh).then_some(self.state)).await;
        let due: Vec<_> = found.into_iter().filter_map(|it| self.due(it)).collect();
        super::warn_of_stuck(self.call, &due);
        Ok(Some((stored, due.into_iter().filter(Drift::can_be_undone).collect())))
    }

    /// Without a refresh, only what has opted in.
    fn due(&self, drift: Drift) -> Option<Drift> {
        let scope = Scope::of(&drift.object.manifest, &self.provider.settings);
        (scope == Scope::All || state::has_drift(self.old_state)).then(|| drift.split(scope).0)?
    }

    /// One write can bring more drift to light: a pull policy that was the default for the wrong image is none any more.
    async fn put_back(&self, storage: &Storage<'_>, first: &Drift) -> Result<(), Error> {
        let Surveyed { manifest, reference, .. } = &first.object;
        let (mut drift, mut result) = (first.clone(), Ok(()));
        for _ in 0..ATTEMPTS {
            let edit = match drift.fields.as_ref().zip(drift.object.live.as_ref()) {
                Some((fields, live)) => Edit::Patch(Comparison::new(manifest, live).patch(fields).into_value()),
                None => Edit::Create(marked(manifest, storage.namespace, storage.name)),
            };
            let live: Option<Object>;
            (live, result) = match storage.edit(reference, edit).await {
                Ok(edited) => (Some(edited.object), Ok(())),
                Err(error) if is_stale(&error, drift.fields.is_none()) => {
                    (storage.cluster.get(reference).await?, Err(error.into()))
                }
                Err(error) => return Err(error.into()),
            };
            let again = super::examine(storage, Surveyed { live, ..first.object.clone() }).await;
            let Some(again) = again.and_then(|it| self.due(it)).filter(Drift::can_be_undone) else { return Ok(()) };
            drift = again;
        }
        result
    }
}
