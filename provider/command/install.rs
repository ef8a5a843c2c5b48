//! `install`, `uninstall` and `status`.

use std::{collections::BTreeSet, env, error::Error, process::ExitCode};

use semver::Version;

use crate::{
    NEWEST_SDK, SDK_VERSION,
    environment::Environment,
    install::{
        Cache, Installed, Needs, Note, ON_GOING_BACK, ON_SWITCHING, Origin, Programs, Project, Source, Uninstalled,
        launcher::{self, Launches},
        lookup, parse_version, support,
    },
};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Put this provider in Pulumi's plugin cache, and keep what it replaces
    Install(Selection),
    /// Take this provider out of Pulumi's plugin cache, and put back what it replaced
    Uninstall {
        /// Plugin versions, such as 4.34.2 [default: all]
        #[arg(value_name = "VERSION", value_parser = parse_version)]
        versions: Vec<Version>,
    },
    /// Say which provider Pulumi will load and what a switch changes, and fail unless the project runs on this one
    Status(Selection),
}

#[derive(Debug, clap::Args)]
pub struct Selection {
    /// Plugin versions, such as 4.34.2 [default: those that the current project and its stacks ask for]
    #[arg(value_name = "VERSION", value_parser = parse_version)]
    versions: Vec<Version>,
    /// Read only this stack of the project; may be repeated
    #[arg(long = "stack", short, value_name = "STACK", conflicts_with = "versions")]
    stacks: Vec<String>,
}

type Result<T> = std::result::Result<T, Box<dyn Error>>;

