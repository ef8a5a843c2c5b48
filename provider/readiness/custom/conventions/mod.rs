//! The signs by which operators commonly say that an object is not ready, weighed from the whole down to its parts.

mod conditions;
mod counts;
mod fields;

use conditions::Conditions;
pub(super) use conditions::all as all_conditions;
use fields::Fields;
pub(super) use fields::error;
use serde_json::Value;

use super::{
    Definition, Reading, Sign, is_zero,
    vocabulary::{is_listed, words},
};
use crate::object::Object;

/// The last word of a kind that runs to an end, so that `Running` is not yet its goal.
const TASKS: &str = "backup build experiment job migration restore run task test workflow";
/// Fields of the spec that tell the operator to do nothing.
const PAUSES: [&str; 4] = ["pause", "paused", "suspend", "suspended"];
/// How far down the parts of a status are read.
const DEPTH: usize = 3;

pub(super) fn read(object: &Object, definition: &Definition) -> Reading {
    let kind = words(object.kind());
    let is_task = kind.last().is_some_and(|last| is_listed(TASKS, last))
        && !kind.iter().any(|word| ["cron", "scheduled"].contains(&word.as_str()));
    let status = &object.value()["status"];
    let (conditions, fields) = (Conditions::of(object, is_task), Fields::of(object, is_task));
    match unready(object, &conditions, &fields, definition) {
        Some(sign) => idle(object).filter(|_| !sign.is_error).map_or(Reading::Unready(sign), Reading::Idle),
        None if conditions.is_empty() && !fields.has_good_word() && is_only_begun(object, status) => Reading::Undecided,
        None => Reading::Ready,
    }
}

fn unready(object: &Object, conditions: &Conditions<'_>, fields: &Fields<'_>, definition: &Definition) -> Option<Sign> {
    // A part that is down holds a wait. It is not worth a warning that nobody has asked for.
    let nested = || in_parts(object, "", &object.value()["status"], DEPTH).map(|it| Sign { is_error: false, ..it });
    if conditions.has_ready() {
        let sign = conditions.beside_ready().or_else(|| fields.busy_or_bad());
        return sign.or_else(|| conditions.is_only_reconciled().then(nested).flatten());
    }
    let whole = conditions
        .alarm()
        .or_else(|| fields.unsettled())
        .or_else(|| conditions.unmet())
        .or_else(|| fields.flag())
        .or_else(|| definition.unready(object))
        .or_else(|| counts::short(object))
        .or_else(|| conditions::silent_parent(object));
    if whole.is_some() || conditions.vouch_for_whole() {
        return whole;
    }
    // With no word on the whole, the parts have to tell.
    let has_good_word = fields.has_good_word() || conditions.vouch_for_step();
    let part = conditions.part(has_good_word);
    if part.is_some() || fields.has_good_word() {
        return part;
    }
    if has_good_word {
        return nested();
    }
    fields.part().or_else(|| conditions.unreached()).or_else(nested).or_else(|| fields.complaint())
}

/// The first map below this one, such as a member or an environment, that says of itself that it is not ready.
fn in_parts(object: &Object, path: &str, node: &Value, depth: usize) -> Option<Sign> {
    let depth = depth.checked_sub(1)?;
    let mut children = node.as_object()?.iter().filter(|(key, _)| fields::is_about_now(key) && *key != "conditions");
    children.find_map(|(key, child)| {
        let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
        let look = |path: &str, part: &Value| {
            Fields::of_part(object, path, part)
                .and_then(|fields| fields.in_part())
                .or_else(|| Conditions::of_part(part).in_part(path))
                .or_else(|| counts::short_in_part(path, part))
                .or_else(|| in_parts(object, path, part, depth))
        };
        match child {
            Value::Array(parts) => parts.iter().enumerate().find_map(|(at, part)| look(&format!("{path}[{at}]"), part)),
            part => look(&path, part),
        }
    })
}

fn idle(object: &Object) -> Option<String> {
    let spec = &object.value()["spec"];
    let pause = PAUSES.into_iter().find(|key| spec[*key] == true).map(|key| format!("its spec.{key} is true"));
    pause.or_else(|| (spec["replicas"] == 0).then(|| "its spec.replicas is 0".to_owned()))
}

/// A controller's first write often has only a generation, an ID or zeros, beside an empty place for the state.
fn is_only_begun(object: &Object, status: &Value) -> bool {
    let has_empty_place = ["conditions", "phase", "state"].iter().any(|key| status.get(key).is_some_and(is_zero));
    (has_empty_place || is_zero(status)) && idle(object).is_none()
}
