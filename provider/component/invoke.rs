//! The functions behind the older SDK classes, which register the returned objects themselves.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Error, chart_v3, directory, inferred, list_items, scopes};
use crate::{
    arguments::{ArgumentError, Arguments},
    helm::chart::{self, deployed},
    location,
    manifest::{self, kustomize},
    object::{Object, json, literal, scope::Scope},
    property::Properties,
    provider::Provider,
    register::{Note, Parent},
    report::Reporter,
};

pub async fn invoke(
    provider: &Provider,
    reporter: &Reporter,
    token: &str,
    arguments: Properties,
) -> Result<Properties, Error> {
    let arguments = Arguments::new(arguments);
    let mut values = Value::Null;
    let (documents, namespace) = match token {
        "kubernetes:yaml:decode" => {
            let text = arguments.value("text").as_str().ok_or(ArgumentError::Missing("text"))?;
            if text.trim().is_empty() {
                // The SDK says neither which file it has read, nor for which component.
                let parent = Parent { type_token: "kubernetes:yaml:ConfigFile".to_owned(), prefix: String::new() };
                provider.register.note(Note::EmptyFile(parent, "the file of a ConfigFile".to_owned()));
            }
            (manifest::documents("the text", text.as_bytes())?, arguments.given("defaultNamespace").map(str::to_owned))
        }
        "kubernetes:helm:template" => {
            let options = json::parse(arguments.required("jsonOpts")?.as_bytes());
            let options =
                options.or(Err(ArgumentError::Type { input: "jsonOpts".into(), expected: "a JSON object" }))?;
            let options = Arguments::new(Properties::from_value(literal::escaped(Value::Object(options))));
            provider.register.note(Note::ChartV3(options.text("release_name").to_owned()));
            values = options.map("values");
            let text = chart_v3::template(provider, reporter, &options).await;
            let text = text.map_err(Error::of("failed to generate YAML for specified Helm chart"))?;
            (manifest::documents(chart::ORIGIN, &text)?, options.given("namespace").map(str::to_owned))
        }
        "kubernetes:kustomize:directory" => {
            let path = arguments.required("directory")?;
            let options = kustomize::Options { extensions: provider.settings.helm.in_kustomize, unrestricted: false };
            let parent = Parent { type_token: "kubernetes:kustomize:Directory".to_owned(), prefix: String::new() };
            let text = directory::build(provider, path, options, parent, reporter).await;
            let text =
                text.map_err(Error::of(format!("kustomize failed for directory {:?}", location::shown(path))))?;
            (manifest::documents(directory::ORIGIN, &text)?, None)
        }
        _ => return Err(Error::UnknownFunction(token.to_owned())),
    };

    let mut objects = Vec::new();
    for (place, value) in documents {
        let object = Object::new(value);
        if !object.value().is_object() {
            return Err(manifest::Error::Object { place, problem: manifest::NOT_A_MAP }.into());
        } else if !object.kind().is_empty() && !object.api_version().is_empty() {
            objects.push(object.into_value());
        } else if *object.value() != json!({}) {
            reporter.warn(format!("{place} is left out, because it has no kind or no apiVersion."));
        }
    }
    prepare(provider, reporter, &mut objects, namespace.as_deref()).await?;
    inferred::note_credentials(reporter, &values, &objects);
    Ok(Properties([("result".to_owned(), Value::Array(objects))].into_iter().collect()))
}

/// Makes objects that the SDKs can register. Lists stay, because the program's transformations see them.
async fn prepare(
    provider: &Provider,
    reporter: &Reporter,
    documents: &mut [Value],
    namespace: Option<&str>,
) -> Result<(), Error> {
    let (mut slots, mut is_item) = (Vec::new(), Vec::new());
    for document in documents {
        let is_list = is_list(document);
        collect_items(document, &mut slots);
        is_item.resize(slots.len(), is_list);
    }
    let mut objects: Vec<_> = slots.iter_mut().map(|slot| Object::new(slot.take())).collect();
    if let Some(namespace) = namespace {
        let scopes = scopes::of(provider, &objects.iter().collect::<Vec<_>>()).await;
        let (mut items, mut others) = (Vec::new(), Vec::new());
        for (object, is_item) in objects.iter_mut().zip(is_item) {
            match (object.namespace(), scopes.get(&object.gvk())) {
                (None, Some(None | Some(Scope::Namespaced))) if is_item => items.push(object),
                (None, Some(None | Some(Scope::Namespaced))) => {
                    object.set(&["metadata", "namespace"], namespace);
                    others.extend(deployed::is_proof(object).then(|| object.reference()));
                }
                (Some(_), _) => others.extend(deployed::is_proof(object).then(|| object.reference())),
                _ => {}
            }
        }
        list_items::place(provider, reporter, items, &others, namespace).await?;
    }
    for (slot, mut object) in slots.into_iter().zip(objects) {
        let gvk = object.gvk();
        // Generators leave an empty status in a CRD, and the SDKs' class for it takes none.
        if gvk.is_crd() {
            object.remove(&["status"]);
        }
        // The SDKs need a name. One that follows the content stays the same until the object changes.
        if let (Some(prefix), "") = (object.str_at("/metadata/generateName"), object.name()) {
            let digest = Sha256::digest(object.value().to_string());
            let name = format!("{prefix}{}", hex::encode(&digest[..3]));
            object.set(&["metadata", "name"], name);
        }
        *slot = object.into_value();
    }
    Ok(())
}

fn is_list(value: &Value) -> bool {
    value["kind"].as_str().is_some_and(|kind| kind.ends_with("List")) && value.get("items").is_some()
}

fn collect_items<'a>(value: &'a mut Value, slots: &mut Vec<&'a mut Value>) {
    if !is_list(value) {
        return slots.extend(value.is_object().then_some(value));
    }
    if value["items"].is_null() {
        value["items"] = json!([]);
    }
    value["items"].as_array_mut().into_iter().flatten().for_each(|item| collect_items(item, slots));
}
