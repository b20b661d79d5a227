//! Shows a reply to the engine, holds it back for as long as the engine says, and hands every byte on.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use ctxfold::http::{Exchange, LONGEST_HOLD, Step};
use http_body_util::BodyExt;
use hyper::Response;
use hyper::body::{Bytes, Frame};
use hyper::header::HeaderValue;
use reqwest::Body;
use tokio::task::block_in_place;
use tokio::time::{Instant, timeout_at};

use super::intake::Share;
use super::metrics::{Metrics, log};
use crate::terminal::safe;

/// An exchange whose figures are counted however it ends.
pub struct Counted {
    pub exchange: Exchange,
    metrics: Arc<Metrics>,
}

impl Counted {
    pub fn new(exchange: Exchange, metrics: &Arc<Metrics>) -> Self {
        metrics.model_requests.add(1);
        let mut counted = Self {
            exchange,
            metrics: Arc::clone(metrics),
        };
        counted.report();
        counted
    }

    fn report(&mut self) {
        for fold in self.exchange.take_folds() {
            self.metrics.fold(&fold);
        }
        if let Some(obstacle) = self.exchange.take_obstacle() {
            log(&safe(&obstacle));
        }
    }

    /// No chunk means the end of the body.
    fn take(&mut self, chunk: Option<&Bytes>) -> Step {
        let step = match chunk {
            Some(chunk) => self.exchange.chunk(chunk),
            None => self.exchange.end(),
        };
        self.report();
        step
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.metrics.refusals.add(self.exchange.refusals());
        self.metrics.saved_tokens.add(self.exchange.saved_tokens());
    }
}

/// The upstream's body, of which a part may have been read.
pub struct Reply {
    held: Vec<u8>,
    /// The memory that `held` takes.
    share: Option<Share>,
    /// It came while the reply was held, and is the client's to see.
    fault: Option<reqwest::Error>,
    /// There is none after the end.
    rest: Option<Body>,
    watcher: Option<Counted>,
}

/// Reads until the engine knows what follows.
pub async fn hold(
    response: Response<Body>,
    counted: &mut Counted,
    mut share: Share,
) -> (Response<Reply>, Step) {
    let (head, mut body) = response.into_parts();
    let reason = head.status.canonical_reason().unwrap_or_default();
    counted.exchange.head(head.status.as_u16(), reason);
    let (mut held, mut fault, mut is_over) = (Vec::new(), None, false);
    let (mut step, deadline) = (Step::Hold, Instant::now() + LONGEST_HOLD);
    while step == Step::Hold {
        // A refusal is answered with a fold, which takes too long for a thread that serves other streams.
        step = match timeout_at(deadline, body.frame()).await {
            Ok(Some(Ok(frame))) => {
                let chunk = frame.into_data().unwrap_or_default();
                held.extend_from_slice(&chunk);
                match block_in_place(|| counted.take(Some(&chunk))) {
                    Step::Hold if share.grow(chunk.len()).is_err() => counted.exchange.release(),
                    step => step,
                }
            }
            Ok(None) => {
                is_over = true;
                block_in_place(|| counted.take(None))
            }
            Ok(Some(Err(error))) => {
                fault = Some(error);
                counted.exchange.release()
            }
            Err(_) => counted.exchange.release(),
        };
    }
    let reply = Reply {
        held,
        share: Some(share),
        fault,
        rest: (!is_over).then_some(body),
        watcher: None,
    };
    (Response::from_parts(head, reply), step)
}

/// The reply as the server gave it, with the engine's headers.
pub fn deliver(mut response: Response<Reply>, counted: Counted) -> Response<Body> {
    for (name, value) in counted.exchange.headers() {
        if let Ok(value) = HeaderValue::try_from(value) {
            response.headers_mut().insert(name, value);
        }
    }
    response.body_mut().watcher = counted.exchange.is_watching().then_some(counted);
    response.map(Body::wrap)
}

impl hyper::body::Body for Reply {
    type Data = Bytes;
    type Error = reqwest::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<reqwest::Result<Frame<Bytes>>>> {
        if !self.held.is_empty() {
            let held = std::mem::take(&mut self.held);
            return Poll::Ready(Some(Ok(Frame::data(held.into()))));
        }
        self.share = None;
        let next = match (self.fault.take(), &mut self.rest) {
            (Some(fault), _) => Some(Err(fault)),
            (None, Some(rest)) => ready!(Pin::new(rest).poll_frame(context)),
            (None, None) => None,
        };
        if let (Some(watcher), None | Some(Ok(_))) = (&mut self.watcher, &next) {
            watcher.take(next.iter().flatten().find_map(Frame::data_ref));
        }
        self.watcher.take_if(|it| !it.exchange.is_watching());
        Poll::Ready(next)
    }
}
