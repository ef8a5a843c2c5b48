//! Downloads a chart. Helm takes a password only as an argument, so credentials go in configuration files in memory.

use std::{
    fs,
    path::{Path, PathBuf},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use url::Url;

use super::{Chart, Contents, Helm, chart::open::archive_in, exact};
use crate::{
    location,
    object::yaml,
    process::{Error, Run, Scratch},
    secrets::{Redactor, learn_url},
};

/// The name of the one repository in a private configuration.
const ALIAS: &str = "repository";

/// Empty text is an option that is not set.
#[derive(Clone, Default)]
pub struct Repository {
    /// A URL, or the alias of a repository in Helm's configuration.
    pub repo: String,
    pub username: String,
    pub password: String,
    pub ca_file: PathBuf,
    pub cert_file: PathBuf,
    pub key_file: PathBuf,
    /// A file of registry credentials, in place of Helm's own.
    pub registry_config: PathBuf,
}

impl Repository {
    pub fn is_url(&self) -> bool {
        self.repo.contains("://")
    }

    fn has_credentials(&self) -> bool {
        !self.username.is_empty() || !self.password.is_empty()
    }
}

#[derive(Clone, Default)]
pub struct Remote {
    /// A name, `alias/name`, the URL of an archive, or an `oci://` reference.
    pub chart: String,
    /// An exact version or a range. Empty means the latest.
    pub version: String,
    pub devel: bool,
    pub repository: Repository,
    /// With a keyring, the signature is checked.
    pub keyring: Option<PathBuf>,
    pub plain_http: bool,
}

impl Remote {
    /// Moves the login in the URL of a chart or a registry to the options, since the URL goes on a command line.
    fn without_login_in_url(&self, secrets: &Redactor) -> Self {
        let mut remote = self.clone();
        let Repository { repo, username, password, .. } = &mut remote.repository;
        [&self.chart, &*repo].into_iter().for_each(|url| learn_url(secrets, url));
        secrets.add(password);
        let url = if repo.starts_with("oci://") && !self.chart.contains("://") { repo } else { &mut remote.chart };
        if let Some((bare, login)) = location::split_login(url) {
            *url = bare;
            if username.is_empty() && password.is_empty() {
                (*username, *password) = login;
            }
        }
        remote
    }
}

enum Address {
    Registry(String),
    Archive(String),
    /// In the repository of this entry of a `repositories.yaml`.
    Indexed {
        entry: Value,
        name: String,
    },
}

impl Helm {
    pub async fn pull(&self, remote: &Remote) -> Result<Chart, Error> {
        let remote = &remote.without_login_in_url(&self.secrets);
        let address = self.address(remote).await?;
        let text = match &address {
            Address::Registry(url) | Address::Archive(url) => url.clone(),
            Address::Indexed { entry, name } => format!("{} {name}", entry["url"]),
        };
        let turn =
            |version: &str| self.downloads.turn(&format!("{:?}", (&text, version, remote.devel, &remote.keyring)));
        let asked = turn(&remote.version);
        let mut slot = asked.lock().await;
        if let Some(archive) = slot.as_ref() {
            return Chart::downloaded(archive, &self.secrets);
        }

        let archive = self.download(remote, address).await?;
        let version = Contents::of(&archive)?.version;
        // A registry's tag can hold a chart that calls itself another version.
        let is_mislabelled = exact(&remote.version).is_some_and(|asked| Some(asked) != exact(&version));
        // A Release asks again for the exact version that its Check found.
        if !is_mislabelled && let Ok(mut pinned) = turn(&version).try_lock() {
            *pinned = Some(archive.clone());
        }
        Chart::downloaded(slot.insert(archive), &self.secrets)
    }

    async fn address(&self, remote: &Remote) -> Result<Address, Error> {
        let Remote { chart, repository: Repository { repo, .. }, .. } = remote;
        if chart.starts_with("oci://") {
            return Ok(Address::Registry(chart.clone()));
        } else if chart.contains("://") {
            return Ok(Address::Archive(chart.clone()));
        } else if repo.starts_with("oci://") {
            return Ok(Address::Registry(format!("{}/{chart}", repo.trim_end_matches('/'))));
        } else if remote.repository.is_url() {
            return Ok(Address::Indexed { entry: json!({"url": repo}), name: chart.clone() });
        }
        let (alias, name) = chart.split_once('/').unwrap_or((repo, chart));
        match self.repositories().await?.into_iter().find(|entry| entry["name"] == alias) {
            Some(entry) => Ok(Address::Indexed { entry, name: name.to_owned() }),
            None if alias.is_empty() => {
                Err(Error::Invalid(format!("{chart:?} is no local chart, and no repository is given for it")))
            }
            None => Err(Error::Invalid(format!(
                "{chart:?} is no local chart, and Helm has no repository named {alias:?} (see `helm repo add`)"
            ))),
        }
    }

    /// The entries of the user's `repositories.yaml`.
    async fn repositories(&self) -> Result<Vec<Value>, Error> {
        let path = self.path("HELM_REPOSITORY_CONFIG").await?;
        let documents = yaml::read(&fs::read(&path).unwrap_or_default())
            .map_err(|error| Error::Invalid(format!("{}: {error}", path.display())))?;
        Ok(documents.first().and_then(|file| file["repositories"].as_array()).cloned().unwrap_or_default())
    }

    /// `alias/name` for the first of the user's repositories whose cached index has this version of a chart.
    pub async fn find(&self, name: &str, version: &str) -> Option<String> {
        let search = self.command(&["search", "repo", "--output=json"]).await.ok()?.option("--version", version);
        let found: Vec<Value> = serde_json::from_slice(&search.operand(name).output().await.ok()?).ok()?;
        let repositories = self.repositories().await.ok()?;
        let mut references =
            repositories.iter().filter_map(|entry| Some(format!("{}/{name}", entry["name"].as_str()?)));
        references.find(|reference| found.iter().any(|chart| chart["name"] == **reference))
    }

    async fn download(&self, remote: &Remote, address: Address) -> Result<Vec<u8>, Error> {
        let (configuration, destination) = (Scratch::new()?, Scratch::new()?);
        let repository = &remote.repository;
        let pull = (self.command(&["pull"]).await?)
            .option("--destination", destination.path())
            .option("--version", if matches!(address, Address::Archive(_)) { "" } else { &remote.version })
            .flag("--devel", remote.devel)
            .flag("--plain-http", remote.plain_http)
            .flag("--verify", remote.keyring.is_some())
            .option("--keyring", remote.keyring.clone().unwrap_or_default())
            .option("--ca-file", &repository.ca_file)
            .option("--cert-file", &repository.cert_file)
            .option("--key-file", &repository.key_file);
        let pull = match address {
            Address::Registry(reference) if repository.has_credentials() => {
                let host = reference.trim_start_matches("oci://").split('/').next().unwrap_or_default();
                let auth = BASE64_STANDARD.encode(format!("{}:{}", repository.username, repository.password));
                let login = json!({"auths": {login_key(host): {"auth": auth}}}).to_string();
                pull.option("--registry-config", configuration.write_secret("registry.json", login)?)
                    .operand(&reference)
            }
            Address::Registry(reference) => {
                pull.option("--registry-config", &repository.registry_config).operand(reference)
            }
            Address::Archive(url) => {
                // An index that lists the URL keeps its query off the command line, and Helm away from the machine's indexes.
                let index = json!({"apiVersion": "v1", "entries": {"chart": [
                    {"apiVersion": "v2", "name": "chart", "version": "0.0.0", "urls": [url]},
                ]}});
                let index = configuration.write_secret("repository-index.yaml", index.to_string())?;
                let origin =
                    |url: &str| Url::parse(url).map(|url| url.origin().ascii_serialization()).unwrap_or_default();
                // The login and the certificates of the user's repository go with the archives below it.
                let is_above = |entry: &Value| {
                    let base = entry["url"].as_str().unwrap_or_default().trim_end_matches('/');
                    url.strip_prefix(base).is_some_and(|rest| !base.is_empty() && rest.starts_with('/'))
                };
                let known = self.repositories().await.unwrap_or_default().into_iter().find(is_above);
                let entry = known.unwrap_or(json!({"url": origin(&url)}));
                let file = repositories_file(&self.secrets, &configuration, entry, repository)?;
                privately(pull, &file, index.parent().unwrap_or(&index)).operand(format!("{ALIAS}/chart"))
            }
            Address::Indexed { entry, name } => {
                // Credentials cannot be found in a URL that does not parse, so none of it is shown.
                let url = entry["url"].as_str().filter(|url| Url::parse(url).is_ok_and(|url| url.has_host()));
                let shown = url.map(location::shown).unwrap_or_default();
                let update = self.command(&["repo", "update"]).await?;
                let update = update.flag("--fail-on-repo-update-fail", self.is_version_3().await?);
                let file = repositories_file(&self.secrets, &configuration, entry.clone(), repository)?;
                let updated = privately(update, &file, configuration.path()).explained_on_stdout();
                updated.output().await.map_err(|error| unreadable_index(&shown, error))?;
                privately(pull, &file, configuration.path()).operand(format!("{ALIAS}/{name}"))
            }
        };
        pull.output().await?;
        archive_in(&destination)
    }
}

/// Gives Helm this configuration and this cache. So no result depends on the machine's indexes.
fn privately(run: Run, file: &Path, cache: &Path) -> Run {
    run.option("--repository-config", file).option("--repository-cache", cache)
}

/// A configuration in which `entry`, with the options of `repository`, is the only repository.
fn repositories_file(
    secrets: &Redactor,
    configuration: &Scratch,
    mut entry: Value,
    repository: &Repository,
) -> Result<PathBuf, Error> {
    learn_url(secrets, entry["url"].as_str().unwrap_or_default());
    secrets.add(entry["password"].as_str().unwrap_or_default());
    let options = [
        ("name", ALIAS.into()),
        ("username", repository.username.as_str().into()),
        ("password", repository.password.as_str().into()),
        ("caFile", repository.ca_file.to_string_lossy()),
        ("certFile", repository.cert_file.to_string_lossy()),
        ("keyFile", repository.key_file.to_string_lossy()),
    ];
    if let Some(entry) = entry.as_object_mut() {
        let given = options.into_iter().filter(|(_, value)| !value.is_empty());
        entry.extend(given.map(|(key, value)| (key.to_owned(), Value::from(value))));
    }
    configuration.write_secret("repositories.yaml", yaml::write(&json!({"repositories": [entry]})))
}

/// Helm prints the cause on an indented line of its own, between lines about the private alias.
fn unreadable_index(url: &str, error: Error) -> Error {
    let Error::Failed(text) = &error else { return error };
    let cause = text.lines().find_map(|line| line.strip_prefix('\t')).unwrap_or(text);
    Error::Failed(format!("cannot read the chart repository {url}: {cause}"))
}

/// Docker Hub's credentials go by a historical address.
fn login_key(host: &str) -> &str {
    match host {
        "docker.io" | "registry-1.docker.io" => "https://index.docker.io/v1/",
        other => other,
    }
}
