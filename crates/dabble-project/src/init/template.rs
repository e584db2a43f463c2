//! The first `dabble.toml`. Its definitions are examples from the data, in comments: only people can say what holds.

use dabble_catalog::{Additivity, Catalog, Role};
use dabble_core::text::count;
use dabble_core::words::split_name;
use dabble_core::{Result, Table, sql};
use dabble_sources::NO_ALIAS;
use toml_edit::{Key, Value};

use super::Draft;

const JOINS_SHOWN: usize = 3;
/// The largest tables are looked through for an amount.
const TABLES_TRIED: usize = 5;

impl Draft {
    /// `catalog` is of the draft's own sources.
    pub fn text(&self, catalog: Catalog<'_>) -> Result<String> {
        let mut sections = vec![
            format!(
                "# What dabble should know about this data. Remove the # from what you want, and `dabble test` checks it.\n\
                 version = 1\nname = {}\n\n\
                 # The documents that a model reads. Without this, it reads all that are in this folder.\n\
                 # docs = [\"knowledge/*.md\"]\n# fiscal_year_starts = \"04-01\"\n",
                quoted(&self.folder.name)
            ),
            self.sources_section(),
        ];
        let mut tables = catalog.stored_tables();
        tables.sort_by_key(|table| (table.derived, std::cmp::Reverse(table.rows)));
        let amount = tables
            .iter()
            .take(TABLES_TRIED)
            .find_map(|table| Some((*table, amount_of(table, catalog)?)));
        if let Some(table) = amount.map(|(table, _)| table).or(tables.first().copied()) {
            let column = amount.map(|(_, column)| column);
            sections.extend([metric(table, column), description(table, column)]);
            sections.extend(joins(catalog)?);
            sections.push(question(table));
        }
        Ok(sections.join("\n"))
    }

    fn sources_section(&self) -> String {
        let mut text =
            "# alias = a path inside this folder, or a connection in your own config.toml.\n"
                .to_owned();
        if self.sources.iter().any(|(alias, _)| alias == NO_ALIAS) {
            text += "# A table's name starts with its alias, unless that is _.\n";
        }
        let entries = self
            .sources
            .iter()
            .map(|(alias, data)| format!("{} = {}\n", Key::new(alias), quoted(data)));
        text + "[sources]\n" + &entries.collect::<String>()
    }
}

fn amount_of<'a>(table: &'a Table, catalog: Catalog<'_>) -> Option<&'a str> {
    let grain = catalog.grain(table).ok()?;
    let at = grain
        .columns
        .iter()
        .position(|column| column.role == Role::Measure(Additivity::Adds))?;
    Some(&table.columns[at].name)
}

fn metric(table: &Table, amount: Option<&str>) -> String {
    let (name, formula) = match amount {
        Some(column) => (
            format!("total_{}", split_name(column).join("_")),
            format!("sum({})", sql::name(column)),
        ),
        None => (format!("{}_count", table.name), "count(*)".to_owned()),
    };
    commented(
        "A figure with one agreed formula. It may also have `where` and `description`.",
        &format!(
            "[metrics.{}]\ntable = {}\nsql = {}\nsynonyms = []",
            Key::new(name),
            quoted(&table.name),
            quoted(&formula)
        ),
    )
}

fn description(table: &Table, amount: Option<&str>) -> String {
    let column = amount
        .or(table.columns.first().map(|column| &*column.name))
        .unwrap_or_default();
    commented(
        "What a table and its columns mean. `avoid = \"why\"` keeps planners away from a table.",
        &format!(
            "[tables.{}]\ndescription = \"One row for each ...\"\nsynonyms = []\ncolumns.{} = {{ description = \"...\" }}",
            Key::new(&table.name),
            Key::new(column)
        ),
    )
}

fn joins(catalog: Catalog<'_>) -> Result<Vec<String>> {
    let mut found = catalog.joins(&[])?.joins;
    let is_stored = |name: &str| catalog.family(name).is_none();
    found.retain(|join| {
        !join.declared
            && join.is_plain()
            && is_stored(&join.left_table)
            && is_stored(&join.right_table)
    });
    let about = format!(
        "dabble found {} that nothing declares. `banned = \"why\"` forbids one.",
        count(found.len() as u64, "join")
    );
    let entries = found.iter().take(JOINS_SHOWN).map(|join| {
        let side = |table: &str, columns: &[String]| quoted(&format!("{table}.{}", columns[0]));
        format!(
            "[[joins]]\nleft = {}\nright = {}",
            side(&join.left_table, &join.left_columns),
            side(&join.right_table, &join.right_columns)
        )
    });
    let entries: Vec<_> = entries.collect();
    Ok(Vec::from_iter(
        (!entries.is_empty()).then(|| commented(&about, &entries.join("\n"))),
    ))
}

fn question(table: &Table) -> String {
    commented(
        "A question with approved SQL. After a good answer, `dabble runs keep last` adds one.",
        &format!(
            "[[questions]]\nask = {}\nsql = {}\nexpect = [[{}]]",
            quoted(&format!("How many rows does {} have?", table.name)),
            quoted(&format!("SELECT count(*) FROM {}", sql::name(&table.name))),
            table.rows
        ),
    )
}

fn commented(about: &str, entry: &str) -> String {
    std::iter::once(about)
        .chain(entry.lines())
        .map(|line| format!("# {line}\n"))
        .collect()
}

fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}
