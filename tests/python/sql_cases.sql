-- Statements that `query --sql` must answer as DuckDB does, one per line. Rows are compared in order where the
-- line ends in `-- ordered`. test_sql.py defines the tables a(k, x, s, f), b(k, y, s) and e(k, x), which has no rows.

-- What Polars' own SQL gets wrong, on the dataset's tables
SELECT category, sum(stall_cycles) * 100.0 / sum(sum(stall_cycles)) OVER () AS share FROM instructions GROUP BY category
SELECT w.capture_id, w.wave_id, i.seq FROM waves w LEFT JOIN instructions i ON w.capture_id = i.capture_id AND w.wave_id = i.wave_id AND i.seq < 3 AND i.wave_id < 2
SELECT * FROM (SELECT DISTINCT wave_id FROM waves WHERE wave_id < 2) l FULL JOIN (SELECT DISTINCT code_id AS wave_id FROM code WHERE code_id > 0) r USING (wave_id)
SELECT capture_id, wave_id, sum(instruction_count) OVER (ORDER BY simd) AS running FROM waves
SELECT count(*) FILTER (WHERE category = 'valu') - count(*) AS difference FROM instructions
SELECT sum(seq * 0 + 2000000000) AS a, sum(CAST(2000000000 + seq AS INTEGER)) AS b, max(seq * 2000000000::BIGINT) AS c FROM instructions
WITH t AS (SELECT category, count(*) AS n, count(DISTINCT code_id) AS d FROM instructions GROUP BY 1) SELECT category, d - n AS less, -n AS minus FROM t
SELECT capture_id, code_id, sum(stall_cycles) AS stall FROM instructions GROUP BY capture_id, code_id ORDER BY stall DESC, 1, 2 LIMIT 10 -- ordered
SELECT code_id, sum(code_id) AS a, sum(stall_cycles) AS b, sum(i.stall_cycles) AS c, count(*) AS n FROM instructions i GROUP BY code_id
SELECT seq, sum(wave_id) AS total FROM instructions t(capture_id, seq, wave_id) GROUP BY seq
SELECT wave_id, sum((SELECT max(code_id) AS code_id FROM code)) AS total FROM instructions GROUP BY wave_id
SELECT capture_id, wave_id, sum(instruction_count) OVER (PARTITION BY capture_id, simd) AS total FROM waves
WITH instructions AS (SELECT capture_id, wave_id AS code_id FROM waves) SELECT code_id, count(*) AS n FROM instructions GROUP BY 1
SELECT * FROM waves
SELECT * FROM code JOIN kernels USING (capture_id, kernel_id)
SELECT count(*) AS n FROM instructions
SELECT count(*) AS n, count(DISTINCT capture_id) AS d, min(capture_id) AS m FROM instructions
SELECT capture_id FROM waves
SELECT 1 AS one FROM waves
SELECT capture_id, count(*) AS n FROM instructions GROUP BY ALL
SELECT count(*) AS n FROM instructions WHERE capture_id = (SELECT min(capture_id) FROM captures)
SELECT count(*) AS n FROM instructions WHERE capture_id = 'none' OR seq = 0
SELECT count(*) AS n, sum(end_ns - begin_ns) AS t FROM stack_samples WHERE false
SELECT count(*) AS n FROM waves, kernels
SELECT count(*) AS n FROM instructions i, waves w, code c WHERE i.capture_id = c.capture_id AND i.code_id = c.code_id AND w.capture_id = i.capture_id AND w.wave_id = i.wave_id AND c.class = 'valu'
SELECT count(*) AS n FROM instructions WHERE (capture_id, code_id) IN (SELECT capture_id, code_id FROM code WHERE class = 'valu')
SELECT capture_id, wave_id, (SELECT max(stall_cycles) FROM instructions i WHERE i.capture_id = w.capture_id AND i.wave_id = w.wave_id) AS worst FROM waves w
SELECT sum(gap) AS total FROM (SELECT cycle - lag(cycle) OVER (PARTITION BY capture_id, wave_id ORDER BY seq) AS gap FROM instructions)
SELECT json_extract_string(row_counts, '$.waves')::BIGINT AS n, json_extract_string(row_counts, 'none') AS m FROM captures

