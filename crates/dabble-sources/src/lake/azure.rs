//! Azure Blob Storage, and the Data Lake storage that is built on it.

use std::collections::BTreeMap;

use dabble_core::{Error, Result};
use object_store::ObjectStore;
use object_store::azure::{AzureConfigKey as Key, MicrosoftAzureBuilder};
use reqwest::Url;

use super::service::{self, Connector, Service, is_bucket_name, parse_endpoint};
use crate::kind::{Field, ServerKind};
use crate::live::{Address, Login, usage, variable};

pub(crate) const STORE: ServerKind = ServerKind {
    name: "Azure",
    schemes: &["az", "azure", "abfss", "abfs", "wasbs"],
    login: Login::Account,
    secret_variables: &[
        ("AZURE_STORAGE_KEY", "account_key"),
        ("AZURE_STORAGE_ACCOUNT_KEY", "account_key"),
        ("AccountKey", "account_key"),
        ("AZURE_STORAGE_ACCESS_KEY", "account_key"),
        ("AZURE_STORAGE_SAS_TOKEN", "sas_token"),
        ("AZURE_STORAGE_SAS_KEY", "sas_token"),
        ("SharedAccessSignature", "sas_token"),
        ("AZURE_CLIENT_SECRET", "client_secret"),
    ],
    can_be_anonymous: false,
    fields: &[
        Field::new("host", "Container", "my-lake"),
        Field::new("path", "Prefix", "exports/2024/"),
        Field::new("user", "Storage account", ""),
        Field::new("password", "Account key or SAS token", ""),
        Field::new(
            "endpoint",
            "Endpoint, if not Azure's own",
            "http://localhost:10000/devstoreaccount1",
        )
        .with_option("endpoint"),
    ],
    tls_option: None,
    open: |address, store, options| {
        super::open_copied(Container::of(address, variable)?, address, store, options)
    },
    query: None,
};

const LOG_IN: &str = "set AZURE_STORAGE_KEY, AZURE_STORAGE_SAS_TOKEN or AZURE_STORAGE_CONNECTION_STRING; or add \
                      `?login=cli` after `az login`, or `?login=managed` for the machine's identity.";

/// An application's identity, with its secret or with a token that its platform renews.
const APPLICATIONS: [[(&str, Key); 3]; 2] = [
    [
        ("AZURE_CLIENT_SECRET", Key::ClientSecret),
        ("AZURE_CLIENT_ID", Key::ClientId),
        ("AZURE_TENANT_ID", Key::AuthorityId),
    ],
    [
        ("AZURE_FEDERATED_TOKEN_FILE", Key::FederatedTokenFile),
        ("AZURE_CLIENT_ID", Key::ClientId),
        ("AZURE_TENANT_ID", Key::AuthorityId),
    ],
];

/// What `object_store` is told of a login.
type SignIn = Vec<(Key, String)>;

/// It has no `Debug`, as it holds keys.
struct Container {
    name: String,
    account: String,
    endpoint: Url,
    /// `None` for anonymous access.
    sign_in: Option<SignIn>,
}

