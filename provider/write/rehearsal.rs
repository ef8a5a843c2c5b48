//! What a delete would be refused for or would lose, found for a review with no write.

use super::{
    Writer,
    contents::is_namespace,
    delete::{DeleteError, Removal},
    loss,
};
use crate::{
    cluster::Error,
    object::{Gvk, Object, ObjectRef},
    ownership::{contents::is_claim, declaration::Deleter},
    review::{Finding, Kind},
    terminal::some_lines,
};

const MOST_NAMED: usize = 10;

/// What one call of Delete would remove, if nothing that goes with it is in the way.
#[derive(Default)]
pub struct Condemned {
    pub objects: Vec<Object>,
    /// The ID of the release that is uninstalled.
    pub release: Option<String>,
    pub is_side_effect: bool,
    /// What they own stays.
    pub is_orphaning: bool,
}

impl Writer<'_> {
    /// Notes a refusal for the review, and leaves only the cluster's errors.
    pub fn note_refusal<T>(&self, object: &ObjectRef, asked: Result<T, DeleteError>) -> Result<Option<T>, Error> {
        match asked {
            Ok(answer) => return Ok(Some(answer)),
            Err(DeleteError::Cluster(error)) => return Err(error),
            Err(refusal) => {
                self.provider.note(self.call, || Finding::new(Kind::DeleteRefused, Some(object.clone()), refusal))
            }
        }
        Ok(None)
    }

    /// The guard lets pass what was asked for or allowed, and that can be a loss all the same.
    pub async fn rehearse_delete(&self, live: &Object, context: &Removal<'_>) -> Result<(), Error> {
        let (object, writer) = (live.reference(), Self { dry_run: true, ..self.clone() });
        let asked = writer.check_loss(Deleter { urn: &self.call.urn, manager: context.release }, live, context).await;
        if self.note_refusal(&object, asked)?.is_none() || live.is_terminating() {
            return Ok(());
        }
        let mut lost = Vec::new();
        for claim in self.bound_claims(live, context).await? {
            lost.extend((!self.keeps_volume(&claim).await).then(|| claim.reference()));
        }
        let mut listed = some_lines("\n    ", &lost, MOST_NAMED);
        if self.allows_loss(live) && (is_namespace(&object.gvk) || object.gvk.is_crd()) {
            let mut contents = self.contents(live, None, context).await?;
            contents.kept.retain(|(_, it)| !lost.contains(it));
            listed += &loss::listed(&contents);
        }
        let text = match is_claim(&object.gvk) {
            _ if listed.is_empty() => return Ok(()),
            true => format!("{object} is deleted, and with it the data on its volume"),
            false => format!("{object} is deleted, and with it:{listed}"),
        };
        self.provider.note(self.call, || Finding::new(Kind::DataLoss, Some(object), text));
        Ok(())
    }

    /// Whether the claim's volume is known to keep its data without it.
    async fn keeps_volume(&self, claim: &Object) -> bool {
        let look = async {
            let volume = ObjectRef::new(Gvk::new("v1", "PersistentVolume"), None, claim.str_at("/spec/volumeName")?);
            Some(self.cluster.get(&volume).await.ok()??.str_at("/spec/persistentVolumeReclaimPolicy")? == "Retain")
        };
        look.await.unwrap_or(false)
    }
}
