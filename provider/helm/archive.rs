//! The files in a chart's archive, and in those of its subcharts.

use std::io::{self, Read};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};

use crate::process::Error;

/// Helm's own limit on a chart, once unpacked.
const MAX_BYTES: u64 = 100 << 20;
const MAX_SUBCHART_DEPTH: usize = 16;

/// A packed subchart counts as a folder, so a path may be `charts/db-1.0.0.tgz/values.yaml`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    pub path: String,
    pub content: Vec<u8>,
}

impl File {
    /// The path within the chart or subchart that it belongs to.
    pub fn path_in_its_chart(&self) -> &str {
        let mut rest = self.path.as_str();
        while let Some((_, inner)) = rest.strip_prefix("charts/").and_then(|it| it.split_once('/')) {
            rest = inner;
        }
        rest
    }
}

pub fn visit(archive: &[u8], each: &mut dyn FnMut(File)) -> Result<(), Error> {
    let mut budget = MAX_BYTES;
    walk(archive, "", 0, &mut budget, each).map_err(|error| Error::Invalid(format!("not a chart archive: {error}")))
}

fn walk(archive: &[u8], prefix: &str, depth: usize, budget: &mut u64, each: &mut dyn FnMut(File)) -> io::Result<()> {
    for entry in tar::Archive::new(GzDecoder::new(archive)).entries()? {
        let mut entry = entry?;
        *budget = budget.checked_sub(entry.size()).ok_or(io::Error::other("it is too large"))?;
        let path = String::from_utf8_lossy(&entry.path_bytes()).replace('\\', "/");
        let Some((_top, path)) = path.split_once('/').filter(|_| entry.header().entry_type().is_file()) else {
            continue;
        };
        let mut content = Vec::new();
        entry.read_to_end(&mut content)?;
        let path = format!("{prefix}{path}");
        if is_packed_subchart(&path) && depth < MAX_SUBCHART_DEPTH {
            walk(&content, &format!("{path}/"), depth + 1, budget, each)?;
        } else {
            each(File { path, content });
        }
    }
    Ok(())
}

/// An archive that Helm loads as it would the one that the files came from.
pub fn pack(files: &[File]) -> io::Result<Vec<u8>> {
    let mut builder = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::none()));
    for file in files {
        let inner = file.path_in_its_chart();
        // Helm takes a subchart with this ending for an archive.
        let folder = file.path.strip_suffix(inner).unwrap_or_default().replace(".tgz/", ".tgz.unpacked/");
        let mut header = tar::Header::new_gnu();
        header.set_size(file.content.len() as u64);
        header.set_mode(0o644);
        builder.append_data(&mut header, format!("chart/{folder}{inner}"), &*file.content)?;
    }
    builder.into_inner()?.finish()
}

/// Directly in the `charts` folder of the chart or of a subchart. Elsewhere an archive is a file like any other.
fn is_packed_subchart(path: &str) -> bool {
    let parts: Vec<_> = path.split('/').collect();
    let is_subchart = |pair: &[&str]| matches!(pair, ["charts", name] if !name.starts_with(['_', '.']));
    path.ends_with(".tgz") && parts.chunks(2).all(is_subchart)
}
