//! Which of a probe's settings its failure points to.

use serde_json::Value;

use super::probe::{Probe, check_port, port};
use crate::{
    diagnosis::{
        scheduling::demand::nanos,
        wording::{items, plain, text},
    },
    readiness::liveness::Timing,
};

pub(crate) const REFUSED: &str = "connection refused";
pub(super) const NO_ANSWER: &str = "no answer within";
pub(super) const NO_COMMAND: &str = "the image has no such command";
/// A tenth of a CPU. With less, an ordinary start takes many times as long.
const LITTLE_CPU: i128 = 100_000_000;
/// In seconds. A probe that allows more is not what keeps a program from starting.
const LONGEST_START: i64 = 600;

impl Probe<'_> {
    /// The advice for a failure that no more time would mend.
    pub(super) fn wrong_setting(&self, reason: &str) -> Option<String> {
        let says = |signs: &[&str]| signs.iter().any(|sign| reason.contains(sign));
        let is_plain = self.spec.get("httpGet").is_some_and(|it| it["scheme"] != "HTTPS");
        let next = match reason {
            NO_COMMAND => "correct the probe's command, or probe with httpGet or tcpSocket",
            "status 404" => "check the probe's path",
            "status 401" | "status 403" => "probe a path that needs no login, or give the probe httpHeaders",
            "status 405" => "probe a path that answers GET",
            "status 400" if is_plain => "set the probe's scheme to HTTPS if the port speaks TLS, or check its path",
            _ if reason.starts_with("status") => return None,
            _ if says(&["HTTP response to HTTPS", "does not look like a TLS"]) => "set the probe's scheme to HTTP",
            _ if says(&["malformed HTTP"]) => {
                "the port does not speak plain HTTP: set the probe's scheme, or use tcpSocket"
            }
            _ if says(&["does not implement the grpc health"]) => "serve the gRPC health service, or use tcpSocket",
            _ if self.goes_to_node() => "remove the probe's host: to the kubelet, that address is the node",
            _ => return self.wrong_port(),
        };
        Some(next.to_owned())
    }

    fn goes_to_node(&self) -> bool {
        let is_local =
            |handler: &&str| matches!(text(&self.spec[handler]["host"]), "localhost" | "127.0.0.1" | "0.0.0.0");
        ["httpGet", "tcpSocket"].iter().any(is_local) && self.container.pod.bool_at("/spec/hostNetwork") != Some(true)
    }

    fn is_declared(&self, port: &Value) -> bool {
        items(&self.container.spec["ports"]).iter().any(|it| it["containerPort"] == *port || it["name"] == *port)
    }

    fn wrong_port(&self) -> Option<String> {
        let own = port(self.spec).filter(|it| !self.is_declared(it))?;
        let declared = items(&self.container.spec["ports"]);
        let readiness = port(&self.container.spec["readinessProbe"]).filter(|_| self.kind != "readiness");
        match readiness {
            // Two probes that agree outweigh a list of ports, which need not be whole.
            Some(other) if other == own && self.container.status["ready"] == true => None,
            _ if !declared.is_empty() => Some(check_port(declared.iter().map(|it| plain(&it["containerPort"])))),
            Some(other) if other != own => {
                Some(format!("check the probe's port: the readiness probe uses {}", plain(other)))
            }
            _ => None,
        }
    }

    /// Where nothing tells whether the probe or the program is wrong.
    pub(super) fn either_side(&self, reason: &str) -> Option<&'static str> {
        let is_unvouched = self.kind != "liveness" && port(self.spec).is_some_and(|it| !self.is_declared(it));
        match reason {
            "" => Some("correct the probe's command, or what it checks"),
            REFUSED if is_unvouched => {
                Some("correct the probe's port, or make the program listen there, on all addresses")
            }
            _ => None,
        }
    }

    /// The advice for a failure that may only be slowness. `uptime` is how many seconds the failing run has lasted.
    pub(super) fn wrong_timing(&self, reason: &str, uptime: Option<i64>) -> Option<String> {
        let timing = Timing::new(self.spec, self.container.pod);
        let cpu = &self.container.spec["resources"]["limits"]["cpu"];
        let cpu =
            (1..LITTLE_CPU).contains(&nanos(cpu)).then(|| format!("; its CPU limit of {} slows it down", plain(cpu)));
        let cpu = cpu.unwrap_or_default();
        if reason.starts_with(NO_ANSWER) {
            return Some(format!("raise the probe's timeoutSeconds, or make its check faster{cpu}"));
        }
        // A run that lasted longer has passed the probe at first.
        let allowed = timing.allowance();
        uptime.filter(|uptime| allowed <= LONGEST_START && *uptime <= allowed + timing.period + timing.grace + 2)?;
        let otherwise = match port(self.spec) {
            _ if reason.starts_with("status") => "; otherwise see why it gives that status",
            Some(port) if self.is_declared(port) => "",
            Some(_) => "; otherwise correct the probe's port",
            None => "; otherwise correct the probe's command",
        };
        let has = |kind: &str| !self.container.spec[kind].is_null();
        let remedy = match self.kind {
            "startup" => "raise startupProbe.failureThreshold",
            "liveness" if has("startupProbe") || (has("readinessProbe") && self.container.status["ready"] == true) => {
                return None;
            }
            "liveness" => "add a startupProbe, which holds the liveness probe off",
            _ => return None,
        };
        Some(format!("if it needs more than {allowed}s to start, {remedy}{otherwise}{cpu}"))
    }
}
