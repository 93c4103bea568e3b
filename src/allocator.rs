//! The binary's allocator on Linux with glibc: mimalloc, except for the large blocks of `convert`.
//!
//! Those are columns, which come and go all the time. mimalloc spreads them over three times the
//! memory that is in use, and each new page costs a fault. glibc packs them. Queries stay with
//! mimalloc, whose huge pages make Polars faster.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::{CStr, c_char, c_int};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use mimalloc::MiMalloc;

/// Up to this size mimalloc packs blocks well, and is much faster than glibc.
const SMALL_BYTES: usize = 4 << 10;

/// glibc keeps free blocks, and free ends of its heaps, up to this size.
const KEPT_BYTES: c_int = 32 << 20;

/// Larger blocks come from glibc. It is set before the first allocation, and then never changes.
static MAX_MIMALLOC_BYTES: AtomicUsize = AtomicUsize::new(usize::MAX);

/// glibc calls this with the program's arguments, before mimalloc starts and takes huge pages.
#[used]
#[unsafe(link_section = ".preinit_array")]
static CONFIGURE: unsafe extern "C" fn(c_int, *const *const c_char) = configure;

unsafe extern "C" fn configure(count: c_int, arguments: *const *const c_char) {
    // SAFETY: `arguments` are `count` C strings. The other calls take only numbers.
    unsafe {
        if count > 1 && CStr::from_ptr(*arguments.add(1)) == c"convert" {
            MAX_MIMALLOC_BYTES.store(SMALL_BYTES, Relaxed);
            libc::mallopt(libc::M_MMAP_THRESHOLD, KEPT_BYTES);
            libc::mallopt(libc::M_TRIM_THRESHOLD, KEPT_BYTES);
            libc::prctl(libc::PR_SET_THP_DISABLE, 1usize, 0usize, 0usize, 0usize);
        }
    }
}

#[global_allocator]
static ALLOCATOR: BySize = BySize;

struct BySize;

#[inline(always)]
fn is_large(bytes: usize) -> bool {
    bytes > MAX_MIMALLOC_BYTES.load(Relaxed)
}

// SAFETY: a block's size says which allocator owns it, and only that one is given the block.
unsafe impl GlobalAlloc for BySize {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        unsafe {
            match is_large(layout.size()) {
                true => System.alloc(layout),
                false => MiMalloc.alloc(layout),
            }
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        unsafe {
            match is_large(layout.size()) {
                true => System.alloc_zeroed(layout),
                false => MiMalloc.alloc_zeroed(layout),
            }
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are passed on to the block's owner.
        unsafe {
            match is_large(layout.size()) {
                true => System.dealloc(block, layout),
                false => MiMalloc.dealloc(block, layout),
            }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller promises that `block` has `layout`, and that `size` is valid with its
        // alignment. A new block cannot overlap the old one.
        unsafe {
            match (is_large(layout.size()), is_large(size)) {
                (true, true) => System.realloc(block, layout, size),
                (false, false) => MiMalloc.realloc(block, layout, size),
                _ => {
                    let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                    if !moved.is_null() {
                        moved.copy_from_nonoverlapping(block, layout.size().min(size));
                        self.dealloc(block, layout);
                    }
                    moved
                }
            }
        }
    }
}
