-- An invented shop. Each table, or pair of tables, holds one hazard at most.

-- One review has no member.
CREATE TABLE members (member_id integer PRIMARY KEY, nickname text);
INSERT INTO members VALUES (1, 'ash'), (2, 'fern'), (3, 'moss'), (4, 'reed'), (5, 'sage');
CREATE TABLE reviews (review_id integer PRIMARY KEY, member_id integer, stars integer);
INSERT INTO reviews VALUES (1, 1, 5), (2, 1, 4), (3, 2, 3), (4, NULL, 4), (5, 3, 2), (6, 2, 5);

-- Two deliveries are on the last day of January, after midnight.
CREATE TABLE deliveries (delivery_id integer PRIMARY KEY, delivered_at timestamp, fee numeric(8, 2));
INSERT INTO deliveries VALUES
  (1, '2024-01-05 10:00', 12), (2, '2024-01-17 14:30', 8), (3, '2024-01-31 09:15', 15),
  (4, '2024-01-31 16:40', 9), (5, '2024-02-02 08:00', 11), (6, '2024-02-14 12:20', 7);

-- Two claims have no outcome.
CREATE TABLE claims (claim_id integer PRIMARY KEY, outcome text);
INSERT INTO claims VALUES
  (1, 'accepted'), (2, 'rejected'), (3, NULL), (4, 'accepted'), (5, 'accepted'), (6, NULL),
  (7, 'rejected'), (8, 'accepted');

-- -999 stands for "not weighed".
CREATE TABLE parcels (parcel_id integer PRIMARY KEY, weight integer);
INSERT INTO parcels VALUES
  (1, 12), (2, 18), (3, 25), (4, -999), (5, 14), (6, 21), (7, 16), (8, 11), (9, 23), (10, 19),
  (11, -999), (12, 13), (13, 26), (14, 17), (15, 22), (16, 15), (17, 20), (18, -999), (19, 24),
  (20, 10), (21, 18), (22, 16), (23, 21), (24, 14);

-- Two customers are deleted.
CREATE TABLE customers (customer_id integer PRIMARY KEY, name text, deleted_at timestamp);
INSERT INTO customers VALUES
  (1, 'Alder Labs', NULL), (2, 'Birch Studio', NULL), (3, 'Cedar Trading', '2024-03-04 11:00'),
  (4, 'Elm Labs', NULL), (5, 'Hazel Studio', '2024-05-20 09:30'), (6, 'Larch Trading', NULL);

-- Two rows were imported twice.
CREATE TABLE payments (ref text, payment numeric(8, 2), paid_on date);
INSERT INTO payments VALUES
  ('P-101', 10, '2024-01-03'), ('P-102', 20, '2024-01-04'), ('P-102', 20, '2024-01-04'),
  ('P-103', 30, '2024-01-08'), ('P-103', 30, '2024-01-08'), ('P-104', 45, '2024-01-11'),
  ('P-105', 25, '2024-01-15');

-- The vans have unequal numbers of tips, and equal numbers of tolls.
CREATE TABLE tips (tip_id integer PRIMARY KEY, van text, tip numeric(8, 2));
INSERT INTO tips VALUES
  (1, 'red', 2), (2, 'red', 3), (3, 'red', 2), (4, 'red', 4), (5, 'red', 3), (6, 'red', 4),
  (7, 'blue', 5), (8, 'blue', 7), (9, 'green', 12);
CREATE TABLE tolls (toll_id integer PRIMARY KEY, van text, toll numeric(8, 2));
INSERT INTO tolls VALUES
  (1, 'red', 2), (2, 'red', 4), (3, 'blue', 5), (4, 'blue', 7), (5, 'green', 9), (6, 'green', 12);

-- An order has one item or several.
CREATE TABLE orders (order_id integer PRIMARY KEY, total numeric(8, 2));
INSERT INTO orders VALUES (1, 100), (2, 50), (3, 30), (4, 400), (5, 20);
CREATE TABLE items (item_id integer PRIMARY KEY, order_id integer REFERENCES orders, qty integer);
INSERT INTO items VALUES
  (1, 1, 2), (2, 1, 1), (3, 1, 4), (4, 2, 1), (5, 3, 3), (6, 4, 5), (7, 4, 2), (8, 5, 1);

-- One brand has no products.
CREATE TABLE brands (brand_id integer PRIMARY KEY, brand text);
INSERT INTO brands VALUES (1, 'Comet'), (2, 'Nimbus'), (3, 'Orbit'), (4, 'Zenith');
CREATE TABLE products (product_id integer PRIMARY KEY, brand_id integer REFERENCES brands, title text);
INSERT INTO products VALUES
  (1, 1, 'Kettle'), (2, 1, 'Toaster'), (3, 2, 'Lamp'), (4, 2, 'Fan'), (5, 2, 'Heater'), (6, 3, 'Clock');

