//! What one resource of a run declares, and what that means for a delete.

use serde::{Deserialize, Serialize};

use super::rollouts::Rollouts;
use crate::{
    object::{Object, ObjectRef, scope::Scope},
    property::Urn,
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Declaration {
    pub urn: String,
    pub stage: Stage,
    /// One object, or a Helm release followed by its objects.
    pub objects: Vec<ObjectRef>,
    /// A Patch declares only the fields of its manager.
    pub is_patch: bool,
    /// The field manager, or a release's ID. It tells a resource from the one that it replaces, which has its URN.
    pub manager: Option<String>,
    /// An object with its UID. Whoever finds it is in the same cluster, by whatever address.
    pub witness: Option<(ObjectRef, String)>,
    /// Once its Diff has been asked for.
    pub rollouts: Option<Rollouts>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    /// Read by an import or a `.get`. Only an import goes on to be checked.
    Read,
    /// To be created, and so without an object yet.
    Planned,
    /// Its create found the name taken.
    Blocked,
    /// In the stack already.
    Kept,
    /// Written or imported in this run.
    Written,
}

/// The resource on whose behalf something is to be deleted.
#[derive(Clone, Copy)]
pub struct Deleter<'a> {
    pub urn: &'a Urn,
    pub manager: Option<&'a str>,
}

/// Why an object must not be deleted. A name is that of a resource.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Objection {
    /// It stays, and the delete succeeds.
    HeldBy(String),
    /// The resource that declares it could not create it, so nobody would have it in the state.
    WantedBy(String),
    /// A Namespace or a CRD would take these along.
    Contains(Vec<ObjectRef>),
    /// For this reason it is not known what the run's other provider processes declare.
    Unheard(String),
}

impl Declaration {
    pub fn new(urn: &Urn, stage: Stage, objects: Vec<ObjectRef>) -> Self {
        Self { urn: urn.to_string(), stage, objects, is_patch: false, manager: None, witness: None, rollouts: None }
    }

    /// Whether it is what the deleter itself has declared, and not its replacement. `is_local` says that this
    /// provider process made it.
    pub fn is_of(&self, deleter: Deleter<'_>, is_local: bool) -> bool {
        let same_manager = self.manager.as_deref().zip(deleter.manager).is_none_or(|(ours, its)| ours == its);
        self.urn == deleter.urn.as_str() && (self.stage != Stage::Written || (is_local && same_manager))
    }

    pub fn names(&self, object: &ObjectRef) -> bool {
        // A chart can give a namespace to a kind that has none. The version is no part of an object's identity.
        self.objects.iter().any(|it| {
            it.name == object.name
                && it.gvk.is(&object.gvk.group, &object.gvk.kind)
                && (object.namespace.is_none() || it.namespace == object.namespace)
        })
    }

    /// Tells whether a declaration bears on the deletion of this object at all. Each delete asks it of all of them.
    pub fn concerning(object: &Object) -> impl Fn(&Self) -> bool {
        let reference = object.reference();
        let is_container = reference.gvk.is_crd() || reference.gvk.is("", "Namespace");
        move |it| !it.is_patch && (it.names(&reference) || is_container && it.inside(object).next().is_some())
    }

    fn inside<'a>(&'a self, container: &'a Object) -> impl Iterator<Item = &'a ObjectRef> {
        let gvk = container.gvk();
        let (defined, is_namespace) = (Scope::declared_by(container).filter(|_| gvk.is_crd()), gvk.is("", "Namespace"));
        self.objects.iter().filter(move |it| match defined {
            Some((group, kind, _)) => it.gvk.is(group, kind),
            None => is_namespace && it.namespace.as_deref() == Some(container.name()),
        })
    }

    pub fn resource_name(&self) -> String {
        self.urn.parse::<Urn>().map_or_else(|_| self.urn.clone(), |urn| urn.name().to_owned())
    }
}

