//! From a claim that is not bound to its StorageClass and provisioner.

use serde_json::Value;

use super::volume;
use crate::{
    diagnosis::{
        reference::{choose_class, missing_class},
        walk::{Lookup, Walk},
        wording::{describe, kubectl, plain, text},
    },
    object::{Object, watch::class_of_claim},
    readiness::{Finding, Level},
};

const NO_PROVISIONER: &str = "kubernetes.io/no-provisioner";

/// A StatefulSet's Pods name the claims of its `volumeClaimTemplates` like any other.
pub(crate) fn of_pod(walk: &Walk<'_>, pod: &Object) -> Vec<Finding> {
    let names = pod.list_at("/spec/volumes").iter().filter_map(|volume| {
        let ephemeral = volume.get("ephemeral").map(|_| format!("{}-{}", pod.name(), text(&volume["name"])));
        ephemeral.or_else(|| Some(volume["persistentVolumeClaim"]["claimName"].as_str()?.to_owned()))
    });
    names
        .filter_map(|name| match walk.find("PersistentVolumeClaim", pod.namespace(), &name) {
            Lookup::Unknown => None,
            Lookup::Absent => Some(
                stuck(format!("PersistentVolumeClaim \"{name}\" does not exist"))
                    .often_heals(true)
                    .next("create it in this namespace, or correct claimName"),
            ),
            Lookup::Found(claim) => finding(walk, claim).map(|it| of_template(walk, pod, claim, it)),
        })
        .collect()
}

/// A StatefulSet never changes a claim that it has made. One that is pending has no data to lose.
fn of_template(walk: &Walk<'_>, pod: &Object, claim: &Object, finding: Finding) -> Finding {
    let is_its = |it: &&Value| format!("{}-{}", text(&it["metadata"]["name"]), pod.name()) == claim.name();
    let template = walk.seen.subject().list_at("/spec/volumeClaimTemplates").iter().find(is_its);
    let is_pending = claim.str_at("/status/phase") == Some("Pending") && claim.at("/spec/volumeName").is_none();
    if !is_pending || claim.is_terminating() {
        return finding;
    }
    let Some(template) = template else { return immutable(claim, finding) };
    let differs = |field: &&str| template["spec"].get(field).is_some_and(|it| *it != claim.value()["spec"][field]);
    match ["storageClassName", "accessModes", "resources", "selector", "volumeMode"].into_iter().find(differs) {
        Some(field) => {
            let cause =
                format!("{}; it was made from an earlier volumeClaimTemplate, with other {field}", finding.cause);
            let next = kubectl(claim, format_args!("delete pvc/{} pod/{} --wait=false", claim.name(), pod.name()));
            Finding { cause, ..finding }.next(next)
        }
        None => {
            let also = "after a change to volumeClaimTemplates, delete this claim and its Pod";
            Finding { next: finding.next.as_ref().map(|next| format!("{next}; {also}")), ..finding }
        }
    }
}

/// The rule itself reports a claim that is lost or being deleted.
pub(crate) fn of_subject(walk: &Walk<'_>, claim: &Object) -> Option<Finding> {
    let is_pending = matches!(claim.str_at("/status/phase"), None | Some("Pending")) && !claim.is_terminating();
    if is_pending && walk.seen.lingering() { pending(walk, claim).map(|it| immutable(claim, it)) } else { None }
}

/// The server refuses every edit of a pending claim, but for a class where it had none.
fn immutable(claim: &Object, finding: Finding) -> Finding {
    let edits = ["request ", "accessModes", "volumeMode", "selector", "dataSource", "storageClassName"];
    let edits = &edits[..edits.len() - usize::from(class_of_claim(claim).is_none())];
    match &finding.next {
        Some(next) if edits.iter().any(|it| next.contains(it)) => {
            let next = format!("{next}; a claim cannot be edited, so replace this one, which has no data yet");
            finding.next(next)
        }
        _ => finding,
    }
}

