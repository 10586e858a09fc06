// The ESLint rules that hold the structure of src/. docs/architecture.md explains that structure.
import { existsSync, readFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import ts from "typescript";

const SRC = resolve(dirname(fileURLToPath(import.meta.url)), "..", "..", "src");

/** Each of these shared folders may import only from itself and from the rows below. Other folders may import any. */
const LAYERS = [["flux/release", "flux/build"], ["flux/model"], ["kube", "git"], ["lib"]];

const MAY_IMPORT_PULUMI = /^(component|testing|forges|args\/types)\b|\/(resources\b|types\.ts$)/;
const MAY_IMPORT_UNKNOWN_MARKER = /^(component\/interop|args)\/|^sources\/\w+\/(access|config)\.ts/;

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
  if (to && from.folder && to.folder !== from.folder && to.layer <= from.layer) {
    return `${from.folder} may not import ${name}, which is not in a lower layer.`;
  }
  if (name.startsWith("@pulumi/") && !MAY_IMPORT_PULUMI.test(from.path))
    return "Keep Pulumi in component/, forges/ or a source's resources.";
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
