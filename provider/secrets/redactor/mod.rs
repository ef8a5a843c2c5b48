//! Finds secret values in text and in objects. `docs/secrets.md` has the rule.

mod context;
mod credentials;
mod decoding;
mod escapes;
mod index;
mod learning;
mod lines;
mod sharing;
#[cfg(test)]
mod tests;

use std::{
    fmt,
    ops::Range,
    sync::{Arc, LazyLock},
};

pub use credentials::is_credential_name;
use index::{DISTINCT, Index, Match, PIECE, Role, Strength};
use parking_lot::RwLock;
use serde_json::Value;
pub use sharing::Outgoing;

use super::shapes;
use crate::property::{Secrets, value};

const MASK: &str = "[secret]";

/// Text that objects and secrets share without it telling anything.
const BOILERPLATE: [&str; 16] = [
    ".svc.cluster.local:",
    "app.kubernetes.io/name",
    "app.kubernetes.io/instance",
    "app.kubernetes.io/component",
    "kubernetes.io/hostname",
    "topology.kubernetes.io/zone",
    "-----BEGIN CERTIFICATE-----\n",
    "\n-----END CERTIFICATE-----",
    "IfNotPresent",
    "RollingUpdate",
    "ReadWriteOnce",
    "LoadBalancer",
    "ClusterIP",
    "Always",
    "default",
    "postgresql://",
];

/// A set of secret values. Clones share it, so each sees what is added later.
#[derive(Clone)]
pub struct Redactor(Arc<RwLock<Index>>);

impl Default for Redactor {
    fn default() -> Self {
        // Each call of the engine makes several.
        static EMPTY: LazyLock<Index> = LazyLock::new(|| {
            let mut index = Index::default();
            BOILERPLATE.iter().for_each(|text| index.insert_public(text));
            index
        });
        Self(Arc::new(RwLock::new(EMPTY.clone())))
    }
}

impl Redactor {
    pub fn is_empty(&self) -> bool {
        self.0.read().is_empty()
    }

    pub fn extend(&self, other: &Self) {
        if !Arc::ptr_eq(&self.0, &other.0) {
            self.0.write().extend(&other.0.read());
        }
    }

    /// Replaces each secret in a message with `[secret]`, unless it is a count of ours, and whatever has the shape of one.
    pub fn mask(&self, text: &str) -> String {
        let mut found = self.find(text);
        found.retain(|found| !context::is_count(&self.0.read(), text, found));
        masked(text, found)
    }

    /// Whether any secret could pass for a count.
    pub fn has_short(&self) -> bool {
        self.0.read().shortest().is_some_and(|length| length <= context::LONGEST_COUNT)
    }

    /// For where outside text enters that messages will quote, such as a server's. No number in it is a count of ours.
    /// The text itself stays as it is, since decisions are made by it.
    pub fn note_foreign(&self, text: &str) {
        if self.has_short() {
            let short = self.find(text).into_iter().filter(|found| found.span.len() <= context::LONGEST_COUNT);
            let phrases: Vec<_> = short.flat_map(|found| context::phrases(text, &found.span)).collect();
            phrases.iter().for_each(|phrase| self.0.write().note(Role::Foreign, phrase));
        }
    }

    /// Masks a text in which no word is ours, such as a log.
    pub fn mask_foreign(&self, text: &str) -> String {
        self.mask_foreign_with(text, &Self::default())
    }

    /// The same, with secrets that hold for this text alone. It adds those that the text itself gives away.
    pub fn mask_foreign_with(&self, text: &str, own: &Self) -> String {
        masked(text, self.find_foreign(text, own))
    }

    fn find_foreign(&self, text: &str, own: &Self) -> Vec<Match> {
        // What is a password in one line is one in the next.
        shapes::in_urls_and_tokens(text).into_iter().for_each(|span| self.add_inherited("password", &text[span]));
        let evident = shapes::evident(text).into_iter().map(|span| &text[span]);
        evident.filter(|it| credentials::looks_like_credential(it)).for_each(|it| own.add_inherited("password", it));
        let index = self.0.read();
        let mut found = decoding::find(&index, text);
        found.extend(decoding::find(&own.0.read(), text));
        found.retain(|found| !context::is_name(&index, text, found));
        found
    }

    fn find(&self, text: &str) -> Vec<Match> {
        let index = self.0.read();
        let mut found = decoding::find(&index, text);
        found.retain(|found| !context::is_name(&index, text, found));
        found
    }

    /// Marks every string and number that holds a secret or a piece of one, and every map with one in a key.
    pub fn mark(&self, target: &mut Value) {
        self.mark_where(target, |_| true);
    }

    /// The same, except for plain words that are secret only through their map.
    pub fn mark_credentials(&self, target: &mut Value) {
        self.mark_where(target, |found| found.whole != Some(Strength::Inherited));
    }

