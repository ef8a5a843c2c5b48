//! What one wait is for.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use jiff::Timestamp;
use serde_json::json;

use super::{
    Definition, Snapshot, WaitFor,
    address::lacks_address,
    annotations, custom,
    rules::{self, Rule},
    workload,
};
use crate::{
    object::{Condition, Object, ObjectRef, annotation::SKIP_AWAIT},
    settings::WaitSettings,
};

/// A `.get` waits for an address until its object is this old.
const ADDRESS_PATIENCE: Duration = Duration::from_secs(300);

/// What the API server fills in for a Deployment that names no progress deadline.
const DEFAULT_PROGRESS_DEADLINE: i64 = 600;

#[derive(Clone, Debug)]
pub enum Until {
    /// By the rule of the kind, or else the generic one.
    Ready,
    /// All of these, on the same copy of the object.
    Holds(Vec<WaitFor>),
    /// An Ingress or a load balancer has its address.
    Address,
    Gone,
}

#[derive(Clone, Debug)]
pub struct Goal {
    /// The reply to the write, until the machine takes it as its first snapshot. Rules read only snapshots.
    object: Arc<Object>,
    /// An object with nothing but that reply's status and generation.
    pub(super) status_at_write: Object,
    pub(crate) rule: Arc<dyn Rule>,
    pub until: Until,
    pub timeout: Duration,
    pub fail_fast: bool,
    /// By the cluster's clock, to compare its timestamps with.
    pub began: Timestamp,
    /// How long a new container without a probe must stay up.
    pub(crate) min_uptime: Duration,
    /// The containers whose liveness probe has yet to show that it passes.
    pub(super) new_probes: BTreeSet<String>,
    /// Of a Helm hook: the objects that its release writes only when the hook is done.
    pub precedes: Vec<ObjectRef>,
    pub(crate) endpoints_required: bool,
    /// Whether the Deployment's progress deadline is the user's choice and not the server's default.
    pub(super) own_progress_deadline: bool,
    /// Whether it is the program that pauses or suspends the object, and not a webhook or a person.
    pub(super) own_suspension: bool,
    /// The user has not asked for this wait and the Go provider has none, so it ends with a warning and never fails.
    pub(super) is_advisory: bool,
    /// The object has just been written, so its status may be about the spec before.
    pub(crate) follows_write: bool,
    pub(crate) is_single_look: bool,
    /// The Job had failed before the write, which does not run it again.
    pub(super) failed_before: bool,
}

impl Goal {
    pub fn new(object: impl Into<Arc<Object>>, until: Until, timeout: Duration, began: Timestamp) -> Self {
        let object = object.into();
        let (generation, status) = (object.generation(), object.at("/status"));
        Self {
            status_at_write: Object::new(json!({"metadata": {"generation": generation}, "status": status})),
            rule: rules::choose(&object, &until, &Definition::default(), false),
            until,
            timeout,
            began,
            fail_fast: false,
            own_suspension: true,
            is_advisory: false,
            follows_write: false,
            is_single_look: false,
            failed_before: false,
            min_uptime: annotations::min_uptime(&object),
            new_probes: BTreeSet::new(),
            precedes: Vec::new(),
            endpoints_required: object.flag(annotations::WAIT_FOR_ENDPOINTS),
            own_progress_deadline: progress_deadline(&object).is_some_and(|it| it != DEFAULT_PROGRESS_DEADLINE),
            object,
        }
    }

    pub fn under(self, settings: WaitSettings) -> Self {
        Self { fail_fast: annotations::fail_fast(&self.object).unwrap_or(settings.fail_fast), ..self }
    }

    /// For the wait that follows a resource's own write.
    pub fn after_write(self) -> Self {
        Self { failed_before: workload::job_failure(&self.status_at_write).is_some(), ..self }
    }

    /// The containers are those of [`liveness::new_probes`](super::liveness::new_probes).
    pub fn proving(self, new_probes: BTreeSet<String>) -> Self {
        if self.min_uptime.is_zero() { self } else { Self { new_probes, ..self } }
    }

    pub(crate) fn is_refresh(&self) -> bool {
        self.is_single_look && self.follows_write
    }

    /// Whether the verdict depends on the workloads that this process is writing.
    pub fn reads_announcements(&self) -> bool {
        self.rule.reads_announcements()
    }

    pub fn is_skipped(inputs: &Object, settings: WaitSettings) -> bool {
        settings.skip_await || inputs.flag(SKIP_AWAIT)
    }

    /// For a `.get` of an object that lacks an address. The timeout is zero if the object is too old to wait for.
    pub fn address(object: Arc<Object>, settings: WaitSettings, now: Timestamp) -> Option<Self> {
        if !lacks_address(&object) || Self::is_skipped(&object, settings) {
            return None;
        }
        let created = object.created()?;
        let age = Duration::try_from(now.duration_since(created)).unwrap_or_default();
        Some(Self::new(object, Until::Address, ADDRESS_PATIENCE.saturating_sub(age), now))
    }

    /// Whether a condition was already there when the object was written, and so may be about an earlier spec.
    pub(crate) fn inherits(&self, condition: &Condition<'_>) -> bool {
        self.status_at_write.condition(condition.type_).is_some_and(|earlier| earlier.raw == condition.raw)
    }

    /// Whether the status at the write may be about an earlier spec, with no generation in it to tell.
    pub(super) fn may_inherit_status(&self, object: &Object) -> bool {
        self.follows_write && object.generation() > Some(1) && custom::observed_generation(object).is_none()
    }

    /// A time given to something that may never happen. It is at most half the timeout, so that it ends in time.
    pub(super) fn courtesy(&self, hold: Duration) -> Duration {
        hold.min(self.timeout / 2)
    }

    /// Hands the reply over, so that it is freed once a newer copy has come.
    pub(super) fn first_snapshot(&mut self) -> Snapshot {
        Snapshot::new(std::mem::take(&mut self.object))
    }

    /// How long ago the cluster wrote a timestamp.
    pub(crate) fn age(&self, seen: &Snapshot, stamp: Option<&str>) -> Option<Duration> {
        Some(Duration::try_from(self.now(seen)?.duration_since(timestamp(stamp)?)).unwrap_or_default())
    }

    pub(super) fn now(&self, seen: &Snapshot) -> Option<Timestamp> {
        self.began.checked_add(seen.waited).ok()
    }
}

pub(crate) fn timestamp(text: Option<&str>) -> Option<Timestamp> {
    text?.parse().ok()
}

pub(super) fn progress_deadline(object: &Object) -> Option<i64> {
    object.int_at("/spec/progressDeadlineSeconds")
}
