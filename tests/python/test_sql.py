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
        ("SELECT k FROM a GROUP BY ROLLUP (k)", "UNION ALL"),
        ("SELECT k FROM a WHERE k > ALL (SELECT k FROM b)", "min or max"),
        ("SELECT 2 ^ 3", "pow"),
        ("SELECT (SELECT max(a.x) FROM b) FROM a", "outer query"),
        ("SELECT * FROM a ASOF JOIN b ON a.k >= b.k", "ASOF"),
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
