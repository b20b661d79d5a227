// WebAssembly memory never shrinks, but the system pays only for pages that were written. The module zeroes each huge
// block that it frees (`src/memory.rs`), so a copy that skips the empty pages gives that memory back.

const PAGE_BYTES = 1 << 16;
const PAGE_WORDS = PAGE_BYTES / Int32Array.BYTES_PER_ELEMENT;

/** Makes a new instance's memory equal to an old one's. */
export function copyPagesInUse(
  old: WebAssembly.Memory,
  fresh: WebAssembly.Memory,
): void {
  const presetBytes = fresh.buffer.byteLength;
  fresh.grow((old.buffer.byteLength - presetBytes) / PAGE_BYTES);
  for (let start = 0; start < old.buffer.byteLength; start += PAGE_BYTES) {
    const page = new Int32Array(old.buffer, start, PAGE_WORDS);
    if (start < presetBytes || page.some((word) => word !== 0))
      new Int32Array(fresh.buffer, start).set(page);
  }
}
