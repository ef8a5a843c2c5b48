//! The kinds that are known by name. The rows are data, in `catalogue/`.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;

use super::{Reading, Sign, check::Check, check::Path, link::Link};
use crate::object::{Gvk, Object, yaml};

const FILES: [&str; 7] = [
    include_str!("catalogue/clouds.yaml"),
    include_str!("catalogue/data.yaml"),
    include_str!("catalogue/delivery.yaml"),
    include_str!("catalogue/networking.yaml"),
    include_str!("catalogue/observability.yaml"),
    include_str!("catalogue/security.yaml"),
    include_str!("catalogue/workloads.yaml"),
];

/// Parsed on first use, which most runs never come to. A test shows that every row parses.
static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| {
    let documents = FILES.iter().flat_map(|file| yaml::read(file.as_bytes()).unwrap_or_default());
    documents.filter_map(|document| Row::deserialize(document).ok()).collect()
});

/// `catalogue/README.md` describes the fields.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Row {
    groups: Vec<String>,
    versions: Vec<String>,
    kinds: Vec<String>,
    #[serde(rename = "source")]
    _source: serde::de::IgnoredAny,
    ready: Option<Vec<Check>>,
    unless: Vec<Check>,
    stale: Vec<Check>,
    failed: Vec<Check>,
    retried: Vec<Check>,
    errors: Vec<Check>,
    transient: Vec<Check>,
    idle: Vec<Check>,
    message: Vec<Path>,
    /// In the place of `status.observedGeneration`.
    observed: Option<Vec<Path>>,
    pub makes: Vec<Link>,
    pub refers: Vec<Link>,
    /// As in `apps/v1 Deployment`. The version `*` is the object's own.
    owns: Vec<String>,
    /// The label that has the object's name on those, where something else stands between them.
    #[serde(rename = "ownerLabel")]
    owner_label: Option<String>,
    #[serde(rename = "examples")]
    _examples: serde::de::IgnoredAny,
}

impl Row {
    /// A row that names the kind comes before a family's, and one that names the group before a pattern.
    pub fn of(gvk: &Gvk) -> Option<&'static Self> {
        let covers =
            |patterns: &[String], name: &str| patterns.is_empty() || patterns.iter().any(|it| matches(it, name));
        let rows = ROWS.iter().filter(|row| {
            covers(&row.groups, &gvk.group) && covers(&row.kinds, &gvk.kind) && covers(&row.versions, &gvk.version)
        });
        rows.min_by_key(|row| (row.kinds.is_empty(), !row.groups.contains(&gvk.group)))
    }

    pub fn has_nothing_to_wait_for(&self) -> bool {
        self.needs_no_status() && self.unless.is_empty()
    }

    pub fn needs_no_status(&self) -> bool {
        self.ready.as_ref().is_some_and(Vec::is_empty)
    }

    /// Otherwise the conventions do, once there is a status.
    pub(super) fn decides(&self) -> bool {
        self.ready.is_some()
    }

    /// What the row says ahead of the conditions that every kind may have.
    pub(super) fn overriding(&self, object: &Object) -> Option<Reading> {
        any(&self.idle, object)
            .map(|sign| Reading::Idle(sign.said))
            .or_else(|| any(&self.stale, object).map(Reading::Unready))
            .or_else(|| any(&self.failed, object).map(Reading::Failed))
            .or_else(|| any(&self.retried, object).map(|sign| Reading::Unready(self.weigh(sign, object))))
    }

    pub(super) fn unready(&self, object: &Object) -> Option<Sign> {
        let unmet = self.ready.iter().flatten().filter_map(|check| check.unmet(object));
        let signs = unmet.chain(self.unless.iter().filter_map(|check| check.met(object)));
        signs.min_by_key(|sign| (!sign.is_error, sign.missing.is_some())).map(|sign| self.weigh(sign, object))
    }

    fn weigh(&self, sign: Sign, object: &Object) -> Sign {
        let is_error = sign.is_error || any(&self.errors, object).is_some();
        Sign { is_error: is_error && any(&self.transient, object).is_none(), ..sign }
    }

    pub(super) fn message<'a>(&self, object: &'a Object) -> Option<&'a str> {
        self.message.iter().flat_map(|path| path.select(object)).find_map(Value::as_str)
    }

    /// Where the object says which generation its status is about.
    pub(super) fn observed<'a>(row: Option<&Self>, object: &'a Object) -> Option<&'a Value> {
        match row.and_then(|it| it.observed.as_ref()) {
            Some(paths) => paths.iter().flat_map(|path| path.select(object)).next(),
            None => object.at("/status/observedGeneration"),
        }
    }

    pub fn owned_kinds(&self, owner: &Gvk) -> Vec<(String, &str)> {
        let kinds = self.owns.iter().filter_map(|text| text.split_once(' '));
        kinds.map(|(api_version, kind)| (api_version.replace('*', &owner.version), kind)).collect()
    }

    /// Whether an object of one of those kinds is labelled as the owner's.
    pub fn is_labelled_for(&self, owner: &Object, other: &Object) -> bool {
        let label = self.owner_label.as_ref().map(|key| &other.value()["metadata"]["labels"][key]);
        label.is_some_and(|name| *name == owner.name())
            && self.owned_kinds(&owner.gvk()).iter().any(|(_, kind)| *kind == other.kind())
    }
}

