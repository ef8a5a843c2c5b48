//! What is amiss with an object that its rule finds ready.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::{
    object::{Object, Quantity, json::text, template},
    readiness::{pod, workload},
};

/// After so long without a crash, the kubelet forgets the earlier ones too.
const RECENT: SignedDuration = SignedDuration::from_mins(10);

fn time(value: &Value) -> Option<Timestamp> {
    value.as_str()?.parse().ok()
}

/// `jobs` are those of its namespace.
pub fn failed_run(schedule: &Object, jobs: &[Object]) -> Option<String> {
    let has_ended = |job: &&Object| workload::job_failure(job).is_some() || job.at("/status/completionTime").is_some();
    let ended = jobs.iter().filter(|job| job.is_owned_by(schedule.uid())).filter(has_ended);
    let status = &schedule.value()["status"];
    let (scheduled, succeeded) = (time(&status["lastScheduleTime"]), time(&status["lastSuccessfulTime"]));
    // The Job of a later success may have been removed.
    if let Some(job) = ended.max_by_key(|job| job.created()).filter(|job| job.created() > succeeded) {
        let (failure, name) = (workload::job_failure(job)?.explanation(), job.name());
        let namespace = job.namespace().unwrap_or_default();
        return Some(format!("its last run has failed ({failure}). For the cause: explain job/{name} -n {namespace}"));
    }
    // A Job that is removed at once can be gone before its success is recorded.
    let is_recorded = schedule.int_at("/spec/jobTemplate/spec/ttlSecondsAfterFinished") != Some(0);
    let is_over = schedule.list_at("/status/active").is_empty();
    let began = scheduled.filter(|_| is_recorded && is_over && scheduled > succeeded)?;
    Some(format!("its last run, of {began}, did not succeed, and its Job has been removed"))
}

/// Of the container that has restarted most, among those that have not yet run for long enough to be trusted.
pub fn crashes(pods: &[Object], now: Timestamp) -> Option<String> {
    let lasting = pods.iter().filter(|it| pod::is_live(it) && it.str_at("/spec/restartPolicy") == Some("Always"));
    let statuses = lasting.flat_map(|it| {
        let status = move |spec: &Value| pod::statuses(it).find(|status| status["name"] == spec["name"]);
        template::lasting_containers(pod::spec(it)).filter_map(status).map(move |status| (it, status))
    });
    let count = |status: &Value| status["restartCount"].as_u64().unwrap_or_default();
    let recent = statuses.filter_map(|(pod, status)| {
        let last = &status["lastState"]["terminated"];
        let ended = time(&last["finishedAt"])?;
        // One that has crashed again and again has to outlast its last run.
        let run = time(&last["startedAt"]).filter(|_| count(status) > 1).map(|began| ended.duration_since(began));
        let trusted_after = run.map_or(RECENT, |run| run.saturating_mul(2).max(RECENT));
        // That reason is a restart of the node.
        (last["reason"] != "Unknown" && now.duration_since(ended) < trusted_after).then_some((pod, status, ended))
    });
    let (pod, status, ended) = recent.max_by_key(|(_, status, ended)| (count(status), *ended))?;
    let (container, last) = (text(&status["name"]), &status["lastState"]["terminated"]);
    let how = match text(&last["reason"]) {
        "OOMKilled" => "ran out of memory".to_owned(),
        _ => format!("exited with code {}", last["exitCode"]),
    };
    let restarts = if count(status) == 1 { "1 restart".to_owned() } else { format!("{} restarts", count(status)) };
    Some(format!(
        "container \"{container}\" {how} {}s ago ({restarts}), and may again. For its log: kubectl -n {} logs {} -c \
         {container} --previous",
        now.duration_since(ended).as_secs().max(0),
        pod.namespace().unwrap_or_default(),
        pod.name(),
    ))
}

