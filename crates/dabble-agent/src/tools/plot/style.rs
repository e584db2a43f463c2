//! The arguments of `plot` that say how a chart looks.

use dabble_chart::{Format, Style};
use dabble_core::written::UNITS;
use dabble_core::{Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use super::super::arguments::given;
use super::Plot;

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    Bar,
    Line,
    Scatter,
    Histogram,
    Area,
    Heatmap,
    Pie,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Stack {
    Values,
    Shares,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Log {
    X,
    Y,
    Both,
}

impl Plot {
    pub(super) fn style(&self) -> Result<Style> {
        let text = |argument| given(argument).map(str::to_owned);
        Ok(Style {
            title: text(&self.title),
            x_title: text(&self.x_title),
            y_title: text(&self.y_title),
            stack: self.stack.map(|stack| match stack {
                Stack::Values => dabble_chart::Stack::Values,
                Stack::Shares => dabble_chart::Stack::Shares,
            }),
            is_horizontal: self.horizontal,
            format: format(given(&self.format))?,
            line_format: format(given(&self.line_format))?,
            log_x: matches!(self.log, Some(Log::X | Log::Both)),
            log_y: matches!(self.log, Some(Log::Y | Log::Both)),
            width: self.width,
            height: self.height,
        })
    }
}

fn format(name: Option<&str>) -> Result<Format> {
    let is_code =
        |name: &str| name.len() == 3 && name.bytes().all(|byte| byte.is_ascii_uppercase());
    match name.map(str::trim) {
        None => Ok(Format::Plain),
        Some("percent" | "%") => Ok(Format::Percent),
        Some("share") => Ok(Format::Share),
        Some("money") => Ok(Format::Money(String::new())),
        Some(currency) if UNITS.contains(&currency) || is_code(currency) => {
            Ok(Format::Money(currency.to_owned()))
        }
        Some(other) => Err(Error::new(format!(
            "{:?} is no format",
            dabble_core::text::shorten(other, 40)
        ))
        .hint("give a currency's sign or code, such as $ or CHF, or money, percent or share.")),
    }
}

impl From<Kind> for dabble_chart::Kind {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Bar => Self::Bar,
            Kind::Line => Self::Line,
            Kind::Scatter => Self::Scatter,
            Kind::Histogram => Self::Histogram,
            Kind::Area => Self::Area,
            Kind::Heatmap => Self::Heatmap,
            Kind::Pie => Self::Pie,
        }
    }
}
