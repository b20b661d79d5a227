/** Until the test ends, the engine is torn off in the middle of any call whose text holds `poison`. */
export function trapOn(test, poison) {
  const { encodeInto } = TextEncoder.prototype;
  TextEncoder.prototype.encodeInto = function (text, bytes) {
    if (text.includes(poison) && Error().stack.includes("write_staged"))
      throw new WebAssembly.RuntimeError("unreachable");
    return encodeInto.call(this, text, bytes);
  };
  test.after(() => (TextEncoder.prototype.encodeInto = encodeInto));
}
