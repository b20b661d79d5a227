//! What a host does to a request on its way to one model, as data.

/// The habits of the code that turns a surface into a request for one route.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Adapter {
    pub clamp: Option<Clamp>,
    /// Reasoning is sent whichever model wrote it.
    pub sends_foreign_reasoning: bool,
    /// The output that is reserved when nobody names a figure. No log shows it.
    pub hidden_reserve: Option<u64>,
    pub image_price: ImagePrice,
}

impl Default for Adapter {
    /// Sends everything as it is, to a provider of which nothing is known.
    fn default() -> Self {
        Self {
            clamp: None,
            sends_foreign_reasoning: true,
            hidden_reserve: None,
            image_price: ImagePrice::SAFE,
        }
    }
}

/// An adapter's own cap on the output: the declared window, less its guess of the prompt, less a margin.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Clamp {
    /// The guess counts UTF-16 units, so many to a token.
    pub units_per_token: f64,
    pub units_per_image: u64,
    pub margin: u64,
    /// Where the server has counted the last prompt, its count replaces the guess.
    pub counts_usage: bool,
}

impl Clamp {
    /// The output that a prompt of so many `units` is left with.
    pub fn output(&self, window: u64, units: u64) -> u64 {
        let prompt = (units as f64 / self.units_per_token).ceil() as u64;
        window.saturating_sub(prompt.saturating_add(self.margin))
    }

    /// The most units that a prompt may have beside so much `output`.
    pub fn room(&self, window: u64, output: u64) -> u64 {
        let prompt = window.saturating_sub(output.saturating_add(self.margin));
        (prompt as f64 * self.units_per_token) as u64
    }
}

/// How a provider charges for an image.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ImagePrice {
    /// A flat fee, and a token for so many pixels up to a largest area.
    Area {
        fee: u64,
        pixels_per_token: u64,
        most_pixels: u64,
    },
    /// A token for each square cell and each row, and two more. The image is first scaled to lie between the bounds.
    Grid {
        cell: f64,
        least_pixels: f64,
        most_tokens: u64,
    },
}

impl ImagePrice {
    /// Errs on the high side: the densest common rate by area, on top of the usual charge for one small tile.
    pub const SAFE: Self = Self::Area {
        fee: 258,
        pixels_per_token: 750,
        most_pixels: 2048 * 2048,
    };

    /// An image whose width and height are unknown is taken for a screenshot.
    pub fn tokens(self, sides: Option<(u32, u32)>) -> u64 {
        const SCREENSHOT: (u32, u32) = (1440, 900);
        let (width, height) = sides.unwrap_or(SCREENSHOT);
        match self {
            Self::Area {
                fee,
                pixels_per_token,
                most_pixels,
            } => fee + (u64::from(width) * u64::from(height)).min(most_pixels) / pixels_per_token,
            Self::Grid {
                cell,
                least_pixels,
                most_tokens,
            } => {
                let (width, height) = (f64::from(width.max(1)), f64::from(height.max(1)));
                let at_scale = |scale: f64| {
                    let cells = |side: f64| ((side * scale).floor() / cell).ceil().max(1.0);
                    (cells(height) * (cells(width) + 1.0) + 2.0) as u64
                };
                let enlarged = at_scale((least_pixels / (width * height)).sqrt().max(1.0));
                if enlarged <= most_tokens {
                    return enlarged;
                }
                // The largest grid of this shape for which rows * (columns + 1) + 2 keeps to the bound.
                let aspect = height / width;
                let columns = ((most_tokens as f64 - 2.0) / aspect + 0.25).sqrt() - 0.5;
                let rows = columns * aspect;
                if columns < 1.0 || rows < 1.0 {
                    return most_tokens;
                }
                let scale = (columns.floor() * cell / width).min(rows.floor() * cell / height);
                at_scale(scale).min(most_tokens)
            }
        }
    }
}
