"""`query --sql` against DuckDB: every statement in sql_cases.sql and in the documentation gives the same rows."""

import decimal
import math
import re
import tempfile
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest

HERE = Path(__file__).parent
ROOT = HERE.parent.parent

# Small tables with NULLs, ties, duplicates and negative numbers in every place that matters.
TABLES = """
a(k, x, s, f) AS (VALUES (1, 1, 'ab', 1.5e0), (1, 4, 'a.b_c', -2.5e0), (2, 4, 'Ab', 2e0), (2, -3, '', 0.25e0),
    (2, NULL, 'éa_b', NULL), (3, NULL, NULL, 7e0), (NULL, 5, 'ab', 2.5e0), (NULL, 0, 'x', 0e0), (4, 7, 'b', 3e0)),
b(k, y, s) AS (VALUES (1, 10, 'ab'), (2, 20, 'Ab'), (2, 40, NULL), (9, 30, 'x'), (NULL, 50, 'b'), (4, NULL, 'q')),
e AS (SELECT k, x FROM a WHERE k < 0)
"""

CASES = [line for line in (HERE / "sql_cases.sql").read_text().splitlines() if line and not line.startswith("--")]
DOCUMENTED = [
    pytest.param(block, id=f"{page.name}-{number}")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for number, block in enumerate(re.findall(r"```sql\n(.*?)```", page.read_text(), re.DOTALL), 1)
    # A block that names files is written for another engine.
    if re.match(r"(\s*--.*\n)*\s*(SELECT|WITH)\b", block) and ".parquet" not in block
]


def with_tables(statement):
    own = statement.removeprefix("WITH ")
    return f"WITH {TABLES}{' ' if own == statement else ', '}{own}"


def comparable(value):
    if isinstance(value, float | decimal.Decimal):
        return "nan" if math.isnan(value) else float(value)
    return value


def sort_key(row):
    return [(f"{value + 0.0:.6e}" if isinstance(value, int | float) else repr(value)) for value in row]


def assert_same_rows(wavelake, dataset, statement, ordered):
    """Returns the number of rows."""
    peer = duckdb.connect()
    for folder in Path(dataset).iterdir():
        if folder.name in statement.lower() and not folder.name.startswith("_"):
            peer.read_parquet(f"{folder}/*.parquet").create_view(folder.name)
    result = peer.sql(statement)
    expected = [[comparable(value) for value in row] for row in result.fetchall()]

    with tempfile.TemporaryDirectory() as folder:
        wavelake("query", dataset, "--sql", statement, "-o", f"{folder}/rows.parquet")
        table = pq.read_table(f"{folder}/rows.parquet")
    found = [[comparable(value) for value in row] for row in zip(*table.to_pydict().values(), strict=True)]
    assert len(table.column_names) == len(result.columns)
    # A repeated name gets a number.
    assert all(
        re.fullmatch(rf"{re.escape(name)}(_\d+)?", own)
        for own, name in zip(table.column_names, result.columns, strict=True)
    )
    if not ordered:
        found.sort(key=sort_key)
        expected.sort(key=sort_key)
    assert found == [[pytest.approx(v, rel=1e-9) if isinstance(v, float) else v for v in row] for row in expected]
    return len(found)


@pytest.mark.parametrize("statement", CASES)
def test_same_rows_as_duckdb(wavelake, sample, statement):
    assert_same_rows(wavelake, sample, with_tables(statement), ordered=statement.endswith("-- ordered"))


@pytest.mark.parametrize("statement", DOCUMENTED)
@pytest.mark.parametrize("dataset", ["sample", "real"])
def test_documented_statement(wavelake, request, dataset, statement):
    assert_same_rows(wavelake, request.getfixturevalue(dataset), statement, ordered=False)


