//! What names a type of object, and what names one object.

use std::fmt;

use serde::{Deserialize, Serialize};

/// An API group, version and kind. The core group is empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Gvk {
    pub group: String,
    pub version: String,
    pub kind: String,
}

impl Gvk {
    /// From an `apiVersion` such as `apps/v1` or `v1`. Pulumi's `core/v1` is `v1`.
    pub fn new(api_version: &str, kind: &str) -> Self {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let group = if group == "core" { "" } else { group };
        Self { group: group.to_owned(), version: version.to_owned(), kind: kind.to_owned() }
    }

    /// From a type token such as `kubernetes:apps/v1:Deployment`. A `Patch` suffix stays part of the kind.
    pub fn from_token(token: &str) -> Option<Self> {
        let (_package, rest) = token.split_once(':')?;
        let (module, kind) = rest.split_once(':')?;
        let (group, version) = module.split_once('/')?;
        [group, version, kind]
            .iter()
            .all(|part| !part.is_empty() && !part.contains(['/', ':']))
            .then(|| Self::new(module, kind))
    }

    pub fn token(&self) -> String {
        let group = if self.group.is_empty() { "core" } else { &self.group };
        format!("kubernetes:{group}/{}:{}", self.version, self.kind)
    }

    pub fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.clone() } else { format!("{}/{}", self.group, self.version) }
    }

    /// Whether this is the given kind, in any version.
    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.group == group && self.kind == kind
    }

    /// The kind that a `Patch` or `List` type is named after.
    pub fn without_suffix(&self, suffix: &str) -> Option<Self> {
        Some(Self { kind: self.kind.strip_suffix(suffix)?.to_owned(), ..self.clone() })
    }

    pub fn is_crd(&self) -> bool {
        self.is("apiextensions.k8s.io", "CustomResourceDefinition")
    }
}

impl fmt::Display for Gvk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.api_version(), self.kind)
    }
}

/// One object in a cluster. It prints as `Deployment shop/api`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ObjectRef {
    pub gvk: Gvk,
    pub namespace: Option<String>,
    pub name: String,
}

impl ObjectRef {
    pub fn new(gvk: Gvk, namespace: Option<&str>, name: &str) -> Self {
        Self { gvk, namespace: namespace.filter(|it| !it.is_empty()).map(str::to_owned), name: name.to_owned() }
    }

    /// From a resource ID: `namespace/name` or `name`.
    pub fn from_id(gvk: Gvk, id: &str) -> Self {
        let (namespace, name) = id.split_once('/').unwrap_or(("", id));
        Self::new(gvk, Some(namespace), name)
    }

    /// Whether both name one object, which the server may serve in several API versions.
    pub fn is_same(&self, other: &Self) -> bool {
        self.gvk.is(&other.gvk.group, &other.gvk.kind) && self.namespace == other.namespace && self.name == other.name
    }

    /// As a key, which is equal for those that [are the same](Self::is_same).
    pub fn unversioned(mut self) -> Self {
        self.gvk.version.clear();
        self
    }

    pub fn id(&self) -> String {
        match &self.namespace {
            Some(namespace) => format!("{namespace}/{}", self.name),
            None => self.name.clone(),
        }
    }
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.gvk.kind, self.id())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_spell_the_core_group() {
        let gvk = Gvk::from_token("kubernetes:core/v1:Pod").unwrap();
        assert_eq!(gvk.api_version(), "v1");
        assert_eq!(gvk.token(), "kubernetes:core/v1:Pod");
    }

    #[test]
    fn an_object_is_the_same_in_another_api_version_only() {
        let at = |api_version, kind, id| ObjectRef::from_id(Gvk::new(api_version, kind), id);
        let widget = at("a.io/v1", "Widget", "shop/web");
        assert!(widget.is_same(&at("a.io/v2", "Widget", "shop/web")));
        for other in [
            at("b.io/v1", "Widget", "shop/web"),
            at("a.io/v1", "Gadget", "shop/web"),
            at("a.io/v1", "Widget", "lab/web"),
            at("a.io/v1", "Widget", "web"),
            at("a.io/v1", "Widget", "shop/api"),
        ] {
            assert!(!widget.is_same(&other), "{other:?}");
        }
    }

    #[test]
    fn a_token_needs_a_group_and_a_version() {
        for token in ["kubernetes:v1:Pod", "kubernetes:/v1:Pod", "kubernetes:a/b/c:Pod", "kubernetes:apps/v1:", "Pod"] {
            assert_eq!(Gvk::from_token(token), None, "{token}");
        }
    }
}
