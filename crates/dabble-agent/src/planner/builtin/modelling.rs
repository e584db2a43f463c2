//! "predict X", "what drives X" and "plot X by Y".

use dabble_core::sql::name;
use serde_json::{Value, json};

use super::reading::{Reading, Term};
use super::schema::{ColumnId, Schema};
use super::{Attempt, Decline, Halt, grammar, words};
use crate::planner::Conclusion;

#[derive(Clone, Copy)]
pub(super) enum Task {
    Predict,
    Explain,
    /// With the kind of chart, if one was named.
    Plot(Option<&'static str>),
}

const OPENINGS: [(&str, Task); 7] = [
    (
        "predict|can you predict|train a model to predict",
        Task::Predict,
    ),
    (
        "what drives|what predicts|what explains|what influences|what affects|what determines|which factors drive",
        Task::Explain,
    ),
    ("plot|chart|graph|visualize|visualise", Task::Plot(None)),
    (
        "bar chart of|plot a bar chart of|draw a bar chart of",
        Task::Plot(Some("bar")),
    ),
    (
        "line chart of|plot a line chart of|draw a line chart of",
        Task::Plot(Some("line")),
    ),
    (
        "scatter plot of|plot a scatter plot of|draw a scatter plot of",
        Task::Plot(Some("scatter")),
    ),
    (
        "histogram of|plot a histogram of|draw a histogram of|plot the distribution of",
        Task::Plot(None),
    ),
];

/// Columns of these are averaged in a chart; any other is added up.
const NOT_ADDITIVE: &str = "age price rate rating score star temperature ratio share percent percentage salary weight \
    height duration balance average mean speed level";
const FEATURES_NAMED: usize = 5;

/// The task that a question opens with, and the rest of it.
pub(super) fn task(question: &str) -> Option<(Task, &str)> {
    let tokens = words::tokens(question);
    let spoken: Vec<_> = tokens.iter().map(|token| token.word.as_str()).collect();
    let all = OPENINGS.iter().flat_map(|(openings, task)| {
        openings
            .split('|')
            .map(|opening| (Vec::from_iter(opening.split(' ')), *task))
    });
    let (opening, task) = all
        .filter(|(opening, _)| spoken.starts_with(opening))
        .max_by_key(|(opening, _)| opening.len())?;
    Some((task, &question[tokens[opening.len() - 1].span.1..]))
}

impl Attempt<'_> {
    pub(super) fn carry_out(&self, task: Task, rest: &str) -> Result<Conclusion, Halt> {
        let rest = [" against ", " versus ", " vs. ", " vs "]
            .iter()
            .fold(rest.to_owned(), |rest, word| rest.replace(word, " by "));
        let reading = grammar::parse(&self.tags(&rest)?, &self.schema)?;
        match task {
            Task::Plot(kind) => self.plot(reading, kind),
            Task::Predict => self.predict(target(&reading)?),
            Task::Explain => self.explain(target(&reading)?),
        }
    }

    fn plot(&self, mut reading: Reading, named: Option<&str>) -> Result<Conclusion, Halt> {
        let series = reading.groups.len() > 1;
        let kind = fit_to_chart(&mut reading, &self.schema)?;
        let kind = named.filter(|_| kind != "histogram").unwrap_or(kind);
        let (sql, sentence) = self.write(&reading)?;
        let (step, data) = self.query(&sql)?;
        let columns = data["columns"]
            .as_array()
            .map(Vec::as_slice)
            .unwrap_or_default();
        let y = columns.last().filter(|_| kind != "histogram");
        let arguments = json!({"sql": sql, "kind": kind, "x": columns.first(), "y": y, "series": columns.get(1).filter(|_| series)});
        self.call("plot", arguments)?;
        let text = format!(
            "Here is the {}.",
            if kind == "histogram" {
                kind.to_owned()
            } else {
                format!("{kind} chart")
            }
        );
        Ok(Conclusion {
            text,
            reading: Some(sentence),
            result: Some(step),
            ..Conclusion::default()
        })
    }

    fn predict(&self, target: ColumnId) -> Result<Conclusion, Halt> {
        let (quality, conclusion) = self.train(target)?;
        let (table, saved) = (
            &self.schema.tables[target.table].name,
            self.free_name("predictions"),
        );
        self.call(
            "predict",
            json!({"model": "builtin", "table": table, "save_as": saved}),
        )?;
        let (step, _) = self.query(&format!("SELECT * FROM {}", name(&saved)))?;
        let text = format!(
            "The table {saved} has a prediction for each row, those that the model learnt from too. {quality}"
        );
        Ok(Conclusion {
            text,
            result: Some(step),
            ..conclusion
        })
    }

