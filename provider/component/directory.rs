//! The objects of a kustomization.

use std::path::Path;

use super::{Error, Gathered};
use crate::{
    arguments::Arguments,
    call::Call,
    manifest::{
        self, kustomization,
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
        Err(_) if is_remote(directory) => git_url(directory),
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

/// `https://host/org/repo/tree/ref/path` becomes `https://host/org/repo//path?ref=ref`.
fn git_url(directory: &str) -> String {
    match directory.trim_end_matches('/').splitn(8, '/').collect::<Vec<_>>()[..] {
        [scheme @ ("https:" | "http:"), "", host, owner, repository, "tree", reference, ref path @ ..]
            if !directory.contains('?') =>
        {
            format!("{scheme}//{host}/{owner}/{repository}//{}?ref={reference}", path.concat())
        }
        _ => directory.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_from_a_browser_is_rewritten() {
        assert_eq!(git_url("https://example.com/o/r/tree/v1.2/a/b/"), "https://example.com/o/r//a/b?ref=v1.2");
        assert_eq!(git_url("https://example.com/o/r/tree/main"), "https://example.com/o/r//?ref=main");
        for unchanged in ["https://example.com/o/r//tree/a?ref=v1", "https://example.com/o/r", "git@example.com:o/r"] {
            assert!(is_remote(unchanged));
            assert_eq!(git_url(unchanged), unchanged);
        }
        assert!(!is_remote("./overlays/prod"));
    }
}
