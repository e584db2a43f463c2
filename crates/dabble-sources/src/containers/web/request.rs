//! One GET, through its redirects.

use std::net::IpAddr;

use dabble_core::{Error, ErrorKind, Result};
use reqwest::header::{IF_MODIFIED_SINCE, IF_NONE_MATCH, LOCATION};
use reqwest::{Response, StatusCode, Url};

use super::cache::{Validators, place_of};
use crate::live::{Address, net};

const MOST_REDIRECTS: usize = 10;

/// The login goes only to the scheme, host and port that it was given for.
pub(super) async fn get(
    address: &Address,
    first: &Url,
    known: Option<&Validators>,
) -> Result<Response> {
    let mut url = first.clone();
    for _ in 0..=MOST_REDIRECTS {
        let mut request = net::http_client(&url, None)?.get(url.clone());
        let password = address.option("password");
        if url.origin() == first.origin() && (address.user().is_some() || password.is_some()) {
            request = request.basic_auth(address.user().unwrap_or_default(), password);
        }
        if let Some(known) = known.filter(|known| known.place == place_of(&url)) {
            request = match (&known.etag, &known.last_modified) {
                (Some(etag), _) => request.header(IF_NONE_MATCH, etag),
                (None, Some(time)) => request.header(IF_MODIFIED_SINCE, time),
                (None, None) => request,
            };
        }
        let response = request.send().await.map_err(|error| {
            net::unreachable(
                url.authority(),
                &dabble_net::root_cause(&error.without_url()),
            )
        })?;
        let location = response
            .headers()
            .get(LOCATION)
            .filter(|_| response.status().is_redirection());
        let Some(location) = location else {
            return Ok(response);
        };
        url = redirected(&url, &String::from_utf8_lossy(location.as_bytes()))?;
    }
    Err(
        Error::new(format!("it redirects over {MOST_REDIRECTS} times"))
            .hint("it may want a browser's cookies; download the file, and load that."),
    )
}

/// Where a server sends us, if it may.
fn redirected(from: &Url, location: &str) -> Result<Url> {
    let refuse = |place: &str| {
        Error::of(ErrorKind::Refused, format!("it redirects to {place}"))
            .hint("if that is meant, name the URL that it leads to.")
    };
    let mut to = from.join(location).map_err(|_| refuse("no valid URL"))?;
    if !["https", from.scheme()].contains(&to.scheme()) {
        return Err(refuse(&format!("{}://, which is less safe", to.scheme())));
    } else if is_internal(&to) && !is_internal(from) {
        return Err(refuse("an address on this machine or its network"));
    }
    // The client would send these as a login.
    _ = to.set_username("");
    _ = to.set_password(None);
    Ok(to)
}

fn is_internal(url: &Url) -> bool {
    const LOCAL_DOMAINS: [&str; 4] = [".internal", ".lan", ".local", ".localhost"];
    let host = url
        .host_str()
        .unwrap_or_default()
        .trim_matches(['[', ']', '.']);
    dabble_net::http::is_loopback(url)
        || match host.parse().map(|address: IpAddr| address.to_canonical()) {
            Ok(IpAddr::V4(ip)) => {
                ip.is_private() || ip.is_link_local() || ip.is_loopback() || ip.is_unspecified()
            }
            Ok(IpAddr::V6(ip)) => {
                ip.is_unique_local() || ip.is_unicast_link_local() || ip.is_unspecified()
            }
            Err(_) => {
                !host.contains('.') || LOCAL_DOMAINS.iter().any(|domain| host.ends_with(domain))
            }
        }
}

pub(super) fn check_status(response: &Response, address: &Address) -> Result<()> {
    let status = response.status();
    let hint = match status {
        StatusCode::OK | StatusCode::NON_AUTHORITATIVE_INFORMATION => return Ok(()),
        StatusCode::UNAUTHORIZED if address.user().is_some() => "check the user and the password.",
        StatusCode::UNAUTHORIZED => {
            "write the login into the URL, as in https://user:password@host/file."
        }
        StatusCode::FORBIDDEN => {
            "a signed link may have expired. If it takes a browser, download the file."
        }
        StatusCode::NOT_FOUND | StatusCode::GONE => "check the URL.",
        _ if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
            "try again later."
        }
        _ => "download the file, and load that.",
    };
    Err(Error::new(format!("the server answers {status}")).hint(hint))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirect_leads_nowhere_less_safe() {
        let follow = |from: &str, to| {
            redirected(&from.parse().unwrap(), to)
                .map(String::from)
                .ok()
        };
        let public = "https://example.org/a/b.csv";
        assert_eq!(
            follow(public, "c.csv").unwrap(),
            "https://example.org/a/c.csv"
        );
        assert_eq!(
            follow(public, "https://u:p@example.net/").unwrap(),
            "https://example.net/"
        );
        assert!(follow("http://10.0.0.1/", "http://10.0.0.2/").is_some());
        for to in [
            "http://example.org/",
            "file:///a.csv",
            "https://localhost/",
            "https://localhost./",
            "https://intranet/",
            "https://db.internal/",
            "https://[::ffff:127.0.0.1]/",
            "https://169.254.0.1/",
            "https://192.168.0.1/",
        ] {
            assert_eq!(follow(public, to), None, "{to}");
        }
    }
}
