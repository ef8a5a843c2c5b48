//! What Create and Update share: one resource's inputs and field manager, and the way from a write to its state.

use std::{collections::BTreeSet, mem, time::Duration};

use serde_json::Value;

use crate::{
    call::Call,
    cluster::{self, Cluster, Patch, WriteOptions, Written},
    fields::prune::remove_paths,
    kinds::{api_types::Retirement, normalize::normalize},
    lifecycle::Failure,
    object::{
        Object, ObjectRef,
        annotation::{PATCH_FIELD_MANAGER, PATCH_FORCE},
        json,
    },
    ownership::{
        CREATOR,
        changes::Change,
        declaration::{Declaration, Stage},
        rollouts::Rollouts,
        takeover::{self, Takeover},
    },
    plan::{
        drift,
        inputs::{Inputs, inherent_values},
        last_ready::{LAST_READY, LastReady},
        naming, nulls,
        rollout::is_workload,
        state::State,
    },
    property::{Properties, PropertyPath},
    provider::{Provider, Unreachable},
    readiness::liveness,
    settings::Settings,
    wait::Incomplete,
    write::{Writer, create::Method, random_name},
};

/// The annotation wins, then the stored name. Each resource has a name of its own, so that two Patches of one object
/// do not erase each other's fields.
pub fn field_manager(settings: &Settings, inputs: &Object, stored: Option<&str>) -> String {
    match inputs.annotation(PATCH_FIELD_MANAGER).filter(|name| !name.is_empty()).or(stored) {
        _ if !settings.server_side_apply => CREATOR.to_owned(),
        Some(name) => name.to_owned(),
        None => random_name(CREATOR),
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the inputs hold a value that is not known yet, which only a preview may")]
pub struct UnknownInput;

/// The containers whose liveness probe is not that of the last inputs which were seen ready.
fn new_probes(old: Option<&State>, inputs: &Object, is_patch: bool) -> BTreeSet<String> {
    let all = liveness::new_probes(None, inputs);
    let Some(old) = old.filter(|_| !all.is_empty()) else { return all };
    // Only a workload's state tells of a failed wait. For the others, an update that changes nothing does.
    let is_retry = (is_patch || !is_workload(&inputs.gvk())) && old.inputs == *inputs;
    liveness::new_probes(LastReady::of(old).object().filter(|_| !is_retry).as_ref(), inputs)
}

/// A written object whose wait has failed.
pub struct Unready {
    pub id: String,
    pub state: State,
    /// Without its object, which the state has.
    pub incomplete: Box<Incomplete>,
}

impl Unready {
    /// `lines` go below the cause.
    pub fn into_failure(self, provider: &Provider, lines: &str) -> Failure {
        let reasons = self.incomplete.reasons.into_iter().map(|reason| reason + lines).collect();
        Failure::partial(self.id, self.state.into_properties(provider.settings.full_crd_outputs), reasons)
    }
}

pub struct Operation<'a> {
    pub provider: &'a Provider,
    pub call: &'a Call,
    pub inputs: Inputs,
    pub is_patch: bool,
    pub manager: String,
    pub preview: bool,
    pub is_taken_over: bool,
    pub rollouts: Rollouts,
    /// For the state of a workload, if the operation fails.
    pub last_ready: Option<LastReady>,
    /// The fields of the inputs that the server would drop, and refuse in an apply.
    pub dropped: Vec<PropertyPath>,
    /// The containers whose liveness probe no wait has seen pass.
    new_probes: BTreeSet<String>,
    /// The entries that a Patch sets to null.
    removals: Vec<PropertyPath>,
    initial_api_version: Option<String>,
}

impl<'a> Operation<'a> {
    pub fn new(provider: &'a Provider, call: &'a Call, given: Properties, old: Option<&State>, preview: bool) -> Self {
        let mut inputs = Inputs::new(given);
        let is_patch = inputs.is_patch(&call.urn);
        let removals = if is_patch { nulls::take_removals(&mut inputs.object) } else { Vec::new() };
        normalize(&mut inputs.object);
        call.reporter.hide(&inherent_values(&inputs.object));
        provider.remember_crd_change(&inputs.object);
        if let Some(old) = old {
            // A secret field that the program drops can stay in the object, if another manager also owns it.
            inputs.secrets = mem::take(&mut inputs.secrets).union(old.secrets.outside(inputs.object.value()));
        }
        // The oldest states name no manager. A refused update stores none either, so the next must pick the same.
        let stored_manager = old.map(|old| {
            old.field_manager.clone().unwrap_or_else(|| naming::suffixed(CREATOR, call.urn.as_str().as_bytes()))
        });
        let is_new_workload = old.is_none() && !preview && !is_patch && is_workload(&inputs.object.gvk());
        Self {
            is_patch,
            last_ready: is_new_workload.then(LastReady::default),
            dropped: Vec::new(),
            new_probes: new_probes(old, &inputs.object, is_patch),
            removals,
            manager: field_manager(&provider.settings, &inputs.object, stored_manager.as_deref()),
            initial_api_version: old.and_then(|old| old.initial_api_version.clone()),
            is_taken_over: false,
            rollouts: old.map(|old| old.rollouts.clone()).unwrap_or_default(),
            provider,
            call,
            inputs,
            preview,
        }
    }

    pub fn cluster(&self) -> Result<Cluster, Unreachable> {
        Ok(self.provider.cluster()?.with_reporter(self.call.reporter.clone()))
    }

    pub fn writer(&self, cluster: &Cluster) -> Writer<'a> {
        Writer { provider: self.provider, call: self.call, cluster: cluster.clone(), dry_run: self.preview }
    }

    /// How its object is created. A POST by default, since an apply would adopt an existing object, which its other
    /// owner may then delete.
    pub fn method(&self) -> Method {
        match self.options() {
            // What it conflicts with may be deleted first, in a replacement.
            options if self.upserts() => {
                Method::Upsert(WriteOptions { force: options.force || self.preview, ..options })
            }
            options if self.is_patch => Method::Apply(options),
            _ => Method::Post,
        }
    }

    /// The cluster, if a dry run there could tell anything.
    pub fn cluster_for_dry_run(&self) -> Option<Cluster> {
        let is_futile = self.inputs.has_unknowns() || self.provider.is_crd_changing(&self.inputs.object.gvk());
        self.cluster().inspect_err(|error| self.call.reporter.warn(error.to_string())).ok().filter(|_| !is_futile)
    }

    /// Whether a create takes an existing object over.
    pub fn upserts(&self) -> bool {
        let (settings, is_named) = (&self.provider.settings, !self.inputs.object.name().is_empty());
        settings.server_side_apply && settings.upsert_existing_objects && !self.is_patch && is_named
    }

    /// What is sent of some inputs.
    pub fn body(&self, inputs: &Object) -> Object {
        let mut body = inputs.clone();
        remove_paths(body.value_mut(), &self.dropped);
        body
    }

    /// After the apply of a Patch, which would leave an entry with whoever else has it.
    pub async fn remove_nulled(&self, cluster: &Cluster, live: &mut Object) -> Result<(), cluster::Error> {
        let mut patch = Object::default();
        let present = self.removals.iter().filter(|path| path.get(live.value()).is_some());
        present.for_each(|path| nulls::set(&mut patch, path, Value::Null));
        if self.preview {
            remove_paths(live.value_mut(), &self.removals);
        } else if patch != Object::default() {
            let (target, options) = (live.reference(), self.options());
            let removal = cluster.patch(&target, Patch::Merge, &patch, &options);
            *live = self.writer(cluster).until_cancelled(Box::pin(removal)).await?.object;
        }
        Ok(())
    }

    /// Who has the object by now. That of a Patch was always someone else's, and a program may set Helm's marks itself.
    pub fn takeover(&self, old: &State, live: &Object) -> Option<Takeover> {
        let is_own_mark =
            |it: &Takeover| Some(it) == takeover::release_of(&self.inputs.object).map(Takeover::Release).as_ref();
        old.takeover(live).filter(|it| !self.is_patch && !is_own_mark(it))
    }

    /// A value that is not known yet has no place outside a preview.
    pub fn require_known(&self) -> Result<(), UnknownInput> {
        if self.inputs.has_unknowns() { Err(UnknownInput) } else { Ok(()) }
    }

    pub fn options(&self) -> WriteOptions {
        WriteOptions {
            manager: Some(self.manager.clone()),
            force: self.provider.settings.patch_force || self.inputs.object.flag(PATCH_FORCE),
            dry_run: self.preview,
        }
    }

    /// The outputs of a preview that could not ask the cluster.
    pub fn inputs_as_outputs(self) -> Properties {
        self.inputs.into_outputs(self.provider.settings.full_crd_outputs)
    }

    pub fn state(&self, live: Object) -> Properties {
        self.written(live).into_properties(self.provider.settings.full_crd_outputs)
    }

    fn written(&self, live: Object) -> State {
        State {
            last_ready: self.last_ready.clone().filter(|it| it.is_worth_storing(&live)),
            live,
            inputs: self.inputs.object.clone(),
            declared: None,
            is_admitted: true,
            initial_api_version: self.initial_api_version.clone(),
            field_manager: Some(self.manager.clone()),
            is_taken_over: self.is_taken_over,
            rollouts: self.rollouts.clone(),
            has_unrecorded_write: false,
            has_whole_inputs: true,
            secrets: self.inputs.secrets.clone(),
        }
    }

    /// What others have changed since the write is drift. Without a `reply`, that had the inputs as they are.
    fn state_after_wait(&self, reply: Option<&str>, live: Object) -> State {
        let inputs = &self.inputs.object;
        if drift::altered(inputs, &live).is_empty() {
            return self.written(live);
        }
        let reply = reply.and_then(|text| json::parse(text.as_bytes()).ok()).unwrap_or_else(|| inputs.clone());
        drift::follow(self.written(reply), inputs.clone(), live)
    }

    /// Shows the server's warnings, and returns the object.
    pub fn received(&self, written: Written) -> Object {
        // Check has spoken about a retired version already.
        let hides_deprecation =
            self.provider.settings.suppress_deprecation_warnings || Retirement::of(&written.object.gvk()).is_some();
        let is_deprecation =
            |text: &str| text.starts_with(written.object.api_version()) && text.contains(" is deprecated");
        for text in written.warnings.iter().filter(|text| !(hides_deprecation && is_deprecation(text))) {
            self.call.reporter.warn(text);
        }
        self.call.reporter.clear_status();
        written.object
    }

    /// The name of another resource of the program that has this object.
    pub fn other_declarer(&self, object: &ObjectRef) -> Option<String> {
        let has_it = |it: &Declaration| matches!(it.stage, Stage::Kept | Stage::Written) && !it.is_patch;
        let mut declarers = self.provider.register.declarers(object).into_iter();
        declarers.find(|it| has_it(it) && it.urn != self.call.urn.as_str()).map(|it| it.resource_name())
    }

    pub fn declare(&self, stage: Stage, object: &Object) {
        self.provider.register.declare(Declaration {
            is_patch: self.is_patch,
            manager: Some(self.manager.clone()),
            witness: Some((object.reference(), object.uid().to_owned())).filter(|(_, uid)| !uid.is_empty()),
            ..Declaration::new(&self.call.urn, stage, vec![object.reference()])
        });
    }

    /// A Patch that leaves the Pod template alone has no say in the Pods.
    pub async fn replace_stuck_pods(&self, cluster: &Cluster, written: &Object, has_failed: bool) {
        if self.inputs.object.at("/spec/template").is_some() {
            Box::pin(self.writer(cluster).replace_stuck_pods(written, has_failed)).await;
        }
    }

    /// Waits for an object that has been written. Every failure from here on is partial.
    pub async fn finish(mut self, written: Object, timeout: Option<Duration>) -> Result<(String, Properties), Failure> {
        self.wait(written, timeout).await?.map_err(|unready| unready.into_failure(self.provider, ""))
    }

    /// The same, for one who has more to do after a failed wait. Its logs have been shown.
    pub async fn wait(
        &mut self,
        written: Object,
        timeout: Option<Duration>,
    ) -> Result<Result<(String, Properties), Box<Unready>>, Unreachable> {
        let (id, mut state) = (written.reference().id(), self.state(written.clone()));
        let job = (written.gvk().is("batch", "Job") && written.at("/status/completionTime").is_none())
            .then(|| Box::new(Change::Job(written.reference(), self.call.urn.to_string())));
        self.call.wrote(id.clone(), &state);
        self.declare(Stage::Written, &written);
        let is_altered = !drift::altered(&self.inputs.object, &written).is_empty();
        let reply = is_altered.then(|| written.value().to_string());
        let waiter = self.provider.waiter()?;
        let outcome = match waiter.goal_after_write(self.call, &self.inputs.object, written, timeout).await {
            Ok(None) => {
                job.into_iter().for_each(|job| self.provider.register.note_change(*job));
                state.0.remove(LAST_READY);
                return Ok(Ok((id, state)));
            }
            Ok(Some(goal)) => {
                // Hundreds may wait at once, and as text the inputs take a tenth of the room.
                let inputs = mem::take(&mut self.inputs.object).value().to_string();
                drop(state);
                let outcome = waiter.run_for(self.call, goal.proving(self.new_probes.clone())).await;
                self.inputs.object = json::parse(inputs.as_bytes()).unwrap_or_default();
                outcome
            }
            Err(malformed) => Err(malformed),
        };
        Ok(match outcome {
            Ok(live) => {
                job.into_iter().for_each(|job| self.provider.register.note_change(*job));
                self.last_ready = None;
                let state = self.state_after_wait(reply.as_deref(), live);
                Ok((id, state.into_properties(self.provider.settings.full_crd_outputs)))
            }
            Err(mut incomplete) => {
                incomplete.logs.iter().for_each(|logs| self.call.reporter.error(logs));
                let state = self.state_after_wait(reply.as_deref(), mem::take(&mut incomplete.object));
                Err(Box::new(Unready { id, state, incomplete }))
            }
        })
    }
}
