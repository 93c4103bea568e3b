//! The columns of `captures`.

use super::records::records;

/// A row of `captures`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CaptureRow {
    pub name: String,
    pub path: String,
    pub source: String,
    pub status: String,
    pub run_id: Option<String>,
    pub host: Option<String>,
    pub pid: Option<i32>,
    pub agent_handle: Option<i64>,
    pub agent_id: Option<i32>,
    pub dispatch_id: Option<i64>,
    pub gfx_target: Option<String>,
    pub gfx_ip: Option<i32>,
    pub kernel_name: Option<String>,
    pub wave_count: i64,
    pub span_cycles: Option<i64>,
    pub shader_hz: Option<f64>,
    pub span_ns: Option<f64>,
    pub producer: Option<String>,
    pub converter_version: String,
    pub input_fingerprint: String,
    pub row_counts: String,
    pub captured_at: Option<String>,
    pub sibling_fingerprint: Option<String>,
}

records! {
    CaptureRow => Captures [
        name, path, source, status, run_id, host, pid, agent_handle, agent_id, dispatch_id,
        gfx_target, gfx_ip, kernel_name, wave_count, span_cycles, shader_hz, span_ns, producer,
        converter_version, input_fingerprint, row_counts, captured_at, sibling_fingerprint,
    ];
}
