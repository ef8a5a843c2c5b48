//! Which values are searched for. `docs/secrets.md` has the rule.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::Value;

use super::{
    Redactor,
    credentials::{self, is_credential_name, looks_like_credential},
    index::{DISTINCT, Index, PIECE, Role, Strength},
};
use crate::{
    property::value,
    secrets::{fields, shapes},
};

/// From here on, Helm prints a number with an exponent.
const LEAST_WITH_EXPONENT: f64 = 1e6;

impl Redactor {
    /// A value that is secret by itself. It is searched for however short it is.
    pub fn add(&self, secret: &str) {
        learn(&mut self.0.write(), secret, Strength::Marked);
    }

    /// A value that is secret only because its map or its Secret is.
    pub fn add_inherited(&self, key: &str, secret: &str) {
        let is_credential = (is_credential_name(key) && key != "key") || looks_like_credential(secret);
        learn(&mut self.0.write(), secret, if is_credential { Strength::Credential } else { Strength::Inherited });
    }

    /// The credentials in a field that nobody has marked: all of it, or the parts that are evidently so.
    pub fn add_credentials_of(&self, name: &str, text: &str) {
        let whole = fields::is_credential(name, text).then_some(0..text.len());
        shapes::evident(text).into_iter().chain(whole).for_each(|span| self.add_inherited("password", &text[span]));
    }

    /// Every string below a key whose whole value is secret.
    pub fn add_all(&self, key: &str, secret: &Value) {
        match secret {
            Value::String(text) if !key.ends_with("ameOverride") => self.add_inherited(key, text),
            Value::Array(items) => items.iter().for_each(|item| self.add_all(key, item)),
            // Whoever reads an asset adds its content.
            _ if value::as_asset(secret).is_some() => {}
            _ if value::is_secret(secret) => self.add_marked(secret),
            Value::Object(map) => {
                // A variable is `{name, value}`. The name of that, of a container or of a volume is no secret.
                let is_named =
                    key == "metadata" || ["value", "image", "mountPath"].iter().any(|it| map.contains_key(*it));
                let name = map.get("name").and_then(Value::as_str).filter(|_| is_named);
                for (key, item) in map.iter().filter(|(key, _)| name.is_none() || *key != "name") {
                    self.add_all(name.filter(|_| key == "value").unwrap_or(key), item);
                }
            }
            _ => {}
        }
    }

    /// The values of a secret file. They get marks of their own in the inputs, which must not count as the program's.
    pub fn add_file(&self, document: &Value) {
        self.add_all("", document);
        value::each_scalar(document, &mut |_, text| self.0.write().note(Role::FromFile, text));
    }

    /// Whatever is marked secret in a property value.
    pub fn add_marked(&self, wrapped: &Value) {
        self.add_marked_at("", wrapped);
    }

    fn add_marked_at(&self, key: &str, wrapped: &Value) {
        let is_from_file = |text: &str| self.0.read().has(Role::FromFile, text);
        match (value::is_secret(wrapped), value::unwrapped(wrapped)) {
            (true, Value::String(text)) if is_from_file(text) => self.add_inherited(key, text),
            (true, Value::String(text)) => self.add(text),
            (true, Value::Number(number)) if !is_from_file(&number.to_string()) => {
                self.add(&number.to_string());
                if let Some(large) = number.as_f64().filter(|it| it.abs() >= LEAST_WITH_EXPONENT)
                    && let Some((digits, exponent)) = format!("{large:e}").split_once('e')
                {
                    self.add(&format!("{digits}e+{exponent:0>2}"));
                }
            }
            (true, inner) => self.add_all(key, inner),
            (false, Value::Array(items)) => items.iter().for_each(|item| self.add_marked_at(key, item)),
            (false, Value::Object(map)) => map.iter().for_each(|(key, item)| self.add_marked_at(key, item)),
            (false, _) => {}
        }
    }

    /// Text that anyone can know, such as a chart's default. Only a value that is marked by itself is hidden despite it.
    pub fn add_public(&self, public: &Value) {
        let mut index = self.0.write();
        value::each_scalar(public, &mut |_, text| {
            [text].into_iter().chain(decoded(text).as_deref()).for_each(|form| index.insert_public(form));
        });
    }

    /// The name of an object, a namespace or a release, which the stack shows anyway.
    pub fn add_name(&self, name: &str) {
        self.0.write().note(Role::Name, name);
    }
}

fn learn(index: &mut Index, secret: &str, strength: Strength) {
    if value::is_unknown_text(secret) {
        return;
    }
    // The `data` of a Secret is base64, and a container prints it decoded.
    for text in [secret].into_iter().chain(decoded(secret).as_deref()) {
        if strength == Strength::Marked && text.len() < DISTINCT {
            index.insert(&STANDARD.encode(text), strength);
        }
        if strength == Strength::Marked || is_worth_a_search(text) {
            index.insert(text, strength);
        }
        // Longer lines are found as pieces.
        let lines = text.lines().map(str::trim).filter(|line| line.len() < PIECE && !line.contains([':', '=']));
        lines.filter(|it| is_worth_a_search(it)).for_each(|line| index.insert(line, Strength::Inherited));
        let inner =
            shapes::in_urls_and_tokens(text).into_iter().map(|span| &text[span]).chain(credentials::entries(text));
        inner.filter(|it| is_worth_a_search(it)).for_each(|part| index.insert(part, Strength::Credential));
    }
}

/// A boolean is too short. As many digits as make a piece are a key, and no longer a number.
fn is_worth_a_search(text: &str) -> bool {
    let length = text.trim().chars().take(PIECE).count();
    length >= PIECE || (length >= DISTINCT && text.trim().parse::<f64>().is_err())
}

fn decoded(text: &str) -> Option<String> {
    let decoded = String::from_utf8(STANDARD.decode(text).ok()?).ok()?;
    (!decoded.contains(|it: char| it.is_control() && !it.is_whitespace())).then_some(decoded)
}
