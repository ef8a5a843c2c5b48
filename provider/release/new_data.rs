//! Restarts the workloads outside a Release that read its ConfigMaps and Secrets.

use futures::future::join_all;
use serde_json::json;

use super::{Error, declaration, history::storage::Storage};
use crate::{
    call::Call,
    helm::Options,
    object::{Object, ObjectRef},
    ownership::rollouts::ConfigChange,
    plan::rollout::Need,
    property::Properties,
    provider::Provider,
    revision::{history::History, restarts::Revision},
    write::{
        Writer, random_name,
        roll::{self, Roll},
        users,
    },
};

/// The restarts that are left to the workloads' own updates, which a killed run or `--target` can put off.
pub const OWED: &str = "__owedRestarts";

pub fn of<'a>(storage: &'a Storage<'_>, history: &'a History, objects: &'a [Object]) -> Revision<'a> {
    Revision { history, objects, namespace: storage.namespace, settings: &storage.provider.settings }
}

/// Tells those updates what the state has. Returns whether one of them has gone by already.
pub fn is_unfinished(provider: &Provider, call: &Call, state: &Properties) -> bool {
    let Some(Ok(change)) = state.get(OWED).cloned().map(serde_json::from_value::<ConfigChange>) else { return false };
    provider.register.tell_change(&call.urn, change.clone());
    roll::is_unfinished(provider, &change)
}

/// Makes those restarts.
pub async fn finish(storage: &Storage<'_>, dry_run: bool, options: &Options) -> Result<(), Error> {
    let Some(change) = owed(storage) else { return Ok(()) };
    let (writer, config) =
        (&Writer { dry_run, ..Writer::clone(storage) }, declaration::reference(storage.namespace, storage.name));
    unless_unready(roll_of(storage, writer, config, options).run(change).await.1)
}

pub fn store(storage: &Storage<'_>, state: &mut Properties) {
    state.0.remove(OWED);
    state.0.extend(owed(storage).map(|it| (OWED.to_owned(), json!(it))));
}

fn owed(storage: &Storage<'_>) -> Option<ConfigChange> {
    storage.provider.register.declaration(&storage.call.urn)?.rollouts?.change.filter(ConfigChange::is_open)
}

pub async fn roll(
    storage: &Storage<'_>,
    revision: Revision<'_>,
    dry_run: bool,
    options: &Options,
) -> Result<(), Error> {
    let writer = &Writer { dry_run, ..Writer::clone(storage) };
    // All of them share one list of each kind, and most have no such reader.
    let looks = revision.new_data().into_iter().map(|(config, data)| async move {
        let roll = Roll { is_eager: data.is_eager, ..roll_of(storage, writer, config, options) };
        let is_stale = |it: &Object| roll.need(it, Some(&data.keys)) == Need::Yes;
        let (stale, errors) = users::find(writer.provider, &writer.cluster, &roll.config, is_stale).await;
        (!stale.is_empty() || errors.iter().any(|it| !it.is_forbidden())).then_some((roll, data.keys))
    });
    let mut reasons = Vec::new();
    for (roll, keys) in join_all(looks.collect::<Vec<_>>()).await.into_iter().flatten() {
        let config = format!("the data of the Helm release {:?}", storage.id);
        let change = ConfigChange::after(owed(storage), config, random_name("change"), Some(keys));
        reasons.extend(Box::pin(roll.run(change)).await.1);
    }
    unless_unready(reasons)
}

fn roll_of<'a>(storage: &'a Storage<'_>, writer: &'a Writer<'a>, config: ObjectRef, options: &Options) -> Roll<'a> {
    let (release, waits, timeout) = (Some(storage.id.as_str()), options.wait, Some(options.timeout));
    Roll { writer, config, is_eager: false, has_dependents: false, release, waits, timeout }
}

fn unless_unready(reasons: Vec<String>) -> Result<(), Error> {
    let cause = "a workload that reads its new data has not restarted".to_owned();
    if reasons.is_empty() { Ok(()) } else { Err(Error::Unready { cause, reasons }) }
}