impl Container {
    fn of(address: &Address, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let variables = |names: &[&str]| names.iter().find_map(|name| variable(name));
        let connection =
            connection_string(&variable("AZURE_STORAGE_CONNECTION_STRING").unwrap_or_default());
        // Hadoop writes `CONTAINER@ACCOUNT.dfs.core.windows.net`, and others `ACCOUNT@CONTAINER`.
        let (name, account, host) = match (address.user(), address.hosts().split_once('.')) {
            (Some(container), Some((account, _))) => (
                container,
                Some(account),
                Some(address.hosts().replace(".dfs.", ".blob.")),
            ),
            (account, _) => (address.hosts(), account, None),
        };
        if !is_bucket_name(name) {
            return Err(usage(
                "it names no container",
                "write az://container/prefix, or abfss://container@account.dfs.core.windows.net/prefix.",
            ));
        }
        let of_environment = connection.get("accountname").cloned().or(variables(&[
            "AZURE_STORAGE_ACCOUNT",
            "AZURE_STORAGE_ACCOUNT_NAME",
        ]));
        let account = account
            .or(address.option("account"))
            .or(of_environment.as_deref());
        let account = account.filter(|name| is_bucket_name(name)).ok_or_else(|| {
            usage(
                "it names no storage account",
                "add `?account=NAME`, or set AZURE_STORAGE_ACCOUNT.",
            )
        })?;

        // What the environment says of one account is not for another.
        let is_own = of_environment.as_ref().is_none_or(|name| name == account);
        let own = |field: &str, names: &[&str]| {
            connection
                .get(field)
                .cloned()
                .or(variables(names))
                .filter(|_| is_own)
        };
        let suffix = own("endpointsuffix", &[]).unwrap_or_else(|| "core.windows.net".to_owned());
        let endpoint = address.option("endpoint").map(str::to_owned);
        let endpoint = endpoint
            .or(own("blobendpoint", &["AZURE_STORAGE_ENDPOINT"]))
            .or(host)
            .unwrap_or_else(|| format!("{account}.blob.{suffix}"));
        let stored = own(
            "accountkey",
            &[
                "AZURE_STORAGE_KEY",
                "AZURE_STORAGE_ACCOUNT_KEY",
                "AZURE_STORAGE_ACCESS_KEY",
            ],
        )
        .or(own(
            "sharedaccesssignature",
            &["AZURE_STORAGE_SAS_TOKEN", "AZURE_STORAGE_SAS_KEY"],
        ));
        Ok(Self {
            name: name.to_owned(),
            account: account.to_owned(),
            endpoint: parse_endpoint(&endpoint)?,
            sign_in: sign_in(address, stored, &variable)?,
        })
    }
}

