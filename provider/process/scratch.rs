//! Temporary files that only the user can read.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use tempfile::TempDir;

use super::{Error, guard::Guard, memory_file::MemoryFile};

/// A private directory, removed when it is dropped or the provider dies.
pub struct Scratch {
    directory: TempDir,
    guard: Option<Guard>,
    in_memory: parking_lot::Mutex<Vec<MemoryFile>>,
}

impl Scratch {
    pub fn new() -> Result<Self, Error> {
        Self::named("")
    }

    /// With this before the random part of its name.
    pub fn named(infix: &str) -> Result<Self, Error> {
        let (mut builder, prefix) = (tempfile::Builder::new(), format!("pulumi-kubernetes-{infix}"));
        builder.prefix(&prefix);
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let directory = builder.tempdir().map_err(Error::Scratch)?;
        Ok(Self { guard: Guard::removing(directory.path()), directory, in_memory: Default::default() })
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }

    /// Writes a file, and the directories above it. `name` is never the user's.
    pub fn write(&self, name: &'static str, content: impl AsRef<[u8]>) -> Result<PathBuf, Error> {
        let path = self.path().join(name);
        let mut options = fs::OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        fs::create_dir_all(path.parent().unwrap_or(self.path()))
            .and_then(|()| options.write(true).create(true).truncate(true).open(&path))
            .and_then(|mut file| file.write_all(content.as_ref()))
            .map_err(Error::Scratch)?;
        Ok(path)
    }

    /// The same for what may hold a credential, which stays in memory, and is for one reader at a time. On Windows the
    /// path lies outside the directory.
    pub fn write_secret(&self, name: &'static str, content: impl AsRef<[u8]>) -> Result<PathBuf, Error> {
        let (file, path) = MemoryFile::new(self.path(), name, content.as_ref()).map_err(Error::Scratch)?;
        self.in_memory.lock().push(file);
        Ok(path)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.in_memory.get_mut().clear();
        if fs::remove_dir_all(self.path()).is_ok()
            && let Some(guard) = self.guard.take()
        {
            guard.dismiss();
        }
    }
}
