"""A Delta and an Iceberg target with the same face. The tests read them with the formats' own packages."""

import os
import shutil

import polars as pl
import pyarrow
import wavelake
from deltalake import DeltaTable
from polars.testing import assert_frame_equal
from pyiceberg.catalog import load_catalog
from wavelake import _sync_delta, _sync_iceberg

# A few tables keep the tests quick.
TABLES = ("waves", "labels")


class Target:
    def sync(self, source, **options):
        dataset = source if isinstance(source, wavelake.Dataset) else wavelake.open(source)
        return self.sync_dataset(dataset, **{"tables": TABLES} | options)

    def assert_equals(self, source, names=(*TABLES, "captures")):
        dataset = wavelake.open(source)
        for name in names:
            expected = dataset.summary(name) if name in ("overview", "loops") else dataset.table(name).collect()
            assert_frame_equal(self.read(name), expected, check_row_order=False)

    def assert_captures_are_whole(self):
        counts = self.read("waves")["capture_id"].to_list()
        captures = self.read("captures")
        assert captures["capture_id"].is_unique().all()
        for capture, waves in captures.select("capture_id", "wave_count").iter_rows():
            assert counts.count(capture) == waves


class Delta(Target):
    table_class = _sync_delta._Table

    def __init__(self, location, folder):
        self.location, self.folder = str(location), folder

    def sync_dataset(self, dataset, **options):
        return dataset.sync_delta(self.location, **options)

    def load(self, name):
        return DeltaTable(f"{self.location}/{name}", storage_options={"allow_http": "true"})

    def read(self, name):
        return pl.DataFrame(pyarrow.table(self.load(name).scan()))

    def version(self, name):
        return self.load(name).version()

    def drop(self, name):
        shutil.rmtree(f"{self.location}/{name}")


class Iceberg(Target):
    table_class = _sync_iceberg._Table

    def __init__(self, location, folder):
        self.location, self.folder = str(location), folder
        settings = {"uri": f"sqlite:///{folder}/catalog.db", "warehouse": self.location}
        if self.location.startswith("s3://"):
            names = {"endpoint": "ENDPOINT_URL", "region": "REGION"}
            names |= {"access-key-id": "ACCESS_KEY_ID", "secret-access-key": "SECRET_ACCESS_KEY"}
            settings |= {f"s3.{key}": os.environ[f"AWS_{name}"] for key, name in names.items()}
        self.catalog = load_catalog("test", type="sql", **settings)

    def sync_dataset(self, dataset, **options):
        return dataset.sync_iceberg(self.catalog, "gpu", **options)

    def read(self, name):
        return pl.DataFrame(self.catalog.load_table(("gpu", name)).scan().to_arrow())

    def version(self, name):
        return self.catalog.load_table(("gpu", name)).metadata_location

    def drop(self, name):
        self.catalog.drop_table(("gpu", name))
