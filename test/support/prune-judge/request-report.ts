/** What a report in Markdown says, as ids of objects. */
export interface RequestReport {
  markdown: string;
  added: string[];
  deleted: string[];
  /** A name may hold a variable as it is written. */
  notChecked: string[];
  /** Kustomizations of which nothing could be checked, and those that would not build. */
  unchecked: string[];
  broken: string[];
}

export function parseReport(markdown: string): RequestReport {
  const section = (heading: string) =>
    new RegExp(`\\*\\*${heading}\\*\\*\\n\\n\`\`\`text\\n([^]*?)\\n\`\`\``).exec(markdown)?.[1].split("\n") ?? [];
  const objects = (heading: string) => section(heading).flatMap((line) => /^ +([^\s,]+)/.exec(line)?.[1] ?? []);
  return {
    markdown,
    added: objects("Added"),
    deleted: objects("Deleted"),
    notChecked: objects("Not checked"),
    unchecked: section("Not checked").flatMap((line) => /^All of (\S+):/.exec(line)?.[1] ?? []),
    broken: section("Errors").flatMap((line) => /after the merge, (\S+) would not build/.exec(line)?.[1] ?? []),
  };
}
