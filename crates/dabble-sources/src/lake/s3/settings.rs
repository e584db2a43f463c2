//! Where a bucket is and who asks for it: from the URL, the standard AWS variables, then the profile.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};

use dabble_core::{Error, Result};
use object_store::aws::AmazonS3ConfigKey as Key;
use reqwest::Url;
use serde::Deserialize;

use crate::lake::service::{is_bucket_name, parse_endpoint};
use crate::live::{Address, ini, usage, variable};

/// The variables that ask for credentials from a service. Nothing is asked unless one of these is set.
const SERVICES: [&[(&str, Key)]; 4] = [
    &[
        ("AWS_WEB_IDENTITY_TOKEN_FILE", Key::WebIdentityTokenFile),
        ("AWS_ROLE_ARN", Key::RoleArn),
    ],
    &[(
        "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
        Key::ContainerCredentialsRelativeUri,
    )],
    &[
        (
            "AWS_CONTAINER_CREDENTIALS_FULL_URI",
            Key::ContainerCredentialsFullUri,
        ),
        (
            "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
            Key::ContainerAuthorizationTokenFile,
        ),
    ],
    &[("AWS_EC2_METADATA_SERVICE_ENDPOINT", Key::MetadataEndpoint)],
];

type Profile = BTreeMap<String, String>;

/// It has no `Debug`, as it holds keys.
#[derive(Clone)]
pub(super) struct Settings {
    pub bucket: String,
    /// `None` until something names one.
    pub region: Option<String>,
    /// A store other than AWS, which is addressed in path style.
    pub endpoint: Option<Url>,
    pub sign_in: SignIn,
    pub ca_bundle: Option<String>,
}

#[derive(Clone)]
pub(super) enum SignIn {
    Anonymous,
    Keys(Keys),
    /// A role, whose keys `object_store` gets with these settings.
    Role(Vec<(Key, String)>),
}

#[derive(Clone, Default, Deserialize)]
pub(super) struct Keys {
    #[serde(rename = "AccessKeyId")]
    pub id: String,
    #[serde(rename = "SecretAccessKey")]
    pub secret: String,
    #[serde(rename = "SessionToken")]
    pub token: Option<String>,
}

impl Settings {
    pub const OPTIONS: [&str; 7] = [
        "endpoint",
        "region",
        "profile",
        "anonymous",
        "access_key_id",
        "secret_access_key",
        "session_token",
    ];

    pub fn of(address: &Address) -> Result<Self> {
        let bucket = address.hosts().to_owned();
        if !is_bucket_name(&bucket) {
            return Err(usage(
                "it names no bucket",
                "write s3://bucket/prefix, and `?endpoint=URL` for a store other than AWS.",
            ));
        }
        let profile = profile(address)?;
        let setting = |option: &str, variables: &[&str], in_profile: &str| {
            let given = address.option(option).map(str::to_owned);
            given
                .or_else(|| variables.iter().find_map(|name| variable(name)))
                .or_else(|| profile.get(in_profile).cloned())
        };
        let region = setting("region", &["AWS_REGION", "AWS_DEFAULT_REGION"], "region");
        if region.as_deref().is_some_and(|region| !is_region(region)) {
            return Err(usage(
                "the region is no region's name",
                "write one such as eu-west-1.",
            ));
        }
        let endpoint = setting(
            "endpoint",
            &["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"],
            "endpoint_url",
        );
        let ca_bundle = variable("AWS_CA_BUNDLE").or_else(|| profile.get("ca_bundle").cloned());
        Ok(Self {
            bucket,
            region,
            endpoint: endpoint.as_deref().map(parse_endpoint).transpose()?,
            sign_in: sign_in(address, &profile)?,
            ca_bundle,
        })
    }

    pub fn region(&self) -> &str {
        self.region.as_deref().unwrap_or("us-east-1")
    }

    pub fn aws_endpoint(&self) -> Url {
        let region = self.region();
        let domain = match region.split('-').next() {
            Some("cn") => "amazonaws.com.cn",
            Some("eusc") => "amazonaws.eu",
            _ => "amazonaws.com",
        };
        Url::parse(&format!("https://s3.{region}.{domain}"))
            .expect("a region holds only letters, digits and dashes")
    }

    /// A dot in a bucket's name would not match the certificate of a host named after it.
    pub fn is_path_style(&self) -> bool {
        self.endpoint.is_some() || self.bucket.contains(['.', '_'])
    }
}

impl Keys {
    fn from(get: impl Fn(&str) -> Option<String>) -> Result<Option<Self>> {
        match (get("access_key_id"), get("secret_access_key")) {
            (Some(id), Some(secret)) => Ok(Some(Self {
                id,
                secret,
                token: get("session_token"),
            })),
            (None, None) => Ok(None),
            _ => Err(Error::new("only half of an access key is given")
                .hint("give both its id and its secret.")),
        }
    }

    pub fn secrets(&self) -> impl Iterator<Item = &String> {
        [&self.id, &self.secret].into_iter().chain(&self.token)
    }
}

