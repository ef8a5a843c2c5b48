//! The objects of a `ConfigFile` and a `ConfigGroup`.

use super::{Error, Gathered};
use crate::{
    arguments::{Arguments, Type},
    call::Call,
    location,
    manifest::{self, Manifest, source},
    property::{Secrets, value},
    provider::Provider,
    register::Note,
};

pub async fn file(provider: &Provider, call: &Call, inputs: &Arguments) -> Result<Gathered, Error> {
    if inputs.any_unknown(&["file"]) {
        return Ok(Gathered::default());
    }
    Ok(Gathered { manifests: read(provider, call, inputs, inputs.required("file")?).await?, is_complete: true })
}

/// An unknown input hides only the objects that it stands for.
pub async fn group(provider: &Provider, call: &Call, inputs: &Arguments) -> Result<Gathered, Error> {
    inputs.expect(Type::List, &["files", "objs"])?;
    inputs.expect(Type::Text, &["yaml"])?;
    let mut manifests = Vec::new();

    for entry in inputs.texts("files")?.into_iter().filter(|entry| !value::is_unknown_text(entry)) {
        let Some(paths) = source::expand(entry)? else {
            manifests.extend(read(provider, call, inputs, entry).await?);
            continue;
        };
        if paths.is_empty() {
            call.reporter.warn(format!("The pattern {entry:?} matches no file."));
        }
        for path in paths {
            manifests.extend(objects_of(provider, call, inputs, &path.to_string_lossy(), &source::read_file(&path)?)?);
        }
    }

    if !inputs.any_unknown(&["yaml"]) {
        let mut inline = manifest::read("the input `yaml`", inputs.text("yaml").as_bytes())?;
        if inputs.secrets("yaml") != Secrets::None {
            inline.iter_mut().for_each(Manifest::keep_secret);
        }
        manifests.extend(inline);
    }

    let mut is_complete = !inputs.any_unknown(&["files", "yaml"]) && !value::is_unknown(inputs.value("objs"));
    for (index, object) in inputs.list("objs").iter().enumerate() {
        let secrets = inputs.item_secrets("objs", index);
        for mut manifest in manifest::flatten(format!("objs[{index}]"), object.clone()) {
            if manifest.has_unknown_identity() {
                is_complete = false;
                continue;
            }
            if secrets == Secrets::Whole || *secrets.field("items") != Secrets::None {
                manifest.keep_secret();
            } else {
                manifest.secrets = secrets.clone();
            }
            manifests.push(manifest);
        }
    }
    Ok(Gathered { manifests, is_complete })
}

async fn read(provider: &Provider, call: &Call, inputs: &Arguments, location: &str) -> Result<Vec<Manifest>, Error> {
    objects_of(
        provider,
        call,
        inputs,
        &location::shown(location),
        &source::read(location, &provider.environment).await?,
    )
}

/// An export that failed leaves an empty file. That is no error until the update comes to delete a child.
fn objects_of(
    provider: &Provider,
    call: &Call,
    inputs: &Arguments,
    origin: &str,
    text: &[u8],
) -> Result<Vec<Manifest>, Error> {
    let manifests = manifest::read(origin, text)?;
    if text.trim_ascii().is_empty() {
        provider.register.note(Note::EmptyFile(super::as_parent(call, inputs), origin.to_owned()));
    }
    if manifests.is_empty() {
        call.reporter.warn(format!("{origin} has no objects."));
    }
    Ok(manifests)
}