fn any(checks: &[Check], object: &Object) -> Option<Sign> {
    checks.iter().find_map(|check| check.met(object))
}

/// A pattern may have one `*`.
fn matches(pattern: &str, name: &str) -> bool {
    pattern.split_once('*').map_or(pattern == name, |(start, end)| name.starts_with(start) && name.ends_with(end))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::readiness::custom::{Definition, read};

    /// An example is a status, with conditions as `Type=Status/Reason`, and perhaps fields that stand beside it.
    fn example(gvk: &Gvk, mut status: Value) -> Object {
        for condition in status.get_mut("conditions").and_then(Value::as_array_mut).into_iter().flatten() {
            let (type_, rest) = condition.as_str().unwrap().split_once('=').unwrap();
            let (status, reason) = rest.split_once('/').unwrap_or((rest, ""));
            *condition = json!({"type": type_, "status": status, "reason": reason});
        }
        let mut object = json!({"apiVersion": gvk.api_version(), "kind": gvk.kind});
        for key in ["metadata", "operation", "spec"] {
            object[key] = status.as_object_mut().unwrap().remove(key).unwrap_or_default();
        }
        object["status"] = status;
        Object::new(object)
    }

    #[test]
    fn a_row_can_say_that_observed_generation_means_something_else() {
        let status = json!({"observedGeneration": 1, "desiredGeneration": 3});
        let observed = |api_version, kind| {
            super::super::observed_generation(&example(&Gvk::new(api_version, kind), status.clone()))
        };
        assert_eq!(observed("kubevirt.io/v1", "VirtualMachine"), Some(3));
        assert_eq!(observed("serving.kserve.io/v1beta1", "InferenceService"), None);
        assert_eq!(observed("example.com/v1", "Widget"), Some(1));
    }

    #[test]
    fn every_row_parses_is_the_one_for_its_kinds_and_reads_its_examples_as_they_are_labelled() {
        let documents = FILES.iter().flat_map(|file| yaml::read(file.as_bytes()).unwrap());
        let mut misread = Vec::new();
        for (index, document) in documents.enumerate() {
            let row = Row::deserialize(&document).unwrap_or_else(|error| panic!("{}: {error}", document["groups"]));
            assert!(!row.groups.is_empty() && row.owns.iter().all(|it| it.contains(' ')), "{document}");
            let named = |list: &[String], or: &str| -> Vec<String> {
                if list.is_empty() { vec![or.into()] } else { list.iter().map(|it| it.replace('*', "x")).collect() }
            };
            let api_version = format!("{}/{}", named(&row.groups, "")[0], named(&row.versions, "v1")[0]);
            let examples = document["examples"].as_object().cloned().unwrap_or_default();
            assert!(row.has_nothing_to_wait_for() || examples.len() >= 2, "{api_version} needs examples");
            for gvk in named(&row.kinds, "Any").iter().map(|kind| Gvk::new(&api_version, kind)) {
                assert!(std::ptr::eq(Row::of(&gvk).unwrap(), &ROWS[index]), "another row has {gvk}");
                let each = |it: &Value| it.as_array().cloned().unwrap_or_else(|| vec![it.clone()]);
                for (label, status) in
                    examples.iter().flat_map(|(label, it)| each(it).into_iter().map(move |it| (label, it)))
                {
                    let found = match read(&example(&gvk, status.clone()), Some(&row), &Definition::default()) {
                        Reading::Ready => "ready",
                        Reading::Idle(_) => "idle",
                        Reading::Unready(sign) if sign.is_error => "failing",
                        Reading::Unready(_) | Reading::NoStatus | Reading::Undecided => "waiting",
                        Reading::Failed(_) => "failed",
                    };
                    if found != label {
                        misread.push(format!("{gvk} is {found}, not {label}: {status}"));
                    }
                }
            }
        }
        assert!(misread.is_empty(), "{misread:#?}");
    }
}
