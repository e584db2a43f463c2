//! The scoreboard, as `dabble bench board` prints it.

use serde_json::json;

use super::reply::Reply;
use super::visitor::Visitor;
use crate::output::board::{HEADER, lines};

pub async fn show(visitor: Visitor) -> Reply {
    visitor
        .compute(|visitor, _| {
            let board = dabble_bench::board(visitor.home());
            let rows: Vec<_> = board.rows.iter().flat_map(lines).collect();
            Ok(json!({"columns": HEADER, "rows": rows, "unreadable": board.unreadable}))
        })
        .await
}
