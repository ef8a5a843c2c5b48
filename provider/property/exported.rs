//! Values as `pulumi stack export` prints them.

use serde_json::Value;

use super::value::{is_secret, secret};
use crate::object::json::{self, text};

/// In the form that the engine sends. `None` if a secret is still encrypted.
pub fn revealed(stored: &Value) -> Option<Value> {
    match stored {
        _ if is_secret(stored) => Some(secret(revealed(&json::parse(text(&stored["plaintext"]).as_bytes()).ok()?)?)),
        Value::Object(map) => map.iter().map(|(key, it)| Some((key, revealed(it)?))).collect(),
        Value::Array(items) => items.iter().map(revealed).collect(),
        other => Some(other.clone()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_stays_one_and_must_be_decrypted() {
        let stored = |key: &str| {
            let mut secret = secret(Value::Null);
            secret[key] = "\"text\"".into();
            json!({"context": "a", "args": [secret]})
        };
        assert_eq!(revealed(&stored("ciphertext")), None);
        assert_eq!(revealed(&stored("plaintext")), Some(json!({"context": "a", "args": [secret("text".into())]})));
    }
}
