//! Source positions as rocprofv3 prints them beside an instruction.

/// Separates the frames of inlined code, innermost first.
pub const INLINED_INTO: &str = " -> ";

/// The file and line of the innermost frame of `path:line -> path:line`.
pub fn innermost_position(comment: &str) -> (Option<&str>, Option<i32>) {
    let innermost = comment.split(INLINED_INTO).next().unwrap_or_default();
    let (file, line) = match innermost.rsplit_once(':') {
        Some((file, line)) if line == "?" || line.parse::<i32>().is_ok() => {
            (file, line.parse().ok())
        }
        _ => (innermost, None),
    };
    (
        Some(file).filter(|file| !file.is_empty()),
        line.filter(|&line| line > 0),
    )
}
