//! Asks a cluster which one it is.

use sha2::{Digest, Sha256};

use super::{Cluster, Error};
use crate::{
    location,
    object::{Gvk, ObjectRef},
    ownership::cluster_identity::{ClusterIdentity, Identified},
    transport::Pem,
};

impl Cluster {
    /// The namespace `kube-system` lives as long as its cluster does. Not every identity may read it.
    pub async fn identify(&self) -> Result<Identified, Error> {
        let namespace = match self.get(&ObjectRef::new(Gvk::new("v1", "Namespace"), None, "kube-system")).await {
            Err(error) if error.is_forbidden() || error.is_unknown_kind() => None,
            found => found?,
        };
        let mut found = self.unasked();
        found.identity.uid = namespace.as_ref().map(|it| it.uid().to_owned()).filter(|it| !it.is_empty());
        found.created = namespace.and_then(|it| it.str_at("/metadata/creationTimestamp").map(str::to_owned));
        Ok(found)
    }

    /// As much as the kubeconfig tells.
    pub fn unasked(&self) -> Identified {
        let entry = &self.shared.selection.cluster;
        let (data, path) = (entry.certificate_authority_data.as_deref(), entry.certificate_authority.as_deref());
        let pem = Pem::new("certificate-authority", data, path).ok().flatten();
        let authority = pem.as_ref().and_then(|it| it.read().ok()).filter(|it| !it.is_empty());
        let identity = ClusterIdentity {
            uid: None,
            server: location::shown(self.server()).trim_end_matches('/').to_owned(),
            authority: authority.map(|it| hex::encode(&Sha256::digest(it.trim_ascii())[..8])),
            since: self.now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
        };
        Identified { identity, created: None }
    }
}
