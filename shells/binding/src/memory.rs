//! An allocator that zeroes the huge blocks that it frees, so that `../memory.ts` can leave them behind.
//!
//! Every long job allocates, so this is also where a shell gets its chance to pause one.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicU32, Ordering};

/// Only a huge text needs a block of this size, so an ordinary session pays nothing.
const HUGE_BYTES: usize = 4 << 20;
/// Often enough for an interpreter to pause within a second, and too seldom to cost a compiler anything.
const ALLOCATIONS_PER_PAUSE: u32 = 4096;

static ALLOCATIONS: AtomicU32 = AtomicU32::new(0);

#[link(wasm_import_module = "shell")]
unsafe extern "C" {
    /// Notes that this many bytes are empty again.
    safe fn freed(bytes: usize);
    /// May suspend the call. Nothing enters the module meanwhile.
    safe fn pause();
}

struct Zeroing;

#[global_allocator]
static ALLOCATOR: Zeroing = Zeroing;

// SAFETY: every block comes from `System` and goes back to it, and is written only while the caller still owns it.
unsafe impl GlobalAlloc for Zeroing {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let count = ALLOCATIONS.fetch_add(1, Ordering::Relaxed);
        if count.is_multiple_of(ALLOCATIONS_PER_PAUSE) {
            pause();
        }
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if layout.size() >= HUGE_BYTES {
            unsafe { block.write_bytes(0, layout.size()) };
            freed(layout.size());
        }
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        if layout.size() < HUGE_BYTES {
            return unsafe { System.realloc(block, layout, new_size) };
        }
        // `System` might move the block, and free the old one as it is.
        unsafe {
            let moved = self.alloc(Layout::from_size_align_unchecked(new_size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size().min(new_size));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}
