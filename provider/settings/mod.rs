//! Provider configuration, from its properties and the environment.

pub mod config;
pub mod config_change;

use std::{fmt, path::PathBuf, str::FromStr, time::Duration};

use serde_json::Value;

use crate::{environment::Environment, property::Properties};

#[derive(Debug, thiserror::Error, PartialEq, Eq)]
pub enum SettingsError {
    #[error("the provider setting {0} must be a JSON object")]
    NotAnObject(&'static str),
    #[error("the provider setting {key} (or {variable}) must be a number")]
    NotANumber { key: &'static str, variable: &'static str },
    #[error("the provider setting previewChecks (or PULUMI_K8S_PREVIEW_CHECKS) must be \"warn\", \"error\" or \"off\"")]
    PreviewChecks,
}

/// Which cluster to talk to, and how.
#[derive(Clone, Default, PartialEq)]
pub struct ConnectionSettings {
    /// A path, a list of paths, or the content itself. `None` means kubectl's own search.
    pub kubeconfig: Option<String>,
    pub context: Option<String>,
    pub cluster: Option<String>,
    pub namespace: Option<String>,
    /// The working directory is a Pulumi project, and not wherever a subcommand was run.
    pub in_project: bool,
    /// This and the two below come only from the flags of a subcommand.
    pub user: Option<String>,
    pub as_user: Option<String>,
    pub as_groups: Vec<String>,
    pub qps: Option<f64>,
    pub burst: Option<u32>,
    /// For each request other than a watch.
    pub timeout: Option<Duration>,
}

/// Leaves the kubeconfig out, which can hold credentials.
impl fmt::Debug for ConnectionSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConnectionSettings").field("context", &self.context).finish_non_exhaustive()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitSettings {
    /// Kinds without a rule of their own get the generic one.
    pub await_all: bool,
    /// As if every object had `pulumi.com/skipAwait`.
    pub skip_await: bool,
    /// A state that could heal, such as a crash loop, ends the wait too.
    pub fail_fast: bool,
    /// A diagnosis may show a container's last log lines.
    pub pod_logs: bool,
    /// The log of a Job or a bare Pod is shown as it is written.
    pub follow_logs: bool,
    /// How long a `.get` waits for its object to exist and be ready.
    pub get_timeout: Option<Duration>,
}

impl Default for WaitSettings {
    fn default() -> Self {
        Self {
            await_all: false,
            skip_await: false,
            fail_fast: false,
            pod_logs: true,
            follow_logs: false,
            get_timeout: None,
        }
    }
}

/// `None` leaves the choice to Helm.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HelmSettings {
    /// Of the program itself.
    pub path: Option<String>,
    pub driver: Option<String>,
    pub plugins_path: Option<String>,
    pub registry_config_path: Option<String>,
    pub repository_config_path: Option<String>,
    pub repository_cache: Option<String>,
    pub suppress_hook_warnings: bool,
    /// Whether updates put back what others have changed in a Release's objects. Unset, they do after a refresh.
    pub remove_drift: Option<bool>,
    /// A Release applies the CRDs of its chart's `crds` directories.
    pub upgrade_crds: bool,
    /// The `kustomize:directory` function may inflate Helm charts.
    pub in_kustomize: bool,
}

/// What becomes of a failure that a preview foresees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PreviewChecks {
    Off,
    Warn,
    Error,
}

/// Where objects go.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    Cluster,
    /// `renderYamlToDirectory`.
    Directory(PathBuf),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub connection: ConnectionSettings,
    pub wait: WaitSettings,
    pub helm: HelmSettings,
    pub preview_checks: PreviewChecks,
    pub server_side_apply: bool,
    pub patch_force: bool,
    pub upsert_existing_objects: bool,
    /// Nobody asked for upserts, but the program's SDK is from a time when every create was one.
    pub upserts_by_version: bool,
    /// The program's SDK is from a time when nulls never reached the server.
    pub drops_nulls: bool,
    /// Unset, these three leave a named ConfigMap or Secret to change in place and roll the stack's workloads.
    pub config_map_mutable: Option<bool>,
    pub secret_mutable: Option<bool>,
    pub roll_on_config_change: Option<bool>,
    /// A workload whose update fails goes back to the last inputs that were seen ready.
    pub rollback_on_failure: bool,
    /// The cluster to which the stack's resources have moved.
    pub accept_cluster: Option<String>,
    /// A delete goes ahead whatever it takes along.
    pub allow_data_loss: bool,
    pub delete_unreachable: bool,
    pub skip_update_unreachable: bool,
    pub suppress_deprecation_warnings: bool,
    /// Whether every field that the server would drop is an error, or none. Unset, those that a run adds are.
    pub reject_unknown_resources: Option<bool>,
    pub full_crd_outputs: bool,
    pub destination: Destination,
    pub always_render: bool,
    pub managed_by: String,
}

