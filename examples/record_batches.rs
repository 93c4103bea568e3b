//! Reads a trace as Arrow record batches, without writing a file, and adds up its stall cycles.
//!
//! `cargo run --release --example record_batches -- examples/sample`

use wavelake::arrow_array::cast::AsArray;
use wavelake::arrow_array::types::Int64Type;
use wavelake::{Converter, discover};

fn main() -> wavelake::Result<()> {
    let found = discover([std::env::args()
        .nth(1)
        .unwrap_or_else(|| "examples/sample".into())]);
    if let Some(failure) = found.failures.into_iter().next() {
        return Err(failure);
    }
    let converter = Converter::new().tables(["instructions"])?;
    for capture in &found.captures {
        let (mut instructions, mut stall_cycles) = (0, 0);
        converter.read(capture, |table, batch| {
            if table == "instructions" {
                instructions += batch.num_rows();
                stall_cycles += batch["stall_cycles"]
                    .as_primitive::<Int64Type>()
                    .values()
                    .iter()
                    .sum::<i64>();
            }
        })?;
        println!(
            "{}: {instructions} instructions stalled for {stall_cycles} cycles",
            capture.name()
        );
    }
    Ok(())
}
