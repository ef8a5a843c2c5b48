//! What Helm has stored about a release.

use secrecy::SecretString;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::{Helm, check_release_name};
use crate::{
    object::{json, yaml},
    process::{Error, Run, Scratch},
};

/// A release by its name, whether or not it exists.
pub struct Release<'a> {
    pub name: &'a str,
    pub namespace: &'a str,
    pub(super) helm: &'a Helm,
    pub(super) scratch: Scratch,
    kubeconfig: std::path::PathBuf,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Revision {
    pub revision: u64,
    /// Helm's word, such as `deployed`, `failed` or `pending-upgrade`.
    pub status: String,
    pub chart: String,
    pub version: String,
    pub app_version: String,
    /// Older versions of Helm do not tell them.
    pub labels: Option<std::collections::BTreeMap<String, String>>,
}

impl Helm {
    /// `mark` is in the command line of every process that works for the result, until that is dropped.
    pub fn release<'a>(
        &'a self,
        name: &'a str,
        namespace: &'a str,
        kubeconfig: &SecretString,
        mark: &str,
    ) -> Result<Release<'a>, Error> {
        check_release_name(name)?;
        let scratch = Scratch::named(mark)?;
        Ok(Release { name, namespace, helm: self, kubeconfig: super::kubeconfig_file(&scratch, kubeconfig)?, scratch })
    }
}

impl Release<'_> {
    pub(super) async fn command(&self, words: &[&'static str]) -> Result<Run, Error> {
        let run = self.helm.command(words).await?.option("--kubeconfig", &self.kubeconfig);
        Ok(run.option("--namespace", self.namespace).operand(self.name))
    }

    /// By default of the newest revision, whatever its status. `None` if there is no such release.
    pub async fn metadata(&self, revision: Option<u64>) -> Result<Option<Revision>, Error> {
        match self.get(&["get", "metadata", "--output=json"], revision.unwrap_or(0)).await {
            Err(error) if error.says("release: not found") => Ok(None),
            printed => parse(&printed?).map(Some),
        }
    }

    /// The newest revision that was once deployed successfully.
    pub async fn last_good(&self) -> Result<Option<u64>, Error> {
        let history: Vec<Revision> = parse(&self.command(&["history", "--output=json"]).await?.output().await?)?;
        let good = history.into_iter().filter(|entry| matches!(entry.status.as_str(), "deployed" | "superseded"));
        Ok(good.map(|entry| entry.revision).max())
    }

    /// The values that the user gave, as a map.
    pub async fn values(&self, revision: u64) -> Result<Value, Error> {
        let values: Option<serde_json::Map<_, _>> =
            parse(&self.get(&["get", "values", "--output=json"], revision).await?)?;
        Ok(crate::object::literal::escaped(values.unwrap_or_default().into()))
    }

    /// The documents of a revision, without its hooks and the `crds` directories.
    pub async fn manifest(&self, revision: u64) -> Result<Vec<Value>, Error> {
        documents(&self.get(&["get", "manifest"], revision).await?)
    }

    pub async fn hooks(&self, revision: u64) -> Result<Vec<Value>, Error> {
        documents(&self.get(&["get", "hooks"], revision).await?)
    }

    async fn get(&self, words: &[&'static str], revision: u64) -> Result<Vec<u8>, Error> {
        self.command(words).await?.option("--revision", revision.to_string()).output().await
    }
}

fn parse<T: DeserializeOwned>(printed: &[u8]) -> Result<T, Error> {
    json::parse(printed).map_err(|error| Error::Failed(format!("the output of `helm` cannot be read: {error}")))
}

fn documents(printed: &[u8]) -> Result<Vec<Value>, Error> {
    yaml::read(printed).map_err(|source| Error::Output { program: "helm", source })
}
