//! A stack's state as `pulumi stack export` prints it, in which secrets are ciphertext.

use std::collections::HashMap;

use semver::Version;
use serde_json::{Map, Value};

use super::parse_version;
use crate::{
    environment::Environment,
    object::json::{items, text},
    property::{Properties, Urn, value},
    settings::Settings,
};

#[derive(Debug)]
pub struct Stack {
    pub name: String,
    pub export: Value,
    /// As `pulumi config --json` prints it, or why it would not. It may have changed since the last update.
    pub config: Result<Value, String>,
}

/// A resource of a Kubernetes provider, or such a provider itself.
pub struct Resource<'a> {
    pub urn: Urn,
    pub entry: &'a Value,
    pub children: Vec<&'a Value>,
    /// The version of the provider that the last update asked for.
    pub version: Option<Version>,
    /// Those of the next update, as far as they are not secret.
    pub settings: Option<Settings>,
    /// The state has a pending operation on it.
    pub is_interrupted: bool,
}

pub const PROVIDER: &str = "pulumi:providers:kubernetes";
pub const RELEASE: &str = "kubernetes:helm.sh/v3:Release";

impl Stack {
    pub fn resources(&self, environment: &Environment) -> Vec<Resource<'_>> {
        // What a stack has only read, or is about to delete, no update touches.
        let is_managed = |entry: &&Value| entry["external"] != true && entry["delete"] != true;
        let entries: Vec<_> = items(&self.export["deployment"]["resources"]).iter().filter(is_managed).collect();
        let providers = entries.iter().filter(|entry| entry["type"] == PROVIDER);
        let providers: HashMap<_, _> = providers.map(|entry| (text(&entry["urn"]), *entry)).collect();
        let mut children: HashMap<_, Vec<_>> = HashMap::new();
        for entry in &entries {
            children.entry(text(&entry["parent"])).or_default().push(*entry);
        }

        let mut resources = Vec::new();
        for entry in entries {
            let is_ours = entry["type"] == PROVIDER || text(&entry["type"]).starts_with("kubernetes:");
            let Some(urn) = text(&entry["urn"]).parse::<Urn>().ok().filter(|_| is_ours) else { continue };
            let children = children.remove(urn.as_str()).unwrap_or_default();
            // A component's provider is recorded only with its children. A reference is a URN and an ID.
            let mut references = [entry].into_iter().chain(children.iter().copied());
            let reference = references.find_map(|it| text(&it["provider"]).rsplit_once("::"));
            let provider = providers.get(urn.as_str()).or_else(|| providers.get(reference?.0)).copied();
            let version = provider.and_then(|it| parse_version(text(&it["inputs"]["version"])).ok());
            let mut inputs = self.inputs_of(provider);
            inputs.0.extend(version.as_ref().map(|version| ("version".to_owned(), version.to_string().into())));
            let settings = Settings::new(&inputs, environment).ok();
            let mut pending = items(&self.export["deployment"]["pending_operations"]).iter();
            let is_interrupted = pending.any(|it| it["resource"]["urn"] == entry["urn"]);
            resources.push(Resource { urn, entry, children, version, settings, is_interrupted });
        }
        resources
    }

    /// A default provider takes its inputs from the configuration.
    fn inputs_of(&self, provider: Option<&Value>) -> Properties {
        let is_default = |urn: Urn| urn.name() == "default" || urn.name().starts_with("default_");
        let is_explicit = provider.is_some_and(|it| !text(&it["urn"]).parse().is_ok_and(is_default));
        let inputs: Map<_, _> = match &self.config {
            Ok(Value::Object(config)) if !is_explicit => config
                .iter()
                .filter_map(|(key, it)| Some((key.strip_prefix("kubernetes:")?.to_owned(), it.get("value")?.clone())))
                .collect(),
            _ => provider.and_then(|it| it["inputs"].as_object()).cloned().unwrap_or_default(),
        };
        Properties(inputs.into_iter().filter(|(_, input)| !value::is_secret(input)).collect())
    }
}

impl Resource<'_> {
    pub fn is(&self, types: &[&str]) -> bool {
        types.contains(&self.urn.type_token())
    }

    pub fn is_from_before(&self, minor: u64) -> bool {
        self.version.as_ref().is_some_and(|version| (version.major, version.minor) < (4, minor))
    }

    pub fn has_setting(&self, is_on: impl FnOnce(&Settings) -> bool) -> bool {
        self.settings.as_ref().is_some_and(is_on)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_resource_has_the_version_of_its_provider_and_the_settings_of_the_next_update() {
        let urn = |type_token: &str, name: &str| format!("urn:pulumi:dev::test::{type_token}::{name}");
        let provider = |name, inputs| json!({"urn": urn(PROVIDER, name), "type": PROVIDER, "inputs": inputs});
        let release =
            |name, by| json!({"urn": urn(RELEASE, name), "type": RELEASE, "provider": urn(PROVIDER, by) + "::1"});
        let resources = json!([
            provider("default_4_24_1", json!({"version": "4.24.1", "namespace": "then"})),
            provider("own", json!({"version": "4.32.0", "namespace": "own", "context": value::secret("a".into())})),
            release("a", "default_4_24_1"),
            release("b", "own"),
            {"urn": urn(RELEASE, "read"), "type": RELEASE, "external": true},
            {"urn": urn("aws:s3:Bucket", "other"), "type": "aws:s3:Bucket"},
        ]);
        let seen = |config| {
            let stack = Stack { name: "dev".into(), export: json!({"deployment": {"resources": resources}}), config };
            let describe = |it: &Resource<'_>| {
                let connection = it.settings.clone().unwrap().connection;
                assert_eq!(connection.context, None);
                format!("{} {} {}", it.urn.name(), it.is_from_before(30), connection.namespace.unwrap())
            };
            stack.resources(&Environment::default()).iter().skip(2).map(describe).collect::<Vec<_>>()
        };
        assert_eq!(seen(Ok(json!({"kubernetes:namespace": {"value": "now"}}))), ["a true now", "b false own"]);
        assert_eq!(seen(Err("no passphrase".into())), ["a true then", "b false own"]);
    }
}
