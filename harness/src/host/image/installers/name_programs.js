// usage: node name_programs.js PREFIX
// Puts the programs of the packages that were asked for in PREFIX/bin. A package with a single program can also be
// run by its own name, without the scope, as with npx.
const fs = require("fs");
const path = require("path");

const [bin, modules, request] = ["bin", "lib/node_modules", "lib/package.json"].map((own) => path.join(process.argv[2], own));
const within = (folder) => fs.readdirSync(folder).map((name) => path.join(folder, name));
const isScope = (folder) => path.basename(folder).startsWith("@");

// Packages that were installed together lie among their dependencies.
const folders = fs.existsSync(request)
  ? Object.keys(require(request).dependencies).map((name) => path.join(modules, name))
  : within(modules).flatMap((own) => (isScope(own) ? within(own) : own));
const packages = folders.map((folder) => {
  const manifest = path.join(folder, "package.json");
  const { name, bin: programs = {} } = fs.existsSync(manifest) ? require(manifest) : {};
  return [folder, typeof programs === "string" ? { [path.basename(name)]: programs } : programs];
});

function link(name, program) {
  const place = path.join(bin, path.basename(name));
  if (!fs.existsSync(place) && fs.existsSync(program)) {
    fs.chmodSync(program, 0o755);
    fs.symlinkSync(program, place);
  }
}

fs.mkdirSync(bin, { recursive: true });
for (const [folder, programs] of packages) {
  for (const [name, file] of Object.entries(programs)) link(name, path.join(folder, file));
}
for (const [folder, programs] of packages) {
  const files = [...new Set(Object.values(programs))];
  if (files.length === 1) link(folder, path.join(folder, files[0]));
}
if (fs.existsSync(request)) fs.unlinkSync(request);
