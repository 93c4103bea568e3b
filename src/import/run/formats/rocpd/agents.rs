//! The devices in a rocpd database.

use rustc_hash::FxHashMap;

use super::database::{Database, ReadResult, text_at};
use crate::import::run::agents::from_json;
use crate::import::run::recorder::Recorder;

/// The `agent_id` of each row of `rocpd_info_agent`.
#[derive(Default)]
pub struct AgentIds(FxHashMap<i64, i32>);

impl AgentIds {
    pub fn of_row(&self, row_id: Option<i64>) -> Option<i32> {
        self.0.get(&row_id?).copied()
    }

    /// The first of the `recorded` numbers that no device has yet, or else the lowest free one.
    fn free_id(&self, recorded: [Option<i32>; 2]) -> i32 {
        let mut candidates = recorded.into_iter().flatten().chain(0..);
        let is_free = |id: &i32| self.0.values().all(|taken| taken != id);
        candidates.find(is_free).unwrap_or_default()
    }
}

pub fn read(db: &Database, ids: &mut AgentIds, out: &mut Recorder) -> ReadResult {
    let columns = "id logical_index absolute_index type name product_name extdata";
    let columns = db.pick("rocpd_info_agent", "a", columns);
    let sql = format!("SELECT {columns} FROM rocpd_info_agent a WHERE guid = ?1 ORDER BY id");
    db.each(&sql, |row| {
        // The logical index is the number that CSV uses. Not every writer keeps it unique.
        let (logical_index, node_id) = (row.get(1)?, row.get(2)?);
        let agent_id = ids.free_id([logical_index, node_id]);
        let (kind, name, product) = (text_at(row, 3)?, text_at(row, 4)?, text_at(row, 5)?);
        let record = serde_json::from_str(&text_at(row, 6)?).unwrap_or_default();
        let mut agent = from_json(agent_id, &kind, &name, &product, &record);
        agent.node_id = agent.node_id.or(node_id);
        if out.agent(agent) {
            ids.0.insert(row.get(0)?, agent_id);
        }
        Ok(())
    })
}
