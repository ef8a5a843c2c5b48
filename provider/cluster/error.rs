//! Why a request to the cluster failed.

use super::Status;
use super::credentials::CredentialError;
use crate::object::Gvk;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Api(Box<Status>),
    #[error("the cluster has no kind {} in {}", .0.kind, .0.api_version())]
    UnknownKind(Gvk),
    #[error("{name:?} is not a valid {what}: it must not be empty, \".\" or \"..\", nor contain \"/\" or \"%\"")]
    InvalidName { what: &'static str, name: String },
    #[error("cannot make the request: {0}")]
    Request(String),
    /// No request has been answered for some time.
    #[error("configured Kubernetes cluster is unreachable: {server}: {cause}")]
    Unreachable { server: String, cause: String },
    /// This request was not answered, though others may be.
    #[error("no reply from {server}: {cause}")]
    NoReply { server: String, cause: String },
    #[error("cannot make a TLS connection to {server}: {cause}")]
    Certificate { server: String, cause: String },
    #[error("{server} did not accept {credentials} (401 Unauthorized): log in again, or check the kubeconfig")]
    Unauthorized { server: String, credentials: String },
    #[error("cannot get credentials for the cluster: {0}")]
    Credentials(CredentialError),
    #[error("unexpected reply from the cluster: {0}")]
    Reply(String),
    /// A write whose outcome is unknown. The caller must look before it concludes anything.
    #[error("{0}; the change may have been made nevertheless")]
    Uncertain(Box<Error>),
}

impl Error {
    pub fn status(&self) -> Option<&Status> {
        match self {
            Self::Api(status) => Some(status),
            _ => None,
        }
    }

    pub fn code(&self) -> Option<u16> {
        self.status().map(|status| status.code)
    }

    pub fn says(&self, text: &str) -> bool {
        self.status().is_some_and(|status| status.message.contains(text))
    }

    /// An apply with a field that the kind's schema lacks.
    pub fn is_undeclared_field(&self) -> bool {
        self.says("field not declared in schema")
    }

    /// An apply that removes the last entry of a map or a list makes it null or absent, which a CRD may not allow.
    pub fn may_be_for_emptying(&self) -> bool {
        let signs = [r#"must be of type object: "null""#, r#"must be of type array: "null""#, "Required value"];
        self.is_invalid() && signs.iter().any(|sign| self.says(sign))
    }

    pub fn is_not_found(&self) -> bool {
        self.code() == Some(404)
    }

    pub fn is_already_exists(&self) -> bool {
        self.status().is_some_and(|status| status.reason == "AlreadyExists")
    }

    /// A stale resource version, a failed precondition, or a field that another manager owns.
    pub fn is_conflict(&self) -> bool {
        self.code() == Some(409) && !self.is_already_exists()
    }

    pub fn is_forbidden(&self) -> bool {
        self.code() == Some(403)
    }

    pub fn is_invalid(&self) -> bool {
        self.code() == Some(422)
    }

    /// The resource version of a watch or a paged list is too old: list again.
    pub fn is_expired(&self) -> bool {
        self.code() == Some(410)
    }

    pub fn is_unknown_kind(&self) -> bool {
        matches!(self, Self::UnknownKind(_))
    }

    pub fn is_invalid_name(&self) -> bool {
        matches!(self, Self::InvalidName { .. })
    }

    pub fn is_uncertain(&self) -> bool {
        matches!(self, Self::Uncertain(_))
    }

    /// Nothing answers at the cluster's address. Bad credentials do not count: they say nothing about the cluster.
    pub fn is_unreachable(&self) -> bool {
        matches!(self, Self::Unreachable { .. })
    }

    /// Any other request would fail in the same way.
    pub fn cannot_connect(&self) -> bool {
        self.is_unreachable()
            || matches!(self, Self::Certificate { .. } | Self::Unauthorized { .. } | Self::Credentials(_))
    }
}

impl From<Status> for Error {
    fn from(status: Status) -> Self {
        Self::Api(Box::new(status))
    }
}
