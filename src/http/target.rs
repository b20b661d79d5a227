//! Which requests are served, as far as their heads tell.

use serde::Deserialize;

use crate::dialect::Api;

/// The headers that say who asks, and so which plan's window holds. A shell hashes their values for
/// [`Gateway::begin`](super::Gateway::begin), with the [`CREDENTIAL_PARAMETERS`] and the address's user and password.
pub const CREDENTIAL_HEADERS: &[&str] = &[
    "authorization",
    "api-key",
    "apikey",
    "x-api-key",
    "x-auth-token",
    "x-goog-api-key",
    "ocp-apim-subscription-key",
    "cf-aig-authorization",
    "x-litellm-api-key",
    "x-portkey-api-key",
    "x-portkey-virtual-key",
    // One key may serve several accounts.
    "chatgpt-account-id",
    "openai-organization",
    "openai-project",
    "x-goog-user-project",
    // It chooses the provider and its key.
    "x-portkey-config",
    // It can buy a larger window.
    "anthropic-beta",
];

/// The parameters of a query that hold a key.
pub const CREDENTIAL_PARAMETERS: &[&str] = &["key", "api-key", "api_key", "access_token"];

/// With any of these headers, the body is packed or signed, and a changed one would be refused.
const SEALS: &[&str] = &[
    "content-encoding",
    "content-digest",
    "content-md5",
    "x-amz-content-sha256",
];
/// How the schemes of AWS's signatures begin. They cover the body.
const SIGNING_SCHEME: &str = "AWS4-";

/// A request without its body, and without any secret.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct Head {
    /// Such as `POST`.
    pub method: String,
    /// The scheme, host, port and path. Leave out the query and the user, either of which may hold a key.
    pub address: String,
    /// The name of each header. A shell that unpacks the body leaves out `Content-Encoding`.
    pub header_names: Vec<String>,
    /// What stands before the first space of `Authorization`, such as `Bearer`.
    pub auth_scheme: Option<String>,
    /// The value of `Idempotency-Key`.
    pub idempotency_key: Option<String>,
}

impl Head {
    /// A head with no headers.
    pub fn new(method: impl Into<String>, address: impl Into<String>) -> Self {
        Self {
            method: method.into(),
            address: address.into(),
            ..Self::default()
        }
    }

    fn is_sealed(&self) -> bool {
        let is_seal = |name: &String| SEALS.iter().any(|seal| name.eq_ignore_ascii_case(seal));
        let scheme = self.auth_scheme.as_deref().unwrap_or_default();
        scheme.starts_with(SIGNING_SCHEME) || self.header_names.iter().any(is_seal)
    }
}

/// A request to a model, whose body may be changed.
///
/// ```
/// use ctxfold::Api;
/// use ctxfold::http::{Head, Target};
///
/// let served = |method, path| Target::of(&Head::new(method, format!("https://example.com{path}")));
/// assert_eq!(served("POST", "/v1/messages").map(|it| it.api()), Some(Api::Messages));
/// assert!(served("POST", "/v1/messages/count_tokens").is_none() && served("GET", "/v1/messages").is_none());
/// ```
#[derive(Clone, Debug)]
pub struct Target {
    pub(super) api: Api,
    address: String,
    pub(super) idempotency_key: Option<String>,
}

impl Target {
    /// There is none for a request that must pass through untouched. Its body need not be read.
    pub fn of(head: &Head) -> Option<Self> {
        let address = head.address.split(['?', '#']).next()?.trim_end_matches('/');
        let is_open = head.method.eq_ignore_ascii_case("POST") && !head.is_sealed();
        Some(Self {
            api: Api::of_path(address).filter(|_| is_open)?,
            address: address.into(),
            idempotency_key: head.idempotency_key.clone(),
        })
    }

    /// The API that answers there.
    pub fn api(&self) -> Api {
        self.api
    }

    /// What limits are learned for, beside the body's model.
    pub(super) fn endpoint(&self, credential_hash: &str) -> String {
        // Google's paths end in `:method`, and a model has one window whether it streams or not.
        let (folder, name) = self.address.rsplit_once('/').unwrap_or_default();
        let name = name.rsplit_once(':').map_or(name, |(model, _)| model);
        format!("{folder}/{name}#{credential_hash}")
    }
}
