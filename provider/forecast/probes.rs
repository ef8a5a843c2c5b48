//! A probe of a port that nothing has.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Change, Code, Forecast, PlannedCluster, about, ports};
use crate::{
    diagnosis::pod::probe,
    object::{
        Labels, Object,
        json::{items, text},
        pod_needs, template,
        watch::selector_of,
    },
    property::value::contains_unknown,
    readiness::{Finding, Level},
};

/// A script of only these listens on nothing.
const IDLE: [&str; 10] = ["cat", "date", "done", "echo", "exit", "rm", "sleep", "tail", "touch", "true"];

pub(super) fn forecasts(change: &Change, cluster: &PlannedCluster<'_>) -> Vec<Forecast> {
    let workload = &*change.object;
    // A Job is done when its Pods end, whether or not they were ever ready.
    let is_gated = workload.gvk().group != "batch";
    let mut found = Vec::new();
    for container in template::containers(template::spec(change.declared())) {
        for kind in ["startup", "readiness", "liveness"] {
            let probe = &container[format!("{kind}Probe")];
            if contains_unknown(&container["ports"]) || probe::port(probe).is_none_or(contains_unknown) {
                continue;
            }
            // A liveness probe that cannot run is passed over, and the others never pass.
            let holds_back = is_gated && kind != "liveness";
            let level = if holds_back { Level::Stuck } else { Level::Warning };
            let by_name = probe::unknown_port(container, kind).map(|it| Finding { level, ..it });
            let verb = match by_name {
                _ if holds_back => "be ready",
                None if kind == "liveness" => "keep running",
                _ => "run as meant",
            };
            found.extend(about(
                workload,
                Code::ProbePort,
                verb,
                by_name.or_else(|| by_number(change, container, kind, cluster)),
            ));
        }
    }
    found
}

/// A program can listen on a port that nobody declares, so this holds only if nothing could have told it to.
fn by_number(change: &Change, container: &Value, kind: &str, cluster: &PlannedCluster<'_>) -> Option<Finding> {
    let (pod, field) = (template::of(change.declared())?, format!("{kind}Probe"));
    let (spec, probe) = (&pod["spec"], &container[&field]);
    let port = probe::port(probe)?.as_i64()?;
    let all: Vec<_> = template::containers(spec).collect();
    let is_elsewhere = spec["hostNetwork"] == true
        || ["httpGet", "tcpSocket"].iter().any(|it| !probe[it]["host"].is_null())
        || change.admitted().is_some_and(|it| template::containers(template::spec(it)).count() > all.len());
    let is_open =
        |it: &&Value| ["command", "args", "ports"].iter().any(|key| contains_unknown(&it[key])) || !it.is_object();
    if is_elsewhere
        || all.iter().any(is_open)
        || change.before.as_deref().is_some_and(|it| is_as_before(it, change, container, &field))
    {
        return None;
    }
    let head = format!("the {kind} probe of container {} asks port {port}", container["name"]);
    if template::lasting_containers(spec).all(is_idle) {
        let cause = format!("{head}, and its command listens on none");
        return Some(Finding::new(Level::Warning, cause).next("run a server on that port, or use an exec probe"));
    }
    let declared = all.iter().flat_map(|it| items(&it["ports"])).filter_map(|it| it["containerPort"].as_i64());
    let told = all.iter().filter_map(|it| it.as_object()).flat_map(ports::told).map(i64::from);
    let known: BTreeSet<_> = declared.chain(told.filter(|it| *it >= 80)).collect();
    let has_settings = pod_needs::all(spec).iter().any(|it| {
        matches!(it.kind, "ConfigMap" | "Secret")
            && !it.is_pull_secret()
            && (it.keys.is_empty() || it.user.starts_with("volume"))
    });
    let may_have_it = |it: &&Value| {
        let is_hidden =
            |it: &Value| ports::is_about_port(text(&it["name"])) && (it["value"].is_null() || contains_unknown(it));
        let values = items(&it["env"]).iter().map(|it| text(&it["value"]));
        words(it).chain(values).any(|word| word.split(|it: char| !it.is_ascii_digit()).any(|it| it.parse() == Ok(port)))
            || words(it).any(|word| word.starts_with("--") && !ports::is_about_port(word))
            || items(&it["env"]).iter().any(is_hidden)
    };
    let is_slip = !known.is_empty() && !known.contains(&port) && !has_settings && !all.iter().any(may_have_it);
    let leads_there = |service: &&Object| {
        selector_of(service).is_some_and(|it| it.matches(Labels::new(&pod["metadata"]["labels"])))
            && service.list_at("/spec/ports").iter().any(|it| ports::target(it) == Some(port))
    };
    let is_served =
        || cluster.list("v1", "Service", change.object.namespace()).is_some_and(|all| all.iter().any(leads_there));
    (is_slip && !is_served())
        .then(|| Finding::new(Level::Warning, format!("{head}, which no container has")).next(probe::check_port(known)))
}

/// Its Pods have shown by now whether the port answers.
fn is_as_before(before: &Object, change: &Change, container: &Value, probe: &str) -> bool {
    let of = |workload| template::containers(template::spec(workload)).find(|it| it["name"] == container["name"]);
    of(before)
        .zip(of(&change.object))
        .is_some_and(|(old, new)| [probe, "ports", ports::MENTIONED].iter().all(|it| old[it] == new[it]))
}

fn words(container: &Value) -> impl Iterator<Item = &str> {
    items(&container["command"]).iter().chain(items(&container["args"])).map(text)
}

fn is_idle(container: &Value) -> bool {
    let is_idle = |program: &str| program.rsplit('/').next().is_some_and(|it| IDLE.contains(&it));
    match words(container).collect::<Vec<_>>()[..] {
        _ if items(&container["command"]).is_empty() || !container["lifecycle"].is_null() => false,
        [shell, "-c", script, ..] if shell.ends_with("sh") => {
            let mut steps = script.split(['\n', ';', '&', '|', '(', '`']);
            steps.all(|step| step.split_whitespace().find(|it| !matches!(*it, "while" | "do")).is_none_or(is_idle))
        }
        [program, ..] => is_idle(program),
        [] => false,
    }
}
