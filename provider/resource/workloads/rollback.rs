//! After a failed update, a workload goes back to the last inputs that were seen ready.

use std::time::Duration;

use crate::{
    cluster::{Cluster, Query},
    diagnosis::Causes,
    lifecycle::Failure,
    object::{Gvk, Object, ObjectRef, annotation::TIMEOUT_SECONDS, pod_needs, template},
    ownership::{
        changes::{Change, Fate},
        takeover,
    },
    plan::{
        last_ready::{LastReady, is_seen_ready, looks_ready},
        rollback::{self, Earlier, Policy, back},
        rollout::is_workload,
        state::State,
        unrecorded,
    },
    property::{Properties, PropertyPath},
    readiness::{self, End, Goal, Machine, Until, annotations::min_uptime},
    resource::{
        apply::{Applied, Applier, ApplyError},
        dropped_fields,
        operation::{Operation, Unready},
        workloads::killed,
    },
    wait::{Audience, Outcome},
    write::retry,
};

/// For a workload whose status says that it is ready, to show that its Pods are.
const LOOK: Duration = Duration::from_secs(2);
const CLAIM_TEMPLATES: &str = "/spec/volumeClaimTemplates";
const EARLIER: &str = "the last inputs that were seen ready";

pub struct Rollback {
    policy: Policy,
    ignored: Vec<PropertyPath>,
    /// Those that were done when the engine let this update begin. It cannot depend on any other.
    jobs: Vec<Change>,
    /// Otherwise the stored state would name a manager that no longer has the fields.
    keeps_manager: bool,
    /// The marks of who has the object, as the write left them.
    marks: Object,
    /// The workload, if the write has given it a new template.
    rolling: Option<ObjectRef>,
}

impl Rollback {
    /// Before the write of an update. It makes no request unless the workload is to go back.
    pub async fn prepare(
        operation: &mut Operation<'_>,
        cluster: &Cluster,
        old: &State,
        ignored: &[PropertyPath],
    ) -> Option<Box<Self>> {
        let Operation { provider, call, inputs, is_patch, .. } = &*operation;
        if *is_patch || !is_workload(&inputs.object.gvk()) {
            return None;
        }
        let policy = Policy::of(&inputs.object, provider.settings.rollback_on_failure);
        let jobs = provider.register.changes(|it| matches!(it, Change::Job(..)));
        let mut last = LastReady::of(old);
        if policy.is_on() {
            call.cancel.run_until_cancelled(Box::pin(catch_up(operation, cluster, old, &mut last))).await;
        }
        operation.last_ready = Some(last);
        let keeps_manager = old.field_manager.as_ref().is_none_or(|it| *it == operation.manager);
        let (ignored, marks) = (ignored.to_vec(), Object::default());
        Some(Box::new(Self { policy, ignored, jobs, keeps_manager, marks, rolling: None }))
    }

    /// After the write. `before` is the stored copy.
    pub fn written(&mut self, operation: &Operation<'_>, before: &Object, written: &Object) {
        self.marks.set(&["metadata", "annotations"], written.value()["metadata"]["annotations"].clone());
        self.rolling = rollback::change_by(Some(before), written).map(|_| written.reference());
        self.tell(operation, if self.policy.is_on() { Fate::MayGoBack } else { Fate::Stays });
    }

    /// For where the update ends without going back.
    pub fn stays(&self, operation: &Operation<'_>) {
        if self.policy.is_on() {
            self.tell(operation, Fate::Stays);
        }
    }

    fn tell(&self, operation: &Operation<'_>, fate: Fate) {
        if let Some(workload) = &self.rolling {
            operation.provider.register.note_change(Change::Template(workload.clone(), fate));
        }
    }

