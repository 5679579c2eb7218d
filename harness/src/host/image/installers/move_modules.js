// usage: node move_modules.js TARGET BIN
// Moves this folder's node_modules to TARGET, and links its programs into BIN.
const fs = require("fs");
const path = require("path");

const [target, bin] = process.argv.slice(2);
const modules = path.resolve("node_modules");
const within = (folder) => (fs.existsSync(folder) ? fs.readdirSync(folder).map((name) => path.join(folder, name)) : []);
const isScope = (folder) => path.basename(folder).startsWith("@");

fs.mkdirSync(modules, { recursive: true });
// npm links to each member of a workspace by a relative path.
for (const link of within(modules).flatMap((own) => (isScope(own) ? within(own) : own))) {
  if (!fs.lstatSync(link).isSymbolicLink()) continue;
  const member = path.resolve(path.dirname(link), fs.readlinkSync(link));
  if (within(path.join(member, "node_modules")).length > 0) {
    console.log(`proof: ${path.relative(".", member)} has dependencies of its own, which are left out; try npm dedupe`);
  }
  fs.unlinkSync(link);
  fs.symlinkSync(member, link);
}
for (const folder of [path.dirname(target), bin]) fs.mkdirSync(folder, { recursive: true });
fs.renameSync(modules, target);
for (const program of within(path.join(target, ".bin"))) {
  const link = path.join(bin, path.basename(program));
  if (!within(bin).includes(link)) fs.symlinkSync(program, link);
}
