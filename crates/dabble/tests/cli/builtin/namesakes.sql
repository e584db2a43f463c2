CREATE TABLE plans (id INTEGER PRIMARY KEY, name TEXT, price_per_seat INTEGER);
INSERT INTO plans VALUES (1, 'Starter', 9), (2, 'Enterprise', 55);
CREATE TABLE accounts (id INTEGER PRIMARY KEY, plan_id INTEGER REFERENCES plans, seats INTEGER);
INSERT INTO accounts VALUES (1, 1, 2), (2, 2, 30), (3, 2, 12);
CREATE TABLE expenses (id INTEGER PRIMARY KEY, category TEXT, cost INTEGER);
INSERT INTO expenses VALUES (1, 'Rent', 700), (2, 'Post', 20), (3, 'Post', 30);
CREATE TABLE shifts (id INTEGER PRIMARY KEY, site TEXT, hours_worked INTEGER);
INSERT INTO shifts VALUES (1, 'Dock', 8), (2, 'Dock', 6), (3, 'Yard', 5);
CREATE TABLE books (id INTEGER PRIMARY KEY, rating_number INTEGER, price INTEGER);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200)
INSERT INTO books SELECT i, i % 50, 10 + i % 50 FROM n;
CREATE TABLE reviews (book_id INTEGER REFERENCES books, rating INTEGER);
INSERT INTO reviews VALUES (1, 5), (2, 5), (5, 3);
CREATE TABLE teas (id INTEGER PRIMARY KEY, name TEXT, quantity_per_box INTEGER, caffeine_per_cup INTEGER);
INSERT INTO teas VALUES (1, 'Assam', 50, 80), (2, 'Sencha', 20, 30);
CREATE TABLE deliveries (id INTEGER PRIMARY KEY, tea_id INTEGER REFERENCES teas, quantity INTEGER);
INSERT INTO deliveries VALUES (1, 1, 3), (2, 2, 4), (3, 2, 5);
