//! Lives through each account's months, books what happens, and decides how its loan ends.

use std::io::{self, Write};

use super::accounts::{Account, Loan, Purpose};
use super::districts::District;
use super::random::Random;
use super::units::{CROWN, Date, Hundredths, MONTHS, Partner, days_in, in_steps};

const LOAN_DAY: i64 = 12;
/// Loans whose risk, with luck added, is above this go bad. It is set so that about one in seven does.
const TOO_RISKY: i64 = 55;

/// The transactions of all accounts, by day.
pub(super) struct Ledger {
    days: Vec<Vec<Entry>>,
}

#[derive(Clone, Copy)]
struct Entry {
    account: i64,
    kind: &'static Kind,
    amount: i64,
    balance: i64,
    partner: Option<Partner>,
}

struct Kind {
    sign: i64,
    /// The columns `type` and `operation`.
    how: &'static str,
    symbol: &'static str,
}

const fn credit(how: &'static str, symbol: &'static str) -> Kind {
    Kind {
        sign: 1,
        how,
        symbol,
    }
}

const fn debit(how: &'static str, symbol: &'static str) -> Kind {
    Kind {
        sign: -1,
        how,
        symbol,
    }
}

static DEPOSIT: Kind = credit("PRIJEM,VKLAD", "");
static SALARY: Kind = credit("PRIJEM,PREVOD Z UCTU", "");
static PENSION: Kind = credit("PRIJEM,PREVOD Z UCTU", "DUCHOD");
static INTEREST: Kind = credit("PRIJEM,", "UROK");
static CASH: Kind = debit("VYDAJ,VYBER", "");
static LARGE_CASH: Kind = debit("VYBER,VYBER", "");
static CARD: Kind = debit("VYDAJ,VYBER KARTOU", "");
static FEE: Kind = debit("VYDAJ,VYBER", "SLUZBY");
static PENALTY: Kind = debit("VYDAJ,VYBER", "SANKC. UROK");
static HOUSEHOLD: Kind = debit("VYDAJ,PREVOD NA UCET", "SIPO");
static INSURANCE: Kind = debit("VYDAJ,PREVOD NA UCET", "POJISTNE");
static REPAYMENT: Kind = debit("VYDAJ,PREVOD NA UCET", "UVER");
static TRANSFER: Kind = debit("VYDAJ,PREVOD NA UCET", "");

#[derive(Clone, Copy)]
enum Event {
    Fixed(&'static Kind, i64, Option<Partner>),
    /// Takes out some of what lies above the cushion.
    Spend(&'static Kind),
    /// Takes out about all there is, or more.
    Splurge,
    LoanGranted,
    LoanDue,
}

/// One account, as its months go by.
struct Life<'a> {
    account: &'a Account,
    district: &'a District,
    ledger: &'a mut Ledger,
    random: &'a mut Random,
    today: Date,
    balance: i64,
    lowest_this_month: i64,
    was_overdrawn: bool,
    balances: i64,
    entries: i64,
    /// The month of the first loan payment that is not made. None is made after it.
    stops_paying: Option<i64>,
}

impl Ledger {
    pub fn new() -> Self {
        Self {
            days: vec![Vec::new(); MONTHS as usize * 31],
        }
    }

    /// Books the account's whole history, and says whether it failed to repay a loan.
    pub fn live(&mut self, account: &Account, district: &District, random: &mut Random) -> bool {
        let mut life = Life {
            account,
            district,
            ledger: self,
            random,
            today: account.opened,
            balance: 0,
            lowest_this_month: 0,
            was_overdrawn: false,
            balances: 0,
            entries: 0,
            stops_paying: None,
        };
        let first_deposit = life.random.between(2, 11) * 100 * CROWN;
        life.book(&DEPOSIT, first_deposit, None);
        let mut events = Vec::new();
        for month in account.opened.month + 1..MONTHS {
            life.plan(month, &mut events);
            for (day, event) in events.drain(..) {
                life.today = Date { month, day };
                life.meet(event);
            }
            life.close(month);
        }
        life.stops_paying.is_some()
    }

