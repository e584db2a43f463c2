//! The words with which people label a row that sums up others.

use std::collections::HashMap;
use std::sync::LazyLock;

/// What a row says of the rows that it covers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::files::grid) enum Kind {
    Sum,
    Mean,
    Max,
    Min,
    /// A count, or a median or the like, whose arithmetic is not checked.
    Other,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Sum => "sum",
            Self::Mean => "mean",
            Self::Max => "max",
            Self::Min => "min",
            Self::Other => "other",
        }
    }
}

/// How plainly a label names a summary.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Wording {
    /// `North total`, or `Total Recall`.
    Phrase,
    /// `Total`, which is also a company.
    Word,
    /// `Grand total`, which is nothing else.
    Grand,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Label {
    pub kind: Kind,
    pub wording: Wording,
}

const WORDS: [(Kind, &str); 5] = [
    (
        Kind::Sum,
        "total totals subtotal subtotals sum summe zwischensumme gesamtsumme gesamt insgesamt ergebnis somme totale \
         totaux totales suma soma summa totaal subtotaal totalt yhteensä tổng celkem razem toplam összesen итого всего 合计 合計 \
         总计 總計 総計 小计 小計 합계",
    ),
    (
        Kind::Mean,
        "mean average avg mittelwert durchschnitt moyenne promedio média gemiddelde среднее 平均",
    ),
    (Kind::Max, "max maximum highest máximo"),
    (Kind::Min, "min minimum lowest mínimo"),
    (
        Kind::Other,
        "median count stdev stddev deviation variance anzahl",
    ),
];
static KINDS: LazyLock<HashMap<&str, Kind>> = LazyLock::new(|| {
    let each_word =
        |(kind, list): (Kind, &'static str)| list.split(' ').map(move |word| (word, kind));
    WORDS.into_iter().flat_map(each_word).collect()
});
const GRAND: [&str; 4] = [
    "grand total",
    "gesamtergebnis",
    "total général",
    "total general",
];
/// These label a total only when they stand alone.
const ALONE: [&str; 3] = ["all", "overall", "i alt"];
const MAX_BYTES: usize = 80;

impl Label {
    pub fn of(text: &str) -> Option<Self> {
        if text.len() > MAX_BYTES {
            return None;
        }
        let text = text.to_lowercase();
        let text = text.trim_matches(|c: char| !c.is_alphanumeric());
        let label = |kind, wording| Some(Self { kind, wording });
        if GRAND.contains(&text) {
            return label(Kind::Sum, Wording::Grand);
        } else if ALONE.contains(&text) {
            return label(Kind::Sum, Wording::Phrase);
        }
        // A word in the middle, as in `The Total Eclipse`, labels nothing.
        let mut words = text.split(|c: char| !c.is_alphabetic());
        let ends = [words.next(), words.next_back()];
        let (word, &kind) = ends
            .into_iter()
            .flatten()
            .find_map(|word| KINDS.get_key_value(word))?;
        label(
            kind,
            if *word == text {
                Wording::Word
            } else {
                Wording::Phrase
            },
        )
    }
}