    fn explain(&self, target: ColumnId) -> Result<Conclusion, Halt> {
        let (quality, conclusion) = self.train(target)?;
        let (step, data) = self.call(
            "explain_model",
            json!({"model": "builtin", "save_as": self.free_name("drivers")}),
        )?;
        let features = data["features"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|feature| feature["contribution"].as_f64() > Some(0.0));
        let features: Vec<_> = features
            .take(FEATURES_NAMED)
            .filter_map(|feature| feature["name"].as_str())
            .collect();
        let target = &self.schema.column(target).name;
        let text = match features.is_empty() {
            true => format!("No other column helps to predict {target}. {quality}"),
            false => format!(
                "What predicts {target} best, in order: {}. That shows association, not cause. {quality}",
                features.join(", ")
            ),
        };
        Ok(Conclusion {
            text,
            result: Some(step),
            ..conclusion
        })
    }

    /// A sentence on how good the model is, and a conclusion that has its reading.
    fn train(&self, target: ColumnId) -> Result<(String, Conclusion), Halt> {
        let (table, column) = (
            &self.schema.tables[target.table].name,
            &self.schema.column(target).name,
        );
        let (_, data) = self.call(
            "train_model",
            json!({"table": table, "target": column, "name": "builtin"}),
        )?;
        let (metric, called) = if data["task"] == "regression" {
            ("r2", "R²")
        } else {
            ("accuracy", "accuracy")
        };
        let figure = |of: &Value| of[metric].as_f64().unwrap_or(f64::NAN);
        let (ours, baseline) = (figure(&data["metrics"]), figure(&data["baseline"]));
        let quality = format!(
            "On held-out rows the model's {called} is {ours:.2}, against {baseline:.2} for a constant guess."
        );
        let reading = format!("a model of {column} from the other columns of {table}.");
        Ok((
            quality,
            Conclusion {
                reading: Some(reading),
                ..Conclusion::default()
            },
        ))
    }

    /// A name for a scratch table that no table of the dataset has.
    fn free_name(&self, wanted: &str) -> String {
        let is_taken = |name: &String| {
            self.schema
                .tables
                .iter()
                .any(|table| table.source != "scratch" && table.name.eq_ignore_ascii_case(name))
        };
        let mut names =
            std::iter::once(wanted.to_owned()).chain((2..).map(|n| format!("{wanted}_{n}")));
        names.find(|name| !is_taken(name)).unwrap_or_default()
    }
}

fn target(reading: &Reading) -> Result<ColumnId, Decline> {
    let is_plain = reading.conditions.is_empty()
        && reading.related.is_empty()
        && reading.groups.is_empty()
        && reading.rank.is_none();
    match reading.outputs[..] {
        [Term::Column(id)]
            if is_plain && reading.mentioned.iter().all(|table| *table == id.table) =>
        {
            Ok(id)
        }
        _ => Err(Decline::because(
            "it models one column of one whole table, as in \"predict status of loans\"",
        )),
    }
}

/// Makes the reading give x, any series, and y. Returns the kind of chart that suits them.
fn fit_to_chart(reading: &mut Reading, schema: &Schema) -> Result<&'static str, Decline> {
    let is_amount =
        |id: ColumnId| schema.is_measure(id) && !schema.is_called(id, &["year", "month"]);
    let not_additive: Vec<_> = NOT_ADDITIVE.split_whitespace().collect();
    let y = match (&reading.outputs[..], &reading.groups[..]) {
        (&[Term::Column(id)], []) if is_amount(id) => return Ok("histogram"),
        (&[x @ (Term::Column(_) | Term::Part(..))], []) => {
            reading.groups.push(x);
            Term::Count(x.table())
        }
        (&[Term::Column(y)], &[Term::Column(x)]) if is_amount(y) && is_amount(x) => {
            (reading.outputs, reading.groups) =
                (vec![Term::Column(x), Term::Column(y)], Vec::new());
            return Ok("scatter");
        }
        (&[Term::Column(y)], [_] | [_, _]) if is_amount(y) => Term::Aggregate(
            if schema.is_called(y, &not_additive) {
                "avg"
            } else {
                "sum"
            },
            y,
        ),
        (&[Term::Things(table)], [_] | [_, _]) => Term::Count(table),
        (&[y], [_] | [_, _]) if y.is_aggregate() => y,
        ([_, y], []) if y.is_aggregate() => return Ok("bar"),
        ([_], []) if reading.rank.is_some_and(|rank| rank.is_shown) => return Ok("bar"),
        _ => {
            return Err(Decline::because(
                "it plots one number by one or two things, as in \"plot total amount by month\"",
            ));
        }
    };
    reading.outputs = vec![y];
    Ok(match reading.groups[0] {
        Term::Part(..) => "line",
        Term::Column(x) if schema.column(x).is_moment() || schema.is_called(x, &["year"]) => "line",
        _ => "bar",
    })
}
