//! Service: it has its address, and a ready endpoint unless none is on its way.

use std::time::Duration;

use super::{
    Rule,
    service_pods::{self, Prospect},
    tally::with_trouble,
};
use crate::{
    object::Object,
    readiness::{Goal, Need, Snapshot, Stable, State, Verdict, address::lacks_address, pod},
};

const FINDING_PODS: &str = "Finding Pods to direct traffic to";
const FINDING_ADDRESS: &str = "no address yet | Waiting for the load balancer to get an address";
const ALL_STUCK: &str = "it has no ready endpoint, and every Pod that it selects is stuck";

/// Time for the engine to start a workload that the program declares beside the Service.
const SETTLE: Duration = Duration::from_secs(2);
/// Time for Pods that might come, but might also be waiting for something that depends on the Service.
const PATIENCE: Duration = Duration::from_secs(30);

/// A controller that takes a load balancer on adds this before it provisions anything.
const CONTROLLER_FINALIZER: &str = "service.kubernetes.io/load-balancer-cleanup";

#[derive(Debug)]
pub(super) struct Service;

impl Rule for Service {
    fn reads_announcements(&self) -> bool {
        true
    }

    fn needs(&self, goal: &Goal, seen: &Snapshot) -> Vec<Need> {
        if wants_endpoints(goal, seen.subject()) { service_pods::needs(seen) } else { Vec::new() }
    }

    fn judge(&self, goal: &Goal, seen: &Snapshot) -> Verdict {
        let service = seen.subject();
        let endpoints =
            if wants_endpoints(goal, service) { counted(seen, endpoints(goal, seen)) } else { Verdict::ready() };
        if !lacks_address(service) {
            // The Go provider fails only for endpoints that are there and unready.
            return endpoints.good_enough_if(!goal.endpoints_required && !service_pods::has_endpoints(seen));
        }
        if endpoints.state == State::Waiting {
            let summary = format!("its load balancer has no address, and {}", endpoints.summary);
            return Verdict { summary, ..endpoints };
        }
        let claimed = service.list_at("/metadata/finalizers").iter().any(|it| it == CONTROLLER_FINALIZER);
        if claimed || service.list_at("/spec/externalIPs").is_empty() {
            return Verdict::waiting(FINDING_ADDRESS, "its load balancer has no address");
        }
        if matches!(endpoints.state, State::ReadyIfStable { hold, .. } if hold > SETTLE) {
            // The time that its Pods get covers the controller's.
            return endpoints;
        }
        let summary = "no controller has taken the load balancer on, so its only addresses are its externalIPs";
        idle(goal, SETTLE, "external IPs", FINDING_ADDRESS, summary)
    }
}

fn wants_endpoints(goal: &Goal, service: &Object) -> bool {
    // A StatefulSet takes its `serviceName` from a headless Service, so its Pods always come second.
    let routes_to_pods = Need::pods_of(service).is_some() && service.str_at("/spec/clusterIP") != Some("None");
    service.str_at("/spec/type") != Some("ExternalName") && (routes_to_pods || goal.endpoints_required)
}

fn counted(seen: &Snapshot, verdict: Verdict) -> Verdict {
    let Some(need) = Need::pods_of(seen.subject()).filter(|need| seen.is_synced(need)) else { return verdict };
    let pods: Vec<_> = seen.objects(&need).filter(|it| pod::is_live(it)).collect();
    let tally = match pods.iter().filter(|it| pod::is_ready(it)).count() {
        _ if pods.is_empty() => "0 Pods match".to_owned(),
        ready => format!("{ready}/{} Pods ready", pods.len()),
    };
    with_trouble(verdict.counting(tally), pods)
}

fn endpoints(goal: &Goal, seen: &Snapshot) -> Verdict {
    let (hold, why, summary) = match service_pods::prospect(goal, seen) {
        Prospect::Serving => return Verdict::ready(),
        Prospect::Coming => return Verdict::waiting(FINDING_PODS, "no Pod that it selects is a ready endpoint yet"),
        Prospect::Unverified => {
            // The slices could still be those of an earlier selector.
            let state = State::ReadyIfStable { hold: goal.courtesy(SETTLE), of: Stable::Evidence(String::new()) };
            return Verdict::new(state, FINDING_PODS, "its endpoints have only just appeared");
        }
        Prospect::LacksPort => {
            return idle(goal, SETTLE, "port", FINDING_PODS, "no Pod that it selects has one of its target ports");
        }
        Prospect::Hidden if !goal.endpoints_required => {
            return Verdict::excused("Neither Pods nor EndpointSlices may be listed, so endpoints are not waited for");
        }
        Prospect::Hidden => (SETTLE, "hidden", "its EndpointSlices may not be listed"),
        Prospect::Doubtful => (PATIENCE, "doubtful", "it has no ready endpoint, and its Pods are making no progress"),
        Prospect::Stuck => (SETTLE, "stuck", ALL_STUCK),
        // The stall has been part of the time.
        Prospect::Blocked => (SETTLE / 2, "stuck", ALL_STUCK),
        Prospect::Nothing => (SETTLE, "nothing", "it selects no Pods"),
    };
    if goal.endpoints_required {
        return Verdict::waiting(FINDING_PODS, summary);
    }
    idle(goal, hold, why, FINDING_PODS, summary)
}

fn idle(goal: &Goal, hold: Duration, why: &'static str, progress: &str, summary: &str) -> Verdict {
    Verdict::new(State::ReadyIfStable { hold: goal.courtesy(hold), of: Stable::Idle(why) }, progress, summary)
}
