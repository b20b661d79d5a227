//! `ctxfold serve`: a socket around the engine's `http` module.
//!
//! [`server`] takes connections, and [`guard`] turns strangers away. [`proxy`] reads a model request within the
//! bounds of [`intake`], carries out the engine's steps against the [`upstream`], and gives its [`reply`].

mod flush;
mod guard;
mod intake;
mod metrics;
mod proxy;
mod rejection;
mod reply;
mod server;
mod upstream;

use std::convert::Infallible;
use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};

use ctxfold::http::Gateway;
use serde_json::json;
use tokio::net::TcpListener;

use self::guard::Guard;
use self::proxy::Proxy;
use self::server::Signals;
use self::upstream::Upstream;
use crate::args::Serve;
use crate::error::{Error, Result};
use crate::terminal::{BOLD, paint, warn};

const DEPENDENCE: &str = "An agent behind the proxy never sees its session fill up, so it never compacts, and the \
    session may be stuck without the proxy. Before you go on without it, run /compact in the agent while it is still \
    behind the proxy.";

/// Serves until a signal, and then ends the process.
pub fn serve(options: &Serve, wants_json: bool) -> Result<Infallible> {
    let upstream = Upstream::new(&options.upstream)?;
    let cannot_listen = |cause: std::io::Error| {
        let address = options.listen;
        let message = format!("cannot listen on {address}: {cause}. Give another --listen");
        Error::could_not("listen-failed", message)
    };
    let runtime = tokio::runtime::Runtime::new().map_err(cannot_listen)?;
    let served = runtime.block_on(async {
        let listener = TcpListener::bind(options.listen).await?;
        let (address, signals) = (listener.local_addr()?, Signals::new()?);
        announce(address, &upstream, wants_json);
        let gateway = Gateway::new(options.setup(), options.cache_mib.saturating_mul(1 << 20));
        let proxy = Proxy::new(gateway, upstream, Guard::new(options));
        server::run(listener, proxy, signals).await;
        Ok(())
    });
    served.map_err(cannot_listen)?;
    std::process::exit(0)
}

fn announce(mut address: SocketAddr, upstream: &Upstream, wants_json: bool) {
    if !address.ip().is_loopback() {
        warn(
            "other machines can reach the proxy, and their keys cross the network unencrypted; put TLS in front of it",
        );
    }
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    let url = format!("http://{address}");
    let text = if wants_json {
        json!({ "ok": true, "url": url, "upstream": upstream.base() }).to_string()
    } else {
        directions(&url, upstream)
    };
    // The proxy is of use even if nobody reads this.
    let _ = writeln!(anstream::stdout(), "{text}");
    warn(DEPENDENCE);
}

fn directions(url: &str, upstream: &Upstream) -> String {
    let openai = format!("{url}{}", upstream.version_path());
    let opencode = json!({ "provider": { "NAME": { "options": { "baseURL": openai } } } });
    format!(
        "Serving {} for {}\n\n\
         Point an agent that speaks this server's API at it:\n  \
         Claude Code, Anthropic's SDKs   ANTHROPIC_BASE_URL={url}\n  \
         Codex                           codex -c openai_base_url={openai}\n  \
         opencode, in opencode.json      {opencode}\n  \
         OpenAI's SDKs                   OPENAI_BASE_URL={openai}\n  \
         Google's SDKs                   GOOGLE_GEMINI_BASE_URL={url}\n  \
         Ollama's clients                OLLAMA_HOST={url}\n",
        paint(BOLD, url),
        upstream.base(),
    )
}
