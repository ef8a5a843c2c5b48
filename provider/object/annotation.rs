//! The annotations that programs and the provider share.

pub const ACCEPT: &str = "pulumi.com/accept";
pub const ALLOW_DATA_LOSS: &str = "pulumi.com/allowDataLoss";
pub const AUTONAMED: &str = "pulumi.com/autonamed";
pub const DELETION_PROPAGATION_POLICY: &str = "pulumi.com/deletionPropagationPolicy";
pub const EXPAND_VOLUMES: &str = "pulumi.com/expandVolumes";
pub const IGNORE_DRIFT: &str = "pulumi.com/ignoreDrift";
pub const LEFT_BY: &str = "pulumi.com/leftBy";
pub const PATCH_FIELD_MANAGER: &str = "pulumi.com/patchFieldManager";
pub const PATCH_FORCE: &str = "pulumi.com/patchForce";
pub const POD_LOGS: &str = "pulumi.com/podLogs";
pub const REMOVE_DRIFT: &str = "pulumi.com/removeDrift";
pub const REPLACE_UNREADY: &str = "pulumi.com/replaceUnready";
pub const ROLLBACK_ON_FAILURE: &str = "pulumi.com/rollbackOnFailure";
pub const ROLLED_FOR: &str = "pulumi.com/rolledFor";
pub const ROLL_ON_CONFIG_CHANGE: &str = "pulumi.com/rollOnConfigChange";
pub const SKIP_AWAIT: &str = "pulumi.com/skipAwait";
pub const TIMEOUT_SECONDS: &str = "pulumi.com/timeoutSeconds";
pub const WAIT_FOR: &str = "pulumi.com/waitFor";

pub const HELM_HOOK: &str = "helm.sh/hook";
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
pub const RELEASE_NAME: &str = "meta.helm.sh/release-name";
pub const RELEASE_NAMESPACE: &str = "meta.helm.sh/release-namespace";
pub const RESOURCE_POLICY: &str = "helm.sh/resource-policy";
