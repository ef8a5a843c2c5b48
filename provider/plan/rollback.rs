//! Whether a workload goes back after a failed update, and what its error says of that.

use std::collections::BTreeMap;

use super::{
    config_use::{Use, use_of},
    rollout::{differing_keys, is_workload},
};
use crate::{
    kinds::replacement::is_config,
    object::{
        Object, ObjectRef,
        annotation::{AUTONAMED, ROLLBACK_ON_FAILURE},
        json::text,
        template,
    },
    ownership::{
        changes::{Change, Fate},
        entries,
    },
    property::value::is_unknown_text,
    terminal::some_of,
};

const MOST_NAMED: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    /// Nobody has said.
    Unset,
    Never,
    IfSafe,
    Always,
}

impl Policy {
    pub fn of(inputs: &Object, setting: bool) -> Self {
        match inputs.annotation(ROLLBACK_ON_FAILURE) {
            Some("always") => Self::Always,
            Some("true") => Self::IfSafe,
            Some("false") => Self::Never,
            _ if setting => Self::IfSafe,
            _ => Self::Unset,
        }
    }

    pub fn is_on(self) -> bool {
        matches!(self, Self::IfSafe | Self::Always)
    }
}

/// For Check.
pub fn annotation_warning(inputs: &Object, is_patch: bool) -> Option<String> {
    let problem = match inputs.annotation(ROLLBACK_ON_FAILURE).filter(|it| !is_unknown_text(it))? {
        "false" => return None,
        "true" | "always" if is_workload(&inputs.gvk()) && !is_patch => return None,
        "true" | "always" => "only a Deployment, a StatefulSet or a DaemonSet goes back, and no Patch".to_owned(),
        other => format!("{other:?} is not \"true\", \"false\" or \"always\""),
    };
    Some(format!("{ROLLBACK_ON_FAILURE} is ignored: {problem}"))
}

/// Whether [`change_by`] can make anything of a write of this object.
pub fn is_of_interest(object: &Object) -> bool {
    is_config(&object.gvk()) || is_workload(&object.gvk())
}

/// What a write has changed in a ConfigMap, a Secret or a workload.
pub fn change_by(before: Option<&Object>, after: &Object) -> Option<Change> {
    let object = after.reference();
    if is_config(&object.gvk) {
        let keys = before.map(|before| differing_keys(before, after, |_, _| true));
        let is_change = keys.as_ref().map_or(!after.flag(AUTONAMED), |keys| !keys.is_empty());
        is_change.then_some(Change::Data { config: object, keys })
    } else {
        let is_change = is_workload(&object.gvk) && before.and_then(template::of) != template::of(after);
        is_change.then_some(Change::Template(object, Fate::Stays))
    }
}

/// Whether the Pods of a template would get changed data.
pub fn is_read(change: &Change, workload: &Object, namespace: Option<&str>) -> bool {
    matches!(change, Change::Data { config, keys }
        if config.namespace.as_deref() == namespace && use_of(workload, config, keys.as_ref()) > Use::Named)
}

/// What a killed run has done to a Job, a ConfigMap or a Secret, as far as its times tell. That run found the workload
/// as `stored`, and left it as `live`.
pub fn change_by_killed_run(object: &Object, stored: &Object, (live, manager): (&Object, &str)) -> Option<Change> {
    let last_write = |it: &Object, by: &str| {
        let writes = entries(it).iter().filter(|entry| text(&entry["manager"]).starts_with(by));
        writes.map(|entry| text(&entry["time"]).to_owned()).max()
    };
    let seen = last_write(stored, "");
    if is_config(&object.gvk()) {
        return (last_write(object, "") > seen).then(|| Change::Data { config: object.reference(), keys: None });
    }
    let time = |pointer| object.str_at(pointer).map(str::to_owned);
    let is_between = time("/metadata/creationTimestamp") > seen
        && time("/status/completionTime").is_some_and(|ended| Some(ended) <= last_write(live, manager));
    is_between.then(|| Change::Job(object.reference(), String::new()))
}

/// What the earlier inputs are to a failed update.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Earlier {
    NeverReady,
    Same,
    Other,
}

