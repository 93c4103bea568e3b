"""Adds the files of a compacted dataset to Iceberg tables, without copying them, with pyiceberg.

wavelake compact lake -o published
python examples/register_iceberg.py published warehouse

The catalog is a SQLite file in the warehouse folder; any other works the same way. Run it for each new compacted
dataset to append that. Files that are registered already are passed over.
"""

import json
import sys
from pathlib import Path

import pyarrow.parquet
from pyiceberg.catalog import load_catalog


def main(dataset: Path, warehouse: Path) -> None:
    warehouse.mkdir(exist_ok=True)
    catalog = load_catalog("local", type="sql", uri=f"sqlite:///{warehouse}/catalog.db", warehouse=str(warehouse))
    catalog.create_namespace_if_not_exists("wavelake")
    # Only compacted files are sure never to change, and the manifest names them.
    compacted = json.loads((dataset / "_wavelake/dataset.json").read_text()).get("compacted")
    if not compacted:
        sys.exit(f"{dataset} has no compacted files: run `wavelake compact` first")
    for folder in sorted(dataset.glob("[a-z]*")):
        schema = pyarrow.parquet.read_schema(folder / "0000000000000000.parquet")
        table = catalog.create_table_if_not_exists(("wavelake", folder.name), schema)
        known = {task.file.file_path for task in table.scan().plan_files()}
        files = {str(folder / name) for name in compacted.get(folder.name, [])} - known
        if files:
            table.add_files(sorted(files))
        print(folder.name, table.scan().count())


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())
