//! Where an object of a release differs from its manifest, and the patch that would put that back.
//!
//! No state says what admission made of Helm's write. `managedFields` does: the server assigns the fields before a
//! webhook runs, so what a webhook has changed or dropped is still Helm's.

use std::fmt;

use serde_json::Value;

use crate::{
    fields::{
        merge,
        pairing::{contains, is_blank, locate_roughly},
        prune::{Admission, prune, remove_paths},
    },
    kinds::{api_types::Field, normalize::comparable},
    object::{
        Object,
        annotation::{IGNORE_DRIFT, RELEASE_NAME, RELEASE_NAMESPACE, REMOVE_DRIFT, RESOURCE_POLICY},
        json::text,
    },
    ownership::{additions::additions, field_set::Reach, is_direct, is_person, owners, owning_entries},
    plan::{
        drift::{agree, altered},
        placeholder,
    },
    property::{PathError, PropertyPath, Segment},
    settings::Settings,
};

/// The field manager of Helm 3 and 4.
pub const HELM: &str = "helm";
pub const MANAGED_BY: &str = "app.kubernetes.io/managed-by";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Changed,
    Removed,
    Added,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Drifted {
    pub kind: Kind,
    /// In the live object for an addition, and otherwise in the manifest.
    pub path: PropertyPath,
    /// That of a list item. No other value is shown, since it may be secret.
    pub name: Option<String>,
    /// The server keeps no trace of who removes a field.
    pub manager: Option<String>,
}

impl fmt::Display for Drifted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = match self.kind {
            Kind::Changed => "changed",
            Kind::Removed => "removed",
            Kind::Added => "added",
        };
        write!(f, "{verb}: {}", self.path)?;
        self.name.iter().try_for_each(|name| write!(f, " ({name})"))?;
        self.manager.iter().try_for_each(|manager| write!(f, ", by \"{manager}\""))
    }
}

/// What an update puts back in an object that is there. One that is gone always comes back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Nothing,
    /// What the chart sets, once a refresh has found it.
    Declared,
    /// That and what people have added, with or without a refresh.
    All,
}

impl Scope {
    /// The object's annotation wins over the setting.
    pub fn of(manifest: &Object, settings: &Settings) -> Self {
        match manifest.annotation(REMOVE_DRIFT).map(|it| it == "true").or(settings.helm.remove_drift) {
            Some(true) => Self::All,
            Some(false) => Self::Nothing,
            None => Self::Declared,
        }
    }

    pub fn covers(self, field: &Drifted) -> bool {
        self == Self::All || self == Self::Declared && field.kind != Kind::Added
    }
}

/// The paths that the annotation exempts. It counts in the chart, and on the live object for a chart of someone else's.
pub fn exempt(copies: &[&Object]) -> Result<Vec<PropertyPath>, PathError> {
    let lists = copies.iter().filter_map(|it| it.annotation(IGNORE_DRIFT));
    lists.flat_map(|list| list.split([',', '\n'])).map(str::trim).filter(|it| !it.is_empty()).map(str::parse).collect()
}

pub struct Comparison<'a> {
    manifest: Object,
    live: &'a Object,
}

impl<'a> Comparison<'a> {
    pub fn new(manifest: &Object, live: &'a Object) -> Self {
        let mut manifest = manifest.clone();
        remove_nulls(manifest.value_mut());
        manifest.remove(&["status"]);
        manifest.remove(&["metadata", "namespace"]);
        Self { manifest: comparable(manifest), live }
    }

    /// What may be drift. Only a write can tell a field that someone has removed from one that the server drops.
    pub fn suspects(&self, exempt: &[PropertyPath]) -> Vec<Drifted> {
        let mut found: Vec<_> =
            altered(&self.manifest, self.live).into_iter().filter_map(|it| self.judge(it)).collect();
        let changed: Vec<_> = found.iter().filter_map(|it| self.place(&it.path, self.live)).collect();
        let added = additions(&self.manifest, self.live).into_iter();
        let added = added.filter(|it| !changed.iter().any(|path| path.covers(&it.path)));
        found.extend(added.map(|it| Drifted {
            kind: Kind::Added,
            path: it.path,
            name: it.name,
            manager: Some(it.manager),
        }));

        // People set these by hand, to instruct Helm or this provider.
        let annotations =
            [IGNORE_DRIFT, RELEASE_NAME, RELEASE_NAMESPACE, RESOURCE_POLICY].map(|it| ("annotations", it));
        let instructions = annotations.into_iter().chain([("labels", MANAGED_BY)]);
        let instructions: Vec<_> =
            instructions.map(|(map, key)| PropertyPath::of_keys(&["metadata", map, key])).collect();
        found.retain(|Drifted { path, .. }| {
            !instructions.contains(path) && !exempt.iter().any(|it| it.covers(path) || it.below(path).is_some())
        });
        found
    }

