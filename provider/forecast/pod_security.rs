//! The commonest violations of the Pod Security Standards, for a namespace that cannot be asked yet.

use serde_json::Value;

use crate::{
    object::{Object, json::items, template},
    property::value::contains_unknown,
};

pub(super) const LABELS: [&str; 2] =
    ["pod-security.kubernetes.io/enforce", "pod-security.kubernetes.io/enforce-version"];

/// In the API server's words.
pub(super) fn violation(namespace: &Object, pod: &Value) -> Option<String> {
    let level = namespace.label(LABELS[0]).filter(|it| matches!(*it, "baseline" | "restricted"))?;
    let contexts: Vec<_> = template::containers(pod).map(|it| &it["securityContext"]).collect();
    let any = |holds: &dyn Fn(&Value) -> bool| contexts.iter().any(|it| holds(it));
    let mut ports = template::containers(pod).flat_map(|it| items(&it["ports"]));
    let mut rules = vec![
        ("host namespaces", ["hostNetwork", "hostPID", "hostIPC"].iter().any(|it| pod[it] == true)),
        ("hostPath volumes", items(&pod["volumes"]).iter().any(|it| it["hostPath"].is_object())),
        ("hostPort", ports.any(|it| it["hostPort"].as_i64().is_some_and(|port| port > 0))),
        ("privileged", any(&|it| it["privileged"] == true)),
    ];
    let shared = &pod["securityContext"];
    let is_known =
        !contains_unknown(shared) && !any(&contains_unknown) && template::containers(pod).all(Value::is_object);
    // Older versions of the standard ask for less, and it asks less of Windows and of a user namespace.
    let is_usual = namespace.label(LABELS[1]).is_none_or(|it| it == "latest")
        && pod["os"]["name"] != "windows"
        && pod["hostUsers"] != false;
    if level == "restricted" && is_known && is_usual {
        rules.extend([
            ("allowPrivilegeEscalation != false", any(&|it| it["allowPrivilegeEscalation"] != false)),
            ("unrestricted capabilities", any(&|it| !items(&it["capabilities"]["drop"]).iter().any(|it| it == "ALL"))),
            ("runAsNonRoot != true", shared["runAsNonRoot"] != true && any(&|it| it["runAsNonRoot"] != true)),
            ("seccompProfile", shared["seccompProfile"].is_null() && any(&|it| it["seccompProfile"].is_null())),
        ]);
    }
    let broken: Vec<_> = rules.into_iter().filter(|(_, is_broken)| *is_broken).map(|(rule, _)| rule).collect();
    (!broken.is_empty()).then(|| format!("violates PodSecurity \"{level}\": {}", broken.join(", ")))
}
