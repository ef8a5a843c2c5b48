//! Construct: registers a component, and lets it register its children.

use serde_json::Value;

use super::{exit::CallError, host::Host, json, monitor::Monitor, pb};
use crate::{
    component::{Component, Constructed},
    property::{Properties, value},
    secrets::{self, Copies, Markable},
};

const RESOURCES: &str = "resources";

impl Markable for Constructed {}

pub async fn construct(host: &Host, mut request: pb::ConstructRequest) -> Result<pb::ConstructResponse, CallError> {
    let component = Component::of_type(&request.r#type).map_err(CallError::invalid)?;
    let provider = host.provider()?;
    let inputs = json::properties(request.inputs.take())?;
    secrets::learn(&host.secrets, &inputs);

    let monitor = Monitor::for_component(request).await?;
    let urn = monitor.component().to_owned();
    let Constructed { children, is_complete } = host
        .call(&urn, Copies::default(), |call| {
            Box::pin(async move { Ok(component.construct(&provider, call, inputs, &monitor).await?) })
        })
        .await?;

    let references = || children.iter().map(|child| value::resource_reference(&child.urn, &child.id)).collect();
    let resources = if is_complete { Value::Array(references()) } else { value::unknown() };
    let dependencies = pb::UrnList { urns: children.into_iter().map(|child| child.urn).collect() };
    Ok(pb::ConstructResponse {
        urn,
        state: Some(Properties([(RESOURCES.to_owned(), resources)].into_iter().collect()).into()),
        state_dependencies: [(RESOURCES.to_owned(), dependencies)].into(),
    })
}
