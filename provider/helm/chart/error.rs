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
    #[error("the post-renderer failed: {0}")]
    PostRenderer(process::Error),
}

impl Error {
    pub fn is_schema_violation(&self) -> bool {
        matches!(self, Self::Render(error) if error.is_schema_violation())
    }
}
