//! Checks a dispatch against what a thread trace itself shows.
//!
//! The number in a trace's name is usually a dispatch id. But under rocprofv3's
//! `--selected-regions` and `--att-no-intercept` it counts regions, and nothing marks that.

use super::launches::UNKNOWN_KERNEL;
use crate::model::{Dispatch, Rows};

/// No GPU's shader clock reaches 5 GHz.
const MAX_CYCLES_PER_NS: i64 = 5;

/// What a trace shows of its dispatch.
#[derive(Default)]
pub struct TraceWitness {
    kernel_names: Vec<String>,
    has_unnamed_kernel: bool,
    shortest_wave_cycles: Option<i64>,
}

impl TraceWitness {
    pub fn observe(&mut self, rows: &Rows) {
        match rows {
            Rows::Kernels(kernels) => {
                self.has_unnamed_kernel |= kernels.iter().any(|kernel| kernel.name.is_none());
                let names = kernels.iter().filter_map(|kernel| kernel.name.clone());
                self.kernel_names.extend(names);
            }
            Rows::Waves(waves) => {
                let cycles = waves
                    .iter()
                    .map(|it| it.end_cycle.saturating_sub(it.begin_cycle));
                self.shortest_wave_cycles = cycles.chain(self.shortest_wave_cycles).min();
            }
            _ => {}
        }
    }

    /// Why the trace cannot be of this dispatch. `agent_id` is the traced GPU, if known.
    pub fn objection(&self, dispatch: &Dispatch, agent_id: Option<i32>) -> Option<String> {
        if agent_id.is_some_and(|traced| traced != dispatch.agent_id) {
            return Some("it ran on another GPU".to_owned());
        }
        self.objection_by_name(dispatch)
            .or_else(|| self.objection_by_time(dispatch))
    }

    /// A trace may hold further kernels, so one that fits is enough.
    fn objection_by_name(&self, dispatch: &Dispatch) -> Option<String> {
        let launched = dispatch
            .kernel_symbol
            .as_ref()
            .unwrap_or(&dispatch.kernel_name);
        let traced = self.kernel_names.first()?;
        let fits = |name: &String| {
            may_be_same_kernel(name, launched) || may_be_same_kernel(name, &dispatch.kernel_name)
        };
        let may_fit = self.has_unnamed_kernel
            || &**launched == UNKNOWN_KERNEL
            || self.kernel_names.iter().any(fits);
        (!may_fit).then(|| format!("it launched {launched:.80}, and the trace ran {traced:.80}"))
    }

    /// A trace may hold waves of further dispatches, so only the shortest wave counts.
    fn objection_by_time(&self, dispatch: &Dispatch) -> Option<String> {
        let duration_ns = dispatch.end_ns? - dispatch.begin_ns?;
        let cycles = self.shortest_wave_cycles?;
        (duration_ns > 0 && cycles / MAX_CYCLES_PER_NS > duration_ns).then(|| {
            format!("it took {duration_ns} ns, and every traced wave took {cycles} cycles or more")
        })
    }
}

/// Either name may be mangled, demangled or truncated, and demanglers differ in their spelling. So
/// only the function's own identifier is compared.
fn may_be_same_kernel(a: &str, b: &str) -> bool {
    let holds = |name: &str, other: &str| {
        let identifier = function_identifier(other);
        if name.starts_with("_Z") && !other.starts_with("_Z") {
            // A mangled name has each identifier after its length.
            name.contains(&format!("{}{identifier}", identifier.len()))
        } else {
            function_identifier(name) == identifier
        }
    };
    holds(a, b) || holds(b, a)
}

/// `scale` for `void ns::scale<float, 2>(float*)`. A mangled name stays whole.
fn function_identifier(name: &str) -> &str {
    const ANONYMOUS: &str = "(anonymous namespace)";
    let is_part = |letter: char| letter.is_alphanumeric() || letter == '_';
    let (mut depth, mut identifier, mut rest) = (0_usize, "", name);
    while let Some(letter) = rest.chars().next() {
        let mut length = letter.len_utf8();
        match letter {
            '(' if rest.starts_with(ANONYMOUS) => length = ANONYMOUS.len(),
            '(' | '.' | '@' | '[' if depth == 0 => break,
            '<' => depth += 1,
            '>' => depth = depth.saturating_sub(1),
            _ if is_part(letter) => {
                length = rest.find(|next| !is_part(next)).unwrap_or(rest.len());
                if depth == 0 {
                    identifier = &rest[..length];
                }
            }
            _ => {}
        }
        rest = &rest[length..];
    }
    identifier
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_is_known_in_every_spelling_and_no_other_is() {
        let spellings = [
            "_ZN12_GLOBAL__N_15scaleIfLi2EEEvPT_",
            "void (anonymous namespace)::scale<float, 2>(float*)",
            "void scale<vec<float>, (Mode)2>(float*) [clone .kd]",
            "scale",
        ];
        for name in spellings {
            assert!(
                spellings
                    .iter()
                    .all(|other| may_be_same_kernel(name, other)),
                "{name}"
            );
            for other in ["scale_rows", "_Z7rescalePf", "fill<scale>(scale*)"] {
                assert!(!may_be_same_kernel(name, other), "{name} {other}");
            }
        }
    }
}
