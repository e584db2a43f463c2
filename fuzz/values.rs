//! Any text, as a number, a date, a duration, a source's name, and a message with secrets in it.

#![no_main]

use dabble_core::value::{Decimal, Scalar, calendar};
use dabble_core::written::{Mark, Order, WrittenDate, WrittenNumber, duration_micros};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let numbers = Mark::BOTH.map(|mark| WrittenNumber::parse(text)?.value(mark));
    let dates = Order::ALL.map(|order| WrittenDate::parse(text)?.value(order));
    let others = [
        calendar::parse_iso(text),
        Decimal::parse(text).map(Scalar::Decimal),
        duration_micros(text).map(Scalar::Int),
    ];
    for value in numbers.into_iter().chain(dates).chain(others).flatten() {
        assert!(!value.spell().is_empty());
    }
    _ = text
        .parse::<dabble_sources::Source>()
        .map(|source| source.to_string());
    _ = dabble_sources::hide_secrets(text);
});
