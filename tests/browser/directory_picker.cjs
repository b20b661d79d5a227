// The single-file host cannot resolve this module from its workspace controller, and its page then waits for ever.
const { registerHooks } = process.getBuiltinModule("node:module");

const NAME = "@deepseek-ai/dsh-host-directory-picker";
const STAND_IN =
  "data:text/javascript,export class DirectoryPickerError extends Error {}";

registerHooks({
  resolve(specifier, context, next) {
    try {
      return next(specifier, context);
    } catch (error) {
      if (specifier !== NAME) throw error;
      return { url: STAND_IN, shortCircuit: true };
    }
  },
});
