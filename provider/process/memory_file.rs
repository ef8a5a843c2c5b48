//! A path at which a child program reads what is only in the provider's memory, so that no kill can leave it behind.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    sync::Arc,
    thread,
};

use rustix::fs::{CWD, Mode, OFlags, mkfifoat};

const PRIVATE: Mode = Mode::RUSR.union(Mode::WUSR);

/// It can be read any number of times until this is dropped, by one reader at a time.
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
    pub fn new(path: &Path, content: &[u8]) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        if let Ok(_file) = anonymous(path, content) {
            return Ok(Self::Anonymous { _file });
        }
        Ok(Self::Pipe { _pipe: Pipe::new(path, content)? })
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
        mkfifoat(CWD, path, PRIVATE)?;
        let content = Arc::<[u8]>::from(content);
        let (served, at, next) = (Arc::downgrade(&content), path.to_owned(), path.with_added_extension("next"));
        let pipe = Self { path: path.to_owned(), content: Some(content) };
        thread::Builder::new().spawn(move || {
            while let Ok(mut reader) = File::options().write(true).open(&at) {
                let Some(content) = served.upgrade() else { return };
                // The next reader gets a pipe of its own, or else this one might never see an end.
                if mkfifoat(CWD, &next, PRIVATE).map_err(io::Error::from).and_then(|()| fs::rename(&next, &at)).is_err()
                {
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

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_child_reads_it_again_and_again_and_no_file_has_it() {
        let (directory, content) = (tempfile::tempdir().unwrap(), "hunter2\n".repeat(20_000));
        let [best, pipe] = ["best", "pipe"].map(|name| directory.path().join(name));
        let held = (MemoryFile::new(&best, content.as_bytes()).unwrap(), Pipe::new(&pipe, content.as_bytes()).unwrap());
        for path in [&best, &pipe] {
            assert!(Command::new("cat").args([path; 20]).output().unwrap().stdout == content.repeat(20).as_bytes());
            assert!(!fs::symlink_metadata(path).unwrap().is_file());
        }
        drop(held);
        assert!(!pipe.exists());
    }
}
