//! One run of a program.

use std::{
    ffi::{OsStr, OsString},
    io,
    path::Path,
    process::{ExitStatus, Stdio},
};

use futures::FutureExt;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::Command,
};
use tokio_util::sync::CancellationToken;

use super::{Error, group::Group, guard::GRACE, spawn};
use crate::{object::yaml::MAX_BYTES, secrets::Redactor};

/// Of what a program prints as its error, this much of the start and of the end is kept.
const ERROR_END_BYTES: usize = 128 << 10;

/// A command line. Text from users enters only as `--option=value` or after `--`, so it never becomes a flag.
/// Dropping the future of a run stops the program.
pub struct Run {
    program: String,
    command: Command,
    operands: Vec<OsString>,
    input: Vec<u8>,
    explained_on_stdout: bool,
    secrets: Redactor,
}

impl Run {
    /// `words` are passed as they are.
    pub fn new(program: &str, words: &[&str], secrets: &Redactor) -> Self {
        let mut command = Command::new(spawn::resolve(program));
        command.args(words);
        Self {
            program: program.to_owned(),
            command,
            operands: Vec::new(),
            input: Vec::new(),
            explained_on_stdout: false,
            secrets: secrets.clone(),
        }
    }

    pub fn flag(mut self, name: &'static str, on: bool) -> Self {
        self.command.args(on.then_some(name));
        self
    }

    /// An empty value is left out.
    pub fn option(mut self, name: &'static str, value: impl AsRef<OsStr>) -> Self {
        if !value.as_ref().is_empty() {
            self.command.arg([name.as_ref(), value.as_ref()].join(OsStr::new("=")));
        }
        self
    }

    pub fn operand(mut self, value: impl AsRef<OsStr>) -> Self {
        self.operands.push(value.as_ref().to_owned());
        self
    }

    /// Sets a variable, or with `None` keeps the program from inheriting it.
    pub fn variable(mut self, name: &str, value: Option<impl AsRef<OsStr>>) -> Self {
        match value {
            Some(value) => self.command.env(name, value),
            None => self.command.env_remove(name),
        };
        self
    }

    /// Where the program starts.
    pub fn within(mut self, directory: &Path) -> Self {
        self.command.current_dir(directory);
        self
    }

    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    /// For a command that prints the causes of its failure as ordinary output.
    pub fn explained_on_stdout(self) -> Self {
        Self { explained_on_stdout: true, ..self }
    }

    /// What the program printed, if it succeeded.
    pub async fn output(self) -> Result<Vec<u8>, Error> {
        self.output_until(&CancellationToken::new()).await
    }

    /// The same. On `cancel` it asks the program to end, and returns once it has.
    pub async fn output_until(mut self, cancel: &CancellationToken) -> Result<Vec<u8>, Error> {
        let program = self.program;
        let failed_to_run = |source: io::Error| match source.kind() {
            io::ErrorKind::NotFound => Error::NotFound { program: program.clone() },
            _ => Error::Start { program: program.clone(), source },
        };
        if cancel.is_cancelled() {
            return Err(Error::Cancelled);
        }
        if !self.operands.is_empty() {
            self.command.arg("--").args(&self.operands);
        }
        self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let _place = cancel.run_until_cancelled(spawn::place()).await.ok_or(Error::Cancelled)?;
        let mut running = Group::start(&mut self.command).map_err(failed_to_run)?;

        let (stdin, stdout, stderr) = running.pipes();
        let feed = async {
            if let Some(mut stdin) = stdin {
                // A program that fails early reads nothing, and its own error says more than a broken pipe.
                stdin.write_all(&self.input).await.ok();
            }
        };
        let (mut printed, mut complaints) = (Vec::new(), Vec::new());
        let ended = CancellationToken::new();
        let stop = cancel.child_token();
        let end = running.end(&stop).inspect(|_| ended.cancel());
        let pipes = async {
            let complained = drain(stderr, &mut complaints, keep_ends, &stop);
            tokio::join!(drain(stdout, &mut printed, |_| (), &stop), complained, feed).0
        };
        // A helper that the program leaves running, as some credential plugins do, keeps the pipes open.
        let pipes = async {
            tokio::select! {
                biased;
                read = pipes => read,
                () = ended.cancelled().then(|()| tokio::time::sleep(GRACE)) => Ok(()),
            }
        };
        let (status, read) = tokio::join!(end, pipes);
        match status.map_err(failed_to_run)? {
            _ if stop.is_cancelled() && !cancel.is_cancelled() => Err(Error::TooMuchOutput { program }),
            status if status.success() && printed.len() <= MAX_BYTES => read.map(|()| printed).map_err(failed_to_run),
            _ if cancel.is_cancelled() => Err(Error::Cancelled),
            status => {
                let mut details = if self.explained_on_stdout && !printed.is_empty() { printed } else { complaints };
                keep_ends(&mut details);
                self.secrets.note_foreign(&String::from_utf8_lossy(&details));
                Err(Error::Failed(explanation(&program, status, &details)))
            }
        }
    }
}

