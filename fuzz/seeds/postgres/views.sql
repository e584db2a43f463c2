CREATE TYPE p AS ENUM ('a', 'b'); CREATE TABLE t (s text, e p, c citext, w date);
CREATE VIEW v (x, y, z) AS SELECT CAST(s AS char(2))::varchar(1), t.c AS k, extract(second FROM w) / 2 FROM t
WHERE s ~~ 'a\_' AND e > 'a' AND substring(s FOR 2) NOT LIKE s;
