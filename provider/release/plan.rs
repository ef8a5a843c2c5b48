//! All that is settled before Helm runs.

use std::{collections::HashSet, time::Duration};

use serde_json::Value;

use super::{
    Error, TYPE, advice,
    awaited::{Generation, generation},
    crds::Review,
    declaration, interrupted,
    labels::Labels,
    moving,
    recovery::{self, INTERRUPTED, Settled},
    render::Next,
    sparing::{self, Surveyed},
    spec::Spec,
    state,
    storage::Storage,
    validation,
};
use crate::{
    call::Call,
    helm::{Action, Chart, Options},
    ownership::{declaration::Stage, takeover},
    property::Properties,
    report::shell_word,
    revision::record::{self, Record},
};

pub struct Plan {
    pub action: Action,
    pub chart: Chart,
    pub values: Value,
    pub options: Options,
    pub labels: Labels,
    pub revision: u64,
    /// What an upgrade starts from, and where `atomic` goes back to if it was ever deployed.
    pub base: Option<Record>,
    /// The objects as they are before Helm starts. `None` if no failure may end the wait early: whose the objects are
    /// cannot be known, or Helm is to clean up, which it does only after a failure of its own.
    pub earlier: Option<HashSet<Generation>>,
    /// The names of the CRDs in the chart's `crds` directories.
    pub crds: Vec<String>,
}

/// A Create or an Update.
pub struct Request<'a> {
    pub call: &'a Call,
    pub storage: &'a Storage<'a>,
    pub spec: &'a Spec,
    pub inputs: &'a Properties,
    /// Empty for a Create.
    pub old_state: &'a Properties,
    /// From `customTimeouts`.
    pub timeout: Option<Duration>,
}

