//! Checking a provider's configuration.

use serde_json::Value;

use crate::{environment::Environment, lifecycle::CheckFailure, property::Properties};

pub const RENDER_DIRECTORY: &str = "renderYamlToDirectory";
/// The keys that choose a cluster.
pub const CLUSTER_KEYS: [&str; 3] = ["cluster", "context", "kubeconfig"];

fn is_true(value: Option<&Value>) -> bool {
    value.is_some_and(|it| it == true || it == "true")
}

pub(super) fn given<'a>(config: &'a Properties, key: &str) -> Option<&'a Value> {
    config.get(key).filter(|value| *value != "")
}

pub fn check(config: &Properties, is_default_provider: bool, environment: &Environment) -> Vec<CheckFailure> {
    let mut failures = Vec::new();
    let mut fail =
        |property: &str, reason: String| failures.push(CheckFailure { property: property.to_owned(), reason });
    // The stack's own setting also binds explicit providers, which do not inherit it as an input.
    let stack: Value =
        environment.get("PULUMI_CONFIG").and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default();
    if is_true(config.get("strictMode").or(stack.get("strictMode")).or(stack.get("kubernetes:strictMode"))) {
        if is_default_provider {
            fail("", "strict mode prohibits default provider".to_owned());
        }
        for key in
            ["kubeconfig", "context"].into_iter().filter(|key| !is_default_provider && given(config, key).is_none())
        {
            fail(key, format!("strict mode requires Provider \"{key}\" argument"));
        }
    }
    if given(config, RENDER_DIRECTORY).is_some() {
        // The SDKs copy the variable into the inputs by themselves.
        let is_ambient =
            |key| key == "kubeconfig" && config.text(key).is_some_and(|it| Some(it) == environment.get("KUBECONFIG"));
        for key in CLUSTER_KEYS.into_iter().filter(|key| given(config, key).is_some() && !is_ambient(*key)) {
            fail(key, format!("\"{key}\" arg is not compatible with \"{RENDER_DIRECTORY}\" arg"));
        }
    } else if is_true(config.get("alwaysRender")) {
        fail("alwaysRender", format!("\"alwaysRender\" requires \"{RENDER_DIRECTORY}\" to be set"));
    }
    failures
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn reasons(config: Value, is_default: bool, variables: &[(&str, &str)]) -> Vec<String> {
        let failures = check(&Properties::from_value(config), is_default, &variables.iter().copied().collect());
        failures.into_iter().map(|failure| failure.reason).collect()
    }

    #[test]
    fn strict_mode_of_the_stack_binds_every_provider() {
        let stack = [("PULUMI_CONFIG", r#"{"strictMode":"true"}"#)];
        assert_eq!(reasons(json!({}), true, &stack), ["strict mode prohibits default provider"]);
        assert_eq!(
            reasons(json!({"kubeconfig": "k"}), false, &stack),
            ["strict mode requires Provider \"context\" argument"]
        );
        assert!(reasons(json!({"strictMode": false}), true, &stack).is_empty());
    }

    #[test]
    fn rendering_goes_with_no_cluster_but_the_ambient_one() {
        let config = json!({RENDER_DIRECTORY: "out", "kubeconfig": "k"});
        assert!(reasons(config.clone(), false, &[("KUBECONFIG", "k")]).is_empty());
        assert_eq!(
            reasons(config, false, &[]),
            ["\"kubeconfig\" arg is not compatible with \"renderYamlToDirectory\" arg"]
        );
        assert_eq!(
            reasons(json!({"alwaysRender": "true"}), false, &[]),
            ["\"alwaysRender\" requires \"renderYamlToDirectory\" to be set"]
        );
    }
}
