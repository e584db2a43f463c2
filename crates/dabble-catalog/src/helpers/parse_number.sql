CREATE OR REPLACE MACRO parse_number(value) AS list_transform(
  [regexp_extract(trim(translate(value::VARCHAR, '−’' || chr(160) || chr(8239) || chr(8201), '-''   ')),
    '^(\(?)([+-]?)\s*((?:[A-Z]{1,2})?\p{Sc}|Kč|zł|kr\.?|USD|EUR|GBP|JPY|CHF|CAD|AUD|CNY|INR|CZK|PLN|SEK|NOK|DKK|BRL)?\s*(-?)([\d.,](?:[\d.,'' ]*\d)?)([eE][+-]?\d+)?\s*((?i:k|mm|mn|m|bn|b|t|thousand|million|billion|trillion))?\s*(%|(?:[A-Z]{1,2})?\p{Sc}|Kč|zł|kr\.?|USD|EUR|GBP|JPY|CHF|CAD|AUD|CNY|INR|CZK|PLN|SEK|NOK|DKK|BRL)?([)-]?)$',
    ['opening', 'sign', 'currency', 'late_sign', 'digits', 'exponent', 'scale', 'unit', 'closing'])],
  lambda _part: try_cast(
    CASE _part.opening || _part.sign || _part.late_sign || _part.closing
      WHEN '' THEN '' WHEN '+' THEN '' WHEN '-' THEN '-' WHEN '()' THEN '-'
    END || CASE
      WHEN _part.closing = '-' AND NOT regexp_matches(_part.digits, '[.,]') THEN NULL
      WHEN regexp_full_match(_part.digits, '[1-9]\d{0,2}\.\d{3}') AND _part.scale = ''
        AND (_part.unit IN ('€', 'EUR', 'R$') OR regexp_matches(_part.currency || _part.unit, 'Kč|zł|kr|CZK|PLN|SEK|NOK|DKK|BRL'))
        THEN NULL
      WHEN regexp_full_match(_part.digits, '\d+|\d*\.\d+') THEN _part.digits
      WHEN regexp_full_match(_part.digits, '[1-9]\d{0,2}(([,'' ]\d{3})+|(,\d\d)+,\d{3})(\.\d+)?')
        AND NOT regexp_matches(_part.digits, '['' ].*,') THEN regexp_replace(_part.digits, '[,'' ]', '', 'g')
      WHEN regexp_full_match(_part.digits, '\d+,(\d\d?)|0,\d+|[1-9]\d{0,2}([. ]\d{3})+(,\d+)?')
        THEN replace(regexp_replace(_part.digits, '[. ]', '', 'g'), ',', '.')
    END || _part.exponent || CASE
      WHEN _part.scale = '' THEN ''
      WHEN lower(_part.scale) IN ('k', 'thousand') THEN 'e3'
      WHEN _part.scale IN ('m', 'mm', 'b', 't') AND _part.currency || _part.unit = '' THEN NULL
      WHEN lower(_part.scale) LIKE 'm%' THEN 'e6'
      WHEN lower(_part.scale) LIKE 'b%' THEN 'e9'
      ELSE 'e12'
    END AS DOUBLE)
)[1]
