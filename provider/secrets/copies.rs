//! Marks the run's secrets where a live object has them.
//!
//! Servers, webhooks and kubectl copy inputs to a status, an annotation or a key in `managedFields`. And a Patch or a
//! `.get` returns a whole object, with what other resources gave to it.

use std::{
    collections::HashSet,
    hash::{DefaultHasher, Hash, Hasher},
};

use serde_json::Value;

use super::{Outgoing, Redactor, fields};
use crate::{
    lifecycle::{Checked, Created, Diff, Failure, Found},
    object::json::text,
    property::{INPUTS, Properties, value},
};

/// What names an object, and our own notes in its state.
const NEVER_SECRET: [&str; 4] = ["apiVersion", "kind", "__fieldManager", "__initialApiVersion"];

#[derive(Default)]
pub struct Copies {
    secrets: Redactor,
    /// What the program itself gives in plain text stays so. As hashes, since this is held during a wait.
    plain: HashSet<u64>,
}

/// An answer, with the properties in it that come from the cluster. The state is the first.
pub trait Markable {
    fn live_properties(&mut self) -> Vec<&mut Properties> {
        Vec::new()
    }

    fn checked_inputs(&mut self) -> Option<&mut Properties> {
        None
    }
}

impl Markable for () {}
impl Markable for Diff {}

impl Markable for Checked {
    fn checked_inputs(&mut self) -> Option<&mut Properties> {
        Some(&mut self.inputs)
    }
}

impl Markable for Properties {
    fn live_properties(&mut self) -> Vec<&mut Properties> {
        vec![self]
    }
}

impl Markable for Created {
    fn live_properties(&mut self) -> Vec<&mut Properties> {
        vec![&mut self.state]
    }
}

impl Markable for Option<Found> {
    fn live_properties(&mut self) -> Vec<&mut Properties> {
        self.iter_mut().flat_map(|found| [&mut found.state, &mut found.inputs]).collect()
    }
}

impl Copies {
    pub fn new(secrets: Redactor, inputs: &Properties) -> Self {
        let mut plain = HashSet::new();
        inputs.0.values().for_each(|item| collect_plain(item, &mut plain));
        Self { secrets, plain }
    }

    pub fn mark<T: Markable>(&self, mut answer: Result<T, Failure>) -> Result<T, Failure> {
        if let Some(inputs) = answer.as_mut().ok().and_then(T::checked_inputs).filter(|_| self.secrets.has_inferred()) {
            fields::mark_in(&mut inputs.0, &mut |name, text| self.secrets.is_inferred(name, text));
        }
        for properties in live(&mut answer) {
            let object = identity(properties);
            if object.is_some() {
                // Another stack's secrets are known only by their names.
                fields::mark_in(&mut properties.0, &mut |name, text| self.is_others_credential(name, text));
            }
            match object {
                _ if self.secrets.is_empty() && !self.secrets.has_fields() => {}
                Some(object) => properties.0.iter_mut().for_each(|(top, item)| self.mark_top(&object, top, item)),
                // Of a Release, only the values can hold one.
                None => properties.0.get_mut("values").into_iter().for_each(|values| self.mark_in("", "", values)),
            }
        }
        answer
    }

    /// All that [`Self::mark`] would look for secrets in.
    pub fn outgoing<T: Markable>(&self, answer: &mut Result<T, Failure>) -> Outgoing {
        let mut outgoing = Outgoing::default();
        for properties in live(answer) {
            let object = identity(properties);
            let inputs = properties.get(INPUTS).and_then(Value::as_object).into_iter().flatten();
            let tops = properties.0.iter().filter(|(top, _)| *top != INPUTS).chain(inputs);
            for (top, item) in tops.filter(|(top, _)| object.is_some() || *top == "values") {
                self.collect(&format!("{} {top}", object.as_deref().unwrap_or_default()), top, item, &mut outgoing);
            }
        }
        outgoing
    }

    fn collect(&self, place: &str, key: &str, live: &Value, outgoing: &mut Outgoing) {
        match live {
            whole if value::is_secret(whole) || value::is_unknown(whole) => {}
            Value::Array(items) => items.iter().for_each(|item| self.collect(place, key, item, outgoing)),
            Value::Object(map) => map.iter().for_each(|(key, item)| {
                outgoing.texts.extend((!self.plain.contains(&hash(key))).then(|| key.clone()));
                self.collect(place, key, item, outgoing);
            }),
            scalar => value::each_scalar(scalar, &mut |_, text| {
                if !self.plain.contains(&hash(text)) {
                    outgoing.texts.insert(text.to_owned());
                    outgoing.fields.insert(field(place, key, text));
                }
            }),
        }
    }

