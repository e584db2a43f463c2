CREATE OR REPLACE MACRO parse_timestamp(value, day_first := NULL) AS list_transform(
  list_transform([lower(trim(value::VARCHAR))], lambda _text: {
    'whole': _text,
    'clock': regexp_extract(_text,
      '(?:^|[\st,])(\d\d?)(?::(\d\d)(?::(\d\d(?:\.\d+)?))?\s*([ap]\.?m\.?)?|\s*([ap]\.?m\.?))\s*(?:z|utc|gmt)?\s*(?:([+-])(\d\d):?(\d\d)?)?(?:\s|,|$)',
      ['hour', 'minute', 'second', 'half', 'bare_half', 'sign', 'zone_hours', 'zone_minutes']),
    'day': trim(regexp_replace(regexp_replace(regexp_replace(regexp_replace(regexp_replace(_text,
      '(?:^|[\st,])\d\d?(?::\d\d(?::\d\d(?:\.\d+)?)?\s*(?:[ap]\.?m\.?)?|\s*[ap]\.?m\.?)\s*(?:z|utc|gmt)?\s*(?:[+-]\d\d:?(?:\d\d)?)?(?:\s|,|$)', ' '),
      '(\d)(?:st|nd|rd|th)\b|\b(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?|at|on|of|the)\b', '\1', 'g'),
      '\bsept\b', 'sep'), '^(\d\d?)([a-z]{3})(\d)', '\1 \2 \3'), '[\s,./年月日-]+', ' ', 'g'))
  }),
  lambda _part: CASE
    WHEN regexp_full_match(_part.whole, '[12]\d{9}(\.\d+)?')
      THEN make_timestamp((try_cast(_part.whole AS DECIMAL(24, 6)) * 1000000)::BIGINT)
    WHEN regexp_full_match(_part.whole, '[12]\d{12}') THEN make_timestamp(try_cast(_part.whole AS BIGINT) * 1000)
    WHEN regexp_full_match(_part.whole, '\d{8}t?\d{6}z?')
      THEN try_strptime(regexp_replace(_part.whole, '[tz]', '', 'g'), '%Y%m%d%H%M%S')
    ELSE CASE
      WHEN regexp_full_match(_part.day, '(1[89]|2[01])\d{6}') THEN try_strptime(_part.day, '%Y%m%d')
      WHEN regexp_full_match(_part.day, '\d{4} \w+ \d\d?') THEN try_strptime(_part.day, ['%Y %m %d', '%Y %b %d', '%Y %B %d'])
      WHEN regexp_full_match(_part.day, '(\d\d? [a-z]+|[a-z]+ \d\d?) \d{4}')
        THEN try_strptime(_part.day, ['%d %b %Y', '%d %B %Y', '%b %d %Y', '%B %d %Y'])
      WHEN regexp_full_match(_part.day, '\d\d? [a-z]+ \d\d') THEN try_strptime(_part.day, ['%d %b %y', '%d %B %y'])
      WHEN regexp_full_match(_part.day, '\d\d? \d\d? \d{4}')
        OR (regexp_full_match(_part.day, '\d\d? \d\d? \d\d') AND (regexp_matches(_part.whole, '\d/\d') OR day_first IS NOT NULL))
      THEN list_transform([{
        'day_first': try_strptime(_part.day, ['%d %m %y', '%d %m %Y']),
        'month_first': try_strptime(_part.day, ['%m %d %y', '%m %d %Y'])
      }], lambda _read: CASE
        WHEN day_first THEN _read.day_first
        WHEN NOT day_first THEN _read.month_first
        WHEN _read.day_first <> _read.month_first THEN NULL
        ELSE coalesce(_read.day_first, _read.month_first)
      END)[1]
    END + CASE WHEN _part.clock.hour = '' THEN INTERVAL 0 SECOND ELSE to_microseconds(epoch_us(try_cast(
      CASE
        WHEN _part.clock.half || _part.clock.bare_half = '' THEN try_cast(_part.clock.hour AS INTEGER)
        WHEN try_cast(_part.clock.hour AS INTEGER) <= 12 THEN try_cast(_part.clock.hour AS INTEGER) % 12
          + CASE WHEN _part.clock.half || _part.clock.bare_half LIKE 'p%' THEN 12 ELSE 0 END
      END || ':' || coalesce(nullif(_part.clock.minute, ''), '00') || ':' || coalesce(nullif(_part.clock.second, ''), '00')
      AS TIME))) - to_minutes(CASE _part.clock.sign WHEN '-' THEN -1 ELSE 1 END * (
        coalesce(try_cast(_part.clock.zone_hours AS INTEGER), 0) * 60 + coalesce(try_cast(_part.clock.zone_minutes AS INTEGER), 0)))
    END
  END
)[1]
