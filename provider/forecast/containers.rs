//! Containers that a node will not start as they are declared.

use serde_json::{Map, Value};

use super::{Change, Code, Forecast, Lookup, PlannedCluster, about, references, side_effects};
use crate::{
    diagnosis::pod::{container, mounts::Mounts, probe::first_word, variables},
    object::{
        Object,
        json::{items, text},
        pod_needs, template,
    },
    property::value::{UNKNOWN, contains_unknown},
    readiness::{Finding, Level},
};

pub(super) fn forecasts(change: &Change, cluster: &PlannedCluster<'_>) -> Vec<Forecast> {
    let (workload, declared) = (&*change.object, template::spec(change.declared()));
    let values = |kind: &str, name: &str| contents(workload, kind, name, cluster).map(|(_, all)| all);
    // A file counts as absent only if nothing may add it.
    let files = |kind: &str, name: &str| {
        let (config, all) = contents(workload, kind, name, cluster)?;
        let is_final = !all.is_empty() && !references::is_filled(config);
        is_final.then_some(all)
    };
    // What a webhook has injected may fill a volume, and has replaced a command that it wraps.
    let count = |spec| template::containers(spec).count();
    let is_injected = change.admitted().is_some_and(|it| count(template::spec(it)) > count(declared));
    let mut found = Vec::new();
    for container in template::containers(declared).filter(|it| it.is_object()) {
        let mounts = Mounts { pod_spec: declared, container, contents: &files };
        let is_known = !contains_unknown(&container["volumeMounts"]);
        match is_known.then(|| mounts.foreseen()).flatten() {
            Some(finding) => {
                let level = if is_injected { Level::Warning } else { finding.level };
                found.extend(about(workload, Code::BadMount, "start", [Finding { level, ..finding }]));
            }
            None => {
                let is_filled = || may_be_edited(workload, cluster);
                let absent = mounts.absent_sub_path().filter(|_| is_known && !is_filled());
                found.extend(about(workload, Code::BadMount, "run as meant", absent));
            }
        }
        let is_known = !container["env"].is_string() && !contains_unknown(&container["envFrom"]);
        let unfit = variables::unfit(container, &values).filter(|_| is_known).map(|finding| {
            // The kubelet of 1.32 passes such a value on, and that of 1.34 does not.
            let level = if finding.cause.ends_with(variables::NOT_TEXT) { Level::Warning } else { finding.level };
            Finding { level, ..finding }
        });
        found.extend(about(workload, Code::BadVariable, "start", unfit));
        let faults = [as_root(declared, container), image(container), command(container)];
        found.extend(about(workload, Code::BadContainer, "start", faults.into_iter().flatten()));
    }
    found
}

/// As the run leaves it. An update keeps the keys that others have added.
fn contents<'a>(
    workload: &Object,
    kind: &str,
    name: &str,
    cluster: &PlannedCluster<'a>,
) -> Option<(&'a Object, Map<String, Value>)> {
    let Lookup::Found(config) = cluster.get("v1", kind, workload.namespace(), name) else { return None };
    let mut all = config.at("/data")?.as_object()?.clone();
    if let Some(change) = cluster.planned.change(&config.reference()).filter(|it| it.before.is_some()) {
        let Lookup::Found(live) = cluster.read_current(&config.reference()) else { return None };
        let kept = live.at("/data")?.as_object()?.iter().filter(|(key, _)| change.dropped_keys().all(|it| it != *key));
        for (key, flaw) in kept {
            all.entry(key).or_insert_with(|| flaw.clone());
        }
    }
    Some((config, all))
}

fn may_be_edited(workload: &Object, cluster: &PlannedCluster<'_>) -> bool {
    let needed = pod_needs::all(template::spec(workload));
    let mut mounted = needed.iter().filter(|it| it.user.starts_with("volume") && it.kind != "PersistentVolumeClaim");
    mounted.any(|it| {
        side_effects::editor(cluster, workload, &it.target(workload.namespace())) >= Some(side_effects::Maker::Likely)
    })
}

fn as_root(pod_spec: &Value, container: &Value) -> Option<Finding> {
    let contexts = [&container["securityContext"], &pod_spec["securityContext"]];
    let setting = |field: &str| contexts.iter().map(|it| &it[field]).find(|it| !it.is_null());
    let is_refused = !contexts[0].is_string() && *setting("runAsNonRoot")? == true && *setting("runAsUser")? == 0;
    is_refused.then(|| container::as_root(format_args!("container {}", container["name"]), "root"))
}

/// A webhook may put another in its place.
fn image(container: &Value) -> Option<Finding> {
    let image = container["image"].as_str().filter(|it| !it.contains(UNKNOWN) && !it.trim().is_empty())?;
    let named = image.split('@').next()?;
    let path = named.split_once('/').filter(|(host, _)| host.contains(['.', ':'])).map_or(named, |(_, path)| path);
    let repository = path.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(path, |(name, _)| name);
    let flaw = match image {
        _ if image.contains("://") => "it has a scheme",
        _ if !image.chars().all(|it| it.is_ascii_alphanumeric() || "._-/:@[]".contains(it)) => {
            "it has a character that none may have"
        }
        _ if named.ends_with([':', '/']) || named.starts_with([':', '/']) || named.contains("//") => {
            "a part of it is empty"
        }
        _ if repository.rsplit('/').next()?.contains(char::is_uppercase) => "its repository has a capital letter",
        _ if repository.rsplit('/').next()?.contains(':') => "it has two tags",
        _ => return None,
    };
    let cause = format!("the image \"{image}\" of container {} is no valid name: {flaw}", container["name"]);
    Some(Finding::new(Level::Warning, cause).next("write it as registry/repository:tag"))
}

/// A file's name can have a space, and hardly ever does.
fn command(container: &Value) -> Option<Finding> {
    let line = text(items(&container["command"]).first()?).trim();
    let is_line = line.contains(' ') && !line.contains(['\\', '$']);
    let cause =
        format!("command \"{} …\" of container {} is a whole line in one item", first_word(line), container["name"]);
    is_line.then(|| {
        Finding::new(Level::Warning, cause)
            .next("give each word as its own item of command, or run the line with sh -c")
    })
}
