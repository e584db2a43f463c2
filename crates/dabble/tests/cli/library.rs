//! The library's facade, in this process.

use dabble::{Builder, ErrorKind, Event, Session, Stop, Worker};
use dabble_testing::Files;
use serde_json::json;

use crate::support::Workspace;

fn open(workspace: &Workspace) -> Session {
    workspace.write("orders.csv", "city,amount\nBrno,120\nPraha,80\n");
    let builder = Builder::new(Worker::InProcess)
        .home(workspace.home())
        .planner("builtin");
    builder
        .file(workspace.path("orders.csv"))
        .name("mine")
        .open()
        .unwrap()
}

#[test]
fn a_run_tells_its_steps_and_can_be_stopped() {
    let workspace = Workspace::new();
    let mut session = open(&workspace);
    let mut tools = Vec::new();
    let answer = session.ask_with("What is the total amount?", &Stop::new(), |event| {
        if let Event::Called { tool, .. } = event {
            tools.push(tool);
        }
    });
    assert_eq!(
        (
            answer.unwrap().text.as_str(),
            tools.last().unwrap().as_str()
        ),
        ("The total amount is 200.", "run_sql")
    );

    let stop = Stop::new();
    let stopped = session.ask_with("What is the total amount?", &stop, |_| stop.stop());
    assert_eq!(stopped.unwrap_err().kind(), ErrorKind::Stopped);
}

#[test]
fn what_a_tool_saved_is_there_when_the_name_is_opened_again() {
    let workspace = Workspace::new();
    let arguments = json!({"sql": "FROM orders WHERE amount > 100", "save_as": "large"});
    assert_eq!(
        open(&workspace)
            .call("run_sql", arguments, &Stop::new())
            .unwrap()
            .data["row_count"],
        1
    );

    let mut session = open(&workspace);
    assert_eq!(
        session.sql("SELECT city FROM large").unwrap().rows,
        [[json!("Brno")]]
    );
    assert_eq!(
        session.sql("DROP TABLE large").unwrap_err().kind(),
        ErrorKind::Query
    );
    assert_eq!(
        session
            .call("run", json!({}), &Stop::new())
            .unwrap_err()
            .kind(),
        ErrorKind::Usage
    );
}
