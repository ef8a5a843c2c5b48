//! `google.protobuf.Struct` and `Value`, to and from JSON.
//!
//! These stand in for the generated types, and keep what is nested in them as bytes. prost then never recurses, so
//! its limit of about 33 JSON levels does not apply, and the depth is bounded here instead.

use bytes::Bytes;
use prost::Message;
use serde_json::{Map, Number, Value as Json};

use super::exit::CallError;
use crate::{object::json::MAX_DEPTH, property::Properties};

/// State wraps an object in further levels: `__inputs`, secrets and `managedFields`.
const STATE_DEPTH: usize = MAX_DEPTH + 64;

#[derive(Clone, PartialEq, Message)]
pub struct Struct {
    #[prost(message, repeated, tag = "1")]
    fields: Vec<Field>,
}

#[derive(Clone, PartialEq, Message)]
struct Field {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(message, optional, tag = "2")]
    value: Option<Value>,
}

#[derive(Clone, PartialEq, Message)]
struct List {
    #[prost(message, repeated, tag = "1")]
    values: Vec<Value>,
}

#[derive(Clone, PartialEq, Message)]
#[prost(skip_debug)]
pub struct Value {
    #[prost(oneof = "Kind", tags = "1, 2, 3, 4, 5, 6")]
    kind: Option<Kind>,
}

#[derive(Clone, PartialEq, prost::Oneof)]
#[prost(skip_debug)]
enum Kind {
    #[prost(int32, tag = "1")]
    Null(i32),
    #[prost(double, tag = "2")]
    Number(f64),
    #[prost(string, tag = "3")]
    String(String),
    #[prost(bool, tag = "4")]
    Bool(bool),
    #[prost(bytes = "bytes", tag = "5")]
    Struct(Bytes),
    #[prost(bytes = "bytes", tag = "6")]
    List(Bytes),
}

/// Nothing of the content, which can be secret.
impl std::fmt::Debug for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Value")
    }
}

impl From<Properties> for Struct {
    fn from(properties: Properties) -> Self {
        Self { fields: properties.0.into_iter().map(|(key, value)| Field { key, value: Some(value.into()) }).collect() }
    }
}

impl From<Json> for Value {
    fn from(json: Json) -> Self {
        let kind = match json {
            Json::Null => Kind::Null(0),
            Json::Bool(flag) => Kind::Bool(flag),
            Json::Number(number) => number.as_f64().map_or(Kind::Null(0), Kind::Number),
            Json::String(text) => Kind::String(text),
            Json::Array(items) => {
                Kind::List(List { values: items.into_iter().map(Self::from).collect() }.encode_to_vec().into())
            }
            Json::Object(map) => Kind::Struct(Struct::from(Properties(map)).encode_to_vec().into()),
        };
        Self { kind: Some(kind) }
    }
}

/// An absent Struct is empty.
pub fn properties(wire: Option<Struct>) -> Result<Properties, CallError> {
    map(wire.unwrap_or_default(), 1).map(Properties)
}

fn map(wire: Struct, depth: usize) -> Result<Map<String, Json>, CallError> {
    wire.fields.into_iter().map(|field| Ok((field.key, json(field.value.unwrap_or_default(), depth)?))).collect()
}

fn json(wire: Value, depth: usize) -> Result<Json, CallError> {
    if depth > STATE_DEPTH {
        return Err(CallError::invalid(format!("a property nests more than {MAX_DEPTH} levels deep")));
    }
    Ok(match wire.kind {
        None | Some(Kind::Null(_)) => Json::Null,
        Some(Kind::Bool(flag)) => Json::Bool(flag),
        Some(Kind::Number(double)) => Json::Number(number(double)?),
        Some(Kind::String(text)) => Json::String(text),
        Some(Kind::Struct(bytes)) => Json::Object(map(nested(bytes)?, depth + 1)?),
        Some(Kind::List(bytes)) => {
            nested::<List>(bytes)?.values.into_iter().map(|item| json(item, depth + 1)).collect::<Result<_, _>>()?
        }
    })
}

fn nested<T: Message + Default>(bytes: Bytes) -> Result<T, CallError> {
    T::decode(bytes).map_err(|error| CallError::invalid(format!("a property is malformed: {error}")))
}

/// The API server refuses `3.0` where it wants an integer.
fn number(double: f64) -> Result<Number, CallError> {
    if double.fract() == 0.0 && double.abs() <= i64::MAX as f64 {
        return Ok((double as i64).into());
    }
    Number::from_f64(double).ok_or_else(|| CallError::invalid("a property is not a finite number"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_survive_the_standard_types() {
        let given = Properties::from_value(json!({"": null, "a": [3, 0.5, false, "", {}, []], "b": {"c": -1}}));
        let standard = prost_types::Struct::decode(&*Struct::from(given.clone()).encode_to_vec()).unwrap();
        assert!(matches!(standard.fields[""].kind, Some(prost_types::value::Kind::NullValue(0))));
        let back = properties(Some(Struct::decode(&*standard.encode_to_vec()).unwrap())).unwrap();
        assert_eq!(back.into_value(), given.into_value());
    }

    #[test]
    fn whole_numbers_become_integers() {
        assert_eq!(number(3.0).unwrap().to_string(), "3");
        assert!(number(f64::NAN).is_err());
    }

    #[test]
    fn deep_values_are_accepted_up_to_a_bound() {
        let nest = |depth| {
            let list = |inner| Value { kind: Some(Kind::List(List { values: vec![inner] }.encode_to_vec().into())) };
            (0..depth).fold(Value::default(), |inner, _| list(inner))
        };
        let on_a_worker_stack = std::thread::Builder::new().stack_size(crate::STACK_BYTES).spawn(move || {
            assert!(json(nest(MAX_DEPTH), 1).is_ok());
            assert!(
                json(nest(5_000), 1)
                    .unwrap_err()
                    .into_status(&Default::default())
                    .message()
                    .contains("more than 512 levels")
            );
        });
        on_a_worker_stack.unwrap().join().unwrap();
    }
}
