//! An amount whose unit is a slip, as `128m` is for `128M`. Its symptoms name anything but the amount: a full volume, a
//! sandbox that dies.

use serde_json::Value;

use super::{
    scheduling::demand::nanos,
    wording::{plain, text},
};
use crate::{
    object::template::containers,
    readiness::{Finding, Level},
};

/// No runtime starts a container in less.
const LEAST_MEMORY: i128 = 1 << 20;
/// The server writes `0.1Gi` as `107374182400m`, which is a sound amount.
const MEGABYTE: i128 = 1_000_000;

/// A limit that no container can start in.
pub(crate) fn memory(pod_spec: &Value) -> Option<Finding> {
    containers(pod_spec).find_map(|container| {
        slip_of(container, "memory", "limit").or_else(|| {
            let limit = &container["resources"]["limits"]["memory"];
            let bytes = bytes(limit).filter(|bytes| *bytes < LEAST_MEMORY)?;
            let name = &container["name"];
            let cause = format!("container {name} has a memory limit of {}, which is {bytes} bytes", plain(limit));
            Some(Finding::new(Level::Stuck, cause).next("give the limit its unit, as in 128Mi"))
        })
    })
}

/// `side` is `limit` or `request`.
pub(crate) fn slip_of(container: &Value, resource: &str, side: &str) -> Option<Finding> {
    let holder = format!("the {resource} {side} of container \"{}\"", text(&container["name"]));
    slip(&container["resources"][format!("{side}s")][resource], &holder)
}

/// An amount of bytes that is given in thousandths.
pub(crate) fn slip(amount: &Value, holder: &str) -> Option<Finding> {
    let number = amount.as_str()?.strip_suffix('m').filter(|_| bytes(amount).is_some_and(|it| it < MEGABYTE))?;
    let cause = format!("{holder} is {number}m, which is {} bytes", nanos(amount) as f64 / 1e9);
    Some(Finding::new(Level::Stuck, cause).next(format!("write {number}M or {number}Mi: a small m means thousandths")))
}

/// Advice for a limit on storage that nothing can keep.
pub(crate) fn storage(limit: &Value) -> Option<String> {
    let written = plain(limit);
    bytes(limit).filter(|bytes| *bytes < 4096)?;
    Some(match written.strip_suffix('m') {
        Some(number) => format!("write {number}M or {number}Mi: {written} is in thousandths of a byte"),
        None => format!("give the limit its unit, as in 1Gi: {written} is in bytes"),
    })
}

/// A limit of zero is none.
fn bytes(limit: &Value) -> Option<i128> {
    Some(nanos(limit)).filter(|it| *it > 0).map(|it| it / 1_000_000_000)
}
