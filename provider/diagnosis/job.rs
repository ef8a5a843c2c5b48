//! What is different about a Job's Pods: they may fail and be tried again, may run for as long as they like, and may be
//! deleted along with their logs.

use std::time::Duration;

use super::{group, pod::container::Container, walk::Walk, wording};
use crate::{
    object::Object,
    readiness::{Finding, Goal, Level, LogSource, Need, Snapshot, pod, workload},
};

/// How long before a Job's deadline its output is saved, once a second.
const BEFORE_DEADLINE: Duration = Duration::from_secs(3);
/// With a shorter `ttlSecondsAfterFinished`, the Pods may be gone before their logs are read.
const SAFE_TTL: i64 = 10;
const MOST_SAVED: usize = 3;
const PATIENCE_WITH_LAST_CONTAINER: Duration = Duration::from_secs(5);

pub(crate) fn adjust(walk: &Walk<'_>, job: &Object, pods: &[&Object], mut found: Vec<Finding>) -> Vec<Finding> {
    if job.str_at("/spec/template/spec/restartPolicy") == Some("OnFailure") {
        for finding in found.iter_mut().filter(|finding| finding.next.is_none()) {
            let advice = "(a Job that fails deletes this Pod; restartPolicy: Never keeps it)";
            finding.next = finding.log.as_ref().map(|log| format!("{} {advice}", wording::logs(log)));
        }
    }
    if let Some(failure) = workload::job_failure(job) {
        if failure.reason == "DeadlineExceeded" {
            found.extend(cut_short(walk, job, pods));
        }
        if found.is_empty() {
            found.extend(without_pods(walk, job, pods));
        }
        return found;
    }
    if pods.is_empty() && found.is_empty() {
        return not_started(walk, job).into_iter().collect();
    }
    let is_at_work = |pod: &&Object| Container::all(pod).any(|it| it.is_running() && it.restarts() == 0);
    let mut live = pods.iter().filter(|pod| !pod::has_ended(pod));
    if !walk.is_last_look() || live.clone().next().is_none() || !live.all(is_at_work) {
        return found;
    }
    // A refresh must not call it unhealthy for that, and a timeout should show how far it has got.
    if walk.goal.is_refresh() || !pods.iter().any(|pod| outlasting(walk, pod).is_some()) {
        found.iter_mut().filter(|it| it.level == Level::Warning).for_each(|it| it.level = Level::Note);
    }
    found.extend(group::by_cause(job, pods, |pod| {
        let working = Container::all(pod).find(|it| it.is_running() && !it.is_init).filter(|_| pod::is_ready(pod));
        working.map(|it| it.still_running(Level::Note).into()).into_iter().collect()
    }));
    found
}

/// A container that runs on after another has ended for good. It may be a second worker, so the advice has an "if".
pub(crate) fn outlasting(walk: &Walk<'_>, pod: &Object) -> Option<Finding> {
    let main = || Container::all(pod).filter(|it| !it.is_init && !it.must_keep_running());
    let is_over =
        |it: &Container<'_>| it.status["state"].get("terminated").is_some() && (!it.is_failing() || !it.is_restarted());
    let (ended, running) = (main().find(is_over)?, main().find(Container::is_running)?);
    let cause = format!("{ended} has ended, but {running} is still running, and the Pod is not done until it ends");
    let next =
        format!("if \"{}\" is a sidecar, move it to initContainers and give it restartPolicy: Always", running.name);
    walk.has_paused(PATIENCE_WITH_LAST_CONTAINER).then(|| Finding::new(Level::Warning, cause).next(next))
}

