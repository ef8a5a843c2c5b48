//! The gRPC plugin: decode, dispatch, encode, and the calls back to the engine.

mod answer;
mod config;
mod construct;
mod engine;
pub(crate) mod exit;
mod host;
mod invoke;
pub(crate) mod json;
mod lifecycle;
mod list;
mod monitor;
mod package;
mod review;
mod server;
mod service;
mod views;

pub use server::{ServeError, serve, stop_signal};

/// What the engine allows. The usual 4 MiB is too little for large CRDs and manifests.
const MAX_MESSAGE_BYTES: usize = 400 << 20;

#[allow(dead_code, clippy::all, reason = "generated, with both sides of each service")]
mod pb {
    tonic::include_proto!("pulumirpc");
}
