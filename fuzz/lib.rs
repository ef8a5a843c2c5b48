//! The provider's parsers, included by path so that fuzzing builds no server, TLS or schema.

#![allow(dead_code, unused_imports)]

#[path = "../provider/environment.rs"]
mod environment;
#[path = "../provider/parser_properties/laws.rs"]
pub mod laws;
#[path = "../provider/object/mod.rs"]
mod object;
#[path = "../provider/property/mod.rs"]
mod property;
#[path = "../provider/readiness/mod.rs"]
mod readiness;
#[path = "../provider/settings/mod.rs"]
mod settings;
#[path = "../provider/rpc"]
mod rpc {
    pub mod json;
}
