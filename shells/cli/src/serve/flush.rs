//! hyper drops what it has not sent yet when a body fails, and sends it when a body waits. So a fault waits first.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use hyper::body::{Body, Bytes, Frame, SizeHint};

/// A body whose bytes reach the client before its fault does.
pub struct Flushed {
    body: reqwest::Body,
    fault: Option<reqwest::Error>,
}

impl Flushed {
    pub fn wrap(body: reqwest::Body) -> reqwest::Body {
        reqwest::Body::wrap(Self { body, fault: None })
    }
}

impl Body for Flushed {
    type Data = Bytes;
    type Error = reqwest::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<reqwest::Result<Frame<Bytes>>>> {
        if let Some(fault) = self.fault.take() {
            return Poll::Ready(Some(Err(fault)));
        }
        match ready!(Pin::new(&mut self.body).poll_frame(context)) {
            Some(Err(fault)) => {
                self.fault = Some(fault);
                context.waker().wake_by_ref();
                Poll::Pending
            }
            next => Poll::Ready(next),
        }
    }

    fn is_end_stream(&self) -> bool {
        self.fault.is_none() && self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
