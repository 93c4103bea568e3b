//! The files of a raw thread trace, and their names. A name starts with free text, so it is read
//! from the right.

use crate::model::InputFile;

/// One dispatch's raw files, each list in the order of its numbers.
#[derive(Clone, Debug, Default)]
pub struct RawFiles {
    /// By shader engine.
    pub engines: Vec<(i32, InputFile)>,
    /// By code object id.
    pub code_objects: Vec<(i64, InputFile)>,
}

impl RawFiles {
    /// The kernel's name, from file names of the older form `<kernel>_v<n>_se<se>.att`.
    pub fn kernel_name(&self) -> Option<String> {
        let name = self.engines.first()?.1.name();
        let (rest, _) = split_number::<u32>(&name[..name.to_ascii_lowercase().rfind(".att")?])?;
        let (rest, _) = split_number::<u32>(rest.strip_suffix("_se")?)?;
        rest.strip_suffix("_v")
            .filter(|kernel| !kernel.is_empty())
            .map(str::to_owned)
    }

    /// The GPU that the code objects are named after, unless the process used several kinds.
    pub fn gfx_target(&self) -> Option<String> {
        let mut targets = self.code_objects.iter().map(|(_, file)| {
            let name = file.plain_name();
            let target = name.rsplit_once("_code_object_id_")?.0.rsplit('_').next()?;
            target
                .strip_prefix("gfx")?
                .starts_with(|c: char| c.is_ascii_digit())
                .then(|| target.to_owned())
        });
        targets
            .next()?
            .filter(|first| targets.all(|other| other.as_ref() == Some(first)))
    }

    pub fn files(&self) -> impl Iterator<Item = &InputFile> {
        self.engines
            .iter()
            .map(|(_, file)| file)
            .chain(self.code_objects.iter().map(|(_, file)| file))
    }
}

/// What the names of one dispatch's `.att` files share.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TraceName {
    pub prefix: String,
    pub agent_handle: Option<i64>,
    pub dispatch_id: Option<i64>,
}

impl TraceName {
    fn unnumbered(prefix: &str) -> Self {
        Self {
            prefix: prefix.to_owned(),
            agent_handle: None,
            dispatch_id: None,
        }
    }
}

/// Splits off the number that `text` ends with.
fn split_number<T: std::str::FromStr>(text: &str) -> Option<(&str, T)> {
    let head = text.trim_end_matches(|c: char| c.is_ascii_digit());
    Some((head, text[head.len()..].parse().ok()?))
}

/// The trace and engine of `<prefix>_<agent>_shader_engine_<se>_<dispatch>.att`, or of the older
/// `<prefix>_se<se>.att`. Any other `.att` file is a trace by itself, as engine 0.
pub fn trace_name(plain_name: &str) -> Option<(TraceName, i32)> {
    let stem = plain_name.strip_suffix(".att")?;
    let alone = || (TraceName::unnumbered(plain_name), 0);
    Some(
        current_name(stem)
            .or_else(|| older_name(stem))
            .unwrap_or_else(alone),
    )
}

fn current_name(stem: &str) -> Option<(TraceName, i32)> {
    let (rest, dispatch_id) = split_number(stem)?;
    let (rest, se) = split_number(rest.strip_suffix('_')?)?;
    let rest = rest.strip_suffix("shader_engine_")?.trim_end_matches('_');
    let (prefix, agent_handle) = match split_number(rest) {
        Some((prefix, agent)) if prefix.is_empty() || prefix.ends_with('_') => {
            (prefix.trim_end_matches('_'), Some(agent))
        }
        _ => (rest, None),
    };
    let name = TraceName {
        prefix: prefix.to_owned(),
        agent_handle,
        dispatch_id: Some(dispatch_id),
    };
    Some((name, se))
}

fn older_name(stem: &str) -> Option<(TraceName, i32)> {
    let (rest, se) = split_number(stem)?;
    let prefix = rest.strip_suffix("se")?.trim_end_matches('_');
    Some((TraceName::unnumbered(prefix), se))
}

/// The prefix and id of `<prefix>_<gfx>_code_object_id_<id>.out`.
pub fn code_object_name(plain_name: &str) -> Option<(&str, i64)> {
    let (rest, id) = split_number(plain_name.strip_suffix(".out")?)?;
    let rest = rest.strip_suffix("code_object_id_")?.trim_end_matches('_');
    let (before, last) = rest.rsplit_once('_').unwrap_or(("", rest));
    let prefix = if last.starts_with("gfx") {
        before
    } else {
        rest
    };
    Some((prefix, id))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_namings_are_read_from_the_right() {
        let parts =
            |name| trace_name(name).map(|(t, se)| (t.prefix, t.agent_handle, t.dispatch_id, se));
        assert_eq!(
            parts("my_run_7_345_shader_engine_2_20.att"),
            Some(("my_run_7".into(), Some(345), Some(20), 2))
        );
        assert_eq!(
            parts("trace_shader_engine_5_1.att"),
            Some(("trace".into(), None, Some(1), 5))
        );
        assert_eq!(
            parts("gemm_v0_se7.att"),
            Some(("gemm_v0".into(), None, None, 7))
        );
        assert_eq!(parts("notes.txt"), None);
        assert_eq!(
            code_object_name("my_run_7_gfx942_code_object_id_3.out"),
            Some(("my_run_7", 3))
        );
        assert_eq!(
            code_object_name("trace_code_object_id_1.out"),
            Some(("trace", 1))
        );
    }

    #[test]
    fn code_objects_name_the_gpu_only_if_they_agree() {
        let target = |prefixes: &[&str]| {
            let path = |prefix| format!("{prefix}_code_object_id_1.out").into();
            let files = prefixes.iter().map(|prefix| {
                (
                    1,
                    InputFile {
                        path: path(prefix),
                        size: 0,
                        fetch: None,
                    },
                )
            });
            RawFiles {
                code_objects: files.collect(),
                ..RawFiles::default()
            }
            .gfx_target()
        };
        assert_eq!(target(&["7_gfx90a", "7_GFX90A"]).as_deref(), Some("gfx90a"));
        for prefixes in [
            &["7_gfx942", "7_gfx1100"][..],
            &["gfx_run"],
            &["run_gfx"],
            &[],
        ] {
            assert_eq!(target(prefixes), None, "{prefixes:?}");
        }
    }
}
