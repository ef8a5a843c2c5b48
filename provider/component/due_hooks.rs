//! Which hooks of a Chart are due. An install hook never runs on what is installed, and a switch runs none.
//!
//! The children's state is out of a component's sight, so it goes by the cluster and by a record in its own outputs.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Error, Monitor, hooks};
use crate::{
    cluster::{Cluster, Query},
    helm::chart::{Rendered, deployed},
    manifest::Manifest,
    object::{Object, annotation::HELM_HOOK},
    ownership,
    property::value,
    report::Reporter,
    revision::hook,
};

const OUTPUT: &str = "__hooks";
/// The digest of the chart and its values when they were first seen. Empty once they have changed.
const INSTALLED: &str = "__installed";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
enum Record {
    /// Hooks run. These are the install hooks that the chart had when it was installed.
    Running(Vec<String>),
    /// It was installed without hooks, and this digest of the chart and its values has not changed since.
    Dormant(String),
}

impl Record {
    async fn earlier(monitor: &impl Monitor) -> Result<Option<Self>, Error> {
        Ok(Self::deserialize(&monitor.outputs().await?[OUTPUT]).ok())
    }

    fn store(&self, monitor: &impl Monitor) {
        // The digest would let someone test a guess at a secret value.
        let output = if matches!(self, Self::Dormant(_)) { value::secret(json!(self)) } else { json!(self) };
        monitor.set_outputs(json!({OUTPUT: output}));
    }
}

/// New outputs replace all the old ones, also in an update that leaves the hooks out.
pub async fn keep_record(monitor: &impl Monitor) -> Result<(), Error> {
    Record::earlier(monitor).await?.iter().for_each(|record| record.store(monitor));
    if let installed @ Value::String(_) = &monitor.outputs().await?[INSTALLED] {
        monitor.set_outputs(json!({INSTALLED: value::secret(installed.clone())}));
    }
    Ok(())
}

/// Whether the chart or its values have changed since the install, so that Helm would have upgraded it.
pub async fn is_upgraded(monitor: &impl Monitor, digest: &str) -> Result<bool, Error> {
    let is_upgraded = monitor.outputs().await?[INSTALLED].as_str().is_some_and(|installed| installed != digest);
    monitor.set_outputs(json!({INSTALLED: value::secret(if is_upgraded { "" } else { digest }.into())}));
    Ok(is_upgraded)
}

/// What the cluster shows.
struct Found {
    is_installed: bool,
    /// This provider made one of the hooks or the objects, so `includeHooks` has had its effect.
    is_own: bool,
}

/// Keeps the hooks that become children. `digest` is `None` while values are unknown.
pub async fn select(
    (cluster, monitor): (&Cluster, &impl Monitor),
    reporter: &Reporter,
    rendered: &mut Rendered,
    namespace: &str,
    digest: Option<String>,
) -> Result<(), Error> {
    let earlier = Record::earlier(monitor).await?;
    let is_install_only = |hook: &Manifest| is_install_only(&hook.object);
    if matches!(earlier, Some(Record::Running(_))) && !rendered.hooks.iter().any(is_install_only) {
        return Ok(());
    }
    let objects = rendered.objects.iter().map(|it| &it.object).filter(|object| deployed::is_proof(object));
    let objects: Vec<_> = objects.map(Object::reference).collect();
    let objects = deployed::sample(cluster, &objects, namespace).await?;
    let mut live = Vec::new();
    for hook in &rendered.hooks {
        live.push(child_of(cluster, hook, namespace).await?);
    }
    let found = Found {
        is_installed: !objects.is_empty(),
        is_own: live.iter().any(Option::is_some) || objects.iter().any(ownership::was_created_here),
    };
    let installing = rendered.hooks.iter().filter(|hook| is_install_only(hook)).map(hooks::label).collect();
    let record = next(earlier.clone(), &found, installing, digest);
    let is_new = Some(&record) != earlier.as_ref();
    record.store(monitor);
    // After an install that fails halfway, nothing but the record tells that such a hook is still due.
    let comes_late = |hook: &Manifest| is_install_only(hook) && !hook::runs_on(&hook.object, "pre-install");
    if is_new && !found.is_installed && rendered.hooks.iter().any(comes_late) {
        monitor.register_outputs().await?;
    }

    let mut live = live.into_iter();
    let Record::Running(at_install) = record else {
        hooks::warn_of_dormancy(&std::mem::take(&mut rendered.hooks), reporter);
        return Ok(());
    };
    rendered.hooks.retain_mut(|hook| {
        let live = live.next().flatten();
        if !is_install_only(hook) {
            return true;
        }
        let (does_work, is_early) =
            (hook::runs_to_completion(&hook.object), hook::runs_on(&hook.object, "pre-install"));
        let is_listed = at_install.contains(&hooks::label(hook));
        if is_listed && !is_early && hook.object.gvk().is("batch", "Job") {
            // Only the Job itself shows that it has run.
            hook.object.remove(&["spec", "ttlSecondsAfterFinished"]);
        }
        hook.ignores_changes = found.is_installed && live.as_ref().is_some_and(has_succeeded);
        live.is_some() || is_listed && !(found.is_installed && is_early && does_work)
    });
    if is_new && !found.is_own && !rendered.hooks.is_empty() {
        let occasion = if found.is_installed { "The chart or its values have changed" } else { "The chart is new" };
        reporter.info(format!("{occasion}, so `includeHooks` takes effect. The Go provider ignores it."));
    }
    Ok(())
}

