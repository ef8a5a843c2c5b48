//! This executable as a post-renderer that wraps what Helm rendered. It is not for people.

use std::{
    io::{self, Read},
    process::ExitCode,
};

/// Gives Helm one harmless object that holds its input.
pub fn run() -> ExitCode {
    let mut rendered = Vec::new();
    if let Err(error) = io::stdin().read_to_end(&mut rendered) {
        note!("error: cannot read the input: {error}");
        return ExitCode::FAILURE;
    }
    println!("{}", crate::helm::wrapped(&rendered));
    ExitCode::SUCCESS
}
