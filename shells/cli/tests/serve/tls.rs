//! Only on Linux does a variable name the root certificates.

use std::convert::Infallible;
use std::sync::Arc;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;
use tokio_rustls::TlsAcceptor;

use crate::rig::{self, CHAT, Proxy, history};
use crate::{DONE, ask, reply};

#[tokio::test]
async fn the_upstream_must_show_a_certificate_that_the_system_trusts() {
    let [own, other] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap());
    let key = PrivatePkcs8KeyDer::from(own.signing_key.serialize_der());
    let config = ServerConfig::builder_with_provider(rig::crypto());
    let config = config
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth();
    let config = config.with_single_cert(vec![own.cert.der().clone()], key.into());
    let acceptor = TlsAcceptor::from(Arc::new(config.unwrap()));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            if let Ok(stream) = acceptor.accept(stream).await {
                let service = service_fn(|_| async { Ok::<_, Infallible>(reply(200, DONE)) });
                tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
            }
        }
    });

    for (trusted, status) in [(own, 200), (other, 502)] {
        let roots = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&roots, trusted.cert.pem()).unwrap();
        let proxy = Proxy::of(rig::command(&url, &[]).env("SSL_CERT_FILE", roots.path()));
        let (got, text) = ask(proxy.post(CHAT, history("ada", 1))).await;
        assert_eq!(got, status, "{text}");
    }
}