/// One map of settings. A key that is present wins over its variable.
struct Source<'a> {
    properties: Properties,
    environment: &'a Environment,
}

impl Source<'_> {
    /// Stack configuration sends everything as text, and SDKs send some values natively.
    fn key(&self, key: &str) -> Option<String> {
        let text = match self.properties.get(key)? {
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        Some(text).filter(|text| !text.is_empty())
    }

    fn text(&self, key: &str, variable: &str) -> Option<String> {
        self.key(key).or_else(|| self.environment.get(variable).map(str::to_owned))
    }

    fn flag(&self, key: &str, variable: &str) -> Option<bool> {
        self.text(key, variable).map(|text| text == "true")
    }

    fn on(&self, key: &str, variable: &str) -> bool {
        self.flag(key, variable).unwrap_or(false)
    }

    fn number<T: FromStr>(&self, key: &'static str, variable: &'static str) -> Result<Option<T>, SettingsError> {
        self.text(key, variable)
            .map(|it| it.parse().map_err(|_| SettingsError::NotANumber { key, variable }))
            .transpose()
    }

    fn nested(&self, key: &'static str) -> Result<Self, SettingsError> {
        let map = self.key(key).map(|text| serde_json::from_str::<Option<_>>(&text)).transpose();
        let map = map.map_err(|_| SettingsError::NotAnObject(key))?.flatten().unwrap_or_default();
        Ok(Self { properties: Properties(map), environment: self.environment })
    }
}

