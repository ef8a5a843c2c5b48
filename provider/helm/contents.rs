//! What a packaged chart says about itself.

use std::collections::BTreeSet;

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{actions, archive};
use crate::{
    object::{Object, ObjectRef, annotation::HELM_HOOK, yaml},
    process::Error,
    secrets::Redactor,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contents {
    pub name: String,
    pub version: String,
    pub deprecated: bool,
    /// Changes with any file that Helm would load, and with nothing else: not with times, order or line endings.
    pub digest: String,
    /// Some file may call `lookup`, so rendering may read the cluster.
    pub may_look_up: bool,
    /// Some file mentions `.Capabilities`, or a `Chart.yaml` a `kubeVersion`.
    pub may_ask_versions: bool,
    /// Some file mentions `.Release.IsUpgrade` or `.Release.IsInstall`.
    pub may_ask_operation: bool,
    /// The objects in `crds` directories that are annotated as hooks, which Helm does not take them for.
    pub false_hooks: BTreeSet<ObjectRef>,
    /// The `values.yaml` of the chart and of its subcharts, unread.
    values_files: Vec<Vec<u8>>,
    /// The quoted texts with a slash in the templates that ask `.Capabilities` about APIs.
    pub api_mentions: BTreeSet<String>,
}

#[derive(Default)]
struct Scan {
    metadata: Value,
    /// The hash of each file, with its path.
    files: BTreeSet<Vec<u8>>,
    may_look_up: bool,
    may_ask_versions: bool,
    may_ask_operation: bool,
    false_hooks: BTreeSet<ObjectRef>,
    values_files: Vec<Vec<u8>>,
    api_mentions: BTreeSet<String>,
}

impl Contents {
    pub fn of(archive: &[u8]) -> Result<Self, Error> {
        let mut scan = Scan::default();
        archive::visit(archive, &mut |file| scan.file(&file.path, &file.content))?;
        let text = |key: &str| match &scan.metadata[key] {
            Value::String(text) => Ok(text.clone()),
            Value::Number(number) => Ok(number.to_string()),
            _ => Err(Error::Invalid(format!("the chart has no Chart.yaml with a {key}"))),
        };
        let digest = scan.files.iter().fold(Sha256::new(), Digest::chain_update).finalize();
        Ok(Self {
            name: text("name")?,
            version: text("version")?,
            deprecated: scan.metadata["deprecated"] == true,
            digest: hex::encode(digest),
            may_look_up: scan.may_look_up,
            may_ask_versions: scan.may_ask_versions,
            may_ask_operation: scan.may_ask_operation,
            false_hooks: scan.false_hooks,
            values_files: scan.values_files,
            api_mentions: scan.api_mentions,
        })
    }

    /// The chart's own defaults are no secrets, even where a secret map of values repeats them.
    pub fn add_defaults_to(&self, secrets: &Redactor) {
        let files = self.values_files.iter().filter(|_| !secrets.is_empty());
        files.flat_map(|file| yaml::read(file).unwrap_or_default()).for_each(|values| secrets.add_public(&values));
    }
}

impl Scan {
    fn file(&mut self, path: &str, content: &[u8]) {
        let name = path.rsplit('/').next().unwrap_or(path);
        if path.split('/').step_by(2).find(|part| *part != "charts") == Some("values.yaml") {
            self.values_files.push(content.to_vec());
        }
        let text = match name {
            // It holds the time at which the dependencies were fetched.
            "Chart.lock" | "requirements.lock" => return,
            // Each version of Helm writes this file in its own layout.
            "Chart.yaml" => {
                let metadata = yaml::read(content).unwrap_or_default().pop().unwrap_or_default();
                let text = metadata.to_string();
                if path == name {
                    self.metadata = metadata;
                }
                Some(text)
            }
            _ => str::from_utf8(content).ok().map(|text| text.replace("\r\n", "\n")),
        };
        self.may_look_up |=
            !name.ends_with(".md") && text.as_ref().is_some_and(|text| actions::may_call(text, "lookup"));
        let sign = if name == "Chart.yaml" { "kubeVersion" } else { "Capabilities" };
        self.may_ask_versions |= text.as_ref().is_none_or(|text| text.contains(sign));
        self.may_ask_operation |=
            text.as_ref().is_some_and(|text| text.contains(".IsUpgrade") || text.contains(".IsInstall"));
        let mut folders = path.split('/').step_by(2).skip_while(|folder| *folder == "charts");
        let is_in_crds = folders.next() == Some("crds");
        if let Some(text) = text.as_ref().filter(|text| text.contains("APIVersions") || text.contains("apiVersions")) {
            let is_api = |it: &&str| it.contains('/') && !it.contains(char::is_whitespace);
            self.api_mentions.extend(text.split(['"', '`']).filter(is_api).map(str::to_owned));
        }
        if is_in_crds && text.as_ref().is_some_and(|text| text.contains(HELM_HOOK)) {
            let objects = yaml::read(content).unwrap_or_default().into_iter().map(Object::new);
            self.false_hooks.extend(objects.map(|object| object.reference()));
        }
        let content = text.as_ref().map_or(content, String::as_bytes);
        self.files.insert(Sha256::new().chain_update(path).chain_update([0]).chain_update(content).finalize().to_vec());
    }
}

#[cfg(test)]
mod tests {
    use flate2::{Compression, write::GzEncoder};

    use super::*;

    const METADATA: (&str, &[u8]) = ("shop/Chart.yaml", b"name: shop\nversion: 1.2.3\n");

    fn archive(files: &[(&str, &[u8])]) -> Vec<u8> {
        let mut builder = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
        for (path, content) in files {
            let mut header = tar::Header::new_gnu();
            header.set_size(content.len() as u64);
            builder.append_data(&mut header, path, *content).unwrap();
        }
        builder.into_inner().unwrap().finish().unwrap()
    }

    #[test]
    fn the_digest_follows_content_and_paths_alone() {
        let digest = |files: &[(&str, &[u8])]| Contents::of(&archive(files)).unwrap().digest;
        let first = digest(&[METADATA, ("shop/templates/a.yaml", b"a: 1\n")]);
        let reordered = ("shop/Chart.yaml", &b"version: 1.2.3\nname: shop\n"[..]);
        assert_eq!(first, digest(&[("shop/templates/a.yaml", b"a: 1\r\n"), ("shop/Chart.lock", b"now"), reordered]));
        assert_ne!(first, digest(&[METADATA, ("shop/templates/a.yaml", b"a: 2\n")]));
        assert_ne!(first, digest(&[METADATA, ("shop/templates/b.yaml", b"a: 1\n")]));
    }

    #[test]
    fn subcharts_are_searched_but_do_not_name_the_chart() {
        let subchart = archive(&[("db/Chart.yaml", b"name: db\nversion: 9.0.0"), ("db/templates/a", b"{{ lookup }}")]);
        let contents = Contents::of(&archive(&[METADATA, ("shop/charts/db-9.0.0.tgz", &subchart)])).unwrap();
        assert_eq!((&*contents.name, &*contents.version, contents.may_look_up), ("shop", "1.2.3", true));
        assert!(!Contents::of(&archive(&[METADATA])).unwrap().may_look_up);
    }

    #[test]
    fn an_archive_that_is_no_subchart_is_not_opened() {
        let opens = |path| Contents::of(&archive(&[METADATA, (path, b"no archive")])).is_err();
        assert!(opens("shop/charts/db.tgz") && opens("shop/charts/db/charts/cache.tgz"));
        assert!(!opens("shop/charts/db/files/seed.tgz") && !opens("shop/charts/_old.tgz"));
    }

    #[test]
    fn the_defaults_of_the_chart_and_its_subcharts_are_no_secrets() {
        let subchart = archive(&[("db/values.yaml", b"b: second-one")]);
        let files = [("shop/values.yaml", &b"a: first-one"[..]), ("shop/ci/values.yaml", b"c: third-one")];
        let chart = archive(&[METADATA, files[0], files[1], ("shop/charts/db.tgz", &subchart)]);
        let secrets = Redactor::default();
        secrets.add_all("", &serde_json::json!(["first-one", "second-one", "third-one"]));
        Contents::of(&chart).unwrap().add_defaults_to(&secrets);
        assert_eq!(secrets.mask("first-one second-one third-one"), "first-one second-one [secret]");
    }

    #[test]
    fn other_files_are_refused() {
        assert!(Contents::of(b"<html>").unwrap_err().to_string().starts_with("not a chart archive"));
        assert!(Contents::of(&archive(&[("a/b", b"")])).unwrap_err().to_string().contains("no Chart.yaml"));
    }
}
