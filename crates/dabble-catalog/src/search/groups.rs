//! Which tables belong together: those of one source, or with one prefix where a source pools several databases.

use std::collections::BTreeMap;

use dabble_core::Table;

use crate::words::own_name;

/// For each table, the number of its group and the part of its name that is its own.
pub(super) fn assign<'a>(tables: &[&'a Table]) -> Vec<(usize, &'a str)> {
    let mut assigned: Vec<_> = tables.iter().map(|table| (0, own_name(table))).collect();
    let mut by_source = BTreeMap::<_, Vec<_>>::new();
    for (at, table) in tables.iter().enumerate() {
        by_source.entry(&table.source).or_default().push(at);
    }
    let (mut pending, mut groups): (Vec<_>, _) = (by_source.into_values().collect(), 0);
    while let Some(members) = pending.pop() {
        let mut by_prefix = BTreeMap::<_, Vec<_>>::new();
        for &at in &members {
            by_prefix
                .entry(assigned[at].1.split_once('_').map(|(prefix, _)| prefix))
                .or_default()
                .push(at);
        }
        by_prefix.retain(|prefix, sharing| prefix.is_some() && sharing.len() > 1);
        for &at in &members {
            assigned[at].0 = groups;
        }
        groups += 1;
        // A prefix marks a database only where nearly every table has one: `order_items` and `order_notes` do not.
        if by_prefix.values().map(Vec::len).sum::<usize>() * 10 >= members.len() * 9 {
            for &at in by_prefix.values().flatten() {
                assigned[at].1 = assigned[at].1.split_once('_').map_or("", |(_, rest)| rest);
            }
            pending.extend(by_prefix.into_values());
        }
    }
    assigned
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assigned(names: &[&str]) -> Vec<(usize, String)> {
        let tables: Vec<_> = names.iter().map(|name| crate::table(name, &[])).collect();
        assign(&tables.iter().collect::<Vec<_>>())
            .into_iter()
            .map(|(group, own)| (group, own.to_owned()))
            .collect()
    }

    #[test]
    fn pooled_databases_are_told_apart_by_prefix() {
        let found = assigned(&[
            "shop_eu_orders",
            "shop_eu_order_notes",
            "shop_us_orders",
            "shop_us_staff",
            "hr_staff",
            "hr_pay",
        ]);
        assert_eq!(
            found.iter().map(|(_, own)| own).collect::<Vec<_>>(),
            ["orders", "order_notes", "orders", "staff", "staff", "pay"]
        );
        assert!(found[0].0 == found[1].0 && found[1].0 != found[2].0 && found[3].0 != found[4].0);
    }

    #[test]
    fn one_database_is_one_group() {
        assert!(
            assigned(&["orders", "order_items", "order_notes", "staff"])
                .iter()
                .all(|(group, _)| *group == 0)
        );
    }
}
