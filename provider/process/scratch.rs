//! Temporary files that only the user can read.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use tempfile::TempDir;

use super::{Error, guard::Guard};

/// A private directory, removed when it is dropped or the provider dies.
pub struct Scratch {
    directory: TempDir,
    guard: Option<Guard>,
    #[cfg(unix)]
    in_memory: parking_lot::Mutex<Vec<super::memory_file::MemoryFile>>,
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
        Ok(Self {
            guard: Guard::removing(directory.path()),
            directory,
            #[cfg(unix)]
            in_memory: Default::default(),
        })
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

    /// The same for what may hold a credential, which stays in memory, and is for one reader at a time. Windows and
    /// macOS before 13 have no way for that, and get a file.
    pub fn write_secret(&self, name: &'static str, content: impl AsRef<[u8]>) -> Result<PathBuf, Error> {
        #[cfg(unix)]
        {
            let path = self.path().join(name);
            match super::memory_file::MemoryFile::new(&path, content.as_ref()) {
                Err(error) if cfg!(target_os = "macos") && error.kind() == std::io::ErrorKind::Unsupported => {}
                file => {
                    self.in_memory.lock().push(file.map_err(Error::Scratch)?);
                    return Ok(path);
                }
            }
        }
        self.write(name, content)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        #[cfg(unix)]
        self.in_memory.get_mut().clear();
        if fs::remove_dir_all(self.path()).is_ok()
            && let Some(guard) = self.guard.take()
        {
            guard.dismiss();
        }
    }
}
