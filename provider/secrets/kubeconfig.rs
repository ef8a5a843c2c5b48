//! The credentials in a kubeconfig. Helm, a credential plugin or a server can quote them.

use serde_json::Value;

use super::{Redactor, is_credential_name};
use crate::object::json::{items, text};

pub fn learn_kubeconfig(secrets: &Redactor, kubeconfig: &Value) {
    for cluster in items(&kubeconfig["clusters"]).iter().map(|it| &it["cluster"]) {
        ["server", "proxy-url"].iter().for_each(|key| crate::secrets::learn_url(secrets, text(&cluster[key])));
    }
    for user in items(&kubeconfig["users"]).iter().map(|it| &it["user"]) {
        let settings = [user, &user["auth-provider"]["config"]].into_iter().filter_map(Value::as_object).flatten();
        let variables = items(&user["exec"]["env"]).iter().map(|it| (text(&it["name"]), text(&it["value"])));
        let words: Vec<_> = items(&user["exec"]["args"]).iter().map(text).collect();
        let next_words = words.iter().skip(1).chain([&""]);
        let options = words.iter().zip(next_words).filter(|(word, _)| word.starts_with('-'));
        let options = options.map(|(word, next)| word.split_once('=').unwrap_or((word, next)));
        for (name, value) in settings.map(|(key, value)| (key.as_str(), text(value))).chain(variables).chain(options) {
            let is_path_or_flag = name == "client-key" || value.starts_with("--");
            if is_credential_name(name) && !name.contains("authority") && !is_path_or_flag {
                secrets.add_inherited(name, value);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn credentials_are_masked_and_what_names_the_cluster_is_not() {
        let exec = json!({
            "args": ["get-token", "--cluster", "shop-production", "--client-secret", "canary-3", "--password=canary-4"],
            "env": [{"name": "AWS_PROFILE", "value": "deployers"}, {"name": "AWS_SECRET_ACCESS_KEY", "value": "canary-5"}],
        });
        let user =
            json!({"token": "canary-1", "auth-provider": {"config": {"refresh-token": "canary-2"}}, "exec": exec});
        let cluster = json!({"server": "https://api.example.com", "proxy-url": "http://me:canary-6@proxy"});
        let secrets = Redactor::default();
        learn_kubeconfig(&secrets, &json!({"clusters": [{"cluster": cluster}], "users": [{"user": user}]}));
        assert!((1..=6).all(|number| secrets.mask(&format!("canary-{number}")) == "[secret]"));
        let open = "https://api.example.com shop-production deployers";
        assert_eq!(secrets.mask(open), open);
    }
}
