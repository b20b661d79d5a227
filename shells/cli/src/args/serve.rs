//! The options of `serve`.

use std::net::{SocketAddr, ToSocketAddrs};

use clap::Args;
use ctxfold::Setup;
use ctxfold::tools::size;

use super::Settings;

#[derive(Args)]
pub struct Serve {
    /// The model server, such as https://api.anthropic.com
    #[arg(long, value_name = "URL")]
    pub upstream: String,
    /// Where to listen. Port 0 takes a free one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:3653", value_parser = address)]
    pub listen: SocketAddr,
    /// The window in tokens of every model, or of one: 128k or MODEL=128k. May be repeated [default: as the server shows]
    #[arg(long, value_name = "[MODEL=]N", value_parser = window)]
    window: Vec<(Option<String>, u64)>,
    /// Fold a request above so many tokens, though it would fit, to save cost
    #[arg(long, value_name = "N", value_parser = size)]
    fold_at: Option<u64>,
    /// Keep user and assistant in strict turns, as some chat templates demand
    #[arg(long)]
    alternating: bool,
    /// A further name by which clients reach the proxy. May be repeated
    #[arg(long, value_name = "NAME")]
    pub allow_host: Vec<String>,
    /// A web page that may use the proxy, such as http://localhost:5173. May be repeated
    #[arg(long, value_name = "ORIGIN")]
    pub allow_origin: Vec<String>,
    /// Memory for remembered conversations. One that is forgotten is folded anew
    #[arg(long, value_name = "N", default_value_t = ctxfold::http::Gateway::DEFAULT_MAX_BYTES >> 20)]
    pub cache_mib: usize,
    #[command(flatten)]
    settings: Settings,
}

impl Serve {
    pub fn setup(&self) -> Setup {
        let setup = Setup::default()
            .config(self.settings.config())
            .fold_at(self.fold_at)
            .alternating(self.alternating);
        let with_window = |setup: Setup, (model, tokens): &(Option<String>, u64)| match model {
            Some(model) => setup.window_of(model, *tokens),
            None => setup.window(*tokens),
        };
        self.window.iter().fold(setup, with_window)
    }
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let first = text.to_socket_addrs().ok().and_then(|mut all| all.next());
    first.ok_or_else(|| "give an address and a port, such as 127.0.0.1:3653".into())
}

fn window(text: &str) -> Result<(Option<String>, u64), String> {
    match text.rsplit_once('=') {
        Some((model, tokens)) => Ok((Some(model.trim().into()), size(tokens)?)),
        None => Ok((None, size(text)?)),
    }
}
