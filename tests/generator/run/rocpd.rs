//! Generated rocpd databases. Row ids differ from the ids they stand for, and tables lie behind
//! views, as in real ones.

use std::collections::BTreeMap;
use std::path::Path;

use rusqlite::types::Value as Sql;
use rusqlite::{Connection, params_from_iter};
use serde_json::{Value, json};

use super::{Run, SECRET, address};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Schema {
    V3,
    /// Also holds streamed values of the first launch's first counter.
    V3WithStreamedCounters,
    V4,
}

/// Each row is an object of its columns. A row's id is its position from 1.
struct Tables {
    schema: Schema,
    rows: BTreeMap<&'static str, Vec<Value>>,
}

impl Tables {
    fn add(&mut self, table: &'static str, row: Value) -> usize {
        let rows = self.rows.entry(table).or_default();
        rows.push(row);
        rows.len()
    }

    fn string(&mut self, text: &str) -> usize {
        self.add("string", json!({"string": text}))
    }

    fn event(&mut self, category: &str, mut row: Value) -> usize {
        row["category_id"] = match self.schema {
            Schema::V4 => self.add("info_category", json!({"name": category})),
            _ => self.string(category),
        }
        .into();
        self.add("event", row)
    }

    /// A region or dispatch. `place` has its process, thread, agent and queue.
    fn span(
        &mut self,
        table: &'static str,
        mut row: Value,
        mut place: Value,
        [start, end]: [i64; 2],
    ) {
        if self.schema == Schema::V4 {
            row["track_id"] = self.add("track", place).into();
            row["end_id"] = self.add("timestamp", json!({"value": end})).into();
            row["start_id"] = self.add("timestamp", json!({"value": start})).into();
        } else {
            row.as_object_mut()
                .unwrap()
                .append(place.as_object_mut().unwrap());
            (row["start"], row["end"]) = (start.into(), end.into());
        }
        self.add(table, row);
    }

    fn sample(&mut self, event: usize, time: i64) -> usize {
        let row = match self.schema {
            Schema::V4 => {
                json!({
                    "event_id": event,
                    "timestamp_id": self.add("timestamp", json!({"value": time})),
                })
            }
            _ => json!({"event_id": event, "timestamp": time}),
        };
        self.add("sample", row)
    }
}

pub fn write(run: &Run, path: &Path, schema: Schema) {
    let mut tables = Tables {
        schema,
        rows: BTreeMap::new(),
    };
    tables.add(
        "metadata",
        json!({"tag": "schema_version", "value": if schema == Schema::V4 { "4.0.0" } else { "3" }}),
    );
    tables.add("info_node", json!({"hostname": run.host}));
    tables.add(
        "info_process",
        json!({"pid": run.pid, "environment": json!({"TOKEN": SECRET}).to_string()}),
    );
    tables.add("info_thread", json!({"tid": run.pid}));
    for (agent, kind) in run.agents().iter().zip(["CPU", "GPU"]) {
        let row = json!({
            "type": kind, "logical_index": agent["logical_node_id"],
            "absolute_index": agent["node_id"], "name": agent["name"],
            "product_name": agent["product_name"], "extdata": agent.to_string(),
        });
        tables.add("info_agent", row);
    }
    add_launches(run, &mut tables);
    add_readings(&mut tables);
    add_samples(run, &mut tables);
    add_host_records(run, &mut tables);
    add_copies(run, &mut tables);
    save(&tables, path, &format!("process{}", run.pid));
}

fn add_launches(run: &Run, tables: &mut Tables) {
    for name in run.counter_names() {
        // The agent of a counter need not be the one that it was read on.
        tables.add(
            "info_pmc",
            json!({"name": name, "block": name.split('_').next(), "agent_id": 1}),
        );
    }
    for (id, launch) in run.numbered() {
        let symbol = json!({
            "kernel_name": format!("symbol{id}.kd"),
            "display_name": format!("{} [clone .kd]", launch.kernel), "arch_vgpr_count": 24,
            "accum_vgpr_count": 4, "sgpr_count": 32,
        });
        let event = tables.event(
            "KERNEL_DISPATCH",
            json!({"stack_id": id, "correlation_id": 0}),
        );
        let row = json!({
            "kernel_id": tables.add("info_kernel_symbol", symbol), "dispatch_id": id,
            "event_id": event, "private_segment_size": 0, "group_segment_size": 512,
            "workgroup_size_x": 64, "workgroup_size_y": 2, "workgroup_size_z": 1,
            "grid_size_x": 1024, "grid_size_y": 4, "grid_size_z": 1,
        });
        let place = json!({"pid": 1, "tid": 1, "agent_id": 2, "queue_id": 1, "stream_id": 0});
        tables.span(
            "kernel_dispatch",
            row,
            place,
            [launch.begin_ns, launch.end_ns],
        );
        for (counter, value) in run.instances(launch) {
            tables.add(
                "pmc_event",
                json!({"event_id": event, "pmc_id": counter + 1, "value": value}),
            );
        }
        if id == 1 && tables.schema == Schema::V3WithStreamedCounters {
            for step in 1..=2 {
                let sample = tables.sample(event, launch.begin_ns + 100 * step);
                let row = json!({
                    "event_id": event, "pmc_id": 1, "value": step, "sample_id": sample,
                    "xcc": 1, "shader_engine": 2, "instance": 3,
                });
                tables.add("pmc_event", row);
            }
        }
    }
}

fn add_readings(tables: &mut Tables) {
    let event = tables.event("amd_smi", json!({}));
    for (name, unit, value) in [("device_power", "W", 350), ("device_temp", "C", 61)] {
        let counter = json!({
            "name": name, "units": unit, "block": "", "event_code": 0, "instance_id": 0,
            "agent_id": 2,
        });
        let counter = tables.add("info_pmc", counter);
        tables.add(
            "pmc_event",
            json!({"event_id": event, "pmc_id": counter, "value": value}),
        );
        tables.sample(event, 1_005_000);
    }
}

