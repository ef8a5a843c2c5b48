//! What it takes to bring a live CRD to the form that a chart ships.

use serde_json::Value;

use crate::{
    fields::compare::{Nulls, compare},
    kinds::{api_types::Shape, defaults::remove_defaults, normalize::essence},
    object::{Object, json::text},
    property::PropertyPath,
};

const CA_BUNDLE: [&str; 5] = ["spec", "conversion", "webhook", "clientConfig", "caBundle"];

/// The live CRD with the chart's spec, labels and annotations. A conversion webhook stays as far as the chart leaves it
/// open, because an operator or an injector fills it in.
pub fn upgraded(live: &Object, shipped: &Object) -> Object {
    let mut crd = live.clone();
    crd.set(&["spec"], shipped.value()["spec"].clone());
    if shipped.at("/spec/conversion").is_none() {
        live.at("/spec/conversion").into_iter().for_each(|it| crd.set(&["spec", "conversion"], it.clone()));
    } else if let Some(bundle) = live.str_at(&format!("/{}", CA_BUNDLE.join("/")))
        && let Some(client) = shipped.at("/spec/conversion/webhook/clientConfig")
        // `Cg==` is a line break, which generators leave as a placeholder.
        && matches!(text(&client["caBundle"]), "" | "Cg==")
    {
        crd.set(&CA_BUNDLE, bundle);
    }
    for map in ["labels", "annotations"] {
        for (key, value) in shipped.value()["metadata"][map].as_object().into_iter().flatten() {
            crd.set(&["metadata", map, key], value.clone());
        }
    }
    crd
}

/// Where the specs differ, as the server would store them.
pub fn differences(live: &Object, upgraded: &Object) -> Vec<PropertyPath> {
    let [old, new] = [live, upgraded].map(|crd| {
        let mut crd = crd.clone();
        let shape = Shape::of(&crd.gvk());
        essence(crd.value_mut(), shape);
        remove_defaults(&mut crd);
        Value::from_iter([("spec", crd.remove(&["spec"]).unwrap_or_default())])
    });
    compare(&old, &new, Nulls::Absent).into_iter().map(|(path, _)| path).collect()
}

/// The versions in which objects may be stored, and which the chart's CRD lacks.
pub fn lost_versions<'a>(live: &'a Object, shipped: &Object) -> Vec<&'a str> {
    let is_kept = |name: &str| shipped.list_at("/spec/versions").iter().any(|version| version["name"] == name);
    live.list_at("/status/storedVersions").iter().map(text).filter(|name| !is_kept(name)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn crd(spec: Value) -> Object {
        Object::new(json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "spec": spec}))
    }

    fn changed(live: Value, shipped: Value) -> Vec<String> {
        let live = crd(live);
        differences(&live, &upgraded(&live, &crd(shipped))).iter().map(ToString::to_string).collect()
    }

    #[test]
    fn what_the_server_or_an_injector_fills_in_is_no_difference() {
        let webhook = |client| json!({"strategy": "Webhook", "webhook": {"clientConfig": client}});
        let live = json!({
            "names": {"kind": "Widget", "singular": "widget", "listKind": "WidgetList"},
            "conversion": webhook(json!({"caBundle": "YQ==", "service": {"name": "a", "port": 443}})),
        });
        let shipped = |conversion| json!({"names": {"kind": "Widget"}, "conversion": conversion, "unknown": 1});
        assert!(changed(live.clone(), shipped(Value::Null)).is_empty());
        assert!(changed(live.clone(), shipped(webhook(json!({"service": {"name": "a"}})))).is_empty());
        assert_eq!(
            changed(live, shipped(webhook(json!({"caBundle": "Cg==", "service": {"name": "b"}})))),
            ["spec.conversion.webhook.clientConfig.service.name"]
        );
    }
}