-- The times are text, with a space before the hour.
CREATE TABLE logs (log_id integer PRIMARY KEY, logged_at text);
INSERT INTO logs VALUES
  (1, '2024-02-28 18:00:00'), (2, '2024-03-01 10:00:00'), (3, '2024-03-01 22:00:00'),
  (4, '2024-03-02 10:00:00'), (5, '2024-03-05 07:45:00');

-- The order of the enum is not that of the alphabet.
CREATE TYPE urgency_level AS ENUM ('low', 'medium', 'high');
CREATE TABLE restocks (restock_id integer PRIMARY KEY, urgency urgency_level);
INSERT INTO restocks VALUES (1, 'low'), (2, 'medium'), (3, 'high'), (4, 'high'), (5, 'low'), (6, 'medium');

-- Three of ten sales name a store that is not listed. Every expense names a listed one.
CREATE TABLE stores (store_id integer PRIMARY KEY, town text);
INSERT INTO stores VALUES (1, 'Northby'), (2, 'Southam'), (3, 'Eastwick');
CREATE TABLE sales (sale_id integer PRIMARY KEY, store_id integer, sale numeric(8, 2));
INSERT INTO sales VALUES
  (1, 1, 40), (2, 1, 55), (3, 2, 35), (4, 2, 60), (5, 3, 45), (6, 3, 70), (7, 1, 30), (8, 7, 65),
  (9, 7, 50), (10, 8, 80);
CREATE TABLE expenses (expense_id integer PRIMARY KEY, store_id integer, expense numeric(8, 2));
INSERT INTO expenses VALUES (1, 1, 14), (2, 1, 25), (3, 2, 31), (4, 2, 16), (5, 3, 22), (6, 3, 19);

-- The largest group of signups has no campaign.
CREATE TABLE signups (signup_id integer PRIMARY KEY, campaign text);
INSERT INTO signups VALUES
  (1, NULL), (2, 'spring'), (3, NULL), (4, 'autumn'), (5, 'spring'), (6, NULL), (7, 'spring'),
  (8, NULL), (9, 'winter'), (10, NULL), (11, 'autumn');

-- "refund" is spelt in three cases.
CREATE TABLE messages (message_id integer PRIMARY KEY, subject text);
INSERT INTO messages VALUES
  (1, 'Asking for a refund'), (2, 'Refund not received'), (3, 'Late parcel'), (4, 'REFUND PLEASE'),
  (5, 'Wrong size'), (6, 'Partial refund offered'), (7, 'Change of address');
-- An export of order lines, which repeats each order's date and shipping. A plan's fee is paid every month.
CREATE TABLE exported (order_no integer, placed date, shipping integer, qty integer);
INSERT INTO exported VALUES
  (1, '2024-01-03', 5, 1), (1, '2024-01-03', 5, 2), (2, '2024-01-04', 7, 1), (2, '2024-01-04', 7, 3),
  (3, '2024-01-04', 5, 4);
CREATE TABLE dues (plan_id integer, due date, fee integer);
INSERT INTO dues VALUES (1, '2024-01-01', 5), (1, '2024-02-01', 5), (2, '2024-01-01', 9), (2, '2024-02-01', 9);
-- 999 is a price like any other, and 1900 stands for a date that nobody knows.
CREATE TABLE gadgets (gadget_id integer PRIMARY KEY, price integer, made date, is_deleted boolean, colour text);
INSERT INTO gadgets VALUES
  (1, 999, '1900-01-01', false, 'N/A'), (2, 20, '2021-05-01', false, 'N/A'), (3, 35, '2022-06-01', NULL, 'red'),
  (4, 50, '2023-07-01', true, 'N/A');
-- Stock is counted anew each day. A vote of -1 is a vote, and the due dates are American.
CREATE TABLE counts (counted date, shelf text, stock integer);
INSERT INTO counts VALUES ('2024-01-01', 'a', 5), ('2024-01-01', 'b', 7), ('2024-01-02', 'a', 4), ('2024-01-02', 'b', 7);
CREATE TABLE votes (vote integer, due text);
INSERT INTO votes VALUES (1, '01/20/2024'), (-1, '02/03/2024'), (-1, '06/15/2024'), (1, '11/02/2023');
-- A visit has one bill or several.
CREATE TABLE visits (visit_id integer PRIMARY KEY, seen date, fee integer, outcome text);
INSERT INTO visits VALUES (1, '2024-01-01', 100, 'home'), (2, '2024-01-02', 60, 'ward');
CREATE TABLE bills (bill_id integer PRIMARY KEY, visit_id integer REFERENCES visits, paid integer);
INSERT INTO bills VALUES (1, 1, 30), (2, 1, 30), (3, 2, 60);
