//! Waits replayed on a made-up clock, against scripted and recorded clusters.

mod annotations;
mod custom;
mod daemon_set;
mod deletion;
mod deployment;
mod ending;
mod fail_fast;
mod generic;
mod ingress;
mod job;
mod liveness;
mod objects;
mod operator_causes;
mod other_kinds;
mod pod;
mod properties;
mod recorded;
mod refresh;
mod service;
mod stateful_set;
mod status_line;
mod storage;
mod switching;
mod uptime;
mod wait;
mod wait_for;
