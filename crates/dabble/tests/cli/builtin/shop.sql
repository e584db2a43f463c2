CREATE TABLE countries (code TEXT PRIMARY KEY, name TEXT, continent TEXT);
INSERT INTO countries VALUES ('FR', 'France', 'Europe'), ('NZ', 'New Zealand', 'Oceania'), ('ES', 'Spain', 'Europe');
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, age INTEGER, email TEXT, country_code TEXT REFERENCES countries);
INSERT INTO customers VALUES (1, 'C1', 30, 'c1@example.com', 'FR'), (2, 'C2', 45, NULL, 'FR'),
    (3, 'C3', 21, '', 'NZ'), (4, 'C4', 60, 'c4@example.com', 'ES');
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers, order_date DATE, status TEXT, amount REAL);
INSERT INTO orders VALUES (1, 1, '2023-12-31', 'paid', 10), (2, 1, '2024-01-15', 'paid', 20), (3, 1, '2024-03-02', 'Refunded', 30),
    (4, 2, '2024-03-20', 'paid', 100), (5, 3, '2025-01-01', 'refunded', 100);
CREATE TABLE employees (first_name TEXT, last_name TEXT, title TEXT, salary REAL, remote TEXT, is_retired INTEGER);
INSERT INTO employees VALUES ('E', 'One', 'Clerk', 0.1, 'Yes', 1), ('E', 'Two', 'Clerk', 0.2, 'Yes', 0),
    ('E', 'Three', 'Clerk', 5, 'No', 0), ('E', 'Four', 'Clerk', 6, 'yes', 0);
CREATE TABLE purchases (buyer TEXT, state TEXT);
INSERT INTO purchases VALUES ('B1', 'kept'), ('B1', 'returned'), ('B2', 'kept');
CREATE TABLE flights (origin TEXT, destination TEXT, seats TEXT);
INSERT INTO flights VALUES ('CDG', 'MAD', '90'), ('MAD', 'CDG', '180'), ('MAD', 'AKL', 'many');
CREATE VIEW big_orders AS SELECT * FROM orders WHERE amount > 50;
