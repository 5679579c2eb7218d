// usage: node name_programs.js PREFIX
// Lets a package with a single program be run by its own name, without the scope, as npx does.
const fs = require("fs");
const path = require("path");

const prefix = process.argv[2];
const within = (folder) => fs.readdirSync(folder).map((name) => path.join(folder, name));
const isScope = (folder) => path.basename(folder).startsWith("@");

for (const folder of within(path.join(prefix, "lib/node_modules")).flatMap((own) => (isScope(own) ? within(own) : own))) {
  const manifest = path.join(folder, "package.json");
  const programs = (fs.existsSync(manifest) && require(manifest).bin) || {};
  const link = path.join(prefix, "bin", path.basename(folder));
  if (typeof programs === "object" && new Set(Object.values(programs)).size === 1 && !fs.existsSync(link)) {
    fs.symlinkSync(Object.keys(programs)[0], link);
  }
}
