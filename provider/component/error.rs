use std::fmt::Display;

use super::order::DependencyError;
use crate::{arguments::ArgumentError, helm::chart, manifest, process};

/// None of these quotes an object, which may be a Secret.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("unknown resource type {0:?}")]
    UnknownType(String),
    #[error("unknown Invoke type {0:?}")]
    UnknownFunction(String),
    #[error(transparent)]
    Argument(#[from] ArgumentError),
    #[error("configured Kubernetes cluster is unreachable: {0}")]
    Unreachable(#[from] crate::cluster::Error),
    #[error(transparent)]
    Unconfigured(#[from] crate::provider::Unreachable),
    #[error(transparent)]
    Manifest(#[from] manifest::Error),
    #[error(transparent)]
    Chart(#[from] chart::Error),
    #[error(transparent)]
    Dependency(#[from] DependencyError),
    #[error(transparent)]
    Process(#[from] process::Error),
    #[error("{doing}: {source}")]
    While { doing: String, source: Box<Error> },
    #[error("registering {name}: {reason}")]
    Register { name: String, reason: String },
}

impl Error {
    /// For `map_err`: says what failed before the error says why.
    pub(super) fn of<E: Into<Self>>(doing: impl Display) -> impl FnOnce(E) -> Self {
        let doing = doing.to_string();
        move |source| Self::While { doing, source: Box::new(source.into()) }
    }
}
