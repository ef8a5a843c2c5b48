//! Removes the views that a state of format 2 can have for a Release's objects. The engine leaves that to the provider.

use super::{
    engine::channel,
    pb::{self, resource_status_client::ResourceStatusClient, view_step::Op},
};
use crate::{
    call::Call,
    lifecycle::{Failure, Found},
    property::Properties,
    release::VIEWS,
};

/// Those of one operation's resource.
pub struct Views {
    pub address: String,
    pub token: String,
    pub stored: Vec<pb::View>,
}

impl Views {
    pub async fn update(self, call: &Call, result: &mut Result<Properties, Failure>) {
        if let Ok(state) = result
            && self.remove(call).await
        {
            state.0.remove(VIEWS);
        }
    }

    pub async fn read(self, call: &Call, result: &mut Result<Option<Found>, Failure>) {
        if matches!(result, Ok(None)) {
            self.remove(call).await;
        }
    }

    pub async fn delete(self, call: &Call, result: &mut Result<(), Failure>) {
        if result.is_ok() {
            self.remove(call).await;
        }
    }

    /// Returns whether the engine has none any more.
    async fn remove(self, call: &Call) -> bool {
        let step = |old: pb::View| pb::ViewStep {
            op: Op::Delete.into(),
            r#type: old.r#type.clone(),
            name: old.name.clone(),
            old: Some(old),
            new: None,
        };
        let steps: Vec<_> = self.stored.into_iter().map(step).collect();
        if steps.is_empty() {
            return true;
        }
        let Ok(channel) = channel(&self.address) else { return false };
        let request = pb::PublishViewStepsRequest { token: self.token, steps };
        let sent = ResourceStatusClient::new(channel).publish_view_steps(request).await;
        sent.inspect_err(|it| call.reporter.warn(format!("The engine did not remove the views: {}", it.message())))
            .is_ok()
    }
}
