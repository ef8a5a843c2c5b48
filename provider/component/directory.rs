//! The objects of a kustomization.

use std::path::Path;

use super::{Error, Gathered};
use crate::{
    arguments::Arguments,
    call::Call,
    manifest::{
        self, browser_url, kustomization,
        kustomize::{self, Options},
        source,
    },
    provider::Provider,
    register::{Note, Parent},
    report::Reporter,
};

pub const ORIGIN: &str = "the output of Kustomize";

pub(super) async fn gather(provider: &Provider, call: &Call, inputs: &Arguments) -> Result<Gathered, Error> {
    if inputs.any_unknown(&["directory"]) {
        return Ok(Gathered::default());
    }
    let (options, parent) = (Options { extensions: true, unrestricted: true }, super::as_parent(call, inputs));
    let built = build(provider, inputs.required("directory")?, options, parent, &call.reporter).await;
    let text = built.map_err(Error::of("kustomize build error"))?;
    Ok(Gathered { manifests: manifest::read(ORIGIN, &text)?, is_complete: true })
}

/// Builds a local directory, or a Git URL in Kustomize's form or as a browser shows it.
pub async fn build(
    provider: &Provider,
    directory: &str,
    options: Options,
    parent: Parent,
    reporter: &Reporter,
) -> Result<Vec<u8>, Error> {
    crate::secrets::learn_url(&reporter.secrets(), directory);
    let target = match Path::new(directory).metadata() {
        Ok(_) => directory.to_owned(),
        Err(_) if is_remote(directory) => browser_url::for_kustomize(directory, &reporter.secrets()).await,
        Err(source) => return Err(manifest::Error::Read { path: directory.to_owned(), source }.into()),
    };
    if let Some(file) = kustomization::empty_file(Path::new(directory)) {
        provider.register.note(Note::EmptyFile(parent, file.display().to_string()));
    }
    Ok(kustomize::build(&target, options, &provider.helm.program, &reporter.secrets()).await?)
}

/// `https://host/…`, `git@host:…` or `github.com/…`.
fn is_remote(directory: &str) -> bool {
    let host = directory.split('/').next().unwrap_or_default();
    source::is_url(directory) || host.contains(['@', ':']) && host.len() > 2 || host == "github.com"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_git_url_is_told_from_a_path() {
        for remote in ["https://example.com/o/r//tree/a?ref=v1", "github.com/o/r", "git@example.com:o/r"] {
            assert!(is_remote(remote));
        }
        assert!(!is_remote("./overlays/prod"));
    }
}
