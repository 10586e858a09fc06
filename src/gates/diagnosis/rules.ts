import { REGISTRY_RULES } from "../../sources/oci/diagnosis";
import { BUILD_RULES } from "./build-rules";
import { CONTROLLER_RULES } from "./controller-rules";
import type { DiagnosisRule } from "./rule";
import { SERVICE_RULES } from "./service-rules";
import { SOURCE_RULES } from "./source-rules";

/** The first rule that matches any symptom wins, so causes come before their consequences. */
export const DIAGNOSIS_RULES: readonly DiagnosisRule[] = [
  ...CONTROLLER_RULES,
  ...REGISTRY_RULES,
  ...SOURCE_RULES,
  ...BUILD_RULES,
  ...SERVICE_RULES,
];
