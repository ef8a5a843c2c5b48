use crate::{
    arguments::ArgumentError,
    cluster,
    helm::chart,
    object::ObjectRef,
    process,
    provider::{OperationError, Unreachable},
    revision::record::RecordError,
    write::{create::CreateError, delete::DeleteError},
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
        "the API {apis} is not available, and Helm takes that for absent, so it would delete {object}\n  \
         next:  mend or delete the APIService, and run the update again: kubectl get apiservices"
    )]
    ApiDown { apis: String, object: String },
    #[error("the Helm release {id:?} stays, because not all of its objects could be deleted:\n{causes}")]
    Undeleted { id: String, causes: String },
    #[error("the Helm release {id:?} stays, because not all of its objects have gone.\n{causes}")]
    Lingering { id: String, causes: String },
    #[error(
        "Helm would delete {object}, which has to stay, and with the storage driver sql only Helm can change the release \
         {id:?}\n  next:  give the object the annotation helm.sh/resource-policy: keep in the chart, or set retainOnDelete \
         on the Release"
    )]
    Unsparable { id: String, object: String },
    #[error(
        "Helm would delete {object} to make it again as a hook, and with the storage driver sql only Helm can change the \
         release {id:?}\n  next:  take that hook out of the chart, which leaves the object. For a claim that is to be \
         empty in each run, give its hook the annotation pulumi.com/allowDataLoss: \"true\""
    )]
    UnsparableHook { id: String, object: String },
    #[error(
        "the Helm release {id:?} is not updated, because {maker} has installed or adopted it since\n  next:  leave it to \
         them: pulumi state delete {urn}. To take it back, then import it or set upsertExistingObjects"
    )]
    TakenOver { id: String, maker: String, urn: String },
    #[error("revision {revision} of the Helm release {id:?} already exists: someone else has just made it")]
    Forestalled { id: String, revision: u64 },
    #[error("the update was stopped, because another operation has taken the release over")]
    Taken,
    #[error(
        "the update was stopped, because the release's record could not be written for {}s, after which another may take \
         it over",
        crate::revision::lease::GIVE_UP.as_secs()
    )]
    Silenced,
    #[error("all was written, but that could not be recorded: {0}")]
    Unrecorded(Box<Error>),
    #[error("the chart renders a document ({}) that is no object: {defect}", Some(.document.trim()).filter(|it| !it.is_empty()).unwrap_or("without a name"))]
    Malformed { document: String, defect: String },
    #[error(
        "no matches for kind \"{}\" in version \"{}\", which the chart has for {}\n  next:  install its CRD first, or correct \
         the apiVersion",
        .0.gvk.kind, .0.gvk.api_version(), .0.name
    )]
    UnknownKind(Box<ObjectRef>),
    #[error("cannot read {0}: {1}")]
    Unread(String, cluster::Error),
    #[error(
        "{object} exists and cannot be imported into the current release: {owner}\n  next:  take it out of the chart, or \
         set takeOwnership on the Release to take it over"
    )]
    Foreign { object: String, owner: String },
    #[error("{}", .0.join("\n"))]
    Unwritten(Vec<String>),
    #[error(transparent)]
    Claims(#[from] crate::write::claims::Error),
    #[error("an object of that name is being deleted, and has not gone. {0}")]
    Predecessor(String),
    #[error("a hook is in the way. {0}")]
    Hook(String),
    /// The reasons are stored, so they hold no logs.
    #[error("{cause}\n{}", .reasons.join("\n"))]
    Unready { cause: String, reasons: Vec<String> },
    #[error("malformed chart or values: {0}")]
    Lint(process::Error),
    #[error("the operation was cancelled")]
    Cancelled,
    #[error(transparent)]
    DroppedFields(#[from] crate::write::dropped_fields::DroppedFields),
    #[error(transparent)]
    Refused(DeleteError),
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

impl Error {
    /// Without the reasons of each object.
    pub fn cause(&self) -> String {
        if let Self::Unready { cause, .. } = self { cause.clone() } else { self.to_string() }
    }

    /// The same failure, as the effect of a Cancel.
    pub fn cancelled(self) -> Self {
        match self {
            Self::Unready { reasons, .. } => Self::Unready { cause: Self::Cancelled.to_string(), reasons },
            other => other,
        }
    }
}

impl From<CreateError> for Error {
    fn from(error: CreateError) -> Self {
        match error {
            CreateError::Cluster(error) => Self::Cluster(error),
            CreateError::Predecessor(incomplete) => Self::Predecessor(incomplete.text),
        }
    }
}

impl From<DeleteError> for Error {
    fn from(error: DeleteError) -> Self {
        match error {
            DeleteError::Cluster(error) => Self::Cluster(error),
            refused => Self::Refused(refused),
        }
    }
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
