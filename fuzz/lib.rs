//! The provider's parsers, included by path so that fuzzing builds no server, TLS or schema.

#![allow(dead_code, unused_imports)]

#[path = "../provider/environment.rs"]
mod environment;
#[path = "../provider/parser_properties/laws.rs"]
pub mod laws;
#[path = "../provider/lifecycle.rs"]
mod lifecycle;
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

    /// The real one masks its text, which takes the rest of the provider.
    mod exit {
        #[derive(Debug)]
        pub struct CallError;

        impl CallError {
            pub fn invalid(_text: impl std::fmt::Display) -> Self {
                Self
            }
        }
    }
}