/// Containers that had nothing wrong with them when the Job's time was up.
fn cut_short(walk: &Walk<'_>, job: &Object, pods: &[&Object]) -> Vec<Finding> {
    let seconds = job.int_at("/spec/activeDeadlineSeconds").unwrap_or_default();
    group::by_cause(job, pods, |pod| {
        let working = Container::all(pod).find(|it| it.is_running() && !it.is_init && it.restarts() == 0);
        let finding = working.filter(|_| outlasting(walk, pod).is_none()).map(|container| {
            Finding::new(Level::Warning, format!("{container} was still running at the Job's deadline of {seconds}s"))
                .log(container.log(false, None))
                .next("raise activeDeadlineSeconds, unless the program hangs")
        });
        finding.map(Into::into).into_iter().collect()
    })
}

fn without_pods(walk: &Walk<'_>, job: &Object, pods: &[&Object]) -> Option<Finding> {
    let is_known = Need::pods_of(job).is_some_and(|need| walk.seen.is_synced(&need));
    let had_pods = job.int_at("/status/failed").is_some_and(|failed| failed > 0);
    let finding = Finding::new(Level::Note, "its Pods have been deleted, and their output with them");
    let next = (job.str_at("/spec/template/spec/restartPolicy") == Some("OnFailure"))
        .then(|| "set restartPolicy: Never, with which a Job keeps the Pods that fail".to_owned());
    (is_known && had_pods && pods.is_empty()).then_some(Finding { next, ..finding })
}

fn not_started(walk: &Walk<'_>, job: &Object) -> Option<Finding> {
    if workload::is_suspended(job) {
        let (level, resume) =
            (Level::Note, format!("patch job {} -p '{{\"spec\":{{\"suspend\":false}}}}'", job.name()));
        return match job.label("kueue.x-k8s.io/queue-name") {
            _ if job.bool_at("/spec/suspend") != Some(true) || !walk.is_last_look() => None,
            Some(queue) => Some(
                Finding::new(level, format!("Kueue has not admitted it to the queue \"{queue}\""))
                    .next(wording::kubectl(job, "get workloads.kueue.x-k8s.io -o wide")),
            ),
            None => {
                Some(Finding::new(level, "it makes no Pod while it is suspended").next(wording::kubectl(job, resume)))
            }
        };
    }
    if job.at("/status/startTime").is_some() || !walk.has_paused(super::controller::PATIENCE) {
        return None;
    }
    let manager = job.str_at("/spec/managedBy").filter(|name| *name != "kubernetes.io/job-controller")?;
    let cause = format!("managedBy leaves it to controller \"{manager}\", which has not started it");
    Some(Finding::new(Level::Warning, cause).next("check that this controller is running, or remove managedBy"))
}

/// The logs that the Job controller may be about to delete, each with a number that grows when it is worth reading again.
pub fn logs_at_risk(goal: &Goal, seen: &Snapshot) -> Vec<(LogSource, u64)> {
    let job = seen.subject();
    if !job.gvk().is("batch", "Job") || goal.is_single_look {
        return Vec::new();
    }
    let deadline = job.at("/spec/activeDeadlineSeconds").and_then(|it| it.as_u64()).map(Duration::from_secs);
    let age = goal.age(seen, job.str_at("/status/startTime"));
    let is_nearly_over = deadline.zip(age).is_some_and(|(deadline, age)| age + BEFORE_DEADLINE >= deadline);
    let is_fleeting = job.int_at("/spec/ttlSecondsAfterFinished").is_some_and(|ttl| ttl < SAFE_TTL);
    let mut pods = workload::pods(seen);
    pods.sort_by_key(|pod| (pod.str_at("/metadata/creationTimestamp"), pod.name()));
    let at_risk = pods.into_iter().flat_map(Container::all).filter_map(|container| {
        let exit = container.last_exit().filter(|exit| exit["exitCode"] != 0);
        let edition = match exit {
            Some(_) if container.is_restarted() || is_fleeting => {
                container.restarts().unsigned_abs() * 2 + u64::from(!container.is_running())
            }
            None if container.is_running() && is_nearly_over => seen.waited.as_secs() + 1,
            _ => return None,
        };
        Some((container.log(exit.is_some() && container.is_running(), None), edition))
    });
    at_risk.take(MOST_SAVED).collect()
}