    fn is_others_credential(&self, name: &str, text: &str) -> bool {
        let is_others = |text: &str| !self.plain.contains(&hash(text));
        // An annotation can repeat the whole object as JSON.
        let repeated = || serde_json::from_str(text).ok().filter(|it: &Value| it["kind"].is_string());
        is_others(text)
            && repeated().map_or_else(
                || fields::holds_credential(name, text),
                |object| {
                    let mut found = false;
                    let mut visit = |name: &str, text: &str| found |= self.is_others_credential(name, text);
                    fields::each_value(&object, &mut visit);
                    found
                },
            )
    }

    fn mark_top(&self, object: &str, top: &str, item: &mut Value) {
        match (top, &mut *item) {
            (_, whole) if NEVER_SECRET.contains(&top) || value::is_secret(whole) => {}
            (INPUTS, Value::Object(inputs)) => inputs.iter_mut().for_each(|(top, it)| self.mark_top(object, top, it)),
            ("metadata", Value::Object(metadata)) => {
                let fields =
                    metadata.iter_mut().filter(|(key, _)| !["name", "namespace", "uid"].contains(&key.as_str()));
                fields.for_each(|(key, item)| self.mark_in(&format!("{object} {top}"), key, item));
            }
            _ => self.mark_in(&format!("{object} {top}"), top, item),
        }
    }

    fn mark_in(&self, place: &str, key: &str, live: &mut Value) {
        let is_secret = |text: &str| {
            !self.plain.contains(&hash(text))
                && (self.secrets.has_field(&field(place, key, text)) || self.secrets.is_copied_in(text))
        };
        let holds_secret = match &mut *live {
            whole if value::is_secret(whole) || value::is_unknown(whole) => false,
            Value::String(text) => is_secret(text),
            Value::Number(number) => is_secret(&number.to_string()),
            Value::Array(items) => {
                items.iter_mut().for_each(|item| self.mark_in(place, key, item));
                false
            }
            Value::Object(map) => {
                map.iter_mut().for_each(|(key, item)| self.mark_in(place, key, item));
                map.keys().any(|key| self.secrets.is_copied_in_key(key) && !self.is_plain_key(key))
            }
            Value::Null | Value::Bool(_) => false,
        };
        if holds_secret {
            *live = value::secret(value::plain(live.take()));
        }
    }

    /// In `managedFields`, `f:` starts the name of a field, and `k:` or `v:` the values that name a list item.
    fn is_plain_key(&self, key: &str) -> bool {
        let mut is_plain = true;
        let named =
            key.get(2..).and_then(|it| serde_json::from_str(it).ok()).unwrap_or(key.trim_start_matches("f:").into());
        value::each_scalar(&named, &mut |_, text| {
            is_plain &= self.plain.contains(&hash(text)) || !self.secrets.is_copied_in(text)
        });
        is_plain
    }
}

fn live<T: Markable>(answer: &mut Result<T, Failure>) -> Vec<&mut Properties> {
    match answer {
        Ok(answer) => answer.live_properties(),
        Err(Failure::Partial(partial)) => [&mut partial.state].into_iter().chain(&mut partial.inputs).collect(),
        Err(Failure::Plain(_)) => Vec::new(),
    }
}

/// The kind and the name. Inputs may lack the namespace.
pub(super) fn identity(properties: &Properties) -> Option<String> {
    let name = properties.get("metadata").map_or("", |metadata| text(value::unwrapped(&metadata["name"])));
    Some(format!("{} {name}", properties.text("kind")?))
}

/// Remembers the secret fields below a top-level one.
pub(super) fn learn_fields(secrets: &Redactor, place: &str, key: &str, wrapped: &Value) {
    match wrapped {
        _ if value::is_secret(wrapped) => value::each_scalar(wrapped, &mut |inner, text| {
            secrets.add_field(&field(place, if inner.is_empty() { key } else { inner }, text));
        }),
        Value::Array(items) => items.iter().for_each(|item| learn_fields(secrets, place, key, item)),
        Value::Object(map) => map.iter().for_each(|(key, item)| learn_fields(secrets, place, key, item)),
        _ => {}
    }
}

fn field(place: &str, key: &str, text: &str) -> String {
    format!("{place} {key}={text}")
}

fn collect_plain(wrapped: &Value, plain: &mut HashSet<u64>) {
    match wrapped {
        _ if value::is_secret(wrapped) => {}
        Value::String(text) => drop(plain.insert(hash(text))),
        Value::Number(number) => drop(plain.insert(hash(&number.to_string()))),
        Value::Array(items) => items.iter().for_each(|item| collect_plain(item, plain)),
        Value::Object(map) => map.iter().for_each(|(key, item)| {
            plain.insert(hash(key));
            collect_plain(item, plain);
        }),
        Value::Null | Value::Bool(_) => {}
    }
}

fn hash(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
#[path = "copies_tests.rs"]
mod tests;