/// `Err` has the line for the error, which may be empty. `since` is what the earlier inputs would meet.
pub fn decide(policy: Policy, earlier: Earlier, since: &[Change], is_cancelled: bool) -> Result<(), String> {
    let met = some_of(since, MOST_NAMED);
    let by_hand = "put the program back as it was, and run `pulumi up`";
    let reason = match (policy.is_on(), earlier) {
        (false, Earlier::Other) if !is_cancelled => {
            return Err(back(&match policy {
                _ if !since.is_empty() => format!("{by_hand}. Make sure that the old template still works: {met}"),
                Policy::Unset => format!(
                    "{by_hand}. With the annotation {ROLLBACK_ON_FAILURE}: \"true\", a failed update goes back by itself"
                ),
                _ => by_hand.to_owned(),
            }));
        }
        (false, _) => return Err(String::new()),
        (true, _) if is_cancelled => "the run was cancelled".to_owned(),
        (true, Earlier::NeverReady) => "no earlier inputs were seen ready".to_owned(),
        (true, Earlier::Same) if since.is_empty() => "its inputs are those that were last seen ready".to_owned(),
        (true, Earlier::Same) => format!("its own inputs have not changed, and {met}"),
        (true, Earlier::Other) if since.is_empty() || policy == Policy::Always => return Ok(()),
        (true, Earlier::Other) => format!(
            "the old template may no longer work: {met}. If it does work, {by_hand}, or set the annotation \
             {ROLLBACK_ON_FAILURE}: \"always\""
        ),
    };
    Err(back(&format!("it has not gone back, because {reason}")))
}

/// A line of a failed wait's text.
pub fn back(text: &str) -> String {
    format!("\n  back:  {text}")
}

/// The Pods that still serve are one restart away from what has broken the new ones. Empty if there are none.
pub fn note_on_old_pods(changes: &[Change], workload: &Object) -> String {
    let count = |field: &str| workload.value()["status"][field].as_i64().unwrap_or(0);
    let has_old_pods = count("replicas") > count("updatedReplicas")
        || count("currentNumberScheduled") > count("updatedNumberScheduled");
    if has_old_pods && is_workload(&workload.gvk()) { note_on_data(changes) } else { String::new() }
}

/// For a workload that the update of its ConfigMap or Secret has restarted in vain.
pub fn note_on_restart(policy: Policy, config: ObjectRef, workload: &Object) -> String {
    let since = [Change::Data { config, keys: None }];
    note_on_old_pods(&since, workload) + &decide(policy, Earlier::Same, &since, false).err().unwrap_or_default()
}

pub fn note_on_data(changes: &[Change]) -> String {
    let mut configs: Vec<_> = changes
        .iter()
        .filter_map(|it| if let Change::Data { config, .. } = it { Some(config) } else { None })
        .collect();
    configs.dedup();
    match some_of(configs, MOST_NAMED) {
        none if none.is_empty() => none,
        configs => {
            format!("\n  note:  the old Pods get the new data of {configs} at their next start, unless it is put back")
        }
    }
}

