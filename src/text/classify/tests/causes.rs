//! What is read from a refusal that is no overflow, and from a status that only the text states.

use super::{Cause, read};
use crate::text::{ImageFault, OtherCause};

#[test]
fn a_status_may_lead_the_text() {
    let guessed = Some("CONTEXT_WINDOW_EXCEEDED");
    for (code, text, status, kind) in [
        (None, "413 status code (no body)", Some(413), Cause::Payload),
        (None, "413 ", Some(413), Cause::Payload),
        (
            None,
            "413 <html><h1>Nope</h1></html>",
            Some(413),
            Cause::Payload,
        ),
        (
            None,
            "Gateway error (413): declined",
            Some(413),
            Cause::Payload,
        ),
        (
            guessed,
            r#"429 {"error":{"message":"token limit exceeded"}}"#,
            Some(429),
            Cause::Other,
        ),
        (
            guessed,
            "429: the prompt is too long",
            Some(429),
            Cause::Other,
        ),
        (
            guessed,
            "429 context window exceeded, try again later",
            Some(429),
            Cause::Other,
        ),
        (
            None,
            "Error code: 402 - prompt tokens limit exceeded: 9000 > 6000",
            Some(402),
            Cause::Other,
        ),
        (
            None,
            "429 tokens are too many for this context",
            None,
            Cause::Context,
        ),
        (
            Some("MALFORMED_RESPONSE"),
            "unknown stop reason: model_context_window_exceeded",
            None,
            Cause::Context,
        ),
        (
            Some("MALFORMED_RESPONSE"),
            "malformed response (unexpected finish_reason model_context_window_exceeded)",
            None,
            Cause::Context,
        ),
    ] {
        let got = read(None, code, text);
        assert_eq!((got.effective_status, got.kind), (status, kind), "{text}");
    }
    assert_eq!(read(Some(500), None, "413 no").effective_status, Some(500));
    assert!(read(None, None, "400 status code (no body)").body_lost);
}

#[test]
fn other_causes_are_named() {
    for (text, cause) in [
        ("Too many requests", OtherCause::Rate),
        ("Your balance is too low", OtherCause::Billing),
        ("The API key is wrong", OtherCause::Access),
        ("403 no", OtherCause::Access),
        ("The upstream timed out", OtherCause::Timeout),
        ("tool_use ids must be unique", OtherCause::Pairing),
        ("temperature must be below 2", OtherCause::Parameter),
        ("Unsupported parameter: 'store'", OtherCause::Parameter),
        (
            "The range of max_tokens is [1, 8192]",
            OtherCause::Parameter,
        ),
        ("Invalid schema for function 'read'", OtherCause::Parameter),
        (
            "The reasoning_content must be passed back",
            OtherCause::Parameter,
        ),
        ("Blocked by the content filter", OtherCause::Filter),
        ("Maximum call stack size exceeded", OtherCause::Server),
    ] {
        let got = read(None, None, text);
        assert_eq!(got.other_cause, Some(cause), "{text}");
        assert!(!got.is_unexplained());
    }
}

#[test]
fn some_refusals_explain_nothing() {
    for text in [
        "",
        "400 status code (no body)",
        r#"400 {"error":{"type":"invalid_request_error","message":"X17: turned down by this route's rules"}}"#,
        "InvalidParameter: one or more parameters are invalid",
        "Something went wrong. Please try again later.",
        "Provider returned error (temperature=0.7, attempt 2/3)",
        "请求参数错误",
    ] {
        assert!(
            read(Some(400), Some("INVALID_REQUEST"), text).is_unexplained(),
            "{text}"
        );
    }
}

#[test]
fn a_cap_on_images() {
    for (text, cap, sent) in [
        (
            "400 Too much media: 2 document pages + 61 images > 60",
            Some(60),
            Some(61),
        ),
        (
            "At most 1 image(s) may be provided in one request",
            Some(1),
            None,
        ),
        (
            "500 too many images in the input, max allowed is 12",
            Some(12),
            None,
        ),
        (
            "Too many images: 9 images provided, but the maximum is 8 images.",
            Some(8),
            Some(9),
        ),
        (
            "Image count 12 exceeds limit 8 per request",
            Some(8),
            Some(12),
        ),
        ("Exceeded the maximum number of images (50)", Some(50), None),
        ("This model supports up to 5 images", Some(5), None),
        ("图片数量超过限制，最多 10 张", Some(10), None),
        ("Too many images", None, None),
        ("This model does not support image input", Some(0), None),
    ] {
        let got = read(None, None, text);
        assert_eq!(got.image, Some(ImageFault::TooMany { cap, sent }), "{text}");
        assert_eq!(
            (got.kind, got.other_cause),
            (Cause::Other, Some(OtherCause::Image))
        );
    }
}

#[test]
fn one_rejected_image() {
    let none = [None; 5];
    for (text, [message, block, number, max_bytes, max_pixels]) in [
        (
            "messages.12.content.1.image.source: image exceeds 5 MB maximum",
            [Some(12), Some(1), None, Some(5 << 20), None],
        ),
        (
            "messages[7].content[2]: the image's width is above the maximum of 8000 pixels",
            [Some(7), Some(2), None, None, Some(8000)],
        ),
        (
            "Invalid image at index 3",
            [None, None, Some(3), None, None],
        ),
        ("Image 2 is too large", [None, None, Some(2), None, None]),
        ("Could not process image", none),
        ("Failed to decode image: unknown format", none),
        ("The image format is not supported", none),
        ("图片解析失败", none),
    ] {
        let fault = ImageFault::Rejected {
            message,
            block,
            number,
            max_bytes,
            max_pixels,
        };
        assert_eq!(read(Some(400), None, text).image, Some(fault), "{text}");
    }
    for text in [
        "Too many images per minute",
        "The request images exceed the route budget",
        "Image and text exceed the context",
    ] {
        assert_eq!(read(Some(400), None, text).image, None, "{text}");
    }
}
