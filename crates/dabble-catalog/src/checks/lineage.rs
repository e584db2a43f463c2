//! Where a column comes from, through any depth of CTEs and subqueries, and how to bring a value up from there.

use std::collections::BTreeSet;

use dabble_core::sql::ident;
use dabble_core::{Column, Table};
use dabble_sandbox::tree::{Expr, ExprKind, Tree};

use super::Query;
use super::scope::{Scope, Source};

/// The start of the names of the columns that a check adds.
const ADDED: &str = "dabble added";
/// CTEs that each join the one before to itself double them at every step.
const MAX_ORIGINS: usize = 64;

/// A source of one SELECT.
#[derive(Clone, Copy)]
pub(super) struct Place<'q, 'a> {
    pub scope: &'q Scope<'a>,
    pub at: usize,
}

/// The source whose rows a column's values belong to.
#[derive(Clone)]
pub(super) struct Origin<'q, 'a> {
    /// The CTEs and subqueries on the way, outermost first. Each hands on the rows of the next, one for one.
    pub through: Vec<Place<'q, 'a>>,
    /// A table, or a query that makes new rows by merging others.
    pub place: Place<'q, 'a>,
    /// Its name there.
    pub column: String,
}

impl<'a> Query<'a> {
    /// The origins of the columns that give an expression its size, as opposed to those that it only tests.
    pub fn amounts<'q>(
        &'q self,
        scope: &'q Scope<'a>,
        expression: Expr<'_>,
    ) -> Option<Vec<Origin<'q, 'a>>> {
        let columns = amount_columns(expression)
            .into_iter()
            .map(|column| named(scope, column));
        self.origins_of(scope, columns.collect::<Option<_>>()?)
    }

    /// Several, where a query on the way computes the column from several.
    pub fn origins<'q>(
        &'q self,
        scope: &'q Scope<'a>,
        reference: Expr<'_>,
    ) -> Option<Vec<Origin<'q, 'a>>> {
        self.origins_of(scope, BTreeSet::from([named(scope, reference)?]))
    }

    /// Follows all the columns of one source together, since each may be computed from all of those before.
    fn origins_of<'q>(
        &'q self,
        scope: &'q Scope<'a>,
        columns: BTreeSet<(usize, String)>,
    ) -> Option<Vec<Origin<'q, 'a>>> {
        let mut origins = Vec::new();
        for at in BTreeSet::from_iter(columns.iter().map(|(at, _)| *at)) {
            let place = Place { scope, at };
            let inner = self.body(place).filter(|inner| inner.hands_on_rows());
            let mut further = BTreeSet::new();
            for (_, column) in columns.iter().filter(|(source, _)| *source == at) {
                match inner.map(|inner| (inner, item_called(inner, column))) {
                    Some((inner, None)) => {
                        _ = further.insert((through_star(inner, column)?.at, column.clone()))
                    }
                    // A window may be there to undo the repeats of a join, so the trail ends at it.
                    Some((inner, Some(item)))
                        if !item.with_nested().into_iter().any(Expr::is_window) =>
                    {
                        for amount in amount_columns(item) {
                            further.insert(named(inner, amount)?);
                        }
                    }
                    _ => origins.push(Origin {
                        through: Vec::new(),
                        place,
                        column: column.clone(),
                    }),
                }
            }
            let deeper = inner.map_or(Some(Vec::new()), |inner| self.origins_of(inner, further))?;
            origins.extend(deeper.into_iter().map(|origin| Origin {
                through: [vec![place], origin.through].concat(),
                ..origin
            }));
        }
        (origins.len() <= MAX_ORIGINS && !self.budget.is_spent()).then_some(origins)
    }

    /// The dataset's column whose values a reference gives unchanged, also as the key of a group.
    pub fn stored(
        &self,
        scope: &Scope<'a>,
        reference: Expr<'_>,
    ) -> Option<(&'a Table, &'a Column)> {
        let (at, column) = scope.resolve(reference)?;
        self.stored_in(Place { scope, at }, &column.name)
    }

    pub fn stored_in(&self, place: Place<'_, 'a>, column: &str) -> Option<(&'a Table, &'a Column)> {
        if let Some(table) = place.source().table {
            return Some((table, table.column(column)?));
        }
        let inner = self.body(place)?;
        match item_called(inner, column) {
            Some(item) => self.stored(inner, item),
            None => self.stored_in(through_star(inner, column)?, column),
        }
    }

    /// The SELECT behind a CTE or subquery.
    pub fn body(&self, place: Place<'_, 'a>) -> Option<&Scope<'a>> {
        let body = place
            .scope
            .body_of(place.source())
            .filter(|body| !body.is_set_operation())?;
        self.scopes.iter().find(|scope| scope.node == body)
    }
}

