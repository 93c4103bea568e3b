"""Seeded random statements give the same rows in `query --sql` as in DuckDB.

WAVELAKE_SQL_SEEDS=FROM..TO runs other seeds. The statements stay clear of the differences that docs/sql.md lists.
"""

import decimal
import math
import os
import random
import re

import duckdb
import pyarrow.parquet as pq
import pytest

SEEDS = range(*map(int, os.environ.get("WAVELAKE_SQL_SEEDS", "0..10").split("..")))

# `id` is unique. The floats are multiples of 1/4, so that their sums do not depend on the order.
ROWS = """
(1, 1, 1, 'ab', 1.5e0, 0.5, true), (2, 1, 4, 'a.b_c', -2.5e0, 1.25, false), (3, 2, 4, 'Ab', 2e0, -2.75, NULL),
(4, 2, -3, '', 0.25e0, NULL, true), (5, 2, NULL, 'éa b', NULL, 10.05, true), (6, 3, NULL, NULL, 7e0, 0.0, false),
(7, NULL, 5, 'k<a, 4>', 2.5e0, 99.99, NULL), (8, NULL, 0, '12', 0e0, -0.15, false), (9, 4, 130, ' -1.5', 3e0, 2.5, true)
"""
TABLES = f"""WITH a(id, k, x, s, f, d, t) AS (VALUES {" ".join(ROWS.split())}),
b AS (SELECT id, x % 3 AS k, k AS x, upper(s) AS s, f * 2 AS f, -d AS d, NOT t AS t FROM a WHERE id % 3 > 0) """

