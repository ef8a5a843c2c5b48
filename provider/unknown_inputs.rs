//! The inputs of a component, a Release or a provider that the package schema lacks, as those of a newer SDK.

use std::sync::LazyLock;

use serde_json::Value;

use crate::{
    kinds::lint::UnknownField,
    property::{Properties, PropertyPath, value},
};

static COMPONENTS: LazyLock<Value> = LazyLock::new(|| parse(include_str!("../sdk-schema/components.json")));
static RELEASE: LazyLock<Value> = LazyLock::new(|| parse(include_str!("../sdk-schema/release.json")));
static PROVIDER: LazyLock<Value> = LazyLock::new(|| parse(include_str!("../sdk-schema/provider.json")));

/// What the engine adds to a provider's inputs.
const OF_THE_ENGINE: [&str; 5] = ["version", "pluginDownloadURL", "pluginChecksums", "name", "parameterization"];

#[derive(Debug, thiserror::Error)]
#[error(
    "this provider does not know the input {}, and ignores it\n  next:  {}",
    .0.path,
    .0.nearest.as_ref().map_or_else(
        || "remove it, or upgrade the provider if a newer SDK has added it".to_owned(),
        |nearest| format!("use \"{nearest}\" if you meant that, or upgrade the provider if a newer SDK has added it"),
    )
)]
pub struct UnknownInput(UnknownField);

/// Every component takes a namespace, whether or not the SDKs offer it.
pub fn of_component(token: &str, inputs: &Properties) -> Vec<UnknownInput> {
    find(&COMPONENTS, &COMPONENTS["resources"][token]["inputProperties"], inputs, |key| key == "namespace")
}

pub fn of_release(token: &str, inputs: &Properties) -> Vec<UnknownInput> {
    find(&RELEASE, &RELEASE["resources"][token]["inputProperties"], inputs, |key| key == "checksum")
}

pub fn of_provider(inputs: &Properties) -> Vec<UnknownInput> {
    let is_other = |key: &str| OF_THE_ENGINE.contains(&key) || PROVIDER["stackSettings"].get(key).is_some();
    find(&PROVIDER, &PROVIDER["settings"], inputs, is_other)
}

/// The build has parsed the same text.
fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_default()
}

fn find(file: &Value, known: &Value, inputs: &Properties, is_allowed: impl Fn(&str) -> bool) -> Vec<UnknownInput> {
    let mut found = Vec::new();
    for (key, given) in inputs.0.iter().filter(|(key, _)| !is_allowed(key)) {
        found.extend(unless_known(known, &[key], given));
        let Some(name) = known[key]["$ref"].as_str().and_then(|it| it.strip_prefix("#/types/")) else { continue };
        // The engine gives a provider its nested settings as JSON text.
        let parsed = value::unwrapped(given).as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
        let nested = parsed.as_ref().unwrap_or(value::unwrapped(given));
        for (inner, given) in nested.as_object().into_iter().flatten() {
            found.extend(unless_known(&file["types"][name]["properties"], &[key, inner], given));
        }
    }
    found
}

fn unless_known(known: &Value, keys: &[&str], given: &Value) -> Option<UnknownInput> {
    let (known, key) = (known.as_object()?, *keys.last()?);
    let is_unknown = !known.contains_key(key) && !key.starts_with("__") && !value::unwrapped(given).is_null();
    let field = || UnknownField::new(PropertyPath::of_keys(keys), key, known.keys().map(String::as_str));
    is_unknown.then(|| UnknownInput(field()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn paths(found: Vec<UnknownInput>) -> Vec<String> {
        let mut paths: Vec<_> = found.iter().map(|it| it.0.path.to_string()).collect();
        paths.sort();
        paths
    }

    #[test]
    fn only_what_the_schema_lacks_and_the_program_sets_is_named() {
        let inputs = Properties::from_value(json!({
            "chart": "a", "kubeVersion": "1.30", "values": {"anything": 1}, "later": false, "unset": null, "__meta": 1,
            "repositoryOpts": value::secret(json!({"repo": "r", "token": "t"})),
        }));
        assert_eq!(paths(of_component("kubernetes:helm.sh/v4:Chart", &inputs)), ["later", "repositoryOpts.token"]);
        assert_eq!(
            paths(of_release("kubernetes:helm.sh/v3:Release", &inputs)),
            ["kubeVersion", "later", "repositoryOpts.token"]
        );
    }

    #[test]
    fn a_provider_has_the_engines_inputs_and_nested_ones_as_text() {
        let inputs = Properties::from_value(json!({
            "version": "4.35.2", "__internal": {}, "strictMode": "true", "contxt": "prod",
            "kubeClientSettings": r#"{"qps": 5, "retries": 2}"#,
        }));
        assert_eq!(paths(of_provider(&inputs)), ["contxt", "kubeClientSettings.retries"]);
        assert!(of_provider(&inputs).iter().any(|it| it.to_string().contains("use \"context\" if you meant that")));
    }
}
