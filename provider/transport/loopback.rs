//! Passes secrets to another process of the same user without putting them on disk.
//!
//! Every user can reach a loopback port, so a caller first presents a token, which it has from a place that they cannot read.
//! And anyone can take the port of a process that has gone, so the server answers with a second token before it is told more.

use std::{fmt, io, net::Ipv4Addr, str::FromStr, sync::Arc, time::Duration};

use sha2::{Digest, Sha256};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    task::JoinHandle,
    time,
};

/// Both tokens together.
const TOKEN_BYTES: usize = 32;
/// How long a caller has to present the token and its request.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// After a failure to accept, which lasts as long as descriptors are short.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// All that a caller needs. As text it is `port:token`.
#[derive(Clone, Copy)]
pub struct Address {
    port: u16,
    token: [u8; TOKEN_BYTES],
}

/// It serves until it is dropped.
pub struct Server {
    pub address: Address,
    accepting: JoinHandle<()>,
}

impl Server {
    /// `reply` gives the answer to a request, if there is one.
    pub fn start<F>(reply: impl Fn(Vec<u8>) -> F + Send + Sync + 'static) -> io::Result<Self>
    where
        F: Future<Output = Option<String>> + Send,
    {
        let reply = Arc::new(reply);
        Self::with(move |mut caller| {
            let reply = reply.clone();
            async move {
                let request = time::timeout(REQUEST_TIMEOUT, read_request(&mut caller)).await??;
                caller.write_all(reply(request).await.unwrap_or_default().as_bytes()).await
            }
        })
    }

    /// `serve` is given the connection of each caller that has the token.
    pub fn with<F>(serve: impl Fn(TcpStream) -> F + Send + Sync + 'static) -> io::Result<Self>
    where
        F: Future<Output = io::Result<()>> + Send,
    {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let address = Address { port: listener.local_addr()?.port(), token: rand::random() };
        let (listener, serve) = (TcpListener::from_std(listener)?, Arc::new(serve));
        let accepting = tokio::spawn(async move {
            loop {
                let Ok((mut caller, _)) = listener.accept().await else {
                    time::sleep(ACCEPT_PAUSE).await;
                    continue;
                };
                let serve = serve.clone();
                tokio::spawn(async move {
                    time::timeout(REQUEST_TIMEOUT, address.admit(&mut caller)).await.ok()??;
                    serve(caller).await.ok()
                });
            }
        });
        Ok(Self { address, accepting })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

impl Address {
    pub async fn connect(self) -> io::Result<TcpStream> {
        let (callers, servers) = self.token.split_at(TOKEN_BYTES / 2);
        let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).await?;
        server.set_nodelay(true)?;
        server.write_all(callers).await?;
        presents(&mut server, servers).await.then_some(server).ok_or_else(no_answer)
    }

    pub async fn ask(self, request: &[u8]) -> io::Result<String> {
        let mut server = self.connect().await?;
        server.write_all(&[&(request.len() as u64).to_be_bytes(), request].concat()).await?;
        let mut reply = String::new();
        server.read_to_string(&mut reply).await?;
        Some(reply).filter(|it| !it.is_empty()).ok_or_else(no_answer)
    }

    /// `None` unless the caller has the token.
    async fn admit(self, caller: &mut TcpStream) -> Option<()> {
        let (callers, servers) = self.token.split_at(TOKEN_BYTES / 2);
        presents(caller, callers).await.then_some(())?;
        caller.write_all(servers).await.ok()
    }
}

fn no_answer() -> io::Error {
    io::Error::other("the provider gave no answer")
}

async fn read_request(caller: &mut TcpStream) -> io::Result<Vec<u8>> {
    let (length, mut request) = (caller.read_u64().await?, Vec::new());
    let read = caller.take(length).read_to_end(&mut request).await?;
    if read as u64 == length { Ok(request) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

async fn presents(other: &mut TcpStream, token: &[u8]) -> bool {
    let mut presented = [0; TOKEN_BYTES / 2];
    // Comparing digests takes a time that says nothing about the token.
    other.read_exact(&mut presented).await.is_ok() && Sha256::digest(presented) == Sha256::digest(token)
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.port, hex::encode(self.token))
    }
}

impl FromStr for Address {
    type Err = io::ErrorKind;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |(port, token): (&str, &str)| {
            Some(Self { port: port.parse().ok()?, token: hex::decode(token).ok()?.try_into().ok()? })
        };
        text.split_once(':').and_then(parse).ok_or(io::ErrorKind::InvalidData)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_a_caller_with_the_token_gets_an_answer() {
        let server =
            Server::start(async |it: Vec<u8>| (!it.is_empty()).then(|| format!("secret {}", it.len()))).unwrap();
        let mut address: Address = server.address.to_string().parse().unwrap();
        // A caller that says nothing holds up no other.
        let _silent = TcpStream::connect((Ipv4Addr::LOCALHOST, address.port)).await.unwrap();
        assert_eq!(address.ask(&[7; 100_000]).await.unwrap(), "secret 100000");
        assert!(address.ask(b"").await.is_err());
        address.token[0] ^= 1;
        assert!(address.ask(b"7").await.is_err());
    }

    #[tokio::test]
    async fn a_server_without_its_token_is_told_nothing() {
        let other = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let address = Address { port: other.local_addr().unwrap().port(), token: [1; TOKEN_BYTES] };
        let (asked, heard) = tokio::join!(address.ask(b"hunter2"), async {
            let (mut caller, mut heard) = (other.accept().await.unwrap().0, Vec::new());
            caller.write_all(&[0; TOKEN_BYTES / 2]).await.unwrap();
            caller.read_to_end(&mut heard).await.unwrap();
            heard
        });
        assert!(asked.is_err());
        assert_eq!(heard, [1; TOKEN_BYTES / 2]);
    }
}
