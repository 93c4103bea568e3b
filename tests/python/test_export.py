"""Exports, read with Perfetto's own protobuf definitions and with pyarrow, against the tables as DuckDB reads them."""

from collections import Counter, defaultdict
from itertools import pairwise

import duckdb
import pyarrow.dataset
import pyarrow.ipc
import pytest
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TracePacket, TrackEvent


def tables(dataset, name):
    """A connection in which each table has the rows of the one traced capture whose name contains `name`."""
    connection = duckdb.connect()
    query = "SELECT capture_id FROM read_parquet(?) WHERE contains(name, ?) AND wave_count > 0"
    [(capture,)] = connection.execute(query, [f"{dataset}/captures/*.parquet", name]).fetchall()
    for table in ["waves", "wave_states", "instructions", "code", "occupancy", "perfcounters"]:
        connection.read_parquet(f"{dataset}/{table}/*.parquet").filter(f"capture_id = '{capture}'").create_view(table)
    return capture, connection


def read_trace(path):
    """Slices as (track, name, arguments, source, length), and each counter track's (time, value) pairs."""
    trace = Trace.FromString(path.read_bytes())
    size = trace.ByteSize()
    trace.DiscardUnknownFields()
    assert trace.ByteSize() == size, "the trace has fields that Perfetto does not define"
    assert trace.packet[0].sequence_flags == TracePacket.SEQ_INCREMENTAL_STATE_CLEARED

    tracks, interned, events = {}, defaultdict(dict), []
    for packet in trace.packet:
        assert packet.trusted_packet_sequence_id == 1
        if packet.HasField("track_descriptor"):
            track = packet.track_descriptor
            assert track.uuid not in tracks
            assert not track.HasField("parent_uuid") or track.parent_uuid in tracks
            tracks[track.uuid] = track
        elif packet.HasField("track_event"):
            events.append((packet.timestamp, packet.track_event))
        for field, entries in packet.interned_data.ListFields():
            interned[field.name].update((entry.iid, entry) for entry in entries)

    # As Perfetto does: order by time, keep the file's order within one time, and end a track's innermost slice.
    slices, counters, open_slices = [], defaultdict(list), defaultdict(list)
    for time, event in sorted(events, key=lambda pair: pair[0]):
        track = tracks[event.track_uuid]
        assert track.HasField("counter") == (event.type == TrackEvent.TYPE_COUNTER)
        if event.type == TrackEvent.TYPE_COUNTER:
            counters[track.uuid, track.name].append((time, event.counter_value))
        elif event.type == TrackEvent.TYPE_SLICE_BEGIN:
            may_nest = track.name.startswith(("thread ", "annotations "))
            assert may_nest or not open_slices[track.uuid], "slices overlap on one track"
            open_slices[track.uuid].append((time, event))
        elif event.type == TrackEvent.TYPE_SLICE_END:
            begin, event = open_slices[track.uuid].pop()
            assert all(iid in interned["event_categories"] for iid in event.category_iids)
            name = event.name or interned["event_names"][event.name_iid].name
            names = interned["debug_annotation_names"]
            arguments = {names[one.name_iid].name: one.int_value for one in event.debug_annotations}
            source = interned["source_locations"][event.source_location_iid] if event.source_location_iid else None
            slices.append((track.name, name, arguments, source and source.line_number, time - begin))
    assert not any(open_slices.values())
    return slices, counters


