//! The GPUs of a trace.
//!
//! `deviceProperties` numbers the visible GPUs from 0, as HIP does. The events of most ROCm
//! releases carry the driver's numbers, which count the CPUs first, and nothing maps the two.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::model::Agent;

/// `agents.name` is never null.
const UNKNOWN_NAME: &str = "unknown";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DeviceProperties {
    id: i32,
    name: String,
    total_global_mem: Option<i64>,
    num_sms: Option<i64>,
    warp_size: Option<i64>,
}

impl DeviceProperties {
    /// Empty if the list cannot be read.
    pub fn list(json: &RawValue) -> Vec<Self> {
        serde_json::from_str(json.get()).unwrap_or_default()
    }

    fn is_like(&self, other: &Self) -> bool {
        (&self.name, self.num_sms) == (&other.name, other.num_sms)
    }

    fn agent(&self, agent_id: i32) -> Agent {
        let product_name = Some(self.name.clone()).filter(|name| !name.is_empty());
        Agent {
            agent_id,
            r#type: "GPU".to_owned(),
            name: product_name.as_deref().unwrap_or(UNKNOWN_NAME).to_owned(),
            product_name,
            cu_count: self.num_sms,
            wave_size: self.warp_size,
            vram_bytes: self.total_global_mem,
            ..Agent::default()
        }
    }
}

/// A row for each device that events name, with the properties that are certainly its own.
pub fn agents(used: &BTreeSet<i32>, listed: &[DeviceProperties]) -> Vec<Agent> {
    // The driver's device 0 is a CPU.
    let has_numbers_of_list = used.contains(&0);
    let common = listed
        .first()
        .filter(|first| listed.iter().all(|other| other.is_like(first)));
    let unknown = DeviceProperties::default();
    let agent = |&id: &i32| {
        let own = listed.iter().find(|it| has_numbers_of_list && it.id == id);
        own.or(common).unwrap_or(&unknown).agent(id)
    };
    used.iter().map(agent).collect()
}
