//! What Helm stores about one revision of a release, in a Secret or a ConfigMap.

mod sources;

use std::io::{Read, Write};

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::hook::{Action, Hook, Phase};
use crate::object::{
    Object, ObjectRef,
    annotation::RESOURCE_POLICY,
    json::{self, items, text},
    list, literal,
    scope::Scope,
    yaml,
};

/// A Secret holds a megabyte at most, but that can unpack to much more.
const MAX_BYTES: u64 = 256 << 20;

/// It quotes nothing, since a record holds the values.
#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    #[error("{0} does not hold a Helm release that can be read")]
    Holder(String),
    #[error("{0} cannot be read: {1}")]
    Manifest(String, yaml::Error),
}

#[derive(Clone, Default)]
pub struct Record {
    pub revision: u64,
    /// Helm's word, such as `deployed`, `failed` or `pending-upgrade`.
    pub status: String,
    pub description: String,
    pub chart: String,
    pub version: String,
    pub app_version: String,
    /// The values that the user gave, as a map.
    pub values: Value,
    /// Without the hooks and the `crds` directories.
    pub objects: Vec<Object>,
    /// Those whose document has the resource policy `keep`, as a list can for its items.
    pub kept: Vec<ObjectRef>,
    pub hooks: Vec<Hook>,
    /// The object that holds it, without the data. Empty until it is stored.
    pub holder: Object,
    /// All of it as Helm spells it, so that no field is lost. Never to be shown.
    stored: Value,
}

impl Record {
    pub fn new(stored: Value) -> Result<Self, RecordError> {
        let read = |what: &str, manifest: &Value| {
            yaml::read(text(manifest).as_bytes()).map_err(|error| RecordError::Manifest(what.to_owned(), error))
        };
        let (mut objects, mut kept) = (Vec::new(), Vec::new());
        for document in read("the release's manifest", &stored["manifest"])?.into_iter().map(Object::new) {
            let (first, is_kept) = (objects.len(), is_kept(&document));
            objects.extend(list::objects(vec![document.into_value()]));
            kept.extend(objects[first..].iter().filter(|_| is_kept).map(Object::reference));
        }
        let hook = |hook: &Value| {
            let documents = read(&format!("the hook in {}", text(&hook["path"])), &hook["manifest"])?;
            Ok(Hook::new(hook, list::objects(documents)))
        };
        let (about, owned) = (&stored["chart"]["metadata"], |value: &Value| text(value).to_owned());
        Ok(Self {
            revision: stored["version"].as_u64().unwrap_or_default(),
            status: owned(&stored["info"]["status"]),
            description: owned(&stored["info"]["description"]),
            chart: owned(&about["name"]),
            version: owned(&about["version"]),
            app_version: owned(&about["appVersion"]),
            values: literal::escaped(stored["config"].as_object().cloned().unwrap_or_default().into()),
            hooks: items(&stored["hooks"]).iter().map(hook).collect::<Result<_, _>>()?,
            holder: Object::default(),
            objects,
            kept,
            stored,
        })
    }

    pub fn decode(holder: &Object) -> Result<Self, RecordError> {
        let stored = unpack(holder).and_then(|bytes| json::parse::<Value>(&bytes).ok()).filter(Value::is_object);
        let stored = stored.ok_or_else(|| RecordError::Holder(holder.reference().to_string()))?;
        Ok(Self { holder: without_data(holder), ..Self::new(stored)? })
    }

    /// What `data.release` is in a holder of this kind.
    pub fn encode(&self, kind: &str) -> String {
        let mut packed = GzEncoder::new(Vec::new(), Compression::default());
        // Writing to memory cannot fail.
        let packed = packed.write_all(self.stored.to_string().as_bytes()).and_then(|()| packed.finish());
        let text = BASE64_STANDARD.encode(packed.unwrap_or_default());
        if kind == "Secret" { BASE64_STANDARD.encode(text) } else { text }
    }

    /// Makes it a revision that is yet to be stored. Its objects are written as Helm 3 writes them.
    pub fn begin(&mut self, revision: u64, status: &str, description: &str, now: Timestamp) {
        (self.revision, self.holder) = (revision, Object::default());
        self.stored["version"] = revision.into();
        self.stored.as_object_mut().map(|fields| fields.remove("apply_method"));
        self.set_info("last_deployed", now);
        self.set_status(status, description);
    }

    /// In Helm's words, unless the user has given others.
    pub fn complete(&mut self, action: Action, given: &str) {
        let description = match action {
            Action::Rollback => self.description.clone(),
            _ if !given.is_empty() => given.to_owned(),
            Action::Install => "Install complete".to_owned(),
            Action::Upgrade => "Upgrade complete".to_owned(),
        };
        self.set_status("deployed", &description);
    }

    pub fn fail(&mut self, action: Action, cause: &str) {
        let subject = if action == Action::Install { "Release".to_owned() } else { format!("{action:?}") };
        self.set_status("failed", &format!("{subject} {} failed: {cause}", self.stored["name"]));
    }

