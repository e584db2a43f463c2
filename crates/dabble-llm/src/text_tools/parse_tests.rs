use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::Expect::{NativeCalls, TextCalls};
use super::*;

const CALL: &str = r#"{"name": "run_sql", "arguments": {"sql": "SELECT 1"}}"#;

fn tools() -> Vec<ToolSpec> {
    let kinds = [
        ("sql", "string"),
        ("limit", "integer"),
        ("tables", "array"),
        ("save", "boolean"),
    ];
    let schema = json!({"properties": Value::from_iter(kinds.map(|(name, kind)| (name, json!({"type": kind}))))});
    ["run_sql", "plot"]
        .map(|name| ToolSpec {
            name: name.into(),
            description: String::new(),
            schema: schema.clone(),
        })
        .into()
}

/// The text that is kept, and each call as `name arguments`. `CALL_JSON` in `text` stands for a good call.
fn read(text: &str, expect: Expect) -> (String, Vec<String>) {
    let text = text.replace("CALL_JSON", CALL);
    let (kept, calls) = split(&text, &tools(), expect);
    let show = |call: &ToolCall| match &call.arguments {
        Ok(arguments) => format!("{} {arguments}", call.name),
        Err(_) => format!("{} malformed", call.name),
    };
    (kept.to_owned(), calls.iter().map(show).collect())
}