pub(super) fn is_region(text: &str) -> bool {
    !text.is_empty()
        && !text.contains("--")
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

fn profile(address: &Address) -> Result<Profile> {
    let named = address
        .option("profile")
        .map(str::to_owned)
        .or(variable("AWS_PROFILE"));
    let name = named.as_deref().unwrap_or("default");
    let header = if name == "default" {
        name.to_owned()
    } else {
        format!("profile {name}")
    };
    let config = ini::section(ini::user_file("AWS_CONFIG_FILE", ".aws/config"), &header);
    let credentials = ini::section(
        ini::user_file("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials"),
        name,
    );
    if name != "default" && config.is_none() && credentials.is_none() {
        return Err(Error::new(format!("there is no AWS profile called {name}"))
            .hint("`aws configure list-profiles` lists them."));
    }
    Ok(config.into_iter().chain(credentials).flatten().collect())
}

fn sign_in(address: &Address, profile: &Profile) -> Result<SignIn> {
    if address.switch("anonymous")? == Some(true) {
        return Ok(SignIn::Anonymous);
    }
    let mut keys = Keys::from(|name| address.option(name).map(str::to_owned))?;
    if keys.is_none() && address.option("profile").is_none() {
        keys = Keys::from(|name| variable(&format!("AWS_{}", name.to_uppercase())))?;
    }
    if keys.is_none()
        && ["login_session", "role_arn", "sso_session", "sso_start_url"]
            .iter()
            .any(|key| profile.contains_key(*key))
    {
        // A profile in the URL overrules the variables that the command sets.
        let (flag, then) = match address.option("profile") {
            Some(name) => (
                format!(" --profile {name}"),
                ", and take `profile` out of the URL",
            ),
            None => (String::new(), ""),
        };
        let message = "the AWS profile signs in through SSO, `aws login` or a role, which dabble does not do itself";
        return Err(Error::new(message).hint(format!(
            "run `eval \"$(aws configure export-credentials{flag} --format env)\"` first{then}; or add `?anonymous=true`."
        )));
    }
    if keys.is_none() {
        keys = Keys::from(|name| profile.get(&format!("aws_{name}")).cloned())?;
    }
    match (keys, profile.get("credential_process")) {
        (Some(keys), _) => Ok(SignIn::Keys(keys)),
        (None, Some(command)) => keys_from_program(command).map(SignIn::Keys),
        (None, None) => Ok(role(variable).map_or(SignIn::Anonymous, SignIn::Role)),
    }
}

fn role(variable: impl Fn(&str) -> Option<String>) -> Option<Vec<(Key, String)>> {
    let disabled =
        variable("AWS_EC2_METADATA_DISABLED").map(|value| value.eq_ignore_ascii_case("true"));
    let services = &SERVICES[..SERVICES.len() - usize::from(disabled == Some(true))];
    let mut asked = services.iter().map(|service| {
        service
            .iter()
            .map(|(name, key)| Some((*key, variable(name)?)))
    });
    asked
        .find_map(Iterator::collect)
        .or((disabled == Some(false)).then(Vec::new))
}

fn keys_from_program(command: &str) -> Result<Keys> {
    let output = Command::new("sh")
        .args(["-c", command])
        .stdin(Stdio::null())
        .stderr(Stdio::inherit())
        .output()?;
    serde_json::from_slice(&output.stdout)
        .ok()
        .filter(|_| output.status.success())
        .ok_or_else(|| {
            Error::new("the AWS profile's credential_process gave no keys")
                .hint("run it yourself to see why.")
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_region_has_the_domain_of_its_partition() {
        for (region, host) in [
            ("eu-west-1", "s3.eu-west-1.amazonaws.com"),
            ("cn-north-1", "s3.cn-north-1.amazonaws.com.cn"),
            ("eusc-de-east-1", "s3.eusc-de-east-1.amazonaws.eu"),
        ] {
            let settings = Settings {
                bucket: "lake".to_owned(),
                region: Some(region.to_owned()),
                endpoint: None,
                sign_in: SignIn::Anonymous,
                ca_bundle: None,
            };
            assert_eq!(settings.aws_endpoint().authority(), host);
        }
    }

    #[test]
    fn a_profile_that_dabble_cannot_sign_in_with_is_not_taken_for_anonymous() {
        let address = crate::server_kinds::parse("s3://lake?profile=work")
            .unwrap()
            .unwrap();
        let profile = Profile::from([("login_session".to_owned(), "arn".to_owned())]);
        let hint = sign_in(&address, &profile).err().unwrap().hint.unwrap();
        assert!(
            hint.contains("--profile work") && hint.contains("take `profile` out"),
            "{hint}"
        );
    }

    #[test]
    fn no_service_is_asked_for_keys_unless_a_variable_says_so() {
        let asked = |set: &[(&str, &str)]| {
            let variable = |name: &str| {
                set.iter()
                    .find(|(known, _)| *known == name)
                    .map(|(_, value)| (*value).to_owned())
            };
            role(variable).map(|settings| settings.len())
        };
        let endpoint = ("AWS_EC2_METADATA_SERVICE_ENDPOINT", "x");
        assert_eq!(asked(&[]), None);
        assert_eq!(
            asked(&[
                ("AWS_ROLE_ARN", "x"),
                ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "x")
            ]),
            None
        );
        assert_eq!(
            asked(&[endpoint, ("AWS_EC2_METADATA_DISABLED", "true")]),
            None
        );
        assert_eq!(asked(&[endpoint]), Some(1));
        assert_eq!(asked(&[("AWS_EC2_METADATA_DISABLED", "false")]), Some(0));
        assert_eq!(
            asked(&[("AWS_ROLE_ARN", "x"), ("AWS_WEB_IDENTITY_TOKEN_FILE", "x")]),
            Some(2)
        );
    }
}
