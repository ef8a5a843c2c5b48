//! This executable as the `helm` of a Kustomize before 5.8.1. It is not for people.
//!
//! Such a Kustomize asks for Helm's version with a flag that Helm 4 lacks, and accepts only 3. All else that it runs
//! works with both.

use std::{ffi::OsString, process::ExitCode};

use crate::manifest::kustomize::REAL_HELM;

pub async fn run(helm: &str, arguments: &[OsString]) -> ExitCode {
    if arguments.first().is_some_and(|verb| verb == "version") {
        println!("v3.0.0");
        return ExitCode::SUCCESS;
    }
    match tokio::process::Command::new(helm).args(arguments).env_remove(REAL_HELM).status().await {
        Ok(status) if status.success() => ExitCode::SUCCESS,
        Ok(_) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: cannot run `{helm}`: {error}");
            ExitCode::FAILURE
        }
    }
}