-- Names
SELECT K, A.X, "S" FROM A WHERE "a".F > 0
SELECT x + 1 AS y, y * 2 AS z FROM a WHERE y > 2
SELECT -x AS x FROM a ORDER BY x -- ordered
SELECT k, sum(x) AS x FROM a GROUP BY k HAVING x > 5
SELECT k, sum(x) AS x FROM a GROUP BY k HAVING sum(x) > 5
SELECT k % 2 AS k, count(*) AS n FROM a GROUP BY k
SELECT LOWER(s) AS l, count(*) AS n FROM a GROUP BY lower((a.S))
SELECT * EXCLUDE (s, F) FROM a
SELECT b.*, a.x FROM a JOIN b USING (k)
SELECT * FROM a t(p, q) WHERE p = 1
FROM a
SELECT x AS "^.*$", k AS "*", s AS "a#1" FROM a
WITH waves AS (SELECT 1 AS n), twice AS (SELECT n * 2 AS n FROM waves) SELECT * FROM twice, waves
SELECT (WITH a AS (SELECT 5 AS x) SELECT x FROM a) AS inner_x, x FROM a

-- Numbers
SELECT 7 / 2 AS a, -7 // 2 AS b, -7 % 2 AS c, 7 % -2 AS d, 7.5 // 2 AS e, -7.5 % 2 AS f, 1 / 0 AS g, 0 / 0 AS h
SELECT x / 2 AS a, x // 2 AS b, x % 3 AS c, -x AS d, f % 2 AS e, x / f AS g, x * f AS h FROM a
SELECT floor(x * 49 / 49) = x AS exact FROM a
SELECT CASE WHEN x <> 0 THEN 10 // x END AS q FROM a
SELECT 0.1 + 0.2 = 0.3 AS a, 2.5::INT AS b, 2.5::DOUBLE::INT AS c, (-3.5)::DOUBLE::BIGINT AS d, 1.005::DECIMAL(5, 1) AS e, round(1.005, 2) AS f, 0.3 % 0.1 AS g
SELECT CAST(x * 0.5 AS INT) AS a, CAST(x / 2 AS INT) AS b, round(x / 2) AS c, round(x * 0.25, 1) AS d, round(f, 1) AS e, round(x * 55, -1) AS g, round(f * 100, -2) AS h FROM a
SELECT 9223372036854775807 - 1 AS a, -9223372036854775808 AS b, 1_000 AS c, 1e3 AS d, 9007199254740993 = 9007199254740992 AS e
SELECT abs(x) AS a, sign(x) AS b, floor(f) AS c, ceil(f) AS d, trunc(f) AS e, pow(x, 2) AS g, sqrt(abs(x)) AS h, mod(x, 3) AS i, abs(f) AS j FROM a
SELECT log(100) AS a, log(2, 8) AS b, ln(exp(1)) AS c, log2(8) AS d, cbrt(27) AS e, sin(pi() / 2) AS f, cos(0) AS g, tan(0) AS h
SELECT x & 3 AS a, x | 8 AS b, abs(x) << 2 AS c, x >> 1 AS d, xor(x, 5) AS e, (x >> 1) & 1 AS g, x & 1 = 1 AS h, x + 1 & 3 AS i FROM a
SELECT least(k, x) AS a, greatest(k, x, f) AS b, coalesce(k, x, 0) AS c, nullif(k, 1) AS d, ifnull(s, '-') AS e, if(k > 1, x, f) AS g FROM a
SELECT isnan(x / k) AS a, isinf(x / 0) AS b, isfinite(f) AS c, isnan(greatest(f, 0 / 0)) AS d, x / 0 > 1 AS e FROM a
SELECT isnan(max(x / 0)) AS a, isinf(min(x / 0)) AS b FROM a
SELECT '12'::INT AS a, ' 1.5 '::BIGINT AS b, '0x1f'::BIGINT AS c, TRY_CAST('x' AS INT) AS d, 't'::BOOLEAN AS e, '1e3'::DOUBLE AS f, TRY_CAST(3000000000 AS INT) AS g
SELECT x::VARCHAR AS a, f::VARCHAR AS b, (x * 1.50)::VARCHAR AS c, (x > 1)::VARCHAR AS d, (x > 1)::INT AS e, x::BOOLEAN AS g, (f * 1e20)::VARCHAR AS h FROM a
SELECT k FROM a WHERE k = '1' OR x IN ('3', '4')

