//! What `explain` and `wait` are aimed at: a cluster, chosen with kubectl's flags, and objects named as kubectl does.

use std::time::Duration;

use crate::{
    cluster::{self, ApiResource, Cluster, ConfigError},
    environment::Environment,
    object::{Object, ObjectRef},
    readiness::{self, AnnotationError},
    revision::record::RecordError,
    settings::ConnectionSettings,
};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterFlags {
    /// The namespace [default: that of the context]
    #[arg(short, long)]
    namespace: Option<String>,
    /// The kubeconfig file [default: $KUBECONFIG, else ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<String>,
    /// The kubeconfig context [default: the current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// The kubeconfig cluster [default: that of the context]
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// The kubeconfig user [default: that of the context]
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// A user to impersonate
    #[arg(long = "as", value_name = "USER")]
    as_user: Option<String>,
    /// A group to impersonate; can be repeated
    #[arg(long = "as-group", value_name = "GROUP", requires = "as_user")]
    as_groups: Vec<String>,
    /// The time limit of each request, such as 10s
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    request_timeout: Option<Duration>,
}

impl ClusterFlags {
    /// `given` is what a provider of a stack has, with which the flags that choose a cluster do not go.
    pub fn connect(
        &self,
        given: ConnectionSettings,
        environment: &Environment,
        secrets: &crate::secrets::Redactor,
    ) -> Result<Cluster, ConfigError> {
        let Self { namespace, kubeconfig, context, cluster, user, as_user, as_groups, request_timeout } = self.clone();
        let settings = ConnectionSettings {
            namespace: namespace.or(given.namespace),
            kubeconfig: kubeconfig.or(given.kubeconfig),
            context: context.or(given.context),
            cluster: cluster.or(given.cluster),
            user,
            as_user,
            as_groups,
            timeout: request_timeout.filter(|it| !it.is_zero()).or(given.timeout),
            ..given
        };
        let (reporter, mut messages) = crate::report::Reporter::channel(secrets.clone());
        let secrets = secrets.clone();
        tokio::spawn(async move {
            while let Some(message) = messages.recv().await.map(|it| it.shown(&secrets)) {
                if !message.text.is_empty() {
                    eprintln!("{}", message.text);
                }
            }
        });
        Cluster::connect(&settings, environment, reporter)
    }
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    readiness::duration(text).filter(|_| !text.starts_with('-')).ok_or("expected a duration such as 90s, 5m or 1h30m")
}

/// The server reads the rest of its syntax.
pub fn selector(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("expected labels such as app=web") } else { Ok(text.to_owned()) }
}

#[derive(Debug, thiserror::Error)]
pub enum TargetError {
    #[error("the cluster has no kind \"{0}\"")]
    UnknownKind(String),
    #[error("{0} does not exist")]
    Absent(ObjectRef),
    /// A selector or a release that stands for no object.
    #[error("{0}")]
    Nothing(String),
    #[error(transparent)]
    Record(#[from] RecordError),
    #[error("its pulumi.com/waitFor is malformed: {0}")]
    WaitFor(#[from] AnnotationError),
    #[error("interrupted")]
    Interrupted,
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
}

/// `KIND/NAME`, where the kind can also be a plural or a short name, and can be followed by `.GROUP` or `.VERSION.GROUP`.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub kind: String,
    pub name: String,
}

impl Target {
    pub fn parse(text: &str) -> Option<Self> {
        let (kind, name) = text.split_once('/')?;
        let is_whole = !kind.is_empty() && !name.is_empty() && !name.contains('/');
        is_whole.then(|| Self { kind: kind.to_owned(), name: name.to_owned() })
    }

    pub fn of(object: &Object) -> Self {
        Self { kind: object.kind().to_owned(), name: object.name().to_owned() }
    }

    pub fn reference(&self, served: &[ApiResource], namespace: &str) -> Result<ObjectRef, TargetError> {
        let resource = resource(&self.kind, served)?;
        Ok(ObjectRef::new(resource.gvk.clone(), resource.namespaced.then_some(namespace), &self.name))
    }
}

/// A kind of the cluster's own that is called Release keeps the short name.
pub fn is_release(kind: &str, served: &[ApiResource]) -> bool {
    matches!(kind.to_lowercase().trim_end_matches(".helm.sh"), "release" | "releases")
        && resource(kind, served).is_err()
}

/// Discovery lists groups and versions by preference, so the first match is the one that kubectl takes.
pub fn resource<'a>(kind: &str, served: &'a [ApiResource]) -> Result<&'a ApiResource, TargetError> {
    let wanted = kind.to_lowercase();
    let (name, place) = wanted.split_once('.').unwrap_or((&wanted, ""));
    let mut candidates = served.iter().filter(|ApiResource { gvk, .. }| {
        let versioned = format!("{}.{}", gvk.version, gvk.group);
        place.is_empty() || place == gvk.group || place.trim_end_matches('.') == versioned.trim_end_matches('.')
    });
    let by_name = candidates.clone().find(|it| it.plural == name || it.gvk.kind.eq_ignore_ascii_case(name));
    let found = by_name.or_else(|| candidates.find(|it| it.short_names.iter().any(|short| short == name)));
    found.ok_or_else(|| TargetError::UnknownKind(kind.to_owned()))
}
