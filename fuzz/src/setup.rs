//! What stays the same through a script: the host, its adapter, the server and the settings.

use arbitrary::Arbitrary;
use ctxfold::{Config, Host};
use serde_json::json;

use crate::server::{Request, Server};
use crate::world::Weight;

/// What DSH's adapter for other providers keeps free, by its own guess of the prompt.
const CLAMP_MARGIN: u64 = 4096;
/// What that adapter reserves where nobody names a figure.
const HIDDEN_RESERVE: u64 = 32_768;

/// A byte of 0 gives the usual case of everything.
#[derive(Arbitrary, Clone, Copy, Debug, Default)]
pub struct Setup {
    /// For DSH its format, and for a host of sizes what it can do.
    pub kind: u8,
    pub server: Server,
    min_fold: u8,
    retain: u8,
    reserve: u8,
    habits: u8,
    /// The adapter clamps the output near the declared window.
    pub clamps: bool,
    /// The host knows the server's window.
    is_declared: bool,
    pruner: bool,
    compactor: bool,
    model: bool,
    unpinned: bool,
    chinese: bool,
}

impl Setup {
    pub fn config(self) -> Config {
        let settings = json!({
            "minFoldTokens": 8 * u64::from(self.min_fold),
            "retainMinTokens": 8 * u64::from(self.retain),
            "pinFirstUserMessage": !self.unpinned,
            "reportLanguage": if self.chinese { "zh" } else { "en" },
            "preflight": self.preflights(),
        });
        Config::parse(&settings).0
    }

    pub fn host(self) -> Host {
        let mut host = Host::default();
        (host.live, host.trials) = (true, self.has_trials());
        (host.pruner, host.compactor, host.model) = (self.pruner, self.compactor, self.model);
        host.adapter = self.clamps.then(|| "pi-ai".into());
        host
    }

    /// One script in four goes without, so that refusals stay common.
    pub fn preflights(self) -> bool {
        self.habits % 4 != 3
    }

    fn has_trials(self) -> bool {
        self.habits / 4 % 8 != 7
    }

    /// Without trials, nothing can tell that an unexplained refusal is about size.
    pub fn can_be_cured(self) -> bool {
        self.has_trials() || self.server.explains_itself()
    }

    pub fn declared_window(self) -> u64 {
        match (self.is_declared, self.clamps) {
            (false, _) => 1_000_000,
            (true, false) => self.server.window(),
            // These windows are so small that the margin would be most of them.
            (true, true) => self.server.window() + CLAMP_MARGIN,
        }
    }

    /// The output that the user's settings name.
    pub fn reserve(self) -> Option<u64> {
        let window = self.server.window();
        [None, Some(1024), Some(window / 2), Some(window * 2)][usize::from(self.reserve % 4)]
    }

    /// The output that the adapter reserves for a prompt of this weight.
    pub fn output(self, named: Option<u64>, prompt: Weight) -> u64 {
        if !self.clamps {
            return named.unwrap_or(0);
        }
        let guess = (prompt.units + 4800 * prompt.images) * 2 / 7;
        let spare = self.declared_window().saturating_sub(guess + CLAMP_MARGIN);
        named.unwrap_or(HIDDEN_RESERVE).min(spare.max(1))
    }

    /// Whether a request is so small that no limit, reserve or error of an estimate could speak against it.
    pub fn is_at_ease(self, request: Request) -> bool {
        request.images == 0 && request.tokens < self.server.window() / 4
    }
}
