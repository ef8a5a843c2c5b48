//! The objects of a `ConfigFile` and a `ConfigGroup`.

use std::{collections::HashSet, path::PathBuf};

use super::{Error, Gathered};
use crate::{
    arguments::{Arguments, Type},
    call::Call,
    location,
    manifest::{self, Manifest, source},
    property::{Secrets, value},
    provider::Provider,
    register::Note,
    terminal::some_of,
};

const MOST_FILES: usize = 5;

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
    let (mut manifests, mut files) = (Vec::new(), HashSet::new());

    for entry in inputs.texts("files")?.into_iter().filter(|entry| !value::is_unknown_text(entry)) {
        let Some(paths) = source::expand(entry)? else {
            manifests.extend(read(provider, call, inputs, entry).await?);
            files.insert(PathBuf::from(entry));
            continue;
        };
        if paths.is_empty() {
            call.reporter.warn(format!("The pattern {entry:?} matches no file."));
        }
        for path in paths {
            manifests.extend(objects_of(provider, call, inputs, &path.to_string_lossy(), &source::read_file(&path)?)?);
            files.insert(path);
        }
    }
    if !inputs.any_unknown(&["files"]) {
        inputs.texts("files")?.into_iter().for_each(|entry| warn_of_other_depths(call, entry, &files));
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

/// `**` matches one directory, as in the Go provider. Matching more would deploy new objects after a switch.
fn warn_of_other_depths(call: &Call, entry: &str, read: &HashSet<PathBuf>) {
    let patterns = source::at_any_depth(entry);
    if patterns.is_empty() {
        return;
    }
    let mut seen: HashSet<_> = read.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let (mut missed, mut to_add) = (Vec::new(), Vec::new());
    for pattern in patterns {
        let mut paths = source::expand(&pattern).unwrap_or_default().unwrap_or_else(|| vec![PathBuf::from(&pattern)]);
        paths.retain(|path| path.is_file() && path.canonicalize().is_ok_and(|path| seen.insert(path)));
        to_add.extend((!paths.is_empty()).then(|| format!("{pattern:?}")));
        missed.extend(paths);
    }
    if !missed.is_empty() {
        call.reporter.warn(format!(
            "In the pattern {entry:?}, ** means the same as *, so it leaves out {}\n  next:  to deploy them, add {} to \
             `files`; otherwise write * for **",
            some_of(missed.iter().map(|path| path.display()), MOST_FILES),
            to_add.join(", ")
        ));
    }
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
