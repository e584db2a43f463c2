//! Dates, durations and numbers as people write them. Files, questions, searches and training all read them here.
//!
//! The SQL helpers `parse_timestamp` and `parse_number` must be plain SQL, so a test holds them to the same readings.

mod date;
mod duration;
mod number;

pub use date::{Order, WrittenDate, simple_moment};
pub use duration::duration_micros;
pub use number::{Mark, UNITS, WrittenNumber, exact_number};
