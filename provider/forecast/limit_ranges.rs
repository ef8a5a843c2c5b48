//! What a LimitRange does to a Pod or a claim, for one that the run itself brings and no dry run can meet.

use serde_json::Value;

use super::PlannedCluster;
use crate::{
    diagnosis::{
        scheduling::demand::{nanos, share},
        wording::plain,
    },
    object::{Gvk, Object, Quantity, template},
    property::value::{contains_unknown, is_unknown_text},
};

/// The entries of a namespace's LimitRanges.
pub(super) struct Limits<'a>(Vec<&'a Value>);

impl<'a> Limits<'a> {
    /// Nothing unless the run writes one there, and all of them are known.
    pub fn brought(cluster: &PlannedCluster<'a>, namespace: Option<&str>) -> Option<Self> {
        let namespace = Some(namespace.filter(|it| !is_unknown_text(it))?);
        let written = cluster.planned.of_kind(&Gvk::new("v1", "LimitRange"), namespace);
        let written: Vec<_> = written.into_iter().map(|it| &*it.object).collect();
        written.first()?;
        let all = cluster.list("v1", "LimitRange", namespace).unwrap_or(written);
        let is_known = |it: &&Object| {
            it.namespace() == namespace
                && !contains_unknown(&it.value()["spec"])
                && !cluster.planned.is_vague(&it.reference())
        };
        all.iter().all(is_known).then(|| Self(all.iter().flat_map(|it| it.list_at("/spec/limits")).collect()))
    }

    fn of_type(&self, name: &'static str) -> impl Iterator<Item = &'a Value> {
        self.0.iter().copied().filter(move |it| it["type"] == name)
    }

    /// The Pod as it is admitted. Nothing if its amounts are not known.
    pub fn defaulted(&self, pod_spec: &Value) -> Option<Value> {
        let is_open = |it: &Value| !it.is_object() || contains_unknown(&it["resources"]);
        if template::containers(pod_spec).any(is_open) || !pod_spec["resources"].is_null() {
            return None;
        }
        let mut spec = pod_spec.as_object()?.clone();
        let lists = spec.iter_mut().filter(|(key, _)| matches!(key.as_str(), "containers" | "initContainers"));
        for container in lists.filter_map(|(_, list)| list.as_array_mut()).flatten() {
            let own = &container["resources"];
            let defaults = |fields: &'static [&str]| {
                self.of_type("Container").flat_map(move |it| fields.iter().map(|key| &it[key]))
            };
            // The API server fills a LimitRange's own gaps in this order.
            let limits =
                first_of([&own["limits"]].into_iter().chain(defaults(&["default", "max"]).map(|it| it as &Value)));
            let fallbacks = defaults(&["defaultRequest", "default", "max", "min"]).map(|it| it as &Value);
            let requests = first_of([&own["requests"], &own["limits"]].into_iter().chain(fallbacks));
            container["resources"] = serde_json::json!({"limits": limits, "requests": requests});
        }
        Some(spec.into())
    }

    /// In the API server's words, for a Pod that is [`Self::defaulted`].
    pub fn violation(&self, pod_spec: &Value) -> Option<String> {
        let of_container = |container: &Value| {
            let resources = &container["resources"];
            let amount = |side: &str, name: &str| Quantity::from_value(&resources[side][name]).ok();
            let above_limit = entries(&resources["requests"]).find_map(|(name, request)| {
                let limit = amount("limits", name).filter(|it| it.nanos() < nanos(request))?;
                Some(format!(
                    "the request of container {}, {}, must be less than or equal to {name} limit of {limit}",
                    container["name"],
                    plain(request)
                ))
            });
            self.of_type("Container").find_map(|it| beyond(it, "Container", &amount)).or(above_limit)
        };
        template::containers(pod_spec).find_map(of_container).or_else(|| {
            self.of_type("Pod").find_map(|limit| {
                beyond(limit, "Pod", &|side, name| {
                    let bound = ["max", "min"].iter().find_map(|it| Quantity::from_value(&limit[it][name]).ok())?;
                    Some(share(pod_spec, &format!("{side}.{name}"))).filter(|it| *it > 0).map(|it| bound.with_nanos(it))
                })
            })
        })
    }

    pub fn violation_by_claim(&self, claim_spec: &Value) -> Option<String> {
        let size = Quantity::from_value(&claim_spec["resources"]["requests"]["storage"]).ok()?;
        let found = self
            .of_type("PersistentVolumeClaim")
            .find_map(|it| beyond(it, "PersistentVolumeClaim", &|_, _| Some(size)));
        found.map(|it| it.replace("but limit is", "but request is"))
    }
}

fn entries(map: &Value) -> impl Iterator<Item = (&String, &Value)> {
    map.as_object().into_iter().flatten()
}

/// Each key with the value of the first map that has it.
fn first_of<'v>(maps: impl Iterator<Item = &'v Value>) -> Value {
    let mut all = serde_json::Map::new();
    for (key, value) in maps.flat_map(entries) {
        all.entry(key).or_insert_with(|| value.clone());
    }
    all.into()
}

/// `amount` takes `limits` or `requests`, and a resource.
fn beyond(limit: &Value, holder: &str, amount: &dyn Fn(&str, &str) -> Option<Quantity>) -> Option<String> {
    let bounds = [("max", "maximum", "limit", 1), ("min", "minimum", "request", -1)];
    let out_of_bounds = bounds.into_iter().find_map(|(bound, word, side, sign)| {
        entries(&limit[bound]).find_map(|(name, allowed)| {
            let given = amount(&format!("{side}s"), name)
                .filter(|it| it.nanos().saturating_sub(nanos(allowed)).signum() == sign)?;
            Some(format!("{word} {name} usage per {holder} is {}, but {side} is {given}", plain(allowed)))
        })
    });
    out_of_bounds.or_else(|| {
        entries(&limit["maxLimitRequestRatio"]).find_map(|(name, most)| {
            let [limit, request] = [amount("limits", name)?, amount("requests", name)?].map(|it| it.nanos() as f64);
            let ratio = limit / request;
            (request > 0.0 && ratio > nanos(most) as f64 / 1e9).then(|| {
                format!(
                    "{name} max limit to request ratio per {holder} is {}, but provided ratio is {ratio:.2}",
                    plain(most)
                )
            })
        })
    })
}