/// `stored` is the key or the SAS token that the environment has for the account.
fn sign_in(
    address: &Address,
    stored: Option<String>,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<SignIn>> {
    if address.switch("anonymous")? == Some(true) {
        return Ok(None);
    }
    let set = |(name, key): &(&str, Key)| {
        let given = address
            .option("client_secret")
            .filter(|_| *key == Key::ClientSecret);
        Some((*key, given.map(str::to_owned).or(variable(name))?))
    };
    let of_type = |name: &str| {
        let identity = set(&("AZURE_CLIENT_ID", Key::ClientId));
        Some(
            [(Key::CredentialType, name.to_owned())]
                .into_iter()
                .chain(identity)
                .collect(),
        )
    };
    let given = ["account_key", "sas_token", "password"]
        .iter()
        .find_map(|name| address.option(name));
    // One that was pasted in a connection string has the rest of that after it.
    let given = given.and_then(|secret| secret.split(';').next());
    Ok(
        match (address.option("login"), given.map(str::to_owned).or(stored)) {
            (Some("cli"), _) => of_type("azure_cli"),
            (Some("managed"), _) => of_type("managed_identity"),
            (Some(_), _) => {
                return Err(usage(
                    "there is no such `login`",
                    "write `login=cli` or `login=managed`.",
                ));
            }
            (None, Some(token)) if token.contains("sig=") => Some(vec![(Key::SasKey, token)]),
            (None, Some(key)) => Some(vec![(Key::AccessKey, key)]),
            (None, None) => APPLICATIONS
                .iter()
                .find_map(|names| names.iter().map(set).collect()),
        },
    )
}

/// Its fields, by their names in lower case.
fn connection_string(text: &str) -> BTreeMap<String, String> {
    let fields = text.split(';').filter_map(|field| field.split_once('='));
    fields
        .map(|(name, value)| (name.trim().to_lowercase(), value.trim().to_owned()))
        .collect()
}

impl Service for Container {
    fn name(&self) -> &'static str {
        STORE.name
    }

    fn options(&self) -> &'static [&'static str] {
        &[
            "account",
            "account_key",
            "anonymous",
            "client_secret",
            "endpoint",
            "login",
            "password",
            "sas_token",
        ]
    }

    fn bucket_url(&self) -> String {
        format!("az://{}", self.name)
    }

    fn server(&self) -> Url {
        self.endpoint.clone()
    }

    fn client(&self) -> Result<Box<dyn ObjectStore>> {
        service::check_secrets(self.secrets().into_iter())?;
        let builder = MicrosoftAzureBuilder::new()
            .with_account(&self.account)
            .with_container_name(&self.name)
            .with_endpoint(self.endpoint.to_string())
            .with_http_connector(Connector::to(&self.endpoint, None)?)
            .with_retry(service::retries());
        let builder = match &self.sign_in {
            Some(sign_in) => sign_in.iter().fold(builder, |builder, (key, value)| {
                builder.with_config(*key, value)
            }),
            // With no login at all, the builder would fall back on the machine's metadata service.
            None => builder
                .with_bearer_token_authorization("")
                .with_skip_signature(true),
        };
        Ok(Box::new(builder.build().map_err(service::unusable)?))
    }

    fn explain(&self, code: &str) -> Option<Error> {
        let is_denial = code.contains("Auth")
            || ["401", "403", "PublicAccessNotPermitted", "ResourceNotFound"].contains(&code);
        let error = match code {
            "ContainerNotFound" => {
                Error::new(format!("there is no container called {}", self.name))
                    .hint("check its name, and the account.")
            }
            _ if !is_denial => return None,
            _ if self.sign_in.is_none() => {
                Error::new("it is not public, and no login is set").hint(LOG_IN)
            }
            _ => Error::new(format!("the store turns the login down ({code})")).hint(
                "check the key. A token must not have expired, and must allow reading and listing.",
            ),
        };
        Some(error)
    }

    fn secrets(&self) -> Vec<&str> {
        let is_secret = |(key, _): &&(Key, String)| {
            matches!(key, Key::AccessKey | Key::SasKey | Key::ClientSecret)
        };
        let secrets = self.sign_in.iter().flatten().filter(is_secret);
        secrets.flat_map(|(_, secret)| secret.split('&')).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The account, the container, the endpoint, and how it signs in.
    fn described(url: &str, set: &[(&str, &str)]) -> String {
        let variable = |name: &str| {
            set.iter()
                .find(|(known, _)| *known == name)
                .map(|(_, value)| (*value).to_owned())
        };
        let address = crate::server_kinds::parse(url).unwrap().unwrap();
        let container = Container::of(&address, variable).unwrap();
        let sign_in = container
            .sign_in
            .map(|sign_in| format!(" {:?} {}", sign_in[0].0, sign_in[0].1));
        format!(
            "{} {} {}{}",
            container.account,
            container.name,
            container.endpoint,
            sign_in.unwrap_or_default()
        )
    }

    #[test]
    fn every_way_to_name_a_container() {
        let acme = "acme lake https://acme.blob.core.windows.net/";
        assert_eq!(
            described("abfss://lake@acme.dfs.core.windows.net/p", &[]),
            acme
        );
        assert_eq!(described("az://lake/p?account=acme", &[]), acme);
        assert_eq!(
            described("az://acme:a/b+c==@lake/p", &[]),
            format!("{acme} AccessKey a/b+c==")
        );
        let connection = "AccountName=dev;AccountKey=k==;BlobEndpoint=http://127.0.0.1:1/dev;";
        assert_eq!(
            described(
                "az://lake",
                &[("AZURE_STORAGE_CONNECTION_STRING", connection)]
            ),
            "dev lake http://127.0.0.1:1/dev AccessKey k=="
        );
    }

    #[test]
    fn a_login_is_used_only_where_it_is_meant() {
        let acme = "acme lake https://acme.blob.core.windows.net/";
        let other = [
            ("AZURE_STORAGE_ACCOUNT", "other"),
            ("AZURE_STORAGE_SAS_TOKEN", "sig=s"),
        ];
        assert_eq!(described("az://acme@lake", &other), acme);
        assert!(described("az://lake", &other).ends_with("SasKey sig=s"));
        assert_eq!(
            described("az://acme@lake", &[("AZURE_CLIENT_ID", "id")]),
            acme
        );
        assert!(described("az://acme@lake?login=managed", &[]).ends_with("managed_identity"));
    }
}