impl Request<'_> {
    pub async fn plan(&self, labels: Labels) -> Result<Plan, Error> {
        let Self { call, storage, spec, old_state, .. } = self;
        let (provider, is_create) = (storage.provider, old_state.is_empty());
        let settled = recovery::settle(call, storage, &labels, |record| self.may_take_up(record, &labels)).await;
        let Settled { latest, is_recovered } = settled.map_err(|error| match error {
            Error::Cluster(source) if source.cannot_connect() => {
                Error::Unreachable { verb: if is_create { "create" } else { "update" }, source }
            }
            other => other,
        })?;
        let mut action = self.action(latest.as_ref(), is_recovered, &labels)?;
        let (chart, revision) = (spec.chart(provider).await?, latest.as_ref().map_or(1, |it| it.revision + 1));
        let good = match &latest {
            Some(latest) if action == Action::Upgrade && latest.status != "deployed" => storage.last_good().await?,
            _ => None,
        };
        let cut_short = latest.as_ref().filter(|it| it.status == "failed" && it.description == INTERRUPTED);
        // The values of a killed run are not ones that someone has set by hand.
        let kept = if cut_short.is_some() { good.as_ref() } else { latest.as_ref() };
        let values = spec.next_values(kept.filter(|_| action == Action::Upgrade && !is_create), old_state);
        // The Helm of a killed provider records that it was cancelled, and leaves its hooks as they are.
        let is_cancelled = |it: &&Record| it.status == "failed" && it.description.ends_with("context canceled");
        if let Some(stopped) = cut_short.or(latest.as_ref().filter(is_cancelled)) {
            interrupted::clear_hooks(call, storage, stopped, spec.options(provider, None, self.timeout).timeout)
                .await?;
        }
        if let Some(cut_short) = cut_short.filter(|_| action == Action::Upgrade && good.is_none()) {
            let next = Next { storage, spec, chart: &chart, values: &values, current: None };
            action = interrupted::action(call, &next, cut_short).await;
        }
        let mut options = spec.options(provider, Some(action), self.timeout);
        options.replace |= latest.is_some();
        options.labels = labels.flag(action, is_create, revision, &chart.contents.digest);
        let base = good.or(latest).filter(|_| action == Action::Upgrade);
        let next = Next { storage, spec, chart: &chart, values: &values, current: base.as_ref() };
        if is_create {
            moving::check(call, &next).await?;
        }
        let review = Review::new(&next).await?;
        review.announce(call, storage).await?;
        let mut earlier = Some(HashSet::new());
        match &base {
            Some(base) => {
                self.vet_upgrade(&next, &options).await?;
                let objects = sparing::survey(storage, base).await;
                self.spare(&next, base, &objects).await?;
                let live = objects.iter().filter_map(|it| it.live.as_ref().map(Option::as_ref).transpose());
                earlier = live.map(|live| live.ok().map(generation)).collect();
            }
            None => self.outlast_predecessor(&next, options.timeout).await?,
        }
        if options.take_ownership {
            // Another release may be dropping these objects at this very moment.
            let objects = next.objects(&next.capabilities().await?.0).await.unwrap_or_default();
            let identity = (storage.namespace, storage.name);
            provider.register.declare(declaration::of(&call.urn, Stage::Written, identity, &objects));
        }
        let crds = if spec.inputs.flag("skipCrds") { Vec::new() } else { chart.contents.crds() };
        let crds = crds.iter().map(|crd| crd.name().to_owned()).collect();
        let earlier = earlier.filter(|_| !options.take_ownership && !options.cleanup_on_fail);
        options.disable_openapi_validation = options.disable_openapi_validation || validation::is_idle(&next).await;
        let chart = next.installable().await?;
        review.apply(call, storage, options.timeout).await?;
        Ok(Plan { action, chart, values, options, labels, revision, base, earlier, crds })
    }

    /// Whether a revision that a killed run has left is this resource's to go on with.
    fn may_take_up(&self, record: &Record, labels: &Labels) -> bool {
        match self.old_state.is_empty() {
            true => labels.left_unfinished(record) || super::adopts(self.storage.provider),
            false => record.is_pending() && !state::is_of_another(&self.call.urn, self.old_state, record),
        }
    }

    fn action(&self, latest: Option<&Record>, is_recovered: bool, labels: &Labels) -> Result<Action, Error> {
        let Self { call, storage, spec, .. } = self;
        let (id, is_create) = (storage.id(), self.old_state.is_empty());
        let command = |verb, revision| advice::command(storage, verb, revision);
        let Some(latest) = latest.filter(|latest| latest.status != "uninstalled") else {
            if !is_create {
                call.reporter.warn(format!("Helm release {id:?} no longer exists, so it is installed again."));
            }
            return Ok(Action::Install);
        };
        let status = latest.status.clone();
        match status.as_str() {
            _ if is_recovered || !is_create && !latest.is_pending() => Ok(Action::Upgrade),
            "failed" if spec.inputs.flag("replace") => Ok(Action::Install),
            _ if is_create && super::adopts(self.storage.provider) => {
                call.reporter.info(format!("Helm release {id:?} exists, and is adopted under upsertExistingObjects."));
                Ok(Action::Upgrade)
            }
            _ => {
                let blocked = declaration::of(&call.urn, Stage::Blocked, (storage.namespace, storage.name), []);
                storage.provider.register.declare(blocked);
                let import = format!("pulumi import {TYPE} {} {id}", shell_word(call.urn.name()));
                Err(match labels.sibling(latest) {
                    Some(old_name) => Error::Renamed { id, old_name, import },
                    None => Error::InUse { id, status, import, uninstall: command("uninstall", None) },
                })
            }
        }
    }

    async fn vet_upgrade(&self, next: &Next<'_>, options: &Options) -> Result<(), Error> {
        let helm = &self.storage.provider.helm;
        if self.spec.inputs.flag("lint") {
            helm.lint(next.chart, self.spec.namespace(), next.values).await.map_err(Error::Lint)?;
        }
        if options.recreate_pods && !helm.can_recreate_pods().await? {
            self.call.reporter.warn("`recreatePods` has no effect, because Helm 4 has no such option.");
        }
        Ok(())
    }

    /// An upgrade deletes what the chart has dropped. The chart is rendered only if that could do harm.
    async fn spare(&self, next: &Next<'_>, base: &Record, objects: &[Surveyed<'_>]) -> Result<(), Error> {
        let Self { call, storage, .. } = self;
        let live = objects.iter().filter_map(|it| it.live.as_ref().ok()?.as_ref());
        live.filter_map(takeover::deletion_warning).for_each(|warning| call.reporter.warn(warning));

        let protected = sparing::protected(call, storage, objects).await?;
        if protected.is_empty() && next.chart.contents.api_mentions.is_empty() {
            return Ok(());
        }
        let (mut capabilities, down) = next.capabilities().await?;
        if protected.is_empty() && down.is_empty() {
            return Ok(());
        }
        let staying = next.objects(&capabilities).await?;
        if !down.is_empty() {
            capabilities
                .api_versions
                .retain(|api| !down.iter().any(|it| api == it || api.starts_with(&format!("{it}/"))));
            let by_helm = next.objects(&capabilities).await?;
            let has = |objects, it: &Surveyed<'_>| sparing::has(objects, &it.reference, storage.namespace);
            if let Some(lost) = objects.iter().find(|it| has(&staying, it) && !has(&by_helm, it)) {
                return Err(Error::ApiDown { apis: down.join(", "), object: lost.reference.to_string() });
            }
        }
        sparing::spare(call, storage, base, protected, &staying).await.map(drop)
    }

    /// Helm would adopt an object that an uninstall without a wait has left dying, and the object would then go.
    async fn outlast_predecessor(&self, next: &Next<'_>, timeout: Duration) -> Result<(), Error> {
        let Self { call, storage, .. } = self;
        let mut dying = Vec::new();
        for reference in storage.provider.register.going() {
            let live = storage.cluster.get(&reference).await.ok().flatten();
            dying.extend(live.filter(|it| it.is_terminating() && takeover::release_of(it) == Some(storage.id())));
        }
        if dying.is_empty() {
            return Ok(());
        }
        let wanted = next.objects(&next.capabilities().await?.0).await?;
        for live in dying
            .into_iter()
            .filter(|it| sparing::has(&wanted, &record::reference(it, storage.namespace), storage.namespace))
        {
            let gone = storage.provider.waiter()?.until_gone(call, live, timeout).await;
            gone.map_err(|incomplete| Error::Predecessor(incomplete.text))?;
        }
        Ok(())
    }
}