def check_trace(wavelake, dataset, name, folder):
    capture, database = tables(dataset, name)
    wavelake("export", dataset, "--capture", capture, "-o", folder / "trace.pftrace")
    slices, counters = read_trace(folder / "trace.pftrace")

    def expected(query):
        return {row[:-1]: row[-1] for row in database.sql(query).fetchall()}

    found = defaultdict(Counter)
    for track, title, arguments, line, length in slices:
        if track == "instructions":
            key = (arguments.get("code_id"), None if title.startswith("unknown") else title, line)
            found["hits"][key] += 1
            found["stall"][key] += arguments["stall_cycles"]
            found["duration"][key] += length
        else:
            found[track][arguments.get("wave_id", title),] += length
    for measure, total in [("hits", "count(*)"), ("stall", "sum(stall_cycles)"), ("duration", "sum(duration_cycles)")]:
        joined = "instructions LEFT JOIN code USING (code_id)"
        line = "CASE WHEN source_file IS NOT NULL THEN coalesce(source_line, 0) END"
        assert dict(found[measure]) == expected(f"SELECT code_id, text, {line}, {total} FROM {joined} GROUP BY ALL")
    assert dict(found["waves"]) == expected("SELECT wave_id, end_cycle - begin_cycle FROM waves")
    assert dict(found["states"]) == expected("SELECT state, sum(duration_cycles) FROM wave_states GROUP BY ALL")

    sampled, wave_cycles = {}, 0
    for (_, track), steps in counters.items():
        if track.endswith("resident waves"):
            wave_cycles += sum((end - begin) * waves for (begin, waves), (end, _) in pairwise(steps))
        else:
            sampled[track,] = sampled.get((track,), 0) + sum(value for _, value in steps)
    track = "concat('CU ', cu, ' ', coalesce(counter, concat('counter ', counter_index)))"
    assert sampled == expected(f"SELECT {track}, sum(value) FROM perfcounters GROUP BY ALL")
    [(whole, cut)] = database.sql(
        "SELECT coalesce(sum(end_cycle - begin_cycle), 0), count(*) - count(end_cycle - begin_cycle) FROM occupancy"
    ).fetchall()
    assert wave_cycles >= whole if cut else wave_cycles == whole


def test_the_samples_trace_adds_up_to_the_tables(wavelake, sample, tmp_path):
    check_trace(wavelake, sample, "baseline", tmp_path)


@pytest.mark.parametrize("name", ["aiter-orig", "wave-counters", "gfx1100-gemm0/", "gfx1200-gemm0/"])
def test_a_real_trace_adds_up_to_the_tables(wavelake, real, name, tmp_path):
    check_trace(wavelake, real, name, tmp_path)


@pytest.mark.parametrize("name", ["torch-eager", "torch-graphs", "adjordje-w7800"])
def test_a_real_run_has_a_slice_for_each_row(wavelake, captures, cases, name, tmp_path):
    dataset = tmp_path / "lake"
    wavelake("convert", (cases / "activity" if name.startswith("torch") else captures / "runs") / name, "-o", dataset)
    wavelake("export", dataset, "-o", tmp_path / "run.pftrace")
    slices, _ = read_trace(tmp_path / "run.pftrace")

    expected = Counter()
    for table, track, title in [
        ("dispatches", "coalesce('stream ' || stream_id, 'queue ' || queue_id)", "kernel_name"),
        ("memory_copies", "'copies'", "direction"),
        ("api_calls", "'thread ' || tid", "name"),
        ("ranges", "coalesce('thread ' || tid, 'annotations on the GPU')", "name"),
    ]:
        rows = duckdb.read_parquet(f"{dataset}/{table}/*.parquet")
        expected.update(rows.select(f"{track}, {title}, correlation_id, end_ns - begin_ns").fetchall())
    found = [(track, title, arguments.get("correlation_id"), length) for track, title, arguments, _, length in slices]
    assert Counter(found) == expected


def test_real_folded_stacks_add_up_to_the_tables(wavelake, real):
    stacks = wavelake("export", real, "--format", "folded", "--weight", "stall").stdout.splitlines()
    [(stall,)] = duckdb.read_parquet(f"{real}/instructions/*.parquet").sum("stall_cycles").fetchall()
    assert sum(int(stack.rsplit(" ", 1)[1]) for stack in stacks) == stall


@pytest.mark.parametrize(
    ("form", "extension", "reader"),
    [("arrow", "arrow", pyarrow.ipc.open_file), ("arrow-stream", "arrows", pyarrow.ipc.open_stream)],
)
def test_arrow_has_the_rows_of_the_parquet_files(wavelake, sample, tmp_path, form, extension, reader):
    wavelake("export", sample, "--format", form, "-o", tmp_path)
    files = list(tmp_path.glob(f"*.{extension}"))
    assert {"captures", "instructions", "source_files"} <= {file.stem for file in files}
    for file in files:
        assert reader(file).read_all().equals(pyarrow.dataset.dataset(sample / file.stem).to_table()), file.stem
