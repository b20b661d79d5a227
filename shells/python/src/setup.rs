//! What the caller says once.

use std::collections::BTreeMap;

use ctxfold::{Api, Config};
use pyo3::prelude::*;

use crate::{bad_value, read};

#[pyclass(frozen)]
pub struct Setup {
    pub inner: ctxfold::Setup,
    /// Of settings that are unknown, or at odds.
    #[pyo3(get)]
    warnings: Vec<String>,
}

#[pymethods]
impl Setup {
    #[new]
    fn new(
        settings: &str,
        window: Option<u64>,
        windows: BTreeMap<String, u64>,
        fold_at: Option<u64>,
        alternating: bool,
        api: Option<&str>,
    ) -> PyResult<Self> {
        let settings = read(settings)?;
        let faults = Config::bad_values(&settings);
        if !faults.is_empty() {
            return Err(bad_value(faults.join("; ")));
        }
        let (config, warnings) = Config::parse(&settings);
        let mut inner = ctxfold::Setup::default()
            .config(config)
            .window(window)
            .fold_at(fold_at)
            .alternating(alternating);
        for (model, tokens) in windows {
            inner = inner.window_of(model, tokens);
        }
        if let Some(name) = api {
            inner = inner.api(api_named(name)?);
        }
        Ok(Self { inner, warnings })
    }
}

pub fn api_named(name: &str) -> PyResult<Api> {
    serde_json::from_value(name.into()).map_err(|error| bad_value(format!("api: {error}")))
}