/// Reads to the end, or else to the limit, at which it fires `stop`.
async fn drain(
    pipe: Option<impl AsyncRead + Unpin>,
    bytes: &mut Vec<u8>,
    trim: fn(&mut Vec<u8>),
    stop: &CancellationToken,
) -> io::Result<()> {
    let Some(mut pipe) = pipe.map(|pipe| pipe.take(MAX_BYTES as u64 + 1)) else { return Ok(()) };
    while pipe.read_buf(bytes).await? > 0 {
        trim(bytes);
    }
    if pipe.limit() == 0 {
        stop.cancel();
    }
    Ok(())
}

/// This cut is far from what the exit shows of a text, and it finds the pieces of a secret anyway.
fn keep_ends(bytes: &mut Vec<u8>) {
    if bytes.len() > 2 * ERROR_END_BYTES {
        bytes.drain(ERROR_END_BYTES..bytes.len() - ERROR_END_BYTES);
    }
}

/// The error that a program printed, without the warnings before it.
fn explanation(program: &str, status: ExitStatus, stderr: &[u8]) -> String {
    let text = format!("\n{}", String::from_utf8_lossy(stderr));
    let error =
        ["\nError: ", "\nerror: "].iter().find_map(|mark| text.split_once(mark)).map_or(&*text, |parts| parts.1);
    let lines = error.lines().filter(|line| !line.trim().is_empty() && !line.starts_with("Use --debug flag"));
    let lines: Vec<_> = lines.collect();
    if lines.is_empty() { format!("`{program}` ended with {status}") } else { lines.join("\n") }
}

#[cfg(all(test, unix))]
mod tests {
    use std::time::Duration;

    use super::*;

    fn shell(script: &str) -> Run {
        Run::new("sh", &["-c", script, "sh"], &Redactor::default())
    }

    #[tokio::test]
    async fn text_from_users_is_never_a_flag() {
        let run = shell(r#"printf '%s\n' "$@""#).operand("--post-renderer=x").option("--version", "--debug");
        assert_eq!(run.option("--repo", "").output().await.unwrap(), b"--version=--debug\n--\n--post-renderer=x\n");
    }

    #[tokio::test]
    async fn input_larger_than_a_pipe_passes_through() {
        let input = vec![b'x'; 1 << 20];
        assert!(Run::new("cat", &[], &Redactor::default()).input(input.clone()).output().await.unwrap() == input);
    }

    #[tokio::test]
    async fn a_helper_that_keeps_the_pipes_open_does_not_hold_the_run_up() {
        let printed = shell("sleep 600 & echo $!").output().await.unwrap();
        shell(&format!("kill {}", String::from_utf8_lossy(&printed))).output().await.unwrap();
    }

    #[tokio::test]
    async fn a_failure_is_the_error_without_the_warnings() {
        let error = shell("printf 'WARNING: old\nError: no chart\n\n  here\n' >&2; exit 1").output().await;
        assert_eq!(error.unwrap_err().to_string(), "no chart\n  here");
        assert_eq!(shell("exit 3").output().await.unwrap_err().to_string(), "`sh` ended with exit status: 3");
    }

    #[tokio::test]
    async fn a_program_that_prints_without_end_is_stopped() {
        for script in ["cat /dev/zero; sleep 600", "cat /dev/zero >&2; sleep 600"] {
            assert!(matches!(shell(script).output().await, Err(Error::TooMuchOutput { .. })));
        }
    }

    #[tokio::test]
    async fn a_long_error_keeps_its_start_and_its_end() {
        let error = shell("{ echo Error: first; seq 200000; echo last; } >&2; exit 1").output().await;
        let text = error.unwrap_err().to_string();
        assert!(text.starts_with("first\n1\n") && text.ends_with("200000\nlast") && text.len() <= 2 * ERROR_END_BYTES);
    }

    #[tokio::test]
    async fn cancelling_lets_the_program_clean_up() {
        let scratch = crate::process::Scratch::new().unwrap();
        let (started, cleaned) = (scratch.path().join("started"), scratch.path().join("cleaned"));
        let run = shell(r#"trap 'touch "$3"; exit 1' TERM; touch "$2"; while :; do sleep 1; done"#);
        let cancel = CancellationToken::new();
        let (result, ()) = tokio::join!(run.operand(&started).operand(&cleaned).output_until(&cancel), async {
            while !started.exists() {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
            cancel.cancel();
        });
        assert!(matches!(result, Err(Error::Cancelled)));
        assert!(cleaned.exists());
    }
}
