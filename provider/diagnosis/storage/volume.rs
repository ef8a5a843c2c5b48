//! Why no PersistentVolume that someone has made by hand will do for a claim.

use serde_json::Value;

use crate::{
    diagnosis::{
        scheduling::{demand::nanos, detail::Detail},
        walk::{Lookup, Walk},
        wording::{items, list, plain, text},
    },
    object::{Object, Selector, pod_needs::claims, watch::class_of_claim},
    readiness::{Finding, Level, pod::spec},
};

const MOST_NAMED: usize = 3;

/// The volumes of the claim's class, or without a class if it has none.
pub(crate) fn candidates<'a>(walk: &Walk<'a>, claim: &Object) -> Option<Vec<&'a Object>> {
    let mut volumes = walk.list_whole("v1", "PersistentVolume", None)?;
    volumes.retain(|volume| class_of_claim(volume).unwrap_or_default() == class_of_claim(claim).unwrap_or_default());
    Some(volumes)
}

/// Nothing if there are no volumes, or if one fits.
pub(crate) fn none_fits(claim: &Object, volumes: &[&Object]) -> Option<Finding> {
    let mut misfits: Vec<_> = volumes.iter().map(|it| Some((*it, misfit(claim, it)?))).collect::<Option<_>>()?;
    misfits.sort_by_key(|(volume, _)| volume.str_at("/status/phase") == Some("Bound"));
    let named = misfits.iter().take(MOST_NAMED).map(|(volume, it)| format!("\"{}\" {}", volume.name(), it.fact));
    let rest = (misfits.len() > MOST_NAMED).then(|| format!("nor do {} more", misfits.len() - MOST_NAMED));
    let cause = format!("no PersistentVolume of its class fits: {}", named.chain(rest).collect::<Vec<_>>().join("; "));
    // A volume that fits may be created after its claim.
    Some(Finding::new(Level::Warning, cause).next(&misfits.first()?.1.next))
}

pub(crate) fn is_reserved_for(volume: &Object, claim: &Object) -> bool {
    let holder = &volume.value()["spec"]["claimRef"];
    holder["name"] == claim.name() && holder["namespace"].as_str() == claim.namespace()
}

/// The fact is what can follow the volume's name.
pub(crate) fn misfit(claim: &Object, volume: &Object) -> Option<Detail> {
    let (wanted, offered) = (&claim.value()["spec"], &volume.value()["spec"]);
    let holder = &offered["claimRef"];
    if volume.str_at("/status/phase") == Some("Released") {
        let next =
            format!("to use it again, with the data on it, remove spec.claimRef: kubectl edit pv {}", volume.name());
        return Some(Detail::new("is Released, and still refers to a claim that was deleted", next));
    }
    if holder.is_object() && !is_reserved_for(volume, claim) {
        let fact = format!("belongs to claim {}/{}", text(&holder["namespace"]), text(&holder["name"]));
        return Some(Detail::new(fact, "add a volume: each serves one claim"));
    }
    let (size, capacity) = (&wanted["resources"]["requests"]["storage"], &offered["capacity"]["storage"]);
    if nanos(capacity) < nanos(size) {
        let fact = format!("is too small, with {} for a request of {}", plain(capacity), plain(size));
        return Some(Detail::new(fact, "request less storage, or add a volume that is large enough"));
    }
    let modes = items(&offered["accessModes"]);
    if let Some(mode) = items(&wanted["accessModes"]).iter().find(|mode| !modes.contains(mode)) {
        let fact = format!("has access mode {}, not {}", list(modes.iter().map(text)), text(mode));
        return Some(Detail::new(fact, "give the claim and the volume the same accessModes"));
    }
    let [ours, theirs] = [wanted, offered].map(|spec| spec["volumeMode"].as_str().unwrap_or("Filesystem"));
    if ours != theirs {
        let fact = format!("has volumeMode {theirs}, not {ours}");
        return Some(Detail::new(fact, "give the claim and the volume the same volumeMode"));
    }
    let [ours, theirs] = [claim, volume].map(|it| class_of_claim(it).unwrap_or_default());
    if ours != theirs {
        let fact = format!("has the class \"{theirs}\", not \"{ours}\"");
        return Some(Detail::new(fact, "give the claim and the volume the same storageClassName"));
    }
    let selector = Selector::from_label_selector(&wanted["selector"]).ok()?;
    (!selector.matches(volume.labels())).then(|| {
        Detail::new(format!("lacks the labels {selector}"), "label the volume, or correct the claim's selector")
    })
}

/// A volume that only some nodes can reach: the one that a claim is bound to, or one that it could be.
pub(crate) fn tied_to_nodes(walk: &Walk<'_>, pod: &Object) -> Option<Detail> {
    claims(spec(pod)).find_map(|name| {
        let Lookup::Found(claim) = walk.find("PersistentVolumeClaim", pod.namespace(), name) else { return None };
        let volume = match claim.str_at("/spec/volumeName").map(|name| walk.find("PersistentVolume", None, name)) {
            Some(Lookup::Found(volume)) => volume,
            Some(_) => return None,
            None => candidates(walk, claim)?.into_iter().find(|volume| misfit(claim, volume).is_none())?,
        };
        let terms = node_terms(volume);
        (!terms.is_empty()).then(|| needs_node(&format!("PersistentVolume \"{}\"", volume.name()), terms))
    })
}

pub(crate) fn node_terms(volume: &Object) -> &[Value] {
    volume.list_at("/spec/nodeAffinity/required/nodeSelectorTerms")
}

/// `holder` is such as `PersistentVolume "disk"`.
pub(crate) fn needs_node(holder: &str, terms: &[Value]) -> Detail {
    let terms: Vec<_> =
        terms.iter().filter_map(|it| Some(Selector::from_label_selector(it).ok()?.to_string())).collect();
    Detail::new(
        format!("{holder} needs a node with {}", terms.join(" or ")),
        "let the Pod run on such a node, or use another volume",
    )
}
