//! The providers of a review's preview.
//!
//! The engine ends its plugins before it has told anyone of its deletes. So the plugin that it starts only stands in:
//! the provider itself is a child of the review, with the stand-in's executable, directory and variables. It outlasts the
//! engine with its credentials and with all that it has seen, and neither is written anywhere.

use std::{
    io::{self, Write},
    mem,
    path::PathBuf,
    process::Stdio,
    sync::Arc,
    time::Duration,
};

use futures::future::{join_all, try_join_all};
use parking_lot::Mutex;
use serde::{Serialize, de::DeserializeOwned};
use tokio::{
    io::{AsyncBufRead, AsyncBufReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    net::TcpStream,
    process::{Child, ChildStdin, ChildStdout, Command},
};

use super::stored;
use crate::{
    environment::Environment,
    object::json,
    process::spawn,
    report::masked,
    review::{
        assignment::{Server, assign},
        messages::{Conclusion, Fit, Going, Identity, Judgement, Launch, Likeness, PROTOCOL, Question},
        steps::{Share, Steps},
    },
    rpc,
    transport::loopback::{self, Address},
};

/// Tells a plugin where the review is. Other users cannot read a process's variables.
pub const VARIABLE: &str = "PULUMI_K8S_REVIEW";
/// The subcommand of the provider itself.
pub const SERVE: &str = "serve-review";
/// For a provider to remove its files.
const STOP_GRACE: Duration = Duration::from_secs(4);

/// What the engine has started in place of a provider. It passes the provider's port on, and lasts until it is stopped.
pub async fn stand_in(review: &str, engine_address: &str, environment: &Environment) -> io::Result<()> {
    let stop = rpc::stop_signal()?;
    let variables = environment.iter().filter(|(name, _)| *name != VARIABLE);
    let launch = Launch {
        protocol: PROTOCOL,
        executable: std::env::current_exe()?,
        directory: std::env::current_dir()?,
        variables: variables.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
        engine_address: engine_address.to_owned(),
    };
    let mut review = BufReader::new(review.parse::<Address>()?.connect().await?);
    send(&mut review, &launch).await?;
    let port: u16 = receive(&mut review).await?;
    writeln!(io::stdout(), "{port}")?;
    tokio::select! {
        () = stop => {}
        _ = review.fill_buf() => {}
    }
    Ok(())
}

/// Starts a provider for each stand-in.
pub struct Launcher {
    server: loopback::Server,
    started: Arc<Mutex<Providers>>,
}

impl Launcher {
    pub fn start() -> io::Result<Self> {
        let started = Arc::<Mutex<Providers>>::default();
        let shared = started.clone();
        let server = loopback::Server::with(move |stand_in| launch(stand_in, shared.clone()))?;
        Ok(Self { server, started })
    }

    pub fn address(&self) -> Address {
        self.server.address
    }

    pub fn finish(self) -> Providers {
        mem::take(&mut self.started.lock())
    }
}

async fn launch(stand_in: TcpStream, started: Arc<Mutex<Providers>>) -> io::Result<()> {
    let mut stand_in = BufReader::new(stand_in);
    let Some(launch) = receive::<Launch>(&mut stand_in).await.ok().filter(|it| it.protocol == PROTOCOL) else {
        started.lock().has_other_release = true;
        return Ok(());
    };
    let mut command = Command::new(launch.executable);
    command.args([SERVE, &launch.engine_address]).current_dir(&launch.directory).env_clear().envs(launch.variables);
    let mut child = spawn::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true))?;
    let (questions, answers) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    let mut process = Process { child, directory: launch.directory, questions, answers: BufReader::new(answers) };
    let port: u16 = receive(&mut process.answers).await?;
    started.lock().processes.push(process);
    send(&mut stand_in, &port).await?;
    // A stand-in ends when the review does.
    stand_in.fill_buf().await.map(drop)
}

