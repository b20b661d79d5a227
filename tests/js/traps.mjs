import { Buffer } from "node:buffer";

/** Until the test ends, the engine is torn off in the middle of any call whose text holds `poison`. */
export function trapOn(test, poison) {
  const { write } = Buffer.prototype;
  Buffer.prototype.write = function (text, ...rest) {
    if (text.includes(poison) && Error().stack.includes("write_staged"))
      throw new WebAssembly.RuntimeError("unreachable");
    return write.call(this, text, ...rest);
  };
  test.after(() => (Buffer.prototype.write = write));
}
