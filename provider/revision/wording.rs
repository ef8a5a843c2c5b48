//! The text for one changed field, in which no secret shows.

use std::collections::HashSet;

use serde_json::Value;

use super::FieldChange;
use crate::{
    object::Object,
    property::{Secrets, value},
    secrets::{Redactor, fields},
    terminal::{one_line, shortened, some_lines},
};

const MASK: &str = "[secret]";
const LOOKED_UP: &str = "[looked up]";
const LONGEST_VALUE: usize = 160;
/// Of those that leave a text, and again of those that enter it.
const MAX_LINES: usize = 5;
/// As many digits as MD5 has.
const SHORTEST_HASH: usize = 32;

/// A value that holds a secret is left out whole, since a cut or a split would keep the rest from being masked.
pub struct Wording {
    secrets: Redactor,
    /// The texts of the old side, and of the new, that may come from anyone's Secret.
    pub(super) looked_up: [HashSet<String>; 2],
    /// What is a credential by its name.
    named: HashSet<String>,
}

impl Wording {
    /// `objects` are those of both revisions: what a chart makes up for a Secret, it can repeat elsewhere.
    pub fn new<'a>(known: &Redactor, objects: impl IntoIterator<Item = &'a Object>) -> Self {
        let secrets = Redactor::default();
        secrets.extend(known);
        let mut named = HashSet::new();
        for object in objects {
            if object.gvk().is("", "Secret") {
                ["data", "stringData"].iter().for_each(|key| secrets.add_all("", &object.value()[key]));
            }
            fields::each(object.value(), &mut |name, text| {
                named.extend(fields::is_credential(name, text).then(|| text.to_owned()));
            });
        }
        Self { secrets, looked_up: Default::default(), named }
    }

    /// Hides each of a chart's values that is marked, however short it is.
    pub fn hide(&self, values: &Value, marks: &Secrets) {
        let mut wrapped = values.clone();
        marks.apply_exactly(&mut wrapped);
        self.hide_marked(&wrapped);
    }

    fn hide_marked(&self, wrapped: &Value) {
        match wrapped {
            _ if value::is_secret(wrapped) => value::each_scalar(wrapped, &mut |_, text| self.secrets.add(text)),
            Value::Array(items) => items.iter().for_each(|item| self.hide_marked(item)),
            Value::Object(map) => map.values().for_each(|item| self.hide_marked(item)),
            _ => {}
        }
    }

    /// One line, or several for a text that has several.
    pub fn field(&self, field: &FieldChange) -> String {
        let path = one_line(&field.path.to_string());
        let is_secret = field.is_secret || field.old.iter().chain(&field.new).any(|it| self.holds_secret(it));
        let [was_looked_up, is_looked_up] = [(&field.old, &self.looked_up[0]), (&field.new, &self.looked_up[1])]
            .map(|(value, texts)| value.as_ref().is_some_and(|it| holds_any(it, texts)));
        let mask = if is_secret { MASK } else { LOOKED_UP };
        let unless = |is_hidden: bool| move |value: &Value| if is_hidden { mask.to_owned() } else { shown(value) };
        // What replaces a secret, or gives way to one, is likely to be one too.
        let is_hidden = is_secret || is_looked_up || was_looked_up;
        let (old_shown, new_shown) = (unless(is_hidden), unless(is_secret || is_looked_up));
        match (&field.old, &field.new) {
            (None, _) if field.is_random => format!("    + {path}: [random]"),
            _ if field.is_random => format!("    ~ {path}: [random], which is new at each upgrade"),
            (Some(Value::String(old)), Some(Value::String(new)))
                if !is_hidden && [old, new].iter().any(|text| text.trim_end().contains('\n')) =>
            {
                format!("    ~ {path}:{}", changed_lines(old, new))
            }
            (Some(old), Some(new)) => format!("    ~ {path}: {} => {}", old_shown(old), new_shown(new)),
            (None, Some(new)) => format!("    + {path}: {}", new_shown(new)),
            (old, None) => format!("    - {path}: {}", old.as_ref().map(old_shown).unwrap_or_default()),
        }
    }

    fn holds_secret(&self, plain: &Value) -> bool {
        let mut marked = plain.clone();
        self.secrets.mark(&mut marked);
        // These are told by their shape, as a URL's password is.
        let mut is_evident = false;
        value::each_scalar(plain, &mut |_, text| {
            is_evident |=
                self.named.contains(text) || text.contains("PRIVATE KEY-----") || self.secrets.mask(text) != text;
        });
        is_evident || marked != *plain
    }
}

/// A hash is hidden as that.
fn holds_any(value: &Value, texts: &HashSet<String>) -> bool {
    let mut found = false;
    value::each_scalar(value, &mut |_, text| found |= texts.contains(text) && !is_hash(text));
    found
}

fn shown(value: &Value) -> String {
    let text = match without_hashes(value) {
        Value::String(text) if is_plain(&text) => text,
        other => other.to_string(),
    };
    shortened(&text, LONGEST_VALUE)
}

/// A chart's checksum of a Secret would let someone test a guess at it.
fn without_hashes(value: &Value) -> Value {
    match value {
        Value::String(text) if is_hash(text) => "[hash]".into(),
        Value::Array(items) => items.iter().map(without_hashes).collect(),
        Value::Object(map) => map.iter().map(|(key, item)| (key, without_hashes(item))).collect(),
        other => other.clone(),
    }
}

fn is_hash(text: &str) -> bool {
    text.len() >= SHORTEST_HASH && text.bytes().all(|it| it.is_ascii_hexdigit())
}

/// Whether it can do without quotes, and still be told from a number, from nothing and from the next line.
fn is_plain(text: &str) -> bool {
    !text.is_empty() && text.trim() == text && !text.contains(char::is_control) && text.parse::<Value>().is_err()
}

/// The lines that only one of the texts has. If only their order differs, all from the first that has moved.
fn changed_lines(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|text| text.split('\n').collect::<Vec<_>>());
    let start = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
    let (old, new) = (&old[start..], &new[start..]);
    let mut sides = [only_in(old, new), only_in(new, old)];
    if sides.iter().all(Vec::is_empty) {
        sides = [old.to_vec(), new.to_vec()];
    }
    let mut text = String::new();
    for (sign, lines) in ['-', '+'].into_iter().zip(sides) {
        let lines = lines.iter().map(|line| shortened(&one_line(line), LONGEST_VALUE));
        text += &some_lines(&format!("\n        {sign} "), lines, MAX_LINES);
    }
    text
}

fn only_in<'a>(ours: &[&'a str], theirs: &[&str]) -> Vec<&'a str> {
    let mut counts = std::collections::HashMap::<&str, usize>::new();
    theirs.iter().for_each(|line| *counts.entry(line).or_default() += 1);
    let is_left_over = |line: &&str| counts.get_mut(*line).filter(|it| **it > 0).map(|it| *it -= 1).is_none();
    ours.iter().copied().filter(is_left_over).collect()
}
