//! The List call.

use tonic::Code;

use super::{
    exit::CallError,
    host::Host,
    json,
    pb::{self, list_response as reply},
};
use crate::resource::list::{self, Error, Request};

pub async fn list(host: &Host, request: pb::ListRequest) -> Result<Vec<pb::ListResponse>, CallError> {
    let respond = |response| pb::ListResponse { response: Some(response) };
    let pb::ListRequest { token, query, limit, page_size, continuation_token: continuation } = request;
    let query = json::properties(query)?;
    crate::secrets::learn(&host.secrets, &query);
    if query.contains_unknown() {
        return Ok(vec![respond(reply::Response::Computed(reply::Computed {}))]);
    }

    let provider = host.provider()?;
    let cluster = provider.cluster().map_err(|error| CallError::new(Code::Unknown, error))?;
    let listing = list::list(cluster, Request { token, query, limit, page_size, continuation });
    let page = host
        .cancellation()
        .run_until_cancelled(listing)
        .await
        .ok_or_else(|| CallError::new(Code::Cancelled, "cancelled"))?;
    let page = page.map_err(|error| match error {
        Error::Cluster(_) => CallError::new(Code::Unknown, error),
        _ => CallError::invalid(error),
    })?;

    let results = page.objects.into_iter().map(|object| reply::Result { id: object.id(), name: object.name });
    let continuation = page.continuation.map(|continuation_token| reply::Continuation { continuation_token });
    Ok(results
        .map(reply::Response::Result)
        .chain(continuation.map(reply::Response::Continuation))
        .map(respond)
        .collect())
}
