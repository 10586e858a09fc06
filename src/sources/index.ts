import type { Validation } from "../args/fields";
import type { Arguments } from "../args/schema";
import type { SourceConfig } from "../args/source";
import type { ComponentContext } from "../component/context";
import type { Forge } from "../forges/forge";
import { type GitSourceConfig, readGitSource } from "./git/config";
import { registerGitSource } from "./git/resources/register";
import { readOciSource } from "./oci/config";
import { registerOciSource } from "./oci/resources";
import type { SourceResources, SourceType } from "./resources";

const GIT: SourceType<GitSourceConfig> = {
  kind: "GitRepository",
  argument: "git",
  readConfig: readGitSource,
  register: registerGitSource,
};

/** Every kind of source. Git is the default, since a forge can stand in for its argument. */
const SOURCE_TYPES: readonly SourceType[] = [
  { kind: "OCIRepository", argument: "oci", readConfig: readOciSource, register: registerOciSource },
  GIT,
];

export function readSourceConfig(args: Arguments, validation: Validation, forge: Forge | undefined): SourceConfig {
  const [type = GIT, ...others] = SOURCE_TYPES.filter(({ argument }) => args[argument] !== undefined);
  for (const { argument } of others) validation.refuse(argument, `is set beside ${type.argument}; keep one`);
  return type.readConfig(args, validation, forge);
}

export function registerSource(context: ComponentContext, releaseRendered: Promise<unknown>): Promise<SourceResources> {
  const { source } = context.config;
  const type: SourceType = SOURCE_TYPES.find(({ kind }) => kind === source.kind) ?? GIT;
  return type.register(context, source, releaseRendered);
}
