//! The web page's connection form.

use bson::doc;
use dabble_testing::Files;
use serde_json::{Value, json};

use super::support::{
    Bucket, Mongo, MySql, Postgres, assert_kept_secret, azure_container, variable,
};
use crate::serve::{Site, Tab};
use crate::support::{Ran, Workspace};

/// As a guest, who has to bring the whole login.
fn connects_and_keeps_the_secret(form: &Value) {
    let workspace = Workspace::new()
        .env("DABBLE_TOKEN", "a-token-for-this-test")
        .env("DABBLE_LLM", "stub");
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    let other = site.tab();
    let secret = form["password"].as_str().unwrap();
    let with_password = |password: &str| {
        let mut form = form.clone();
        form["password"] = password.into();
        json!({"connection": form})
    };
    let mut replies = vec![tab.open(with_password(secret)), tab.sql("FROM orders")];
    assert_eq!(
        replies[1]["rows"][0].as_array().and_then(|row| row.last()),
        Some(&json!("7")),
        "{replies:?}"
    );
    for (wrong, kind) in [("", "usage"), (&format!("{secret}-mistyped"), "failed")] {
        assert_eq!(
            replies.push_mut(other.open(with_password(wrong)))["kind"],
            kind
        );
    }
    // What one guest logged in with is lent to no other.
    let dataset = tab.call("conversation/show", json!({}))["dataset"]["name"].take();
    assert!(
        !other
            .get("datasets")
            .to_string()
            .contains(&format!("\"name\":{dataset}"))
    );
    replies.push(tab.call("data/mend", json!({"what": "refresh"})));
    assert_eq!(replies.last().unwrap()["event"], "loaded");
    let third = site.tab();
    third.open(with_password(secret));
    assert!(!third.sql("FROM orders")["result"].is_null());
    let id = |tab: &Tab<'_>| {
        tab.call("conversation/show", json!({}))["dataset"]["id"]
            .as_str()
            .unwrap()[..8]
            .to_owned()
    };
    assert_ne!(id(&tab), id(&third), "each guest has a copy of their own");
    replies.push(tab.ask("Anything"));
    replies.extend(["conversation/show", "data/sources"].map(|route| tab.call(route, json!({}))));
    replies.extend(["~", "conversations", "datasets"].map(|path| tab.get(path)));
    // A server that has not been given the password lends no login of its own.
    let restarted = Site::start(&workspace, &[]);
    assert!(
        tab.at(&restarted)
            .sql("FROM orders")
            .to_string()
            .contains("has to be connected again")
    );
    assert_kept_secret(
        &workspace,
        &Ran {
            status: None,
            stdout: json!(replies).to_string(),
            stderr: site.stop(),
        },
        secret,
    );
}

#[test]
#[ignore = "needs Postgres"]
fn the_form_reaches_postgres() {
    let Postgres {
        url,
        password,
        host,
    } = Postgres::create("page", "CREATE TABLE orders AS SELECT 7 AS n");
    connects_and_keeps_the_secret(&json!({
        "service": "postgres", "host": host, "path": "page", "user": user_of(&url), "password": password,
    }));
}

#[test]
#[ignore = "needs MongoDB"]
fn the_form_reaches_mongodb() {
    let Mongo {
        url,
        password,
        host,
        ..
    } = Mongo::create("page", [doc! {"insert": "orders", "documents": [{"n": 7}]}]);
    connects_and_keeps_the_secret(&json!({
        "service": "mongodb", "host": host, "path": "page", "user": user_of(&url), "password": password,
        "auth_source": "admin", "tables": "orders",
    }));
}

#[test]
#[ignore = "needs MinIO"]
fn the_form_reaches_s3() {
    Bucket::create("page").put("shop/orders.csv", "n\n7\n");
    connects_and_keeps_the_secret(&json!({
        "service": "s3", "host": "page", "path": "shop/",
        "user": variable("DABBLE_TEST_S3_KEY"), "password": variable("DABBLE_TEST_S3_SECRET"),
        "endpoint": variable("DABBLE_TEST_S3"), "region": variable("DABBLE_TEST_S3_REGION"),
    }));
}

#[test]
#[ignore = "needs MySQL"]
fn the_form_reaches_mysql() {
    let database = MySql::create("page", "CREATE TABLE orders AS SELECT 7 AS n");
    connects_and_keeps_the_secret(&json!({
        "service": "mysql", "host": database.host, "path": "page", "user": "root", "password": database.password, "tls": true,
    }));
}

#[test]
#[ignore = "needs Azurite"]
fn the_form_reaches_azure() {
    let files = Workspace::new();
    azure_container("page", &files.write("d/orders.csv", "n\n7\n").path("d"));
    connects_and_keeps_the_secret(&json!({
        "service": "az", "host": "page", "user": "dabble", "password": variable("DABBLE_TEST_AZURE_KEY"),
        "endpoint": variable("DABBLE_TEST_AZURE"),
    }));
}

fn user_of(url: &str) -> &str {
    url.split([':', '/']).nth(3).unwrap()
}
