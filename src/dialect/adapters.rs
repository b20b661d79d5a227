//! The code that hosts put between a surface and a server. DSH reaches every model but DeepSeek's through pi-ai.

use crate::model::{Adapter, Clamp, ImagePrice};

/// The name by which a shell or a reply says that pi-ai serves a route.
const PI_AI: &str = "pi-ai";
/// The same library inside pi, which hands it the server's counts too.
const PI: &str = "pi";

const PI_AI_CLAMP: Clamp = Clamp {
    units_per_token: 3.5,
    units_per_image: 4800,
    margin: 4096,
    counts_usage: false,
};

/// The output of a model whose entry names none.
const PI_AI_DEFAULT_OUTPUT: u64 = 32_768;

const DEEPSEEK_IMAGES: ImagePrice = ImagePrice::Grid {
    cell: 42.0,
    least_pixels: 544.0 * 544.0,
    most_tokens: 1024,
};

/// An adapter with no name, or an unknown one, is taken to send everything as it is.
pub(crate) fn adapter(provider: &str, name: Option<&str>) -> Adapter {
    let is_pi_ai = matches!(name, Some(PI_AI | PI));
    let clamp = Clamp {
        counts_usage: name == Some(PI),
        ..PI_AI_CLAMP
    };
    let image_price = if provider.starts_with("deepseek") {
        DEEPSEEK_IMAGES
    } else {
        ImagePrice::SAFE
    };
    Adapter {
        clamp: is_pi_ai.then_some(clamp),
        sends_foreign_reasoning: !is_pi_ai,
        hidden_reserve: is_pi_ai.then_some(PI_AI_DEFAULT_OUTPUT),
        image_price,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The figures are those of host 0.2.1's own function.
    #[test]
    fn deepseek_images_cost_what_the_host_says_and_no_other_provider_is_cheaper() {
        for (sides, tokens) in [
            ((64, 64), 184),
            ((320, 200), 200),
            ((640, 480), 206),
            ((800, 600), 317),
            ((1280, 720), 578),
            ((1920, 1080), 968),
            ((u32::MAX, 1), 1024),
        ] {
            let price = |provider| adapter(provider, None).image_price.tokens(Some(sides));
            assert_eq!(price("deepseek-official"), tokens, "{sides:?}");
            assert!(price("local") > tokens);
        }
    }
}
