use crate::{
    arguments::ArgumentError,
    cluster,
    helm::chart,
    process,
    provider::{OperationError, Unreachable},
    register::Refusal,
    revision::record::RecordError,
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Foreseen(#[from] crate::preview::Foreseen),
    #[error("can't {verb} Helm Release with unreachable cluster: {source}")]
    Unreachable { verb: &'static str, source: cluster::Error },
    #[error(
        "Helm release {id:?} is {status}: another operation (install/upgrade/rollback) is in progress, or was killed. \
         It keeps no lease by which to tell.{written} If none is running, recover with this command and run the update \
         again:\n    {command}"
    )]
    Pending { id: String, status: String, written: String, command: String },
    #[error(
        "Helm release {id:?} is {status}, and another operation is in progress: an update of {holder} is running \
         {evidence}\n  next:  let it finish or stop it, and run the update again"
    )]
    Running { id: String, status: String, holder: String, evidence: String },
    #[error("a hook of the interrupted update is in the way. {0}")]
    Hook(String),
    #[error(
        "the chart's CRD {crd} lacks the version {versions}, in which the cluster may have stored objects, so no CRD was \
         applied\n  next:  migrate the objects to a version that stays, and take {versions} out of the CRD's \
         status.storedVersions. Or set skipCrds on this Release"
    )]
    StoredVersion { crd: String, versions: String },
    #[error("the CRD {crd} cannot be applied: {cause}")]
    Crd { crd: String, cause: String },
    #[error(
        "The Helm release {id:?} cannot be installed beside {old:?}, which it replaces, because both have {objects}\n  \
         next:  set takeOwnership on the Release, which hands them over. {other_way}"
    )]
    Moving { id: String, old: String, objects: String, other_way: &'static str },
    #[error(
        "cannot re-use a name that is still in use: Helm release {id:?} exists ({status}), and this resource does not \
         have it. If the resource was renamed or moved, give it an alias to its old name. Otherwise set \
         upsertExistingObjects on the provider, import the release, or remove it:\n    {import}\n    {uninstall}"
    )]
    InUse { id: String, status: String, import: String, uninstall: String },
    #[error(
        "cannot re-use a name that is still in use: this stack installed the Helm release {id:?} under {old_name}.\n  \
         next:  give this resource an alias to that old name. If the old one has left the state, adopt the release:\n    \
         {import}"
    )]
    Renamed { id: String, old_name: String, import: String },
    #[error(
        "Helm would delete {object}, which is no longer that of the release {id:?} alone, and its record cannot be changed\n  \
         next:  set retainOnDelete on the Release, or keep the object in its chart"
    )]
    Uneditable { id: String, object: String },
    #[error(
        "the API {apis} is not available, and Helm takes that for absent, so it would delete {object}\n  \
         next:  mend or delete the APIService, and run the update again: kubectl get apiservices"
    )]
    ApiDown { apis: String, object: String },
    #[error("the release was not installed, because an object of the old one has not gone. {0}")]
    Predecessor(String),
    #[error("the Helm release {id:?} stays, because not all of its objects could be deleted:\n{causes}")]
    Undeleted { id: String, causes: String },
    #[error("the Helm release {id:?} is uninstalled, but not all of its objects have gone.\n{causes}")]
    Lingering { id: String, causes: String },
    #[error("malformed chart or values: {0}")]
    Lint(process::Error),
    #[error("the operation was cancelled")]
    Cancelled,
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Unconfigured(#[from] Unreachable),
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
    #[error(transparent)]
    Record(#[from] RecordError),
    #[error(transparent)]
    Argument(#[from] ArgumentError),
    #[error(transparent)]
    Chart(#[from] chart::Error),
    #[error(transparent)]
    Helm(#[from] process::Error),
}

impl From<Error> for OperationError {
    fn from(error: Error) -> Self {
        match error {
            Error::Unconfigured(error) => Self::Config(error),
            Error::Cluster(error) => Self::Cluster(error),
            other => Self::Failed(other.into()),
        }
    }
}
