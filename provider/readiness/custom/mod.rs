//! What the status of a kind without a rule in Rust says: by its row in the catalogue, or else by convention.

mod catalogue;
mod check;
mod conventions;
mod definition;
mod link;
mod vocabulary;

use serde_json::Value;

pub(super) use catalogue::Row;
pub use definition::Definition;
pub(super) use definition::StatusUse;

use super::status::is_true;
use crate::object::{Condition, Object, ObjectRef};

/// Where operators tend to explain a phase.
const MESSAGES: [&str; 10] = [
    "/status/failureMessage",
    "/status/errorMessage",
    "/status/error/message",
    "/status/error",
    "/status/errorDescription",
    "/status/message",
    "/status/phaseReason",
    "/status/reason",
    "/status/description",
    "/status/health/message",
];

/// What a status says, whichever generation it is about.
#[derive(Debug, PartialEq)]
pub(super) enum Reading {
    Ready,
    /// The spec tells the operator to do nothing.
    Idle(String),
    NoStatus,
    /// The status has been begun, and its places for a state are still empty.
    Undecided,
    Unready(Sign),
    Failed(Sign),
}

/// The part of a status that a reading rests on.
#[derive(Debug, PartialEq)]
pub(super) struct Sign {
    /// In the operator's words, such as `Ready=False (NoQuorum: two members are down)`.
    pub said: String,
    /// It tells of something wrong, and not only of work in progress.
    pub is_error: bool,
    /// The condition that is needed and absent.
    pub missing: Option<String>,
    /// To tell a failure from an earlier one with the same words.
    raw: Value,
}

impl Reading {
    pub fn is_failure(&self, sign: &Sign) -> bool {
        matches!(self, Self::Failed(own) if own.raw == sign.raw)
    }
}

impl Sign {
    pub fn of_missing(type_: &str) -> Self {
        Self { missing: Some(type_.to_owned()), ..Self::new(format!("it has no condition {type_}"), false) }
    }

    fn new(said: String, is_error: bool) -> Self {
        Self { said, is_error, missing: None, raw: Value::Null }
    }

    pub fn of_condition(condition: &Condition<'_>) -> Self {
        let is_alarm = condition.is_true() && vocabulary::is_bad(condition.type_);
        let is_error = is_alarm || vocabulary::is_bad(condition.reason);
        Self { raw: condition.raw.clone(), ..Self::new(condition.to_string(), is_error) }
    }

    /// `path` is as in `.status.phase`.
    fn of_field(object: &Object, path: &str, value: &Value) -> Self {
        let name = field_name(path);
        let explanation = message(object).filter(|message| value != message).map(|it| format!(" ({it})"));
        let is_error = value.as_str().is_some_and(vocabulary::is_bad) || conventions::error(object).is_some();
        let shown = if value.is_object() || value.is_array() { "set".to_owned() } else { value.to_string() };
        let said = format!("its {name} is {shown}{}", explanation.unwrap_or_default());
        Self { raw: value.clone(), ..Self::new(said, is_error) }
    }
}

/// A path as messages name it.
fn field_name(path: &str) -> &str {
    let after_filters = path.rsplit_once("].").map_or(path, |(_, rest)| rest);
    after_filters.trim_start_matches(".status.").trim_start_matches('.')
}

pub(super) fn read(object: &Object, row: Option<&Row>, definition: &Definition) -> Reading {
    if let Some(reading) = row.and_then(|row| row.overriding(object)) {
        return reading;
    }
    if let Some(stalled) = object.condition("Stalled").filter(Condition::is_true) {
        return Reading::Failed(Sign::of_condition(&stalled));
    }
    if let Some(reconciling) = object.condition("Reconciling").filter(Condition::is_true) {
        // Flux retries under this condition, and says what has gone wrong in the other.
        let ready = object.condition("Ready").filter(|it| it.status == "False").map(|it| Sign::of_condition(&it));
        return Reading::Unready(ready.filter(|it| it.is_error).unwrap_or_else(|| Sign::of_condition(&reconciling)));
    }
    match row.and_then(|row| row.unready(object)) {
        unready if row.is_some_and(Row::decides) => unready.map_or(Reading::Ready, Reading::Unready),
        _ if has_no_status(object) => Reading::NoStatus,
        Some(sign) => Reading::Unready(sign),
        None => conventions::read(object, definition),
    }
}

/// Go's zero value, of any type.
fn is_zero(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.values().all(is_zero),
        Value::Array(items) => items.is_empty(),
        other => other.is_null() || *other == "" || *other == 0 || *other == false,
    }
}

/// Go's zero values and a schema's defaults are no word from a controller.
pub(crate) fn has_no_status(object: &Object) -> bool {
    fn is_blank(value: &Value) -> bool {
        match value {
            Value::Object(fields) => fields.values().all(is_blank),
            Value::Array(items) => items.is_empty(),
            Value::String(text) => text.is_empty(),
            other => other.is_null(),
        }
    }
    let mut fields = object.at("/status").and_then(Value::as_object).into_iter().flatten();
    fields.all(|(key, value)| is_blank(value) || (key == "observedGeneration" && *value == -1))
}

/// The object's own explanation of its state, outside its conditions.
pub(super) fn message(object: &Object) -> Option<&str> {
    let listed = Row::of(&object.gvk()).and_then(|row| row.message(object));
    listed.or_else(|| MESSAGES.iter().filter_map(|pointer| object.str_at(pointer)).find(|text| !text.is_empty()))
}

/// The generation that the status is about, if it says. A hash in its place says nothing.
pub(crate) fn observed_generation(object: &Object) -> Option<i64> {
    let number = |value: &Value| value.as_i64().or_else(|| value.as_str()?.parse().ok());
    let stated = Row::observed(Row::of(&object.gvk()), object).and_then(number);
    // Crossplane dates only the condition that says whether the spec is applied.
    let synced = is_true(object, "Ready").then_some("Synced");
    let telling = ["Stalled", "Reconciling", "Ready"].into_iter().chain(synced).filter_map(|it| object.condition(it));
    let telling = telling.filter_map(|condition| condition.observed_generation).min();
    // Flux records a generation only once it has succeeded, and -1 until then. Its conditions are up to date.
    if object.condition("Ready").is_some_and(|ready| ready.status == "False") && stated.is_some() {
        return stated.max(telling).filter(|observed| *observed >= 0);
    }
    let of_others = || conventions::all_conditions(object).filter_map(|it| it.observed_generation).max();
    let others = if stated.is_none() && object.condition("Ready").is_none() { of_others() } else { None };
    [stated, telling, others].into_iter().flatten().min()
}

/// The objects that an operator will make for this one, such as a Certificate's Secret.
pub fn made_for(object: &Object) -> Vec<ObjectRef> {
    Row::of(&object.gvk()).into_iter().flat_map(|row| &row.makes).flat_map(|link| link.targets(object)).collect()
}