/// The lines that name the other workloads which the run has given a new template.
pub fn note_on_others(changes: &[Change], own: &ObjectRef) -> String {
    let mut fates = BTreeMap::new();
    for change in changes {
        if let Change::Template(workload, fate) = change {
            fates.insert(workload, *fate);
        }
    }
    let line = |(wanted, words): (Fate, &str)| {
        let named = fates.iter().filter(|(it, fate)| **fate == wanted && !it.is_same(own)).map(|(it, _)| it);
        Some(some_of(named, MOST_NAMED)).filter(|it| !it.is_empty()).map(|named| format!("\n  note:  {words}: {named}"))
    };
    let kinds = [(Fate::Stays, "these stay new"), (Fate::MayGoBack, "these stay new unless they fail too")];
    kinds.into_iter().filter_map(line).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::object::Gvk;

    fn reference(api_version: &str, kind: &str, name: &str) -> ObjectRef {
        ObjectRef::new(Gvk::new(api_version, kind), Some("shop"), name)
    }

    fn object(api_version: &str, kind: &str, rest: Value) -> Object {
        let mut object = Object::identifying(&reference(api_version, kind, "a"));
        crate::object::json::overlay(object.value_mut(), rest);
        object
    }

    #[test]
    fn it_goes_back_only_to_other_inputs_that_meet_nothing_new_unless_told_to() {
        let job = [Change::Job(reference("batch/v1", "Job", "migrate"), String::new())];
        for (policy, earlier, since, is_cancelled, expected) in [
            (Policy::IfSafe, Earlier::Other, &[][..], false, None),
            (Policy::Always, Earlier::Other, &job, false, None),
            (Policy::IfSafe, Earlier::Other, &job, false, Some("may no longer work: Job shop/migrate has run")),
            (Policy::Always, Earlier::Other, &[], true, Some("the run was cancelled")),
            (Policy::Always, Earlier::Same, &job, false, Some("its own inputs have not changed")),
            (Policy::Always, Earlier::NeverReady, &[], false, Some("no earlier inputs were seen ready")),
            (Policy::Unset, Earlier::Other, &[], false, Some("goes back by itself")),
            (Policy::Unset, Earlier::Other, &job, false, Some("still works: Job shop/migrate has run")),
            (Policy::Never, Earlier::Other, &[], false, Some("put the program back")),
        ] {
            let line = decide(policy, earlier, since, is_cancelled).err();
            assert_eq!(line.is_some(), expected.is_some(), "{policy:?} {earlier:?} {line:?}");
            assert!(line.iter().zip(expected).all(|(line, part)| line.contains(part)), "{line:?}");
        }
        assert_eq!(decide(Policy::Unset, Earlier::NeverReady, &[], false), Err(String::new()));
    }

    #[test]
    fn only_a_changed_key_that_the_template_reads_in_its_own_namespace_counts() {
        let variable = json!({"valueFrom": {"configMapKeyRef": {"name": "a", "key": "read"}}});
        let pod = json!({"containers": [{"env": [variable]}]});
        let workload = object("apps/v1", "Deployment", json!({"spec": {"template": {"spec": pod}}}));
        let config = |data| object("v1", "ConfigMap", json!({"data": data}));
        let before = config(json!({"read": "1", "other": "1"}));
        for (before, data, namespace, expected) in [
            (Some(&before), json!({"read": "2", "other": "1"}), "shop", true),
            (Some(&before), json!({"other": "1"}), "shop", true),
            (Some(&before), json!({"read": "1", "other": "2"}), "shop", false),
            (Some(&before), json!({"read": "2", "other": "1"}), "staging", false),
            (None, json!({}), "shop", true),
        ] {
            let change = change_by(before, &config(data.clone()));
            assert_eq!(change.is_some_and(|it| is_read(&it, &workload, Some(namespace))), expected, "{data}");
        }
    }

    #[test]
    fn a_killed_run_has_changed_what_lies_between_the_stored_copy_and_its_own_write() {
        let written = |time: &str| json!({"metadata": {"managedFields": [{"manager": "own", "time": time}]}});
        let job = |created: &str, ended: &str| {
            let times = json!({"metadata": {"creationTimestamp": created}, "status": {"completionTime": ended}});
            object("batch/v1", "Job", times)
        };
        let [stored, live] = ["2", "5"].map(|time| object("apps/v1", "Deployment", written(time)));
        for (found, expected) in [
            (job("3", "5"), true),
            (job("1", "3"), false),
            (job("4", "6"), false),
            (object("v1", "Secret", written("6")), true),
            (object("v1", "Secret", written("2")), false),
        ] {
            assert_eq!(change_by_killed_run(&found, &stored, (&live, "own")).is_some(), expected, "{}", found.value());
        }
    }

    #[test]
    fn a_workload_that_goes_back_is_not_said_to_stay_new() {
        let web = |name| reference("apps/v1", "Deployment", name);
        let fates = [
            ("own", Fate::Stays),
            ("failed", Fate::MayGoBack),
            ("failed", Fate::GoesBack),
            ("done", Fate::MayGoBack),
            ("done", Fate::Stays),
            ("slow", Fate::MayGoBack),
        ];
        assert_eq!(
            note_on_others(&fates.map(|(name, fate)| Change::Template(web(name), fate)), &web("own")),
            "\n  note:  these stay new: Deployment shop/done\
             \n  note:  these stay new unless they fail too: Deployment shop/slow"
        );
    }
}
