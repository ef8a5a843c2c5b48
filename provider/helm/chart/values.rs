//! A chart's values, from `valueYamlFiles` and then `values`.

use serde_json::{Map, Value};

use super::Error;
use crate::{
    arguments::{ArgumentError, Arguments, Type},
    environment::Environment,
    location,
    manifest::{self, source},
    object::{json::overlay, yaml},
    property::{
        Secrets,
        value::{self, Asset},
    },
    report::Reporter,
    secrets::Redactor,
};

pub struct Values {
    pub plain: Value,
    pub secrets: Secrets,
    /// The marks that the program put on `values`.
    marked: Secrets,
    secret_files: Vec<Value>,
}

impl Values {
    /// As a property, with its secret marks.
    pub fn wrapped(&self) -> Value {
        let mut wrapped = self.plain.clone();
        self.secrets.apply(&mut wrapped);
        wrapped
    }

    pub fn redactor(&self) -> Redactor {
        let redactor = Redactor::default();
        let mut wrapped = self.plain.clone();
        self.marked.apply_exactly(&mut wrapped);
        redactor.add_marked(&wrapped);
        self.secret_files.iter().for_each(|document| redactor.add_file(document));
        add_embedded(&redactor, &self.wrapped(), false);
        redactor
    }

    /// The values that the program gives in plain text.
    pub fn public(&self) -> Value {
        fn drop_secrets(value: &mut Value) {
            match value {
                _ if value::is_secret(value) => *value = Value::Null,
                Value::Array(items) => items.iter_mut().for_each(drop_secrets),
                Value::Object(map) => map.values_mut().for_each(drop_secrets),
                _ => {}
            }
        }
        let mut public = self.wrapped();
        drop_secrets(&mut public);
        public
    }
}

/// A template can paste a secret's text into its YAML, where only the values within it are left.
fn add_embedded(redactor: &Redactor, wrapped: &Value, is_secret: bool) {
    let is_secret = is_secret || value::is_secret(wrapped);
    match value::unwrapped(wrapped) {
        Value::String(text) if is_secret => {
            let documents = yaml::read(text.as_bytes()).unwrap_or_default();
            documents.iter().filter(|read| *read != text).for_each(|read| redactor.add_all("", read));
        }
        Value::Array(items) => items.iter().for_each(|item| add_embedded(redactor, item, is_secret)),
        Value::Object(map) => map.values().for_each(|item| add_embedded(redactor, item, is_secret)),
        _ => {}
    }
}

/// Assets become their content. If a file is unknown, so is the whole.
pub async fn merge(inputs: &Arguments, environment: &Environment, reporter: &Reporter) -> Result<Values, Error> {
    inputs.expect(Type::Map, &["values"])?;
    inputs.expect(Type::List, &["valueYamlFiles"])?;
    let (marked, mut secret_files) = (inputs.secrets("values"), Vec::new());
    let mut secrets = marked.clone();
    if inputs.any_unknown(&["valueYamlFiles"]) || value::is_unknown(inputs.value("values")) {
        return Ok(Values { plain: value::unknown(), secrets, marked, secret_files });
    }

    let mut plain = Value::Object(Map::new());
    for (index, file) in inputs.list("valueYamlFiles").iter().enumerate() {
        let input = format!("valueYamlFiles[{index}]");
        let asset = value::as_asset(file).ok_or(ArgumentError::Type { input: input.clone(), expected: "an asset" })?;
        let origin = match asset {
            Asset::Path(location) | Asset::Uri(location) => location::shown(location),
            Asset::Text(_) => input,
        };
        if let Some((place, document)) =
            first_document(&origin, &source::read_asset(asset, environment).await?, reporter)?
        {
            if !document.is_object() {
                return Err(manifest::Error::Object { place, problem: "values must be a map" }.into());
            }
            if inputs.item_secrets("valueYamlFiles", index) != Secrets::None {
                secrets = secrets.union(every_leaf(&document));
                secret_files.push(document.clone());
            }
            overlay(&mut plain, document);
        }
    }

    let mut own = inputs.map("values");
    let mut specials = Vec::new();
    collect_specials(&mut own, &mut specials);
    for special in specials {
        let refusal =
            ArgumentError::Type { input: "values".into(), expected: "free of archives and resource references" };
        let content = source::read_asset(value::as_asset(special).ok_or(refusal)?, environment).await?;
        *special = crate::object::literal::escaped(String::from_utf8_lossy(&content).into());
    }
    overlay(&mut plain, own);
    Ok(Values { plain, secrets, marked, secret_files })
}

/// The Go provider reads no further, so what follows need not even be YAML.
fn first_document(origin: &str, text: &[u8], reporter: &Reporter) -> Result<Option<(String, Value)>, manifest::Error> {
    let read =
        yaml::first_document(text).map_err(|source| manifest::Error::Yaml { origin: origin.to_owned(), source })?;
    let Some((first, has_more)) = read else { return Ok(None) };
    if has_more {
        reporter.warn(format!(
            "Only the first document of {origin} is read. To use the others, make each a file of its own in \
             `valueYamlFiles`."
        ));
    }
    Ok(Some((format!("{origin}, document 1, line {}", first.line), first.value)))
}

fn every_leaf(value: &Value) -> Secrets {
    match value {
        Value::Object(map) => Secrets::Fields(map.iter().map(|(key, item)| (key.clone(), every_leaf(item))).collect()),
        _ => Secrets::Whole,
    }
}

fn collect_specials<'a>(value: &'a mut Value, found: &mut Vec<&'a mut Value>) {
    if value::as_asset(value).is_some() || value::is_archive(value) || value::is_resource_reference(value) {
        return found.push(value);
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| collect_specials(item, found)),
        Value::Object(map) => map.values_mut().for_each(|item| collect_specials(item, found)),
        _ => {}
    }
}

/// And without empty lists, as the Go provider had them before 4.30.
pub fn without_nulls(values: &Value) -> Value {
    let is_set = |item: &Value| match value::unwrapped(item) {
        Value::Array(items) => items.iter().any(|item| !value::unwrapped(item).is_null()),
        other => !other.is_null(),
    };
    match values {
        Value::Array(items) => items.iter().filter(|item| is_set(item)).map(without_nulls).collect(),
        Value::Object(map) => map.iter().filter(|it| is_set(it.1)).map(|(key, it)| (key, without_nulls(it))).collect(),
        other => other.clone(),
    }
}
