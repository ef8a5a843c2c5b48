//! What a chart gives without the cluster. All else that a revision has, it may have read from anyone's Secret.

use std::collections::HashSet;

use serde_json::Value;

use crate::{kinds::normalize::comparable, object::Object, property::value};

/// The labels that follow a subchart's version.
const VERSION_LABELS: [&str; 3] = ["app.kubernetes.io/version", "chart", "helm.sh/chart"];

#[derive(Default)]
pub struct Blind {
    /// Each text with its place. Elsewhere the same text proves nothing, since a password can be a word of the chart.
    fields: HashSet<(String, String)>,
    /// Each text with its key, for a chart that cannot be rendered so.
    literals: HashSet<(String, String)>,
    /// The subcharts that were rendered may be of another version than the revision's.
    is_of_other_versions: bool,
}

impl Blind {
    pub fn new(is_of_other_versions: bool) -> Self {
        Self { is_of_other_versions, ..Self::default() }
    }

    pub fn add_rendering<'a>(&mut self, objects: impl IntoIterator<Item = &'a Object>) {
        for object in objects {
            each(object, &mut |place, key, text| _ = self.fields.insert(self.field(place, key, text)));
        }
    }

    /// Those that it spells out as `key: text`.
    pub fn add_template(&mut self, template: &str) {
        // No text holds what stands in for an action here.
        let outside = template.split("{{").map(|part| part.split_once("}}").map_or(part, |it| it.1));
        let outside = outside.collect::<Vec<_>>().join("\0");
        let bare = |text: &str| text.trim().trim_matches(['"', '\'']).to_owned();
        let pairs = outside.split(['\n', ',', '{', '}']).filter_map(|entry| entry.split_once(": "));
        self.literals.extend(pairs.map(|(key, text)| (bare(key.trim_start_matches([' ', '-'])), bare(text))));
    }

    pub fn add_values(&mut self, values: &Value) {
        value::each_scalar(values, &mut |key, text| _ = self.literals.insert((key.to_owned(), text.to_owned())));
    }

    /// The texts of these objects that only the cluster can explain.
    pub fn looked_up<'a>(&self, objects: impl IntoIterator<Item = &'a Object>) -> HashSet<String> {
        let mut found = HashSet::new();
        for object in objects {
            each(object, &mut |place, key, text| {
                let is_literal = || self.literals.contains(&(key.to_owned(), text.to_owned()));
                if !text.is_empty() && !self.fields.contains(&self.field(place, key, text)) && !is_literal() {
                    found.insert(text.to_owned());
                }
            });
        }
        found
    }

    fn field(&self, place: &str, key: &str, text: &str) -> (String, String) {
        let compared = match key {
            _ if !self.is_of_other_versions => text,
            "image" => text.split('@').next().and_then(|it| it.rsplit_once(':')).map_or(text, |it| it.0),
            _ if VERSION_LABELS.contains(&key) => "",
            _ => text,
        };
        (place.to_owned(), compared.to_owned())
    }
}

/// Visits each string and number with its place and its key. A variable's value goes by the variable's name.
fn each(object: &Object, visit: &mut impl FnMut(&str, &str, &str)) {
    fn walk(place: &str, key: &str, item: &Value, visit: &mut impl FnMut(&str, &str, &str)) {
        match item {
            Value::Array(items) => items.iter().enumerate().for_each(|(at, item)| {
                let name = item["name"].as_str().map_or_else(|| at.to_string(), str::to_owned);
                walk(&format!("{place}[{name}]"), key, item, visit);
            }),
            Value::Object(map) => map.iter().for_each(|(key, inner)| {
                let variable = item["name"].as_str().filter(|_| key == "value");
                walk(&format!("{place}.{key}"), variable.unwrap_or(key), inner, visit);
            }),
            scalar => value::each_scalar(scalar, &mut |_, text| visit(place, key, text)),
        }
    }
    walk(&format!("{} {}", object.kind(), object.name()), "", comparable(object.clone()).value(), visit);
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn settings(data: Value) -> Object {
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": data}).into()
    }

    fn looked_up(blind: &Blind, data: Value) -> Vec<String> {
        let mut found: Vec<_> = blind.looked_up([&settings(data)]).into_iter().collect();
        found.sort();
        found
    }

    #[test]
    fn a_text_is_explained_only_in_its_own_place() {
        let mut blind = Blind::default();
        blind.add_rendering([&settings(json!({"user": "admin", "login": "", "args": ["a", ""], "pin": 0}))]);
        assert_eq!(looked_up(&blind, json!({"user": "admin", "login": "", "args": ["a"]})), [""; 0]);
        assert_eq!(looked_up(&blind, json!({"login": "admin", "args": ["a", "a"], "pin": 42})), ["42", "a", "admin"]);
    }

    #[test]
    fn of_another_version_of_a_subchart_only_the_version_is_explained() {
        let old = json!({"image": "db:1.2", "chart": "db-1.0.0", "mode": "slow"});
        for (is_of_other_versions, hidden) in [(true, &["slow"][..]), (false, &["db-1.0.0", "db:1.2", "slow"])] {
            let mut blind = Blind::new(is_of_other_versions);
            blind.add_rendering([&settings(json!({"image": "db:1.3", "chart": "db-1.1.0", "mode": "fast"}))]);
            assert_eq!(looked_up(&blind, old.clone()), hidden);
        }
    }

    #[test]
    fn without_a_rendering_only_what_is_spelt_out_under_its_key_is_explained() {
        let mut blind = Blind::default();
        blind.add_rendering([&settings(json!({}))]);
        blind.add_template("mode: \"slow\"\nurl: db{{ (lookup `v1` `Secret` `` ``).data.key }}\n- zone: a\n");
        blind.add_values(&json!({"db": {"size": 3}}));
        assert_eq!(looked_up(&blind, json!({"mode": "slow", "zone": "a", "size": 3})), [""; 0]);
        assert_eq!(looked_up(&blind, json!({"url": "db", "copy": "slow", "pin": 3})), ["3", "db", "slow"]);
    }
}