    pub fn set_status(&mut self, status: &str, description: &str) {
        (self.status, self.description) = (status.to_owned(), description.to_owned());
        self.set_info("status", status);
        self.set_info("description", description);
    }

    fn set_info(&mut self, key: &str, value: impl ToString) {
        if let Some(info) = self.stored.get_mut("info").and_then(Value::as_object_mut) {
            info.insert(key.to_owned(), value.to_string().into());
        }
    }

    pub fn note_run(&mut self, hook: usize, phase: Phase, [began, ended]: [Timestamp; 2]) {
        if let Some(stored @ Value::Object(_)) = self.stored.pointer_mut(&format!("/hooks/{hook}")) {
            stored["last_run"] =
                json!({"started_at": began.to_string(), "completed_at": ended.to_string(), "phase": phase});
            stored["delete_policies"] = self.hooks[hook].delete_policies.clone().into();
        }
    }

    /// As much as Helm reads of the revision that it upgrades. It holds values only if they are to be reused.
    pub fn as_predecessor(&self, revision: u64, reuses_values: bool) -> Value {
        let Self { stored, .. } = self;
        let reused = |values: &Value| if reuses_values { values.clone() } else { Value::Null };
        json!({
            "name": stored["name"],
            "namespace": stored["namespace"],
            "version": revision,
            "info": {"status": "deployed", "first_deployed": stored["info"]["first_deployed"]},
            "chart": {"metadata": stored["chart"]["metadata"], "values": reused(&stored["chart"]["values"])},
            "config": reused(&stored["config"]),
        })
    }

    /// Frees the chart's files, after which it cannot be stored again.
    pub fn shed(&mut self) {
        self.stored = Value::Null;
    }

    /// The positions of the hooks of an event such as `pre-install`, in the order in which they run.
    pub fn hooks_of(&self, event: &str) -> Vec<usize> {
        let mut due: Vec<_> = (0..self.hooks.len()).filter(|at| self.hooks[*at].runs_on(event)).collect();
        due.sort_by_key(|at| (self.hooks[*at].weight, &self.hooks[*at].name));
        due
    }

    /// The hooks that run on any of these events, as the chart has them.
    pub fn hooks_on(&self, events: &[impl AsRef<str>]) -> impl Iterator<Item = &Hook> {
        self.hooks.iter().filter(|hook| events.iter().any(|event| hook.runs_on(event.as_ref())))
    }

    pub fn hook_objects(&self) -> Vec<Object> {
        self.hooks.iter().flat_map(|hook| hook.objects.clone()).collect()
    }

    /// Whether it has failed in a hook that only ever comes before the objects.
    pub fn has_written_nothing(&self) -> bool {
        let is_early = |event: &String| event.starts_with("pre-") && event != "pre-delete";
        self.status == "failed"
            && self.hooks.iter().any(|it| it.phase == Some(Phase::Failed) && it.events.iter().all(is_early))
    }

    /// Whether someone has begun an operation on it, and not recorded its end.
    pub fn is_pending(&self) -> bool {
        self.status.starts_with("pending-") || self.status == "uninstalling"
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.holder.label(key)
    }
}

/// The labels of the objects that hold a release's revisions.
pub fn selector(name: &str) -> String {
    format!("owner=helm,name={name}")
}

pub fn revision_of(holder: &Object) -> Option<u64> {
    holder.label("version")?.parse().ok()
}

pub fn without_data(holder: &Object) -> Object {
    json!({"apiVersion": holder.api_version(), "kind": holder.kind(), "metadata": holder.value()["metadata"]}).into()
}

pub fn is_kept(object: &Object) -> bool {
    object.annotation(RESOURCE_POLICY).is_some_and(|it| it.trim().eq_ignore_ascii_case("keep"))
}

/// Which object a document of a release in this namespace stands for.
pub fn reference(object: &Object, namespace: &str) -> ObjectRef {
    let gvk = object.gvk();
    let namespace = object.namespace().or(Some(namespace)).filter(|_| Scope::built_in(&gvk) != Some(Scope::Cluster));
    ObjectRef::new(gvk, namespace, object.name())
}

/// The document with the namespace that it goes to, and no other.
pub fn placed(object: &Object, namespace: &str) -> Object {
    let mut object = object.clone();
    match reference(&object, namespace).namespace {
        Some(namespace) => object.set(&["metadata", "namespace"], namespace),
        None => drop(object.remove(&["metadata", "namespace"])),
    }
    object
}

fn unpack(holder: &Object) -> Option<Vec<u8>> {
    let mut bytes = BASE64_STANDARD.decode(holder.str_at("/data/release")?).ok()?;
    if holder.kind() == "Secret" {
        bytes = BASE64_STANDARD.decode(bytes).ok()?;
    }
    let mut text = Vec::new();
    GzDecoder::new(bytes.as_slice()).take(MAX_BYTES).read_to_end(&mut text).ok()?;
    Some(text)
}