    /// After a failed wait. The update fails whatever comes of it.
    pub async fn run(
        &self,
        operation: &Operation<'_>,
        cluster: &Cluster,
        mut failed: Unready,
        timeout: Option<Duration>,
    ) -> Failure {
        let Operation { provider, call, .. } = *operation;
        let (mut last, live) = (operation.last_ready.clone().unwrap_or_default(), failed.state.live.clone());
        let old = last.object();
        let stack = if self.jobs.is_empty() { None } else { provider.current_stack_state(call).await };
        let is_independent = |job: &Change| matches!((job, &stack), (Change::Job(_, urn), Some(stack)) if stack.is_independent(call.urn.as_str(), urn));
        last.add(self.jobs.iter().filter(|job| !is_independent(job)).cloned());
        let old_template = old.as_ref().unwrap_or(&live);
        last.add(provider.register.changes(|it| rollback::is_read(it, old_template, live.namespace())));
        failed.state.last_ready = Some(last.clone()).filter(|it| it.is_worth_storing(&live));
        if failed.incomplete.end == End::Deleted {
            self.tell(operation, Fate::GoesBack);
            return failed.into_failure(provider, "");
        }
        let earlier = match &old {
            None => Earlier::NeverReady,
            Some(old) if *old == operation.inputs.object => Earlier::Same,
            Some(_) => Earlier::Other,
        };
        let note = rollback::note_on_old_pods(&last.since, &live);
        let decision = rollback::decide(self.policy, earlier, &last.since, call.cancel.is_cancelled());
        let (Ok(()), Some(inputs)) = (&decision, last.properties()) else {
            self.stays(operation);
            return failed.into_failure(provider, &(note + &decision.err().unwrap_or_default()));
        };

        call.reporter.info(format!("{} goes back to {EARLIER}", live.reference()));
        self.tell(operation, Fate::GoesBack);
        failed.state.is_taken_over = takeover::of_object(&self.marks, None, &live).is_some();
        let (mut restore, is_whole) = self.restore(operation, &failed.state, inputs);
        restore.last_ready = Some(last.clone());
        let written = match self.write(&mut restore, cluster, &failed.state).await {
            Ok(written) => written,
            Err(error) => {
                self.stays(operation);
                return failed.into_failure(provider, &(note + &back(&format!("it could not go back: {error}"))));
            }
        };
        let needs = pod_needs::all(template::spec(&written)).iter().map(|it| it.target(written.namespace())).collect();
        provider.register.note_change(Change::Back(written.reference(), needs));
        call.wrote(failed.id.clone(), &restore.state(written.clone()));
        // A limit that only the new inputs set holds for both.
        let limited = [&restore, operation].map(|it| &it.inputs.object);
        let limited = limited.into_iter().find(|it| it.annotation(TIMEOUT_SECONDS).is_some()).unwrap_or(limited[0]);
        let outcome = wait(&restore, cluster, written, readiness::timeout(limited, timeout)).await;

        let causes = failed.incomplete.report.causes.iter_mut();
        causes.for_each(|cause| drop(cause.next.take_if(|next| is_about_a_pod(next))));
        let cause = failed.incomplete.report.reasons().join("\n") + &rollback::note_on_data(&last.since);
        let others = rollback::note_on_others(&provider.register.changes(|_| true), &live.reference());
        match outcome {
            Ok(live) => {
                let text = cause + &back(&format!("it has gone back to {EARLIER}, and is ready"));
                match is_whole {
                    true => Failure::Plain(text + &others),
                    false => Failure::partial(failed.id, restore.state(live), vec![text + &others]),
                }
            }
            Err(incomplete) => {
                incomplete.logs.iter().for_each(|logs| call.reporter.error(logs));
                let text = cause + &back(&format!("{EARLIER} were put back, but are not ready now")) + &others;
                let second = incomplete.reasons.iter().map(|reason| format!("After going back, {reason}"));
                let reasons = [text].into_iter().chain(second).collect();
                Failure::partial(failed.id, restore.state(incomplete.object), reasons)
            }
        }
    }

