//! A Kubernetes resource provider for Pulumi. `docs/architecture.md` describes the layers.
//!
//! A module imports only from the groups above its own. `tools/layers.py` reads this list to check that.

// Layer 0: values and pure functions.
pub mod environment;
pub mod object;
pub mod terminal;

pub mod location;
pub mod property;

pub mod arguments;
pub mod lifecycle;

pub mod settings;

pub mod secrets;

pub mod kinds;
pub mod readiness;

pub mod diagnosis;
pub mod fields;

pub mod forecast;
pub mod ownership;

pub mod plan;
pub mod unknown_inputs;

pub mod revision;

pub mod review;

// Layer 1: I/O.
pub mod report;

pub mod transport;

pub mod call;
pub mod download;
pub mod process;

pub mod cluster;
pub mod manifest;

pub mod helm;
pub mod pod_logs;
pub mod register;
pub mod registry;

// Layer 2: libraries.
pub mod install;
pub mod preview;
pub mod wait;

pub mod provider;

pub mod write;

// Layer 3: the types of resource.
pub mod component;
pub mod package;
pub mod release;
pub mod resource;

// Layer 4: what holds for all of them.
pub mod policy;

// Layer 5: the ways in.
pub mod rpc;

pub mod command;

/// This implementation's own version.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The newest version of the stock SDKs that it was written for.
pub const NEWEST_SDK: &str = "4.35";
/// Labels the schema and the archives. Generated code requires it, so every language must have it.
pub const SDK_VERSION: &str = "4.34.2";
/// The engine warns of a plugin whose version is below the SDK's, so it is told one that no 4.x SDK will pass.
pub const PLUGIN_VERSION: &str = "4.999.0";
/// For every thread that walks values: enough for [`object::json::MAX_DEPTH`] levels in an unoptimised build.
pub const STACK_BYTES: usize = 16 << 20;

#[cfg(test)]
mod parser_properties;
