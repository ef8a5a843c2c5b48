//! One request for a container's log, as it arrives.

use std::time::Duration;

use bytes::Bytes;
use jiff::Timestamp;
use kube::core::subresource::LogParams;

use super::request::{Effect, Request, checked, collection};
use super::{Cluster, Error};
use crate::object::ObjectRef;
use crate::transport::{ReadTimeout, Response};

/// A container may be quiet for long. Without pings that looks like a dead connection, and asking again settles it.
const READ_TIMEOUT: ReadTimeout = ReadTimeout { http2: Duration::from_secs(600), ..ReadTimeout::BRIEF };

pub struct StreamOptions {
    pub container: String,
    pub previous: bool,
    pub follow: bool,
    /// The server takes it to the second, so earlier lines can come too.
    pub since: Option<Timestamp>,
    pub tail_lines: Option<u32>,
}

/// Each line starts with its time and a space.
pub struct LogStream {
    cluster: Cluster,
    response: Response,
}

impl Cluster {
    /// Makes one attempt, and does not count towards the requests in flight.
    pub async fn stream_logs(&self, pod: &ObjectRef, options: &StreamOptions) -> Result<LogStream, Error> {
        let params = LogParams {
            container: Some(options.container.clone()),
            previous: options.previous,
            follow: options.follow,
            since_time: options.since,
            tail_lines: options.tail_lines.map(Into::into),
            timestamps: true,
            ..LogParams::default()
        };
        let pods = collection(&self.resolve(&pod.gvk).await?, pod.namespace.as_deref())?;
        let request = Request::new(pods.logs(checked("name", &pod.name)?, &params), Effect::SingleRead)?;
        let response = self.shared.client.stream(&request.accepting("application/json, */*"), READ_TIMEOUT).await?;
        Ok(LogStream { cluster: self.clone(), response })
    }
}

impl LogStream {
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Error> {
        self.response.chunk().await.map_err(|fault| self.cluster.shared.client.no_reply(fault))
    }
}
