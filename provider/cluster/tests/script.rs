//! A loopback HTTP/1.1 server that gives set replies, in order or by path.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::cluster::Cluster;
use crate::environment::Environment;
use crate::object::{Gvk, Object, ObjectRef};
use crate::report::Reporter;
use crate::settings::ConnectionSettings;

#[derive(Clone)]
pub enum Step {
    /// Raw bytes, after which the connection stays open.
    Send(Vec<u8>),
    Close,
}

pub const SILENCE: Step = Step::Send(Vec::new());

pub fn raw(code: u16, headers: &str, body: &[u8]) -> Step {
    Step::Send(
        [format!("HTTP/1.1 {code} -\r\n{headers}content-length: {}\r\n\r\n", body.len()).as_bytes(), body].concat(),
    )
}

pub fn ok(body: Value) -> Step {
    raw(200, "", body.to_string().as_bytes())
}

pub fn refuse(code: u16, headers: &str, details: Value) -> Step {
    raw(code, headers, json!({"kind": "Status", "message": "refused", "details": details}).to_string().as_bytes())
}

pub fn named(api_version: &str, kind: &str) -> ObjectRef {
    ObjectRef::new(Gvk::new(api_version, kind), None, "a")
}

pub fn config_map() -> Object {
    Object::identifying(&named("v1", "ConfigMap"))
}

pub fn found() -> Step {
    ok(config_map().into_value())
}

#[derive(Default)]
struct State {
    steps: VecDeque<Step>,
    by_path: HashMap<&'static str, Step>,
    /// The head of each request.
    heads: Vec<String>,
}

impl State {
    fn answer(&mut self, head: String) -> Option<Step> {
        let step = head.split([' ', '?']).nth(1).and_then(|path| self.by_path.get(path)).cloned();
        self.heads.push(head);
        step.or_else(|| self.steps.pop_front())
    }
}

pub struct Script {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Script {
    /// Once the steps have run out, it closes every connection.
    pub async fn start(steps: impl IntoIterator<Item = Step>) -> Self {
        Self::listen(State { steps: steps.into_iter().collect(), ..State::default() }).await
    }

    /// For requests that are sent at once, and so arrive in any order.
    pub async fn by_path(steps: impl IntoIterator<Item = (&'static str, Step)>) -> Self {
        Self::listen(State { by_path: steps.into_iter().collect(), ..State::default() }).await
    }

    async fn listen(state: State) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(state));
        let shared = state.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(serve(BufReader::new(stream), shared.clone()));
            }
        });
        Self { url, state }
    }

    pub fn cluster(&self) -> Cluster {
        self.cluster_with(ConnectionSettings::default())
    }

    pub fn cluster_with(&self, settings: ConnectionSettings) -> Cluster {
        let kubeconfig = Some(json!({"clusters": [{"name": "k", "cluster": {"server": self.url}}]}).to_string());
        Cluster::connect(
            &ConnectionSettings { kubeconfig, cluster: Some("k".into()), ..settings },
            &Environment::default(),
            Reporter::silent(),
        )
        .unwrap()
    }

    pub fn heads(&self) -> Vec<String> {
        self.state.lock().unwrap().heads.clone()
    }

    /// Such as `GET /version`.
    pub fn requests(&self) -> Vec<String> {
        self.heads().iter().map(|head| head.split(" HTTP/").next().unwrap().replace("?&", "?")).collect()
    }

    /// Waits for so many requests, then lets `seconds` pass at once.
    pub async fn skip_after(&self, requests: usize, seconds: u64) {
        while self.heads().len() < requests {
            tokio::task::yield_now().await;
        }
        tokio::time::pause();
        tokio::time::advance(std::time::Duration::from_secs(seconds)).await;
        tokio::time::resume();
    }
}

async fn serve(mut stream: BufReader<TcpStream>, state: Arc<Mutex<State>>) -> Option<()> {
    loop {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            stream.read_line(&mut head).await.ok().filter(|&count| count > 0)?;
        }
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        stream.read_exact(&mut vec![0; length.unwrap_or(0)]).await.ok()?;
        let Step::Send(bytes) = state.lock().unwrap().answer(head)? else { return None };
        stream.write_all(&bytes).await.ok()?;
    }
}
