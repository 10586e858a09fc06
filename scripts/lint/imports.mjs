// The ESLint rules that hold the structure of src/. docs/architecture.md explains that structure.
import { existsSync, readFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import ts from "typescript";

const SRC = resolve(dirname(fileURLToPath(import.meta.url)), "..", "..", "src");

/** A folder may import from itself and from the rows below its own. Files directly in src/ may import any folder. */
const LAYERS = [
  ["testing"],
  ["component"],
  ["steps", "plan"],
  ["flux/operations", "flux/sources"],
  ["flux/render"],
  ["flux/release", "flux/build"],
  ["args"],
  ["flux/model"],
  ["kube", "git", "oci"],
  ["lib"],
];

/** Only the program runs these, so a step must not bundle them. Other folders may import their types. */
const PROGRAM_ONLY = /^(args\/|@pulumi\/)/;
const PROGRAM = /^(component|testing|args|plan)\b|^index/;
const MAY_IMPORT_PULUMI = /^(component|testing|args\/types)\b/;
const MAY_IMPORT_UNKNOWN_MARKER = /^(component\/interop\/|args\/fields\.ts)/;

function placeOf(file) {
  const path = relative(SRC, file);
  const layer = LAYERS.findIndex((folders) => folders.some((folder) => path.startsWith(`${folder}/`)));
  return { path, layer, folder: LAYERS[layer]?.find((folder) => path.startsWith(`${folder}/`)) };
}

function resolveImport(file, specifier) {
  if (!specifier.startsWith(".")) return undefined;
  const base = resolve(dirname(file), specifier);
  return [`${base}.ts`, join(base, "index.ts")].find((path) => existsSync(path));
}

function directionFault(file, node) {
  const from = placeOf(file);
  const target = resolveImport(file, node.source.value);
  const to = target && placeOf(target);
  const name = to?.path ?? node.source.value;
  if (!from.folder && from.path.includes("/")) return `Add the folder of ${from.path} to LAYERS.`;
  if (to && from.folder && to.folder !== from.folder && to.layer <= from.layer) {
    return `${from.folder} may not import ${name}, which is not in a lower layer.`;
  }
  if (name.startsWith("@pulumi/") && !MAY_IMPORT_PULUMI.test(from.path)) return "Only component/ may use Pulumi.";
  const typesOnly = node.importKind === "type";
  if (PROGRAM_ONLY.test(name) && !PROGRAM.test(from.path) && !typesOnly) return `Import only types from ${name}.`;
  if (
    name.startsWith("steps/") &&
    !name.startsWith("steps/runtime/protocol") &&
    from.folder !== "steps" &&
    !typesOnly
  ) {
    return "Steps run in their own process: import only their types.";
  }
  const usesMarker = node.specifiers?.some(({ imported }) => imported?.name === "UNKNOWN");
  if (usesMarker && !MAY_IMPORT_UNKNOWN_MARKER.test(from.path)) return "Use the functions in lib/unknown.ts instead.";
  return undefined;
}

const importsByFile = new Map();

/** Type imports count too. */
function importsOf(file) {
  if (!importsByFile.has(file)) {
    const { importedFiles } = ts.preProcessFile(readFileSync(file, "utf8"));
    importsByFile.set(
      file,
      importedFiles.flatMap(({ fileName }) => resolveImport(file, fileName) ?? []),
    );
  }
  return importsByFile.get(file);
}

/** A chain of imports that leads from `file` to `goal`, if there is one. */
function chainTo(goal, file, visited = new Set()) {
  if (file === goal) return [file];
  if (visited.has(file)) return undefined;
  visited.add(file);
  for (const next of importsOf(file)) {
    const rest = chainTo(goal, next, visited);
    if (rest) return [file, ...rest];
  }
  return undefined;
}

function cycleFault(file, node) {
  const target = resolveImport(file, node.source.value);
  const chain = target && chainTo(file, target);
  return chain && `Import cycle: ${[file, ...chain].map((path) => relative(SRC, path)).join(" → ")}`;
}

const rule = (faultOf) => ({
  create: (context) => ({
    "ImportDeclaration, ExportNamedDeclaration[source], ExportAllDeclaration"(node) {
      const message = faultOf(context.filename, node);
      if (message) context.report({ node, message });
    },
  }),
});

export const importRules = { direction: rule(directionFault), "no-cycle": rule(cycleFault) };
