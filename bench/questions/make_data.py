"""Write four small invented business datasets, from a fixed seed: `python3 make_data.py FOLDER`."""

import csv
import random
import sqlite3
import sys
from collections.abc import Sequence
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

Row = tuple[object, ...]
RNG = random.Random(58213)
FIRST = "Ada Bram Cleo Dev Elin Farid Greta Hugo Imke Jonas Kaia Luis Mina Noor Otto Pia Ravi Suki Teo Una"
LAST = "Ashvale Brindlow Corvane Dunmere Elstrow Fennwick Garrowby Holmery Ivesdale Jarnell Kestwick Lormont"


def day() -> date:
    """A day in 2023-2025, later ones a little likelier."""
    return date(2023, 1, 1) + timedelta(days=int(1096 * RNG.random() ** 0.85))


def pick(options: str) -> str:
    """One of the comma-separated options, earlier ones likelier."""
    values = options.split(",")
    return RNG.choices(values, [1 / (i + 1.5) for i in range(len(values))])[0]


def maybe(value: object, missing: float) -> object:
    return None if RNG.random() < missing else value


def people(count: int) -> list[tuple[int, str]]:
    return list(enumerate(RNG.sample([f"{a} {b}" for a in FIRST.split() for b in LAST.split()], count), 1))