fn finding(walk: &Walk<'_>, claim: &Object) -> Option<Finding> {
    let (state, finding) = match claim.str_at("/status/phase") {
        _ if claim.is_terminating() => ("being deleted", stuck("no new Pod can use it")),
        Some("Bound") => return None,
        Some("Lost") => ("Lost", stuck(format!("its volume \"{}\" is gone", claim.str_at("/spec/volumeName")?))),
        _ => ("Pending", pending(walk, claim)?),
    };
    let cause = format!("PersistentVolumeClaim \"{}\" is {state}: {}", claim.name(), finding.cause);
    let next = finding.next.clone().or_else(|| Some(describe(claim)));
    Some(Finding { cause, next, ..finding })
}

fn stuck(cause: impl Into<String>) -> Finding {
    Finding::new(Level::Stuck, cause.into())
}

fn pending(walk: &Walk<'_>, claim: &Object) -> Option<Finding> {
    if let Some(volume) = claim.str_at("/spec/volumeName").filter(|name| !name.is_empty()) {
        return match walk.find("PersistentVolume", None, volume) {
            Lookup::Absent => Some(stuck(format!("PersistentVolume \"{volume}\" does not exist")).often_heals(true)),
            Lookup::Found(found) => volume::misfit(claim, found)
                .map(|it| {
                    Finding::new(Level::Warning, format!("PersistentVolume \"{volume}\" {}", it.fact)).next(it.next)
                })
                .or_else(|| warning(walk, claim)),
            Lookup::Unknown => warning(walk, claim),
        };
    }
    let name = class_of_claim(claim);
    if name == Some("") {
        return Some(no_volume(walk, claim));
    }
    let Some(classes) = walk.list("storage.k8s.io/v1", "StorageClass", None) else { return warning(walk, claim) };
    let Some(name) = name else {
        // Kubernetes fills the name in as soon as there is a default.
        return no_default_class(&classes)
            .map(|unnamed| with_spare_volume(walk, claim, with_other_class(walk, claim, unnamed)));
    };
    match classes.iter().find(|class| class.name() == name) {
        Some(class) => unprovisioned(walk, claim, class),
        // Volumes that are made by hand need no StorageClass to share its name.
        None => match volume::candidates(walk, claim) {
            Some(volumes) if !volumes.is_empty() => volume::none_fits(claim, &volumes),
            _ => Some(with_other_class(
                walk,
                claim,
                missing_class("StorageClass", "storageClassName", name, &classes).often_heals(true),
            )),
        },
    }
}

pub(crate) fn no_default_class(classes: &[&Object]) -> Option<Finding> {
    let marks = ["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"];
    (!classes.iter().any(|class| marks.iter().any(|mark| class.flag(mark)))).then(|| {
        let next = choose_class("StorageClass", "storageClassName", classes);
        stuck("it names no StorageClass, and the cluster has no default").next(next)
    })
}

fn unprovisioned(walk: &Walk<'_>, claim: &Object, class: &Object) -> Option<Finding> {
    let provisioner = class.str_at("/provisioner").unwrap_or_default();
    let awaits_pod = class.str_at("/volumeBindingMode") == Some("WaitForFirstConsumer")
        && claim.annotation("volume.kubernetes.io/selected-node").is_none();
    match provisioner {
        NO_PROVISIONER if awaits_pod => {
            let volumes = volume::candidates(walk, claim).filter(|_| walk.seen.subject().uid() != claim.uid())?;
            if volumes.is_empty() { Some(no_volume(walk, claim)) } else { volume::none_fits(claim, &volumes) }
        }
        _ if awaits_pod => None,
        NO_PROVISIONER => Some(no_volume(walk, claim)),
        // The warning that its class was missing stays after the class has come.
        _ => warning(walk, claim).filter(|it| !it.cause.starts_with("storageclass.storage.k8s.io")).or_else(|| {
            let cause = format!("provisioner \"{provisioner}\" has not made its volume yet");
            Some(Finding::new(Level::Warning, cause).next("if this lasts, check that the provisioner is running"))
        }),
    }
}

