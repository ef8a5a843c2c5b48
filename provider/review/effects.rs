//! What a write or a delete does to what is running.

use std::fmt::Display;

use super::{Category, Finding, Kind};
use crate::{
    fields::compare::{Nulls, compare},
    kinds::normalize::comparable,
    object::{Object, ObjectRef, annotation::HELM_HOOK, json::text, template},
    ownership::{self, contents::is_custom},
    plan::rollout::is_workload,
    property::{PropertyPath, value::contains_unknown},
    revision::{
        drift::{Comparison, Drifted},
        hook,
    },
    terminal::{one_line, some_lines, some_of},
};

const MOST_REASONS: usize = 5;
const MOST_FIELDS: usize = 20;

/// The built-in kinds without Pods that something is out of service without.
const SERVING: [&str; 4] = ["APIService", "Ingress", "Namespace", "Service"];

/// One object that is updated in place.
pub struct Update<'a> {
    /// As it was last declared.
    pub before: &'a Object,
    pub live: &'a Object,
    pub written: &'a Object,
}

impl Update<'_> {
    pub fn restart(&self) -> Option<Finding> {
        let Self { live, written, .. } = *self;
        let is_manual = written.str_at("/spec/updateStrategy/type") == Some("OnDelete");
        let has_pods = live.int_at("/spec/replicas") != Some(0) && template::replicas(written) > 0;
        if !is_workload(&live.gvk()) || is_manual || !has_pods {
            return None;
        }
        let [old, new] = [live, written].map(|it| comparable(it.clone()));
        let template = PropertyPath::of_keys(&["spec", "template"]);
        let mut paths: Vec<_> = compare(old.value(), new.value(), Nulls::Absent).into_iter().map(|it| it.0).collect();
        paths.retain(|path| template.covers(path));
        let is_open = |path: &PropertyPath| path.get(new.value()).is_some_and(contains_unknown);
        let verb = match written.str_at("/spec/strategy/type") {
            _ if paths.iter().all(is_open) => "may restart its Pods, for what is not known yet in",
            Some("Recreate") => "stops all its Pods and then starts new ones, for a change of",
            _ => "restarts its Pods, for a change of",
        };
        let reasons = some_of(paths.iter().filter_map(|it| it.below(&template)), MOST_REASONS);
        let message = format!("{} {verb} {reasons}", live.reference());
        (!paths.is_empty()).then(|| Finding::new(Kind::NewTemplate, Some(live.reference()), message))
    }

    /// What someone else has changed, and the write does not leave so. A refresh puts such a change into `before`, so
    /// that only the `refreshed` resource's new inputs show it.
    pub fn undone(&self, refreshed: Option<&Object>) -> Vec<Drifted> {
        let Self { before, live, written } = *self;
        let undone = |declared| {
            let comparison = Comparison::new(declared, live);
            comparison.suspects(&[]).into_iter().filter(move |it| comparison.is_undone(it, written))
        };
        let mut found: Vec<_> = undone(before).collect();
        // Whoever made an imported object has its fields without having edited anything.
        if let Some(inputs) = refreshed.filter(|_| ownership::is_written_by_pulumi(live, None)) {
            let is_edit = |it: &Drifted| {
                let owners = ownership::owning_entries(live, inputs.value(), &it.path);
                it.manager.as_deref().is_some_and(ownership::is_person)
                    && owners.iter().all(|(entry, _)| !text(&entry["manager"]).starts_with("pulumi-"))
            };
            let more: Vec<_> = undone(inputs).filter(|it| is_edit(it) && !found.contains(it)).collect();
            found.extend(more);
        }
        found
    }
}

/// `fields` is `None` for an object that someone has deleted.
pub fn hand_edit(object: ObjectRef, fields: Option<&[Drifted]>) -> Finding {
    let message = match fields {
        Some(fields) => format!(
            "{object} was changed outside the program, and the update undoes that:{}",
            some_lines("\n    ", fields.iter().map(|it| one_line(&it.to_string())), MOST_FIELDS)
        ),
        None => format!("{object} was deleted outside the program, and the update makes it again"),
    };
    Finding::new(Kind::HandEdit, Some(object), message)
}

/// For an object that is created as a resource, or as an ordinary object of a release.
pub fn run(created: &Object) -> Option<Finding> {
    let (object, is_hook) = (created.reference(), hook::is_hook(created));
    let (kind, verb) = match object.gvk.is("batch", "Job") || is_hook && hook::runs_to_completion(created) {
        true if template::replicas(created) == 0 => return None,
        true if is_hook => (Kind::Hook, format!("runs, as a hook for {}", created.annotation(HELM_HOOK)?)),
        true => (Kind::Job, "runs".to_owned()),
        false => return None,
    };
    Some(Finding::new(kind, Some(object.clone()), format!("{object} {verb}")))
}

/// For a hook of a release.
pub fn hook_run(hook: &Object, event: &str) -> Finding {
    let verb = if hook::runs_to_completion(hook) { "runs" } else { "is made" };
    Finding::new(Kind::Hook, Some(hook.reference()), format!("{} {verb}, as a {event} hook", hook.reference()))
}

/// Whether it keeps Pods running. A Job only runs again.
pub fn keeps_pods(object: &Object) -> bool {
    let is_finite = object.gvk().group == "batch" || hook::is_hook(object);
    let has_ended = matches!(object.str_at("/status/phase"), Some("Succeeded" | "Failed"));
    template::path(&object.gvk()).is_some() && !is_finite && !has_ended && object.int_at("/spec/replicas") != Some(0)
}

