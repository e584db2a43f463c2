//! Sets up TLS as each `sslmode` says.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use dabble_core::{Error, Result};
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::ServerCertVerifier;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::settings::Settings;
use super::verifier::Verifier;
use crate::live::variable;

pub(super) fn connector(settings: &Settings) -> Result<MakeRustlsConnect> {
    let crypto = Arc::new(dabble_net::http::crypto());
    let file = |parameter, default: &str| {
        let default =
            variable("HOME").map(|home| Path::new(&home).join(".postgresql").join(default));
        settings
            .get(parameter)
            .map(PathBuf::from)
            .or(default.filter(|file| file.exists()))
    };
    let trusts_system = settings.get("sslrootcert") == Some("system");
    let mode = settings.get("sslmode").unwrap_or("prefer");
    let mut trusted = Vec::new();
    let chain: Option<Arc<dyn ServerCertVerifier>> = match file("sslrootcert", "root.crt") {
        _ if mode == "disable" => None,
        // As in libpq, a file of roots makes `require` check the chain too.
        Some(file) if !trusts_system && (mode == "require" || mode.starts_with("verify")) => {
            let mut roots = RootCertStore::empty();
            trusted = certificates(&file)?;
            roots.add_parsable_certificates(trusted.clone());
            let verifier =
                WebPkiServerVerifier::builder_with_provider(roots.into(), crypto.clone()).build();
            Some(verifier.map_err(|error| unusable(error).reading(&file))?)
        }
        _ if trusts_system || mode.starts_with("verify") => Some(Arc::new(
            rustls_platform_verifier::Verifier::new(crypto.clone()).map_err(unusable)?,
        )),
        _ => None,
    };
    let verifier = Verifier {
        chain,
        trusted,
        checks_name: trusts_system || mode == "verify-full",
        crypto: crypto.clone(),
    };
    let builder = ClientConfig::builder_with_provider(crypto)
        .with_safe_default_protocol_versions()
        .map_err(unusable)?;
    let builder = builder
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let mut config = match file("sslcert", "postgresql.crt").zip(file("sslkey", "postgresql.key")) {
        Some((certificate, key)) if mode != "disable" => {
            let private = PrivateKeyDer::from_pem_file(&key)
                .map_err(|error| unusable(error).reading(&key))?;
            builder
                .with_client_auth_cert(certificates(&certificate)?, private)
                .map_err(unusable)?
        }
        _ => builder.with_no_client_auth(),
    };
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(MakeRustlsConnect::new(config))
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_file_iter(file)
        .and_then(Iterator::collect)
        .map_err(|error| unusable(error).reading(file))
}

fn unusable(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot set up TLS: {cause}"))
        .hint("`sslrootcert`, `sslcert` and `sslkey` name PEM files.")
}
