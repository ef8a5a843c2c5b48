//! A named pipe that only its owner can open.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use interprocess::os::windows::{
    named_pipe::{PipeListenerOptions, pipe_mode::Bytes},
    security_descriptor::SecurityDescriptor,
};
use tokio::{
    io::AsyncWriteExt,
    net::windows::named_pipe::{NamedPipeServer, ServerOptions},
    task::JoinSet,
};

/// Each open takes an instance, even one that only asks whether the file exists. Go fails at once if none is free.
const INSTANCES: usize = 16;

pub struct MemoryFile {
    _instances: JoinSet<io::Result<()>>,
}

impl MemoryFile {
    pub fn new(directory: &Path, name: &str, content: &[u8]) -> io::Result<(Self, PathBuf)> {
        let path = PathBuf::from(format!(r"\\.\pipe\{}\{name}", directory.file_name().unwrap_or_default().display()));
        // By default everyone may read a pipe. Its first instance sets the rights of all, and fails if the name is taken.
        let owner_only = SecurityDescriptor::deserialize(widestring::u16cstr!("D:P(A;;GA;;;OW)"))?;
        let first = PipeListenerOptions::new().path(path.as_path()).security_descriptor(Some(owner_only));
        let _first = first.create_send_only::<Bytes>()?;
        let (content, mut instances) = (Arc::<[u8]>::from(content), JoinSet::new());
        for _ in 0..INSTANCES {
            instances.spawn(serve(instance(&path)?, path.clone(), content.clone()));
        }
        Ok((Self { _instances: instances }, path))
    }
}

fn instance(path: &Path) -> io::Result<NamedPipeServer> {
    ServerOptions::new().access_inbound(false).create(path)
}

async fn serve(mut waiting: NamedPipeServer, path: PathBuf, content: Arc<[u8]>) -> io::Result<()> {
    loop {
        let connected = waiting.connect().await;
        // The next comes first: a pipe without an instance is gone, and its rights with it.
        let mut reader = std::mem::replace(&mut waiting, instance(&path)?);
        if connected.is_ok() {
            reader.write_all(&content).await.ok();
        }
    }
}
