use crate::{arguments::ArgumentError, manifest, process};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Argument(#[from] ArgumentError),
    #[error(transparent)]
    Manifest(#[from] manifest::Error),
    #[error(transparent)]
    Helm(#[from] process::Error),
    #[error(transparent)]
    Cluster(#[from] crate::cluster::Error),
    #[error("unable to render the chart: {0}")]
    Render(process::Error),
    #[error(
        "the chart's charts/ directory has another version of {0} than Chart.yaml asks for\n  next:  set \
         dependencyUpdate, or run: helm dependency update"
    )]
    Dependencies(String),
    #[error("the post-renderer failed: {0}")]
    PostRenderer(process::Error),
}

impl Error {
    /// Nothing that an update does first can mend it.
    pub fn is_certain(&self) -> bool {
        self.is_schema_violation() || matches!(self, Self::Dependencies(_))
    }

    pub fn is_schema_violation(&self) -> bool {
        matches!(self, Self::Render(error) if error.is_schema_violation())
    }
}
