//! What every generation makes of register writes: dispatches, code objects, clocks and markers.

use super::*;
use crate::model::{Clock, ShaderData};

#[test]
fn each_wave_keeps_the_kernel_that_launched_it() {
    for gpu in Gpu::ALL {
        let mut stream = launched(gpu);
        stream
            .start(slot(0))
            .dispatch(BASE + 0x2000)
            .start(slot(1))
            .at(40)
            .end(slot(0))
            .end(slot(1));
        stream.unload_code_object(1).start(slot(2)).end(slot(2));
        let output = decode(
            stream
                .load_code_object(9, BASE + 0x1000, 0x2000)
                .start(slot(3))
                .end(slot(3)),
        );
        let absolute = Some(Pc {
            object: None,
            address: BASE + 0x2000,
        });
        let expected = [
            in_object(1, 0x1000),
            in_object(1, 0x2000),
            absolute,
            in_object(9, 0x1000),
        ];
        assert_eq!(
            output
                .waves
                .iter()
                .map(|wave| wave.start)
                .collect::<Vec<_>>(),
            expected,
            "{gpu:?}"
        );
        let ends = output
            .wave_events
            .iter()
            .filter(|wave| !wave.event.is_start);
        assert_eq!(ends.map(|wave| wave.start).collect::<Vec<_>>(), expected);
        assert_eq!(
            later_events(&output),
            ["code_object_unload", "code_object_load"]
        );
    }
}

#[test]
fn a_dispatch_event_names_its_kernel() {
    for gpu in Gpu::ALL {
        let output = decode(&mut launched(gpu));
        let detail: serde_json::Value =
            serde_json::from_str(output.events[1].detail.as_ref().unwrap()).unwrap();
        assert_eq!(output.events[1].kind, "dispatch");
        assert_eq!(
            (&detail["code_object_id"], &detail["address"]),
            (&1.into(), &0x1000.into())
        );
        assert_eq!(detail["workgroup_size"], serde_json::json!([64, 1, 1]));
    }
}

#[test]
fn a_notice_may_trail_the_first_wave() {
    for gpu in Gpu::ALL {
        let mut stream = Stream::new(gpu);
        stream
            .enable_markers()
            .dispatch(ENTRY)
            .start(W)
            .at(40)
            .preload_code_object(4, BASE, 0x8000);
        let output = decode(stream.end(W));
        assert_eq!(
            anchors(&output.waves[0]),
            [(0, in_object(4, 0x1000))],
            "{gpu:?}"
        );
        assert!(
            output
                .wave_events
                .iter()
                .all(|wave| wave.start == in_object(4, 0x1000))
        );
    }
}

#[test]
fn markers_are_read_without_the_enable_word() {
    for gpu in Gpu::ALL {
        let mut stream = Stream::new(gpu);
        let output = decode(
            stream
                .at(8)
                .clock(5000)
                .load_code_object(1, BASE, 0x8000)
                .dispatch(ENTRY)
                .wave(W, &[]),
        );
        assert_eq!(output.waves[0].start, in_object(1, 0x1000), "{gpu:?}");
        assert_eq!(
            (clocks(&output), troubles(&output)),
            (vec![(8, 5000)], vec![("no_enable_word", 1)])
        );
    }
}

#[test]
fn a_graphics_drivers_words_are_passed_on_unread() {
    for gpu in Gpu::ALL {
        let bytes = launched(gpu)
            .at(20)
            .register(0xc343, 77)
            .register(0xc200, 1)
            .wave(W, &[])
            .finish();
        let options = DecodeOptions {
            producer: Producer::GraphicsDriver,
            ..DecodeOptions::default()
        };
        let output = run(Decoder::new(Header::read(&bytes).unwrap(), options), &bytes);
        assert_eq!(output.user_data.len(), 12, "{gpu:?}");
        assert_eq!(
            output.user_data[11],
            UserData {
                cycle: 20,
                queue: 0,
                value: 77
            }
        );
        assert_eq!(
            output.waves[0].start,
            Some(Pc {
                object: None,
                address: ENTRY
            })
        );
    }
}

#[test]
fn clocks_and_shader_data_are_kept() {
    for gpu in Gpu::ALL {
        let output = decode(
            launched(gpu)
                .clock_khz(100_000)
                .at(60)
                .clock(1 << 32)
                .shader_data(ELSEWHERE, u32::MAX),
        );
        let (gpu_ticks, gpu_hz) = (1 << 32, Some(100_000_000));
        assert_eq!(
            output.clocks,
            [Clock {
                se: Some(3),
                shader_cycle: Some(60),
                gpu_ticks,
                gpu_hz,
                host_ns: None
            }]
        );
        let data = ShaderData {
            se: 3,
            cu: 5,
            simd: 3,
            slot: 9,
            cycle: 60,
            value: u32::MAX.into(),
            flags: 0,
        };
        assert_eq!(output.shader_data, [data], "{gpu:?}");
    }
}

#[test]
fn user_data_that_is_not_rocms_is_counted() {
    for gpu in Gpu::ALL {
        let foreign = decode(
            Stream::new(gpu)
                .register(0xc342, 0x104)
                .register(0xc342, 7)
                .register(0xc343, 9),
        );
        assert_eq!(troubles(&foreign), [("unread_user_data", 3)], "{gpu:?}");
        let (version, unknown) = (0x8_0201, 0x77);
        let mixed = decode(
            launched(gpu)
                .register(0xc342, version)
                .register(0xc342, unknown),
        );
        assert_eq!(troubles(&mixed), [("unread_user_data", 1)], "{gpu:?}");
    }
}