# A grammar: `{name}` stands for one of the forms under that name, and `{@name}` for a column or constant.
COLUMNS = {"int": ["k", "x", "id"], "float": ["f"], "decimal": ["d"], "text": ["s"], "bool": ["t"]}
CONSTANTS = {
    "int": ["0", "1", "2", "3", "(-1)", "(-4)", "7", "100", "NULL::INTEGER"],
    "float": ["0e0", "0.5e0", "(-1.25e0)", "3e0", "NULL::DOUBLE"],
    "decimal": ["0.1", "1.5", "(-2.25)", "1.005", "NULL::DECIMAL(4, 1)"],
    "text": ["''", "'a'", "'b'", "'ab'", "' '", "'é'", "'a.b'", "NULL::VARCHAR"],
    "bool": ["true", "false", "NULL::BOOLEAN"],
}
CHOICES = [
    "coalesce({T}, {T})",
    "nullif({T}, {T})",
    "least({T}, {T})",
    "greatest({T}, {T}, NULL)",
    "if({bool}, {T}, NULL)",
    "CASE WHEN {bool} THEN {T} WHEN {bool} THEN {T} END",
    "CASE {int} WHEN {int} THEN {T} ELSE {T} END",
]
FORMS = {
    "int": [
        *(f"({{int}} {operator} {{int}})" for operator in "+-*&|"),
        "({int} // nullif({int}, 0))",
        "({int} % nullif({int}, 0))",
        "({int} >> {int})",
        "(- {int})",
        "abs({int})",
        "xor({int}, {int})",
        "round({int}, -1)",
        "sign({number})::INTEGER",
        "length({text})",
        "strpos({text}, {text})",
        "TRY_CAST({any} AS {integer_type})::BIGINT",
    ],
    "float": [
        *(f"({{float}} {operator} {{number}})" for operator in "+-*"),
        "({number} / nullif({float}, 0))",
        "({float} % nullif({float}, 0))",
        *(f"{function}({{float}})" for function in ["abs", "floor", "ceil", "trunc", "round"]),
        "round({float}, {digits})",
        "TRY_CAST({any} AS DOUBLE)",
    ],
    "decimal": [
        "({decimal} + {decimal})",
        "({decimal} - {int})",
        "({decimal} * {@decimal})",
        "({decimal} % 0.7)",
        *(f"{function}({{decimal}})" for function in ["abs", "floor", "ceil", "trunc", "round"]),
        "round({decimal}, {digits})",
        "TRY_CAST({any} AS {decimal_type})",
    ],
    "text": [
        "({text} || {text})",
        "concat({text}, {int}, {bool})",
        "concat_ws('-', {text}, {int})",
        *(f"{function}({{text}})" for function in ["lower", "upper", "reverse", "trim"]),
        *(f"{function}({{text}}, {{text}})" for function in ["ltrim", "rtrim", "trim"]),
        *(f"{function}({{text}}, {{int}})" for function in ["left", "right", "substr"]),
        "substr({text}, {int}, {int})",
        "replace({text}, {text}, {text})",
        "split_part({text}, {text}, {int})",
        "lpad({text}, {@int}, 'xy')",
        "hex({int})",
        "CAST({@any} AS VARCHAR)",
    ],
    "bool": [
        "({number} {comparison} {number})",
        "({int} {comparison} {int})",
        "({text} {comparison} {text})",
        "({bool} AND {bool})",
        "({bool} OR {bool})",
        "(NOT {bool})",
        "({any} IS {not} NULL)",
        "({bool} IS {not} FALSE)",
        "({int} IS {not} DISTINCT FROM {number})",
        "({number} {not} BETWEEN {int} AND {number})",
        "({int} {not} IN ({@int}, {@int}, 4))",
        "({text} {not} IN ('ab', {@text}))",
        "({text} {not} {like} {like_pattern})",
        "contains({text}, {text})",
        "starts_with({text}, {text})",
        "TRY_CAST({any} AS BOOLEAN)",
    ],
}
FORMS = {kind: forms + [form.replace("{T}", f"{{{kind}}}") for form in CHOICES] for kind, forms in FORMS.items()}
KINDS = {"number": ["int", "float", "decimal"], "any": list(FORMS)}
WORDS = {
    "not": ["", "NOT"],
    "digits": ["-1", "0", "1", "2"],
    "comparison": ["=", "<>", "<", "<=", ">", ">="],
    "like": ["LIKE", "ILIKE"],
    "like_pattern": ["'a%'", "'%b'", "'_b%'", "'%.%'", "'%!_%' ESCAPE '!'", "'a%' ESCAPE NULL", "{@text}"],
    "integer_type": ["TINYINT", "SMALLINT", "INTEGER", "BIGINT"],
    "decimal_type": ["DECIMAL(3, 1)", "DECIMAL(4, 2)", "DECIMAL(2)", "DECIMAL"],
    "direction": ["", "DESC", "NULLS FIRST", "DESC NULLS FIRST"],
    "distinct": ["", "", "DISTINCT"],
    "filter": ["", "", "FILTER (WHERE {bool})"],
    "fraction": ["0", "0.1", "0.25", "0.5", "0.6", "0.7e0", "1"],
    "order": ["ORDER BY {any} {direction}, id {direction}"],
    "aggregate": [
        "count(*) {filter}",
        "count({distinct} {any}) {filter}",
        "count_if({bool})",
        "sum({distinct} {int}) {filter}",
        "sum({distinct} {@number})",
        "avg({distinct} {@number}) {filter}",
        "min({any}) {filter}",
        "max({any}) {filter}",
        "bool_and({bool})",
        "bool_or({bool}) {filter}",
        "median({distinct} {number})",
        "stddev({int})",
        "var_pop({distinct} {int})",
        "quantile_cont({int}, {fraction}) {filter}",
        "quantile_disc({distinct} {any}, {fraction}) {filter}",
        "arg_max({any}, {int} {order})",
        "arg_min({any}, id) {filter}",
        "first({any} {order})",
        "last({any} {order})",
        "any_value({any} {order}) {filter}",
        "string_agg({text}, '|' {order}) {filter}",
    ],
    "partition": ["", "PARTITION BY k", "PARTITION BY {bool}"],
    "start": ["UNBOUNDED PRECEDING", "2 PRECEDING", "1 PRECEDING", "CURRENT ROW"],
    "end": ["UNBOUNDED FOLLOWING", "3 FOLLOWING", "1 FOLLOWING", "CURRENT ROW"],
    "rows": ["{partition} {order}", "{partition} {order} ROWS BETWEEN {start} AND {end}"],
    "peers": ["{partition} ORDER BY {any} {direction}", "ORDER BY x {direction} RANGE BETWEEN {start} AND {end}"],
    "frame": ["{partition}", "{rows}", "{peers}"],
    "window": [
        *(f"{function}() OVER ({{peers}})" for function in ["rank", "dense_rank", "percent_rank", "cume_dist"]),
        *(f"{function}({{any}}) OVER ({{frame}})" for function in ["count", "min", "max"]),
        *(f"{function}({{@number}}) {{filter}} OVER ({{frame}})" for function in ["sum", "avg"]),
        *(f"{function}({{any}}) OVER ({{rows}})" for function in ["first_value", "last_value", "lag"]),
        "nth_value({any}, 2) OVER ({rows})",
        "lead({int}, 2, {@int}) OVER ({partition} {order})",
        "row_number() OVER ({partition} {order})",
        "ntile(4) OVER ({partition} {order})",
    ],
    "match": ["a.k = b.k", "a.k = b.k AND {bool}", "a.x < b.x", "a.s = b.s OR a.k = b.x", "{int} = {int}"],
    "subquery": [
        "{not} EXISTS (SELECT 1 FROM b WHERE {match})",
        "a.x {not} IN (SELECT b.x FROM b WHERE {match})",
        "(SELECT count(*) FROM b WHERE {match})",
        "(SELECT max(b.d) FROM b WHERE {match})",
        "(SELECT b.s FROM b WHERE {match} ORDER BY b.id DESC LIMIT 1)",
    ],
    "join": ["JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"],
    "set_operation": [f"{name}{all}" for name in ["UNION", "INTERSECT", "EXCEPT"] for all in ["", " ALL"]],
    "subject": ["s", "'k<float, 4>(int*) [a-z]{2} a&&b~é_1'"],
    "regexp": [
        "regexp_matches({subject}, {pattern})",
        "regexp_full_match({subject}, {pattern})",
        "regexp_extract({subject}, {pattern})",
        "regexp_extract({subject}, {pattern}, 1)",
        r"regexp_replace({subject}, {pattern}, '$1\0\\')",
        "regexp_replace({subject}, {pattern}, '#', 'g')",
    ],
}
PATTERN_PARTS = r"""
    a b k 4 é , < > & && ~~ -- - _ . . .* .+? * + ? | ^ $ ( ) [ [ [^ ] ] { } {2} {1,} {,2}
    (a|b) (.) (?i) (?U) (?s:.) (?P<n>\w) [a-f] [[:alpha:]] [:digit:]
    \< \> \( \[ \{ \- \_ \d \D \s \S \w \W \b \A \z \pL \p{^Ll} \p{Latin} \x61 \x{e9} \141 \Q*)\E
"""

