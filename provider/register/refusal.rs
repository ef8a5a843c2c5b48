//! What the user is told when the register objects to a delete.

use crate::{ownership::declaration::Objection, property::Urn, report::shell_word};

/// A delete that would take something declared with it.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error(
        "{subject} is not deleted, because that would also delete {declared}, which the program still declares\n  \
         next:  remove that from the program too, or keep {subject} in the cluster: pulumi state delete {urn}"
    )]
    Contains { subject: String, declared: String, urn: String },
    #[error(
        "{subject} is not deleted, because the resource \"{heir}\" declares it and could not create it\n  \
         next:  give \"{heir}\" an alias to {urn}"
    )]
    Wanted { subject: String, heir: String, urn: String },
    #[error(
        "{subject} is not deleted, because the program may still declare it, or something in it, through another \
         provider, and the providers cannot hear each other: {cause}\n  next:  set TMPDIR to a directory that can be \
         written and has room, or accept the risk with PULUMI_K8S_ALLOW_DATA_LOSS=true"
    )]
    Unheard { subject: String, cause: String },
    #[error(
        "{subject} is not deleted, because {origin} is empty, as after an export that failed\n  next:  restore the \
         file. If it is meant to have no objects, put a comment in it"
    )]
    EmptyFile { subject: String, origin: String },
    #[error(
        "{subject} is not deleted, because {workload} has gone back to a template that uses it\n  next:  correct the \
         program. The next update that succeeds deletes it"
    )]
    Needed { subject: String, workload: String },
}

impl Refusal {
    /// The name of the resource that has the object, if the delete is merely to leave it there.
    pub fn unless_held(objection: Objection, subject: impl ToString, urn: &Urn) -> Result<String, Self> {
        let (subject, urn) = (subject.to_string(), shell_word(urn.as_str()));
        match objection {
            Objection::HeldBy(holder) => Ok(holder),
            Objection::WantedBy(heir) => Err(Self::Wanted { subject, heir, urn }),
            Objection::Unheard(cause) => Err(Self::Unheard { subject, cause }),
            Objection::Contains(inside) => {
                let mut declared = inside.first().map(ToString::to_string).unwrap_or_default();
                declared.extend((inside.len() > 1).then(|| format!(" and {} more", inside.len() - 1)));
                Err(Self::Contains { subject, declared, urn })
            }
        }
    }
}

/// What to say of a delete that leaves its object to another resource of the run.
pub fn stays_with(subject: impl std::fmt::Display, holder: &str) -> String {
    format!("{subject} stays in the cluster, because the resource \"{holder}\" has taken it over")
}
