//! The commonest violations of the Pod Security Standards, for a namespace that cannot be asked yet.

use serde_json::Value;

use crate::{
    object::{
        Object,
        json::{items, text},
        template,
    },
    property::value::{contains_unknown, is_unknown_text},
};

pub(super) const LABELS: [&str; 2] =
    ["pod-security.kubernetes.io/enforce", "pod-security.kubernetes.io/enforce-version"];

const DEFAULT_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];
/// Those that the restricted level allows.
const VOLUME_FIELDS: [&str; 10] = [
    "name",
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

fn added(context: &Value) -> impl Iterator<Item = &str> {
    items(&context["capabilities"]["add"]).iter().map(text).filter(|it| !is_unknown_text(it))
}

/// New releases keep adding safe ones under `net.ipv4`.
fn is_unsafe(sysctl: &str) -> bool {
    let name = sysctl.replace('/', ".");
    !is_unknown_text(sysctl) && !name.starts_with("net.ipv4.") && name != "kernel.shm_rmid_forced"
}

/// In the API server's words.
pub(super) fn violation(namespace: &Object, pod: &Value) -> Option<String> {
    let level = namespace.label(LABELS[0]).filter(|it| matches!(*it, "baseline" | "restricted"))?;
    let contexts: Vec<_> = template::containers(pod).map(|it| &it["securityContext"]).collect();
    let any = |holds: &dyn Fn(&Value) -> bool| contexts.iter().any(|it| holds(it));
    let shared = &pod["securityContext"];
    let anywhere = |holds: &dyn Fn(&Value) -> bool| holds(shared) || any(holds);
    let mut ports = template::containers(pod).flat_map(|it| items(&it["ports"]));
    let mut rules = vec![
        ("host namespaces", ["hostNetwork", "hostPID", "hostIPC"].iter().any(|it| pod[it] == true)),
        ("hostPath volumes", items(&pod["volumes"]).iter().any(|it| it["hostPath"].is_object())),
        ("hostPort", ports.any(|it| it["hostPort"].as_i64().is_some_and(|port| port > 0))),
        ("privileged", any(&|it| it["privileged"] == true)),
        ("non-default capabilities", any(&|it| added(it).any(|it| !DEFAULT_CAPABILITIES.contains(&it)))),
        ("procMount", pod["hostUsers"] != false && any(&|it| it["procMount"] == "Unmasked")),
        ("forbidden AppArmor profile", anywhere(&|it| it["appArmorProfile"]["type"] == "Unconfined")),
        ("seccompProfile", anywhere(&|it| it["seccompProfile"]["type"] == "Unconfined")),
        ("forbidden sysctls", items(&shared["sysctls"]).iter().map(|it| text(&it["name"])).any(is_unsafe)),
    ];
    let is_known =
        !contains_unknown(shared) && !any(&contains_unknown) && template::containers(pod).all(Value::is_object);
    // Older versions of the standard ask for less, and it asks less of Windows and of a user namespace.
    let is_usual = namespace.label(LABELS[1]).is_none_or(|it| it == "latest")
        && pod["os"]["name"] != "windows"
        && pod["hostUsers"] != false;
    if level == "restricted" && is_known && is_usual {
        rules.extend([
            ("allowPrivilegeEscalation != false", any(&|it| it["allowPrivilegeEscalation"] != false)),
            (
                "unrestricted capabilities",
                any(&|it| {
                    !items(&it["capabilities"]["drop"]).iter().any(|it| it == "ALL")
                        || added(it).any(|it| it != "NET_BIND_SERVICE")
                }),
            ),
            (
                "restricted volume types",
                items(&pod["volumes"])
                    .iter()
                    .filter_map(Value::as_object)
                    .any(|it| it.keys().any(|key| !VOLUME_FIELDS.contains(&key.as_str()))),
            ),
            ("runAsUser=0", anywhere(&|it| it["runAsUser"] == 0)),
            (
                "runAsNonRoot != true",
                anywhere(&|it| it["runAsNonRoot"] == false)
                    || (shared["runAsNonRoot"] != true && any(&|it| it["runAsNonRoot"] != true)),
            ),
            ("seccompProfile", shared["seccompProfile"].is_null() && any(&|it| it["seccompProfile"].is_null())),
        ]);
    }
    let broken: Vec<_> = rules.into_iter().filter(|(_, is_broken)| *is_broken).map(|(rule, _)| rule).collect();
    (!broken.is_empty()).then(|| format!("violates PodSecurity \"{level}\": {}", broken.join(", ")))
}
