//! Reads the stack's state, which the engine gives only to its own command line.

use std::time::Duration;

use futures::future::BoxFuture;
use tokio::time;

use super::Provider;
use crate::{call::Call, object::ObjectRef, ownership::stack_state::StackState, preview, process::pulumi};

const PATIENCE: Duration = Duration::from_secs(60);

impl Provider {
    /// As it was when this process first asked. `None` if it cannot be read. Its secrets stay encrypted.
    pub async fn stack_state(&self, call: &Call) -> Option<&StackState> {
        call.cancel.run_until_cancelled(Box::pin(self.stack_state.get_or_init(|| read(call)))).await?.as_ref()
    }

    /// The same as it is now, with the operations that are under way.
    pub async fn current_stack_state(&self, call: &Call) -> Option<StackState> {
        call.cancel.run_until_cancelled(Box::pin(read(call))).await?
    }
}

impl preview::Stack for Provider {
    fn has<'a>(&'a self, call: &'a Call, object: &'a ObjectRef) -> BoxFuture<'a, bool> {
        Box::pin(async { self.stack_state(call).await.is_some_and(|it| it.gives(object, &call.urn)) })
    }
}

async fn read(call: &Call) -> Option<StackState> {
    time::timeout(PATIENCE, export(call)).await.ok()?
}

/// A URN does not say which organization the stack is in. If it is not the default one, the stack is likely selected.
async fn export(call: &Call) -> Option<StackState> {
    for stack in [call.urn.stack(), ""] {
        let run = pulumi::export(stack, false, &call.reporter.secrets());
        match run.output().await.map(|it| StackState::new(&it)) {
            Ok(Ok(state)) if state.is_of(&call.urn) => return Some(state),
            Ok(_) => {}
            Err(_) => tracing::debug!("`pulumi stack export` has failed"),
        }
    }
    None
}
