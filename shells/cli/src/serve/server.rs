//! Takes connections until a signal, and then lets their replies finish.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::metrics::log;
use super::proxy::Proxy;

/// Each has buffers of its own. Any more wait in the system's queue.
const MOST_CONNECTIONS: usize = 4096;
/// It bounds a request's head, and what is kept for a client that reads slowly.
const BUFFER_BYTES: usize = 128 << 10;
/// How long a connection may take to bring its next head. Clients' pools drop an idle one sooner, after 90 seconds
/// at most, so they never send on one that is being closed.
const LONGEST_IDLE: Duration = Duration::from_secs(120);
/// The system is out of sockets, and time may free one.
const PAUSE_AFTER_A_FAULT: Duration = Duration::from_millis(50);

pub async fn run(listener: TcpListener, proxy: Proxy, mut signals: Signals) {
    let (proxy, places) = (Arc::new(proxy), Arc::new(Semaphore::new(MOST_CONNECTIONS)));
    let shutdown = GracefulShutdown::new();
    loop {
        let accepted = tokio::select! {
            accepted = accept(&listener, &places) => accepted,
            () = signals.next() => break,
        };
        let Some((stream, place)) = accepted else {
            tokio::time::sleep(PAUSE_AFTER_A_FAULT).await;
            continue;
        };
        let proxy = Arc::clone(&proxy);
        let service = service_fn(move |request| {
            let proxy = Arc::clone(&proxy);
            async move { Ok::<_, Infallible>(proxy.answer(request).await) }
        });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(LONGEST_IDLE)
            .max_buf_size(BUFFER_BYTES)
            .serve_connection(TokioIo::new(stream), service);
        let connection = shutdown.watch(connection);
        tokio::spawn(async move {
            // A broken connection concerns only its client.
            let _ = connection.await;
            drop(place);
        });
    }
    drop(listener);
    log("Stopping once the running replies have ended. Signal again to stop at once.");
    tokio::select! {
        () = shutdown.shutdown() => {}
        () = signals.next() => {}
    }
}

async fn accept(
    listener: &TcpListener,
    places: &Arc<Semaphore>,
) -> Option<(TcpStream, OwnedSemaphorePermit)> {
    let place = Arc::clone(places).acquire_owned().await.ok()?;
    let (stream, _) = listener.accept().await.ok()?;
    // A small chunk must not wait for the next.
    stream.set_nodelay(true).ok()?;
    Some((stream, place))
}

/// The two signals that ask a program to stop.
#[cfg(unix)]
pub struct Signals(tokio::signal::unix::Signal, tokio::signal::unix::Signal);
#[cfg(windows)]
pub struct Signals(
    tokio::signal::windows::CtrlC,
    tokio::signal::windows::CtrlBreak,
);

impl Signals {
    #[cfg(unix)]
    pub fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self(
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
        ))
    }

    #[cfg(windows)]
    pub fn new() -> io::Result<Self> {
        use tokio::signal::windows::{ctrl_break, ctrl_c};
        Ok(Self(ctrl_c()?, ctrl_break()?))
    }

    async fn next(&mut self) {
        tokio::select! {
            _ = self.0.recv() => {}
            _ = self.1.recv() => {}
        }
    }
}