    /// A JSON merge patch that undoes these, and leaves every other difference as it is.
    pub fn patch(&self, fields: &[Drifted]) -> Object {
        let paths = |is_added| fields.iter().filter(move |it| (it.kind == Kind::Added) == is_added).map(|it| &it.path);
        let added: Vec<_> = paths(true).cloned().collect();
        let mut rest = self.live.clone();
        remove_paths(rest.value_mut(), &added);

        let (mut wanted, mut absent) = (self.manifest.clone(), Vec::new());
        for path in altered(&self.manifest, &rest).into_iter().filter(|path| !paths(false).any(|it| it.covers(path))) {
            match (self.value(&path, &rest), path.get_mut(wanted.value_mut())) {
                (Some(live), Some(value)) => *value = live.clone(),
                _ => absent.push(path),
            }
        }
        remove_paths(wanted.value_mut(), &absent);
        let as_sent = Admission { sent: wanted.value(), stored: wanted.value() };
        let seen = prune(rest.value(), wanted.value(), as_sent, self.root()).into();
        merge::patch(self.live, &merge::merged(&seen, &wanted, self.live, &added)).into()
    }

    /// Whether a write of the patch has had any effect on the field.
    pub fn is_undone(&self, field: &Drifted, written: &Object) -> bool {
        match field.kind {
            Kind::Added => field.path.get(self.live.value()) != field.path.get(written.value()),
            _ => !agree(&self.manifest, std::slice::from_ref(&field.path), [self.live, written]),
        }
    }

    fn judge(&self, path: PropertyPath) -> Option<Drifted> {
        let (given, live) = (path.get(self.manifest.value())?, self.value(&path, self.live));
        // What others have put into a list is an addition, if anything.
        if live.is_some_and(|live| contains(live, given, Field::OPAQUE)) {
            return None;
        }
        let entries = owning_entries(self.live, self.manifest.value(), &path);
        let other = entries.iter().map(|(entry, _)| *entry).find(|entry| !self.is_deployer(text(&entry["manager"])));
        // The entry of a map or a list stays when someone takes the items out.
        let is_still_held = |(_, reach): &(&Value, Reach)| match reach {
            Reach::Whole => live.is_some() || !(given.is_object() || given.is_array()),
            Reach::Within => live.is_none(),
            Reach::Around => live.is_some(),
        };
        if other.map_or_else(|| entries.iter().any(is_still_held), |entry| self.is_by_design(&path, given, entry)) {
            return None;
        }
        let name = given["name"].as_str().filter(|_| matches!(path.0.last(), Some(Segment::Index(_))));
        Some(Drifted {
            kind: if live.is_some() { Kind::Changed } else { Kind::Removed },
            name: name.map(str::to_owned),
            manager: other.map(|entry| text(&entry["manager"]).to_owned()),
            path,
        })
    }

    /// Helm, whichever program embeds it, or a Patch resource.
    fn is_deployer(&self, manager: &str) -> bool {
        let marks = || owners(self.live, &PropertyPath::of_keys(&["metadata", "annotations", RELEASE_NAME]));
        manager == HELM || manager.starts_with("pulumi-") || (!is_person(manager) && marks().contains(&manager))
    }

    /// Whether the field is there for the entry's manager to write.
    fn is_by_design(&self, path: &PropertyPath, given: &Value, entry: &Value) -> bool {
        let is_placeholder = is_blank(given) || placeholder::is_bundle(path);
        let is_scaled = !is_direct(entry) && !is_person(text(&entry["manager"]));
        let is_aggregated =
            self.live.at("/aggregationRule").is_some() && PropertyPath::of_keys(&["rules"]).covers(path);
        (is_placeholder && placeholder::may_fill(self.live, path, entry)) || is_scaled || is_aggregated
    }

    fn root(&self) -> Field {
        Field::root(&self.manifest.gvk())
    }

    fn place(&self, path: &PropertyPath, copy: &Object) -> Option<PropertyPath> {
        locate_roughly(path, self.manifest.value(), copy.value(), self.root())
    }

    fn value<'b>(&self, path: &PropertyPath, copy: &'b Object) -> Option<&'b Value> {
        self.place(path, copy)?.get(copy.value()).filter(|value| !value.is_null())
    }
}

/// A template leaves a null where it has nothing to say.
fn remove_nulls(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(remove_nulls),
        Value::Object(map) => {
            map.retain(|_, item| !item.is_null());
            map.values_mut().for_each(remove_nulls);
        }
        _ => {}
    }
}