def test_int32_arithmetic_is_done_in_64_bits(wavelake, sample):
    statement = (
        "SELECT max(big * big) AS product FROM (SELECT (seq * 0 + 2000000000)::INTEGER AS big FROM instructions)"
    )
    assert wavelake("query", sample, "--sql", statement, "--format", "csv").stdout == "product\n4000000000000000000\n"


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("SELECT * FROM instruction", "Did you mean instructions"),
        ("SELECT stall FROM instructions", "Did you mean stall_cycles"),
        ("SELECT w.wave FROM waves w", "`w` has no column `wave`. Did you mean wave_id"),
        ("SELECT wave.se FROM waves", "Did you mean waves"),
        ("SELECT summ(x) FROM a", "Did you mean sum"),
        ("SELECT k FROM a, b", "ambiguous; write a.k or b.k"),
        ("SELECT x FROM a GROUP BY k", "`x` must be in GROUP BY"),
        ("SELECT x, count(*) FROM a", "`x` must be in GROUP BY"),
        ("SELECT k FROM a WHERE sum(x) > 1", "use HAVING"),
        ("SELECT sum(sum(x)) FROM a", "not allowed here"),
        ("SELECT k FROM a WHERE rank() OVER () = 1", "QUALIFY"),
        ("SELECT k FROM a ORDER BY 2", "no column 2"),
        ("SELECT s + 1 FROM a", "expected a number, not text"),
        ("SELECT s = k FROM a", "CAST"),
        ("SELECT s::INT FROM a", "TRY_CAST"),
        ("SELECT (SELECT k FROM b)", "more than one row"),
        ("SELECT (SELECT y FROM b WHERE b.k = a.k) FROM a", "more than one row"),
        ("SELECT x * 9223372036854775807 FROM a", "does not fit in 64 bits"),
        ("SELECT sum(9223372036854775807 - abs(x)) FROM a", "does not fit in 64 bits"),
        ("SELECT sum(9223372036854775807) OVER (ORDER BY k) FROM a", "does not fit in 64 bits"),
        ("SELECT count_if(x) FROM a", "count_if takes a condition"),
        ("SELECT bool_and(x) FROM a", "bool_and takes a condition"),
        ("SELECT +s FROM a", "expected a number, not text"),
        ("SELECT 300::TINYINT", "cannot convert '300' to TINYINT"),
        ("SELECT (f * 100)::DECIMAL(4, 2) FROM a", "to DECIMAL(4,2)"),
        ("SELECT 1::DECIMAL(2, 3)", "no more decimals than digits"),
        ("SELECT s LIKE 'a' ESCAPE 'xy' FROM a", "one ASCII character"),
        ("SELECT s LIKE 'a!' ESCAPE '!' FROM a", "ends in its escape character"),
        ("SELECT lpad(s, 9, '') FROM a", "text to pad with"),
        ("SELECT regexp_matches(s, '(?x) a') FROM a", "RE2 does not know"),
        ("SELECT regexp_matches(s, 'a++') FROM a", "nothing to repeat"),
        ("SELECT regexp_matches('a', s || '(') FROM a", "a ( without its )"),
        (r"SELECT regexp_replace(s, '(a)', '\2') FROM a", "no group 2"),
        ("SELECT k, lag(x) FROM a GROUP BY k", "lag needs OVER"),
        ("SELECT * FROM a JOIN b", "no condition"),
        ("SELECT repeat('x', 9999999999)", "limited"),
        ("SELECT * FROM read_parquet('other.parquet')", "only the dataset's tables"),
        ("SELECT * FROM 'other.parquet'", "there is no table"),
        ("SELECT 1; SELECT 2", "exactly one SELECT"),
        ("DELETE FROM waves", "SELECT"),
    ],
)
def test_refusal_names_the_cause(wavelake, sample, statement, message):
    result = wavelake("query", sample, "--sql", with_tables(statement), check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("SELECT k, mode(x) FROM a GROUP BY k", "no function `mode`"),
        ("SELECT corr(x, k), count(*) FROM a", "no function `corr`"),
        ("SELECT k FROM a GROUP BY k HAVING product(x) > 1", "no function `product`"),
        ("SELECT k, percentile_cont(0.5) WITHIN GROUP (ORDER BY x) FROM a GROUP BY k", "WITHIN GROUP"),
        ("SELECT quantile_cont(x, 0.9 ORDER BY x DESC) FROM a", "DESC in a quantile"),
        ("SELECT quantile_disc(x, 0.9 ORDER BY x DESC) OVER () FROM a", "DESC in a quantile"),
        ("SELECT TRY_CAST(1e19 AS HUGEINT)", "TRY_CAST to HUGEINT"),
        ("SELECT k, grouping(k) FROM a GROUP BY ROLLUP (k)", "UNION ALL"),
        ("SELECT k FROM a GROUP BY CUBE (k)", "UNION ALL"),
        ("SELECT k FROM a GROUP BY GROUPING SETS ((k), ())", "UNION ALL"),
        ("PIVOT a ON k USING sum(x)", "FILTER"),
        ("FROM (PIVOT a ON k USING sum(x))", "FILTER"),
        ("FROM a PIVOT (sum(x) FOR k IN (1, 2))", "FILTER"),
        ("UNPIVOT a ON k, x", "UNION ALL"),
        ("FROM a UNPIVOT (v FOR n IN (k, x))", "UNION ALL"),
        ("FROM a ASOF JOIN b ON a.k >= b.k", "every pair of rows within a key"),
        ("FROM a, LATERAL (SELECT a.k + 1)", "LATERAL"),
        ("FROM a, (SELECT a.k + 1)", "the outer column `k`"),
        ("FROM a JOIN (SELECT x + 1) ON true", "the outer column `x`"),
        ("SELECT (SELECT max(n) FROM (SELECT y + a.x AS n FROM b)) FROM a", "the outer column `x`"),
        ("SELECT (SELECT count(*) FROM b JOIN e ON b.k = a.k) FROM a", "the outer column `k`"),
        ("SELECT (SELECT y FROM b ORDER BY y * a.x LIMIT 1) FROM a", "the outer column `x`"),
        ("SELECT 1 IN (SELECT a.x UNION SELECT 2) FROM a", "the outer column `x`"),
        ("SELECT (SELECT max(a.x) FROM b LIMIT 1) FROM a", "outer query"),
        ("SELECT k FROM a WHERE k > ALL (SELECT k FROM b)", "min or max"),
        ("SELECT k FROM a WHERE k = ANY (SELECT k FROM b)", "use IN"),
        ("SELECT 2 ^ 3", "pow"),
        ("SELECT 2 ** 3", "pow"),
        ("SELECT s ~ 'a' FROM a", "regexp_matches"),
        ("""SELECT '{"a": 1}' ->> 'a'""", "json_extract_string"),
        ("FROM (WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 3) FROM n)", "WITH RECURSIVE"),
        ("SELECT [k, x] FROM a", "is not supported"),
        ("SELECT [n + 1 FOR n IN [1, 2]]", "a list is not supported"),
        ("SELECT {'k': k} FROM a", "a struct is not supported"),
        ("SELECT DATE '2026-01-01'", "is not supported"),
        ("SELECT '2026-01-01'::DATE + INTERVAL 1 DAY", "is not supported"),
    ],
)
def test_what_only_duckdb_has_is_refused_with_a_way_out(wavelake, sample, statement, message):
    duckdb.connect().execute(with_tables(statement)).fetchall()
    result = wavelake("query", sample, "--sql", with_tables(statement), check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr and "DuckDB" in result.stderr and "cannot parse" not in result.stderr


@pytest.mark.parametrize(
    "statement",
    ["DESCRIBE waves", 'desc "Code";', "DESCRIBE SELECT se, true AS t FROM waves", "DESCRIBE (FROM labels)"],
)
def test_describe_is_as_in_duckdb(wavelake, sample, statement):
    assert assert_same_rows(wavelake, sample, statement, ordered=True) > 1


def test_show_tables_lists_every_folder(wavelake, sample):
    tables = sorted(folder.name for folder in sample.iterdir() if not folder.name.startswith("_"))
    assert wavelake("query", sample, "--sql", "show tables;", "--format", "csv").stdout.split() == ["name", *tables]
    assert wavelake("query", sample, "--sql", "SHOW TABLES LIKE 'w%'", check=False).returncode == 1
    assert "Did you mean waves" in wavelake("query", sample, "--sql", "DESCRIBE wave", check=False).stderr
