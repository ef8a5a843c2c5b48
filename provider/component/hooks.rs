//! How a Chart runs Helm hooks as children.

use crate::{
    manifest::{Manifest, Phase},
    object::annotation,
    report::Reporter,
    revision::hook::{WEIGHT, entries, runs_on, runs_to_completion, turn},
};

const DELETE_POLICY: &str = "helm.sh/hook-delete-policy";

/// What a child cannot do, and whether a hook asks for it.
type Limit<'a> = (&'a str, &'a dyn Fn(&Manifest) -> bool);

/// Such as `Job migrate`.
pub fn label(hook: &Manifest) -> String {
    format!("{} {}", hook.object.kind(), hook.generate_name().unwrap_or(hook.object.name()))
}

pub fn listed<'a>(hooks: impl IntoIterator<Item = &'a Manifest>) -> String {
    let describe = |hook| format!("{} ({})", label(hook), entries(&hook.object, annotation::HELM_HOOK).join(", "));
    hooks.into_iter().map(describe).collect::<Vec<_>>().join("; ")
}

pub fn warn_of_dormancy(hooks: &[Manifest], reporter: &Reporter) {
    if !hooks.is_empty() {
        reporter.warn(format!(
            "The chart is installed without its hooks, as the Go provider installs it, so these do not run now: {}. \
             Upgrade hooks will run when the chart or its values next change; remove `includeHooks` to prevent that.",
            listed(hooks)
        ));
    }
}

pub fn warn_of_skipping(hooks: &[Manifest], reporter: &Reporter) {
    if !hooks.is_empty() {
        reporter.warn(format!(
            "These Helm hooks are skipped, and the chart may not work without them: {}. Set `includeHooks` to run the \
             install and upgrade hooks, or use a helm.sh/v3 Release.",
            listed(hooks)
        ));
    }
}

/// The install and upgrade hooks, each with its phase. What a child cannot do is reported.
pub fn as_children(hooks: Vec<Manifest>, reporter: &Reporter) -> Vec<Manifest> {
    let on = |hook: &Manifest, events: [&str; 2]| events.iter().any(|event| runs_on(&hook.object, event));
    let before = |hook: &Manifest| on(hook, ["pre-install", "pre-upgrade"]);
    let after = |hook: &Manifest| on(hook, ["post-install", "post-upgrade"]);
    let runs = |hook: &Manifest| before(hook) || after(hook);
    let does_work = |hook: &Manifest| runs(hook) && runs_to_completion(&hook.object);
    let is_deleted = |hook: &Manifest| entries(&hook.object, DELETE_POLICY).iter().any(|it| it.starts_with("hook-"));

    let limits: [Limit<'_>; 4] = [
        ("Delete and rollback hooks do not run", &|hook| {
            let on_removal = on(hook, ["pre-delete", "post-delete"]) || on(hook, ["pre-rollback", "post-rollback"]);
            on_removal && (!runs(hook) || does_work(hook))
        }),
        ("A hook of both phases runs only before the other objects", &|hook| {
            does_work(hook) && before(hook) && after(hook)
        }),
        ("These upgrade hooks also run when the chart is installed", &|hook| {
            does_work(hook) && !on(hook, ["pre-install", "post-install"])
        }),
        ("Delete policies are not followed, so these stay with the chart", &|hook| runs(hook) && is_deleted(hook)),
    ];
    let lines = limits.iter().map(|(limit, applies)| (limit, listed(hooks.iter().filter(|hook| applies(hook)))));
    let lines: String =
        lines.filter(|(_, list)| !list.is_empty()).map(|(limit, list)| format!("\n{limit}: {list}.")).collect();
    if !lines.is_empty() {
        reporter.warn(format!("A Chart cannot honour everything that its hooks ask for.{lines}"));
    }

    let child = |mut hook: Manifest| {
        hook.hook = Some(if before(&hook) { Phase::Before } else { Phase::After });
        if hook.object.gvk().is("", "Pod") && hook.object.annotation(annotation::WAIT_FOR).is_none() {
            hook.object.set(&["metadata", "annotations", annotation::WAIT_FOR], "jsonpath={.status.phase}=Succeeded");
        }
        // Otherwise every later update would wait for the same failed Job.
        if hook.object.gvk().is("batch", "Job") && hook.object.annotation(annotation::REPLACE_UNREADY).is_none() {
            hook.object.set(&["metadata", "annotations", annotation::REPLACE_UNREADY], "true");
        }
        hook
    };
    hooks.into_iter().filter(runs).map(child).collect()
}

/// Gives an object of the chart the turn of a hook of the same name, if later hooks may need it there.
pub fn stand_in(object: &mut Manifest, hook: &Manifest) {
    if hook.hook == Some(Phase::Before) {
        object.hook = hook.hook;
        if let Some(weight) = hook.object.annotation(WEIGHT) {
            object.object.set(&["metadata", "annotations", WEIGHT], weight);
        }
    }
}

/// Pairs of positions in which the first waits for the second. Hooks run one by one around the other objects.
pub fn edges(manifests: &[Manifest]) -> Vec<(usize, usize)> {
    // A hook may itself need a Namespace or a CRD of the chart, so those wait for nothing.
    let is_foundation = |it: &Manifest| it.object.gvk().is_crd() || it.object.gvk().is("", "Namespace");
    let stage = |it: &Manifest| match it.hook {
        Some(Phase::Before) if is_foundation(it) => (1, turn(&it.object)),
        None if is_foundation(it) => (0, Default::default()),
        Some(Phase::Before) => (2, turn(&it.object)),
        None => (3, Default::default()),
        Some(Phase::After) => (4, turn(&it.object)),
    };
    if manifests.iter().all(|manifest| manifest.hook.is_none()) {
        return Vec::new();
    }
    let mut sorted: Vec<_> = manifests.iter().zip(0..).map(|(it, at)| (stage(it), it.hook.is_some(), at)).collect();
    sorted.sort();

    let (mut edges, mut previous_hook, mut since) = (Vec::new(), None, Vec::new());
    for (_, is_hook, at) in sorted {
        edges.extend(previous_hook.map(|hook| (at, hook)));
        if is_hook {
            edges.extend(since.drain(..).map(|object| (at, object)));
            previous_hook = Some(at);
        } else {
            since.push(at);
        }
    }
    edges
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{manifest::flatten, revision::hook::is_hook};

    #[test]
    fn hooks_run_by_phase_weight_and_name_around_the_other_objects() {
        let object = |kind: &str, name: &str, event: &str, weight: &str| {
            let annotations = json!({annotation::HELM_HOOK: event, WEIGHT: weight});
            json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "annotations": annotations}})
        };
        let items = [
            object("Pod", "notify", "post-install", "-9"),
            object("Pod", "b", "pre-install, pre-upgrade", ""),
            object("Pod", "a", "pre-upgrade", "0"),
            object("Pod", "light", "pre-install", "-1"),
            object("Pod", "farewell", "pre-delete", ""),
            object("Service", "web", "", ""),
            object("Namespace", "shop", "", ""),
        ];
        let all = flatten(String::new(), json!({"items": items}));
        let (hooks, mut manifests): (_, Vec<_>) = all.into_iter().partition(|it| is_hook(&it.object));
        manifests.extend(as_children(hooks, &Reporter::silent()));
        let name = |at: usize| manifests[at].object.name();
        let found: Vec<_> = edges(&manifests).into_iter().map(|(from, to)| (name(from), name(to))).collect();
        assert_eq!(
            found,
            [("light", "shop"), ("a", "light"), ("b", "a"), ("web", "b"), ("notify", "b"), ("notify", "web")]
        );
    }
}
