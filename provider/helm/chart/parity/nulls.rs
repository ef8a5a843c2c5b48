//! Nulls in values. Helm 4 drops a chart's null defaults, and with them a parent's wish to remove a subchart's default.

use std::collections::BTreeSet;

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::Serialize;
use serde_json::{Value, json};

use super::Embedded;
use crate::{
    helm::{File, chart::tree::Tree},
    object::json,
    object::json::overlay,
};

/// All templates of a chart and its subcharts see the same maps, so one that runs first can mend them for the rest.
const MENDING: &str = r#"{{- range $it := "OUTCOMES" | b64dec | fromJsonArray }}
  {{- $map := $.Values }}
  {{- range concat $it.chart (initial $it.keys) }}
    {{- $map = get $map . }}
    {{- if not (kindIs "map" $map) }}{{ $map = dict }}{{ end }}
  {{- end }}
  {{- if hasKey $it "value" }}{{ $_ := set $map (last $it.keys) (index $it "value") }}
  {{- else }}{{ $_ := unset $map (last $it.keys) }}
  {{- end }}
{{- end }}"#;

/// What the templates see of a key that a null bears on.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Outcome {
    /// The keys that lead to the subchart.
    chart: Vec<String>,
    keys: Vec<String>,
    /// `None` is no such key.
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Value>,
    #[serde(skip)]
    folder: String,
}

/// What a chart receives from the user and the charts above it.
#[derive(Default)]
struct Received {
    chart: Vec<String>,
    given: Value,
    /// What the charts above have for it in their defaults.
    overrides: Value,
    /// Its own defaults come back to it, as if a user had given them.
    is_echoed: bool,
    /// The `global` of its parent, and the defaults of that.
    globals: Value,
    global_defaults: Value,
    /// Where a chart above had a null under `global`, which is handed down.
    global_nulls: BTreeSet<Vec<String>>,
}

pub fn outcomes(tree: &Tree, given: &Value, embedded: Embedded) -> Vec<Outcome> {
    let mut found = Vec::new();
    collect(tree, Received { given: given.clone(), ..Received::default() }, embedded, &mut found);
    found
}

/// A null from above removes a default. Any other null stays.
fn collect(tree: &Tree, received: Received, embedded: Embedded, found: &mut Vec<Outcome>) {
    let Received { chart, given, overrides, is_echoed, globals, global_defaults, global_nulls } = received;
    let defaults = tree.defaults();
    let echo = |it: Value| if is_echoed { it } else { Value::Null };
    let above = with_globals(layered([echo(defaults.clone()), overrides.clone()]), &echo(global_defaults.clone()));
    let above = with_globals(layered([above, given.clone()]), &globals);
    let mut result = layered([defaults.clone(), above.clone()]);

    let is_subchart = |key: &String| tree.subcharts.iter().any(|subchart| subchart.key == *key);
    let mut paths = global_nulls;
    paths.extend(null_paths(&result).into_iter().filter(|keys| !keys.first().is_some_and(is_subchart)));
    for keys in &paths {
        let is_removed = match (at(&above, keys), at(&defaults, keys)) {
            (Some(Value::Null), Some(Value::Null)) => embedded == Embedded::Helm318 || keys.len() == 1,
            (Some(Value::Null), Some(_)) => true,
            _ => false,
        };
        if let (true, Some((key, parents))) = (is_removed, keys.split_last())
            && let Some(Value::Object(parent)) = parents.iter().try_fold(&mut result, |value, key| value.get_mut(key))
        {
            parent.remove(key);
        }
        let value = at(&result, keys).cloned();
        found.push(Outcome { chart: chart.clone(), keys: keys.clone(), value, folder: tree.folder.clone() });
    }

    paths.retain(|keys| matches!(&keys[..], [first, _, ..] if first == "global"));
    for subchart in &tree.subcharts {
        let received = Received {
            chart: [&chart[..], std::slice::from_ref(&subchart.key)].concat(),
            given: given[&subchart.key].clone(),
            overrides: layered([tree.values[&subchart.key].clone(), overrides[&subchart.key].clone()]),
            is_echoed: is_echoed || tree.has_dependencies,
            globals: result["global"].clone(),
            global_defaults: layered([
                defaults["global"].clone(),
                echo(overrides["global"].clone()),
                echo(global_defaults.clone()),
            ]),
            global_nulls: paths.clone(),
        };
        collect(subchart, received, embedded, found);
    }
}

