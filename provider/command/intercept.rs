//! This executable as a post-renderer that keeps what Helm rendered. It is not for people.

use std::{fs::File, io, path::Path, process::ExitCode};

use crate::helm::INTERCEPTED;

/// Adds its input to the file, and gives Helm one harmless object in return.
pub fn run(file: &Path) -> ExitCode {
    let kept = File::options().create(true).append(true).open(file);
    if let Err(error) = kept.and_then(|mut file| io::copy(&mut io::stdin(), &mut file)) {
        note!("error: cannot write {}: {error}", file.display());
        return ExitCode::FAILURE;
    }
    println!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {INTERCEPTED}}}}}");
    ExitCode::SUCCESS
}
