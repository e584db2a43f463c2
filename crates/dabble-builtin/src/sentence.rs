//! Tells the user how the question was read.

use crate::Decline;
use crate::reading::{Condition, Term, Test};
use crate::shape::Shape;
use crate::vocabulary::Way;
use crate::writer::Writer;

impl Writer<'_> {
    pub fn sentence(&self) -> Result<String, Decline> {
        let Shape {
            reading,
            root,
            keys,
            branches,
            ..
        } = self.shape;
        let list = |terms: Vec<Term>| {
            terms
                .into_iter()
                .map(|term| self.words(term))
                .collect::<Vec<_>>()
                .join(" and ")
        };
        let (measures, plain): (Vec<_>, Vec<_>) =
            reading.outputs.iter().partition(|term| term.is_aggregate());
        let mut sentence = match (keys, measures.is_empty(), plain.is_empty()) {
            (Some(_), false, false) => format!("{} for each {}", list(measures), list(plain)),
            _ => format!(
                "{}{}",
                if reading.distinct {
                    "the distinct values of "
                } else {
                    ""
                },
                list(reading.outputs.clone())
            ),
        };
        if !self.is_joined()
            && !reading
                .outputs
                .iter()
                .any(|term| matches!(term, Term::Count(_) | Term::Things(_) | Term::Everything(_)))
        {
            sentence += &format!(" in {}", self.schema.tables[*root].name);
        }
        let conditions = |conditions: &[Condition], link: &str| {
            let all = conditions
                .iter()
                .map(|condition| self.condition(condition))
                .collect::<Result<Vec<_>, _>>()?;
            Ok(if all.is_empty() {
                String::new()
            } else {
                format!(" where {}", all.join(link))
            })
        };
        sentence += &conditions(
            &reading.conditions,
            if reading.any_condition {
                " or "
            } else {
                " and "
            },
        )?;
        if reading
            .conditions
            .iter()
            .any(|condition| condition.negated && condition.test != Test::Missing)
        {
            sentence += " (rows with no value there are left out)";
        }
        for branch in branches {
            let how_many = match &branch.count {
                None => "some".to_owned(),
                Some(("=", number)) => if number == "0" { "no" } else { number }.to_owned(),
                Some((operator, number)) => format!("{operator} {number}"),
            };
            let table = branch.hops.last().map_or(*root, |hop| hop.to);
            sentence += &format!(
                ", with {how_many} rows in {}{}",
                self.schema.tables[table].name,
                conditions(&branch.conditions, " and ")?
            );
        }
        if let Some(rank) = reading.rank {
            let places = reading
                .limit
                .map(|limit| format!("{limit} "))
                .unwrap_or_default();
            let end = if rank.way == Way::Down {
                "highest"
            } else {
                "lowest"
            };
            sentence += &format!(
                ", keeping the {places}{end} by {}, ties included",
                self.words(rank.term)
            );
        }
        sentence.extend(
            reading
                .order
                .map(|term| format!(", sorted by {}", self.words(term))),
        );
        Ok(sentence + ".")
    }

    fn words(&self, term: Term) -> String {
        let column = |id| {
            if self.is_joined() {
                self.schema.full_name(id)
            } else {
                self.schema.column(id).name.clone()
            }
        };
        match term {
            Term::Column(id) => column(id),
            Term::Part(part, id) => format!("{part} of {}", column(id)),
            Term::Things(table) => self.schema.tables[table].name.clone(),
            Term::Everything(table) => {
                format!("every column of {}", self.schema.tables[table].name)
            }
            Term::Count(table) => {
                format!("the number of rows of {}", self.schema.tables[table].name)
            }
            Term::CountDistinct(id) => format!("the number of distinct values of {}", column(id)),
            Term::Aggregate(function, id) => {
                let names = [
                    ("sum", "total"),
                    ("avg", "average"),
                    ("max", "maximum"),
                    ("min", "minimum"),
                ];
                format!(
                    "the {} of {}",
                    names
                        .iter()
                        .find(|(sql, _)| *sql == function)
                        .map_or(function, |(_, word)| word),
                    column(id)
                )
            }
        }
    }
}