struct Process {
    child: Child,
    directory: PathBuf,
    questions: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Process {
    async fn ask<T: DeserializeOwned>(&mut self, question: Question) -> io::Result<T> {
        send(&mut self.questions, &question).await?;
        receive(&mut self.answers).await
    }
}

#[derive(Default)]
pub struct Providers {
    processes: Vec<Process>,
    identities: Vec<Identity>,
    pub has_other_release: bool,
}

impl Providers {
    /// Who serves each share.
    pub async fn assign(&mut self, shares: &[Share], arguments: &[String]) -> io::Result<Vec<Server>> {
        self.identities = try_join_all(self.processes.iter_mut().map(|it| it.ask(Question::Who))).await?;
        let is_in_doubt = self.identities.iter().filter(|it| it.urn.is_none()).count() > 1;
        let likeness = |share: &Share| Likeness {
            inputs: share.inputs.clone(),
            sample: share.deletions.first().filter(|_| is_in_doubt && share.is_kubernetes).cloned(),
        };
        let asking = self.processes.iter_mut().zip(&self.identities).map(|(process, identity)| {
            process.ask(Question::Fits(shares.iter().filter(|_| identity.is_from_state()).map(likeness).collect()))
        });
        let fits: Vec<Vec<Fit>> = try_join_all(asking).await?;
        let fit = |process: usize, share: usize| fits[process].get(share).copied().unwrap_or_default();
        let mut servers = assign(shares, &self.identities, fit);
        for (share, server) in shares.iter().zip(&mut servers) {
            let idle = self.identities.iter().position(|it| it.urn.is_none() && !it.is_configured);
            let is_unserved = *server == Server::Foreign && share.is_kubernetes && !share.deletions.is_empty();
            let Some(at) = idle.filter(|_| is_unserved) else { continue };
            let process = &mut self.processes[at];
            let inputs = stored::inputs(share, arguments, &process.directory).await;
            let inputs =
                inputs.ok_or_else(|| io::Error::other("`pulumi stack export` does not give its configuration"))?;
            self.identities[at] = process.ask(Question::Configure(inputs)).await?;
            *server = if self.identities[at].is_configured { Server::Process(at) } else { Server::Unconfigured };
        }
        Ok(servers)
    }

    /// What one provider's deletes take along depends on what all of them delete, so it takes two rounds.
    pub async fn judge(&mut self, steps: Steps, servers: &[Server], checks_images: bool) -> io::Result<Judgement> {
        let Steps { shares, outline, mut diagnostics, .. } = steps;
        let shares_of =
            |at| shares.iter().zip(servers).filter(move |(_, it)| **it == Server::Process(at)).map(|it| it.0);
        let deletes = self.processes.iter_mut().enumerate().map(|(at, process)| {
            process.ask(Question::Deletes(shares_of(at).flat_map(|it| it.deletions.clone()).collect()))
        });
        let mut going = Going::default();
        try_join_all(deletes).await?.into_iter().for_each(|its| going.add(its));

        // Any provider that is configured has the secrets of all.
        let masker = self.identities.iter().position(|it| it.is_configured);
        let judging = self.processes.iter_mut().enumerate().map(|(at, process)| {
            process.ask::<Judgement>(Question::Judge(Box::new(Conclusion {
                going: going.clone(),
                outline: outline.clone(),
                has_changes: shares_of(at).any(|it| it.has_changes),
                checks_images,
                unmasked: if masker == Some(at) { mem::take(&mut diagnostics) } else { Vec::new() },
            })))
        });
        let judgements = try_join_all(judging).await?;
        let unclaimed = diagnostics.into_iter().map(|it| masked(it, &Default::default()));
        Ok(Judgement {
            error: judgements.iter().find_map(|it| it.error.clone()),
            findings: judgements.into_iter().flat_map(|it| it.findings).chain(unclaimed).collect(),
        })
    }

    pub async fn stop(self) {
        let ends = self.processes.into_iter().map(async |Process { mut child, questions, .. }| {
            drop(questions);
            tokio::time::timeout(STOP_GRACE, child.wait()).await.ok();
        });
        join_all(ends).await;
    }
}

async fn send(to: &mut (impl AsyncWrite + Unpin), message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    to.write_all(&line).await?;
    to.flush().await
}

async fn receive<T: DeserializeOwned>(from: &mut (impl AsyncBufRead + Unpin)) -> io::Result<T> {
    let mut line = Vec::new();
    if from.read_until(b'\n', &mut line).await? == 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    // The parser's own error could quote the line.
    json::parse(&line).map_err(|_| io::ErrorKind::InvalidData.into())
}
