//! Small inputs of every format, which together fill every table. A release is frozen on them.

use std::fs;
use std::path::Path;

use crate::generator::code_object::{CodeObject, Target};
use crate::generator::known;
use crate::generator::rgp::Rgp;
use crate::generator::run::{Run, Schema, Writer};
use crate::generator::sqtt::{Gpu, Op, Stream, TRACED_CU, slot};
use crate::generator::trace::Gemm;
use crate::generator::ui::Layout;

const KERNEL: &str = "_Z4gemmPf";
const CODE_OBJECT_ID: u32 = 1;
const LOAD_ADDRESS: u64 = 0x7f00_0000_0000;

pub fn write(folder: &Path) {
    write_ui_folders(&folder.join("ui"));
    write_raw_traces(&folder.join("raw"));
    write_rgp_files(&folder.join("rgp"));
    write_runs(&folder.join("runs"));
}

fn write_file(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

fn write_ui_folders(folder: &Path) {
    let gemm = |seed, memory_latency| {
        let gemm = Gemm {
            seed,
            memory_latency,
            engines: 2,
            waves: 5,
            iterations: 4,
        };
        gemm.trace()
    };
    gemm(1, 400).write_ui(&folder.join("baseline-1"), 1);
    gemm(2, 400).write_ui(&folder.join("baseline-2"), 1);
    gemm(3, 160).write_ui(&folder.join("tuned-1"), 1);
    gemm(4, 160).write_ui(&folder.join("tuned-2"), 1);
    gemm(5, 400).write_ui_as(&folder.join("packed"), 1, Layout::Packed);
    gemm(6, 400).write_ui_as(&folder.join("indented"), 1, Layout::Indented);
    known::nested_loops(known::MFMA).write_ui(&folder.join("nested-loops"), 1);
    known::ping_pong(32).write_ui(&folder.join("ping-pong"), 2);
    known::unstitched().write_ui(&folder.join("unstitched"), 3);
    let damaged = gemm(7, 400).write_ui(&folder.join("lost-wave"), 1);
    fs::remove_file(damaged.join("se1_sm0_sl0_wv0.json")).unwrap();
}

fn write_raw_traces(folder: &Path) {
    for target in Target::ALL {
        let (folder, code) = (folder.join(target.name()), CodeObject::sample(target));
        // The least size gives one round of waves.
        code.write_raw(&folder, 1, 1, 3, 1).unwrap();
        // The instructions of the other two targets have no text.
        if matches!(target, Target::Gfx950 | Target::Gfx1100) {
            let listing = code.code_json(CODE_OBJECT_ID.into(), 0);
            write_file(
                &folder.join("ui_output_agent_1_dispatch_1/code.json"),
                listing,
            );
        }
    }

    let mut samples = launched(Gpu::Gfx9, 0x1000);
    samples.clock_khz(100_000).clock(1000);
    samples.at(100).start(slot(0));
    samples.after(8).run(slot(0), Op::Valu);
    samples.after(8).shader_data(slot(0), 7);
    samples.after(8).counters(TRACED_CU, 0, [5, 6, 7, 8]);
    samples.after(8).run(slot(0), Op::EndProgram);
    samples.after(8).end(slot(0)).at(4000).clock(1200);
    write_file(
        &folder.join("samples/2_1_shader_engine_0_1.att"),
        samples.finish(),
    );
    write_file(
        &folder.join("no-code/3_1_shader_engine_0_1.att"),
        one_wave(Gpu::Gfx1250, 0x1000, &[Op::Salu, Op::Valu, Op::Lds]),
    );
}

/// A stream that has loaded a code object and launched the kernel at `address` in it.
fn launched(gpu: Gpu, address: u64) -> Stream {
    let mut stream = Stream::new(gpu);
    stream
        .enable_markers()
        .load_code_object(CODE_OBJECT_ID, LOAD_ADDRESS, 0x4000)
        .dispatch(LOAD_ADDRESS + address);
    stream
}

fn one_wave(gpu: Gpu, address: u64, ops: &[Op]) -> Vec<u8> {
    launched(gpu, address).at(100).wave(slot(0), ops).finish()
}

fn write_rgp_files(folder: &Path) {
    let profile = |gfx_ip, target: Target| {
        let code = CodeObject::sample(target);
        let mut stream = Stream::new(target.gpu());
        stream.dispatch(LOAD_ADDRESS + code.address_of(KERNEL));
        let ops = code.run(KERNEL, LOAD_ADDRESS, 2).ops;
        let tokens = stream.at(4000).wave(slot(0), &ops).finish();
        Rgp {
            gfx_ip,
            streams: vec![(0, TRACED_CU.into(), tokens)],
            code_object: Some((LOAD_ADDRESS, code.elf())),
            ..Rgp::example()
        }
    };
    write_file(
        &folder.join("classic.rgp"),
        profile(11, Target::Gfx1100).classic(),
    );
    write_file(&folder.join("rdf.rgp"), profile(12, Target::Gfx1200).rdf());
}

fn write_runs(folder: &Path) {
    let run = |pid| Run {
        pid,
        handle: (pid + 3000).into(),
        ..Run::example()
    };
    let host = |name: &str| folder.join(name).join("generated-host");
    run(4100).write_rocpd(&host("rocpd-3"), Schema::V3);
    run(4200).write_rocpd(&host("rocpd-4"), Schema::V4);
    run(4300).write_json(&host("json"));
    run(4400).write_csv(&host("csv"));
    run(4500).write_perfetto(&host("perfetto-direct"), Writer::Direct);
    run(4600).write_perfetto(&host("perfetto-cached"), Writer::Cached);

    // A trace that is linked to its run.
    write_file(
        &host("json").join("4300_7300_shader_engine_0_1.att"),
        one_wave(Gpu::Gfx9, 0x1000, &[Op::Valu]),
    );
    // A release that learns to read such a file must still give the run its old id.
    write_file(
        &host("csv").join("4400_hip_api_trace.csv"),
        "Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp\n\
         HIP_RUNTIME_API,hipLaunchKernel,4400,4400,1,990000,995000\n",
    );
}
