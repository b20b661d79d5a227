//! Where a request goes.

use serde::{Deserialize, Serialize};

/// A provider and one of its models.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Route {
    /// The provider's id in the host.
    pub provider: String,
    /// The model's id.
    pub model: String,
}

impl Route {
    /// The route to `model` at `provider`.
    pub fn new(provider: impl Into<String>, model: impl Into<String>) -> Self {
        Self {
            provider: provider.into(),
            model: model.into(),
        }
    }
}
