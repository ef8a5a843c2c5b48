//! Starting and stopping the plugin.

use std::{
    io::{self, Write},
    net::Ipv4Addr,
    time::Duration,
};

use futures::future;
use tokio::{net::TcpListener, signal, time};
use tonic::transport::{Server, server::TcpIncoming};

use super::{
    MAX_MESSAGE_BYTES, engine,
    host::Host,
    pb::resource_provider_server::{ResourceProviderServer, SERVICE_NAME},
    review,
    service::Service,
};
use crate::environment::Environment;

const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
/// Time for cancelled operations to stop their child processes and remove their files.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(3);

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error("cannot listen on the loopback interface: {0}")]
    Listen(#[from] io::Error),
    #[error("{0:?} is not an address")]
    EngineAddress(String),
    #[error(transparent)]
    Reflection(#[from] tonic_reflection::server::Error),
    #[error(transparent)]
    Transport(#[from] tonic::transport::Error),
}

/// Prints the port, then serves until a signal comes or the engine that started the plugin is gone. Under a
/// review it outlasts the engine, and ends with the review.
pub async fn serve(engine_address: Option<&str>, environment: Environment, is_review: bool) -> Result<(), ServeError> {
    let host = if is_review { Host::under_review() } else { Host::default() };
    if let Some(address) = engine_address {
        host.attach(address).map_err(|_| ServeError::EngineAddress(address.to_owned()))?;
    }
    // Loopback only: the protocol has no authentication.
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let stop = stop_signal()?;
    let port = listener.local_addr()?.port();
    writeln!(io::stdout(), "{port}")?;
    tracing::info!(port, "listening");

    let (health, health_service) = tonic_health::server::health_reporter();
    health.set_serving::<ResourceProviderServer<Service>>().await;
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
            .with_service_name(SERVICE_NAME)
            .with_service_name(tonic_health::pb::health_server::SERVICE_NAME)
    };
    let provider = ResourceProviderServer::new(Service::new(host.clone(), environment.clone()));
    let server = Server::builder()
        // A component holds its call open while each of its children makes one.
        .max_concurrent_streams(u32::MAX >> 1)
        .add_service(provider.max_decoding_message_size(MAX_MESSAGE_BYTES))
        .add_service(health_service)
        .add_service(reflection().build_v1()?)
        .add_service(reflection().build_v1alpha()?)
        .serve_with_incoming(TcpIncoming::from(listener).with_nodelay(Some(true)));
    let orphaned = async {
        match engine_address {
            _ if is_review => review::answer(&host, &environment).await,
            Some(address) => engine::gone(address).await,
            None => future::pending().await,
        }
    };
    tokio::select! {
        result = server => result?,
        () = stop => tracing::info!("stopping on a signal"),
        () = orphaned => tracing::info!("stopping, because the engine is gone"),
    }
    host.cancellation().cancel();
    time::timeout(SHUTDOWN_GRACE, host.idle()).await.ok();
    Ok(())
}

#[cfg(unix)]
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = signal::unix::signal(signal::unix::SignalKind::interrupt())?;
    let mut terminate = signal::unix::signal(signal::unix::SignalKind::terminate())?;
    Ok(async move { drop(future::select(Box::pin(interrupt.recv()), Box::pin(terminate.recv())).await) })
}

#[cfg(windows)]
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) = (signal::windows::ctrl_c()?, signal::windows::ctrl_break()?);
    Ok(async move { drop(future::select(Box::pin(interrupt.recv()), Box::pin(terminate.recv())).await) })
}
