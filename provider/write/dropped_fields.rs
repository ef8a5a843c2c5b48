//! The server drops a field that it does not know, and a NetworkPolicy without its `from` then admits everyone.

use std::time::Duration;

use tokio::time;

use super::Writer;
use crate::{
    kinds::{
        api_types::is_built_in,
        lint::{Lints, UnknownField},
        schema,
    },
    object::{Object, ObjectRef, scope::Scope},
    terminal::some_lines,
};

/// Without `dependsOn`, the engine can come to a CRD a moment after its object.
pub const REGISTRATION_GRACE: Duration = Duration::from_secs(2);
const MOST_NAMED: usize = 8;

/// Which of the fields that a write adds, and that the server would drop, are errors.
#[derive(Clone, Copy)]
pub enum Strictness<'a> {
    All,
    /// Published charts have stray fields. So only a near miss of a real field is an error, and one that the chart's
    /// own `crds` have.
    Chart {
        crds: &'a [Object],
    },
}

#[derive(Debug, thiserror::Error)]
#[error(
    "{object} is not written, because the API server would drop part of it{}\n  next:  {}",
    some_lines("\n  cause: ", .fields, MOST_NAMED),
    if *.is_crd_stale {
        "the cluster's CustomResourceDefinition is older than the chart's. Set upgradeHelmCrds (or \
         PULUMI_K8S_UPGRADE_HELM_CRDS=true), or apply the chart's crds yourself"
    } else {
        "correct or remove the field. To write the object without it, set PULUMI_K8S_REJECT_UNKNOWN_RESOURCES=false"
    }
)]
pub struct DroppedFields {
    object: Box<ObjectRef>,
    fields: Vec<UnknownField>,
    is_crd_stale: bool,
}

impl Writer<'_> {
    /// Before a write of `new`, whose last manifest was `old`. Returns the fields that are dropped and no error.
    pub async fn check_fields(
        &self,
        old: Option<&Object>,
        new: &Object,
        strictness: Strictness<'_>,
    ) -> Result<Vec<UnknownField>, DroppedFields> {
        let mut dropped = self.dropped_fields(old, new).await;
        if !is_built_in(&new.gvk()) && dropped.iter().any(|it| it.is_added(old, new)) {
            self.call.cancel.run_until_cancelled(time::sleep(REGISTRATION_GRACE)).await;
            dropped = self.dropped_fields(old, new).await;
        }
        self.weigh(dropped, old, new, strictness)
    }

    /// The same for a chart's object, by a `crd` that the chart writes before it.
    pub fn check_fields_by(
        &self,
        crd: &Object,
        old: Option<&Object>,
        new: &Object,
    ) -> Result<Vec<UnknownField>, DroppedFields> {
        self.weigh(pruned_by(crd, new).unwrap_or_default(), old, new, Strictness::Chart { crds: &[] })
    }

    fn weigh(
        &self,
        dropped: Vec<UnknownField>,
        old: Option<&Object>,
        new: &Object,
        strictness: Strictness<'_>,
    ) -> Result<Vec<UnknownField>, DroppedFields> {
        let refuses = self.provider.settings.reject_unknown_resources != Some(false);
        refusal(&dropped, old, new, strictness).filter(|_| refuses).map_or(Ok(dropped), Err)
    }

    /// A built-in kind with no unknown or recent field costs no request, and custom kinds
    /// cost one for each group and version.
    async fn dropped_fields(&self, old: Option<&Object>, object: &Object) -> Vec<UnknownField> {
        self.call.cancel.run_until_cancelled(Box::pin(self.ask_for_dropped(old, object))).await.unwrap_or_default()
    }

    async fn ask_for_dropped(&self, old: Option<&Object>, object: &Object) -> Vec<UnknownField> {
        let (gvk, lints) = (object.gvk(), Lints::of(object));
        let is_custom = !is_built_in(&gvk) && Scope::built_in(&gvk).is_none();
        if !lints.is_doubtful() && !is_custom {
            return Vec::new();
        }
        let document = self.cluster.openapi(&gvk).await.ok().flatten();
        let published = document.as_deref().and_then(|it| Some((it, schema::in_document(it, &gvk)?)));
        let mut unknown = lints.unknown_fields;
        unknown.extend(lints.recent_fields.into_iter().filter(|_| published.is_some()));
        unknown.retain(|field| match published {
            Some((document, _)) => !schema::is_declared(document, &gvk, &field.path),
            // The cluster may be newer than the table, and have accepted the field before.
            None => field.is_added(old, object),
        });
        // A preview has not written the CRD that the object is meant for.
        let is_changing = self.provider.is_crd_changing(&gvk);
        if !is_custom || (self.dry_run && is_changing) {
            return unknown;
        }
        // The document is read once, and follows a CRD with some delay. So the CRD has the last say.
        let suspected = published.map(|(_, root)| schema::pruned(root, object));
        if suspected.as_ref().is_none_or(|it| !it.is_empty()) {
            unknown.extend(match self.cluster.definition(&gvk).await {
                Ok(crd) => crd.iter().flat_map(|crd| pruned_by(crd, object)).flatten().collect(),
                Err(_) => suspected.filter(|_| !self.provider.may_change_crd(&gvk)).unwrap_or_default(),
            });
        }
        unknown
    }
}