    fn mark_where(&self, target: &mut Value, counts: fn(&Match) -> bool) {
        let holds_secret = match &mut *target {
            whole if self.is_empty() || value::is_secret(whole) => false,
            Value::String(text) => self.find(text).iter().any(counts),
            // A template that leaves out the quotes makes a number of a secret.
            Value::Number(number) => self.find(&number.to_string()).iter().any(counts),
            Value::Array(items) => {
                items.iter_mut().for_each(|item| self.mark_where(item, counts));
                false
            }
            Value::Object(map) => {
                map.values_mut().for_each(|item| self.mark_where(item, counts));
                map.keys().any(|key| self.is_copied_in_key(key))
            }
            _ => false,
        };
        if holds_secret {
            *target = value::secret(value::plain(target.take()));
        }
    }

    /// Whether a text holds a secret beyond doubt. That is the test for an object that was not made from these
    /// secrets, and shares ordinary words with them by chance.
    pub fn is_copied_in(&self, text: &str) -> bool {
        let is_copy = |Match { span, whole }: Match| {
            let found = &text[span.clone()];
            let is_joined = |next: char| next.is_alphanumeric() || "-./_".contains(next);
            match whole {
                _ if found.len() < DISTINCT => false,
                Some(Strength::Credential | Strength::Marked) if found.len() < PIECE && is_letters(found) => {
                    !text[..span.start].ends_with(is_joined) && !text[span.end..].starts_with(is_joined)
                }
                Some(Strength::Credential | Strength::Marked) => true,
                Some(Strength::Inherited) => false,
                // Certificates have long runs in common.
                None => {
                    looks_random(found)
                        && !["BEGIN CERTIFICATE", "LS0tLS1CRUdJTiBDRVJU"].iter().any(|it| text.contains(it))
                }
            }
        };
        text.len() >= DISTINCT && self.find(text).into_iter().any(is_copy) && !self.0.read().has(Role::Name, text)
    }

    /// The same for a key, of which those of a word or two are the API's own.
    pub fn is_copied_in_key(&self, key: &str) -> bool {
        let name = key.trim_start_matches("f:");
        !(name.len() < 2 * PIECE && is_letters(name)) && self.is_copied_in(key)
    }

    /// Remembers that one field of one object is secret, so that it is known there however short its value is.
    pub fn add_field(&self, field: &str) {
        ["", field].iter().for_each(|it| self.0.write().note(Role::Field, it));
    }

    pub fn has_fields(&self) -> bool {
        self.has_field("")
    }

    pub fn has_field(&self, field: &str) -> bool {
        self.0.read().has(Role::Field, field)
    }

    /// Remembers that a field of a chart's object is secret, although the program has not said so.
    pub fn add_inferred(&self, name: &str, text: &str) {
        ["", &format!("{name}={text}")].iter().for_each(|it| self.0.write().note(Role::Inferred, it));
    }

    /// The same for a field that a chart has looked up. It can be an ordinary one in any other object.
    pub fn add_looked_up(&self, name: &str, text: &str) {
        self.add_inferred(&format!("lookup {name}"), text);
    }

    /// The marks of an object that come from either of these, and not from the program.
    pub fn inferred_marks(&self, object: &Value) -> Secrets {
        if !self.has_inferred() {
            return Secrets::None;
        }
        let mut marked = object.clone();
        super::fields::mark(&mut marked, &mut |name, text| {
            self.is_inferred(name, text) || self.is_inferred(&format!("lookup {name}"), text)
        });
        Secrets::of(&marked)
    }

    pub fn has_inferred(&self) -> bool {
        self.0.read().has(Role::Inferred, "")
    }

    pub fn is_inferred(&self, name: &str, text: &str) -> bool {
        self.0.read().has(Role::Inferred, &format!("{name}={text}"))
    }
}

fn masked(text: &str, found: Vec<Match>) -> String {
    replaced(text, spans(text, found))
}

/// With whatever has the shape of a secret, in the order of their starts.
fn spans(text: &str, found: Vec<Match>) -> Vec<Range<usize>> {
    let mut spans: Vec<_> = found.into_iter().map(|it| trimmed(text, it.span)).chain(shapes::likely(text)).collect();
    spans.sort_by_key(|span| span.start);
    spans
}

fn replaced(text: &str, spans: impl IntoIterator<Item = Range<usize>>) -> String {
    let (mut masked, mut done) = (String::new(), 0);
    for span in spans.into_iter().filter(|span| !span.is_empty()) {
        if span.start >= done {
            masked.push_str(&text[done..span.start]);
            masked.push_str(MASK);
        }
        done = done.max(span.end);
    }
    masked + &text[done..]
}

fn is_letters(text: &str) -> bool {
    text.bytes().all(|it| it.is_ascii_alphabetic())
}

fn looks_random(text: &str) -> bool {
    let is_mixed = |word: &str| !is_letters(word) && !word.bytes().all(|it| it.is_ascii_digit());
    text.split(|it: char| !it.is_ascii_alphanumeric()).any(|word| word.len() >= PIECE && is_mixed(word))
}

fn trimmed(text: &str, span: Range<usize>) -> Range<usize> {
    let found = &text[span.clone()];
    span.end - found.trim_start().len()..span.start + found.trim_end().len()
}

impl fmt::Debug for Redactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Redactor")
    }
}
