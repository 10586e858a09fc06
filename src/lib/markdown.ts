/** GitHub's limit for a comment or a description is 65,536 characters. The other forges take more. */
export const MAX_COMMENT_LENGTH = 60_000;

/** Shows `text` as it is. Inside the block, a forge makes no link, mention, HTML or quick action of it. */
export function codeBlock(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((length, run) => Math.max(length, run.length), 2);
  const fence = "`".repeat(longest + 1);
  // An older GitLab knows only fences of three backticks, and takes any other line that starts with a slash for an action.
  return `${fence}text\n${text.replace(/^\//gm, " /")}\n${fence}`;
}

/** An HTML comment, by which a later run finds its text. */
export function marker(name: string): string {
  return `<!-- flux-bootstrap ${name.replace(/[^\w./ -]|(?<=-)-/g, "_")} -->`;
}