/// A parent's globals win, except that a map and another value never replace each other.
fn with_globals(values: Value, globals: &Value) -> Value {
    let fits =
        |(key, it): &(&String, &Value)| values["global"].get(key).is_none_or(|own| own.is_object() == it.is_object());
    let fitting: Value =
        globals.as_object().into_iter().flatten().filter(fits).map(|(key, it)| (key, it.clone())).collect();
    if globals.is_object() { layered([values, json!({"global": fitting})]) } else { values }
}

/// Later maps win. What is no map is passed over.
fn layered<const N: usize>(layers: [Value; N]) -> Value {
    let mut merged = json!({});
    layers.into_iter().filter(Value::is_object).for_each(|layer| overlay(&mut merged, layer));
    merged
}

fn at<'a>(value: &'a Value, keys: &[String]) -> Option<&'a Value> {
    keys.iter().try_fold(value, |value, key| value.get(key))
}

/// Helm does not look into lists.
fn null_paths(value: &Value) -> Vec<Vec<String>> {
    let within = |(key, item): (&String, &Value)| {
        let paths = if item.is_null() { vec![Vec::new()] } else { null_paths(item) };
        paths.into_iter().map(|rest| [vec![key.clone()], rest].concat()).collect::<Vec<_>>()
    };
    value.as_object().into_iter().flatten().flat_map(within).collect()
}

/// Adds a template that prints nothing, and brings the outcomes about.
pub fn enforce<'a>(files: &mut Vec<File>, outcomes: impl Iterator<Item = &'a Outcome>) {
    let mut outcomes: Vec<_> = outcomes.collect();
    if outcomes.is_empty() {
        return;
    }
    // Helm shares the deeper maps under `global` between charts, and there a removal wins.
    outcomes.sort_by_key(|outcome| outcome.value.is_none());
    files.iter_mut().for_each(|file| relax_schema(file, &outcomes));
    // Helm runs the templates with the longest paths first.
    let depth = files.iter().map(|file| file.path.matches('/').count()).max().unwrap_or_default();
    files.push(File {
        path: format!("templates/{}pulumi-null-values.yaml", "a/".repeat(depth)),
        content: MENDING.replace("OUTCOMES", &STANDARD.encode(json!(outcomes).to_string())).into_bytes(),
    });
}

/// The schema is checked before any template runs, and would miss a required key whose null is not back yet.
fn relax_schema(file: &mut File, outcomes: &[&Outcome]) {
    let Some(folder) = file.path.strip_suffix("values.schema.json") else { return };
    let Ok(mut schema) = json::parse::<Value>(&file.content) else { return };
    for outcome in outcomes.iter().filter(|outcome| outcome.value.is_some() && outcome.folder == folder) {
        let Some((key, parents)) = outcome.keys.split_last() else { continue };
        let parent = parents.iter().try_fold(&mut schema, |schema, key| schema.get_mut("properties")?.get_mut(key));
        if let Some(Value::Array(required)) = parent.and_then(|parent| parent.get_mut("required")) {
            required.retain(|name| name != key.as_str());
        }
    }
    file.content = schema.to_string().into_bytes();
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seen(given: Value, embedded: Embedded) -> Vec<String> {
        let files = [
            ("Chart.yaml", "{name: shop, dependencies: [{name: db, alias: store}, {name: off, condition: on1}]}"),
            ("values.yaml", "{top: null, map: {blank: null, set: 1}, on1: false, store: {port: null}}"),
            ("charts/db.tgz/Chart.yaml", "name: db"),
            ("charts/db.tgz/values.yaml", "{port: 1, top: null, map: {blank: null}}"),
            ("charts/off/Chart.yaml", "name: 'off'"),
        ];
        let files = files.map(|(path, text)| File { path: path.into(), content: text.into() });
        let staying =
            outcomes(&Tree::new(&files, &given), &given, embedded).into_iter().filter(|it| it.value.is_some());
        let mut paths: Vec<_> = staying.map(|it| [it.chart, it.keys].concat().join(".")).collect();
        paths.sort();
        paths
    }

    #[test]
    fn a_null_from_above_removes_a_default_and_any_other_stays() {
        assert_eq!(seen(json!({}), Embedded::Helm318), ["map.blank", "top"]);
        let given = json!({"top": null, "new": null, "map": {"blank": null, "set": null}});
        assert_eq!(seen(given, Embedded::Helm318), ["new"]);
    }

    #[test]
    fn helm_3_20_lets_a_null_over_a_nested_null_stay() {
        assert_eq!(seen(json!({}), Embedded::Helm320), ["map.blank", "store.map.blank", "top"]);
        let given = json!({"top": null, "map": {"blank": null, "set": null}});
        assert_eq!(seen(given, Embedded::Helm320), ["map.blank", "store.map.blank"]);
    }
}
