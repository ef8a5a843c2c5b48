//! What `explain` and `wait` share: the provider's own rules, applied to any object.

mod aim;
mod answer;
mod group;
mod members;
mod notes;
mod release;
mod screen;
mod stack;
mod survey;
mod target;

use std::{sync::Arc, time::Duration};

pub use aim::{Aim, Targets};
pub use answer::{Answer, EXIT_CODES, Format, exit_code, print_json};
use group::Group;
pub use group::Subject;
use members::Members;
pub use survey::{Part, Survey};
pub use target::{Target, TargetError, duration};

use parking_lot::Mutex;

use crate::{
    cluster::{ApiResource, Cluster},
    environment::Environment,
    object::Object,
    readiness::{self, Goal, Notice, Until},
    secrets::Redactor,
    settings::{ConnectionSettings, WaitSettings},
    wait::{Outcome, Waiter},
};

/// How many of a group's objects are read or looked at together.
pub const AT_ONCE: usize = 16;

#[derive(clap::Args)]
pub struct Flags {
    /// The format of the answer
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    pub output: Format,
    /// Leave out container logs, as PULUMI_K8S_POD_LOGS=false does
    #[arg(long)]
    no_logs: bool,
    #[command(flatten)]
    cluster: target::ClusterFlags,
}

pub struct Inspector {
    pub waiter: Waiter,
    cluster: Cluster,
    served: Vec<ApiResource>,
    settings: WaitSettings,
}

impl Inspector {
    async fn connect(
        connection: ConnectionSettings,
        given: WaitSettings,
        flags: &Flags,
        environment: &Environment,
        secrets: &Redactor,
    ) -> Result<Self, String> {
        // Whoever asks about an object wants it judged, whatever its kind.
        let settings =
            WaitSettings { await_all: true, skip_await: false, pod_logs: given.pod_logs && !flags.no_logs, ..given };
        let cluster = flags.cluster.connect(connection, environment, secrets).map_err(|error| error.to_string())?;
        let served = cluster.api_resources().await.map_err(|error| error.to_string())?;
        Ok(Self { waiter: Waiter::new(cluster.clone(), settings, None), cluster, served, settings })
    }

    pub async fn answer(&self, until: &Until, outcome: Outcome, remarks: Remarks) -> Answer {
        let mut notes = remarks.0.into_inner();
        if let (Ok(object), false) = (&outcome, matches!(until, Until::Gone)) {
            notes.extend(self.notes(object).await);
        }
        Answer::of_outcome(until, outcome, notes, self.secrets())
    }

    pub fn secrets(&self) -> &Redactor {
        self.cluster.secrets()
    }

    /// Unless `until` is given, what the provider would wait for if the object had no `skipAwait`.
    pub async fn goal(
        &self,
        until: Option<Until>,
        object: Object,
        timeout: Option<Duration>,
    ) -> Result<Goal, TargetError> {
        let (timeout, now) = (timeout.unwrap_or_else(|| readiness::timeout(&object, None)), self.cluster.now());
        if let Some(until) = until {
            return Ok(Goal::new(object, until, timeout, now).under(self.settings));
        }
        let definition = self.waiter.definition(&object.gvk()).await;
        Ok(Goal::of_any(Arc::new(object), &definition, self.settings, timeout, now)?)
    }
}

/// Keeps the lasting messages of a wait for its answer.
#[derive(Default)]
pub struct Remarks(Mutex<Vec<String>>);

impl Remarks {
    pub fn add(&self, message: Notice) {
        if let Notice::Info(text) | Notice::Warning(text) = message {
            self.0.lock().push(text);
        }
    }
}
