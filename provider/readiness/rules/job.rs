//! Job: it is complete.

use super::{Rule, containers, count, is_true, tally::with_trouble};
use crate::{
    object::{Object, annotation::REPLACE_UNREADY},
    readiness::{Finding, Goal, Level, Need, Snapshot, State, Verdict, workload},
};

#[derive(Debug)]
pub(super) struct Job;

impl Rule for Job {
    fn needs(&self, goal: &Goal, seen: &Snapshot) -> Vec<Need> {
        if by_status(goal, seen.subject()).state == State::Waiting {
            workload::needs(seen.subject())
        } else {
            Vec::new()
        }
    }

    fn judge(&self, goal: &Goal, seen: &Snapshot) -> Verdict {
        let verdict = by_status(goal, seen.subject());
        if verdict.state != State::Waiting {
            return verdict;
        }
        let pods = workload::pods(seen);
        containers::invalid_image(&pods).unwrap_or_else(|| with_trouble(verdict, pods))
    }

    fn outlives_object(&self) -> bool {
        true
    }

    fn why_deleted(&self, job: &Object) -> Option<Finding> {
        let ttl = job.int_at("/spec/ttlSecondsAfterFinished")?;
        let cause = format!("its result was not seen, and ttlSecondsAfterFinished deletes it {ttl}s after it ends");
        Some(Finding::new(Level::Warning, cause).next("raise ttlSecondsAfterFinished, or allow watching Jobs"))
    }
}

fn by_status(goal: &Goal, job: &Object) -> Verdict {
    if let Some(failure) = workload::job_failure(job) {
        if goal.failed_before {
            let summary = format!("it failed before this update, and was not run again: {}", failure.explanation());
            let next =
                format!("to run it again, change its template or set the annotation {REPLACE_UNREADY}: \"true\"");
            return Verdict::failed(summary).with(Finding::new(Level::Note, "a Job runs only once").next(next));
        }
        return Verdict::failed(failure.explanation());
    }
    if is_true(job, "Complete") || (job.is_terminating() && is_true(job, "SuccessCriteriaMet")) {
        return Verdict::ready();
    }
    let name = job.reference().id();
    if workload::is_suspended(job) {
        let state = if job.bool_at("/spec/suspend") == Some(true) { " is suspended" } else { "'s parallelism is 0" };
        if goal.own_suspension {
            return Verdict::excused(format!("The Job{state}, so its completion is not waited for"));
        }
        let summary = format!("the Job{state}, which the program did not ask for; a queue may be holding it back");
        return Verdict::waiting(format!("suspended | Waiting for Job {name:?} to be resumed"), summary);
    }
    let [active, succeeded, failed] = ["active", "succeeded", "failed"].map(|field| count(job, field));
    let failures = if failed > 0 { format!(", {failed} failed") } else { String::new() };
    // Without `completions`, any number of its Pods may have to succeed.
    let whole = job.int_at("/spec/completions").map(|it| format!("/{it}")).unwrap_or_default();
    let tally = format!("{succeeded}{whole} done{failures}, {active} active");
    if job.at("/status/startTime").is_none() {
        return Verdict::waiting(format!("Waiting for Job {name:?} to start"), "it has not started").counting(tally);
    }
    Verdict::waiting(
        format!("Waiting for Job {name:?} to succeed"),
        format!("it is not complete ({active} active, {succeeded} succeeded, {failed} failed)"),
    )
    .counting(tally)
}
