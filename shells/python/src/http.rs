//! The engine's `http` module, for the two clients.

use std::sync::Mutex;

use ctxfold::http::{self, Step};
use pyo3::prelude::*;

use crate::setup::Setup;
use crate::{read, write};

#[pyclass(frozen)]
pub struct Target(http::Target);

#[pyfunction]
pub fn target_of(head: &str) -> PyResult<Option<Target>> {
    Ok(http::Target::of(&read(head)?).map(Target))
}

#[pyclass(frozen)]
pub struct Gateway(http::Gateway);

#[pymethods]
impl Gateway {
    #[new]
    fn new(setup: &Setup, max_bytes: Option<usize>) -> Self {
        let max_bytes = max_bytes.unwrap_or(http::Gateway::DEFAULT_MAX_BYTES);
        Self(http::Gateway::new(setup.inner.clone(), max_bytes))
    }

    fn begin(
        &self,
        py: Python<'_>,
        target: &Target,
        credential_hash: &str,
        body: &[u8],
        now_ms: u64,
    ) -> Option<Exchange> {
        py.detach(|| {
            let body = str::from_utf8(body).ok()?.to_owned();
            let exchange = self
                .0
                .begin(target.0.clone(), credential_hash, body, now_ms)?;
            Some(Exchange(Mutex::new(Some(exchange))))
        })
    }
}

/// There is none inside once it is closed.
#[pyclass(frozen)]
pub struct Exchange(Mutex<Option<http::Exchange>>);

impl Exchange {
    fn with<T: Default + Send>(
        &self,
        py: Python<'_>,
        job: impl FnOnce(&mut http::Exchange) -> T + Send,
    ) -> T {
        py.detach(|| self.0.lock().ok()?.as_mut().map(job))
            .unwrap_or_default()
    }
}

/// A step as the name of its kind, and for `deliver` the reply's place.
fn named(step: Step) -> (&'static str, usize) {
    match step {
        Step::Hold => ("hold", 0),
        Step::Send => ("send", 0),
        Step::Deliver { nth } => ("deliver", nth),
    }
}

#[pymethods]
impl Exchange {
    fn request(&self, py: Python<'_>) -> Option<(Vec<u8>, Option<String>)> {
        let changed = self.with(py, http::Exchange::request)?;
        Some((changed.body.into_bytes(), changed.idempotency_key))
    }

    fn head(&self, py: Python<'_>, status: u16, reason: &str) {
        self.with(py, |it| it.head(status, reason));
    }

    /// No chunk means the end of the body.
    fn take(&self, py: Python<'_>, chunk: Option<&[u8]>) -> (&'static str, usize) {
        self.with(py, |it| match chunk {
            Some(chunk) => named(it.chunk(chunk)),
            None => named(it.end()),
        })
    }

    fn release(&self, py: Python<'_>) -> (&'static str, usize) {
        self.with(py, |it| named(it.release()))
    }

    fn is_watching(&self, py: Python<'_>) -> bool {
        self.with(py, |it| it.is_watching())
    }

    fn headers(&self, py: Python<'_>) -> Vec<(&'static str, String)> {
        self.with(py, |it| it.headers())
    }

    fn take_folds(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        self.with(py, http::Exchange::take_folds)
            .iter()
            .map(write)
            .collect()
    }

    fn take_obstacle(&self, py: Python<'_>) -> Option<String> {
        self.with(py, http::Exchange::take_obstacle)
    }

    fn close(&self, py: Python<'_>) {
        py.detach(|| drop(self.0.lock().map(|mut it| it.take())));
    }
}
