//! Wider vector instructions, chosen at run time, for loops that the compiler can vectorise.

/// Runs `work` compiled for AVX2 where the processor has it. The result is the same either way.
///
/// Only what is inlined into `work` gains, so mark it, and the functions with the loops, `#[inline(always)]`.
#[inline(always)]
pub fn widened<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,bmi1,bmi2")]
        fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        use std::arch::is_x86_feature_detected as has;
        if has!("avx2") && has!("bmi1") && has!("bmi2") {
            // SAFETY: the processor has each feature that the function enables.
            return unsafe { with_avx2(work) };
        }
    }
    work()
}
