//! Invents the stand-in's rows, the same ones every time.

mod accounts;
mod districts;
mod ledger;
mod random;
mod units;

use std::io::{self, Write};

use accounts::{Account, Purpose};
use districts::District;
use ledger::Ledger;
use random::Random;
use units::{Hundredths, MONTHS};

pub(super) const ACCOUNTS: usize = 4_500;
pub(super) const CARDS: usize = 892;
pub(super) const CLIENTS: usize = 5_369;
pub(super) const DISTRICTS: usize = 77;
pub(super) const LOANS: usize = 682;
pub(super) const ORDERS: usize = 6_471;
pub(super) const TRANSACTIONS: usize = 1_056_320;

const SEED: u64 = 1999;

pub(super) struct Bank {
    districts: Vec<District>,
    accounts: Vec<Account>,
    /// For each account, whether it failed to repay a loan.
    defaulted: Vec<bool>,
    ledger: Ledger,
}

impl Bank {
    pub fn invent() -> Self {
        let mut random = Random::new(SEED);
        let districts = districts::invent(&mut random);
        let accounts = accounts::invent(&districts, &mut random);
        let mut ledger = Ledger::new();
        let lives = accounts
            .iter()
            .map(|account| ledger.live(account, &districts[account.district], &mut random));
        Self {
            defaulted: lives.collect(),
            districts,
            accounts,
            ledger,
        }
    }

    /// Writes a table as CSV with no header, in the layout's order of columns.
    pub fn write(&self, table: &str, out: &mut dyn Write) -> io::Result<()> {
        match table {
            "account" => self.accounts.iter().try_for_each(|account| {
                writeln!(
                    out,
                    "{},{},{},{}",
                    account.id,
                    account.district + 1,
                    account.statements.0,
                    account.opened
                )
            }),
            "card" | "client" | "disp" => self.write_holders(table, out),
            "district" => (1..)
                .zip(&self.districts)
                .try_for_each(|(id, place)| writeln!(out, "{id},{}", place.row)),
            "loan" => self.write_loans(out),
            "order" => self.write_orders(out),
            _ => self.ledger.write(TRANSACTIONS, out),
        }
    }

    fn write_holders(&self, table: &str, out: &mut dyn Write) -> io::Result<()> {
        let holders = self.accounts.iter().flat_map(|account| {
            let disponent = account
                .disponent
                .iter()
                .map(move |person| (account, person, "DISPONENT", None));
            [(account, &account.owner, "OWNER", account.card.as_ref())]
                .into_iter()
                .chain(disponent)
        });
        let mut cards = 0;
        for (disp, (account, person, role, card)) in (1..).zip(holders) {
            // Ids differ between the tables, so that a join on the wrong one shows.
            let client = 20_000 + disp;
            match (table, card) {
                ("client", _) => {
                    let gender = if person.is_woman { 'F' } else { 'M' };
                    writeln!(
                        out,
                        "{client},{gender},{},{}",
                        person.born,
                        person.district + 1
                    )?;
                }
                ("disp", _) => writeln!(out, "{disp},{client},{},{role}", account.id)?,
                (_, Some(card)) => {
                    cards += 1;
                    writeln!(out, "{cards},{disp},{},{}", card.class, card.issued)?;
                }
                (_, None) => {}
            }
        }
        Ok(())
    }

    fn write_loans(&self, out: &mut dyn Write) -> io::Result<()> {
        let accounts = self.accounts.iter().zip(&self.defaulted);
        let loans = accounts.filter_map(|(account, defaulted)| {
            Some((account.id, account.loan.as_ref()?, defaulted))
        });
        for (id, (account, loan, defaulted)) in (5_001..).zip(loans) {
            let status = match (loan.last_month() < MONTHS, defaulted) {
                (true, false) => 'A',
                (true, true) => 'B',
                (false, false) => 'C',
                (false, true) => 'D',
            };
            let amount = Hundredths(loan.payment * loan.months);
            let payment = Hundredths(loan.payment);
            writeln!(
                out,
                "{id},{account},{},{amount},{},{payment},{status}",
                loan.granted, loan.months
            )?;
        }
        Ok(())
    }

    fn write_orders(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut id = 30_000;
        for account in &self.accounts {
            let orders = account.orders.iter().map(|order| {
                let symbol = match order.purpose {
                    Purpose::Household => "SIPO",
                    Purpose::Insurance => "POJISTNE",
                    Purpose::Leasing => "LEASING",
                    Purpose::Unstated => "",
                };
                (order.payee, order.amount, symbol)
            });
            for (payee, amount, symbol) in
                orders.chain(account.loan.iter().map(|l| (l.lender, l.payment, "UVER")))
            {
                id += 1;
                writeln!(
                    out,
                    "{id},{},{payee},{},{symbol}",
                    account.id,
                    Hundredths(amount)
                )?;
            }
        }
        Ok(())
    }
}
