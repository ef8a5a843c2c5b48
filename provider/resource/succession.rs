//! A create that meets the object of the resource that it succeeds in the stack, and so is an update.
//!
//! The engine has no alias for a custom resource whose API version changes, and shows it as a create and a delete.

use std::time::Duration;

use futures::{FutureExt, future::BoxFuture};
use serde_json::Value;

use super::{create::mark_adopted, operation::Operation};
use crate::{
    cluster::{Cluster, Error},
    lifecycle::{Failure, UpdateRequest},
    object::Object,
    ownership::{self, ADOPTION, CREATOR, declaration::Stage},
    plan::{import, state::State},
    property::{Properties, Urn},
    write::random_name,
};

pub struct Predecessor {
    live: Object,
    manager: Option<String>,
}

impl Predecessor {
    /// After the create was refused. Whatever fails here leaves that refusal standing.
    pub async fn find(operation: &Operation<'_>, cluster: &Cluster, refusal: &Error) -> Option<Self> {
        let Operation { provider, call, inputs, .. } = operation;
        let is_upsert = operation.upserts() && refusal.is_conflict();
        if !is_upsert && !refusal.is_already_exists() {
            return None;
        }
        let live = call.cancel.run_until_cancelled(cluster.get(&inputs.object.reference())).await?.ok()??;
        // Reading the state takes a process, and each replacement in a preview comes here.
        let is_in_other_version = |entry: &Value| entry["apiVersion"] != inputs.object.api_version();
        if !is_upsert && !ownership::entries(&live).iter().any(is_in_other_version) {
            return None;
        }
        let stored = provider.stack_state(call).await?.resource_of(&live).filter(|it| it.is_sure())?;
        let succeeds = stored.urn != call.urn.as_str() && (is_upsert || differs_in_type_alone(&stored.urn, &call.urn));
        (succeeds && operation.other_declarer(&live.reference()).is_none())
            .then(|| Self { manager: stored.manager.clone(), live })
    }

    /// The future is named, because an update can create in its turn.
    pub fn update<'a>(
        self,
        operation: Operation<'a>,
        timeout: Option<Duration>,
    ) -> BoxFuture<'a, Result<(String, Properties), Failure>> {
        async move {
            let (provider, call, cluster) = (operation.provider, operation.call, operation.cluster()?);
            let (writer, id) = (operation.writer(&cluster), self.live.reference().id());
            // Until the write, the predecessor's delete must not take the object.
            operation.declare(Stage::Blocked, &self.live);
            let state = State {
                live: writer.until_cancelled(mark_adopted(&cluster, &self.live, Some(&random_name("upsert")))).await?,
                inputs: self.inputs(),
                field_manager: self.manager,
                secrets: operation.inputs.secrets.clone(),
                ..State::default()
            };
            let (state, news) = (state.into_properties(true), operation.inputs.into_properties());
            let request = UpdateRequest { id: id.clone(), state, news, timeout, ..UpdateRequest::default() };
            let updated = super::update(provider, call, request).await;
            if matches!(updated, Err(Failure::Plain(_))) {
                // This resource is not in the stack, so the object stays its predecessor's.
                mark_adopted(&cluster, &self.live, self.live.annotation(ADOPTION)).await.ok();
            }
            Ok((id, updated?))
        }
        .boxed()
    }

    /// By what it has written, since those in the state can be encrypted.
    fn inputs(&self) -> Object {
        let mut written = Object::new(ownership::our_fields(&self.live, self.manager.as_deref().unwrap_or(CREATOR)));
        for keys in [&["apiVersion"][..], &["kind"], &["metadata", "name"], &["metadata", "namespace"]] {
            self.live.at(&format!("/{}", keys.join("/"))).into_iter().for_each(|it| written.set(keys, it.clone()));
        }
        written.set(&["metadata", "managedFields"], ownership::entries(&self.live).to_vec());
        import::inputs_of(&written)
    }
}

/// For two resources of one object, that leaves only the API version.
fn differs_in_type_alone(stored: &str, urn: &Urn) -> bool {
    let with_own_type =
        |it: Urn| stored.replacen(&format!("{}::", it.type_token()), &format!("{}::", urn.type_token()), 1);
    stored.parse().is_ok_and(|it| with_own_type(it) == urn.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_name_or_parent_is_another_resource() {
        let urn = |parent: &str, version: &str, name: &str| {
            format!("urn:pulumi:dev::shop::{parent}kubernetes:example.com/{version}:Widget::{name}")
        };
        let own = urn("a:b:File$", "v1", "first").parse().unwrap();
        assert!(differs_in_type_alone(&urn("a:b:File$", "v1beta1", "first"), &own));
        assert!(!differs_in_type_alone(&urn("a:b:File$", "v1beta1", "second"), &own));
        assert!(!differs_in_type_alone(&urn("", "v1beta1", "first"), &own));
    }
}