-- NULL and logic
SELECT NULL AS a, NULL + 1 AS b, NULL = NULL AS c, NOT NULL AS d, NULL AND false AS e, NULL OR true AS f, NULL || 'a' AS g, length(NULL) AS h
SELECT k > 1 AND x > 1 AS a, k > 1 OR x > 1 AS b, NOT k > 1 AS c, (k > 1) IS TRUE AS d, (k > 1) IS NOT FALSE AS e, (k > 1) IS FALSE AS g, (k > 1) IS NOT TRUE AS h FROM a
SELECT k IN (1, 2) AS a, k NOT IN (1, NULL) AS b, k IN (x, 3) AS c, k NOT IN (x, 3) AS d, s IN ('ab', 'x') AS e, f IN (1, 2.5) AS g, k IN (NULL) AS h, NULL IN (1) AS i FROM a
SELECT k BETWEEN 1 AND x AS a, k NOT BETWEEN 2 AND 3 AS b, k IS DISTINCT FROM x AS c, k IS NOT DISTINCT FROM NULL AS d, k = NULL AS e FROM a
SELECT * FROM a WHERE NOT (k = 1 OR x > 3)
SELECT * FROM a WHERE NULL
SELECT * FROM a WHERE true
SELECT * FROM a WHERE k = k
SELECT * FROM a WHERE k > 2 AND k < 2
SELECT * FROM a WHERE x
SELECT CASE k WHEN 1 THEN 'one' WHEN NULL THEN 'null' ELSE s END AS a, CASE WHEN k > 1 THEN x WHEN k = 1 THEN 0.5 END AS b, CASE WHEN true THEN 1 ELSE x END AS c FROM a

-- Text
SELECT s LIKE 'a%' AS a, s NOT LIKE '_b' AS b, s ILIKE 'A%' AS c, s LIKE 'a.%' AS d, s LIKE '%!_%' ESCAPE '!' AS e, 'ab' LIKE s AS g, s LIKE '' AS h FROM a
SELECT s || k AS a, concat(s, '-', k) AS b, concat_ws('/', s, k, x) AS c, length(s) - 9 AS d, upper(s) AS e, reverse(s) AS g, strlen(s) AS h FROM a
SELECT substr(s, k) AS a, substr(s, x, 2) AS b, substr(s, 2, x) AS c, substring(s FROM 0 FOR 2) AS d, left(s, x) AS e, right(s, x) AS g FROM a
SELECT strpos(s, '.') AS a, position('b' IN s) AS b, contains(s, '.') AS c, starts_with(s, 'a') AS d, ends_with(s, 'b') AS e, replace(s, '.', '$1') AS g FROM a
SELECT split_part(s, '_', 1) AS a, split_part(s, '_', x) AS b, split_part(s, '', 2) AS c, lpad(s, 4, '*') AS d, rpad(s, x, 'xy') AS e, repeat('#', x) AS g, hex(x::BIGINT) AS h FROM a
SELECT trim('  a ') AS a, ltrim('xxa', 'x') AS b, rtrim(' a ') AS c, trim(LEADING 'a' FROM s) AS d, trim(s, 'ab') AS e FROM a
SELECT regexp_matches(s, '^a.') AS a, regexp_full_match(s, 'a|ab') AS b, regexp_extract(s, '(a)(.)', 2) AS c, regexp_replace(s, '(a)', '<\1$>') AS d, regexp_replace(s, '[a-z]', 'x', 'g') AS e FROM a
SELECT s FROM a WHERE s > 'B' ORDER BY s -- ordered