pub fn not_grown(claim: &Object) -> Option<String> {
    let size = |pointer| Quantity::from_value(claim.at(pointer)?).ok();
    let (wanted, has) = (size("/spec/resources/requests/storage")?, size("/status/capacity/storage")?);
    let is_true = |type_| claim.condition(type_).filter(|it| it.is_true());
    let why = match ["ControllerResizeError", "NodeResizeError"].into_iter().find_map(is_true) {
        Some(error) => error.explanation(),
        None if is_true("FileSystemResizePending").is_some() => {
            "its file system grows when a Pod next mounts it".into()
        }
        None if is_true("Resizing").is_some() => "its volume is being resized".into(),
        None => "nothing has begun to resize its volume. Check that the driver of its StorageClass can".into(),
    };
    (has.nanos() < wanted.nanos())
        .then(|| format!("claim \"{}\" has not grown from {has} to {wanted}: {why}", claim.name()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn at(minute: u8) -> String {
        format!("2026-01-01T00:{minute:02}:00Z")
    }

    #[test]
    fn only_the_last_run_that_has_ended_counts() {
        let job = |minute, status| {
            let metadata = json!({"name": "j", "creationTimestamp": at(minute), "ownerReferences": [{"uid": "1"}]});
            Object::new(json!({"metadata": metadata, "status": status}))
        };
        let failed = |minute| job(minute, json!({"conditions": [{"type": "Failed", "status": "True"}]}));
        let done = |minute| job(minute, json!({"completionTime": at(minute)}));
        for (status, jobs, expected) in [
            (json!({}), vec![], None),
            (json!({"lastScheduleTime": at(2)}), vec![failed(2), done(1)], Some("has failed")),
            (
                json!({"lastScheduleTime": at(3), "active": [{}]}),
                vec![failed(2), job(3, json!({}))],
                Some("has failed"),
            ),
            (json!({"lastScheduleTime": at(3)}), vec![failed(2), done(3)], None),
            (json!({"lastScheduleTime": at(3), "lastSuccessfulTime": at(4)}), vec![failed(2)], None),
            (json!({"lastScheduleTime": at(3), "lastSuccessfulTime": at(2)}), vec![done(1)], Some("did not succeed")),
            (json!({"lastScheduleTime": at(3), "active": [{}]}), vec![], None),
        ] {
            let note = failed_run(&json!({"metadata": {"uid": "1"}, "status": status}).into(), &jobs);
            assert_eq!(note.is_some(), expected.is_some(), "{status}: {note:?}");
            assert!(note.unwrap_or_default().contains(expected.unwrap_or_default()), "{status}");
        }
    }

    #[test]
    fn a_crash_is_told_until_the_container_has_outlasted_it() {
        for (restarts, reason, ran, now, is_told) in [
            (1, "Error", 19, 21, true),
            (1, "Error", 0, 31, false),
            (4, "Error", 0, 45, true),
            (4, "Error", 19, 31, false),
            (1, "Unknown", 0, 21, false),
        ] {
            let last = json!({"exitCode": 3, "reason": reason, "startedAt": at(ran), "finishedAt": at(20)});
            let pod = json!({
                "spec": {"restartPolicy": "Always", "containers": [{"name": "a"}]},
                "status": {"containerStatuses": [{"name": "a", "restartCount": restarts, "lastState": {"terminated": last}}]},
            });
            assert_eq!(crashes(&[pod.into()], at(now).parse().unwrap()).is_some(), is_told, "{restarts} {ran} {now}");
        }
    }

    #[test]
    fn a_claim_that_has_what_it_asks_for_gets_no_note() {
        for (has, is_told) in
            [(json!("1Gi"), true), (json!("2048Mi"), false), (json!("5Gi"), false), (json!(null), false)]
        {
            let spec = json!({"resources": {"requests": {"storage": "2Gi"}}});
            assert_eq!(
                not_grown(&json!({"spec": spec, "status": {"capacity": {"storage": has}}}).into()).is_some(),
                is_told
            );
        }
    }
}