def write_csv(path: Path, header: str, rows: Sequence[Row]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([header.split(","), *rows])


def write_sqlite(path: Path, tables: dict[str, Sequence[Row]]) -> None:
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("PRAGMA foreign_keys = ON")
        for schema, rows in tables.items():
            db.execute(f"CREATE TABLE {schema}")
            values = [[v.isoformat() if isinstance(v, date) else v for v in row] for row in rows]
            db.executemany(f"INSERT INTO {schema.split()[0]} VALUES ({','.join('?' * len(rows[0]))})", values)


def wholesaler(folder: Path) -> None:
    """A catering wholesaler's invoice lines; invoice and account values repeat on each line."""
    places = ["Copper", "Willow", "Harbour", "Maple", "Lantern", "Juniper", "Anchor", "Saffron", "Pebble"]
    accounts = [
        (f"{place} {suffix}", kind, pick("North,Midlands,South,Wales"), RNG.randrange(2000, 20000, 500))
        for place in places
        for suffix, kind in [("Bistro", "Restaurant"), ("Beans", "Cafe"), ("Arms", "Pub"), ("Academy", "School")]
    ]
    ranges = {
        "Dairy": [("Whole Milk", 14.4), ("Cheddar", 48.5), ("Butter", 61.0)],
        "Dry Goods": [("Basmati Rice", 27.9), ("Plain Flour", 16.25), ("Olive Oil", 72.0)],
        "Frozen": [("Fries", 19.8), ("Cod Fillets", 88.0), ("Garden Peas", 12.6)],
        "Beverages": [("Orange Juice", 22.5), ("Ground Coffee", 94.0), ("Lemonade", 11.75)],
    }
    items = [(name, group, price) for group, goods in ranges.items() for name, price in goods]
    reps = people(6)
    rows: list[Row] = []
    for number, when in enumerate(sorted(day() for _ in range(820)), 10001):
        head = (f"INV-{number}", when, *RNG.choice(accounts), RNG.choice(reps)[1])
        tail = (RNG.choice([0, 7.5, 12, 25]), pick("Paid,Paid,Outstanding,Overdue"))
        for name, group, price in RNG.sample(items, RNG.randint(1, 5)):
            cases = RNG.randint(1, 24)
            line = (name, group, cases, price, round(cases * price, 2))
            rows.append((*head, *line, *tail, maybe(pick("Damaged,Short Dated,Wrong Item"), 0.93)))
    header = (
        "Invoice No,Invoice Date,Account Name,Account Type,Territory,Credit Limit,Sales Rep,Item,Product Group,"
        "Cases,Case Price,Line Value,Delivery Charge,Payment Status,Complaint Reason"
    )
    write_csv(folder / "wholesale_invoices.csv", header, rows)


def charity(folder: Path) -> None:
    """A charity's donors, campaigns, donations and campaign expenses."""
    towns = "Leeds,Bristol,Glasgow,Cardiff,Norwich,York"
    donors = [(i, name, pick("individual,corporate,trust"), maybe(pick(towns), 0.07), day()) for i, name in people(220)]
    names = ["Winter Warmth", "Clean Rivers", "Books for All", "Meals at Home", "Green Streets", "Bright Start"]
    causes = ["poverty", "environment", "education"]
    campaigns = [(i + 1, name, causes[i % 3], RNG.randrange(20000, 60000, 1000)) for i, name in enumerate(names)]
    donations: list[Row] = []
    while len(donations) < 1900:
        donor, when = RNG.choice(donors[:205]), day()
        if when >= donor[4]:
            amount = round(RNG.lognormvariate(3.9 if donor[2] == "individual" else 4.9, 0.9), 2)
            how = (pick("card,direct debit,bank transfer,cheque,cash"), str(RNG.random() < 0.3).lower())
            donations.append((len(donations) + 1, donor[0], int(pick("1,2,3,4,5,6")), when, amount, *how))
    kinds = "advertising,printing,postage,travel"
    expenses = [(i, RNG.randint(1, 6), day(), pick(kinds), RNG.randint(1500, 45000) / 100) for i in range(1, 241)]
    out = folder / "charity"
    write_csv(out / "donors.csv", "donor_id,donor_name,donor_type,city,registered_on", donors)
    write_csv(out / "campaigns.csv", "campaign_id,campaign_name,cause,target_amount", campaigns)
    header = "donation_id,donor_id,campaign_id,donated_on,amount,payment_method,is_recurring"
    write_csv(out / "donations.csv", header, donations)
    write_csv(out / "expenses.csv", "expense_id,campaign_id,spent_on,expense_type,cost", expenses)


def car_rental(folder: Path) -> None:
    """A car rental's branches, vehicles, customers, rentals and repairs."""
    sites = [("Airport", "Denver"), ("Union Square", "Denver"), ("Riverside", "Austin"), ("Old Town", "Tucson")]
    rates = {"Economy": 34.5, "Compact": 42.25, "SUV": 71.9, "Van": 83.4, "Luxury": 129.0}
    vehicles: list[tuple[int, str, str, str, str, float]] = []
    for i in range(1, 71):
        size = pick(",".join(rates))
        car = (pick("Toyota,Ford,Kia,Nissan,Volvo"), size, pick("Gasoline,Hybrid,Electric"))
        vehicles.append((i, f"RX-{1000 + i * 37}", *car, rates[size] + RNG.randint(0, 12)))
    customers = [(i, n, RNG.randint(21, 74), maybe(pick("Bronze,Silver,Gold"), 0.2)) for i, n in people(230)]
    rentals: list[Row] = []
    for i, when in enumerate(sorted(day() for _ in range(2100)), 1):
        vehicle, days = RNG.choice(vehicles), RNG.randint(1, 14)
        keys = (i, vehicle[0], RNG.randint(1, 230), int(pick("1,2,3,4")))
        use = (days, days * RNG.randint(20, 140), round(days * vehicle[5], 2))
        rentals.append((*keys, when, *use, pick("Website,Phone,Walk-in,Broker"), maybe(int(pick("5,4,3,2,1")), 0.3)))
    faults = "Tires,Brakes,Bodywork,Windshield,Engine"
    repairs = [(i, RNG.randint(1, 64), day(), pick(faults), RNG.randint(6000, 140000) / 100) for i in range(1, 191)]
    tables: dict[str, Sequence[Row]] = {
        "Branch (BranchId INTEGER PRIMARY KEY, BranchName TEXT, City TEXT)": [(i, *s) for i, s in enumerate(sites, 1)],
        "Vehicle (VehicleId INTEGER PRIMARY KEY, Plate TEXT, Make TEXT, VehicleClass TEXT, FuelType TEXT,"
        " DailyRate REAL)": vehicles,
        "Customer (CustomerId INTEGER PRIMARY KEY, FullName TEXT, Age INTEGER, LoyaltyTier TEXT)": customers,
        "Rental (RentalId INTEGER PRIMARY KEY, VehicleId INTEGER REFERENCES Vehicle(VehicleId),"
        " CustomerId INTEGER REFERENCES Customer(CustomerId), BranchId INTEGER REFERENCES Branch(BranchId),"
        " PickupDate DATE, RentalDays INTEGER, MilesDriven INTEGER, TotalCharge REAL, BookingChannel TEXT,"
        " Rating INTEGER)": rentals,
        "Repair (RepairId INTEGER PRIMARY KEY, VehicleId INTEGER REFERENCES Vehicle(VehicleId), RepairDate DATE,"
        " RepairType TEXT, RepairCost REAL)": repairs,
    }
    write_sqlite(folder / "car_rental.sqlite", tables)


def staffing(folder: Path) -> None:
    """A staffing agency's clients, recruiters, workers, placements and timesheets."""
    trades = {"Freight": "Logistics", "Care": "Healthcare", "Works": "Manufacturing", "Stores": "Retail"}
    stems = ["Norbeck", "Altovia", "Quillon", "Redfern", "Tessary", "Vantor", "Ombria"]
    firms = [(f"{stem} {suffix}", industry) for stem in stems for suffix, industry in trades.items()]
    clients = [(i, *firm, pick("East,West,Central")) for i, firm in enumerate(firms, 1)]
    names = people(170)
    recruiters = [(i, name, ["Boston", "Chicago", "Atlanta"][i % 3]) for i, name in names[:9]]
    workers = [(i - 9, n, pick("junior,mid,senior"), maybe(pick("job board,referral,fair"), 0.1)) for i, n in names[9:]]
    placements: list[Row] = []
    sheets: list[Row] = []
    for i, start in enumerate(sorted(day() for _ in range(430)), 1):
        keys = (i, RNG.randint(1, 28), RNG.randint(1, 161), RNG.randint(1, 9))
        role = pick("Warehouse Associate,Receptionist,Forklift Driver,Bookkeeper,Cleaner")
        rate = RNG.randint(2200, 5800) / 100
        status = "active" if start > date(2025, 10, 15) else pick("completed,completed,terminated,cancelled")
        placements.append((*keys, role, start, rate, status))
        for week in range(0 if status == "cancelled" else RNG.randint(2, 12)):
            ending, hours = start + timedelta(days=6 - start.weekday() + 7 * week), RNG.randint(32, 96) / 2
            if ending.year <= 2025:
                sheets.append((len(sheets) + 1, i, ending, hours, round(hours * rate, 2), int(RNG.random() < 0.92)))
    tables: dict[str, Sequence[Row]] = {
        "clients (id INTEGER PRIMARY KEY, company_name TEXT, industry TEXT, region TEXT)": clients,
        "recruiters (id INTEGER PRIMARY KEY, name TEXT, office TEXT)": recruiters,
        "workers (id INTEGER PRIMARY KEY, name TEXT, skill_level TEXT, source TEXT)": workers,
        "placements (id INTEGER PRIMARY KEY, client_id INTEGER REFERENCES clients(id),"
        " worker_id INTEGER REFERENCES workers(id), recruiter_id INTEGER REFERENCES recruiters(id), job_title TEXT,"
        " start_date DATE, bill_rate REAL, status TEXT)": placements,
        "timesheets (id INTEGER PRIMARY KEY, placement_id INTEGER REFERENCES placements(id), week_ending DATE,"
        " hours_worked REAL, billed_amount REAL, approved BOOLEAN)": sheets,
    }
    write_sqlite(folder / "staffing.db", tables)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("usage: python3 make_data.py FOLDER")
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for write in (wholesaler, charity, car_rental, staffing):
        write(folder)


if __name__ == "__main__":
    main()