#[test]
fn each_way_to_write_a_call_is_read() {
    for text in [
        "CALL_JSON",
        "[CALL_JSON]",
        "```json\nCALL_JSON\n```",
        "```\nCALL_JSON```",
        "<tool_call>CALL_JSON</tool_call>\nI will wait.",
        "<tool_call>\nCALL_JSON",
        "<tool_call>\n```json\nCALL_JSON\n```\n</tool_call>",
        "<function_call>CALL_JSON</function_call>",
        "<tools>\nCALL_JSON\n</tools>",
        "<function=run_sql>\n<parameter=sql>\nSELECT 1\n</parameter>\n</function>\n</tool_call>",
        "<tool_call>\n<function=run_sql>\n<parameter=sql>\nSELECT 1\n</function>\n</tool_call>",
        r#"<function=run_sql>{"sql": "SELECT 1"}</function>"#,
        r#"<function_calls><invoke name="run_sql"><parameter name="sql">SELECT 1</parameter></invoke></function_calls>"#,
        "<tool_call>run_sql\n<arg_key>sql</arg_key>\n<arg_value>SELECT 1</arg_value>\n</tool_call>",
        r#"[TOOL_CALLS]run_sql[ARGS]{"sql": "SELECT 1"}"#,
        "[TOOL_CALLS] [CALL_JSON]",
        r#"<|python_tag|>{"name": "run_sql", "parameters": {"sql": "SELECT 1"}}"#,
        r#"{"tool": "run_sql", "args": {"sql": "SELECT 1"}}"#,
        r#"<tool_call>{"name": "run_sql", "sql": "SELECT 1"}</tool_call>"#,
        r#"{"tool_calls": [{"id": "1", "function": {"name": "run_sql", "arguments": "{\"sql\": \"SELECT 1\"}"}}]}"#,
        "<tool_call>CALL_JSON</tool_call>\n<tool_result>7</tool_result>\n<tool_call>CALL_JSON</tool_call>",
    ] {
        for (preamble, expect) in [
            ("", NativeCalls),
            ("", TextCalls),
            ("Let me look.", NativeCalls),
            ("Let me look.", TextCalls),
        ] {
            let wanted = (
                preamble.to_owned(),
                vec![r#"run_sql {"sql":"SELECT 1"}"#.to_owned()],
            );
            assert_eq!(
                read(&format!("{preamble}\n{text}"), expect),
                wanted,
                "{text} with {expect:?}"
            );
        }
    }
}

#[test]
fn a_form_that_we_do_not_know_is_told_by_the_name_of_its_tool() {
    for text in [
        "run_sqlARGUMENTS",
        "Action: run_sql\nAction Input: ARGUMENTS",
        "<TOOLCALL>[CALL_JSON]</TOOLCALL>",
        "<|tool_call|>[CALL_JSON]",
        r#"<|START_ACTION|>[{"tool_call_id": "0", "tool_name": "run_sql", "parameters": ARGUMENTS}]<|END_ACTION|>"#,
        "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>run_sql<｜tool▁sep｜>ARGUMENTS<｜tool▁call▁end｜>",
        "<|tool_call_begin|>functions.run_sql:0<|tool_call_argument_begin|>ARGUMENTS<|tool_call_end|>",
        "<|channel|>commentary to=functions.run_sql <|constrain|>json<|message|>ARGUMENTS<|call|>",
    ] {
        let text = format!("Looking.\n{text}").replace("ARGUMENTS", r#"{"sql": "SELECT 1"}"#);
        assert_eq!(
            read(&text, NativeCalls),
            (
                "Looking.".into(),
                vec![r#"run_sql {"sql":"SELECT 1"}"#.into()]
            ),
            "{text}"
        );
    }
    for text in [
        r#"[run_sql(sql="SELECT count(*) FROM t")]"#,
        "```tool_code\nprint(run_sql(sql='SELECT 1'))\n```",
        r#"Let me check. <tool_call>run_sql(sql="SELECT 1")</tool_call>"#,
    ] {
        assert_eq!(read(text, NativeCalls).1, ["run_sql malformed"], "{text}");
    }
    assert_eq!(
        read("Let me check. <function=run_sql", NativeCalls).1.len(),
        1
    );
}

#[test]
fn an_answer_may_name_a_tool() {
    for text in [
        r#"I used run_sql(sql="SELECT 1") and got 1."#,
        "See the plot(s)",
        r#"The plot is {"sql": 1}"#,
        r#"plot: {"genre": "drama"}"#,
        r#"subplot{"sql": "x"}"#,
    ] {
        assert_eq!(read(text, NativeCalls), (text.into(), vec![]));
    }
}

#[test]
fn several_calls_keep_their_order() {
    for text in [
        r#"<tool_call>CALL_JSON</tool_call> <tool_call>{"name": "plot"}</tool_call>"#,
        r#"<tool_call>CALL_JSON {"name": "plot"}</tool_call>"#,
        r#"CALL_JSON; {"name": "plot", "arguments": {}}"#,
        "```json\nCALL_JSON\n```\n```json\n{\"tool\": \"plot\"}\n```",
        "```json\nCALL_JSON\n{\"tool\": \"plot\"}\n```",
    ] {
        assert_eq!(
            read(text, NativeCalls),
            (
                String::new(),
                vec![r#"run_sql {"sql":"SELECT 1"}"#.into(), "plot {}".into()]
            ),
            "{text}"
        );
    }
}

#[test]
fn an_answer_that_holds_json_is_no_call() {
    for text in [
        r#"{"name": "Ann", "age": 3}"#,
        r#"{"name": "plot"}"#,
        r#"[{"name": "plot", "count": 3}]"#,
        r#"{"name": "plot", "description": "Draws", "parameters": {}}"#,
        r#"{"name": "resize", "parameters": {"width": 3}}"#,
        r#"{"last_logged": CALL_JSON}"#,
        "The job is:\n```json\n{\"name\": \"resize\", \"arguments\": {}}\n```",
        "I sent CALL_JSON and got 1.",
        "No <tool_call> is needed: the set is {1, 2}.",
    ] {
        for expect in [NativeCalls, TextCalls] {
            assert_eq!(
                read(text, expect),
                (text.replace("CALL_JSON", CALL), vec![]),
                "{expect:?}"
            );
        }
    }
}

#[test]
fn a_call_in_the_middle_of_a_text_counts_only_where_text_calls_were_asked_for() {
    let text = "```json\nCALL_JSON\n```\nThat should tell us.";
    assert_eq!(read(text, TextCalls).1, [r#"run_sql {"sql":"SELECT 1"}"#]);
    assert!(read(text, NativeCalls).1.is_empty());
}

#[test]
fn a_call_that_cannot_be_run_is_still_no_answer() {
    for (text, call) in [
        (
            r#"<tool_call>{"name": "drop_all", "arguments": {}}</tool_call>"#,
            "drop_all {}",
        ),
        (r#"{"name": "drop_all", "arguments": {}}"#, "drop_all {}"),
        ("<function=drop_all></function>", "drop_all {}"),
        (
            "<function=run_sql><parameter=sql>SELECT 1",
            "run_sql malformed",
        ),
        (
            "<tool_call>run the query please</tool_call>",
            "unnamed_tool malformed",
        ),
        ("Let me look.\n<tool_call>", "unnamed_tool malformed"),
        (
            "<|tool_calls_section_begin|><|tool_call_begin|>functions.run_sql:0",
            "unnamed_tool malformed",
        ),
    ] {
        for expect in [NativeCalls, TextCalls] {
            assert_eq!(read(text, expect).1, [call], "{text}");
        }
    }
}

#[test]
fn values_in_markup_take_the_types_of_the_schema() {
    let values = [
        ("sql", "\n12\n  < 13\n"),
        ("limit", "12"),
        ("tables", "[\"a\"]"),
        ("save", "True"),
        ("other", "1"),
    ];
    let parameters: String = values
        .map(|(name, value)| format!("<parameter={name}>{value}</parameter>"))
        .concat();
    assert_eq!(
        read(
            &format!("<function=plot>{parameters}</function>"),
            NativeCalls
        )
        .1,
        [r#"plot {"sql":"12\n  < 13","limit":12,"tables":["a"],"save":true,"other":"1"}"#]
    );
}

#[test]
fn a_broken_call_keeps_its_name_and_its_text() {
    for raw in [
        r#"{"name": "run_sql", "arguments": {"sql": "SELECT"#,
        r#"{"name": "run_sql", "arguments": {"sql": "SELECT 1"}"#,
        "{'name': 'run_sql', 'arguments': {'sql': 'SELECT 1'}}",
    ] {
        for text in [raw.to_owned(), format!("<tool_call>{raw}</tool_call>")] {
            let (_, calls) = split(&text, &tools(), TextCalls);
            assert_eq!(
                calls,
                [ToolCall {
                    id: String::new(),
                    name: "run_sql".into(),
                    arguments: Err(raw.into())
                }],
                "{text}"
            );
        }
    }
}

#[test]
fn raw_line_breaks_in_sql_are_forgiven() {
    let (_, calls) = read(
        "{\"name\": \"run_sql\", \"arguments\": {\"sql\": \"SELECT\n\t1\"}}",
        TextCalls,
    );
    assert_eq!(calls, [r#"run_sql {"sql":"SELECT\n\t1"}"#]);
}

/// Text made of the pieces that the parser looks for, which random characters would almost never hit.
fn debris() -> impl Strategy<Value = String> {
    let pieces = vec![
        "<tool_call>",
        "</tool_call>",
        "[TOOL_CALLS]",
        "<tool_result>",
        "<function=run_sql>",
        "</function>",
        "<parameter=sql>",
        "</parameter>",
        "<invoke name=",
        "run_sql<arg_key>",
        "[ARGS]",
        ">",
        "<think>",
        "</think>",
        "```",
        "json",
        "{",
        "}",
        "[",
        "]",
        "\"",
        "'",
        "\\",
        ":",
        ",",
        " ",
        "\n",
        "\"name\"",
        "\"run_sql\"",
        "\"arguments\"",
        "é",
        "\u{2003}",
        CALL,
    ];
    let piece = prop_oneof![9 => prop::sample::select(pieces).prop_map(String::from), 1 => any::<char>().prop_map(String::from)];
    prop::collection::vec(piece, 0..24).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_is_either_kept_whole_or_yields_named_calls(text in debris()) {
        prop_assert!(crate::think::strip(&text).len() <= text.len());
        prop_assert!(text.starts_with(before_calls(&text)));
        for expect in [NativeCalls, TextCalls] {
            let (kept, calls) = split(&text, &tools(), expect);
            prop_assert_eq!(calls.is_empty(), kept == text);
            prop_assert!(calls.iter().all(|call| !call.name.is_empty() && call.arguments.iter().all(Value::is_object)));
        }
    }

    #[test]
    fn a_written_call_reads_back_whatever_its_arguments_hold(sql in debris()) {
        let call = ToolCall { id: String::new(), name: "run_sql".into(), arguments: Ok(json!({"sql": sql})) };
        let text = crate::text_tools::write_call(&call);
        prop_assert_eq!(split(&text, &tools(), TextCalls), ("", vec![call]));
    }
}
