SET client_encoding = 'UTF8'; SET datestyle = 'ISO, DMY';
CREATE TYPE p AS ENUM ('a', 'b'); ALTER TYPE p ADD VALUE 'c' AFTER 'a'; CREATE DOMAIN d AS numeric(5,2);
CREATE TABLE t (id serial PRIMARY KEY, e p, n d DEFAULT 1, s varchar(3), a int[], w timestamptz(0), i interval, b bytea, m money);
COPY t (id, e, n, s, a, w, i, b, m) FROM stdin;
1	a	1.5	x\ty	{1,NULL}	2024-01-02 03:04:05.6+01 BC	1 year -2 days 03:00:00	\\x00ff	$1,000.50
\.
COPY t (id, s) FROM stdin WITH (FORMAT csv, HEADER);
id,s
2,"a,"""
\.
INSERT INTO t (id, s, w) VALUES (nextval('t_id_seq') + 5, E'\u00e9' || $q$x$q$, '2024-01-01'::timestamp) ON CONFLICT DO NOTHING;
ALTER TABLE t ADD COLUMN g int GENERATED ALWAYS AS (id * 2) STORED;