/// `others` are the declarations in the object's cluster that concern it, but for the deleter's own. `is_replaced`
/// says that the deleter is about to make the object again.
pub fn objection(object: &Object, others: &[Declaration], is_replaced: bool) -> Option<Objection> {
    let reference = object.reference();
    let naming = |stages: &[Stage]| others.iter().find(|it| stages.contains(&it.stage) && it.names(&reference));
    if let Some(holder) = naming(&[Stage::Kept, Stage::Written]) {
        return Some(Objection::HeldBy(holder.resource_name()));
    }
    if let Some(heir) = naming(&[Stage::Blocked]) {
        return Some(Objection::WantedBy(heir.resource_name()));
    }
    // What is yet to be created can still go into the replacement.
    let counts = |it: &&Declaration| it.stage != Stage::Read && !(it.stage == Stage::Planned && is_replaced);
    let mut inside: Vec<_> = others.iter().filter(counts).flat_map(|it| it.inside(object)).cloned().collect();
    inside.sort();
    inside.dedup();
    (!inside.is_empty()).then_some(Objection::Contains(inside))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::object::Gvk;

    fn urn(name: &str) -> Urn {
        format!("urn:pulumi:dev::shop::kubernetes:core/v1:ConfigMap::{name}").parse().unwrap()
    }

    fn reference(api_version: &str, kind: &str, id: &str) -> ObjectRef {
        ObjectRef::from_id(Gvk::new(api_version, kind), id)
    }

    fn settings() -> ObjectRef {
        reference("v1", "ConfigMap", "shop/settings")
    }

    fn against(object: &Object, stage: Stage, declared: &ObjectRef, is_replaced: bool) -> Option<Objection> {
        let declaration = Declaration::new(&urn("other"), stage, vec![declared.clone()]);
        objection(object, &Vec::from_iter(Some(declaration).filter(Declaration::concerning(object))), is_replaced)
    }

    #[test]
    fn only_a_resource_that_has_the_object_or_failed_for_it_spares_it() {
        for (stage, expected) in [
            (Stage::Read, None),
            (Stage::Planned, None),
            (Stage::Blocked, Some(Objection::WantedBy("other".into()))),
            (Stage::Kept, Some(Objection::HeldBy("other".into()))),
            (Stage::Written, Some(Objection::HeldBy("other".into()))),
        ] {
            assert_eq!(against(&Object::identifying(&settings()), stage, &settings(), false), expected, "{stage:?}");
        }
    }

    #[test]
    fn an_object_is_its_group_kind_namespace_and_name() {
        for (deleted, declared, is_spared) in [
            (reference("a.test/v1", "Widget", "x/w"), reference("a.test/v2", "Widget", "x/w"), true),
            (reference("a.test/v1", "Widget", "w"), reference("a.test/v1", "Widget", "x/w"), true),
            (reference("a.test/v1", "Widget", "x/w"), reference("b.test/v1", "Widget", "x/w"), false),
            (reference("a.test/v1", "Widget", "x/w"), reference("a.test/v1", "Widget", "y/w"), false),
        ] {
            let found = against(&Object::identifying(&deleted), Stage::Kept, &declared, false);
            assert_eq!(found.is_some(), is_spared, "{deleted} and {declared}");
        }
    }

    #[test]
    fn a_namespace_or_a_crd_is_kept_for_what_it_holds() {
        let namespace = Object::identifying(&reference("v1", "Namespace", "shop"));
        let contains = |it: &ObjectRef| Some(Objection::Contains(vec![it.clone()]));
        assert_eq!(against(&namespace, Stage::Kept, &settings(), true), contains(&settings()));
        assert_eq!(against(&namespace, Stage::Planned, &settings(), false), contains(&settings()));
        assert_eq!(against(&namespace, Stage::Planned, &settings(), true), None);
        assert_eq!(against(&namespace, Stage::Read, &settings(), false), None);

        let mut crd = Object::identifying(&reference("apiextensions.k8s.io/v1", "CustomResourceDefinition", "shop"));
        crd.set(&["spec"], json!({"group": "a.test", "names": {"kind": "Widget"}, "scope": "Namespaced"}));
        let widget = reference("a.test/v1", "Widget", "x/w");
        assert_eq!(against(&crd, Stage::Kept, &widget, false), contains(&widget));
        assert_eq!(against(&crd, Stage::Kept, &settings(), false), None);
    }

    #[test]
    fn a_replacement_is_another_resource_once_it_has_written() {
        let own = urn("settings");
        let deleter = Deleter { urn: &own, manager: Some("old") };
        for (stage, manager, is_local, is_own) in [
            (Stage::Kept, None, false, true),
            (Stage::Written, Some("old"), true, true),
            (Stage::Written, Some("new"), true, false),
            (Stage::Written, Some("old"), false, false),
        ] {
            let declared = Declaration { manager: manager.map(Into::into), ..Declaration::new(&own, stage, vec![]) };
            assert_eq!(declared.is_of(deleter, is_local), is_own, "{stage:?} {manager:?} {is_local}");
        }
    }
}
