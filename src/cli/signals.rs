//! Ctrl-C, SIGTERM and SIGHUP: the process removes its temporary files, and ends by the signal.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::Cancellation;

/// Cancelled when a signal has come.
static CANCELLATION: LazyLock<Cancellation> = LazyLock::new(Cancellation::new);

/// Whether work is under way that should get the time to stop by itself.
static IS_WRITING: AtomicBool = AtomicBool::new(false);

/// Runs work that changes a dataset. A signal cancels it and waits a moment for it, so that
/// commits that have begun are finished.
pub fn cancellable<T>(work: impl FnOnce(Cancellation) -> T) -> T {
    IS_WRITING.store(true, Ordering::SeqCst);
    let result = work(CANCELLATION.clone());
    IS_WRITING.store(false, Ordering::SeqCst);
    stop_if_signalled();
    result
}

/// Never returns once a signal has come. Errors that the signal causes are then not reported, and
/// no exit status takes its place.
pub fn stop_if_signalled() {
    while CANCELLATION.is_cancelled() {
        std::thread::park();
    }
}

#[cfg(not(unix))]
pub fn handle() {}

/// Starts the thread that waits for a signal. Without it, signals keep their default effect.
#[cfg(unix)]
pub fn handle() {
    use std::time::{Duration, Instant};

    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    use signal_hook::iterator::Signals;
    use signal_hook::low_level::emulate_default_handler;

    const TIME_TO_STOP: Duration = Duration::from_secs(1);

    let handled = [SIGINT, SIGTERM, SIGHUP]
        .into_iter()
        .filter(|&signal| !is_ignored(signal));
    let Ok(mut signals) = Signals::new(handled) else {
        return;
    };
    std::thread::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            CANCELLATION.cancel();
            let since = Instant::now();
            while IS_WRITING.load(Ordering::SeqCst) && since.elapsed() < TIME_TO_STOP {
                std::thread::sleep(Duration::from_millis(5));
            }
            crate::remove_temporary_files();
            _ = emulate_default_handler(signal);
        }
    });
}

/// `nohup` and a shell's background jobs start a process with signals ignored, and they stay so.
#[cfg(target_os = "linux")]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and without a new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

/// Here it cannot be asked, so SIGHUP is left alone for the sake of `nohup`.
#[cfg(all(unix, not(target_os = "linux")))]
fn is_ignored(signal: i32) -> bool {
    signal == signal_hook::consts::SIGHUP
}
