//! The eight tables, as the stand-in and the original files both come out.

use Holds::{BigCount, Count, Day, Key, Money, Percent, Text};
use dabble_store::load::{ColumnType, Declared, DeclaredKey};

use super::invent::{ACCOUNTS, CARDS, CLIENTS, DISTRICTS, LOANS, ORDERS, TRANSACTIONS};

pub(super) struct Layout {
    pub name: &'static str,
    /// How many rows the published file has.
    pub rows: usize,
    about: &'static str,
    /// The first is the primary key.
    pub fields: &'static [Field],
}

/// A column's name, content and description. A description starts with what a person would call the column,
/// and lists codes as `CODE = meaning; CODE = meaning.`
pub(super) struct Field(pub &'static str, pub Holds, pub &'static str);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Holds {
    Count,
    BigCount,
    /// The primary key of this table.
    Key(&'static str),
    Money,
    Percent,
    Day,
    Text,
}

pub(super) const TABLES: [Layout; 8] = [
    Layout {
        name: "account",
        rows: ACCOUNTS,
        about: "Bank accounts. One row for each account, with its branch's district and the day it was opened.",
        fields: &[
            Field("account_id", Count, "Account id."),
            Field(
                "district_id",
                Key("district"),
                "Branch district. Where the account is kept.",
            ),
            Field(
                "frequency",
                Text,
                "Statement frequency. POPLATEK MESICNE = monthly; POPLATEK TYDNE = weekly; \
                 POPLATEK PO OBRATU = after each transaction.",
            ),
            Field("date", Day, "Opening date. The day the account was opened."),
        ],
    },
    Layout {
        name: "card",
        rows: CARDS,
        about: "Credit cards. One row for each card; disp leads to its holder and its account.",
        fields: &[
            Field("card_id", Count, "Card id."),
            Field(
                "disp_id",
                Key("disp"),
                "Disposition id. The client and account that the card belongs to.",
            ),
            Field(
                "type",
                Text,
                "Card type. junior = for young clients; classic = standard; gold = premium.",
            ),
            Field("issued", Day, "Issue date. The day the card was issued."),
        ],
    },
    Layout {
        name: "client",
        rows: CLIENTS,
        about: "Clients. One row for each customer of the bank; disp leads to their account.",
        fields: &[
            Field("client_id", Count, "Client id."),
            Field("gender", Text, "Gender. F = female, women; M = male, men."),
            Field(
                "birth_date",
                Day,
                "Birth date. The day the client was born.",
            ),
            Field(
                "district_id",
                Key("district"),
                "Home district. Where the client lives.",
            ),
        ],
    },
    Layout {
        name: "disp",
        rows: CLIENTS,
        about: "Dispositions. One row for each client's right to use an account. An account has one owner, and may \
                have a second user, so joining through this table can count an account twice.",
        fields: &[
            Field("disp_id", Count, "Disposition id."),
            Field("client_id", Key("client"), "Client id."),
            Field("account_id", Key("account"), "Account id."),
            Field(
                "type",
                Text,
                "Role. OWNER = account owner; DISPONENT = authorised user.",
            ),
        ],
    },
    Layout {
        name: "district",
        rows: DISTRICTS,
        about: "Districts. One row for each Czech district, with its region, population, pay, unemployment and crime.",
        fields: &[
            Field("district_id", Count, "District id."),
            Field("A2", Text, "District name."),
            Field("A3", Text, "Region."),
            Field("A4", Count, "Population. The number of inhabitants."),
            Field(
                "A5",
                Count,
                "Hamlets. The number of municipalities with under 500 inhabitants.",
            ),
            Field(
                "A6",
                Count,
                "Villages. The number of municipalities with 500 to 1,999 inhabitants.",
            ),
            Field(
                "A7",
                Count,
                "Small towns. The number of municipalities with 2,000 to 9,999 inhabitants.",
            ),
            Field(
                "A8",
                Count,
                "Large towns. The number of municipalities with 10,000 inhabitants or more.",
            ),
            Field(
                "A9",
                Count,
                "Cities. The number of municipalities with the status of a city.",
            ),
            Field(
                "A10",
                Percent,
                "Urban share. The percentage of inhabitants who live in cities.",
            ),
            Field("A11", Count, "Average salary. In Czech crowns a month."),
            Field("A12", Percent, "Unemployment rate in 1995. In percent."),
            Field("A13", Percent, "Unemployment rate in 1996. In percent."),
            Field(
                "A14",
                Count,
                "Entrepreneurs. Their number per 1,000 inhabitants.",
            ),
            Field("A15", Count, "Crimes in 1995. The number committed."),
            Field("A16", Count, "Crimes in 1996. The number committed."),
        ],
    },
    Layout {
        name: "loan",
        rows: LOANS,
        about: "Loans. One row for each loan granted; an account has at most one. Those with status B or D went bad.",
        fields: &[
            Field("loan_id", Count, "Loan id."),
            Field("account_id", Key("account"), "Account id."),
            Field("date", Day, "Loan date. The day the loan was granted."),
            Field("amount", Money, "Loan amount. In Czech crowns."),
            Field("duration", Count, "Duration. In months."),
            Field("payments", Money, "Monthly payment. In Czech crowns."),
            Field(
                "status",
                Text,
                "Loan status. A = finished and repaid; B = finished and defaulted; C = running and up to date; \
                 D = running and in debt.",
            ),
        ],
    },
    Layout {
        name: "order",
        rows: ORDERS,
        about: "Standing orders. One row for each payment that an account makes every month. The name is an SQL \
                keyword: write \"order\".",
        fields: &[
            Field("order_id", Count, "Order id."),
            Field(
                "account_id",
                Key("account"),
                "Account id. The account that pays.",
            ),
            Field("bank_to", Text, "Recipient bank. A code of two letters."),
            Field(
                "account_to",
                BigCount,
                "Recipient account. Its number at the other bank.",
            ),
            Field("amount", Money, "Order amount. In Czech crowns a month."),
            Field(
                "k_symbol",
                Text,
                "Purpose. NULL where none is stated. SIPO = household bills; POJISTNE = insurance; \
                 LEASING = leasing; UVER = loan payment.",
            ),
        ],
    },
    Layout {
        name: "trans",
        rows: TRANSACTIONS,
        about: "Transactions. One row for each movement of money on an account, from 1993 to 1998.",
        fields: &[
            Field("trans_id", Count, "Transaction id."),
            Field("account_id", Key("account"), "Account id."),
            Field("date", Day, "Transaction date."),
            Field(
                "type",
                Text,
                "Direction. Two codes mean money going out. PRIJEM = credit; VYDAJ = debit; VYBER = debit in cash.",
            ),
            Field(
                "operation",
                Text,
                "Operation. NULL for interest. VKLAD = cash deposit; VYBER = cash withdrawal; VYBER KARTOU = card \
                 withdrawal; PREVOD Z UCTU = incoming transfer; PREVOD NA UCET = outgoing transfer.",
            ),
            Field(
                "amount",
                Money,
                "Transaction amount. In Czech crowns; never negative, whatever the direction.",
            ),
            Field(
                "balance",
                Money,
                "Balance. In Czech crowns, after the transaction.",
            ),
            Field(
                "k_symbol",
                Text,
                "Purpose. NULL where none is stated. SIPO = household bills; POJISTNE = insurance; UVER = loan \
                 payment; DUCHOD = pension; UROK = interest earned; SANKC. UROK = overdraft penalty; \
                 SLUZBY = statement fee.",
            ),
            Field(
                "bank",
                Text,
                "Partner bank. A code of two letters, for transfers.",
            ),
            Field(
                "account",
                BigCount,
                "Partner account. Its number at the other bank.",
            ),
        ],
    },
];

impl Layout {
    /// `remark` follows the table's description.
    pub fn declared(&self, remark: &str) -> Declared {
        let key = |Field(name, holds, _): &Field| match holds {
            Key(table) => Some(DeclaredKey {
                columns: vec![(*name).into()],
                table: vec![(*table).into()],
                references: vec![],
            }),
            _ => None,
        };
        Declared {
            description: Some(format!("{}{remark}", self.about)),
            column_descriptions: self
                .fields
                .iter()
                .map(|field| (field.0.into(), field.2.into()))
                .collect(),
            primary_key: vec![self.fields[0].0.into()],
            foreign_keys: self.fields.iter().filter_map(key).collect(),
            ..Declared::default()
        }
    }
}

impl Holds {
    pub fn column_type(self) -> ColumnType {
        match self {
            Count | Key(_) => ColumnType::Integer,
            BigCount => ColumnType::BigInt,
            Money => ColumnType::Decimal {
                width: 12,
                scale: 2,
            },
            Percent => ColumnType::Decimal { width: 5, scale: 2 },
            Day => ColumnType::Date,
            Text => ColumnType::Text,
        }
    }
}
