//! Tells which of two renderings of a chart is the one that is deployed.

use std::collections::{BTreeMap, BTreeSet};

use base64::{Engine, engine::general_purpose::STANDARD};
use futures::future::try_join_all;
use serde_json::Value;

use crate::{
    helm::Helm,
    helm::chart::{Error, deployed},
    object::list,
    object::{Object, ObjectRef, json::text, yaml},
};

/// Only the fields in which the two differ count. A random one matches neither.
pub async fn prefers_second(helm: &Helm, namespace: &str, first: &[u8], second: &[u8]) -> Result<bool, Error> {
    let (true, Some(cluster)) = (first != second, &helm.cluster) else {
        return Ok(false);
    };
    let mut pairs: BTreeMap<ObjectRef, [Value; 2]> = BTreeMap::new();
    for (side, rendered) in [first, second].into_iter().enumerate() {
        for object in list::objects(yaml::read(rendered).unwrap_or_default()) {
            let reference = object.reference();
            pairs.entry(reference).or_default()[side] = as_stored(object);
        }
    }
    pairs.retain(|_, [first, second]| first != second);
    let mut reading = Vec::new();
    for reference in pairs.keys() {
        reading.push(deployed::get(cluster, reference.clone(), namespace));
    }
    let live = match try_join_all(reading).await {
        Err(error) if error.cannot_connect() => return Ok(false),
        live => live?,
    };
    let leanings = pairs.values().zip(&live).map(|([first, second], live)| match live {
        Some(_) if first.is_null() || second.is_null() => i64::from(first.is_null()) - i64::from(second.is_null()),
        Some(live) => leaning(first, second, live.value()),
        None => 0,
    });
    Ok(leanings.sum::<i64>() > 0)
}

fn as_stored(mut object: Object) -> Value {
    if let Some(Value::Object(plain)) = object.remove(&["stringData"]) {
        plain.iter().for_each(|(key, value)| object.set(&["data", key], STANDARD.encode(text(value))));
    }
    object.into_value()
}

/// How many more fields of `live` are as in `second` than as in `first`.
fn leaning(first: &Value, second: &Value, live: &Value) -> i64 {
    match (first, second) {
        (Value::Object(a), Value::Object(b)) => {
            let keys: BTreeSet<_> = a.keys().chain(b.keys()).collect();
            keys.into_iter().map(|key| leaning(&first[key], &second[key], &live[key])).sum()
        }
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            (0..a.len()).map(|at| leaning(&first[at], &second[at], &live[at])).sum()
        }
        (Value::Array(a), Value::Array(b)) => {
            let length = live.as_array().map(Vec::len);
            i64::from(length == Some(b.len())) - i64::from(length == Some(a.len()))
        }
        _ => i64::from(live == second) - i64::from(live == first),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_field_that_matches_one_side_counts() {
        let first = json!({"random": "a", "data": {"config": "x: 1"}, "list": [{"k": 1}]});
        let second = json!({"random": "b", "data": {"config": "x: 1\ny: null"}, "list": [{"k": 1, "y": null}]});
        let live = |config| json!({"random": "c", "data": {"config": config}, "list": [{"k": 1}], "status": {}});
        assert_eq!(
            [live("x: 1"), live("x: 1\ny: null"), live("x: 2")].map(|it| leaning(&first, &second, &it)),
            [-1, 1, 0]
        );
    }
}