# Each is a statement, what may fill its select list, how many of those, and the tables that their columns may name.
SHAPES = {
    "expressions": ("SELECT {list} FROM a ORDER BY id", "{any}", 25, [""]),
    "patterns": ("SELECT {list} FROM a ORDER BY id", "{regexp}", 25, [""]),
    "groups": ("SELECT {list} FROM a GROUP BY k ORDER BY k", "{aggregate}", 10, [""]),
    "totals": ("SELECT {list} FROM a WHERE {bool} OR id > 6", "{aggregate}", 8, [""]),
    "windows": ("SELECT {list} FROM a ORDER BY id", "{window}", 6, [""]),
    "subqueries": ("SELECT {list} FROM a ORDER BY id", "{subquery}", 2, ["a.", "b."]),
    "joins": ("SELECT {list} FROM a {join} b ON {match} ORDER BY a.id, b.id", "{any}", 3, ["a.", "b."]),
    "sets": (
        "SELECT {int}, {@bool} FROM a {set_operation} SELECT {@number}, t FROM b ORDER BY ALL LIMIT 9 OFFSET 1",
        "",
        0,
        [""],
    ),
}


class Grammar:
    def __init__(self, seed, tables):
        self.random = random.Random(seed)
        self.tables = tables

    def expand(self, form, depth=3):
        return re.sub(r"\{(@?)(?!list)([a-z_]+)\}", lambda part: self.part(part[2], 0 if part[1] else depth), form)

    def part(self, name, depth):
        choose = self.random.choice
        if name == "pattern":
            return "'" + "".join(self.random.choices(PATTERN_PARTS.split(), k=self.random.randint(1, 5))) + "'"
        if name in WORDS:
            return self.expand(choose(WORDS[name]), min(depth, 1))
        kind = choose(KINDS.get(name, [name]))
        if depth > 0 and self.random.random() < 0.8:
            return self.expand(choose(FORMS[kind]), depth - 1)
        if self.random.random() < 0.7:
            return choose(self.tables) + choose(COLUMNS[kind])
        return choose(CONSTANTS[kind])


@pytest.fixture(scope="module")
def peer():
    connection = duckdb.connect(config={"threads": 1})
    # Its rewrites of an expression can change the result, and the plain evaluation is the judge.
    connection.execute("PRAGMA disable_optimizer")
    return connection


def answered(peer, make, statement_of):
    """A text from `make` whose statement DuckDB answers. It refuses many, as for overflow or a malformed pattern."""
    for _ in range(100):
        text = make()
        try:
            peer.execute(TABLES + statement_of(text)).fetchall()
        except duckdb.Error:
            continue
        return text
    pytest.fail(f"DuckDB refuses everything, such as {statement_of(text)}")


def same_value(ours, theirs):
    if isinstance(theirs, float | decimal.Decimal) and isinstance(ours, int | float):
        return math.isclose(ours, theirs, rel_tol=1e-9, abs_tol=1e-12) or math.isnan(ours) and math.isnan(theirs)
    return ours == theirs and isinstance(ours, bool) == isinstance(theirs, bool)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("shape", SHAPES)
def test_random_statement(wavelake, sample, peer, tmp_path, shape, seed):
    form, item, count, tables = SHAPES[shape]
    grammar = Grammar(f"{shape} {seed}", tables)
    form = answered(peer, lambda: grammar.expand(form, depth=2), lambda text: text.replace("{list}", "1"))
    items = [answered(peer, lambda: grammar.expand(item), lambda it: form.replace("{list}", it)) for _ in range(count)]
    statement = form.replace("{list}", ", ".join(items))

    expected = peer.execute(TABLES + statement).fetchall()
    done = wavelake("query", sample, "--sql", TABLES + statement, "-o", tmp_path / "rows.parquet", check=False)
    assert done.returncode == 0, f"{done.stderr}{statement}"
    found = pq.read_table(tmp_path / "rows.parquet")
    assert found.num_rows == len(expected), statement
    for index, (name, column) in enumerate(found.to_pydict().items()):
        theirs = [row[index] for row in expected]
        assert all(map(same_value, column, theirs)), f"{form.replace('{list}', name)}\nours {column}\nDuckDB {theirs}"
