//! Installs, upgrades, rolls back and uninstalls. Helm only renders: all that is written goes through `write`.

mod attempt;
pub mod crds;
pub mod fields;
mod hooks;
pub mod objects;
pub mod prune;
mod sql;
pub mod uninstall;
pub mod wait;

use std::time::Duration;

use attempt::Attempt;
use crds::Crds;
use objects::Changes;

use super::{
    Error, TYPE, advice, declaration,
    history::{recovery, storage::Storage},
    moving, new_data,
    next::Next,
    spec::Spec,
    state, until_cancelled,
};
use crate::{
    lifecycle::Failure,
    ownership::declaration::Stage,
    property::Properties,
    report::shell_word,
    revision::{history::History, hook::Action, record::Record},
};

/// A Create, or an Update that makes a revision.
pub struct Request<'a> {
    pub storage: &'a Storage<'a>,
    pub spec: &'a Spec,
    pub inputs: &'a Properties,
    /// Empty for a Create.
    pub old_state: &'a Properties,
    /// From `customTimeouts`.
    pub timeout: Option<Duration>,
}

impl Request<'_> {
    pub async fn deploy(&self) -> Result<Properties, Failure> {
        let (next, record, changes, crds) = until_cancelled(self.storage.call, Box::pin(self.prepare())).await?;
        match self.storage.is_in_database() {
            true => Box::pin(sql::deploy(self, &next, &record, &changes, &crds)).await,
            false => Box::pin(Attempt { request: self, next: &next, crds: &crds }.run(record, changes)).await,
        }
    }

    /// All that can be refused before the revision begins. Only CRDs are written, whose names it returns.
    async fn prepare(&self) -> Result<(Next<'_>, Record, Changes, Vec<String>), Error> {
        let Self { storage, spec, old_state, .. } = *self;
        let (history, chart) = tokio::try_join!(self.history(), spec.chart(storage.provider))?;
        let mut next = Next::new(storage, spec, history, old_state, chart).await?;
        next.options = spec.options(storage.provider, Some(next.action), self.timeout);
        if next.action == Action::Upgrade && spec.inputs.flag("lint") {
            storage.provider.helm.lint(&next.chart, storage.namespace, &next.values).await.map_err(Error::Lint)?;
        }
        let crds = Crds::review(&next).await?;
        crds.announce(storage).await?;
        let are_crds_first = crds.may_change_rendering(&next);
        if are_crds_first {
            crds.apply(storage, next.options.timeout).await?;
        }
        let record = next.render().await?;
        if old_state.is_empty() {
            moving::check(&next, &record.objects).await?;
        }
        let changes = Changes::plan(storage, &next.history, &record, &next.options, &crds.shipped).await?;
        changes.check_apis(&next).await?;
        // An object is judged by its CRD as that will be, so one of `crds` has to be written first.
        let events = next.events();
        let written = record.objects.iter().chain(record.hooks_on(&events).flat_map(|it| &it.objects));
        let (late, early): (Vec<_>, Vec<_>) = written.partition(|it| fields::is_defined_by(it, crds.coming()));
        fields::check(&next, &early, [&crds.shipped, &record.objects]).await?;
        if !are_crds_first {
            crds.apply(storage, next.options.timeout).await?;
        }
        fields::check(&next, &late, [&crds.shipped, &record.objects]).await?;
        Ok((next, record, changes, crds.names()))
    }

    /// Once it is known to be this resource's to go on with.
    async fn history(&self) -> Result<History, Error> {
        let Self { storage, spec, old_state, .. } = *self;
        let (call, id, is_create) = (storage.call, storage.id.clone(), old_state.is_empty());
        let adopts = super::adopts(storage.provider);
        let may_take_up = |record: &Record| match is_create {
            true => storage.labels.left_unfinished(record) || adopts,
            false => record.is_pending() && !self.is_of_another(record),
        };
        let (history, is_recovered) = recovery::settle(storage, may_take_up).await.map_err(|error| match error {
            Error::Cluster(source) if source.cannot_connect() => {
                Error::Unreachable { verb: if is_create { "create" } else { "update" }, source }
            }
            other => other,
        })?;
        match history.latest() {
            None if !is_create => {
                call.reporter.warn(format!("Helm release {id:?} no longer exists, so it is installed again."))
            }
            Some(latest) if !is_create && self.is_of_another(latest) => return Err(taken_over(storage, latest)),
            Some(latest)
                if is_create && !is_recovered && !(latest.status == "failed" && spec.inputs.flag("replace")) =>
            {
                if !adopts {
                    return Err(self.in_use(latest));
                }
                call.reporter.info(format!("Helm release {id:?} exists, and is adopted under upsertExistingObjects."));
            }
            _ => {}
        }
        Ok(history)
    }

    fn is_of_another(&self, record: &Record) -> bool {
        state::is_of_another(self.storage, self.old_state, record)
    }

    fn in_use(&self, latest: &Record) -> Error {
        let (storage, urn, id) = (self.storage, &self.storage.call.urn, self.storage.id.clone());
        storage.provider.register.declare(declaration::of(urn, Stage::Blocked, (storage.namespace, storage.name), []));
        let import = format!("pulumi import {TYPE} {} {id}", shell_word(urn.name()));
        match storage.labels.sibling(latest) {
            Some(old_name) => Error::Renamed { id, old_name, import },
            None => Error::InUse {
                id,
                status: latest.status.clone(),
                import,
                uninstall: advice::command(storage, "uninstall", None),
            },
        }
    }

    fn state(&self, record: &Record, inputs: &Properties, crds: &[String]) -> Properties {
        let mut state = state::of(record, inputs, self.old_state);
        state.0.extend((!crds.is_empty()).then(|| (state::CRDS.to_owned(), crds.into())));
        new_data::store(self.storage, &mut state);
        state
    }
}

pub fn taken_over(storage: &Storage<'_>, latest: &Record) -> Error {
    let urn = shell_word(storage.call.urn.as_str());
    Error::TakenOver { id: storage.id.clone(), maker: storage.labels.maker(latest), urn }
}
