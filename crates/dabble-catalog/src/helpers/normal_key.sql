CREATE OR REPLACE MACRO normal_key(value) AS CASE
  WHEN regexp_full_match(trim(value::VARCHAR), '-[1-9]\d*|-?\d+\.\d*[1-9]\d*') THEN trim(value::VARCHAR)
  ELSE nullif(regexp_replace(
    regexp_replace(lower(strip_accents(value::VARCHAR)), '^[\pL\s_#:-]*0*(\d+?)(?:\.0+)?\s*$', '\1'),
    '[^\pL\pN]+', '', 'g'), '')
END
