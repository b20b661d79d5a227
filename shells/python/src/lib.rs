//! The module `ctxfold._engine`. `../ctxfold/_engine.pyi` has its types.
//!
//! Records cross as JSON. Whatever may take long runs without the GIL.

mod conversation;
mod http;
mod setup;

use std::ffi::OsString;
use std::fmt::Display;

use ctxfold::text::{self, ExcerptOptions, Failure};
use ctxfold::{Config, Detection};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

fn bad_value(error: impl Display) -> PyErr {
    PyValueError::new_err(error.to_string())
}

fn read<T: DeserializeOwned>(json: &str) -> PyResult<T> {
    serde_json::from_str(json).map_err(bad_value)
}

fn write(value: impl Serialize) -> PyResult<String> {
    serde_json::to_string(&value).map_err(bad_value)
}

/// A `str` in which half a surrogate pair is no error. Output that was decoded with `surrogateescape` has such.
struct Text(String);

impl FromPyObject<'_, '_> for Text {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let text = object.cast::<pyo3::types::PyString>()?;
        Ok(Self(text.to_string_lossy().into_owned()))
    }
}

#[pyfunction]
fn estimate(py: Python<'_>, text: Text) -> u64 {
    py.detach(|| text::estimate(text.0))
}

#[pyfunction]
fn excerpt(py: Python<'_>, text: Text, tokens: u64, about: Option<Text>) -> String {
    let mut options = ExcerptOptions::new(tokens);
    options.about = about.map(|it| it.0);
    py.detach(|| text::excerpt(text.0, &options))
}

#[pyfunction]
fn classify(py: Python<'_>, failure: Text) -> PyResult<String> {
    let failure: Failure = read(&failure.0)?;
    py.detach(|| write(Detection::of(&failure, Config::default().classifier())))
}

#[pyfunction]
fn recall_tool(api: &str) -> PyResult<String> {
    write(ctxfold::recall_tool(setup::api_named(api)?))
}

#[pyfunction]
fn command_line(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| ctxfold_cli::run(arguments))
}

#[pymodule]
mod _engine {
    use ctxfold::http;
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{
        classify, command_line, conversation::Conversation, estimate, excerpt, http::Exchange,
        http::Gateway, http::Target, http::target_of, recall_tool, setup::Setup,
    };

    #[pymodule_init]
    fn constants(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("CREDENTIAL_HEADERS", http::CREDENTIAL_HEADERS)?;
        module.add("CREDENTIAL_PARAMETERS", http::CREDENTIAL_PARAMETERS)?;
        module.add("LONGEST_HOLD", http::LONGEST_HOLD.as_secs_f64())?;
        module.add("RECALL_PENDING", ctxfold::RECALL_PENDING)?;
        module.add("VERSION", env!("CARGO_PKG_VERSION"))
    }
}
