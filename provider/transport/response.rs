//! A reply whose body is still arriving.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use flate2::read::MultiGzDecoder;
use http::header::CONTENT_ENCODING;
use http::response::Parts;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};

use super::Fault;
use super::pool::{Lease, Pool};

pub struct Response {
    pub head: Parts,
    pub(super) body: Incoming,
    pub(super) idle: IdleTimer,
    pub(super) _lease: Lease,
}

/// How long a connection may yield nothing.
pub(super) struct IdleTimer {
    pub limit: Duration,
    pub pool: Arc<Pool>,
}

impl IdleTimer {
    pub async fn bound<T>(&self, work: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
        tokio::time::timeout(self.limit, work).await.unwrap_or_else(|_| {
            // Whatever silenced this connection has probably silenced the idle ones.
            self.pool.retire();
            Err(Fault::Silent(self.limit.as_secs()))
        })
    }
}

impl Response {
    /// The next piece of the body, or `None` at its end.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Fault> {
        let frame = async { self.body.frame().await.transpose().map_err(|error| Fault::sending(&error)) };
        Ok(self.idle.bound(frame).await?.map(|frame| frame.into_data().unwrap_or_default()))
    }

    /// The whole body, decompressed, if it has at most `limit` bytes.
    pub async fn read(mut self, limit: usize) -> Result<http::Response<Vec<u8>>, Fault> {
        if self.body.size_hint().lower() > limit as u64 {
            return Err(Fault::TooLarge(limit));
        }
        let mut body = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            if body.len() + chunk.len() > limit {
                return Err(Fault::TooLarge(limit));
            }
            body.extend_from_slice(&chunk);
        }
        if self.head.headers.get(CONTENT_ENCODING).is_some_and(|encoding| encoding == "gzip") {
            let compressed = std::mem::take(&mut body);
            let mut decoder = MultiGzDecoder::new(compressed.as_slice()).take(limit as u64 + 1);
            if decoder.read_to_end(&mut body).map_err(|error| Fault::sending(&error))? > limit {
                return Err(Fault::TooLarge(limit));
            }
        }
        Ok(http::Response::from_parts(self.head, body))
    }
}
