//! Manifests, kustomizations and charts, whose objects each become a resource of their own.
//!
//! A component reads or renders its objects, names them, orders them, and registers each with the engine. The engine
//! then calls the provider for each, as it does for any other resource.

mod chart_v3;
mod chart_v4;
mod child;
mod config;
mod directory;
mod due_hooks;
mod error;
mod hooks;
mod inferred;
pub mod invoke;
mod list_items;
mod operators;
mod order;
mod register;
mod scopes;
mod v3_names;
mod versions;

pub use child::Child;
pub use error::Error;
pub use register::{Monitor, Registered};

use crate::{
    arguments::{Arguments, Type},
    call::Call,
    manifest::Manifest,
    property::Properties,
    provider::Provider,
    register::{Note, Parent},
    unknown_inputs,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Component {
    ConfigFile,
    ConfigGroup,
    Chart,
    Directory,
}

/// The children of a component, in order.
pub struct Constructed {
    pub children: Vec<Registered>,
    /// Otherwise unknown inputs have hidden some of them from a preview.
    pub is_complete: bool,
}

/// The objects that a component's inputs stand for.
#[derive(Default)]
struct Gathered {
    manifests: Vec<Manifest>,
    is_complete: bool,
}

impl Component {
    pub fn of_type(token: &str) -> Result<Self, Error> {
        match token {
            "kubernetes:yaml/v2:ConfigFile" => Ok(Self::ConfigFile),
            "kubernetes:yaml/v2:ConfigGroup" => Ok(Self::ConfigGroup),
            "kubernetes:helm.sh/v4:Chart" => Ok(Self::Chart),
            "kubernetes:kustomize/v2:Directory" => Ok(Self::Directory),
            _ => Err(Error::UnknownType(token.to_owned())),
        }
    }

    /// `call` is about the component itself, which is registered already.
    pub async fn construct(
        self,
        provider: &Provider,
        call: &Call,
        properties: Properties,
        monitor: &impl Monitor,
    ) -> Result<Constructed, Error> {
        provider.destination_cluster()?;
        for unknown in unknown_inputs::of_component(call.urn.type_token(), &properties) {
            call.reporter.warn(unknown.to_string());
        }
        if self == Self::Chart {
            due_hooks::keep_record(monitor).await?;
        }
        let planned =
            call.cancel.run_until_cancelled(self.children(provider, call, Arguments::new(properties), monitor)).await;
        let (children, is_complete) = planned.ok_or(crate::process::Error::Cancelled)??;
        if !is_complete {
            call.reporter.warn("Input properties have unknown values. Preview is incomplete.");
            provider.previewer().into_iter().for_each(|previewer| previewer.cannot_see(call.urn.as_str(), None));
        }
        let children = register::all(monitor, children).await?;
        monitor.register_outputs().await?;
        Ok(Constructed { children, is_complete })
    }

    async fn children(
        self,
        provider: &Provider,
        call: &Call,
        inputs: Arguments,
        monitor: &impl Monitor,
    ) -> Result<(Vec<Child>, bool), Error> {
        let shared = ["resourcePrefix", "namespace", "skipAwait"];
        inputs.expect(Type::Text, &["resourcePrefix", "namespace"])?;
        inputs.expect(Type::Flag, &["skipAwait"])?;
        if inputs.any_unknown(&shared) {
            return Ok((Vec::new(), false));
        }
        let namespace = inputs.given("namespace").unwrap_or(provider.namespace_or_default());
        let Gathered { mut manifests, is_complete } = match self {
            Self::ConfigFile => config::file(provider, call, &inputs).await?,
            Self::ConfigGroup => config::group(provider, call, &inputs).await?,
            Self::Chart => chart_v4::gather(provider, call, &inputs, namespace, monitor).await?,
            Self::Directory => directory::gather(provider, call, &inputs).await?,
        };
        manifests.iter().try_for_each(Manifest::check_identity)?;
        scopes::place(provider, &call.reporter, &mut manifests, namespace).await?;

        let parent = as_parent(call, &inputs);
        if self == Self::Chart {
            provider.register.note(Note::Chart(parent.clone()));
        }
        let type_aliases = &Box::pin(versions::aliases(provider, &manifests)).await;
        let naming = child::Naming { prefix: &parent.prefix, skip_await: inputs.flag("skipAwait"), type_aliases };
        let mut children = naming.children(order::sort(manifests, is_complete)?);
        for child in children.iter_mut().filter(|_| monitor.was_of_type(v3_names::TYPE)) {
            let prefix = inputs.given("resourcePrefix");
            child.aliases.extend(v3_names::of(&child.inputs, prefix, provider.namespace_or_default()));
        }
        Ok((children, is_complete))
    }
}

fn as_parent(call: &Call, inputs: &Arguments) -> Parent {
    let prefix = inputs.value("resourcePrefix").as_str().unwrap_or(call.urn.name());
    Parent { type_token: call.urn.type_token().to_owned(), prefix: prefix.to_owned() }
}
