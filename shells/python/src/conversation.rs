//! One conversation. Its methods go by name, with their argument and answer as JSON.

use std::sync::Mutex;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::setup::Setup;
use crate::{Text, bad_value, read, write};

#[pyclass(frozen)]
pub struct Conversation(Mutex<ctxfold::Conversation>);

#[pymethods]
impl Conversation {
    #[new]
    fn new(setup: &Setup) -> Self {
        Self(Mutex::new(ctxfold::Conversation::new(setup.inner.clone())))
    }

    fn call(&self, py: Python<'_>, method: &str, argument: Text, now_ms: u64) -> PyResult<String> {
        py.detach(|| {
            let stopped =
                |_| PyRuntimeError::new_err("the engine has failed; start a new Conversation");
            let mut conversation = self.0.lock().map_err(stopped)?;
            conversation.set_time(now_ms);
            call(&mut conversation, method, argument.0)
        })
    }
}

fn call(it: &mut ctxfold::Conversation, method: &str, json: String) -> PyResult<String> {
    match method {
        "fit" => write(it.fit(json).map_err(bad_value)?),
        "update" => write(it.update(json).map_err(bad_value)?),
        "load" => write(it.load(&json).map_err(bad_value)?),
        "body" => Ok(it.body().into_owned()),
        "save" => Ok(it.save()),
        "is_changed" => write(it.is_changed()),
        "api" => write(it.api()),
        "refused" => write(it.refused(read(&json)?)),
        "accepted" => write(it.accepted(read(&json)?)),
        "status" => write(it.status()),
        "show" => write(it.show(read(&json)?)),
        "rescue" => write(it.rescue()),
        "fold" => write(it.fold(read(&json)?)),
        "steer" => write(it.steer(read(&json)?)),
        "undo" => write(it.undo()),
        "checkpoint" => write(it.checkpoint(read::<Option<String>>(&json)?.as_deref())),
        "recall" => {
            let recalled = it.recall(read(&json)?);
            write((&recalled, recalled.to_string()))
        }
        "rewind" => {
            let rewound = it.rewind(read::<Option<String>>(&json)?.as_deref());
            let error = rewound
                .as_ref()
                .err()
                .map(|error| (error, error.to_string()));
            write((rewound.as_ref().ok(), error))
        }
        other => Err(bad_value(format!("a conversation has no method {other}"))),
    }
}
