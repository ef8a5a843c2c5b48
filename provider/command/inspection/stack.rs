//! The objects and the Helm releases of a Pulumi stack, by their providers.

use serde_json::Value;

use super::Aim;
use crate::{
    object::{
        Gvk, Object, ObjectRef,
        annotation::HELM_HOOK,
        json::{self, items, text},
    },
    process::{self, pulumi},
    property::{Properties, Urn, exported::revealed, value},
    secrets::{self, Redactor},
};

const PROVIDER: &str = "pulumi:providers:kubernetes";
const RELEASE: &str = "kubernetes:helm.sh/v3:Release";

pub struct Stack {
    pub name: String,
    pub providers: Vec<Provider>,
    /// Why its secrets are still encrypted.
    pub locked: Option<String>,
    /// The resources that an update is at work on, or was when it was killed.
    pub pending: Vec<String>,
}

pub struct Provider {
    pub urn: Urn,
    /// As of the last update, which is where the objects are. `None` if they are encrypted.
    pub inputs: Option<Properties>,
    pub resources: Vec<Resource>,
}

pub struct Resource {
    pub urn: Urn,
    pub aim: Aim,
    /// Empty for a release, or if the state does not tell.
    pub uid: String,
    /// It goes by itself when it is done.
    pub may_be_gone: bool,
}

impl Stack {
    /// An empty name is the selected stack. Its secrets are added to `secrets`, and are only ever in memory.
    pub async fn read(name: &str, secrets: &Redactor) -> Result<Self, process::Error> {
        let export = async |shows_secrets| {
            let printed = pulumi::export(name, shows_secrets, secrets).output().await?;
            json::parse::<Value>(&printed).map_err(|_| process::Error::Failed("`pulumi` printed no state".into()))
        };
        let stored = export(false).await?;
        let (state, locked) = match revealed(&stored) {
            Some(state) => (state, None),
            None => match export(true).await.map(|it| revealed(&it)) {
                Ok(Some(state)) => (state, None),
                Ok(None) => (stored, Some("`pulumi` did not decrypt them".to_owned())),
                Err(error) => (stored, Some(error.to_string())),
            },
        };
        Ok(Self::new(name, &state["deployment"], locked, secrets))
    }

    fn new(name: &str, deployment: &Value, locked: Option<String>, secrets: &Redactor) -> Self {
        let entries = items(&deployment["resources"]);
        entries.iter().filter(|_| locked.is_none()).for_each(|entry| learn(entry, secrets));
        let provider = |entry: &Value| {
            let (urn, inputs) = (text(&entry["urn"]).parse::<Urn>().ok()?, &entry["inputs"]);
            // After a replacement that has failed, two have one URN.
            let reference = format!("{}::{}", urn.as_str(), text(&entry["id"]));
            let resources: Vec<_> =
                entries.iter().filter(|it| it["provider"] == *reference).filter_map(resource).collect();
            let inputs = if locked.is_some() { revealed(inputs) } else { Some(inputs.clone()) };
            (!resources.is_empty()).then(|| Provider { urn, inputs: inputs.map(Properties::from_value), resources })
        };
        let urn = |entry: &Value| text(&entry["urn"]).parse::<Urn>().ok();
        let pending = items(&deployment["pending_operations"]).iter().filter_map(|it| urn(&it["resource"]));
        Self {
            name: entries.first().and_then(urn).map_or(name.to_owned(), |it| it.stack().to_owned()),
            providers: entries.iter().filter(|it| is_provider(it)).filter_map(provider).collect(),
            pending: pending.map(|it| it.name().to_owned()).collect(),
            locked,
        }
    }
}

/// That of a package of typed CRDs has the package's name outside, and this plugin's inside.
fn is_provider(entry: &Value) -> bool {
    entry["type"] == PROVIDER || entry["inputs"]["__internal"]["name"] == "kubernetes"
}

