CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, country TEXT);
INSERT INTO customers VALUES (1, 'Amber', 'France'), (2, 'Birch', 'Spain'), (3, 'Cedar', 'Spain');
CREATE TABLE orders (id INTEGER PRIMARY KEY, buyer INTEGER, legacy_ref INTEGER REFERENCES customers, placed DATE, status TEXT, amount INTEGER);
INSERT INTO orders VALUES
  (1, 1, 3, '2024-03-31', 'paid', 100050), (2, 2, 3, '2024-04-01', 'paid', 52000), (3, 2, 1, '2024-09-15', 'refunded', 7000),
  (4, 3, 2, '2025-01-10', 'paid', 30000), (5, 1, 2, '2025-04-02', 'paid', 10000), (6, 1, 1, '2025-05-05', 'test', 900);
CREATE TABLE orders_old AS SELECT * FROM orders WHERE id < 3;
