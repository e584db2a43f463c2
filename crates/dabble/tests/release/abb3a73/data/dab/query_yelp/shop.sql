CREATE TABLE visits (n integer);
INSERT INTO visits VALUES (120);
