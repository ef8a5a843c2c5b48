//! The differences from the Go provider that a stack's state shows to apply. docs/switching.md lists them.

use serde_json::Value;

use super::stack::{PROVIDER, RELEASE, Resource};
use crate::{
    kinds::{lint::Lints, replacement::OnNewData},
    object::{
        Object, annotation,
        json::{items, text},
    },
    plan::{crd, inputs::is_patch, replicas, unrecorded, volumes},
    property::{INPUTS, Secrets, value},
    settings::Destination,
};

pub struct Difference {
    /// Said of the resources that follow it.
    pub text: &'static str,
    pub applies_to: fn(&Resource<'_>) -> bool,
}

/// For a project that may switch to this provider, or just has.
pub const ON_SWITCHING: &[Difference] = &[
    Difference {
        text: "These providers are from before 4.29, when a create took over an existing object. That goes on until the \
               SDK is upgraded, and then such a create fails. Set `upsertExistingObjects` to choose for good.",
        applies_to: |it| {
            let is_undecided = it.has_setting(|settings| settings.upserts_by_version && settings.server_side_apply);
            it.is(&[PROVIDER]) && is_undecided && !renders(it)
        },
    },
    Difference {
        text: "These Releases are from before 4.30, when nulls in values were dropped. If they have any, those stay \
               dropped until you set `allowNullValues`. A new Release keeps them, if its SDK is 4.30 or later.",
        applies_to: |it| it.is(&[RELEASE]) && it.is_from_before(30) && it.entry["inputs"]["allowNullValues"] != true,
    },
    Difference {
        text: "These have a secret input that their outputs hold in plain text. The next update makes it secret there, \
               and in each stack output that is made from it. Nothing is written to the cluster.",
        applies_to: has_exposed_secret,
    },
    Difference {
        text: "If these are given a secret value, the next update makes it secret in each of their objects that has it, \
               and in each stack output that is made from it. Nothing is written to the cluster.",
        applies_to: may_expose_secret,
    },
    Difference {
        text: "These Releases are not `deployed`. The Go provider shows no change, and this one upgrades them.",
        applies_to: |it| {
            let status = it.entry["outputs"]["status"]["status"].as_str();
            it.is(&[RELEASE]) && status.is_some_and(|status| status != "deployed")
        },
    },
    Difference {
        text: "If a refresh finds that someone has changed a field of these Releases' objects, the next update puts it back. \
               Set `removeReleaseDrift` to `false` to leave it.",
        applies_to: |it| it.is(&[RELEASE]) && it.has_setting(|settings| settings.helm.remove_drift.is_none()),
    },
    Difference {
        text: "When an upgrade changes a ConfigMap or a Secret of these Releases, the workloads that would not see it \
               restart. Set `rollOnConfigChange` to `false` to leave them.",
        applies_to: |it| it.is(&[RELEASE]) && it.has_setting(|settings| settings.roll_on_config_change.is_none()),
    },
    Difference {
        text: "These Releases have a local chart. The Go provider overlooks an edit to it, and this one upgrades for \
               each edit after its first update. `ignoreChanges: [\"checksum\"]` avoids that.",
        applies_to: |it| {
            let inputs = &it.entry["inputs"];
            let is_local = text(&inputs["chart"]).starts_with(['.', '/']);
            it.is(&[RELEASE]) && is_local && inputs["checksum"].is_null()
        },
    },
    Difference {
        text: "These have a container without a readiness probe. When they next change, it must stay up for 3 s, or the \
               update fails. Give it a probe, or set `pulumi.com/minUptimeSeconds: \"0\"`.",
        applies_to: has_container_without_probe,
    },
    Difference {
        text: "New data no longer replaces these. They change in place, and the workloads that need it restart. Set \
               `pulumi.com/rollOnConfigChange: \"false\"` to have them replaced.",
        applies_to: |it| {
            let rolls = |config: &Object| it.has_setting(|settings| OnNewData::of(config, settings) == OnNewData::Roll);
            object(it).is_some_and(|config| rolls(&config) && config.bool_at("/immutable") != Some(true))
        },
    },
    Difference {
        text: "A larger claim template no longer replaces these. Their claims grow, or the update fails. Set \
               `pulumi.com/expandVolumes: \"false\"` to have them replaced.",
        applies_to: |it| {
            let is_undecided = |set: &Object| set.annotation(annotation::EXPAND_VOLUMES).is_none();
            object(it).is_some_and(|set| !set.list_at(volumes::TEMPLATES).is_empty() && is_undecided(&set))
        },
    },
    Difference {
        text: "An update of these deletes a Pod that is stuck on an older revision which never became ready. Set \
               `pulumi.com/replaceUnready: \"false\"` to leave it.",
        applies_to: |it| {
            let is_undecided = |set: &Object| set.annotation(annotation::REPLACE_UNREADY).is_none();
            object(it).is_some_and(|set| set.gvk().is("apps", "StatefulSet") && is_undecided(&set))
        },
    },
    Difference {
        text: "These Jobs are replaced only once they have failed, and no longer while they still run. To start one again \
               regardless, run `pulumi up --replace`.",
        applies_to: |it| object(it).is_some_and(|job| job.kind() == "Job" && job.flag(annotation::REPLACE_UNREADY)),
    },
    Difference {
        text: "If `replicas` leaves the program, these keep their count, for an autoscaler. Set it to 1 for one Pod.",
        applies_to: |it| {
            object(it).is_some_and(|it| replicas::kept_count(&it, &Object::identifying(&it.reference()), &it).is_some())
        },
    },
    Difference {
        text: "These have a field that their kind lacks. It stays a warning, but a new one is an error. Set \
               `rejectUnknownResources` to false to allow that too.",
        applies_to: |it| {
            let is_undecided = it.has_setting(|settings| settings.reject_unknown_resources.is_none());
            is_undecided && object(it).is_some_and(|it| !Lints::of(&it).unknown_fields.is_empty())
        },
    },
    Difference {
        text: "A run was killed while it updated these. If the cluster has that write, the next update writes it again, \
               even with the program unchanged. To keep the write, put it in the program.",
        applies_to: |it| it.is_interrupted && object(it).is_some_and(|it| unrecorded::is_looked_for(&it.gvk())),
    },
];

/// For a project in which Pulumi would load another provider.
pub const ON_GOING_BACK: &[Difference] = &[Difference {
    text: "The state has digests of these CRDs' schemas, for which the Go provider would plan an update. To avoid that, \
           run with it: pulumi refresh --target '**:CustomResourceDefinition::**'",
    applies_to: |it| {
        it.urn.type_token().ends_with(":CustomResourceDefinition")
            && crd::has_digests(&Object::new(it.entry["outputs"].clone()))
    },
}];

/// The inputs of a resource that writes an object to a cluster.
fn object(resource: &Resource<'_>) -> Option<Object> {
    let mut inputs = resource.entry["inputs"].clone();
    hide_secrets(&mut inputs);
    let object = Object::new(inputs);
    (!object.kind().is_empty() && !is_patch(&resource.urn, object.kind()) && !renders(resource)).then_some(object)
}

/// The fields of a ciphertext are none of the object's.
fn hide_secrets(value: &mut Value) {
    match value {
        _ if value::is_secret(value) => *value = Value::Null,
        Value::Object(map) => map.values_mut().for_each(hide_secrets),
        Value::Array(items) => items.iter_mut().for_each(hide_secrets),
        _ => {}
    }
}

fn renders(resource: &Resource<'_>) -> bool {
    resource.has_setting(|settings| settings.destination != Destination::Cluster)
}

fn has_exposed_secret(resource: &Resource<'_>) -> bool {
    let (inputs, outputs) = (&resource.entry["inputs"], &resource.entry["outputs"]);
    let wanted = Secrets::of(inputs);
    let exposes = |copy: &Value| !Secrets::of(copy).covers(&wanted, copy);
    resource.entry["custom"] == true && !resource.is(&[PROVIDER]) && (exposes(outputs) || exposes(&outputs[INPUTS]))
}

/// The state has no inputs of a component. A mark outside a Secret shows that this provider has been there.
fn may_expose_secret(resource: &Resource<'_>) -> bool {
    let mut children = resource.children.iter().filter(|child| child["type"] != "kubernetes:core/v1:Secret").peekable();
    resource.is(&["kubernetes:helm.sh/v4:Chart", "kubernetes:yaml/v2:ConfigGroup"])
        && children.peek().is_some()
        && children.all(|child| Secrets::of(&child["inputs"]) == Secrets::None)
}

fn has_container_without_probe(resource: &Resource<'_>) -> bool {
    let inputs = &resource.entry["inputs"];
    let pod = match resource.urn.type_token().rsplit(':').next() {
        Some("Deployment" | "StatefulSet" | "DaemonSet" | "ReplicationController") => &inputs["spec"]["template"],
        Some("Pod") => inputs,
        _ => return false,
    };
    let annotations = &inputs["metadata"]["annotations"];
    let has_own_rule = annotations[annotation::SKIP_AWAIT] == "true"
        || [annotation::WAIT_FOR, "pulumi.com/minUptimeSeconds"].iter().any(|key| !annotations[key].is_null());
    let is_awaited = !has_own_rule && !renders(resource) && !resource.has_setting(|settings| settings.wait.skip_await);
    let lacks_probe =
        |it: &Value| !value::is_secret(it) && it["readinessProbe"].is_null() && it["startupProbe"].is_null();
    is_awaited && inputs["spec"]["replicas"] != 0 && items(&pod["spec"]["containers"]).iter().any(lacks_probe)
}
