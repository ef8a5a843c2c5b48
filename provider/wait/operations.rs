//! The wait of each of Pulumi's operations.

use std::{sync::Arc, time::Duration};

use tokio_util::sync::CancellationToken;

use super::{Audience, Incomplete, Outcome, Waiter};
use crate::{
    call::Call,
    diagnosis::{Causes, Report},
    object::Object,
    readiness::{self, AnnotationError, Conclusion, End, Goal, Machine, Notice, Snapshot, Until, Verdict},
    report::Reporter,
};

impl Waiter {
    /// What to wait for after a create or an update, if anything. `timeout` is that of `customTimeouts`.
    pub async fn goal_after_write(
        &self,
        call: &Call,
        inputs: &Object,
        written: Object,
        timeout: Option<Duration>,
    ) -> Result<Option<Goal>, Box<Incomplete>> {
        if readiness::has_rule(&written) && Goal::is_skipped(inputs, self.0.settings) {
            call.reporter.status("Skipping await logic");
        }
        if written.gvk().is_crd() {
            self.0.definitions.forget();
        }
        let chosen = self.choose(inputs, written.into(), readiness::timeout(inputs, timeout), &call.cancel).await?;
        Ok(chosen.map(Goal::after_write))
    }

    /// After a deletion whose reply still shows the object.
    pub async fn gone(
        &self,
        call: &Call,
        inputs: &Object,
        deleting: Object,
        timeout: Option<Duration>,
    ) -> Result<(), Box<Incomplete>> {
        if Goal::is_skipped(inputs, self.0.settings) && readiness::skips_wait_for_deletion(&deleting) {
            return Ok(());
        }
        self.until_gone(call, deleting, readiness::timeout(inputs, timeout)).await
    }

    pub async fn until_gone(&self, call: &Call, deleting: Object, timeout: Duration) -> Result<(), Box<Incomplete>> {
        self.run_for(call, Goal::new(deleting, Until::Gone, timeout, self.0.cluster.now())).await.map(drop)
    }

    /// One look. Work in progress, such as a rollout or a running Job, is not ill health.
    pub async fn refresh(&self, call: &Call, inputs: &Object, live: Object) -> Result<(), Box<Incomplete>> {
        let chosen = self.choose(inputs, live.into(), Duration::ZERO, &call.cancel).await;
        let Ok(Some(goal)) = chosen.inspect_err(|it| call.reporter.warn(&it.text)) else { return Ok(()) };
        let until = goal.until.clone();
        // What the spec rules out was said when it was written.
        let say = |notice| match notice {
            Notice::Warning(text) => call.reporter.warn(text),
            Notice::Info(_) | Notice::Status(_) => {}
        };
        let audience = Audience { cancel: &call.cancel, say: &say };
        match self.run(Machine::single_look(goal, &Causes), audience).await {
            Err(incomplete) if incomplete.is_under_way => {}
            Err(incomplete) if readiness::is_unhealthy(&until, incomplete.end, &incomplete.object) => {
                return Err(incomplete);
            }
            Err(incomplete) => call.reporter.warn(&incomplete.text),
            Ok(_) => {}
        }
        Ok(())
    }

    /// For a `.get`: gives a young Ingress or load balancer time to get its address.
    pub async fn address(&self, call: &Call, live: Object) -> Object {
        let live = Arc::new(live);
        let Some(goal) = Goal::address(live.clone(), self.0.settings, self.0.cluster.now()) else {
            return Arc::unwrap_or_clone(live);
        };
        self.run_for(call, goal).await.unwrap_or_else(|incomplete| {
            call.reporter.clear_status();
            call.reporter.warn(incomplete.text);
            incomplete.object
        })
    }

    pub(super) async fn choose(
        &self,
        inputs: &Object,
        object: Arc<Object>,
        timeout: Duration,
        cancel: &CancellationToken,
    ) -> Result<Option<Goal>, Box<Incomplete>> {
        if Goal::is_skipped(inputs, self.0.settings) {
            return Ok(None);
        }
        let definition = cancel.run_until_cancelled(self.definition(&object.gvk())).await.unwrap_or_default();
        Goal::choose(inputs, object.clone(), &definition, self.0.settings, timeout, self.0.cluster.now())
            .map_err(|error| malformed(object, &error))
    }

    /// A wait whose messages are the operation's own.
    pub async fn run_for(&self, call: &Call, goal: Goal) -> Outcome {
        let say = |notice| report(&call.reporter, notice);
        let audience = Audience { cancel: &call.cancel, say: &say };
        self.run_following(call, goal, audience).await.inspect(|_| call.reporter.clear_status())
    }
}

fn report(reporter: &Reporter, notice: Notice) {
    match notice {
        Notice::Status(text) => reporter.status(text),
        Notice::Info(text) => reporter.info(text),
        Notice::Warning(text) => reporter.warn(text),
    }
}

/// Check refuses a malformed annotation of the program's own. This one was unknown then, or is someone else's.
fn malformed(object: Arc<Object>, error: &AnnotationError) -> Box<Incomplete> {
    let goal = Goal::new(object.clone(), Until::Ready, Duration::ZERO, jiff::Timestamp::UNIX_EPOCH);
    let verdict = Verdict::failed(error.to_string());
    let conclusion = Conclusion { end: End::Failed, waited: Duration::ZERO, verdict, seen: Snapshot::new(object) };
    let report = Report::new(&goal, &conclusion);
    Incomplete::new(&goal, conclusion, report)
}
