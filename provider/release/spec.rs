//! What a Release's inputs ask for.

use std::{path::PathBuf, time::Duration};

use serde_json::{Map, Value};

use super::{Error, state};
use crate::{
    arguments::{Arguments, Type},
    helm::{Chart, Dependencies, Options, Repository, chart::locate},
    property::Properties,
    provider::Provider,
    revision::{hook::Action, record::Record},
};

pub const DEFAULT_TIMEOUT_SECONDS: u64 = 300;

/// The digest of the chart, and after a `+` that of the post-renderer if it is a script. The Go provider ignores an input of this name, so a stack can go back to it.
pub const CHECKSUM: &str = "checksum";
/// Old versions of the Go provider stored another kind of checksum, without this.
pub const CHECKSUM_PREFIX: &str = "sha256:";

/// The checked inputs of existing stacks spell out each of these, even if it is false or empty.
const FLAGS: [&str; 20] = [
    "allowNullValues",
    "atomic",
    "cleanupOnFail",
    "createNamespace",
    "dependencyUpdate",
    "devel",
    "disableCRDHooks",
    "disableOpenapiValidation",
    "disableWebhooks",
    "forceUpdate",
    "lint",
    "recreatePods",
    "renderSubchartNotes",
    "replace",
    "resetValues",
    "reuseValues",
    "skipAwait",
    "skipCrds",
    "verify",
    "waitForJobs",
];
const TEXTS: [&str; 7] = ["chart", "description", "keyring", "name", "namespace", "postrender", "version"];
pub const REPOSITORY_TEXTS: [&str; 6] = ["repo", "username", "password", "caFile", "certFile", "keyFile"];
/// These appear only when the program gives them.
pub const OPTIONAL: [&str; 3] = ["maxHistory", "repositoryOpts", "takeOwnership"];
/// The inputs that decide which chart is meant.
pub const CHART_KEYS: [&str; 7] =
    ["chart", "version", "devel", "repositoryOpts", "verify", "keyring", "dependencyUpdate"];

/// These say how a revision is made, or how a chart is fetched, and cannot change what the release has.
pub const INERT: [&str; 18] = [
    "allowNullValues",
    "atomic",
    "cleanupOnFail",
    "createNamespace",
    "disableCRDHooks",
    "disableOpenapiValidation",
    "disableWebhooks",
    "forceUpdate",
    "keyring",
    "lint",
    "recreatePods",
    "replace",
    "skipAwait",
    "skipCrds",
    "takeOwnership",
    "timeout",
    "verify",
    "waitForJobs",
];

pub struct Spec {
    pub inputs: Arguments,
}

/// Checked inputs in which nothing is set.
pub fn blank() -> Map<String, Value> {
    let flags = FLAGS.map(|key| (key, Value::from(false)));
    let texts = TEXTS.map(|key| (key, Value::from("")));
    let others = [("timeout", Value::from(0)), ("values", Map::new().into())];
    flags.into_iter().chain(texts).chain(others).map(|(key, value)| (key.to_owned(), value)).collect()
}

impl Spec {
    pub fn new(properties: &Properties) -> Result<Self, Error> {
        let inputs = Arguments::new(properties.clone());
        inputs.expect(Type::Flag, &FLAGS)?;
        inputs.expect(Type::Flag, &["takeOwnership"])?;
        inputs.expect(Type::Text, &TEXTS)?;
        inputs.expect(Type::Count, &["timeout", "maxHistory"])?;
        inputs.expect(Type::Map, &["repositoryOpts", "values"])?;
        Ok(Self { inputs })
    }

    pub fn name(&self) -> &str {
        self.inputs.text("name")
    }

    pub fn namespace(&self) -> &str {
        self.inputs.text("namespace")
    }

    pub fn id(&self) -> String {
        format!("{}/{}", self.namespace(), self.name())
    }

    pub fn values(&self) -> Value {
        self.inputs.map("values")
    }

    /// The values for an install, or for an upgrade of `current`. Given none, Helm keeps those that it has, whoever set
    /// them. They go only when the program drops values that it had.
    pub fn next_values(&self, current: Option<&Record>, old_state: &Properties) -> Value {
        let is_empty = |values: &Value| values.as_object().is_none_or(Map::is_empty);
        let had_none = state::inputs_of(old_state).is_none_or(|old| old.get("values").is_none_or(is_empty));
        match current.filter(|_| had_none && is_empty(&self.values()) && !self.inputs.flag("resetValues")) {
            Some(current) => current.values.clone(),
            None => self.values(),
        }
    }

    pub fn reuses_values(&self) -> bool {
        self.inputs.flag("reuseValues") && !self.inputs.flag("resetValues")
    }

    /// With a repository's URL, local paths do not count.
    pub async fn chart(&self, provider: &Provider) -> Result<Chart, Error> {
        let inputs = &self.inputs;
        let name = inputs.required("chart")?;
        let keyring = || locate::keyring(&provider.helm, inputs.given("keyring"));
        let path = |key| PathBuf::from(inputs.text(key));
        let files = Repository {
            ca_file: path("repositoryOpts.caFile"),
            cert_file: path("repositoryOpts.certFile"),
            key_file: path("repositoryOpts.keyFile"),
            ..Repository::default()
        };
        let remote = locate::remote(inputs, files, inputs.flag("verify").then(keyring));
        if remote.repository.is_url() || !locate::is_path(name) {
            return Ok(provider.helm.pull(&remote).await?);
        }
        let dependencies = if inputs.flag("dependencyUpdate") { Dependencies::Update } else { Dependencies::Require };
        Ok(provider.helm.open(name.as_ref(), dependencies, remote.keyring.as_deref()).await?)
    }

    /// Without an action, the options of an uninstall. `customTimeouts` wins over `timeout`.
    pub fn options(&self, provider: &Provider, action: Option<Action>, custom_timeout: Option<Duration>) -> Options {
        let inputs = &self.inputs;
        let custom = custom_timeout.map(|it| it.as_secs().saturating_add((it.subsec_nanos() > 0).into()));
        let seconds = custom.or(inputs.value("timeout").as_u64()).filter(|seconds| *seconds > 0);
        Options {
            wait: inputs.flag("atomic") || !(inputs.flag("skipAwait") || provider.settings.wait.skip_await),
            wait_for_jobs: inputs.flag("waitForJobs") && !inputs.flag("skipAwait"),
            timeout: Duration::from_secs(seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS).min(u32::MAX.into())),
            // The names mislead: each turns off all hooks, of one operation.
            no_hooks: match action {
                Some(Action::Install) => inputs.flag("disableWebhooks"),
                Some(Action::Upgrade) => inputs.flag("disableCRDHooks"),
                _ => false,
            },
            description: inputs.text("description").to_owned(),
            render_subchart_notes: inputs.flag("renderSubchartNotes"),
            post_renderer: inputs.text("postrender").to_owned(),
            take_ownership: inputs.flag("takeOwnership"),
            atomic: inputs.flag("atomic"),
            create_namespace: inputs.flag("createNamespace"),
            skip_crds: inputs.flag("skipCrds"),
            force: inputs.flag("forceUpdate") && action == Some(Action::Upgrade),
            reuse_values: self.reuses_values(),
            cleanup_on_fail: inputs.flag("cleanupOnFail"),
            max_history: inputs.value("maxHistory").as_u64().unwrap_or(0),
            recreate_pods: inputs.flag("recreatePods") && action == Some(Action::Upgrade),
        }
    }
}