impl<'q, 'a> Place<'q, 'a> {
    pub fn source(self) -> &'q Source<'a> {
        &self.scope.sources[self.at]
    }

    /// Its scope's node with `select` in this source's place, and the SQL of the column that `select` adds.
    fn replaced(self, select: &str, added: &str) -> Option<(Tree, String)> {
        let source = self.source();
        let alias = ident(if source.alias.is_empty() {
            ADDED
        } else {
            source.alias
        });
        let substitute = self.scope.parse(&format!("FROM ({select}) AS {alias}"))?;
        let mut node = self.scope.node.to_tree();
        node.replace_table(source.node, substitute.root().from()?);
        Some((node, format!("{alias}.{}", ident(added))))
    }

    /// The same, where `body` is the source's own SELECT and `value` is added to its columns.
    fn with_added(
        self,
        inner: &Scope<'_>,
        mut body: Tree,
        value: &str,
        depth: usize,
    ) -> Option<(Tree, String)> {
        // A star hands on the columns that were added further in, so each depth has a name of its own.
        let name = format!("{ADDED} {depth}");
        body.add_items_of(&inner.parse(&format!("SELECT {value} AS {}", ident(&name)))?);
        self.replaced(&inner.variant(body)?, &name)
    }
}

/// Each method returns the outermost SELECT, changed so that it can read a value of the origin, and that value's SQL.
impl<'a> Origin<'_, 'a> {
    pub fn places(&self) -> impl Iterator<Item = Place<'_, 'a>> {
        self.through.iter().copied().chain([self.place])
    }

    /// The dataset's table and the column's position, if that is where it ends.
    pub fn stored(&self) -> Option<(&'a Table, usize)> {
        let table = self.place.source().table?;
        Some((
            table,
            table
                .columns
                .iter()
                .position(|column| column.name == self.column)?,
        ))
    }

    /// A number that tells the origin's rows apart.
    pub fn carry_row_number(&self) -> Option<(Tree, String)> {
        let Place { scope, .. } = self.place;
        let source = self.place.source();
        let is_view =
            |name| scope.catalog.family(name).is_some() || scope.catalog.dataset().is_view(name);
        if source
            .table
            .is_some_and(|table| table.column("rowid").is_none() && !is_view(&table.name))
        {
            return self.carry_column("rowid");
        }
        let numbered = format!(
            "SELECT *, row_number() OVER () AS {} FROM {}",
            ident(ADDED),
            scope.table_sql(source.node)?
        );
        self.carry(self.place.replaced(&numbered, ADDED)?)
    }

    pub fn carry_column(&self, column: &str) -> Option<(Tree, String)> {
        self.carry((
            self.place.scope.node.to_tree(),
            self.place.source().qualified(column),
        ))
    }

    /// An aggregate of the SELECT `inner`, which is the origin's source.
    pub fn carry_aggregate(&self, inner: &Scope<'_>, aggregate: &str) -> Option<(Tree, String)> {
        self.carry(self.place.with_added(
            inner,
            inner.node.to_tree(),
            aggregate,
            self.through.len(),
        )?)
    }

    fn carry(&self, mut carried: (Tree, String)) -> Option<(Tree, String)> {
        let mut inner = self.place.scope;
        for (depth, place) in self.through.iter().enumerate().rev() {
            carried = place.with_added(inner, carried.0, &carried.1, depth)?;
            inner = place.scope;
        }
        Some(carried)
    }
}

/// The position of a column's source, and its name there.
fn named(scope: &Scope<'_>, reference: Expr<'_>) -> Option<(usize, String)> {
    scope
        .resolve(reference)
        .map(|(at, column)| (at, column.name.clone()))
}

/// The item of a select list that has this name.
pub(super) fn item_called<'a>(scope: &Scope<'a>, column: &str) -> Option<Expr<'a>> {
    scope.node.items().into_iter().find(|item| {
        let name = Some(item.alias())
            .filter(|alias| !alias.is_empty())
            .or(item.column_name());
        name.is_some_and(|name| name.eq_ignore_ascii_case(column))
    })
}

fn through_star<'q, 'a>(scope: &'q Scope<'a>, column: &str) -> Option<Place<'q, 'a>> {
    scope
        .find_column(None, column)
        .map(|(at, _)| Place { scope, at })
}

fn amount_columns(expression: Expr<'_>) -> Vec<Expr<'_>> {
    use ExprKind::*;
    let parts = match expression.kind() {
        Column(_) => return vec![expression],
        Compare(..)
        | And(_)
        | Or(_)
        | Not(_)
        | Between { .. }
        | In { .. }
        | InQuery { .. }
        | IsNull
        | IsNotNull
        | OtherOperator => Vec::new(),
        Case(results) => results,
        _ => expression.parts(),
    };
    parts.into_iter().flat_map(amount_columns).collect()
}
