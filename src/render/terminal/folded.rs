//! The rows of `stacks --folded`, as flame-graph tools read them.

use serde::Deserialize;

use crate::Result;
use crate::analysis::Answer;
use crate::catalog::records::records;

#[derive(Deserialize)]
struct FoldedStack<'a> {
    capture_id: &'a str,
    name: &'a str,
    trigger: &'a str,
    stack: &'a str,
    time_ns: i64,
}

/// Where there are several captures or samplers, each gets a root frame of its own.
pub fn lines(answer: &Answer) -> Result<Vec<String>> {
    let rows = answer.rows()?;
    let stacks: Vec<FoldedStack> = records(&rows)?;
    let has_captures = stacks
        .iter()
        .any(|stack| stack.capture_id != stacks[0].capture_id);
    let has_samplers = stacks
        .iter()
        .any(|stack| stack.trigger != stacks[0].trigger);
    let line = |stack: &FoldedStack| {
        let mut line = String::new();
        if has_captures {
            line += &format!("{} {};", stack.name.replace(';', ":"), stack.capture_id);
        }
        if has_samplers {
            line += &format!("{};", stack.trigger);
        }
        format!("{line}{} {}", stack.stack, stack.time_ns)
    };
    Ok(stacks.iter().map(line).collect())
}
