/**
 * The names in code spans of the breaking changes of one version. An entry counts only if it has an upgrade step, and
 * the names in that step are what to use instead, so they do not count.
 */
export function listedBreaks(changelog: string, version: string): string[] {
  const entries = section(section(changelog, "##", version), "###", "Breaking changes")
    .split(/^- /m)
    .slice(1);
  return entries.flatMap((entry) => {
    const [change = "", step = ""] = entry.split("**Upgrade:**");
    return step.trim() ? [...change.matchAll(/`([^`]+)`/g)].map(([, name = ""]) => name) : [];
  });
}

function section(markdown: string, level: string, title: string): string {
  const sections = markdown.split(new RegExp(`^${level} `, "m"));
  return sections.find((text) => text.startsWith(`${title}\n`)) ?? "";
}