-- Aggregates
SELECT count(*) AS a, count(x) AS b, sum(x) AS c, avg(x) AS d, min(x) AS e, max(x) AS f, count(DISTINCT x) AS g, sum(x * 1.5) AS h, median(x) AS i, string_agg(x, ',') AS j, stddev(x) AS l FROM e
SELECT k, count(*) AS n FROM e GROUP BY k
SELECT k, sum(x) AS a, sum(f) AS b, avg(x) AS c, count(x) AS d, count(DISTINCT x) AS e, sum(DISTINCT x) AS g, min(s) AS h, max(f) AS i, avg(DISTINCT x) AS j FROM a GROUP BY k
SELECT k, sum(1) AS a, count(1) AS b, count(NULL) AS c, sum(NULL) AS d, max('z') AS e, avg(2) AS g, count(DISTINCT 1) AS h, sum(k) AS i, count(k) AS j FROM a GROUP BY k
SELECT sum(1) AS a, count(1) AS b, count(NULL) AS c, max(5) AS d, 7 AS e FROM a
SELECT sum(1) AS a, count(1) AS b, max(5) AS d, 7 AS e FROM e
SELECT k, sum(x) FILTER (WHERE x > 3) AS a, count(*) FILTER (WHERE x > 3) AS b, count(DISTINCT s) FILTER (WHERE x > 1) AS c, count_if(x > 3) AS d, sum(x > 3) AS e FROM a GROUP BY k
SELECT k, stddev(x) AS a, stddev_pop(x) AS b, variance(x) AS c, var_pop(x) AS d, median(x) AS e, quantile_cont(x, 0.9) AS g, quantile_disc(x, 0.5) AS h FROM a GROUP BY k
SELECT quantile_disc(x, 0) AS a, quantile_disc(x, 0.3) AS b, quantile_disc(x, 1) AS c, arg_max(s, x) AS d, string_agg(DISTINCT s, '|' ORDER BY s) AS e, bool_or(x > 3) AS g FROM a
SELECT k, bool_and(x > 1) AS a, bool_or(x > 3) AS b, arg_max(s, x) AS c, min_by(x, f) AS d, string_agg(s, '|' ORDER BY s DESC) AS e, first(x ORDER BY x DESC) AS g, last(x ORDER BY x) AS h, any_value(x ORDER BY x NULLS FIRST) AS i FROM a GROUP BY k
SELECT k + 1 AS next, (k + 1) * sum(x) AS product FROM a GROUP BY k + 1
SELECT k, s, count(*) AS n FROM a GROUP BY (k, s), 1
SELECT 'all' AS label, count(*) AS n FROM a GROUP BY label
SELECT 'all' AS label, count(*) AS n FROM e GROUP BY label
SELECT 1 AS one FROM a GROUP BY k
SELECT 1 AS one FROM a HAVING count(*) > 1
SELECT k FROM a GROUP BY k HAVING count(*) - 2 < 0
SELECT k FROM a GROUP BY k ORDER BY sum(x) DESC, k -- ordered
SELECT count(*) AS n
SELECT count(*) AS n FROM (SELECT count(*) FROM a)
SELECT count(*) AS n FROM (SELECT 1 FROM a)
SELECT count(*) AS n FROM (SELECT DISTINCT k FROM a)
SELECT DISTINCT k, x > 2 AS large FROM a
SELECT DISTINCT 1 AS one FROM a
SELECT DISTINCT ON (k) k, x FROM a ORDER BY k, x DESC -- ordered

-- Order and limits
SELECT x FROM a ORDER BY x -- ordered
SELECT x FROM a ORDER BY x DESC -- ordered
SELECT x FROM a ORDER BY x DESC LIMIT 3 -- ordered
SELECT x FROM a ORDER BY x NULLS FIRST LIMIT 3 -- ordered
SELECT k, x FROM a ORDER BY k DESC NULLS FIRST, 2 LIMIT 5 OFFSET 1 -- ordered
SELECT k, x FROM a ORDER BY ALL DESC -- ordered
SELECT k, x FROM a ORDER BY abs(x) DESC, k, x OFFSET 2 -- ordered
SELECT x FROM a ORDER BY x FETCH FIRST 2 ROWS ONLY -- ordered
SELECT 1 AS one, x FROM a ORDER BY one, x -- ordered
SELECT x AS p, x AS q FROM a ORDER BY p DESC, q LIMIT 3 -- ordered
SELECT * FROM (SELECT x AS p, x AS q, 1 AS r, 1 AS s FROM a) ORDER BY ALL LIMIT 3 -- ordered
SELECT x FROM a LIMIT 0
SELECT x FROM a ORDER BY x LIMIT 0
SELECT x FROM a ORDER BY x LIMIT 9000000000000 -- ordered
SELECT * FROM (SELECT x FROM a ORDER BY x DESC LIMIT 4) WHERE x < 5
SELECT * FROM (SELECT x FROM a ORDER BY x DESC) LIMIT 2 -- ordered