/// A container can print the secret of any package's resource.
fn learn(entry: &Value, secrets: &Redactor) {
    for properties in ["inputs", "outputs"].map(|key| Properties::from_value(entry[key].clone())) {
        if is_provider(entry) {
            secrets::learn_config(secrets, &properties)
        } else {
            secrets::learn(secrets, &properties)
        }
    }
}

/// `None` for what the stack has only read or is about to delete, and for a component.
fn resource(entry: &Value) -> Option<Resource> {
    let is_managed = entry["custom"] == true && entry["external"] != true && entry["delete"] != true;
    let urn = text(&entry["urn"]).parse::<Urn>().ok().filter(|_| is_managed && entry["viewOf"].is_null())?;
    let (id, stored) = (text(&entry["id"]), Object::new(value::plain(entry["outputs"].clone())));
    if urn.type_token() == RELEASE {
        let (namespace, name) = id.split_once('/')?;
        let aim = Aim::Release { namespace: namespace.to_owned(), name: name.to_owned() };
        return Some(Resource { urn, aim, uid: String::new(), may_be_gone: false });
    }
    let declared = || Gvk::from_token(urn.type_token()).map(|it| it.without_suffix("Patch").unwrap_or(it));
    let gvk = if stored.kind().is_empty() || stored.api_version().is_empty() { declared()? } else { stored.gvk() };
    let named = ObjectRef::from_id(gvk, id);
    let namespace = named.namespace.clone().or(stored.namespace().map(str::to_owned));
    Some(Resource {
        urn,
        aim: Aim::Object(ObjectRef { namespace, ..named }),
        uid: stored.uid().to_owned(),
        may_be_gone: stored.at("/spec/ttlSecondsAfterFinished").is_some() || stored.annotation(HELM_HOOK).is_some(),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::object::json::overlay;

    #[test]
    fn each_managed_resource_is_under_its_own_provider() {
        let urn = |type_: &str, name: &str| format!("urn:pulumi:dev::shop::{type_}::{name}");
        let provider = |type_, id, inputs| json!({"urn": urn(type_, "p"), "type": type_, "id": id, "inputs": inputs});
        let resource = |type_, name, by: &str, more| {
            let (provider, id) = by.split_once(' ').unwrap();
            let provider = format!("{}::{id}", urn(&format!("pulumi:providers:{provider}"), "p"));
            let mut entry =
                json!({"urn": urn(type_, name), "custom": true, "id": format!("a/{name}"), "provider": provider});
            overlay(&mut entry, more);
            entry
        };
        let map = "kubernetes:core/v1:ConfigMap";
        let route = json!({"outputs": {"apiVersion": "a.io/v1", "kind": "Route"}});
        let resources = json!([
            provider(PROVIDER, "1", json!({})),
            provider(PROVIDER, "2", json!({})),
            provider(PROVIDER, "unused", json!({})),
            provider("pulumi:providers:crds", "3", json!({"__internal": {"name": "kubernetes"}})),
            provider("pulumi:providers:aws", "4", json!({})),
            resource("kubernetes:core/v1:ConfigMapPatch", "patch", "kubernetes 1", json!({})),
            resource(RELEASE, "site", "kubernetes 2", json!({})),
            resource(map, "read", "kubernetes 2", json!({"external": true})),
            resource(map, "replaced", "kubernetes 2", json!({"delete": true})),
            resource("crds:a.io/v1:Route", "route", "crds 3", route),
            resource("aws:s3:Bucket", "bucket", "aws 4", json!({"outputs": {"key": value::secret("walrus".into())}})),
        ]);
        let secrets = Redactor::default();
        let stack = Stack::new("", &json!({"resources": resources}), None, &secrets);
        let name = |it: &Resource| [it.aim.target().kind, it.aim.target().name].join("/");
        let found = Vec::from_iter(stack.providers.iter().map(|it| Vec::from_iter(it.resources.iter().map(name))));
        assert_eq!(found, [["ConfigMap/patch"], ["Release/site"], ["Route/route"]]);
        assert_eq!((stack.name.as_str(), secrets.mask("a walrus").as_str()), ("dev", "a [secret]"));
    }
}
