//! Previews a chart whose values are partly unknown.
//!
//! The chart is rendered twice, with different stand-ins for the unknown values. Whatever differs between the two
//! results depends on them, however the templates encode, hash or convert them, and so is unknown too.

use std::collections::HashMap;

use serde_json::Value;

use crate::{manifest::Manifest, property::value};

/// They differ as text, in length, and as the numbers that `int` makes of them.
const STAND_INS: [&str; 2] = ["unknown", "7"];

pub fn stand_ins(values: &Value) -> [Value; 2] {
    STAND_INS.map(|stand_in| replace(values, stand_in))
}

fn replace(values: &Value, stand_in: &str) -> Value {
    match values {
        _ if value::is_unknown(values) => stand_in.into(),
        Value::Array(items) => items.iter().map(|item| replace(item, stand_in)).collect(),
        Value::Object(map) => map.iter().map(|(key, item)| (key, replace(item, stand_in))).collect(),
        other => other.clone(),
    }
}

/// The objects that both results have under the same name.
pub fn common(first: Vec<Manifest>, second: Vec<Manifest>) -> Vec<Manifest> {
    let identity = |it: &Manifest| (it.object.reference(), it.generate_name().map(str::to_owned));
    let second: HashMap<_, _> = second.into_iter().map(|it| (identity(&it), it.object)).collect();
    let blurred = |mut manifest: Manifest| {
        let other = second.get(&identity(&manifest))?;
        blur(manifest.object.value_mut(), other.value());
        Some(manifest).filter(|manifest| !manifest.has_unknown_identity())
    };
    first.into_iter().filter_map(blurred).collect()
}

fn blur(ours: &mut Value, theirs: &Value) {
    match (ours, theirs) {
        (Value::Object(ours), Value::Object(theirs)) if ours.keys().eq(theirs.keys()) => {
            ours.values_mut().zip(theirs.values()).for_each(|(ours, theirs)| blur(ours, theirs));
        }
        (Value::Array(ours), Value::Array(theirs)) if ours.len() == theirs.len() => {
            ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| blur(ours, theirs));
        }
        (ours, theirs) if ours != theirs => *ours = value::unknown(),
        _ => {}
    }
}
