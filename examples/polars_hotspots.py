"""The instructions that stall most in each capture, with Polars.

wavelake convert examples/sample -o lake
python examples/polars_hotspots.py lake
"""

import sys

import polars as pl


def main(dataset: str) -> None:
    def table(name: str) -> pl.LazyFrame:
        return pl.scan_parquet(f"{dataset}/{name}/*.parquet")

    # Ids are local to a capture, so every join also matches capture_id.
    hotspots = (
        table("instructions")
        .group_by("capture_id", "code_id")
        .agg(pl.col("stall_cycles").sum())
        .join(table("captures"), on="capture_id")
        .join(table("code"), on=["capture_id", "code_id"], how="left")
        .sort("name", "stall_cycles", "code_id", descending=[False, True, False])
        .group_by("capture_id", maintain_order=True)
        .head(3)
        .select("name", "text", "stall_cycles")
    )
    for name, text, stall_cycles in hotspots.collect().iter_rows():
        print(f"{name}  {stall_cycles:>10}  {text}")


if __name__ == "__main__":
    main(sys.argv[1])
