//! What comes of each slip in a unit. Only that in a memory limit stops a Pod from starting.

use serde_json::Value;

use super::{Code, Forecast, about};
use crate::{
    diagnosis::units,
    object::{Object, template},
    readiness::{Finding, Level},
};

pub(super) fn of_workload(workload: &Object) -> Vec<Forecast> {
    let spec = template::spec(workload);
    let mut found = about(workload, Code::UnitSlip, "start", units::memory(spec));
    for container in template::containers(spec) {
        // The kubelet evicts it at its next look, by which time a short Job may be done.
        let eviction = units::slip_of(container, "ephemeral-storage", "limit");
        found.extend(about(workload, Code::UnitSlip, "keep running", eviction.map(doubtful)));
        for resource in ["memory", "ephemeral-storage"] {
            let is_alone = units::slip_of(container, resource, "limit").is_none();
            let request = units::slip_of(container, resource, "request").filter(|_| is_alone);
            found.extend(about(workload, Code::UnitSlip, "run as meant", request.map(doubtful)));
        }
    }
    let templates = workload.list_at("/spec/volumeClaimTemplates").iter();
    found.extend(templates.flat_map(|it| of_claim(workload, it)));
    found
}

/// Such a claim is bound, to the smallest volume that there is.
pub(super) fn of_claim(subject: &Object, claim: &Value) -> Vec<Forecast> {
    let slip = units::slip(&claim["spec"]["resources"]["requests"]["storage"], "the storage request");
    about(subject, Code::UnitSlip, "get the storage that was meant", slip.map(doubtful))
}

fn doubtful(finding: Finding) -> Finding {
    Finding { level: Level::Warning, ..finding }
}
