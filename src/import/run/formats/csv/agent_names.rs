//! The names that CSV gives to devices.

use super::numbers;
use super::row::{CsvColumn, CsvRow};
use crate::import::run::agents;
use crate::model::Agent;

pub fn agent_id(row: &CsvRow, column: CsvColumn, agents: &[Agent]) -> Option<i32> {
    let id = resolve_agent(row.text(column), agents);
    if id.is_none() {
        row.refuse(column, "does not name a device");
    }
    id
}

/// The logical node id for a device's name. `GPU 0` and `CPU 0` count the devices of that type.
/// `4` and `Agent 4` are logical ids already, unless no GPU has that one: then
/// `--agent-index absolute` made them node ids.
fn resolve_agent(text: &str, agents: &[Agent]) -> Option<i32> {
    let (prefix, number) = text.rsplit_once([' ', '_']).unwrap_or(("", text));
    let number = i32::try_from(numbers::integer(number).ok()?).ok()?;
    let found = if ["gpu", "cpu"]
        .iter()
        .any(|kind| prefix.eq_ignore_ascii_case(kind))
    {
        let mut of_kind = agents
            .iter()
            .filter(|agent| agent.r#type.eq_ignore_ascii_case(prefix));
        of_kind.nth(number.try_into().ok()?)
    } else {
        let mut gpus = agents.iter().filter(|agent| agents::is_gpu(agent));
        gpus.clone()
            .find(|gpu| gpu.agent_id == number)
            .or_else(|| gpus.find(|gpu| gpu.node_id == Some(number)))
    };
    Some(found.map_or(number, |agent| agent.agent_id))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_an_agent_gives_its_logical_id() {
        let agent = |agent_id, node, kind: &str| Agent {
            agent_id,
            node_id: Some(node),
            r#type: kind.into(),
            ..Agent::default()
        };
        let agents = [agent(0, 0, "CPU"), agent(4, 8, "GPU")];
        assert_eq!(
            ["4", "Agent 4", "Agent 8", "GPU 0"].map(|text| resolve_agent(text, &agents)),
            [Some(4); 4]
        );
        assert_eq!(resolve_agent("Agent", &agents), None);
    }
}