-- Joins
SELECT * FROM a JOIN b USING (k)
SELECT * FROM a LEFT JOIN b USING (k)
SELECT * FROM a RIGHT JOIN b USING (k)
SELECT k, a.k AS ak, b.k AS bk FROM a FULL JOIN b USING (k)
SELECT * FROM a FULL JOIN b USING (k) FULL JOIN (VALUES (9, 1), (7, 2), (3, 3)) c(k, z) USING (k)
SELECT k, count(*) AS n FROM a FULL JOIN b USING (k) GROUP BY k
SELECT a.k, count(*) AS n FROM a JOIN b USING (k) GROUP BY k
SELECT * FROM a NATURAL JOIN b
SELECT * FROM a LEFT JOIN b ON a.k = b.k AND b.y < 15
SELECT * FROM a LEFT JOIN b ON a.k = b.k AND a.x < 3
SELECT * FROM a RIGHT JOIN b ON a.k = b.k AND b.y < 15
SELECT * FROM a FULL JOIN b ON a.k = b.k AND a.x * 5 < b.y
SELECT * FROM a FULL JOIN b ON a.k = b.k AND b.y = 10
SELECT * FROM a LEFT JOIN b ON a.k = b.k OR a.s = b.s
SELECT * FROM a LEFT JOIN b ON a.k < b.k
SELECT * FROM a JOIN b ON a.k < b.k AND a.x * 5 >= b.y
SELECT * FROM a JOIN b ON a.x BETWEEN b.k AND b.y
SELECT * FROM a JOIN b ON a.k <> b.k
SELECT * FROM a JOIN b ON a.k IS NOT DISTINCT FROM b.k
SELECT * FROM a JOIN b ON a.k + 1 = b.k AND a.f = b.k
SELECT * FROM a JOIN b ON a.k = b.k AND a.k = b.y // 10
SELECT * FROM a LEFT JOIN b ON true
SELECT * FROM a LEFT JOIN b ON false
SELECT * FROM a FULL JOIN b ON false
SELECT * FROM a LEFT JOIN e ON a.k = e.k
SELECT * FROM a LEFT JOIN b ON a.k = b.k WHERE b.k IS NULL
SELECT * FROM a LEFT JOIN b ON a.k = b.k WHERE coalesce(b.y, 0) < 15
SELECT * FROM a FULL JOIN b ON a.k = b.k WHERE a.x > 1 OR b.y > 20
SELECT * FROM a LEFT JOIN (SELECT k, 1 AS one FROM b) c USING (k) WHERE one IS NULL
SELECT * FROM a p JOIN a q ON p.k = q.x
SELECT * FROM a SEMI JOIN b USING (k)
SELECT * FROM a ANTI JOIN b ON a.k = b.k AND b.y > a.x * 5
SELECT * FROM a LEFT JOIN (b JOIN a c ON b.k = c.x) ON a.k = b.k
SELECT * FROM a CROSS JOIN b WHERE a.k = b.k
SELECT count(*) AS n FROM a, b, e
SELECT count(*) AS n FROM (SELECT * FROM a, b LIMIT 7)

