"""Run files and .rgp captures on real data, read back with DuckDB."""

import csv
import json
import os
import re
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import pytest
from read_back import query

ROOT = Path(__file__).resolve().parents[2]


def test_the_documented_join_finds_the_dispatch_of_a_trace(convert, captures):
    (sql,) = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/runs.md").read_text(), re.DOTALL)
    rows = query(convert(captures / "pairs/wave-counters", captures / "runs/hipcourse-multipass"), sql)
    assert [row[1:] for row in rows] == [("gemm_prefetch", 3800, "AMD Radeon Graphics")]


def test_traces_name_their_gpu_from_their_own_database(convert, captures):
    sql = """SELECT t.pid, t.host, t.gfx_target, a.product_name, a.agent_handle = t.agent_handle FROM captures t
             JOIN agents a ON a.capture_id = t.run_id AND a.agent_id = t.agent_id ORDER BY 1"""
    rows = query(convert(*captures.glob("pairs/aster-*")), sql)
    assert rows == [(pid, "SharkMi300X", "gfx942", "AMD Instinct MI300X", True) for pid in (3466204, 3467310, 3467480)]


def test_a_trace_without_code_is_named_by_the_symbols_in_rocpd(convert, captures, tmp_path):
    shutil.copytree(captures / "pairs/aster-load5/SharkMi300X", tmp_path / "in", ignore=shutil.ignore_patterns("*.out"))
    names = query(convert(tmp_path / "in"), "SELECT kernel_name FROM captures WHERE source = 'raw'")
    assert names == [("nanobench_global_load",)]


def test_a_results_json_is_streamed(captures, tmp_path):
    # A child's peak counts the memory of the process that started it, so a small one has to do that.
    measure = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=s.DEVNULL);"
    measure += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    command = [os.environ["WAVELAKE"], "convert", captures / "runs/tracelens-results-json", "-o", tmp_path / "lake"]
    peak_kib = int(subprocess.check_output([sys.executable, "-c", measure, *command]))
    assert query(tmp_path / "lake", "SELECT count(*), count(DISTINCT dispatch_id) FROM dispatches") == [(43915, 43915)]
    assert peak_kib < 200 * 1024


def test_csv_rows_keep_their_names_and_sizes(convert, captures):
    path = captures / "runs/unified-viewer-gfx1151/prefill_kernel_trace.csv"
    with path.open() as file:
        columns = ["Dispatch_Id", "Kernel_Name", "Grid_Size_Y", "LDS_Block_Size", "VGPR_Count"]
        expected = [tuple(row[name] for name in columns) for row in csv.DictReader(file)]
    rows = query(convert(path), "SELECT dispatch_id, kernel_name, grid_size_y, lds_bytes, vgpr_count FROM dispatches")
    assert [tuple(map(str, row)) for row in rows] == expected


def test_real_files_convert_without_loss(convert, captures):
    dataset = convert(captures / "runs", captures / "rgp")
    assert query(dataset, "SELECT message FROM diagnostics WHERE severity = 'data_loss'") == []
    assert query(dataset, "SELECT status FROM captures WHERE source = 'perfetto'") == [("empty",)] * 2
    readings = """SELECT count(*), count(DISTINCT (counter, time_ns)) FROM device_counters JOIN captures USING (capture_id)
                  WHERE pid = 3638851"""
    assert query(dataset, readings) == [(1296, 1296)]
    assert query(dataset, "SELECT DISTINCT cu_count, gpu_hz FROM agents WHERE name = 'NAVI31'") == [(96, 100_000_000)]


@pytest.mark.parametrize(("folder", "kind"), [("not-rocpd", "rocprof v1"), ("rdf-not-a-profile", "Memory Visualizer")])
def test_look_alikes_are_named_for_what_they_are(wavelake, captures, tmp_path, folder, kind):
    for path in (captures / "odd" / folder, *(captures / "odd" / folder).iterdir()):
        done = wavelake("convert", path, "-o", tmp_path / "lake", check=False)
        assert done.returncode == 1
        assert kind in done.stderr


