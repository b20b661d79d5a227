// pi lists an extension under the name of the folder that holds its entry.
export { default } from "./lib/index.js";
