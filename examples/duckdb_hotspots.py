"""The instructions that stall most in each capture, with DuckDB.

wavelake convert examples/sample -o lake
python examples/duckdb_hotspots.py lake
"""

import sys

import duckdb

# Ids are local to a capture, so every join also matches capture_id.
QUERY = """
SELECT captures.name, code.text, sum(instructions.stall_cycles) AS stall_cycles
FROM read_parquet($dataset || '/instructions/*.parquet') AS instructions
JOIN read_parquet($dataset || '/captures/*.parquet') AS captures USING (capture_id)
LEFT JOIN read_parquet($dataset || '/code/*.parquet') AS code USING (capture_id, code_id)
GROUP BY capture_id, captures.name, code_id, code.text
QUALIFY row_number() OVER (PARTITION BY capture_id ORDER BY sum(instructions.stall_cycles) DESC, code_id) <= 3
ORDER BY captures.name, stall_cycles DESC
"""


def main(dataset: str) -> None:
    for name, text, stall_cycles in duckdb.execute(QUERY, {"dataset": dataset}).fetchall():
        print(f"{name}  {stall_cycles:>10}  {text}")


if __name__ == "__main__":
    main(sys.argv[1])
