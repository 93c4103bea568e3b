//! A device's properties. CSV, results JSON and rocpd all carry the driver's record of it, with
//! the same names.

use serde_json::Value;

use crate::model::Agent;

/// A machine with eight GPUs, each in eight partitions, has about 70.
pub const MAX_AGENTS: usize = 256;

/// Makes a device's row. `number` looks a property up by its name in lower case.
pub fn describe(
    agent_id: i32,
    kind: &str,
    name: &str,
    product: &str,
    number: impl Fn(&str) -> Option<i64>,
) -> Agent {
    // The driver writes 0 for what does not apply to a device.
    let positive = |property| number(property).filter(|&value| value > 0);
    let is_cpu = kind.eq_ignore_ascii_case("cpu");
    let clock = if is_cpu {
        "max_engine_clk_ccompute"
    } else {
        "max_engine_clk_fcompute"
    };
    Agent {
        agent_id,
        r#type: kind.to_ascii_uppercase(),
        name: name.to_owned(),
        product_name: (!["", "unknown"].contains(&product)).then(|| product.to_owned()),
        cu_count: positive("cu_count"),
        node_id: number("node_id").and_then(|id| id.try_into().ok()),
        gpu_id: positive("gpu_id"),
        pci_device_id: positive("device_id").and_then(|id| id.try_into().ok()),
        xcc_count: positive("num_xcc").filter(|_| !is_cpu),
        se_count: positive("num_shader_banks"),
        simd_count: positive("simd_count"),
        slots_per_simd: positive("max_waves_per_simd"),
        wave_size: positive("wave_front_size"),
        lds_bytes: positive("lds_size_in_kb").and_then(|kib| kib.checked_mul(1024)),
        max_clock_hz: positive(clock).and_then(|mhz| mhz.checked_mul(1_000_000)),
        ..Agent::default()
    }
}

/// As [`describe`], with the properties that only the JSON form has.
pub fn from_json(agent_id: i32, kind: &str, name: &str, product: &str, record: &Value) -> Agent {
    let agent = describe(agent_id, kind, name, product, |property| {
        record[property].as_i64()
    });
    Agent {
        agent_handle: record["id"]["handle"]
            .as_u64()
            .or(record["id"].as_u64())
            .map(|handle| handle as i64),
        vram_bytes: record["mem_banks"][0]["size_in_bytes"]
            .as_i64()
            .filter(|&bytes| bytes > 0 && is_gpu(&agent)),
        ..agent
    }
}

pub fn is_gpu(agent: &Agent) -> bool {
    agent.r#type == "GPU"
}

/// The architecture of the run's GPUs, if they all have the same.
pub fn common_target(agents: &[Agent]) -> Option<String> {
    let mut names = agents
        .iter()
        .filter(|agent| is_gpu(agent))
        .map(|agent| &agent.name);
    let first = names.next().filter(|name| name.starts_with("gfx"))?;
    names.all(|name| name == first).then(|| first.clone())
}

/// 9 for gfx90a, 11 for gfx1151: the last two characters are the minor version and the stepping.
pub fn generation(target: &str) -> Option<i32> {
    let version = target.strip_prefix("gfx")?.split(':').next()?;
    version.get(..version.len().checked_sub(2)?)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generation_ignores_minor_version_stepping_and_features() {
        let found = ["gfx90a", "gfx942:xnack-", "gfx1151", "gfx", "Ryzen"].map(generation);
        assert_eq!(found, [Some(9), Some(9), Some(11), None, None]);
    }
}