pub async fn run(command: Command, environment: &Environment) -> ExitCode {
    let outcome = async || -> Result<bool> {
        let cache = Cache::new(environment, env::current_exe()?)?;
        match command {
            Command::Install(selection) => Survey::new(selection, cache, environment)?.install().await,
            Command::Status(selection) => {
                let survey = Survey::new(selection, cache, environment)?;
                Ok(survey.status()? & survey.notes().await?)
            }
            Command::Uninstall { versions } => uninstall(versions, &cache, environment).map(|()| true),
        }
    };
    match outcome().await {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            note!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// What is asked for in the current directory, and the places where the engine looks for it.
struct Survey<'a> {
    needs: Needs,
    project: Option<Project>,
    cache: Cache,
    environment: &'a Environment,
}

impl<'a> Survey<'a> {
    fn new(Selection { mut versions, stacks }: Selection, cache: Cache, environment: &'a Environment) -> Result<Self> {
        let project = Project::find(&env::current_dir()?)?;
        let mut needs = match &project {
            Some(project) if versions.is_empty() => Needs::of(project, &stacks),
            None if !stacks.is_empty() => {
                return Err("--stack needs a project, and there is no Pulumi.yaml here".into());
            }
            _ => Needs::default(),
        };
        if versions.is_empty() && needs.versions.is_empty() && needs.gaps.is_empty() {
            note!("note: no project here asks for a version, so this is for the SDK {SDK_VERSION}");
            versions.push(SDK_VERSION.parse()?);
        }
        needs.versions.extend(versions.into_iter().map(|version| (Some(version), Vec::new())));
        Ok(Self { needs, project, cache, environment })
    }

    /// Ends with the status, since the cache is the last place where the engine looks.
    async fn install(&self) -> Result<bool> {
        let mut versions: BTreeSet<_> = self.needs.versions.keys().flatten().cloned().collect();
        if self.needs.versions.contains_key(&None) {
            let stable = versions.iter().rfind(|version| version.pre.is_empty()).cloned();
            let newest = stable.max(self.cache.newest()?).filter(support::can_serve);
            versions.insert(newest.unwrap_or(SDK_VERSION.parse()?));
        }
        if let Some(version) = versions.iter().find(|version| !support::can_serve(version)) {
            return Err(format!("{}. Nothing was installed.", cannot_serve(version)).into());
        }
        for version in versions {
            match self.cache.install(&version)? {
                Installed::Added => say!("Installed as {version}."),
                Installed::Replaced(kept) => {
                    say!("Installed as {version}. Kept the original as {}", kept.display())
                }
                Installed::Updated => say!("Installed as {version}, over another build."),
                Installed::Unchanged => say!("Already installed as {version}."),
            }
        }
        let is_installed = self.status()?;
        // Helm may well be the next thing to be installed.
        self.notes().await?;
        Ok(is_installed)
    }

    /// Prints what applies to each stack's resources. Returns whether they have the programs that they need.
    async fn notes(&self) -> Result<bool> {
        let Some(project) = &self.project else { return Ok(true) };
        let (mut executable, mut is_foreign) = (Some(env::current_exe()?), false);
        for version in self.needs.versions.keys() {
            match lookup(version.as_ref(), Some(project), &self.cache, self.environment)? {
                Source::Project(path) if launcher::is_launcher(&path) => {
                    executable = match launcher::launches(&path, self.environment)? {
                        Launches::Cached(path) => Some(path),
                        // An archive brings its own programs.
                        Launches::Download(_) | Launches::Nothing(_) => None,
                    };
                }
                Source::Project(path) | Source::Path(path) | Source::Cache(path)
                    if self.cache.origin(&path)? != Origin::Foreign =>
                {
                    executable = Some(path.canonicalize()?);
                }
                _ => is_foreign = true,
            }
        }
        let (mut programs, mut can_run) = (executable.map(|it| Programs::new(it, project)), true);
        for stack in &self.needs.stacks {
            if let Err(reason) = &stack.config {
                note!("note: the settings of stack {} are taken from its last update: {reason}", stack.name);
            }
            let resources = stack.resources(self.environment);
            let mut notes = match &mut programs {
                Some(programs) => programs.notes(&resources).await,
                None => Vec::new(),
            };
            notes.extend(Note::of_differences(ON_SWITCHING, &resources));
            if is_foreign {
                notes.extend(Note::of_differences(ON_GOING_BACK, &resources));
            }
            for note in notes {
                println!();
                say!("Stack {}: {}{}", stack.name, if note.is_error { "error: " } else { "" }, note.text);
                note.resources.iter().for_each(|resource| say!("  {resource}"));
                can_run &= !note.is_error;
            }
        }
        Ok(can_run)
    }

    /// Whether this provider is known to serve every request.
    fn status(&self) -> Result<bool> {
        let mut all_ours = true;
        for (version, askers) in &self.needs.versions {
            let source = lookup(version.as_ref(), self.project.as_ref(), &self.cache, self.environment)?;
            let (ours, answer) = describe(&source, &self.cache, self.environment)?;
            let label = version.as_ref().map_or("any version".to_owned(), Version::to_string);
            let askers = if askers.is_empty() { String::new() } else { format!(" (for {})", askers.join(", ")) };
            say!("{label}{askers}: {answer}");
            all_ours &= ours;
            match version.as_ref().filter(|_| ours) {
                Some(version) if !support::can_serve(version) => {
                    note!("error: {}.", cannot_serve(version));
                    all_ours = false;
                }
                Some(version) if support::is_newer_than_ours(version) => note!(
                    "note: this provider was written for SDKs up to {NEWEST_SDK}. It may not know the settings and \
                     options that {version} has added."
                ),
                _ => {}
            }
        }
        for gap in &self.needs.gaps {
            note!("error: {gap}");
        }
        if !self.needs.gaps.is_empty() {
            note!("Mend that, or name the versions as arguments.");
        }
        Ok(all_ours && self.needs.gaps.is_empty())
    }
}

fn cannot_serve(version: &Version) -> String {
    format!("this provider serves only the 4.x SDKs, and not {version}. Move the program and its stacks to 4.x first")
}

/// Whether the source is this provider, and the words for it.
fn describe(source: &Source, cache: &Cache, environment: &Environment) -> Result<(bool, String)> {
    let (path, place) = match source {
        Source::Project(path) if launcher::is_launcher(path) => match launcher::launches(path, environment)? {
            Launches::Cached(path) => (path, "started by the project's launcher"),
            Launches::Download(url) => return Ok((true, format!("the project's launcher, which will download {url}"))),
            Launches::Nothing(platform) => {
                return Ok((false, format!("the project's launcher, which has no archive for {platform}")));
            }
        },
        Source::Project(path) => (path.clone(), "named by the project"),
        Source::Path(path) => (path.clone(), "on PATH"),
        Source::Cache(path) => (path.clone(), "in the plugin cache"),
        Source::Attached(port) => return Ok((false, format!("the process at port {port}, by PULUMI_DEBUG_PROVIDERS"))),
        Source::Empty(folder) => return Ok((false, format!("no provider can be run from {}", folder.display()))),
        Source::Download => return Ok((false, "not installed, so Pulumi would download the Go provider".to_owned())),
    };
    let origin = cache.origin(&path)?;
    let what = match origin {
        Origin::ThisBuild => "this provider",
        Origin::OtherBuild => "another build of this provider",
        Origin::Foreign => "another provider",
    };
    Ok((origin != Origin::Foreign, format!("{what}, {place}: {}", path.display())))
}

fn uninstall(versions: Vec<Version>, cache: &Cache, environment: &Environment) -> Result<()> {
    let mut changed = false;
    for version in if versions.is_empty() { cache.versions()? } else { versions } {
        match cache.uninstall(&version)? {
            Uninstalled::Removed => say!("Removed {version}."),
            Uninstalled::Restored => say!("Restored the original {version}."),
            Uninstalled::Unchanged => continue,
        }
        changed = true;
    }
    if !changed {
        say!("Nothing to uninstall.");
    }
    if let Source::Path(path) = lookup(None, None, cache, environment)?
        && cache.origin(&path)? != Origin::Foreign
    {
        note!("note: Pulumi still loads this provider from PATH until you remove {}", path.display());
    }
    Ok(())
}
