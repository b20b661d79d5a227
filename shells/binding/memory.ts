// WebAssembly memory never shrinks, but the system pays only for pages that were written. The module zeroes each huge
// block that it frees (`src/memory.rs`), so a copy that skips the empty pages gives that memory back.
import { Buffer } from "node:buffer";

const PAGE_BYTES = 1 << 16;
const EMPTY_PAGE = Buffer.alloc(PAGE_BYTES);

/** Makes a new instance's memory equal to an old one's. */
export function copyPagesInUse(
  old: WebAssembly.Memory,
  fresh: WebAssembly.Memory,
): void {
  const presetBytes = fresh.buffer.byteLength;
  fresh.grow((old.buffer.byteLength - presetBytes) / PAGE_BYTES);
  const [from, to] = [Buffer.from(old.buffer), Buffer.from(fresh.buffer)];
  for (let start = 0; start < from.length; start += PAGE_BYTES) {
    const page = from.subarray(start, start + PAGE_BYTES);
    if (start < presetBytes || !page.equals(EMPTY_PAGE)) to.set(page, start);
  }
}
