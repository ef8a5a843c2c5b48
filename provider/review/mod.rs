//! What `review` makes of the engine's steps and the providers' findings. `docs/review.md` describes its answer.

pub mod assignment;
pub mod effects;
mod finding;
mod markdown;
pub mod messages;
mod report;
pub mod steps;

pub use finding::{Category, Finding, Kind};
pub use report::{Report, Verdict};
