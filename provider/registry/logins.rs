//! The logins in a Pod's pull Secrets that the kubelet would try for an image.

use base64::{Engine, engine::general_purpose::STANDARD};
use oci_client::{Reference, secrets::RegistryAuth};
use serde_json::Value;

use crate::object::{Object, json::text};

const DOCKER_HUB: [&str; 3] = ["docker.io", "index.docker.io", "registry-1.docker.io"];

pub fn for_image(image: &Reference, pull_secrets: &[Object]) -> Vec<RegistryAuth> {
    let lists: Vec<_> = pull_secrets.iter().filter_map(entries).collect();
    let entries = lists.iter().filter_map(Value::as_object).flatten();
    entries.filter(|(key, _)| covers(key, image)).filter_map(|(_, entry)| login(entry)).collect()
}

/// A Secret that the run has yet to write may have `stringData`.
fn entries(secret: &Object) -> Option<Value> {
    let file = |key: &str| match secret.value()["stringData"][key].as_str() {
        Some(plain) => serde_json::from_str::<Value>(plain).ok(),
        None => serde_json::from_slice(&STANDARD.decode(secret.value()["data"][key].as_str()?).ok()?).ok(),
    };
    file(".dockerconfigjson").and_then(|it| it.get("auths").cloned()).or_else(|| file(".dockercfg"))
}

/// A key is a host, in which `*` stands for one label, with an optional scheme, port and path.
fn covers(key: &str, image: &Reference) -> bool {
    let key = key.split_once("://").map_or(key, |(_, rest)| rest);
    let (host, path) = key.split_once('/').unwrap_or((key, ""));
    let path = ["v1/", "v2/"].iter().find_map(|it| path.strip_prefix(it)).unwrap_or(path);
    let labels = |host: &str| host.split(['.', ':']).map(str::to_owned).collect::<Vec<_>>();
    let (patterns, labels) = (labels(host), labels(image.registry()));
    let is_match = |(pattern, label): (&String, &String)| glob::Pattern::new(pattern).is_ok_and(|it| it.matches(label));
    let is_same_host = patterns.len() == labels.len() && patterns.iter().zip(&labels).all(is_match);
    let is_hub = DOCKER_HUB.contains(&host) && DOCKER_HUB.contains(&image.registry());
    (is_same_host || is_hub) && image.repository().starts_with(path)
}

fn login(entry: &Value) -> Option<RegistryAuth> {
    let (user, password) = match text(&entry["auth"]) {
        "" => (entry["username"].as_str()?.to_owned(), text(&entry["password"]).to_owned()),
        both => {
            let both = String::from_utf8(STANDARD.decode(both).ok()?).ok()?;
            both.split_once(':').map(|(user, password)| (user.to_owned(), password.to_owned()))?
        }
    };
    Some(RegistryAuth::Basic(user, password))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_login_goes_only_to_its_own_registry() {
        for (key, image, expected) in [
            ("registry.test", "registry.test/shop/web:1", true),
            ("https://registry.test/v2/", "registry.test/web", true),
            ("registry.test/shop", "registry.test/shop/web", true),
            ("registry.test/shop", "registry.test/lab/web", false),
            ("*.registry.test", "eu.registry.test/web", true),
            ("*.test", "eu.registry.test/web", false),
            ("registry.test", "registry.test:5000/web", false),
            ("registry.test", "registry.test.example/web", false),
            ("https://index.docker.io/v1/", "nginx", true),
            ("https://index.docker.io/v1/", "registry.test/nginx", false),
        ] {
            assert_eq!(covers(key, &image.parse().unwrap()), expected, "{key} {image}");
        }
    }

    #[test]
    fn both_types_of_secret_and_both_forms_of_login_are_read() {
        let new = json!({"auths": {"registry.test": {"auth": STANDARD.encode("ci:a:b")}}}).to_string();
        let old = json!({"registry.test": {"username": "old", "password": "c"}}).to_string();
        let secrets = [
            json!({"data": {".dockerconfigjson": STANDARD.encode(new)}}),
            json!({"data": {".dockerconfigjson": "damaged"}}),
            json!({"stringData": {".dockercfg": old}}),
        ];
        let basic = |user: &str, password: &str| RegistryAuth::Basic(user.into(), password.into());
        let found = for_image(&"registry.test/web".parse().unwrap(), &secrets.map(Object::new));
        assert_eq!(found, [basic("ci", "a:b"), basic("old", "c")]);
    }
}
