//! Each tab's conversation and worker.

use super::*;

#[test]
fn twenty_sessions_stay_apart_while_one_is_busy() {
    let model = obedient_model();
    let workspace = Workspace::new().with_model(&model);
    let site = &Site::start(&workspace, &[]);
    let busy = site.tab();
    let running = busy.post(
        "ask",
        json!({"question": format!("Run: {ENDLESS}")})
            .to_string()
            .as_bytes(),
    );
    std::thread::scope(|scope| {
        for n in 0..20 {
            scope.spawn(move || {
                let tab = site.tab();
                tab.upload("own.csv", &format!("n\n{n}\n"));
                let answer = tab.call("ask", json!({"question": "Run: FROM own"}));
                assert_eq!(
                    answer["table"]["rows"],
                    json!([[n.to_string()]]),
                    "{answer}"
                );
                assert_eq!(
                    tab.call("datasets", json!({}))
                        .to_string()
                        .matches("\"own\"")
                        .count(),
                    1
                );
            });
        }
    });
    busy.call("stop", json!({}));
    assert!(text(running).contains(r#""outcome":"stopped""#));
}

#[test]
fn stopping_or_leaving_ends_the_query() {
    let model = Server::answering(|_| Response::openai_call("run_sql", json!({"sql": ENDLESS})));
    let workspace = Workspace::new().with_model(&model);
    workspace.config("[limits]\nquery_seconds = 600");
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    let messages = tab.start_asking();
    wait_until(|| site.workers() == 1);
    tab.call("stop", json!({}));
    assert_eq!(messages.last().unwrap()["outcome"], "stopped");
    assert_eq!(site.workers(), 0);

    drop(tab.start_asking());
    wait_until(|| {
        tab.call("runs", json!({}))
            .to_string()
            .matches("stopped")
            .count()
            == 2
    });
    assert_eq!(tab.sql("FROM first")["total"], 1);

    let _running = tab.start_asking();
    site.stop();
    assert_eq!(workspace.home().join("tmp").read_dir().unwrap().count(), 0);
}

#[test]
fn an_idle_session_is_freed_with_its_worker_and_its_files() {
    let workspace = Workspace::new();
    let site = Site::start(&workspace, &["--idle-seconds", "3"]);
    let tab = site.tab();
    tab.upload("a.csv", "n\n1\n");
    assert_eq!(tab.sql("FROM a")["total"], 1);
    wait_until(|| {
        site.workers() == 0 && workspace.home().join("tmp").read_dir().unwrap().count() == 0
    });
    assert_eq!(tab.post("datasets", b"{}").status(), 410);
}

#[test]
fn a_query_that_blows_up_costs_only_itself() {
    let workspace = Workspace::new();
    workspace.config("[limits]\nmemory_mb = 512");
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    assert_says(&tab.sql("SELECT repeat('x', 4000000000)"), "memory");
    assert_says(
        &tab.sql("SELECT n || repeat('x', 1000000) FROM range(20000000) t(n) WHERE n % 20000 = 0"),
        "memory",
    );
    assert_eq!(tab.sql("FROM first")["rows"], json!([["1"]]));
}

#[test]
fn a_follow_up_knows_the_conversation_until_it_is_cleared() {
    let model = Server::answering(|_| Response::openai_text("Noted."));
    let workspace = Workspace::new().with_model(&model);
    let site = Site::start(&workspace, &[]);
    let tab = site.tab();
    let recalls = |question: &str| {
        tab.call("ask", json!({"question": question}));
        model
            .requests()
            .last()
            .unwrap()
            .body
            .to_string()
            .contains("marmalade")
    };
    assert!(recalls("Think of marmalade") && recalls("And then?"));
    assert_eq!(
        tab.call("session", json!({}))["conversation"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    tab.call("clear", json!({}));
    assert!(!recalls("And now?"));
}
