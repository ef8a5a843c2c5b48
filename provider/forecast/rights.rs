//! Who gets to write an object by this run: a workload that it starts with that right, or an account that it gives it to.

use serde_json::Value;

use super::{Change, Lookup, PlannedCluster, side_effects::is_near};
use crate::{
    object::{
        Gvk, Object, ObjectRef,
        json::{items, text},
        pod_needs, template,
    },
    property::value::{contains_unknown, is_unknown_text},
};

const VERSION: &str = "rbac.authorization.k8s.io/v1";
/// Whoever may create these can make Pods.
const POD_MAKERS: [(&str, &str); 4] =
    [("apps", "deployments"), ("apps", "statefulsets"), ("apps", "daemonsets"), ("batch", "jobs")];

pub(super) struct Holder<'a> {
    /// Such as `ServiceAccount shop/issuer`.
    pub account: String,
    /// Those of the run that have the account, and can start without the object.
    pub workloads: Vec<&'a Change>,
    /// The binding, unless bindings cannot be read.
    pub grant: Option<&'a Object>,
    /// A rule of the role is about this very object.
    pub names_it: bool,
}

pub(super) fn holders<'a>(cluster: &PlannedCluster<'a>, wanted: &ObjectRef, verbs: &[&str]) -> Vec<Holder<'a>> {
    let (planned, namespace) = (cluster.planned, wanted.namespace.as_deref());
    let workloads: Vec<_> = planned.all().filter(|it| template::replicas(&it.object) > 0).collect();
    let of_kinds = |kinds: [&'static str; 2]| {
        let all = planned.all().map(|it| &*it.object).filter(move |it| kinds.contains(&it.kind()));
        all.filter(move |it| is_near(it, namespace) && (namespace.is_some() || it.namespace().is_none()))
    };
    let mut bindings: Vec<_> = of_kinds(["ClusterRoleBinding", "RoleBinding"]).map(|it| (it, true)).collect();
    let mut found = Vec::new();
    let with_account = || workloads.iter().copied().filter(|it| account(it) != "default" && can_start(it, wanted));
    if with_account().next().is_some() || of_kinds(["ClusterRole", "Role"]).any(|it| grants(it, wanted, verbs)) {
        let own = namespace.map_or(Some(Vec::new()), |_| cluster.live(VERSION, "RoleBinding", namespace));
        let lists = [own, cluster.live(VERSION, "ClusterRoleBinding", None)];
        if lists.iter().any(Option::is_none) {
            let near = with_account().filter(|it| is_near(&it.object, namespace));
            found.extend(near.map(|it| Holder {
                account: String::new(),
                workloads: vec![it],
                grant: None,
                names_it: false,
            }));
        }
        let live = lists.into_iter().flatten().flatten();
        bindings.extend(live.filter(|it| planned.change(&it.reference()).is_none()).map(|it| (it, false)));
    }
    for (binding, is_written) in bindings {
        let [kind, name] = ["kind", "name"].map(|it| text(&binding.value()["roleRef"][it]));
        let home = binding.namespace().filter(|_| kind == "Role");
        let role = ObjectRef::new(Gvk::new(VERSION, kind), home, name);
        let is_new_right = is_written || planned.change(&role).is_some();
        for subject in binding.list_at("/subjects") {
            let mut users: Vec<_> = workloads.iter().copied().filter(|it| covers(subject, binding, it)).collect();
            let runs_already = users.is_empty() && is_new_right && subject["kind"] == "ServiceAccount";
            users.retain(|it| can_start(it, wanted));
            if users.is_empty() && !runs_already {
                continue;
            }
            let names_it = match cluster.get(VERSION, kind, home, name) {
                Lookup::Found(role) if grants(role, wanted, verbs) => role
                    .list_at("/rules")
                    .iter()
                    .any(|it| items(&it["resourceNames"]).iter().any(|it| *it == *wanted.name)),
                Lookup::Unknown => false,
                Lookup::Found(_) | Lookup::Absent => continue,
            };
            let its_namespace = subject["namespace"].as_str().or(binding.namespace()).unwrap_or_default();
            let account = format!("ServiceAccount {its_namespace}/{}", text(&subject["name"]));
            found.push(Holder { account, workloads: users, grant: Some(binding), names_it });
        }
    }
    found
}

fn account(workload: &Change) -> &str {
    let spec = template::spec(&workload.object);
    ["serviceAccountName", "serviceAccount"]
        .iter()
        .map(|it| text(&spec[it]))
        .find(|it| !it.is_empty())
        .unwrap_or("default")
}

fn covers(subject: &Value, binding: &Object, workload: &Change) -> bool {
    let may_be = |a: &str, b: &str| a == b || is_unknown_text(a) || is_unknown_text(b);
    let (name, namespace) = (text(&subject["name"]), workload.object.namespace().unwrap_or_default());
    match text(&subject["kind"]) {
        "ServiceAccount" => {
            let home = subject["namespace"].as_str().or(binding.namespace()).unwrap_or_default();
            may_be(name, account(workload)) && may_be(home, namespace)
        }
        "Group" => name
            .strip_prefix("system:serviceaccounts")
            .is_some_and(|it| it.is_empty() || it.strip_prefix(':') == Some(namespace)),
        _ => false,
    }
}

/// It cannot make what it needs in order to start, though an init container can make a main container's variables.
fn can_start(workload: &Change, wanted: &ObjectRef) -> bool {
    let spec = template::spec(&workload.object);
    let comes_late = |user: &str| {
        !items(&spec["initContainers"]).is_empty()
            && items(&spec["containers"]).iter().any(|it| user == format!("container {}", it["name"]))
    };
    workload.object.namespace() != wanted.namespace.as_deref()
        || pod_needs::required(spec).iter().all(|it| !it.is_to(wanted) || it.is_pull_secret() || comes_late(&it.user))
}

fn grants(role: &Object, wanted: &ObjectRef, verbs: &[&str]) -> bool {
    let kind = wanted.gvk.kind.to_lowercase();
    let has = |list: &Value, word: &str| items(list).iter().any(|it| it == "*" || it == word);
    let is_for =
        |rule: &Value, group: &str, plural: &str| has(&rule["apiGroups"], group) && has(&rule["resources"], plural);
    let allows = |rule: &Value| {
        let is_for_kind = ["s", "es"].iter().any(|end| is_for(rule, &wanted.gvk.group, &format!("{kind}{end}")))
            || (kind == "pod" && POD_MAKERS.iter().any(|(group, plural)| is_for(rule, group, plural)));
        is_for_kind
            && verbs.iter().any(|verb| has(&rule["verbs"], verb))
            && (items(&rule["resourceNames"]).is_empty() || has(&rule["resourceNames"], &wanted.name))
    };
    role.at("/rules").is_some_and(|it| contains_unknown(it) || items(it).iter().any(allows))
}
