//! Whether the provider will find the Helm and the Kustomize that a stack needs. The Go provider has both built in.

use std::{
    collections::HashMap,
    path::{self, PathBuf},
};

use semver::Version;

use super::{
    Note, Project,
    stack::{RELEASE, Resource},
};
use crate::{helm::Helm, manifest::kustomize, process::program};

const CHARTS: [&str; 3] = ["kubernetes:helm.sh/v3:Chart", "kubernetes:helm.sh/v4:Chart", RELEASE];
const DIRECTORIES: [&str; 2] = ["kubernetes:kustomize:Directory", "kubernetes:kustomize/v2:Directory"];
/// That of the Go provider 4.24.
const EMBEDDED_KUSTOMIZE: Version = Version::new(5, 6, 0);

/// Each program is asked once.
pub struct Programs {
    /// The provider as Pulumi will load it.
    executable: PathBuf,
    directory: PathBuf,
    helms: HashMap<String, Result<Version, String>>,
    kustomize: Option<Result<Option<Version>, String>>,
}

impl Programs {
    pub fn new(executable: PathBuf, project: &Project) -> Self {
        Self { executable, directory: project.directory.clone(), helms: HashMap::new(), kustomize: None }
    }

    pub async fn notes(&mut self, resources: &[Resource<'_>]) -> Vec<Note> {
        let mut notes = Vec::new();
        for resource in resources {
            let said = match resource {
                _ if resource.is(&CHARTS) => self.helm(resource).await.map(|it| about_helm(&it?)),
                _ if resource.is(&DIRECTORIES) => self.kustomize().await.map(|it| about_kustomize(&it?)),
                _ => continue,
            };
            match said {
                Err(reason) => Note::add(&mut notes, true, &reason, resource),
                Ok(Some(text)) => Note::add(&mut notes, false, &text, resource),
                Ok(None) => {}
            }
        }
        notes
    }

    async fn helm(&mut self, resource: &Resource<'_>) -> Result<Option<Version>, String> {
        let Some(mut settings) = resource.settings.clone() else { return Ok(None) };
        let program = match settings.helm.path.take() {
            // The engine runs the provider in the project's directory.
            Some(given) if given.contains(path::is_separator) => self.directory.join(given).display().to_string(),
            Some(name) => name,
            None => program::locate_for(&self.executable, "helm"),
        };
        if let Some(known) = self.helms.get(&program) {
            return known.clone().map(Some);
        }
        settings.helm.path = Some(program.clone());
        let version = Helm::new(&settings, Default::default(), None, Default::default())
            .version()
            .await
            .cloned()
            .map_err(|error| error.to_string());
        self.helms.insert(program, version.clone());
        version.map(Some)
    }

    async fn kustomize(&mut self) -> Result<Option<Version>, String> {
        if let Some(known) = &self.kustomize {
            return known.clone();
        }
        let found = kustomize::find(&program::locate_for(&self.executable, "kustomize"), &Default::default()).await;
        self.kustomize.insert(found.map(|it| it.version).map_err(|error| error.to_string())).clone()
    }
}

fn about_helm(version: &Version) -> Option<String> {
    (version.major != 3).then(|| {
        format!(
            "These will run on Helm {version}, and the Go provider has Helm 3. A preview shows whether it renders \
             them differently. To use Helm 3, name it in `kubernetes:helmPath` or PULUMI_K8S_HELM_PATH."
        )
    })
}

fn about_kustomize(version: &Version) -> Option<String> {
    (*version < EMBEDDED_KUSTOMIZE).then(|| {
        format!(
            "These will be built by Kustomize {version}, and the Go provider has {EMBEDDED_KUSTOMIZE} or later. A preview \
             shows whether it builds them differently. To be safe, put a newer `kustomize` on PATH."
        )
    })
}
