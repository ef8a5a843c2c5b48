//! Invoke: the functions behind the older SDK classes.

use super::{exit::CallError, host::Host, json, pb};
use crate::{component, process};

pub async fn invoke(host: &Host, request: pb::InvokeRequest) -> Result<pb::InvokeResponse, CallError> {
    let (provider, cancel) = (host.provider()?, host.cancellation());
    let arguments = json::properties(request.args)?;
    crate::secrets::learn(&host.secrets, &arguments);
    let result = host.reporting("", |reporter| async move {
        let work = component::invoke::invoke(&provider, &reporter, &request.tok, arguments);
        Ok(cancel.run_until_cancelled(work).await.ok_or(process::Error::Cancelled)??)
    });
    Ok(pb::InvokeResponse { r#return: Some(result.await?.into()), failures: Vec::new() })
}
