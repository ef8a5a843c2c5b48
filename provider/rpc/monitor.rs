//! The engine's resource monitor, with which a component registers itself and its children.

use parking_lot::Mutex;
use serde_json::{Value, json};
use tonic::{Code, Status, transport::Channel};

use super::{
    MAX_MESSAGE_BYTES,
    engine::channel,
    exit::CallError,
    pb::{self, alias, resource_monitor_client::ResourceMonitorClient},
};
use crate::{
    component::{self, Child, Error, Registered},
    property::{Properties, Urn},
};

pub struct Monitor {
    client: ResourceMonitorClient<Channel>,
    component: String,
    aliases: Vec<pb::Alias>,
    /// Empty for the default provider.
    provider: String,
    /// Older engines leave it to the provider to pass these on to the children.
    protect: bool,
    retain_on_delete: bool,
    /// `None` once they are registered.
    outputs: Mutex<Option<Value>>,
}

impl Monitor {
    /// Registers the component itself, with the options that the program gave it.
    pub async fn for_component(request: pb::ConstructRequest) -> Result<Self, CallError> {
        let mut client = ResourceMonitorClient::new(channel(&request.monitor_endpoint)?)
            .max_decoding_message_size(MAX_MESSAGE_BYTES)
            .max_encoding_message_size(MAX_MESSAGE_BYTES);
        let provider = request.providers.get("kubernetes").cloned().unwrap_or_default();
        let (protect, retain_on_delete) = (request.protect(), request.retain_on_delete());
        let old_aliases = request.alias_urns.into_iter().map(|urn| pb::Alias { alias: Some(alias::Alias::Urn(urn)) });
        let aliases: Vec<_> = request.aliases.into_iter().chain(old_aliases).collect();
        let component = pb::RegisterResourceRequest {
            r#type: request.r#type,
            name: request.name,
            parent: request.parent,
            protect: request.protect,
            dependencies: request.dependencies,
            providers: request.providers,
            aliases: aliases.clone(),
            additional_secret_outputs: request.additional_secret_outputs,
            custom_timeouts: request.custom_timeouts,
            deleted_with: request.deleted_with,
            delete_before_replace: request.delete_before_replace.unwrap_or_default(),
            delete_before_replace_defined: request.delete_before_replace.is_some(),
            ignore_changes: request.ignore_changes,
            replace_on_changes: request.replace_on_changes,
            retain_on_delete: request.retain_on_delete,
            hooks: request.resource_hooks,
            parent_stack_trace_handle: request.stack_trace_handle,
            replace_with: request.replace_with,
            replacement_trigger: request.replacement_trigger,
            ..registration()
        };
        let component = client.register_resource(component).await;
        let component = component.map_err(|status| CallError::new(status.code(), status.message()))?.into_inner().urn;
        Ok(Self {
            client,
            component,
            aliases,
            provider,
            protect,
            retain_on_delete,
            outputs: Mutex::new(Some(json!({}))),
        })
    }

    /// The component's URN.
    pub fn component(&self) -> &str {
        &self.component
    }

    /// `None` from a monitor that only registers resources.
    fn answer<T>(&self, reply: Result<tonic::Response<T>, Status>) -> Result<Option<T>, Error> {
        match reply {
            Ok(reply) => Ok(Some(reply.into_inner())),
            Err(status) if status.code() == Code::Unimplemented => Ok(None),
            Err(status) => Err(Error::Register { name: self.component.clone(), reason: status.message().to_owned() }),
        }
    }
}

impl component::Monitor for Monitor {
    fn was_of_type(&self, token: &str) -> bool {
        self.aliases.iter().filter_map(|it| it.alias.as_ref()).any(|alias| match alias {
            alias::Alias::Spec(spec) => spec.r#type == token,
            alias::Alias::Urn(urn) => urn.parse::<Urn>().is_ok_and(|urn| urn.type_token() == token),
        })
    }

    /// The engine leaves them out of its answer to the registration.
    async fn outputs(&self) -> Result<Value, Error> {
        let args = Some(Properties::from_value(json!({"urn": self.component})).into());
        let request = pb::ResourceInvokeRequest { tok: "pulumi:pulumi:getResource".into(), args };
        let found = self.answer(self.client.clone().invoke(request).await)?.and_then(|reply| reply.r#return);
        Ok(super::json::properties(found).map(|found| found.into_plain()["state"].take()).unwrap_or_default())
    }

    fn set_outputs(&self, outputs: Value) {
        if let (Some(Value::Object(pending)), Value::Object(outputs)) = (self.outputs.lock().as_mut(), outputs) {
            pending.extend(outputs);
        }
    }

    async fn register_outputs(&self) -> Result<(), Error> {
        let Some(outputs) = self.outputs.lock().take() else { return Ok(()) };
        let outputs = Some(Properties::from_value(outputs).into());
        let request = pb::RegisterResourceOutputsRequest { urn: self.component.clone(), outputs };
        self.answer(self.client.clone().register_resource_outputs(request).await).map(drop)
    }

    async fn register(&self, child: Child, dependencies: Vec<String>) -> Result<Registered, Error> {
        let names = child.aliases.into_iter().map(|name| alias::Spec { name, ..Default::default() });
        let types = child.type_aliases.into_iter().map(|r#type| alias::Spec { r#type, ..Default::default() });
        let request = pb::RegisterResourceRequest {
            r#type: child.type_token,
            name: child.name.clone(),
            parent: self.component.clone(),
            custom: true,
            provider: self.provider.clone(),
            dependencies,
            // Without these the engine takes every input to depend on every dependency, and replaces them together.
            property_dependencies: child.inputs.0.keys().map(|key| (key.clone(), pb::UrnList::default())).collect(),
            ignore_changes: child.inputs.0.keys().filter(|_| child.ignores_changes).cloned().collect(),
            object: Some(child.inputs.into()),
            aliases: names.chain(types).map(|spec| pb::Alias { alias: Some(alias::Alias::Spec(spec)) }).collect(),
            protect: self.protect.then_some(true),
            retain_on_delete: (self.retain_on_delete || child.retain_on_delete).then_some(true),
            replace_on_changes: child.runs_again.then(|| "*".to_owned()).into_iter().collect(),
            delete_before_replace: child.runs_again,
            delete_before_replace_defined: child.runs_again,
            ..registration()
        };
        // A step that failed under `--continue-on-error` still answers, and the engine skips those that depend on it.
        match self.client.clone().register_resource(request).await.map(tonic::Response::into_inner) {
            Ok(pb::RegisterResourceResponse { urn, id, .. }) => Ok(Registered { urn, id }),
            Err(status) => Err(Error::Register { name: child.name, reason: status.message().to_owned() }),
        }
    }
}

fn registration() -> pb::RegisterResourceRequest {
    pb::RegisterResourceRequest {
        object: Some(Default::default()),
        accept_secrets: true,
        accept_resources: true,
        alias_specs: true,
        supports_result_reporting: true,
        ..Default::default()
    }
}
