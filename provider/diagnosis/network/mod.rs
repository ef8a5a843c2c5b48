//! Why a Service or an Ingress does not serve.

pub mod address;
pub mod listener;
pub mod service;
