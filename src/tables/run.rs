//! The columns of a profiled process's tables.

use super::records::records;
use crate::model::*;

records! {
    Agent => Agents [
        agent_id, r#type, name, product_name, cu_count, agent_handle, node_id, gpu_id,
        pci_device_id, xcc_count, se_count, simd_count, slots_per_simd, wave_size, lds_bytes,
        vram_bytes, max_clock_hz, nominal_shader_hz, gpu_hz,
    ];
    Dispatch => Dispatches [
        dispatch_id, agent_id, kernel_name, begin_ns, end_ns, kernel_symbol, tid, queue_id,
        stream_id, correlation_id, grid_size, grid_size_x, grid_size_y, grid_size_z, workgroup_size,
        workgroup_size_x, workgroup_size_y, workgroup_size_z, lds_bytes, scratch_bytes, vgpr_count,
        accum_vgpr_count, sgpr_count,
    ];
    DeviceCounter => DeviceCounters [
        dispatch_id, agent_id, counter, block, counter_index, instance, event_index, time_ns, value,
        spm_ticks, unit, expression, xcc, se,
    ];
    StackSample => StackSamples [sample_id, pid, tid, trigger, begin_ns, end_ns];
    StackFrame => StackFrames [sample_id, depth, function, address, file, line, is_profiler];
    ApiCall => ApiCalls [
        domain, name, tid, begin_ns, end_ns, correlation_id, parent_correlation_id,
    ];
    NamedRange => Ranges [kind, name, tid, begin_ns, end_ns, correlation_id, detail];
    MemoryCopy => MemoryCopies [
        direction, bytes, source_agent_id, target_agent_id, stream_id, begin_ns, end_ns,
        correlation_id, tid,
    ];
    PcSample => PcSamples [
        method, dispatch_id, time_ns, code_object_id, address, text, source_file, source_line,
        issued, instruction_type, stall_reason, active_lanes, agent_id, xcc, se, shader_array, cu,
        simd, slot, workgroup_x, workgroup_y, workgroup_z, wave_in_workgroup, resident_waves,
        correlation_id,
    ];
    PcSampleTotal => PcSampleTotals [code_id, issued, stall_reason, samples];
}