/// A volume without a class may have been meant for the claim, or for anything else, so it only adds to the cause.
fn with_spare_volume(walk: &Walk<'_>, claim: &Object, unnamed: Finding) -> Finding {
    let mut volumes = volume::candidates(walk, claim).unwrap_or_default();
    volumes.retain(|it| it.at("/spec/claimRef").is_none() || volume::is_reserved_for(it, claim));
    if volumes.iter().any(|it| volume::misfit(claim, it).is_none()) {
        // It is about to be bound.
        return Finding { level: Level::Warning, ..unnamed };
    }
    let Some((name, misfit)) = volumes.iter().find_map(|it| Some((it.name(), volume::misfit(claim, it)?))) else {
        return unnamed;
    };
    let cause = format!("{}; PersistentVolume \"{name}\" has no class either, but {}", unnamed.cause, misfit.fact);
    let next = format!("{}; or {}", unnamed.next.unwrap_or_default(), misfit.next);
    Finding::new(Level::Warning, cause).next(next)
}

fn no_volume(walk: &Walk<'_>, claim: &Object) -> Finding {
    if let Some(finding) = volume::candidates(walk, claim).and_then(|volumes| volume::none_fits(claim, &volumes)) {
        return finding;
    }
    let size = claim.at("/spec/resources/requests/storage").map(plain).unwrap_or_default();
    let cause = format!("nothing provisions it, and no free PersistentVolume matches its {size} and access modes");
    with_other_class(walk, claim, Finding::new(Level::Warning, cause).next("kubectl get persistentvolumes"))
}

/// A free volume that differs from the claim in nothing but its class.
fn with_other_class(walk: &Walk<'_>, claim: &Object, finding: Finding) -> Finding {
    let volumes = walk.list("v1", "PersistentVolume", None).unwrap_or_default();
    let spare = volumes.iter().filter(|it| it.str_at("/status/phase") == Some("Available")).find_map(|volume| {
        let class = class_of_claim(volume).filter(|it| !it.is_empty() && Some(*it) != class_of_claim(claim))?;
        let mut corrected = claim.clone();
        corrected.set(&["spec", "storageClassName"], class);
        let next =
            format!("set storageClassName to \"{class}\", which the free PersistentVolume \"{}\" has", volume.name());
        volume::misfit(&corrected, volume).is_none().then_some(next)
    });
    Finding { next: spare.or(finding.next), ..finding }
}

/// The setting that a provisioner's error points to.
fn provisioning_advice(message: &str) -> Option<&'static str> {
    let message = message.to_lowercase().replace(' ', "");
    let says = |signs: &[&str]| signs.iter().any(|sign| message.contains(sign));
    if says(&["accessmode", "readwritemany", "multi_node", "capabilitiesnotsupported"]) {
        Some("use accessModes that this class supports, or another storageClassName")
    } else if says(&["volumemode", "blockvolume"]) {
        Some("remove the claim's volumeMode, or use a class that supports it")
    } else if says(&["outofrange", "toosmall", "toolarge", "invalidsize", "exceeds"]) {
        Some("request a size that this class supports")
    } else if says(&["datasource", "snapshot"]) {
        Some("correct the claim's dataSource")
    } else {
        says(&["parameter"]).then_some("correct the StorageClass's parameters")
    }
}

fn warning(walk: &Walk<'_>, claim: &Object) -> Option<Finding> {
    let events = walk.events(claim);
    let event = events.iter().find(|event| event.is_warning || event.reason == "FailedBinding")?;
    let next = provisioning_advice(event.message).map(str::to_owned);
    Some(Finding { next, ..Finding::new(Level::Warning, event.message) })
}