fn add_samples(run: &Run, tables: &mut Tables) {
    for sample in &run.samples {
        let place = json!({"pid": 1, "tid": tables.add("info_thread", json!({"tid": sample.tid}))});
        let region = |tables: &mut Tables, name: &str, event: Value| {
            let event = tables.event(sample.category(), event);
            let row = json!({"name_id": tables.string(name), "event_id": event});
            tables.span(
                "region",
                row,
                place.clone(),
                [sample.begin_ns, sample.end_ns],
            );
            event
        };
        if tables.schema == Schema::V4 {
            let event = region(tables, sample.frames[0], json!({}));
            for (from_top, (depth, name)) in sample.frames.iter().enumerate().rev().enumerate() {
                let range =
                    tables.add("info_address_range", json!({"address_low": address(depth)}));
                let pc = tables.add(
                    "info_pc",
                    json!({
                        "function": name, "file": "app.cpp", "line": 10 + depth,
                        "address_id": range,
                    }),
                );
                tables.add(
                    "call_stack",
                    json!({"event_id": event, "pc_id": pc, "depth": from_top}),
                );
            }
            continue;
        }
        region(
            tables,
            "samples [rocprof-sys]",
            json!({"call_stack": "{}", "line_info": "{}"}),
        );
        for (depth, name) in sample.frames.iter().enumerate() {
            let call_stack =
                json!({"name": name, "pc": format!("{:X}", address(depth)), "file": "/bin/app"});
            let line_info = json!({
                "inlined": {"name": name, "location": "app.cpp", "line": (10 + depth).to_string()},
            });
            region(
                tables,
                name,
                json!({"call_stack": call_stack.to_string(), "line_info": line_info.to_string()}),
            );
        }
    }
}

/// What some writers put in an event's `correlation_id`. The correlation number is `stack_id`.
const POINTER: i64 = 0x7f00_0000_2000;

fn add_host_records(run: &Run, tables: &mut Tables) {
    for record in &run.activity.host_records {
        let extdata = record
            .text
            .map_or(json!({}), |text| json!({"message": text}));
        let event = json!({
            "stack_id": record.correlation_id, "parent_stack_id": record.parent,
            "correlation_id": POINTER, "extdata": extdata.to_string(),
        });
        let event = tables.event(record.domain, event);
        if record.text.is_none() {
            tables.add("arg", json!({"event_id": event, "value": SECRET}));
        }
        let thread = tables.add("info_thread", json!({"tid": record.tid}));
        let mut place = json!({"pid": 1, "tid": thread});
        if record.times[0] == record.times[1] {
            place["name_id"] = tables.string(record.domain).into();
            let track = tables.add("track", place);
            let sample = tables.sample(event, record.times[0]);
            tables.rows.get_mut("sample").unwrap()[sample - 1]["track_id"] = track.into();
        } else {
            let row = json!({"name_id": tables.string(record.function), "event_id": event});
            tables.span("region", row, place, record.times);
        }
    }
}

fn add_copies(run: &Run, tables: &mut Tables) {
    for copy in &run.activity.copies {
        let id = copy.correlation_id;
        let event = json!({"stack_id": id, "parent_stack_id": id, "correlation_id": POINTER});
        let [source, target] = copy.ends(1, 2);
        let row = json!({
            "name_id": tables.string(copy.operation()), "size": copy.bytes,
            "event_id": tables.event("MEMORY_COPY", event),
            "src_agent_id": source, "dst_agent_id": target,
        });
        let place = json!({"pid": 1, "tid": 1, "stream_id": 7});
        tables.span("memory_copy", row, place, copy.times);
    }
}

fn save(tables: &Tables, path: &Path, guid: &str) {
    let db = Connection::open(path).unwrap();
    db.execute_batch("PRAGMA synchronous = OFF; BEGIN").unwrap();
    for (table, rows) in &tables.rows {
        let mut columns: Vec<_> = rows
            .iter()
            .flat_map(|row| row.as_object().unwrap().keys())
            .collect();
        columns.sort();
        columns.dedup();
        let names: String = columns.iter().map(|name| format!(", \"{name}\"")).collect();
        let real = format!("rocpd_{table}_{guid}");
        let earlier = "SELECT substr(sql, instr(sql, 'SELECT')) || ' UNION ALL '
                       FROM sqlite_master WHERE name = 'rocpd_' || ?";
        let earlier: String = db
            .query_row(earlier, [table], |row| row.get(0))
            .unwrap_or_default();
        db.execute_batch(&format!(
            "CREATE TABLE {real} (id INTEGER PRIMARY KEY, guid TEXT{names});
             DROP VIEW IF EXISTS rocpd_{table};
             CREATE VIEW rocpd_{table} AS {earlier}SELECT * FROM {real}"
        ))
        .unwrap();
        let mut insert = db
            .prepare(&format!(
                "INSERT INTO {real} VALUES (NULL, '{guid}'{})",
                ", ?".repeat(columns.len())
            ))
            .unwrap();
        for row in rows {
            let cells = columns.iter().map(|name| match &row[name.as_str()] {
                Value::String(text) => Sql::Text(text.clone()),
                Value::Number(number) => number
                    .as_i64()
                    .map_or(Sql::Real(number.as_f64().unwrap()), Sql::Integer),
                _ => Sql::Null,
            });
            insert.execute(params_from_iter(cells)).unwrap();
        }
    }
    db.execute_batch("COMMIT").unwrap();
}