def relocatable(elf):
    """The code of a shared object as graphics drivers store it, and the address that its text had."""
    (table,), (count,) = struct.unpack_from("<Q", elf, 40), struct.unpack_from("<H", elf, 60)
    sections = [struct.unpack_from("<IIQQQQ", elf, table + 64 * index) for index in range(count)]
    _, _, _, address, offset, size = next(section for section in sections if section[2] & 4)
    symbols = next(elf[section[4] : section[4] + section[5]] for section in sections if section[1] == 2)
    start, length = next(symbol[4:] for symbol in struct.iter_unpack("<IBBHQQ", symbols) if symbol[1] & 15 == 2)

    names = b"\0.strtab\0.text\0.symtab\0.note\0_amdgpu_cs_main\0"
    symbol = struct.pack("<IBBHQQ", names.index(b"_amdgpu"), 2, 0, 2, start - address, length)
    metadata = b"\x81\xb7.internal_pipeline_hash\x92\x2a\x2a"
    note = struct.pack("<III8s", 7, len(metadata), 32, b"AMDGPU") + metadata
    parts = [(b".strtab", 3, 0, names), (b".text", 1, 6, elf[offset : offset + size])]
    parts += [(b".symtab", 2, 0, bytes(24) + symbol), (b".note", 7, 0, note)]
    body, headers = b"", bytes(64)
    for name, kind, flags, content in parts:
        place = (names.index(name), kind, flags, 0, 64 + len(body), len(content))
        headers += struct.pack("<IIQQQQIIQQ", *place, kind == 2, 0, 1, 24 * (kind == 2))
        body += content
    head = struct.pack("<7sB8xHHIQQQ", b"\x7fELF\x02\x01\x01", 65, 1, 224, 1, 0, 0, 64 + len(body))
    return head + elf[48:52] + struct.pack("<6H", 64, 0, 0, 64, 5, 1) + body + headers, address


def wrap(folder):
    """A generated classic container around the folder's real streams and code."""

    def add(kind, index, body):
        file.extend(struct.pack("<BB6xi4x", kind, index, 16 + len(body)) + body)

    file = bytearray(struct.pack("<4sIIIi36x", b"B00P", 1, 6, 0, 56))
    elf = next((path.read_bytes() for path in folder.glob("*.out")), b"")
    # Some of these files have a blank header, and some checkouts have none of them.
    has_code = elf[18:20] == b"\xe0\0"
    if has_code:
        elf, text_address = relocatable(elf)
        base = int(json.loads((folder / "source.json").read_text())["load_address"], 0) + text_address
        add(9, 0, struct.pack("<5I", 0, 0, 0, 1, len(elf)) + elf)
        add(10, 0, struct.pack("<4I5Q", 0, 0, 40, 1, 0, base, 42, 42, 0))
    for index, path in enumerate(sorted(folder.glob("*.att"))):
        tokens, unit, version = path.read_bytes(), 0, 11 if "gfx1100" in folder.name else 12
        if "gfx950" in folder.name:
            # The first 8 bytes are ROCm's, not the hardware's.
            tokens, unit, version = tokens[8:], int.from_bytes(tokens[:8], "little") >> 20 & 31, 6
        add(1, index, struct.pack("<4i", int(path.stem.split("_")[-2]), version, 1, unit))
        add(2, index, struct.pack("<ii", len(file) + 24, len(tokens)) + tokens)
    return file, has_code


def test_a_stream_gives_the_same_instructions_from_an_rgp_as_from_its_att_file(convert, captures, tmp_path):
    sql = """SELECT w.se, w.cu, w.simd, w.slot, w.begin_cycle, i.* EXCLUDE (capture_id, wave_id, code_id), {code}
             FROM instructions i JOIN waves w USING (wave_id) LEFT JOIN code c USING (code_id)
             LEFT JOIN kernels k ON k.kernel_id = w.kernel_id ORDER BY ALL"""
    compared = 0
    for folder in sorted(captures.glob("raw/*")):
        content, has_code = wrap(folder)
        (tmp_path / "wrapped.rgp").write_bytes(content)
        statement = sql.format(code="c.address - k.address, c.class" if has_code else "NULL")
        expected, found = (query(convert(path), statement) for path in (folder, tmp_path / "wrapped.rgp"))
        assert found == expected, folder.name
        assert not has_code or all(row[-1] for row in found), folder.name
        compared += len(found)
    assert compared > 10_000


def test_the_mask_gives_the_active_compute_units(convert, captures):
    dataset = convert(captures / "rgp/mesa26-mock-gpu/navi21.rgp")
    assert query(dataset, "SELECT cu_count FROM agents WHERE type = 'GPU'") == [(60,)]


def test_a_perfetto_trace_dates_the_database_beside_it(convert, captures):
    dataset = convert(captures / "runs/adjordje-w7800")
    assert query(dataset, "SELECT source, captured_at FROM captures") == [("rocpd", "2025-07-11T14:01:28Z")]
