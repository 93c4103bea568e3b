"""Makes each table of a compacted dataset a Delta table, in place, with delta-rs.

wavelake compact lake -o published
python examples/register_delta.py published

The files then belong to Delta, and `wavelake convert` refuses the folder.
"""

import sys
from pathlib import Path

from deltalake import DeltaTable, convert_to_deltalake


def main(dataset: Path) -> None:
    for folder in sorted(dataset.glob("[a-z]*")):
        convert_to_deltalake(folder, mode="ignore", name=folder.name)
        print(folder.name, DeltaTable(folder).to_pyarrow_dataset().count_rows())


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
