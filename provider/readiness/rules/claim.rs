//! PersistentVolumeClaim: it is bound, or its class binds it only once a Pod uses it.

use std::time::Duration;

use super::Rule;
use crate::{
    object::{Object, watch::class_of_claim},
    readiness::{Filter, Goal, Need, Snapshot, Stable, State, Verdict, View},
};

const PROGRESS: &str = "not bound yet | Waiting for the claim to be bound";

/// The volume controller sets this as soon as it asks for a volume.
const PROVISIONER: &str = "volume.kubernetes.io/storage-provisioner";
/// Time for the controller to do so.
const REACTION: Duration = Duration::from_secs(3);
/// Two rounds of that controller, which looks at a waiting claim every 15 seconds.
const NAMED_VOLUME: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub(super) struct VolumeClaim;

impl Rule for VolumeClaim {
    fn needs(&self, _goal: &Goal, seen: &Snapshot) -> Vec<Need> {
        deciding_class(seen.subject()).into_iter().collect()
    }

    fn judge(&self, goal: &Goal, seen: &Snapshot) -> Verdict {
        let claim = seen.subject();
        match claim.str_at("/status/phase") {
            Some("Bound") => return Verdict::ready(),
            Some("Lost") => {
                let volume = claim.str_at("/spec/volumeName").unwrap_or_default();
                return Verdict::failed(format!("it has lost its volume {volume:?}"));
            }
            _ => {}
        }
        let names_volume = claim.at("/spec/volumeName").is_some();
        let binds_late = |class: &Object| class.str_at("/volumeBindingMode") == Some("WaitForFirstConsumer");
        match deciding_class(claim).map(|need| seen.view(&need)) {
            // It is bound as soon as that volume is there, but the volume may depend on the claim.
            Some(View::Synced(classes)) if names_volume && classes.iter().any(|class| binds_late(class)) => {
                Verdict::new(
                    State::ReadyIfStable { hold: goal.courtesy(NAMED_VOLUME), of: Stable::Idle("named volume") },
                    PROGRESS,
                    "the claim is not bound to the volume that it names",
                )
            }
            Some(View::Synced(classes)) if classes.iter().any(|class| binds_late(class)) => {
                Verdict::excused("The StorageClass binds the claim when a Pod first uses it, so that is not waited for")
            }
            Some(View::Unavailable) if !names_volume && claim.annotation(PROVISIONER).is_none() => Verdict::new(
                State::ReadyIfStable { hold: goal.courtesy(REACTION), of: Stable::Idle("no provisioning") },
                PROGRESS,
                "the claim is not bound; its StorageClass may not be read, and seems to wait for the first consumer",
            ),
            _ => Verdict::waiting(PROGRESS, "it is not bound"),
        }
    }
}

fn deciding_class(claim: &Object) -> Option<Need> {
    let is_open = matches!(claim.str_at("/status/phase"), None | Some("Pending"));
    let name = class_of_claim(claim).filter(|name| is_open && !name.is_empty())?;
    Some(Need::new("storage.k8s.io/v1", "StorageClass", None, Filter::Name(name.to_owned())))
}
