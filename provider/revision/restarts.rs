//! The new data in a revision's ConfigMaps and Secrets, and which of its own workloads must restart for that.
//!
//! It goes by the records alone, so a failed or killed revision loses no restart, and going back from one restarts again.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    history::History,
    record::{self, Record},
};
use crate::{
    kinds::{
        normalize::normalize,
        replacement::{OnNewData, is_config},
    },
    object::{Object, ObjectRef, template},
    plan::rollout::{self, Need},
    settings::Settings,
};

/// What is new in one ConfigMap or Secret.
#[derive(Default)]
pub struct NewData {
    pub keys: BTreeSet<String>,
    /// By `rollOnConfigChange`.
    pub is_eager: bool,
}

/// The objects of a revision.
pub struct Revision<'a> {
    pub history: &'a History,
    pub objects: &'a [Object],
    pub namespace: &'a str,
    pub settings: &'a Settings,
}

impl Revision<'_> {
    /// Its workloads, each with one object whose new data its Pods would not see. A new template, such as by a chart's
    /// own checksum, restarts them anyway.
    pub fn restarts(&self) -> BTreeMap<ObjectRef, ObjectRef> {
        let mut due = BTreeMap::new();
        for earlier in self.base() {
            let new_data = self.new_since([earlier]);
            for workload in self.objects.iter().filter(|it| !new_data.is_empty() && rollout::is_workload(&it.gvk())) {
                let own = record::reference(workload, self.namespace);
                let keeps_pods =
                    self.before(earlier, workload).is_some_and(|it| template::of(it) == template::of(workload));
                let is_read = |(config, data): &(&ObjectRef, &NewData)| {
                    config.namespace == own.namespace
                        && rollout::need(workload, config, Some(&data.keys), data.is_eager) == Need::Yes
                };
                due.extend(
                    new_data.iter().find(is_read).filter(|_| keeps_pods).map(|(config, _)| (own, config.clone())),
                );
            }
        }
        due
    }

    /// What any other workload may not have seen.
    pub fn new_data(&self) -> BTreeMap<ObjectRef, NewData> {
        self.new_since(self.base())
    }

    fn base(&self) -> impl Iterator<Item = &Record> {
        self.history.base.iter().filter(|it| !it.has_written_nothing())
    }

    fn new_since<'a>(&self, records: impl IntoIterator<Item = &'a Record>) -> BTreeMap<ObjectRef, NewData> {
        let mut found: BTreeMap<_, NewData> = BTreeMap::new();
        for earlier in records {
            for new in self.objects.iter().filter(|it| is_config(&it.gvk())) {
                let policy = OnNewData::of(new, self.settings);
                let Some(old) = self.before(earlier, new).filter(|old| policy.rolls() && *old != new) else { continue };
                let data = found.entry(record::reference(new, self.namespace)).or_default();
                data.keys.extend(rollout::differing_keys(&stored(old), &stored(new), |_, _| true));
                data.is_eager = policy == OnNewData::RollAll;
            }
        }
        found.retain(|_, data| !data.keys.is_empty());
        found
    }

    fn before<'a>(&self, earlier: &'a Record, new: &Object) -> Option<&'a Object> {
        let reference = |object| record::reference(object, self.namespace);
        earlier.objects.iter().find(|it| it.name() == new.name() && reference(it).is_same(&reference(new)))
    }
}

/// With `stringData` in `data`.
fn stored(manifest: &Object) -> Object {
    let mut object = manifest.clone();
    normalize(&mut object);
    object
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn chart(data: Value, image: &str) -> Vec<Object> {
        let web = |name: &str, source: Value| {
            let pod = json!({"containers": [{"name": "main", "image": image, "env": [{"valueFrom": source}]}]});
            json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": {"template": {"spec": pod}}})
        };
        let mut secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}});
        crate::object::json::overlay(&mut secret, data);
        let reads = |key| json!({"secretKeyRef": {"name": "login", "key": key}});
        [secret, web("web", reads("a")), web("other", reads("b"))].map(Object::new).into()
    }

    fn record(objects: Vec<Object>) -> Record {
        let mut record = Record::default();
        record.objects = objects;
        record
    }

    #[test]
    fn a_workload_restarts_if_some_revision_may_have_left_its_pods_with_other_data() {
        let with = |value: &str, image| chart(json!({"stringData": {"a": value, "b": "same"}}), image);
        let encoded = chart(json!({"data": {"a": "MQ==", "b": "c2FtZQ=="}}), "v1");
        let mut exempt = with("2", "v1");
        exempt[0].set(&["metadata", "annotations", "pulumi.com/rollOnConfigChange"], "false");
        let settings = Settings::new(&Default::default(), &Default::default()).unwrap();
        for (case, base, new, restarts) in [
            ("new data", vec![with("1", "v1")], with("2", "v1"), true),
            ("the same data in another form", vec![with("1", "v1")], encoded, false),
            ("a new template too", vec![with("1", "v1")], with("2", "v2"), false),
            ("opted out", vec![with("1", "v1")], exempt, false),
            ("back from a failure", vec![with("1", "v1"), with("2", "v1")], with("1", "v1"), true),
            ("a failure tried again", vec![with("1", "v1"), with("2", "v2")], with("2", "v2"), false),
        ] {
            let base = base.into_iter().map(record).collect();
            let history = &History { base, ..History::default() };
            let found = Revision { history, objects: &new, namespace: "shop", settings: &settings }.restarts();
            let names: Vec<_> = found.keys().map(|it| it.name.as_str()).collect();
            assert_eq!(names, Vec::from_iter(restarts.then_some("web")), "{case}");
        }
    }
}
