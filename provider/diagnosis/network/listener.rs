//! A Service whose Pods are ready, and may yet not listen on its target port. Nothing in the API tells, since a
//! container need not declare its ports, so the Pod itself has to be asked.

use std::{collections::BTreeSet, time::Duration};

use serde_json::Value;

use crate::{
    diagnosis::{
        pod::probe,
        wording::{items, list},
    },
    object::Object,
    readiness::{
        Finding, Goal, Level, Need, Snapshot, Until,
        pod::{containers, is_live, is_ready, ports, statuses},
    },
};

/// Without a probe, a container is ready before its program listens.
const TIME_TO_START: Duration = Duration::from_secs(10);
const MOST_CHECKS: usize = 4;

/// A target port that is worth a try.
#[derive(Debug, PartialEq)]
pub struct PortCheck {
    pub pod: String,
    pub port: u16,
    /// A refusal counts only if this port accepts: that shows the program to be up, and the Pod to be within reach.
    pub witness: Option<u16>,
    declared: BTreeSet<u16>,
}

/// Any that no probe covers: at once if the Pod's own spec speaks against it, and otherwise when it has had time to open.
pub fn port_checks(goal: &Goal, seen: &Snapshot) -> Vec<PortCheck> {
    let service = seen.subject();
    if !(service.gvk().is("", "Service") && matches!(goal.until, Until::Ready)) {
        return Vec::new();
    }
    let selected = Need::pods_of(service).into_iter().flat_map(|need| seen.objects(&need));
    let pods: Vec<_> = selected.filter(|pod| is_live(pod)).collect();
    // In a rollout, the newest Pod is the one that the Service is meant for.
    let newest = pods.iter().max_by_key(|pod| pod.str_at("/metadata/creationTimestamp"));
    let Some(pod) = newest.filter(|pod| is_ready(pod)) else { return Vec::new() };
    let (probed, declared): (_, BTreeSet<_>) =
        (probed(pod), ports(pod).filter(|it| is_tcp(it)).filter_map(|it| number(pod, &it["containerPort"])).collect());
    let has_settled = statuses(pod)
        .filter_map(|status| status["state"].get("running"))
        .all(|run| goal.age(seen, run["startedAt"].as_str()).is_some_and(|age| age >= TIME_TO_START));
    let targets = service.list_at("/spec/ports").iter().filter(|it| is_tcp(it));
    let targets: BTreeSet<_> = targets.filter_map(|it| number(pod, &it["targetPort"])).collect();
    let checks = targets.into_iter().filter(|port| !probed.contains(port)).filter_map(|port| {
        let witness = probed.iter().chain(&declared).copied().find(|other| *other != port);
        let is_contradicted = witness.is_some() && !declared.contains(&port);
        let declared = probed.union(&declared).copied().filter(|other| *other != port).collect();
        let check =
            PortCheck { pod: pod.name().to_owned(), port, witness: witness.filter(|_| is_contradicted), declared };
        (is_contradicted || has_settled).then_some(check)
    });
    checks.take(MOST_CHECKS).collect()
}

impl PortCheck {
    /// For when the port has refused a connection.
    pub fn finding(&self) -> Finding {
        let Self { pod, port, witness, declared } = self;
        let cause = format!("nothing listens on its target port {port}: Pod \"{pod}\" refuses the connection");
        Finding::new(Level::Warning, cause).next(match witness {
            Some(_) => format!("correct the Service's targetPort: the Pod has port {}", list(declared)),
            None => "correct the Service's targetPort, or make the program listen there, on all addresses".to_owned(),
        })
    }
}

fn is_tcp(port: &Value) -> bool {
    port["protocol"].as_str().is_none_or(|protocol| protocol == "TCP")
}

/// The ports that the kubelet connects to, and so finds open.
fn probed(pod: &Object) -> BTreeSet<u16> {
    let probes =
        containers(pod).flat_map(|it| ["readinessProbe", "startupProbe", "livenessProbe"].map(|kind| &it[kind]));
    probes.filter_map(|it| number(pod, probe::port(it)?)).collect()
}

fn number(pod: &Object, port: &Value) -> Option<u16> {
    let named =
        || containers(pod).flat_map(|it| items(&it["ports"])).find(|it| port.is_string() && it["name"] == *port);
    u16::try_from(port.as_u64().or_else(|| named()?["containerPort"].as_u64())?).ok()
}