fn next(earlier: Option<Record>, found: &Found, install_hooks: Vec<String>, digest: Option<String>) -> Record {
    match (earlier, digest) {
        _ if !found.is_installed => Record::Running(install_hooks),
        (None, _) if found.is_own => Record::Running(Vec::new()),
        (None, digest) => Record::Dormant(digest.unwrap_or_default()),
        (Some(Record::Dormant(old)), Some(new)) if old != new => Record::Running(Vec::new()),
        (Some(earlier), _) => earlier,
    }
}

fn is_install_only(object: &Object) -> bool {
    let runs_on = |events: [&str; 2]| events.iter().any(|event| hook::runs_on(object, event));
    runs_on(["pre-install", "post-install"]) && !runs_on(["pre-upgrade", "post-upgrade"])
}

fn has_succeeded(live: &Object) -> bool {
    hook::runs_to_completion(live)
        && (live.condition("Complete").is_some_and(|it| it.is_true())
            || live.str_at("/status/phase") == Some("Succeeded"))
}

/// The object that a hook became, or that took its turn.
async fn child_of(cluster: &Cluster, hook: &Manifest, namespace: &str) -> Result<Option<Object>, Error> {
    let mut found = None;
    match hook.generate_name() {
        None => found = deployed::get(cluster, hook.object.reference(), namespace).await?,
        Some(prefix) => {
            let query = Query::new(hook.object.gvk(), Some(hook.object.namespace().unwrap_or(namespace)));
            let keep = |it: Object| {
                if it.str_at("/metadata/generateName") == Some(prefix) {
                    found = Some(it);
                }
            };
            match cluster.list(&query, keep).await {
                Err(error) if !error.is_forbidden() && !error.is_unknown_kind() => return Err(error.into()),
                _ => {}
            }
        }
    }
    let is_hook = |it: &Object| it.annotation(HELM_HOOK).or(it.annotation(hook::WEIGHT)).is_some();
    Ok(found.filter(|it| is_hook(it) && ownership::is_written_by_pulumi(it, None)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hooks_start_with_an_install_or_with_the_first_change_after_a_switch() {
        let after = |earlier, is_installed, is_own, digest: Option<&str>| {
            next(earlier, &Found { is_installed, is_own }, vec!["Job seed".into()], digest.map(Into::into))
        };
        let (dormant, upgrades) = (Record::Dormant("a".into()), Record::Running(Vec::new()));
        assert_eq!(after(None, false, false, Some("a")), Record::Running(vec!["Job seed".into()]));
        assert_eq!(after(None, true, false, Some("a")), dormant);
        assert_eq!(after(None, true, true, Some("a")), upgrades);
        assert_eq!(after(Some(dormant.clone()), true, true, Some("a")), dormant);
        assert_eq!(after(Some(dormant.clone()), true, false, None), dormant);
        assert_eq!(after(Some(dormant), true, false, Some("b")), upgrades);
        assert_eq!(after(Some(upgrades.clone()), true, false, Some("a")), upgrades);
    }
}
