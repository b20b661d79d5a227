// Lists a built plugin in the market index in its own folder, beside the versions that are there already.
//
//   node scripts/market-index.mjs FOLDER ADDRESS COMMIT UNIX-SECONDS
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  writeFileSync,
} from "node:fs";
import { basename } from "node:path";

const [folder, url, commit, seconds] = process.argv.slice(2);
const file = `${folder}/market/index.json`;
const json = (path) => JSON.parse(readFileSync(path, "utf8"));

function byLanguage(field) {
  const entry = (name) => [
    basename(name, ".json"),
    json(`${folder}/locale/${name}`).meta[field],
  ];
  return Object.fromEntries(readdirSync(`${folder}/locale`).sort().map(entry));
}

const { name, version, keywords, engines, icon } = json(
  `${folder}/package.json`,
);
const listed = existsSync(file) ? json(file).plugins[0].versions : [];
const newest = {
  version,
  publishTimestamp: Number(seconds),
  engines: { dsh: engines.dsh },
  source: { type: "git", url, commit },
};
const plugin = {
  name,
  title: byLanguage("title"),
  description: byLanguage("description"),
  icon: `data:image/svg+xml;base64,${readFileSync(`${folder}/${icon}`, "base64")}`,
  repository: { url },
  metadata: { keywords },
  versions: [newest, ...listed.filter((old) => old.version !== version)],
};
const index = { format: 1, title: "ctxfold", plugins: [plugin] };
mkdirSync(`${folder}/market`, { recursive: true });
writeFileSync(file, `${JSON.stringify(index, null, 2)}\n`);