/// For an object that is deleted before it is made again. `reasons` are the properties that replace it.
pub fn deleted_first(live: &Object, reasons: &[String]) -> Option<Finding> {
    let object = live.reference();
    let (category, effect) = match () {
        () if keeps_pods(live) => (Category::Outage, "its Pods are down until the new ones are ready"),
        () if is_custom(&object.gvk) => (Category::Warning, "what its operator runs for it may be down meanwhile"),
        () if SERVING.contains(&live.kind()) => (Category::Outage, "it is out of service meanwhile"),
        () => return None,
    };
    let message = format!(
        "{object} is deleted before it is made again{}, so {effect}\n  next:  to have the new one made first, give \
         it another name or none, and likewise whatever it is replaced along with",
        because(reasons)
    );
    Some(Finding { category, ..Finding::new(Kind::DeletedFirst, Some(object), message) })
}

/// For an object that is deleted once its replacement is ready.
pub fn replaced(live: &Object, reasons: &[String]) -> Option<Finding> {
    let message =
        format!("{} is replaced{}, and its Pods stop once the new one is made", live.reference(), because(reasons));
    keeps_pods(live).then(|| Finding::new(Kind::Replaced, Some(live.reference()), message))
}

/// For a replacement that keeps the name, and is made first.
pub fn in_own_way(object: ObjectRef) -> Finding {
    let message = format!(
        "{object} will not be created: it replaces one of the same name, which is deleted only afterwards\n  next:  \
         set the option deleteBeforeReplace on its resource"
    );
    Finding::new(Kind::NameTaken, Some(object), message)
}

/// `config` is a ConfigMap or a Secret.
pub fn new_data(workload: &ObjectRef, config: impl Display) -> Finding {
    let message = format!("{workload} restarts its Pods, because {config} has changed");
    Finding::new(Kind::NewData, Some(workload.clone()), message)
}

fn because(reasons: &[String]) -> String {
    match reasons {
        [] => String::new(),
        // The engine blames the ID for `--replace` and for a taint.
        [only] if only == "id" => ", as was asked for".to_owned(),
        _ => format!(", for a change of {}", some_of(reasons, MOST_REASONS)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{object::json::overlay, property::value::UNKNOWN};

    fn workload(kind: &str, image: &str, more: Value) -> Object {
        let template = json!({"spec": {"containers": [{"name": "main", "image": image}]}});
        let api_version = if kind == "Job" { "batch/v1" } else { "apps/v1" };
        let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "web"}, "spec": {"template": template}});
        overlay(&mut object, more);
        object.into()
    }

    fn owned(image: &str, managers: &[&str]) -> Object {
        let containers = json!({"f:containers": {"k:{\"name\":\"main\"}": {"f:image": {}}}});
        let fields = json!({"f:spec": {"f:template": {"f:spec": containers}}});
        let mut entries: Vec<_> = managers.iter().map(|it| json!({"manager": it, "fieldsV1": fields})).collect();
        entries.push(json!({"manager": "pulumi-kubernetes", "fieldsV1": {"f:metadata": {"f:labels": {}}}}));
        workload("Deployment", image, json!({"metadata": {"managedFields": entries}}))
    }

    #[test]
    fn only_a_new_template_of_running_pods_is_a_restart() {
        let spec = |fields: Value| json!({"spec": fields});
        for (kind, image, more, expected) in [
            ("Deployment", "b", json!({}), Some("restarts its Pods, for a change of spec.containers[0].image")),
            ("Deployment", "b", spec(json!({"strategy": {"type": "Recreate"}})), Some("stops all its Pods")),
            ("Deployment", UNKNOWN, json!({}), Some("may restart")),
            ("Deployment", "a", spec(json!({"replicas": 3})), None),
            ("Deployment", "b", spec(json!({"replicas": 0})), None),
            ("Deployment", "b", spec(json!({"paused": true})), None),
            ("DaemonSet", "b", spec(json!({"updateStrategy": {"type": "OnDelete"}})), None),
        ] {
            let (live, written) = (&workload(kind, "a", json!({})), &workload(kind, image, more));
            let found = Update { before: live, live, written }.restart().map(|it| it.message);
            assert_eq!(found.is_some(), expected.is_some(), "{written:?}");
            assert!(found.as_deref().unwrap_or_default().contains(expected.unwrap_or_default()), "{found:?}");
        }
    }

    #[test]
    fn only_what_another_has_changed_and_the_write_does_not_keep_is_undone() {
        for (case, before, live, new, is_undone) in [
            ("a hand edit", "a", owned("hot", &["kubectl-set"]), "a", true),
            ("one that was refreshed", "hot", owned("hot", &["kubectl-set"]), "a", true),
            ("one that the program takes up", "a", owned("hot", &["kubectl-set"]), "hot", false),
            ("the program's own change", "a", owned("a", &["pulumi-kubernetes"]), "b", false),
            ("a field of an import", "a", owned("a", &["kubectl-create", "pulumi-kubernetes-1"]), "b", false),
        ] {
            let [before, new] = [before, new].map(|image| workload("Deployment", image, json!({})));
            let found = Update { before: &before, live: &live, written: &new }.undone(Some(&new));
            assert_eq!(found.len(), usize::from(is_undone), "{case}");
        }
    }

    #[test]
    fn what_serves_goes_down_when_it_is_deleted_first() {
        let bare = |version, kind| Object::new(json!({"apiVersion": version, "kind": kind}));
        for (live, expected) in [
            (workload("StatefulSet", "a", json!({})), Some(Category::Outage)),
            (bare("v1", "Service"), Some(Category::Outage)),
            (bare("db.test/v1", "Database"), Some(Category::Warning)),
            (workload("Deployment", "a", json!({"spec": {"replicas": 0}})), None),
            (workload("Job", "a", json!({})), None),
            (bare("v1", "ConfigMap"), None),
        ] {
            assert_eq!(deleted_first(&live, &[]).map(|it| it.category), expected, "{live:?}");
        }
    }
}
