//! The columns of a capture's own tables and of a thread trace's, apart from its waves.

use super::records::records;
use crate::model::*;

records! {
    Diagnostic => Diagnostics [severity, kind, file, count, message];
    PerfCounter => Perfcounters [
        se, cu, cycle, bank, counter_index, counter, value, interval_cycles,
    ];
    Clock => Clocks [se, shader_cycle, gpu_ticks, gpu_hz, host_ns];
    Timebase => Timebases [se, shader_hz, origin_ns, assumed];
    Occupancy => Occupancy [se, cu, simd, slot, begin_cycle, end_cycle, kernel_id, wave_id];
    Kernel => Kernels [
        kernel_id, name, demangled_name, code_object_id, address, vgpr_count, lds_bytes, wave_size,
    ];
    Code => Code [
        code_id, kernel_id, code_object_id, address, text, mnemonic, class, source_file,
        source_line, source_chain, branch_target_code_id, matrix_cycles, hits,
        total_duration_cycles, total_stall_cycles, total_idle_cycles, recorded_hits,
        recorded_duration_cycles, recorded_stall_cycles, recorded_idle_cycles,
    ];
    SourceFile => SourceFiles [path, content];
    ShaderData => ShaderData [se, cu, simd, slot, cycle, value, flags];
    OtherSimd => OtherSimd [se, cu, cycle, category, duration_cycles];
    Event => Events [kind, name, se, cycle, host_ns, gpu_ticks, detail];
    TraceTotal => TraceTotals [
        waves, simds, traced_cus, instructions, stitched_instructions, lifetime_cycles,
        simd_span_cycles, state_idle_cycles, state_exec_cycles, state_wait_cycles,
        state_stall_cycles, min_lifetime_cycles, max_lifetime_cycles, waves_started, cus,
        mean_cu_span_cycles, min_instruction_count, max_instruction_count, lane_bytes,
    ];
    ClassTotal => ClassTotals [
        class, has_address, hits, duration_cycles, stall_cycles, idle_cycles,
    ];
    LoopTotal => LoopTotals [
        head_code_id, tail_code_id, kernel_id, head_address, tail_address, source_file, source_line,
        depth, waves, back_edges, iterations, loop_cycles, self_cycles,
        min_wave_cycles_per_iteration, max_wave_cycles_per_iteration, iteration_p50_cycles,
        iteration_p90_cycles, iteration_p99_cycles, iteration_max_cycles,
    ];
}
