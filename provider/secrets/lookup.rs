//! What a chart may have read from a Secret by `lookup`. Helm does not say, so it is told by what else can explain it.

use std::collections::HashSet;

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::Value;

use super::{Redactor, fields};
use crate::object::{Object, json::text};

/// A number this short is a count, or part of a version or an address.
const LONGEST_COUNT: usize = 3;

/// The words of all that a chart is rendered from, but for the cluster.
#[derive(Default)]
pub struct Sources {
    words: HashSet<String>,
    reads_secrets: bool,
}

impl Sources {
    /// A template, a file of the chart, or a name. Any of them can be run as a template.
    pub fn add(&mut self, source: &str) {
        self.reads_secrets |= may_read_secrets(source);
        self.words.extend(words(source).map(str::to_ascii_lowercase));
    }

    pub fn add_values(&mut self, values: &Value) {
        match values {
            Value::String(text) => self.add(text),
            Value::Array(items) => items.iter().for_each(|item| self.add_values(item)),
            Value::Object(map) => map.iter().for_each(|(key, item)| {
                self.add(key);
                self.add_values(item);
            }),
            other => self.add(&other.to_string()),
        }
    }

    pub fn may_read_secrets(&self) -> bool {
        self.reads_secrets
    }

    /// Whether the text can have been put together from these alone.
    fn explain(&self, text: &str) -> bool {
        let has_all = |text: &str| {
            let is_count =
                |word: &str| word.trim_start_matches('v').parse::<u16>().is_ok() && word.len() <= LONGEST_COUNT;
            words(text).all(|word| is_count(word) || self.words.contains(&word.to_ascii_lowercase()))
        };
        has_all(text) || STANDARD.decode(text).is_ok_and(|it| str::from_utf8(&it).is_ok_and(has_all))
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty())
}

/// It may, unless each `lookup` spells out another kind.
pub fn may_read_secrets(source: &str) -> bool {
    let mut actions = source.split("{{").skip(1).map(|rest| rest.split("}}").next().unwrap_or(rest));
    actions.any(|action| {
        action.split("lookup").skip(1).filter(|it| it.starts_with(char::is_whitespace)).any(|arguments| {
            let kind = arguments.split_whitespace().nth(1).unwrap_or_default();
            !kind.starts_with(['"', '`', '\\']) || kind.contains("Secret")
        })
    })
}

/// The fields of a rendering, each as its object, its name and its text.
#[derive(Default)]
pub struct Fields {
    places: HashSet<String>,
    texts: HashSet<String>,
}

impl Fields {
    pub fn of<'a>(objects: impl IntoIterator<Item = &'a Object>) -> Self {
        let mut all = Self::default();
        for object in objects {
            fields::each(object.value(), &mut |name, text| {
                all.places.insert(place(object.kind(), object.name(), name));
                all.texts.insert(text.to_owned());
            });
        }
        all
    }
}

fn place(kind: &str, object: &str, name: &str) -> String {
    format!("{kind} {object} {name}")
}

/// Tells the fields of a rendering that come from a Secret.
pub struct Lookups {
    pub sources: Sources,
    /// A rendering without the cluster. It is empty if the chart cannot do without.
    pub blind: Fields,
    /// A second rendering with the cluster, where the chart may be random.
    pub again: Option<Fields>,
    /// What the chart's own Secrets hold. It makes up a password at first, and looks that up from then on.
    pub own: Redactor,
}

impl Lookups {
    pub fn mark(&self, object: &mut Value, run: &Redactor) {
        let [kind, own_name] = [&object["kind"], &object["metadata"]["name"]].map(|it| text(it).to_owned());
        fields::mark(object, &mut |name, text| {
            let is_looked_up =
                if text.is_empty() || self.blind.texts.contains(text) || name.to_ascii_lowercase().contains("checksum")
                {
                    false
                } else if self.again.as_ref().is_some_and(|again| !again.texts.contains(text)) {
                    self.own.is_copied_in(text)
                } else {
                    self.blind.places.contains(&place(&kind, &own_name, name))
                        || !self.sources.explain(text)
                        || fields::holds_credential(name, text)
                };
            if is_looked_up {
                run.add_looked_up(name, text);
            }
            is_looked_up
        });
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::property::value::secret;

    #[test]
    fn only_a_lookup_that_can_be_of_a_secret_counts() {
        for (source, expected) in [
            (r#"{{ (lookup "v1" "Secret" .Release.Namespace "a").data }}"#, true),
            (r#"{{ lookup "v1" $kind "" "" }}"#, true),
            (r#"{{ lookup "v1" "Service" "" "" }} # a lookup of a Secret"#, false),
        ] {
            assert_eq!(may_read_secrets(source), expected, "{source}");
        }
    }

    #[test]
    fn a_field_is_marked_if_nothing_but_a_lookup_explains_it() {
        let settings = |data: Value| json!({"kind": "ConfigMap", "metadata": {"name": "a"}, "data": data});
        let fields = |data: Value| Fields::of([&Object::new(settings(data))]);
        let marked = |blind, data: Value| {
            let mut sources = Sources::default();
            sources.add("mode: fast, user: admin");
            let mut again = data.clone();
            again["roll"] = "Qp07L".into();
            let mut object = settings(data);
            Lookups { sources, blind, again: Some(fields(again)), own: Redactor::default() }
                .mark(&mut object, &Redactor::default());
            object["data"].take()
        };
        let data = json!({"mode": "fast", "roll": "Zx81k", "user": "admin", "url": "user:4711"});
        assert_eq!(
            marked(fields(json!({"mode": "fast", "user": ""})), data.clone()),
            json!({"mode": "fast", "roll": "Zx81k", "user": secret(json!("admin")), "url": secret(json!("user:4711"))})
        );
        assert_eq!(
            marked(Fields::default(), data),
            json!({"mode": "fast", "roll": "Zx81k", "user": "admin", "url": secret(json!("user:4711"))})
        );
    }
}
