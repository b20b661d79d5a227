//! The functions of a plain text, which comes as the call's attachment.

use ctxfold::Detection;
use ctxfold::text::{self, ExcerptOptions};
use serde_json::from_str;

use crate::boundary::attachment;
use crate::reply;

exports! {
    detect(engine, _, failure) {
        reply(Detection::of(&from_str(failure)?, engine.config.classifier()))
    }
    estimate(_, _, _) {
        reply(text::estimate(attachment()))
    }
    excerpt(_, _, wishes) {
        let (tokens, about) = from_str(wishes)?;
        let mut options = ExcerptOptions::new(tokens);
        options.about = about;
        reply(text::excerpt(attachment(), &options))
    }
}
