import * as pulumi from "@pulumi/pulumi";
import type { ComponentContext } from "../../../component/context";
import { toInput } from "../../../component/interop/values";
import { CHILD, FILE_TYPE } from "../../../component/names";
import { relativePath } from "../../../flux/model/paths";
import { COMPONENTS_FILE, defaultFiles, fluxFolder, type ManagedFiles } from "../../../flux/render/managed-files";
import { digest } from "../../../lib/digest";

/** Shows our part of a file in a preview. The commit phase writes the file. */
class RepositoryFile extends pulumi.ComponentResource {
  constructor(name: string, inputs: pulumi.Inputs, opts: pulumi.ComponentResourceOptions) {
    super(FILE_TYPE, name, inputs, opts);
  }
}

export function registerFiles(context: ComponentContext, managedFiles: ManagedFiles): pulumi.Resource[] {
  return Object.entries(defaultFiles(managedFiles)).map(([path, text]) => {
    // gotk-components.yaml is too long to show. The diffs of its objects show what changes.
    const shown = path.endsWith(`/${COMPONENTS_FILE}`)
      ? { digest: digest(text), header: text.split("\n", 4).slice(2).join("\n") }
      : { lines: text.trimEnd().split("\n") };
    const inputs = toInput({ path, ...shown }, context.config.secretValues);
    return new RepositoryFile(
      context.childName(CHILD.file(relativePath(fluxFolder(managedFiles), path))),
      inputs,
      context.childOptions(),
    );
  });
}
