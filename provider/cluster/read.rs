//! Reads objects and logs.

use kube::core::params::{GetParams, ListParams};
use kube::core::subresource::LogParams;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::request::{Effect, Request, checked, collection};
use super::{ApiResource, Cluster, Error, decode, decode_object};
use crate::object::{Gvk, Object, ObjectRef};

/// About 2 MB of Pods.
const PAGE_SIZE: u32 = 250;
const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1, application/json";

/// Some objects of one kind.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Query {
    pub gvk: Gvk,
    /// `None` is every namespace.
    pub namespace: Option<String>,
    pub labels: Option<String>,
    pub fields: Option<String>,
    pub is_metadata_only: bool,
}

impl Query {
    pub fn new(gvk: Gvk, namespace: Option<&str>) -> Self {
        Self { gvk, namespace: namespace.map(str::to_owned), labels: None, fields: None, is_metadata_only: false }
    }

    /// For a list. A server that cannot do that sends whole objects.
    pub fn metadata_only(self) -> Self {
        Self { is_metadata_only: true, ..self }
    }

    pub fn labels(self, selector: impl ToString) -> Self {
        Self { labels: Some(selector.to_string()), ..self }
    }

    /// Adds to the field selector.
    pub fn field(self, path: &str, value: &str) -> Self {
        let term = format!("{path}={}", value.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\="));
        Self { fields: Some(self.fields.map_or(term.clone(), |earlier| format!("{earlier},{term}"))), ..self }
    }
}

#[derive(Debug)]
pub struct Page {
    pub items: Vec<Object>,
    /// The token for the next page.
    pub next: Option<String>,
}

#[derive(Clone, Debug)]
pub struct LogOptions {
    pub container: String,
    /// Of the container's last run instead of its current one.
    pub previous: bool,
    pub tail_lines: u32,
    pub limit_bytes: u32,
}

#[derive(Deserialize)]
struct List<'a> {
    metadata: Position,
    /// Left as text, so that only one item at a time takes the room of a parsed object.
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Position {
    resource_version: String,
    r#continue: Option<String>,
}

impl Cluster {
    /// `None` if the kind is served and has no such object.
    pub async fn get(&self, object: &ObjectRef) -> Result<Option<Object>, Error> {
        let name = checked("name", &object.name)?;
        let build = |resource: &ApiResource| {
            Request::new(self.collection_of(resource, object)?.get(name, &GetParams::default()), Effect::Read)
        };
        match self.send_on(&object.gvk, build).await {
            Ok(reply) => decode_object(reply.body()).map(Some),
            Err(error) if error.is_not_found() => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// The CRD of a kind that is served, if it has one.
    pub async fn definition(&self, gvk: &Gvk) -> Result<Option<Object>, Error> {
        let name = format!("{}.{}", self.resolve(gvk).await?.plural, gvk.group);
        self.get(&ObjectRef::new(Gvk::new("apiextensions.k8s.io/v1", "CustomResourceDefinition"), None, &name)).await
    }

    /// Hands over every match, and returns the resource version to watch from.
    pub async fn list(&self, query: &Query, mut each: impl FnMut(Object) + Send) -> Result<String, Error> {
        let mut position = self.read_page(query, PAGE_SIZE, None, &mut each).await?;
        while let Some(token) = position.r#continue {
            position = self.read_page(query, PAGE_SIZE, Some(&token), &mut each).await?;
        }
        Ok(position.resource_version)
    }

    pub async fn list_page(&self, query: &Query, limit: u32, continue_token: Option<&str>) -> Result<Page, Error> {
        let mut items = Vec::new();
        let position = self.read_page(query, limit, continue_token, &mut |item| items.push(item)).await?;
        Ok(Page { items, next: position.r#continue })
    }

    /// Tried only once: logs explain a failure, and must not delay it.
    pub async fn logs(&self, namespace: &str, pod: &str, options: &LogOptions) -> Result<String, Error> {
        let params = LogParams {
            container: Some(options.container.clone()),
            previous: options.previous,
            tail_lines: Some(options.tail_lines.into()),
            limit_bytes: Some(options.limit_bytes.into()),
            ..LogParams::default()
        };
        let pods = collection(&self.resolve(&Gvk::new("v1", "Pod")).await?, Some(namespace))?;
        let request = Request::new(pods.logs(checked("name", pod)?, &params), Effect::SingleRead)?;
        Ok(String::from_utf8_lossy(self.send(request.accepting("application/json, */*")).await?.body()).into_owned())
    }

    async fn read_page(
        &self,
        query: &Query,
        limit: u32,
        continue_token: Option<&str>,
        each: &mut (dyn FnMut(Object) + Send),
    ) -> Result<Position, Error> {
        let params = ListParams {
            label_selector: query.labels.clone(),
            field_selector: query.fields.clone(),
            limit: Some(limit),
            continue_token: continue_token.map(str::to_owned),
            ..ListParams::default()
        };
        let build = |resource: &ApiResource| {
            let request = Request::new(collection(resource, query.namespace.as_deref())?.list(&params), Effect::Read)?;
            Ok(if query.is_metadata_only { request.accepting(METADATA_LIST) } else { request })
        };
        let reply = self.send_on(&query.gvk, build).await?;
        let list: List = serde_json::from_slice(reply.body()).map_err(|_| Error::Reply("it is not a list".into()))?;
        for item in list.items.unwrap_or_default() {
            // The items of a built-in kind come without these.
            let mut object: Object = decode(item.get().as_bytes())?;
            object.set(&["apiVersion"], query.gvk.api_version());
            object.set(&["kind"], query.gvk.kind.as_str());
            each(object);
        }
        Ok(Position { r#continue: list.metadata.r#continue.filter(|token| !token.is_empty()), ..list.metadata })
    }
}
