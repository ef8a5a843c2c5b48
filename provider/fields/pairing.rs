//! Which item of one list stands for which of another. Servers, webhooks and people insert items anywhere.

use std::collections::{HashMap, VecDeque};

use serde_json::Value;

use crate::{
    kinds::api_types::{Field, Zero},
    property::{PropertyPath, Segment},
};

/// For each given item, its place in `live`.
pub fn pair(given: &[Value], live: &[Value], field: Field) -> Vec<Option<usize>> {
    if let Some(key) = field.merge_key {
        return by_key(given, live, key);
    }
    // A list without a key, or that of a custom resource, whose key is not known here.
    let is_resized = given.len() != live.len() && given.iter().all(Value::is_object);
    let is_named = || given.iter().chain(live).all(|item| item["name"].is_string());
    let matched = is_resized
        .then(|| by_content(given, live, field.item()).or_else(|| is_named().then(|| by_key(given, live, "name"))));
    matched.flatten().unwrap_or_else(|| (0..given.len()).map(|at| (at < live.len()).then_some(at)).collect())
}

/// Items with the same key pair up in their order.
fn by_key(given: &[Value], live: &[Value], key: &str) -> Vec<Option<usize>> {
    let identity = |item: &Value| match key {
        "" => item.to_string(),
        "port" | "containerPort" => format!("{}/{}", item[key], item["protocol"].as_str().unwrap_or("TCP")),
        "topologyKey" => format!("{}/{}", item[key], item["whenUnsatisfiable"]),
        _ => item[key].to_string(),
    };
    let mut places: HashMap<String, VecDeque<usize>> = HashMap::new();
    live.iter().enumerate().for_each(|(at, item)| places.entry(identity(item)).or_default().push_back(at));
    given.iter().map(|item| places.get_mut(&identity(item))?.pop_front()).collect()
}

/// `None` unless all given items are there, in their order.
fn by_content(given: &[Value], live: &[Value], item: Field) -> Option<Vec<Option<usize>>> {
    let mut rest = live.iter().enumerate();
    given.iter().map(|ours| rest.find(|(_, theirs)| contains(theirs, ours, item)).map(|(at, _)| Some(at))).collect()
}

/// A field or an item of one value, with the same part of several others. What is absent is null.
pub struct Part<'a, const N: usize> {
    pub segment: Segment,
    pub field: Field,
    pub value: &'a Value,
    pub others: [&'a Value; N],
}

pub fn parts<'a, const N: usize>(given: &'a Value, others: [&'a Value; N], field: Field) -> Vec<Part<'a, N>> {
    match given {
        Value::Object(map) => {
            let part = |(key, value): (&String, _)| Part {
                segment: Segment::Key(key.clone()),
                field: field.child(key),
                value,
                others: others.map(|it| &it[key]),
            };
            map.iter().map(part).collect()
        }
        Value::Array(given) => {
            let places = others.map(|other| pair(given, items(other), field));
            let part = |(at, value): (usize, _)| {
                let others = std::array::from_fn(|n| places[n][at].map_or(&Value::Null, |place| &others[n][place]));
                Part { segment: Segment::Index(at), field: field.item(), value, others }
            };
            given.iter().enumerate().map(part).collect()
        }
        _ => Vec::new(),
    }
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Whether a server may drop the value without changing what it means.
pub fn is_blank(value: &Value) -> bool {
    match value {
        Value::Object(map) => map.values().all(is_blank),
        Value::Array(items) => items.is_empty(),
        _ => value.is_null() || value == "",
    }
}

/// Whether `live` has all of `given`, whatever else it has. A list of plain values counts as one value.
pub fn contains(live: &Value, given: &Value, field: Field) -> bool {
    match (given, live) {
        (_, Value::Null) => is_blank(given) || (field.zero != Zero::Distinct && (given == false || given == 0)),
        (Value::Array(ours), Value::Array(theirs))
            if field.merge_key.is_none() && ours.len() != theirs.len() && !theirs.iter().all(Value::is_object) =>
        {
            false
        }
        (Value::Object(ours), Value::Object(_)) => {
            ours.iter().all(|(key, it)| contains(&live[key], it, field.child(key)))
        }
        (Value::Array(ours), Value::Array(theirs)) => {
            let mut places = ours.iter().zip(pair(ours, theirs, field));
            places.all(|(item, place)| place.is_some_and(|at| contains(&theirs[at], item, field.item())))
        }
        (Value::Number(ours), Value::Number(theirs)) => ours.as_f64() == theirs.as_f64(),
        _ => given == live,
    }
}

/// Where `live` has, or would have, what `given` has at `path`. `None` if a list on the way lacks the item, or has no
/// key and another length.
pub fn locate(path: &PropertyPath, given: &Value, live: &Value, field: Field) -> Option<PropertyPath> {
    follow(path, given, live, field, false)
}

/// The same, with the best guess in such a list.
pub fn locate_roughly(path: &PropertyPath, given: &Value, live: &Value, field: Field) -> Option<PropertyPath> {
    follow(path, given, live, field, true)
}

fn follow(
    path: &PropertyPath,
    mut given: &Value,
    mut live: &Value,
    mut field: Field,
    guesses: bool,
) -> Option<PropertyPath> {
    let mut found = PropertyPath::default();
    for segment in &path.0 {
        match segment {
            Segment::Key(key) => {
                (given, live, field) = (&given[key], &live[key], field.child(key));
                found.0.push(segment.clone());
            }
            Segment::Index(at) if guesses || field.merge_key.is_some() || items(given).len() == items(live).len() => {
                let place = (*pair(items(given), items(live), field).get(*at)?)?;
                (given, live, field) = (&given[at], &live[place], field.item());
                found.0.push(Segment::Index(place));
            }
            _ => return None,
        }
    }
    Some(found)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn paired(given: Value, live: Value, merge_key: Option<&'static str>) -> Vec<Option<usize>> {
        pair(items(&given), items(&live), Field { merge_key, ..Field::OPAQUE })
    }

    #[test]
    fn a_port_is_told_by_its_protocol_too() {
        let live = json!([{"port": 53, "protocol": "UDP"}, {"port": 53, "protocol": "TCP"}]);
        assert_eq!(paired(json!([{"port": 53}, {"port": 54}]), live, Some("port")), [Some(1), None]);
    }

    #[test]
    fn without_a_key_content_decides_then_the_name_then_the_position() {
        assert_eq!(paired(json!([{"a": 1}]), json!([{"a": 0}, {"a": 1, "b": 2}]), None), [Some(1)]);
        assert_eq!(paired(json!([{"name": "b", "a": 1}]), json!([{"name": "a"}, {"name": "b"}]), None), [Some(1)]);
        assert_eq!(paired(json!([{"a": 1}, {"a": 2}]), json!([{"a": 2}, {"a": 1}]), None), [Some(0), Some(1)]);
        assert_eq!(paired(json!(["a"]), json!(["--first", "a"]), None), [Some(0)]);
    }
}
