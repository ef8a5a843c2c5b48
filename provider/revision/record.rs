//! What Helm stores about one revision of a release, in a Secret or a ConfigMap.

use std::{
    collections::BTreeMap,
    io::{Read, Write},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use crate::{
    object::list,
    object::{Object, ObjectRef, annotation::RESOURCE_POLICY, json, scope::Scope, yaml},
};

/// A Secret holds a megabyte at most, but that can unpack to much more.
const MAX_BYTES: u64 = 256 << 20;

/// It quotes nothing, since a record holds the values.
#[derive(Debug, thiserror::Error)]
#[error("{0} does not hold a Helm release that can be read")]
pub struct RecordError(String);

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
    pub hooks: Vec<Object>,
    pub has_delete_hooks: bool,
    /// The annotation is somewhere in the manifest, if only on a list of objects.
    pub has_resource_policy: bool,
    /// `None` if the storage does not tell them.
    pub labels: Option<BTreeMap<String, String>>,
    /// Of the object that holds it.
    pub uid: Option<String>,
    pub resource_version: String,
    /// By the API server's clock.
    pub created: Option<Timestamp>,
    /// When the holder was last changed, and by which field manager.
    pub written: Option<Timestamp>,
    pub writer: String,
}

/// Leaves out the chart's files, which are most of it.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Stored {
    version: u64,
    info: Value,
    chart: StoredChart,
    config: Option<serde_json::Map<String, Value>>,
    manifest: String,
    hooks: Option<Vec<Value>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredChart {
    metadata: Value,
}

impl Record {
    pub fn decode(holder: &Object) -> Result<Self, RecordError> {
        let read = || {
            let stored: Stored = json::parse(&unpack(holder)?).ok()?;
            let objects = |text: &str| yaml::read(text.as_bytes()).ok().map(list::objects);
            let text = |value: &Value| json::text(value).to_owned();
            let hooks = stored.hooks.iter().flatten().filter_map(|hook| objects(json::text(&hook["manifest"])));
            let mut events = stored.hooks.iter().flatten().flat_map(|hook| json::items(&hook["events"]));
            let time = |entry: &Value| json::text(&entry["time"]).parse::<Timestamp>().ok();
            let last_write = holder.list_at("/metadata/managedFields").iter().max_by_key(|entry| time(entry));
            Some(Self {
                resource_version: holder.resource_version().to_owned(),
                created: created(holder),
                written: last_write.and_then(time),
                writer: last_write.map(|entry| text(&entry["manager"])).unwrap_or_default(),
                description: text(&stored.info["description"]),
                revision: stored.version,
                status: text(&stored.info["status"]),
                chart: text(&stored.chart.metadata["name"]),
                version: text(&stored.chart.metadata["version"]),
                app_version: text(&stored.chart.metadata["appVersion"]),
                objects: objects(&stored.manifest)?,
                hooks: hooks.flatten().collect(),
                has_delete_hooks: events.any(|event| json::text(event).ends_with("-delete")),
                has_resource_policy: stored.manifest.contains(RESOURCE_POLICY),
                labels: Some(holder.labels().iter().map(|(key, it)| (key.to_owned(), it.to_owned())).collect()),
                values: crate::object::literal::escaped(stored.config.unwrap_or_default().into()),
                uid: Some(holder.uid().to_owned()),
            })
        };
        read().ok_or_else(|| RecordError(holder.reference().to_string()))
    }

    /// Whether Helm has begun an operation on it, and not recorded its end.
    pub fn is_pending(&self) -> bool {
        self.status.starts_with("pending-") || self.status == "uninstalling"
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.as_ref()?.get(key).map(String::as_str)
    }
}

/// The labels of the objects that hold a release's revisions.
pub fn selector(name: &str) -> String {
    format!("owner=helm,name={name}")
}

pub fn revision_of(holder: &Object) -> Option<u64> {
    holder.label("version")?.parse().ok()
}

pub fn created(object: &Object) -> Option<Timestamp> {
    object.str_at("/metadata/creationTimestamp")?.parse().ok()
}

/// Which object a document of a release in this namespace stands for.
pub fn reference(object: &Object, namespace: &str) -> ObjectRef {
    let gvk = object.gvk();
    let namespace = object.namespace().or(Some(namespace)).filter(|_| Scope::built_in(&gvk) != Some(Scope::Cluster));
    ObjectRef::new(gvk, namespace, object.name())
}

/// The Secret or ConfigMap with its record changed.
pub fn edited(holder: &Object, edit: impl FnOnce(&mut Object)) -> Result<Object, RecordError> {
    let write = || {
        let mut record: Object = json::parse(&unpack(holder)?).ok()?;
        edit(&mut record);
        let mut packed = GzEncoder::new(Vec::new(), Compression::default());
        packed.write_all(record.value().to_string().as_bytes()).ok()?;
        let text = BASE64_STANDARD.encode(packed.finish().ok()?);
        let mut holder = holder.clone();
        holder.set(&["metadata", "labels", "status"], record.str_at("/info/status")?);
        holder.set(&["data", "release"], if holder.kind() == "Secret" { BASE64_STANDARD.encode(text) } else { text });
        Some(holder)
    };
    write().ok_or_else(|| RecordError(holder.reference().to_string()))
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