-- Subqueries
SELECT k IN (SELECT k FROM b) AS a, k NOT IN (SELECT k FROM b) AS b, k NOT IN (SELECT k FROM b WHERE k > 0) AS c, k IN (SELECT k FROM e) AS d, k NOT IN (SELECT k FROM e) AS e FROM a
SELECT * FROM a WHERE k NOT IN (SELECT k FROM b)
SELECT k, s, (k, s) IN (SELECT k, s FROM b) AS found FROM a
SELECT k, x, x IN (SELECT y // 10 FROM b WHERE b.k = a.k) AS a, x NOT IN (SELECT y FROM b WHERE b.k >= a.k) AS b FROM a
SELECT * FROM a WHERE EXISTS (SELECT * FROM b WHERE b.k = a.k AND y > x * 3)
SELECT * FROM a WHERE NOT EXISTS (SELECT 1 FROM b WHERE b.k = a.k) OR x = 1
SELECT EXISTS (SELECT 1 FROM e) AS a, EXISTS (SELECT count(*) FROM e) AS b, (SELECT x FROM e) AS c, (SELECT max(s) FROM b) AS d
SELECT k, (SELECT count(*) FROM b WHERE b.k = a.k) AS n, (SELECT count(*) + 1 FROM b WHERE b.k < a.k) AS m, (SELECT sum(y) + x FROM b WHERE b.k = a.k) AS t FROM a
SELECT k, (SELECT count(*) FROM b WHERE b.k = a.k GROUP BY b.k) AS n, (SELECT count(*) FROM b WHERE b.k = a.k HAVING count(*) < 2) AS m FROM a
SELECT k, (SELECT y FROM b WHERE b.k <= a.k ORDER BY y DESC LIMIT 1) AS top FROM a
SELECT k, (SELECT count(*) FROM b WHERE a.k IS NULL) AS n, (SELECT x + 1) AS next FROM a
SELECT * FROM a WHERE x > (SELECT avg(x) FROM a inner_a WHERE inner_a.k = a.k)
SELECT * FROM a WHERE x = (SELECT max(x) FROM a)
SELECT * FROM a WHERE EXISTS (SELECT 1 FROM b WHERE b.k = a.k AND EXISTS (SELECT 1 FROM a c WHERE c.x > a.x AND c.k = b.k))
SELECT k, sum(x) * 100.0 / (SELECT sum(x) FROM a) AS share, (SELECT max(y) FROM b WHERE b.k = a.k) AS y FROM a GROUP BY k
SELECT k FROM a GROUP BY k HAVING sum(x) IN (SELECT k + 1 FROM b)
SELECT sum((SELECT max(y) FROM b WHERE b.k = a.k)) AS total FROM a

-- Set operations
SELECT k FROM a UNION SELECT k FROM b ORDER BY k DESC -- ordered
SELECT k, s FROM a UNION ALL SELECT y / 4, NULL FROM b
SELECT k FROM a INTERSECT SELECT k FROM b
SELECT k FROM a EXCEPT SELECT k FROM b
SELECT k FROM a INTERSECT ALL SELECT k FROM b
SELECT k FROM a EXCEPT ALL SELECT k FROM b
SELECT 1 AS n UNION ALL SELECT 2 INTERSECT SELECT 3
(SELECT x FROM a ORDER BY x LIMIT 2) UNION ALL (SELECT y FROM b ORDER BY y LIMIT 1) ORDER BY 1 LIMIT 2 -- ordered
SELECT count(*) AS n FROM (SELECT 1 FROM a UNION ALL SELECT 2 FROM b)

-- Windows
SELECT k, x, sum(x) OVER (ORDER BY k) AS a, count(*) OVER (ORDER BY k DESC) AS b, avg(x) OVER (ORDER BY k NULLS FIRST) AS c, max(x) OVER (ORDER BY k) AS d, min(s) OVER (ORDER BY k) AS e, sum(f) OVER (ORDER BY k) AS g FROM a
SELECT k, x, sum(x) OVER (PARTITION BY k) AS a, count(*) OVER () AS b, count(DISTINCT x) OVER (PARTITION BY k) AS c, median(x) OVER (PARTITION BY k) AS d, sum(x) FILTER (WHERE x > 1) OVER () AS e FROM a
SELECT k, rank() OVER w AS a, dense_rank() OVER w AS b, percent_rank() OVER w AS c, cume_dist() OVER w AS d, rank() OVER w - 9 AS e FROM a WINDOW w AS (ORDER BY k)
SELECT k, x, row_number() OVER w AS a, ntile(3) OVER w AS b, lag(x) OVER w AS c, lead(x, 2, -1) OVER w AS d, ntile(99) OVER w AS e FROM a WINDOW w AS (ORDER BY x DESC, k)
SELECT k, x, first_value(x) OVER w AS a, last_value(x) OVER w AS b, nth_value(x, 2) OVER w AS c, lag(x, 1, 0) OVER w AS d FROM a WINDOW p AS (PARTITION BY k), w AS (p ORDER BY x)
SELECT k, x, sum(x) OVER (ORDER BY x, k ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING) AS a, count(x) OVER (ORDER BY x, k ROWS BETWEEN 3 PRECEDING AND 2 PRECEDING) AS b, min(x) OVER (ORDER BY x, k ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING) AS c, sum(x) OVER (ORDER BY x, k ROWS UNBOUNDED PRECEDING) AS d FROM a
SELECT x, count(*) OVER (ORDER BY x RANGE BETWEEN 2 PRECEDING AND 1 FOLLOWING) AS a, sum(k) OVER (ORDER BY x DESC RANGE 2 PRECEDING) AS b, count(*) OVER (ORDER BY x NULLS FIRST RANGE BETWEEN CURRENT ROW AND 3 FOLLOWING) AS c FROM a
SELECT k, sum(sum(x)) OVER (ORDER BY k) AS a, rank() OVER (ORDER BY count(*) DESC) AS b, sum(x) / max(sum(x)) OVER () AS c FROM a GROUP BY k
SELECT k, sum(count(*)) OVER () AS n FROM a GROUP BY k HAVING count(*) > 1
SELECT k, x, count(*) OVER () AS n FROM a QUALIFY row_number() OVER (PARTITION BY k ORDER BY x DESC) = 1
SELECT * FROM (SELECT k, x, rank() OVER (ORDER BY x) AS r FROM a) WHERE k = 2
SELECT x, rank() OVER (ORDER BY x) AS r FROM a ORDER BY x DESC LIMIT 2 -- ordered
SELECT count(*) AS n, max(r) AS m FROM (SELECT row_number() OVER () AS r FROM a)
SELECT DISTINCT k, max(x) OVER (PARTITION BY k) AS m FROM a
SELECT k, row_number() OVER (ORDER BY x) AS a, sum(x) OVER () AS b, min(x) OVER (ORDER BY k) AS c FROM e

-- Sums and counts by ids, which are added up batch by batch
SELECT k, x, count(*) AS n, sum(x) AS a, sum(k * x) AS b, sum(NULL) AS c FROM a GROUP BY k, x
SELECT k, count(*) AS n, sum(x) AS total FROM e GROUP BY k
SELECT (k * 500000000)::INT AS far, sum(x) AS total FROM a GROUP BY far
SELECT capture_id, wave_id, code_id, count(*) AS n, sum(cycle) AS total FROM instructions WHERE seq > 3 GROUP BY ALL
SELECT capture_id, category, max(seq) AS last FROM instructions GROUP BY ALL HAVING capture_id > '5'
SELECT capture_id FROM instructions GROUP BY capture_id
SELECT se, capture_id, sum(end_cycle) AS total FROM (SELECT * FROM occupancy ORDER BY end_cycle) GROUP BY ALL

-- VALUES
SELECT * FROM (VALUES (1, 'a', NULL, true), (2.5, NULL, NULL, 7))
SELECT * FROM (VALUES (1 + 1, 'a'), ((SELECT max(x) FROM a) / 2, upper('b')), (NULL, NULL)) t(n, s)

-- Precedence
SELECT 1 | 2 & 4 AS a, 1 << 2 + 1 AS b, 'a' || x * 2 AS c, x + 1 || 'a' AS d, 8 >> 1 | 1 AS e, s || 'c' LIKE 'a%' AS g, -x % 3 AS h, NOT k = 1 AND x > 1 AS i FROM a
SELECT k IS DISTINCT FROM x AND x > 1 AS a, k IS NOT DISTINCT FROM x + 1 OR k = 4 AS b, k = 1 IS NULL AS c, x BETWEEN 1 AND 2 + 2 AND k = 1 AS d, s LIKE 'a' || '%' AS e FROM a

-- Patterns, where RE2's syntax is not Rust's
SELECT regexp_replace('k<float>(int)', '\<.*\>', '') AS a, regexp_extract('k<float, 4>', '\<([^,]*)', 1) AS b, regexp_matches('k<1>', s || '|\<1') AS c FROM a
SELECT regexp_matches('v', '[&&v]') AS a, regexp_matches('~', '[a~~b]') AS b, regexp_matches(',', '[+--]') AS c, regexp_full_match('a]', '[[a]]') AS d, regexp_matches('[', '[[]') AS e, regexp_matches('-', '[\d-z]') AS f, regexp_matches(']', '[]a]') AS g
SELECT regexp_full_match('a{', 'a{') AS a, regexp_full_match('a{,2}', 'a{,2}') AS b, regexp_matches('aa', 'a{ 2}') AS c, regexp_matches('a', 'a{01}') AS d, regexp_matches('a{start}', 'a\b{start}') AS e
SELECT regexp_matches('é', '\w') AS a, regexp_matches('٣', '\d') AS b, regexp_replace('aé b', '\b', '-', 'g') AS c, regexp_matches('é', '[\W]') AS d, regexp_matches('é', '\p{^L}') AS e, regexp_matches('é', '\p{Latin}') AS f
SELECT regexp_matches('ab', '\Qa.\E') AS a, regexp_matches('A', '\101') AS b, regexp_matches('a_ ', '\_\ ') AS c, regexp_matches('aa', '(?P<n>a)(?P<n>a)') AS d, regexp_matches('a', '(?i-i)A') AS e, regexp_extract('ab', '(a)', 2) AS f
SELECT regexp_matches(s, NULL) AS a, regexp_full_match('ab', s) AS b, 'a' LIKE 'a' ESCAPE NULL AS c, 'a' LIKE 'a' ESCAPE '' AS d, s LIKE NULL AS e, 'a' ILIKE 'Xa' ESCAPE 'x' AS g FROM a

-- Quantiles, and ORDER BY inside aggregates
WITH n AS (SELECT row_number() OVER () AS n FROM a, b LIMIT 25) SELECT quantile_disc(n, 0.28) AS a, quantile_disc(n, 0.28e0) AS b, quantile_disc(n, 0.56) AS c, quantile_disc(n, 0.281) AS d, quantile_cont(n, 0.9 ORDER BY n) AS e FROM n
SELECT median(n) AS a, quantile_cont(-n, 0.33) AS b, median(n ORDER BY n DESC) AS c FROM (VALUES (1.1), (2.2)) t(n)
SELECT arg_max(n, k ORDER BY n DESC) AS a, arg_max(n, k ORDER BY n) AS b, min_by(n, k ORDER BY n DESC) AS c FROM (VALUES (2, 1), (1, 1), (3, 1)) t(n, k)

-- The range of a type, and numbers in text
SELECT TRY_CAST(300 AS TINYINT) AS a, TRY_CAST(-128.4 AS TINYINT) AS b, TRY_CAST(127.5e0 AS TINYINT) AS c, TRY_CAST('40000' AS SMALLINT) AS d, TRY_CAST(x * 30 AS TINYINT) AS e, TRY_CAST(f * 2e18 AS BIGINT) AS g FROM a
SELECT TRY_CAST(1234.5 AS DECIMAL(4, 2)) AS a, TRY_CAST(99.995 AS DECIMAL(4, 2)) AS b, TRY_CAST(1e15 AS DECIMAL) AS c, TRY_CAST(0 / 0 AS DECIMAL) AS d, 1.005::DECIMAL(4, 2) AS e, '1.005'::DECIMAL(4, 2) AS f, (-0.1)::DECIMAL(2)::VARCHAR AS g, round(1250.0, -2)::VARCHAR AS h
SELECT n, TRY_CAST(n AS BIGINT) AS a, TRY_CAST(n AS DOUBLE) AS b, TRY_CAST(n AS BOOLEAN) AS c FROM (VALUES ('1_000'), ('1__0'), ('0b11'), ('0x-1f'), ('0x1_f'), ('9007199254740993.0'), ('9.1e18'), ('-.5'), ('15e-1'), ('1e'), (' 1'), ('1'), ('.')) t(n)
SELECT 0 << 70 AS a, +x AS b FROM a

-- JSON
SELECT json_extract_string('{"a": {"z": 1, "b": [1.50, 1e2, 1e-7, "\u00e9"]}}', 'a') AS a, json_extract_string('{"a": 1, "a": 2}', 'a') AS b, json_extract_string('{"a": 123456789012345678901234}', '$.a') AS c, json_extract_string('[5]', '0') AS d, json_extract_string('{"a": {"b": null}}', '$.a.b') AS e
