//! A link to a file without a name, or else a named pipe.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    sync::Arc,
    thread,
};

use rustix::fs::{Mode, OFlags};

const PRIVATE: Mode = Mode::RUSR.union(Mode::WUSR);

pub enum MemoryFile {
    #[cfg(target_os = "linux")]
    Anonymous {
        _file: File,
    },
    Pipe {
        _pipe: Pipe,
    },
}

impl MemoryFile {
    pub fn new(directory: &Path, name: &str, content: &[u8]) -> io::Result<(Self, PathBuf)> {
        let path = directory.join(name);
        #[cfg(target_os = "linux")]
        if let Ok(_file) = anonymous(&path, content) {
            return Ok((Self::Anonymous { _file }, path));
        }
        Ok((Self::Pipe { _pipe: Pipe::new(&path, content)? }, path))
    }
}

/// Makes `path` a link to a file that has no name but its descriptor's, which only the same user can open.
#[cfg(target_os = "linux")]
fn anonymous(path: &Path, content: &[u8]) -> io::Result<File> {
    use std::os::fd::AsRawFd;

    use rustix::{
        fs::{MemfdFlags, fchmod, memfd_create},
        process::{DumpableBehavior, dumpable_behavior},
    };

    // The descriptors of an executable that has capabilities are closed to its children.
    if dumpable_behavior()? != DumpableBehavior::Dumpable {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let mut file = File::from(memfd_create("pulumi-kubernetes", MemfdFlags::CLOEXEC)?);
    // Helm warns of a kubeconfig that others could read.
    fchmod(&file, PRIVATE)?;
    file.write_all(content)?;
    let target = fs::canonicalize("/proc/self/fd")?.join(file.as_raw_fd().to_string());
    File::open(&target)?;
    std::os::unix::fs::symlink(target, path)?;
    Ok(file)
}

/// A named pipe, which a thread fills for each reader.
pub struct Pipe {
    path: PathBuf,
    content: Option<Arc<[u8]>>,
}

impl Pipe {
    fn new(path: &Path, content: &[u8]) -> io::Result<Self> {
        make_pipe(path)?;
        let content = Arc::<[u8]>::from(content);
        let (served, at, next) = (Arc::downgrade(&content), path.to_owned(), path.with_added_extension("next"));
        let pipe = Self { path: path.to_owned(), content: Some(content) };
        thread::Builder::new().spawn(move || {
            while let Ok(mut reader) = File::options().write(true).open(&at) {
                let Some(content) = served.upgrade() else { return };
                // The next reader gets a pipe of its own, or else this one might never see an end.
                if make_pipe(&next).and_then(|()| fs::rename(&next, &at)).is_err() {
                    fs::remove_file(&at).ok();
                }
                reader.write_all(&content).ok();
            }
        })?;
        Ok(pipe)
    }
}

impl Drop for Pipe {
    fn drop(&mut self) {
        self.content = None;
        // A last reader wakes the thread, which then ends.
        let _reader = File::options().read(true).custom_flags(OFlags::NONBLOCK.bits().cast_signed()).open(&self.path);
        fs::remove_file(&self.path).ok();
    }
}

#[cfg(not(target_os = "macos"))]
fn make_pipe(path: &Path) -> io::Result<()> {
    Ok(rustix::fs::mkfifoat(rustix::fs::CWD, path, PRIVATE)?)
}

/// `mkfifoat` came only with macOS 13.
#[cfg(target_os = "macos")]
fn make_pipe(path: &Path) -> io::Result<()> {
    interprocess::os::unix::fifo_file::create_fifo(path, PRIVATE.bits())
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_child_reads_it_again_and_again_and_no_file_has_it() {
        let (directory, content) = (tempfile::tempdir().unwrap(), "hunter2\n".repeat(20_000));
        let (file, best) = MemoryFile::new(directory.path(), "best", content.as_bytes()).unwrap();
        let pipe = directory.path().join("pipe");
        let held = (file, Pipe::new(&pipe, content.as_bytes()).unwrap());
        for path in [&best, &pipe] {
            assert!(Command::new("cat").args([path; 20]).output().unwrap().stdout == content.repeat(20).as_bytes());
            assert!(!fs::symlink_metadata(path).unwrap().is_file());
        }
        drop(held);
        assert!(!pipe.exists());
    }
}