    /// Writes exactly `rows` rows, numbered in order of date. Lives yield a few less than that, so
    /// some cash withdrawals, evenly spread, are made in two goes.
    pub fn write(&self, rows: usize, out: &mut dyn Write) -> io::Result<()> {
        let divisible =
            |entry: &Entry| std::ptr::eq(entry.kind, &CASH) && entry.amount >= 200 * CROWN;
        let missing = rows.saturating_sub(self.days.iter().map(Vec::len).sum());
        let candidates = self
            .days
            .iter()
            .flatten()
            .filter(|entry| divisible(entry))
            .count();
        let mut id = 0;
        let mut owed = 0;
        for (index, entries) in (0..).zip(&self.days) {
            let date = Date {
                month: index / 31,
                day: index % 31 + 1,
            }
            .to_string();
            let mut row = |entry: &Entry, amount, balance| {
                id += 1;
                let Entry {
                    account,
                    kind: Kind { how, symbol, .. },
                    ..
                } = entry;
                let amount = Hundredths(amount);
                write!(
                    out,
                    "{id},{account},{date},{how},{amount},{},{symbol},",
                    Hundredths(balance)
                )?;
                match entry.partner {
                    Some(partner) => writeln!(out, "{partner}"),
                    None => out.write_all(b",\n"),
                }
            };
            for entry in entries {
                owed += if divisible(entry) { missing } else { 0 };
                let mut amount = entry.amount;
                if owed >= candidates {
                    owed -= candidates;
                    amount = in_steps(amount / 3, 100);
                    row(entry, entry.amount - amount, entry.balance + amount)?;
                }
                row(entry, amount, entry.balance)?;
            }
        }
        Ok(())
    }
}

impl Life<'_> {
    /// Fills `events` with the month's, by day.
    fn plan(&mut self, month: i64, events: &mut Vec<(i64, Event)>) {
        let account = self.account;
        let last_day = days_in(month);
        let in_trouble = self.stops_paying.is_some_and(|first| month >= first - 1);
        let random = &mut *self.random;

        let income = &account.income;
        let (kind, amount) = match income.payer {
            Some(_) if income.is_pension => (&PENSION, income.monthly),
            Some(_) if month % 6 == 5 => (&SALARY, in_steps(income.monthly * 3 / 2, 1)),
            Some(_) => (&SALARY, income.monthly),
            None => (&DEPOSIT, in_steps(random.share(income.monthly, 75, 125), 1)),
        };
        events.push((income.day, Event::Fixed(kind, amount, income.payer)));
        if random.chance(18) {
            let windfall = in_steps(random.skewed(0, income.monthly), 100);
            events.push((
                random.between(1, last_day),
                Event::Fixed(&DEPOSIT, windfall, None),
            ));
        }
        for order in account
            .orders
            .iter()
            .filter(|order| order.first.month <= month)
        {
            let kind = match order.purpose {
                Purpose::Household => &HOUSEHOLD,
                Purpose::Insurance => &INSURANCE,
                Purpose::Leasing | Purpose::Unstated => &TRANSFER,
            };
            events.push((
                order.first.day,
                Event::Fixed(kind, order.amount, Some(order.payee)),
            ));
        }
        match &account.loan {
            Some(loan) if month == loan.granted.month => {
                events.insert(0, (loan.granted.day, Event::LoanGranted))
            }
            Some(loan) if month > loan.granted.month && month <= loan.last_month() => {
                events.push((LOAN_DAY, Event::LoanDue));
            }
            _ => {}
        }
        for _ in 0..1 + i64::from(random.chance(32)) + i64::from(random.chance(9)) {
            let kind = if random.chance(6) { &LARGE_CASH } else { &CASH };
            events.push((random.between(1, last_day), Event::Spend(kind)));
        }
        if account
            .card
            .as_ref()
            .is_some_and(|card| card.issued.month < month)
            && random.chance(65)
        {
            events.push((random.between(1, last_day), Event::Spend(&CARD)));
        }
        if random.chance(account.recklessness + if in_trouble { 25 } else { 0 }) {
            events.push((random.between(15, last_day), Event::Splurge));
        }
        events.sort_by_key(|(day, _)| *day);
    }

    fn meet(&mut self, event: Event) {
        let income = self.account.income.monthly;
        match (event, &self.account.loan) {
            (Event::Fixed(kind, amount, partner), _) => self.book(kind, amount, partner),
            (Event::Spend(kind), _) if self.balance > income / 2 + 2_000 * CROWN => {
                let spare = self
                    .random
                    .share(self.balance - self.account.cushion, 15, 85);
                let amount = if std::ptr::eq(kind, &CARD) {
                    spare.min(self.random.skewed(500, 8_000) * CROWN)
                } else {
                    spare
                };
                let pocket_money = self.random.between(100, 1_500) * CROWN;
                self.book(kind, in_steps(amount.max(pocket_money), 100), None);
            }
            (Event::Splurge, _) if self.balance > 0 => {
                let amount = self.balance + self.random.share(income, -45, 15);
                self.book(&CASH, in_steps(amount, 100), None);
            }
            (Event::LoanGranted, Some(loan))
                if self.risk(loan) + self.random.around(-42, 42) > TOO_RISKY =>
            {
                let last_due = loan.last_month().min(MONTHS - 1);
                self.stops_paying = Some(self.random.between(loan.granted.month + 1, last_due));
            }
            (Event::LoanDue, Some(loan))
                if self
                    .stops_paying
                    .is_none_or(|first| self.today.month < first) =>
            {
                self.book(&REPAYMENT, loan.payment, Some(loan.lender));
            }
            _ => {}
        }
    }

    /// Points against a borrower, all from what the tables show before the day of the loan.
    fn risk(&self, loan: &Loan) -> i64 {
        let usual_balance = (self.balances / self.entries).max(CROWN);
        let burden = (loan.payment * 200 / usual_balance).min(50);
        let overdraft = if self.was_overdrawn { 24 } else { 0 };
        let alone = if self.account.disponent.is_none() {
            8
        } else {
            0
        };
        burden + overdraft + alone + self.district.unemployment / 50 + loan.months / 12
    }

    /// Interest and fees, on the month's last day.
    fn close(&mut self, month: i64) {
        self.today = Date {
            month,
            day: days_in(month),
        };
        let interest = (self.balance + self.lowest_this_month) / 2 * 45 / 12_000 / 10 * 10;
        if interest > 0 {
            self.book(&INTEREST, interest, None);
        }
        if self.lowest_this_month < 0 {
            self.book(&PENALTY, 10 - self.lowest_this_month / 1_000 * 10, None);
        }
        if month >= self.account.opened.month + 5 {
            self.book(&FEE, self.account.statements.1, None);
        }
        self.lowest_this_month = self.balance;
    }

    fn book(&mut self, kind: &'static Kind, amount: i64, partner: Option<Partner>) {
        self.balance += kind.sign * amount;
        self.lowest_this_month = self.lowest_this_month.min(self.balance);
        self.was_overdrawn |= self.balance < 0;
        self.balances += self.balance;
        self.entries += 1;
        let entry = Entry {
            account: self.account.id,
            kind,
            amount,
            balance: self.balance,
            partner,
        };
        self.ledger.days[(self.today.month * 31 + self.today.day - 1) as usize].push(entry);
    }
}
