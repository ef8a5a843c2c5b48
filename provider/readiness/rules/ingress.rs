//! Ingress: it has its address. A missing backend is a warning, since that Service may depend on the Ingress.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Rule, address::NO_ADDRESS};
use crate::{
    object::{Object, json::text},
    readiness::{Filter, Finding, Goal, Level, Need, Snapshot, Verdict, address::lacks_address, backend},
};

#[derive(Debug)]
pub(super) struct Ingress;

impl Rule for Ingress {
    fn needs(&self, _goal: &Goal, seen: &Snapshot) -> Vec<Need> {
        backend::all(seen.subject()).map(|backend| need(seen.subject(), backend)).collect()
    }

    fn judge(&self, _goal: &Goal, seen: &Snapshot) -> Verdict {
        let verdict = match lacks_address(seen.subject()) {
            true => Verdict::waiting(
                "no address yet | Waiting for update of .status.loadBalancer with hostname/IP",
                NO_ADDRESS,
            ),
            false => Verdict::ready(),
        };
        let faults: BTreeSet<_> = backend::all(seen.subject()).filter_map(|backend| fault(seen, backend)).collect();
        faults.into_iter().fold(verdict, |verdict, cause| verdict.with(Finding::new(Level::Warning, cause)))
    }
}

fn need(ingress: &Object, backend: &Value) -> Need {
    Need::new("v1", "Service", ingress.namespace(), Filter::Name(text(&backend["name"]).to_owned()))
}

fn fault(seen: &Snapshot, backend: &Value) -> Option<String> {
    let need = need(seen.subject(), backend);
    match seen.objects(&need).next() {
        Some(service) => backend::lacking_port(backend, service),
        None => seen.is_synced(&need).then(|| backend::absence(backend)),
    }
}
