//! JSON of any depth that real objects have, read leniently.

use serde::de::DeserializeOwned;
use serde_json::Value;

/// How deep a value may nest. Code that walks values recurses, and thread stacks are sized for this depth.
pub const MAX_DEPTH: usize = 512;

/// A watch event, a list or a `managedFields` entry wraps an object in a few more levels.
const ENVELOPE_DEPTH: usize = 16;

/// Neither variant quotes the text, which can be a Secret.
#[derive(Debug, thiserror::Error, PartialEq, Eq)]
pub enum JsonError {
    #[error("the JSON nests more than {MAX_DEPTH} levels deep")]
    TooDeep,
    #[error("invalid JSON at line {line}, column {column}")]
    Invalid { line: usize, column: usize },
}

/// Like `serde_json::from_slice`, whose limit of 128 levels is too low for CRD schemas.
pub fn parse<T: DeserializeOwned>(text: &[u8]) -> Result<T, JsonError> {
    check_depth(text)?;
    let mut reader = serde_json::Deserializer::from_slice(text);
    reader.disable_recursion_limit();
    let parsed = T::deserialize(&mut reader).and_then(|value| reader.end().map(|()| value));
    parsed.map_err(|error| JsonError::Invalid { line: error.line(), column: error.column() })
}

/// Empty unless the value is a string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Empty unless the value is a list.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Makes it safe to turn the parser's own recursion limit off.
pub fn check_depth(text: &[u8]) -> Result<(), JsonError> {
    let (mut depth, mut in_string, mut escaped) = (0_usize, false, false);
    for byte in text {
        match (in_string, byte) {
            (true, _) if escaped => escaped = false,
            (true, b'\\') => escaped = true,
            (_, b'"') => in_string = !in_string,
            (false, b'[' | b'{') if depth == MAX_DEPTH + ENVELOPE_DEPTH => return Err(JsonError::TooDeep),
            (false, b'[' | b'{') => depth += 1,
            (false, b']' | b'}') => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(())
}

/// For a value that did not come as text.
pub fn check_nesting(value: &Value) -> Result<(), JsonError> {
    fn fits(value: &Value, room: usize) -> bool {
        match value {
            Value::Array(items) => room > 0 && items.iter().all(|item| fits(item, room - 1)),
            Value::Object(map) => room > 0 && map.values().all(|item| fits(item, room - 1)),
            _ => true,
        }
    }
    if fits(value, MAX_DEPTH) { Ok(()) } else { Err(JsonError::TooDeep) }
}

/// Maps merge, and anything else replaces. A null stays, since it can mean a removal.
pub fn overlay(base: &mut Value, top: Value) {
    match (base, top) {
        (Value::Object(base), Value::Object(top)) => {
            top.into_iter().for_each(|(key, item)| overlay(base.entry(key).or_insert(Value::Null), item));
        }
        (base, top) => *base = top,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nested(depth: usize) -> Vec<u8> {
        ["[".repeat(depth), "]".repeat(depth)].concat().into_bytes()
    }

    #[test]
    fn depth_is_bounded_above_what_crds_need() {
        assert!(parse::<Value>(&nested(300)).is_ok());
        assert_eq!(parse::<Value>(&nested(20_000)), Err(JsonError::TooDeep));
    }

    #[test]
    fn brackets_in_strings_do_not_count() {
        let text = format!(r#""\"{}""#, "[".repeat(20_000));
        assert!(parse::<Value>(text.as_bytes()).is_ok());
    }
}
