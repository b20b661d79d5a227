//! A shell's own errors, in the shape that each API's clients read.

use serde_json::json;

use crate::dialect::Api;

/// The JSON body of an error that goes out with this status.
///
/// ```
/// let body = ctxfold::http::error_body(ctxfold::Api::Messages, 413, "Send less.");
/// assert!(body.contains(r#""type":"request_too_large""#));
/// ```
pub fn error_body(api: Api, status: u16, message: &str) -> String {
    let (kind, google_kind) = match status {
        403 => ("permission_error", "PERMISSION_DENIED"),
        413 => ("request_too_large", "INVALID_ARGUMENT"),
        500.. => ("api_error", "UNAVAILABLE"),
        _ => ("invalid_request_error", "INVALID_ARGUMENT"),
    };
    let body = match api {
        Api::Chat | Api::Responses => {
            json!({ "error": { "message": message, "type": kind, "param": null, "code": kind } })
        }
        Api::Messages => json!({ "type": "error", "error": { "type": kind, "message": message } }),
        Api::Gemini => {
            json!({ "error": { "code": status, "message": message, "status": google_kind } })
        }
        Api::Ollama => json!({ "error": message }),
    };
    body.to_string()
}