/// `None` if the CRD has no schema for the object.
fn pruned_by(crd: &Object, object: &Object) -> Option<Vec<UnknownField>> {
    schema::in_definition(crd, &object.gvk()).map(|root| schema::pruned(root, object))
}

fn refusal(
    dropped: &[UnknownField],
    old: Option<&Object>,
    new: &Object,
    strictness: Strictness<'_>,
) -> Option<DroppedFields> {
    let by_chart = match strictness {
        Strictness::Chart { crds } if !dropped.is_empty() => crds.iter().find_map(|crd| pruned_by(crd, new)),
        _ => None,
    };
    let is_in_chart = |field: &UnknownField| {
        !field.is_in_metadata() && by_chart.as_ref().is_some_and(|its| its.iter().all(|it| it.path != field.path))
    };
    let counts = |it: &&UnknownField| matches!(strictness, Strictness::All) || it.is_near_miss(new) || is_in_chart(it);
    let fields: Vec<_> =
        dropped.iter().filter(|it| it.is_added(old, new) && !it.is_blank(new)).filter(counts).cloned().collect();
    let is_crd_stale = fields.iter().any(is_in_chart);
    (!fields.is_empty()).then(|| DroppedFields { object: Box::new(new.reference()), fields, is_crd_stale })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn widget(spec: Value) -> Object {
        json!({"apiVersion": "a.test/v1", "kind": "Widget", "spec": spec}).into()
    }

    fn crd(fields: Value) -> Object {
        let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}});
        let versions = json!([{"name": "v1", "schema": {"openAPIV3Schema": schema}}]);
        json!({"spec": {"group": "a.test", "names": {"kind": "Widget"}, "versions": versions}}).into()
    }

    #[test]
    fn a_chart_may_have_stray_fields_but_no_near_miss_and_none_that_only_its_own_crd_has() {
        let (live, in_chart) = (crd(json!({"size": {}})), [crd(json!({"size": {}, "shape": {}}))]);
        let chart = Strictness::Chart { crds: &in_chart };
        for (old, new, strictness, expected) in [
            (None, json!({"stray": 1}), Strictness::All, Some(false)),
            (None, json!({"stray": null}), Strictness::All, None),
            (None, json!({"stray": ""}), Strictness::All, None),
            (None, json!({"szie": ""}), Strictness::All, Some(false)),
            (Some(json!({"stray": 1})), json!({"stray": 2}), Strictness::All, None),
            (None, json!({"stray": 1}), chart, None),
            (None, json!({"szie": 1}), chart, Some(false)),
            (None, json!({"szie": 1, "size": 1}), chart, None),
            (Some(json!({})), json!({"shape": 1}), chart, Some(true)),
            (Some(json!({"shape": 1})), json!({"shape": 1}), chart, None),
        ] {
            let (old, object) = (old.map(widget), widget(new.clone()));
            let found = refusal(&pruned_by(&live, &object).unwrap(), old.as_ref(), &object, strictness);
            assert_eq!(found.map(|it| it.is_crd_stale), expected, "{new}");
        }
    }
}
