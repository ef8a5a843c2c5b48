//! List: the IDs of a kind's objects, a page at a time.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    cluster::{self, ApiResource, Cluster, Query},
    object::{Gvk, ObjectRef},
    property::Properties,
};

const QUERY_KEYS: [&str; 5] = ["namespace", "name", "labelSelector", "fieldSelector", "metadata"];
/// The most objects to hold in memory at once.
const CHUNK: u32 = 500;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0:?} is not a type token of the form kubernetes:<group>/<version>:<Kind>")]
    Token(String),
    #[error("{0} must not be negative")]
    Negative(&'static str),
    #[error("the query has no key {0:?}; its keys are namespace, name, labelSelector and fieldSelector")]
    UnknownKey(String),
    #[error("the query's {0} must be a string")]
    NotText(&'static str),
    #[error("the continuation token is not one that this provider gave")]
    Continuation,
    #[error("{0} is cluster-scoped, so the query must not have a namespace")]
    ClusterScoped(Gvk),
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
}

pub struct Request {
    pub token: String,
    pub query: Properties,
    /// Over all pages. Zero is no limit, here and for `page_size`.
    pub limit: i64,
    pub page_size: i64,
    /// Empty for the first page.
    pub continuation: String,
}

pub struct Page {
    pub objects: Vec<ObjectRef>,
    pub continuation: Option<String>,
}

/// Where the next page starts. The provider keeps nothing between calls.
#[derive(Serialize, Deserialize)]
struct Cursor {
    server: Option<String>,
    /// What is left of the request's limit.
    remaining: u64,
}

pub async fn list(cluster: &Cluster, request: Request) -> Result<Page, Error> {
    let gvk = Gvk::from_token(&request.token).ok_or(Error::Token(request.token))?;
    let (limit, page_size) = (bound("limit", request.limit)?, bound("page_size", request.page_size)?);
    let mut cursor = match request.continuation.as_str() {
        "" => Cursor { server: None, remaining: limit },
        token => Cursor::decode(token).ok_or(Error::Continuation)?,
    };
    let mut query = query(gvk, request.query)?;
    let resource = resolve(cluster, &query.gvk).await?;
    if query.namespace.is_some() && !resource.namespaced {
        return Err(Error::ClusterScoped(resource.gvk));
    }
    query.gvk = resource.gvk;

    let mut objects = Vec::new();
    let mut wanted = page_size.min(cursor.remaining);
    loop {
        let chunk = u32::try_from(wanted).unwrap_or(CHUNK).min(CHUNK);
        let page = cluster.list_page(&query, chunk, cursor.server.as_deref()).await?;
        // An aggregated API may ignore the chunk size, and then has no later page. Only the limit may drop objects.
        for object in page.items.iter().take(usize::try_from(cursor.remaining).unwrap_or(usize::MAX)) {
            objects.push(object.reference());
            cursor.remaining -= 1;
            wanted = wanted.saturating_sub(1);
        }
        cursor.server = page.next;
        let more = cursor.server.is_some() && cursor.remaining > 0;
        if !more || wanted == 0 {
            return Ok(Page { objects, continuation: more.then(|| cursor.encode()) });
        }
    }
}

fn bound(name: &'static str, number: i64) -> Result<u64, Error> {
    if number == 0 { Ok(u64::MAX) } else { u64::try_from(number).map_err(|_| Error::Negative(name)) }
}

fn query(gvk: Gvk, given: Properties) -> Result<Query, Error> {
    // A misspelt selector would otherwise list everything.
    if let Some(key) = given.0.keys().find(|key| !QUERY_KEYS.contains(&key.as_str())) {
        return Err(Error::UnknownKey(key.clone()));
    }
    let given = given.into_plain();
    let text_in = |map: &Value, key| match &map[key] {
        Value::Null => Ok(None),
        Value::String(text) => Ok(Some(text.clone()).filter(|text| !text.is_empty())),
        _ => Err(Error::NotText(key)),
    };
    let identity = |key| Ok::<_, Error>(text_in(&given, key)?.or(text_in(&given["metadata"], key)?));

    let (labels, fields) = (text_in(&given, "labelSelector")?, text_in(&given, "fieldSelector")?);
    let query = Query { gvk, namespace: identity("namespace")?, labels, fields, is_metadata_only: false };
    Ok(identity("name")?.iter().fold(query, |query, name| query.field("metadata.name", name)))
}

/// A Patch token lists its kind, unless some kind's own name ends that way.
async fn resolve(cluster: &Cluster, gvk: &Gvk) -> Result<ApiResource, cluster::Error> {
    match (cluster.resolve(gvk).await, gvk.kind.strip_suffix("Patch")) {
        (Err(error), Some(kind)) if error.is_unknown_kind() => {
            cluster.resolve(&Gvk { kind: kind.to_owned(), ..gvk.clone() }).await
        }
        (resolved, _) => resolved,
    }
}

impl Cursor {
    fn encode(&self) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(serde_json::json!(self).to_string())
    }

    fn decode(token: &str) -> Option<Self> {
        let cursor: Self = serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(token).ok()?).ok()?;
        (cursor.server.is_some() && cursor.remaining > 0).then_some(cursor)
    }
}
