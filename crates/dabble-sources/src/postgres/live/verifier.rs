//! Checks a server's certificate as libpq does. That takes some which the web does not: those of X.509's first version,
//! one that is its own root, and one that names its host only as its common name.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_name;
use rustls::crypto::{CryptoProvider, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, SignatureScheme};
use x509_cert::der::oid::db::{rfc4519::COMMON_NAME, rfc5280::ID_CE_SUBJECT_ALT_NAME};
use x509_cert::der::{Decode, Encode};
use x509_cert::{Certificate, TbsCertificate, Version};

#[derive(Debug)]
pub(super) struct Verifier {
    /// `None` encrypts without asking who the server is.
    pub chain: Option<Arc<dyn ServerCertVerifier>>,
    /// Those in the user's file of roots.
    pub trusted: Vec<CertificateDer<'static>>,
    pub checks_name: bool,
    pub crypto: Arc<CryptoProvider>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        use CertificateError::{NotValidForName, NotValidForNameContext};
        let Some(chain) = &self.chain else {
            return Ok(ServerCertVerified::assertion());
        };
        let fields = fields_of(own)?;
        if self.trusted.iter().any(|trusted| trusted == own) {
            check_dates(&fields, now)?;
        } else if fields.version == Version::V1 {
            return Err(Error::General(
                "the server's certificate is of X.509 version 1, whose chain dabble cannot check. Add that certificate \
                 itself to `sslrootcert`, or issue it again with a subjectAltName"
                    .to_owned(),
            ));
        } else {
            // The name is checked last, so that this error means that the chain was good.
            match chain.verify_server_cert(own, intermediates, name, ocsp, now) {
                Err(Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. })) => {
                }
                verdict => return verdict,
            }
        }
        if self.checks_name {
            check_name(own, &fields, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = fields_of(certificate)?
            .subject_public_key_info
            .subject_public_key;
        let schemes = self.crypto.signature_verification_algorithms.mapping.iter();
        schemes
            .filter(|(scheme, _)| *scheme == signed.scheme)
            .flat_map(|(_, algorithms)| *algorithms)
            .find_map(|algorithm| {
                algorithm
                    .verify_signature(key.raw_bytes(), message, signed.signature())
                    .ok()
            })
            .map(|()| HandshakeSignatureValid::assertion())
            .ok_or(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = fields_of(certificate)?.subject_public_key_info.to_der();
        let key = key.map_err(|_| CertificateError::BadEncoding)?;
        verify_tls13_signature_with_raw_key(
            message,
            &key.into(),
            signed,
            &self.crypto.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.crypto
            .signature_verification_algorithms
            .supported_schemes()
    }
}

fn fields_of(certificate: &CertificateDer<'_>) -> Result<TbsCertificate, Error> {
    let parsed = Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding)?;
    Ok(parsed.tbs_certificate)
}

fn check_dates(fields: &TbsCertificate, now: UnixTime) -> Result<(), Error> {
    if now.as_secs() < fields.validity.not_before.to_unix_duration().as_secs() {
        Err(CertificateError::NotValidYet.into())
    } else if now.as_secs() > fields.validity.not_after.to_unix_duration().as_secs() {
        Err(CertificateError::Expired.into())
    } else {
        Ok(())
    }
}

/// The common name counts only where there are no others.
fn check_name(
    own: &CertificateDer<'_>,
    fields: &TbsCertificate,
    host: &ServerName<'_>,
) -> Result<(), Error> {
    if fields
        .extensions
        .iter()
        .flatten()
        .any(|extension| extension.extn_id == ID_CE_SUBJECT_ALT_NAME)
    {
        return verify_server_name(&ParsedCertificate::try_from(own)?, host);
    }
    let mut attributes = fields.subject.0.iter().flat_map(|part| part.0.iter());
    let common = attributes.find(|attribute| attribute.oid == COMMON_NAME);
    let common = String::from_utf8_lossy(common.map_or(&[], |attribute| attribute.value.value()));
    let host = host.to_str();
    let wildcard = host
        .split_once('.')
        .map(|(_, domain)| format!("*.{domain}"));
    if common.eq_ignore_ascii_case(&host)
        || wildcard.is_some_and(|wildcard| common.eq_ignore_ascii_case(&wildcard))
    {
        return Ok(());
    }
    Err(Error::General(format!(
        "the certificate is for {common:?}, and not for {host}"
    )))
}
