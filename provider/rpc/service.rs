//! The `ResourceProvider` service: one line of dispatch for each call.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use futures::stream;
use tonic::{Request, Response, Status};
use tracing::Instrument;

use super::{config, construct, exit::CallError, host::Host, invoke, lifecycle, list, package::Packages, pb};
use crate::{PLUGIN_VERSION, SDK_VERSION, environment::Environment, provider::ConfigDiffer};

type Reply<T> = Result<Response<T>, Status>;

pub struct Service {
    host: Host,
    environment: Environment,
    packages: Packages,
    config_differ: ConfigDiffer,
    gave_schema: AtomicBool,
}

impl Service {
    pub fn new(host: Host, environment: Environment) -> Self {
        Self {
            host,
            environment,
            packages: Packages::default(),
            config_differ: ConfigDiffer::default(),
            gave_schema: AtomicBool::new(false),
        }
    }

    /// Logs a call by its name and outcome alone, since requests and answers hold secrets.
    async fn traced<T>(&self, method: &'static str, call: impl Future<Output = Result<T, CallError>>) -> Reply<T> {
        let result = call.instrument(tracing::debug_span!("call", method)).await;
        if let Err(error) = &result {
            self.host.fetch_secrets(|| error.outgoing()).await;
        }
        let result = result.map_err(|error| error.into_status(&self.host.secrets));
        tracing::debug!(method, code = ?result.as_ref().map_or_else(Status::code, |_| tonic::Code::Ok), "answered");
        result.map(Response::new)
    }
}

fn timeout(request: &Request<()>) -> Option<Duration> {
    let timeout = request.metadata().get("grpc-timeout").and_then(|it| it.to_str().ok()).unwrap_or_default();
    let units = [('H', 3600.0), ('M', 60.0), ('S', 1.0), ('m', 1e-3), ('u', 1e-6), ('n', 1e-9)];
    let seconds = |(unit, length): (char, f64)| Some(timeout.strip_suffix(unit)?.parse::<f64>().ok()? * length);
    Duration::try_from_secs_f64(units.into_iter().find_map(seconds)?).ok()
}

#[tonic::async_trait]
impl pb::resource_provider_server::ResourceProvider for Service {
    type ListStream = stream::Iter<std::vec::IntoIter<Result<pb::ListResponse, Status>>>;

    async fn handshake(&self, request: Request<pb::ProviderHandshakeRequest>) -> Reply<pb::ProviderHandshakeResponse> {
        self.traced("Handshake", async { config::handshake(&self.host, request.get_ref()) }).await
    }

    async fn attach(&self, request: Request<pb::PluginAttach>) -> Reply<()> {
        self.traced("Attach", async { self.host.attach(&request.get_ref().address) }).await
    }

    async fn get_plugin_info(&self, _: Request<()>) -> Reply<pb::PluginInfo> {
        // The engine asks again to label a schema. That label goes into generated SDKs, so it must be a real version.
        let version = if self.gave_schema.load(Ordering::Relaxed) { SDK_VERSION } else { PLUGIN_VERSION };
        Ok(Response::new(pb::PluginInfo { version: version.to_owned() }))
    }

    async fn cancel(&self, request: Request<()>) -> Reply<()> {
        self.host.cancel(timeout(&request)).await;
        Ok(Response::new(()))
    }

    async fn check_config(&self, request: Request<pb::CheckRequest>) -> Reply<pb::CheckResponse> {
        self.traced("CheckConfig", config::check(&self.host, &self.environment, request.into_inner())).await
    }

    async fn diff_config(&self, request: Request<pb::DiffRequest>) -> Reply<pb::DiffResponse> {
        self.traced(
            "DiffConfig",
            config::diff(&self.host, &self.config_differ, &self.environment, request.into_inner()),
        )
        .await
    }

    async fn configure(&self, request: Request<pb::ConfigureRequest>) -> Reply<pb::ConfigureResponse> {
        self.traced("Configure", async { config::configure(&self.host, &self.environment, request.into_inner()) }).await
    }

    async fn check(&self, request: Request<pb::CheckRequest>) -> Reply<pb::CheckResponse> {
        self.traced("Check", lifecycle::check(&self.host, request.into_inner())).await
    }

    async fn diff(&self, request: Request<pb::DiffRequest>) -> Reply<pb::DiffResponse> {
        self.traced("Diff", lifecycle::diff(&self.host, request.into_inner())).await
    }

    async fn create(&self, request: Request<pb::CreateRequest>) -> Reply<pb::CreateResponse> {
        self.traced("Create", lifecycle::create(&self.host, request.into_inner())).await
    }

    async fn read(&self, request: Request<pb::ReadRequest>) -> Reply<pb::ReadResponse> {
        self.traced("Read", lifecycle::read(&self.host, request.into_inner())).await
    }

    async fn update(&self, request: Request<pb::UpdateRequest>) -> Reply<pb::UpdateResponse> {
        self.traced("Update", lifecycle::update(&self.host, request.into_inner())).await
    }

    async fn delete(&self, request: Request<pb::DeleteRequest>) -> Reply<()> {
        self.traced("Delete", lifecycle::delete(&self.host, request.into_inner())).await
    }

    async fn list(&self, request: Request<pb::ListRequest>) -> Reply<Self::ListStream> {
        let page = self.traced("List", list::list(&self.host, request.into_inner())).await?;
        Ok(page.map(|page| stream::iter(page.into_iter().map(Ok).collect::<Vec<_>>())))
    }

    async fn invoke(&self, request: Request<pb::InvokeRequest>) -> Reply<pb::InvokeResponse> {
        self.traced("Invoke", invoke::invoke(&self.host, request.into_inner())).await
    }

    async fn construct(&self, request: Request<pb::ConstructRequest>) -> Reply<pb::ConstructResponse> {
        self.traced("Construct", construct::construct(&self.host, request.into_inner())).await
    }

    async fn get_schema(&self, request: Request<pb::GetSchemaRequest>) -> Reply<pb::GetSchemaResponse> {
        self.gave_schema.store(true, Ordering::Relaxed);
        self.traced("GetSchema", self.packages.get_schema(request.into_inner())).await
    }

    async fn parameterize(&self, request: Request<pb::ParameterizeRequest>) -> Reply<pb::ParameterizeResponse> {
        self.traced("Parameterize", self.packages.parameterize(request.into_inner())).await
    }

    async fn get_mapping(&self, request: Request<pb::GetMappingRequest>) -> Reply<pb::GetMappingResponse> {
        self.traced("GetMapping", self.packages.get_mapping(request.into_inner())).await
    }

    async fn get_mappings(&self, request: Request<pb::GetMappingsRequest>) -> Reply<pb::GetMappingsResponse> {
        self.traced("GetMappings", self.packages.get_mappings(request.into_inner())).await
    }
}
