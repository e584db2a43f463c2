//! Who banks here: accounts, with their holders, habits, cards, loans and standing orders.

use super::districts::District;
use super::random::Random;
use super::units::{CROWN, Date, MONTHS, Partner, in_steps};
use super::{ACCOUNTS, CARDS, CLIENTS, LOANS, ORDERS};

pub(super) struct Account {
    pub id: i64,
    pub district: usize,
    pub opened: Date,
    /// The code for how often statements are sent, and their monthly fee.
    pub statements: (&'static str, i64),
    pub owner: Person,
    pub disponent: Option<Person>,
    pub income: Income,
    /// The balance that the owner tries to keep.
    pub cushion: i64,
    /// The percentage of months in which the owner spends about all there is.
    pub recklessness: i64,
    pub card: Option<Card>,
    pub loan: Option<Loan>,
    /// Not counting the one that repays the loan.
    pub orders: Vec<Order>,
}

pub(super) struct Person {
    pub is_woman: bool,
    pub born: Date,
    pub district: usize,
}

pub(super) struct Income {
    pub monthly: i64,
    pub day: i64,
    /// `None` for cash.
    pub payer: Option<Partner>,
    pub is_pension: bool,
}

pub(super) struct Card {
    pub class: &'static str,
    pub issued: Date,
}

pub(super) struct Loan {
    pub granted: Date,
    pub months: i64,
    pub payment: i64,
    pub lender: Partner,
}

pub(super) struct Order {
    pub purpose: Purpose,
    pub amount: i64,
    pub payee: Partner,
    pub first: Date,
}

#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Household,
    Insurance,
    Leasing,
    Unstated,
}

pub(super) fn invent(districts: &[District], random: &mut Random) -> Vec<Account> {
    let sizes: Vec<_> = districts
        .iter()
        .map(|district| district.inhabitants)
        .collect();
    let ids = random.choose(ACCOUNTS, 1..12_000);
    let mut accounts: Vec<_> = ids
        .into_iter()
        .map(|id| open(id, districts, &sizes, random))
        .collect();

    for account in random.choose(CLIENTS - ACCOUNTS, accounts.iter_mut()) {
        let Person {
            is_woman,
            born,
            district,
        } = account.owner;
        let month = (born.month + random.around(-90, 90)).min(account.opened.month - 15 * 12);
        account.disponent = Some(Person {
            is_woman: !is_woman,
            born: Date::any_in(month, random),
            district,
        });
    }
    for account in random.choose(
        CARDS,
        accounts
            .iter_mut()
            .filter(|account| !account.income.is_pension),
    ) {
        account.card = Some(card(account, random));
    }
    let may_borrow = |account: &&mut Account| (18..60).contains(&account.owner.age(account.opened));
    for account in random.choose(LOANS, accounts.iter_mut().filter(may_borrow)) {
        account.loan = Some(loan(account, random));
    }
    // Each account has three places for an order, and the first is the one that most fill.
    for account in random.choose(3_500, accounts.iter_mut()) {
        account
            .orders
            .push(order(account, Purpose::Household, random));
    }
    let places = (0..ACCOUNTS).flat_map(|index| [index; 3]);
    for index in random.choose(ORDERS - LOANS - 3_500, places) {
        let purpose = [Purpose::Unstated, Purpose::Insurance, Purpose::Leasing]
            [random.weighted(&[60, 25, 15])];
        let order = order(&accounts[index], purpose, random);
        accounts[index].orders.push(order);
    }
    accounts
}

fn open(id: i64, districts: &[District], sizes: &[i64], random: &mut Random) -> Account {
    let district = random.weighted(sizes);
    let year = random.weighted(&[25, 10, 15, 30, 20]) as i64;
    let opened = Date::any_in(year * 12 + random.between(0, 11), random);
    let years_old = if random.chance(17) {
        random.between(60, 78)
    } else {
        random.between(15, 59)
    };
    let owner = Person {
        is_woman: random.chance(49),
        born: Date::any_in(
            opened.month - years_old * 12 - random.between(1, 11),
            random,
        ),
        district: if random.chance(90) {
            district
        } else {
            random.weighted(sizes)
        },
    };
    let is_pension = years_old >= 60;
    let crowns = if is_pension {
        random.around(3_600, 7_600)
    } else {
        districts[district].salary * random.skewed(80, 620) / 100
    };
    let payer = (is_pension || random.chance(22)).then(|| Partner::new(random));
    let income = Income {
        monthly: crowns * CROWN,
        day: random.between(5, 14),
        payer,
        is_pension,
    };
    let statements = [
        ("POPLATEK MESICNE", 1_460),
        ("POPLATEK TYDNE", 3_000),
        ("POPLATEK PO OBRATU", 10_000),
    ];
    let recklessness = if random.chance(20) {
        random.between(5, 35)
    } else {
        0
    };
    let cushion = random.share(income.monthly, 40, 130) + random.between(2_000, 22_000) * CROWN;
    Account {
        id,
        district,
        opened,
        statements: statements[random.weighted(&[925, 55, 20])],
        owner,
        disponent: None,
        income,
        cushion: cushion * (100 - recklessness) / 100,
        recklessness,
        card: None,
        loan: None,
        orders: Vec::new(),
    }
}

fn card(account: &Account, random: &mut Random) -> Card {
    // Cards caught on late.
    let issued = Date::any_in(
        MONTHS - 1 - random.skewed(0, MONTHS - 7 - account.opened.month),
        random,
    );
    let class = if account.owner.age(issued) < 24 {
        "junior"
    } else if account.income.monthly > 25_000 * CROWN && random.chance(40) {
        "gold"
    } else {
        "classic"
    };
    Card { class, issued }
}

fn loan(account: &Account, random: &mut Random) -> Loan {
    // At least one payment falls due before the data ends.
    let month = random.between(
        account.opened.month + 5,
        (account.opened.month + 23).min(MONTHS - 2),
    );
    let payment = random.share(account.income.monthly.min(30_000 * CROWN), 4, 33);
    Loan {
        granted: Date::any_in(month, random),
        months: 12 * random.between(1, 5),
        payment: in_steps(payment, 1),
        lender: Partner::new(random),
    }
}

fn order(account: &Account, purpose: Purpose, random: &mut Random) -> Order {
    let (low, high) = match purpose {
        Purpose::Household => (5, 33),
        Purpose::Insurance => (1, 6),
        Purpose::Leasing => (5, 12),
        Purpose::Unstated => (1, 12),
    };
    let amount = in_steps(random.share(account.income.monthly, low, high), 1);
    let first = Date {
        month: account.opened.month + random.between(3, 8),
        day: random.between(5, 14),
    };
    Order {
        purpose,
        amount,
        payee: Partner::new(random),
        first,
    }
}

impl Person {
    /// In whole years, give or take a month.
    fn age(&self, on: Date) -> i64 {
        (on.month - self.born.month - 1) / 12
    }
}

impl Loan {
    pub fn last_month(&self) -> i64 {
        self.granted.month + self.months
    }
}
