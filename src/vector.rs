//! Processor features that hot loops ask for: wider vector instructions, chosen at run time, and
//! prefetching.

/// Runs `work` compiled for AVX2 where the processor has it. The result is the same either way.
///
/// Only what is inlined into `work` gains, so mark it, and the functions with the loops,
/// `#[inline(always)]`.
#[inline(always)]
pub fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,bmi1,bmi2")]
        fn call<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        use std::arch::is_x86_feature_detected as has;
        if has!("avx2") && has!("bmi1") && has!("bmi2") {
            // SAFETY: the processor has each feature that the function enables.
            return unsafe { call(work) };
        }
    }
    work()
}

/// Asks the processor to fetch the memory a little past the end of `list`, where later pushes will
/// go.
#[inline(always)]
pub fn prefetch_room<T>(list: &[T]) {
    const AHEAD_BYTES: usize = 128;
    let _address = list
        .as_ptr_range()
        .end
        .cast::<i8>()
        .wrapping_add(AHEAD_BYTES);
    // SAFETY: every x86-64 processor has SSE, and a prefetch of any address is only a hint.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address);
    }
}