impl Settings {
    pub fn new(properties: &Properties, environment: &Environment) -> Result<Self, SettingsError> {
        let top = Source { properties: Properties::from_value(properties.clone().into_plain()), environment };
        let (client, helm) = (top.nested("kubeClientSettings")?, top.nested("helmReleaseSettings")?);
        let upserts = top.flag("upsertExistingObjects", "PULUMI_K8S_UPSERT_EXISTING_OBJECTS");
        let sdk = top.key("version").and_then(|it| semver::Version::parse(it.trim_start_matches('v')).ok());
        let is_before = |minor| sdk.as_ref().is_some_and(|sdk| sdk.major == 4 && sdk.minor < minor);
        let upserts_by_version = upserts.is_none() && is_before(29);
        let pod_logs = top.text("podLogs", "PULUMI_K8S_POD_LOGS");
        Ok(Self {
            connection: ConnectionSettings {
                in_project: true,
                kubeconfig: top.key("kubeconfig"),
                context: top.key("context"),
                cluster: top.key("cluster"),
                namespace: top.key("namespace"),
                user: None,
                as_user: None,
                as_groups: Vec::new(),
                qps: client.number("qps", "PULUMI_K8S_CLIENT_QPS")?,
                burst: client.number("burst", "PULUMI_K8S_CLIENT_BURST")?,
                timeout: client
                    .number("timeout", "PULUMI_K8S_CLIENT_TIMEOUT")?
                    .filter(|it| *it > 0)
                    .map(Duration::from_secs),
            },
            wait: WaitSettings {
                await_all: top.on("awaitAll", "PULUMI_K8S_AWAIT_ALL"),
                skip_await: top.on("skipAwait", "PULUMI_K8S_SKIP_AWAIT"),
                fail_fast: top.on("failFast", "PULUMI_K8S_FAIL_FAST"),
                pod_logs: matches!(pod_logs.as_deref(), None | Some("true" | "follow")),
                follow_logs: pod_logs.as_deref() == Some("follow"),
                get_timeout: top
                    .number::<u32>("getTimeoutSeconds", "PULUMI_K8S_GET_TIMEOUT_SECONDS")?
                    .filter(|it| *it > 0)
                    .map(|it| Duration::from_secs(it.into())),
            },
            helm: HelmSettings {
                path: top.text("helmPath", "PULUMI_K8S_HELM_PATH"),
                driver: helm.text("driver", "PULUMI_K8S_HELM_DRIVER"),
                plugins_path: helm.text("pluginsPath", "PULUMI_K8S_HELM_PLUGINS_PATH"),
                registry_config_path: helm.text("registryConfigPath", "PULUMI_K8S_HELM_REGISTRY_CONFIG_PATH"),
                repository_config_path: helm.text("repositoryConfigPath", "PULUMI_K8S_HELM_REPOSITORY_CONFIG_PATH"),
                repository_cache: helm.text("repositoryCache", "PULUMI_K8S_HELM_REPOSITORY_CACHE"),
                suppress_hook_warnings: top.on("suppressHelmHookWarnings", "PULUMI_K8S_SUPPRESS_HELM_HOOK_WARNINGS"),
                remove_drift: top.flag("removeReleaseDrift", "PULUMI_K8S_REMOVE_RELEASE_DRIFT"),
                upgrade_crds: top.on("upgradeHelmCrds", "PULUMI_K8S_UPGRADE_HELM_CRDS"),
                in_kustomize: environment
                    .get("PULUMI_K8S_KUSTOMIZE_HELM")
                    .is_some_and(|it| it == "1" || it.eq_ignore_ascii_case("true")),
            },
            preview_checks: match top.text("previewChecks", "PULUMI_K8S_PREVIEW_CHECKS").as_deref() {
                // YAML reads `off` as false.
                Some("off" | "false") => PreviewChecks::Off,
                None | Some("warn" | "true") => PreviewChecks::Warn,
                Some("error") => PreviewChecks::Error,
                Some(_) => return Err(SettingsError::PreviewChecks),
            },
            server_side_apply: top.flag("enableServerSideApply", "PULUMI_K8S_ENABLE_SERVER_SIDE_APPLY").unwrap_or(true),
            patch_force: top.on("enablePatchForce", "PULUMI_K8S_ENABLE_PATCH_FORCE"),
            upsert_existing_objects: upserts.unwrap_or(upserts_by_version),
            upserts_by_version,
            drops_nulls: is_before(30),
            config_map_mutable: top.flag("enableConfigMapMutable", "PULUMI_K8S_ENABLE_CONFIGMAP_MUTABLE"),
            secret_mutable: top.flag("enableSecretMutable", "PULUMI_K8S_ENABLE_SECRET_MUTABLE"),
            roll_on_config_change: top.flag("rollOnConfigChange", "PULUMI_K8S_ROLL_ON_CONFIG_CHANGE"),
            rollback_on_failure: top.on("rollbackOnFailure", "PULUMI_K8S_ROLLBACK_ON_FAILURE"),
            accept_cluster: top.text("acceptCluster", "PULUMI_K8S_ACCEPT_CLUSTER"),
            // No key: a delete is given the configuration of the last update.
            allow_data_loss: environment.get("PULUMI_K8S_ALLOW_DATA_LOSS") == Some("true"),
            delete_unreachable: top.on("deleteUnreachable", "PULUMI_K8S_DELETE_UNREACHABLE"),
            skip_update_unreachable: top.on("skipUpdateUnreachable", "PULUMI_K8S_SKIP_UPDATE_UNREACHABLE"),
            suppress_deprecation_warnings: top
                .on("suppressDeprecationWarnings", "PULUMI_K8S_SUPPRESS_DEPRECATION_WARNINGS"),
            reject_unknown_resources: top.flag("rejectUnknownResources", "PULUMI_K8S_REJECT_UNKNOWN_RESOURCES"),
            // With no cluster to refresh from, the Go provider could not get the schemas back.
            full_crd_outputs: top.on("fullCrdOutputs", "PULUMI_K8S_FULL_CRD_OUTPUTS")
                || top.key("renderYamlToDirectory").is_some(),
            destination: top
                .key("renderYamlToDirectory")
                .map_or(Destination::Cluster, |it| Destination::Directory(it.into())),
            always_render: top.key("alwaysRender").as_deref() == Some("true"),
            managed_by: environment.get("PULUMI_KUBERNETES_MANAGED_BY_LABEL").unwrap_or("pulumi").to_owned(),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::property::value::secret;

    fn settings(properties: Value, variables: &[(&str, &str)]) -> Result<Settings, SettingsError> {
        Settings::new(&Properties::from_value(properties), &variables.iter().copied().collect())
    }

    #[test]
    fn a_key_wins_over_its_variable_even_when_false() {
        let variables = [("PULUMI_K8S_ENABLE_PATCH_FORCE", "true"), ("PULUMI_K8S_DELETE_UNREACHABLE", "true")];
        let settings = settings(json!({"enablePatchForce": "false"}), &variables).unwrap();
        assert!(!settings.patch_force);
        assert!(settings.delete_unreachable);
    }

    #[test]
    fn values_come_as_text_or_natively_or_secret() {
        for client in [json!("{\"qps\":2.5,\"timeout\":7}"), json!({"qps": 2.5, "timeout": secret(json!(7))})] {
            let given = json!({"kubeClientSettings": client, "enableServerSideApply": false, "kubeconfig": secret(json!({"a": 1}))});
            let settings = settings(given, &[("PULUMI_K8S_CLIENT_BURST", "9")]).unwrap();
            let ConnectionSettings { qps, burst, timeout, kubeconfig, .. } = settings.connection;
            assert_eq!((qps, burst, timeout), (Some(2.5), Some(9), Some(Duration::from_secs(7))));
            assert_eq!(kubeconfig.as_deref(), Some("{\"a\":1}"));
            assert!(!settings.server_side_apply);
        }
    }

    #[test]
    fn malformed_settings_are_named() {
        assert_eq!(
            settings(json!({"helmReleaseSettings": "{"}), &[]),
            Err(SettingsError::NotAnObject("helmReleaseSettings"))
        );
        let error = settings(json!({}), &[("PULUMI_K8S_CLIENT_QPS", "fast")]).unwrap_err();
        assert_eq!(error.to_string(), "the provider setting qps (or PULUMI_K8S_CLIENT_QPS) must be a number");
    }
}