    /// The update to the earlier inputs, and whether it leaves all as the engine has stored it.
    fn restore<'a>(&self, operation: &Operation<'a>, failed: &State, inputs: Properties) -> (Operation<'a>, bool) {
        crate::secrets::learn(&operation.call.reporter.secrets(), &inputs);
        let mut restore = Operation::new(operation.provider, operation.call, inputs, Some(failed), false);
        restore.manager.clone_from(&operation.manager);
        let (old, new) = (&mut restore.inputs.object, &operation.inputs.object);
        old.set(&["apiVersion"], new.api_version());
        // Claims that have grown cannot shrink.
        let grown = new.at(CLAIM_TEMPLATES).filter(|it| Some(*it) != old.at(CLAIM_TEMPLATES));
        grown.into_iter().for_each(|it| old.set(&["spec", "volumeClaimTemplates"], it.clone()));
        (restore, self.keeps_manager && grown.is_none())
    }

    async fn write(&self, restore: &mut Operation<'_>, cluster: &Cluster, failed: &State) -> Result<Object, String> {
        // No field of theirs is new to the server.
        let earlier = State { inputs: restore.inputs.object.clone(), has_whole_inputs: true, ..State::default() };
        dropped_fields::check_write(restore, Some(&earlier)).await.map_err(|error| error.to_string())?;
        let (target, ignored) = (&failed.live.reference(), &self.ignored);
        let applier = Applier { operation: restore, cluster, target, old: failed, ignored, stored: None };
        let Applied { written, sent } =
            retry::until_done(restore.call, None, applier).await.map_err(|error| match error {
                ApplyError::Gone => "it no longer exists".to_owned(),
                ApplyError::TakenOver(refusal) => refusal.to_string(),
                ApplyError::Cluster(error) => error.to_string(),
            })?;
        restore.inputs.object = sent;
        Ok(restore.received(written))
    }
}

/// Adds what the state cannot tell: that its inputs have become ready since, or what a killed run has changed.
async fn catch_up(operation: &Operation<'_>, cluster: &Cluster, old: &State, last: &mut LastReady) {
    let is_ahead = killed::has_unrecorded_write(operation.provider, operation.call, old).await;
    if is_seen_ready(old) && !is_ahead {
        return;
    }
    let Ok(Some(live)) = cluster.get(&old.live.reference()).await else { return };
    if !is_ahead {
        if template::spec(&live) == template::spec(&old.live) && stays_ready(operation, cluster, live).await {
            *last = LastReady::with_inputs_of(old);
        }
        return;
    }
    // Going back is such a write too, and has met nothing.
    let has_gone_back = unrecorded::has_left_nothing(old, &live) || (old.last_ready.is_some() && looks_ready(&live));
    let Some(inputs) = last.object().filter(|_| !has_gone_back) else { return };
    for (version, kind) in [("batch/v1", "Job"), ("v1", "ConfigMap"), ("v1", "Secret")] {
        let query = Query { is_metadata_only: kind != "Job", ..Query::new(Gvk::new(version, kind), live.namespace()) };
        let add = |object: Object| {
            let change = rollback::change_by_killed_run(&object, &old.live, (&live, old.manager()));
            last.add(change.filter(|change| match change {
                Change::Job(..) => takeover::controller_of(&object).is_none(),
                _ => rollback::is_read(change, &inputs, live.namespace()),
            }));
        };
        // A role that deploys none of a kind often has no right to it.
        cluster.list(&query, add).await.ok();
    }
}

/// By the rule of a wait, since a crash loop looks ready now and then.
async fn stays_ready(operation: &Operation<'_>, cluster: &Cluster, live: Object) -> bool {
    let (true, Ok(waiter)) = (looks_ready(&live), operation.provider.waiter()) else { return false };
    let limit = min_uptime(&live) + LOOK;
    let machine = Machine::new(Goal::new(live, Until::Ready, limit, cluster.now()), &Causes);
    waiter.run(machine, Audience { cancel: &operation.call.cancel, say: &|_| () }).await.is_ok()
}

/// Even for inputs with `skipAwait`.
async fn wait(restore: &Operation<'_>, cluster: &Cluster, written: Object, limit: Duration) -> Outcome {
    let Ok(waiter) = restore.provider.waiter() else { return Ok(written) };
    let goal = waiter.goal(&restore.inputs.object, written.clone(), limit).await;
    let goal = goal.unwrap_or_else(|| Goal::new(written.clone(), Until::Ready, limit, cluster.now()));
    let writer = restore.writer(cluster);
    tokio::select! {
        outcome = waiter.run_for(restore.call, goal) => outcome,
        never = writer.keep_replacing_stuck_pods(&written, true) => match never {},
    }
}

/// Such advice no longer works once the Pods of the failed revision have gone.
fn is_about_a_pod(advice: &str) -> bool {
    advice.starts_with("kubectl ") && [" logs ", " describe pod "].iter().any(|it| advice.contains(it))
}
