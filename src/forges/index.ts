import type { ForgeType } from "./forge";
import { githubType } from "./github";

export const FORGE_TYPES: readonly ForgeType[] = [githubType];
