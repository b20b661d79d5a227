use crate::budget::{Detection, starved};
use crate::text::{Classifier, Failure};

fn read(status: Option<u16>, code: Option<&str>, message: &str) -> Detection {
    let failure = Failure {
        message: message.into(),
        code: code.map(Into::into),
        status,
    };
    Detection::of(&failure, &Classifier::default())
}

#[test]
fn a_refusal_is_unexplained_if_it_blames_the_request_and_names_no_cause() {
    for (status, code, message, is_unexplained) in [
        (Some(400), None, "Something is off.", true),
        (Some(422), None, "Something is off.", true),
        (
            Some(503),
            Some("invalid_request"),
            "Something is off.",
            false,
        ),
        (
            None,
            Some("Invalid_Request_Error"),
            "Something is off.",
            true,
        ),
        (None, Some("other"), "Something is off.", false),
        (
            Some(400),
            None,
            "prompt is too long: 9000 tokens > 8000 maximum",
            false,
        ),
    ] {
        let detection = read(status, code, message);
        assert_eq!(
            detection.is_unexplained_refusal(),
            is_unexplained,
            "{status:?} {code:?} {message}"
        );
    }
}

#[test]
fn figures_are_evidence_in_their_own_unit_alone() {
    let evidence = read(
        Some(400),
        None,
        "prompt is too long: 9000 tokens > 8000 maximum",
    )
    .evidence;
    assert_eq!(
        (
            evidence.request_tokens,
            evidence.window_tokens,
            evidence.payload_bytes
        ),
        (Some(9000), Some(8000), None)
    );
}

#[test]
fn a_starved_reply_is_an_overflow() {
    let detection = Detection::of(&starved(), &Classifier::default());
    assert!(detection.overflow && detection.is_starved());
}
