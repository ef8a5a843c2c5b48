//! What the counts of a status say: of replicas, nodes, members or whatever else the operator runs.

use serde_json::Value;

use super::{super::vocabulary::is_short, Sign};
use crate::object::Object;

const UNITS: [&str; 7] = ["Replicas", "Instances", "Members", "Nodes", "Pods", "Machines", "WorkerReplicas"];
/// Fields that are a share such as `1/3`.
const SHARES: [&str; 4] =
    ["/status/ready", "/status/readyReplicas", "/status/replicas", "/status/scale/statusReplicas"];

pub(super) fn short(object: &Object) -> Option<Sign> {
    if let Some(share) = SHARES.into_iter().filter_map(|it| object.str_at(it)).find(|share| is_short(share)) {
        return Some(Sign::new(format!("{share} of its replicas are ready"), false));
    }
    among(&object.value()["spec"], &object.value()["status"], "its")
}

pub(super) fn short_in_part(path: &str, part: &Value) -> Option<Sign> {
    among(&Value::Null, part, &format!("its {path}'s"))
}

fn among(spec: &Value, status: &Value, whose: &str) -> Option<Sign> {
    let count = |field: &str| status[field].as_i64();
    let sign = |have: i64, wanted: i64, unit: &str, state: &str| {
        (have < wanted).then(|| Sign::new(format!("{have} of {whose} {wanted} {unit} are {state}"), false))
    };
    let of_unit = |unit: &&str| {
        let (name, of) = (unit.to_lowercase(), |prefix: &str| count(&format!("{prefix}{unit}")));
        let stated = of("desired").or_else(|| of("expected"));
        let wanted = spec[&name].as_i64().or(stated).or_else(|| count(&name))?;
        let ready = ["ready", "available", "healthy"].into_iter().filter_map(of).min();
        let ready =
            ready.or_else(|| count("currentHealthy")).or_else(|| Some(wanted.saturating_sub(of("unavailable")?)));
        // Go leaves a zero out. That shows where the status has the number that is aimed at, and no other.
        let ready = ready.or_else(|| (of("expected").is_some() && of("current").is_none()).then_some(0));
        let updated = of("updated").filter(|_| !holds_update_back(spec));
        ready.and_then(|it| sign(it, wanted, &name, "ready")).or_else(|| sign(updated?, wanted, &name, "updated"))
    };
    let scheduled = || count("desiredNumberScheduled");
    UNITS.iter().find_map(of_unit).or_else(|| sign(count("numberReady")?, scheduled()?, "replicas", "ready")).or_else(
        || {
            let updated = count("updatedNumberScheduled").filter(|_| !holds_update_back(spec));
            sign(updated?, scheduled()?, "replicas", "updated")
        },
    )
}

/// Whether the spec asks for some Pods to stay at an old revision.
fn holds_update_back(spec: &Value) -> bool {
    let strategy = &spec["updateStrategy"];
    let is_held = |it: &Value| it["paused"] == true || !(it["partition"].is_null() || it["partition"] == 0);
    strategy["type"] == "OnDelete" || is_held(strategy) || is_held(&strategy["rollingUpdate"])
}
